"""The survey's clean samples, the outliers that it plants in them, and its measure of error."""

import functools
import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._losses.classification import margins
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import Sample, labels, points, with_points
from robustcheck._survey.baselines import plain_fit

_truth = functools.lru_cache(maxsize=16)(plain_fit)


def draw(
    task: str, rows: int, dim: int, rng: np.random.Generator, *, heavy: bool = False
) -> Sample:
    """Return normal data with unit noise, or with `heavy`, Student's t noise with 5 degrees.

    Each normal column holds the quantiles in a random order, so that a small sample behaves
    like the law. Nothing is centred on 0, which would flatter an estimator that shrinks.
    """
    quantiles = [NormalDist().inv_cdf((row + 0.5) / rows) for row in range(rows)]
    table = rng.permuted(np.tile(quantiles, (dim + 1, 1)), axis=1).T
    X, noise = table[:, :dim], table[:, dim]
    stretch = np.sqrt(5 / rng.chisquare(5, rows)) if heavy else np.ones(rows)
    if task in ("mean", "covariance"):
        return Sample(2 + X * stretch[:, None])
    y = 2 * X.sum(axis=1) / math.sqrt(dim) + noise * stretch
    return Sample(X, y if task == "regression" else np.where(y > 0, 1.0, -1.0))


def _scores(sample: Sample, model: Model) -> Array:
    scores: Array = sample.X @ model.coef + (model.intercept or 0.0)
    return scores


def _noise(clean: Sample, truth: Model) -> float:
    """Return the size of the residuals, or a small part of the labels' if the fit is exact."""
    residuals = labels(clean) - _scores(clean, truth)
    return max(float(np.sqrt(np.mean(residuals**2))), float(labels(clean).std()) / 100)


def error(clean: Sample, task: str, model: Model) -> float:
    """Return how far `model` is from the plain fit on `clean`, in standard deviations.

    For classification it is the share of the clean rows that it gets wrong.
    """
    if task == "classification":
        return float(np.mean(~(margins(clean, model) > 0)))
    truth = _truth(clean, task, intercept=model.intercept is not None)
    if task == "regression":
        gaps = _scores(clean, model) - _scores(clean, truth)
        size = np.sqrt(np.mean(gaps**2)) / _noise(clean, truth)
    elif truth.covariance is None or model.covariance is None:
        size = np.linalg.norm((model.coef - truth.coef) / clean.X.std(axis=0))
    else:
        whiten = np.linalg.inv(np.linalg.cholesky(truth.covariance))
        relative = np.nan_to_num(whiten @ model.covariance @ whiten.T).clip(-1e100, 1e100)
        ratios = np.sqrt(np.linalg.eigvalsh((relative + relative.T) / 2).clip(0))
        shift = np.linalg.norm(whiten @ (model.coef - truth.coef))
        size = max(shift, ratios[-1] - 1, 1 / ratios[0] - 1)
    return float(size) if np.isfinite(size) else math.inf


def plant(case: Case, count: int, distance: float | None, height: float = 0) -> Case:
    """Replace the `count` rows whose loss helps an attack most by a tight cluster.

    The cluster lies `distance` standard deviations along the diagonal, or for classification
    deep in the positive class. None leaves the features alone. Class labels are flipped, and
    regression labels go `height` times the noise above the clean plane.
    """
    clean, task = case.clean, case.task
    table, truth = points(clean).copy(), _truth(clean, task)
    centre, scales = clean.X.mean(axis=0), clean.X.std(axis=0)
    direction = truth.coef * scales if task == "classification" else np.ones(clean.dim)
    direction /= np.linalg.norm(direction) or 1
    along = (clean.X - centre) / scales @ direction
    if task == "regression":
        along = labels(clean) - _scores(clean, truth)
    victims = np.sort(np.argsort(-along if task == "classification" else along)[:count])
    if distance is not None:
        # A little of each row's own place remains, as identical rows would be degenerate.
        own = (clean.X[victims] - centre) / 64
        table[victims, : clean.dim] = centre + distance * direction * scales + own
    if task == "regression":
        plane = table[victims, :-1] @ truth.coef + truth.intercept
        table[victims, -1] = plane + height * _noise(clean, truth) + along[victims] / 64
    elif task == "classification":
        table[victims, -1] = -1
    return replace(case, sample=with_points(clean, table), replaced=tuple(victims.tolist()))
