"""The naive and the reference estimators that a subject is shown beside, and their error."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

from robustcheck._cases.case import Case
from robustcheck._claims.rivals import best_classifier
from robustcheck._losses.model import Model
from robustcheck._losses.robust import robust_erm
from robustcheck._measures.arithmetic import rounded
from robustcheck._measures.sample import Sample
from robustcheck._tasks.base import Task, member, plain_like

Fitting: TypeAlias = Callable[[Case], Any]


def error(clean: Sample, task: Task, model: Any) -> float:
    """Return how far `model` is from the plain fit on `clean`, by the task's own measure."""
    if task._yardsticks.error is not None:
        size = task._yardsticks.error(clean, model)
    else:
        size = member(task.move)(clean, plain_like(task, clean, model), model, rounded)
    return float(size) if math.isfinite(size) else math.inf


def naive(case: Case) -> Any:
    """Fit as if every row were clean."""
    return member(case.task.plain_fit)(case.sample)


def reference(case: Case) -> Any:
    """Fit a robust estimator that is told how many rows were replaced."""
    return member(case.task._reference_fit)(case.sample, len(case.replaced))


def erm(among: str, case: Case) -> Any:
    """Fit Robust-ERM `among` a class, at the train radius plus the test radius."""
    if among != "linear":
        return best_classifier(case.sample, case.ball(case.radius), among)[0]
    labelled = case.sample.y is not None
    best = robust_erm(case.sample, case.ball(case.radius), task=case.task.name, intercept=labelled)
    return Model(best.coef, best.intercept if labelled else None)
