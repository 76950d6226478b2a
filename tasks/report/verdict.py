"""The top of the report: what needs attention, and how the served lists compare."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from nightreel.tasks.report.subject import Subject, ndcg_name, served_ndcg
from nightreel.tasks.report.wording import MISSING, count, figure, interval, moment
from nightreel.warehouse.health import problems
from nightreel.warehouse.records import Estimate, RunRecord, now

Tone = Literal["good", "plain", "warning", "bad"]


@dataclass(frozen=True)
class Notice:
    tone: Tone
    label: str
    text: str


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    detail: str
    tone: Tone = "plain"


def notices(subject: Subject) -> list[Notice]:
    """Gravest first."""
    run, served, found = subject.run, subject.served, []
    if any(r.kind == "night" and r.status != "running" for r in subject.history):
        # A page cannot know when it will be read, so its age is left to `status`.
        faults = problems(subject.home, subject.history, now(), max_age=timedelta.max)
        found += [Notice("bad", "Problem", fault) for fault in faults]
    failures = run.failed_models.items()
    found += [Notice("bad", "Failed model", f"{name}: {cause}") for name, cause in failures]
    if served and served.kind == "rollback":
        text = f"On {moment(served.started_at)} a rollback restored the night {run.run_id}."
        found.append(Notice("warning", "Rolled back", f"{text} This page describes that night."))
    for warning in run.warnings:
        if not any(name in warning and warning.endswith(cause) for name, cause in failures):
            found.append(Notice("warning", "Warning", warning))
    if run.source == "demo":
        text = "The source is the generated demo: every film, user and rating here is made up."
        found.append(Notice("plain", "Demo data", text))
    return found


def tiles(subject: Subject) -> list[Tile]:
    if (night := subject.night) is None:
        return []
    earlier = [other for other in subject.comparable_nights() if other.run_id < night.run_id]
    return [
        _quality(night),
        _against_popularity(night),
        _against_last_night(night, earlier[-1] if earlier else None),
        _outcome(night),
    ]


def _quality(night: RunRecord) -> Tile:
    label, ndcg = f"Backtest {ndcg_name(night)}", served_ndcg(night)
    if ndcg is None:
        return Tile(label, MISSING, "No held-out row could judge the lists.")
    if ndcg.low is None:
        return Tile(label, figure(ndcg.value), "From one user, so there is no interval.")
    return Tile(label, figure(ndcg.value), f"95% interval {interval(ndcg)}, on held-out rows.")


def _against_popularity(night: RunRecord) -> Tile:
    label, gain, popular = "Against popularity", night.gain_over_popular, night.popular_ndcg
    if night.served_model == "popular":
        return Tile(label, "Same", "The most popular items are what is served.")
    if gain is None or popular is None:
        return Tile(label, MISSING, "There is no backtest to compare them on.")
    value = figure(gain.value / popular, "+.0%") if popular else figure(gain.value, "+.3f")
    tone = _tone(gain, Estimate(value=0, low=0, high=0))
    detail = f"The most popular items score {figure(popular)}. {_judgement(tone)}"
    return Tile(label, value, detail, tone)


def _against_last_night(night: RunRecord, before: RunRecord | None) -> Tile:
    label = "Against last night"
    if before is None:
        return Tile(label, MISSING, "This is the first night of this source.")
    new, old = served_ndcg(night), served_ndcg(before)
    if new is None or old is None:
        return Tile(label, MISSING, "One of the two nights had no backtest.")
    if ndcg_name(night) != ndcg_name(before):
        return Tile(label, MISSING, "The lists had another length, so the scores do not compare.")
    tone = _tone(new, old)
    detail = f"It served {before.served_model}, at {figure(old.value)}. {_judgement(tone)}"
    return Tile(label, figure(new.value - old.value, "+z.3f"), detail, tone)


def _outcome(night: RunRecord) -> Tile:
    label, outcome = "Real hit rate", night.outcome
    if outcome is None:
        return Tile(label, MISSING, "Known from the next night, once users have met their lists.")
    if not outcome.active_users:
        return Tile(label, MISSING, "Nobody with a list has rated anything new.")
    active = count(outcome.active_users, "active user")
    detail = f"{outcome.hit_users:,} of {active} rated something on their previous list."
    return Tile(label, figure(outcome.hit_users / outcome.active_users, ".0%"), detail)


def _tone(ours: Estimate, theirs: Estimate) -> Tone:
    """Good or bad only where the intervals do not overlap."""
    if ours.low is None or ours.high is None or theirs.low is None or theirs.high is None:
        return "plain"
    return "good" if ours.low > theirs.high else "bad" if ours.high < theirs.low else "plain"


def _judgement(tone: Tone) -> str:
    beyond_noise = {"good": "The gain is beyond noise.", "bad": "The loss is beyond noise."}
    return beyond_noise.get(tone, "The gap is within noise.")
