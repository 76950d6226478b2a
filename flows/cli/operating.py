"""The commands for looking after a home."""

import sys
from datetime import timedelta
from typing import Any, Literal

from nightreel.flows.cli.options import Configured, Hours, InHome, Reading
from nightreel.flows.cli.output import print_json, print_line, print_records
from nightreel.flows.cli.terminal import say
from nightreel.warehouse.health import describe, problems
from nightreel.warehouse.history import read_history, served_night
from nightreel.warehouse.records import RunRecord, now

RECENT_RUNS = 10
LONGEST_AGE_HOURS = 1e6  # stands for any longer limit, such as inf


def status(*, max_age_hours: Hours = 26, options: Reading | None = None) -> None:
    """Show what is served and how recent runs went. Exits 1 if something needs attention.

    ```
    nightreel status --format json
    ```

    Args:
        max_age_hours: How long ago the last night may have run.
    """
    options = options or Reading()
    home = options.open()
    history = read_history(home)
    night = served_night(history)
    found = problems(home, history, now(), timedelta(hours=min(LONGEST_AGE_HOURS, max_age_hours)))
    runs = [_run_row(record) for record in reversed(history[-RECENT_RUNS:])]
    if options.format == "json":
        fields = {"run_id", "started_at", "source", "served_model", "reason", "warnings"}
        serving = night.model_dump(mode="json", include=fields) if night else {}
        print_json({"is_healthy": not found, "problems": found, **serving, "runs": runs})
    else:
        if night and options.format == "table":
            _print_serving(night)
        print_records(runs, options.format)
        for problem in found:
            say(f"Problem: {problem}", style="red")
    if found:
        sys.exit(1)


def rollback(
    *,
    to: str | None = None,
    missing_users: Literal["ask", "erase", "restore"] = "ask",
    options: Configured | None = None,
) -> None:
    """Serve an earlier night again, without users erased or items denied since.

    ```
    nightreel rollback
    ```

    Args:
        to: The run id of a kept night. By default, the one before what is served.
        missing_users: Whether users that a later night lacks were erased, where that is in doubt.
    """
    from nightreel.flows.rollback import roll_back
    from nightreel.tasks.report.page import try_report

    options = options or Configured()
    home = options.open()
    try:
        record = roll_back(home, to, options.config, options.set, missing_users)
    finally:  # its delivery may have failed, after the swap
        if home.warehouse.exists() and (warning := try_report(home)):
            say(f"Warning: {warning}", style="yellow")
    for warning in record.warnings:
        say(f"Warning: {warning}", style="yellow")
    if options.format == "table":
        print_line(f"Serving the night {record.restored_run_id} again, from {record.served_model}.")
        print_line(f"Users left out as erased: {record.erased_users:,}.")
        if record.delivery:
            print_line(f"Delivered to {record.delivery.name}.")
    else:
        restored = record.model_dump(include={"restored_run_id", "erased_users"})
        print_records([_run_row(record) | restored], options.format)


def report(*, options: InHome | None = None) -> None:
    """Write HOME/report.html, which each night also does, and print its path.

    ```
    nightreel report
    ```
    """
    from nightreel.tasks.report.page import write_report

    home = (options or InHome()).open()
    write_report(home)
    print_line(str(home.report))


def _print_serving(night: RunRecord) -> None:
    age = describe(now() - night.started_at)
    print_line(f"Serving {night.served_model} from the night {night.run_id}, {age} old.")
    print_line(f"{night.reason}\nSource: {night.source}")
    for warning in night.warnings:
        print_line(f"Warning: {warning}")
    print_line()


def _run_row(record: RunRecord) -> dict[str, Any]:
    took = record.finished_at - record.started_at if record.finished_at else None
    return {
        "run_id": record.run_id,
        "kind": record.kind,
        "status": record.status,
        "seconds": None if took is None else round(took.total_seconds()),
        "served_model": record.served_model if record.changed_lists else None,
        "error": record.error,
    }
