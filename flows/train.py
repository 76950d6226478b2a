"""Fitting models on a window, and ranking its users with them.

A model that fails is reported and left behind; the others go on.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from nightreel.flows.progress import Stage, log
from nightreel.flows.run import Run
from nightreel.flows.windows import Described, Prepared, training_files
from nightreel.tasks.lists.rules import AppliedRules
from nightreel.tasks.lists.specs import MAIN
from nightreel.tasks.models.contract import Model, Recommender
from nightreel.tasks.store import seconds_taken
from nightreel.tasks.train.fit import fit_model, require_memory
from nightreel.tasks.train.rank import rank_users
from nightreel.tasks.windows.statistics import statistic_caveat
from nightreel.tasks.windows.window import TrainingFiles, Window
from nightreel.warehouse.errors import NightreelError


@dataclass(frozen=True)
class Ranked:
    """The folders of one model or reranker on one window."""

    fitted: Path
    lists: Mapping[str, list[Path]]  # by list name, a folder for each block of users
    depths: Mapping[str, int]  # by list name, the candidates per user in those folders
    fit_seconds: float  # with all that the fit read, on whichever night that was computed

    @property
    def rank_seconds(self) -> float:
        return sum(map(seconds_taken, self.lists[MAIN]))


def chosen_models(run: Run) -> dict[str, Model]:
    """The chosen models that this source gives something to learn."""
    models = run.settings.chosen_models()
    if run.record.source_read.has_varied_ratings:
        return models
    rankers = {name: model for name, model in models.items() if not model.predicts_ratings}
    cause = "The source has no ratings to predict, or they are all the same"
    if not rankers and not run.settings.chosen_rerankers():
        raise NightreelError(f"{cause}. Choose a ranking model, such as blend or ials.")
    # A log with no ratings is ordinary, so it is worth a warning only if they were expected.
    if len(rankers) < len(models) and (run.settings.models or run.record.source_read.has_ratings):
        run.warn(
            f"{cause}, so the rating models were skipped. "
            "The lists have no predicted ratings. If you expect some, check columns.rating."
        )
    return rankers


def has_memory_for_two(run: Run, prepared: Prepared, models: Mapping[str, Model]) -> bool:
    """Whether any two tasks of these models and the rerankers fit in the models' share."""
    shape, chosen = Window(prepared.window).shape, {**models, **run.settings.chosen_rerankers()}
    most = max(recommender.memory_bytes(shape) for recommender in chosen.values())
    return 2 * most <= run.settings.model_bytes


def train_models(run: Run, prepared: Prepared, models: Mapping[str, Model]) -> dict[str, Ranked]:
    """Fit each model and rank for the main list. Returns those that succeeded."""
    with run.stage("SQL statistics", prepared.name):
        training = {
            name: files
            for name, model in models.items()
            if (files := files_for(run, prepared, name, model))
        }
    fitting = {
        name: run.submit(Stage("Fit", prepared.name, name), fit_model, files, models[name])
        for name, files in training.items()
    }
    fits = {}
    for name, wait in fitting.items():
        with run.stage("Fit", prepared.name, name), run.trying(name):
            fits[name] = wait()
    depths = {MAIN: run.settings.top_n}
    ranking = {name: submit_ranking(run, prepared, name, fit, depths) for name, fit in fits.items()}
    ranked = {}
    for name, waits in ranking.items():
        with run.stage("Rank", prepared.name, name), run.trying(name):
            seconds = sum(map(seconds_taken, [fits[name], *training[name].statistics.values()]))
            ranked[name] = Ranked(fits[name], {MAIN: [wait() for wait in waits]}, depths, seconds)
    return ranked


def files_for(run: Run, prepared: Described, name: str, model: Recommender) -> TrainingFiles | None:
    """What the model learns from; None if it has failed before, or would not fit in memory."""
    shape = Window(prepared.window).shape
    if name not in run.record.failed_models:
        with run.trying(name):
            require_memory(model, shape, run.settings.model_bytes)
    if name in run.record.failed_models:
        return None
    return training_files(run, prepared, model.statistics())


def submit_ranking(
    run: Run, prepared: Prepared, name: str, fitted: Path, depths: Mapping[str, int]
) -> list[Callable[[], Path]]:
    stage, window = Stage("Rank", prepared.name, name), prepared.window
    return [
        run.submit(stage, rank_users, window, fitted, prepared.rules, depths, block)
        for block in Window(window).blocks()
    ]


def with_lists(
    run: Run, prepared: Prepared, name: str, ranked: Ranked, wanted: list[str]
) -> Ranked:
    """The same model, having ranked as deep as filling needs for each `wanted` list."""
    rules = AppliedRules.load(prepared.rules).lists
    lacking = {
        key: rules[key].depth for key in wanted if ranked.depths.get(key, 0) < rules[key].depth
    }
    if not lacking:
        return ranked
    with run.stage("Rank the shelves of", prepared.name, name):
        blocks = [wait() for wait in submit_ranking(run, prepared, name, ranked.fitted, lacking)]
    lists = {**ranked.lists, **dict.fromkeys(lacking, blocks)}
    return replace(ranked, lists=lists, depths={**ranked.depths, **lacking})


def report_caps(run: Run, prepared: Prepared, models: Mapping[str, Recommender]) -> None:
    """Say which caps in the settings left items out on this window.

    A model's own cap is a warning only if the user chose that model, or if it is served.
    """
    for name, model in models.items():
        training = training_files(run, prepared, model.statistics())
        if caveat := model.caveat(training.load()):
            is_wanted = run.settings.models or name == run.record.served_model
            (run.warn if is_wanted else log.info)(caveat)
        for folder in training.statistics.values():
            run.warn(statistic_caveat(folder))


def require_survivor(run: Run, ranked: Mapping[str, object]) -> None:
    if not ranked:
        raise NightreelError(f"Every model failed. {' '.join(run.record.failed_models.values())}")
