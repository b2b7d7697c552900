import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.random import default_rng

from robustcheck._arguments import InvalidArgument
from robustcheck._bounds.modulus import (
    common_corruption,
    gaussian_modulus,
    modulus,
    modulus_bound,
    two_point_instance,
)
from robustcheck._bounds.resilience import resilience
from robustcheck._measures.halfspace import halfspace_distance, halfspace_rate
from robustcheck._measures.sample import Sample, masses
from robustcheck._measures.variation import exact_total_variation
from robustcheck.estimators._projection import (
    _ball_centre,
    halfspace_projection,
    project,
    tv_projection,
)
from tests.laws import gap, mean, normal_quantiles, random_law, seeds, two_points

DISTANCES = pytest.mark.parametrize("distance", ["tv", "halfspace"])
FITS = pytest.mark.parametrize("fit", [tv_projection, halfspace_projection])


@seeds(10)
def test_projection_lands_within_twice_the_corruption(seed):
    random = default_rng(seed)
    family = [random_law(random, 12, 2, grid=3) for _ in range(6)]
    truth, decoy = family[-1], family[0]
    seen = Sample([*truth.X, *decoy.X], weights=[*masses(truth), *masses(decoy)])
    e = exact_total_variation(seen, truth)
    assert gap(project(seen, family), truth) <= modulus(family, 2 * e) + 1e-12
    e, found = halfspace_distance(seen, truth).upper, project(seen, family, distance="halfspace")
    assert halfspace_distance(found, truth).upper <= 2 * e
    assert gap(found, truth) <= modulus_bound(family, 2 * e)


@DISTANCES
def test_projection_attains_the_modulus_at_twice_the_corruption(distance):
    decoy, truth = family = [two_points(0.2, [1.0]), two_points(0.2, [-1.0])]
    found = project(common_corruption(decoy, truth), family, distance=distance)
    assert gap(found, truth) == pytest.approx(modulus(family, 0.2))
    assert modulus(family, 0.1) == 0


@seeds(3)
def test_only_the_halfspace_projection_works_on_a_finite_draw(seed):
    family = [Sample(normal_quantiles(400) + shift) for shift in np.linspace(-2, 2, 21)]
    x = np.sort(default_rng(seed).normal(size=1000))
    x[:100] = 50
    budget = 2 * (0.1 + halfspace_rate(1000, 1, failure=1e-3))
    error = abs(mean(project(Sample(x), family, distance="halfspace"))[0])
    assert error <= min(gaussian_modulus(budget), modulus_bound(family, budget))
    assert project(Sample(x), family) is family[0]  # every member is at a TV of 1


@FITS
@pytest.mark.parametrize("dim", [1, 2, 3])
@seeds(6)
def test_the_error_is_at_most_twice_the_resilience(fit, dim, seed):
    random = default_rng([seed, dim])
    rows = int(random.integers(3, 10))
    k = int(random.integers(1, (rows + 1) // 2))
    clean = random_law(random, rows, dim, grid=2 if seed % 2 else None, weighted=False)
    bound = 2 * resilience(clean, Fraction(2 * k, rows)).lower
    for far in (0.5, 2, 2.0**900):
        direction, X = random.normal(size=dim), clean.X.copy()
        X[np.argsort(X @ direction)[:k]] = mean(clean) + far * direction
        assert math.dist(fit(X, outliers=k), mean(clean)) <= bound + 1e-12


@FITS
@pytest.mark.parametrize("scale", [2.0**-90, 1, 2.0**90])
def test_the_two_point_instance_at_any_scale(fit, scale):
    seen, *cleans = two_point_instance(9, 2, [3, 4])
    answer = fit((seen.X + 2.0**20) * scale, outliers=2) / scale - 2.0**20
    worst = max(math.dist(answer, mean(clean)) for clean in cleans)
    assert 1 - 1e-9 <= worst / resilience(cleans[0], Fraction(4, 9)).upper <= 2


@FITS
def test_no_outliers_give_the_mean_and_agreeing_rows_give_their_value(fit):
    X = default_rng(0).normal(size=(8, 3))
    assert fit(X, outliers=0) == pytest.approx(X.mean(axis=0))
    X[2:] = [1, 2, 3]
    assert fit(X, outliers=2).tolist() == [1, 2, 3]


@seeds(10)
def test_the_smallest_ball_against_every_circle_on_two_or_three_points(seed):
    X = random_law(default_rng(seed), 9, 2, grid=4 if seed % 2 else None).X
    centres = [(a + b) / 2 for a, b in itertools.combinations(X, 2)]
    for a, *others in itertools.combinations(X, 3):
        edges = others - a
        centres.append(a + np.linalg.lstsq(2 * edges, (edges**2).sum(axis=1), rcond=None)[0])
    least = min(np.linalg.norm(X - centre, axis=1).max() for centre in centres)
    assert np.linalg.norm(X - _ball_centre(X), axis=1).max() == pytest.approx(least, rel=1e-10)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tv_projection(np.arange(13), outliers=4), "at most 12 rows"),
        (lambda: tv_projection(np.arange(100_000), outliers=40_000), "at most 12 rows"),
        (lambda: tv_projection(np.arange(4), outliers=2), "pass at most 1"),
        (lambda: halfspace_projection(np.eye(4), outliers=1), "4 columns"),
        (lambda: halfspace_projection([0, 1, 2], outliers=0.1), "outliers=0.1"),
        (lambda: project(Sample([0]), [Sample([0])], distance="TV"), "Did you mean 'tv'"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InvalidArgument, match=message):
        call()
