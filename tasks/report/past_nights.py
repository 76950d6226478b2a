"""The figures of earlier nights, as charts and as a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

from nightreel.tasks.report import charts
from nightreel.tasks.report.charts import Chart, Spec
from nightreel.tasks.report.figures import backtest_users, baseline, difference, metric, top_n
from nightreel.tasks.report.subject import Subject
from nightreel.tasks.report.wording import MISSING, Table, count, figure, interval, moment
from nightreel.warehouse.records import Outcome, RunRecord

SHOWN_NIGHTS = 60
SHOWN_CHANGES = 5
TICKS = 4  # as many as fit on a phone


@dataclass(frozen=True)
class PastNights:
    """Each night's position in `nights` is its position along the charts."""

    nights: list[RunRecord]
    outcomes: dict[str, Outcome]  # by the night that made the lists, not the one that measured them
    rolled_back: set[str]  # run ids

    @classmethod
    def read(cls, subject: Subject) -> "PastNights | None":
        nights = subject.comparable_nights()[-SHOWN_NIGHTS:]
        outcomes: dict[str, Outcome] = {}
        for night in nights:
            if night.outcome and (maker := subject.maker(night.outcome)):
                outcomes[maker.run_id] = night.outcome
        rolled_back = {night.run_id for night in nights if subject.is_rolled_back(night)}
        return cls(nights, outcomes, rolled_back) if len(nights) > 1 else None

    @property
    def breaks(self) -> dict[int, str]:
        """The positions of the nights that are unlike the one before, and in what way."""
        found = {x: _change(old, new) for x, (old, new) in enumerate(pairwise(self.nights), 1)}
        return {x: change for x, change in found.items() if change}

    def latest_changes(self) -> list[str]:
        changes = [f"On {moment(self.nights[x].started_at)}, {c}." for x, c in self.breaks.items()]
        return changes[-SHOWN_CHANGES:]

    def charts(self) -> list[Chart]:
        return [chart for chart in (self._backtests(), self._hit_rates()) if chart]

    def growth(self) -> Chart:
        rows = [night.source_read.rows for night in self.nights]
        line = charts.line("Rows", range(len(rows)), rows, charts.ACCENT, **charts.hover("%{y:,}"))
        layout: Spec = self._layout(",d") | {"shapes": [], "annotations": []}
        return Chart("Size of the source", "Accepted rows on each night.", [line], layout)

    def table(self) -> Table:
        headings = ["Night", "Model", "List length", "NDCG", "95% interval", "Baseline"]
        headings += ["Users scored", "Hit rate", "Active users", "New to lists", "Rows"]
        return Table(headings, [self._row(night) for night in reversed(self.nights)])

    def _row(self, night: RunRecord) -> list[str]:
        ndcg, outcome = metric(night, "ndcg"), self.outcomes.get(night.run_id)
        return [
            moment(night.started_at)
            + (" (rolled back)" if night.run_id in self.rolled_back else ""),
            night.served_model or MISSING,
            count(top_n(night)),
            figure(ndcg.value if ndcg else None),
            interval(ndcg),
            figure(baseline(night).ndcg),
            count(backtest_users(night)),
            figure(self._hit_rate(night), ".1%"),
            count(outcome.active_users if outcome else None),
            figure(night.outcome.changed_share if night.outcome else None, ".1%"),
            count(night.source_read.rows),
        ]

    def _hit_rate(self, night: RunRecord) -> float | None:
        found = self.outcomes.get(night.run_id)
        return found.hit_users / found.active_users if found and found.active_users else None

    def _backtests(self) -> Chart | None:
        served = [found.value if (found := metric(n, "ndcg")) else None for n in self.nights]
        if set(served) == {None}:
            return None
        users = [backtest_users(night) for night in self.nights]
        rivals = [baseline(night).ndcg for night in self.nights]
        traces = [
            self._line("Served model", served, users, charts.ACCENT, ".3f"),
            self._line("Baseline", rivals, users, charts.AMBER, ".3f"),
        ]
        note = "NDCG on each night's held-out events."
        layout = self._layout(".3~f") | {"showlegend": True}
        return Chart("Backtest quality", note, traces, layout, 300)

    def _hit_rates(self) -> Chart | None:
        rates = [self._hit_rate(night) for night in self.nights]
        if set(rates) == {None}:
            return None
        outcomes = (self.outcomes.get(night.run_id) for night in self.nights)
        users = [outcome.active_users if outcome else None for outcome in outcomes]
        line = self._line("Hit rate", rates, users, charts.ACCENT, ".1%")
        note = "The share of active users who went on to take an item from that night's list."
        return Chart("Hit rate", note, [line], self._layout(".1~%"), 300)

    def _line(
        self,
        name: str,
        values: Sequence[float | None],
        users: Sequence[int | None],
        color: str,
        spec: str,
    ) -> Spec:
        points: list[tuple[float, float | None, str]] = [
            (x, value, f"{moment(night.started_at)}<br>{_kind(night)}, {count(n, 'user')}")
            for x, (night, value, n) in enumerate(zip(self.nights, values, users, strict=True))
        ]
        # A point with no value breaks the line.
        points += [(x - 0.5, None, "") for x in self.breaks]
        across, up, labels = zip(*sorted(points), strict=True)
        hover = charts.hover(f"%{{customdata}}<br>{name}: %{{y:{spec}}}")
        return charts.line(name, across, up, color, customdata=labels, **hover)

    def _layout(self, spec: str) -> Spec:
        """Nights are evenly spaced, so that reruns minutes apart stay as legible as a schedule."""
        size, times = len(self.nights), [night.started_at for night in self.nights]
        is_daily = len({time.date() for time in times}) == size
        dates = [f"{t.day} {t:%b}" + ("" if is_daily else f"<br>{t:%H:%M}") for t in times]
        ticks = list(range(size - 1, -1, -ceil(size / TICKS)))
        rule = {"type": "line", "yref": "paper", "y0": 0, "y1": 1}
        dashed = {"color": charts.GREY, "width": 1, "dash": "dash"}
        top = {"yref": "paper", "y": 1, "yanchor": "bottom", "showarrow": False}
        return {
            "xaxis": {
                "range": [-0.5, size - 0.5],
                "tickvals": ticks,
                "ticktext": [dates[tick] for tick in ticks],
                "showgrid": False,
                "zeroline": False,
            },
            "yaxis": {"rangemode": "tozero", "tickformat": spec},
            "margin": {"t": 34},
            "legend": {"y": 0, "yref": "container"},
            "shapes": [{**rule, "x0": x - 0.5, "x1": x - 0.5, "line": dashed} for x in self.breaks],
            "annotations": [
                {**top, "x": (start + end - 1) / 2, "text": _kind(self.nights[start], "<br>")}
                for start, end in pairwise([0, *self.breaks, size])
                if end - start >= size / TICKS  # a shorter stretch has no room for its name
            ],
        }


def _change(old: RunRecord, new: RunRecord) -> str | None:
    changes = [difference(old, new)]
    if old.served_model != new.served_model:
        changes.append(f"{new.served_model} took over from {old.served_model}")
    return " and ".join(filter(None, changes)) or None


def _kind(night: RunRecord, separator: str = ", ") -> str:
    return f"{night.served_model}{separator}top {top_n(night)}"
