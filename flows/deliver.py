"""Delivering the served lists to `publish.to`."""

from nightreel.flows.progress import log
from nightreel.flows.run import Run
from nightreel.tasks.config.publish import Publish
from nightreel.tasks.publish.destinations.delivery import (
    deliver_served,
    planned_delivery,
    require_free_folder,
)
from nightreel.tasks.store import Job
from nightreel.warehouse.attempt import Attempt
from nightreel.warehouse.history import being_served
from nightreel.warehouse.records import Delivery, RunRecord


def plan_delivery(run: Run, source: str) -> None:
    require_free_folder(run.settings.publish, run.attempt.home, source)
    run.record.delivery = planned_delivery(run.settings.publish)
    last, planned = _last_delivery(run.attempt.earlier), run.record.delivery
    if last and not (planned and planned.name == last.name):
        run.warn(
            f"publish.to no longer names {last.name}, which keeps the lists that it has. "
            "Set it again if your application still reads them, or else delete them."
        )


def _last_delivery(history: list[RunRecord]) -> Delivery | None:
    """Of the lists that are being served."""
    served = being_served(history)
    since = (run for run in reversed(history) if served and run.run_id >= served.run_id)
    return next((run.delivery for run in since if run.delivery and run.status != "failed"), None)


def deliver_night(run: Run) -> None:
    """An unchanged night comes here too, since the destination may be behind."""
    if planned := run.record.delivery:
        with run.stage("Deliver"):
            run.record.delivery = run.call(deliver_lists, run.attempt, run.settings.publish)
        log.info(f"Delivered to {planned.name}.")


def deliver_lists(_job: Job, current: Attempt, destination: Publish) -> Delivery | None:
    return deliver_served(current, destination)
