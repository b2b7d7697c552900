"""Maximum bias at the normal law, and the envelope of a trimmed mean on a sample."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import norm

from robustcheck._arguments import InvalidArgument
from robustcheck._bounds.max_bias import (
    median_max_bias,
    trimmed_envelope,
    trimmed_max_bias,
    trimmed_worst_error,
    tukey_max_bias,
)
from robustcheck._bounds.modulus import gaussian_modulus
from robustcheck._measures.arithmetic import precise, rounded
from robustcheck._measures.sample import Sample
from robustcheck.estimators._location import geometric_median, median, trimmed_mean
from robustcheck.estimators._tukey import tukey_median
from tests.contamination import contaminated
from tests.reference import cases, real


def quantiles(count):
    return norm.ppf((np.arange(count) + 0.5) / count)


@cases("median_max_bias")
def test_median_max_bias(given, expected):
    bias = median_max_bias(Fraction(given["eps"]), model=given["model"])
    assert bias == pytest.approx(expected["value"], rel=1e-13)


@cases("trimmed_max_bias")
def test_trimmed_max_bias(given, expected):
    bias = trimmed_max_bias(Fraction(given["eps"]), trim=real(given["trim"]), model=given["model"])
    assert bias == pytest.approx(expected["value"], rel=1e-13)


@cases("trimmed_worst_error")
@pytest.mark.parametrize("lift", [rounded, precise])
def test_trimmed_worst_error(given, expected, lift):
    clean = Sample(given["sample"])
    (worst,) = trimmed_worst_error(clean, cut=given["t"], outliers=given["k"], lift=lift)
    assert float(worst) == pytest.approx(expected["value"], rel=1e-15)


def measured_bias(fit, fraction, model, rows=20_000):
    """Return the largest |fit| over a scan of point masses, and of the rows that they replace."""
    count = round(fraction * rows)
    whole = quantiles(rows)
    kept = [whole[start:stop] for start, stop in [(count, None), (count // 2, -count // 2)]]
    kept = [quantiles(rows - count)] if model == "added" else kept
    attacks = itertools.product(kept, [-1e9, -1, 0.1, 0.5, 2, 1e9])
    return max(abs(fit(np.append(rest, np.full(count, at)))[0]) for rest, at in attacks)


@pytest.mark.parametrize(
    ("fraction", "median_added", "trimmed_added"),
    [(0.05, 0.0660, 0.0717), (0.1, 0.1397, 0.1538), (0.2, 0.3186, 0.3697)],
)
def test_measured_bias_reproduces_the_table(fraction, median_added, trimmed_added):
    def trimmed(X):
        return trimmed_mean(X, outliers=len(X) // 4)

    assert measured_bias(median, fraction, "added") == pytest.approx(median_added, abs=5e-5)
    assert measured_bias(trimmed, fraction, "added") == pytest.approx(trimmed_added, abs=5e-5)
    for model in ("added", "replaced"):
        assert measured_bias(median, fraction, model) == pytest.approx(
            median_max_bias(fraction, model=model), abs=1e-7
        )
        assert measured_bias(trimmed, fraction, model) == pytest.approx(
            trimmed_max_bias(fraction, trim=0.25, model=model), abs=1e-7
        )


@pytest.mark.parametrize("e", [0.05, 0.1, 0.2])
def test_the_median_meets_the_lower_bound_in_both_models(e):
    added = median_max_bias(e, model="added")
    assert median_max_bias(e) == pytest.approx(gaussian_modulus(2 * e) / 2)
    assert added == pytest.approx(gaussian_modulus(e / (1 - e)) / 2)
    assert 1.6 < median_max_bias(e) / added < 1.91


def test_bias_is_zero_without_outliers_and_infinite_from_the_breakdown_point():
    assert median_max_bias(0) == trimmed_max_bias(0, trim=0) == tukey_max_bias(0) == 0
    assert median_max_bias(0.5) == trimmed_max_bias(0.11, trim=0.1) == math.inf
    assert tukey_max_bias(0.25) == tukey_max_bias(1 / 3, model="added") == math.inf
    assert trimmed_max_bias(0.1, trim=0.1) == pytest.approx(norm.pdf(norm.ppf(0.2)) / 0.8)


def normal_disc(count):
    """Return an even spiral of points whose law is close to N(0, I)."""
    index = np.arange(count)
    radii, angles = np.sqrt(-2 * np.log1p(-(index + 0.5) / count)), index * math.pi * (3 - 5**0.5)
    return radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


@pytest.mark.parametrize(("fraction", "table"), [(0.05, 0.1323), (0.1, 0.2822), (0.2, 0.6745)])
def test_tukey_median_keeps_its_bias_bounds(fraction, table):
    rows, count = 6000, round(6000 * fraction)
    disc = normal_disc(rows)
    rests = {"added": normal_disc(rows - count), "replaced": disc[np.argsort(disc[:, 0])[count:]]}
    assert tukey_max_bias(fraction, model="added") == pytest.approx(table, abs=5e-5)
    for model, rest in rests.items():
        bound = tukey_max_bias(fraction, model=model)
        attacks = (np.vstack([rest, np.tile([at, 0], (count, 1))]) for at in (0.93 * bound, 1e6))
        worst = max(np.linalg.norm(tukey_median(X)) for X in attacks)
        assert (0.9 if model == "added" else 0.4) * bound < worst <= bound


def test_geometric_median_has_a_bias_of_root_dim():
    dim, e = 64, 0.1
    half = np.random.default_rng(0).normal(size=(900, dim))
    X = np.vstack([half, -half, np.full((200, dim), 1e9)])
    expected = math.sqrt(dim) * e / math.sqrt(1 - 2 * e)
    assert np.linalg.norm(geometric_median(X)) == pytest.approx(expected, rel=0.02)


def test_the_envelope_holds_every_corruption_and_both_ends_are_reached():
    for X, corrupted, k in contaminated(0, cases=100):
        ordered, slack = np.sort(X, axis=0), 1e-13 * np.abs(X).max()
        far = np.full((k, X.shape[1]), 1e30)
        for cut in (k, (len(X) - 1) // 2):
            lowest, highest = trimmed_envelope(Sample(X), cut=cut, outliers=k)
            location = trimmed_mean(corrupted, outliers=cut)
            assert ((lowest - slack <= location) & (location <= highest + slack)).all()
            up, down = np.vstack([ordered[k:], far]), np.vstack([ordered[: len(X) - k], -far])
            assert trimmed_mean(up, outliers=cut) == pytest.approx(highest, abs=slack)
            assert trimmed_mean(down, outliers=cut) == pytest.approx(lowest, abs=slack)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: median_max_bias(0.1, model="add"), "Did you mean 'added'"),
        (lambda: trimmed_max_bias(0.1, trim=0.5), "trim=0.5"),
        (lambda: trimmed_envelope(Sample(range(9)), cut=1, outliers=2), "unbounded"),
        (lambda: trimmed_envelope(Sample([0, 1], weights=[1, 2]), cut=0, outliers=0), "weights"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(InvalidArgument, match=message):
        call()
