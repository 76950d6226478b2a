"""The tasks that read the items' and the users' attributes, from a file or from a database.

Each writes `rows.parquet` and `malformed.parquet` if there are rows, and always `how.json`. Ids are
text here, since only the events decide their type.
"""

import html
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

import duckdb
import pyarrow as pa

from nightreel.tasks.config.input import Columns, Input
from nightreel.tasks.ingest import roles
from nightreel.tasks.ingest.databases import open_query
from nightreel.tasks.ingest.files import Version
from nightreel.tasks.ingest.folders import list_names
from nightreel.tasks.ingest.formats import open_table
from nightreel.tasks.ingest.parse import check_rows, define_macros
from nightreel.tasks.ingest.table import Block, Table, as_text
from nightreel.tasks.ingest.typed import Collector, column_names
from nightreel.tasks.store import Job
from nightreel.warehouse.database import Connection
from nightreel.warehouse.errors import NightreelError

Subject = Literal["item", "user"]

ROLES = {"item": roles.ITEM_ROLES, "user": roles.USER_ROLES}
# The columns that Nightreel gives the tables `items` and `users`.
RESERVED = {
    "item": ("item_id", "item_idx", "title", "genres", "users", "is_allowed"),
    "user": ("user_id", "user_idx", "items", "last_rated_at"),
}
# MovieLens 100K has a 0 or 1 for each of these, from its sixth column on.
FLAGGED_GENRES = (
    "unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy "
    "Film-Noir Horror Musical Mystery Romance Sci-Fi Thriller War Western"
)


def read_attribute_file(
    job: Job, subject: Subject, file: Version, columns: Columns, input: Input, *, path: Path
) -> None:
    count_roles = roles.role_counter(ROLES[subject], columns)
    with job.connect() as con, file.copied(path, job.out) as copy:
        table = open_table(con, file.name, copy, input, count_roles)
        _write(con, job.out, subject, file.name, table, columns, input)


def query_attributes(
    job: Job, subject: Subject, columns: Columns, input: Input, *, url: str
) -> None:
    setting, text = f"input.{subject}s", str(getattr(input, f"{subject}s"))
    with open_query(url, setting, text) as table, job.connect() as con:
        _write(con, job.out, subject, table.name if table else setting, table, columns, input)


def _write(
    con: Connection,
    out: Path,
    subject: Subject,
    name: str,
    table: Table | None,
    columns: Columns,
    input: Input,
) -> None:
    how = "no rows"
    if table:
        positions = _positions(table, subject, columns)
        kept = _kept_columns(table, subject, positions)
        untyped = [column for at, column in kept.items() if at in table.untyped]
        collector = Collector(con, out / "cells", input.date_order)
        for block in table.read(range(table.width)):
            cells = {f"{subject}_id": as_text(block.cells[positions[subject]])}
            if subject == "item":
                cells |= _titles_and_genres(name, block, positions)
            cells |= {column: block.cells[at] for at, column in kept.items()}
            collector.add(table, block, cells, untyped)
            check_rows(collector.rows, input)
        define_macros(con)
        collector.create_tables("attributes", with_line=True)
        how = _describe(table, subject, positions, con.table("attributes"))
        con.table("attributes").write_parquet(str(out / "rows.parquet"))
        con.table("malformed_rows").write_parquet(str(out / "malformed.parquet"))
    (out / "how.json").write_text(json.dumps([name, how]))


def _describe(
    table: Table, subject: Subject, positions: roles.Positions, rows: duckdb.DuckDBPyRelation
) -> str:
    """The types are named, so that a column of prices that stayed text is noticed."""
    if table.name == "u.item":
        return "MovieLens 100K titles and genres"
    kept = [
        f"{name} ({str(kind).lower()})"
        for name, kind in zip(rows.columns, rows.types, strict=True)
        if name not in ("row_line", *RESERVED[subject])
    ]
    how = roles.describe(table, positions, ROLES[subject])
    return f"{how}; kept {list_names(kept, 12)}" if kept else how


def _has_two_ids(table: Table, subject: Subject) -> bool:
    """As with `id` and `sku`, where events may hold either. `item_id` or `user_id` settles it."""
    header = {roles.plain(cell) for cell in table.header or []}
    names = ROLES[subject][subject].names
    surer = set(names[: names.index("id")])
    return "id" in header and f"{subject}id" not in header and not surer.isdisjoint(header)


def _positions(table: Table, subject: Subject, columns: Columns) -> roles.Positions:
    """The events' own header for the id is looked for here too."""
    setting, in_events = ROLES[subject][subject].setting, getattr(columns, subject)
    given = columns.catalogue_item if subject == "item" else None
    given = given or (in_events if roles.has_column(table, in_events) else None)
    found = roles.named_positions(
        table, ROLES[subject], columns.model_copy(update={setting: given})
    )
    if table.header and (subject not in found or (not given and _has_two_ids(table, subject))):
        if subject == "item":
            raise roles.unclear(table, "has no column that is plainly the item", setting)
        raise NightreelError(
            f"{table.name} has no column that is plainly the user. Name it user_id."
        )
    if table.header:
        return found
    if table.width < 2:
        raise NightreelError(f"The {subject}s file {table.name} needs ids and one more column.")
    usual: roles.Positions = {subject: 0}
    if subject == "item":
        third = [row[2] for row in table.sample if len(row) == 3]
        has_genres = columns.genres is None and any(cell[:1].isalpha() for cell in third)
        usual |= ({"title": 1} if columns.title is None else {}) | (
            {"genres": 2} if has_genres else {}
        )
    return usual | found


def _kept_columns(table: Table, subject: Subject, positions: roles.Positions) -> dict[int, str]:
    """A column such as `category` gives the genres, and also stays under its own name."""
    if table.name == "u.item":
        return {}
    kept = dict(enumerate(column_names(table, RESERVED[subject])))
    for role, at in positions.items():
        if role == subject or not table.header or roles.plain(table.header[at]) == role:
            kept.pop(at, None)
    return kept


def _titles_and_genres(name: str, block: Block, positions: roles.Positions) -> dict[str, pa.Array]:
    nothing = [None] * len(block.line)
    titles, genres = (
        as_text(block.cells[positions[role]]).to_pylist() if role in positions else nothing
        for role in ("title", "genres")
    )
    if name == "u.item":
        genres = [_flagged_genres(text) for text in block.text.to_pylist()]
    if name == "movies.dat":  # some titles were copied from web pages
        titles = [re.sub(r"&#?\w+;", lambda m: html.unescape(m[0]), t or "") for t in titles]
    return {
        "title": pa.array(titles, pa.string()),
        "genres": pa.array(map(_joined, genres), pa.string()),
    }


def _flagged_genres(line: str) -> str:
    flags = zip(FLAGGED_GENRES.split(), line.strip().split("|")[5:], strict=False)
    return "|".join(genre for genre, flag in flags if flag == "1")


def _joined(genres: str | None) -> str | None:
    """Genres joined by `|`, from that or from a JSON list."""
    if genres and genres.startswith("["):
        with suppress(ValueError, TypeError):
            return "|".join(json.loads(genres))
    return genres
