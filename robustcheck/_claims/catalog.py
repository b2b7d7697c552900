"""Which checks bind a subject, and which one a stored failure is for."""

from dataclasses import replace

from robustcheck._arguments import InvalidArgument
from robustcheck._cases.case import Case
from robustcheck._claims.check import Check, Context, why_unasked
from robustcheck._subjects.claim import CHECKS, Claim, StoredFunction
from robustcheck._subjects.domain import is_vast
from robustcheck._subjects.subject import Subject

# Reports keep this order, and checks that are not listed stand at the dots.
_ORDER = """contract robust-erm-optimal robust-erm-transfer robust-erm-factor train-test-robust
weak-implies-strong
plain-erm breakdown resilient dimension-free kappa-robust two-point-bound transport-robust
equivariant invariant exact-fit minimizes matches missing consistent efficient ...
 transfer-ratio optimality-ratio loss-sandwich
factor-transfer oracle-order loss-value loss-bounds attack-in-ball attack-in-box
attack-worst-case attack-strength certificate-sound
resilience-value distance-value"""


def all_checks() -> list[Check]:
    """Return every registered check, in the order of reports."""
    order = _ORDER.split()
    return sorted(CHECKS.values(), key=lambda c: order.index(c.id if c.id in order else "..."))


def plan(subject: Subject) -> list[tuple[Check, Context]]:
    """Return the checks for `subject` in the order of its report, each with its claim."""
    checks = all_checks()
    jobs: list[tuple[Check, Claim | None]]
    jobs = [(check, claim) for claim in subject.claims for check in claim.checks(subject)]
    unclaimed = [c for c in checks if c._kind == "contract" or not is_vast(subject.domain)]
    jobs += [(c, None) for c in unclaimed if not c.claims and c._applies(subject, None)]
    places = {check.id: place for place, check in enumerate(checks)}
    jobs.sort(key=lambda job: places[job[0].id])
    return [(check, Context(subject, claim)) for check, claim in jobs]


def stored_job(
    name: str, claim: Claim | None, case: Case, subject: Subject
) -> tuple[Check, Context]:
    """Return the check of a stored failure and its context, or raise if `subject` is unsuited."""
    check = CHECKS.named(name)
    if case.task.name != subject.task:
        raise InvalidArgument(
            f"The counterexample is for task={case.task.name!r}, but {subject.name} has "
            f"task={subject.task!r}; replay it on a subject of its own task."
        )
    if unasked := why_unasked(case, subject):
        raise InvalidArgument(unasked)
    context = Context(subject, claim and _with_functions(claim, subject))
    if claim is None:
        suits = not check.claims and check._applies(subject, None)
    else:
        suits = not claim._lacking(case.task) and check in claim.checks(subject)
        suits = suits and check._premise(case, context)
    if not suits or (case.forgery and not check._forges(case.task)):
        raise InvalidArgument(
            f"The counterexample is damaged: {check.id} takes no such claim or data."
        )
    return check, context


def stored_functions(claim: Claim | None) -> dict[str, StoredFunction]:
    """Return the fields of a claim from a file that must come from the subject."""
    values = vars(claim) if claim else {}
    return {key: value for key, value in values.items() if isinstance(value, StoredFunction)}


def _with_functions(claim: Claim, subject: Subject) -> Claim:
    found = {}
    for key, stored in stored_functions(claim).items():
        own = [each for each in subject.claims if isinstance(each, type(claim))]
        declared = [each for each in own if each._function_name(key)]
        if not declared:
            raise InvalidArgument(
                f"The counterexample is for the {key} {stored.name}, which no file can hold; "
                f"replay it on a Subject that declares {type(claim).__name__}, or pass --claim."
            )
        named = (each for each in declared if each._function_name(key) == stored.name)
        found[key] = getattr(next(named, declared[0]), key)
    return replace(claim, **found) if found else claim
