"""The hinge algorithm, outlier removal and the reduction.

The paper gives no constants for Theorems 4, 9, 22 and 23. Those asserted here were measured, and
bind only this implementation.
"""

import functools
import inspect
import itertools
import math
import pickle

import cloudpickle
import cvxpy as cp
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from robustcheck._arguments import InvalidArgument
from robustcheck._attacks.populations import REPLACEMENTS, draw
from robustcheck._losses.model import Model
from robustcheck._losses.populations.losses import population_loss
from robustcheck._losses.populations.optima import population_optimum
from robustcheck._losses.robust import LOSSES, robust_erm, robust_loss
from robustcheck._measures.arithmetic import dual
from robustcheck._measures.balls import WInf
from robustcheck._measures.populations import unit
from robustcheck._measures.sample import Sample
from robustcheck.estimators._hinge import _minimise_hinge, iterative_hinge
from robustcheck.estimators._outlier_removal import filter_weights, semidefinite_weights
from robustcheck.estimators._reduction import plain_erm, train_test_robust
from robustcheck.estimators._robust_erm import robust_erm_mean

NORMS = (1, 2, math.inf)
POPULATIONS = LOSSES["classification"].populations(20)


def corrupted(population, seed, *, rows=2000, norm=math.inf, fraction=0.02, replace="leverage"):
    attack = {"ball": WInf(0.01, norm=norm), "fraction": fraction, "move": "tilt"}
    return draw(population, rows, np.random.default_rng(seed), replace=replace, **attack)[1]


def fit(sample, **keywords):
    return iterative_hinge(sample.X, sample.y, train_radius=0.01, test_radius=0.02, **keywords)


def factor(population, coef, norm=math.inf):
    ball = WInf(0.02, norm=norm)
    least = population_optimum(population, ball, intercept=False).lower
    return population_loss(population, Model(coef), ball) / least


@pytest.mark.parametrize("name", POPULATIONS)
def test_theorem_4_with_the_measured_factor_2(name):
    sample = corrupted(POPULATIONS[name], 0, fraction=0)
    assert factor(POPULATIONS[name], fit(sample, outlier_removal="none")) <= 2


@pytest.mark.parametrize("replace", REPLACEMENTS["class"])
@pytest.mark.parametrize("norm", NORMS)
def test_theorem_23_with_the_measured_factor_2(norm, replace):
    population = POPULATIONS["rare-flips"]
    sample = corrupted(population, 0, norm=norm, replace=replace)
    assert factor(population, fit(sample, norm=norm), norm) <= 2


@pytest.mark.parametrize(("outlier_removal", "fraction"), [("none", 0), ("filter", 0.02)])
@pytest.mark.parametrize("name", ["random-flips", "one-sided-flips", "banded-flips"])
def test_theorems_9_and_22_with_the_measured_constant_2(name, outlier_removal, fraction):
    population = POPULATIONS[name]
    best = population_optimum(population, WInf(0.02), intercept=False).coef
    scale = population_loss(population, Model(best)) + 0.02 * np.abs(unit(best)).sum()
    coef = fit(corrupted(population, 1, fraction=fraction), outlier_removal=outlier_removal)
    assert np.linalg.norm(coef - unit(best)) <= 2 * scale


def test_leverage_points_defeat_logistic_regression_but_not_the_hinge():
    population = POPULATIONS["one-sided-flips"]
    samples = [corrupted(population, seed) for seed in range(10)]
    logistic = [LogisticRegression(fit_intercept=False).fit(s.X, s.y).coef_[0] for s in samples]
    assert np.median([factor(population, fit(sample)) for sample in samples]) <= 1.25
    assert np.median([factor(population, coef) for coef in logistic]) > 3


def test_figure_2_needs_its_outlier_removal():
    population = LOSSES["classification"].populations(4)["one-sided-flips"]
    sample = corrupted(population, 0, rows=400, norm=2, fraction=0.1)
    factors = {
        name: factor(population, fit(sample, norm=2, outlier_removal=name), 2)
        for name in ("filter", "semidefinite", "none")
    }
    assert max(factors["filter"], factors["semidefinite"]) < 2 < factors["none"]


@pytest.mark.parametrize("norm", NORMS)
def test_one_round_is_solved_to_the_precision_that_the_paper_asks(norm):
    rng = np.random.default_rng(0)
    centre, kappa = unit(np.array([3.0, 1, 0, 0, -1])), {1: 0.8, 2: 1, math.inf: 1.3}[norm]
    rows, weights = 4 * rng.normal(size=(200, 5)) + [1, 4, 0, 2, 0], rng.dirichlet(np.ones(200))
    v = cp.Variable(5)
    limits = [cp.norm(v - centre) <= 0.4, cp.norm(v) <= 1, cp.norm(v, dual(norm)) <= kappa]
    least = cp.Problem(cp.Minimize(weights @ cp.pos(1 - rows @ v)), limits).solve(cp.CLARABEL)
    v.value = _minimise_hinge(rows, weights, centre, 0.4, kappa, norm)
    assert max(limit.violation() for limit in limits) <= 1e-3
    assert weights @ np.maximum(1 - rows @ v.value, 0) <= least + 0.01


@pytest.mark.parametrize("scale", [2.0**-600, 2.0**-13, 2.0**13, 2.0**600])
def test_the_fit_does_not_depend_on_the_scale(scale):
    sample = corrupted(LOSSES["classification"].populations(4)["random-flips"], 0, rows=200)
    scaled = iterative_hinge(
        sample.X * scale, sample.y, train_radius=0.01 * scale, test_radius=0.02 * scale
    )
    assert np.array_equal(scaled, fit(sample))


ODD = {
    "one row": [[1.0, 2.0]],
    "wide": np.arange(24.0).reshape(3, 8),
    "zeros": np.zeros((9, 2)),
    "constant": np.ones((9, 3)),
    "one column": np.arange(-4.0, 5.0),
    "mostly zero": np.vstack([np.zeros((8, 2)), [[1, 2]]]),
    "offset": 1e9 + np.random.default_rng(0).normal(size=(12, 2)),
    "ladder": np.outer(2.0 ** np.arange(-1000, 1024, 119), [1, -1.9]),
    "mixed scales": np.random.default_rng(0).normal(size=(30, 3)) * [2**-13, 1, 2**13],
}


@pytest.mark.parametrize("name", ODD)
def test_odd_input_gets_a_unit_vector(name):
    X = ODD[name]
    for norm, (radius, classes) in itertools.product(NORMS, [(0, 1), (0, 2), (0.1, 2), (1e308, 2)]):
        y = (-1) ** (np.arange(len(X)) % classes)
        coef = iterative_hinge(X, y, train_radius=radius, test_radius=radius, norm=norm)
        assert np.linalg.norm(coef) == pytest.approx(1)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"y": [0, 1]}, "labels must be -1 or"),
        ({"train_radius": -1}, "train_radius=-1"),
        ({"test_radius": math.nan}, "test_radius=nan"),
        ({"norm": 3}, "must be 1, 2 or inf"),
        ({"outlier_removal": "sdp"}, "outlier_removal='sdp'"),
    ],
)
def test_bad_input_is_refused(keywords, message):
    good = {"X": [1.0, -1.0], "y": [1, -1], "train_radius": 0, "test_radius": 0}
    with pytest.raises(InvalidArgument, match=message):
        iterative_hinge(**good | keywords)


def with_outliers(direction):
    X = np.random.default_rng(0).normal(size=(200, 4))
    X[:10] = direction
    return X


def test_the_filter_drops_outliers_and_keeps_the_rest():
    X = with_outliers([30, 0, -30, 0])
    weights = filter_weights(X, 2)
    assert np.linalg.norm(X * np.sqrt(weights / 200)[:, None], 2) ** 2 <= 2
    assert weights[:10].max() == 0
    assert weights[10:].min() > 0.95


@pytest.mark.parametrize(("norm", "sparsity"), [(1, 0.6), (2, 1), (math.inf, 1.3)])
@pytest.mark.parametrize("distance", [5, 1e6])
def test_the_program_bounds_every_sparse_direction_and_outweighs_the_filter(
    norm, sparsity, distance
):
    X = with_outliers(np.full(4, distance))
    weights = semidefinite_weights(X, 2, sparsity=sparsity, norm=norm)
    u = unit(np.vstack([np.ones(4), np.random.default_rng(0).normal(size=(2000, 4))]))
    u /= np.maximum(1, np.linalg.norm(u, dual(norm), axis=1) / sparsity)[:, None]
    assert 0 <= weights.min() <= weights.max() <= 1
    assert (weights @ (X @ u.T) ** 2 / 200).max() <= 2 * (1 + 1e-12)
    assert weights.mean() >= filter_weights(X, 2).mean() - 1e-8  # Clarabel's duality gap


def test_the_program_ignores_variance_in_a_dense_direction():
    X = with_outliers(np.full(4, 3.0))
    assert semidefinite_weights(X, 2, sparsity=1, norm=math.inf).min() > 0.999
    assert filter_weights(X, 2)[:10].max() == 0


def test_a_large_program_is_refused():
    with pytest.raises(InvalidArgument, match="use outlier_removal='filter'"):
        semidefinite_weights(np.ones((100, 41)), 1, sparsity=1, norm=2)


@pytest.mark.parametrize("seed", range(5))
def test_the_reduction_meets_claim_17(seed):
    rng = np.random.default_rng(seed)
    clean = Sample(rng.exponential(size=(9, 2)) ** 3)
    seen = Sample(clean.X + rng.uniform(-0.1, 0.1, (9, 2)))
    coef = train_test_robust(lambda X, radius: robust_erm_mean(X, radius=radius) + seed / 4)(
        seen.X, train_radius=0.1, test_radius=2
    )
    achieved = robust_loss(seen, coef, WInf(2.1), task="mean")
    measured = achieved / robust_erm(seen, WInf(2.1), task="mean").lower
    assert (measured < 1 + 1e-9) == (seed == 0)
    bound = measured * robust_erm(clean, WInf(2.2), task="mean").upper
    assert robust_loss(clean, coef, WInf(2), task="mean") <= bound


def test_the_reduction_names_its_keywords_and_survives_pickling():
    def learner(X, y, radius, norm=2, *, seed, moves="joint", **rest):
        return radius, norm, seed, moves, rest

    reduced = train_test_robust(functools.partial(learner, moves="features"))
    reduced = pickle.loads(cloudpickle.dumps(reduced))
    assert reduced.__name__ == "train_test_robust(learner)"
    assert (
        str(inspect.signature(reduced))
        == "(X, y, *, train_radius, test_radius, norm=2, seed, **rest)"
    )
    assert reduced(0, 0, train_radius=1, test_radius=2, seed=7, z=0) == (
        3,
        2,
        7,
        "features",
        {"z": 0},
    )


@pytest.mark.parametrize(
    "learner",
    [
        None,
        lambda X: 0,
        lambda radius, test_radius: 0,
        functools.partial(robust_erm_mean, radius=1),
    ],
)
def test_the_reduction_refuses_a_learner_without_a_free_radius(learner):
    with pytest.raises(InvalidArgument, match="takes the keyword radius"):
        train_test_robust(learner)


@pytest.mark.parametrize("seed", range(4))
def test_plain_erm_matches_a_sweep_over_thresholds(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.permutation(12), rng.choice([-1, 1], 12)
    least = min(
        np.mean(sign * y * (x - cut) <= 0) for cut in np.arange(13) - 0.5 for sign in (-1, 1)
    )
    coef, intercept = plain_erm(x, y, intercept=True)
    assert np.mean(y * (coef * x + intercept) <= 0) == least
