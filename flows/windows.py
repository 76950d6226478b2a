"""Getting a window ready for the models: its rows, its items' attributes, its rules."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from nightreel.flows.run import Run
from nightreel.tasks.lists.policy import Policy
from nightreel.tasks.lists.rules import apply_rules
from nightreel.tasks.models.training_set import Kinds, Statistic
from nightreel.tasks.windows.attributes import describe_items
from nightreel.tasks.windows.build import build_window
from nightreel.tasks.windows.events import sort_events
from nightreel.tasks.windows.kinds import find_kinds
from nightreel.tasks.windows.plan import Cutoff
from nightreel.tasks.windows.statistics import compute_statistics
from nightreel.tasks.windows.window import TrainingFiles, Window


@dataclass(frozen=True)
class Inputs:
    """What all of a run's windows are made from."""

    source: Path
    kinds: Kinds
    policy: Policy

    @classmethod
    def of(cls, run: Run, source: Path, policy: Policy) -> "Inputs":
        named = run.settings.events
        kinds = run.call(find_kinds, source, named)
        if absent := {kind.lower() for kind in named.goal + named.negative} - set(kinds.names):
            run.warn(f"No event is of the kind {min(absent)}. Check the settings under events.")
        return cls(source, kinds, policy)

    def main_list_only(self) -> "Inputs":
        return replace(self, policy=replace(self.policy, lists=self.policy.lists[:1]))


@dataclass(frozen=True)
class Described:
    """The folders of one window that models learn from."""

    cutoff: Cutoff
    window: Path
    attributes: Path

    @property
    def name(self) -> str:
        return self.cutoff.name


@dataclass(frozen=True)
class Prepared(Described):
    """A window whose users can be ranked."""

    rules: Path


def split_rows(run: Run, inputs: Inputs, cutoff: Cutoff) -> Path:
    with run.stage("Split the rows", cutoff.name):
        timeline = replace(cutoff.timeline, grid_ratio=None)  # a grid moves no event
        events = run.cached(sort_events, inputs.source, inputs.kinds, timeline)
        return run.cached(
            build_window, cutoff, inputs.kinds, run.settings.seed, sorted_events=events
        )


def describe(run: Run, inputs: Inputs, cutoff: Cutoff) -> Described:
    window = split_rows(run, inputs, cutoff)
    # This folder and the rules' are named by their contents: most edits to items change neither.
    with run.stage("Describe the items", cutoff.name):
        has_all_rows = Window(window).summary.has_all_rows
        attributes = run.fresh(describe_items, window, inputs.source, has_all_rows)
    return Described(cutoff, window, attributes)


def prepare(run: Run, inputs: Inputs, cutoff: Cutoff, previous: Path | None = None) -> Prepared:
    """`previous` is the warehouse whose served lists `rules.max_nights` counts."""
    found, source = describe(run, inputs, cutoff), inputs.source
    with run.stage("Apply the rules", cutoff.name):
        rules = run.fresh(
            apply_rules, found.window, found.attributes, source, inputs.policy, previous
        )
    return Prepared(cutoff, found.window, found.attributes, rules)


def training_files(
    run: Run, prepared: Described, wanted: Iterable[Statistic] = ()
) -> TrainingFiles:
    """The window with these statistics, each of which is computed once however many ask."""
    max_pairs = run.settings.cooccurrence.max_pairs
    statistics = compute_statistics(run.cached, prepared.window, wanted, max_pairs)
    return TrainingFiles(prepared.window, prepared.attributes, statistics)
