"""The night that an engineer would write with pandas and the fastest library for each model.

It backtests on the newest rows, refits on all of them, and writes Nightreel's tables. It is spared
what no peer offers: `fism`, validation of the source, checks before publishing, and the report.
Arguments: the source folder, the DuckDB file to write, and each model's settings as JSON.
"""

import json
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from benchmarks.movielens import read_items, read_ratings
from benchmarks.peers import rankers, raters, simple, tables
from benchmarks.peers.fitted import Array, Embedding, Scorer, Settings, Train, index_rows
from benchmarks.scoring import list_rows, mean_ndcg, metrics_by_user, rmse
from benchmarks.splits import Split, time_window

Fit = Callable[[Train, Settings], Embedding | Scorer]

BACKTEST_START = 0.95
RATERS: dict[str, Fit] = {
    "mean": simple.mean,
    "baseline": simple.baseline,
    "baseline_independent": simple.baseline_independent,
    "baseline_least_squares": simple.baseline_least_squares,
    "svd": rankers.sklearn_svd,
    "funk_svd": raters.cornac_plain_mf,
    "bias_svd": raters.cornac_mf,
    "als": raters.cmfrec_als,
    "svdpp": raters.surprise_svdpp,
}
FITS: dict[str, Fit] = RATERS | {
    "popular": simple.popular,
    "trending": simple.trending,
    "item_cf": rankers.implicit_item_cf,
    "user_cf": rankers.irspack_user_cf,
    "ease": rankers.irspack_ease,
    "ials": rankers.irspack_ials,
}


@dataclass(frozen=True)
class Fold:
    """Models fitted on some rows."""

    train: Train
    user_ids: pd.Index
    item_ids: pd.Index
    models: dict[str, Embedding | Scorer]
    fit_seconds: dict[str, float]

    def lists(self, model: Embedding | Scorer, users: Array) -> pd.DataFrame:
        items, scores = model.top_n(users, self.train.ratings)
        rows = list_rows(self.user_ids.to_numpy()[users], self.item_ids.to_numpy()[items])
        return rows.assign(score=scores.ravel())

    def known(self, held_out: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
        """The held-out rows of users with a history, and those users' positions."""
        users = self.user_ids.get_indexer(held_out["user_id"])
        return held_out[users >= 0], np.unique(users[users >= 0])

    def blend(self, settings: Mapping[str, Settings]) -> Callable[[float], Scorer]:
        """`ease` plus a weight of `trending`, each scaled to unit spread."""
        taste = self.models["ease"]
        assert isinstance(taste, Scorer)
        trend = simple.decayed_counts(self.train, settings["trending"]["half_life_days"])
        trend = (trend / trend.std()).astype(np.float32)

        def score(users: Array, weight: float) -> Array:
            scores = np.asarray(taste.score(users))
            return scores / (scores.std(axis=1, keepdims=True) + 1e-9) + weight * trend

        return lambda weight: Scorer(lambda users: score(users, weight))


def fit_all(rows: pd.DataFrame, settings: Mapping[str, Settings]) -> Fold:
    fold = Fold(*index_rows(rows), {}, {})
    # On its own, ials takes implicit, which spares the script irspack's imports.
    fits = FITS if "ease" in settings else FITS | {"ials": rankers.implicit_ials}
    for name in (name for name in fits if name in settings):
        start = time.perf_counter()
        fold.models[name] = fits[name](fold.train, settings[name])
        fold.fit_seconds[name] = time.perf_counter() - start
    return fold


def learn_blend_weight(rows: pd.DataFrame, settings: Mapping[str, Settings]) -> float:
    ndcg = dict.fromkeys((0.25, 1.0, 4.0), 0.0)
    for _ in range(settings["blend"]["windows"]):
        rows, held_out = time_window(rows, 1 - settings["blend"]["window_fraction"], 1)
        fold = fit_all(rows, {"ease": settings["ease"]})
        held_out, users = fold.known(held_out)
        blend = fold.blend(settings)
        for weight in ndcg:
            ndcg[weight] += mean_ndcg(fold.lists(blend(weight), users), held_out)
    return max(ndcg, key=ndcg.__getitem__)


def evaluate(fold: Fold, split: Split) -> pd.DataFrame:
    """Metrics by model."""
    held_out, ranked = fold.known(split.test)
    users = fold.user_ids.get_indexer(held_out["user_id"])
    items = fold.item_ids.get_indexer(held_out["item_id"])
    metrics = {}
    for name, model in fold.models.items():
        metrics[name] = metrics_by_user(fold.lists(model, ranked), held_out).mean().to_dict()
        if name in RATERS and isinstance(model, Embedding):
            predicted = model.predict(users[items >= 0], items[items >= 0])
            metrics[name]["rmse"] = rmse(predicted, held_out["rating"][items >= 0])
    return pd.DataFrame.from_dict(metrics, orient="index").rename_axis("model")


def night(source: Path, warehouse: Path, settings: Mapping[str, Settings]) -> dict[str, float]:
    """Returns the seconds of the quicker of each model's two fits."""
    rows = read_ratings(source)
    if rows.duplicated(["user_id", "item_id"]).any():
        rows = rows.sort_values("timestamp").drop_duplicates(["user_id", "item_id"], keep="last")
    split = time_window(rows, BACKTEST_START, 1)
    backtest, final = fit_all(split.train, settings), fit_all(rows, settings)
    if "blend" in settings:
        weight = learn_blend_weight(split.train, settings)
        for fold in backtest, final:
            fold.models["blend"] = fold.blend(settings)(weight)
    evaluations = evaluate(backtest, split)
    everyone = np.arange(len(final.user_ids))
    lists = {name: final.lists(model, everyone) for name, model in final.models.items()}
    with duckdb.connect(config={"max_vacuum_tasks": 0}) as con:  # as quick a writer as Nightreel's
        con.execute(f"attach '{warehouse}' as out (recovery_mode 'no_wal_writes'); use out")
        writer = tables.Writer(con, final.train, final.user_ids, final.item_ids)
        writer.write_source(rows, read_items(source))
        writer.write_models(final.models, lists, evaluations)
        rater = final.models[evaluations["rmse"].idxmin()] if "rmse" in evaluations else None
        writer.write_served(lists[evaluations["ndcg"].idxmax()], rater)
        con.execute("checkpoint out")
    return {
        name: min(taken, final.fit_seconds[name]) for name, taken in backtest.fit_seconds.items()
    }


if __name__ == "__main__":
    seconds = night(Path(sys.argv[1]), Path(sys.argv[2]), json.loads(sys.argv[3]))
    print("\n" + json.dumps(seconds))  # on a line of its own, after the libraries' progress bars
