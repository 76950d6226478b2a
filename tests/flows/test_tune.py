import json
import tomllib
from collections import Counter

import pytest

from nightreel.tasks.config.settings import RECOMMENDERS
from nightreel.tasks.store import Store
from nightreel.tasks.train.search import Study, search_space
from tests.support.nights import read, two_tastes, write_csv

TRIALS = "select settings, value from tuning_trials where run_id = (select max(run_id) from runs)"


@pytest.fixture
def tune(cli, shop):
    def trials(*options):
        done = cli("tune", shop.source, "--home", shop.home.root, *options)
        assert done.code == 0, done.err
        return [(json.loads(point), value) for point, value in read(shop.home, TRIALS)]

    return trials


@pytest.mark.parametrize("name", RECOMMENDERS)
def test_every_declared_range_holds_valid_settings(name):
    for point in Study(search_space(RECOMMENDERS[name]()), seed=0, grid_points=2).proposals():
        assert RECOMMENDERS[name](**point).model_dump(include=set(point)) == point


def test_a_grid_is_exhaustive_and_its_best_point_feeds_a_night(tune, shop):
    _, *grid = trials = tune("--models", "baseline", "--grid", "--points", "3")
    regs = sorted((point["user_reg"], point["item_reg"]) for point, _ in grid)
    assert regs == [(user, item) for user in (0, 25, 50) for item in (0, 25, 50)]
    best, config = min(trials, key=lambda trial: trial[1])[0], shop.home.root / "tuned.toml"
    assert tomllib.loads(config.read_text()) == {"baseline": best}
    assert shop.night(models="baseline", config=config).settings["baseline"] == best


def test_a_search_keeps_its_budget_and_computes_statistics_once(tune, monkeypatch):
    built, build = Counter(), Store.build

    def counting(store, path, task, *args, **kwargs):
        built[task.__name__] += 1
        return build(store, path, task, *args, **kwargs)

    monkeypatch.setattr(Store, "build", counting)
    assert len(tune("--models", "item_cf", "--trials", "4")) == 4
    assert {task for task, times in built.items() if times > 1} == {
        "fit_model",
        "rank_users",
        "score_model",
    }


def test_trials_never_see_the_rows_of_a_nights_backtest(tune, shop):
    rows = sorted(two_tastes(users=200), key=lambda row: row[3])

    def trials(rating):  # a night's backtest starts up to 7.5% before the end
        cutoff = shop.night(force=True).backtest_until.timestamp()
        first = int(0.951 * sum(row[3] <= cutoff for row in rows))
        shop.write([*rows[:first], *((u, i, rating, time) for u, i, _, time in rows[first:])])
        return tune("--models", "baseline", "--trials", "2")

    shop.write(rows)
    assert trials(1) == trials(5)


def test_the_printed_command_uses_the_same_home_and_length(cli, shop):
    options = ("--home", shop.home.root, "--models", "baseline", "--top-n", 3, "--trials", 1)
    assert cli("tune", shop.source, *options).err.strip().endswith(f"--home {shop.home.root}")
    assert tomllib.loads((shop.home.root / "tuned.toml").read_text())["top_n"] == 3


def test_given_settings_are_held_fixed_and_written_out(tune, shop):
    trials = tune("--models", "baseline", "--seconds", "1", "--set", "baseline.user_reg=3")
    assert {key for point, _ in trials for key in point} == {"item_reg"}
    written = tomllib.loads((shop.home.root / "tuned.toml").read_text())
    assert written["baseline"]["user_reg"] == 3


def test_trials_never_see_the_test_rows(tune, shop):
    def trials(rating):
        rows = [(user, item + 1, rating, time) for user, item, _, time in shop.rows[::9]]
        test = write_csv(shop.folder / "test.csv", rows)
        return tune("--models", "baseline", "--trials", "3", "--test", test)

    assert trials(1) == trials(5)


def test_a_config_file_of_the_users_is_not_overwritten(cli, shop):
    mine = shop.id_file("mine.toml", ["top_n = 3"])
    done = cli("tune", shop.source, "--home", shop.home.root, "--output", mine)
    assert (done.code, mine.read_text()) == (1, "top_n = 3")
