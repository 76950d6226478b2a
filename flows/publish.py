"""The last steps of a night: write the tables, check them, and swap them in."""

from collections.abc import Mapping
from pathlib import Path

from nightreel.flows.run import Run
from nightreel.flows.swap import swap_in
from nightreel.flows.train import Ranked
from nightreel.flows.windows import Inputs, Prepared, training_files
from nightreel.tasks.lists.specs import MAIN
from nightreel.tasks.publish.factor_tables import write_factor_tables
from nightreel.tasks.publish.gate import check_results
from nightreel.tasks.publish.list_checks import check_lists
from nightreel.tasks.publish.list_tables import write_list_tables
from nightreel.tasks.publish.previous import follow_previous, previous_publication
from nightreel.tasks.publish.tables import ServedFiles, table_statistics, write_source_tables
from nightreel.warehouse import publication


def previous_warehouse(run: Run) -> Path | None:
    """The kept copy of the publication that tonight follows."""
    previous = previous_publication(run.attempt)
    return run.attempt.home.kept_copy(previous.run_id) if previous else None


def publish_night(
    run: Run,
    inputs: Inputs,
    all_rows: Prepared,
    ranked: Mapping[str, Ranked],
    rating_errors: Mapping[str, float],
    served: ServedFiles,
) -> None:
    settings, record, policy = run.settings, run.record, inputs.policy
    draft, previous = publication.draft_path(run.attempt), previous_warehouse(run)
    fits = {name: found.fitted for name, found in ranked.items()}
    lists = {name: found.lists[MAIN] for name, found in ranked.items()}
    with run.stage("Write the tables"):
        training = training_files(run, all_rows, table_statistics(settings))
        run.call(
            write_source_tables, draft, training, inputs.source, served.rules, policy, settings
        )
        run.call(
            write_factor_tables, draft, training, fits, rating_errors, settings.similar.neighbors
        )
        run.call(write_list_tables, draft, training, served, lists, policy, previous, record.run_id)
    with run.stage("Check the tables"):
        run.call(check_lists, draft, policy, previous)
        run.call(check_results, run.attempt, settings)
    with run.stage("Compare with the previous lists"):
        record.outcome = run.call(
            follow_previous, run.attempt, inputs.source, inputs.kinds, settings.keep.served_nights
        )
    with run.stage("Publish"):
        swap_in(run.attempt)
        run.store.keep_only(set(run.used))  # now, since a run may be killed while it delivers
        history = [*run.attempt.earlier, record]
        publication.expire_copies(run.attempt.home, history, settings.keep.publications)
