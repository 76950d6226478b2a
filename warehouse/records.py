"""The record that every run leaves behind. It is kept for good, so it holds no user ids."""

import os
import socket
from datetime import UTC, datetime
from importlib.metadata import version
from math import inf
from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, Field

IdType = Literal["integer", "text"]
Kind = Literal["night", "evaluate", "tune", "rollback"]
SplitMethod = Literal["time", "random", "kfold", "leave-last-out"]
Status = Literal["running", "published", "unchanged", "skipped", "failed"]

RUN_ID_PATTERN = r"\d{8}-\d{6}-\d{6}"
ERRORS = ("rmse", "mae")  # the metrics for which lower is better
VERSION = version("nightreel")
DEMOS = ("demo", "demo-shop")  # the generated sources


def now() -> datetime:
    return datetime.now(UTC)


class Estimate(BaseModel):
    """A figure, with its 95% interval over users where it has one."""

    value: float
    low: float | None = None
    high: float | None = None


class Evaluation(Estimate):
    """One metric of one model on held-out rows."""

    model: str
    split: str
    metric: str


class Trial(BaseModel):
    """One try of `tune`. A trial that failed has no value."""

    model: str
    number: int
    settings: dict[str, Any]
    metric: str
    value: float | None

    @property
    def assignments(self) -> str:
        """The settings that have a value, for people to read."""
        return ", ".join(
            f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
            for name, value in self.settings.items()
            if value is not None
        )

    @property
    def loss(self) -> float:
        """The value, turned so that lower is better."""
        if self.value is None:
            return inf
        return self.value if self.metric in ERRORS else -self.value


class Outcome(BaseModel):
    """What became of the lists that were being served before tonight."""

    served_run_id: str
    active_users: int  # had a list, and since then a goal event that it could have held
    hit_users: int  # had such an event with an item on their list
    changed_share: float | None  # of tonight's rows, those not on the user's previous list


class Profile(BaseModel):
    """The source as it was read, and its accepted rows as the models see them."""

    rows: int  # accepted, before repeated pairs are merged
    rejected_rows: int
    rows_by_file: dict[str, int]  # accepted rows, by name within the source
    has_ratings: bool
    has_times: bool
    user_id_type: IdType
    item_id_type: IdType
    how_read: list[str]  # a sentence per way of reading, such as separator and columns
    users: int
    items: int
    ratings: int
    repeated_rows: int  # merged into another row of the same pair
    stray_times: int  # far from all the others, so treated as undated
    is_dated: bool  # the believable times are not all the same
    has_varied_ratings: bool
    newest_at: datetime | None
    rejected_by_file: dict[str, int]
    catalogue_rows: int  # of the items file
    unended_files: list[str]  # text files with no line end after their last line
    files_with_bad_end: list[str] = []  # those of them whose last line was rejected
    rows_without_user: int = 0  # such as guests' orders: set aside, and not rejected
    rows_without_user_by_file: dict[str, int] = {}
    rows_by_kind: dict[str, int] = {}  # empty if the source has no kinds of event

    @property
    def id_types(self) -> dict[str, str]:
        """The SQL types of the id columns, as `user_id_type` and `item_id_type`."""
        types = self.model_dump(include={"user_id_type", "item_id_type"})
        return {key: {"integer": "bigint", "text": "varchar"}[kind] for key, kind in types.items()}


class Delivery(BaseModel):
    """Where a run had to bring the served lists, and whether they arrived."""

    to: str  # without secrets
    schema_name: str | None = None  # for PostgreSQL
    is_done: bool = False

    @property
    def name(self) -> str:
        return f"{self.to} (schema {self.schema_name})" if self.schema_name else self.to


class ShelfEvaluation(Estimate):
    """One metric of one shelf on held-out rows, from the served model or from its baseline."""

    shelf: str
    model: str
    metric: str


class StageTiming(BaseModel):
    stage: str  # as the progress lines name it
    step: str | None = None  # such as "Fit"; None in records from before 0.2.0
    window: str | None = None
    model: str | None = None
    is_reused: bool = False  # all that it needed was left by an earlier night
    seconds: float
    peak_memory_bytes: int


class RunRecord(BaseModel):
    """Filled in as a run goes, and never changed once the run has ended."""

    run_id: str = Field(default_factory=lambda: f"{now():%Y%m%d-%H%M%S-%f}")
    kind: Kind
    status: Status = "running"
    started_at: datetime = Field(default_factory=now)
    finished_at: datetime | None = None
    version: str = VERSION
    process: str = Field(default_factory=lambda: f"{os.getpid()} on {socket.gethostname()}")
    is_forced: bool = False
    error: str | None = None
    warnings: list[str] = []

    source: str | None = None
    source_fingerprint: str | None = None
    fingerprint: str | None = None  # of the source, settings, rules and version together
    settings: dict[str, Any] = {}
    profile: Profile | None = None

    served_model: str | None = None
    reason: str | None = None
    rating_model: str | None = None
    popular_ndcg: float | None = None
    gain_over_popular: Estimate | None = None  # in NDCG, paired over users
    baseline_model: str | None = None  # `popular`, or `own_items` where repeats are allowed
    gain_over_baseline: Estimate | None = None
    backtest_until: datetime | None = None  # the newest held-out event of a split by time
    failed_models: dict[str, str] = {}
    # A model failed for a cause that may not recur. The alias is its key in stored records.
    deserves_retry: bool = Field(
        False, validation_alias=AliasChoices("deserves_retry", "had_accident")
    )
    blend_weights: dict[str, float] = {}
    kind_weights: dict[str, float] = {}  # what the blend took each kind of event to be worth
    restored_run_id: str | None = None
    erased_users: int | None = None  # how many of the restored night's users a rollback left out
    delivery: Delivery | None = None

    evaluations: list[Evaluation] = []
    shelf_evaluations: list[ShelfEvaluation] = []
    losses: dict[str, list[float]] = {}
    trials: list[Trial] = []
    outcome: Outcome | None = None
    stages: list[StageTiming] = []

    @property
    def ended_at(self) -> datetime:
        """A run that was killed has no known end, so its start stands in."""
        return self.finished_at or self.started_at

    @property
    def changed_lists(self) -> bool:
        return self.status == "published" and self.kind in ("night", "rollback")

    @property
    def delivery_advice(self) -> str:
        """What makes up for this run's delivery, if it failed."""
        if self.restored_run_id:
            return (
                f"`nightreel rollback --to {self.restored_run_id}`, with the options that you "
                "gave before, tries again."
            )
        return "The next run tries again."

    @property
    def source_read(self) -> Profile:
        """The profile of a run that is known to have got that far."""
        assert self.profile is not None
        return self.profile

    @property
    def lists_run_id(self) -> str:
        """The night that made the lists which this run published."""
        return self.restored_run_id or self.run_id
