"""Exact estimators with several right answers, and faults that only some shapes of data show."""

import itertools
from functools import partial

import numpy as np

import robustcheck as rc
from benchmarks.zoo.aggregators import distance_table, krum
from benchmarks.zoo.common import Fault, declarers, mad
from benchmarks.zoo.covariances import mcd, moments
from benchmarks.zoo.locations import absolute_loss, huber, median
from benchmarks.zoo.regressions import lad, least_squares, squared_loss

location, faulty_location = declarers("mean")
regression, faulty_regression = declarers("regression")
covariance, faulty_covariance = declarers("covariance")


def subsets(rows, size):
    return np.array(list(itertools.combinations(range(rows), min(size, rows))))


def oja(X):
    """Minimise the area of the triangles with pairs of rows, over all crossings of their lines."""
    centre, unit = X.mean(axis=0), X.std(axis=0)
    Z = (X - centre) / unit
    if X.shape[1] == 1:
        return X[np.abs(Z - Z.T).sum(axis=0).argmin()]
    ends = np.column_stack([Z, np.ones(len(Z))])[subsets(len(Z), 2)]
    lines = np.cross(ends[:, 0], ends[:, 1])
    crossings = np.cross(*lines[subsets(len(lines), 2).T])
    crossings = crossings[np.abs(crossings[:, 2]) > 1e-9]
    crossings /= crossings[:, 2:]
    return centre + unit * crossings[np.abs(crossings @ lines.T).sum(axis=1).argmin(), :2]


def trimmed_squares(X, y):
    """Fit every subset of about half the rows at once, and keep the best."""
    rows, centre, level = len(X), X.mean(axis=0), y.mean()
    kept = subsets(rows, (rows + X.shape[1] + 2) // 2)
    A = np.column_stack([(X - centre) / X.std(axis=0), np.ones(rows)])[kept]
    b = (y - level)[kept][..., None]
    fits = np.linalg.pinv(A, rcond=1e-10) @ b
    best = fits[np.square(A @ fits - b).sum(axis=(1, 2)).argmin(), :, 0]
    coef = best[:-1] / X.std(axis=0)
    return coef, level + best[-1] - centre @ coef


def median_of_squares(X, y):
    """Find the narrowest band that holds half the rows. One of its edges passes through two."""
    x, y, kept = X[:, 0].astype(float), y.astype(float), len(X) // 2 + 1
    first, second = np.nonzero(x[:, None] < x)
    slopes = (y[first] - y[second]) / (x[first] - x[second])
    heights = np.sort(y - slopes[:, None] * x, axis=1)
    low, high = heights[:, : 1 - kept], heights[:, kept - 1 :]
    best = np.unravel_index((high - low).argmin(), low.shape)
    return slopes[best[:1]], (low[best] + high[best]) / 2


def shorth(X):
    ordered, kept = np.sort(X[:, 0]).astype(float), len(X) // 2 + 1
    start = (ordered[kept - 1 :] - ordered[: 1 - kept]).argmin()
    return ordered[start : start + kept].mean()


def medoid(X):
    return X[distance_table(X.astype(float)).sum(axis=1).argmin()]


def middle_without_brackets(X):
    a, b = np.sort(X, axis=0)[[(len(X) - 1) // 2, len(X) // 2]]
    return a if len(X) % 2 else a + b / 2


def weighted_without_brackets(X, sample_weight):
    """The same slip, where the weights differ and their total is even."""
    repeated = np.repeat(X, sample_weight.astype(int), axis=0)
    return (middle_without_brackets if np.ptp(sample_weight) else median)(repeated)


def spearman(X, *, by_position=False):
    """Return the medians, and the covariance of the ranks."""

    def ranked(x):
        if by_position:
            return x.argsort(kind="stable").argsort()
        return sum(np.sort(x).searchsorted(x, side) for side in ("left", "right")) / 2

    ranks = np.apply_along_axis(ranked, 0, X) / len(X)
    return median(X), moments(ranks * X.std(axis=0) * 12**0.5)[1]


def multi_krum(X, outliers, *, expanded=False):
    """Work in float32. Past 25 rows, `expanded` takes distances from inner products."""

    def table(X):
        if not expanded or len(X) <= 25:
            return distance_table(X)
        squares = np.square(X).sum(axis=1)
        return np.sqrt(np.maximum(squares[:, None] + squares - 2 * X @ X.T, 0))

    return krum(X.astype("f4"), outliers, keep=len(X) - outliers, table=table)


def on_first_columns(X, y, columns):
    coef, intercept = least_squares(X[:, :columns], y)
    return np.append(coef, np.zeros(X.shape[1] - len(coef))), intercept


def median_past_columns(X, columns):
    return np.append(median(X[:, :columns]), X[:, columns:].mean(axis=0))


SHIFT, SCALE, AFFINE = (rc.Equivariant(name) for name in ("shift", "scale", "affine"))
EVERY_MAP = rc.Equivariant("shift", "scale", "rotation", "affine")
RIGID = rc.Equivariant("shift", "scale", "rotation")
FORMS = rc.Invariant("order", "dtype")
ORDER = rc.Invariant("order")
COLUMN = rc.Domain(max_dim=1)
MODEST = rc.Domain(max_rows=100)
VARIED = rc.Domain(max_rows=11, max_dim=2, degenerate=False)

# fmt: off
CORRECT = [
    location("exact-oja", oja, AFFINE, ORDER,
             domain=rc.Domain(max_rows=13, max_dim=2, degenerate=False)),
    location("high-median", lambda X: np.sort(X, axis=0)[len(X) // 2], EVERY_MAP, FORMS,
             domain=COLUMN),
    location("shorth", shorth, EVERY_MAP, FORMS, domain=COLUMN),
    location("medoid", medoid, RIGID, FORMS, domain=MODEST),
    location("krum-symmetries", lambda X, outliers: krum(X.astype(float), outliers, extra=-1),
             RIGID, FORMS, domain=MODEST),
    location("multi-krum-float32", multi_krum, RIGID, domain=MODEST, precision="float32"),
    regression("exact-lts-symmetries", trimmed_squares, EVERY_MAP, ORDER, domain=VARIED),
    regression("exact-lms", median_of_squares, EVERY_MAP, FORMS,
               domain=rc.Domain(max_rows=24, max_dim=1, degenerate=False)),
    regression("lad-symmetries", lad, EVERY_MAP, ORDER,
               domain=rc.Domain(max_rows=40, max_dim=8, degenerate=False)),
    covariance("exact-mcd-symmetries", mcd, EVERY_MAP, ORDER, rc.ExactFit(0.25),
               domain=rc.Domain(max_rows=11, max_dim=2)),
    covariance("rank-covariance", spearman, ORDER),
]

FAULTY = [
    faulty_location("median-without-brackets", "On an even count it returns a + b / 2.",
                    middle_without_brackets, SHIFT),
    faulty_location("median-of-even-weight", "On an even total weight it returns a + b / 2.",
                    weighted_without_brackets, rc.Invariant("weights"), domain=COLUMN),
    Fault(location("huber-mad-or-one", lambda X: huber(X, scale=lambda X: mad(X) + (mad(X) == 0)),
                   SCALE), "Where most values tie, its scale is 1 in any unit."),
    faulty_covariance("spearman-by-position", "Tied values are ranked in the order of the rows.",
                      lambda X: spearman(X, by_position=True), ORDER),
    faulty_location("minimum-as-affine", "A reflection turns it into the maximum.",
                    lambda X: X.min(axis=0), AFFINE, domain=COLUMN),
    Fault(location("multi-krum-expanded", partial(multi_krum, expanded=True),
                   SHIFT, domain=MODEST, precision="float32"),
          "Past 25 rows, its distances cancel at an offset that float32 holds exactly."),
    faulty_location("median-of-first-thousand", "Past 1,000 rows, it depends on which come first.",
                    lambda X: median(X[:1000]), ORDER),
    faulty_location("shrinks-past-64-columns", "Wide tables are shrunk towards the origin.",
                    lambda X: median(X) * (1 - (X.shape[1] > 64) / 100), SHIFT),
    faulty_location("first-row-when-wide", "With more columns than rows it trusts the first row.",
                    lambda X: X[0] if X.shape[1] > len(X) else median(X), ORDER),
    faulty_regression("least-squares-three-columns", "It leaves out all but three columns.",
                      lambda X, y: on_first_columns(X, y, 3), rc.Minimizes(squared_loss)),
    faulty_regression("least-squares-64-columns", "It leaves out all but 64 columns.",
                      lambda X, y: on_first_columns(X, y, 64), rc.Minimizes(squared_loss)),
    faulty_location("median-of-eight-columns", "Past eight columns it takes the mean.",
                    lambda X: median_past_columns(X, 8), rc.Minimizes(absolute_loss)),
    faulty_location("median-of-distinct-as-minimum", "Tied rows count only once.",
                    lambda X: np.array([np.median(np.unique(x)) for x in X.T]),
                    rc.Minimizes(absolute_loss)),
    faulty_location("exact-in-eight-columns", "Past eight columns it takes the mean.",
                    lambda X: median_past_columns(X, 8), rc.ExactFit(0.25)),
]
# fmt: on
