"""Estimators of the principal subspace."""

import itertools

import numpy as np

import robustcheck as rc
from benchmarks.zoo.common import declarers, lengths, standardised

correct, faulty = declarers("subspace")


def axes(Z, components):
    return np.linalg.svd(Z / (np.abs(Z).max() or 1), len(Z) < Z.shape[1])[2][:components].T


def principal(X, components):
    return axes(X - X.mean(axis=0), components)


def directions(Z):
    return Z / np.where(Z.any(axis=1), lengths(Z), 1)[:, None]


def spherical(X, components, *, centre=np.median):
    return axes(directions(X - centre(X, axis=0)), components)


def pairwise_signs(X, components):
    """The axes of the multivariate Kendall's tau, which needs no centre."""
    first, second = np.triu_indices(len(X), 1)
    return axes(directions(X[first].astype(float) - X[second]), components)


def least_quantile(X, components, outliers):
    """Of the flats through as few rows as span one, the nearest to all but `outliers` rows."""
    Z = standardised(X)[0]
    corners = Z[list(itertools.combinations(range(len(Z)), components + 1))]
    bases = np.linalg.svd(corners[:, 1:] - corners[:, :1])[2]
    gaps = lengths((Z - corners[:, :1]) @ bases[:, components:].transpose(0, 2, 1))
    return bases[np.sort(gaps)[:, -1 - outliers].argmin(), :components].T


def refitted(X, components):
    """Drop the quarter of the rows that is furthest from a first fit."""
    Z, basis = X - X.mean(axis=0), principal(X, components)
    kept = np.argsort(lengths(Z - Z @ basis @ basis.T))[: len(X) - len(X) // 4]
    return principal(X[kept], components)


def rows_for_columns(X, components):
    Z = standardised(X)[0]
    return np.linalg.eigh(np.cov(Z.T))[1][::-1][:components].T


RIGID = rc.Equivariant("shift", "scale", "rotation")
FORMS = rc.Invariant("order", "dtype", "refit")
ENOUGH = rc.Domain(min_rows=30, max_rows=60, max_dim=9)
TINY = rc.Domain(min_rows=8, max_rows=14, max_dim=3)

# fmt: off
CORRECT = [
    correct("principal-components", principal, RIGID, FORMS),
    correct("spherical-components", spherical, rc.Breakdown(0.1), rc.Equivariant("shift", "scale"),
            FORMS, domain=ENOUGH),
    correct("pairwise-signs", pairwise_signs, rc.Breakdown(0.1), RIGID, FORMS, domain=ENOUGH),
    correct("least-quantile-flat", least_quantile, rc.Breakdown(0.25), domain=TINY),
]

FAULTY = [
    faulty("components-as-robust", "One row becomes a component.", principal, rc.Breakdown(0.05)),
    faulty("spherical-about-the-mean", "From a far centre, all rows lie in one direction.",
           lambda X, components: spherical(X, components, centre=np.mean), rc.Breakdown(0.1)),
    faulty("spherical-45-percent", "Each of two clean axes has only half of the clean rows.",
           spherical, rc.Breakdown(0.45), domain=ENOUGH),
    faulty("components-refitted", "The first fit passes through the outliers, so they stay.",
           refitted, rc.Breakdown(0.1)),
    faulty("components-not-centred", "Its first axis points at the mean.",
           lambda X, components: axes(X, components), RIGID),
    faulty("spherical-as-rotating", "The columns' medians do not turn with the data.",
           spherical, rc.Equivariant("rotation")),
    faulty("eigenvectors-by-row", "It takes rows of the matrix whose columns are the axes.",
           rows_for_columns, RIGID),
    faulty("component-repeated", "Without deflation, it finds the first axis again.",
           lambda X, components: np.tile(principal(X, 1), components)),
]
# fmt: on
