"""The deployment `nightreel/nightly` and its schedule."""

from collections.abc import Callable
from typing import Any
from zoneinfo import available_timezones

from prefect.schedules import Cron, Schedule

from nightreel.warehouse.errors import NightreelError, unknown_name

DEPLOYMENT = "nightreel/nightly"
POLL_SECONDS = 2


def nightly_schedule(cron: str, timezone: str) -> Schedule:
    if timezone not in (zones := available_timezones() | {"UTC"}):
        raise NightreelError(unknown_name("time zone", timezone, zones, "The IANA database"))
    try:
        return Cron(cron, timezone=timezone)
    except ValueError:
        raise NightreelError(
            f"{cron!r} is not a cron expression. '0 2 * * *' is every night at 02:00."
        ) from None


def serve_nightly(
    schedule: Schedule, parameters: dict[str, Any], on_ready: Callable[[], None]
) -> None:
    """Register the deployment, and run what it is due until the process is stopped."""
    import asyncio

    from prefect.runner import Runner
    from prefect.types.entrypoint import EntrypointType

    from nightreel.flows.night import nightly

    # One run at a time. A schedule that is paused on shutdown would stay so after a crash.
    runner = Runner(name="nightreel", limit=1, pause_on_shutdown=False, query_seconds=POLL_SECONDS)
    runner.add_flow(
        nightly,
        name="nightly",
        schedule=schedule,
        parameters=parameters,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    on_ready()
    asyncio.run(runner.start())
