"""Teaching a reranker on earlier windows, and ranking with it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from nightreel.flows.progress import Stage
from nightreel.flows.run import Run
from nightreel.flows.train import Ranked, files_for
from nightreel.flows.windows import Described, Inputs, Prepared, describe
from nightreel.tasks.config.settings import Repeats
from nightreel.tasks.lists.rules import AppliedRules
from nightreel.tasks.rerank.contract import MOST_PAIRS_FOR_LATE_WINDOWS, Reranker
from nightreel.tasks.rerank.steps import draw_sample, index_window, learn_from_samples, rerank_users
from nightreel.tasks.store import seconds_taken
from nightreel.tasks.train.fit import load_fitted
from nightreel.tasks.windows.plan import Cutoff, plan_earlier
from nightreel.tasks.windows.window import Window

_LATE_WINDOWS = 2


class Sampled(NamedTuple):
    """What a reranker learns from one window."""

    samples: Mapping[Repeats, Path]
    seconds: float  # of all the tasks behind them, on whichever night those ran


class Learning(NamedTuple):
    """The tasks that are learning from the samples, one for each value of `repeats`."""

    waits: Mapping[Repeats, Callable[[], Path]]
    sampling_seconds: float


def earlier_samples(
    run: Run, inputs: Inputs, last: Cutoff, name: str, reranker: Reranker
) -> list[Sampled]:
    """From each window before `last`, oldest first."""
    count = reranker.window_count(run.record.source_read.ratings)
    cutoffs = run.call(plan_earlier, inputs.source, last, count, reranker.window_fraction)
    return _samples_at(run, inputs, cutoffs, name, reranker)


def later_samples(
    run: Run, inputs: Inputs, tested: Described, all_rows: Cutoff, name: str, reranker: Reranker
) -> list[Sampled]:
    """From the backtest's window and, in a small dated source, from the very newest rows.

    The newest windows teach most. But they move every night, so that nothing learned from them
    can be reused, which only a small source can afford.
    """
    sampled = [found for _, found in _sample(run, inputs, [tested], name, reranker)]
    pairs = run.record.source_read.ratings
    if tested.cutoff.timeline.order != "time" or pairs > MOST_PAIRS_FOR_LATE_WINDOWS:
        return sampled
    count = min(reranker.window_count(pairs), _LATE_WINDOWS)
    cutoffs = run.call(plan_earlier, inputs.source, all_rows, count, reranker.window_fraction)
    cutoffs = [replace(cutoff, name=f"late {cutoff.name}") for cutoff in cutoffs]
    return sampled + _samples_at(run, inputs, cutoffs, name, reranker)


def _samples_at(
    run: Run, inputs: Inputs, cutoffs: Sequence[Cutoff], name: str, reranker: Reranker
) -> list[Sampled]:
    windows = (describe(run, inputs, cutoff) for cutoff in cutoffs)
    # Nothing else needs these windows, so making them counts towards the reranker's time.
    return [
        found._replace(seconds=found.seconds + _seconds(window.window, window.attributes))
        for window, found in _sample(run, inputs, windows, name, reranker)
    ]


def _sample(
    run: Run, inputs: Inputs, windows: Iterable[Described], name: str, reranker: Reranker
) -> list[tuple[Described, Sampled]]:
    """Each window with its samples, but for those on which the reranker fails."""
    started, found = [], []
    # The workers index one window while this thread makes the next.
    for window in windows:
        if training := files_for(run, window, name, reranker):
            stage = Stage("Sample for", window.name, name)
            indexing = run.submit(stage, index_window, training, reranker)
            started.append((window, stage, training, indexing))
    for window, stage, training, indexing in started:
        with run.stage(*stage), run.trying(name):
            index = indexing()
            drawing = {
                repeats: run.submit(stage, draw_sample, training, index, reranker, repeats)
                for repeats in _values_of_repeats(inputs)
            }
            samples = _finished(drawing)
            found.append((window, Sampled(samples, _seconds(index, *samples.values()))))
    return found


def start_learning(
    run: Run, inputs: Inputs, window: str, name: str, reranker: Reranker, sampled: Sequence[Sampled]
) -> Learning:
    """Learning uses one core, so it goes on while the other models are fitted."""
    stage, waits = Stage("Fit", window, name), {}
    for repeats in _values_of_repeats(inputs):
        samples = [each.samples[repeats] for each in sampled]
        waits[repeats] = run.on_spare_thread().submit(
            stage, learn_from_samples, reranker, samples, run.settings.seed
        )
    return Learning(waits, sum(each.seconds for each in sampled))


def rerank(
    run: Run, prepared: Prepared, name: str, reranker: Reranker, learning: Learning
) -> Ranked | None:
    """Rank the window's users for every list. None if the reranker fails."""
    lists = AppliedRules.load(prepared.rules).lists
    with run.trying(name):
        stage = Stage("Fit", prepared.name, name)
        with run.stage(*stage):
            if not (training := files_for(run, prepared, name, reranker)):
                return None
            index = run.submit(stage, index_window, training, reranker)()
            learned = _finished(learning.waits)
        weights = reranker.weights(load_fitted(index), load_fitted(learned[run.settings.repeats]))
        run.record.blend_weights, run.record.kind_weights = weights
        stage = Stage("Rank", prepared.name, name)
        with run.stage(*stage):
            ranking = [
                run.submit(
                    stage, rerank_users, training, index, reranker, learned, prepared.rules, block
                )
                for block in Window(prepared.window).blocks()
            ]
            blocks = [wait() for wait in ranking]
        depths = {key: own.depth for key, own in lists.items()}
        seconds = _seconds(index, *learned.values()) + learning.sampling_seconds
        return Ranked(index, dict.fromkeys(depths, blocks), depths, seconds)
    return None


def _values_of_repeats(inputs: Inputs) -> list[Repeats]:
    return sorted({spec.repeats for spec in inputs.policy.lists})


def _seconds(*folders: Path) -> float:
    return sum(map(seconds_taken, folders))


def _finished(waits: Mapping[Repeats, Callable[[], Path]]) -> dict[Repeats, Path]:
    return {repeats: wait() for repeats, wait in waits.items()}
