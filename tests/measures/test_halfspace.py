import itertools
import math

import numpy as np
import pytest
from numpy.random import default_rng
from scipy.optimize import linprog
from scipy.stats import ks_2samp, norm

from robustcheck._arguments import InvalidArgument
from robustcheck._bounds.modulus import gaussian_total_variation
from robustcheck._bounds.resilience import resilience
from robustcheck._measures import halfspace
from robustcheck._measures.arithmetic import Bracket
from robustcheck._measures.halfspace import halfspace_distance, halfspace_rate
from robustcheck._measures.sample import Sample, masses
from robustcheck._measures.variation import total_variation
from tests.laws import atoms, gap, law, normal_quantiles, random_law, seeds, two_points
from tests.reference import cases


def heaviest_separable(p, q):
    """Try the sets of points from the heaviest down, until a linear program separates one."""
    left, right = atoms(p), atoms(q)
    table = sorted({*left, *right})
    signed = np.array([float(left.get(x, 0) - right.get(x, 0)) for x in table])
    lifted = np.column_stack([table, np.ones(len(table))])
    sides = np.array(list(itertools.product([0, 1], repeat=len(table))))
    for side in sides[np.argsort(-(sides @ signed))]:
        margins = {"A_ub": lifted * (1 - 2 * side)[:, None], "b_ub": -np.ones(len(table))}
        if linprog(np.zeros(p.dim + 1), bounds=(None, None), **margins).success:
            return side @ signed
    raise AssertionError("the empty set is always separable")


@cases("halfspace")
def test_reference_values(given, expected):
    found = halfspace_distance(law(given["p"]), law(given["q"]))
    assert found == Bracket(expected["value"], expected["value"])


@pytest.mark.parametrize("dim", [2, 3, 4])
@seeds(6)
def test_agrees_with_separation_by_linear_programs(seed, dim):
    random, grid = default_rng([seed, dim]), [None, 2, 3][seed % 3]
    p, q = (random_law(random, 5, dim, grid=grid) for _ in "pq")
    found = halfspace_distance(p, q)
    assert found.lower == found.upper == pytest.approx(heaviest_separable(p, q))


def test_one_column_is_kolmogorov_smirnov_wherever_its_line_lies():
    x, y = default_rng(0).integers(0, 14, (2, 40))
    expected = ks_2samp(x, y).statistic
    for line in ([1], [0, 1], [1, -2], [1, 2, 3, 4]):
        found = halfspace_distance(Sample(np.outer(x, line)), Sample(np.outer(y, line)))
        assert found.lower == found.upper == pytest.approx(expected)


@seeds(8)
def test_the_three_methods_agree_on_a_plane_in_space(seed, monkeypatch):
    random = default_rng(seed)
    flat = [random_law(random, 12, 2, grid=4) for _ in "pq"]
    solid = [Sample(s.X @ [[1, 0, 2], [0, 1, 3]], weights=masses(s)) for s in flat]
    exact = halfspace_distance(*flat)
    assert halfspace_distance(*solid) == exact
    monkeypatch.setattr(halfspace, "_MAX_SOLID", 0)
    found = halfspace_distance(*solid)
    assert 0.8 * exact.lower <= found.lower <= exact.lower <= found.upper == total_variation(*flat)


@pytest.mark.parametrize("dim", [2, 3])
def test_one_bit_off_a_line_is_seen(dim):
    ends = Sample([np.zeros(dim), np.full(dim, 2)])
    assert halfspace_distance(ends, Sample([np.ones(dim)])).upper == 0.5
    assert halfspace_distance(ends, Sample([[1 + 2**-52] + [1] * (dim - 1)])).lower == 1


def test_the_search_finds_a_shift_despite_an_outlier():
    X, Y = default_rng(0).normal(size=(2, 500, 20))
    X[0] = 1e200
    found = halfspace_distance(Sample(X), Sample(Y + 20**-0.5))
    assert gaussian_total_variation(1) < found.lower < 0.6
    assert found.upper == 1


def test_between_gaussians_it_equals_their_total_variation():
    x = normal_quantiles(5000)
    found = halfspace_distance(Sample(2 * x), Sample(2 * x + 1)).upper
    assert found == pytest.approx(gaussian_total_variation(1, sigma=2), rel=2e-3)


@pytest.mark.parametrize("dim", [1, 2])
@seeds(10)
def test_it_bounds_the_gap_between_means_as_total_variation_does(seed, dim):
    p, q = (random_law(default_rng([seed, side]), 12, dim) for side in (0, 1))
    e = halfspace_distance(p, q).upper
    assert gap(p, q) <= resilience(p, e).upper + resilience(q, e).upper


def test_mirrored_two_point_laws_attain_that_bound():
    p, q = two_points(0.1, [3.0, 4.0]), two_points(0.1, [-3.0, -4.0])
    e = halfspace_distance(p, q).upper
    assert gap(p, q) == pytest.approx(resilience(p, e).upper + resilience(q, e).upper)


def test_the_rate_against_exact_binomials():
    for dim in (2, 16, 128):
        patterns = 2 * sum(math.comb(3999, i) for i in range(dim + 1))
        expected = math.sqrt(math.log(patterns) / 1000) + math.sqrt(math.log(1e6) / 4000)
        assert halfspace_rate(2000, dim, failure=1e-6) == pytest.approx(expected)
    assert halfspace_rate(5, 50, failure=0.1) == 1
    with pytest.raises(InvalidArgument, match="failure=0 "):
        halfspace_rate(5, 1, failure=0)


def test_the_rate_in_one_column_is_nearly_the_true_quantile():
    draws = norm.cdf(np.sort(default_rng(0).normal(size=(4000, 100))))
    steps = np.arange(101) / 100
    found = np.maximum(steps[1:] - draws, draws - steps[:-1]).max(axis=1)
    assert 0.07 < np.mean(found > halfspace_rate(100, 1, failure=0.1)) < 0.1


@seeds(5)
def test_samples_meet_the_rate_in_two_columns(seed):
    random = default_rng(seed)
    p = random_law(random, 40, 2)
    drawn = Sample(random.choice(p.X, 2000, p=p.weights))
    assert halfspace_distance(p, drawn).upper <= halfspace_rate(2000, 2, failure=1e-6) < 0.2
