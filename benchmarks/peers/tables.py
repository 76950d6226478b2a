"""Nightreel's tables, as the peers' night writes them."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.peers import simple
from benchmarks.peers.fitted import BLOCK, THREADS, Array, Embedding, Scorer, Train, best_per_row
from benchmarks.scoring import N, list_rows

SIMILAR_ITEMS = 50
SHRINKAGE = 20


@dataclass(frozen=True)
class Writer:
    con: duckdb.DuckDBPyConnection
    train: Train
    user_ids: pd.Index
    item_ids: pd.Index

    def write_source(self, rows: pd.DataFrame, items: pd.DataFrame) -> None:
        rated_at = pd.to_datetime(rows["timestamp"], unit="s")
        self._save("ratings", rows.drop(columns="timestamp").assign(rated_at=rated_at))
        self._save("items", items)
        trend = simple.decayed_counts(self.train, half_life_days=30)
        best = np.argsort(-trend)[:100]
        self._save(
            "fallback_items", pa.table({"item_id": self.item_ids[best], "score": trend[best]})
        )

    def write_models(
        self,
        models: Mapping[str, Embedding | Scorer],
        lists: Mapping[str, pd.DataFrame],
        evaluations: pd.DataFrame,
    ) -> None:
        self._save("evaluations", evaluations.reset_index().melt("model", var_name="metric"))
        for name, model in models.items():
            self._save("model_recommendations", lists[name].assign(model=name))
            if isinstance(model, Embedding) and model.user_factors.size:
                self._save_factors("user", self.user_ids, name, model.user_factors, model.user_bias)
                self._save_factors("item", self.item_ids, name, model.item_factors, model.item_bias)
            if isinstance(model, Scorer) and model.neighbours is not None:
                near = model.neighbours.tocoo()
                ids = {
                    "user_id": self.user_ids[near.row],
                    "similar_user_id": self.user_ids[near.col],
                }
                self._save("similar_users", pa.table(ids | {"similarity": near.data}))

    def write_served(self, lists: pd.DataFrame, rater: Embedding | Scorer | None) -> None:
        """`recommendations` and what it rests on. Every user has N rows in `lists`."""
        baseline = simple.baseline(self.train, {"user_reg": 20, "item_reg": 20})
        self._save("global_mean", pa.table({"mu": [baseline.mu]}))
        self._save("user_biases", pa.table({"user_id": self.user_ids, "bias": baseline.user_bias}))
        self._save("item_biases", pa.table({"item_id": self.item_ids, "bias": baseline.item_bias}))
        items = self.item_ids.get_indexer(lists["item_id"])
        users = np.repeat(np.arange(len(self.user_ids)), N)
        because = self._nearest_liked(items.reshape(-1, N), self._write_pairs(), baseline.mu)
        served = lists.assign(
            predicted_rating=(rater if isinstance(rater, Embedding) else baseline).predict(
                users, items
            ),
            because_item_id=pd.Series(self.item_ids[because], dtype="Int64").where(because >= 0),
        )
        titles = self.con.sql("select item_id, title from items").df()
        self._save("recommendations", served.merge(titles, how="left"))

    def _write_pairs(self) -> Array:
        """`item_cooccurrence` and `similar_items`. Returns each item's nearest items."""
        by_user = self.train.ones()
        by_item = by_user.T.tocsr()
        norms = np.sqrt(np.diff(by_item.indptr)).astype(np.float32)
        ids = self.item_ids.to_numpy(np.int32)

        def count(start: int) -> tuple[pa.Table, Array, Array, Array]:
            block = slice(start, start + BLOCK // 4)
            counts = (by_item[block] @ by_user).toarray()
            np.fill_diagonal(counts[:, block], 0)
            own, other = np.nonzero(np.triu(counts, start))
            shared = counts[own, other].astype(np.int32)
            pairs = {"item_id": ids[start + own], "other_item_id": ids[other], "users": shared}
            similarity = counts / (norms[block, None] * norms + SHRINKAGE)
            near, scores = best_per_row(similarity, SIMILAR_ITEMS)
            return pa.table(pairs), near, scores, np.take_along_axis(counts, near, axis=1)

        with ThreadPoolExecutor(THREADS) as pool:  # SciPy's sparse product releases the GIL
            pairs, *parts = zip(*pool.map(count, range(0, len(ids), BLOCK // 4)), strict=True)
        self._save("item_cooccurrence", pa.concat_tables(pairs))
        near, scores, shared = map(np.concatenate, parts)
        rows = list_rows(ids, ids[near]).set_axis(["item_id", "rank", "similar_item_id"], axis=1)
        self._save(
            "similar_items", rows.assign(similarity=scores.ravel(), shared_users=shared.ravel())
        )
        return near

    def _nearest_liked(self, listed: Array, near: Array, mu: float) -> Array:
        """For each listed item, the first of its nearest that the user liked, or -1."""
        liked = self.train.with_values(self.train.ratings.data >= mu)
        found = []
        for start in range(0, len(listed), BLOCK):
            candidates = near[listed[start : start + BLOCK]]  # users x N x SIMILAR_ITEMS
            rows = np.arange(len(candidates))[:, None, None]
            is_liked = liked[start : start + BLOCK].toarray()[rows, candidates]
            first = np.take_along_axis(candidates, is_liked.argmax(axis=2)[..., None], axis=2)
            found.append(np.where(is_liked.any(axis=2), first[..., 0], -1))
        return np.concatenate(found).ravel()

    def _save_factors(
        self, side: str, ids: pd.Index, model: str, factors: Array, bias: Array | None
    ) -> None:
        flat = factors.astype(np.float32, copy=False).ravel()
        columns = {
            "model": [model] * len(ids),
            f"{side}_id": ids,
            "bias": np.zeros(len(ids)) if bias is None else bias,
            "factors": pa.ListArray.from_arrays(np.arange(len(ids) + 1) * factors.shape[1], flat),
        }
        self._save(f"{side}_factors", pa.table(columns))

    def _save(self, table: str, rows: pd.DataFrame | pa.Table) -> None:
        self.con.register("new_rows", rows)
        self.con.execute(f"create table if not exists {table} as from new_rows limit 0").fetchall()
        self.con.execute(f"insert into {table} from new_rows").fetchall()
