"""Reading the lists of item ids that the rules name.

A misread deny list would let items through unnoticed, so whatever is unclear is refused.
"""

import re
from functools import partial
from pathlib import Path

from nightreel.tasks.config.input import Input
from nightreel.tasks.ingest.files import read_text
from nightreel.tasks.ingest.formats import open_table
from nightreel.tasks.ingest.layout import LETTER
from nightreel.tasks.ingest.roles import EVENT_ROLES, ITEM_ROLES, plain
from nightreel.tasks.ingest.table import Row, Table, as_text
from nightreel.warehouse.database import connect
from nightreel.warehouse.errors import NightreelError

ID_HEADERS = [*ITEM_ROLES["item"].names, "itemids", "ids", "items"]
OTHER_HEADERS = [*ITEM_ROLES["title"].names, *EVENT_ROLES["user"].names]
NUMBER = re.compile(r"\d+(\.0+)?")
BLANK_OR_COMMENT = re.compile(r'[\s,;"]*|\s*#(\s.*)?|sep=.|```\w*')
END_OF_LINE = re.compile(r"[\s,;]*(\s#\s.*|(?<=\d)\s+#.*)?$")
QUOTED = re.compile(r'"((?:[^"]|"")*)"|[\'\u2018\u201c]([^\'\u2019\u201d]*)[\'\u2019\u201d]')
NUMBER_AND_TITLE = re.compile(r'"?(\d+(?:\.0+)?)"?\s*(?:::|[,;\t|])(.+)')
# JSON, or a long number whose last digits a spreadsheet has thrown away.
UNREADABLE = re.compile(r'^\s*\[\s*(["\d]|$)|^\d(\.\d+)?E\+\d+$')


def read_ids(path: Path, input: Input) -> list[str]:
    """The distinct ids in a file of one id per line, or in the id column of a table."""
    path = path.expanduser()
    with connect() as con:
        open_with = partial(open_table, con, path.name, path, input)
        # A last line of prose may pass for a header with no rows, and hide the ids above it.
        table = open_with(_count_id_headers) or open_with(lambda _: 0)
        if table is None:
            return []
        is_text = table.form.endswith("text")
        has_columns = _count_id_headers(table.header or []) and not table.form.startswith("space")
        if is_text and not has_columns:
            ids = _from_lines(path.name, "".join(read_text(path.name, path, input)))
        else:
            ids = _from_column(table)
    for line, id in ids:
        if UNREADABLE.search(id):
            raise _unclear(path.name, line, id)
        if _is_garbled(id, input.encoding):
            raise NightreelError(
                f"Line {line} of {path.name} seems to be UTF-8, but input.encoding is "
                f"{input.encoding}. Save the file in that encoding, or with a byte order mark."
            )
    return list(dict.fromkeys(re.sub(r"^(-?[1-9]\d*|0)\.0+$", r"\1", id) for _, id in ids if id))


def _count_id_headers(row: Row) -> int:
    """Enough to make the row a header, if it names the id beside other columns."""
    if row and re.match(r"\s*#\s", row[0]):  # a comment
        return 0
    names = [plain(cell) for cell in row if cell]
    return 2 * (
        len(names) > 1 and any(name in ID_HEADERS for name in names) and not names[0].isdigit()
    )


def _from_column(table: Table) -> list[tuple[int, str]]:
    header = [plain(cell) for cell in table.header or []]
    at = next((header.index(name) for name in ID_HEADERS if name in header), 0)
    if (table.width > 1 or header) and not set(header) & set(ID_HEADERS):
        raise _unclear(table.name, 1, ", ".join(table.header or table.sample[0]))
    ids = []
    for block in table.read([at]):
        columns = (
            column.to_pylist() for column in (block.text, block.fault, as_text(*block.cells))
        )
        for line, text, fault, cell in zip(block.line.tolist(), *columns, strict=True):
            id = (cell or "").strip()
            if text and BLANK_OR_COMMENT.fullmatch(text.rstrip()):
                continue
            # A first column of numbers is safe from stray separators in the titles beside it.
            if not id or (fault and not (at == 0 and NUMBER.fullmatch(id))):
                raise _unclear(table.name, line, text or id)
            ids.append((line, id))
    return ids


def _from_lines(name: str, text: str) -> list[tuple[int, str]]:
    lines = {
        number: END_OF_LINE.sub("", line).strip()
        for number, line in enumerate(text.split("\n"), 1)
        if not BLANK_OR_COMMENT.fullmatch(line)
    }
    top = min(lines, default=0)
    if lines and plain(lines[top]) in OTHER_HEADERS:
        raise _unclear(name, top, lines[top])
    if len(lines) == 1 and _count_id_headers(re.split(r"[,;\t|]", lines[top])):
        return []
    if lines and plain(lines[top]) in ID_HEADERS:
        del lines[top]
    if len(lines) == 1 and re.fullmatch(r"[\d\s,;]+", lines[top := min(lines)]):
        return [(top, id) for id in re.findall(r"\d+", lines[top])]  # 1, 2, 3

    # An id may hold a space or a semicolon, but only where other lines show that ids are text.
    lone = [line for line in lines.values() if not re.search(r"[,;\t|]|::", line)]
    are_text = not any(map(NUMBER.fullmatch, lone)) and any(map(LETTER.match, lone))
    is_doubtful = r'^"|[,\t]' if are_text and 2 * len(lone) > len(lines) else r'^"|[,;\t|]|::'
    titled = {number: NUMBER_AND_TITLE.fullmatch(line) for number, line in lines.items()}
    have_titles = any(found and LETTER.search(found[2]) for found in titled.values())
    ids = []
    for number, line in lines.items():
        if quoted := QUOTED.fullmatch(line):
            ids.append((number, (quoted[2] or quoted[1].replace('""', '"')).strip()))
        elif have_titles and (found := titled[number]):
            ids.append((number, found[1]))
        elif re.search(is_doubtful, line) or (not are_text and re.match(r"\d+\s", line)):
            raise _unclear(name, number, line)
        else:
            ids.append((number, line))
    return ids


def _is_garbled(id: str, encoding: str) -> bool:
    """`café` saved as UTF-8 and read as cp1252 would deny `cafÃ©`."""
    try:
        return not id.isascii() and "utf" not in encoding and bool(id.encode(encoding).decode())
    except UnicodeError:
        return False


def _unclear(name: str, number: int, line: str) -> NightreelError:
    return NightreelError(
        f"It is unclear which item line {number} of {name} names. Write one id per line, in "
        "double quotes if it holds a separator, or give the id column the header item_id.",
        f"That line is: {line[:200]}",
    )
