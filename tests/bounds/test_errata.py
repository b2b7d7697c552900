"""Errata of the train-and-test paper: the printed form fails, and the corrected form holds."""

import math
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from robustcheck._attacks.populations import draw
from robustcheck._bounds.rates import mean_slack, widening
from robustcheck._bounds.strong_and_weak import candidates, strong_loss, weak_loss
from robustcheck._losses.model import Model
from robustcheck._losses.populations.losses import population_loss
from robustcheck._losses.robust import robust_erm, robust_loss, worst_move
from robustcheck._measures.balls import WInf
from robustcheck._measures.bottleneck import wasserstein_inf
from robustcheck._measures.coupling import rows_beyond
from robustcheck._measures.populations import GaussianHalfspace
from robustcheck._measures.sample import Sample
from robustcheck._measures.variation import total_variation
from robustcheck.estimators._hinge import _minimise_hinge
from robustcheck.estimators._outlier_removal import semidefinite_weights
from tests.bounds.test_rates import every_sample, lemma_25_items
from tests.bounds.test_strong_and_weak import success_rates
from tests.reference import CASES, cases, real


def test_definition_1_needs_an_essential_supremum():
    # Half the weight rests at 0. The other half is spread ever more thinly, and moves by 1.
    for rows in (10, 1000):
        start = np.append(np.zeros(rows), np.linspace(2, 3, rows))
        end = start + (start > 0)
        pairs, counts = np.unique(np.column_stack([start, end]), axis=0, return_counts=True)
        lasting_atoms = pairs[counts > 1]
        assert np.ptp(lasting_atoms, axis=1).max() == 0 < end.mean() - start.mean()
        assert wasserstein_inf(Sample(start), Sample(end)) == pytest.approx(1)


def test_definition_1_must_keep_class_labels():
    clean, relabelled = Sample([-1, 1], [-1, 1]), Sample([-1, 1], [1, -1])
    assert wasserstein_inf(Sample(clean.X), Sample(relabelled.X)) == 0
    claim_6 = robust_loss(clean, [1], WInf(0), task="classification")
    assert robust_loss(relabelled, [1], WInf(0), task="classification") > claim_6
    assert candidates(clean, WInf(0.5), [relabelled, clean], task="classification") == [clean]


def test_lemma_5_has_the_band_mass_negated():
    loss = population_loss(GaussianHalfspace((1,)), Model(np.ones(1)), WInf(0.5))
    assert loss > 1 - 2 * stats.norm.cdf(0.5)
    assert loss == pytest.approx(2 * stats.norm.cdf(0.5) - 1)


@pytest.mark.parametrize("a", [0.01, 0.5, 1, 3])
def test_lemma_7_has_the_band_mass_negated(a):
    population, truth = GaussianHalfspace((1,), noise=0.1), Model(np.ones(1))
    band = 2 * stats.norm.cdf(a) - 1
    assert 0.1 / 2 + (1 - 2 * stats.norm.cdf(a)) / 2 < 0.1 / 2  # so no positive constant will do
    assert 0.6826 * min(a, 1) <= band <= math.sqrt(2 / math.pi) * a
    assert population_loss(population, truth, WInf(a)) >= max(0.1, band) >= 0.05 + 0.341 * min(a, 1)


def test_claim_6_is_wrong_on_ties():
    pair, ball = Sample([0, 0], [-1, 1]), WInf(0)
    assert np.mean(pair.y * pair.X[:, 0] < 0) == 0  # though one point cannot have both labels
    attacked = worst_move(pair, [1], ball, task="classification")
    assert np.mean(np.sign(attacked.X[:, 0]) != pair.y) == 1
    assert robust_loss(pair, [1], ball, task="classification") == 1


def test_theorems_9_and_22_need_kappa_large_enough():
    truth = np.full(16, 0.25)
    X = np.random.default_rng(0).normal(size=(400, 16))
    rows, weights = 4 * X * np.sign(X @ truth)[:, None], np.ones(400)
    # Every v with ||v||_1 <= 1 has v.truth <= 1/4, and so lies at least 3/4 from the truth.
    assert _minimise_hinge(rows, weights, truth, 0.5, 1, math.inf) is None
    assert np.linalg.norm(_minimise_hinge(rows, weights, truth, 0.5, 4, math.inf) - truth) < 0.25


def test_theorem_23_must_compose_its_two_balls():
    ball, rng = WInf(0.01, moves="features"), np.random.default_rng(0)
    attack = {"ball": ball, "fraction": 0.05, "move": "tilt", "replace": "leverage"}
    clean, seen = draw(GaussianHalfspace((1, 0)), 200, rng, **attack)
    assert wasserstein_inf(clean, seen) > 1
    assert total_variation(clean, seen) == 1
    assert 0 < rows_beyond(clean, seen, ball).mean() <= 0.1


def test_figure_3_needs_a_trace_bound_and_a_mean():
    for dim in (10, 40):
        X = np.random.default_rng(0).normal(size=(100 * dim, dim))
        # M = I has operator norm 1. Against it, any half of the clean weight exceeds the bound 2.
        lightest = np.sort((X**2).sum(axis=1))[: len(X) // 2].sum()
        assert lightest > lightest / len(X) > dim / 4 > 2
        assert (semidefinite_weights(X, 2, sparsity=1, norm=2) == 1).all()


def test_theorem_16_is_loose_by_one():
    d1, d2 = Fraction(1, 10), Fraction(1, 20)
    # Search all plain errors of the output and of the best model, on the clean and training laws.
    grid = [Fraction(i, 20) for i in range(21)]
    worst = max(
        min(1, output + d2) / min(1, best + d2)
        for output in grid
        for best in grid
        if max(0, output - d1) <= min(1, best + d1)
    )
    assert worst == widening(d1 / d2) < 1 + (1 + 2 * d1 / d2)


def shifted_point_mass():
    """Return Robust-ERM's loss when a point mass moves by d1 = 1, at d2 = 2, and eta."""
    clean, coef = Sample([0.0]), robust_erm(Sample([1.0]), WInf(3), task="mean").coef
    loss = strong_loss(clean, coef, WInf(2), task="mean")
    return loss, lambda radius: robust_erm(clean, WInf(radius), task="mean")


def test_claim_17_needs_the_sum_of_its_two_radii():
    loss, eta = shifted_point_mass()
    assert eta(2).upper < loss <= eta(2 + 2).lower  # both 2 d1 and d2 are 2


def test_definition_31_drops_gamma_inline():
    loss, eta = shifted_point_mass()  # Robust-ERM is the weak oracle, so Lemma 32 applies to it
    assert eta(2).upper < loss <= eta(widening(1 / 2) * 2).lower


def test_definitions_14_and_29_must_restrict_the_clean_law_to_the_family():
    clean, seen, balls = Sample([0.0]), Sample([1.0]), (WInf(1), WInf(0.1))
    assert strong_loss(clean, [0], balls[1], task="mean") == pytest.approx(0.1**2)  # the least
    assert weak_loss(seen, [0], *balls, task="mean") == pytest.approx(4.41)
    assert weak_loss(seen, [1], *balls, task="mean") == pytest.approx(1.21)
    assert weak_loss(seen, [0], *balls, task="mean", family=[clean]) == pytest.approx(0.1**2)


def test_lemma_30_and_theorems_15_and_33_need_a_union_bound():
    given = next(case["inputs"] for case in CASES if case["id"] == "theorem33-01")
    _, strong, _, weak = success_rates(given)
    assert weak < Fraction(2, 3) <= min(strong)
    assert 1 - weak == sum(1 - each for each in strong)


def test_lemma_19_needs_the_train_radius():
    d1, d2 = 0.1, 0.01
    x = stats.norm.ppf((np.arange(10_000) + 0.5) / 10_000)
    at_zero = np.mean(x - np.clip(x, -d1, d1) == 0)
    assert 2 * d2 < at_zero <= 2 * d1 / math.sqrt(2 * math.pi)


def test_lemma_25_items_2_and_3_lack_sigma():
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(200, 5)), rng.normal(size=200)
    printed = np.sqrt(np.array([5, 1]) * math.log(3) / 200)
    for sigma in (1e4, 1e8):
        left, right = lemma_25_items(X, sigma * noise, sigma, 1 / 3)
        assert (left[1:] > sigma / 100 * printed).all()
        assert (left <= right).all()


def test_theorem_26_and_lemma_25_item_6_lack_the_dimension():
    rng, ratios = np.random.default_rng(0), []
    for n in (100, 400):
        m = 2 * n + 1
        X, noise = rng.normal(size=(m, n)), rng.normal(size=m)
        # With both radii 0 and w0 = 0, Robust-ERM is least squares and its excess is ||w||^2.
        excess = (np.linalg.solve(X.T @ X, X.T @ noise) ** 2).sum()
        steepest = np.linalg.svd(X, full_matrices=False)[2][0]
        deviation = np.mean((noise - X @ steepest) ** 2) - 2  # item 6, at distance 1 from w0
        printed = math.sqrt(4 * math.log(3) / m) + 4 * math.log(3) / m  # B = 2 for both
        ratios.append(np.array([excess, deviation]) / printed)
        assert excess == pytest.approx(n / (m - n - 1), rel=0.4)
        assert deviation <= lemma_25_items(X, noise, 1, 1 / 3)[1] @ [1, 2, 1]
    assert (ratios[1] > 1.5 * ratios[0]).all()
    assert (ratios[1] > 7).all()


@cases("equation44")
def test_equation_44_drops_a_term(given, expected):
    law, radius = Sample(real(given["X"]), weights=real(given["weights"])), real(given["radius"])
    (w1,), (w2,), mean = real(given["w1"]), real(given["w2"]), law.X.item()
    first, second = (robust_loss(law, [w], WInf(radius), task="mean") for w in (w1, w2))
    printed = (w1 - w2) ** 2 + 2 * (abs(mean) + radius) * abs(w1 - w2)
    assert (first - second, printed) == pytest.approx(
        real([expected["difference"], expected["printed_bound"]])
    )
    assert first - second > printed
    assert first - second == pytest.approx(printed + 2 * w2 * (w1 - w2))


@cases("equation46")
def test_theorem_27_equation_46_can_be_zero(given, expected):
    clean, law = (
        Sample(real(given["X"])),
        Sample(real(given["X_train"]), weights=real(given["weights"])),
    )
    d1, d2, m, sigma = real(given["d1"]), real(given["d2"]), given["m"], clean.X.std()
    ball = WInf(d1 + d2)
    excess = -robust_erm(law, ball, task="mean").upper
    for sample, chance, _ in every_sample(law, m):
        excess += chance * robust_loss(
            law, robust_erm(sample, ball, task="mean"), ball, task="mean"
        )
    printed = sigma**2 / m + (abs(clean.X.mean()) + d1 + d2) * sigma / math.sqrt(m)
    assert (excess, printed) == pytest.approx(
        real([expected["expected_excess"], expected["printed_bound"]])
    )
    assert (
        printed
        < excess
        <= mean_slack(1, m, sigma=sigma, train_radius=d1, test_radius=d2, success=0)
    )


def test_the_page_names_every_erratum_test():
    page = (Path(__file__).parents[2] / "docs" / "errata.md").read_text(encoding="utf-8")
    ours = set(re.findall(r"^def (test_\w+)", Path(__file__).read_text(), flags=re.MULTILINE))
    assert ours - set(re.findall(r"test_\w+", page)) == {"test_the_page_names_every_erratum_test"}
