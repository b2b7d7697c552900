"""Outlier detectors, which give each row a score."""

import numpy as np
from scipy.stats import rankdata

import robustcheck as rc
from benchmarks.zoo.common import declarers, lengths, mad, standardised

correct, faulty = declarers("scores")


def from_the_median(X):
    return lengths(X - np.median(X, axis=0))


def largest_z(X, *, centre=np.median, scale=mad, size=np.abs):
    Z = standardised(X)[0]
    units = scale(Z)
    return size((Z - centre(Z, axis=0)) / np.where(units > 0, units, 1)).max(axis=1)


def neighbour(X):
    """The distance within which a row has half of the others."""
    return np.sort(lengths(X.astype(float) - X[:, None]))[:, len(X) // 2]


def mahalanobis(X):
    Z = standardised(X)[0]
    return lengths(np.linalg.svd(Z - Z.mean(axis=0), full_matrices=False)[0])


def tail_ranks(X):
    below = rankdata(X, axis=0) / (len(X) + 1)
    return -np.log(np.minimum(below, 1 - below)).sum(axis=1)


def density_ratio(X):
    """Each row's distance to its second neighbour, over that neighbour's own."""
    gaps = lengths(X - X[:, None])
    second = np.argsort(gaps)[:, min(2, len(X) - 1)]
    reach = gaps[np.arange(len(X)), second]
    return reach / (reach + reach[second]).clip(1e-300)


UNITS = rc.Equivariant("shift", "scale")
FORMS = rc.Invariant("order", "dtype", "refit")
SHORT = rc.Domain(max_rows=60, max_dim=8)

# fmt: off
CORRECT = [
    correct("distance-from-the-median", from_the_median, rc.Breakdown(0.49), UNITS, FORMS),
    correct("largest-robust-z", largest_z, rc.Breakdown(0.4), UNITS, FORMS),
    correct("middle-neighbour", neighbour, rc.Breakdown(0.4), FORMS,
            rc.Equivariant("shift", "scale", "rotation"), domain=SHORT),
]

FAULTY = [
    faulty("classical-z", "The mean moves to where the nearer outliers lie.",
           lambda X: largest_z(X, centre=np.mean, scale=lambda Z: Z.std(axis=0)),
           rc.Breakdown(0.2)),
    faulty("classical-mahalanobis", "Outliers mask each other.", mahalanobis, rc.Breakdown(0.2)),
    faulty("z-of-one-side", "It has no absolute value.",
           lambda X: largest_z(X, size=np.positive), rc.Breakdown(0.1)),
    faulty("z-without-the-last-column", "It takes the last column for a label.",
           lambda X: largest_z(X[:, : max(X.shape[1] - 1, 1)]), rc.Breakdown(0.1)),
    faulty("scores-turned-round", "Higher is more ordinary.",
           lambda X: -from_the_median(X), rc.Breakdown(0.1)),
    faulty("tail-ranks", "Ranks forget how far out a row is.", tail_ranks, rc.Breakdown(0.1)),
    faulty("density-ratio", "A group of three is as dense as its own neighbours.",
           density_ratio, rc.Breakdown(0.2), domain=SHORT),
    faulty("distance-from-the-origin", "It is not centred.", lambda X: lengths(X), UNITS),
    faulty("scores-sorted", "They no longer belong to their rows.",
           lambda X: np.sort(from_the_median(X)), rc.Invariant("order")),
]
# fmt: on
