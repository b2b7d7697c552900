"""Robust-ERM: its premise, and what Claims 3 and 17 derive from it.

In the paper's symbols, R(P, h, d) is the robust loss, P* the clean sample, P~ its corruption, d1
and d2 the train and test radii, and eta(d) the least R(P*, ., d).
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from robustcheck._arguments import InvalidArgument, attack_norm, number, one_of
from robustcheck._cases.case import Case
from robustcheck._cases.recipes import Setting, Space
from robustcheck._cases.spaces import ROOMY, classifier_limits, moved_space
from robustcheck._claims.check import (
    Comparison,
    Context,
    Judgement,
    NotApplicable,
    bracket,
    is_estimator_with_loss,
    own_check,
)
from robustcheck._claims.model_losses import loss_ends, loss_formula, rounding_reach
from robustcheck._claims.rivals import CLASSES, rival, too_large, too_wide
from robustcheck._classifiers.fitted import Fitted
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Number, norms
from robustcheck._measures.balls import MOVES
from robustcheck._measures.sample import labels
from robustcheck._subjects.claim import Claim
from robustcheck._subjects.subject import Subject, task_of
from robustcheck._tasks.base import Task


@dataclass(frozen=True, kw_only=True)
class RobustERM(Claim):
    """The fit minimises the robust loss at `radius`, within `factor * (1 + rtol)`.

    `norms` are the attacker's norms that it supports, from 1, 2 and inf. `moves` says what the
    attacker moves in regression, as in `WInf`. A classifier competes `among` the "linear" ones,
    the "stumps", or "any" classifier at all, and may itself be of another kind.
    """

    norms: tuple[float, ...] = (math.inf,)
    moves: str = "joint"
    factor: float = 1
    rtol: float = 1e-3
    among: str = "linear"

    name = "robust-erm"
    needs = ("_robust",)

    def __post_init__(self) -> None:
        several = isinstance(self.norms, Iterable) and not isinstance(self.norms, str)
        given: Any = self.norms if several else [self.norms]
        orders = tuple(dict.fromkeys(attack_norm("norms", order) for order in given))
        if not orders:
            raise InvalidArgument("norms=() must hold at least one of 1, 2 and math.inf.")
        self._set("norms", orders)
        one_of("moves", self.moves, MOVES)
        number("factor", self.factor, at_least=1, hint="1 means the exact minimum")
        number("rtol", self.rtol, at_least=0, below=1)
        one_of("among", self.among, CLASSES)

    def _fit_task(self, task: Task) -> None:
        super()._fit_task(task)
        if self.among != "linear" and task.labels != "class":
            raise InvalidArgument(
                f"among={self.among!r} is a class of classifiers, but task={task.name!r}; omit it."
            )


def declared(context: Context) -> RobustERM:
    """Return the claim at hand, else the subject's own RobustERM, else the default one."""
    claims = [context.claim, *context.subject.claims, RobustERM()]
    return next(claim for claim in claims if isinstance(claim, RobustERM))


def rivals_of(model: Any, context: Context) -> str:
    """Return the class that a fit competes with. Without a claim, that is the one it is from."""
    if any(isinstance(claim, RobustERM) for claim in (context.claim, *context.subject.claims)):
        return declared(context).among
    return "any" if isinstance(model, Fitted) else "linear"


def spaces(context: Context, setting: Setting, *, fits: int = 150) -> list[Space]:
    """Return the W-infinity cases in the norms and moves that the subject declares."""
    claim = declared(context)
    fits += fits * (len(claim.norms) - 1) // 2
    roomy = claim.among != "linear"
    return [moved_space(setting, norms=claim.norms, moves=claim.moves, fits=fits, roomy=roomy)]


def few_spaces(context: Context, setting: Setting) -> list[Space]:
    """Return the first of those cases. The contract fits them anyway, so they cost no new fits."""
    return spaces(context, setting, fits=40)


def premise(case: Case, context: Context) -> bool:
    """Return whether `case` is a W-infinity case of the declared kind with a positive optimum."""
    claim = declared(context)
    if case.replaced or case.averaged or case.test_radius <= 0 or case.norm not in claim.norms:
        return False
    if case.task.labels != "real":
        return True
    # With fixed and flat labels the optimum is 0, and no relative tolerance can forgive a solver.
    flat = claim.moves == "features" and np.ptp(labels(case.sample)) == 0
    return case.moves == claim.moves and not flat


def _compare(
    case: Case, model: Any, context: Context, *, transfer: bool, factor: float
) -> Judgement:
    """Compare R(P~, h, d1 + d2) with its minimum, or R(P*, h, d2) with eta(2 d1 + d2)."""
    sample = case.clean if transfer else case.sample
    own_radius = case.test_radius if transfer else case.radius
    best_radius = case.radius + (case.train_radius if transfer else 0)
    if case.task.labels == "class":
        # A 0/1 loss jumps, so the tolerance goes on the radius: a row on the edge counts for the
        # subject and against the rival. This also forgives any other rule for ties.
        leeway = declared(context).rtol * case.radius + rounding_reach(case, context, model)
        if leeway > own_radius:
            return NotApplicable("the radius is lost in rounding")
        own_radius, best_radius = own_radius - leeway, best_radius + leeway
        factor *= 1 + 1e-12  # equal weights of rows may be summed in another order
    best, lower = rival(case, sample, best_radius, model, rivals_of(model, context))
    upper = loss_ends(case, sample, best, case.ball(best_radius), lift=context.lift).upper
    own = loss_ends(case, sample, model, ball := case.ball(own_radius), lift=context.lift)
    floor = rounding_floor(case, best, context)

    def allowed(optimum: Number) -> Number:
        return factor * (optimum + 2 * floor * optimum**0.5 + floor**2)

    return Comparison(
        "robust loss on the clean sample" if transfer else "robust loss",
        bracket(own.lower, own.upper),
        bracket(allowed(min(max(lower, 0), upper)), allowed(upper)),
        f"the rival {case.task.describe(best)} has loss {float(upper):.6g}",
        loss_formula(case, sample, model, ball),
    )


def rounding_floor(case: Case, best: Model, context: Context) -> float:
    """Return how far rounding the data and the answer can move the root of a squared loss."""
    if case.task.labels == "class":
        return 0.0
    sizes = np.abs(case.sample.X).max(axis=0)
    if case.sample.y is None:
        return context.rounding(float(norms(sizes, 2)))
    label_size = np.abs(labels(case.sample)).max()
    return context.rounding(
        float(sizes @ np.abs(best.coef) + abs(best.intercept or 0) + label_size)
    )


def _claimed(case: Case, models: Sequence[Model], context: Context, *, transfer: bool) -> Judgement:
    factor = context.claim.factor * (1 + context.claim.rtol)
    return _compare(case, models[0], context, transfer=transfer, factor=factor)


def _measured(
    case: Case, models: Sequence[Model], context: Context, *, transfer: bool
) -> Judgement:
    return _compare(case, models[0], context, transfer=transfer, factor=1)


def _not_tried(context: Context) -> Iterator[str]:
    if context.claim.among != "linear":
        yield from too_large(context, *ROOMY, slow="bracketing each row's radius")
        return
    yield from too_wide(context, context.claim.norms)
    if task_of(context.subject).labels == "class":
        yield from too_large(context, *classifier_limits(context.subject.domain))


def _is_measured(subject: Subject, claim: None) -> bool:
    exact = any(isinstance(each, RobustERM) and each.factor == 1 for each in subject.claims)
    return is_estimator_with_loss(subject, claim) and not exact


OPTIMAL = own_check(
    id="robust-erm-optimal",
    claims=(RobustERM,),
    _source="Equations 11 and 12; Definition 14, unrestricted",
    statement="the fit minimises the robust loss on the data it was given, within the factor",
    _failure="Another model has a lower robust loss, so the fit is not a Robust-ERM.",
    _spaces=spaces,
    _premise=premise,
    _not_tried=_not_tried,
    judge=partial(_claimed, transfer=False),
)
TRANSFER = replace(
    OPTIMAL,
    id="robust-erm-transfer",
    _source="Claim 3",
    statement="the clean robust loss is at most the optimum at radius 2 x train + test",
    _failure="An attack on the training data costs more than Robust-ERM would let it.",
    _applies=lambda subject, claim: claim.factor == 1,
    _spaces=partial(spaces, fits=100),
    judge=partial(_claimed, transfer=True),
)
FACTOR = replace(
    TRANSFER,
    id="robust-erm-factor",
    _source="Claim 17, declared factor",
    statement="the clean robust loss is within the declared factor of Claim 3's bound",
    _failure="An attack on the training data costs more than the declared factor allows.",
    _applies=lambda subject, claim: True,
)
MEASURED_TRANSFER = own_check(
    id="transfer-ratio",
    _kind="measurement",
    _source="Claim 3",
    statement="the clean robust loss over Claim 3's bound",
    _failure="It cannot fail. Above 1, the subject does worse than Robust-ERM may.",
    _applies=_is_measured,
    _spaces=few_spaces,
    _premise=premise,
    judge=partial(_measured, transfer=True),
)
MEASURED_FACTOR = replace(
    MEASURED_TRANSFER,
    id="optimality-ratio",
    _source="Claim 17, measured factor",
    statement="the robust loss on the training data over its minimum",
    _failure="It cannot fail. No smaller `factor` could be declared for RobustERM.",
    judge=partial(_measured, transfer=False),
)
PROMISED = (RobustERM,)
CHECKED = (OPTIMAL, TRANSFER, FACTOR, MEASURED_TRANSFER, MEASURED_FACTOR)
