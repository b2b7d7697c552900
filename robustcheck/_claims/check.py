"""What a check is made of. Checks are pure: the engine runs the fits and draws the conclusions."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._cases.recipes import Setting, Space
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Bracket, Lift, Number, rounded
from robustcheck._subjects.claim import Claim, OutlierClaim
from robustcheck._subjects.subject import Subject

# Correct but loosely converged solvers often miss 1e-6, and were never seen to miss this.
RTOL = 1e-3


@dataclass(frozen=True)
class Terms:
    """What a case is judged by."""

    subject: Subject
    claim: Any = None  # the Claim that the check is for, if it is for one
    lift: Lift = rounded

    def rounding(self, size: float, *, operations: int = 16) -> float:
        """Return the error that the subject's precision excuses in numbers of this size."""
        limits = np.finfo(self.subject.precision)
        return operations * float(limits.eps) / 2 * size + float(limits.tiny)

    def outliers(self, rows: int, dim: int) -> int:
        """Return the most rows that this claim, or else any of the subject's, lets us replace."""
        claims = self.subject.claims if self.claim is None else [self.claim]
        task = self.subject.task
        counts = [each._count(rows, dim, task) for each in claims if isinstance(each, OutlierClaim)]
        return max(counts, default=0)


@dataclass(frozen=True)
class Comparison:
    """The two sides of `observed <= allowed`, with every tolerance already in `allowed`."""

    quantity: str
    observed: Bracket
    allowed: Bracket
    note: str = ""

    @property
    def violated(self) -> bool:
        return self.observed.lower > self.allowed.upper

    @property
    def holds(self) -> bool:
        return self.observed.upper <= self.allowed.lower

    @property
    def ratio(self) -> float:
        """The share of the bound that is certainly used up."""
        if self.observed.lower <= 0:
            return 0.0
        return self.observed.lower / self.allowed.upper if self.allowed.upper > 0 else math.inf


@dataclass(frozen=True)
class NotApplicable:
    """The statement says nothing about a case."""

    reason: str


Judgement: TypeAlias = Comparison | NotApplicable


def bracket(lower: Number, upper: Number = None) -> Bracket:
    """Round one number or two to floats. Rounding keeps order, so it cannot invent a violation."""
    return Bracket(float(lower), float(lower if upper is None else upper))


def worst(comparisons: Iterable[Comparison]) -> Comparison:
    """Return the comparison that decides a case in which all of them must hold."""
    return max(comparisons, key=lambda each: (each.violated, not each.holds, each.ratio))


@dataclass(frozen=True, kw_only=True)
class Check:
    """One statement about an estimator, and how to test it."""

    id: str  # never changes: users select by it, and stored files name it
    kind: Literal["contract", "claim", "theorem", "measurement"]
    source: str  # where the statement comes from
    statement: str
    failure: str  # what a failure means
    tasks: tuple[str, ...]
    spaces: Callable[[Terms, Setting], Sequence[Space]]
    # Gets one model for each of `fits`. The contract has none: the engine holds every fit to it.
    judge: Callable[[Case, Sequence[Model], Terms], Judgement] | None
    claims: tuple[type[Claim], ...] = ()  # the kinds of claim that it is for
    applies: Callable[[Terms], bool] = lambda terms: True
    # What a case must satisfy, beyond its coupling and the domain, for the statement to bind.
    premise: Callable[[Case, Terms], bool] = lambda case, terms: True
    fits: Callable[[Case], Sequence[Case]] = lambda case: [case]
    # For a statement about sampled data: the same experiment on a fresh sample from this seed.
    redraw: Callable[[Case, int], Case] | None = None
    reducible: bool = True
    most_success: float = 1  # below 1 if a correct estimator can fail one trial by chance
    recheck: str = "rechecked in high precision"
    # The claim with each function replaced by its value on the case, as a file must hold it.
    pin: Callable[[Case, Any], Claim] = lambda case, claim: claim._evaluated(
        *case.sample.X.shape, len(case.replaced)
    )

    def repeat(self, case: Case, seed: int) -> Case:
        """Return another independent run of the same experiment."""
        return self.redraw(case, seed) if self.redraw else replace(case, seed=seed)
