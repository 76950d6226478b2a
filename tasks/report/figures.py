"""The figures of one run, from its record, whichever release wrote it."""

from datetime import timedelta
from typing import NamedTuple

from nightreel.tasks.report.wording import moment
from nightreel.warehouse.health import describe
from nightreel.warehouse.records import Estimate, RunRecord

# Settings that change what a score means, beside the length of the lists.
SCORED_BY = ("repeats", "events", "split", "rules")


class Baseline(NamedTuple):
    model: str
    ndcg: float | None
    gain: Estimate | None  # of the served model, in NDCG, paired over users


def top_n(run: RunRecord) -> int:
    return run.settings["top_n"]


def ndcg_name(run: RunRecord) -> str:
    return f"NDCG@{top_n(run)}"


def metric(run: RunRecord, name: str) -> Estimate | None:
    """A metric of the served model in the backtest."""
    wanted = (run.served_model, name)
    return next((e for e in run.evaluations if (e.model, e.metric) == wanted), None)


def backtest_users(run: RunRecord) -> int | None:
    """How many users the lists were scored on. Over several folds, it is their mean."""
    return next((round(e.value) for e in run.evaluations if e.metric == "users"), None)


def backtest_age(night: RunRecord) -> str:
    """A sentence on how far the backtest lags the source; empty if it has no end in time."""
    until, newest = night.backtest_until, night.source_read.newest_at
    if until is None or newest is None:
        return ""
    lag = newest.replace(tzinfo=None) - until.replace(tzinfo=None)
    behind = f", {describe(lag)} before the newest event" if lag > timedelta(minutes=2) else ""
    return f"The backtest ends on {moment(until)}{behind}."


def baseline(night: RunRecord) -> Baseline:
    if night.baseline_model is None or night.baseline_model == "popular":
        return Baseline("popular", night.popular_ndcg, night.gain_over_popular)
    # The baseline need not be on the leaderboard.
    served, gain = metric(night, "ndcg"), night.gain_over_baseline
    ndcg = served.value - gain.value if served and gain else None
    return Baseline(night.baseline_model, ndcg, gain)


def difference(old: RunRecord, new: RunRecord) -> str | None:
    """Why the scores of two nights cannot be compared, if they cannot."""
    if top_n(old) != top_n(new):
        return f"top_n went from {top_n(old)} to {top_n(new)}"
    if old.version.split(".")[:2] != new.version.split(".")[:2]:
        return f"Nightreel went from {old.version} to {new.version}"
    changed = [key for key in SCORED_BY if old.settings.get(key) != new.settings.get(key)]
    return f"the settings of {changed[0]} changed" if changed else None
