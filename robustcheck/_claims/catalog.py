"""All the checks, and which of them bind a subject."""

from robustcheck._claims import (
    breakdown,
    computes,
    exact_fit,
    mean_bounds,
    minimizes,
    plain_erm,
    resilient,
    robust_erm,
    symmetry,
    theorems,
    train_test,
    transport_robust,
    two_point,
)
from robustcheck._claims.check import Check, Terms
from robustcheck._claims.contract import contract
from robustcheck._subjects.claims.computes import Computes, computed
from robustcheck._subjects.subject import Subject

_STATEMENTS = (
    robust_erm.OPTIMAL,
    robust_erm.TRANSFER,
    robust_erm.FACTOR,
    train_test.TRAIN_TEST,
    plain_erm.PLAIN_ERM,
    breakdown.BREAKDOWN,
    resilient.RESILIENT,
    mean_bounds.DIMENSION_FREE,
    mean_bounds.KAPPA_ROBUST,
    two_point.TWO_POINT,
    transport_robust.TRANSPORT,
    symmetry.EQUIVARIANT,
    symmetry.INVARIANT,
    exact_fit.EXACT_FIT,
    minimizes.MINIMIZES,
    robust_erm.MEASURED_TRANSFER,
    robust_erm.MEASURED_FACTOR,
    theorems.SANDWICH,
    theorems.FACTOR_TRANSFER,
    theorems.ORACLE_ORDER,
    computes.LOSS,
    computes.LEMMAS,
    computes.IN_BALL,
    computes.WORST_CASE,
    computes.RESILIENCE,
    computes.DISTANCE,
)
CHECKS = {check.id: check for check in (contract(_STATEMENTS), *_STATEMENTS)}


def plan(subject: Subject) -> list[tuple[Check, Terms]]:
    """Return the checks for `subject` in the order of its report, each with its claim."""
    estimates = computed(subject.claims) is None
    return [
        (check, terms)
        for check in CHECKS.values()
        if subject.task in check.tasks
        if estimates or check.kind == "contract" or Computes in check.claims
        for claim in (subject.claims if check.claims else [None])
        if claim is None or isinstance(claim, check.claims)
        if check.applies(terms := Terms(subject, claim))
    ]
