"""All the columns of some tables as one DuckDB table, with types for those that came as text.

A type is chosen only if every cell of the column has it, so no value is changed or lost.
"""

import glob
import re
import shutil
from collections.abc import Container, Iterable, Mapping
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nightreel.tasks.config.input import DateOrder
from nightreel.tasks.ingest.roles import TYPE_SUFFIX
from nightreel.tasks.ingest.table import Block, Table
from nightreel.warehouse.database import Connection, quote_name, run

ORIGIN = ("row_file", "row_line", "row_text", "row_fault")  # the columns that every row gets
ID_NAME = re.compile(r"(?i:(.*[\W_])?id|.*(code|sku|isbn|asin))|.*[a-z]I[dD]")  # but not is_paid
DATE_ORDERS = {
    "auto": ["as_day_first", "as_month_first"],
    "day-first": ["as_day_first"],
    "month-first": ["as_month_first"],
}


class Collector:
    """Gathers blocks in a folder. DuckDB then matches their columns by name."""

    def __init__(self, con: Connection, folder: Path, date_order: DateOrder) -> None:
        self.rows = 0
        self._con, self._folder, self._date_order = con, folder, date_order
        self._files: list[Path] = []
        self._untyped: dict[str, bool] = {}  # by lower-case name: whether commas mark decimals
        folder.mkdir(parents=True)

    def add(
        self, table: Table, block: Block, cells: Mapping[str, pa.Array], untyped: Iterable[str]
    ) -> None:
        for name in untyped:
            self._untyped[name.lower()] = table.has_decimal_commas
        text = pc.if_else(block.fault.is_valid(), block.text, None)
        origin = [pa.repeat(table.name, len(block.line)), block.line, text, block.fault]
        rows = pa.table([*origin, *cells.values()], [*ORIGIN, *cells])
        self._files.append(self._folder / f"{len(self._files)}.parquet")
        for at, column in enumerate(rows.schema):
            if pa.types.is_interval(column.type):  # which Parquet cannot hold
                text = self._con.from_arrow(rows.select([at])).select("#1::varchar")
                rows = rows.set_column(at, column.name, text.to_arrow_table()[0])
        pq.write_table(rows, self._files[-1], store_schema=False)
        self.rows += len(block.line)

    def create_tables(self, name: str, ids: Container[str] = (), with_line: bool = False) -> None:
        """Create `name` of the well-formed rows, and `malformed_rows`. Ids stay exact."""
        con = self._con
        read_parquet(con, self._files).create_view("collected")
        run(con, "ingest/malformed_rows")
        rows = con.sql("select * from collected where row_fault is null")
        selected = ["row_line"] if with_line else []
        for column, kind in list(zip(rows.columns, rows.types, strict=True))[len(ORIGIN) :]:
            value = "cast(null as varchar)" if str(kind) == '"NULL"' else quote_name(column)
            if column.lower() in self._untyped:
                value = self._typed(column, column in ids or bool(ID_NAME.fullmatch(column)))
            selected.append(f"{value} as {quote_name(column)}")
        rows.order("row_file, row_line").select(", ".join(selected)).create(name)
        con.execute("drop view collected")
        shutil.rmtree(self._folder)

    def _typed(self, column: str, is_id: bool) -> str:
        """The SQL that gives a column of text its type."""
        cell = f"cell_text(cast({quote_name(column)} as varchar))"
        cells = self._con.sql(f"select {cell} as cell from collected where row_fault is null")
        cells = cells.filter("cell is not null" if is_id else "not is_gap(cell)")

        def holds_for_all(condition: str) -> bool:
            return not cells.filter(f"({condition}) is not true").limit(1).fetchall()

        def reads_all(macro: str) -> bool:
            return holds_for_all(f"{macro}(cell) is not null")

        if not cells.limit(1).fetchall():
            return cell
        decimal = "as_comma_double" if self._untyped[column.lower()] else "as_double"
        macros = ["id_number"] if is_id else ["plain_number", decimal, "as_boolean", "as_list"]
        if macro := next(filter(reads_all, macros), None):
            return f"{macro}({cell})"
        orders = DATE_ORDERS[self._date_order]
        times = [] if is_id else [*filter(reads_all, ["as_time", *orders])]
        if len(times) != 1:  # with two, the order of day and month is unclear
            return cell
        time = f"{times[0]}({cell})"
        return f"cast({time} as date)" if holds_for_all("':' not in cell") else time


def read_parquet(con: Connection, paths: Iterable[Path]) -> duckdb.DuckDBPyRelation:
    """The files as one table. Nothing in their paths is taken for a pattern or a partition."""
    names = [glob.escape(str(path)) for path in paths]
    return con.read_parquet(names, union_by_name=True, hive_partitioning=False)


def column_names(table: Table, reserved: Iterable[str] = ()) -> list[str]:
    """A distinct name for each column. A reserved one gets the prefix `source_`."""
    reserved = {*reserved, *ORIGIN, "row_id"}
    names: dict[str, str] = {}  # by their lower case, since SQL ignores case
    for at, cell in enumerate(table.header or [""] * table.width, 1):
        name = TYPE_SUFFIX.sub("", cell).strip() or f"column_{at}"
        name = f"source_{name}" if name.lower() in reserved else name
        while name.lower() in names:
            name = f"{name}_{at}"
        names[name.lower()] = name
    return list(names.values())
