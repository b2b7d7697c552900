"""All the checks, and which of them bind a subject."""

from robustcheck._checks import breakdown, resilient, robust_erm, theorems
from robustcheck._checks.base import Check, Terms
from robustcheck._checks.contract import contract
from robustcheck._subjects.subject import Subject

_STATEMENTS = (
    robust_erm.OPTIMAL,
    robust_erm.TRANSFER,
    robust_erm.FACTOR,
    breakdown.BREAKDOWN,
    resilient.RESILIENT,
    robust_erm.MEASURED_TRANSFER,
    robust_erm.MEASURED_FACTOR,
    theorems.SANDWICH,
    theorems.FACTOR_TRANSFER,
    theorems.ORACLE_ORDER,
)
CHECKS = {check.id: check for check in (contract(_STATEMENTS), *_STATEMENTS)}


def plan(subject: Subject) -> list[tuple[Check, Terms]]:
    """Return the checks for `subject` in the order of its report, each with its claim."""
    return [
        (check, terms)
        for check in CHECKS.values()
        if subject.task in check.tasks
        for claim in ([None] if check.claim is None else subject.claims)
        if check.claim in (None, type(claim)) and check.applies(terms := Terms(subject, claim))
    ]
