"""A run's evaluations as one row per model."""

from typing import Any

from nightreel.warehouse.records import Estimate, Evaluation, RunRecord

METRICS = ("ndcg", "precision", "recall", "coverage", "rmse", "fit_seconds")
GAIN_OVER = "ndcg_gain_over_"  # and then the name of lists that were made elsewhere


def leaderboard(record: RunRecord) -> list[dict[str, Any]]:
    """Best NDCG first. `±` is how far NDCG's 95% interval reaches."""
    found = {(e.model, e.metric): e for e in record.evaluations}
    measured, rows = {metric for _, metric in found}, []
    for model in dict.fromkeys(e.model for e in record.evaluations):
        row: dict[str, Any] = {"model": model}
        for metric in filter(measured.__contains__, METRICS):
            figure = found.get((model, metric))
            row[metric] = figure and round(figure.value, 4)
            if metric == "ndcg":
                row["±"] = figure and _margin(figure)
        rows.append(row)
    return sorted(rows, key=lambda row: -(row.get("ndcg") or 0))


def gains_over_outside_lists(record: RunRecord) -> list[Evaluation]:
    """Largest first."""
    gains = (figure for figure in record.evaluations if figure.metric.startswith(GAIN_OVER))
    return sorted(gains, key=lambda gain: -gain.value)


def _margin(figure: Estimate) -> float | None:
    """One side is shorter where the interval was cut at 0 or 1."""
    if figure.low is None or figure.high is None:
        return None
    return round(max(figure.high - figure.value, figure.value - figure.low), 4)
