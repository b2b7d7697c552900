"""Estimators of a location and a covariance."""

import itertools

import numpy as np

import robustcheck as rc
from benchmarks.zoo.common import declarers, lengths, mad

correct, faulty = declarers("covariance")


def moments(X, sample_weight=None, *, ddof=0, ridge=0, shrink=0):
    weights = np.ones(len(X)) if sample_weight is None else sample_weight
    mean = weights @ X / weights.sum()
    covariance = (weights * (X - mean).T) @ (X - mean) / (weights.sum() - ddof)
    target = np.eye(X.shape[1]) * (ridge + shrink * np.trace(covariance) / X.shape[1])
    return mean, (1 - shrink) * covariance + target


def one_pass(X):
    X = X.astype(float)
    return X.mean(axis=0), X.T @ X / len(X) - np.outer(X.mean(axis=0), X.mean(axis=0))


def mcd(X, *, kept=lambda rows, dim: (rows + dim + 1) // 2):
    """The minimum covariance determinant, by trying every subset."""
    subsets = X[list(itertools.combinations(range(len(X)), min(kept(*X.shape), len(X))))]
    values = np.linalg.svd(subsets - subsets.mean(axis=1, keepdims=True), compute_uv=False)
    return moments(subsets[np.log(values.clip(1e-300)).sum(axis=1).argmin()])


def diagonal(X, *, scale=mad):
    return np.median(X, axis=0), np.diag(scale(X) ** 2)


def quartile_range(X):
    return np.subtract(*np.quantile(X, [0.75, 0.25], axis=0)) / 1.349


def nearest(X, outliers, *, robust_location=True):
    kept = np.argsort(lengths(X - np.median(X, axis=0)))[: len(X) - outliers]
    location, covariance = moments(X[kept])
    return location if robust_location else X.mean(axis=0), covariance


def reweighted(X):
    Z = X - X.mean(axis=0)
    leverage = np.square(np.linalg.svd(Z, full_matrices=False)[0]).sum(axis=1)
    return moments(X[np.argsort(leverage)[: len(X) * 3 // 4 + 1]])


AFFINE = rc.Equivariant("shift", "scale", "rotation", "affine")
REGULAR = rc.Domain(degenerate=False, min_rows=8)
TINY = rc.Domain(max_rows=10, max_dim=2, degenerate=False)

# fmt: off
CORRECT = [
    correct("sample-covariance", moments, AFFINE, rc.ExactFit(),
            rc.Invariant("order", "dtype", "weights", "refit")),
    correct("exact-mcd", mcd, rc.Breakdown(0.49), domain=TINY),
    correct("diagonal-mad", diagonal, rc.Breakdown(0.25), rc.Equivariant("shift", "scale"),
            rc.Invariant("order", "dtype"), domain=REGULAR),
]

FAULTY = [
    faulty("covariance-reweighted-once", "Outliers mask each other in the classical distances.",
           reweighted, rc.Breakdown(0.2), domain=REGULAR),
    faulty("covariance-plain-location", "The scatter is robust, and the location is not.",
           lambda X, outliers: nearest(X, outliers, robust_location=False), rc.Breakdown(0.2)),
    faulty("mcd-keeps-half", "Outliers on a plane through clean rows make it singular.",
           lambda X: mcd(X, kept=lambda rows, dim: rows // 2 + 1), rc.Breakdown(0.49), domain=TINY),
    faulty("mcd-keeps-three-quarters", "Keeping 75% of the rows survives only 25% of outliers.",
           lambda X: mcd(X, kept=lambda rows, dim: -(-3 * rows // 4)), rc.Breakdown(0.4),
           domain=TINY),
    faulty("quartile-range-30-percent", "The quartiles break down at 25%.",
           lambda X: diagonal(X, scale=quartile_range), rc.Breakdown(0.3), domain=REGULAR),
    faulty("diagonal-as-resilient", "It ignores every correlation.", diagonal, rc.Resilient(0.05)),
    faulty("covariance-shrunk", "Shrinking towards the identity depends on the coordinates.",
           lambda X: moments(X, shrink=0.1), rc.Equivariant("affine")),
    faulty("covariance-with-jitter", "A ridge of 1e-12 is large in small units.",
           lambda X: moments(X, ridge=1e-12), rc.Equivariant("scale")),
    faulty("covariance-one-pass", "E[xx'] - E[x]E[x'] cancels at an offset.",
           one_pass, rc.Equivariant("shift")),
    faulty("covariance-normalised-weights", "Its correction counts the rows and not their weights.",
           lambda X, sample_weight=None: moments(
               X, None if sample_weight is None else sample_weight / sample_weight.mean(), ddof=1),
           rc.Invariant("weights")),
    faulty("covariance-exact-fit", "One row off the common point moves the mean.",
           moments, rc.ExactFit(0.1)),
]
# fmt: on
