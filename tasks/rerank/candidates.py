"""The first stage: for each list, the eligible items that lead in any of a few cheap scores."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nightreel.tasks.models.eligibility import Eligibility
from nightreel.tasks.models.kernels.parallel import inlined, kernel
from nightreel.tasks.models.kernels.selection import largest
from nightreel.tasks.models.kernels.sparse import entries
from nightreel.tasks.models.top_n import mark_history
from nightreel.tasks.models.training_set import Doubles, Flags, Floats, Indices, Offsets, Rows
from nightreel.tasks.rerank.contract import Request
from nightreel.tasks.rerank.pool import Pool, pools
from nightreel.tasks.rerank.signals.index import Index
from nightreel.tasks.rerank.signals.profiles import Profiles


class Quotas(NamedTuple):
    """How many candidates each cheap score proposes to a user."""

    related: int  # new items with the strongest links from the user's history
    rising: int  # the same, times how fast the item is rising
    trending: int
    own: int  # the items that the user has met most, and most lately


# The later requests also get the first one's candidates, so they need few of their own.
# `related` is the largest for new items, and grows with a list's depth, as `own` does.
_FIRST = Quotas(related=70, rising=60, trending=70, own=100)
_LATER = Quotas(related=10, rising=7, trending=6, own=15)
# A long history leads to many items that are about as likely, so its quotas are multiplied:
# by 2 at this length, by 3 at twice this length, and so on up to a limit.
_LONG_HISTORY, _MOST_TIMES = 40, 5


class Candidates(NamedTuple):
    """The candidates of some users, for all lists together."""

    rows: slice  # of the Profiles
    indptr: Offsets
    item_idx: Indices
    pair: Offsets  # a position in the Profiles' history, or -1 for an item new to the user
    sums: Floats  # SUMS x candidates
    peaks: Floats  # users x SUMS
    relatedness: Floats
    is_for_first: Flags  # the first request proposed it


class Search(NamedTuple):
    """How candidates are found for one request."""

    eligible: Eligibility
    quotas: Quotas
    trending: Rows  # by group: its allowed items by trend, enough to fill any user's list


class _Scores(NamedTuple):
    """What the cheap scores need, beside the pool."""

    own: Rows  # users x their own items
    times: Doubles  # by user: what their quotas are multiplied by
    rise: Floats  # by item
    trend: Floats  # by item


def plan_searches(index: Index, requests: Sequence[Request]) -> list[Search]:
    searches, by_trend = [], np.argsort(-index.trend).astype(np.int32)
    for number, (eligible, depth) in enumerate(requests):
        quotas = _LATER if number else _FIRST
        quotas = quotas._replace(related=max(quotas.related, depth), own=max(quotas.own, depth))
        longest = np.diff(eligible.history.indptr).max() + index.longest_history
        most = 0 if eligible.is_within_history else _MOST_TIMES * quotas.related + longest
        by_group = [by_trend[allowed[by_trend]][:most].copy() for allowed in eligible.allowed]
        items = np.concatenate(by_group)
        trending = Rows(np.cumsum([0, *map(len, by_group)]), items, index.trend[items])
        searches.append(Search(eligible, quotas, trending))
    return searches


def own_scores(profiles: Profiles) -> Floats:
    return profiles.own["own events, long"] + profiles.own["own visits, recent"]


def find_candidates(
    index: Index, profiles: Profiles, searches: Sequence[Search]
) -> Iterator[Candidates]:
    """A few users at a time, in order."""
    users, own = profiles.users, profiles.history.rows(own_scores(profiles))
    in_history = np.zeros(len(index.trend), np.bool_)
    times = np.minimum(1 + profiles.history.lengths / _LONG_HISTORY, _MOST_TIMES)
    trending = np.hstack([_trending(search, users, own, times, in_history) for search in searches])
    for rows, pool in pools(index, profiles, trending):
        first_pair = own.indptr[rows.start : rows.stop + 1]
        scores = _Scores(own._replace(indptr=first_pair), times[rows], index.rise, index.trend)
        chosen = np.zeros(len(pool.item_idx), np.bool_)
        _choose(pool, users[rows], searches[0], scores, in_history, chosen)
        is_for_first = chosen.copy()
        for search in searches[1:]:
            _choose(pool, users[rows], search, scores, in_history, chosen)

        entry = np.flatnonzero(chosen)
        indptr = np.searchsorted(entry, pool.indptr)
        pair = entry + np.repeat(first_pair[:-1] - pool.indptr[:-1], np.diff(indptr))
        pair[pair >= np.repeat(first_pair[1:], np.diff(indptr))] = -1
        yield Candidates(
            rows=rows,
            indptr=indptr,
            item_idx=pool.item_idx[entry],
            pair=pair,
            sums=pool.sums.take(entry, axis=0).T.copy(),
            peaks=pool.peaks.copy(),
            relatedness=pool.relatedness[entry],
            is_for_first=is_for_first[entry],
        )


@kernel
def _trending(
    search: Search, users: Indices, own: Rows, times: Doubles, in_history: Flags
) -> Indices:
    """For each user, enough new, eligible items to meet any quota if no link leads anywhere."""
    found = np.full((len(users), int(times.max() * search.quotas.related)), -1, np.int32)
    for row, user in enumerate(users):
        own_items = own.indices[own.indptr[row] : own.indptr[row + 1]]
        in_history[own_items] = True
        mark_history(search.eligible, user, in_history, np.True_)
        size = 0
        for entry in entries(search.trending, search.eligible.group[user]):
            if size == int(times[row] * search.quotas.related):
                break
            if not in_history[search.trending.indices[entry]]:
                found[row, size] = search.trending.indices[entry]
                size += 1
        in_history[own_items] = False
        mark_history(search.eligible, user, in_history, np.False_)
    return found


@kernel
def _choose(
    pool: Pool, users: Indices, search: Search, by: _Scores, in_history: Flags, chosen: Flags
) -> None:
    """Flag the entries of the pool that each cheap score proposes."""
    eligible, quotas, most = search.eligible, search.quotas, len(pool.item_idx) + 1
    found, best = np.empty(most, np.uint32), np.empty(most, np.int32)
    scores = np.empty(most, np.float32)
    for row, user in enumerate(users):
        start, stop = pool.indptr[row], pool.indptr[row + 1]
        length = by.own.indptr[row + 1] - by.own.indptr[row]
        first_new, times = start + length, by.times[row]
        mark_history(eligible, user, in_history, np.True_)
        listed = found[
            : _eligible_entries(pool, start, first_new, eligible, user, in_history, found)
        ]
        for at, entry in enumerate(listed):
            scores[at] = by.own.values[by.own.indptr[row] + entry - start]
        _flag_best(listed, scores, times * quotas.own, best, chosen)

        listed = found[
            : _eligible_entries(pool, first_new, stop, eligible, user, in_history, found)
        ]
        mark_history(eligible, user, in_history, np.False_)
        for at, entry in enumerate(listed):
            scores[at] = pool.relatedness[entry]
        _flag_best(listed, scores, times * quotas.related, best, chosen)
        for at, entry in enumerate(listed):
            scores[at] *= by.rise[np.uint32(pool.item_idx[entry])]
        _flag_best(listed, scores, times * quotas.rising, best, chosen)
        for at, entry in enumerate(listed):
            scores[at] = by.trend[np.uint32(pool.item_idx[entry])]
        _flag_best(listed, scores, times * quotas.trending, best, chosen)


@inlined
def _eligible_entries(
    pool: Pool,
    start: int,
    stop: int,
    eligible: Eligibility,
    user: int,
    in_history: Flags,
    out: Indices,
) -> int:
    """List them in `out`, and count them."""
    allowed, size = eligible.allowed[eligible.group[user]], np.uint64(0)
    for entry in range(np.uint64(start), np.uint64(stop)):
        item = np.uint32(pool.item_idx[entry])
        out[size] = entry
        size += np.uint64(allowed[item] & (in_history[item] == eligible.is_within_history))
    return int(size)


@inlined
def _flag_best(listed: Indices, scores: Floats, count: float, best: Indices, chosen: Flags) -> None:
    for at in best[: largest(scores[: len(listed)], int(count), best)]:
        chosen[listed[at]] = True
