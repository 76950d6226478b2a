"""Which runs a report is about."""

from dataclasses import dataclass

from nightreel.warehouse.errors import NightreelError
from nightreel.warehouse.history import being_served, published_nights, read_history, served_night
from nightreel.warehouse.home import Home
from nightreel.warehouse.records import Estimate, RunRecord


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

    def comparable_nights(self) -> list[RunRecord]:
        """The published nights of the served audience, whatever its file was called."""
        nights = published_nights(self.history)
        source_of = {night.run_id: night.source for night in nights}
        sources = {self.night.source} if self.night else set()
        for night in reversed(nights):
            if night.source in sources and night.outcome:  # only the same audience has an outcome
                sources.add(source_of.get(night.outcome.served_run_id))
        return [night for night in nights if night.source in sources]


def served_ndcg(night: RunRecord) -> Estimate | None:
    wanted = (night.served_model, "ndcg")
    return next((e for e in night.evaluations if (e.model, e.metric) == wanted), None)


def ndcg_name(run: RunRecord) -> str:
    return f"NDCG@{run.settings['top_n']}"
