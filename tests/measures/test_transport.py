import itertools
import math
import subprocess
import sys

import numpy as np
import pytest
from numpy.random import default_rng
from scipy.optimize import linear_sum_assignment, linprog
from scipy.spatial.distance import cdist

from robustcheck._arguments import InvalidArgument
from robustcheck._measures import bottleneck
from robustcheck._measures.bottleneck import wasserstein_inf
from robustcheck._measures.halfspace import halfspace_distance
from robustcheck._measures.relaxed import relaxed_rate, relaxed_wasserstein
from robustcheck._measures.sample import Sample, masses
from robustcheck._measures.variation import total_variation
from robustcheck._measures.wasserstein import optimal_plan, wasserstein
from tests.laws import NORMS, atoms, gap, law, normal_quantiles, random_law, seeds
from tests.reference import cases, real

DISTANCES = [total_variation, wasserstein, wasserstein_inf, halfspace_distance, relaxed_wasserstein]
COSTS = {
    "indicator": lambda x, y: float((x != y).any()),
    "l2": math.dist,
    "l0": lambda x, y: (x != y).sum(),
}


def pair(seed, dim):
    random, grid = default_rng([seed, dim]), 3 if seed % 2 else None
    return random_law(random, 6, dim, grid=grid), random_law(random, 5, dim, grid=grid)


def transport_program(p, q, cost):
    margins = [np.kron(np.eye(p.rows), np.ones(q.rows)), np.kron(np.ones(p.rows), np.eye(q.rows))]
    costs = [cost(x, y) for x in p.X for y in q.X]
    return linprog(costs, A_eq=np.vstack(margins), b_eq=np.append(p.weights, q.weights)).fun


def halls_radius(p, q, norm):
    """Return the least radius at which every set of p's points has enough of q within it."""
    left, right = atoms(p), atoms(q)
    radius = 0
    for size in range(1, len(left) + 1):
        for chosen in itertools.combinations(left, size):
            gaps = {y: np.linalg.norm(np.subtract(chosen, y), norm, axis=1).min() for y in right}
            need = sum(left[x] for x in chosen)
            for y in sorted(right, key=gaps.get):
                if need > 0:
                    need, radius = need - right[y], max(radius, gaps[y])
    return radius


@cases("tv")
def test_total_variation_reference_values(given, expected):
    assert total_variation(law(given["p"]), law(given["q"])) == expected["value"]


@cases("w_inf")
def test_wasserstein_inf_reference_values(given, expected):
    found = wasserstein_inf(law(given["p"]), law(given["q"]), norm=real(given["norm"]))
    assert found == pytest.approx(expected["value"], rel=1e-15)


@cases("w_c")
def test_wasserstein_reference_values(given, expected):
    p, q = law(given["p"]), law(given["q"])
    for cost in (given["cost"], COSTS[given["cost"]]):
        assert wasserstein(p, q, cost=cost) == pytest.approx(expected["value"], rel=1e-13)


@pytest.mark.parametrize("cost", [*COSTS, lambda x, y: 1 + abs(x[0] - 2 * y[0]) ** 3])
@pytest.mark.parametrize("dim", [1, 3])
@seeds(4)
def test_the_plan_is_a_coupling_that_solves_the_linear_program(seed, dim, cost):
    p, q = pair(seed, dim)
    plan, function = optimal_plan(p, q, cost=cost), COSTS.get(cost, cost)
    assert atoms(Sample(plan.sources, weights=plan.weights)) == pytest.approx(atoms(p))
    assert atoms(Sample(plan.targets, weights=plan.weights)) == pytest.approx(atoms(q))
    assert plan.costs == pytest.approx(list(map(function, plan.sources, plan.targets)))
    assert wasserstein(p, q, cost=cost) == pytest.approx(transport_program(p, q, function))


@seeds(8)
def test_weights_with_a_large_common_denominator(seed):
    random = default_rng(seed)
    p, q = (Sample(X, weights=random.integers(1, 10**6, 20)) for X in random.random((2, 20, 2)))
    assert wasserstein(p, q) == pytest.approx(transport_program(p, q, math.dist))


@pytest.mark.parametrize("units", [0, 256], ids=["POT", "assignment"])
def test_a_far_cluster_does_not_drown_the_near_costs(monkeypatch, units):
    monkeypatch.setattr("robustcheck._measures.wasserstein._MAX_UNITS", units)
    X, Y = default_rng(0).integers(0, 64, (2, 30, 2)) / 8
    far = np.array([2.0**48, 0])
    doubled = wasserstein(Sample([*X, *(X + far)]), Sample([*Y, *(Y + far)]))
    costs = cdist(X, Y)
    assert doubled == pytest.approx(costs[linear_sum_assignment(costs)].mean(), rel=1e-10)


@pytest.mark.parametrize("norm", [1, 2, 3, math.inf])
@pytest.mark.parametrize("dim", [1, 3])
@seeds(6)
def test_wasserstein_inf_meets_halls_condition(seed, dim, norm):
    p, q = pair(seed, dim)
    if seed >= 4:  # weights of 200 bits, which take several passes
        p = Sample(p.X, weights=masses(p) * 2.0 ** default_rng(seed).integers(0, 200, p.rows))
    assert wasserstein_inf(p, q, norm=norm) == pytest.approx(halls_radius(p, q, norm), rel=1e-14)


@pytest.mark.parametrize("block", [1000, 2**22])
@pytest.mark.parametrize("shift", [0, 0.5, 100])
def test_wasserstein_inf_is_the_least_radius_with_a_perfect_matching(monkeypatch, block, shift):
    monkeypatch.setattr(bottleneck, "_BLOCK", block)
    X, Y = default_rng(1).random((2, 200, 2))
    radius, costs = wasserstein_inf(Sample(X), Sample(Y + shift), norm=2), cdist(X, Y + shift)
    for too_far, possible in [(costs > radius, True), (costs >= radius, False)]:
        assert too_far[linear_sum_assignment(too_far)].any() != possible


LAYOUTS = {
    "moved copy": lambda X, Y: (X, (X + Y / 20)[::-1]),
    "same": lambda X, Y: (X, X[::-1]),
    "independent": lambda X, Y: (X, Y),
    "shifted": lambda X, Y: (X, X + 3),
    "ties": lambda X, Y: (X.round(), Y.round()),
    "uneven clusters": lambda X, Y: (X + 50 * (X[:, :1] > 0), Y + 50 * (Y[:, :1] > 1)),
    "half as many": lambda X, Y: (X, Y[:60]),
    "tiny": lambda X, Y: (X * 2.0**-300, Y * 2.0**-300),
}


@pytest.mark.parametrize("norm", [1, 2, 3, math.inf])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_wasserstein_inf_stays_exact_when_trees_suggest_the_pairs(monkeypatch, layout, norm):
    monkeypatch.setattr(bottleneck, "_BLOCK", 2000)
    monkeypatch.setattr(bottleneck, "_TREE_ROWS", 1)
    X, Y = LAYOUTS[layout](*default_rng(2).normal(size=(2, 120, 4)))
    radius = wasserstein_inf(Sample(X), Sample(Y), norm=norm)
    unit = np.abs(X).max()  # NumPy's roots lose digits far from 1
    costs = unit * np.linalg.norm((X[:, None] - np.resize(Y, X.shape)) / unit, norm, axis=2)
    above, below = radius * (1 + 1e-14), radius * (1 - 1e-14)
    for too_far, possible in [(costs > above, True), (costs >= below, False)]:
        assert too_far[linear_sum_assignment(too_far)].any() != possible


def test_a_small_transport_problem_leaves_pot_unimported():
    code = (
        "import sys, robustcheck as rc; p = rc.Sample([[0, 0], [0, 1]], weights=[0.3, 0.7]);"
        "assert rc.wasserstein(p, rc.Sample([[0, 2]])) > 1; sys.exit('ot' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_wasserstein_inf_sees_the_smallest_change_of_weight():
    X = [[0, 0], [100, 0]]
    assert wasserstein_inf(Sample(X), Sample(X, weights=[2.0**52, 2.0**52 + 1])) == 100
    assert wasserstein_inf(Sample(X, weights=[3, 7]), Sample(X, weights=[0.3, 0.7])) == 0


def test_arbitrary_float_weights_cancel_exactly():
    random = default_rng(0)
    X, weights, order = random.normal(size=2000), random.random(2000), random.permutation(2000)
    p, q = Sample(X, weights=weights), Sample(X[order], weights=weights[order])
    assert total_variation(p, q) == wasserstein_inf(p, q) == wasserstein(p, q) == 0


@pytest.mark.parametrize("scale", [2.0**-900, 2.0**-90, 2.0**90, 2.0**900])
def test_scale_and_offset_change_nothing(scale):
    p, q = pair(1, 3)
    moved = [Sample((s.X + 2.0**33) * scale, weights=masses(s)) for s in (p, q)]
    assert wasserstein(*moved) / scale == pytest.approx(wasserstein(p, q))
    assert wasserstein_inf(*moved, norm=2) / scale == pytest.approx(wasserstein_inf(p, q, norm=2))
    assert relaxed_wasserstein(*moved).lower / scale == pytest.approx(
        relaxed_wasserstein(p, q).lower
    )
    assert halfspace_distance(*moved) == halfspace_distance(p, q)


@seeds(12)
def test_the_order_between_the_distances(seed):
    p, q = pair(seed, 3)
    tv, cells, w1 = total_variation(p, q), wasserstein(p, q, cost="l0"), wasserstein(p, q)
    relaxed = relaxed_wasserstein(p, q)
    assert wasserstein(p, q, cost="indicator") == pytest.approx(tv)
    for chain in (
        [halfspace_distance(p, q).upper, tv, cells, 3 * tv],
        [gap(p, q), relaxed.lower, relaxed.upper, w1, wasserstein_inf(p, q, norm=2)],
    ):
        assert np.diff(chain).min() >= -1e-12


@NORMS
@seeds(3)
def test_any_coupling_is_an_upper_bound(seed, norm):
    X, step = default_rng(seed).normal(size=(2, 20, 3))
    p, q = Sample(X), Sample(X + step)
    assert wasserstein_inf(p, q, norm=norm) <= np.linalg.norm(q.X - X, norm, axis=1).max() + 1e-12
    assert wasserstein(p, q) <= np.linalg.norm(step, axis=1).mean() + 1e-12


def test_a_shift_moves_the_mean_by_all_of_w1():
    X = default_rng(0).normal(size=(20, 2))
    p, q = Sample(X), Sample(X + np.array([3, 4]))
    assert wasserstein(p, q) == pytest.approx(5) == relaxed_wasserstein(p, q).lower


def test_a_small_w1_budget_moves_the_median_far():
    x = normal_quantiles(20_000)
    moved = np.where((x > -1e-4) & (x < 0.22), 0.22, x)
    assert wasserstein(Sample(x), Sample(moved)) < 0.01
    assert np.median(moved) == 0.22


def test_as_many_changed_cells_as_rows_can_touch_every_row():
    p, q = Sample(np.zeros((4, 4))), Sample(np.eye(4))
    assert wasserstein(p, q, cost="l0") == total_variation(p, q) == 1


def scanned_hinges(p, q, directions):
    heights = np.vstack([p.X, q.X]) @ directions
    hinges = np.maximum(heights[:, None] - heights[None], 0)
    return np.abs(np.tensordot(np.append(p.weights, -q.weights), hinges, 1)).max()


@seeds(8)
def test_the_relaxed_distance_against_a_scan_of_hinges(seed):
    p, q = pair(seed, 1)
    found = relaxed_wasserstein(p, q)
    assert found.lower == found.upper == pytest.approx(scanned_hinges(p, q, np.array([[1, -1]])))
    p, q = pair(seed, 2)
    angles = np.linspace(0, math.tau, 4000)
    scanned = scanned_hinges(p, q, np.array([np.cos(angles), np.sin(angles)]))
    found = relaxed_wasserstein(p, q)
    assert 0.95 * scanned <= found.lower <= scanned * 1.002
    assert scanned <= found.upper * (1 + 1e-12)


@pytest.mark.parametrize("order", [3, 4, 6])
@seeds(8)
def test_the_relaxed_distance_controls_second_moments(seed, order):
    random = default_rng(seed)
    p = random_law(random, 8, 1)
    q = Sample(p.X * (1 + random.random((8, 1)) * 0.5**seed), weights=masses(p))
    scale = (q.weights @ np.abs(q.X[:, 0]) ** order) ** (1 / order)
    h, budget = 1 / (order - 1), 2 * relaxed_wasserstein(p, q).upper
    bound = (2 / order) ** h * (2 - 2 / order) * scale ** (1 + h) * budget ** (1 - h)
    assert p.weights @ (q.X**2 - p.X**2)[:, 0] <= bound


@pytest.mark.parametrize("rows", [10, 1000])
def test_samples_meet_the_relaxed_rate(rows):
    random, x = default_rng(0), normal_quantiles(500)
    found = [
        relaxed_wasserstein(Sample(x), Sample(random.choice(x, rows))).upper for _ in range(20)
    ]
    rate = relaxed_rate(rows, trace=x.var(), third_moment=np.mean(np.abs(x) ** 3))
    assert rate / 20 < np.mean(found) <= rate


def test_labels_are_a_last_column_and_zero_has_no_sign():
    p, q = Sample([0.0, 1], [0, 1]), Sample([-0.0, 1], [0, 5])
    assert (total_variation(p, q), wasserstein(p, q), wasserstein_inf(p, q)) == (0.5, 2, 4)


@pytest.mark.parametrize("distance", DISTANCES)
def test_a_law_is_at_no_distance_from_itself(distance):
    found = distance(Sample([[0, 1], [2, 3]]), Sample([[2, 3], [0, 1], [9, 9]], weights=[2, 2, 0]))
    assert getattr(found, "upper", found) == 0


@pytest.mark.parametrize("distance", DISTANCES)
def test_samples_must_be_comparable(distance):
    with pytest.raises(InvalidArgument, match="q is a list"):
        distance(Sample([0]), [0])
    with pytest.raises(InvalidArgument, match="different spaces"):
        distance(Sample([[0, 1]]), Sample([0], [1]))


@pytest.mark.parametrize("cost", ["L2", lambda x, y: -1, lambda x, y: math.nan, lambda x, y: x - y])
def test_a_bad_cost_is_named(cost):
    with pytest.raises(InvalidArgument, match="cost"):
        wasserstein(Sample([0]), Sample([1]), cost=cost)


@pytest.mark.parametrize("distance", [wasserstein, wasserstein_inf])
def test_size_limits_apply_only_beyond_one_column(distance):
    x = np.arange(41_000)
    assert distance(Sample(x), Sample(x + 0.5)) == pytest.approx(0.5)
    with pytest.raises(InvalidArgument, match="pass subsamples"):
        distance(Sample(x, x), Sample(x, x + 0.5))
    with pytest.raises(InvalidArgument, match="scale both down"):
        distance(Sample([1e308], [0]), Sample([-1e308], [0]))


def test_total_variation_is_the_largest_gap_on_any_set():
    p, q = map(atoms, pair(1, 2))
    sets = itertools.chain.from_iterable(itertools.combinations(p, k) for k in range(len(p) + 1))
    largest = max(sum(p[x] - q.get(x, 0) for x in chosen) for chosen in sets)
    assert total_variation(*pair(1, 2)) == float(largest)
