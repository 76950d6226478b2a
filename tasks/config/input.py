"""The settings under `columns` and `input`."""

import codecs
import os
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PositiveInt,
)

from nightreel.warehouse.urls import Location, is_url, without_secrets

DateOrder = Literal["auto", "day-first", "month-first"]
TimeUnit = Literal["auto", "seconds", "milliseconds", "microseconds", "spreadsheet", "yyyymmdd"]

NO_COLUMN = "none"
# A table such as shop.data must not pass for a file, so the vaguer suffixes are not among these.
SURE_SUFFIXES = "csv|tsv|txt|dat|json|jsonl|ndjson|parquet|pq|xlsx"
PACKED_SUFFIXES = "gz|bz2|xz|zst|zstd"
_FILE_NAME = re.compile(rf"\S*(/\S*|\.({SURE_SUFFIXES}|{PACKED_SUFFIXES}))")


def is_local_file(given: str | Path, folder: Path = Path()) -> bool:
    """Whether `input.items` or `input.users` is a path, and so no URL, table or SELECT."""
    # Unlike Path.is_file, this does not fail on a SELECT that is too long for a file's name.
    exists = os.path.isfile(folder / os.path.expanduser(given))  # noqa: PTH111, PTH113
    return not is_url(str(given)) and (exists or bool(_FILE_NAME.fullmatch(str(given))))


def _digits_as_position(value: object) -> object:
    return int(value) if isinstance(value, str) and value.strip().isdecimal() else value


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, UnicodeError):
        raise ValueError(f"input.encoding cannot be {name!r}. Try one such as cp1252.") from None
    return codecs.lookup(name).name


Column = Annotated[PositiveInt | str | None, BeforeValidator(_digits_as_position)]


class Columns(BaseModel):
    """Which column is which, by header name or by position from 1. Usual names need no setting."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    user: Column = None
    """The column of user ids."""
    item: Column = None
    """The column of item ids."""
    rating: Column = None
    """The column of ratings, or `none` to read no ratings."""
    time: Column = None
    """The column of times, or `none` to read no times."""
    event: Column = None
    """The column of kinds of event, such as view and buy, or `none`."""
    catalogue_item: Column = None
    """The items file's column of item ids."""
    title: Column = None
    """The column of titles, in the items file or else in the events, or `none`."""
    genres: Column = None
    """The items file's column of genres, or `none`."""


class Input(BaseModel):
    """Where input comes from, and how to read what a file cannot say for itself."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    query: str | None = None
    """For a database, a table or a SELECT. For files, a DuckDB SELECT over the table `source`."""
    items: Location = None
    """Items' attributes: a file, a table or a SELECT. By default, a folder's `items.*`."""
    users: Location = None
    """Users' attributes: a file, a table or a SELECT."""
    encoding: Annotated[str, AfterValidator(_known_encoding)] = "utf-8"
    """The encoding of text files that have no byte order mark, such as cp1252."""
    unrated: float | Literal["auto", "none"] = "auto"
    """The rating value that means seen but not rated, or `none`. With `auto`, the run stops and
    asks if the data seems to have such a value."""
    pattern: str | None = None
    """Read only the files of a folder whose names match, such as `ratings-*.csv`."""
    date_order: DateOrder = "auto"
    """How to read 01/02/2024. `auto` goes by the dates that can be read only one way."""
    time_unit: TimeUnit = "auto"
    """The unit of numbers in the time column. `auto` infers it from their size."""
    mirror: Annotated[str, PlainSerializer(without_secrets)] = Field(
        "https://files.grouplens.org/datasets/movielens", pattern="^https?://"
    )
    """The address under which MovieLens releases are found as `NAME.zip`."""
    cache: Path | None = None
    """The folder that keeps downloads. By default, `nightreel` in the user's cache folder."""
    max_gigabytes: float = Field(6, gt=0)
    """Refuse a source larger than this."""
    max_rows: PositiveInt = 200_000_000
    """Refuse a source with more rows than this."""
