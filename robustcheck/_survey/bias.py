"""The most harm that the checks' attacks, and their climb, do to a fit on one clean sample."""

import functools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from robustcheck._attacks.attack import Feedback, outlier_attacks
from robustcheck._cases.attacking import attacked, each_in_turn, with_outliers
from robustcheck._cases.case import Case
from robustcheck._cases.recipes import Setting
from robustcheck._engine.climb import Climber, Foothold
from robustcheck._losses.model import as_answer
from robustcheck._registry import is_foreign
from robustcheck._survey.baselines import Fitting, error
from robustcheck._survey.breakdown import FAR, NEAR
from robustcheck._survey.fitting import NoAnswer, Outside
from robustcheck._survey.results import UNBOUNDED, Cell
from robustcheck._tasks.base import unit_of

# The fits of one attack: the line search's first scan, and two steps to refine it.
_SCAN, _SCAN_OF_LABELS, _SCAN_OF_ROWS = 9, 7, 17


@dataclass
class Worst:
    """Keeps the most harmful case, without looking further once it is past all interest."""

    fit: Fitting
    measure: Callable[[Any], float]
    found: Foothold | None = None
    fits: int = 0

    @property
    def harm(self) -> float:
        return self.found.ratio if self.found else 0.0

    @property
    def cell(self) -> Cell:
        return Cell(self.harm, attack=self.found.case.attack if self.found else "")

    def attempt(self, case: Case) -> Feedback:
        self.fits += 1
        harm = self.measure(model := self.fit(case))
        if harm > self.harm:
            self.found = Foothold(case, harm)
        return Feedback(as_answer(model), harm)

    def venture(self, case: Case) -> Feedback:
        """Attempt a case that may have ties, for which the estimator need not answer."""
        try:
            return self.attempt(case)
        except (NoAnswer, Outside):
            return Feedback()

    def follow(self, cases: Iterable[Case], fits: float = math.inf, *, tied: bool = False) -> None:
        last = self.fits + fits
        attempt = self.venture if tied else self.attempt
        each_in_turn(cases, attempt, until=lambda: self.fits >= last or self.harm > UNBOUNDED)


def worst_bias(case: Case, count: int, leverage: float, effort: float, fit: Fitting) -> Cell:
    """Search for the worst place of `count` outliers. Their features go `leverage` out, if set.

    Below an `effort` of 1 that is a line search alone. From there the other adaptive attacks
    follow, and for whole rows, those among the clean rows and a climb.
    """
    labels, worst = case.task.labels, Worst(fit, functools.partial(error, case.clean, case.task))
    distance = FAR * unit_of(case.clean, case.task)
    if labels == "class":
        distance /= 1e4  # a class label does its harm much nearer, where no solver stalls
    fits: float = _SCAN
    if labels == "real":
        fits = _SCAN_OF_ROWS if leverage == math.inf else _SCAN_OF_LABELS
    fits *= max(effort, 1)

    def own(tag: str) -> list[str]:
        return [name for name in outlier_attacks(labels, tag, without=()) if not is_foreign(name)]

    scans = [name for name in own("adaptive") if name in own("scan")]
    deep, free = effort >= 1 and count > 0, leverage == math.inf
    further = [*own("adaptive"), *(own("near") if free else ())] if deep else []
    for name in dict.fromkeys([*scans, *further]):
        cases = attacked(replace(case, attack=name), name, count, distance, leverage=leverage)
        worst.follow(cases, fits, tied=name not in scans)
    worst.follow(_aimed(case, count))
    if deep and free and worst.found and worst.harm <= UNBOUNDED:
        climber = Climber(
            lambda step: worst.venture(step) if len(step.replaced) == count else Feedback(),
            Setting(task=case.task, seed=case.seed, data=case.clean),
            int(fits),
        )
        climber.ascend([worst.found])
    return worst.cell if count else Cell(worst.harm)


def _aimed(case: Case, count: int) -> list[Case]:
    """Return the attacks on the task's own kind of answer, which no line search comes upon."""
    if (breaking := case.task._breaking) is None:
        return []
    unit = unit_of(case.clean, case.task)
    return [
        with_outliers(replace(case, attack=name), name, count, distance * unit)
        for tag in (breaking.attacks, "scattered")
        for name in outlier_attacks(case.task.labels, tag)
        for distance in (*NEAR, FAR)
        if not is_foreign(name)
    ]
