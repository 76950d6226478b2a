"""The referee: metrics that share no code with the product, applied alike to both sides."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

N = 10


def rmse(predicted: ArrayLike, actual: ArrayLike) -> float:
    return float(np.sqrt(np.mean(np.subtract(predicted, actual, dtype=np.float64) ** 2)))


def list_rows(user_ids: NDArray[Any], item_ids: NDArray[Any]) -> pd.DataFrame:
    """A row per user and rank, from a users x n array of items."""
    n = item_ids.shape[1]
    return pd.DataFrame(
        {
            "user_id": np.repeat(user_ids, n),
            "rank": np.tile(np.arange(1, n + 1), len(user_ids)),
            "item_id": item_ids.ravel(),
        }
    )


def metrics_by_user(lists: pd.DataFrame, held_out: pd.DataFrame) -> pd.DataFrame:
    """A row for each user of `held_out`. Whoever has no list scores zero."""
    relevant = held_out.groupby("user_id").size()
    found = lists.merge(held_out[["user_id", "item_id"]])
    gains = (1 / np.log2(found["rank"] + 1)).groupby(found["user_id"])
    hits = gains.size().reindex(relevant.index, fill_value=0)
    ideal = np.cumsum(1 / np.log2(np.arange(N) + 2))[np.minimum(relevant, N) - 1]
    return pd.DataFrame(
        {
            "ndcg": gains.sum().reindex(relevant.index, fill_value=0) / ideal,
            "precision": hits / N,
            "recall": hits / relevant,
            "hit_rate": hits > 0,
        }
    )


def mean_ndcg(lists: pd.DataFrame, held_out: pd.DataFrame) -> float:
    return float(metrics_by_user(lists, held_out)["ndcg"].mean())
