"""What every reranker is: settings, and four steps whose results are stored between tasks."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from nightreel.tasks.models.contract import Recommender
from nightreel.tasks.models.eligibility import Eligibility
from nightreel.tasks.models.ranker import Lists
from nightreel.tasks.models.training_set import Flags, Floats, Indices, TrainingSet

# Late windows end at the newest row, so every night computes them again.
MOST_PAIRS_FOR_LATE_WINDOWS = 2_000_000
_FEWEST_PAIRS_TO_SAVE_WINDOWS = 150_000  # a smaller source needs every window that it can get
_MOST_PAIRS_FOR_FOUR_WINDOWS = 5_000_000  # a larger one has enough users in two


class Request(NamedTuple):
    """One list to rank for."""

    eligible: Eligibility
    depth: int  # items per user


class Targets(NamedTuple):
    """The pairs that users went on to take, of users that the training set knows."""

    user_idx: Indices
    item_idx: Indices  # past the training set's last, for an item that it does not know
    rating: Floats
    is_liked: Flags


class Weights(NamedTuple):
    """What the report shows of what was learned."""

    by_signal: dict[str, float]
    by_kind: dict[str, float]  # of event


class Reranker(Recommender):
    """Orders candidates, having learned from what users went on to take in earlier windows.

    It learns apart for each value of `repeats` among a night's lists. Every step gives the same
    result on any number of threads.
    """

    windows: Annotated[int, Field(ge=0, le=20)] | None = None
    """Windows before the backtest to learn from. Unset, 2 or 4, by the size of the source."""
    window_fraction: Annotated[float, Field(gt=0, le=0.2)] = 0.025
    """The share of the training rows in each of those windows."""

    def window_count(self, pairs: int) -> int:
        """Windows before the backtest. The late ones, where there are any, replace two of them."""
        if self.windows is not None:
            return self.windows
        is_replaced = _FEWEST_PAIRS_TO_SAVE_WINDOWS < pairs <= MOST_PAIRS_FOR_LATE_WINDOWS
        return 2 if is_replaced or pairs > _MOST_PAIRS_FOR_FOUR_WINDOWS else 4

    @abstractmethod
    def index(self, train: TrainingSet) -> Any:
        """Whatever `sample` and `rank` need to know of a window, whichever the users and lists."""

    @abstractmethod
    def sample(
        self, train: TrainingSet, index: Any, eligible: Eligibility, targets: Targets
    ) -> Any:
        """Training examples from one window. There may be no targets."""

    @abstractmethod
    def learn(self, samples: Sequence[Any], seed: int) -> Any:
        """What `samples` teach, oldest first. There may be none."""

    @abstractmethod
    def rank(
        self,
        train: TrainingSet,
        index: Any,
        learned: Any,
        users: Indices,
        requests: Sequence[Request],
    ) -> list[Lists]:
        """For each request, each user's best eligible items: `depth` of them, or all there are.

        The first request's items do not depend on the other requests.
        """

    def weights(self, index: Any, learned: Any) -> Weights:
        return Weights({}, {})
