"""Tells whether two different answers may both be right."""

import itertools
import math
from typing import Any

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._claims.changes import change_of, changed, unchanged
from robustcheck._claims.check import Context
from robustcheck._claims.minimizes import Minimizes, objective_of
from robustcheck._claims.model_losses import mislabelled
from robustcheck._claims.plain_erm import PlainERM
from robustcheck._claims.robust_erm import RobustERM
from robustcheck._losses import regression
from robustcheck._losses.model import Model
from robustcheck._losses.robust import loss
from robustcheck._measures.arithmetic import Array, norms, rounded, spread
from robustcheck._measures.sample import Sample, points
from robustcheck._tasks.base import unit_of

_MOST_SIMPLICES = 5000


def equally_good(case: Case, first: Any, second: Any, context: Context) -> bool:
    """Return whether two fits to the changed data tie on the subject's objective or a usual one."""
    change, task = change_of(case)[0], case.task
    sample = (unchanged(case) if change == "weights" else changed(case)).sample
    offset = np.abs(points(sample)).max() / unit_of(sample, task)
    rtol = float(np.clip(context.rounding(float(offset), operations=8), 1e-9, 1e-5))
    for claim in context.subject.claims:
        if isinstance(claim, Minimizes):
            values = [objective_of(claim.objective, sample, model) for model in (first, second)]
        elif isinstance(claim, RobustERM | PlainERM):
            values = [_plain_loss(case, sample, model) for model in (first, second)]
        else:
            continue
        if math.isclose(*values, rel_tol=getattr(claim, "rtol", 1e-9)):
            return True
    if task._on_a_flat is not None and sample.rows > sample.dim + 1:
        return task._on_a_flat(sample, first) and task._on_a_flat(sample, second)
    if task.labels == "class":
        # A search for the fewest errors keeps the first that it meets, which a mirror changes.
        errors = (_plain_loss(case, sample, model) for model in (first, second))
        return change == "reflection" and task._robust is not None and math.isclose(*errors)
    if not isinstance(first, Model) or (sample.y is None and not task._location):
        return False
    if sample.y is None and _equally_central(sample.X, first.coef, second.coef, rtol=rtol):
        return True
    if sample.y is None and _by_two_conventions(sample.X, first.coef, second.coef):
        return False
    ours, theirs = (_flat_objectives(sample, model) for model in (first, second))
    return bool(np.isclose(ours, theirs, rtol=rtol, atol=0).any())


def _plain_loss(case: Case, sample: Sample, model: Any) -> float:
    if hasattr(model, "predict"):
        return float(mislabelled(sample, model, rounded))
    return float(loss(case.task.name, sample, model))


def _equally_central(X: Array, *answers: Array, rtol: float) -> bool:
    """Return whether both answers are rows, and equally near to some number of their neighbours.

    Rules such as Krum choose a row by that. The closest two rows tie however the data wobbles.
    So do the middle two along the widest axis, which has no sign of its own.
    """
    first, second = (np.sort(norms(X - answer, 2)) for answer in answers)
    if max(first[0], second[0]) > rtol * spread(X):
        return False
    heights = X @ np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[2][0]
    middle = np.argsort(heights)[(len(X) - 1) // 2 : len(X) // 2 + 1]
    if {int(norms(X - answer, 2).argmin()) for answer in answers} == set(middle.tolist()):
        return True
    sums = ((np.cumsum(first**power), np.cumsum(second**power)) for power in (1, 2))
    return any(np.isclose(a[1:], b[1:], rtol=rtol, atol=0).any() for a, b in sums)


def _by_two_conventions(X: Array, *answers: Array) -> bool:
    """Return whether, in some column, just one answer is halfway between neighbouring values.

    An arbitrary choice among equally good answers does not land there. A rule does, and a fit that
    has the rule must keep to it.
    """
    for answer, other in itertools.permutations(answers):
        low = X.max(axis=0, where=answer >= X, initial=-np.inf)
        high = X.min(axis=0, where=answer <= X, initial=np.inf)
        gap = high - low
        halfway = np.abs((answer - low) - (high - answer)) < gap / 1000
        if (halfway & (np.abs(other - answer) > gap / 4)).any():
            return True
    return False


def _flat_objectives(sample: Sample, model: Model) -> Array:
    """Return the losses of the median, of quantiles that fall between rows, and of Oja's median."""
    gaps = sample.X - model.coef if sample.y is None else regression.residuals(sample, model)
    rows, dim = sample.X.shape
    levels = [k / 20 for k in range(1, 20) if k == 10 or k * rows % 20 == 0]
    losses = np.abs(gaps).sum() / 2 + (np.array(levels) - 1 / 2) * gaps.sum()
    if sample.y is not None or not 1 < dim < rows or math.comb(rows, dim) * dim > _MOST_SIMPLICES:
        return np.asarray(losses)
    corners = gaps[list(itertools.combinations(range(rows), dim))] / spread(sample.X)
    return np.append(losses, np.abs(np.linalg.det(corners)).sum())
