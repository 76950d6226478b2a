"""A night that reuses earlier nights' files equals one from scratch."""

import random
from itertools import pairwise

import pytest
from prefect.context import get_run_context

from nightreel.tasks.store import Store
from nightreel.warehouse.home import Home
from tests.support.nights import DAY, START, column, read, two_tastes, write_csv

MODELS = "blend,ials,item_cf,baseline"
OF_EARLIER_RUNS = {"runs", "outcomes", "served_history", "stage_timings", "tuning_trials"}


def tables(home):
    """The last night's rows, without run ids and times taken."""
    found = {}
    for name in set(column(home, "show tables")) - OF_EARLIER_RUNS:
        columns, rows = column(home, f"select column_name from (describe {name})"), name
        if "metric" in columns:
            rows = f"(from {name} where metric not like '%seconds')"
        if "run_id" in columns:
            is_last = "run_id = (select max(run_id) from runs)"
            rows = f"(select * exclude (run_id) from {rows} where {is_last})"
        found[name] = read(home, f"from {rows} order by all")
    return found


class DailyFiles:
    def __init__(self, shop, seed):
        self.rng, self.folder = random.Random(seed), shop.folder / "daily"
        rows = [(f"user-{u}", *rest) for u, *rest in two_tastes(users=120, items=60, seed=seed)]
        self.files = [
            [row for row in rows if (row[3] - START) // (25 * DAY) == n] for n in range(4)
        ]
        self.settings = []
        shop.source = self.write()

    def write(self):
        for number, rows in enumerate(self.files):
            write_csv(self.folder / f"day-{number:02}.csv", rows)
        return self.folder

    def _row(self, day):
        rng = self.rng
        return (
            f"user-{rng.randint(1, 125)}",
            rng.randint(1, 62),
            rng.randint(1, 5),
            START + day * DAY,
        )

    def add(self):
        self.files.append(
            [self._row(97 + len(self.files)) for _ in range(self.rng.choice([3, 50]))]
        )

    def add_late_row(self):
        self.rng.choice(self.files).append(self._row(self.rng.randrange(100)))

    def edit(self):
        rows = self.rng.choice(self.files)
        user, item, rating, time = rows.pop(self.rng.randrange(len(rows)))
        rows.append((user, item, rating % 5 + 1, time))

    def erase(self, user=None):
        user = user or self.rng.choice(self.files[0])[0]
        self.files = [[row for row in rows if row[0] != user] for rows in self.files]

    def change_a_setting(self):
        self.settings.append(
            self.rng.choice(["ials.epochs=3", "top_n=7", "repeats=allow", "seed=4"])
        )


@pytest.mark.parametrize(
    ("seed", "models"),
    [(0, "ials"), *(pytest.param(seed, MODELS, marks=pytest.mark.thorough) for seed in (1, 2))],
)
def test_each_night_of_a_random_history_equals_one_from_scratch(shop, seed, models):
    source = DailyFiles(shop, seed)
    shop.night(models=models)
    changes = [source.add, source.add_late_row, source.edit, source.erase, source.change_a_setting]
    for number, change in enumerate(source.rng.sample(changes, len(changes))):
        change()
        source.write()
        scratch = Home.at(shop.folder / f"scratch-{number}")
        for home in (shop.home, scratch):
            night = shop.night(*source.settings, models=models, home=home.root, force=True)
            assert night.failed_models == {}
        assert tables(shop.home) == tables(scratch), change.__name__


@pytest.mark.parametrize("is_large", [True, False])
def test_a_few_new_rows_leave_the_backtest_and_the_earlier_windows_alone(
    shop, monkeypatch, is_large
):
    if is_large:
        monkeypatch.setattr("nightreel.flows.rerank.MOST_PAIRS_FOR_LATE_WINDOWS", 0)
    source = DailyFiles(shop, 0)
    first = shop.night(models="blend,ials")
    source.files.append([("user-1", 61, 5, START + 101 * DAY)])
    source.write()
    second = shop.night(models="blend,ials")
    redone = {t.window for t in second.stages if t.model and not t.is_reused}
    assert redone == {"all rows", *(() if is_large else ("late window 1", "late window 2"))}
    assert second.backtest_until == first.backtest_until is not None


def test_damaged_files_in_the_cache_are_rebuilt(shop):
    shop.night(models=MODELS)
    before, files = tables(shop.home), sorted(p for p in shop.home.cache.rglob("*") if p.is_file())
    for number, path in enumerate(random.Random(0).sample(files, len(files) // 3)):
        contents = path.read_bytes()
        path.unlink()
        if number % 2:
            path.write_bytes(contents[: len(contents) // 2])
    assert shop.night(models=MODELS, force=True).failed_models == {}
    assert tables(shop.home) == before


def test_the_cache_keeps_nothing_of_an_erased_user(shop):
    def files_naming_them():
        files = (path for path in shop.home.cache.rglob("*") if path.is_file())
        parquet = "select count(*) from read_parquet(?) as row where row::varchar like '%user-119%'"
        return [
            path
            for path in files
            if b"user-119" in path.read_bytes()
            or (path.suffix == ".parquet" and column(shop.home, parquet, str(path))[0])
        ]

    source = DailyFiles(shop, 0)
    shop.night(models="blend")
    assert files_naming_them()
    source.erase("user-119")
    source.write()
    shop.night(models="blend")
    assert files_naming_them() == []


def test_prefects_graph_shows_which_task_read_which(shop, monkeypatch):
    runs, build = [], Store.build

    def spy(*args, **kwargs):
        runs.append((get_run_context().task.name, get_run_context().task_run))
        return build(*args, **kwargs)

    monkeypatch.setattr(Store, "build", spy)
    shop.night()
    names = {run.id: name for name, run in runs}
    edges = {
        (names[parent.id], name)
        for name, run in runs
        for parents in run.task_inputs.values()
        for parent in parents
        if parent.id in names
    }
    path = ["combine_parts", "sort_events", "build_window", "count_cooccurrence", "fit_model"]
    assert set(pairwise([*path, "rank_users", "fill_lists", "explain_lists"])) <= edges
