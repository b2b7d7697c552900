"""The naive and the reference estimators that a subject is shown beside."""

from collections.abc import Callable
from typing import Any, TypeAlias

from robustcheck._cases.case import Case
from robustcheck._losses.model import Model
from robustcheck._losses.robust import robust_erm
from robustcheck._tasks.base import member

Fitting: TypeAlias = Callable[[Case], Any]


def naive(case: Case) -> Any:
    """Fit as if every row were clean."""
    return case.task.plain_fit(case.sample)


def reference(case: Case) -> Any:
    """Fit a robust estimator that is told how many rows were replaced."""
    return member(case.task._reference_fit)(case.sample, len(case.replaced))


def erm(case: Case) -> Model:
    """Fit Robust-ERM at the train radius plus the test radius."""
    labelled = case.sample.y is not None
    best = robust_erm(case.sample, case.ball(case.radius), task=case.task.name, intercept=labelled)
    return Model(best.coef, best.intercept if labelled else None)
