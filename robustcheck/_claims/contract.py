"""The contract, which every subject is held to."""

from collections.abc import Sequence
from dataclasses import replace

from robustcheck._cases.case import Case
from robustcheck._cases.recipes import Setting, Space
from robustcheck._claims import computes, robust_erm
from robustcheck._claims.check import Check, Terms
from robustcheck._losses.robust import TASKS
from robustcheck._subjects.claim import OutlierClaim
from robustcheck._subjects.claims.computes import computed


def contract(others: Sequence[Check]) -> Check:
    """Return the contract. It meets outliers only where the subject claims, by `others`, to."""

    def claimed(terms: Terms) -> list[tuple[Check, Terms]]:
        return [
            (check, replace(terms, claim=claim))
            for claim in terms.subject.claims
            if isinstance(claim, OutlierClaim)
            for check in others
            if check.claims == (type(claim),)
        ]

    def spaces(terms: Terms, setting: Setting) -> list[Space]:
        if computed(terms.subject.claims):
            return computes.spaces(terms, setting)
        found = robust_erm.spaces(terms, setting, fits=120)
        for check, its_terms in claimed(terms):
            for space in check.spaces(its_terms, setting):
                # The claim fits these cases too, so they cost nothing more.
                found.append(replace(space, fits=space.fits // 3))
        return found

    def premise(case: Case, terms: Terms) -> bool:
        if computed(terms.subject.claims):
            return computes.premise(case, terms)
        if case.averaged or case.details:
            return False
        if case.radius:
            return not case.replaced and case.norm in robust_erm.declared(terms).norms
        return any(check.premise(case, its_terms) for check, its_terms in claimed(terms))

    return Check(
        id="contract",
        kind="contract",
        source="",
        statement="a finite answer of the right shape, in time, with the input untouched",
        failure="The estimator is broken on data within its domain.",
        tasks=TASKS,
        spaces=spaces,
        premise=premise,
        judge=None,
    )
