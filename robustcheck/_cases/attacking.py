"""Turns an attack's proposals into cases, and holds the attack to its budget."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import replace
from typing import Any, TypeAlias

from robustcheck._arguments import blaming
from robustcheck._attacks.attack import OUTLIER_ATTACKS, Feedback
from robustcheck._attacks.moves import moving
from robustcheck._attacks.scene import outlier_scene, replaced_rows
from robustcheck._cases.case import Case
from robustcheck._cases.memo import remembered
from robustcheck._cases.recipes import generator
from robustcheck._measures.sample import NotFinite, Sample, labels
from robustcheck._tasks.base import unit_of

Attacked: TypeAlias = Generator[Case, Feedback | None, None]

_MOST_PROPOSALS = 200  # an attack that never ends must not keep the others from their turn


def attacked(
    case: Case,
    attack: str,
    outliers: int,
    distance: float,
    *,
    labels_only: bool = False,
    **set_up: Any,
) -> Attacked:
    """Yield `case` with rows replaced. The same case gets the same victims at every distance.

    `set_up` overrides fields of the scene, such as its `victims`.
    """
    if not outliers:
        yield case
        return
    chosen, unit = OUTLIER_ATTACKS[attack], unit_of(case.clean, case.task)
    rng = generator(case.seed, attack)
    scene = outlier_scene(
        case.sample, chosen, outliers, case.task.labels, rng, distance=distance, unit=unit
    )
    if labels_only:
        set_up["leverage"] = 0
    scene = replace(scene, **set_up)
    proposals: Any = None
    feedback: Feedback | None = None
    for _ in range(_MOST_PROPOSALS):
        with blaming(f"The attack {attack}"):
            proposals = proposals or chosen.propose(scene)
            try:
                sample = proposals.send(feedback)
            except StopIteration:
                return
            except NotFinite as error:
                error.args = (f"In the rows of the attack {attack}, {error}",)
                raise
        replaced = replaced_rows(scene, sample, attack)
        if labels_only:
            sample = Sample(case.sample.X, labels(sample))
        feedback = (yield replace(case, sample=sample, replaced=replaced)) or Feedback()


@remembered
def with_outliers(
    case: Case, attack: str, outliers: int, distance: float, *, labels_only: bool = False
) -> Case:
    """Return the attack's first proposal, for a check that has no feedback to give."""
    return next(attacked(case, attack, outliers, distance, labels_only=labels_only), case)


def moved_cases(case: Case, attack: str) -> Attacked:
    """Yield `case` with every clean row moved by its train radius, as the attack proposes."""
    ball, rng = case.ball(case.train_radius), generator(case.seed, attack)
    proposals: Any = moving(case.clean, attack, ball, case.task.labels, rng)
    feedback = None
    while True:
        try:
            sample = proposals.send(feedback)
        except StopIteration:
            return
        feedback = (yield replace(case, sample=sample)) or Feedback()


def each_in_turn(
    cases: Iterable[Case],
    attempt: Callable[[Case], Feedback],
    until: Callable[[], bool] = lambda: False,
) -> None:
    """Attempt each case `until` told to stop. A generator is sent what came of the last."""
    source: Any = cases if isinstance(cases, Generator) else (case for case in cases)
    feedback = None
    while not until():
        try:
            case = source.send(feedback)
        except StopIteration:
            return
        feedback = attempt(case)
