"""Reference estimators. Each is a plain function that a `Subject` can call."""

from robustcheck.estimators._filter import filter_constant, spectral_filter
from robustcheck.estimators._hinge import iterative_hinge
from robustcheck.estimators._location import geometric_median, median, trimmed_mean
from robustcheck.estimators._nonlinear import adversarial_pruning, robust_stump
from robustcheck.estimators._outlier_removal import filter_weights, semidefinite_weights
from robustcheck.estimators._projection import halfspace_projection, project, tv_projection
from robustcheck.estimators._reduction import plain_erm, train_test_robust
from robustcheck.estimators._robust_erm import (
    robust_erm_classifier,
    robust_erm_mean,
    robust_erm_regression,
)
from robustcheck.estimators._subsets import (
    resilient_covariance,
    resilient_regression,
    searchable_outliers,
)
from robustcheck.estimators._tukey import tukey_median

__all__ = [
    "adversarial_pruning",
    "filter_constant",
    "filter_weights",
    "geometric_median",
    "halfspace_projection",
    "iterative_hinge",
    "median",
    "plain_erm",
    "project",
    "resilient_covariance",
    "resilient_regression",
    "robust_erm_classifier",
    "robust_erm_mean",
    "robust_erm_regression",
    "robust_stump",
    "searchable_outliers",
    "semidefinite_weights",
    "spectral_filter",
    "train_test_robust",
    "trimmed_mean",
    "tukey_median",
    "tv_projection",
]
