"""Where the cutoffs fall.

Every split gives each event a position on one line: its time, a hash, or its distance from its
user's last event. A window trains up to one position, and holds out what follows up to another.

A night's cutoffs by time lie on a grid: after the first r, r^2, r^3... events, for a ratio r a
little over 1. New events do not move those, so the next night finds the same windows and reuses
all that was computed from them.
"""

from dataclasses import dataclass, field, replace
from datetime import UTC
from math import floor, inf, log
from pathlib import Path

import numpy as np

from nightreel.tasks.config.settings import Split
from nightreel.tasks.ingest.source import open_source
from nightreel.tasks.models.training_set import Doubles
from nightreel.tasks.store import Job
from nightreel.warehouse.database import Connection, fetch_row, query, run
from nightreel.warehouse.errors import NightreelError
from nightreel.warehouse.records import Profile

TEST_FILE = "file"
_BEFORE_TEST_FILE = 5e8  # `timeline.sql` puts a test file's events at 1e9
_GRID_STEPS_PER_BACKTEST = 2


@dataclass(frozen=True)
class Timeline:
    """How events get their positions."""

    order: str = "time"  # a file in `sql/windows/splits/`
    seed: int = 0
    turn: float = 0.0  # for k-fold: the share by which the random order is rotated
    grid_ratio: float | None = None

    def define(self, con: Connection) -> None:
        """Make the view `timeline` from `events`."""
        run(con, f"windows/splits/{self.order}", seed=self.seed, turn=self.turn)
        run(con, "windows/splits/timeline")


@dataclass(frozen=True)
class Cutoff:
    """One window's bounds. Two equal cutoffs have the same events on both sides."""

    name: str = field(repr=False)
    timeline: Timeline
    train_until: float = inf
    test_until: float = inf
    digest: str = ""  # of the events on each side


def split_method(split: Split, profile: Profile, has_test_file: bool) -> str:
    if has_test_file:
        return TEST_FILE
    if split.method == "time" and not profile.is_dated:
        if split.cutoff:
            raise NightreelError("split.cutoff is set, but the source has no times to cut at.")
        return "random"
    return split.method


def plan_all_rows(job: Job, source: Path) -> Cutoff:
    with job.connect() as con:
        open_source(con, source)
        Timeline().define(con)
        return _with_digest(con, Cutoff("all rows", Timeline()))


def plan_backtest(
    job: Job,
    source: Path,
    method: str,
    split: Split,
    seed: int,
    fold: int = 0,
    on_grid: bool = False,
) -> Cutoff | None:
    """None if no cutoff has events on both sides."""
    with job.connect() as con:
        open_source(con, source)
        order = _order(con, method)
        timeline = (
            Timeline(order, seed, fold / split.folds) if order == "random" else Timeline(order)
        )
        timeline.define(con)
        positions = _sorted_positions(con)
        name = f"fold {fold + 1}" if method == "kfold" else "backtest"
        if (fixed := _fixed_cutoff(method, split)) is not None:
            divides = positions[0] <= fixed < positions[-1]
            return _with_digest(con, Cutoff(name, timeline, fixed)) if divides else None
        if on_grid:
            ratio = (1 - split.fraction) ** (-1 / _GRID_STEPS_PER_BACKTEST)
            until = float(positions[int(ratio ** floor(log(len(positions), ratio))) - 1])
            if until > positions[0]:
                ending = Cutoff(name, replace(timeline, grid_ratio=ratio), until)
                return _window_before(con, positions, ending, name, split.fraction)
        return _window_before(con, positions, Cutoff(name, timeline), name, split.fraction)


def plan_earlier(job: Job, source: Path, last: Cutoff, count: int, fraction: float) -> list[Cutoff]:
    """Up to `count` windows that lead up to `last` without a gap, oldest first."""
    cutoffs = [last]
    with job.connect() as con:
        open_source(con, source)
        last.timeline.define(con)
        positions = _sorted_positions(con)
        for number in range(count, 0, -1):
            earlier = _window_before(con, positions, cutoffs[0], f"window {number}", fraction)
            if earlier is None:
                break
            cutoffs.insert(0, earlier)
    return cutoffs[:-1]


def _order(con: Connection, method: str) -> str:
    if method == TEST_FILE:  # earlier windows should pose the problem that the file poses
        is_later = fetch_row(con, "windows/splits/test_is_later")["is_later"]
        return "time" if is_later else "random"
    return {"kfold": "random", "leave-last-out": "leave_last_out"}.get(method, method)


def _sorted_positions(con: Connection) -> Doubles:
    return np.sort(query(con, "windows/splits/positions").fetchnumpy()["position"])


def _fixed_cutoff(method: str, split: Split) -> float | None:
    """None where the cutoff depends on the events."""
    if method == "time":
        moment = split.cutoff and split.cutoff.replace(tzinfo=split.cutoff.tzinfo or UTC)
        return moment.timestamp() / 86400 if moment else None
    return {
        TEST_FILE: _BEFORE_TEST_FILE,
        "random": 1 - split.fraction,
        "kfold": 1 - 1 / split.folds,
        "leave-last-out": -1,
    }[method]


def _window_before(
    con: Connection, positions: Doubles, later: Cutoff, name: str, fraction: float
) -> Cutoff | None:
    """The window that holds out the last `fraction` of `later`'s training events."""
    rows = int(np.searchsorted(positions, later.train_until, side="right"))
    wanted = rows - floor(rows - (1 - fraction) * rows)
    if ratio := later.timeline.grid_ratio:
        wanted = int(ratio ** round(log(wanted, ratio)))
    # Events that share a position stay together, and those at the last one are always held out.
    wanted = min(wanted, int(np.searchsorted(positions, positions[rows - 1])))
    if not wanted:
        return None
    cutoff = Cutoff(name, later.timeline, float(positions[wanted - 1]), later.train_until)
    return _with_digest(con, cutoff)


def _with_digest(con: Connection, cutoff: Cutoff) -> Cutoff:
    bounds = {"train_until": cutoff.train_until, "test_until": cutoff.test_until}
    return replace(cutoff, **fetch_row(con, "windows/digest", **bounds))
