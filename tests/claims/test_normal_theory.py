"""Consistent and Efficient tell the textbook's values apart, by tests that keep their level."""

import math
import os
from functools import partial

import numpy as np
import pytest
from scipy import integrate, stats

import robustcheck as rc
from benchmarks.zoo import normal_theory
from benchmarks.zoo.common import mad
from benchmarks.zoo.normal_theory import biweight, median
from robustcheck._claims import betting, consistent, efficient
from robustcheck._claims.check import CHECK_LEVEL
from robustcheck._claims.experiments import fresh_fits
from robustcheck._engine.worker.child import read_model
from robustcheck._engine.worker.parent import job_of
from robustcheck._tasks.base import TASKS
from tests.inline import run_check

SEEDS = range(int(os.environ.get("ROBUSTCHECK_TEST_SEEDS", 1)))
ZOO = {
    subject.name.removeprefix("normal_"): subject
    for subject in (*normal_theory.CORRECT, *(fault.subject for fault in normal_theory.FAULTY))
}


def biweight_efficiency(c):
    """(E psi')^2 / E psi^2 at the normal, where E psi' = E x psi."""

    def psi(x):
        return x * (1 - (x / c) ** 2) ** 2

    slope, square = (
        integrate.quad(lambda x, f=f: f(x) * psi(x) * stats.norm.pdf(x), -c, c)[0]
        for f in (float, psi)
    )
    return slope**2 / square


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("check", "right", "wrong"),
    [
        ("efficient", "median", "median_at_79"),
        ("efficient", "mad", "mad_at_52"),
        ("efficient", "biweight", "biweight_344"),
        ("efficient", "biweight_line", "biweight_line_344"),
        ("consistent", "mad", "raw_mad"),
        ("consistent", "median", "shrunk_median"),
        ("consistent", "biweight_line", "penalised_line"),
        ("consistent", "reweighted", "uncorrected"),
        ("consistent", "quadrant", "raw_quadrant"),
        ("consistent", "spherical", "standardised_axes"),
    ],
)
def test_the_right_value_passes_and_the_near_miss_fails(check, right, wrong, seed):
    assert run_check(ZOO[right], check, seed=seed).verdict == "passed"
    example = run_check(ZOO[wrong], check, seed=seed).counterexample
    assert (example.kind, example.evidence) == ("violation", "statistical")


QUARTILE = stats.norm.ppf(0.75)


@pytest.mark.parametrize(
    ("task", "fit", "efficiency"),
    [
        ("mean", median, 2 / math.pi),
        ("mean", partial(biweight, c=3.44), biweight_efficiency(3.44)),
        ("scale", mad, 8 * (QUARTILE * stats.norm.pdf(QUARTILE)) ** 2),
        ("regression", normal_theory.biweight_line, biweight_efficiency(4.685)),
    ],
)
def test_the_terms_have_the_mean_that_the_level_rests_on(task, fit, efficiency):
    law, job, count = TASKS[task]._likelihood, job_of(rc.Subject(fit, task=task)), 300 * len(SEEDS)

    def fitted(sample, seed):
        data = (sample.X,) if sample.y is None else (sample.X, sample.y)
        return read_model(job, fit(*data), data)

    fits = fresh_fits(fitted, law.draw, (efficient.ROWS, 1), 0, None)
    terms = np.fromiter(efficient.excesses(law.excess, law.samples, fits), float, count)
    assert terms.min() >= 0
    assert terms.mean() == pytest.approx(1 / efficiency - 1, abs=3 * stats.sem(terms))


def chance_of_refutation(share, refutes, draws):
    """Sum over all sequences of terms, each high with that chance, by the count of high ones."""
    chances, refuted, needed = np.ones(1), 0.0, 0
    for n in range(1, draws + 1):
        chances = np.convolve(chances, [1 - share, share])
        while needed <= n and not refutes(needed, n - needed):
            needed += 1
        refuted += chances[needed:].sum()
        chances[needed:] = 0
    return refuted


@pytest.mark.parametrize("level", [0.05, CHECK_LEVEL])
def test_the_level_and_power_of_the_sign_test_by_exact_calculation(level):
    refutes = partial(betting.refutes_median, level=level)
    assert level / 10 < chance_of_refutation(0.5, refutes, consistent._MOST_FITS) <= level
    assert chance_of_refutation(0.75, refutes, consistent._MOST_FITS) > 0.999


@pytest.mark.parametrize(
    ("low", "high", "level"), [(0, 2, 0.05), (0, 10, CHECK_LEVEL), (0.5, 20, CHECK_LEVEL)]
)
def test_the_level_of_the_bet_on_a_mean_by_exact_calculation(low, high, level):
    def refutes(highs, lows):
        return betting.refutes_mean(np.repeat([high, low], [highs, lows]), 1, level)

    share = (1 - low) / (high - low)  # for a mean of exactly 1
    assert level / 100 < chance_of_refutation(share, refutes, efficient._MOST_TERMS) <= level


def test_consistent_divides_its_level_among_the_entries_and_sides(monkeypatch):
    level, entries, runs = 0.2, 4, 150
    monkeypatch.setattr(consistent, "CHECK_LEVEL", level)
    monkeypatch.setattr(consistent, "_MOST_FITS", 40)

    def alarm(seed):
        # Each error is beyond the tolerance half the time, which is the edge of the claim.
        def draw(rng, *shape):
            return 1 + rng.normal(size=entries) / 10

        errors = consistent.signed_errors(
            draw, lambda model, dim: model, (1, 1), seed, None, 1, lambda sample, seed: sample
        )
        return consistent._proved_biases(errors).max() > 1

    assert 0 < sum(map(alarm, range(runs))) <= level * runs


def test_the_bounds_are_the_largest_values_that_the_tests_refute():
    terms = np.random.default_rng(0).chisquare(1, 400)
    bound = betting.mean_above(terms, CHECK_LEVEL)
    assert betting.refutes_mean(terms, bound, CHECK_LEVEL)
    assert not betting.refutes_mean(terms, 1.001 * bound, CHECK_LEVEL)
    (middle,) = betting.median_above(terms[:, None], CHECK_LEVEL)
    above = int((terms >= middle).sum())
    assert betting.refutes_median(above, 400 - above, CHECK_LEVEL)
    assert not betting.refutes_median(above - 1, 401 - above, CHECK_LEVEL)
    assert betting.median_above(terms[:20, None], CHECK_LEVEL) == -np.inf


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: rc.Efficient(95), "efficiency=95 .* for 95% pass 0.95"),
        (lambda: rc.Efficient(0.3, tolerance=0.3), "nothing could fail"),
        (lambda: rc.Consistent(tolerance=2), "tolerance=2 .* for 2% pass 0.02"),
        (lambda: rc.Subject(np.cov, task="covariance", claims=[rc.Efficient(0.9)]), "only a mean"),
        (lambda: rc.Subject(np.abs, task="scores", claims=[rc.Consistent()]), "no true value"),
    ],
)
def test_a_wrong_claim_is_refused(build, words):
    with pytest.raises(rc.InvalidArgument, match=words):
        build()
