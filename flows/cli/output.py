"""Results, which go to standard output."""

import csv
import io
import json
import os
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import chain
from typing import Any

from duckdb import DuckDBPyRelation as Relation
from rich.box import Box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from nightreel.flows.cli.options import Format
from nightreel.flows.cli.terminal import CONTROL, printable
from nightreel.warehouse.database import connect
from nightreel.warehouse.export import without_formulas

Row = Sequence[Any]
HEADER_RULE = Box("    \n    \n -  \n    \n    \n    \n    \n    \n", ascii=True)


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
    text = json.dumps(strict, indent=2, ensure_ascii=False)
    print(CONTROL.sub(lambda match: json.dumps(match[0])[1:-1], text))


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
    table = Table(box=HEADER_RULE, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
    columns = [[row[position] for row in rows] for position in range(len(header))]
    for name, values in zip(header, columns, strict=True):
        is_numeric = any(isinstance(value, int | float | Decimal) for value in values)
        table.add_column(Text(_cell(name)), justify="right" if is_numeric else "left", no_wrap=True)
    if rows:
        # Text keeps markup inert. One tall cell per column is several times faster than many.
        table.add_row(*(Text("\n".join(map(_cell, values))) for values in columns))
    page = Console(file=io.StringIO(), width=sys.maxsize, color_system=None)
    for line in page.render_lines(table, pad=False):
        print("".join(segment.text for segment in line).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if value == 0 or abs(value) >= 1e-4 else f"{value:.2e}"
    return "" if value is None else printable(str(value)).replace("\n", r"\n")
