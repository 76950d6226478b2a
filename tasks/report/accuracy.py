"""The leaderboard, and accuracy against coverage."""

from collections import defaultdict
from dataclasses import dataclass

from nightreel.tasks.report import charts
from nightreel.tasks.report.charts import Chart
from nightreel.tasks.report.subject import Subject, ndcg_name
from nightreel.tasks.report.wording import interval
from nightreel.warehouse.leaderboard import leaderboard
from nightreel.warehouse.records import Estimate, RunRecord

Rows = dict[str, dict[str, Estimate]]  # by model, best first, and then by metric

# The room that a label takes on a phone, as shares of the plot.
LETTER_WIDTH, LINE_HEIGHT = 0.024, 0.05


@dataclass(frozen=True)
class Board:
    run: RunRecord
    rows: Rows
    charts: list[Chart]


def boards(subject: Subject) -> list[Board]:
    """The served night's backtest, then the latest `evaluate`."""
    evaluated = [r for r in subject.history if (r.kind, r.status) == ("evaluate", "published")]
    return [_board(run) for run in (subject.night, *evaluated[-1:]) if run and run.evaluations]


def _board(run: RunRecord) -> Board:
    figures: Rows = defaultdict(dict)
    for evaluation in run.evaluations:
        figures[evaluation.model][evaluation.metric] = evaluation
    rows = {row["model"]: figures[row["model"]] for row in leaderboard(run)}
    ranked = {model: metrics for model, metrics in rows.items() if "ndcg" in metrics}
    return Board(run, rows, [_intervals(run, ranked), _coverage(run, ranked)] if ranked else [])


def _intervals(run: RunRecord, rows: Rows) -> Chart:
    models, ndcg = list(rows), [metrics["ndcg"] for metrics in rows.values()]
    whiskers = {
        "array": [0 if e.high is None else e.high - e.value for e in ndcg],
        "color": charts.INK,
        "thickness": 1.2,
        "width": 3,
    }
    bars = charts.bars(
        models,
        [e.value for e in ndcg],
        _colors(run, models),
        error_x=whiskers,
        customdata=[interval(e) for e in ndcg],
        **charts.hover("%{y}: %{x:.3f} (%{customdata})"),
    )
    layout = {
        "xaxis": charts.axis(ndcg_name(run), rangemode="nonnegative"),
        "yaxis": charts.rows_axis(models),
        "bargap": 0.35,
    }
    note = "Higher is better. Whiskers are 95% intervals over users."
    return Chart("Ranking quality", note, [bars], layout, _height(rows))


def _coverage(run: RunRecord, rows: Rows) -> Chart:
    points = {name: (m["coverage"].value, m["ndcg"].value) for name, m in rows.items()}
    x, y = zip(*points.values(), strict=True)
    width, height = 1.1 * max(x) or 1, 1.12 * max(y) or 1
    by_interest = sorted(points, key=lambda name: name not in (run.served_model, "popular"))
    sides = _label_sides({n: (points[n][0] / width, points[n][1] / height) for n in by_interest})
    dots = {
        "x": x,
        "y": y,
        "mode": "markers+text",
        "cliponaxis": False,
        "marker": {"color": _colors(run, list(points)), "size": 10},
        "text": [name if name in sides else "" for name in points],
        "textposition": [f"middle {sides.get(name, 'right')}" for name in points],
        "customdata": list(points),
        **charts.hover("%{customdata}: %{y:.3f}, covering %{x:.1%}"),
    }
    layout = {
        "xaxis": charts.axis("Share of items recommended", range=[0, width], tickformat=".1~%"),
        "yaxis": charts.axis(ndcg_name(run), range=[0, height]),
    }
    note = "Towards the top right, lists are both accurate and varied."
    return Chart("Accuracy against coverage", note, [dots], layout, _height(rows))


def _label_sides(points: dict[str, tuple[float, float]]) -> dict[str, str]:
    """The side of its point on which each label fits, if any. Earlier points choose first."""
    taken = [(x, x, y) for x, y in points.values()]  # left end, right end, height
    sides = {}
    for name, (x, y) in points.items():
        gap, reach = LETTER_WIDTH, LETTER_WIDTH * (len(name) + 1)
        for side, left, right in (("right", x + gap, x + reach), ("left", x - reach, x - gap)):
            is_clear = all(b < left or a > right or abs(y - h) > LINE_HEIGHT for a, b, h in taken)
            if is_clear and left > 0 and right < 1:
                sides[name] = side
                taken.append((left, right, y))
                break
    return sides


def _colors(run: RunRecord, models: list[str]) -> list[str]:
    special = {"popular": charts.AMBER, run.served_model: charts.ACCENT}
    return [special.get(model, charts.GREY) for model in models]


def _height(rows: Rows) -> int:
    return max(charts.rows_height(len(rows)), 220)
