"""The contract, which every subject is held to."""

from collections.abc import Iterator
from dataclasses import replace

from robustcheck._cases.case import Case
from robustcheck._cases.centred import centred_space
from robustcheck._cases.degenerate import degenerate_space
from robustcheck._cases.recipes import Setting, Space
from robustcheck._claims import robust_erm
from robustcheck._claims.check import Check, Context, own_check
from robustcheck._subjects.domain import VAST_CELLS, is_vast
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
    if claimed and is_vast(setting.domain):
        # These are too large to keep for the claim, which fails on a broken contract anyway.
        spaces = [replace(claimed[0], fits=4)]
    if setting.domain.degenerate and setting.data is None:
        # Even the quick profile meets each kind twice.
        spaces.append(degenerate_space(setting, fits=64))
    # In one column, every odd count has a row at the median.
    if setting.data is None and setting.domain.max_dim != 1 and not is_vast(setting.domain):
        spaces.append(centred_space(setting, fits=12))
    return spaces


def _not_tried(context: Context) -> Iterator[str]:
    if is_vast(context.subject.domain) and not calling_claim(context.subject):
        yield (
            f"not tried: the measurements and theorems, which take too long on over "
            f"{VAST_CELLS:,} cells"
        )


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
        _not_tried=_not_tried,
    ),
)
