"""The source's events, sorted once, and the two sides of a cutoff taken from them."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nightreel.tasks.arrow_files import read_columns, read_table, write_table
from nightreel.tasks.ingest.source import open_source
from nightreel.tasks.models.training_set import Columns, Flags, Indices, Kinds
from nightreel.tasks.store import Job
from nightreel.tasks.windows.plan import Cutoff, Timeline
from nightreel.warehouse.database import query, run


class SplitEvents(NamedTuple):
    """Both sides are sorted by user id, item id and time. A missing value is NaN or NaT."""

    training: Columns
    held_out: Columns  # with `user_id` and `item_id` too
    ids: dict[str, pa.ChunkedArray]  # of training's users and of its items, by position
    newest_day: float | None  # of training; None unless its times differ


def sort_events(job: Job, source: Path, kinds: Kinds, timeline: Timeline) -> None:
    with job.connect() as con:
        open_source(con, source)
        timeline.define(con)
        kind_idx = np.arange(len(kinds.names), dtype=np.int8)
        by_kind = {"kind": kinds.names, "kind_idx": kind_idx, "is_negative": kinds.is_negative}
        con.register("kinds", pa.table(by_kind))
        run(con, "windows/sorted_ids")
        for side in ("user", "item"):
            ids = con.table(f"{side}_ids").order("idx").to_arrow_table()
            write_table(job.out / f"{side}s.arrow", ids)
        events = query(con, "windows/sorted_events").to_arrow_table()
    for number, name in enumerate(events.column_names):  # so that only one column is held twice
        events = events.set_column(number, name, events[name].combine_chunks())
    write_table(job.out / "events.arrow", events)


def split_events(folder: Path, cutoff: Cutoff) -> SplitEvents:
    """From what `sort_events` wrote. The result does not depend on events after the window."""
    events = dict(read_columns(folder / "events.arrow"))
    position = events.pop("position")
    is_training = position <= cutoff.train_until
    training = _where(events, is_training)
    held_out = _where(events, ~is_training & (position <= cutoff.test_until))

    ids = {}
    for side in ("user", "item"):
        every_id, column = read_table(folder / f"{side}s.arrow")["id"], f"{side}_idx"
        held_out[f"{side}_id"] = every_id.take(held_out[column]).to_numpy()
        is_known, renumbered = _renumber(len(every_id), training[column], held_out[column])
        ids[side] = every_id.filter(is_known)
        for rows in (training, held_out):
            rows[column] = renumbered[rows[column]]

    days, later_days = training.pop("event_day"), held_out.pop("event_day")
    oldest, newest = np.nan_to_num([np.fmin.reduce(days), np.fmax.reduce(days)])
    training["age_days"] = (newest - np.fmax(days, oldest)).astype(np.float32)
    held_out["age_days"] = np.nan_to_num(newest - later_days).astype(np.float32)
    return SplitEvents(training, held_out, ids, float(newest) if newest > oldest else None)


def _where(columns: Columns, rows: Flags) -> dict[str, NDArray[Any]]:
    return {name: values[rows] for name, values in columns.items()}


def _renumber(count: int, training: Indices, held_out: Indices) -> tuple[Flags, Indices]:
    """Which ids training has, and each id's new position: those first, then the held-out ones."""
    is_known, is_new = np.zeros((2, count), np.bool_)
    is_known[training] = is_new[held_out] = True
    is_new &= ~is_known
    positions = np.where(is_known, is_known.cumsum(), is_known.sum() + is_new.cumsum()) - 1
    return is_known, positions.astype(np.int32)
