"""Friendly perturbations, and the bounds under transport that follow from them."""

import itertools
import math

import numpy as np
import pytest
from scipy.optimize import linprog

from robustcheck._arguments import InvalidArgument
from robustcheck._bounds.friendly import friendly_cost, friendly_midpoint, is_friendly
from robustcheck._bounds.friendly_resilience import (
    Linear,
    Square,
    friendly_down,
    friendly_loss,
    friendly_range,
    friendly_resilience,
    friendly_up,
)
from robustcheck._bounds.resilience import resilience
from robustcheck._bounds.w1_moduli import regression_modulus, second_moment_modulus
from robustcheck._measures.relaxed import relaxed_wasserstein
from robustcheck._measures.sample import Sample, points
from robustcheck._measures.wasserstein import wasserstein

COSTS = {
    "l2": lambda x, y: np.linalg.norm(x - y),
    "l0": lambda x, y: (x != y).sum(),
    "indicator": lambda x, y: float((x != y).any()),
}
FIRST = Linear([1])


def wavy(table):
    return np.sin(3 * table[:, 0]) + table[:, 0] * table[:, 1]


def pairs(seed, count, dim):
    """Yield weighted laws that differ in a few entries."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        X, weights = rng.normal(size=(6, dim)), rng.integers(1, 5, size=6)
        moves = rng.normal(size=X.shape) * (rng.random(X.shape) < 0.4) * rng.choice([0.1, 2])
        moves[-1] = 0
        yield Sample(X, weights=weights), Sample(X + moves, weights=weights)


@pytest.mark.parametrize("cost", COSTS)
def test_the_checker_agrees_with_a_search_of_the_matchings(cost):
    rng, f, seen = np.random.default_rng(0), Linear([1, 2]), set()
    for _ in range(30):
        X, Y = rng.integers(-3, 4, size=(4, 2)), rng.integers(-1, 2, size=(4, 2))
        low, high = np.minimum(f(X), f(Y).mean()), np.maximum(f(X), f(Y).mean())
        matchings = (Y[list(order)] for order in itertools.permutations(range(4)))
        friendly = (Z for Z in matchings if ((low <= f(Z)) & (f(Z) <= high)).all())
        best = min((sum(map(COSTS[cost], X, Z)) / 4 for Z in friendly), default=math.inf)
        for given in (cost, COSTS[cost]):
            assert friendly_cost(Sample(X), Sample(Y), f, cost=given) == pytest.approx(best)
        seen.add(math.isfinite(best))
    assert seen == {False, True}


def test_a_deletion_is_a_friendly_perturbation_that_moves_its_weight_to_the_mean():
    p, r = Sample([0, 1, 5, 100]), Sample([0, 1, 5, 2])
    assert is_friendly(p, r, FIRST, 0.25, cost="indicator")
    assert not is_friendly(p, r, FIRST, 0.249, cost="indicator")
    assert friendly_range(p, FIRST, 0.25, cost="indicator")[0] == pytest.approx(2)


@pytest.mark.parametrize("cost", COSTS)
@pytest.mark.parametrize("f", [Linear([1, -2]), Square([1, 1]), wavy])
def test_the_midpoint_is_friendly_for_both_laws(f, cost):
    for p, q in pairs(1, 8, 2):
        r, budget = friendly_midpoint(p, q, f, cost=cost), wasserstein(p, q, cost=cost)
        assert is_friendly(p, r, f, budget, cost=cost)
        assert is_friendly(q, r, f, budget, cost=cost)


def test_the_midpoint_keeps_labels_and_depends_on_the_function():
    p, q = Sample([0, 4], [4, 0]), Sample([1, 6], [6, -2])
    assert points(friendly_midpoint(p, q, Linear([1, 0]))).tolist() == [[1, 6], [4, 0]]
    assert points(friendly_midpoint(p, q, Linear([0, 1]))).tolist() == [[0, 4], [4, 0]]


def test_two_points_alone_hold_no_midpoint():
    p, q = Sample([0, 1], weights=[5, 5]), Sample([0, 1], weights=[4, 6])
    for count in range(21):
        r = Sample([0, 1], weights=[count, 20 - count])
        assert not (is_friendly(p, r, FIRST, 0.1) and is_friendly(q, r, FIRST, 0.1))
    r = friendly_midpoint(p, q, FIRST)
    assert is_friendly(p, r, FIRST, 0.1)
    assert is_friendly(q, r, FIRST, 0.1)


def reachable(sample, f, budget, cost, mean, roots):
    """Whether a friendly r with E f = `mean` exists on a grid, the rows and the `roots`."""
    x = sample.X[:, 0]
    y = np.concatenate([np.linspace(-5, 5, 41), x, roots])
    before, after = f(x[:, None])[:, None], f(y[:, None])
    low, high = np.minimum(before, mean) - 1e-12, np.maximum(before, mean) + 1e-12
    i, j = np.nonzero((low <= after) & (after <= high))
    moves = np.abs(x[i] - y[j]) if cost == "l2" else x[i] != y[j]
    rows = np.vstack([i == np.arange(len(x))[:, None], after[j]])
    solution = linprog(moves, A_eq=rows, b_eq=[*sample.weights, mean])
    return solution.success and solution.fun <= budget


@pytest.mark.parametrize("cost", ["l2", "indicator"])
@pytest.mark.parametrize("f", [Linear([2], offset=1), Square([2], offset=1, factor=-3)])
@pytest.mark.parametrize("budget", [0.05, 0.3])
def test_the_range_is_attained_and_cannot_be_passed(f, cost, budget):
    for sample, _ in pairs(2, 4, 1):
        centre, sizes = sample.weights @ f(sample.X), np.abs(sample.X[:, 0])
        levels = np.linspace(0, sizes.max(), 100)
        for end, step in itertools.product(friendly_range(sample, f, budget, cost=cost), (-1, 1)):
            mean = end + step * 0.005 * (end - centre)
            if isinstance(f, Linear):
                roots = [(mean + 1) / 2]
            else:
                roots = np.outer([1, -1], [*levels, max(1 - mean / 3, 0) ** 0.5 / 2]).ravel()
            assert reachable(sample, f, budget, cost, mean, roots) == (step < 0)


def test_resilience_for_one_function_has_the_stated_values():
    for p, _ in pairs(3, 10, 2):
        expected = resilience(Sample(wavy(p.X), weights=p.weights), 0.2).upper
        assert friendly_resilience(p, wavy, 0.2, cost="indicator") == pytest.approx(expected)
        assert friendly_resilience(p, Linear([0.6, 0.8]), 0.2) == pytest.approx(0.2)
    assert friendly_resilience(Sample([7]), FIRST, 0.2) == pytest.approx(0.2)
    assert friendly_range(Sample([1, -2]), Square([1]), 2) == (0, 3.5**2)


def squared_excess(theta):
    return [
        lambda table, rival=rival: (table[:, 0] - theta) ** 2 - (table[:, 0] - rival) ** 2
        for rival in np.linspace(-2, 2, 9)
    ]


FAMILIES = {
    "mean": (lambda theta: [Linear([v], offset=v * theta) for v in (1, -1)], "l2"),
    "second moment": (lambda m: [Square([1], offset=m * m, factor=s) for s in (1, -1)], "l2"),
    "excess risk": (squared_excess, "indicator"),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_the_fenchel_moreau_conditions_bound_the_modulus(name):
    (family, cost), grid, ratios = FAMILIES[name], np.linspace(-2, 2, 17), []
    for p, q in pairs(4, 7, 1):
        budget = wasserstein(p, q, cost=cost)
        theta = min(grid, key=lambda theta, q=q: friendly_loss(q, family, theta))
        down = friendly_down(q, budget, family, grid, cost=cost)
        up = friendly_up(p, budget, family, grid, down=down, cost=cost)
        assert friendly_loss(p, family, theta) <= up
        ratios.append(up / max(friendly_loss(p, family, other) for other in grid))
    assert np.median(ratios) < 0.5  # so the up condition does rule parameters out


def test_for_the_mean_rho1_is_the_budget_and_rho2_twice_that():
    (family, _), p, grid = FAMILIES["mean"], Sample([-1, 0, 4]), np.arange(-8, 9) / 4
    assert friendly_down(p, 0.25, family, grid) == pytest.approx(0.25)
    assert friendly_up(p, 0.25, family, grid, down=0.25) == pytest.approx(0.5)


def second_moments(sample):
    return (sample.X.T * sample.weights) @ sample.X


def root_moment(laws, order):
    angles = np.linspace(0, np.pi, 500)
    directions = np.array([np.cos(angles), np.sin(angles)])[: laws[0].dim]
    return max((p.weights @ np.abs(p.X @ directions) ** order).max() for p in laws) ** (1 / order)


@pytest.mark.parametrize("order", [2.5, 3, 4, 8])
def test_second_moments_and_regression_move_by_at_most_their_moduli(order):
    for p, q in pairs(5, 60, 2):
        given = {"sigma": root_moment([p, q], order), "order": order}
        distance, a, b = wasserstein(p, q), second_moments(p), second_moments(q)
        assert np.linalg.norm(a - b, 2) <= second_moment_modulus(distance, **given)
        best, other = a[0, 1] / a[0, 0], b[0, 1] / b[0, 0]
        given["max_norm"] = max(abs(best), abs(other))
        sharper = regression_modulus(distance, least_eigenvalue=a[0, 0], **given)
        assert a[0, 0] * (best - other) ** 2 <= sharper <= regression_modulus(distance, **given)


@pytest.mark.parametrize("order", [2.5, 3, 4, 8])
def test_the_second_moment_modulus_is_attained(order):
    far = 100 ** (1 / order)
    p, q = (Sample([0, at], weights=[99, 1]) for at in (far, far * (1 - 2 / order)))
    bound = second_moment_modulus(wasserstein(p, q), sigma=1, order=order)
    assert (second_moments(p) - second_moments(q)).item() == pytest.approx(bound)


def test_twice_the_relaxed_distance_also_bounds_second_moments():
    for p, q in pairs(6, 60, 1):
        distance = relaxed_wasserstein(p, q).upper
        bound = second_moment_modulus(2 * distance, sigma=root_moment([p, q], 4))
        assert abs(second_moments(p) - second_moments(q)).item() <= bound


@pytest.mark.parametrize("e", [1e-2, 1e-6])
def test_regression_has_no_modulus_without_a_limit_on_the_norm(e):
    x, y = np.array([e, -e]) / 2, np.array([1, -1])
    assert wasserstein(Sample(x, y), Sample(-x, y)) == pytest.approx(e)
    slope = (-x @ y) / (x @ x)
    assert ((y - slope * x) ** 2).mean() == pytest.approx(4)
    assert regression_modulus(e, sigma=1.01, max_norm=abs(slope)) >= 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: is_friendly(p, p, lambda table: table, 1), "one number for each"),
        (lambda p: is_friendly(p, p, FIRST, -1), "budget=-1"),
        (lambda p: is_friendly(p, p, FIRST, 1, cost="l1"), "cost='l1'"),
        (lambda p: is_friendly(*[Sample(range(400))] * 2, FIRST, 1), "limit"),
        (lambda p: friendly_range(p, lambda table: table[:, 0], 1), "Linear or a Square"),
        (lambda p: friendly_range(p, Linear([1, 2]), 1), "direction has 2"),
        (lambda p: friendly_loss(p, lambda theta: [], 0), "empty"),
        (lambda p: second_moment_modulus(1, sigma=1, order=2), "order=2"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(InvalidArgument, match=message):
        call(Sample([0, 1]))
