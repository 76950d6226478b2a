"""From tables of events to a part: the values of their rows, and notes on how each was read.

A part is a folder of `rows-*.parquet` (see `sql/ingest/parsed_rows.sql`) and `notes.json`. What
depends on the whole source, such as the ids' type, is left to `combine.py`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import TypeAdapter

from nightreel.tasks.config.input import Columns, Input, TimeUnit
from nightreel.tasks.ingest import roles
from nightreel.tasks.ingest.event_columns import event_positions, time_unit
from nightreel.tasks.ingest.plain_rows import write_if_plain
from nightreel.tasks.ingest.table import BLOCK_ROWS, Block, Table, as_text, with_next
from nightreel.warehouse.database import Connection, query, run
from nightreel.warehouse.errors import NightreelError

CELL_ROLES = (*roles.EVENT_ROLES, "title")
SCAN_ROWS = 1 << 16  # DuckDB gives each Arrow batch to one thread
WHOLE_TIME = re.compile(r"\d{4}[\d:T -]*")


@dataclass
class Note:
    """How one file, table or query was read."""

    name: str
    is_test: bool = False
    is_unended: bool = False  # text with no line end after its last line
    unended_lines: dict[str, int] = field(default_factory=dict)  # by file, the number of that line
    how: str = "no rows"
    roles: list[str] = field(default_factory=list)
    rows: int = 0  # whether accepted or not
    files: list[str] = field(default_factory=list)  # those under `input.query`


class Batch(NamedTuple):
    cells: pa.Table
    time_unit: TimeUnit


NOTES = TypeAdapter(list[Note])


def write_part(
    con: Connection,
    out: Path,
    tables: Iterable[tuple[Note, Table | None]],
    columns: Columns,
    input: Input,
) -> None:
    """A second thread splits the next batch into cells while this one is parsed."""
    define_macros(con)
    notes: list[Note] = []

    def blocks() -> Iterator[Batch]:
        for note, table in tables:
            notes.append(note)
            for batch in _batches(note, table, columns, input) if table else ():
                note.rows += len(batch.cells)
                check_rows(note.rows, input)
                yield batch

    with ThreadPoolExecutor(1) as thread:
        batches = _joined(blocks())
        coming, numbers = thread.submit(next, batches, None), count()
        while batch := coming.result():
            coming = thread.submit(next, batches, None)
            path = out / f"rows-{next(numbers):06}.parquet"
            if not write_if_plain(batch.cells, batch.time_unit, path):
                con.register("cells", pa.Table.from_batches(batch.cells.to_batches(SCAN_ROWS)))
                settings = {"time_unit": batch.time_unit, "date_order": input.date_order}
                query(con, "ingest/parsed_rows", **settings).write_parquet(str(path))
    (out / "notes.json").write_bytes(NOTES.dump_json(notes))


def read_notes(parts: Sequence[Path]) -> list[Note]:
    texts = ((part / "notes.json").read_bytes() for part in parts)
    return [note for text in texts for note in NOTES.validate_json(text)]


def define_macros(con: Connection) -> None:
    for name in ("cell", "time", "type"):
        run(con, f"ingest/{name}_macros")


def check_rows(rows: int, input: Input) -> None:
    if rows > input.max_rows:
        raise NightreelError(
            f"The source has more than {input.max_rows:,} rows. "
            "Leave out the oldest, or raise input.max_rows."
        )


def read_blocks(note: Note, table: Table, wanted: list[int], time: int | None) -> Iterator[Block]:
    """The `wanted` columns, of which `time` is one. An unended last line is noted and checked."""
    for block, following in with_next(table.read(wanted)):
        if following is None and note.is_unended and len(block.line):
            note.unended_lines[note.name] = int(block.line[-1])
            if time == table.width - 1:
                block = _with_cut_time_marked(block, block.cells[wanted.index(time)], table)
        yield block


def _batches(note: Note, table: Table, columns: Columns, input: Input) -> Iterator[Batch]:
    positions, from_folders = event_positions(table, columns)
    unit = time_unit(table, positions, input.time_unit)
    note.roles = [role for role in roles.EVENT_ROLES if role in positions | from_folders]
    note.how = roles.describe(table, positions, roles.EVENT_ROLES)
    for role in from_folders:
        note.how = note.how.replace(f", no {role}", "") + f"; {role} from the folder's name"
    note.how += "" if unit == "auto" else f"; time unit {unit}"

    for block in read_blocks(note, table, list(positions.values()), positions.get("time")):
        size = len(block.line)
        cells = dict(zip(positions, block.cells, strict=True))
        if table.has_decimal_commas and "rating" in cells:
            cells["rating"] = pc.replace_substring(cells["rating"], ",", ".")
        cells |= {role: _repeated(value, size) for role, value in from_folders.items()}
        file = pa.DictionaryArray.from_arrays(np.zeros(size, np.int8), [note.name])
        rows = {"file": file, "line": block.line}
        rows |= {"text": block.text, "fault": block.fault}
        rows |= {f"has_{role}": np.full(size, role in cells) for role in ("time", "event")}
        for role in CELL_ROLES:
            rows[f"{role}_cell"] = _parsable(cells.get(role, pa.nulls(size, pa.string())), role)
        if size:
            yield Batch(pa.table(rows), unit)


def _repeated(text: str | None, size: int) -> pa.Array:
    return pa.repeat(pa.scalar(text, pa.string()), size)


def _parsable(column: pa.Array, role: str) -> pa.Array:
    """Text, except where a type can be taken as it is."""
    if pa.types.is_signed_integer(column.type) and role not in ("event", "title"):
        return column.cast(pa.int64())
    if role == "rating" and column.type in (pa.float64(), pa.bool_()):
        column = column.cast(pa.float64())
        return pc.if_else(pc.is_nan(column), None, column)
    if role == "time" and pa.types.is_timestamp(column.type):
        return column.cast(pa.timestamp("us"), safe=False)  # stored in UTC whatever the zone
    return as_text(column)


def _with_cut_time_marked(block: Block, times: pa.Array, table: Table) -> Block:
    """A file that stops within a time would else give a much earlier one."""
    whole = (WHOLE_TIME.match(row[-1]) for row in table.sample[:-1])
    shortest = min((len(time[0]) if time else 0 for time in whole), default=0)
    last = times[-1].as_py() or ""
    if len(last.strip()) >= shortest or not block.text[-1].as_py().endswith(last + "\n"):
        return block
    is_last = block.line == block.line[-1]
    return block._replace(fault=pc.if_else(is_last, "the last line is cut off", block.fault))


def _joined(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Small batches together, since each run of the SQL has a fixed cost."""
    waiting: list[Batch] = []
    rows = 0
    for batch in chain(batches, [None]):
        if waiting and (batch is None or rows >= BLOCK_ROWS or _kind(batch) != _kind(waiting[0])):
            cells = pa.concat_tables(each.cells for each in waiting)
            yield Batch(cells, waiting[0].time_unit)
            waiting, rows = [], 0
        if batch:
            waiting.append(batch)
            rows += len(batch.cells)


def _kind(batch: Batch) -> tuple[pa.Schema, TimeUnit]:
    return batch.cells.schema, batch.time_unit
