"""Estimators that claim to withstand bad cells. Each faulty one withstands as many bad rows."""

import numpy as np

import robustcheck as rc
from benchmarks.zoo.aggregators import geometric_median
from benchmarks.zoo.common import declarers, lengths
from benchmarks.zoo.correlations import kendall
from benchmarks.zoo.covariances import diagonal, nearest
from benchmarks.zoo.locations import median, winsorised

correct, faulty = declarers("mean")
correct_scatter, faulty_scatter = declarers("covariance")
_, faulty_scale = declarers("scale")
correct_pair, _ = declarers("correlation")


def inner_rows(X, outliers):
    return X[np.argsort(np.abs(X - median(X)).max(axis=1))[: len(X) - outliers]]


def central_row(X):
    return X[lengths(X - median(X)).argmin()]


def complete_rows(X):
    """Drop each row with an outlying cell, unless that leaves none."""
    gaps = np.abs(X - median(X))
    kept = (gaps <= 5 * median(gaps)).all(axis=1)
    return X[kept].mean(axis=0) if kept.any() else X[gaps.max(axis=1).argmin()]


CELLS = rc.Breakdown(0.25, where="cells")
SHORT = rc.Domain(max_rows=100, max_dim=12)
REGULAR = rc.Domain(degenerate=False, min_rows=8, max_rows=100, max_dim=12)

# fmt: off
CORRECT = [
    correct("median-in-cells", median, rc.Breakdown(0.49, where="cells")),
    correct("winsorised-in-cells", winsorised, CELLS, domain=SHORT),
    correct_scatter("diagonal-mad-in-cells", diagonal, CELLS, domain=REGULAR),
    correct_pair("kendall-in-few-cells", kendall, rc.Breakdown(0.12, where="cells"), domain=SHORT),
]

FAULTY = [
    faulty("inner-rows-in-cells", "More rows are spoilt than it drops.",
           lambda X, outliers: inner_rows(X, outliers).mean(axis=0), CELLS),
    faulty("central-row-in-cells", "From four columns on, no row need be whole.",
           central_row, CELLS),
    faulty("complete-rows-in-cells", "With no whole row left, it falls back on a spoilt one.",
           complete_rows, CELLS),
    faulty("geometric-median-in-cells", "The spoilt rows outnumber the others.",
           geometric_median, CELLS, domain=SHORT),
    faulty_scale("inner-deviation-in-cells", "More rows are spoilt than it drops.",
                 lambda X, outliers: inner_rows(X, outliers).std(axis=0), CELLS),
    faulty_scatter("nearest-rows-in-cells", "More rows are spoilt than it drops.",
                   nearest, CELLS, domain=REGULAR),
]
# fmt: on
