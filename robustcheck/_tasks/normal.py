"""The normal model of a task, at which consistency and efficiency are defined.

A stand-alone script copies these functions, so they need nothing but NumPy.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import Sample

# (rng, rows, dim, like): `like` is a model that the subject gave, or None before its first fit.
Draw: TypeAlias = Callable[[np.random.Generator, int, int, Any], Sample]

CORRELATION = 0.6


@dataclass(frozen=True, kw_only=True)
class Truth:
    """A normal law in which nothing is 0 or 1, and how far a model is from its parameters."""

    draw: Draw
    errors: Callable[[Any, int], Array]  # (model, dim): signed, each in a unit of its own
    names: Callable[[int], list[str]]  # (dim): of each error, with its unit
    columns: int = 2


@dataclass(frozen=True, kw_only=True)
class Likelihood:
    """A normal law of unit variance, and how much noisier than maximum likelihood a model is.

    `excess(samples, models)` is never negative, and has the mean 1 / efficiency - 1. That is so
    because an equivariant estimator's difference from maximum likelihood is independent of it.
    """

    draw: Draw
    excess: Callable[[Sequence[Sample], Sequence[Any]], float]
    samples: int = 1  # for each term


def true_centres(dim: int) -> Array:
    return np.resize([3.0, -5.0], dim)


def true_scales(dim: int) -> Array:
    return np.resize([2.0, 0.5], dim)


def correlated_rows(rng: np.random.Generator, rows: int, dim: int, like: Any) -> Sample:
    """Return normal rows with the true centres, scales and correlation."""
    own, shared = rng.normal(size=(rows, dim)), rng.normal(size=(rows, 1))
    standard = own * (1 - CORRELATION) ** 0.5 + shared * CORRELATION**0.5
    return Sample(true_centres(dim) + true_scales(dim) * standard)


def unit_rows(rng: np.random.Generator, rows: int, dim: int, like: Any) -> Sample:
    """Return independent normal columns of unit variance. A centre of 0 would flatter shrinkage."""
    return Sample(2 + rng.normal(size=(rows, dim)))


def centre_errors(location: Array) -> Array:
    return (location - true_centres(len(location))) / true_scales(len(location))


def centre_names(dim: int) -> list[str]:
    return [f"error of the location of column {n} in standard deviations" for n in range(dim)]


def correlation_errors(matrix: Array, dim: int) -> Array:
    return matrix[np.triu_indices(dim, 1)] - CORRELATION


def correlation_names(dim: int) -> list[str]:
    pairs = zip(*np.triu_indices(dim, 1), strict=True)
    return [f"error of the correlation of columns {i} and {j}" for i, j in pairs]
