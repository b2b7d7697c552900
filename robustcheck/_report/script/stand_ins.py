"""What a script gets in place of our functions and classes of the same names.

Those check their arguments, or work in exact arithmetic. These need only NumPy.
"""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

InvalidArgument = NoOracle = ValueError


def Sample(X: Any, y: Any = None, weights: Any = None) -> Any:
    masses = np.ones(len(X)) if weights is None else weights
    rows, dim = X.shape
    return SimpleNamespace(
        X=X, y=y, masses=masses, weights=masses / masses.sum(), rows=rows, dim=dim
    )


def Model(coef: Any, intercept: Any = None) -> Any:
    return SimpleNamespace(coef=coef, intercept=intercept)


def Moments(location: Any, covariance: Any) -> Any:
    return SimpleNamespace(location=location, covariance=covariance)


def as_answer(model: Any) -> Any:
    if not isinstance(model, SimpleNamespace):
        return model
    parts = tuple(part for part in vars(model).values() if part is not None)
    return parts if len(parts) > 1 else parts[0]


def objective_of(objective: Any, sample: Any, model: Any) -> Any:
    return np.asarray(objective(sample, as_answer(model))).item()


def finite_array(name: str, values: Any) -> Any:
    return np.ma.filled(np.ma.array(values, float), np.nan)


def rounded(values: Any) -> Any:
    return np.asarray(values, dtype=float)[()]


def precise(values: Any) -> Any:
    return np.asarray(values, dtype=np.longdouble)[()]


def norms(vectors: Any, order: float) -> Any:
    if order == 2:
        return np.hypot.reduce(vectors, axis=-1, initial=0)
    return np.linalg.norm(vectors, order, axis=-1)


def spread(table: Any) -> Any:
    shifted = table - table[0]
    return norms((shifted - shifted.mean(axis=0)).ravel(), 2) / table.size**0.5


def labels(sample: Any) -> Any:
    return sample.y


def class_labels(sample: Any) -> Any:
    return sample.y


def masses(sample: Any) -> Any:
    return sample.masses


def average(sample: Any, values: Any, lift: Any) -> Any:
    return sample.weights @ values


def excess_loss(clean: Any, model: Any, lift: Any) -> Any:
    """The excess over least squares is the part of the residuals that X still explains."""
    centred = np.column_stack([clean.X - clean.X.mean(axis=0), np.ones(clean.rows)])
    basis = np.linalg.qr(clean.X if model.intercept is None else centred)[0]
    residuals = clean.y - clean.X @ model.coef - (model.intercept or 0)
    return np.sum((basis.T @ residuals) ** 2) / clean.rows


def covariance_errors(clean: Any, model: Any, lift: Any) -> Any:
    centre = clean.X.mean(axis=0)
    white = np.linalg.inv(np.linalg.qr(clean.X - centre, mode="r")).T * clean.rows**0.5
    stretch = white @ model.covariance @ white.T - np.eye(clean.dim)
    return np.linalg.norm(white @ (model.location - centre)), np.linalg.norm(stretch, 2)


def mean_size(mean: Any, sd: Any) -> Any:
    """Return the mean absolute value of a normal variable."""
    erf = np.vectorize(math.erf)(mean / sd / 2**0.5)
    return sd * (2 / np.pi) ** 0.5 * np.exp(-((mean / sd) ** 2) / 2) + mean * erf


def gaussian_mean_loss(population: Any, model: Any, *balls: Any, lift: Any) -> Any:
    bias, sd = np.array(population.mean) - model.coef, np.array(population.sigma)
    radius, norm = sum(ball.radius for ball in balls), balls[0].norm if balls else math.inf
    if len(sd) == 1 or norm == math.inf:
        return np.sum(sd**2 + bias**2 + 2 * radius * mean_size(bias, sd) + radius**2)
    # The mean length of a normal vector has no closed form, so it is sampled.
    draws = bias + sd * np.random.default_rng(0).normal(size=(10**7 // len(sd), len(sd)))
    size = norms(draws, math.inf if norm == 1 else 2).mean()
    return np.sum(sd**2 + bias**2) + 2 * radius * size + radius**2


def threshold_loss(population: Any, low: Any, high: Any, cosine: Any, sine: Any, lift: Any) -> Any:
    """Integrate along the true direction s, which sets the label. The features are normal."""
    s = (np.arange(-80_000, 80_000) + 0.5) / 10_000
    flipped = sum(((start < s) & (s < end) for start, end in population.flips), 0 * s) > 0
    positive = np.where((s > 0) != flipped, 1 - population.noise, population.noise)
    below = np.vectorize(lambda t: math.erfc(-t / sine / 2**0.5) / 2 if sine else float(t >= 0))
    wrong = positive * below(high - cosine * s) + (1 - positive) * below(cosine * s - low)
    return np.average(wrong, weights=np.exp(-(s**2) / 2))
