"""Membership of a ball is decided as exact fractions would decide it."""

import math
from fractions import Fraction

import numpy as np
import pytest

from robustcheck import Sample, WInf
from robustcheck._measures.coupling import rows_beyond


@pytest.mark.parametrize("norm", [1, 2, math.inf])
@pytest.mark.parametrize("scale", [1e-300, 1e-3, 1, 1e300])
def test_rows_on_the_edge(norm, scale):
    rng, radius = np.random.default_rng(0), 0.3 * scale
    start = rng.normal(size=(300, 3)) * scale * rng.choice([1e-20, 1e-3, 1], (300, 1))
    steps = rng.normal(size=start.shape)
    end = start + radius * steps / np.linalg.norm(steps, norm, axis=1, keepdims=True)
    exact = np.vectorize(Fraction)
    gaps = abs(exact(end) - exact(start)) / Fraction(radius)
    expected = (gaps.max(axis=1) if norm == math.inf else (gaps**norm).sum(axis=1)) > 1
    assert 0 < expected.sum() < len(expected)
    assert (rows_beyond(Sample(start), Sample(end), WInf(radius, norm=norm)) == expected).all()
