"""Reference estimators. Each is a plain function that a `Subject` can call."""

from robustcheck.estimators._location import median, trimmed_mean
from robustcheck.estimators._robust_erm import (
    robust_erm_classifier,
    robust_erm_mean,
    robust_erm_regression,
)

__all__ = [
    "median",
    "robust_erm_classifier",
    "robust_erm_mean",
    "robust_erm_regression",
    "trimmed_mean",
]
