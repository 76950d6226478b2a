"""How much work each stage of a night is, for the estimate of the time left."""

from collections.abc import Mapping

from nightreel.flows.progress import Stage
from nightreel.flows.run import Run
from nightreel.tasks.models.contract import Model
from nightreel.tasks.models.training_set import Shape
from nightreel.warehouse.history import published_nights

# Work is counted in passes over one pair. These are rough averages over the benchmark data.
_PER_PAIR = {"Split the rows": 10, "SQL statistics": 50, "Fit": 15, "Write the tables": 40}
_PER_RANKED_USER = 600
_RERANKER_FACTOR = 5  # times the work of one model


def expected_work(run: Run, shape: Shape, models: Mapping[str, Model]) -> dict[Stage, float]:
    """The seconds of the last night like this one, or else a guess from the data's size."""
    tonight, nights = run.record, published_nights(run.attempt.earlier)
    alike = [n for n in nights if (n.source, n.settings) == (tonight.source, tonight.settings)]
    if alike:
        timed = (timing for timing in alike[-1].stages if timing.step and timing.window)
        return {Stage(t.step or "", t.window, t.model): t.seconds for t in timed}
    rerankers = run.settings.chosen_rerankers()
    factors = dict.fromkeys(models, 1) | dict.fromkeys(rerankers, _RERANKER_FACTOR)
    work = {Stage("Write the tables"): float(_PER_PAIR["Write the tables"] * shape.ratings)}
    # A backtest ranks only the users who came back, and the last window ranks all.
    for window, ranked_share in (("backtest", 4 * run.settings.split.fraction), ("all rows", 1)):
        work[Stage("SQL statistics", window)] = _PER_PAIR["SQL statistics"] * shape.ratings
        for name, factor in factors.items():
            work[Stage("Fit", window, name)] = factor * _PER_PAIR["Fit"] * shape.ratings
            work[Stage("Rank", window, name)] = (
                factor * _PER_RANKED_USER * ranked_share * shape.users
            )
    for name, reranker in rerankers.items():
        for window in (
            f"window {number + 1}" for number in range(reranker.window_count(shape.ratings))
        ):
            work[Stage("Split the rows", window)] = _PER_PAIR["Split the rows"] * shape.ratings
            work[Stage("Sample for", window, name)] = work[Stage("Fit", "backtest", name)]
    return work
