"""Estimators of correlation, of two columns or of a table."""

import numpy as np
from scipy.stats import rankdata

import robustcheck as rc
from benchmarks.zoo.common import declarers, lengths

correct, faulty = declarers("correlation")


def cosine(a, b):
    a, b = (each / np.abs(each).max() for each in (a, b))
    return a @ b / lengths(a) / lengths(b)


def pearson(x, y):
    return cosine(x - x.mean(), y - y.mean())


def spearman(x, y, *, ties="average"):
    return pearson(rankdata(x, ties), rankdata(y, ties))


def kendall(x, y):
    """Kendall's tau-b."""
    return cosine(*(np.sign(np.subtract.outer(v, v, dtype=float)).ravel() for v in (x, y)))


def quadrant(X, *, centre=np.median):
    signs = np.sign(X - centre(X, axis=0))
    signs /= lengths(signs.T)
    return signs.T @ signs


def winsorized(x, y):
    ranks = (int(0.05 * len(x)), -1 - int(0.05 * len(x)))
    clipped = [v.clip(*np.sort(v)[list(ranks)]) for v in (x, y)]
    return pearson(*clipped) if all(map(np.ptp, clipped)) else 0.0


def sum_and_difference(x, y):
    """Gnanadesikan and Kettenring's identity, without the division that bounds it."""

    def spread(v):
        return np.median(np.abs(v - np.median(v))) or 1.0

    x, y = x / spread(x), y / spread(y)
    return (spread(x + y) ** 2 - spread(x - y) ** 2) / 4


UNITS = rc.Equivariant("shift", "scale")
FORMS = rc.Invariant("order", "dtype", "refit")
SHORT = rc.Domain(max_rows=100)

# fmt: off
CORRECT = [
    correct("kendall", kendall, rc.Breakdown(0.25), UNITS, FORMS, domain=SHORT),
    correct("spearman", spearman, rc.Breakdown(0.15), UNITS, FORMS),
    correct("quadrant", quadrant, rc.Breakdown(0.15), UNITS, FORMS),
    correct("pearson", pearson, UNITS, FORMS),
]

FAULTY = [
    faulty("pearson-as-robust", "One row decides its sign.", pearson, rc.Breakdown(0.05)),
    faulty("spearman-25-percent", "Its sign turns at 20.6%.", spearman, rc.Breakdown(0.25)),
    faulty("kendall-35-percent", "Its sign turns at 29.3%.", kendall, rc.Breakdown(0.35),
           domain=SHORT),
    faulty("kendall-in-cells", "Cells in different rows spoil twice as many pairs.",
           kendall, rc.Breakdown(0.25, where="cells"), domain=SHORT),
    faulty("winsorized-too-little", "It clips 5% at each end, against 15% of outliers.",
           winsorized, rc.Breakdown(0.15)),
    faulty("spearman-ties-by-position", "Tied values get their ranks from the order of the rows.",
           lambda x, y: spearman(x, y, ties="ordinal"), rc.Invariant("order")),
    faulty("correlation-not-centred", "It is the cosine of the raw columns.", cosine, UNITS),
    faulty("concordance", "It divides by the mean variance, so it needs equal units.",
           lambda x, y: pearson(x, y) * 2 / (x.std() / y.std() + y.std() / x.std()), UNITS),
    faulty("correlation-with-jitter", "A guard of 1e-8 is large in small units.",
           lambda x, y: pearson(x, y) / (1 + 1e-8 / x.std() / y.std()), UNITS),
    faulty("sum-and-difference", "It can exceed 1.", sum_and_difference),
]
# fmt: on
