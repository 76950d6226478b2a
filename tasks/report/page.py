"""Writing `report.html`."""

from nightreel.warehouse.errors import NightreelError, as_user_error
from nightreel.warehouse.home import Home


def write_report(home: Home) -> None:
    raise NightreelError("No report yet.")


def try_report(home: Home) -> str | None:
    """A warning if the report could not be written, since that must never fail a run."""
    try:
        write_report(home)
    except Exception as error:
        known = as_user_error(error)
        return f"The report was not written: {known.message if known else type(error).__name__}"
    return None
