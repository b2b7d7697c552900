"""Laws whose robust loss is known exactly, for `TrainTestRobust(populations=...)`."""

from robustcheck._measures.populations import (
    FiniteMean,
    GaussianHalfspace,
    GaussianMean,
    GaussianRegression,
)

__all__ = ["FiniteMean", "GaussianHalfspace", "GaussianMean", "GaussianRegression"]
