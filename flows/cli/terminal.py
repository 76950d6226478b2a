"""Messages and progress, which go to standard error."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.status import Status
from rich.text import Text

SECONDS_BETWEEN_LINES = 5  # of progress, where no line can be redrawn
CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

console = Console(stderr=True, soft_wrap=True, highlight=False)


def printable(text: str) -> str:
    """The text with its control characters escaped, since a terminal would obey them."""
    return CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(message: str, style: str = "") -> None:
    console.print(Text(printable(message), style))


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show Nightreel's log while a flow runs. On a terminal, the stages share one line."""
    from nightreel.flows.progress import log, stage_log

    with console.status("Start") as status:
        handler = _Handler(status, stage_log.name)
        log.addHandler(handler)
        try:
            yield
        finally:
            log.removeHandler(handler)


class _Handler(logging.Handler):
    def __init__(self, status: Status, stage_logger: str) -> None:
        super().__init__(logging.INFO)
        self.status, self.stage_logger, self.shown_at = status, stage_logger, 0.0

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.levelno >= logging.WARNING:
            say(f"Warning: {message}", style="yellow")
        elif record.name != self.stage_logger:
            say(message)
        elif console.is_terminal:
            self.status.update(Text(message))
        elif time.monotonic() - self.shown_at >= SECONDS_BETWEEN_LINES:
            self.shown_at = time.monotonic()
            say(message)
