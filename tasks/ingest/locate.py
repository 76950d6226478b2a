"""From what the user typed as SOURCE to a database, or to files on disk."""

import os
import zipfile
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from nightreel.tasks.config.input import Input, is_local_file
from nightreel.tasks.ingest import buckets, generate, releases
from nightreel.tasks.ingest.databases import READERS, SELECT, database_file, is_database, scheme_of
from nightreel.tasks.ingest.files import check_size, reading
from nightreel.tasks.ingest.folders import Files, files_of, is_worth_unpacking
from nightreel.tasks.ingest.generate_shop import write_shop
from nightreel.warehouse.errors import NightreelError
from nightreel.warehouse.records import DEMOS
from nightreel.warehouse.urls import has_unescaped_password, is_address, is_url, without_secrets

DEMO, DEMO_SHOP = DEMOS
NAMES = (*DEMOS, *releases.SHA256)


def check_source(source: str, input: Input) -> str:
    """The source's stable name, without secrets. Fails at once if there is nothing to read."""
    for setting, given in (("input.items", input.items), ("input.users", input.users)):
        if not given or buckets.is_bucket(given):
            continue
        if is_url(str(given)):
            raise NightreelError(f"{setting} takes a file, or a table or SELECT of the source.")
        is_query = is_database(source) and not is_local_file(given)
        if not (is_query or Path(given).expanduser().is_file()):
            raise NightreelError(f"{setting} names {given}, which is not a file.")
    if input.query and not is_database(source) and not SELECT.match(input.query):
        raise NightreelError("For files, input.query is a SELECT over the table `source`.")
    return _check_url(source, input) if is_url(source) else _check_path(source, input)


def fetch_source(source: str, input: Input, scratch: Path, others: Sequence[Path] = ()) -> Files:
    """Download, unpack or generate the files. Writes only in `scratch` and the download cache.

    `others` are files that hold no ratings, though they may lie in the source's folder.
    """
    name = check_source(source, input)
    items, users = (
        _attribute_file(given, scratch / subject, input) if given else None
        for subject, given in (("items", input.items), ("users", input.users))
    )
    if is_database(source):
        return Files({}, items, users)
    unpacked = scratch / "source"
    with reading(name):
        if name == DEMO:
            generate.write_movielens(unpacked, generate.demo())
            path = unpacked
        elif name == DEMO_SHOP:
            write_shop(unpacked)
            path, users = unpacked, users or unpacked / "users.csv"
        elif name in NAMES:
            path = releases.download(name, input)
        elif buckets.is_bucket(source):
            path = buckets.download(source, scratch / "bucket", input)
        else:
            path = Path(name)
        if _is_zip(path):
            unpacked.mkdir(parents=True, exist_ok=True)
            with zipfile.ZipFile(path) as archive:
                archive.extractall(unpacked, _members(path, input))
            path = unpacked
        return files_of(path, input, items, users, others)


def _attribute_file(given: str | Path, scratch: Path, input: Input) -> Path | None:
    """None for a table or a SELECT."""
    if buckets.is_bucket(given):
        return buckets.download(str(given), scratch, input)
    return Path(given).expanduser() if is_local_file(given) else None


def _check_url(url: str, input: Input) -> str:
    if not (is_database(url) or buckets.is_bucket(url)):
        schemes = ", ".join(f"{scheme}://" for scheme in (*READERS, "s3"))
        raise NightreelError(f"A source's URL starts with one of {schemes}.")
    if has_unescaped_password(url):
        raise NightreelError(
            "The URL's password has a character such as @ or /. Percent-encode it."
        )
    if is_database(url) and not input.query:
        raise NightreelError("Set input.query to the table of events, or to a SELECT of them.")
    if scheme_of(url) in ("sqlite", "duckdb"):
        return f"{scheme_of(url)}:///{database_file(url)}"
    return without_secrets(url)


def _check_path(source: str, input: Input) -> str:
    # Links are not followed, so that a `latest.csv` which points somewhere new is the same source.
    path = Path(os.path.abspath(Path(source).expanduser()))  # noqa: PTH100
    with reading(source):
        if source in DEMOS or (source in NAMES and not path.exists()):
            return source
        if is_address(source) and not path.exists():
            raise NightreelError(
                "The source is neither a file nor a URL such as postgresql://USER@HOST/DATABASE."
            )
        if not source or not path.exists():
            raise NightreelError(f"There is no file or folder {source!r}. {_hint(source, path)}")
        if not (path.is_dir() or path.is_file()):
            raise NightreelError(f"{source} is a pipe or a device. Save its rows to a file first.")
        if _is_zip(path):
            _members(path, input)
            return str(path)
        items = Path(input.items).expanduser() if input.items else None
        size = sum(file.stat().st_size for file in files_of(path, input, items).ratings.values())
    check_size(source, size, input.max_gigabytes)
    if not size:
        raise NightreelError(f"{source} is empty: it has no rows.")
    return str(path)


def _hint(source: str, path: Path) -> str:
    beside = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
    if source and (close := get_close_matches(path.name, beside, n=1, cutoff=0.8)):
        return f"Did you mean {Path(source).parent / close[0]}?"
    if close := get_close_matches(source.lower(), NAMES, n=1):
        return f"Did you mean {close[0]}?"
    return f"A source is a path, a URL, or one of {', '.join(NAMES)}."


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def _members(path: Path, input: Input) -> list[zipfile.ZipInfo]:
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if is_worth_unpacking(m.filename, input)]
    if any(member.flag_bits & 1 for member in members):
        raise NightreelError(f"{path.name} needs a password. Unpack it, and give the folder.")
    check_size(path.name, sum(member.file_size for member in members), input.max_gigabytes)
    return members
