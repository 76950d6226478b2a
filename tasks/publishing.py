"""The last steps of a run: continuity with the previous publication, and the swap."""

from nightreel.tasks.report.page import try_report
from nightreel.tasks.stage import stage
from nightreel.tasks.workspace import Workspace
from nightreel.warehouse import publication
from nightreel.warehouse.attempt import Attempt
from nightreel.warehouse.continuity import carry_over, is_same_audience
from nightreel.warehouse.database import attach_read_only
from nightreel.warehouse.history import being_served
from nightreel.warehouse.home import Home
from nightreel.warehouse.records import Outcome


@stage
def follow_previous(workspace: Workspace, current: Attempt) -> Outcome | None:
    """Carry the served history into the draft, and see how the previous lists fared."""
    previous, copy = being_served(current.earlier), publication.served_copy(current)
    if previous is None or copy is None:
        return None
    with workspace.connect() as con:
        publication.attach_draft(con, publication.draft_path(current))
        attach_read_only(con, copy, "previous")
        if not is_same_audience(con, previous, current.record):
            return None
        return carry_over(con, previous, current.record, workspace.settings.keep.served_nights)


@stage
def publish_night(workspace: Workspace, current: Attempt) -> None:
    with workspace.connect() as con:
        con.execute("checkpoint draft; detach draft")
    publication.publish(current)
    history = [*current.earlier, current.record]
    publication.expire_copies(current.home, history, workspace.settings.keep.publications)


@stage
def publish_results(current: Attempt) -> None:
    """For `evaluate` and `tune`, which leave the served lists as they are."""
    publication.publish_history(current)


@stage
def refresh_report(home: Home) -> str | None:
    """A warning if the report could not be written."""
    return try_report(home)
