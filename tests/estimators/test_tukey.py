"""Halfspace depth and the Tukey median."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

from robustcheck._arguments import InvalidArgument
from robustcheck._bounds.resilience import resilience
from robustcheck._measures.halfspace import halfspace_distance
from robustcheck._measures.sample import Sample
from robustcheck.estimators._tukey import tukey_median
from tests.contamination import contaminated, error, replace


def depth(point, X):
    """Count the rows in the emptiest closed halfplane. Exact for integers."""
    offsets = [(x - point[0], y - point[1]) for x, y in X.tolist()]
    counts = [
        # Ties on the line through a row are broken by turning it slightly either way.
        sum((side * (a * y - b * x), turn * (a * x + b * y)) >= (0, 0) for x, y in offsets)
        for a, b in offsets
        if a or b
        for side, turn in itertools.product((1, -1), repeat=2)
    ]
    return min(counts, default=len(X))


def greatest_depth(X):
    """Try every row, and every crossing of two lines through rows, in whole numbers."""
    rows = [(x, y, 1) for x, y in X.tolist()]
    lines = [np.cross(a, b) for a, b in itertools.combinations(rows, 2)]
    crossings = {tuple(np.cross(a, b).tolist()) for a, b in itertools.combinations(lines, 2)}
    return max(depth((x, y), X * z) for x, y, z in crossings | set(rows) if z)


def nearby_depth(point, X):
    """Return the depth of a float that may have been rounded off a deeper line or point.

    The rows keep their order between the normals of lines through two of them, so those will do.
    """
    steps = np.vstack([(X[:, None] - X).reshape(-1, 2), np.eye(2), -np.eye(2)])
    normals = steps[steps.any(axis=1)] @ [[0, 1], [-1, 0]]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return ((X - point) @ normals.T >= -1e-9).sum(axis=0).min()


def grids(seed, count):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        size = rng.choice([1, 2, 9])
        yield rng, rng.integers(-size, size + 1, size=(rng.integers(1, 9), 2))


def test_the_answer_is_as_deep_as_any_point():
    for _, X in grids(0, 50):
        assert nearby_depth(tukey_median(X), X) == greatest_depth(X) >= len(X) / 3


def test_depth_moves_by_at_most_the_halfspace_distance():
    for rng, X in grids(1, 60):
        other, point = rng.integers(-3, 4, size=(6, 2)), rng.integers(-1, 2, size=2).tolist()
        moved = abs(depth(point, X) / len(X) - depth(point, other) / 6)
        assert moved <= halfspace_distance(Sample(X), Sample(other)).upper + 1e-15


def test_a_point_of_depth_a_is_within_the_resilience_at_one_minus_a():
    for _, X in grids(2, 30):
        for point in [*X.tolist(), [0, 0]]:
            if count := depth(point, X):
                rho = resilience(Sample(X), 1 - Fraction(count, len(X))).upper
                assert error(np.array(point), X.astype(float)) <= rho


def test_corruption_costs_the_median_at_most_twice_its_count_in_depth():
    rng = np.random.default_rng(3)
    for _ in range(20):
        X, k = rng.integers(-9, 10, size=(24, 2)), int(rng.integers(1, 5))
        corrupted = replace(rng, X.astype(float), k)
        best = nearby_depth(tukey_median(X), X)
        assert nearby_depth(tukey_median(corrupted), X) >= best - 2 * k


def test_shallow_centres_of_symmetry_are_far_in_the_halfspace_distance():
    for rng, X in grids(4, 60):
        centre, spokes = rng.integers(-2, 3, size=2), rng.integers(-5, 6, size=(3, 2))
        symmetric = Sample(centre + np.vstack([spokes, -spokes]))
        floor = 1 / 2 - depth(centre.tolist(), X) / len(X)
        assert halfspace_distance(Sample(X), symmetric).upper >= floor - 1e-15


def test_the_deepest_centre_need_not_be_the_projection():
    X = np.array([[-1], [0], [1], [1.5], [9]])
    family = {0: Sample([-1, 0, 1]), 1: Sample([-99, 101])}  # by their centres of symmetry
    nearest = min(family, key=lambda centre: halfspace_distance(Sample(X), family[centre]).upper)
    assert (tukey_median(X)[0], nearest) == (1, 0)


@pytest.mark.parametrize("hostile", [False, True])
def test_the_error_is_within_the_resilience_at_two_thirds_and_2e(hostile):
    for X, corrupted, k in contaminated(5, cases=200, dims=(1, 2, 2), hostile=hostile):
        location, kept = tukey_median(corrupted), -(-len(X) // 3) - 2 * k
        assert np.isfinite(location).all()
        if kept > 0:
            rho = resilience(Sample(X), 1 - Fraction(kept, len(X))).upper
            assert error(location, X) <= rho * (1 + 1e-10)


def test_three_columns_are_refused():
    with pytest.raises(InvalidArgument, match="3 columns"):
        tukey_median(np.eye(3))
