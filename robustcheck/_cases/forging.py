"""The cases in which replaced rows are not finite, or report a false count."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from robustcheck._cases.case import Case, changed_cells, nonfinite_cells
from robustcheck._cases.forgery import MOST_COUNT, PLACES, VALUES, Forgery
from robustcheck._cases.recipes import Recipe, Space, generator
from robustcheck._measures.sample import points, take, with_points
from robustcheck._tasks.degeneracy import degeneracies

# 2**31 overflows a 32-bit integer. The modest ones slip under a rule that drops large counts.
_COUNTS = (MOST_COUNT, 500, 2**31, 200, 10**9, 900, 1, 300, 10**4, 150, 4000, 10**6)


def nonfinite_space(space: Space) -> Space:
    """Return the cases of `space` with NaN or infinities among their outliers."""

    def build(recipe: Recipe) -> Iterator[Case]:
        for case in itertools.islice(space.build(recipe), 1):
            rng = generator(case.seed, "nonfinite")
            value, rows, cells = (str(rng.choice(each)) for each in ([*VALUES], PLACES, PLACES))
            case = replace(case, forgery=Forgery(value=value, rows=rows, cells=cells))
            yield _disguised(case) if rng.random() < 1 / 3 else case

    return replace(space, build=build, fits=space.fits // 2)


def _disguised(case: Case) -> Case:
    """Put back the finite cells of the rows that have others, so that no distance tells on them."""
    mask = nonfinite_cells(case)
    honest = mask.any(axis=1, keepdims=True) & ~mask
    table = np.where(honest, points(case.clean), points(case.sample))
    return replace(case, sample=with_points(case.sample, table))


def counted_space(space: Space) -> Space:
    """Return the cases of `space` in which the replaced rows report another count than the rest."""

    def build(recipe: Recipe) -> Iterator[Case]:
        forgery = Forgery(count=_COUNTS[recipe.variant % len(_COUNTS)])
        return (replace(case, forgery=forgery) for case in space.build(recipe))

    return replace(space, build=build, fits=space.fits // 2)


def is_fair(case: Case) -> bool:
    """Return whether a forgery shows, and an estimator that drops its rows loses nothing by it."""
    if not (case.forgery and case.forgery.value):
        return not case.forgery or bool(changed_cells(case).any())
    finite = ~nonfinite_cells(case).any(axis=1)
    if finite.all() or not finite.any():
        return False
    left = degeneracies(take(case.sample, finite), case.task)
    return set(left) <= set(degeneracies(case.sample, case.task))
