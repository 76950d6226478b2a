"""Accuracy metrics, and their intervals over users."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from nightreel.tasks.models.kernels.sparse import in_rows
from nightreel.tasks.models.training_set import Floats, Indices
from nightreel.warehouse.records import Estimate

PerUser = NDArray[np.float64]


def ranking_metrics(lists: Indices, row: Indices, item: Indices) -> dict[str, PerUser]:
    """Each metric for every list that has a relevant item.

    `lists` is users x N, padded with -1. Item `item[k]` is relevant to list `row[k]`.
    """
    n = lists.shape[1]
    relevant = np.bincount(row, minlength=len(lists))
    hits = in_rows(lists, row, item)[relevant > 0]
    relevant = relevant[relevant > 0]
    reachable = np.minimum(relevant, n)
    rank = np.arange(1, n + 1)
    discount = 1 / np.log2(rank + 1)
    return {
        "ndcg": (hits * discount).sum(axis=1) / discount.cumsum()[reachable - 1],
        "precision": hits.sum(axis=1) / n,
        "recall": hits.sum(axis=1) / relevant,
        "map": (hits * hits.cumsum(axis=1) / rank).sum(axis=1) / reachable,
        "mrr": (hits / rank).max(axis=1),
        "hit_rate": hits.any(axis=1).astype(np.float64),
    }


def pooled_metrics(lists: Indices, hits: float, rows: int, counts: Indices) -> dict[str, float]:
    """Metrics of all lists together. `counts` is each training item's number of ratings."""
    listed = lists[(lists >= 0) & (lists < len(counts))]
    return {
        "pooled_recall": hits / rows,
        "coverage": len(np.unique(listed)) / len(counts),
        "popularity": float(np.log1p(counts[listed]).sum()) / max(len(listed), 1),
    }


def rating_metrics(predicted: Floats, actual: Floats, user: Indices) -> dict[str, Estimate]:
    """RMSE and MAE over rows. The intervals allow for one user's errors going together."""
    error = predicted.astype(np.float64) - actual
    _, group, rows = np.unique(user, return_inverse=True, return_counts=True)
    squared, absolute = (
        clipped(mean_estimate(np.bincount(group, loss).astype(np.float64), rows), np.inf)
        for loss in (error**2, np.abs(error))
    )
    roots = {end: x and x**0.5 for end, x in squared.model_dump().items()}
    return {"rmse": Estimate(**roots), "mae": absolute}


def clipped(estimate: Estimate, highest: float = 1) -> Estimate:
    """With its interval cut to the values that the metric can take, which start at 0."""
    if estimate.low is None or estimate.high is None:
        return estimate
    return Estimate(
        value=estimate.value, low=max(estimate.low, 0), high=min(estimate.high, highest)
    )


def mean_estimate(
    totals: PerUser, counts: NDArray[np.int64] | None = None, error_rate: float = 0.05
) -> Estimate:
    """sum(totals) / sum(counts), by default a plain mean, with Student's interval."""
    users = len(totals)
    counts = np.ones(users, np.int64) if counts is None else counts
    mean = totals.sum() / counts.sum()
    if users < 2:
        return Estimate(value=mean)
    standard_error = np.std(totals - mean * counts, ddof=1) / counts.mean() / np.sqrt(users)
    margin = stdtrit(users - 1, 1 - error_rate / 2) * standard_error
    return Estimate(value=mean, low=mean - margin, high=mean + margin)
