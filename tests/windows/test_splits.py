import random
from datetime import UTC, datetime
from itertools import pairwise
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nightreel.tasks.config.loading import load_settings
from nightreel.tasks.models.training_set import Kinds
from nightreel.tasks.store import Job, Store
from nightreel.tasks.windows.plan import plan_all_rows, plan_backtest, plan_earlier, split_method
from nightreel.tasks.windows.window import Window
from tests.support.nights import DAY, HEADER, START, two_tastes, write_csv
from tests.support.sources import load_source
from tests.support.training import window_at

ROWS = two_tastes()


class Splitter:
    def __init__(self, folder, rows, overrides, header):
        loaded = load_source(write_csv(folder / "ratings.csv", rows, header), folder)
        self.source, self.profile = loaded.folder, loaded.profile
        self.settings = load_settings(None, overrides)
        self.job, self.store = Job(folder, 1, 2**30), Store(folder, 1, 2**30)
        self.method = split_method(self.settings.split, self.profile, has_test_file=False)

    def backtest(self, fold=0, on_grid=False):
        split, seed = self.settings.split, self.settings.seed
        return plan_backtest(self.job, self.source, self.method, split, seed, fold, on_grid)

    def window(self, cutoff=None):
        cutoff = cutoff or plan_all_rows(self.job, self.source)
        return Window(window_at(self.store, self.source, cutoff, Kinds()))

    def sides(self, cutoff=None):
        """The training and the held-out (user, item, rating) rows, the latter without repeats."""
        window = self.window(cutoff)
        ids = [
            window.table(f"{side}s")[f"{side}_id"].to_numpy()[window.pairs[f"{side}_idx"]]
            for side in ("user", "item")
        ]
        later = window.held_out.targets("never")
        return [
            set(zip(*ids, window.pairs["rating"], strict=True)),
            set(zip(later.user_id, later.item_id, later.rating, strict=True)),
        ]


@pytest.fixture
def split(tmp_path):
    return lambda rows, *overrides, header=HEADER: Splitter(
        tmp_path / uuid4().hex, rows, overrides, header
    )


def cutoff_at(seconds):
    return f"split.cutoff={datetime.fromtimestamp(seconds, UTC).isoformat()}"


def test_time_has_one_cutoff_for_all_users(split):
    s = split(ROWS, "split.fraction=0.1")
    training, held_out = s.sides(s.backtest())
    newest = sorted(ROWS, key=lambda row: row[3])[-72:]
    assert held_out == {row[:3] for row in newest}
    assert training == {row[:3] for row in ROWS} - held_out


def test_earlier_windows_lead_up_to_the_backtest(split):
    s = split(ROWS)
    last = s.backtest()
    windows = [*plan_earlier(s.job, s.source, last, 3, 0.1), last]
    sides = [s.sides(window) for window in windows]
    assert len(windows) == 4
    for (training, held_out), (next_training, _) in pairwise(sides):
        assert held_out
        assert training | held_out == next_training


def test_a_nights_cutoffs_move_only_when_a_window_closes(split):
    rows = sorted(two_tastes(users=200), key=lambda row: row[3])
    cutoffs = [split(rows[:count]).backtest(on_grid=True) for count in range(2200, 2400, 20)]
    assert 3 <= len(set(cutoffs)) <= 5
    for count, cutoff in zip(range(2200, 2400, 20), cutoffs, strict=True):
        training_rows = sum(row[3] / DAY <= cutoff.train_until for row in rows)
        assert 0.92 * count < training_rows < 0.96 * count


def test_something_is_held_out_when_the_last_day_is_most_of_the_rows(split):
    rows = [(u, i, r, START + DAY * (n > 100)) for n, (u, i, r, _) in enumerate(ROWS)]
    s = split(rows)
    assert [len(side) for side in s.sides(s.backtest())] == [101, len(ROWS) - 101]


def test_without_times_the_split_is_random_and_follows_the_seed_alone(split):
    def held_out(rows, seed):
        s = split(rows, f"seed={seed}", "split.fraction=0.2", header=HEADER[:3])
        assert s.method == "random"
        return s.sides(s.backtest())[1]

    rows = [row[:3] for row in ROWS]
    first = held_out(rows, 0)
    assert len(first) == pytest.approx(0.2 * len(rows), rel=0.25)
    assert held_out(random.Random(0).sample(rows, len(rows)), 0) == first
    assert len(held_out(rows, 1) & first) < len(first) / 2


def test_the_folds_hold_out_each_row_once(split):
    s = split(ROWS, "split.method=kfold", "split.folds=3")
    folds = [s.sides(s.backtest(number))[1] for number in range(3)]
    assert sorted(row for fold in folds for row in fold) == sorted(row[:3] for row in ROWS)


def test_leave_last_out_takes_each_users_last_row_but_never_an_only_one(split):
    s = split([*ROWS, (999, 1, 3, START)], "split.method=leave-last-out")
    held_out = s.sides(s.backtest())[1]
    last = {row[0]: row[:3] for row in sorted(ROWS, key=lambda row: row[3])}
    assert held_out == set(last.values())


@settings(
    derandomize=True,
    deadline=None,
    max_examples=12,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.tuples(*[st.integers(1, 3)] * 2, *[st.integers(0, 4)] * 2), min_size=8))
def test_events_are_split_first_and_then_deduplicated(split, events):
    events = [*events, (1, 1, 0, 0), (2, 2, 0, 4)]

    def latest(side):
        by_time = sorted(side, key=lambda event: (event[3], event[2]))
        return {(user, item): rating for user, item, rating, _ in by_time}

    training = latest(event for event in events if event[3] <= 2)
    later = latest(event for event in events if event[3] > 2)
    rows = [(*event[:3], START + event[3] * DAY) for event in events]
    s = split(rows, cutoff_at(START + 2 * DAY))
    assert s.sides(s.backtest()) == [
        {(*pair, rating) for pair, rating in training.items()},
        {(*pair, rating) for pair, rating in later.items() if pair not in training},
    ]
    assert s.sides()[0] == {(*pair, r) for pair, r in latest(events).items()}
    assert s.profile.repeated_rows == len(events) - len(latest(events))


@pytest.mark.parametrize("seconds", [0, 40 * DAY, START + 3650 * DAY])
def test_a_stray_date_moves_neither_the_cutoff_nor_the_clock(split, seconds):
    def measure(rows):
        s = split(rows)
        held_out = s.sides(s.backtest())[1]
        return (s.profile.stray_times, held_out, s.window().summary.newest_day)

    strays, *with_stray = measure([*ROWS, (1, 2, 3, seconds)])
    assert (strays, with_stray) == (1, list(measure([*ROWS, (1, 2, 3, START)])[1:]))


def test_users_active_years_apart_are_not_strays(split):
    rows = [(u, i, r, t + (u % 2) * 1000 * DAY) for u, i, r, t in ROWS]
    s = split(rows)
    assert s.profile.stray_times == 0
    assert {user % 2 for user, _, _ in s.sides(s.backtest())[1]} == {1}


def test_times_may_be_small_counters(split):
    s = split([(*row[:3], tick) for tick, row in enumerate(ROWS, 1)])
    assert (s.method, s.profile.stray_times) == ("time", 0)
