"""Which model is served, and why."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nightreel.tasks.config.settings import RECOMMENDERS
from nightreel.tasks.evaluate.metrics import mean_estimate
from nightreel.tasks.evaluate.scoring import Scores
from nightreel.warehouse.records import Estimate

# NDCG is zero for most users, so with fewer than this its mean is far from normally distributed.
FEWEST_USERS = 30
ERROR_RATE = 0.05


class Choice(NamedTuple):
    model: str
    reason: str


def choose_served(
    names: Sequence[str], scores: Mapping[str, Scores], pinned: str | None, default: str | None
) -> Choice:
    """One of `names`, by ranking quality. The `default` is served unless it is clearly beaten."""
    if pinned and pinned in names:
        return Choice(pinned, "It is pinned by the setting served_model.")
    if len(names) == 1:
        return Choice(names[0], "It is the only model that ran.")
    ndcg = {
        name: scores[name].metrics["ndcg"].value
        for name in names
        if name in scores and "ndcg" in scores[name].metrics
    }
    if not ndcg:
        ranker = min(names, key=lambda name: (name != default, RECOMMENDERS[name].predicts_ratings))
        return Choice(ranker, "The backtest had no user with a history, so it could not choose.")
    best = max(ndcg, key=lambda name: (ndcg[name], name == default))
    if default is None or default not in ndcg or best == default:
        return Choice(best, f"It had the best NDCG in the backtest, {ndcg[best]:.3f}.")

    # The luckiest of many challengers will seem to win, so each must pass a stricter test.
    error_rate = ERROR_RATE / (len(ndcg) - 1)
    gains = {name: gain(scores[name], scores[default], error_rate) for name in ndcg}
    winners = [name for name, found in gains.items() if found and (found.low or 0) > 0]
    rival = max(winners, key=ndcg.__getitem__, default=best)
    users, lead = len(scores[default].ndcg_by_user), gains[rival]
    figures = (
        f"NDCG {ndcg[rival]:.3f} for {rival} against {ndcg[default]:.3f} for {default}, "
        f"over {users:,} users."
    )
    if lead is None or lead.low is None:
        return Choice(default, f"Too few users were judged to prefer another model: {figures}")
    figures += (
        f" User by user, the gain of {rival} lies between {lead.low:.3f} and {lead.high:.3f}, "
        f"with {1 - error_rate:.1%} confidence."
    )
    if winners:
        return Choice(rival, f"It beat {default} by more than noise could explain: {figures}")
    return Choice(default, f"No model beat it by more than noise could explain: {figures}")


def rating_errors(scores: Mapping[str, Scores]) -> dict[str, float]:
    """The RMSE of each model that has one."""
    return {
        name: error.value
        for name, found in scores.items()
        if (error := found.metrics.get("rmse") or found.metrics.get("rmse_new_users"))
    }


def choose_predictor(names: Sequence[str], errors: Mapping[str, float]) -> str | None:
    """The rating model among `names` with the lowest error, or the first if none was judged."""
    predictors = [name for name in names if RECOMMENDERS[name].predicts_ratings]
    return min(predictors, key=lambda name: errors.get(name, np.inf), default=None)


def gain(scores: Scores, rival: Scores, error_rate: float = ERROR_RATE) -> Estimate | None:
    """The difference in NDCG, paired over users. With few of them it has no interval."""
    difference = np.subtract(scores.ndcg_by_user, rival.ndcg_by_user)
    if len(difference) >= FEWEST_USERS:
        return mean_estimate(difference, error_rate=error_rate)
    return Estimate(value=difference.mean()) if len(difference) else None
