"""Looks for a small failure afresh, when the one in hand will not shrink.

The reducer keeps the family, attack and radii of its case. Others may need far fewer rows.
"""

import contextlib
import itertools
import time
from collections.abc import Iterable
from dataclasses import replace

from robustcheck._cases.case import Case
from robustcheck._cases.recipes import Space, sweep
from robustcheck._engine.confirm import COSTLY, Confirmer
from robustcheck._engine.findings import Finding, OutOfTime
from robustcheck._formats.baseline import failure_key
from robustcheck._subjects.domain import Domain

_ROWS, _COLUMNS = 10, 5
_FITS = 200


def small_domain(domain: Domain) -> Domain:
    """Return the part of `domain` whose samples can be read at a glance, or the nearest to it."""
    rows = max(domain.min_rows, min(domain.max_rows or _ROWS, _ROWS))
    dim = max(domain.min_dim, min(domain.max_dim or _COLUMNS, _COLUMNS))
    return replace(domain, max_rows=rows, max_dim=dim)


def smaller_failure(
    large: Finding, spaces: Iterable[Space], confirmer: Confirmer, deadline: float
) -> tuple[Case, Finding] | None:
    """Return a small case of `spaces` that fails as `large` does, and its confirmed reduction."""
    examiner = confirmer.examiner
    if _is_small(large.case) or large.kind in COSTLY or not examiner.check._reducible:
        return None
    # A baseline that holds the small failure must also cover the large one.
    key = failure_key(large.case, large.kind)
    cases = (
        case
        for space in spaces
        if not space.large
        for recipe in itertools.islice(sweep(space, confirmer.seed), _FITS)
        for case in space.build(recipe)
        if _is_small(case) and examiner.admits(case)
    )
    last = examiner.fits + _FITS
    with contextlib.suppress(OutOfTime):
        for case in cases:
            if examiner.fits >= last or time.monotonic() >= deadline:
                break
            finding = examiner.examine(case)
            if finding.kind in COSTLY:
                break
            if failure_key(case, finding.kind) == key and (found := confirmer.screen(finding)).kind:
                found = confirmer.settle(found, deadline)
                if failure_key(found.case, found.kind) == key:
                    return case, found
    return None


def _is_small(case: Case) -> bool:
    return case.sample.rows <= _ROWS and case.sample.dim <= _COLUMNS
