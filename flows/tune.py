"""Searching for better settings on validation rows."""

import time
from dataclasses import dataclass, replace
from itertools import islice
from math import inf
from pathlib import Path

from nightreel.flows.backtest import score_models
from nightreel.flows.ingest import read_source
from nightreel.flows.private import private_flow
from nightreel.flows.run import Run, open_run, reported_attempt
from nightreel.flows.swap import publish_history
from nightreel.flows.train import chosen_models, train_models
from nightreel.flows.windows import Inputs, Prepared, prepare
from nightreel.tasks.config.settings import Settings
from nightreel.tasks.lists.policy import Policy
from nightreel.tasks.lists.specs import MAIN
from nightreel.tasks.models.contract import Model
from nightreel.tasks.train.search import Point, Study, search_space
from nightreel.tasks.windows.plan import plan_backtest, plan_earlier, split_method
from nightreel.warehouse.errors import NightreelError
from nightreel.warehouse.records import ERRORS, RunRecord, Trial


@dataclass(frozen=True)
class Plan:
    """How to search. The search ends with whichever limit comes first."""

    trials: int | None  # per model
    seconds: float | None  # for all models together
    grid_points: int | None  # per setting; None lets Optuna choose
    metric: str | None  # None is RMSE for rating models and NDCG for the others
    at_once: int = 1


@private_flow("nightreel-tune", validate_parameters=False)
def tuning(source: str, home: Path, settings: Settings, test: Path | None, plan: Plan) -> RunRecord:
    """Try settings for the chosen models, and publish `tuning_trials`."""
    record = RunRecord(kind="tune")
    with reported_attempt(home, record) as current, open_run(current, settings) as run:
        policy = Policy.read(settings)
        inputs = Inputs.of(run, read_source(run, source, test), policy).main_list_only()
        models = _tunable(run, plan)
        window = _validation_window(run, inputs, test is not None)
        share = replace(plan, seconds=plan.seconds and plan.seconds / len(models))
        for name, model in models.items():
            _search(run, inputs, window, name, model, share)
        if not best_trials(record):
            raise NightreelError("No trial could be scored on the validation rows.")
        publish_history(current)
    return record


def best_trials(record: RunRecord) -> list[Trial]:
    """Each model's best, the earliest among equals."""
    best: dict[str, Trial] = {}
    for trial in sorted(record.trials, key=lambda trial: trial.loss):
        if trial.value is not None:
            best.setdefault(trial.model, trial)
    return list(best.values())


def _tunable(run: Run, plan: Plan) -> dict[str, Model]:
    tunable = {
        name: model
        for name, model in chosen_models(run).items()
        if search_space(model) and (model.predicts_ratings or plan.metric not in ERRORS)
    }
    if not tunable:
        raise NightreelError(
            "None of these models has a setting left to search by that metric. A setting that "
            "you give is held fixed, and `nightreel settings` shows which ones have a range."
        )
    return tunable


def _validation_window(run: Run, inputs: Inputs, has_test_file: bool) -> Prepared:
    """The window just before a night's backtest, which starts no later than `evaluate`'s."""
    split = run.settings.split
    method = split_method(split, run.record.source_read, has_test_file)
    backtest = run.call(
        plan_backtest, inputs.source, method, split, run.settings.seed, on_grid=True
    )
    cutoffs = run.call(plan_earlier, inputs.source, backtest, 1, split.fraction) if backtest else []
    if not cutoffs:
        raise NightreelError("There are too few rows to set some aside for validation.")
    return prepare(run, inputs, replace(cutoffs[0], name="validation"))


def _search(
    run: Run, inputs: Inputs, window: Prepared, name: str, model: Model, plan: Plan
) -> None:
    space = search_space(model)
    metric = plan.metric or ("rmse" if model.predicts_ratings else "ndcg")
    study = Study(space, run.settings.seed, plan.grid_points)
    deadline = time.monotonic() + (plan.seconds or inf)
    # The settings as they stand go first, so that tuning never ends on something worse.
    _run_trials(run, inputs, window, name, model, metric, [model.model_dump(include=set(space))])
    proposals = islice(study.proposals(), plan.trials and plan.trials - 1)
    while time.monotonic() < deadline and (points := list(islice(proposals, plan.at_once))):
        trials = _run_trials(run, inputs, window, name, model, metric, points)
        study.tell([trial.loss for trial in trials])


def _run_trials(
    run: Run,
    inputs: Inputs,
    window: Prepared,
    name: str,
    model: Model,
    metric: str,
    points: list[Point],
) -> list[Trial]:
    """Each trial is fitted, ranked and scored as one more model."""
    first = sum(trial.model == name for trial in run.record.trials)
    trials = {
        f"{name} trial {number}": Trial(
            model=name, number=number, settings=point, metric=metric, value=None
        )
        for number, point in enumerate(points, first)
    }
    models = {label: model.model_copy(update=trial.settings) for label, trial in trials.items()}
    ranked = train_models(run, window, models)
    spec = inputs.policy.lists[0]
    for label, scores in score_models(run, window, spec, ranked, models).items():
        trials[label].value = scores.metrics[metric].value if metric in scores.metrics else None
        run.discard([ranked[label].fitted, *ranked[label].lists[MAIN]])
    run.record.trials += trials.values()
    return list(trials.values())
