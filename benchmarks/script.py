"""A whole night through the command line, beside the peers' script."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from benchmarks.data import Data
from benchmarks.movielens import read_items, read_ratings
from benchmarks.process import Finished, run_python, scratch, take_turns
from benchmarks.product import Nightreel, published, with_server, without_server
from benchmarks.report import Report, pair, times
from benchmarks.scoring import mean_ndcg
from benchmarks.splits import time_window
from nightreel.tasks.config.settings import RECOMMENDERS, Settings

# The peers' only SVD++ takes most of an hour, which would be the whole of the comparison.
MODELS = [name for name in Settings().chosen_names() if name != "svdpp"]
# For settings that Nightreel takes from the data. Only the windows change a peer's speed, and
# they are as many as Nightreel takes before its backtest on ML-1M.
_WHERE_UNSET: dict[str, dict[str, Any]] = {
    "trending": {"half_life_days": 60},
    "funk_svd": {"reg": 0.05},
    "bias_svd": {"reg": 0.04},
    "als": {"reg": 0.08},
    "ials": {"reg": 30},
    "blend": {"windows": 2},
}


class Result(NamedTuple):
    seconds: float
    peak_bytes: int
    ndcg: float


def compare(report: Report, data: Data, sets: Sequence[str], turns: int) -> None:
    report.table(
        "Beside a script of peers",
        "Whole processes, from the source files to a DuckDB file, with the default models but "
        "`svdpp`. The script is `peers/night.py`, at Nightreel's settings and epochs. Both get the "
        "oldest 98% of the rows, and NDCG@10 is that of the served lists on the rest. Each pair of "
        f"figures is Nightreel's, then the script's. Turns: {turns}.",
        *("Data", "Prefect server", "Seconds", "Faster by", "NDCG", "MB"),
    )
    with with_server() as warm, without_server() as cold:
        cold.night("demo", "--models", "popular")  # makes Prefect's database
        for name in sets:
            with scratch() as source:
                held_out = _write_source(data.folder(name), source)
                sides = [partial(_our_night, nightreel, source) for nightreel in (warm, cold)]
                sides.append(partial(_their_night, _peer_settings(warm, source), source))
                *ours, theirs = take_turns(turns, *(partial(_scored, s, held_out) for s in sides))
            for server, own in zip(("up", "cold"), ours, strict=True):
                (seconds, memory), ndcg = pair(own, theirs), f"{own.ndcg:.4f} / {theirs.ndcg:.4f}"
                report.row(name, server, seconds, times(theirs.seconds / own.seconds), ndcg, memory)


def _write_source(movielens: Path, source: Path) -> pd.DataFrame:
    """Returns the later rows of the users who have earlier ones."""
    train, test = time_window(read_ratings(movielens), 0.98, 1)
    names = {"user_id": "userId", "item_id": "movieId"}
    train.rename(columns=names).to_csv(source / "ratings.csv", index=False)
    read_items(movielens).rename(columns=names).to_csv(source / "movies.csv", index=False)
    return test[test["user_id"].isin(train["user_id"])]


def _peer_settings(nightreel: Nightreel, source: Path) -> str:
    """Nightreel's defaults as JSON, with as many epochs as its own fits of these rows take."""
    with scratch() as home:
        _our_night(nightreel, source, home)
        epochs = published(home, "select model, max(epoch) from training_losses group by model")
    defaults = {name: RECOMMENDERS[name]().model_dump(exclude_none=True) for name in MODELS}
    settings = {name: _WHERE_UNSET.get(name, {}) | defaults[name] for name in MODELS}
    for name, count in epochs.itertuples(index=False):
        settings[name]["epochs"] = count
    return json.dumps(settings)


def _our_night(nightreel: Nightreel, source: Path, home: Path) -> Finished:
    return nightreel("run", source, "--home", home, "--models", ",".join(MODELS))


def _their_night(settings: str, source: Path, home: Path) -> Finished:
    return run_python("-m", "benchmarks.peers.night", source, home / "warehouse.duckdb", settings)


def _scored(night: Callable[[Path], Finished], held_out: pd.DataFrame) -> Result:
    with scratch() as home:
        done = night(home)
        lists = published(home, "select user_id, rank, item_id from recommendations")
    return Result(done.seconds, done.peak_bytes, mean_ndcg(lists, held_out))
