"""The options that several commands share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter, validators

from nightreel.warehouse.home import DEFAULT_HOME, Home

if TYPE_CHECKING:
    from nightreel.tasks.config.settings import Settings

Format = Literal["table", "json", "csv"]
Source = Annotated[
    str,
    Parameter(help="A file, a folder, a database or bucket URL, demo, demo-shop, or ml-1m."),
]
Count = Annotated[int, Parameter(validator=validators.Number(gte=1))]
Hours = Annotated[float, Parameter(validator=validators.Number(gte=0))]


@Parameter(name="*")
@dataclass(kw_only=True)
class InHome:
    home: Path = Path(DEFAULT_HOME)
    """The folder of the warehouse and its history."""

    def open(self) -> Home:
        return Home.at(self.home)

    def home_arguments(self) -> list[str]:
        """What a further command needs in order to use the same home."""
        return [] if self.home == Path(DEFAULT_HOME) else ["--home", str(self.home)]


@Parameter(name="*")
@dataclass(kw_only=True)
class Reading(InHome):
    format: Format = "table"
    """How to print the result."""


@Parameter(name="*")
@dataclass(kw_only=True)
class Configured(Reading):
    config: Path | None = None
    """A TOML file of settings."""
    set: Annotated[list[str], Parameter(json_list=False, show_default=False)] = field(
        default_factory=list
    )
    """KEY=VALUE, repeatable; `nightreel settings` lists the keys."""


@Parameter(name="*")
@dataclass(kw_only=True)
class Running(Configured):
    models: str | None = None
    """Models separated by commas; `nightreel models` lists them."""
    top_n: int | None = None
    """The length of each list; 10 unless set."""
    verbose: bool = False
    """Show every stage, Prefect's own log, and tracebacks."""

    def flow_parameters(self) -> dict[str, Any]:
        """These options as the nightly flow takes them."""
        return {
            "home": str(self.open().root),
            "config": self.config and str(self.config.expanduser().absolute()),
            "models": self.models,
            "top_n": self.top_n,
            "overrides": self.set,
        }

    def checked_settings(self, source: str, *overrides: str) -> "Settings":
        """Find every mistake that can be found before a server starts or a file is touched."""
        from nightreel.tasks.config.loading import load_settings
        from nightreel.tasks.ingest.locate import check_source
        from nightreel.tasks.lists.policy import Policy

        given = [*self.set, *overrides]
        settings = load_settings(self.config, given, models=self.models, top_n=self.top_n)
        Policy.read(settings)
        # In a home that is in use, a damaged source is a failed run, which `status` must see.
        if not (self.open().marker.exists() and source and Path(source).exists()):
            check_source(source, settings.input)
        return settings
