"""The explicit forms of Theorems 11, 13, 16 and 27, Lemmas 19 and 25, and Claim 8."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from robustcheck._arguments import InvalidArgument
from robustcheck._attacks.populations import MOVES, draw
from robustcheck._bounds.rates import mean_slack, squared_loss_factor, widening
from robustcheck._losses.model import Model
from robustcheck._losses.populations.losses import population_loss
from robustcheck._losses.populations.optima import population_optimum
from robustcheck._losses.robust import robust_erm, robust_loss
from robustcheck._measures.balls import TV, WInf
from robustcheck._measures.populations import GaussianHalfspace, GaussianRegression, unit
from robustcheck._measures.sample import Sample
from robustcheck.estimators._reduction import plain_erm
from tests.reference import cases, real


@pytest.mark.parametrize("task", ["mean", "regression"])
@pytest.mark.parametrize(("norm", "ratio"), [(1, 0.25), (2, 1), (math.inf, 3)])
def test_the_optimum_grows_by_at_most_the_squared_loss_factor(task, norm, ratio):
    rng = np.random.default_rng(0)
    for spread in (0.01, 1):
        X = spread * rng.normal(size=(8, 2))
        clean = Sample(X, X.sum(axis=1) if task == "regression" else None)
        narrow, wide = (
            robust_erm(clean, WInf(d, norm=norm), task=task) for d in (1, widening(ratio))
        )
        # The factor can be attained, so the two brackets may overlap.
        assert wide.lower <= squared_loss_factor(ratio) * narrow.upper
        assert wide.lower == pytest.approx(wide.upper)


def test_the_squared_loss_factor_is_attained_and_has_no_0_1_counterpart():
    narrow, wide = (robust_erm(Sample([7.0]), WInf(d), task="mean") for d in (1, widening(2)))
    assert wide.upper == pytest.approx(squared_loss_factor(2) * narrow.upper)
    pair = Sample([-2, 2], [-1, 1])
    narrow, wide = (robust_erm(pair, WInf(d), task="classification") for d in (1, widening(2)))
    assert (narrow.upper, wide.lower) == (0, 1)


@pytest.mark.parametrize("move", MOVES["real"])
def test_theorem_11_on_sampled_rows(move):
    population, ball = GaussianRegression((1, -2, 0), sigma=0.1), WInf(0.1)
    rng = np.random.default_rng(0)
    seen = draw(population, 300, rng, ball=ball, fraction=0, move=move, replace="near")[1]
    coef = robust_erm(seen, WInf(0.2), task="regression").coef
    least = population_optimum(population, ball, intercept=False).lower
    assert population_loss(population, Model(coef), ball) <= squared_loss_factor(1) * least


def every_sample(law, rows):
    """Yield each sample from a one-column law, with its chance and its largest CDF gap."""
    order = law.X[:, 0].argsort()
    for chosen in itertools.combinations_with_replacement(range(law.rows), rows):
        counts = np.bincount(chosen, minlength=law.rows)
        gap = np.abs(np.cumsum((counts / rows - law.weights)[order])).max()
        yield Sample(law.X[list(chosen)]), stats.multinomial.pmf(counts, rows, law.weights), gap


@pytest.mark.parametrize("seed", range(9))
def test_theorems_13_and_27_over_every_sample(seed):
    rng, rows = np.random.default_rng(seed), 1 + seed % 3
    d1, d2 = rng.choice([0.01, 0.3, 2], 2)
    clean = Sample(100 + rng.normal(size=3), weights=rng.integers(1, 9, 3))
    law = Sample(clean.X + d1 * rng.choice([-1, 1], (3, 1)), weights=clean.weights)
    sigma, ball = math.sqrt(np.cov(clean.X.T, aweights=clean.weights, ddof=0)), WInf(d1 + d2)
    best = robust_erm(law, ball, task="mean")
    wide = robust_erm(clean, WInf(2 * d1 + d2), task="mean").upper
    radii = {"sigma": sigma, "train_radius": d1, "test_radius": d2}
    allowed = squared_loss_factor(d1 / d2) * robust_erm(clean, WInf(d2), task="mean").lower
    totals = np.zeros(3)
    for sample, chance, gap in every_sample(law, rows):
        coef = robust_erm(sample, ball, task="mean").coef
        excess = robust_loss(law, coef, ball, task="mean") - best.upper
        always = (abs(sample.X.mean() - law.weights @ law.X[:, 0]) + 2 * ball.radius * gap) ** 2
        loss = robust_loss(clean, coef, WInf(d2), task="mean")
        assert excess <= always + 1e-12
        assert loss <= wide + always + 1e-12
        succeeds = loss <= allowed + mean_slack(1, rows, **radii)
        totals += chance * np.array([(coef - best.coef).item() ** 2, excess, succeeds])
    assert totals[0] <= (sigma + 2 * d1 + d2) ** 2 / rows
    assert totals[1] <= mean_slack(1, rows, success=0, **radii)
    assert totals[2] >= 2 / 3


@cases("theorem16")
def test_theorem_16_reference_values(given, expected):
    # The atom at x is misclassified by sign(x) if x <= 0, and so the table fixes the features.
    X, y = 1 - 2 * np.array(given["loss_table"]).T, np.ones(3)
    clean, seen = (Sample(X, y, weights=real(given[name])) for name in ("clean", "train"))
    d1, d2 = Fraction(given["d1"]), Fraction(given["d2"])
    errors = [robust_loss(seen, h, TV(0), task="classification") for h in np.eye(2)]
    losses = [robust_loss(clean, h, TV(d2), task="classification") for h in np.eye(2)]
    assert errors[0] == errors[1]
    assert losses == pytest.approx(real(expected["robust_losses"]))
    assert max(losses) / min(losses) == pytest.approx(widening(d1 / d2))
    assert (
        widening(d1 / d2)
        == real(expected["worst_erm_factor"])
        == real(expected["printed_factor"]) - 1
    )


@pytest.mark.parametrize("seed", range(4))
def test_theorem_16_for_plain_erm(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(20, 2))
    clean = Sample(X, np.sign(X[:, 0] + rng.normal(0, 0.2, 20)))
    flipped = np.abs(X[:, 0]).argsort().argsort() < 2
    coef = plain_erm(X, np.where(flipped, -clean.y, clean.y))
    least = robust_erm(clean, WInf(0), task="classification").lower
    loss = robust_loss(clean, coef, TV(0.05), task="classification")
    assert loss <= least + 0.25 + 1e-15 <= widening(2) * (least + 0.05) + 1e-15


@pytest.mark.parametrize("move", MOVES["class"])
def test_lemma_19_holds_for_the_sampler(move):
    u, v, radius = unit(np.array([1, 0.2])), unit(np.array([1, 1.0])), 0.02
    rng, angle, z = np.random.default_rng(0), math.acos(u @ v), math.sqrt(2) * radius
    attack = {"ball": WInf(radius), "fraction": 0, "move": move, "replace": "near"}
    X = draw(GaussianHalfspace(u), 50_000, rng, **attack)[1].X
    band, differ = 2 * stats.norm.cdf(z) - 1, np.sign(X @ u) != np.sign(X @ v)
    assert np.mean(np.abs(X @ u) <= 0.01) <= (0.02 + 2 * z) / math.sqrt(2 * math.pi)
    assert differ.mean() >= angle / math.pi - 2 * band
    for k in (0.5, 1, 2):
        far = differ & (np.abs(X @ u) > k * angle + z)
        assert far.mean() <= angle / math.pi * math.exp(-k * k / 2) + 2 * band


def lemma_25_items(X, noise, sigma, failure):
    """Return the left sides of items 1 to 3, and their explicit bounds."""
    (m, n), t = X.shape, math.log(2 / failure)
    e, s = math.sqrt(n / m) + math.sqrt(2 * t / m), math.sqrt(np.mean(noise**2))
    left = (
        np.linalg.norm(X.T @ X / m - np.eye(n), 2),
        np.linalg.norm(X.T @ noise) / m,
        abs(s * s - sigma**2),
    )
    right = (
        2 * e + e * e,
        s * (math.sqrt(n) + math.sqrt(-2 * math.log(failure))) / math.sqrt(m),
        sigma**2 * (2 * math.sqrt(t / m) + 2 * t / m),
    )
    return np.array(left), np.array(right)


@pytest.mark.parametrize("shape", [(5, 1), (40, 8), (300, 3)])
def test_lemma_25_items_1_to_3_fail_no_more_often_than_stated(shape):
    rng = np.random.default_rng(0)
    sides = [
        lemma_25_items(rng.normal(size=shape), rng.normal(0, 3, shape[0]), 3, 0.2)
        for _ in range(200)
    ]
    assert (np.mean([left > right for left, right in sides], axis=0) <= 0.2).all()


@pytest.mark.parametrize("move", MOVES["real"])
@pytest.mark.parametrize("d1", [0.01, 1])
def test_lemma_25_items_4_and_5_hold_for_every_sample(move, d1):
    truth, d2, rng = np.array([1.0, -2, 0]), 0.05, np.random.default_rng(0)
    attack = {"ball": WInf(d1), "fraction": 0, "move": move, "replace": "near"}
    clean, seen = draw(GaussianRegression(truth), 10, rng, **attack)
    coef = robust_erm(seen, WInf(d1 + d2), task="regression").coef
    s = math.sqrt(np.mean((clean.y - clean.X @ truth) ** 2))
    limit = s + (2 * d1 + d2) * (1 + np.abs(truth).sum())
    assert np.linalg.norm(clean.X, -2) / math.sqrt(10) * np.linalg.norm(coef - truth) <= limit + s
    assert 1 + np.abs(coef).sum() <= limit / (d1 + d2)


def test_claim_8_for_every_labelling_of_a_symmetric_law():
    x = np.array([-3, -2, -1, 1, 2, 3])
    for y in map(np.array, itertools.product([-1, 1], repeat=6)):
        missed = ~np.isin(x, y * x)
        assert (missed == ((y == -1) & (y[::-1] == 1))).all()
        assert np.mean(missed & (x > 0)) <= np.mean(y * x < 0) / 2


def test_bad_input_is_refused():
    with pytest.raises(InvalidArgument, match="ratio=-1"):
        squared_loss_factor(-1)
    with pytest.raises(InvalidArgument, match="success=1"):
        mean_slack(1, 1, sigma=1, train_radius=0, test_radius=0, success=1)
