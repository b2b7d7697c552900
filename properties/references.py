"""The reference estimators, each with what is proved of it. Declare your own in the same way."""

import math
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.stats import kendalltau, rankdata

import robustcheck as rc
from robustcheck import bounds, estimators

ALL_NORMS = (1, 2, math.inf)

# Small moves of every row: Awasthi, Balakrishnan and Vijayaraghavan.

robust_erm_mean = rc.Subject(
    estimators.robust_erm_mean,
    name="robust_erm_mean",
    task="mean",
    claims=[rc.RobustERM(norms=ALL_NORMS)],
)
robust_erm_regression = rc.Subject(
    partial(estimators.robust_erm_regression, intercept=True),
    name="robust_erm_regression",
    task="regression",
    claims=[rc.RobustERM(norms=ALL_NORMS)],
)
robust_erm_classifier = rc.Subject(
    estimators.robust_erm_classifier,
    name="robust_erm_classifier",
    task="classification",
    claims=[rc.RobustERM(norms=(2, math.inf))],
)
robust_stump = rc.Subject(
    estimators.robust_stump,
    name="robust_stump",
    task="classification",
    claims=[rc.RobustERM(among="stumps")],
)
adversarial_pruning = rc.Subject(
    estimators.adversarial_pruning,
    name="adversarial_pruning",
    task="classification",
    claims=[rc.RobustERM(among="any")],
)
# Claim 17, with a true factor above 1. Let v = x - mean. The loss of the mean is A + 2 d B, with
# A = E|v|^2 + k d^2 and B the mean dual norm of v. Every location loses at least A + d B, by the
# triangle inequality, and A >= 2 d B. So the factor is at most 4/3; cases reach 1.15.
mean_within_a_factor = rc.Subject(
    lambda X: X.mean(axis=0),
    name="mean_within_a_factor",
    task="mean",
    claims=[rc.RobustERM(factor=4 / 3)],
)
plain_erm = rc.Subject(
    estimators.plain_erm, name="plain_erm", task="classification", claims=[rc.PlainERM()]
)

# Theorem 13. The default populations have at most 5 columns here, and radii of at most 1.
reduced_mean = rc.Subject(
    estimators.train_test_robust(estimators.robust_erm_mean),
    name="train_test_robust(robust_erm_mean)",
    task="mean",
    claims=[
        rc.TrainTestRobust(
            factor=bounds.squared_loss_factor(1),
            slack=bounds.mean_slack(5, 500, sigma=1, train_radius=1, test_radius=1),
            samples=500,
        )
    ],
)
# Theorem 11. Its factor is proved; it gives no sample size, so the slack is only measured.
reduced_regression = rc.Subject(
    estimators.train_test_robust(estimators.robust_erm_regression),
    name="train_test_robust(robust_erm_regression)",
    task="regression",
    claims=[
        rc.TrainTestRobust(factor=bounds.squared_loss_factor(1), slack=0.02, samples=500),
        rc.TrainTestRobust(factor=1, slack=0.05, samples=500, oracle="weak"),
    ],
)

# Theorems 4 and 23 leave their constants open. These are only measured, for this code.
hinge = rc.Subject(
    partial(estimators.iterative_hinge, outlier_removal="none"),
    name="iterative_hinge(none)",
    task="classification",
    claims=[rc.TrainTestRobust(factor=2, slack=0.02, samples=1000)],
)
filtered_hinge = rc.Subject(
    estimators.iterative_hinge,
    name="iterative_hinge(filter)",
    task="classification",
    claims=[rc.TrainTestRobust(factor=2, slack=0.02, samples=2000, train_fraction=0.02)],
)
semidefinite_hinge = rc.Subject(
    partial(estimators.iterative_hinge, outlier_removal="semidefinite"),
    name="iterative_hinge(semidefinite)",
    task="classification",
    claims=[rc.TrainTestRobust(factor=2, slack=0.02, samples=300, train_fraction=0.02)],
    domain=rc.Domain(max_dim=2),
)

# Outliers and transport: Steinhardt, Zhu and Jiao. The explicit constants are this project's.

trimmed_mean = rc.Subject(
    estimators.trimmed_mean,
    name="trimmed_mean",
    task="mean",
    claims=[
        rc.Resilient(0.49, per_coordinate=True),
        rc.KappaRobust(lambda rows, outliers: outliers / (rows - 2 * outliers)),
        rc.TransportRobust(lambda e: math.sqrt(2 / (1 - 2 * e)), cost="l0"),
    ],
)
MEDIAN_CLAIMS = [
    rc.Breakdown(0.49),
    rc.KappaRobust(lambda rows, outliers: rows / (rows - 2 * outliers)),
]
median = rc.Subject(
    estimators.median,
    name="median",
    task="mean",
    claims=[
        *MEDIAN_CLAIMS,
        rc.Equivariant("shift", "scale"),
        rc.Invariant("order"),
        rc.ExactFit(0.49),
        rc.Matches(partial(np.median, axis=0)),
        rc.Consistent(),
        rc.Efficient(2 / math.pi),
        rc.Missing("raise"),
        # In each column, it and the clean mean both lie within the clean range.
        rc.ErrorBound(0.49, lambda clean, outliers: np.linalg.norm(np.ptp(clean.X, axis=0))),
        rc.Minimizes(lambda sample, location: np.abs(sample.X - location).sum()),
    ],
)
geometric_median = rc.Subject(
    estimators.geometric_median, name="geometric_median", task="mean", claims=MEDIAN_CLAIMS
)
spectral_filter = rc.Subject(
    estimators.spectral_filter,
    name="spectral_filter",
    task="mean",
    claims=[rc.DimensionFree(0.25, constant=estimators.filter_constant)],
)
tukey_median = rc.Subject(
    estimators.tukey_median,
    name="tukey_median",
    task="mean",
    claims=[rc.Breakdown(0.16)],
    domain=rc.Domain(max_dim=2, max_rows=100),
)
tv_projection = rc.Subject(
    estimators.tv_projection,
    name="tv_projection",
    task="mean",
    claims=[rc.Resilient(0.49, factor=2)],
    domain=rc.Domain(max_rows=9),
)
halfspace_projection = rc.Subject(
    estimators.halfspace_projection,
    name="halfspace_projection",
    task="mean",
    claims=[rc.Resilient(0.49, factor=2)],
    domain=rc.Domain(max_dim=2, max_rows=200),
)
# The plain mean withstands no outlier, but it is the best there is under measurement error.
plain_mean = rc.Subject(
    lambda X: X.mean(axis=0), name="plain_mean", task="mean", claims=[rc.TransportRobust(1)]
)


def few_outliers(rows, dim):
    """These two estimators search all subsets, so the gate keeps the subsets few."""
    return min(estimators.searchable_outliers(rows, dim), 2 if rows <= 20 else 1)


SUBSET_CLAIMS = [rc.Breakdown(few_outliers), rc.Resilient(few_outliers)]
resilient_regression = rc.Subject(
    estimators.resilient_regression,
    name="resilient_regression",
    task="regression",
    claims=SUBSET_CLAIMS,
    domain=rc.Domain(max_rows=60, max_dim=3),
)
resilient_covariance = rc.Subject(
    estimators.resilient_covariance,
    name="resilient_covariance",
    task="covariance",
    claims=SUBSET_CLAIMS,
    domain=rc.Domain(max_rows=80, max_dim=3),
)

# Scales, correlations, subspaces and scores: the textbook's estimators, with its breakdown points.


def median_deviation(x):
    return 1.4826 * np.median(np.abs(x - np.median(x)))


def spatial_kendall(X, components):
    """Return the widest axes of the directions between pairs of rows, which need no centre."""
    first, second = np.triu_indices(len(X), 1)
    gaps = X[first] - X[second]
    signs = gaps / np.linalg.norm(gaps, axis=1, keepdims=True).clip(1e-300)
    return np.linalg.eigh(signs.T @ signs)[1][:, -components:]


mad = rc.Subject(
    median_deviation,
    name="median_deviation",
    task="scale",
    claims=[
        rc.Breakdown(0.49),
        rc.Breakdown(0.49, where="cells"),
        rc.Equivariant("scale"),
        rc.Consistent(),
        rc.Missing("propagate"),
    ],
    domain=rc.Domain(max_dim=4),
)
kendall = rc.Subject(
    kendalltau,
    name="kendalltau",
    task="correlation",
    claims=[rc.Breakdown(0.25), rc.Invariant("order")],
    domain=rc.Domain(max_dim=2),
)
kendall_axes = rc.Subject(
    spatial_kendall,
    name="spatial_kendall",
    task="subspace",
    claims=[rc.Breakdown(0.1), rc.Equivariant("rotation")],
    domain=rc.Domain(min_rows=30, max_rows=60, max_dim=5),
)
# Each column's median stays within the clean range, so far outliers are far from it.
median_distance = rc.Subject(
    lambda X: np.linalg.norm(X - np.median(X, axis=0), axis=1),
    name="median_distance",
    task="scores",
    claims=[rc.Breakdown(0.49), rc.Invariant("order")],
)
ranks = rc.Subject(rankdata, name="rankdata", task="statistic", claims=[rc.Invariant("order")])

# Functions that are no estimators. Here our fast oracles meet plain statements of the same thing.


def robust_error(X, y, coef, radius, norm):
    dual = {1: math.inf, 2: 2, math.inf: 1}[norm]
    return np.mean(y * (X @ coef) <= radius * np.linalg.norm(coef, dual))


def sign_attack(X, y, coef, radius):
    return X - radius * np.outer(y, np.sign(coef))


def clipped_sign_attack(X, y, coef, radius, box):
    return sign_attack(X, y, coef, radius).clip(*box)


def nearest_hyperplane(model, x, label):
    ((W, b),) = model
    gaps, slopes = (W[label] - W) @ x + b[label] - b, np.abs(W[label] - W).sum(axis=1)
    return np.min(gaps[slopes > 0] / slopes[slopes > 0], initial=math.inf)


def largest_shift(X, fraction):
    kept, ordered = len(X) - round(fraction * len(X)), np.sort(X - X.mean(axis=0), axis=0)
    return max(ordered[-kept:].mean(axis=0).max(), -ordered[:kept].mean(axis=0).min(), 0)


def matching_cost(P, Q):
    costs = cdist(P, Q)
    return costs[linear_sum_assignment(costs)].mean()


def oracle(function, task, quantity, **settings):
    claims = [rc.Computes(quantity, **settings)]
    return rc.Subject(function, name=function.__name__, task=task, claims=claims)


loss = oracle(robust_error, "classification", "loss", norms=ALL_NORMS)
attack = oracle(sign_attack, "classification", "attack")
boxed_attack = oracle(clipped_sign_attack, "classification", "attack", box=(0, 1))
resilience = oracle(largest_shift, "mean", "resilience", norms=(math.inf,))
distance = oracle(matching_cost, "mean", "wasserstein", same_size=True)
certifier = rc.Subject(
    nearest_hyperplane,
    name="nearest_hyperplane",
    task="classification",
    claims=[rc.Certifies("linear")],
)

REFERENCES = [each for each in list(vars().values()) if isinstance(each, rc.Subject)]
