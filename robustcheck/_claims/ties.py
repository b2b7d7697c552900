"""Tells whether two different answers may both be right."""

import math

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._claims.check import Terms
from robustcheck._claims.minimizes import objective_of
from robustcheck._losses import regression
from robustcheck._losses.model import Model
from robustcheck._losses.robust import loss
from robustcheck._measures.arithmetic import Array, norms, rounded
from robustcheck._measures.sample import average
from robustcheck._subjects.claims.behaviour import Minimizes
from robustcheck._subjects.claims.train_test import PlainERM, RobustERM


def equally_good(case: Case, first: Model, second: Model, terms: Terms) -> bool:
    """Return whether the two tie on an objective of the subject's, or on a common one."""
    intercept = None if second.intercept is None else float(second.intercept)
    covariance = None if second.covariance is None else rounded(second.covariance)
    models = first, Model(rounded(second.coef), intercept, covariance)
    for claim in terms.subject.claims:
        if isinstance(claim, Minimizes):
            values = [objective_of(claim, case.sample, model) for model in models]
        elif isinstance(claim, RobustERM | PlainERM):
            values = [loss(case.task, case.sample, model) for model in models]
        else:
            continue
        if math.isclose(*values, rel_tol=getattr(claim, "rtol", 1e-9)):
            return True
    if case.task not in ("mean", "regression"):
        return False
    if case.task == "mean" and _equally_central(case.sample.X, *(each.coef for each in models)):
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
    if case.task == "mean":
        return float(average(case.sample, norms(case.sample.X - model.coef, 1)))
    return float(average(case.sample, np.abs(regression.residuals(case.sample, model))))
