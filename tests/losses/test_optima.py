"""Certified optima, against reference values, cvxpy, enumeration and 4,400-bit arithmetic."""

import math
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import minimize

from robustcheck._arguments import InvalidArgument
from robustcheck._losses.model import Model
from robustcheck._losses.optima import classification, cones, regression
from robustcheck._losses.robust import LOSSES, loss, robust_erm, robust_loss
from robustcheck._measures.arithmetic import precise
from robustcheck._measures.balls import MOVES, TV, WInf
from robustcheck._measures.sample import Sample
from robustcheck.estimators._robust_erm import (
    robust_erm_classifier,
    robust_erm_mean,
    robust_erm_regression,
)
from tests import second_opinion
from tests.reference import cases, real

INF = math.inf
NORMS = [1, 2, INF]


def draw(rows, dim, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, dim))
    weights = rng.uniform(0.1, 1, size=rows)
    return X, X @ rng.normal(size=dim) + rng.normal(size=rows), weights / weights.sum()


def for_task(task, X, y, weights=None):
    y = {"mean": None, "regression": y, "classification": np.where(y > 0, 1, -1)}[task]
    return Sample(X, y, weights=weights)


def certified(sample, ball, task, intercept=False, gap=1e-7):
    """Solve, and check the gap and that `upper` is the loss of the model."""
    best = robust_erm(sample, ball, task=task, intercept=intercept)
    assert best.upper * (1 - gap) <= best.lower <= best.upper
    if sample.rows <= 100:
        exact = float(loss(task, sample, Model(best.coef, best.intercept), ball, lift=precise))
        assert exact * (1 - 1e-13) <= best.upper <= exact * (1 + gap / 2 + 1e-13)
    return best


def check_reference(task, given, expected):
    y = real(given["y"]) if "y" in given else None
    sample = Sample(real(given["X"]), y, weights=real(given["weights"]))
    ball = WInf(real(given["delta"]), norm=real(given["q"]), moves=given.get("model", "joint"))
    best = certified(sample, ball, task, given.get("intercept", False))
    assert best.lower <= real(expected["eta"]) * (1 + 1e-15)
    assert best.upper >= real(expected.get("eta_lower", expected["eta"])) * (1 - 1e-15)
    if "w" in expected:
        assert best.coef == pytest.approx(real(expected["w"]), abs=1e-12)


@cases("mean_erm")
def test_mean_reference(given, expected):
    check_reference("mean", given, expected)


@cases("regression_erm")
def test_regression_reference(given, expected):
    check_reference("regression", given, expected)


@cases("classification_erm")
def test_classification_reference(given, expected):
    check_reference("classification", given, expected)


@cases("claim3")
def test_claim_3_reference(given, expected):
    task, weights = given["task"], real(given["weights"])
    y = real(given["y"]) if "y" in given else None
    clean = Sample(real(given["X"]), y, weights=weights)
    y = real(given["y_train"]) if "y_train" in given else y
    train = Sample(real(given["X_train"]), y, weights=weights)
    d1, d2 = real(given["d1"]), real(given["d2"])

    def ball(radius):
        return WInf(radius, norm=real(given["q"]), moves=given.get("model", "joint"))

    for name, radius in {"eta_d2": d2, "bound": 2 * d1 + d2}.items():
        assert certified(clean, ball(radius), task).upper == pytest.approx(real(expected[name]))
    for name, radius in {"robust_erm": d1 + d2, "plain": 0, "radius_d2": d2}.items():
        value = robust_loss(clean, robust_erm(train, ball(radius), task=task), ball(d2), task=task)
        assert value == pytest.approx(real(expected[f"loss_{name}"]))
        assert (value > real(expected["bound"]) * (1 + 1e-6)) == expected[f"violates_{name}"]


@pytest.mark.parametrize("radius", [0, 0.2, 5])
@pytest.mark.parametrize("norm", NORMS)
def test_mean_agrees_with_cvxpy(norm, radius):
    X, _, weights = draw(25, 4)
    best = certified(Sample(X, weights=weights), WInf(radius, norm=norm), "mean")
    value, location = second_opinion.mean_optimum(X, weights, radius, norm)
    assert best.upper == pytest.approx(value, rel=1e-6)
    assert best.coef == pytest.approx(location, abs=1e-3)


@pytest.mark.parametrize("radius", [0, 0.2, 5])
def test_a_tall_mean_equals_that_of_its_distinct_rows(radius):
    X = draw(40, 3)[0].round(1)
    short, tall = (certified(Sample(np.tile(X, (k, 1))), WInf(radius), "mean") for k in (1, 100))
    assert tall.coef == pytest.approx(short.coef, abs=1e-12)


@pytest.mark.parametrize("norm", [2.5, 6])
def test_mean_in_other_norms_agrees_with_a_direct_search(norm):
    sample, ball = Sample(draw(6, 2)[0]), WInf(1.5, norm=norm)
    found = minimize(
        lambda w: robust_loss(sample, w, ball, task="mean"), [0.5, 0.5], method="Nelder-Mead"
    )
    assert certified(sample, ball, "mean").lower <= found.fun
    assert certified(sample, ball, "mean").upper == pytest.approx(found.fun, rel=1e-4)


# The three sizes go to Clarabel, to the interior-point method and to screening.
@pytest.mark.parametrize(("rows", "dim"), [(20, 3), (25, 30), (1100, 2)])
@pytest.mark.parametrize("norm", [1, 2, 3, INF])
@pytest.mark.parametrize("moves", MOVES)
def test_regression_agrees_with_cvxpy(moves, norm, rows, dim, monkeypatch):
    monkeypatch.setattr(regression, "_SMALL", 0)  # no second solver to hide behind
    X, y, weights = draw(rows, dim)
    intercept = moves != "features"
    sample, ball = Sample(X, y, weights=weights), WInf(0.2, norm=norm, moves=moves)
    best = certified(sample, ball, "regression", intercept)
    value, rival = second_opinion.regression_optimum(X, y, weights, 0.2, norm, moves, intercept)
    assert best.upper == pytest.approx(value, rel=1e-6)
    assert best.lower <= robust_loss(sample, rival, ball, task="regression")


def test_a_hasty_answer_that_is_not_certified_is_solved_again(monkeypatch):
    solve = cones.solve

    def spoilt(*program, hasty):
        x, multipliers = solve(*program, hasty=hasty)
        return x + 0.01 * hasty, multipliers

    monkeypatch.setattr(cones, "solve", spoilt)
    monkeypatch.delattr(regression, "by_screening")
    certified(Sample(*draw(30, 3)[:2]), WInf(0.1), "regression")


AWKWARD = {
    "ties": lambda X, y: (X.round(), y.round()),
    "constant column": lambda X, y: (np.insert(X, 0, 1.7, axis=1), y),
    "collinear": lambda X, y: (np.column_stack([X, 2 * X[:, 0]]), y),
    "all zero": lambda X, y: (0 * X, y),
    "column scales": lambda X, y: (X * [1e-4, 1, 1e4], y),
    "offset": lambda X, y: (X + 2.0**33, y + 2.0**33),
    "offset in X": lambda X, y: (X + 2.0**33 * np.array([1, -0.3, 0]), y),
    "far label": lambda X, y: (X, np.append(1e12, y[1:])),
    "far row": lambda X, y: (np.vstack([1e9 * X[0], X[1:]]), np.append(1e9, y[1:])),
    "wide": lambda X, y: (X.reshape(3, -1), y[:3]),
    "noiseless": lambda X, y: (X, X @ [1, -2, 0.3]),
}


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("task", LOSSES)
def test_awkward_data_is_certified(task, name, capfd):
    sample = for_task(task, *AWKWARD[name](*draw(12, 3)[:2]))
    # Where least squares leaves only rounding, a relative gap means nothing.
    plain = [] if name in ("wide", "noiseless") else [WInf(0)]
    for ball in [WInf(0.25, norm=norm) for norm in NORMS] + plain:
        for intercept in {False, task != "mean"}:
            certified(sample, ball, task, intercept)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["ties", "collinear", "offset", "far row", "noiseless"])
def test_screening_certifies_awkward_data(name):
    certified(Sample(*AWKWARD[name](*draw(6000, 3)[:2])), WInf(0.25), "regression", intercept=True)


@pytest.mark.parametrize("scale", [2.0**-90, 2.0**90])
@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("task", LOSSES)
def test_the_optimum_follows_the_scale(task, norm, scale):
    X, y, _ = draw(12, 3)
    unit, scaled = (
        certified(for_task(task, k * X, k * y), WInf(0.3 * k, norm=norm), task, task != "mean")
        for k in (1, scale)
    )
    factor = 1 if task == "classification" else scale**2
    assert scaled.upper / factor == pytest.approx(unit.upper, rel=1e-7)


@pytest.mark.parametrize("norm", NORMS)
def test_the_lower_bound_holds_at_an_offset(norm):
    X, y, _ = draw(12, 3)
    X, y, ball = (64 * X).round() / 64, (64 * y).round() / 64, WInf(0.25, norm=norm)
    near = certified(Sample(X, y), ball, "regression", intercept=True)
    far = certified(Sample(X + 2.0**33, y - 2.0**33), ball, "regression", intercept=True)
    assert far.lower <= near.upper
    assert near.lower <= far.upper


def test_the_lower_bound_sees_a_column_that_differs_in_its_last_bit():
    sample = Sample([[1, 1], [1, 1 + 2.0**-52]], [0, 1])  # some real w fits both rows
    assert robust_erm(sample, WInf(0), task="regression").lower == 0


@pytest.mark.parametrize("task", LOSSES)
def test_extreme_magnitudes_give_true_bounds(task):
    rng = np.random.default_rng(0)
    for seed in range(60):
        X, y, _ = draw(*rng.choice([(1, 1), (6, 2), (4, 5)]), seed)
        row, label, rest, radius = 2.0 ** rng.choice([-1000, -300, 0, 0, 100, 900, 1020], size=4)
        X[0], X[1:], y[0] = X[0] * row, X[1:] * rest, y[0] * label
        sample, ball = for_task(task, X, y), WInf(radius, norm=rng.choice(NORMS))
        best = robust_erm(sample, ball, task=task, intercept=task != "mean" and seed % 2 == 0)
        exact = loss(task, sample, Model(best.coef, best.intercept), ball, lift=precise)
        assert 0 <= best.lower <= best.upper
        assert best.lower <= float(exact) <= best.upper * (1 + 1e-13) + 1e-300
        assert best.lower <= robust_loss(sample, np.zeros(sample.dim), ball, task=task)


@pytest.mark.parametrize("task", LOSSES)
def test_a_solver_that_returns_nonsense_only_widens_the_bracket(task, monkeypatch):
    sample, ball = for_task(task, *draw(10, 2)), WInf(0.3, norm=3 if task == "regression" else 1)
    truth = certified(sample, ball, task)
    rng = np.random.default_rng(0)
    monkeypatch.setattr(
        cones, "solve", lambda P, q, A, b, *_, **__: (rng.normal(size=len(q)), rng.random(len(b)))
    )
    for _ in range(20):
        best = robust_erm(sample, ball, task=task)
        assert best.lower <= truth.upper
        assert best.upper == pytest.approx(robust_loss(sample, best, ball, task=task))


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("radius", [0, 0.3, 1])
def test_classifier_agrees_with_enumeration(radius, norm, intercept):
    rng = np.random.default_rng([int(10 * radius), intercept, NORMS.index(norm)])
    X, y = rng.integers(-2, 3, size=(6, 2)), rng.choice([-1, 1], size=6)  # full of ties
    sample = Sample(X, y, weights=rng.integers(1, 4, size=6))
    best = certified(sample, WInf(radius, norm=norm), "classification", intercept, gap=0)
    wanted = second_opinion.classification_optimum(X, y, sample.weights, radius, norm, intercept)
    assert best.upper == pytest.approx(wanted)


@pytest.mark.parametrize("norm", [1, 2, 3, INF])
def test_classifier_has_the_widest_margin(norm):
    X = draw(30, 3)[0]
    y = np.sign(X @ [1, -1, 2] + 0.5)
    w, b = robust_erm_classifier(X, y, radius=0, norm=norm, intercept=True)
    margin = (y * (X @ w + b)).min() / np.linalg.norm(w, second_opinion.dual(norm))
    assert margin == pytest.approx(second_opinion.widest_margin(X, y, norm, True), rel=1e-5)


@pytest.mark.parametrize(
    ("y", "ball", "intercept", "wanted"),
    [
        ([-1, 1, 1], WInf(1), False, 2 / 3),  # rows at exactly the radius are lost
        ([-1, 1, 1], WInf(1 - 2.0**-20), False, 0),
        ([-1, 1, 1], WInf(9), False, 1),
        ([-1, 1, 1], WInf(9), True, 1 / 3),
        ([-1, -1, -1], WInf(9), True, 0),
        ([1, 1, 1], WInf(0), False, 1 / 3),
        ([1, 1, 1], TV(0.25), False, 1 / 3 + 0.25),
        ([1, 1, 1], TV(0.9), False, 1),
    ],
)
def test_classifier_corner_cases(y, ball, intercept, wanted):
    best = certified(Sample([-1, 1, 2], y), ball, "classification", intercept, gap=0)
    assert best.upper == pytest.approx(wanted)


def test_a_spent_budget_leaves_a_bracket(monkeypatch):
    X, _, _ = draw(20, 3)
    sample, ball = for_task("classification", X, draw(20, 3, seed=1)[1]), WInf(0.1)
    truth = certified(sample, ball, "classification", gap=0).upper
    monkeypatch.setattr(classification, "BUDGET", 1500)
    best = robust_erm(sample, ball, task="classification")
    assert 0 < best.lower < truth <= best.upper


def test_a_light_row_whose_square_overflows_does_not_raise_the_lower_bound():
    sample = Sample([0, 1e160], weights=[1, 1e-100])
    assert robust_erm(sample, WInf(1), task="mean").lower <= 1e220


def test_a_weight_repeats_or_drops_its_row():
    X, y, _ = draw(6, 2)
    counts = [0, 1, 3, 2, 1, 1]
    for fit, data in [(robust_erm_mean, [X]), (robust_erm_regression, [X, y])]:
        repeated = fit(*(np.repeat(part, counts, axis=0) for part in data), radius=0.3)
        assert fit(*data, radius=0.3, sample_weight=counts) == pytest.approx(repeated, abs=1e-4)


@pytest.mark.parametrize(
    ("ball", "options", "message"),
    [
        (TV(0.1), {"task": "mean"}, "no optimum"),
        (WInf(1), {"task": "mean", "intercept": True}, "leave it out"),
        (WInf(1), {"task": "mean", "intercept": "no"}, "True or False"),
        (WInf(1, norm=1.5), {"task": "mean"}, "no exact form"),
        (WInf(1), {"task": "covariance"}, "task='covariance'"),
        (WInf(1), {"task": "regression"}, "no labels"),
        (1.0, {"task": "mean"}, "must be WInf"),
    ],
)
def test_bad_input_is_named(ball, options, message):
    with pytest.raises(InvalidArgument, match=message):
        robust_erm(Sample([[1, 2]]), ball, **options)


def test_cvxpy_is_never_imported():
    code = (
        "import sys; from robustcheck.estimators._robust_erm import robust_erm_regression as fit;"
        "fit([1, 2], [1, 3], radius=0.1); sys.exit('cvxpy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
