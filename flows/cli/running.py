"""The commands that run a flow."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from nightreel.flows.cli.options import Count, Running, Source
from nightreel.flows.cli.output import print_line, print_records
from nightreel.flows.cli.summary import print_evaluations, print_night
from nightreel.flows.cli.terminal import hush_prefect, say, showing_progress
from nightreel.warehouse.attempt import require_unlocked
from nightreel.warehouse.errors import NightreelError
from nightreel.warehouse.export import require_writable

Split = Literal["time", "random", "kfold", "leave-last-out"]
Metric = Literal[
    "ndcg", "ndcg_liked", "precision", "recall", "map", "mrr", "hit_rate", "rmse", "mae"
]
DEFAULT_TRIALS = 20
TUNED_HEADER = "# Written by `nightreel tune`, which may overwrite it.\n"


def run(source: Source, /, *, force: bool = False, options: Running | None = None) -> None:
    """Run one night now: ingest, backtest, refit, check and publish.

    ```
    nightreel run demo
    nightreel run ratings.csv --models ials,ease --set ease.reg=300
    ```

    Args:
        force: Run even if nothing has changed, and skip the drift checks.
    """
    options = options or Running()
    options.checked_settings(source)
    with _flow_running(options):
        from nightreel.flows.night import nightly

        record = nightly(source, force=force, **options.flow_parameters())
    print_night(record, options)


def serve(
    source: Source,
    /,
    *,
    cron: str = "0 2 * * *",
    timezone: str | None = None,
    port: Annotated[int, Parameter(validator=validators.Number(gte=0, lte=65535))] = 4200,
    options: Running | None = None,
) -> None:
    """Run every night, as the Prefect deployment nightreel/nightly, until stopped.

    It uses the server at PREFECT_API_URL, or else starts one on loopback.

    ```
    nightreel serve ratings.csv --cron "30 3 * * *" --timezone Europe/Berlin
    ```

    Args:
        cron: When to run.
        timezone: The zone of the cron expression. By default, this machine's.
        port: The port of the server that it starts.
    """
    from tzlocal import get_localzone_name

    options = options or Running()
    options.checked_settings(source)
    hush_prefect("INFO" if options.verbose else "WARNING")
    from nightreel.flows.deployment import DEPLOYMENT, nightly_schedule, serve_nightly
    from nightreel.flows.server import prefect_api

    schedule = nightly_schedule(cron, timezone or get_localzone_name() or "UTC")
    with prefect_api(port) as url:

        def announce() -> None:
            say(f"Serving {DEPLOYMENT} at '{cron}' ({schedule.timezone}). Ctrl-C stops it.")
            say(f"Prefect's UI: {url.removesuffix('/api')}\nTo run a night now:\n")
            prefect = shlex.quote(str(Path(sys.executable).with_name("prefect")))
            print_line(f"PREFECT_API_URL={url} {prefect} deployment run '{DEPLOYMENT}' --watch")
            sys.stdout.flush()

        serve_nightly(schedule, {"source": source, **options.flow_parameters()}, announce)


def evaluate(
    source: Source,
    /,
    *,
    split: Split | None = None,
    test: Path | None = None,
    predictions: Path | None = None,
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
    """
    options = options or Running()
    settings = options.checked_settings(source, *_split_overrides(split, test))
    if predictions:
        require_writable(predictions, ours="model,user_id,item_id,prediction")
    with _flow_running(options):
        from nightreel.flows.evaluation import evaluation

        record = evaluation(source, options.home, settings, test, predictions)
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
    split: Split | None = None,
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
    from nightreel.tasks.configuration import config_text

    options = options or Running()
    settings = options.checked_settings(source, *_split_overrides(split, test))
    path = output or options.home / "tuned.toml"
    if output or path.exists():
        require_writable(path, ours=TUNED_HEADER)
    trials = trials or (None if seconds or grid else DEFAULT_TRIALS)
    with _flow_running(options):
        from nightreel.flows.tuning import Plan, best_trials, tuning

        plan = Plan(trials, seconds, points if grid else None, metric, parallel)
        best = best_trials(tuning(source, options.home, settings, test, plan))
    changes = {f"{t.model}.{key}": value for t in best for key, value in t.settings.items()}
    # Without this command's own --models and --split, which were about the search.
    text = config_text(options.config, options.set, changes)
    path.write_text(TUNED_HEADER + text, encoding="utf-8")
    rows = [t.model_dump() | {"settings": _assignments(t.settings)} for t in best]
    print_records(rows, options.format)
    say(f"\nTo use these: {shlex.join(['nightreel', 'run', source, '--config', str(path)])}")


def _assignments(settings: dict[str, object]) -> str:
    shown = {key: f"{v:.4g}" if isinstance(v, float) else v for key, v in settings.items()}
    return ", ".join(f"{key}={value}" for key, value in shown.items())


def _split_overrides(split: Split | None, test: Path | None) -> list[str]:
    if test and split:
        raise NightreelError("Give either --split or --test, not both.")
    if test and not test.is_file():
        raise NightreelError(f"The test file {test} does not exist.")
    return [f"split.method={split}"] if split else []


@contextmanager
def _flow_running(options: Running) -> Iterator[None]:
    """A Prefect API to run against, and progress on the terminal."""
    require_unlocked(options.open())
    hush_prefect("INFO" if options.verbose else "CRITICAL")
    from nightreel.flows.server import prefect_api

    with prefect_api(), nullcontext() if options.verbose else showing_progress():
        yield
