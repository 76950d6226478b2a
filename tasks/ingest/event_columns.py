"""The roles of a table of events, checked against its cells. Stops where a guess could be wrong."""

import re
from collections.abc import Mapping
from statistics import mean, median
from typing import Literal

from nightreel.tasks.config.input import NO_COLUMN, Columns, TimeUnit
from nightreel.tasks.ingest.folders import folder_date, folder_values
from nightreel.tasks.ingest.roles import (
    EVENT_ROLES,
    EVENT_TITLE,
    Positions,
    has_column,
    named_positions,
    plain,
    unclear,
)
from nightreel.tasks.ingest.table import Table
from nightreel.warehouse.errors import NightreelError

Content = Literal["rating", "date", "epoch", "number", "text"]

DATE = re.compile(
    r"\d{1,4}[-/. ](\d\d?|[a-z]{3,9})[-/. ]\d\d|\d{4}[-/]\d\d?[-/]\d|[a-z]{3,9} \d\d?, \d{4}", re.I
)
NUMBER = re.compile(r"[-+]?\d*\.?\d+([eE][-+]?\d+)?")
# Headers that say what else their numbers are.
OTHER_NUMBERS = re.compile(
    r"|index|unnamed0|(user)?age|year|month|day|hour|units|.*(id|no|code|number)"
    r"|.*(quantity|qty|price|amount|cost|total|revenue|discount|tax|position).*"
)
_YEAR_BEYOND_SECONDS = 2000  # ten digits that start so would be seconds of 2033 or later
ENOUGH_ROWS = 20  # to judge a column by the spread of its values


def event_positions(table: Table, columns: Columns) -> tuple[Positions, dict[str, str | None]]:
    """Where each role is, and the roles whose value the file's folders give."""
    in_folders = {plain(key): value for key, value in folder_values(table.name).items()}
    from_folders = {}
    for role in ("rating", "time", "event"):
        given = getattr(columns, role)
        if isinstance(given, str) and plain(given) in in_folders and not has_column(table, given):
            from_folders[role] = in_folders[plain(given)]
    columns = columns.model_copy(update=dict.fromkeys(from_folders, NO_COLUMN))
    found = _positions(table, columns)
    for role in ("rating", "time", "event"):
        if role not in found and getattr(columns, role) is None:
            if usual := [name for name in EVENT_ROLES[role].names if name in in_folders]:
                from_folders[role] = in_folders[usual[0]]
            elif role == "time" and (date := folder_date(table.name)):
                from_folders[role] = date
    return found, from_folders


def time_unit(table: Table, positions: Positions, setting: TimeUnit) -> TimeUnit:
    """Numbers that would all be unlikely times as counts since 1970 are dates of another kind."""
    numbers = _numbers(table, positions["time"]) if "time" in positions else []
    if setting == "auto" and numbers:
        strays = len(numbers) // 20
        low, high = sorted(numbers)[strays], sorted(numbers)[-1 - strays]
        if low >= 30_000 and high < 60_000:  # 1982 to 2064
            return "spreadsheet"
        usual = [number for number in numbers if low <= number <= high]
        for scale in (1, 100, 10_000):  # a date alone, with the hour, and with the minute
            are_days = all(n // scale % 10_000 <= 1231 and n // scale % 100 <= 31 for n in usual)
            first_year = 1970 if scale == 1 else _YEAR_BEYOND_SECONDS
            if low >= first_year * 10_000 * scale and high < 2100_00_00 * scale and are_days:
                return "yyyymmdd"
    return setting


def _positions(table: Table, columns: Columns) -> Positions:
    found = named_positions(table, EVENT_ROLES, columns)
    for role in ("user", "item"):
        if role not in found:
            found[role] = _first_free_column(table, role, found)
    open_roles = [r for r in ("rating", "time") if r not in found and getattr(columns, r) is None]
    free = [at for at in range(table.width) if at not in found.values()]
    contents = {at: _content(table, at) for at in free if open_roles}
    if table.header:
        _check_nothing_is_missed(table, contents, open_roles)
        return found | _title_position(table, columns, free)
    found |= _by_content(table, contents, open_roles)
    if columns.item is None and "rating" not in found and _has_stars(table, found["item"]):
        raise unclear(table, "has no header, and ratings where item ids usually are", "item")
    return found


def _first_free_column(table: Table, role: str, found: Positions) -> int:
    """With no header, the ids come first."""
    if table.header:
        other = {"user": "item", "item": "user"}[role]
        advice = f" If it lists the {other}s, set input.{other}s to it." if other in found else ""
        raise unclear(table, f"has no column that is plainly the {role}", role, advice=advice)
    if table.has_headings:
        raise NightreelError(
            f"{table.name} has its rows in blocks under lines that end with a colon. "
            "Save it with the user and the item on every row."
        )
    at = next((at for at in range(table.width) if at not in found.values()), None)
    if at is None:
        raise NightreelError(
            f"{table.name} has fewer than two columns, so it cannot hold users and items. "
            "If it is not a ratings file, move it or set input.pattern."
        )
    if _content(table, at) == "date":
        raise unclear(table, f"has dates where {role} ids usually are", role)
    return at


def _title_position(table: Table, columns: Columns, free: list[int]) -> Positions:
    names = EVENT_TITLE.names if columns.title is None else [plain(str(columns.title))]
    header = {plain((table.header or [])[at]): at for at in free}
    return next(({"title": header[name]} for name in names if name in header), {})


def _content(table: Table, at: int) -> Content:
    """What most of a column's sampled cells look like."""
    cells = [row[at] for row in table.sample if row[at]]
    numbers = _numbers(table, at)
    if 2 * sum(bool(DATE.match(cell)) for cell in cells) > len(cells):
        return "date"
    if not numbers or 2 * len(numbers) < len(cells):
        return "text"
    typical = median(map(abs, numbers))
    is_counter = len(set(numbers)) == len(numbers) > 20 and all(n.is_integer() for n in numbers)
    if typical >= 1e8:
        return "epoch"
    return "rating" if typical <= 100 and not is_counter else "number"


def _numbers(table: Table, at: int) -> list[float]:
    cells = (row[at].replace(",", ".") for row in table.sample)
    return [float(cell) for cell in cells if NUMBER.fullmatch(cell)]


def _has_stars(table: Table, at: int) -> bool:
    numbers = _numbers(table, at)
    is_whole = all(number.is_integer() for number in numbers)
    return len(numbers) == len(table.sample) >= ENOUGH_ROWS and (
        min(numbers) >= 0 and max(numbers) <= (5 if is_whole else 10)
    )


def _has_long_tail(numbers: list[float]) -> bool:
    """As quantities and prices have, and ratings do not."""
    is_beyond_scales = min(numbers) < -10 or max(numbers) > 10
    return len(numbers) >= ENOUGH_ROWS and is_beyond_scales and max(numbers) > 4 * mean(numbers) > 0


def _check_nothing_is_missed(
    table: Table, contents: Mapping[int, Content], open_roles: list[str]
) -> None:
    for at, content in contents.items():
        role = "time" if content in ("date", "epoch") else content
        is_other: object = content != "date" and OTHER_NUMBERS.fullmatch(
            plain((table.header or [])[at])
        )
        if role == "rating":
            is_other = is_other or _has_long_tail(_numbers(table, at))
        if role in open_roles and not is_other:
            problem = f"has no usual {role} header, but column {at + 1} looks like {role}s"
            raise unclear(table, problem, role)


def _by_content(table: Table, contents: Mapping[int, Content], open_roles: list[str]) -> Positions:
    """With no header, each column after the ids must plainly be the rating or the time."""
    found: Positions = {}
    for at, content in contents.items():
        follows_rating = found.get("rating") == at - 1  # as in MovieLens
        is_time = content in ("date", "epoch") or (follows_rating and content == "number")
        role = "time" if is_time or (follows_rating and "::" in table.form) else content
        if role not in open_roles or role in found:
            problem = f"has no header, and it is unclear what column {at + 1} holds"
            raise unclear(table, problem, *open_roles)
        found[role] = at
    return found
