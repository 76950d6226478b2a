"""One night: ingest, backtest, refit, choose, check, publish."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from math import inf
from pathlib import Path

from nightreel.flows.artifacts import attach_leaderboard
from nightreel.flows.backtest import Backtest, backtest, baselines, score_shelves
from nightreel.flows.deliver import deliver_night, plan_delivery
from nightreel.flows.estimate import expected_work
from nightreel.flows.ingest import read_source
from nightreel.flows.lists import check_rules, make_lists
from nightreel.flows.private import private_flow
from nightreel.flows.progress import log
from nightreel.flows.publish import previous_warehouse, publish_night
from nightreel.flows.rerank import later_samples, rerank, start_learning
from nightreel.flows.run import Run, open_run, reported_attempt
from nightreel.flows.serve_options import with_serve_overrides, with_serve_password
from nightreel.flows.skipping import fingerprint, is_overtaken, is_unchanged
from nightreel.flows.train import (
    Ranked,
    chosen_models,
    has_memory_for_two,
    report_caps,
    require_survivor,
    train_models,
)
from nightreel.flows.windows import Inputs, Prepared, prepare, split_rows
from nightreel.tasks.config.loading import load_settings
from nightreel.tasks.config.settings import baseline_for
from nightreel.tasks.evaluate.choice import choose_predictor, choose_served, gain, rating_errors
from nightreel.tasks.evaluate.scoring import as_evaluations
from nightreel.tasks.lists.policy import Policy
from nightreel.tasks.lists.specs import list_specs
from nightreel.tasks.models.contract import Model
from nightreel.tasks.publish.gate import check_intake
from nightreel.tasks.report.figures import backtest_age
from nightreel.tasks.train.fit import load_fitted
from nightreel.tasks.windows.plan import plan_all_rows, plan_backtest, split_method
from nightreel.tasks.windows.window import Window
from nightreel.warehouse.home import DEFAULT_HOME
from nightreel.warehouse.records import RunRecord


@private_flow("nightreel")
def nightly(
    source: str | Path,
    home: str | Path = DEFAULT_HOME,
    config: str | Path | None = None,
    models: str | list[str] | None = None,
    top_n: int | None = None,
    force: bool = False,
    overrides: list[str] | None = None,
) -> RunRecord:
    """Publish every user's top-N list to HOME/warehouse.duckdb, or change nothing.

    Args:
        source: A file or folder of events, a database's or bucket's URL, demo or a MovieLens name.
        home: The folder of the warehouse and its history.
        config: A TOML file of settings.
        models: The models to run, as a list or separated by commas.
        top_n: The length of each list.
        force: Run even if nothing has changed, and skip the drift checks.
        overrides: Settings as KEY=VALUE, on top of the config file.
    """
    record = RunRecord(kind="night", is_forced=force)
    with reported_attempt(home, record) as current:
        settings = load_settings(
            config, with_serve_overrides(overrides), models=models, top_n=top_n
        )
        with open_run(current, settings) as run:
            _one_night(run, with_serve_password(str(source)))
    return record


def _one_night(run: Run, source_name: str) -> None:
    if is_overtaken(run):
        run.record.status = "skipped"
        log.info("Skipped: another night has run since this one was due.")
        return
    plan_delivery(run, source_name)
    policy = Policy.read(run.settings)
    source = read_source(run, source_name)
    run.record.fingerprint = fingerprint(run, policy)
    if is_unchanged(run):
        run.record.status = "unchanged"
        log.info("Nothing has changed since the last published night. --force runs it anyway.")
        deliver_night(run)
        return
    with run.stage("Check the source"):
        run.call(check_intake, source, run.attempt, run.settings)

    models = chosen_models(run)
    inputs, all_rows = _prepare_all_rows(run, Inputs.of(run, source, policy), models)
    if has_memory_for_two(run, all_rows, models):
        run = run.two_at_once()
    tested = _backtest(run, inputs, models)
    ranked = _refit(run, inputs, all_rows, models, tested)
    served = _choose(run, inputs, list(ranked), tested)
    report_caps(run, all_rows, {name: models[name] for name in models if name in ranked})
    lists = make_lists(run, all_rows, ranked, served, run.record.rating_model)
    publish_night(run, inputs, all_rows, ranked, rating_errors(tested.scores), lists)
    deliver_night(run)
    _say_what_was_reused(run.record)


def _prepare_all_rows(
    run: Run, inputs: Inputs, models: Mapping[str, Model]
) -> tuple[Inputs, Prepared]:
    """This window comes first, so that a mistake in a rule is found before any model starts."""
    cutoff = run.call(plan_all_rows, inputs.source)
    summary = Window(split_rows(run, inputs, cutoff)).summary
    run.progress.expect(expected_work(run, summary.shape, models))
    lists = tuple(list_specs(run.settings, summary.repeat_share))
    inputs = replace(inputs, policy=replace(inputs.policy, lists=lists))
    prepared = prepare(run, inputs, cutoff, previous_warehouse(run))
    check_rules(run, prepared)
    return inputs, prepared


def _backtest(run: Run, inputs: Inputs, models: Mapping[str, Model]) -> Backtest:
    settings, record = run.settings, run.record
    method = split_method(settings.split, record.source_read, has_test_file=False)
    cutoff = run.call(
        plan_backtest, inputs.source, method, settings.split, settings.seed, on_grid=True
    )
    if cutoff is None:
        run.warn(
            "There are too few rows to hold any out, so there was no backtest. "
            "The lists are untested until the source has grown."
        )
        return Backtest()
    plain = {name: settings.model(name) for name in baselines(inputs)}
    tested = backtest(run, inputs, cutoff, {**models, **plain})
    for name in filter(tested.scores.__contains__, settings.chosen_names()):
        record.evaluations += as_evaluations(name, method, [tested.scores[name]])
    if method == "time" and cutoff.test_until < inf:
        record.backtest_until = datetime.fromtimestamp(cutoff.test_until * 86400, UTC)
    return tested


def _refit(
    run: Run, inputs: Inputs, all_rows: Prepared, models: Mapping[str, Model], tested: Backtest
) -> dict[str, Ranked]:
    """Fit on all rows and rank for all users. Returns the models that got that far."""
    rerankers, learning, cutoff = run.settings.chosen_rerankers(), {}, all_rows.cutoff
    for name, reranker in rerankers.items():
        # Having been judged on the backtest, it may now learn from that too.
        samples = list(tested.samples.get(name, []))
        if tested.prepared:
            samples += later_samples(run, inputs, tested.prepared, cutoff, name, reranker)
        learning[name] = start_learning(run, inputs, cutoff.name, name, reranker, samples)
    ranked = train_models(run, all_rows, models)
    for name, found in ranked.items():
        if losses := getattr(load_fitted(found.fitted), "losses", ()):
            run.record.losses[name] = [float(loss) for loss in losses]
    for name, reranker in rerankers.items():
        if reranked := rerank(run, all_rows, name, reranker, learning[name]):
            ranked[name] = reranked
    require_survivor(run, ranked)
    return ranked


def _choose(run: Run, inputs: Inputs, names: list[str], tested: Backtest) -> str:
    settings, record, scores = run.settings, run.record, tested.scores
    default = next((name for name in settings.chosen_rerankers() if name in names), None)
    served, record.reason = choose_served(names, scores, settings.served_model, default)
    record.served_model, record.rating_model = (
        served,
        choose_predictor(names, rating_errors(scores)),
    )
    record.baseline_model = baseline = baseline_for(settings.repeats)
    if {served, "popular", baseline} <= scores.keys() and "ndcg" in scores[served].metrics:
        record.popular_ndcg = scores["popular"].metrics["ndcg"].value
        record.gain_over_popular = gain(scores[served], scores["popular"])
        record.gain_over_baseline = gain(scores[served], scores[baseline])
    record.shelf_evaluations = score_shelves(run, inputs, tested, served)
    attach_leaderboard(record)
    return served


def _say_what_was_reused(record: RunRecord) -> None:
    reused = [timing for timing in record.stages if timing.is_reused]
    windows = dict.fromkeys(timing.window for timing in reused if timing.window)
    if windows:
        log.info(f"Reused {len(reused)} of {len(record.stages)} stages, of {', '.join(windows)}.")
    if age := backtest_age(record):
        log.info(age)
