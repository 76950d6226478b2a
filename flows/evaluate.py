"""Comparing models on held-out rows, without touching the served lists."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from nightreel.flows.artifacts import attach_leaderboard
from nightreel.flows.backtest import backtest
from nightreel.flows.ingest import read_source
from nightreel.flows.private import private_flow
from nightreel.flows.run import Run, open_run, reported_attempt
from nightreel.flows.swap import publish_history
from nightreel.flows.train import chosen_models, report_caps, require_survivor
from nightreel.flows.windows import Inputs
from nightreel.tasks.config.settings import Settings, baseline_for
from nightreel.tasks.evaluate.choice import gain
from nightreel.tasks.evaluate.outside_lists import score_outside_lists
from nightreel.tasks.evaluate.predictions import predict_held_out, write_predictions
from nightreel.tasks.evaluate.scoring import Scores, as_evaluations
from nightreel.tasks.lists.policy import Policy
from nightreel.tasks.windows.plan import Cutoff, plan_backtest, split_method
from nightreel.tasks.windows.window import Window
from nightreel.warehouse.errors import NightreelError
from nightreel.warehouse.leaderboard import GAIN_OVER
from nightreel.warehouse.records import RunRecord


@dataclass(frozen=True)
class Files:
    """What `evaluate` reads and writes beside its source."""

    test: Path | None = None
    predictions: Path | None = None
    lists: Mapping[str, Path] = field(default_factory=dict)  # made elsewhere, by model name


@private_flow("nightreel-evaluate", validate_parameters=False)
def evaluation(source: str, home: Path, settings: Settings, files: Files) -> RunRecord:
    """Score the chosen models, and publish the figures in `evaluations`."""
    record = RunRecord(kind="evaluate")
    with reported_attempt(home, record) as current, open_run(current, settings) as run:
        policy = Policy.read(settings)
        inputs = Inputs.of(run, read_source(run, source, files.test), policy).main_list_only()
        method = split_method(settings.split, record.source_read, files.test is not None)
        for name, folds in _score_folds(run, inputs, method, files).items():
            record.evaluations += as_evaluations(name, method, folds)
        record.baseline_model = baseline_for(settings.repeats)
        attach_leaderboard(record)
        publish_history(current)
    return record


def _score_folds(run: Run, inputs: Inputs, method: str, files: Files) -> dict[str, list[Scores]]:
    models, by_model, predicted = chosen_models(run), defaultdict(list), []
    predictors = [name for name, model in models.items() if model.predicts_ratings]
    if files.predictions and not predictors:
        raise NightreelError("--predictions needs a rating model, such as bias_svd.")
    for cutoff in _cutoffs(run, inputs, method):
        tested = backtest(run, inputs, cutoff, models)
        assert tested.prepared
        window, spec = tested.prepared.window, inputs.policy.lists[0]
        held_out = Window(window).held_out
        if not (held_out.is_first_rating.any() or len(held_out.targets(spec.repeats).user_idx)):
            raise NightreelError(
                "No held-out pair can be scored: each is among the training rows, or else does "
                "not count under the settings repeats and events.goal."
            )
        require_survivor(run, tested.ranked)
        report_caps(run, tested.prepared, {n: m for n, m in models.items() if n in tested.ranked})
        outside = {
            name: Scores.load(
                run.fresh(score_outside_lists, window, spec, path, run.settings.input)
            )
            for name, path in files.lists.items()
        }
        for name, scores in (tested.scores | outside).items():
            for rival in outside.keys() - {name}:
                if lead := gain(scores, outside[rival]):
                    scores.metrics[GAIN_OVER + rival] = lead
            by_model[name].append(scores)
        for name in predictors if files.predictions else ():
            if name in tested.ranked:
                predicted.append(
                    run.cached(predict_held_out, window, name, tested.ranked[name].fitted)
                )
    if files.predictions and predicted:
        run.call(write_predictions, predicted, files.predictions)
    return {name: folds for name, folds in by_model.items() if name not in run.record.failed_models}


def _cutoffs(run: Run, inputs: Inputs, method: str) -> Iterator[Cutoff]:
    split, seed = run.settings.split, run.settings.seed
    for fold in range(split.folds if method == "kfold" else 1):
        cutoff = run.call(plan_backtest, inputs.source, method, split, seed, fold)
        if cutoff is None:
            raise NightreelError(f"The {method} split leaves no rows on one side of its cutoff.")
        yield cutoff
