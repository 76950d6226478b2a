"""The leaderboard, and accuracy against coverage."""

from collections import defaultdict
from dataclasses import dataclass

from nightreel.tasks.report import charts
from nightreel.tasks.report.charts import Chart
from nightreel.tasks.report.figures import backtest_age, backtest_users, baseline, ndcg_name
from nightreel.tasks.report.subject import Subject
from nightreel.tasks.report.wording import Table, count, figure, interval, judgement
from nightreel.warehouse.leaderboard import GAIN_OVER, gains_over_outside_lists
from nightreel.warehouse.records import Estimate, RunRecord

Rows = dict[str, dict[str, Estimate]]  # by model, best first, and then by metric

PLOTTED_MODELS = 8
LABEL_GAP = 0.055  # the least distance between two labels, as a share of the plot's height
LETTER_PIXELS = 7


@dataclass(frozen=True)
class Board:
    run: RunRecord
    rows: Rows
    coverage: Chart | None

    @property
    def users(self) -> int | None:
        return backtest_users(self.run)

    @property
    def baseline(self) -> str:
        return baseline(self.run).model

    @property
    def age(self) -> str:
        return backtest_age(self.run)

    @property
    def gains(self) -> Table | None:
        """Over the lists that `evaluate --lists` was given."""
        rows = [
            [
                f"{gain.model} against {gain.metric.removeprefix(GAIN_OVER)}",
                figure(gain.value, "+z.3f"),
                interval(gain, "+.3f"),
                judgement(gain),
            ]
            for gain in gains_over_outside_lists(self.run)
        ]
        return Table(["Lists", "Gain in NDCG", "95% interval", "Verdict"], rows) if rows else None

    @property
    def scale(self) -> float:
        """The NDCG at the right end of the bars."""
        return max(row["ndcg"].high or row["ndcg"].value for row in self.rows.values()) or 1


def boards(subject: Subject) -> list[Board]:
    """The served night's backtest, then the latest `evaluate`."""
    evaluated = [r for r in subject.history if (r.kind, r.status) == ("evaluate", "published")]
    ranked = ((run, _rows(run)) for run in (subject.night, *evaluated[-1:]) if run)
    return [Board(run, rows, _coverage(run, rows)) for run, rows in ranked if rows]


def _rows(run: RunRecord) -> Rows:
    """With no held-out event from a known user, a model has no NDCG, and gets no row."""
    figures: Rows = defaultdict(dict)
    for evaluation in run.evaluations:
        figures[evaluation.model][evaluation.metric] = evaluation
    scored = [model for model in figures if "ndcg" in figures[model]]
    return {m: figures[m] for m in sorted(scored, key=lambda m: -figures[m]["ndcg"].value)}


def _coverage(run: RunRecord, rows: Rows) -> Chart | None:
    """A line joins each dot to its name in the margin, so that no name can be misread."""
    colors = {baseline(run).model: charts.AMBER, run.served_model: charts.ACCENT}
    models = [m for rank, m in enumerate(rows) if rank < PLOTTED_MODELS or m in colors]
    if len(models) < 2:
        return None
    x, y = ([rows[name][metric].value for name in models] for metric in ("coverage", "ndcg"))
    width, height = 1.15 * max(x) or 1, 1.1 * max(y) or 1
    levels = _spread(y, LABEL_GAP * height)
    leaders = {
        "x": [end for start in x for end in (start, width, None)],
        "y": [end for pair in zip(y, levels, strict=True) for end in (*pair, None)],
        "mode": "lines",
        "line": {"color": charts.GREY, "width": 1, "dash": "dot"},
        "hoverinfo": "skip",
    }
    dots = {
        "x": x,
        "y": y,
        "mode": "markers",
        "cliponaxis": False,
        "marker": {"color": [colors.get(m, charts.GREY) for m in models], "size": 10},
        **charts.hover("%{y:.3f}, covering %{x:.1%}"),
    }
    label = {"x": width, "xanchor": "left", "showarrow": False}
    layout = {
        "xaxis": charts.axis("Coverage", range=[0, width], tickformat=".1~%", showgrid=False),
        "yaxis": charts.axis(ndcg_name(run), range=[0, max(height, *levels)], showgrid=False),
        "annotations": [
            {"text": charts.plain(model), "y": level, **label}
            for model, level in zip(models, levels, strict=True)
        ],
        "margin": {"r": 12 + LETTER_PIXELS * min(max(map(len, models)), charts.LABEL_LETTERS)},
    }
    note = (
        f"The leading models, over {count(backtest_users(run), 'user')}. Coverage is the share of "
        "items that are on any list, so the top right is both accurate and varied."
    )
    return Chart("Accuracy against coverage", note, [leaders, dots], layout, 340)


def _spread(falling: list[float], gap: float) -> list[float]:
    """The same heights, with each raised until it is `gap` above the one after it."""
    levels = [-gap / 2]
    for height in reversed(falling):
        levels.append(max(height, levels[-1] + gap))
    return levels[:0:-1]
