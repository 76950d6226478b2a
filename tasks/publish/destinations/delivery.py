"""Bringing a destination up to date with what the home serves."""

from pathlib import Path, PurePosixPath

import pyarrow as pa

from nightreel.tasks.config.publish import Publish
from nightreel.tasks.ingest.buckets import is_bucket
from nightreel.tasks.publish.destinations.parquet import write_folder
from nightreel.tasks.publish.destinations.postgresql import write_schema
from nightreel.tasks.publish.destinations.served import Publication
from nightreel.warehouse.attempt import Attempt
from nightreel.warehouse.errors import NightreelError
from nightreel.warehouse.history import being_served
from nightreel.warehouse.home import Home
from nightreel.warehouse.records import Delivery, RunRecord


def deliver(publication: Publication, destination: Publish) -> None:
    """Replace the destination's lists, wholly or not at all, unless it has these already."""
    try:
        if destination.is_postgresql:
            write_schema(publication, str(destination.to), destination.schema)
        else:
            write_folder(publication, str(destination.to))
    except (OSError, pa.ArrowException) as error:
        raise NightreelError(f"{str(error).rstrip('.')}.") from None


def planned_delivery(destination: Publish) -> Delivery | None:
    """For the run's record. It goes there before the swap, so that a killed run still owes it."""
    if destination.to is None:
        return None
    schema = destination.schema if destination.is_postgresql else None
    return Delivery(to=destination.location, schema_name=schema)


def deliver_served(current: Attempt, destination: Publish) -> Delivery | None:
    """Deliver the night or rollback that is now served. Returns the run's delivery, done."""
    record, history = current.record, [*current.earlier, current.record]
    planned, served = planned_delivery(destination), being_served(history)
    if planned is None or served is None:
        return None
    ours = None if record.is_forced else {run.run_id for run in history}
    publication = Publication(current.home.kept_copy(served.run_id), served.run_id, ours)
    try:
        deliver(publication, destination)
    except NightreelError as error:
        raise NightreelError(
            f"The warehouse has the lists, but delivery to {planned.name} failed. "
            f"{error.message} {record.delivery_advice}",
            error.detail,
        ) from None
    return planned.model_copy(update={"is_done": True})


def rollback_destination(given: Publish, history: list[RunRecord], restored_run_id: str) -> Publish:
    """The destination that was given, or else the last that got a night since the restored one."""
    runs = (run for run in history if run.run_id >= restored_run_id and run.status != "failed")
    since = [run.delivery for run in runs if run.delivery]
    if given.to is not None or not since:
        return given
    last = since[-1]
    return Publish(to=last.to, schema=last.schema_name or given.schema)


def require_free_folder(destination: Publish, home: Home, source: str) -> None:
    """A folder or a prefix must lie where no night reads or clears up."""
    if isinstance(destination.to, Path):
        folder = destination.to.resolve()
        if any(map(folder.is_relative_to, home.own_paths)):
            raise NightreelError(
                f"Nightreel keeps its own files in {folder}. Set another publish.to."
            )
        is_in_source = folder.is_relative_to(Path(source).expanduser().resolve())
    else:
        is_in_source = is_bucket(source) and PurePosixPath(str(destination.to)).is_relative_to(
            source
        )
    if is_in_source:
        raise NightreelError(
            "publish.to is inside the source, so the next night would read the lists as events. "
            "Choose another folder."
        )
