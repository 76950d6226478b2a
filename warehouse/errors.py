"""The one exception that users are meant to see."""


class NightreelError(Exception):
    """A failure whose message names the cause and the way round it.

    The message is kept in the run's record, which must hold no user ids. Anything that quotes
    a user's id or a row of the source goes in `detail`, which is shown but never stored.
    """

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message, detail)
        self.message = message
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.message} {self.detail}".strip()
