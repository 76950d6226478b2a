"""Charts of what `tune` tried."""

from collections import defaultdict
from itertools import accumulate
from typing import Any

from nightreel.tasks.report import charts
from nightreel.tasks.report.charts import Chart, Spec
from nightreel.tasks.report.wording import count, figure, moment
from nightreel.warehouse.records import ERRORS, RunRecord, Trial

Drawing = tuple[list[Spec], Spec]  # traces and layout


def tuning_charts(history: list[RunRecord]) -> list[Chart]:
    """Each model's latest grid over two settings, and its latest search of any other kind."""
    latest = {}
    for run in (run for run in history if run.status == "published"):
        by_model = defaultdict(list)
        for trial in (trial for trial in run.trials if trial.value is not None):
            by_model[trial.model].append(trial)
        for model, trials in by_model.items():
            latest[model, _is_grid(trials)] = run, trials
    return [_chart(run, trials) for run, trials in latest.values()]


def _chart(run: RunRecord, trials: list[Trial]) -> Chart:
    leaders = list(accumulate(trials, _better))
    best, metric = leaders[-1], trials[0].metric.upper()
    traces, layout = _heatmap(trials, best) if _is_grid(trials) else _progress(trials, leaders)
    note = (
        f"Best of {count(len(trials), 'trial')}: {metric} {figure(best.value, '.4f')}, with "
        f"{best.assignments}. Tuned on {run.source}, {moment(run.started_at)}."
    )
    versus = " and ".join(best.settings) if _is_grid(trials) else "trial"
    return Chart(f"{best.model}: {metric} by {versus}", note, traces, layout, 300)


def _better(earlier: Trial, later: Trial) -> Trial:
    return min(earlier, later, key=lambda trial: trial.loss)


def _cells(trials: list[Trial]) -> dict[tuple[Any, ...], float | None]:
    """Trial 0 has the settings as they stood, which need not lie on the grid."""
    names = list(trials[0].settings)
    return {tuple(t.settings[name] for name in names): t.value for t in trials if t.number > 0}


def _is_grid(trials: list[Trial]) -> bool:
    """Two numeric settings, with most combinations of their values tried."""
    cells = _cells(trials)
    axes = [set(values) for values in zip(*cells, strict=True)]
    if len(axes) != 2 or not all(isinstance(v, int | float) for cell in cells for v in cell):
        return False
    return min(map(len, axes)) > 1 and 2 * len(cells) > len(axes[0]) * len(axes[1])


def _heatmap(trials: list[Trial], best: Trial) -> Drawing:
    cells, (across, up) = _cells(trials), best.settings
    xs, ys = (sorted(set(values)) for values in zip(*cells, strict=True))
    heatmap = {
        "type": "heatmap",
        "x": [f"{x:g}" for x in xs],
        "y": [f"{y:g}" for y in ys],
        "z": [[cells.get((x, y)) for x in xs] for y in ys],
        "colorscale": [[0, "#f1f7f6"], [0.7, "#8fc9c4"], [1, charts.ACCENT]],
        "reversescale": best.metric in ERRORS,  # darker is better
        "showscale": False,
        "texttemplate": "%{z:.4f}",
        "xgap": 2,
        "ygap": 2,
        **charts.hover(f"{across} %{{x}}, {up} %{{y}}: %{{z:.4f}}"),
    }
    plain = {"type": "category", "showgrid": False}
    return [heatmap], {"xaxis": charts.axis(across, **plain), "yaxis": charts.axis(up, **plain)}


def _progress(trials: list[Trial], leaders: list[Trial]) -> Drawing:
    numbers = [trial.number for trial in trials]
    tried = charts.line("Trial", numbers, [t.value for t in trials], charts.GREY, mode="markers")
    tried["customdata"] = [trial.assignments.replace(", ", "<br>") for trial in trials]
    tried |= charts.hover("%{y:.4f}<br>%{customdata}")
    so_far = charts.line("Best so far", numbers, [t.value for t in leaders], charts.ACCENT)
    so_far |= {"mode": "lines", "hoverinfo": "skip"}
    so_far["line"]["shape"] = "hv"
    across = charts.axis("Trial", showgrid=False, zeroline=False, dtick=len(trials) // 6 + 1)
    return [so_far, tried], {"showlegend": True, "xaxis": across}
