import csv
import json
from datetime import UTC, datetime

import pytest

from nightreel.flows import backtest
from nightreel.tasks.config.settings import RECOMMENDERS
from nightreel.tasks.lists.specs import MAIN
from nightreel.tasks.train.rank import read_lists
from tests.support.nights import DAY, START, column, read, served, write_csv
from tests.support.training import real_data


@pytest.fixture
def evaluate(cli, shop):
    def figures(source, *options):
        done = cli("evaluate", source, "--home", shop.home.root, "--format", "json", *options)
        assert done.code == 0, done.err
        return {(row["model"], row["metric"]): row["value"] for row in json.loads(done.out)}

    return figures


def test_the_baselines_match_the_reference_figures(evaluate):
    folder = real_data("ml-100k")
    found = evaluate(folder / "u1.base", "--test", folder / "u1.test", "--models", "mean,baseline")
    assert found["mean", "rmse"] == pytest.approx(1.153676, abs=1e-5)
    assert found["baseline", "rmse"] == pytest.approx(0.969650, abs=1e-5)
    assert found["baseline", "mae"] == pytest.approx(0.773198, abs=1e-5)


@pytest.mark.parametrize("split", ["time", "random", "kfold", "leave-last-out"])
def test_results_are_published_and_the_lists_stay(evaluate, shop, split):
    shop.night()
    before = served(shop.home)
    options = ("--split", split, "--models", "baseline,item_cf", "--set", "split.folds=2")
    found = evaluate(shop.source, *options)
    stored = "select model, metric, value from evaluations join runs using (run_id)"
    stored = read(shop.home, f"{stored} where kind = 'evaluate' and split = ?", split)
    assert {(model, metric): value for model, metric, value in stored} == found
    assert {"fit_seconds", "score_seconds", "ndcg", "rmse"} <= {metric for _, metric in found}
    assert served(shop.home) == before


def test_new_users_and_items_are_reported_apart(evaluate, shop):
    unseen = next(item for item in range(1, 40, 2) if (1, item) not in {r[:2] for r in shop.rows})
    rows = [(1, unseen, 4, START), (1, 500, 5, START), (77, 1, 1, START), (77, 2, 1, START)]
    test, out = write_csv(shop.folder / "test.csv", rows), shop.folder / "predictions.csv"
    found = evaluate(shop.source, "--test", test, "--models", "mean", "--predictions", out)
    mu = sum(row[2] for row in shop.rows) / len(shop.rows)
    assert (found["mean", "cold_item_share"], found["mean", "cold_user_share"]) == (0.25, 0.5)
    assert found["mean", "mae"] == pytest.approx(4.5 - mu)
    assert found["mean", "mae_new_users"] == pytest.approx(mu - 1)
    header, *predicted = csv.reader(out.read_text().splitlines())
    assert header == ["model", "user_id", "item_id", "prediction"]
    assert [(int(u), int(i)) for _, u, i, _ in predicted] == [row[:2] for row in rows]
    assert [float(row[3]) for row in predicted] == pytest.approx([mu] * 4)
    assert column(shop.home, "select kind from runs") == ["evaluate"]


def test_no_model_is_moved_by_the_rows_after_a_fixed_cutoff(evaluate, shop, monkeypatch):
    cutoff, found, score_models = START + 80 * DAY, [], backtest.score_models

    def spy(run, prepared, spec, ranked, models):
        lists = {name: read_lists(of.lists[MAIN], MAIN) for name, of in ranked.items()}
        found.append({name: [part.tolist() for part in of] for name, of in lists.items()})
        return score_models(run, prepared, spec, ranked, models)

    monkeypatch.setattr(backtest, "score_models", spy)
    changed = [(u, i + 50, 5, t + DAY) if t > cutoff else (u, i, r, t) for u, i, r, t in shop.rows]
    for rows in (shop.rows, changed):
        shop.write(rows)
        setting = f"split.cutoff={datetime.fromtimestamp(cutoff, UTC).isoformat()}"
        evaluate(shop.source, "--models", ",".join(RECOMMENDERS), "--set", setting)
    assert set(found[0]) == set(RECOMMENDERS)
    assert found[1] == found[0]


def test_outside_lists_are_scored_on_the_same_rows_with_a_paired_interval(evaluate, shop, cli):
    later = sorted(shop.rows, key=lambda row: row[3])[-100:]
    test = write_csv(shop.folder / "test.csv", later)
    shop.write(set(shop.rows) - set(later))
    shop.night(models="popular")
    header = ("user_id", "rank", "item_id")
    ours = read(shop.home, "select user_id, rank, item_id from model_recommendations")
    perfect = [(user, rank, item) for rank, (user, item, *_) in enumerate(later, 1)]
    options = ["--test", test, "--models", "popular"]
    for name, rows in {"same": ours, "perfect": perfect}.items():
        options += ["--lists", f"{name}={write_csv(shop.folder / f'{name}.csv', rows, header)}"]
    found = evaluate(shop.source, *options)
    assert found["same", "ndcg"] == found["popular", "ndcg"] < found["perfect", "ndcg"] == 1
    assert found["popular", "ndcg_gain_over_same"] == 0
    gain = "select high from evaluations where model = 'popular' and metric like '%over_perfect'"
    assert column(shop.home, gain)[0] < 0
    printed = cli("evaluate", shop.source, "--home", shop.home.root, *options).out
    assert "ndcg_gain_over_perfect" in printed
    assert "popular against perfect" in shop.home.report.read_text()
