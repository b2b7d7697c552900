"""Estimators of scale. Most take one column, as a library's do."""

import numpy as np

import robustcheck as rc
from benchmarks.zoo.common import declarers

correct, faulty = declarers("scale")


def median_deviation(x, *, centre=np.median, middle=np.median):
    return 1.4826 * middle(np.abs(x - centre(x)))


def along_axis(values, axis=None):
    return 1.4826 * np.median(np.abs(values - np.median(values, axis)), axis)


def quartile_range(values, axis=None):
    return np.subtract(*np.quantile(values, [0.75, 0.25], axis)) / 1.349


def qn(x, *, half=lambda rows: rows // 2 + 1):
    """Rousseeuw and Croux (1993): about the first quartile of the distances between values."""
    x, kept = x.astype(float), max(half(len(x)), 2)
    gaps = np.abs(x - x[:, None])[np.triu_indices(len(x), 1)]
    return 2.219 * np.sort(gaps)[kept * (kept - 1) // 2 - 1]


def shortest_half(x, *, half=lambda rows: rows // 2 + 1):
    x, kept = np.sort(x).astype(float), half(len(x))
    return (x[kept - 1 :] - x[: len(x) - kept + 1]).min() / 1.349


def clipped(x):
    for _ in range(5):
        x = x[np.abs(x - np.median(x)) <= 3 * x.std() + np.abs(x - np.median(x)).min()]
    return x.std()


def without_zeros(x):
    gaps = np.abs(x - np.median(x))
    return np.quantile(gaps[gaps > 0], 0.25) if gaps.any() else 0.0


UNITS = rc.Equivariant("shift", "scale")
FORMS = rc.Invariant("order", "dtype", "refit")
SHORT = rc.Domain(max_rows=60, max_dim=8)

# fmt: off
CORRECT = [
    correct("mad", along_axis, rc.Breakdown(0.49), rc.Breakdown(0.49, where="cells"), UNITS, FORMS),
    correct("qn", qn, rc.Breakdown(0.49), UNITS, FORMS, domain=SHORT),
    correct("shortest-half", shortest_half, rc.Breakdown(0.49), UNITS, FORMS),
    correct("quartile-range", quartile_range, rc.Breakdown(0.2), UNITS, FORMS),
]

FAULTY = [
    faulty("mad-takes-the-mean", "The mean of the deviations follows one outlier.",
           lambda x: median_deviation(x, middle=np.mean), rc.Breakdown(0.1)),
    faulty("mad-about-the-mean", "The centre follows one outlier, and every deviation with it.",
           lambda x: median_deviation(x, centre=np.mean), rc.Breakdown(0.1)),
    faulty("mad-about-zero", "It is not centred.",
           lambda x: median_deviation(x, centre=np.zeros_like), UNITS),
    faulty("mad-with-a-floor", "A floor of 1e-6 is large in small units.",
           lambda x: max(median_deviation(x), 1e-6), UNITS),
    faulty("upper-half-only", "It measures from the median to one quartile.",
           lambda x: np.quantile(x, 0.75) - np.median(x), UNITS),
    faulty("mad-squared", "It is a variance.", lambda x: median_deviation(x) ** 2, UNITS),
    faulty("quartile-range-25-percent", "A quarter of the rows reaches the upper quartile.",
           quartile_range, rc.Breakdown(0.25)),
    faulty("qn-of-a-third", "Ties among a third of the values make it 0.",
           lambda x: qn(x, half=lambda rows: rows // 3 + 1), rc.Breakdown(0.4), domain=SHORT),
    faulty("shortest-half-one-short", "The outliers and one clean value fill its window.",
           lambda x: shortest_half(x, half=lambda rows: max(rows // 2, 1)), rc.Breakdown(0.49)),
    faulty("low-deviation-without-zeros", "Dropping exact ties does not stop near ones.",
           without_zeros, rc.Breakdown(0.4)),
    faulty("sigma-clipped-deviation", "A cluster of 20% lies within three deviations.",
           clipped, rc.Breakdown(0.2)),
    faulty("quartiles-swapped", "It is negative.",
           lambda x: np.subtract(*np.quantile(x, [0.25, 0.75]))),
]
# fmt: on
