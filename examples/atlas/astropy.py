"""The robust statistics of astropy.stats, and what their docs promise."""

from functools import partial

import numpy as np
from astropy import stats

from robustcheck import Consistent, Invariant, Missing

from . import ROBUST, UNITS, gate, promises

OMIT = Missing("omit")


def _ignoring_nan(function, task):
    return promises(partial(function, ignore_nan=True), task, OMIT)


biweight_location = promises(stats.biweight_location, "mean", ROBUST, UNITS)
biweight_location__ignore_nan = _ignoring_nan(stats.biweight_location, "mean")
# "A robust statistic for determining the standard deviation of a distribution."
biweight_scale = promises(stats.biweight_scale, "scale", ROBUST, UNITS, Consistent())
biweight_scale__ignore_nan = _ignoring_nan(stats.biweight_scale, "scale")
# "Its square root is a robust estimator of scale."
biweight_midvariance = promises(lambda x: stats.biweight_midvariance(x) ** 0.5, "scale", ROBUST)
biweight_midvariance__ignore_nan = _ignoring_nan(stats.biweight_midvariance, "statistic")
mad_std = promises(stats.mad_std, "scale", ROBUST, UNITS, Consistent())
mad_std__ignore_nan = _ignoring_nan(stats.mad_std, "scale")
median_absolute_deviation = promises(stats.median_absolute_deviation, "scale", UNITS)
median_absolute_deviation__ignore_nan = _ignoring_nan(stats.median_absolute_deviation, "scale")


def _midcovariance(X):
    return np.median(X, axis=0), stats.biweight_midcovariance(X.T)


biweight_midcovariance = promises(_midcovariance, "covariance", ROBUST, UNITS)
biweight_midcorrelation = promises(stats.biweight_midcorrelation, "correlation", UNITS)

# "Invalid data values (i.e., NaN or inf) are automatically clipped."
sigma_clip = promises(stats.sigma_clip, "statistic", Invariant("order"), OMIT)
sigma_clipped_stats = promises(stats.sigma_clipped_stats, "mean", UNITS, OMIT)

test_gate = gate(globals())
