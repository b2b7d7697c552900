"""Turns an attack's proposals into cases, and holds the attack to its budget."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import replace
from typing import Any, TypeAlias

from robustcheck._arguments import blaming
from robustcheck._attacks.attack import OUTLIER_ATTACKS, Feedback
from robustcheck._attacks.scene import outlier_scene, replaced_rows
from robustcheck._cases.case import Case
from robustcheck._cases.recipes import generator
from robustcheck._measures.sample import Sample, labels
from robustcheck._tasks.base import unit_of

Attacked: TypeAlias = Generator[Case, Feedback | None, None]

_MOST_PROPOSALS = 200  # an attack that never ends must not keep the others from their turn


def attacked(
    case: Case, attack: str, outliers: int, distance: float, *, labels_only: bool = False
) -> Attacked:
    """Yield `case` with rows replaced. The same case gets the same victims at every distance."""
    if not outliers:
        yield case
        return
    chosen, unit = OUTLIER_ATTACKS[attack], unit_of(case.clean, case.task)
    rng = generator(case.seed, attack)
    scene = outlier_scene(
        case.sample, chosen, outliers, case.task.labels, rng, distance=distance, unit=unit
    )
    proposals: Any = None
    feedback: Feedback | None = None
    for _ in range(_MOST_PROPOSALS):
        with blaming(f"The attack {attack}"):
            proposals = proposals or chosen.propose(scene)
            try:
                sample = proposals.send(feedback)
            except StopIteration:
                return
        replaced = replaced_rows(scene, sample, attack)
        if labels_only:
            sample = Sample(case.sample.X, labels(sample))
        feedback = (yield replace(case, sample=sample, replaced=replaced)) or Feedback()


def with_outliers(
    case: Case, attack: str, outliers: int, distance: float, *, labels_only: bool = False
) -> Case:
    """Return the attack's first proposal, for a check that has no feedback to give."""
    return next(attacked(case, attack, outliers, distance, labels_only=labels_only), case)


def each_in_turn(cases: Iterable[Case], attempt: Callable[[Case], Feedback]) -> None:
    """Attempt each case. If they come from a generator, send it what came of the last."""
    if not isinstance(cases, Generator):
        for case in cases:
            attempt(case)
        return
    feedback = None
    while True:
        try:
            case = cases.send(feedback)
        except StopIteration:
            return
        feedback = attempt(case)
