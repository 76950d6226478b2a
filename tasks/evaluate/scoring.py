"""Judging lists and predicted ratings by a window's held-out pairs."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from pydantic import BaseModel

from nightreel.tasks.evaluate.metrics import (
    clipped,
    mean_estimate,
    pooled_metrics,
    ranking_metrics,
    rating_metrics,
)
from nightreel.tasks.lists.fallback import Fallback
from nightreel.tasks.lists.fill import ListFiller, read_filled
from nightreel.tasks.lists.rules import AppliedRules, Histories
from nightreel.tasks.lists.specs import MAIN, ListSpec
from nightreel.tasks.models.training_set import Floats, Indices, Pairs
from nightreel.tasks.store import Job
from nightreel.tasks.train.fit import load_fitted
from nightreel.tasks.train.rank import read_lists
from nightreel.tasks.windows.window import HeldOut, Window
from nightreel.warehouse.records import Estimate, Evaluation


class Scores(BaseModel):
    """One list on one window. A metric that no held-out pair speaks to is absent."""

    metrics: dict[str, Estimate] = {}
    ndcg_by_user: list[float] = []

    @classmethod
    def load(cls, folder: Path) -> "Scores":
        return cls.model_validate_json((folder / "scores.json").read_bytes())

    def save(self, folder: Path) -> None:
        (folder / "scores.json").write_text(self.model_dump_json())

    def add(self, **figures: float) -> None:
        self.metrics |= {name: Estimate(value=value) for name, value in figures.items()}


def score_model(
    job: Job, window: Path, spec: ListSpec, blocks: Sequence[Path], predictor: Path | None
) -> None:
    """Score a model's own main lists, and its predicted ratings if it makes any."""
    rows = Window(window)
    lists = read_lists(blocks, MAIN, spec.top_n).item_idx
    scores = score_lists(rows, lists, rows.held_out.targets(spec.repeats))
    if predictor:
        rated = rows.held_out.where(rows.held_out.is_first_rating)
        predicted, is_new = predict(rows, predictor, rated), rated.user_idx >= rows.shape.users
        for part, suffix in ((~is_new, ""), (is_new, "_new_users")):
            if part.any():
                found = rating_metrics(predicted[part], rated.rating[part], rated.user_idx[part])
                scores.metrics |= {metric + suffix: value for metric, value in found.items()}
    scores.save(job.out)


def score_shelf(job: Job, window: Path, rules: Path, filled: Path, shelf: str) -> None:
    """Score a filled shelf by those held-out pairs that it was allowed to hold."""
    rows, applied = Window(window), AppliedRules.load(rules)
    targets = rows.held_out.targets(applied.lists[shelf].spec.repeats)
    known = targets.where(
        (targets.user_idx < rows.shape.users) & (targets.item_idx < rows.shape.items)
    )
    is_allowed = applied.lists[shelf].allowed[applied.group[known.user_idx], known.item_idx]
    score_lists(rows, read_filled(filled, shelf).item_idx, known.where(is_allowed)).save(job.out)


def score_newcomers(job: Job, window: Path, rules: Path, fallback: Path) -> None:
    """What is the same for every model: how much is new, and how the fallback serves strangers."""
    rows, applied, scores = Window(window), AppliedRules.load(rules), Scores()
    spec = applied.lists[MAIN].spec
    targets = rows.held_out.targets(spec.repeats)
    new = targets.where(targets.user_idx >= rows.shape.users)
    strangers, row = np.unique(new.user_idx, return_inverse=True)
    if len(strangers):
        filler = ListFiller(applied, MAIN, Histories.of(rows), Fallback.load(fallback))
        lists = np.repeat(filler.for_stranger().item_idx[:, : spec.top_n], len(strangers), axis=0)
        ndcg = ranking_metrics(lists, row.astype(np.int32), new.item_idx)["ndcg"]
        scores.metrics["ndcg_new_users"] = clipped(mean_estimate(ndcg))
    if len(targets.user_idx):
        scores.add(
            new_users=len(strangers),
            cold_user_share=len(new.user_idx) / len(targets.user_idx),
            cold_item_share=float(np.mean(targets.item_idx >= rows.shape.items)),
        )
    scores.save(job.out)


def score_lists(window: Window, lists: Indices, targets: HeldOut) -> Scores:
    """`lists` has a row for each of the window's ranked users."""
    scores, targets = Scores(), targets.where(targets.user_idx < window.shape.users)
    scores.add(users=len(np.unique(targets.user_idx)))
    if not len(targets.user_idx):
        return scores
    row = np.searchsorted(window.ranked_users, targets.user_idx).astype(np.int32)
    per_user = ranking_metrics(lists, row, targets.item_idx)
    if (is_high := targets.rating >= np.float32(window.summary.mean_rating)).any():
        liked = ranking_metrics(lists, row[is_high], targets.item_idx[is_high])
        per_user["ndcg_liked"] = liked["ndcg"]
    scores.ndcg_by_user = per_user["ndcg"].tolist()
    scores.metrics |= {
        metric: clipped(mean_estimate(values)) for metric, values in per_user.items()
    }
    hits = per_user["precision"].sum() * lists.shape[1]
    scores.add(**pooled_metrics(lists[np.unique(row)], hits, len(row), window.item_users()))
    return scores


def predict(window: Window, predictor: Path, pairs: HeldOut) -> Floats:
    users = np.where(pairs.user_idx < window.shape.users, pairs.user_idx, -1)
    items = np.where(pairs.item_idx < window.shape.items, pairs.item_idx, -1)
    age_days = None if window.summary.newest_day is None else pairs.age_days
    return load_fitted(predictor).predict(Pairs(users, items, age_days))


def as_evaluations(model: str, split: str, folds: Sequence[Scores]) -> list[Evaluation]:
    """One model's figures. Over several folds, each value and each end of an interval is a mean."""
    evaluations = []
    for metric in dict.fromkeys(metric for scores in folds for metric in scores.metrics):
        found = [s.metrics[metric].model_dump() for s in folds if metric in s.metrics]
        ends = {end: [estimate[end] for estimate in found] for end in Estimate.model_fields}
        means = {end: fmean(values) for end, values in ends.items() if None not in values}
        evaluations.append(Evaluation(model=model, split=split, metric=metric, **means))
    return evaluations
