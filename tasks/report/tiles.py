"""The four figures that say whether the served lists are good."""

from dataclasses import dataclass

from nightreel.tasks.report.figures import (
    backtest_users,
    baseline,
    difference,
    metric,
    ndcg_name,
    top_n,
)
from nightreel.tasks.report.subject import Subject
from nightreel.tasks.report.wording import (
    MISSING,
    Tone,
    count,
    figure,
    interval,
    judgement,
    moment,
    tone_of,
)
from nightreel.warehouse.records import Estimate, RunRecord


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    detail: str
    tone: Tone = "plain"


def tiles(subject: Subject) -> list[Tile]:
    if (night := subject.night) is None:
        return []
    return [
        _quality(night),
        _against_baseline(night),
        against_previous(night, subject),
        _hit_rate(night, subject),
    ]


def _quality(night: RunRecord) -> Tile:
    label, ndcg = f"Backtest {ndcg_name(night)}", metric(night, "ndcg")
    if ndcg is None:
        return Tile(label, MISSING, "No held-out event could judge the lists.")
    detail = f"Over {count(backtest_users(night), 'user')}."
    if ndcg.low is not None:
        detail += f" 95% interval {interval(ndcg)}."
    return Tile(label, figure(ndcg.value), detail)


def _against_baseline(night: RunRecord) -> Tile:
    model, ndcg, gain = baseline(night)
    label = f"Against {model}"
    if night.served_model == model:
        return Tile(label, "Same", "This baseline is what is served.")
    if gain is None or ndcg is None:
        return Tile(label, MISSING, "There is no backtest to compare them on.")
    value = figure(gain.value / ndcg, "+z,.0%") if ndcg else figure(gain.value, "+z.3f")
    detail = f"{judgement(gain)}: {model} scores {figure(ndcg)}."
    if gain.low is not None:
        points = figure(gain.value, "+z.3f")
        detail += f" The gain in NDCG is {points}, with a 95% interval of {interval(gain, '+.3f')}."
    return Tile(label, value, detail, tone_of(gain))


def against_previous(night: RunRecord, subject: Subject) -> Tile:
    label, before = "Against the night before", subject.night_before(night)
    if before is None:
        return Tile(label, MISSING, "This is the first night of this source.")
    new, old = metric(night, "ndcg"), metric(before, "ndcg")
    if new is None or old is None:
        return Tile(label, MISSING, "One of the two nights had no backtest.")
    if changed := difference(before, night):
        return Tile(label, MISSING, f"The scores do not compare, because {changed}.")
    if new == old:
        return Tile(label, "Same", "The backtest gave the same result on both nights.")
    change = _change(old, new)
    detail = (
        f"{judgement(change)}: {before.served_model} scored {figure(old.value)} "
        f"over {count(backtest_users(before), 'user')}."
    )
    return Tile(label, figure(change.value, "+z.3f"), detail, tone_of(change))


def _change(old: Estimate, new: Estimate) -> Estimate:
    """Its interval leaves out zero only if those of the two nights do not overlap."""
    if old.low is None or old.high is None or new.low is None or new.high is None:
        return Estimate(value=new.value - old.value)
    return Estimate(value=new.value - old.value, low=new.low - old.high, high=new.high - old.low)


def _hit_rate(night: RunRecord, subject: Subject) -> Tile:
    """A night measures the lists that were served before it, so those get the credit."""
    label, outcome = "Hit rate of the previous lists", night.outcome
    maker = subject.maker(outcome) if outcome else None
    if outcome is None or maker is None:
        return Tile(label, MISSING, "Known from the next night, once users have seen their lists.")
    if not outcome.active_users:
        return Tile(label, MISSING, "Nobody with a list has been active since.")
    detail = (
        f"{outcome.hit_users:,} of {count(outcome.active_users, 'active user')} took one of the "
        f"{top_n(maker)} items that {maker.served_model} listed on {moment(maker.started_at)}."
    )
    return Tile(label, figure(outcome.hit_users / outcome.active_users, ".1%"), detail)
