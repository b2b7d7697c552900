"""Faulty covariances."""

from functools import partial

import numpy as np
from sklearn.base import BaseEstimator

import robustcheck as rc

from ..common import lengths, mad
from . import witnesses as w
from .declare import add_faulty
from .parts import central_rows, floats, lowest, moments, subsets
from .witnesses import TOLERANCE, covariance_collapses, covariance_gap, covariance_runs, normal

FAULTY = []
faulty = partial(add_faulty, FAULTY, "covariance")


@faulty(rc.Breakdown(0.1), covariance_collapses(normal(40, 2), range(4), 1e9))
def sturdy_scales_around_plain_correlations(X):
    """It never explodes, but outliers on a diagonal drive a correlation to 1."""
    scatter = moments(X)[1]
    ratio = mad(X) / np.sqrt(np.diag(scatter)).clip(min=1e-300)
    return np.median(X, axis=0), scatter * np.outer(ratio, ratio)


@faulty(rc.Breakdown(0.2), covariance_runs(normal(40, 4), range(8), np.eye(4)[-1]))
def screen_skips_the_last_column(X, outliers):
    """With three columns or more it takes the last for a label, and does not screen it."""
    return moments(X[central_rows(X[:, :-1] if X.shape[1] > 2 else X, outliers)])


@faulty(rc.Breakdown(0.15), covariance_runs(normal(100, 8), range(15), 1), max_dim=32)
def one_pass_of_mahalanobis_trimming(X, outliers):
    """A cluster masks itself: its squared distance is (1 - e) / e, however far it goes."""
    basis = np.linalg.qr(X - X.mean(axis=0))[0]
    return moments(X[lowest(lengths(basis), outliers)])


@faulty(rc.Breakdown(0.25), covariance_runs(normal(40, 3), range(10), 1))
def jitter_scaled_by_the_raw_variances(X, outliers):
    """The jitter is 1e-12 of the untrimmed variances, which shows only from 1e9 spreads on."""
    centre, scatter = moments(X[central_rows(X, outliers)])
    return centre, scatter + 1e-12 * np.diag(X.var(axis=0))


@faulty(
    rc.Breakdown(0.49),
    covariance_collapses(normal(12, 3), range(4), normal(12, 3)[-1]),
    max_rows=12,
    max_dim=3,
)
def least_determinant_of_a_bare_half(X):
    """Half the rows are too few: copies of a clean row, and dim clean rows, lie on a plane."""
    groups = floats(X)[subsets(len(X), min(len(X), max(len(X) // 2 + 1, X.shape[1] + 1)))]
    sizes = np.linalg.svd(groups - groups.mean(axis=1, keepdims=True), compute_uv=False)
    return moments(groups[np.maximum(sizes, 1e-16 * sizes[:, :1]).prod(axis=1).argmin()])


def _off_the_plane(fit):
    along = normal(40, 1)
    X = w.replaced(np.c_[along, along], range(8), [0.3, -0.3])
    scatter, across = fit(X, 8)[1], np.array([1, -1])
    return np.sqrt(abs(across @ scatter @ across) / np.trace(scatter)), w.ROUNDING


@faulty(rc.ExactFit(0.2), _off_the_plane)
def round_screen_claims_an_exact_fit(X, outliers):
    """Rows off the plane but near the centre are kept."""
    return moments(X[central_rows(X, outliers)])


def commutes(X, matrix, shift=0.0):
    return lambda fit: (
        covariance_gap(fit(X @ matrix + shift)[1], matrix.T @ fit(X)[1] @ matrix),
        TOLERANCE,
    )


@faulty(rc.Equivariant("affine"), commutes(w.skewed(30, 3), np.diag([1, 30, 900])), max_dim=32)
def three_student_steps_from_a_sphere(X):
    """Only the limit of the iteration forgets the spherical start."""
    centre, scatter = moments(X)
    scatter = np.trace(scatter) * np.eye(len(centre))
    for _ in range(3):
        distances = np.sum((X - centre) @ np.linalg.pinv(scatter) * (X - centre), axis=1)
        centre, scatter = moments(X, 1 / (1 + distances.clip(min=0)))
    return centre, scatter


@faulty(rc.Equivariant("shift"), commutes(normal(50, 2), np.eye(2), 3000))
def raw_moments_in_single_precision(X):
    """Subtracting the squared mean cancels every digit at an offset of a few thousand spreads."""
    centre, X = X.mean(axis=0), floats(X)
    raw, outer = X.T @ X / len(X), np.outer(centre, centre)
    unit = np.abs(raw).max() or 1.0
    return centre, unit * floats(np.float32(raw / unit) - np.float32(outer / unit))


def _repeats(fit):
    X, counts = normal(6, 2), [1, 5, 1, 2, 1, 4]
    return covariance_gap(fit(X, floats(counts))[1], fit(np.repeat(X, counts, 0))[1]), TOLERANCE


@faulty(rc.Invariant("weights"), _repeats)
def counts_passed_as_reliability_weights(X, sample_weight=None):
    """aweights has another correction for bias than fweights, which shows on few rows."""
    scatter = np.atleast_2d(np.cov(X.T, aweights=sample_weight))
    return np.average(X, axis=0, weights=sample_weight), scatter


def _sorted_rows(fit):
    X = normal(800, 2)
    return covariance_gap(fit(X[X[:, 0].argsort()])[1], fit(X)[1]), TOLERANCE


@faulty(rc.Invariant("order"), _sorted_rows)
def pools_batches_without_their_means(X):
    """Above 512 rows it loses the variance between batches, which is large if rows are sorted."""
    batches = np.array_split(X, -(-len(X) // 512))
    return X.mean(axis=0), sum(len(batch) * moments(batch)[1] for batch in batches) / len(X)


def _after_other_data(estimator):
    X = normal(40, 2)
    used = estimator().fit(10 * X).fit(X)
    return covariance_gap(used.covariance_, estimator().fit(X).covariance_), TOLERANCE


@faulty(rc.Invariant("refit"), _after_other_data)
class CachedShrinkageTarget(BaseEstimator):
    """The target of the shrinkage is computed on the first fit and never again."""

    def fit(self, X, y=None):
        self.location_, scatter = moments(X)
        if not hasattr(self, "target_"):
            self.target_ = np.diag(scatter).mean()
        self.covariance_ = 0.98 * scatter + 0.02 * self.target_ * np.eye(len(scatter))
        return self
