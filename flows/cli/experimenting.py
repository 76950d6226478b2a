"""The commands that compare models and settings."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from nightreel.flows.cli.options import Count, Running, Source
from nightreel.flows.cli.output import command_line, print_records
from nightreel.flows.cli.prefect_setup import start_prefect
from nightreel.flows.cli.running import flow_running
from nightreel.flows.cli.summary import print_evaluations
from nightreel.flows.cli.terminal import say
from nightreel.warehouse.errors import NightreelError
from nightreel.warehouse.export import require_writable
from nightreel.warehouse.files import write_whole
from nightreel.warehouse.records import SplitMethod
from nightreel.warehouse.urls import without_secrets

Metric = Literal[
    "ndcg", "ndcg_liked", "precision", "recall", "map", "mrr", "hit_rate", "rmse", "mae"
]
DEFAULT_TRIALS = 20
TUNED_HEADER = "# Written by `nightreel tune`, which may overwrite it.\n"


def evaluate(
    source: Source,
    /,
    *,
    split: SplitMethod | None = None,
    test: Path | None = None,
    predictions: Path | None = None,
    lists: Annotated[list[str] | None, Parameter(json_list=False)] = None,
    options: Running | None = None,
) -> None:
    """Compare models on held-out rows. The served lists stay as they are.

    ```
    nightreel evaluate demo --split kfold --models baseline,bias_svd
    nightreel evaluate train.csv --test test.csv --format json
    ```

    Args:
        split: How to hold rows out. By default by time, or at random if there are no times.
        test: Hold out this file instead, and train on all of the source.
        predictions: Write each rating model's held-out predictions to this CSV file.
        lists: NAME=FILE, repeatable. Score another system's lists (user_id, rank, item_id) as
            the model NAME.
    """
    options = options or Running()
    start_prefect(options.verbose)
    settings = options.checked_settings(source, *_split_overrides(split, test))
    outside = _outside_lists(lists or [])
    if predictions:
        require_writable(predictions, ours="model,user_id,item_id,prediction")
    with flow_running(options):
        from nightreel.flows.evaluate import Files, evaluation

        record = evaluation(source, options.home, settings, Files(test, predictions, outside))
    print_evaluations(record, options.format)


def tune(
    source: Source,
    /,
    *,
    trials: Count | None = None,
    seconds: Count | None = None,
    grid: bool = False,
    points: Count = 6,
    metric: Metric | None = None,
    parallel: Count = 1,
    split: SplitMethod | None = None,
    test: Path | None = None,
    output: Path | None = None,
    options: Running | None = None,
) -> None:
    """Search for better settings, and write a config file for run.

    Trials are scored on validation rows, which come before the backtest's. Settings that you
    give are held fixed.

    ```
    nightreel tune demo --models ials --trials 30
    nightreel tune demo --models baseline,baseline_independent --grid
    ```

    Args:
        trials: The most trials per model; 20 unless --seconds or --grid is given.
        seconds: Start no trial after this long, shared among the models.
        grid: Try every combination of evenly spread values, instead of Optuna's choices.
        points: Values per setting in the grid.
        metric: By default, rmse for rating models and ndcg for the others.
        parallel: Trials at once, for a Dask cluster.
        split: As for evaluate.
        test: As for evaluate; no trial sees these rows.
        output: The config file to write. By default, HOME/tuned.toml.
    """
    options = options or Running()
    start_prefect(options.verbose)
    settings = options.checked_settings(source, *_split_overrides(split, test))
    path = output or options.home.expanduser() / "tuned.toml"
    if output or path.exists():
        require_writable(path, ours=TUNED_HEADER)
    trials = trials or (None if seconds or grid else DEFAULT_TRIALS)
    with flow_running(options):
        from nightreel.flows.tune import Plan, best_trials, tuning

        plan = Plan(trials, seconds, points if grid else None, metric, parallel)
        best = best_trials(tuning(source, options.home, settings, test, plan))
    from nightreel.tasks.config.loading import config_text

    changes = {f"{t.model}.{key}": value for t in best for key, value in t.settings.items()}
    # Without this command's own --models and --split, which were about the search.
    given = options.set + ([f"top_n={options.top_n}"] if options.top_n else [])
    text = config_text(options.config, given, changes)
    write_whole(path, TUNED_HEADER + text)
    rows = [t.model_dump() | {"settings": t.assignments} for t in best]
    print_records(rows, options.format)
    command = ["run", without_secrets(source), "--config", str(path), *options.home_arguments()]
    say(f"\nTo use these: {command_line(*command)}")


def _outside_lists(given: list[str]) -> dict[str, Path]:
    from nightreel.tasks.config.settings import RECOMMENDERS

    files: dict[str, Path] = {}
    for name, _, file in (pair.partition("=") for pair in given):
        if not (name and file):
            raise NightreelError("--lists takes NAME=FILE, such as current=lists.csv.")
        if name in RECOMMENDERS or name in files:
            raise NightreelError(
                f"There is already a model named {name}. Give --lists another name."
            )
        files[name] = Path(file).expanduser()
        if not files[name].is_file():
            raise NightreelError(f"The file of lists {file} does not exist.")
    return files


def _split_overrides(split: SplitMethod | None, test: Path | None) -> list[str]:
    if test and split:
        raise NightreelError("Give either --split or --test, not both.")
    if test and not test.is_file():
        raise NightreelError(f"The test file {test} does not exist.")
    return [f"split.method={split}"] if split else []
