"""The commands that run nights."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from nightreel.flows.cli.options import Running, Source
from nightreel.flows.cli.output import print_line
from nightreel.flows.cli.summary import print_night
from nightreel.flows.cli.terminal import hush_prefect, say, showing_progress
from nightreel.warehouse.attempt import require_unlocked


def run(source: Source, /, *, force: bool = False, options: Running | None = None) -> None:
    """Run one night now: ingest, backtest, refit, check and publish.

    ```
    nightreel run demo
    nightreel run ratings.csv --models ials,ease --set ease.reg=300
    ```

    Args:
        force: Run even if nothing has changed, and skip the drift checks.
    """
    options = options or Running()
    options.checked_settings(source)
    with flow_running(options):
        from nightreel.flows.night import nightly

        record = nightly(source, force=force, **options.flow_parameters())
    print_night(record, options)


def serve(
    source: Source,
    /,
    *,
    cron: str = "0 2 * * *",
    timezone: str | None = None,
    port: Annotated[int, Parameter(validator=validators.Number(gte=0, lte=65535))] = 4200,
    options: Running | None = None,
) -> None:
    """Run every night, as the Prefect deployment nightreel/nightly, until stopped.

    It uses the server at PREFECT_API_URL, or else starts one on loopback.

    ```
    nightreel serve ratings.csv --cron "30 3 * * *" --timezone Europe/Berlin
    ```

    Args:
        cron: When to run.
        timezone: The zone of the cron expression. By default, this machine's.
        port: The port of the server that it starts.
    """
    from tzlocal import get_localzone_name

    options = options or Running()
    options.checked_settings(source)
    hush_prefect("INFO" if options.verbose else "WARNING")
    from nightreel.flows.deployment import DEPLOYMENT, nightly_schedule, serve_nightly
    from nightreel.flows.server import prefect_api

    schedule = nightly_schedule(cron, timezone or get_localzone_name() or "UTC")
    with prefect_api(port) as url:

        def announce() -> None:
            say(f"Serving {DEPLOYMENT} at '{cron}' ({schedule.timezone}). Ctrl-C stops it.")
            say(f"Prefect's UI: {url.removesuffix('/api')}\nTo run a night now:\n")
            prefect = shlex.quote(str(Path(sys.executable).with_name("prefect")))
            print_line(f"PREFECT_API_URL={url} {prefect} deployment run '{DEPLOYMENT}' --watch")
            sys.stdout.flush()

        serve_nightly(schedule, {"source": source, **options.flow_parameters()}, announce)


@contextmanager
def flow_running(options: Running) -> Iterator[None]:
    """A Prefect API to run against, and progress on the terminal."""
    require_unlocked(options.open())
    hush_prefect("INFO" if options.verbose else "CRITICAL")
    from nightreel.flows.server import prefect_api

    with prefect_api(), nullcontext() if options.verbose else showing_progress():
        yield
