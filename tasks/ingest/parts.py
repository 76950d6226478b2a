"""The tasks that read events: from files, from a query over files, and from a database."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from zlib import crc32

import pyarrow as pa

from nightreel.tasks.config.input import Columns, Input
from nightreel.tasks.ingest import roles
from nightreel.tasks.ingest.databases import duckdb_batches, open_query
from nightreel.tasks.ingest.event_columns import event_positions
from nightreel.tasks.ingest.files import Version, lacks_line_end
from nightreel.tasks.ingest.folders import folder_date, folder_values
from nightreel.tasks.ingest.formats import open_table
from nightreel.tasks.ingest.parse import Note, check_rows, define_macros, read_blocks, write_part
from nightreel.tasks.ingest.table import Table, arrow_table
from nightreel.tasks.ingest.typed import Collector, column_names
from nightreel.tasks.store import Job
from nightreel.warehouse.database import Connection
from nightreel.warehouse.errors import NightreelError

QUERY = "input.query"
LARGE_BYTES = 1 << 20
GROUP_FILES = 32  # on average
USUAL_NAMES = {"user": "user_id", "item": "item_id", "time": "timestamp"}


def in_groups(files: Sequence[Version]) -> Iterator[tuple[Version, ...]]:
    """The files to parse together. Small ones share a task, since each task has a fixed cost.

    A group ends at a file chosen by its name, so a file that comes or goes changes no other group.
    """
    group: list[Version] = []
    for file in files:
        if file.size >= LARGE_BYTES:
            yield (file,)
            continue
        group.append(file)
        if crc32(file.name.encode()) % GROUP_FILES == 0:
            yield tuple(group)
            group = []
    if group:
        yield tuple(group)


def parse_files(
    job: Job,
    files: Sequence[Version],
    columns: Columns,
    input: Input,
    is_test: bool,
    *,
    paths: Sequence[Path],
) -> None:
    with job.connect() as con, con.cursor() as cursor:
        tables = _opened(cursor, job.out, files, paths, columns, input)
        marked = ((replace(note, is_test=is_test), table) for note, table in tables)
        write_part(con, job.out, marked, columns, input)


def query_files(
    job: Job, files: Sequence[Version], columns: Columns, input: Input, paths: Sequence[Path]
) -> None:
    """The query sees all the files at once, on a connection that can open no other.

    Nothing is kept of the rows that it leaves out, since they may be those of an erased user.
    """
    scratch = replace(job, out=job.out / "query")
    with scratch.connect() as source, job.connect() as con:
        define_macros(source)
        collector = Collector(source, scratch.out / "cells", input.date_order)
        names_by_role: dict[str, str] = {}
        note = Note(QUERY, files=[file.name for file in files])
        for of_file, table in _opened(con, job.out, files, paths, columns, input):
            if table:
                positions = _known_positions(table, columns)
                names = _names(table, positions, names_by_role)
                _collect(collector, of_file, table, names, positions.get("time"))
                note.unended_lines |= of_file.unended_lines
                check_rows(collector.rows, input)
        result = None
        if collector.rows:
            ids = [name for role, name in names_by_role.items() if role in ("user", "item")]
            collector.create_tables("source", ids)
            source.table("malformed_rows").write_parquet(str(job.out / "rows-malformed.parquet"))
            result = arrow_table(QUERY, "a query", duckdb_batches(source, QUERY, input.query or ""))
        write_part(con, job.out, [(note, result)], columns, input)
    shutil.rmtree(scratch.out)


def query_database(job: Job, columns: Columns, input: Input, *, url: str) -> None:
    with open_query(url, QUERY, input.query or "") as table, job.connect() as con:
        write_part(con, job.out, [(Note(table.name if table else QUERY), table)], columns, input)


def _opened(
    con: Connection,
    folder: Path,
    files: Sequence[Version],
    paths: Sequence[Path],
    columns: Columns,
    input: Input,
) -> Iterator[tuple[Note, Table | None]]:
    count_roles = roles.role_counter(roles.EVENT_ROLES, columns)
    for file, path in zip(files, paths, strict=True):
        with file.copied(path, folder) as copy:
            note = Note(file.name, is_unended=lacks_line_end(copy))
            yield note, open_table(con, file.name, copy, input, count_roles)


def _known_positions(table: Table, columns: Columns) -> roles.Positions:
    with suppress(NightreelError):  # the query may well be there to sort the columns out
        if table.header:
            return roles.named_positions(table, roles.EVENT_ROLES, columns)
        return event_positions(table, columns)[0]
    return {}


def _names(table: Table, positions: roles.Positions, names_by_role: dict[str, str]) -> list[str]:
    """The columns' names in `source`. A role keeps the name that the first file gave it."""
    names = column_names(table)
    for role, at in positions.items():
        name = names_by_role.setdefault(
            role, names[at] if table.header else USUAL_NAMES.get(role, role)
        )
        names[at] = names[at] if name in names else name
    return names


def _collect(
    collector: Collector, note: Note, table: Table, names: list[str], time: int | None
) -> None:
    """`time` is the position of the file's own times, if it has any."""
    constants = folder_values(table.name)
    if time is None and (date := folder_date(table.name)):
        constants.setdefault("date", date)
    taken = {name.lower() for name in names}
    constants = {key: value for key, value in constants.items() if key.lower() not in taken}
    untyped = [*constants, *(name for at, name in enumerate(names) if at in table.untyped)]
    for block in read_blocks(note, table, list(range(table.width)), time):
        cells = dict(zip(names, block.cells, strict=True))
        for key, value in constants.items():
            cells[key] = pa.repeat(pa.scalar(value, pa.string()), len(block.line))
        collector.add(table, block, cells, untyped)
