"""One input for an estimator, with the clean sample that it was made from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from robustcheck._losses.robust import task_ball
from robustcheck._measures.arithmetic import norms
from robustcheck._measures.balls import WInf
from robustcheck._measures.coupling import paired, rows_beyond
from robustcheck._measures.sample import Sample, masses, points


@dataclass(frozen=True, kw_only=True)
class Case:
    """Row i of `sample` is row i of `clean`, moved by at most `train_radius` or `replaced`."""

    task: str
    clean: Sample
    sample: Sample
    replaced: tuple[int, ...] = ()
    train_radius: float = 0.0
    test_radius: float = 0.0
    norm: float = math.inf
    moves: str = "joint"
    averaged: bool = False  # whether `train_radius` limits the mean move, and not each move
    seed: int = 0
    family: str = ""
    attack: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)  # JSON values that one check needs

    @property
    def radius(self) -> float:
        """The radius at which Robust-ERM trains."""
        return self.train_radius + self.test_radius

    @property
    def share(self) -> Fraction:
        """The share e of the rows that were replaced."""
        return Fraction(len(self.replaced), self.sample.rows)

    def ball(self, radius: float) -> WInf:
        """Return the ball of this case's kind with the given radius."""
        return task_ball(WInf(radius, norm=self.norm, moves=self.moves), self.task)


def is_coupled(case: Case) -> bool:
    """Return whether the corruption lies, exactly, within what the case says of it."""
    if not paired(case.clean, case.sample):
        return False
    if case.averaged:
        # Rounding adds far less than this margin, which attacks leave free.
        cost = case.clean.weights @ norms(points(case.sample) - points(case.clean), case.norm)
        return bool(cost * (1 + 1e-10) <= case.train_radius)
    beyond = rows_beyond(case.clean, case.sample, case.ball(case.train_radius))
    beyond[list(case.replaced)] = False
    return not beyond.any()


def is_weighted(case: Case) -> bool:
    """Return whether only an estimator that takes `sample_weight` can be given this case."""
    return bool((masses(case.sample) != 1).any())


def keywords(case: Case) -> dict[str, Any]:
    """Return everything that an estimator may ask to be told about `case`."""
    fraction = float(case.share)
    # Rounded up, or int(fraction * rows) would trim one row too few.
    if Fraction(fraction) < case.share:
        fraction = math.nextafter(fraction, 1)
    return {
        "radius": case.radius,
        "train_radius": case.train_radius,
        "test_radius": case.test_radius,
        "norm": case.norm if case.norm == math.inf else int(case.norm),
        "outliers": len(case.replaced),
        "fraction": fraction,
        "seed": case.seed,
        "sample_weight": masses(case.sample),
    }
