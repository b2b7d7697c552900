"""The contract, which every subject is held to."""

from dataclasses import replace

from robustcheck._cases.case import Case
from robustcheck._cases.degenerate import degenerate_space
from robustcheck._cases.recipes import Setting, Space
from robustcheck._claims import robust_erm
from robustcheck._claims.check import Check, Context, own_check
from robustcheck._subjects.subject import calling_claim


def _claimed(context: Context) -> list[tuple[Check, Context]]:
    """Return the checks whose cases the contract meets too: only claimed outliers."""
    subject = context.subject
    return [
        (check, replace(context, claim=claim))
        for claim in subject.claims
        if hasattr(claim, "fraction") or claim is calling_claim(subject)
        for check in [each for each in claim.checks(subject) if len(each.claims) == 1][:1]
    ]


def _spaces(context: Context, setting: Setting) -> list[Space]:
    claimed = [space for check, its in _claimed(context) for space in check._spaces(its, setting)]
    if calling_claim(context.subject):
        return claimed
    # The claim fits these cases too, so they cost nothing more.
    shorter = [replace(space, fits=space.fits // 3) for space in claimed]
    spaces = [*robust_erm.spaces(context, setting, fits=120), *shorter]
    if setting.domain.degenerate and setting.data is None:
        # Even the quick profile meets each kind twice.
        spaces.append(degenerate_space(setting, fits=64))
    return spaces


def _premise(case: Case, context: Context) -> bool:
    if not calling_claim(context.subject):
        if case.averaged or case.details:
            return False
        if not (case.radius or case.replaced):
            return True
        if case.radius:
            return not case.replaced and case.norm in robust_erm.declared(context).norms
    return any(check._premise(case, its) for check, its in _claimed(context))


CHECKED = (
    own_check(
        id="contract",
        statement="a finite answer of the right shape, in time, with the input untouched",
        judge=None,
        _kind="contract",
        _failure="The estimator is broken on data within its domain.",
        _spaces=_spaces,
        _premise=_premise,
    ),
)
