"""The smallest fraction of outliers that breaks an estimator, for each kind of corruption."""

import bisect
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from robustcheck._cases.attacking import with_outliers
from robustcheck._cases.case import Case
from robustcheck._cases.recipes import generator
from robustcheck._claims.breakdown import BREAKDOWN, Breakdown, compared_cases
from robustcheck._claims.check import Comparison, Context
from robustcheck._measures.sample import Sample, labels
from robustcheck._subjects.subject import Subject
from robustcheck._survey.baselines import Fitting
from robustcheck._survey.fitting import NoAnswer
from robustcheck._survey.results import Gap, Value
from robustcheck._survey.samples import error, plant
from robustcheck._tasks.base import Task, unit_of

Corruption: TypeAlias = Callable[[Case, int, float], Case]  # of a count and a distance

LABELS = "outlying labels"
FAR = 1e7
# Much further out, a solver may stall near its start, which can look like robustness or its lack.
_DISTANCES = (FAR, 1000 * FAR)


def _attack(name: str) -> Corruption:
    return lambda case, count, far: with_outliers(
        case, name, count, far * unit_of(case.clean, case.task)
    )


def _random_flips(case: Case, count: int, far: float) -> Case:
    y = labels(case.clean).copy()
    victims = np.sort(generator(case.seed).permutation(len(y))[:count])
    y[victims] *= -1
    return replace(case, sample=Sample(case.clean.X, y), replaced=tuple(victims.tolist()))


def corruptions(task: Task) -> dict[str, Corruption]:
    """Return the kinds of corruption that suit a task, by their names in the table."""
    if task.labels == "real":
        return {
            LABELS: lambda case, count, far: plant(case, count, None, far),
            "leverage rows": lambda case, count, far: plant(case, count, 100, far),
            "scattered rows": _attack("scatter"),
        }
    if task.labels == "class":
        return {
            "random label flips": _random_flips,
            "flips of sure labels": lambda case, count, far: plant(case, count, None),
            "leverage rows": lambda case, count, far: plant(case, count, 1000),
        }
    return {
        "a far cluster": plant,
        "scattered rows": _attack("scatter"),
        "one bad cell a row": _attack("leverage"),
    } | ({"copies of one row": _attack("copies")} if task._variance else {})


def limit(case: Case) -> int:
    """Return the count that breaks every equivariant estimator."""
    return case.task.most_outliers(*case.clean.X.shape) + 1


def breaking_share(subject: Subject, clean: Case, corrupt: Corruption, fit: Fitting) -> Value:
    """Return the least share of the rows that breaks `fit`, taking it that more would too."""
    context = Context(subject, Breakdown(0.5))

    def breaks(count: int) -> bool:
        return any(broken(corrupt(clean, count, far)) for far in _DISTANCES)

    def broken(case: Case) -> bool:
        start = fit(replace(case, sample=case.clean))
        try:
            far = fit(case)
            if case.task.labels == "class":
                before, after = (error(case.clean, case.task, model) for model in (start, far))
                return after >= (before + 0.5) / 2
            # Unless the fit went far, the one with nearer outliers is not needed.
            verdict = BREAKDOWN._judged(case, [start, start, far], context)
            if isinstance(verdict, Comparison) and verdict.violated:
                verdict = BREAKDOWN._judged(case, list(map(fit, compared_cases(case))), context)
            return isinstance(verdict, Comparison) and verdict.violated
        except NoAnswer:
            return True

    most = limit(clean) - 1
    if most < 1:
        return Gap.OUTSIDE
    # Most estimators break at once or never, and those take two steps.
    if breaks(1):
        return 1 / clean.clean.rows
    if not breaks(most):
        return Gap.UNBROKEN
    return bisect.bisect_left(range(most), True, lo=2, key=breaks) / clean.clean.rows
