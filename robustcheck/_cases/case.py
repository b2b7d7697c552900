"""One input for an estimator, with the clean sample that it was made from."""

import abc
import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar, Self

import numpy as np

from robustcheck._adapters.calling import COMPONENTS, COUNTS
from robustcheck._cases.forgery import HONEST_COUNT, Forgery
from robustcheck._losses.labels import ball_for
from robustcheck._measures.arithmetic import Array, norms
from robustcheck._measures.balls import WInf
from robustcheck._measures.coupling import paired, rows_beyond
from robustcheck._measures.sample import Sample, masses, points, with_any_points
from robustcheck._registry import Registry
from robustcheck._tasks.base import Task


@dataclass(frozen=True)
class Details:
    """What one check's cases hold beside the rows. A file tells the kinds apart by their fields."""

    # Whether the rows are separate points and no data set, so that they are never too few or
    # degenerate, and their labels are the details' own business.
    pointwise: ClassVar[bool] = False

    @property
    def variety(self) -> str:
        """Words that set its failures apart from the check's others, in a baseline."""
        return ""

    def shown(self, case: "Case") -> Array:
        """Return the table that the subject is given, with any label last."""
        return points(case.sample)

    def narrowed(self, *, rows: Any = None, columns: Any = None) -> Self:
        """Return the details of a case that keeps only these rows, in order, or these columns."""
        return self

    def input(self, case: "Case") -> str:
        """Name the family of input for a baseline, where the rows alone do not tell it."""
        return ""

    def simpler(self, case: "Case") -> Iterable["Case"]:
        """Return smaller cases for the reducer to try."""
        return ()

    def lines(self) -> list[str]:
        """Return what a report prints beside the rows."""
        return []


@dataclass(frozen=True)
class Question(Details, abc.ABC):
    """Details that the subject is given too, as one that is no estimator needs."""

    @abc.abstractmethod
    def arguments(self, case: "Case") -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Return what the subject is given, and the keywords that these details set.

        A `functools.partial` among the first stands for a model, which it builds for each call.
        """

    @abc.abstractmethod
    def describe(self, case: "Case") -> str:
        """Say what the function was given beside the rows."""


@dataclass(frozen=True)
class Computed(Question):
    """A question for a function that computes something, in place of an estimator."""

    computes: str

    @property
    def asker(self) -> str:
        """The claim of a subject that answers it."""
        return f"Computes({self.computes!r})"


DETAILS: Registry[type[Details]] = Registry("details", "_claims", "DETAILED", key="__name__")


@dataclass(frozen=True, kw_only=True)
class Case:
    """Row i of `sample` is row i of `clean`, moved by at most `train_radius` or `replaced`."""

    task: Task
    clean: Sample
    sample: Sample
    replaced: tuple[int, ...] = ()
    train_radius: float = 0.0
    test_radius: float = 0.0
    norm: float = math.inf
    moves: str = "joint"
    cells: bool = False  # whether the budget of outliers is for each column, and not for rows
    averaged: bool = False  # whether `train_radius` limits the mean move, and not each move
    seed: int = 0
    family: str = ""
    attack: str = ""
    details: Details | None = None
    forgery: Forgery | None = None
    rounded_down: bool = False  # which of two `told_fractions` one fit gets
    form: str = ""  # how one fit gets its data: "refit", or a dtype for each array that it holds

    @property
    def radius(self) -> float:
        """The radius at which Robust-ERM trains."""
        return self.train_radius + self.test_radius

    @property
    def outliers(self) -> int:
        """The count of rows that were replaced, or the largest count of cells in a column."""
        if not self.cells:
            return len(self.replaced)
        return int((points(self.sample) != points(self.clean)).sum(axis=0).max())

    @property
    def share(self) -> Fraction:
        """The share e of the rows that were replaced."""
        return Fraction(self.outliers, self.sample.rows)

    def ball(self, radius: float) -> WInf:
        """Return the ball of this case's kind with the given radius."""
        return ball_for(WInf(radius, norm=self.norm, moves=self.moves), self.task.labels)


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


def is_pointwise(case: Case) -> bool:
    """Return whether the rows are separate points, and no data set."""
    return case.details is not None and case.details.pointwise


def is_weighted(case: Case) -> bool:
    """Return whether only an estimator that takes `sample_weight` can be given this case."""
    return bool((masses(case.sample) != 1).any())


def changed_cells(case: Case) -> Array:
    """Return where the sample differs from the clean one, other than in a class label."""
    changed: Array = points(case.sample) != points(case.clean)
    changed[:, -1] &= case.task.labels != "class"
    return changed


def nonfinite_cells(case: Case) -> Array:
    """Return the cells that the estimator is given as NaN or an infinity."""
    return (case.forgery or Forgery()).where(changed_cells(case))


def given_sample(case: Case) -> Sample:
    """Return the sample with those cells in it. It is for showing and fitting, not for formulas."""
    if isinstance(case.details, Question):
        return with_any_points(case.sample, case.details.shown(case))
    if not (case.forgery and case.forgery.value):
        return case.sample
    table = case.forgery.written(points(case.sample), changed_cells(case))
    return with_any_points(case.sample, table)


def reported_counts(case: Case) -> tuple[int, ...]:
    """Return how many examples each row says that it stands for."""
    if not case.forgery:
        return (HONEST_COUNT,) * case.sample.rows
    changed = changed_cells(case).any(axis=1)
    return tuple(np.where(changed, case.forgery.count, HONEST_COUNT).tolist())


def told_fractions(case: Case) -> tuple[float, ...]:
    """Return the float whose product with the rows is the count of outliers.

    Where there is none, return the one that rounds down to the count, then the one that rounds up.
    """
    count, rows = case.outliers, case.sample.rows
    near = count / rows
    if near * rows == count:
        return (near,)
    other = math.nextafter(near, 1 if near * rows < count else 0)
    return (other,) if other * rows == count else (max(near, other), min(near, other))


def keywords(case: Case) -> dict[str, Any]:
    """Return everything that an estimator may ask to be told about `case`."""
    components = case.task._components
    return (dict.fromkeys(COMPONENTS, components(case.sample.dim)) if components else {}) | {
        "radius": case.radius,
        "train_radius": case.train_radius,
        "test_radius": case.test_radius,
        "norm": case.norm if case.norm == math.inf else int(case.norm),
        "outliers": case.outliers,
        "fraction": told_fractions(case)[-1 if case.rounded_down else 0],
        "seed": case.seed,
        "sample_weight": masses(case.sample),
        COUNTS: reported_counts(case),
    }


def arguments(case: Case) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Return the arrays that any subject is given on `case`, and the keywords that it may name."""
    if isinstance(case.details, Question):
        data, told = case.details.arguments(case)
        return data, keywords(case) | told
    sample = given_sample(case)
    return (sample.X,) if sample.y is None else (sample.X, sample.y), keywords(case)
