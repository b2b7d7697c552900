"""Laws whose robust loss is known without sampling. Their fields are plain JSON data."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np

from robustcheck._arguments import InvalidArgument, number, show
from robustcheck._measures.arithmetic import Array, norms
from robustcheck._measures.sample import Sample, finite_array, masses


def _vector(name: str, values: Any) -> tuple[float, ...]:
    array = finite_array(name, values)
    if array.ndim > 1 or array.size == 0:
        raise InvalidArgument(f"{name}={show(values)} must hold one number for each column.")
    return tuple(array.ravel().tolist())


@dataclass(frozen=True)
class GaussianHalfspace:
    """Standard normal features, labelled by the sign of s = direction.x / ||direction||_2.

    A label is flipped if s lies in one of the intervals `flips`, and then flipped again with
    probability `noise`. So `flips=[(1, 2)]` is one-sided and `flips=[(-0.1, 0.1)]` is a band.
    """

    direction: tuple[float, ...]
    _: KW_ONLY
    noise: float = 0.0
    flips: tuple[tuple[float, float], ...] = ()
    task: ClassVar[str] = "classification"

    def __post_init__(self) -> None:
        object.__setattr__(self, "direction", _vector("direction", self.direction))
        if not any(self.direction):
            raise InvalidArgument("direction is all 0; give at least one column a weight.")
        object.__setattr__(self, "noise", number("noise", self.noise, at_least=0, at_most=1))
        ends = finite_array("flips", self.flips)
        if ends.size and (ends.shape[1:] != (2,) or (ends[:, 0] >= ends[:, 1]).any()):
            raise InvalidArgument(
                f"flips={show(self.flips)} must be a list of intervals (low, high) with low < high."
            )
        object.__setattr__(self, "flips", tuple(map(tuple, ends.reshape(-1, 2).tolist())))

    @property
    def dim(self) -> int:
        """The number of columns."""
        return len(self.direction)


@dataclass(frozen=True)
class GaussianRegression:
    """Standard normal features, and y = coef.x plus normal noise of standard deviation `sigma`."""

    coef: tuple[float, ...]
    _: KW_ONLY
    sigma: float = 1.0
    task: ClassVar[str] = "regression"

    def __post_init__(self) -> None:
        object.__setattr__(self, "coef", _vector("coef", self.coef))
        object.__setattr__(self, "sigma", number("sigma", self.sigma, at_least=0))

    @property
    def dim(self) -> int:
        """The number of columns."""
        return len(self.coef)


@dataclass(frozen=True)
class GaussianMean:
    """Independent normal columns, with standard deviations `sigma`: one for each, or for all."""

    mean: tuple[float, ...]
    _: KW_ONLY
    sigma: tuple[float, ...] | float = 1.0
    task: ClassVar[str] = "mean"

    def __post_init__(self) -> None:
        object.__setattr__(self, "mean", _vector("mean", self.mean))
        sigma = _vector("sigma", self.sigma)
        if len(sigma) not in (1, self.dim) or min(sigma) <= 0:
            raise InvalidArgument(
                f"sigma={show(self.sigma)} must be a positive number, or {self.dim} of them; "
                "for a point mass use FiniteMean."
            )
        object.__setattr__(self, "sigma", sigma * (self.dim // len(sigma)))

    @property
    def dim(self) -> int:
        """The number of columns."""
        return len(self.mean)


@dataclass(frozen=True)
class FiniteMean:
    """Finitely many `points`, drawn in proportion to `weights`, which are equal by default."""

    points: tuple[tuple[float, ...], ...]
    _: KW_ONLY
    weights: tuple[float, ...] | None = None
    task: ClassVar[str] = "mean"

    def __post_init__(self) -> None:
        atoms = self.atoms
        object.__setattr__(self, "points", tuple(map(tuple, atoms.X.tolist())))
        object.__setattr__(self, "weights", tuple(masses(atoms).tolist()))

    @property
    def dim(self) -> int:
        """The number of columns."""
        return len(self.points[0])

    @property
    def atoms(self) -> Sample:
        """The same law as a weighted sample."""
        return Sample(self.points, weights=self.weights)


Population: TypeAlias = GaussianHalfspace | GaussianRegression | GaussianMean | FiniteMean


def unit(vectors: Any) -> Array:
    """Return the vectors along the last axis scaled to length 1. Zero stays zero."""
    largest = np.abs(vectors).max(axis=-1, keepdims=True)
    relative = vectors / np.where(largest > 0, largest, 1)
    scaled: Array = relative / np.maximum(norms(relative, 2), 1)[..., None]
    return scaled


def across(direction: Array) -> Array:
    """Return the unit vector nearest an axis that is orthogonal to a unit `direction`.

    In one column there is none, and the result is zero.
    """
    axis = np.abs(direction).argmin()
    return unit((np.arange(len(direction)) == axis) - direction[axis] * direction)


def halfspace_labels(population: GaussianHalfspace, scores: Array) -> Array:
    """Return the label at each score s, before the random flips."""
    flipped = np.zeros(len(scores), dtype=bool)
    for low, high in population.flips:
        flipped |= (low <= scores) & (scores < high)
    return np.where((scores >= 0) != flipped, 1.0, -1.0)
