"""A run's evaluations as one row per model."""

from typing import Any

from nightreel.warehouse.records import RunRecord

METRICS = ("ndcg", "precision", "recall", "coverage", "rmse", "fit_seconds")


def leaderboard(record: RunRecord) -> list[dict[str, Any]]:
    """Best NDCG first. `±` is half the width of NDCG's 95% interval."""
    found = {(e.model, e.metric): e for e in record.evaluations}
    rows = []
    for model in dict.fromkeys(e.model for e in record.evaluations):
        row: dict[str, Any] = {"model": model}
        for metric in METRICS:
            figure = found.get((model, metric))
            row[metric] = figure and round(figure.value, 4)
            if metric == "ndcg":
                row["±"] = figure and figure.high and round(figure.high - figure.value, 4)
        rows.append(row)
    return sorted(rows, key=lambda row: -(row["ndcg"] or 0))
