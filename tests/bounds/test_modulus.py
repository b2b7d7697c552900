import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.random import default_rng
from scipy.stats import norm as normal

from robustcheck._arguments import InvalidArgument
from robustcheck._bounds.modulus import (
    common_corruption,
    gaussian_modulus,
    gaussian_total_variation,
    midpoint,
    modulus,
    modulus_bound,
    two_point_bound,
    two_point_instance,
    unavoidable_error,
)
from robustcheck._bounds.resilience import resilience
from robustcheck._bounds.spectral import sigma
from robustcheck._measures.sample import Sample, masses
from robustcheck._measures.variation import exact_total_variation, total_variation
from tests.laws import NORMS, atoms, gap, law, mean, random_law, seeds, two_points
from tests.reference import cases, real

MIRRORED = [two_points(0.2, [3.0, 4.0]), two_points(0.2, [-3.0, -4.0])]


def random_family(seed, count):
    random = default_rng(seed)
    return [random_law(random, 12, 2, grid=3) for _ in range(count)]


@cases("modulus")
def test_reference_values(given, expected):
    found = modulus(map(law, given["family"]), Fraction(given["eps"]), norm=real(given["norm"]))
    assert found == pytest.approx(expected["value"], rel=1e-13)


@cases("gaussian_tv")
def test_gaussian_total_variation_reference_values(given, expected):
    found = gaussian_total_variation(real(given["distance"]), sigma=given["sigma"])
    assert found == pytest.approx(expected["value"], rel=1e-14)


@cases("gaussian_modulus")
def test_gaussian_modulus_reference_values(given, expected):
    found = gaussian_modulus(Fraction(given["eps"]), sigma=given["sigma"])
    assert found == pytest.approx(expected["value"], rel=1e-14)


def test_a_grid_of_gaussians_attains_the_gaussian_modulus():
    x = np.linspace(-6, 7, 261)
    family = [
        Sample(x, weights=np.rint(1e9 * normal.pdf(x - t))) for t in (0, *x[125:135] / 50 + 0.5)
    ]
    assert modulus(family, 0.2) == pytest.approx(gaussian_modulus(0.2), rel=0.01)
    assert total_variation(*family[:2]) == pytest.approx(
        gaussian_total_variation(gap(*family[:2])), rel=0.01
    )


@NORMS
@seeds(5)
def test_the_modulus_is_the_widest_close_pair_and_at_most_twice_the_resilience(seed, norm):
    family, e = random_family(seed, 7), Fraction(2, 5)
    close = [
        pair for pair in itertools.combinations(family, 2) if exact_total_variation(*pair) <= e
    ]
    found = modulus(family, e, norm=norm)
    assert found == pytest.approx(max(gap(p, q, norm) for p, q in close))
    assert found <= modulus_bound(family, e, norm=norm)
    far = [Sample((p.X + 2.0**50) * 2.0**90, weights=masses(p)) for p in family]
    assert modulus(far, e, norm=norm) == pytest.approx(found * 2.0**90)


def test_mirrored_two_point_laws_attain_twice_the_resilience():
    assert modulus(MIRRORED, 0.2) == pytest.approx(modulus_bound(MIRRORED, 0.2))
    assert modulus(MIRRORED, 0.2 - 1e-15) == 0


@seeds(10)
def test_the_midpoint_is_a_deletion_of_both(seed):
    p, q = random_family(seed, 2)
    e, middle = exact_total_variation(p, q), midpoint(p, q)
    for end in (p, q):
        assert all(weight <= atoms(end)[x] / (1 - e) for x, weight in atoms(middle).items())
    assert gap(p, q) <= resilience(p, e).upper + resilience(q, e).upper


def test_the_midpoint_keeps_labels():
    assert midpoint(Sample([0, 1], [5, 6]), Sample([1, 1], [6, 7])) == Sample([1], [6])


@seeds(10)
def test_the_common_corruption_is_within_reach_of_both(seed):
    p, q = random_family(seed, 2)
    tv, added = exact_total_variation(p, q), atoms(common_corruption(p, q, added=True))
    for end in (p, q):
        assert exact_total_variation(end, common_corruption(p, q)) == tv / 2
        assert all(added[x] >= weight / (1 + tv) for x, weight in atoms(end).items())
    assert unavoidable_error([p, q], tv / 2) == pytest.approx(gap(p, q) / 2)
    assert unavoidable_error([p, q], tv / (1 + tv), added=True) == pytest.approx(gap(p, q) / 2)
    assert unavoidable_error([p, q], tv / 2, added=True) == 0


def test_the_mean_of_the_common_corruption_attains_the_unavoidable_error():
    seen = common_corruption(*MIRRORED)
    assert max(gap(seen, p) for p in MIRRORED) == pytest.approx(unavoidable_error(MIRRORED, 0.1))


@pytest.mark.parametrize(("rows", "outliers"), [(3, 1), (10, 1), (20, 9), (1000, 1)])
def test_the_two_point_instance_refutes_every_answer(rows, outliers):
    seen, *cleans = two_point_instance(rows, outliers, [3, 4])
    e = Fraction(outliers, rows)
    least = float(10 * e)
    for clean in cleans:
        assert (seen.X != clean.X).any(axis=1).sum() == outliers
        assert gap(seen, clean) == pytest.approx(least)
        assert resilience(clean, 2 * e).upper == pytest.approx(least)
        assert sigma(clean).upper * two_point_bound(e) == pytest.approx(least)
        assert resilience(clean, e).upper * 2 <= least * (1 + 1e-12)
        assert sigma(clean).upper * math.sqrt(2 * e) < least
    for answer in default_rng(0).normal(size=(20, 2)) * least:
        assert max(math.dist(answer, mean(clean)) for clean in cleans) >= least


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: modulus([], 0.1), "family is empty"),
        (lambda: modulus(Sample([0]), 0.1), "pass a list of Samples"),
        (lambda: modulus([Sample([0]), [1]], 0.1), r"family\[1\] is a list"),
        (lambda: modulus([Sample([0]), Sample([[0, 1]])], 0.1), r"family\[1\].*different spaces"),
        (lambda: modulus(MIRRORED, 1.5), "fraction=1.5"),
        (lambda: modulus([Sample([i]) for i in range(400)], 0.1), "400 members"),
        (lambda: midpoint(Sample([0]), Sample([1])), "share no point"),
        (lambda: two_point_instance(4, 2, 1.0), "pass at most 1"),
        (lambda: two_point_bound(0.5), "fraction=0.5"),
        (lambda: gaussian_total_variation(1, sigma=0), "sigma=0"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InvalidArgument, match=message):
        call()
