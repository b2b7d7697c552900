"""The losses by which the strong and the weak oracle judge a model."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from robustcheck._arguments import InvalidArgument, rational, show
from robustcheck._losses.labels import ball_for, require_labels
from robustcheck._losses.model import as_model
from robustcheck._losses.robust import LOSSES, loss, loss_for, robust_loss
from robustcheck._measures.arithmetic import Array, norms, precise
from robustcheck._measures.balls import TV, WInf, require_ball
from robustcheck._measures.bottleneck import wasserstein_inf
from robustcheck._measures.coupling import paired, rows_beyond
from robustcheck._measures.limits import require_few_comparisons
from robustcheck._measures.populations import Population
from robustcheck._measures.sample import Sample, masses
from robustcheck._measures.variation import exact_total_variation
from robustcheck._measures.wasserstein import wasserstein


def strong_loss(
    clean: Sample | Population, model: Any, test_ball: WInf | TV, *, task: str
) -> float:
    """Return the worst loss of `model` within `test_ball` of the `clean` law.

    The strong oracle knows the clean law, and so sets the benchmark min_h R(clean, h, test_ball).

    >>> strong_loss(Sample([0.0]), [1.0], WInf(1), task="mean")
    4.0

    References
    ----------
    Awasthi, Balakrishnan and Vijayaraghavan (2022), Definitions 2 and 28.
    """
    loss_for(task, "clean", clean)
    return robust_loss(clean, model, require_ball("test_ball", test_ball), task=task)


def weak_loss(
    corrupted: Sample | Population,
    model: Any,
    train_ball: WInf | TV,
    test_ball: WInf | TV,
    *,
    task: str,
    family: Iterable[Sample] | None = None,
) -> float:
    """Return the largest `strong_loss` of `model` on any law that `corrupted` may have come from.

    The candidates are the members of `family` within `train_ball` of `corrupted`, or every law
    within it if `family` is None. The two balls may differ in norm and in kind.

    >>> seen, family = Sample([1.0]), [Sample([0.0]), Sample([9.0])]
    >>> weak_loss(seen, [0.0], WInf(1), WInf(0.5), task="mean")
    6.25
    >>> weak_loss(seen, [0.0], WInf(1), WInf(0.5), task="mean", family=family)
    0.25

    References
    ----------
    Awasthi, Balakrishnan and Vijayaraghavan (2022), Definitions 14 and 29.
    """
    robust = loss_for(task, "corrupted", corrupted)
    require_ball("train_ball", train_ball)
    require_ball("test_ball", test_ball)
    fitted = as_model(model, corrupted.dim, labelled=robust.labels != "none")
    if family is None:
        with np.errstate(over="ignore", invalid="ignore"):
            value = float(loss(task, corrupted, fitted, train_ball, test_ball))
        if math.isfinite(value):
            return value
        return float(loss(task, corrupted, fitted, train_ball, test_ball, lift=precise))
    if isinstance(corrupted, Population):
        raise InvalidArgument(
            f"corrupted is a {type(corrupted).__name__}, whose distance from the members of family "
            "is not known; pass a Sample, or family=None to allow every law."
        )
    found = candidates(corrupted, train_ball, family, task=task)
    if not found:
        raise InvalidArgument(
            f"No member of family lies within train_ball={train_ball} of the corrupted sample; "
            "widen the ball, add the clean sample, or pass family=None to allow every law."
        )
    return max(robust_loss(member, fitted, test_ball, task=task) for member in found)


def candidates(
    corrupted: Sample, ball: WInf | TV, family: Iterable[Sample], *, task: str
) -> list[Sample]:
    """Return the members of `family` that lie within `ball` of `corrupted`."""
    if not isinstance(family, Iterable):
        raise InvalidArgument(f"family={show(family)} must be a list of Samples, or None.")
    members = [
        require_labels(f"family[{i}]", each, task, LOSSES[task].labels)
        for i, each in enumerate(family)
    ]
    for i, member in enumerate(members):
        if member.dim != corrupted.dim:
            raise InvalidArgument(
                f"family[{i}] has {member.dim} columns, but the corrupted sample has "
                f"{corrupted.dim}; pass samples with the same columns."
            )
    require_few_comparisons(members, corrupted)
    return [member for member in members if _within(member, corrupted, ball, task)]


def _within(p: Sample, q: Sample, ball: WInf | TV, task: str) -> bool:
    """Decide exactly where pairing the rows in order is enough, and otherwise up to rounding."""
    if isinstance(ball, TV):
        return exact_total_variation(p, q) <= rational(ball.fraction)
    if ball.radius == 0:
        return exact_total_variation(p, q) == 0
    ball = ball_for(ball, LOSSES[task].labels)
    if paired(p, q) and not rows_beyond(p, q, ball).any():
        return True
    if p.y is not None and q.y is not None and ball.moves == "features":
        # Space the distinct labels so widely that no move within the ball can change one.
        spaced = 2 * ball.radius * np.unique(np.append(p.y, q.y), return_inverse=True)[1]
        p = Sample(p.X, spaced[: p.rows], weights=masses(p))
        q = Sample(q.X, spaced[p.rows :], weights=masses(q))
    elif ball.moves == "separate" and ball.norm != math.inf:
        # Two budgets make no l_q norm, so ask for a transport plan that uses no forbidden pair.
        def forbidden(a: Array, b: Array) -> float:
            return float(max(norms((a - b)[:-1], ball.norm), abs(a[-1] - b[-1])) > ball.radius)

        return wasserstein(p, q, cost=forbidden) == 0
    return wasserstein_inf(p, q, norm=ball.norm) <= ball.radius
