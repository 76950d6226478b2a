"""The signals of each candidate, by name. A new signal needs only an entry here."""

from collections.abc import Sequence
from math import prod

import numpy as np

from nightreel.tasks.models.kernels.parallel import bare_kernel
from nightreel.tasks.models.kernels.simd import LANES, fma, load, padded, row_vectors, splat, total
from nightreel.tasks.models.kernels.sparse import entries
from nightreel.tasks.models.training_set import Floats, Rows, TrainingSet
from nightreel.tasks.rerank.candidates import Candidates
from nightreel.tasks.rerank.pool import SUMS
from nightreel.tasks.rerank.signals.index import Index
from nightreel.tasks.rerank.signals.profiles import LEANINGS, Profiles

Signals = dict[str, Floats]  # a value for each candidate. A signal that is left out is all 0.

_EMBEDDING_MATCHES = (
    ("taste", "whole"),
    ("taste", "recent"),
    ("taste", "latest"),
    ("taste", "liked"),
    ("audience", "whole"),
    ("audience", "recent"),
    ("admirers", "whole"),
)
_NEVER_OFFERED = 0.05  # keeps the log finite for an item that came after the user left


def signals_of(train: TrainingSet, index: Index, profiles: Profiles, found: Candidates) -> Signals:
    item, counts, is_own = found.item_idx.astype(np.intp), np.diff(found.indptr), found.pair >= 0
    signals = {name: values.take(item) for name, values in index.items.items()}
    signals |= {name: values[found.rows].repeat(counts) for name, values in profiles.traits.items()}
    if is_own.any():
        signals |= {name: values.take(found.pair) * is_own for name, values in profiles.own.items()}

    signals["related"] = np.log(found.relatedness + 0.1)
    for lane, (table, view) in enumerate(SUMS):
        # Like a log for large sums, but defined for those at or below 0.
        signals[f"{table}, {view}"] = np.arcsinh((3 if view == "liked" else 10) * found.sums[lane])
        if view == "whole":
            peaks = found.peaks[:, lane].repeat(counts)
            signals[f"{table}, unscaled"] = np.log(found.sums[lane].clip(0) * peaks + 0.003) / 2
    for name in LEANINGS:
        signals[f"unusual {name}"] = np.abs(signals[name] - signals[f"user's {name}"])

    # How often the user would have picked the item by now, had they followed the crowd.
    offered = dots(profiles.periods, index.period_shares, found)
    signals["passed over"] = np.log(offered + _NEVER_OFFERED) * ~is_own
    for side, view in _EMBEDDING_MATCHES:
        match = dots(profiles.vectors[view], getattr(index.embeddings, side), found)
        signals[f"{side} match, {view}"] = 4 * match
    if len(train.attributes.indices):
        for view in ("whole", "latest", "liked"):
            match = word_match(train.attributes, index.tokens, profiles, view, found)
            signals[f"words, {view}"] = 4 * match
    return signals


def count_candidates(signals: Signals) -> int:
    return len(signals["related"])


def as_matrix(signals: Signals, names: Sequence[str], width: int | None = None) -> Floats:
    """Names x candidates, with columns of zeros added up to `width`."""
    size = count_candidates(signals)
    shape = len(names), width or size
    matrix = padded(1, prod(shape))[0, : prod(shape)].reshape(shape)  # starts on a cache line
    for row, name in zip(matrix, names, strict=True):
        row[:size] = signals.get(name, 0)
    return matrix


def dots(by_row: Floats, by_item: Floats, found: Candidates) -> Floats:
    """For each candidate, the product of its user's vector and its item's.

    Their length is a multiple of LANES.
    """
    out = Rows(found.indptr, found.item_idx, np.empty(len(found.item_idx), np.float32))
    _dot(by_row[found.rows], by_item, row_vectors(by_item), out)
    return out.values


@bare_kernel
def _dot(by_row: Floats, by_item: Floats, vectors: tuple[int, ...], out: Rows) -> None:
    width = len(vectors) * LANES
    for row in range(len(by_row)):
        for candidate in entries(out, row):
            dot, item = splat(0), out.indices[candidate]
            for at in vectors:
                dot = fma(load(by_row, row * width + at), load(by_item, item * width + at), dot)
            out.values[candidate] = total(dot)


def word_match(
    attributes: Rows, tokens: int, profiles: Profiles, view: str, found: Candidates
) -> Floats:
    """The cosine between each candidate's tokens and the sum of those of the user's items."""
    history = profiles.history.rows(profiles.views[view])
    history = history._replace(indptr=history.indptr[found.rows.start : found.rows.stop + 1])
    out = Rows(found.indptr, found.item_idx, np.zeros(len(found.item_idx), np.float32))
    _match(history, attributes, np.zeros(tokens, np.float32), out)
    return out.values


@bare_kernel
def _match(history: Rows, attributes: Rows, profile: Floats, out: Rows) -> None:
    for row in range(len(out.indptr) - 1):
        squares = 0.0
        for pair in entries(history, row):
            for entry in entries(attributes, history.indices[pair]):
                token = np.uint32(attributes.indices[entry])
                added = history.values[pair] * attributes.values[entry]
                squares += added * (2 * profile[token] + added)
                profile[token] += added
        length = np.sqrt(max(squares, 1e-9))
        for candidate in entries(out, row):
            dot = np.float32(0)
            for entry in entries(attributes, out.indices[candidate]):
                dot += profile[np.uint32(attributes.indices[entry])] * attributes.values[entry]
            out.values[candidate] = dot / length
        for pair in entries(history, row):
            for entry in entries(attributes, history.indices[pair]):
                profile[np.uint32(attributes.indices[entry])] = 0
