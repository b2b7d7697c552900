"""Samples that follow a known law closely, for measurements that are compared with theory."""

import math
from statistics import NormalDist

import numpy as np

from robustcheck._measures.sample import Sample
from robustcheck._tasks.base import Task


def normal_sample(
    task: Task, rows: int, dim: int, rng: np.random.Generator, *, heavy: bool = False
) -> Sample:
    """Return normal data with unit noise, or with `heavy`, Student's t noise with 5 degrees.

    Each normal column holds the quantiles in a random order, so that a small sample behaves
    like the law. Nothing is centred on 0, which would flatter an estimator that shrinks.
    """
    quantiles = [NormalDist().inv_cdf((row + 0.5) / rows) for row in range(rows)]
    table = rng.permuted(np.tile(quantiles, (dim + 1, 1)), axis=1).T
    X, noise = table[:, :dim], table[:, dim]
    stretch = np.sqrt(5 / rng.chisquare(5, rows)) if heavy else np.ones(rows)
    if task.labels == "none":
        return Sample(2 + task._yardsticks.shaped(X) * stretch[:, None])
    y = 2 * X.sum(axis=1) / math.sqrt(dim) + noise * stretch
    return Sample(X, y if task.labels == "real" else np.where(y > 0, 1.0, -1.0))
