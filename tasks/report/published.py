"""What the report takes from the published tables: a few users, and why rows were rejected."""

from dataclasses import dataclass, field
from typing import Any

from nightreel.tasks.report.subject import Subject
from nightreel.warehouse.database import Connection, query
from nightreel.warehouse.reading import open_published

SHOWN_USERS = 3
SHOWN_ITEMS = 10
SHOWN_REASONS = 5

Row = dict[str, Any]


@dataclass(frozen=True)
class Example:
    user_id: int | str
    rated: list[Row]
    listed: list[Row]


@dataclass(frozen=True)
class Published:
    examples: list[Example] = field(default_factory=list)
    rejections: list[Row] = field(default_factory=list)


def read_published(subject: Subject) -> Published:
    if subject.night is None or not subject.home.warehouse.exists():
        return Published()
    with open_published(subject.home) as con:
        examples = [
            Example(
                user["user_id"],
                _rows(con, "user_history", **user, items=SHOWN_ITEMS),
                _rows(con, "user_list", **user, items=SHOWN_ITEMS),
            )
            for user in _rows(con, "example_users", users=SHOWN_USERS)
        ]
        return Published(examples, _rows(con, "rejections", reasons=SHOWN_REASONS))


def _rows(con: Connection, name: str, /, **parameters: Any) -> list[Row]:
    result = query(con, f"report/{name}", **parameters)
    return [dict(zip(result.columns, row, strict=True)) for row in result.fetchall()]
