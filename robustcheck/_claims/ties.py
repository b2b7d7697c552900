"""Tells whether two different answers may both be right."""

import math
from typing import Any

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._claims.check import Context
from robustcheck._claims.minimizes import Minimizes, objective_of
from robustcheck._claims.plain_erm import PlainERM
from robustcheck._claims.robust_erm import RobustERM
from robustcheck._losses import regression
from robustcheck._losses.model import Model, flattened, refilled
from robustcheck._losses.robust import loss
from robustcheck._measures.arithmetic import Array, norms, rounded
from robustcheck._measures.sample import average


def equally_good(case: Case, first: Any, second: Any, context: Context) -> bool:
    """Return whether the two tie on an objective of the subject's, or on a common one."""
    models = first, refilled(second, rounded(flattened(second)))
    for claim in context.subject.claims:
        if isinstance(claim, Minimizes):
            values = [objective_of(claim.objective, case.sample, model) for model in models]
        elif isinstance(claim, RobustERM | PlainERM):
            values = [loss(case.task.name, case.sample, model) for model in models]
        else:
            continue
        if math.isclose(*values, rel_tol=getattr(claim, "rtol", 1e-9)):
            return True
    if not isinstance(first, Model) or case.task.labels == "class":
        return False
    if case.sample.y is None and _equally_central(case.sample.X, *(each.coef for each in models)):
        return True
    # Medians and least absolute deviations have flat stretches, and any point of one is right.
    return math.isclose(*(_absolute_error(case, model) for model in models), rel_tol=1e-9)


def _equally_central(X: Array, *answers: Array) -> bool:
    """Return whether both answers are rows, and equally near to some number of their neighbours.

    Rules such as Krum choose a row by that. The closest two rows tie however the data wobbles.
    """
    first, second = (np.sort(norms(X - answer, 2)) for answer in answers)
    if max(first[0], second[0]) > 1e-9 * np.abs(X).max():
        return False
    sums = ((np.cumsum(first**power), np.cumsum(second**power)) for power in (1, 2))
    return any(np.isclose(a[1:], b[1:], rtol=1e-9, atol=0).any() for a, b in sums)


def _absolute_error(case: Case, model: Model) -> float:
    if case.sample.y is None:
        return float(average(case.sample, norms(case.sample.X - model.coef, 1)))
    return float(average(case.sample, np.abs(regression.residuals(case.sample, model))))
