"""Results, which go to standard output."""

import csv
import json
import os
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import chain
from typing import Any

from duckdb import DuckDBPyRelation as Relation
from rich.cells import cell_len

from nightreel.flows.cli.options import Format
from nightreel.flows.cli.terminal import printable
from nightreel.warehouse.database import connect
from nightreel.warehouse.export import without_formulas

Row = Sequence[Any]


def print_rows(rows: Relation, how: Format) -> None:
    if how == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        escape = printable if sys.stdout.isatty() else str
        for row in chain([rows.columns], _fetch(without_formulas(rows))):
            writer.writerow(escape(cell) if isinstance(cell, str) else cell for cell in row)
    elif how == "json":
        print_json([dict(zip(rows.columns, row, strict=True)) for row in _fetch(rows)])
    else:
        _print_table(rows.columns, list(_fetch(rows)))


def print_records(records: Sequence[Mapping[str, Any]], how: Format) -> None:
    import pyarrow as pa

    if records:
        with connect() as con:
            print_rows(con.from_arrow(pa.Table.from_pylist(records)), how)
    elif how == "json":
        print_json([])


def print_json(value: object) -> None:
    text = json.dumps(value, default=_as_json, ensure_ascii=False)
    # NaN and Infinity are not JSON.
    strict = json.loads(text, parse_constant=lambda _: None)
    print(json.dumps(strict, indent=2, ensure_ascii=False))


def command_line(*words: str) -> str:
    """A command to paste, for however this one was started."""
    launcher = ["uv", "run"] if "UV_RUN_RECURSION_DEPTH" in os.environ else []
    return shlex.join([*launcher, "nightreel", *words])


def print_line(text: str = "") -> None:
    print(printable(text))


def _fetch(rows: Relation) -> Iterator[Row]:
    """Single-precision floats get the digits that they have, not a double's."""
    is_single = [kind == "FLOAT" for kind in rows.types]
    for batch in rows.to_arrow_reader():
        columns = [
            (column.cast("string").cast("double") if single else column).to_pylist()
            for column, single in zip(batch.columns, is_single, strict=True)
        ]
        yield from zip(*columns, strict=True)


def _as_json(value: object) -> object:
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    return str(value)


def _print_table(header: Sequence[str], rows: Sequence[Row]) -> None:
    """Aligned plain text, never cut short, the same on a terminal and in a pipe."""
    columns = []
    for position, name in enumerate(header):
        values = [row[position] for row in rows]
        cells = [_cell(value) for value in (name, *values)]
        width = max(map(cell_len, cells))
        is_numeric = any(isinstance(value, int | float | Decimal) for value in values)
        cells.insert(1, "-" * width)
        columns.append([_padded(cell, width, is_numeric) for cell in cells])
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if value == 0 or abs(value) >= 1e-4 else f"{value:.2e}"
    return "" if value is None else printable(str(value)).replace("\n", r"\n")


def _padded(cell: str, width: int, to_right: bool) -> str:
    gap = " " * (width - cell_len(cell))
    return gap + cell if to_right else cell + gap
