"""The regression and covariance propositions under total variation."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy.linalg import eigh

from robustcheck._arguments import InvalidArgument
from robustcheck._bounds.classes import moment_resilience
from robustcheck._bounds.propositions import (
    covariance_bounds,
    covariance_errors,
    covariance_modulus,
    excess_loss,
    regression_bound,
    regression_resilience,
)
from robustcheck._losses.model import Model, Moments
from robustcheck._measures.arithmetic import precise, rounded
from robustcheck._measures.sample import Sample

ANGLES = np.linspace(0, np.pi, 4000)
CIRCLE = np.array([np.cos(ANGLES), np.sin(ANGLES)])
both_lifts = pytest.mark.parametrize("lift", [rounded, precise])


def second_moment(X, weights):
    return (X.T * weights) @ X


def moments(X, weights):
    mean = weights @ X
    return mean, second_moment(X - mean, weights)


def whitened_moment(X, weights, order):
    """Return the largest whitened root moment of one or two columns, by a sweep of directions."""
    white = X @ np.linalg.inv(np.linalg.cholesky(second_moment(X, weights))).T
    heights = white @ CIRCLE if X.shape[1] == 2 else white
    return max((weights @ (heights * heights) ** (order / 2)).max() ** (1 / order), 1)


def least_squares(X, y, weights):
    return np.linalg.solve(second_moment(X, weights), X.T @ (weights * y))


def laws(seed, count):
    """Yield points, weights, a fraction and a deletion that takes it from the two light points."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        e, points = 10 ** rng.uniform(-3, -1), rng.normal(size=(7, rng.integers(2, 4)))
        weights = np.append(e * rng.dirichlet([1, 1]), (1 - e) * rng.dirichlet([9] * 5))
        points[:2] *= e ** -rng.uniform(0, 0.4)
        yield rng, points, weights, e, np.append([0, 0], weights[2:]) / (1 - e)


@pytest.mark.parametrize("order", [3, 4, 8])
def test_regression_meets_the_down_and_up_conditions(order):
    closest = []
    for rng, points, p, e, r in laws(0, 200):
        X, y = points[:, :-1], points[:, -1]
        best, tau = least_squares(X, y, p), whitened_moment(X, p, order)
        if tau**2 * e ** (1 - 2 / order) < 1:
            noise = (p @ np.abs(y - X @ best) ** order) ** (1 / order)
            down, up = regression_resilience(e, tau=tau, noise=noise, order=order)
            shift = least_squares(X, y, r) - best
            # The parameters that r accepts at rho1 fill an ellipse. Go to its edge.
            step = shift + 0.1 * np.linalg.norm(shift) * rng.normal(size=len(shift))
            edge = shift + step * math.sqrt(down / (r @ (X @ step) ** 2))
            closest.append([r @ (X @ shift) ** 2 / down, p @ (X @ edge) ** 2 / up])
    assert len(closest) > 100
    assert np.max(closest) <= 1
    assert np.max(closest, axis=0).min() > 0.5  # so a bound of half the size would fail


def test_at_eta_one_a_deletion_leaves_the_slope_free():
    X, p = np.array([[1.0], [0.0]]), np.array([0.25, 0.75])
    tau = whitened_moment(X, p, 4)
    assert tau**2 * 0.25**0.5 == pytest.approx(1)
    assert excess_loss(Sample(X, [0, 0], weights=p), Model(np.array([2e6]))).lower > 0.99e12
    assert regression_bound(Sample(X, [0, 0], weights=p), Fraction(1, 4), intercept=False) is None


def test_the_normal_law_allows_a_sixth_for_regression_and_a_tenth_for_covariance():
    assert regression_resilience(2 * 0.166, tau=3**0.25)[1] > 1e5
    assert covariance_modulus(2 * 0.1, sigma=3**0.25)[1] > 10
    with pytest.raises(InvalidArgument, match=r"Keep it below 0\.3333"):
        regression_resilience(2 * 0.167, tau=3**0.25)
    with pytest.raises(InvalidArgument, match="below 1"):
        covariance_modulus(2 * 0.105, sigma=3**0.25)


@pytest.mark.parametrize("order", [3, 4, 8])
def test_covariances_of_nearby_laws_are_within_the_modulus(order):
    closest = []
    for rng, points, p, e, r in laws(1, 200):
        X = points[:, 1:]
        other = np.vstack([X[:2] * rng.choice([-1, 0, 0.5]), X[2:]])
        sigma = max(whitened_moment(rows - p @ rows, p, order) for rows in (X, other))
        m = moment_resilience(e, order=order, sigma=sigma)
        g = sigma**2 * e ** (1 - 2 / order) + (1 - e) * m**2
        if g < 1:
            bounds = covariance_modulus(e, sigma=sigma, order=order)
            assert bounds == pytest.approx((m * (1 + (1 - g) ** -0.5), g / (1 - g)))
            kept = eigh((1 - e) * moments(X, r)[1], moments(X, p)[1], eigvals_only=True)
            assert 1 - g <= kept[0] <= kept[-1] <= 1 + 1e-12
            for a, b in ((X, other), (other, X)):
                (mean, scatter), (location, estimate) = moments(a, p), moments(b, p)
                shift = (location - mean) @ np.linalg.solve(scatter, location - mean)
                stretch = np.abs(eigh(estimate, scatter, eigvals_only=True) - 1).max()
                closest.append([shift**0.5 / bounds[0], stretch / bounds[1]])
    assert len(closest) > 100
    assert np.max(closest) <= 1
    assert np.max(closest, axis=0).min() > 0.5  # so a bound of half the size would fail


def inside(value, bracket, lift, *, width):
    """Whether `bracket` holds `value`, outright if it is precise, and is narrow."""
    slack = 0 if lift is precise else 1e-4
    held = bracket.lower * (1 - slack) <= value <= bracket.upper * (1 + slack)
    return held and bracket.upper - bracket.lower <= width * bracket.upper


def columns(seed, dim, scale, offset):
    rng = np.random.default_rng(seed)
    table = rng.uniform(-1, 1, size=(20, dim + 1)) @ np.triu(np.ones((dim + 1, dim + 1)))
    return rng, (table + offset) * scale, rng.integers(0, 4, size=20)


@pytest.fixture
def mp():
    context = mpmath.MPContext()
    context.dps = 120
    return context


placements = pytest.mark.parametrize(
    ("scale", "offset"), [(1, 0), (2.0**-90, 2.0**33), (2.0**90, 2.0**33), (2.0**90, 0)]
)


@both_lifts
@placements
@pytest.mark.parametrize("intercept", [False, True])
def test_excess_loss_agrees_with_mpmath(mp, lift, scale, offset, intercept):
    rng, table, counts = columns(0, 2, scale, offset)
    model = Model(np.array([0.25, 0.75]), scale * rng.normal() if intercept else None)
    rows = np.repeat(table, counts, axis=0)
    X = mp.matrix(np.column_stack([rows[:, :2], np.full((len(rows), int(intercept)), scale)]))
    coef = mp.matrix([*model.coef, *([model.intercept / scale] if intercept else [])])
    exact = mp.norm(X * (coef - mp.qr_solve(X, mp.matrix(rows[:, 2]))[0])) ** 2 / len(rows)
    clean = Sample(table[:, :2], table[:, 2], weights=counts)
    assert inside(exact, excess_loss(clean, model, lift), lift, width=1e-3)


@both_lifts
@placements
def test_one_column_bounds_and_errors_agree_with_mpmath(mp, lift, scale, offset):
    _, table, counts = columns(1, 1, scale, offset)
    x, y = np.frompyfunc(mp.mpf, 1, 1)(np.repeat(table, counts, axis=0).T)
    e, fraction = mp.mpf(1) / 50, Fraction(1, 50)
    tau2 = mp.sqrt((x**4).mean()) / (x**2).mean()
    noise2 = mp.sqrt(((y - x * (x @ y) / (x @ x)) ** 4).mean())
    clean = Sample(table[:, 0], table[:, 1], weights=counts)
    bound = regression_bound(clean, fraction, intercept=False, lift=lift)
    assert inside(4 * tau2 * noise2 * e / (1 - tau2 * e**0.5) ** 2, bound, lift, width=1e-4)

    variance = ((x - x.mean()) ** 2).mean()
    sigma2 = mp.sqrt(((x - x.mean()) ** 4).mean()) / variance
    m = mp.sqrt(sigma2) * (1 - e + (1 - e) ** 4 / e**3) ** -0.25
    g = sigma2 * e**0.5 + (1 - e) * m**2
    clean = Sample(table[:, 0], weights=counts)
    model = Moments(table[0, :1], np.array([[2.0 * scale**2]]))
    exact = [m * (1 + (1 - g) ** -0.5), g / (1 - g)]
    exact += [abs(table[0, 0] - x.mean()) / variance**0.5, abs(2.0 * scale**2 / variance - 1)]
    found = [*covariance_bounds(clean, fraction, lift), *covariance_errors(clean, model, lift)]
    assert all(inside(*pair, lift, width=1e-9) for pair in zip(exact, found, strict=True))


@both_lifts
def test_nearly_dependent_columns_give_the_bound_of_their_differences(lift):
    a, b, y = np.random.default_rng(0).uniform(size=(3, 50)) + 2.0**33
    hard, easy = (
        regression_bound(clean, Fraction(1, 25), intercept=False, lift=lift)
        for clean in (Sample(np.c_[a, b], y), Sample(np.c_[a, b - a], y - a))
    )
    assert (hard.lower, hard.upper) == pytest.approx((easy.lower, easy.upper), rel=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_brackets_hold_the_values_from_a_sweep_of_directions(seed):
    rng = np.random.default_rng(seed)
    X, p, e = rng.normal(size=(60, 2)) @ rng.normal(size=(2, 2)), np.full(60, 1 / 60), 0.02
    design = np.column_stack([np.ones(60), X[:, 0]])
    noise = (p @ (X[:, 1] - design @ least_squares(design, X[:, 1], p)) ** 4) ** 0.25
    swept = [regression_resilience(e, tau=whitened_moment(design, p, 4), noise=noise)[1]]
    swept += covariance_modulus(e, sigma=whitened_moment(X - p @ X, p, 4))
    (mean, scatter), model = moments(X, p), Moments(X[0], np.cov(X[:9].T))
    swept += [math.sqrt((X[0] - mean) @ np.linalg.solve(scatter, X[0] - mean))]
    swept += [np.abs(eigh(model.covariance, scatter, eigvals_only=True) - 1).max()]
    for lift in (rounded, precise):
        found = [regression_bound(Sample(*X.T), Fraction(1, 50), intercept=True, lift=lift)]
        found += covariance_bounds(Sample(X), Fraction(1, 50), lift)
        found += covariance_errors(Sample(X), model, lift)
        assert all(inside(*pair, rounded, width=0.2) for pair in zip(swept, found, strict=True))


@both_lifts
def test_an_exact_fit_has_a_bound_of_zero(lift):
    x = np.arange(30.0)
    clean = Sample(x, 3 * x + 7)
    bound = regression_bound(clean, Fraction(1, 15), intercept=True, lift=lift)
    assert bound.upper < 1e-24
    assert lift is rounded or bound.lower == 0
    assert excess_loss(clean, Model(np.array([3.0]), 7.0), lift).upper == 0


@both_lifts
@pytest.mark.parametrize("X", [np.ones((9, 1)) / 3, np.outer(range(9), [1, 3]), np.eye(9)])
def test_a_singular_sample_has_no_bound(lift, X):
    assert regression_bound(Sample(X, range(9)), Fraction(0), intercept=True, lift=lift) is None
    assert covariance_bounds(Sample(X), Fraction(0), lift) is None
    with pytest.raises(InvalidArgument, match="dependent"):
        covariance_errors(Sample(X), Moments(X[0], np.eye(X.shape[1])), lift)


@both_lifts
def test_a_large_fraction_has_no_bound(lift):
    x, y = np.random.default_rng(0).normal(size=(2, 100))
    assert regression_bound(Sample(x, y), Fraction(1, 2), intercept=True, lift=lift) is None
    assert covariance_bounds(Sample(x), Fraction(1, 2), lift) is None


def test_a_wild_model_is_far_off_in_mpmath_and_does_not_trouble_floats():
    X = np.random.default_rng(0).normal(size=(20, 2))
    wild = Model(np.array([1e308, -1e308]), 0.0)
    moments = Moments(wild.coef, np.full((2, 2), 1e308))
    for lift, end in ((rounded, "upper"), (precise, "lower")):
        found = [excess_loss(Sample(X, X[:, 0]), wild, lift)]
        found += covariance_errors(Sample(X * 2.0**-90), moments, lift)
        assert all(getattr(bracket, end) > 1e300 for bracket in found)


@pytest.mark.parametrize("bad", [{"fraction": 1}, {"order": 2}, {"tau": 0.5}, {"noise": -1}])
def test_bad_arguments_are_refused(bad):
    with pytest.raises(InvalidArgument, match=next(iter(bad))):
        regression_resilience(**{"fraction": 0.01, "tau": 1, **bad})
