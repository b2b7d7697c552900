"""Means that treat each row as a whole: geometric medians, Krum and spectral filters."""

import itertools
import math

import numpy as np

import robustcheck as rc
from benchmarks.zoo.common import EXTREME, declarers, lengths, standardised
from benchmarks.zoo.locations import median, trimmed

correct, faulty = declarers("mean")


def geometric_median(X, *, start=median, steps=40, floor=1e-6):
    """Take Weiszfeld steps, with distances floored at a share of their median."""
    point = start(X)
    for _ in range(steps):
        distances = lengths(X - point)
        typical = np.median(distances)
        if not typical:
            break
        weights = typical / np.maximum(distances, floor * typical)
        point = point + weights @ (X - point) / weights.sum()
    return point


def distance_table(X):
    return np.array([lengths(X - row) for row in X])


def krum(X, outliers, *, extra=0, keep=1, table=distance_table):
    """Average the `keep` rows that lie closest to their rows - outliers nearest neighbours."""
    scores = lengths(np.sort(table(X), axis=1)[:, : len(X) - outliers + extra])
    return X[np.argsort(scores, kind="stable")[:keep]].mean(axis=0)


def gram_table(X):
    X = X.clip(-1e150, 1e150)
    squares = np.square(X).sum(axis=1)
    return np.sqrt(np.maximum(squares[:, None] + squares - 2 * X @ X.T, 0))


def mixed(X, outliers):
    nearest = np.argsort(distance_table(X), axis=1)[:, : len(X) - outliers]
    return trimmed(X[nearest].mean(axis=1), outliers)


def nearest_rows(X, outliers, *, centre=median):
    return X[np.argsort(lengths(X - centre(X)))[: len(X) - outliers]].mean(axis=0)


def top_eigenpair(covariance):
    values, vectors = np.linalg.eigh(covariance)
    return values[-1], vectors[:, -1]


def top_axis(covariance):
    axis = np.argmax(np.diag(covariance))
    return covariance[axis, axis], np.eye(len(covariance))[axis]


def spectral_filter(X, outliers, *, rounds=None, top=top_eigenpair):
    """Down-weight rows along the top eigenvector, and return the mean at the least variance."""
    weights, least, best = np.ones(len(X)), math.inf, None
    enough = len(X) - 2 * outliers
    for _ in range(rounds or len(X)):
        Z, centre, unit = standardised(X)
        mean = weights @ Z / weights.sum()
        variance, direction = top((weights * (Z - mean).T) @ (Z - mean) / weights.sum())
        if (deviation := unit * math.sqrt(max(variance, 0))) < least:
            least, best = deviation, centre + unit * mean
        scores = np.square((Z - mean) @ direction)
        if not scores.any():
            break
        weights = weights * (1 - scores / scores.max())
        X, weights = X[weights > 0], weights[weights > 0]
        if weights.sum() < enough:
            break
    return best


def tightest_subset(X, outliers):
    subsets = X[list(itertools.combinations(range(len(X)), len(X) - outliers))]
    means = subsets.mean(axis=1)
    return means[np.linalg.norm(subsets - means[:, None], 2, axis=(1, 2)).argmin()]


def filter_constant(e):
    reach = min(1 + 1 / math.sqrt(1 - e), math.sqrt((3 - 2 * e) / (1 - 2 * e)))
    return math.sqrt(2 / (1 - 2 * e)) * reach + 2 / (1 - 2 * e)


def distance_loss(sample, model):
    return lengths(sample.X - model) @ sample.weights


FILTER = rc.DimensionFree(0.25, constant=filter_constant)
KRUM = rc.KappaRobust(lambda n, f: 6 * (n - f) / (n - 2 * f))
MEDIAN = rc.KappaRobust(lambda n, f: 4 * ((n - f) / (n - 2 * f)) ** 2)
TRIMMED = rc.KappaRobust(lambda n, f: 6 * max(f, 1e-9) * (n - f) / (n - 2 * f) ** 2)
MODEST = rc.Domain(max_rows=100, max_dim=32, extreme=True)

# fmt: off
CORRECT = [
    correct("geometric-median", geometric_median, MEDIAN, rc.Breakdown(0.49), rc.ExactFit(0.49),
            domain=EXTREME),
    correct("krum", krum, KRUM, rc.Breakdown(0.49), rc.ExactFit(0.49), domain=MODEST),
    correct("mixing-then-trimming", mixed, rc.Breakdown(0.49),
            rc.KappaRobust(lambda n, f: 8 * max(f, 1e-9) / (n - 2 * f)), domain=MODEST),
    correct("spectral-filter", spectral_filter, FILTER, rc.Breakdown(0.25), domain=MODEST),
    # The honest rows have a deviation s <= sigma / sqrt(1 - e), and a mean within s sqrt(e) of the
    # clean one. The subset shares n - 2f of them, so it is within 2 s sqrt(e / (1 - 2e)) of that.
    correct("tightest-subset", tightest_subset,
            rc.DimensionFree(0.3, constant=lambda e: (1 + 2 / (1 - 2 * e)**0.5) / (1 - e)**0.5),
            domain=rc.Domain(max_rows=10, max_dim=8)),
]

FAULTY = [
    faulty("weiszfeld-from-the-mean", "Forty steps do not return from a far enough mean.",
           lambda X: geometric_median(X, start=lambda X: X.mean(axis=0)), rc.Breakdown(0.25)),
    faulty("weiszfeld-three-steps", "Three steps stop short of the minimum.",
           lambda X: geometric_median(X, steps=3), rc.Minimizes(distance_loss)),
    faulty("weiszfeld-sticks-to-a-row", "It never leaves a start that is one of the rows.",
           lambda X: geometric_median(X, floor=1e-100), rc.Minimizes(distance_loss)),
    faulty("geometric-median-affine", "It follows rotations, but not shears.",
           geometric_median, rc.Equivariant("affine")),
    faulty("geometric-median-bad-cells", "Its bias on two clusters outlasts the bad cells.",
           geometric_median, rc.TransportRobust(4, cost="l0")),
    faulty("geometric-median-dimension-free", "Its error grows as the root of the columns.",
           geometric_median, rc.DimensionFree(0.25, constant=4)),
    faulty("trimmed-dimension-free", "Its error grows as the root of the columns.",
           trimmed, FILTER),
    faulty("trimmed-resilient-in-l2", "It is resilient only one coordinate at a time.",
           trimmed, rc.Resilient(0.25)),
    faulty("nearest-rows-dimension-free", "In many columns a cluster hides at the usual distance.",
           nearest_rows, rc.DimensionFree(0.25, constant=4)),
    faulty("nearest-to-the-mean", "Outliers at two distances drag the centre that ranks them.",
           lambda X, outliers: nearest_rows(X, outliers, centre=lambda X: X.mean(axis=0)),
           rc.Breakdown(0.4)),
    faulty("filter-five-rounds", "Each round may remove just one outlier.",
           lambda X, outliers: spectral_filter(X, outliers, rounds=5), FILTER),
    faulty("filter-along-axes", "It looks for excess variance along the axes only.",
           lambda X, outliers: spectral_filter(X, outliers, top=top_axis), FILTER),
    faulty("krum-one-more-neighbour", "One outlier enters every honest score.",
           lambda X, outliers: krum(X, outliers, extra=1), KRUM, domain=MODEST),
    faulty("multi-krum-keeps-too-many", "It averages one row more than there are honest ones.",
           lambda X, outliers: krum(X, outliers, keep=len(X) - outliers + 1), KRUM, domain=MODEST),
    faulty("krum-by-gram-matrix", "Distances from inner products cancel at an offset.",
           lambda X, outliers: krum(X, outliers, table=gram_table), KRUM, domain=MODEST),
    faulty("krum-first-coordinates", "It measures distances on the first 16 columns.",
           lambda X, outliers: krum(X, outliers, table=lambda X: distance_table(X[:, :16])), KRUM),
    faulty("median-with-trimmed-kappa", "The median's kappa does not vanish with the outliers.",
           median, TRIMMED),
]
# fmt: on
