"""Which runs a report is about."""

from dataclasses import dataclass

from nightreel.warehouse.errors import NightreelError
from nightreel.warehouse.history import (
    being_served,
    finished_nights,
    published_nights,
    read_history,
    served_night,
)
from nightreel.warehouse.home import Home
from nightreel.warehouse.records import Outcome, RunRecord


@dataclass(frozen=True)
class Subject:
    home: Home
    history: list[RunRecord]
    served: RunRecord | None  # the night or rollback that readers see
    night: RunRecord | None  # the night that made those lists

    @classmethod
    def read(cls, home: Home) -> "Subject":
        history = read_history(home)
        if not history:
            raise NightreelError(
                f"Nothing has run in {home.root}, so there is nothing to report. "
                "Start with `nightreel run SOURCE`, or point --home at another folder."
            )
        return cls(home, history, being_served(history), served_night(history))

    @property
    def run(self) -> RunRecord:
        """The run to describe in detail: the served night, or else the best there is."""
        published = (r for r in reversed(self.history) if r.status == "published")
        return self.night or next(published, self.history[-1])

    @property
    def last_night(self) -> RunRecord | None:
        """The last night that tried to publish, however it ended."""
        return next(reversed(finished_nights(self.history)), None)

    @property
    def latest(self) -> RunRecord | None:
        """That night, or a rollback that came after it."""
        runs = [run for run in (self.last_night, self.served) if run]
        return max(runs, key=lambda run: run.run_id, default=None)

    def maker(self, outcome: Outcome) -> RunRecord | None:
        """The night that made the lists which the outcome measured."""
        return next((run for run in self.history if run.run_id == outcome.served_run_id), None)

    def night_before(self, night: RunRecord) -> RunRecord | None:
        """The night whose lists this one replaced, which after a rollback is not the last one."""
        before = served_night([run for run in self.history if run.run_id < night.run_id])
        return before if before in self.comparable_nights() else None

    def is_rolled_back(self, night: RunRecord) -> bool:
        """Whether a rollback, and not a later night, replaced its lists."""
        later = (run for run in self.history if run.run_id > night.run_id and run.changed_lists)
        return next((run.kind == "rollback" for run in later), False) and night != self.night

    def comparable_nights(self) -> list[RunRecord]:
        """The published nights of the served source, under each name that it has had."""
        nights = published_nights(self.history)
        sources = {self.night.source} if self.night else set()
        for night in reversed(nights):
            # Only a night with the same users as an earlier one has an outcome.
            if night.source in sources and night.outcome and (maker := self.maker(night.outcome)):
                sources.add(maker.source)
        return [night for night in nights if night.source in sources]
