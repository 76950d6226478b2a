"""What the report takes from the published tables: a few users, and why rows were rejected."""

from dataclasses import dataclass, field
from typing import Any

from nightreel.tasks.report.subject import Subject
from nightreel.warehouse.database import fetch_rows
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
                fetch_rows(con, "report/user_history", **user, items=SHOWN_ITEMS),
                fetch_rows(con, "report/user_list", **user, items=SHOWN_ITEMS),
            )
            for user in fetch_rows(con, "report/example_users", users=SHOWN_USERS)
        ]
        return Published(examples, fetch_rows(con, "report/rejections", reasons=SHOWN_REASONS))
