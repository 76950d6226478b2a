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
LETTER_WIDTH, LINE_HEIGHT = 0.026, 0.035


@dataclass(frozen=True)
class Board:
    run: RunRecord
    rows: Rows
    charts: list[Chart]


def boards(subject: Subject) -> list[Board]:
    """The served night's backtest, then the latest `evaluate`."""
    evaluated = [r for r in subject.history if (r.kind, r.status) == ("evaluate", "published")]
    return [_board(run) for run in (subject.night, *evaluated[-1:]) if run and _is_judged(run)]


def _is_judged(run: RunRecord) -> bool:
    """With no held-out row from a known user, a backtest has little more than timings."""
    return any(evaluation.metric == "ndcg" for evaluation in run.evaluations)


def _board(run: RunRecord) -> Board:
    figures: Rows = defaultdict(dict)
    for evaluation in run.evaluations:
        figures[evaluation.model][evaluation.metric] = evaluation
    rows = {row["model"]: figures[row["model"]] for row in leaderboard(run)}
    return Board(run, rows, [_intervals(run, rows), _coverage(run, rows)])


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
    # The models that matter most come last, so that they are drawn on top.
    models = sorted(rows, key=lambda name: name not in (run.served_model, "popular"))[::-1]
    x, y = ([rows[name][metric].value for name in models] for metric in ("coverage", "ndcg"))
    width, height = 1.2 * max(x) or 1, 1.12 * max(y) or 1
    points = {name: (a / width, b / height) for name, a, b in zip(models, x, y, strict=True)}
    positions = _label_positions(points)
    dots = {
        "x": x,
        "y": y,
        "mode": "markers+text",
        "cliponaxis": False,
        "marker": {"color": _colors(run, models), "size": 10},
        "text": [name if name in positions else "" for name in models],
        "textposition": [positions.get(name, "middle right") for name in models],
        "customdata": models,
        **charts.hover("%{customdata}: %{y:.3f}, covering %{x:.1%}"),
    }
    layout = {
        "xaxis": charts.axis("Share of items recommended", range=[0, width], tickformat=".1~%"),
        "yaxis": charts.axis(ndcg_name(run), range=[0, height]),
    }
    note = "Towards the top right, lists are both accurate and varied."
    return Chart("Accuracy against coverage", note, [dots], layout, _height(rows))


def _label_positions(points: dict[str, tuple[float, float]]) -> dict[str, str]:
    """Where each label fits beside its point, if anywhere. Later points choose first."""
    taken = [(x, x, y) for x, y in points.values()]  # left end, right end, height
    positions = {}
    for name, (x, y) in reversed(points.items()):
        gap, length = LETTER_WIDTH, LETTER_WIDTH * len(name)
        for position, left, level in (
            ("middle right", x + gap, y),
            ("middle left", x - gap - length, y),
            ("top center", x - length / 2, y + 1.1 * LINE_HEIGHT),
            ("bottom center", x - length / 2, y - 1.1 * LINE_HEIGHT),
        ):
            right = left + length
            if left < 0 or right > 1 or level < 0:
                continue
            if all(b < left or a > right or abs(level - h) > LINE_HEIGHT for a, b, h in taken):
                positions[name] = position
                taken.append((left - gap, right + gap, level))
                break
    return positions


def _colors(run: RunRecord, models: list[str]) -> list[str]:
    special = {"popular": charts.AMBER, run.served_model: charts.ACCENT}
    return [special.get(model, charts.GREY) for model in models]


def _height(rows: Rows) -> int:
    return max(charts.rows_height(len(rows)), 220)
