"""Charts with one point per night."""

from collections.abc import Sequence
from math import ceil

from nightreel.tasks.report import charts
from nightreel.tasks.report.charts import Chart, Spec
from nightreel.tasks.report.subject import Subject, served_ndcg
from nightreel.warehouse.records import RunRecord

SHOWN_NIGHTS = 60
TICKS = 4  # as many as fit on a phone


def past_charts(subject: Subject) -> list[Chart]:
    nights = _nights(subject)
    return [chart for chart in (_backtests(nights), _outcomes(nights)) if chart]


def growth_chart(subject: Subject) -> Chart | None:
    nights = _nights(subject)
    if not nights:
        return None
    rows = _series("Rows", nights, [n.source_read.rows for n in nights], charts.ACCENT, ",")
    note = "Accepted rows on each night."
    return Chart("Size of the source", note, [rows], _layout(nights, ",d") | {"showlegend": False})


def _nights(subject: Subject) -> list[RunRecord]:
    """None until there are two to compare."""
    nights = subject.comparable_nights()[-SHOWN_NIGHTS:]
    return nights if len(nights) > 1 else []


def _backtests(nights: list[RunRecord]) -> Chart | None:
    served = [served_ndcg(night) for night in nights]
    if not any(served):
        return None
    bounded = [(x, e) for x, e in enumerate(served) if e and e.low is not None]
    band = {
        "x": [x for x, _ in bounded + bounded[::-1]],
        "y": [e.high for _, e in bounded] + [e.low for _, e in reversed(bounded)],
        "mode": "none",
        "fill": "toself",
        "fillcolor": charts.TINT,
        "hoverinfo": "skip",
        "showlegend": False,
    }
    values = [e.value if e else None for e in served]
    traces = [
        band,
        _series("Served model", nights, values, charts.ACCENT, ".3f"),
        _series("Popularity", nights, [n.popular_ndcg for n in nights], charts.AMBER, ".3f"),
    ]
    note = "NDCG on each night's held-out rows, with its 95% interval."
    return Chart("Backtest quality", note, traces, _layout(nights, ".3~f"), 300)


def _outcomes(nights: list[RunRecord]) -> Chart | None:
    outcomes = [night.outcome for night in nights]
    if not any(outcomes):
        return None
    hit = [o.hit_users / o.active_users if o and o.active_users else None for o in outcomes]
    changed = [o.changed_share if o else None for o in outcomes]
    traces = [
        _series("Hit rate", nights, hit, charts.ACCENT, ".1%"),
        _series("Lists changed", nights, changed, charts.GREY, ".1%"),
    ]
    note = "Active users who rated something on their list, and rows that were new."
    return Chart("What really happened", note, traces, _layout(nights, ".1~%"), 300)


def _series(
    name: str, nights: list[RunRecord], values: Sequence[float | None], color: str, spec: str
) -> Spec:
    labels = [
        f"{label}, serving {night.served_model}"
        for label, night in zip(_labels(nights), nights, strict=True)
    ]
    hover = charts.hover(f"%{{customdata}}<br>{name}: %{{y:{spec}}}")
    return charts.line(name, list(range(len(nights))), values, color, customdata=labels, **hover)


def _layout(nights: list[RunRecord], spec: str) -> Spec:
    """Nights are evenly spaced, so that reruns minutes apart stay as legible as a schedule."""
    labels = _labels(nights)
    ticks = list(range(len(nights) - 1, -1, -ceil(len(nights) / TICKS)))
    return {
        "showlegend": True,
        "xaxis": {
            "tickvals": ticks,
            "ticktext": [labels[tick].replace(", ", "<br>") for tick in ticks],
            "showgrid": False,
            "zeroline": False,
        },
        "yaxis": {"rangemode": "tozero", "tickformat": spec},
    }


def _labels(nights: list[RunRecord]) -> list[str]:
    """Dates, with times if two nights share a date."""
    times = [night.started_at for night in nights]
    is_daily = len({time.date() for time in times}) == len(times)
    return [f"{time.day} {time:%b}" + ("" if is_daily else f", {time:%H:%M}") for time in times]
