"""Arrays as Arrow rows, with positions turned back into ids."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nightreel.tasks.arrow_files import ROW_GROUP, read_table
from nightreel.tasks.lists.builder import Filled, Origin
from nightreel.tasks.lists.policy import Policy
from nightreel.tasks.models.factors import Factors
from nightreel.tasks.models.kernels.similarity import Similar
from nightreel.tasks.models.ranker import Lists
from nightreel.tasks.models.training_set import Columns, Indices
from nightreel.tasks.windows.window import TrainingFiles, Window

FACTOR_MODELS = pa.schema(
    {
        "model": pa.string(),
        "mu": pa.float64(),
        "lowest_rating": pa.float64(),
        "highest_rating": pa.float64(),
        "unknown_rating": pa.float64(),
        "is_predictor": pa.bool_(),
    }
)


@dataclass(frozen=True)
class Ids:
    """The id at each position."""

    user: pa.Array
    item: pa.Array

    @classmethod
    def of_training(cls, training: TrainingFiles) -> "Ids":
        users, items = (
            Window(training.window).table("users"),
            read_table(training.attributes / "items.arrow"),
        )
        return cls(users["user_id"].combine_chunks(), items["item_id"].combine_chunks())

    def with_new_users(self, users: pa.Table) -> "Ids":
        return Ids(pa.concat_arrays([self.user, users["user_id"].combine_chunks()]), self.item)


def served_rows(ids: Ids, lists: Filled, model: str, explained: Columns | None = None) -> pa.Table:
    filled = lists.item_idx >= 0
    origin = lists.origin[filled]
    models = {Origin.MODEL: model, Origin.TRENDING: "trending"}
    columns = _list_columns(ids, Lists(lists.item_idx, lists.score)) | {
        "model": pa.array([models.get(each, "attributes") for each in Origin]).take(origin),
        "is_fallback": np.isin(origin, (Origin.TRENDING, Origin.ATTRIBUTES)),
    }
    if explained:
        because_idx = explained["because_idx"][filled]
        columns["predicted_rating"] = pa.array(
            explained["predicted_rating"][filled], from_pandas=True
        )
        columns["because_item_id"] = ids.item.take(pa.array(because_idx, mask=because_idx < 0))
    return pa.table(columns)


def model_list_rows(ids: Ids, models: Iterable[tuple[str, Lists]]) -> pa.RecordBatchReader:
    return _stream(_with_model(name, pa.table(_list_columns(ids, lists))) for name, lists in models)


def list_setting_rows(policy: Policy) -> pa.Table:
    keys = ("name", "top_n", "repeats", "new_items")
    columns = {key: [getattr(spec, key) for spec in policy.lists] for key in keys}
    return pa.table(
        columns | {"condition": pa.array([spec.where for spec in policy.lists], pa.string())}
    )


def pair_rows(ids: Ids, pairs: pa.Table) -> pa.RecordBatchReader:
    return _stream(
        part.append_column("user_id", ids.user.take(part["user_idx"])).append_column(
            "item_id", ids.item.take(part["item_idx"])
        )
        for part in _row_groups(pairs)
    )


def similar_rows(side: str, ids: pa.Array, similar: Similar | None) -> pa.Table:
    """`side` is "user" or "item"."""
    if similar is None:
        nobody = np.empty((0, 1), np.int32)
        similar = Similar(nobody, nobody.astype(np.float32), nobody)
    filled, row, rank = _cells(similar.idx)
    return pa.table(
        {
            f"{side}_id": ids.take(row),
            "rank": rank,
            f"similar_{side}_id": ids.take(similar.idx[filled]),
            "similarity": similar.similarity[filled],
            "shared_users" if side == "item" else "shared_items": similar.shared[filled],
        }
    )


def similar_item_rows(ids: Ids, similar: Columns) -> pa.Table:
    rows = similar_rows("item", ids.item, Similar(*(similar[name] for name in Similar._fields)))
    return rows.append_column("liked_share", [similar["liked_share"][similar["idx"] >= 0]])


def cooccurrence_rows(ids: Ids, pairs: pa.Table) -> pa.RecordBatchReader:
    return _stream(
        pa.table(
            {
                "item_id": ids.item.take(part["item_idx"]),
                "other_item_id": ids.item.take(part["other_item_idx"]),
                "users": part["users"],
            }
        )
        for part in _row_groups(pairs)
    )


def factor_rows(side: str, ids: pa.Array, models: dict[str, Factors]) -> pa.RecordBatchReader:
    def rows(name: str, bias: NDArray[Any], factors: NDArray[Any]) -> pa.Table:
        offsets = np.arange(len(bias) + 1) * factors.shape[1]
        vectors = pa.LargeListArray.from_arrays(offsets, factors.ravel())
        columns = {f"{side}_id": ids[: len(bias)], "bias": bias, "factors": vectors}
        return _with_model(name, pa.table(columns))

    header = rows("", np.empty(0, np.float32), np.empty((0, 0), np.float32))
    body = (
        rows(name, getattr(fitted, f"{side}_bias"), getattr(fitted, f"{side}_factors"))
        for name, fitted in models.items()
    )
    return _stream(chain([header], body))


def factor_model_rows(models: dict[str, Factors], predictor: str | None) -> pa.Table:
    rows = [
        (name, fitted.mu, *fitted.scale, fitted.unknown_rating, name == predictor)
        for name, fitted in models.items()
    ]
    named = [dict(zip(FACTOR_MODELS.names, row, strict=True)) for row in rows]
    return pa.Table.from_pylist(named, FACTOR_MODELS)


def _list_columns(ids: Ids, lists: Lists) -> dict[str, Any]:
    filled, row, rank = _cells(lists.item_idx)
    return {
        "user_id": ids.user.take(row),
        "rank": rank,
        "item_id": ids.item.take(lists.item_idx[filled]),
        "score": lists.score[filled],
    }


def _cells(idx: Indices) -> tuple[NDArray[np.bool_], NDArray[np.intp], Indices]:
    """Which cells of a padded matrix are filled, with the row and the rank of each."""
    filled = idx >= 0
    row, column = np.nonzero(filled)
    return filled, row, (column + 1).astype(np.int32)


def _row_groups(table: pa.Table) -> Iterator[pa.Table]:
    """At least one, so that an empty table still gives its schema."""
    return (table.slice(start, ROW_GROUP) for start in range(0, max(len(table), 1), ROW_GROUP))


def _with_model(name: str, rows: pa.Table) -> pa.Table:
    names = pa.DictionaryArray.from_arrays(np.zeros(len(rows), np.int8), [name])
    return rows.append_column("model", names)


def _stream(tables: Iterable[pa.Table]) -> pa.RecordBatchReader:
    """One table in memory at a time. The first gives the schema."""
    rest: Iterator[pa.Table] = iter(tables)
    first = next(rest)
    batches = (batch for table in chain([first], rest) for batch in table.to_batches(ROW_GROUP))
    return pa.RecordBatchReader.from_batches(first.schema, batches)
