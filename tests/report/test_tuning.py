"""The charts of what `tune` tried."""

from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from nightreel.tasks.report.tuning import tuning_charts
from nightreel.warehouse.records import RunRecord, Trial
from tests.support.reports import plotted, report_on


def tune_run(model, metric, tries):
    trials = [
        Trial(model=model, number=number, settings=point, metric=metric, value=value)
        for number, (point, value) in enumerate(tries)
    ]
    return RunRecord(kind="tune", status="published", source="demo", trials=trials)


def test_a_grid_is_drawn_as_a_heat_map(home, show):
    points = [(20, 20), *product((0, 25, 50), (0, 50))]
    tries = [({"user_reg": u, "item_reg": i}, 1 + abs(u - 25) + i / 100) for u, i in points]
    page = show(report_on(home, tune_run("baseline", "rmse", tries)))
    (grid,) = plotted(page, "baseline: RMSE by user_reg and item_reg")
    assert grid["z"] == [[26, 1, 26], [26.5, 1.5, 26.5]]
    assert "RMSE 1.0000, with user_reg=25, item_reg=0" in page.inner_text("#training")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.none() | st.floats(0, 5), min_size=1), st.sampled_from(["rmse", "ndcg"]))
def test_a_search_ends_on_its_best_trial(values, metric):
    run = tune_run("ease", metric, [({"reg": n}, value) for n, value in enumerate(values)])
    scored = [value for value in values if value is not None]
    best = [(min if metric == "rmse" else max)(scored)] if scored else []
    assert [chart.traces[0]["y"][-1] for chart in tuning_charts([run])] == best
