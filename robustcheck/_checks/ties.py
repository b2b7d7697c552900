"""Tells whether two different answers may both be right."""

import math

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._checks.base import Terms
from robustcheck._checks.minimizes import objective_of
from robustcheck._measures.arithmetic import norms, rounded
from robustcheck._measures.sample import average
from robustcheck._subjects.claims.behaviour import Minimizes
from robustcheck._subjects.claims.train_test import PlainERM, RobustERM
from robustcheck._tasks import regression
from robustcheck._tasks.losses import loss
from robustcheck._tasks.model import Model


def equally_good(case: Case, first: Model, second: Model, terms: Terms) -> bool:
    """Return whether the two tie on an objective of the subject's, or on absolute error."""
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
    # Medians and least absolute deviations have flat stretches, and any point of one is right.
    return math.isclose(*(_absolute_error(case, model) for model in models), rel_tol=1e-9)


def _absolute_error(case: Case, model: Model) -> float:
    if case.task == "mean":
        return float(average(case.sample, norms(case.sample.X - model.coef, 1)))
    return float(average(case.sample, np.abs(regression.residuals(case.sample, model))))
