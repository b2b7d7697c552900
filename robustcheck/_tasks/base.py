"""What a task is made of."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar, get_args

import numpy as np

from robustcheck._adapters.answers import Reading
from robustcheck._adapters.calling import library_kind
from robustcheck._adapters.manners import Manners
from robustcheck._arguments import InvalidArgument, one_of, show
from robustcheck._losses.labels import Labels, measured_columns
from robustcheck._losses.model import Model, as_answer, listed
from robustcheck._losses.robust import RobustLoss
from robustcheck._measures.arithmetic import Array, Bracket, Lift, Number, scale_of
from robustcheck._measures.sample import Sample, once_per_sample
from robustcheck._registry import Registry
from robustcheck._tasks.frames import Frame
from robustcheck._tasks.normal import Likelihood, Truth
from robustcheck._tasks.views import Entries, Loss, Opinion

T = TypeVar("T")


def fewer_than_half(rows: int, dim: int) -> int:
    """Return the count beyond which no equivariant location can tell outliers from the rest."""
    return (rows - 1) // 2


def fewer_by_the_columns(rows: int, dim: int) -> int:
    """Return the same for a fit that any `dim` clean rows can join the outliers in."""
    return (rows - 1 - dim) // 2


@dataclass(frozen=True)
class Transform:
    """x -> matrix x + shift, and for real labels y -> stretch y + raised."""

    matrix: Array
    shift: Array
    stretch: float = 1.0
    raised: float = 0.0


def unmoved(model: Any, change: Transform, lift: Lift) -> Any:
    """Return the model of a task that no shift or unit alters."""
    return model


class Harm(NamedTuple):
    """What outliers did to a model: it is broken if `formula(lift=...)` exceeds `allowed`."""

    quantity: str
    formula: "partial[Any]"
    allowed: "partial[Any] | float"
    note: str


@dataclass(frozen=True, kw_only=True)
class Breaking:
    """How outliers break a model other than by carrying it to infinity."""

    attacks: str  # the tag of those that aim at it
    corruption: str  # what the survey calls their rows
    # (clean, replaced, model, limit): the harm, or why nothing can be said.
    harm: Callable[[Sample, Sequence[int], Any, float], Harm | str]
    # "followed" to the end of the domain, as the model can go to infinity too; all "far" out, at
    # unequal distances; or "anywhere".
    outliers: Literal["followed", "far", "anywhere"]
    suits: Callable[[Sample], bool] = lambda clean: True  # whether clean rows allow a verdict
    # (rng, rows, dim, whether the fit is told its components): such rows, if no family has them.
    draw: Callable[[np.random.Generator, int, int, bool], Array] | None = None


@dataclass(frozen=True, kw_only=True)
class Yardsticks:
    """How the survey measures a task, and what it calls the lines of its tables."""

    error: Callable[[Sample, Any], float] | None = None  # by default, `move` from the plain fit
    error_words: str = "distance from the plain fit to the clean rows, in standard deviations"
    naive: str = "plain fit"
    reference: str = "none"
    efficient: bool = False  # whether the plain fit has the least error on normal data
    median_bound: bool = True  # whether the median's bias on normal data bounds `error` below
    has_error: bool = True  # whether there is a truth to measure an error from
    # Gives independent normal columns the structure that the task is to find.
    shaped: Callable[[Array], Array] = lambda X: X
    harm: str = "carries the fit away"  # what breaking it means
    entries: Callable[[Any, Sequence[str]], Entries] | None = None  # of a model, by column name
    loss: Loss | None = None
    opinion: Opinion | None = None


@dataclass(frozen=True)
class MomentBounds:
    """What the fourth moments of a clean sample allow a model's errors to be."""

    shares: tuple[float, ...]  # of outliers, so small that there is a bound
    # (clean, model, fraction, rounding, lift): each error's name, its formula, and its bound with
    # room for rounding; or nothing if there is no bound.
    errors: Callable[..., Iterator[tuple[str, "partial[Any]", Bracket]]]


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    """A kind of estimate. Its model is an array or a tuple of arrays.

    Parameters
    ----------
    name
        What users pass as `task`.
    labels
        "none", "real", or "class" for -1 and +1.
    read_answer
        `(answer, X, subject)` gives the model, or raises InvalidArgument to break the contract.
    plain_fit
        `(sample)` gives the model that trusts every row. None if there is no such thing.
    describe
        `(model)` gives it in a few characters.
    most_outliers
        `(rows, dim)` gives the count beyond which no estimator can tell outliers from the rest.
    draw_labels
        `(X, rng, *, noisy)` gives labels for clean rows. `noisy` rules out an exact fit.

    The others are optional. A claim names those that it `needs`, and is refused without them.

    move
        `(clean, start, end, lift)` gives the distance between two models, in standard deviations
        of the `clean` sample. `lift` turns floats into the numbers to compute with.
    transformed
        `(model, transform, lift)` gives what the model becomes when each row x becomes
        `transform.matrix @ x + transform.shift`.
    """

    name: str
    labels: Labels = "none"
    read_answer: Callable[[Any, Array, Reading], Any]
    plain_fit: Callable[..., Any] | None
    describe: Callable[[Any], str] = listed
    most_outliers: Callable[[int, int], int] = fewer_than_half
    draw_labels: Callable[..., Array] | None = None
    move: Callable[[Sample, Any, Any, Lift], Number] | None = None
    transformed: Callable[[Any, Transform, Lift], Any] | None = None

    # The rest is not public.
    _location: bool = False  # whether the model estimates the mean of the clean rows
    _general: bool = False  # whether it withstands outliers only on rows in general position
    _columns: tuple[int, float] = (1, math.inf)  # the fewest that it needs, and the most we draw
    _defined: Callable[[Sample], bool] = lambda sample: True  # whether it exists for such rows
    _components: Callable[[int], int] | None = None  # how many to ask for, of so many columns
    _by_row: Literal["never", "maybe", "always"] = "never"  # whether each row has an entry
    _changes: tuple[str, ...] | None = None  # those that `transformed` knows, if not all
    _factors: tuple[float, ...] = (1,)  # under "scale", each column in turn gets one of these too
    _settled_on_ties: bool = False  # whether it is a fault to break ties by the order of the rows
    _breaks: bool = True  # whether anything counts as its breakdown
    _breaking: Breaking | None = None
    _manners: Manners | None = None
    _as_answer: Callable[[Any], Any] = as_answer  # the model as a user's own function gets it
    _robust: RobustLoss | None = None
    # (clean, model, lift): numbers that pin a model down. Symmetries compare these, if given.
    _profile: Callable[[Sample, Any, Lift], Array] | None = None
    # (X, rng, offset): rows that agree on one answer. And (clean, model): why it need not be given.
    _exact_sample: Callable[[Array, np.random.Generator, bool], Sample] | None = None
    _inexact: Callable[[Sample, Any], str] | None = None
    # (sample, model): whether it is one of many fits that are exact for most of the rows.
    _on_a_flat: Callable[[Sample, Any], bool] | None = None
    # (clean, model): the direction in which a fit is nearest to collapse, and (model, axis, lift):
    # its variance there.
    _thinnest: Callable[[Sample, Any], Array] | None = None
    _variance: Callable[[Any, Array, Lift], Number] | None = None
    _truth: Truth | None = None
    _likelihood: Likelihood | None = None
    _frame: type[Frame] | None = None
    _moment_bounds: MomentBounds | None = None
    _reference_fit: Callable[[Sample, int], Any] | None = None  # of a sample and its outliers
    _yardsticks: Yardsticks = Yardsticks()
    _library_kind: str = ""  # of the estimators that are known to be for it
    _reading: str = ""  # the lines of a script that turn `answer` into arrays
    _first_claims: str = ""  # the source of a usual start

    def __post_init__(self) -> None:
        if (one_of("labels", self.labels, get_args(Labels)) != "none") != bool(self.draw_labels):
            raise InvalidArgument(
                f"The task {show(self.name)} has labels={self.labels!r}; pass draw_labels just "
                "when it has some."
            )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Task) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"<Task {self.name}>"


TASKS: Registry[Task] = Registry("task", "_tasks", "DEFINED")

# What a claim can need, in words for a refusal.
_NEEDS = {
    "move": "distance between two models",
    "transformed": "rule for how a model follows the data",
    "_location": "model that estimates the mean of the rows",
    "_robust": "robust loss",
    "_breaks": "notion of a broken answer, so bound your own error with ErrorBound",
    "_exact_sample": "data on which all rows agree",
    "_truth": "true value on normal data",
    "_likelihood": "single efficiency, which only a mean, a scale and a regression have",
    "_frame": "coordinates in which to search for a better model",
}


def lacking(task: Task, needs: Iterable[str]) -> str:
    """Say what `task` lacks of `needs`, or return the empty string."""
    for need in needs:
        if not getattr(task, one_of("needs", need, vars(task))):
            words = _NEEDS.get(need, need)
            return f"has no {words}" + ("" if need[0] == "_" else f" (Task.{need})")
    return ""


def member(value: T | None) -> T:
    """Return an optional member of a task, which a claim's `needs` have shown to be there."""
    assert value is not None
    return value


def plain_like(task: Task, sample: Sample, model: Any) -> Any:
    """Return the plain fit, through the origin if `model` is a linear one that goes through it."""
    plain_fit = member(task.plain_fit)
    if task._components:
        return plain_fit(sample, like=model)
    if task.labels != "none" and isinstance(model, Model) and model.intercept is None:
        return plain_fit(sample, intercept=False)
    return plain_fit(sample)


def unit_of(clean: Sample, task: Task) -> float:
    """Return the length against which radii and distances are measured."""
    return _unit(clean, task.labels)


@once_per_sample
def _unit(clean: Sample, labels: Labels) -> float:
    return scale_of(measured_columns(clean, labels))


def guess_task(fit: Any) -> str | None:
    """Return the task of a library's estimator, or None if the library does not say."""
    kind = library_kind(fit)
    return next((task.name for task in TASKS.values() if task._library_kind == kind), None)
