"""Whole nights through the command line, beside the peers' script."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.data import Data
from benchmarks.movielens import read_ratings
from benchmarks.peers.fitted import index_rows
from benchmarks.peers.night import FITS
from benchmarks.process import Finished, run_python, scratch
from benchmarks.product import Nightreel, published, with_server, without_server
from benchmarks.report import Report, figure, megabytes
from benchmarks.speed.cases import NIGHTS, Night
from benchmarks.speed.ours import training_set
from benchmarks.speed.steps import against_aim, medians
from nightreel.tasks.models.registry import MODELS
from nightreel.warehouse.database import connect

Settings = dict[str, dict[str, Any]]

# For settings that Nightreel takes from the data. None of them changes a peer's speed.
_WHERE_UNSET: Settings = {
    "trending": {"half_life_days": 60},
    "funk_svd": {"reg": 0.05},
    "bias_svd": {"reg": 0.04},
    "svdpp": {"reg": 0.04},
    "als": {"reg": 0.08},
    "ials": {"reg": 30},
    "ease": {"reg": 500},
}
_BEST_NDCG = "select max(value) from evaluations where metric = 'ndcg'"


class Result(NamedTuple):
    seconds: float
    peak_bytes: int
    ndcg: float


def compare(
    report: Report, data: Data, nights: Sequence[tuple[str, str]], runs: int, every_epoch: bool
) -> None:
    """`nights` holds pairs of a name and a size."""
    method = (
        f"Whole processes, from the source files to a DuckDB file; the median of {runs}. The "
        "script is `benchmarks/peers/night.py`, at Nightreel's default settings and for as many "
        "epochs as Nightreel runs; regularisers that Nightreel takes from the data are fixed. "
        "Prefect's share is the time of an empty flow over the night's. "
        "NDCG is the best model's in the backtest. Each pair of figures is Nightreel's, then the "
        "script's."
    )
    if not every_epoch:
        method += " The script's time with SVD++ is an estimate, from the time of one epoch."
    columns = "Seconds", "Faster by", "Aim", "Met", "NDCG", "MB", "Prefect's share"
    report.table("Nights", method, "Night", "Data", "Prefect server", *columns)
    with with_server() as warm, without_server() as cold:
        warm.night("demo")  # fills numba's cache
        cold.prefect_seconds()  # makes Prefect's database
        starts = [("up", warm, warm.prefect_seconds()), ("cold", cold, cold.prefect_seconds())]
        for name, size in nights:
            night, source = NIGHTS[name], data.folder(size)
            settings = _peer_settings(night, source)
            turns = [  # so that a machine whose speed drifts is fair to each side
                [_their_night(source, settings, every_epoch)]
                + [_our_night(nightreel, source, night) for _, nightreel, _ in starts]
                for _ in range(runs)
            ]
            theirs, *our_results = medians(turns)
            for (server, nightreel, prefect_seconds), ours in zip(starts, our_results, strict=True):
                aim = night.aim if nightreel is warm else None
                report.row(
                    *(name, size, server),
                    f"{figure(ours.seconds)} / {figure(theirs.seconds)}",
                    *against_aim(theirs.seconds / ours.seconds, aim),
                    f"{ours.ndcg:.4f} / {theirs.ndcg:.4f}",
                    f"{megabytes(ours.peak_bytes)} / {megabytes(theirs.peak_bytes)}",
                    f"{prefect_seconds / ours.seconds:.0%}",
                )


def _models(night: Night) -> list[str]:
    names = night.models or [name for name, model in MODELS.items() if model.runs_by_default]
    return [name for name in names if name not in night.without]


def _peer_settings(night: Night, source: Path) -> Settings:
    """Nightreel's defaults, with the epochs cut to where its own fit of these rows stops."""
    train = training_set(connect(), index_rows(read_ratings(source))[0])
    settings = {}
    for name in _models(night):
        model = MODELS[name]()
        settings[name] = _WHERE_UNSET.get(name, {}) | model.model_dump(exclude_none=True)
        if name in FITS and settings[name].get("tolerance"):
            losses = getattr(model.fit(train), "losses", ())
            settings[name]["epochs"] = len(losses) or settings[name]["epochs"]
    return settings


def _our_night(nightreel: Nightreel, source: Path, night: Night) -> Result:
    options = ("--models", ",".join(_models(night))) if night.models or night.without else ()
    with scratch() as home:
        return _result(nightreel("run", source, "--home", home, *options), home)


def _their_night(source: Path, settings: Settings, every_epoch: bool) -> Result:
    skipped_epochs = 0
    if "svdpp" in settings and not every_epoch:
        skipped_epochs = 2 * (settings["svdpp"]["epochs"] - 1)  # in the backtest and the refit
        settings = settings | {"svdpp": settings["svdpp"] | {"epochs": 1}}
    with scratch() as home:
        arguments = source, home / "warehouse.duckdb", json.dumps(settings)
        done = run_python("-m", "benchmarks.peers.night", *arguments)
        fit_seconds = json.loads(done.output.splitlines()[-1])
        seconds = done.seconds + skipped_epochs * fit_seconds.get("svdpp", 0)
        return _result(done._replace(seconds=seconds), home)


def _result(done: Finished, home: Path) -> Result:
    return Result(done.seconds, done.peak_bytes, published(home, _BEST_NDCG).squeeze())
