"""Follows a case's outliers to the far end of the domain, and brings them back a little.

Only what can carry a fit to infinity moves: with real labels the label, and otherwise every cell
that was changed. Outliers that lie among the clean rows stay where they are.
"""

import math
from dataclasses import replace

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._cases.memo import remembered
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import digest, known_of, medians, points, with_rows
from robustcheck._subjects.domain import Domain, at_any_scale, contains, far_end
from robustcheck._tasks.base import unit_of

_AMONG = 100  # spreads
_SQUARABLE = 2.0**400


def _gaps(case: Case) -> Array:
    """Return the replaced rows' offsets from the centre, in spreads. Cells that stay have 0."""
    rows = list(case.replaced)
    table = points(case.sample)[rows]
    moving = table != points(case.clean)[rows]
    if case.task.labels == "real":
        moving[:, :-1] = False
    table -= medians(case.clean)  # in place, since wide tables are costly to allocate
    table /= unit_of(case.clean, case.task)
    table[~moving] = 0
    table[np.maximum(table.max(axis=1), -table.min(axis=1)) <= _AMONG] = 0
    return table


def _distances(case: Case) -> Array:
    """Return how many spreads out each replaced row lies, or 0 if it is among the rest."""
    known = known_of(case.sample)
    key = "distances", digest(case.clean), case.replaced, case.task.labels
    if key not in known:
        known[key] = np.abs(_gaps(case)).max(axis=1)
    distances: Array = known[key]
    return distances


def _placed(case: Case, gaps: Array) -> Case:
    rows, moved = list(case.replaced), medians(case.clean) + gaps * unit_of(case.clean, case.task)
    table = np.where(gaps != 0, moved, points(case.sample)[rows])
    return replace(case, sample=with_rows(case.sample, rows, table))


def distance_of(case: Case) -> float:
    """Return how many spreads out the furthest outlier lies, or 0 if all are among the rest."""
    return float(_distances(case).max(initial=0))


def rung(distance: float) -> float:
    """Return how much nearer to bring outliers, so that even a slow divergence shows."""
    return max(1000, distance**0.25)


@remembered
def nearer(case: Case) -> Case:
    """Return the case one rung down."""
    return _placed(case, _gaps(case) / rung(distance_of(case)))


def far_and_apart(case: Case, limit: float) -> bool:
    """Return whether all outliers lie beyond `limit`, at unequal distances within 1,000 times."""
    distances = np.sort(_distances(case))
    if distances[0] <= max(limit, distances[-1] / 250):  # the furthest may be at a quarter
        return False
    return bool((np.diff(distances) > 1e-6 * distances[1:]).all())


def staggered(case: Case) -> Case:
    """Return the case with its far outliers at unequal distances, if they were not."""
    gaps = _gaps(case)
    far = gaps.any(axis=1)
    if not far.any() or far_and_apart(case, 0):
        return case
    distances = np.abs(gaps[far]).max(axis=1)
    gaps[far] *= (distances.max() * np.linspace(1, 0.5, len(distances)) / distances)[:, None]
    return _placed(case, gaps)


def ends(domain: Domain, precision: str, unit: float) -> list[float]:
    """Return the distances that count as the end. At the very end of floats, squares overflow."""
    end = far_end(domain, precision, unit)
    return [_SQUARABLE, end] if end > 4 * _SQUARABLE else [end]


@remembered
def followed(case: Case, domain: Domain, precision: str) -> Case:
    """Return the case with its furthest outlier at an end D, and all that move beyond D^(5/6).

    A bounded fit has levelled off for each of them, there and one rung down.
    """
    distances = _distances(case)
    # If none is far, the others may have prepared the ground for one that goes far.
    far = distances > 0
    far[-1] |= not far.any()
    prepared = not distances.any()
    distances = np.array([2.0 * _AMONG]) if prepared else distances[far]
    options = ends(domain, precision, unit_of(case.clean, case.task))
    end = next((each for each in options if distances.max() <= each), options[-1])
    if end / 4 <= distances.max() <= end and distances.min() >= end ** (5 / 6) / 2:
        return case
    gaps = _gaps(case)
    if prepared:
        moving = slice(-1 if case.task.labels == "real" else None, None)
        sides = points(case.sample)[case.replaced[-1]] - medians(case.clean)
        gaps[-1, moving] = np.copysign(2 * _AMONG, sides)[moving]
    below, room = np.log(distances / distances.max()), math.log(end) / 6
    # A ladder keeps its steps, and anything else its shape.
    below = below * room / -below.min() if np.median(below) < -room else below.clip(-room)
    gaps[far] = gaps[far] / distances[:, None] * (0.96 * end * np.exp(below))[:, None]
    return _placed(case, gaps)


def holding(case: Case) -> Domain:
    """Return a domain with room for `case`, in which outliers go no further than they must."""
    ordinary = at_any_scale(Domain(min_rows=1))
    fits = contains(ordinary, case.clean, case.sample, case.task)
    domain = ordinary if fits else Domain(min_rows=1, extreme=True)
    return replace(domain, nonfinite=bool(case.forgery))
