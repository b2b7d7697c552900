"""Robust-ERM: its premise, and what Claims 3 and 17 derive from it.

In the paper's symbols, R(P, h, d) is the robust loss, P* the clean sample, P~ its corruption, d1
and d2 the train and test radii, and eta(d) the least R(P*, ., d).
"""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._cases.recipes import Setting, Space
from robustcheck._cases.spaces import moved_space
from robustcheck._claims.check import Check, Comparison, Judgement, NotApplicable, Terms, bracket
from robustcheck._losses.model import Model, Optimum, describe_model
from robustcheck._losses.optima import robust_erm
from robustcheck._losses.robust import LOSS_TASKS, loss
from robustcheck._measures.arithmetic import Number, norms
from robustcheck._measures.balls import WInf
from robustcheck._measures.sample import Sample, labels
from robustcheck._subjects.claims.train_test import RobustERM


def declared(terms: Terms) -> RobustERM:
    """Return the claim at hand, else the subject's own RobustERM, else the default one."""
    claims = [terms.claim, *terms.subject.claims, RobustERM()]
    return next(claim for claim in claims if isinstance(claim, RobustERM))


def spaces(terms: Terms, setting: Setting, *, fits: int = 150) -> list[Space]:
    """Return the W-infinity cases in the norms and moves that the subject declares."""
    claim = declared(terms)
    fits += fits * (len(claim.norms) - 1) // 2
    return [moved_space(setting, norms=claim.norms, moves=claim.moves, fits=fits)]


def few_spaces(terms: Terms, setting: Setting) -> list[Space]:
    """Return the first of those cases. The contract fits them anyway, so they cost no new fits."""
    return spaces(terms, setting, fits=40)


def premise(case: Case, terms: Terms) -> bool:
    """Return whether `case` is a W-infinity case of the declared kind with a positive optimum."""
    claim = declared(terms)
    if case.replaced or case.averaged or case.test_radius <= 0 or case.norm not in claim.norms:
        return False
    if case.task != "regression":
        return True
    # With fixed and flat labels the optimum is 0, and no relative tolerance can forgive a solver.
    flat = claim.moves == "features" and np.ptp(labels(case.sample)) == 0
    return case.moves == claim.moves and not flat


@functools.lru_cache(maxsize=4096)
def _optimum(sample: Sample, ball: WInf, task: str, intercept: bool) -> Optimum:
    return robust_erm(sample, ball, task=task, intercept=intercept)


def rival(case: Case, sample: Sample, radius: float, like: Model) -> tuple[Model, float]:
    """Return the best model of the same kind as `like` that we find, and a bound below all."""
    optimum = _optimum(sample, case.ball(radius), case.task, like.intercept is not None)
    intercept = None if like.intercept is None else optimum.intercept
    return Model(optimum.coef, intercept), optimum.lower


def _compare(case: Case, model: Model, terms: Terms, *, transfer: bool, factor: float) -> Judgement:
    """Compare R(P~, h, d1 + d2) with its minimum, or R(P*, h, d2) with eta(2 d1 + d2)."""
    sample = case.clean if transfer else case.sample
    own_radius = case.test_radius if transfer else case.radius
    best_radius = case.radius + (case.train_radius if transfer else 0)
    if case.task == "classification":
        # A 0/1 loss jumps, so the tolerance goes on the radius: a row on the edge counts for the
        # subject and against the rival. This also forgives any other rule for ties.
        doubt = declared(terms).rtol * case.radius
        doubt += terms.rounding(float(norms(case.sample.X, case.norm).max()))
        if doubt > own_radius:
            return NotApplicable("the radius is lost in rounding")
        own_radius, best_radius = own_radius - doubt, best_radius + doubt
    best, lower = rival(case, sample, best_radius, model)
    upper = loss(case.task, sample, best, case.ball(best_radius), lift=terms.lift)
    floor = _rounding_floor(case, best, terms)

    def allowed(optimum: Number) -> Number:
        return factor * (optimum + 2 * floor * optimum**0.5 + floor**2)

    observed = loss(case.task, sample, model, case.ball(own_radius), lift=terms.lift)
    return Comparison(
        "robust loss on the clean sample" if transfer else "robust loss",
        bracket(observed),
        bracket(allowed(min(max(lower, 0), upper)), allowed(upper)),
        f"the rival {describe_model(best)} has loss {float(upper):.6g}",
    )


def _rounding_floor(case: Case, best: Model, terms: Terms) -> float:
    """Return how far rounding the data and the answer can move the root of a squared loss."""
    if case.task == "classification":
        return 0.0
    sizes = np.abs(case.sample.X).max(axis=0)
    if case.task == "mean":
        return terms.rounding(float(norms(sizes, 2)))
    label_size = np.abs(labels(case.sample)).max()
    return terms.rounding(float(sizes @ np.abs(best.coef) + abs(best.intercept or 0) + label_size))


def _claimed(case: Case, models: Sequence[Model], terms: Terms, *, transfer: bool) -> Judgement:
    factor = terms.claim.factor * (1 + terms.claim.rtol)
    return _compare(case, models[0], terms, transfer=transfer, factor=factor)


def _measured(case: Case, models: Sequence[Model], terms: Terms, *, transfer: bool) -> Judgement:
    return _compare(case, models[0], terms, transfer=transfer, factor=1)


def _claims_the_minimum(terms: Terms) -> bool:
    return any(isinstance(each, RobustERM) and each.factor == 1 for each in terms.subject.claims)


OPTIMAL = Check(
    id="robust-erm-optimal",
    kind="claim",
    claims=(RobustERM,),
    source="Equations 11 and 12; Definition 14, unrestricted",
    statement="the fit minimises the robust loss on the data it was given, within the factor",
    failure="Another model has a lower robust loss, so the fit is not a Robust-ERM.",
    tasks=LOSS_TASKS,
    spaces=spaces,
    premise=premise,
    judge=functools.partial(_claimed, transfer=False),
)
TRANSFER = replace(
    OPTIMAL,
    id="robust-erm-transfer",
    source="Claim 3",
    statement="the clean robust loss is at most the optimum at radius 2 x train + test",
    failure="An attack on the training data costs more than Robust-ERM would let it.",
    applies=lambda terms: terms.claim.factor == 1,
    spaces=functools.partial(spaces, fits=100),
    judge=functools.partial(_claimed, transfer=True),
)
FACTOR = replace(
    TRANSFER,
    id="robust-erm-factor",
    source="Claim 17, declared factor",
    statement="the clean robust loss is within the declared factor of Claim 3's bound",
    failure="An attack on the training data costs more than the declared factor allows.",
    applies=lambda terms: True,
)
MEASURED_TRANSFER = Check(
    id="transfer-ratio",
    kind="measurement",
    source="Claim 3",
    statement="the clean robust loss over Claim 3's bound",
    failure="It cannot fail. Above 1, the subject does worse than Robust-ERM may.",
    tasks=LOSS_TASKS,
    applies=lambda terms: not _claims_the_minimum(terms),
    spaces=few_spaces,
    premise=premise,
    judge=functools.partial(_measured, transfer=True),
)
MEASURED_FACTOR = replace(
    MEASURED_TRANSFER,
    id="optimality-ratio",
    source="Claim 17, measured factor",
    statement="the robust loss on the training data over its minimum",
    failure="It cannot fail. No smaller `factor` could be declared for RobustERM.",
    judge=functools.partial(_measured, transfer=False),
)
