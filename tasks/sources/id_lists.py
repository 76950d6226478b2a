"""Reading the lists of item ids that the rules name.

A misread deny list would let items through unnoticed, so whatever is unclear is refused.
"""

import re
from pathlib import Path

from nightreel.tasks.sources.delimited import SEPARATORS, split_row
from nightreel.tasks.sources.files import read_utf8
from nightreel.tasks.sources.roles import ITEMS_ROLES, plain
from nightreel.tasks.sources.settings import Input
from nightreel.warehouse.errors import NightreelError

Lines = dict[int, str]  # by line number

ID_HEADERS = [*ITEMS_ROLES["item"].names, "itemids", "ids", "items"]
MARKS = [separator for separator in SEPARATORS if separator != " "]
NUMBER = re.compile(r"\d+(\.0+)?")


def read_ids(path: Path) -> list[str]:
    """The distinct ids in a file of one id per line, or in the id column of a table."""
    text = read_utf8(path.expanduser(), Input().max_gigabytes).decode().replace("\ufeff", "")
    lines = {
        number: line
        for number, line in enumerate(text.split("\n"), 1)
        if not re.fullmatch(r'[\s,;"]*|\s*#(\s.*)?|sep=.|```\w*', line)
    }
    if re.match(r'\s*(\[\s*["\d{]|\{\s*")', text):
        raise _unclear(path, *next(iter(lines.items())))
    ids = _from_table(path, lines)
    if ids is None:
        ids = _from_bare_lines(path, lines)
    # A spreadsheet may have written 12 as 12.0; if the ratings have it too, it is the id as given.
    spellings = ([id.split(".")[0], id] if NUMBER.fullmatch(id) else [id] for id in ids if id)
    return list(dict.fromkeys(id for both in spellings for id in both))


def _from_table(path: Path, lines: Lines) -> list[str] | None:
    """The id column under a header of several columns, or None if there is no such header."""
    for start, line in lines.items():
        if re.match(r'[\s"]*\d', line):  # ids have begun, so what follows is no header
            break
        for mark in MARKS:
            header = [plain(cell) for cell in split_row(line, mark)]
            name = next((name for name in ID_HEADERS if name in header), None)
            if name and len(header) > 1:
                below = {number: row for number, row in lines.items() if number > start}
                return _column(path, below, mark, header.index(name), len(header))
    return None


def _column(path: Path, lines: Lines, mark: str, at: int, width: int) -> list[str]:
    ids = []
    for number, line in lines.items():
        row = split_row(line, mark)
        # A first column is safe from stray separators in the titles beside it.
        is_sound = len(row) == width or (at == 0 and (len(row) > 1 or NUMBER.fullmatch(row[0])))
        if not is_sound or not row[at]:
            raise _unclear(path, number, line)
        ids.append(row[at])
    return ids


def _from_bare_lines(path: Path, lines: Lines) -> list[str]:
    rows = {number: _cells(line) for number, line in lines.items()}
    if rows and plain(" ".join(rows[min(rows)])) in ID_HEADERS:
        del rows[min(rows)]
    if len(rows) == 1 and all(NUMBER.fullmatch(cell) for cell in rows[min(rows)]):
        return rows[min(rows)]  # 1, 2, 3
    # An id may hold a separator or a space, but then the other lines show that ids are text.
    has_text_ids = any(
        len(row) == 1 and not row[0][:1].isdigit() for row in list(rows.values())[1:]
    )
    has_lone_ids = any(len(row) == 1 for row in rows.values())
    ids = []
    for number, (first, *rest) in rows.items():
        if not rest and (has_text_ids or not re.match(r'\d+[\s,]|"', first)):
            ids.append(first)
        elif rest and NUMBER.fullmatch(first) and re.search(r"[^\W\d]", rest[0]):
            ids.append(first)  # 12, Toy Story
        elif rest and has_lone_ids and not any(map(NUMBER.fullmatch, [first, *rest])):
            ids.append(lines[number].strip())
        else:
            raise _unclear(path, number, lines[number])
    return ids


def _cells(line: str) -> list[str]:
    """A line's cells, split at the separator that comes first, without a trailing comment."""
    line = re.sub(r"^(\s*\d+)\s+#.*", r"\1", line).strip().rstrip(",;")
    line = re.sub(r"^['\u2018\u201c]([^'\u2019\u201d]*)['\u2019\u201d]$", r'"\1"', line)
    outside_quotes = re.sub(r'"[^"]*"', "", line)
    marks = sorted((mark for mark in MARKS if mark in outside_quotes), key=outside_quotes.index)
    return split_row(line, marks[0] if marks else ",")


def _unclear(path: Path, number: int, line: str) -> NightreelError:
    return NightreelError(
        f"It is unclear which item line {number} of {path.name} names. Write one id per line, in "
        "double quotes if it holds a separator, or give the id column the header item_id.",
        f"That line is: {line[:200]}",
    )
