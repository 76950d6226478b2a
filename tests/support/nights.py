"""Small generated sources, and nights run on them."""

import csv
import sys
from typing import NamedTuple

import duckdb
import numpy as np

from nightreel.flows import nightly
from nightreel.flows.cli import main
from nightreel.warehouse.history import read_history
from nightreel.warehouse.home import Home

HEADER = ("user_id", "item_id", "rating", "timestamp")
START = 1_700_000_000
DAY = 86400


def two_tastes(users=60, items=40, per_user=12, seed=0, days=100):
    """Rows of (user, item, rating, seconds). Even users rate even items, and odd users odd ones."""
    rng = np.random.default_rng(seed)
    return [
        (user, int(item), int(rng.integers(1, 6)), START + int(rng.integers(days * DAY)))
        for user in range(1, users + 1)
        for item in rng.choice(np.arange(2 - user % 2, items + 1, 2), per_user, replace=False)
    ]


def write_csv(path, rows, header=HEADER):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def read(home, statement, *parameters):
    """Query the published file as any DuckDB client would."""
    with duckdb.connect(home.warehouse, read_only=True) as con:
        return con.execute(statement, parameters).fetchall()


def column(home, statement, *parameters):
    return [value for (value,) in read(home, statement, *parameters)]


def served(home):
    return read(home, "select * exclude (run_id) from recommendations order by user_id, rank")


def columns_named(home, pattern):
    """(table, column) for each column whose name is like `pattern`."""
    catalogue = "select table_name, column_name from duckdb_columns() where not internal"
    return read(home, f"{catalogue} and column_name like ?", pattern)


def mentions_of_user(home, user):
    """The tables in which a user's id stands."""
    return [
        table
        for table, name in columns_named(home, "%user_id")
        if read(home, f"select 1 from {table} where {name} = ? limit 1", user)
    ]


class Shop:
    def __init__(self, folder):
        self.folder = folder
        self.home = Home.at(folder / "home")
        self.source = folder / "ratings.csv"
        self.rows = two_tastes()
        self.write(self.rows)

    def write(self, rows, header=HEADER):
        write_csv(self.source, rows, header)

    def id_file(self, name, ids):
        (self.folder / name).write_text("\n".join(map(str, ids)))
        return self.folder / name

    def night(self, *overrides, models="item_cf", **options):
        options = {"source": self.source, "home": self.home.root} | options
        return nightly(models=models, overrides=list(overrides), **options)

    def statuses(self):
        return [record.status for record in read_history(self.home)]


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def run_command(words, capsys, monkeypatch):
    capsys.readouterr()
    monkeypatch.setattr(sys, "argv", ["nightreel", *map(str, words)])
    try:
        main()
    except SystemExit as stop:
        return Outcome(stop.code or 0, *capsys.readouterr())
    return Outcome(0, *capsys.readouterr())
