"""Statistics that fit no other task."""

import numpy as np
from scipy.stats import rankdata

import robustcheck as rc
from benchmarks.zoo.common import declarers, lengths

correct, faulty = declarers("statistic")


def quartiles(values, axis=None):
    return np.quantile(values, [0.25, 0.5, 0.75], axis)


def winsorize(x):
    return x.clip(*np.quantile(x, [0.1, 0.9]))


def quartile_skew(x, *, guarded=True):
    low, middle, high = quartiles(x)
    return 0.0 if guarded and low == high else (high + low - 2 * middle) / (high - low)


def winsorize_in_place(x):
    x[:] = winsorize(x)
    return x


def deciles_unsorted(x):
    return np.partition(x, len(x) // 2)[[len(x) // 10, len(x) // 2, -1 - len(x) // 10]]


class Fences:
    """Clips at quartiles that it works out only once."""

    def fit(self, X):
        vars(self).setdefault("limits", quartiles(X, axis=0)[::2])
        return self

    def transform(self, X):
        return X.clip(*self.limits)


def within_the_range(clean, outliers):
    """Each of three quartiles stays within its column's clean range."""
    return 3**0.5 * lengths(np.ptp(clean.X, axis=0))


FORMS = rc.Invariant("order", "dtype", "refit")

# fmt: off
CORRECT = [
    correct("quartiles", quartiles, FORMS, rc.ErrorBound(0.2, within_the_range)),
    correct("winsorize", winsorize, FORMS),
    correct("quartile-skew", quartile_skew, FORMS),
    correct("ranks", lambda x: rankdata(x), FORMS),
]

FAULTY = [
    faulty("quartiles-30-percent", "The outer ones leave the clean range at 25%.",
           quartiles, rc.ErrorBound(0.3, within_the_range)),
    faulty("skew-unguarded", "It is 0/0 where the quartiles tie.",
           lambda x: quartile_skew(x, guarded=False)),
    faulty("winsorize-in-place", "It overwrites the caller's data.", winsorize_in_place),
    faulty("deciles-unsorted", "A partition puts only the median in its place.",
           deciles_unsorted, rc.Invariant("order")),
    faulty("successive-gaps-unsigned", "Differences of unsigned integers wrap round.",
           lambda x: np.median(np.abs(np.diff(x))), rc.Invariant("dtype")),
    faulty("fences-kept", "A second fit keeps the first one's limits.",
           Fences(), rc.Invariant("refit")),
]
# fmt: on
