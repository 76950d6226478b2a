"""The top of the report: whether the night published, and whether anyone must act."""

from dataclasses import dataclass
from datetime import timedelta

from nightreel.tasks.report.figures import baseline, metric
from nightreel.tasks.report.subject import Subject
from nightreel.tasks.report.tiles import against_previous
from nightreel.tasks.report.wording import Tone, moment, tone_of
from nightreel.warehouse.health import delivery_fault, problems
from nightreel.warehouse.records import DEMOS, now


@dataclass(frozen=True)
class Notice:
    tone: Tone
    label: str
    text: str
    link: str | None = None  # the section that has more


def headline(subject: Subject) -> tuple[Tone, str]:
    latest = subject.latest
    if latest is None or subject.night is None:
        return "bad" if latest else "plain", "Nothing is served yet"
    if latest.status == "failed":
        return "bad", "The last night failed"
    if latest.status == "unchanged":
        return "good", "Found nothing new"
    done = "Rolled back" if latest.kind == "rollback" else "Published"
    if delivery_fault(subject.home, subject.history):
        return "bad", f"{done}, but not delivered"
    return "warning" if latest.kind == "rollback" else "good", done


def notices(subject: Subject) -> list[Notice]:
    """Gravest first."""
    found = [*_problems(subject), *_warnings(subject)]
    if subject.night and not found:
        found.append(Notice("good", "All is well", "Nothing needs doing."))
    if subject.run.source in DEMOS:
        text = "The source is generated: every user, item and event here is made up."
        found.append(Notice("plain", "Demo data", text))
    return found


def _problems(subject: Subject) -> list[Notice]:
    if subject.last_night is None:
        return []
    # The page cannot know when it will be read, so its script judges the age.
    faults = problems(subject.home, subject.history, now(), max_age=timedelta.max)
    return [Notice("bad", "Problem", fault, "runs") for fault in faults]


def _warnings(subject: Subject) -> list[Notice]:
    run, served, found = subject.run, subject.served, []
    if served and served.kind == "rollback":
        text = (
            f"On {moment(served.started_at)} a rollback restored the night {run.run_id}, which "
            "this page describes. It holds until the source or the settings change."
        )
        found.append(Notice("warning", "Rolled back", text))
    if subject.night and tone_of((rival := baseline(run)).gain) == "bad":
        text = (
            f"In the backtest, {run.served_model} did clearly worse than {rival.model}. "
            "Check the source, or serve another model."
        )
        found.append(Notice("warning", "Weak lists", text, "leaderboard-night"))
    if subject.night and against_previous(run, subject).tone == "bad":
        text = "The backtest is clearly worse than that of the night before. Check the source."
        found.append(Notice("warning", "Worse than before", text, "past-nights"))
    if subject.night and run.evaluations and metric(run, "ndcg") is None:
        text = "No user had events both before and after the cutoff, so the lists are untested."
        found.append(Notice("warning", "Untested lists", text))
    gains = (figure for figure in run.shelf_evaluations if figure.metric == "served_gain")
    if weak := dict.fromkeys(gain.shelf for gain in gains if tone_of(gain) == "bad"):
        text = (
            f"In the backtest, a simple baseline filled these clearly better: {', '.join(weak)}. "
            "Consider serving another model."
        )
        found.append(Notice("warning", "Weak shelves", text, "shelves"))
    runs = [run, subject.latest] if subject.latest else [run]
    warnings = dict.fromkeys(warning for one in runs for warning in one.warnings)
    return found + [Notice("warning", "Warning", warning) for warning in warnings]
