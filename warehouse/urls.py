"""URLs that may hold a password, which nothing may store or show."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import PlainSerializer

# Up to the last `@`, since people leave `@` and `/` unescaped. A port and its path are no password.
_PASSWORD = re.compile(r"(\w://[^:/\s]*):(?!\d+/[^@\s]*[?\s])(.*)@")
_SECRET_OPTION = re.compile(r"(?<=[?&])\w*(pass(word|wd)?|pwd|secret|token)(_\w+)?=[^&\s]*&?", re.I)


def is_url(text: str) -> bool:
    return bool(re.match(r"[a-zA-Z][\w+]+://", text))


def is_address(text: str) -> bool:
    """Whether it is a URL, a mistyped one, or libpq's `key=value` form. Any may hold a password."""
    return bool(re.search(r":/|\b(dbname|password)=|:[^/]*@", text))


def without_secrets(text: str) -> str:
    """A URL, or any text that quotes one, with no password or other secret in it."""
    if "://" not in text:
        return text
    text, options = _SECRET_OPTION.subn("", text)
    return _PASSWORD.sub(r"\1@", re.sub(r"[?&](?!\S)", "", text) if options else text)


def has_unescaped_password(url: str) -> bool:
    """Whether a driver would take part of the password for the host, and quote it in an error."""
    found = _PASSWORD.search(_SECRET_OPTION.sub("", url))
    return bool(found and re.search(r"[@/?#\s\[\]]|%(?![0-9a-fA-F]{2})", found[2]))


# For a setting that may hold a URL: `model_dump`, and so a run's record, leaves its secrets out.
# The serializer wraps the whole union, because inside it that of Path would take text too.
Location = Annotated[
    Path | str | None,
    PlainSerializer(lambda given: without_secrets(str(given)), str, when_used="unless-none"),
]
