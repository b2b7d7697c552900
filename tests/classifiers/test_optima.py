"""The best stump and the best of all classifiers, against enumeration."""

import itertools
import math

import numpy as np
import pytest

import robustcheck as rc
from robustcheck import estimators
from robustcheck._classifiers import optima


def tables():
    """Yield small weighted samples on a grid, where balls often just touch."""
    rng = np.random.default_rng(0)
    for _ in range(40):
        rows, dim = rng.integers(1, 10), rng.integers(1, 4)
        weights = np.append(1, rng.choice([0, 1, 1, 2, 7], rows - 1))
        X, y = rng.integers(-4, 5, (rows, dim)), rng.choice([-1, 1], rows)
        yield rc.Sample(X, y, weights=weights), rng.choice([0, 0.5, 0.8, 1, 2])


def test_the_best_stump_is_the_best_of_every_threshold():
    for sample, radius in tables():
        losses = [
            sample.weights @ np.where(sample.y == above, x - radius <= cut, x + radius > cut)
            for x in sample.X.T
            for cut in [-9, *(x + radius), 9]
            for above in (1, -1)
        ]
        best = optima.best_stump(sample, rc.WInf(radius))
        assert (best.lower, best.upper) == pytest.approx((min(losses),) * 2)
        assert attained(best.model, sample, rc.WInf(radius)) == pytest.approx(min(losses))


def attained(model, sample, ball):
    """Return the share of rows that are not proved safe in a ball a hair smaller."""
    known = np.isin(sample.y, model.classes)
    found = rc.robust_radius(model, sample.X[known], sample.y[known], norm=ball.norm)
    return 1 - sample.weights[known] @ ((found.lower >= ball.radius * 0.999) & (found.upper > 0))


@pytest.mark.parametrize("norm", [1, 2, math.inf])
def test_pruning_keeps_the_heaviest_set_without_a_conflict(norm):
    for sample, radius in tables():
        close = np.linalg.norm(sample.X[:, None] - sample.X, norm, axis=2) <= 2 * radius
        clash = close & (sample.y[:, None] != sample.y)
        kept = np.array(list(itertools.product([0, 1], repeat=sample.rows)))
        least = 1 - (kept @ sample.weights)[(kept @ clash * kept).sum(axis=1) == 0].max()
        best = optima.best_of_all(sample, ball := rc.WInf(radius, norm=norm))
        assert (best.lower, best.upper) == pytest.approx((least, least))
        assert attained(best.model, sample, ball) == pytest.approx(least)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_conflicts_are_found_at_any_scale(scale):
    X = scale * np.array([[0, 0], [3, 4], [9, 9], [9, 15]])
    sample = rc.Sample(X, [1, -1, 1, -1], weights=[0.1, 0.2, 0.3, 0.4])
    best = optima.best_of_all(sample, rc.WInf(2.6 * scale, norm=2))
    assert best.lower <= best.upper == pytest.approx(0.1) == best.lower


def test_bad_input_is_refused(monkeypatch):
    for fit in (estimators.robust_stump, estimators.adversarial_pruning):
        with pytest.raises(rc.InvalidArgument, match="-1 or"):
            fit([0, 1], [0, 1], radius=1)
        with pytest.raises(rc.InvalidArgument, match="radius"):
            fit([0, 1], [-1, 1], radius=-1)
    with pytest.raises(rc.InvalidArgument, match="pairs of rows with opposite"):
        estimators.adversarial_pruning(np.zeros(80_000), [1, -1] * 40_000, radius=1)
    monkeypatch.setattr(optima, "MOST_CONFLICTS", 3)
    with pytest.raises(rc.InvalidArgument, match="smaller radius"):
        estimators.adversarial_pruning([0, 1, 2, 3], [1, -1, 1, -1], radius=9)
