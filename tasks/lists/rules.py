"""A policy as arrays: which items each user may get on each list."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np

from nightreel.tasks.config.settings import Repeats
from nightreel.tasks.lists.conditions import require_room
from nightreel.tasks.lists.policy import (
    Policy,
    define_capped_values,
    define_items_and_users,
    define_resting,
)
from nightreel.tasks.lists.specs import MAIN, ListSpec
from nightreel.tasks.models.eligibility import Eligibility, all_but
from nightreel.tasks.models.kernels.sparse import (
    binary,
    from_scipy,
    keep_entries,
    to_scipy,
    with_empty_rows,
)
from nightreel.tasks.models.training_set import Flags, Indices, Rows
from nightreel.tasks.store import Job
from nightreel.tasks.windows.window import Window
from nightreel.warehouse.database import Connection, fetch_row, query, run

_SPARE_FOR_SAME_THINGS = 5
_SPARE_FOR_CAPS = 90


class Histories(NamedTuple):
    """Users x items, with what `repeats` needs to know of each pair."""

    pairs: Rows
    has_goal: Flags
    is_negative: Flags

    @classmethod
    def of(cls, window: Window) -> "Histories":
        return cls(window.by_user, window.pairs["goal_events"] > 0, window.pairs["is_negative"])

    def eligibility(self, repeats: Repeats, items: int) -> Eligibility:
        """What `repeats` alone lets on to a list."""
        is_in_history = {
            "never": self.has_goal | self.is_negative,
            "allow": self.is_negative,
            "only": self.has_goal & ~self.is_negative,
        }[repeats]
        history = self.pairs if is_in_history.all() else keep_entries(self.pairs, is_in_history)
        return all_but(history, items)._replace(is_within_history=repeats == "only")


@dataclass(frozen=True)
class ListRules:
    spec: ListSpec
    depth: int  # candidates per user: `top_n`, and more if filling may pass over some
    allowed: Flags  # groups x items
    caps: Rows  # items x capped values; each entry holds its value's cap
    resting: Rows  # users x items that sit out tonight


@dataclass(frozen=True)
class AppliedRules:
    """Items are the catalogue's, and users the audience's followed by one stranger."""

    group: Indices  # by user
    lists: dict[str, ListRules]
    may_be_reason: Flags  # groups x items
    thing_idx: Indices  # by item: the first item that is the same thing
    unknown_ids: int  # in the rule files

    @classmethod
    def load(cls, folder: Path) -> "AppliedRules":
        return joblib.load(folder / "rules.joblib", mmap_mode="c")

    @property
    def stranger(self) -> int:
        return len(self.group) - 1

    @property
    def shelves(self) -> list[str]:
        return [name for name in self.lists if name != MAIN]

    def eligibility(self, name: str, histories: Histories, items: int | None = None) -> Eligibility:
        """For one list. A model knows only the first `items`, which are those with events."""
        rules = self.lists[name]
        allowed = np.array(rules.allowed[:, :items])
        _, _, history, is_within = histories.eligibility(rules.spec.repeats, allowed.shape[1])
        history = with_empty_rows(history, len(self.group))
        if len(rules.resting.indices):
            resting = keep_entries(rules.resting, rules.resting.indices < allowed.shape[1])
            history = _combine(history, resting, -1 if is_within else 1, allowed.shape[1])
        return Eligibility(np.asarray(self.group), allowed, history, is_within)


def apply_rules(
    job: Job, window: Path, attributes: Path, source: Path, policy: Policy, previous: Path | None
) -> None:
    """`previous` is the warehouse whose served lists `rules.max_nights` counts, if any."""
    with job.connect() as con:
        policy.install(con)
        define_items_and_users(con, Window(window), attributes, source)
        define_resting(con, policy.max_nights, previous)
        joblib.dump(rules_as_arrays(con, policy), job.out / "rules.joblib")


def rules_as_arrays(con: Connection, policy: Policy) -> AppliedRules:
    """From `items`, `users` and `resting`, by the positions in `catalogue` and `audience`."""
    general, own = policy.conditions(con)
    applied = {condition.sql: condition for condition in (*own, general)}
    groups, flags = zip(*(condition.apply(con) for condition in applied.values()), strict=True)
    # Users are in one group if every condition treats them alike.
    group = np.zeros_like(groups[0])
    for finer in groups:
        _, first, group = np.unique(
            group.astype(np.int64) * len(group) + finer, return_index=True, return_inverse=True
        )
    items = flags[0].shape[1]
    require_room(len(first) * len(own), items, "Counted once per list, the conditions tell")
    meets = {sql: met[of[first]] for sql, of, met in zip(applied, groups, flags, strict=True)}

    by_id = query(con, "lists/id_flags").fetchnumpy()
    allowed = meets[general.sql] & by_id["is_allowed"]
    run(con, "lists/same_things")
    thing_idx = query(con, "lists/things").fetchnumpy()["thing_idx"]
    spare = _SPARE_FOR_SAME_THINGS if (thing_idx != np.arange(items)).any() else 0
    lists = {}
    for spec, condition in zip(policy.lists, own, strict=True):
        define_capped_values(con, spec)
        caps = query(con, "lists/caps").fetchnumpy()
        resting = query(con, "lists/resting_cells", shelf=spec.name).fetchnumpy()
        lists[spec.name] = ListRules(
            spec=spec,
            depth=spec.top_n + (_SPARE_FOR_CAPS if spec.max_per else spare),
            allowed=allowed & meets[condition.sql],
            caps=as_rows(caps["item_idx"], caps["value_idx"], items)._replace(values=caps["cap"]),
            resting=as_rows(resting["user_idx"], resting["item_idx"], len(group)),
        )
    return AppliedRules(
        group=group.astype(np.int32),
        lists=lists,
        may_be_reason=meets[general.sql] & ~by_id["is_denied"],
        thing_idx=thing_idx,
        unknown_ids=fetch_row(con, "lists/unknown_ids")["unknown_ids"],
    )


def as_rows(row: Indices, column: Indices, rows: int) -> Rows:
    """A matrix of ones, from cells that are sorted by row."""
    indptr = np.searchsorted(row, np.arange(rows + 1, dtype=np.int32))
    return Rows(indptr, column, np.ones(len(column), np.float32))


def _combine(history: Rows, resting: Rows, sign: int, items: int) -> Rows:
    """The history with the resting items added, or with a `sign` of -1 taken away."""
    total = to_scipy(binary(history), items) + sign * to_scipy(resting, items)
    return keep_entries(from_scipy(total), total.data > 0)
