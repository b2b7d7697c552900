"""The survey's clean samples, the outliers that it plants in them, and its measure of error."""

import functools
import math
from dataclasses import replace
from statistics import NormalDist
from typing import Any

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import rounded
from robustcheck._measures.sample import Sample, labels, points, with_points
from robustcheck._tasks.base import Task, member, plain_like
from robustcheck._tasks.linear import least_squares, scores
from robustcheck._tasks.regression import noise_of

_truth = functools.lru_cache(maxsize=16)(least_squares)


def draw(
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
        return Sample(2 + X * stretch[:, None])
    y = 2 * X.sum(axis=1) / math.sqrt(dim) + noise * stretch
    return Sample(X, y if task.labels == "real" else np.where(y > 0, 1.0, -1.0))


def error(clean: Sample, task: Task, model: Any) -> float:
    """Return how far `model` is from the plain fit on `clean`, by the task's own measure."""
    if task._yardsticks.error is not None:
        size = task._yardsticks.error(clean, model)
    else:
        size = member(task.move)(clean, plain_like(task, clean, model), model, rounded)
    return float(size) if np.isfinite(size) else math.inf


def plant(case: Case, count: int, distance: float | None, height: float = 0) -> Case:
    """Replace the `count` rows whose loss helps an attack most by a tight cluster.

    The cluster lies `distance` standard deviations along the diagonal, or for classification
    deep in the positive class. None leaves the features alone. Class labels are flipped, and
    regression labels go `height` times the noise above the clean plane.
    """
    clean, task = case.clean, case.task
    table, truth = (
        points(clean).copy(),
        _truth(clean) if task.labels != "none" else Model(clean.X[0]),
    )
    centre, scales = clean.X.mean(axis=0), clean.X.std(axis=0)
    direction = truth.coef * scales if task.labels == "class" else np.ones(clean.dim)
    direction /= np.linalg.norm(direction) or 1
    along = (clean.X - centre) / scales @ direction
    if task.labels == "real":
        along = labels(clean) - scores(clean.X, truth)
    victims = np.sort(np.argsort(-along if task.labels == "class" else along)[:count])
    if distance is not None:
        # A little of each row's own place remains, as identical rows would be degenerate.
        own = (clean.X[victims] - centre) / 64
        table[victims, : clean.dim] = centre + distance * direction * scales + own
    if task.labels == "real":
        plane = table[victims, :-1] @ truth.coef + truth.intercept
        table[victims, -1] = plane + height * noise_of(clean, truth) + along[victims] / 64
    elif task.labels == "class":
        table[victims, -1] = -1
    return replace(case, sample=with_points(clean, table), replaced=tuple(victims.tolist()))
