"""The atlas's findings in SciPy, each shown with SciPy alone."""

import numpy as np
from scipy.stats.mstats import winsorize


def test_winsorize_counts_the_nans_that_it_omits():
    values = np.array([1, 2, 3, 4, 5, 6, 7, 8, 1000, np.nan, np.nan])
    without = winsorize(values[:-2], (0.2, 0.2)).tolist()
    assert without == [2, 2, 3, 4, 5, 6, 7, 8, 8]
    assert winsorize(np.ma.masked_invalid(values), (0.2, 0.2))[:-2].tolist() == without
    omitted = winsorize(values, (0.2, 0.2), nan_policy="omit")[:-2].tolist()
    assert omitted == [3, 3, 3, 4, 5, 6, 7, 8, 1000]
