"""Scoring items with no events by their attributes.

Such an item's popularity is predicted from its tokens. Its score for a user is a sum over the items
that they liked: the square of (the cosine of the two items' tokens times that popularity to the
power 2/3). Squaring lets one close match count for more than several loose ones.
"""

import numpy as np
from scipy.sparse.linalg import lsqr

from nightreel.tasks.models.eligibility import Eligibility, all_but
from nightreel.tasks.models.kernels.neighbors import SparseProduct
from nightreel.tasks.models.kernels.selection import best_postings
from nightreel.tasks.models.kernels.sparse import (
    count_tokens,
    keep_entries,
    listed_rows,
    take_rows,
    to_scipy,
    with_empty_rows,
)
from nightreel.tasks.models.ranker import Lists, top_n
from nightreel.tasks.models.training_set import Doubles, Floats, Indices, Rows, TrainingSet
from nightreel.tasks.windows.attributes import read_attributes
from nightreel.tasks.windows.window import TrainingFiles

_RIDGE_PENALTY = 4.0
_ITEMS_PER_TOKEN = 500  # a common token, such as a genre, proposes only its best new items
_MATCHES_PER_ITEM = 100
_RECENT_SHARE = 0.15  # a like halves in weight at the age of this share of the pairs
_LEAST_WEIGHT = 0.1


def expected_popularity(attributes: Rows, log_popularity: Doubles) -> Doubles:
    """For the items after those that have a `log_popularity`, by ridge regression on the tokens."""
    tokens, known = to_scipy(attributes, count_tokens(attributes)), len(log_popularity)
    if tokens.shape[0] == known:
        return np.empty(0)
    mean = log_popularity.mean()
    weights = lsqr(tokens[:known], log_popularity - mean, damp=np.sqrt(_RIDGE_PENALTY))[0]
    return np.exp(mean + tokens[known:] @ weights)


def rank_new_items(
    training: TrainingFiles, popularity: Floats, users: Indices, eligible: Eligibility, n: int
) -> Lists:
    """Each user's best `n` eligible items, among those whose `popularity` is above zero."""
    train, attributes = training.load(), read_attributes(training.attributes)
    likes = take_rows(_recent_likes(train, len(eligible.group)), users)
    liked, column = np.unique(likes.indices, return_inverse=True)
    postings = best_postings(attributes, popularity ** (2 / 3), _ITEMS_PER_TOKEN)
    anything = all_but(Rows(np.zeros_like(attributes.indptr), *likes[1:]), len(popularity))
    matches = top_n(SparseProduct(attributes, postings), liked, anything, max(n, _MATCHES_PER_ITEM))
    scorer = SparseProduct(
        likes._replace(indices=column.astype(np.int32)),
        listed_rows(matches.item_idx, matches.score**2),
    )
    of_users = eligible._replace(
        group=eligible.group[users], history=take_rows(eligible.history, users)
    )
    return top_n(scorer, np.arange(len(users), dtype=np.int32), of_users, n)


def _recent_likes(train: TrainingSet, users: int) -> Rows:
    """Users x liked items, weighted by how recent each is. Users with no events get empty rows."""
    weight, ages = np.ones(train.shape.ratings, np.float32), train.age_days
    if ages is not None and ages.any():
        weight = _LEAST_WEIGHT + np.exp2(-ages / np.quantile(ages[ages > 0], _RECENT_SHARE))
    pairs = train.by_user._replace(values=weight.astype(np.float32))
    return with_empty_rows(keep_entries(pairs, train.pairs.is_liked), users)
