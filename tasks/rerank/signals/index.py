"""All that the blend computes once for a window, whichever users and lists it then ranks."""

from dataclasses import dataclass

import numpy as np

from nightreel.tasks.models.kernels.parallel import alongside
from nightreel.tasks.models.kernels.selection import strongest
from nightreel.tasks.models.kernels.sparse import count_tokens, scale_rows, transpose
from nightreel.tasks.models.training_set import Floats, Indices, Offsets, Rows, TrainingSet
from nightreel.tasks.rerank.signals import links
from nightreel.tasks.rerank.signals.ease_links import ease_links
from nightreel.tasks.rerank.signals.embeddings import Embeddings, embed
from nightreel.tasks.rerank.signals.history import Clock, History, history_of, kind_weights
from nightreel.tasks.rerank.signals.items import TRENDS, item_signals

_LINKS = {"ease": 300, "neighbors": 100, "succession": 100, "same words": 40}  # per item
# Following links is most of the cost of ranking, and the weakest ones change few lists.
# So beyond this many pairs the links get fewer, down to a share of them.
_PAIRS_WITH_ALL_LINKS, _LEAST_LINK_SHARE = 1_200_000, 0.4
_PERIODS = 16
_USER_HALF_LIFE = 0.1  # on the Clock
_USERS_PER_ITEM = 100
_ITEMS_PER_USER = 50


@dataclass(frozen=True)
class Index:
    clock: Clock
    kinds: tuple[str, ...]
    kind_weights: Floats
    items: dict[str, Floats]  # by signal
    trend: Floats  # by item: how many items it leads, going by its best rank in any trend
    rise: Floats  # by item: its recent pairs, against the root of all its pairs
    period_shares: Floats  # items x periods: the item's share of the period's pairs
    embeddings: Embeddings
    links: dict[str, Rows]  # by name, items x items
    tokens: int  # in the items' attributes
    item_users: Rows  # each item's newest users, among whom similar users are sought
    user_items: Rows  # each user's newest items
    user_scale: Floats  # keeps users with long histories from being similar to everyone
    longest_history: int


def build_index(train: TrainingSet) -> Index:
    clock, by_kind, count = Clock.of(train), kind_weights(train), train.shape.items
    history = history_of(train, np.arange(train.shape.users, dtype=np.int32), clock, by_kind)
    share = np.clip(_PAIRS_WITH_ALL_LINKS / train.shape.ratings, _LEAST_LINK_SHARE, 1)
    kept = {name: round(share * most) for name, most in _LINKS.items()}
    with (
        alongside(lambda: item_signals(train, history, clock)) as wait_for_items,
        alongside(lambda: embed(history, count, train.seed)) as wait_for_embeddings,
    ):
        by_users = {
            "ease": ease_links(history, count, kept["ease"]),
            "neighbors": links.neighbor_links(history, count, kept["neighbors"]),
            "succession": links.succession_links(history, count, kept["succession"]),
        }
        items, embeddings = wait_for_items(), wait_for_embeddings()
    activity = np.exp(items["trend, long"])
    same_words = links.attribute_links(train.attributes, activity, kept["same words"])
    trends = [items[name] for name in (*TRENDS, "returning users, long")]
    best_rank = np.min([_ranks(-trend) for trend in trends], axis=0)
    by_period = count_by_period(history, history.item_idx, count)
    recent = history.rows(np.sqrt(history.recent_weights(_USER_HALF_LIFE, 0.01)))
    item_users = strongest(transpose(recent, count), _USERS_PER_ITEM)
    return Index(
        clock=clock,
        kinds=train.kinds.names,
        kind_weights=by_kind,
        items=items,
        trend=(count - 1 - _ranks(best_rank)).astype(np.float32),
        rise=np.exp((items["trend, short"] + items["trend, medium"] - items["popularity"]) / 2),
        period_shares=by_period / np.maximum(by_period.sum(axis=0), 1),
        embeddings=embeddings,
        links=by_users | {"same words": same_words},
        tokens=count_tokens(train.attributes),
        item_users=scale_rows(item_users, np.exp(-0.25 * items["popularity"])),
        user_items=strongest(recent, _ITEMS_PER_USER),
        user_scale=(history.lengths**-0.5).astype(np.float32),
        longest_history=int(history.lengths.max()),
    )


def count_by_period(history: History, row: Indices, rows: int) -> Floats:
    """Rows x periods, where each pair belongs to its `row`. Newer periods are shorter."""
    period = np.minimum(np.sqrt(history.age) * _PERIODS, _PERIODS - 1).astype(np.int64)
    counts = np.bincount(period + np.int64(_PERIODS) * row, minlength=rows * _PERIODS)
    return counts.reshape(rows, _PERIODS).astype(np.float32)


def _ranks(values: Floats) -> Offsets:
    """From 0 for the smallest. Ties go to the earlier one."""
    return np.argsort(np.argsort(values, kind="stable"))
