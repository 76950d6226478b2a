"""Item co-occurrence counts."""

from collections.abc import Iterator

import pyarrow as pa

from nightreel.warehouse.database import Connection


def counted_items(con: Connection, max_pairs: int) -> int:
    """How many of the most rated items of `train` can be counted within `max_pairs`."""
    return con.sql("select count(distinct item_idx) from train").fetchall()[0][0]


def count_pairs(con: Connection, max_pairs: int) -> Iterator[pa.RecordBatch]:
    """Batches of (item_idx, other_item_idx, users) from `train`; at least one, maybe empty."""
    yield from con.sql(
        "select a.item_idx, b.item_idx as other_item_idx, count(*)::integer as users "
        "from train a join train b on a.user_idx = b.user_idx and a.item_idx < b.item_idx "
        "group by all"
    ).to_arrow_table().combine_chunks().to_batches() or [
        pa.record_batch(
            {name: pa.array([], pa.int32()) for name in ("item_idx", "other_item_idx", "users")}
        )
    ]
