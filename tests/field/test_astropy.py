"""The atlas's findings in Astropy, each shown with Astropy alone."""

import numpy as np
import pytest

stats = pytest.importorskip("astropy.stats")


def test_midcorrelation_is_nan_when_most_values_tie():
    with pytest.warns(RuntimeWarning, match="invalid value"):
        assert np.isnan(stats.biweight_midcorrelation([1, 1, 1, 2, 3], [1, 2, 3, 4, 5]))
