"""The populations of unit scale on which a claim is tried, the simplest first."""

import math

from robustcheck._measures.populations import (
    FiniteMean,
    GaussianHalfspace,
    GaussianMean,
    GaussianRegression,
    Population,
    unit,
)


def _sparse(dim: int) -> tuple[float, ...]:
    return tuple(float(column < 3) for column in range(dim))


def _dense(dim: int) -> tuple[float, ...]:
    return tuple((-1) ** column / math.sqrt(dim) for column in range(dim))


def mean_populations(dim: int) -> dict[str, Population]:
    return {
        "centred": GaussianMean((0.0,) * dim),
        "shifted": GaussianMean(_dense(dim)),
        # Each column has variance 1, and its mean lies far from its median.
        "skewed": FiniteMean(((0.0,) * dim, (2.5,) * dim), weights=(0.8, 0.2)),
        # A factor forgives an answer that is a few deviations off, so one mean lies far from 0.
        "far": GaussianMean(tuple(100.0 * (-1) ** column for column in range(dim))),
    }


def regression_populations(dim: int) -> dict[str, Population]:
    return {
        "sparse": GaussianRegression(tuple(unit(_sparse(dim))), sigma=0.5),
        "dense": GaussianRegression(_dense(dim)),
        "quiet": GaussianRegression(_dense(dim), sigma=0.1),
    }


def halfspace_populations(dim: int) -> dict[str, Population]:
    sparse = _sparse(dim)
    return {
        "separable": GaussianHalfspace(sparse),
        "random-flips": GaussianHalfspace(sparse, noise=0.05),
        "rare-flips": GaussianHalfspace(sparse, noise=0.02),
        # Each of the next two flips 2% of the labels.
        "one-sided-flips": GaussianHalfspace(sparse, flips=((1.0, 1.0864),)),
        "banded-flips": GaussianHalfspace(sparse, flips=((-0.025, 0.025),)),
        # An eighth of the labels, far from the boundary: they drag a convex loss's intercept.
        "tail-flips": GaussianHalfspace(sparse, flips=((1.15, 40.0),)),
        "last-columns": GaussianHalfspace(tuple(-each for each in sparse[::-1]), noise=0.02),
        # The robust optimum drops the tiny weights, which the plain optimum keeps.
        "tiny-weights": GaussianHalfspace((1.0,) + (0.02,) * (dim - 1)),
    }
