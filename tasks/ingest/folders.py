"""Which files of a folder hold ratings, and which one holds titles."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from os.path import commonpath
from pathlib import Path, PurePath, PurePosixPath
from urllib.parse import unquote

from nightreel.tasks.config.input import PACKED_SUFFIXES, SURE_SUFFIXES, Input
from nightreel.tasks.ingest.files import storable
from nightreel.warehouse.errors import NightreelError

# All of these are matched against a whole name, in lower case.
SUFFIXES = f"{SURE_SUFFIXES}|tab|data|log"
PACKED = rf"(\.({PACKED_SUFFIXES}))?"
DATA = re.compile(rf"(.*\.({SUFFIXES}|inter)|[^.]+(\.[\d_.-]+)?){PACKED}")  # or log.2024-01-31
HIDDEN = re.compile(r"[._~#].*")
UNFINISHED = re.compile(r".*~|.*\.(tmp|temp|part|partial|crdownload|swp|lock|bak)(\..*)?")
ITEMS = re.compile(
    rf".*\.item|(items|movies|films|titles|products|catalog|catalogue)\.({SUFFIXES}){PACKED}"
)
NOT_RATINGS = re.compile(
    r"(readme|licen[cs]e|changelog|notes|checksums|deny|allow|genome-).*"
    r"|(users|tags|links|trust)\..*"
)
MOVIELENS_RATINGS = re.compile(r"ratings\..*|u\.data|[ur]\w\.(base|train|test)|.*\.inter")
PARTITION = re.compile(r"[\d_.-]+|\w+=.*")  # a subfolder such as 2024-01 or day=31
FOLDER_DATE = re.compile(
    r"\b(19\d\d|20\d\d)(?:[-/_.](0?[1-9]|1[0-2])[-/_.](\d\d?)|(0[1-9]|1[0-2])([0-3]\d))(?!\d)"
)
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Files:
    """The files of a source. Names are paths within it."""

    ratings: dict[str, Path]
    items: Path | None = None
    users: Path | None = None
    skipped: tuple[str, ...] = ()


def files_of(
    path: Path,
    input: Input,
    items: Path | None = None,
    users: Path | None = None,
    others: Sequence[Path] = (),
) -> Files:
    """What would be read from a folder or one ratings file. `others` have some other use."""
    if not path.is_dir():
        if not items and MOVIELENS_RATINGS.fullmatch(path.name.lower()):
            items = _items_file(path.parent)
        return Files({path.name: path}, items, users)

    inside = _visible(path)
    if len(inside) == 1 and inside[0].is_dir() and not PARTITION.fullmatch(inside[0].name):
        return files_of(inside[0], input, items, users, others)  # as a zip unpacks
    items = items or _items_file(path)
    taken = [other for other in (items, users, *others) if other and other.exists()]
    found = {
        entry.relative_to(path).as_posix(): entry
        for entry in _walk(path)
        if not (entry.exists() and any(map(entry.samefile, taken)))
    }
    ratings = {
        name: file
        for name, file in found.items()
        if file.is_file() and _is_ratings_name(file, input.pattern)
    }
    if not ratings:
        wanted = f"files that match {input.pattern}" if input.pattern else "ratings files"
        holds = f"only {list_names(list(found))}" if found else "nothing else to read"
        raise NightreelError(f"There are no {wanted} in {path}. It holds {holds}.")
    return Files(
        ratings, items, users, tuple(storable(name) for name in found if name not in ratings)
    )


def is_worth_unpacking(member: str, input: Input) -> bool:
    name = PurePath(member).name.lower()
    return bool(input.pattern) or not NOT_RATINGS.fullmatch(name)


def worth_downloading(names: Sequence[PurePosixPath], input: Input) -> list[PurePosixPath]:
    """Those of a source's paths that `files_of` would read."""
    names = [name for name in names if not any(map(HIDDEN.fullmatch, name.parts))]
    depth = len(PurePosixPath(commonpath([str(name.parent) for name in names] or [""])).parts)
    return [
        name
        for name in names
        if all(map(PARTITION.fullmatch, name.parts[depth:-1]))
        and (_is_ratings_name(name, input.pattern) or ITEMS.fullmatch(name.name.lower()))
    ]


def folder_values(name: str) -> dict[str, str | None]:
    """What a file's folders say of all its rows, as Spark and Hive write it: `date=2024-01-31`."""
    folders = [unquote(folder).rpartition("=") for folder in PurePath(name).parts[:-1]]
    return {key: None if value == HIVE_NULL else value for key, _, value in folders if key}


def folder_date(name: str) -> str | None:
    """The day that a file's folders name, as in `dt=2024-01-31` or `year=2024/month=1/day=31`."""
    values = "/".join(unquote(folder).rpartition("=")[2] for folder in PurePath(name).parts[:-1])
    found = FOLDER_DATE.search(values)
    return "{}-{:0>2}-{:0>2}".format(*filter(None, found.groups())) if found else None


def list_names(names: list[str], shown: int = 4) -> str:
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + rest


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not HIDDEN.fullmatch(path.name))


def _walk(folder: Path) -> Iterator[Path]:
    for path in _visible(folder):
        if path.is_dir() and PARTITION.fullmatch(path.name):
            yield from _walk(path)
        else:
            yield path


def _is_ratings_name(path: PurePath, pattern: str | None) -> bool:
    name = path.name.lower()
    if UNFINISHED.fullmatch(name):
        return False
    if pattern:
        return fnmatch(name, pattern.lower())
    return bool(DATA.fullmatch(name)) and not (NOT_RATINGS.fullmatch(name) or ITEMS.fullmatch(name))


def _items_file(folder: Path) -> Path | None:
    found = [path for path in _visible(folder) if ITEMS.fullmatch(path.name.lower())]
    if len(found) > 1:
        choices = list_names([path.name for path in found])
        raise NightreelError(
            f"{folder} has several items files: {choices}. Set input.items to one."
        )
    return found[0] if found else None
