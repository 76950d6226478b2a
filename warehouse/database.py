"""Connections, and running the files under `sql/`."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import duckdb

Connection = duckdb.DuckDBPyConnection


def connect(database: str = ":memory:", *, read_only: bool = False) -> Connection:
    """A connection that never downloads, never draws, and keeps time in UTC."""
    con = duckdb.connect(
        database, read_only=read_only, config={"autoinstall_known_extensions": False}
    )
    con.execute("set enable_progress_bar = false; set global timezone = 'UTC'")
    return con


def attach_read_only(con: Connection, path: Path, name: str) -> None:
    con.execute(f"attach {quote_text(path)} as {name} (read_only)")


def run(con: Connection, name: str, /, **parameters: Any) -> None:
    """Run `sql/<name>.sql`. Each statement is given the `$parameters` that it names."""
    for statement in con.extract_statements(sql_text(name)):
        con.execute(statement, _named_in(statement, parameters)).fetchall()


def define(con: Connection, name: str, /, **fragments: object) -> None:
    """Run a file whose `$names` stand where parameters cannot, as in macros."""
    con.execute(sql_with(name, **fragments)).fetchall()


def sql_with(name: str, /, **fragments: object) -> str:
    """A file's text with SQL put in for its `$names`. A user's text must be quoted or checked."""
    return Template(sql_text(name)).substitute(fragments)


def query(con: Connection, name: str, /, **parameters: Any) -> duckdb.DuckDBPyRelation:
    """The result of `sql/<name>.sql`, which is one select."""
    (statement,) = con.extract_statements(sql_text(name))
    return con.sql(statement, params=_named_in(statement, parameters) or None)


def fetch_rows(con: Connection, name: str, /, **parameters: Any) -> list[dict[str, Any]]:
    """The rows of `sql/<name>.sql`, by column name."""
    result = query(con, name, **parameters)
    return [dict(zip(result.columns, row, strict=True)) for row in result.fetchall()]


def fetch_row(con: Connection, name: str, /, **parameters: Any) -> dict[str, Any]:
    """The one row of `sql/<name>.sql`, by column name."""
    (row,) = fetch_rows(con, name, **parameters)
    return row


def id_types(con: Connection) -> dict[str, str]:
    """The SQL types of the ids in the warehouse that is in use."""
    return {f"{side}_id_type": str(con.table(f"{side}s").types[0]) for side in ("user", "item")}


@cache
def sql_text(name: str) -> str:
    return files("nightreel.sql").joinpath(f"{name}.sql").read_text(encoding="utf-8")


def quote_text(text: object) -> str:
    """A string literal, for the few statements that take no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _named_in(statement: duckdb.Statement, parameters: dict[str, Any]) -> dict[str, Any]:
    return {key: parameters[key] for key in statement.named_parameters}
