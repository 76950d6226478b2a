"""Reading a source into the tables `events`, `catalogue`, `rejected_rows` and `first_text_ids`."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from nightreel.tasks.sources import roles
from nightreel.tasks.sources.catalogue import load_catalogue
from nightreel.tasks.sources.folders import list_names
from nightreel.tasks.sources.formats import open_sheet
from nightreel.tasks.sources.locate import DEMO, Source
from nightreel.tasks.sources.settings import Columns, DateOrder, Input, TimeUnit
from nightreel.tasks.sources.sheet import BLOCK_ROWS, Row
from nightreel.warehouse.database import Connection, query, run
from nightreel.warehouse.errors import NightreelError
from nightreel.warehouse.source_summary import SourceSummary


@dataclass(frozen=True)
class RatingsFile:
    name: str
    path: Path
    is_test: bool = False


def load_source(
    con: Connection,
    source: Source,
    columns: Columns,
    input: Input,
    scratch: Path,
    test: Path | None = None,
) -> SourceSummary:
    """Fill the tables that `sql/ingest/tables.sql` describes. Rows of `test` are marked."""
    files = [RatingsFile(name, path) for name, path in source.files.ratings.items()]
    if test:
        name = f"{test.name} (test)" if test.name in source.files.ratings else test.name
        files.append(RatingsFile(name, test, is_test=True))
    loader = _Loader(con, files, columns, input)
    order = _date_order(con, input.date_order)
    if order == "month-first" and input.date_order == "auto":  # they were read day first
        loader = _Loader(con, files, columns, input.model_copy(update={"date_order": order}))

    counts = dict(query(con, "ingest/rows_by_file").fetchall())
    rows = {file.name: counts.get(file.name, 0) for file in files if not file.is_test}
    if not any(rows.values()):
        raise _no_usable_rows(con, source.name, list(rows))
    if test and not counts.get(files[-1].name):
        raise _no_usable_rows(con, files[-1].name, [files[-1].name])
    ((rejected,),) = con.execute("select count(*) from rejected_rows").fetchall()

    how_read = [f"{list_names(names, 2)}: {how}." for how, names in loader.names_by_how.items()]
    if order:
        how_read.append(f"Dates such as 01/02/2024 were read {order}.")
    text_ids = con.execute("select id_column, file, line from first_text_ids").fetchall()
    how_read += [
        f"{column} is text, as line {line:,} of {file} has one that is not a plain whole number."
        for column, file, line in text_ids
    ]
    if source.files.items:
        how_read.append(load_catalogue(con, source.files.items, columns, input))
    if source.name == DEMO:
        how_read = ["The demo is generated: every film, user and rating in it is made up."]
    elif source.files.skipped:
        how_read.append(f"Not read: {list_names(list(source.files.skipped))}.")
    run(con, "ingest/clean_up")
    return SourceSummary(
        rows=sum(rows.values()),
        rejected_rows=rejected,
        rows_by_file=rows,
        has_ratings="rating" in loader.roles,
        has_times="time" in loader.roles,
        user_id_type="text" if "user_id" in loader.text_columns else "integer",
        item_id_type="text" if "item_id" in loader.text_columns else "integer",
        how_read=how_read,
    )


class _Loader:
    """Passes rows to SQL a block at a time: large files in parts, and small ones together."""

    def __init__(
        self, con: Connection, files: list[RatingsFile], columns: Columns, input: Input
    ) -> None:
        self.names_by_how: dict[str, list[str]] = defaultdict(list)
        self.roles: set[str] = set()  # those of the first file with rows, which all must share
        self.text_columns: set[str] = set()
        self._con, self._columns, self._input = con, columns, input
        self._waiting: list[pa.Table] = []
        self._unit: TimeUnit = input.time_unit
        self._size = 0
        self._first = ""
        run(con, "ingest/tables", names=[file.name for file in files])
        run(con, "ingest/time_macros")
        for number, file in enumerate(files):
            self._read(number, file)
        self._flush()

    def _is_header(self, row: Row) -> bool:
        return roles.names_enough(row, roles.RATINGS_ROLES, self._columns)

    def _read(self, number: int, file: RatingsFile) -> None:
        sheet = open_sheet(self._con, file.path, self._is_header, self._input.max_gigabytes)
        if sheet is None or not sheet.size:
            self.names_by_how["no rows"].append(file.name)
            return
        self._size += sheet.size
        if self._size > self._input.max_rows:
            raise NightreelError(
                f"The source has more than {self._input.max_rows:,} rows. "
                "Leave out the oldest, or raise input.max_rows."
            )
        positions = self._agree(file, roles.ratings_positions(file.name, sheet, self._columns))
        unit = roles.time_unit(sheet, positions, self._input.time_unit)
        if unit != self._unit:
            self._flush()
            self._unit = unit
        how = roles.describe(sheet, positions, roles.RATINGS_ROLES)
        self.names_by_how[how if unit == "auto" else f"{how}; time unit {unit}"].append(file.name)
        for block in sheet.read(positions):
            size = len(block)
            cells = {name: block[name] for name in ("line", "text", "fault", "user", "item")}
            for role in ("rating", "time"):
                cells[role] = (
                    block[role] if role in positions else pa.nulls(size, pa.large_string())
                )
            cells["file_idx"] = np.full(size, number, np.int32)
            cells["is_test"] = np.full(size, file.is_test)
            cells["has_time"] = np.full(size, "time" in positions)
            self._waiting.append(pa.table(cells))
            if sum(map(len, self._waiting)) >= BLOCK_ROWS:
                self._flush()

    def _agree(self, file: RatingsFile, positions: dict[str, int]) -> dict[str, int]:
        """The positions to read. A test file may lack times, or have more than the source."""
        if not self.roles:
            self.roles, self._first = set(positions), file.name
        differing = self.roles - {"time", *positions} if file.is_test else self.roles ^ {*positions}
        for role in sorted(differing):
            has, lacks = (
                (self._first, file.name) if role in self.roles else (file.name, self._first)
            )
            raise NightreelError(
                f"{has} has a {role} column, but {lacks} has none. "
                f"Add it there, or set columns.{role} to none."
            )
        return {role: at for role, at in positions.items() if role in self.roles}

    def _flush(self) -> None:
        if not self._waiting:
            return
        con = self._con
        con.register("cells", pa.concat_tables(self._waiting))
        self._waiting = []
        run(
            con,
            "ingest/parsed_rows",
            has_ratings="rating" in self.roles,
            time_unit=self._unit,
            is_month_first=self._input.date_order == "month-first",
        )
        con.unregister("cells")
        run(con, "ingest/take_notes")
        # Ids start as integers. Those are canonical, so turning them into text loses nothing.
        for (column,) in con.execute("select id_column from first_text_ids").fetchall():
            if column not in self.text_columns:
                self.text_columns.add(column)
                for table in ("events", "catalogue") if column == "item_id" else ("events",):
                    con.execute(f"alter table {table} alter {column} type varchar").fetchall()
        user, item = (
            f"coalesce({role}_text, {role}_number::varchar)"
            if f"{role}_id" in self.text_columns
            else f"{role}_number"
            for role in ("user", "item")
        )
        con.execute(
            f"insert into events select {user}, {item}, rating, rated_at, is_test "
            "from parsed_rows where reason is null"
        ).fetchall()


def _date_order(con: Connection, setting: DateOrder) -> DateOrder | None:
    """The order of day and month in the dates just read; None if there are no such dates."""
    first = {fits: place for fits, *place in query(con, "ingest/date_evidence").fetchall()}
    if not first:
        return None
    if setting != "auto":
        return setting
    sure = first.keys() & {"day-first", "month-first"}
    if len(sure) == 1:
        return sure.pop()
    if not sure and "either" not in first:
        return None
    shown = [first[fits] for fits in sorted(sure) or ["either"]]
    places = " and ".join(f"line {line:,} of {file}" for file, line, _ in shown)
    problem = "disagree on the order of day and month" if sure else "could be day or month first"
    raise NightreelError(
        f"Dates such as on {places} {problem}. Set input.date_order to day-first or month-first.",
        "For example: " + "; ".join(text for *_, text in shown),
    )


def _no_usable_rows(con: Connection, name: str, files: list[str]) -> NightreelError:
    commonest = query(con, "ingest/commonest_rejection", files=files).fetchall()
    if not commonest:
        return NightreelError(f"{name} has no rows of ratings.")
    ((reason, count, file, line, text),) = commonest
    settings = {"rating": "columns.rating", "time": "columns.time"}
    hints = [f" If there is none, set {key} to none." for w, key in settings.items() if w in reason]
    return NightreelError(
        f"{name} has no usable row. The commonest fault ({count:,} rows, "
        f"first on line {line:,} of {file}): {reason}.{''.join(hints)}",
        f"That line is: {text}",
    )
