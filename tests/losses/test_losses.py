"""Samples, balls, couplings and robust losses, against enumeration and exact fractions."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from robustcheck._arguments import InvalidArgument
from robustcheck._losses.model import Model
from robustcheck._losses.robust import loss, robust_loss, worst_move
from robustcheck._measures.arithmetic import precise, rounded
from robustcheck._measures.balls import MOVES, TV, WInf
from robustcheck._measures.coupling import rows_beyond
from robustcheck._measures.sample import Sample, points
from tests.reference import cases, real

INF = math.inf
SETTINGS = [("mean", "features"), ("classification", "features")]
SETTINGS += [("regression", moves) for moves in MOVES]
fractions = np.vectorize(Fraction, otypes=[object])


def draw(task, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(8, 2)), rng.normal(size=8)
    y = {"mean": None, "regression": y, "classification": np.sign(y)}[task]
    model = Model(rng.normal(size=2), None if task == "mean" else rng.normal())
    return Sample(X, y, weights=rng.integers(1, 5, size=8)), model


def plain_losses(task, table, model):
    """The loss of each point along the last axis of `table`."""
    if task == "mean":
        return ((table - model.coef) ** 2).sum(axis=-1)
    scores, y = table[..., :-1] @ model.coef + model.intercept, table[..., -1]
    return (y - scores) ** 2 if task == "regression" else y * scores <= 0


def extreme_moves(task, ball):
    """Every vertex of the ball, or else many points on its surface."""
    size = 3 if ball.moves == "joint" else 2
    moves = np.array([move for move in itertools.product([-1, 0, 1], repeat=size) if any(move)])
    if ball.norm not in (1, INF):
        moves = np.random.default_rng(0).normal(size=(20_000, size))
    moves = moves / np.linalg.norm(moves, ball.norm, axis=1)[:, None]
    if task != "mean" and size == 2:
        steps = (-1, 1) if ball.moves == "separate" else (0,)
        moves = np.vstack([np.insert(moves, 2, step, axis=1) for step in steps])
    return ball.radius * moves


def outside(clean, moved, ball):
    """Which rows left the ball, in fractions. The norm is a whole number or inf."""
    steps, radius = abs(fractions(points(moved)) - fractions(points(clean))), Fraction(ball.radius)
    label = False
    if clean.y is not None and ball.moves != "joint":
        steps, label = steps[:, :-1], steps[:, -1] > radius * (ball.moves == "separate")
    if ball.norm == INF:
        return label | (steps.max(axis=1) > radius)
    return label | ((steps ** int(ball.norm)).sum(axis=1) > radius ** int(ball.norm))


def reference_loss(task, given):
    y = real(given["y"]) if "y" in given else None
    sample = Sample(real(given["X"]), y, weights=real(given["weights"]))
    ball = WInf(real(given["delta"]), norm=real(given["q"]), moves=given.get("model", "joint"))
    model = (real(given["w"]), real(given["b"])) if "b" in given else real(given["w"])
    return robust_loss(sample, model, ball, task=task)


@cases("mean_loss")
def test_mean_reference(given, expected):
    assert reference_loss("mean", given) == pytest.approx(real(expected["loss"]), rel=1e-13)


@cases("regression_loss")
def test_regression_reference(given, expected):
    assert reference_loss("regression", given) == pytest.approx(real(expected["loss"]), rel=1e-13)


@cases("classification_loss")
def test_classification_reference(given, expected):
    # Whole numbers, so that the ties are ties in floats too.
    X, w, b, delta = (fractions(given[key]) for key in ("X", "w", "b", "delta"))
    unit = math.lcm(*(value.denominator for value in np.hstack([X.ravel(), w, b, delta])))
    whole = {"X": X * unit, "w": w * unit, "b": b * unit**2, "delta": delta * unit}
    given = given | {key: np.asarray(value).tolist() for key, value in whole.items()}
    wanted = real(expected["loss_zero_error"])
    assert reference_loss("classification", given) == pytest.approx(wanted, rel=1e-14)


@pytest.mark.parametrize("lift", [rounded, precise])
@pytest.mark.parametrize("norm", [1, 2, 3, INF])
@pytest.mark.parametrize(("task", "moves"), SETTINGS)
def test_loss_is_the_worst_over_the_ball(task, moves, norm, lift):
    ball = WInf(0.4, norm=norm, moves=moves)
    for seed in range(2):
        sample, model = draw(task, seed)
        table = points(sample) + extreme_moves(task, ball)[:, None]
        found = sample.weights @ plain_losses(task, table, model).max(axis=0)
        value = float(loss(task, sample, model, ball, lift=lift))
        assert found * (1 - 1e-13) <= value <= found * (1 + (1e-13 if norm in (1, INF) else 1e-3))


@pytest.mark.parametrize("norms", [(1, INF), (INF, 1), (1, 1)])
@pytest.mark.parametrize(("task", "moves"), SETTINGS)
def test_two_balls_are_applied_in_turn(task, moves, norms):
    sample, model = draw(task, 2)
    balls = [WInf(r, norm=q, moves=moves) for r, q in zip((0.2, 0.5), norms, strict=True)]
    first, second = (extreme_moves(task, ball) for ball in balls)
    table = points(sample) + first[:, None, None] + second[:, None]
    found = sample.weights @ plain_losses(task, table, model).max(axis=(0, 1))
    assert loss(task, sample, model, *balls) == pytest.approx(found, rel=1e-13)


@pytest.mark.parametrize("norm", [1, 2, 3, INF])
@pytest.mark.parametrize(("task", "moves"), SETTINGS)
def test_worst_move_attains_the_loss_from_inside_the_ball(task, moves, norm):
    sample, model = draw(task, 3)
    ball = WInf(0.3, norm=norm, moves=moves)
    moved = worst_move(sample, model, ball, task=task)
    assert not outside(sample, moved, ball).any()
    attained = sample.weights @ plain_losses(task, points(moved), model)
    assert attained == pytest.approx(robust_loss(sample, model, ball, task=task), rel=1e-12)
    far = Sample(sample.X + 2.0**33, sample.y)
    assert not outside(far, worst_move(far, model, ball, task=task), ball).any()


@pytest.mark.parametrize("norm", [1, 2, 3, INF])
@pytest.mark.parametrize(("task", "moves"), SETTINGS)
def test_worst_move_is_the_same_in_blocks(task, moves, norm, monkeypatch):
    drawn, model = draw(task, 3)
    weights = np.append([0, 0], np.arange(2, drawn.rows))  # a whole block has none
    sample, ball = Sample(drawn.X, drawn.y, weights=weights), WInf(0.3, norm=norm, moves=moves)
    whole = worst_move(sample, model, ball, task=task)
    monkeypatch.setattr("robustcheck._measures.coupling._BLOCK", 2 * sample.dim)
    moved = worst_move(sample, model, ball, task=task)
    assert not outside(sample, moved, ball).any()
    assert points(moved) == pytest.approx(points(whole), rel=1e-12)
    assert moved.weights.tolist() == sample.weights.tolist()


@pytest.mark.parametrize("norm", [1, 2, 3, INF])
@pytest.mark.parametrize("moves", MOVES)
def test_rows_beyond_decides_the_last_bit(moves, norm):
    rng = np.random.default_rng(4)
    ball = WInf(0.7, norm=norm, moves=moves)
    start = rng.normal(size=(40, 3)) * 10.0 ** rng.integers(-20, 2, size=(40, 1))
    end = start + rng.choice(extreme_moves("regression", ball), size=40)
    clean, moved = (Sample(table[:, :2], table[:, 2]) for table in (start, end))
    wanted = outside(clean, moved, ball)
    assert 0 < wanted.sum() < 40
    assert rows_beyond(clean, moved, ball).tolist() == wanted.tolist()


@pytest.mark.parametrize(("norm", "radius"), [(1, 7), (2, 5), (INF, 4)])
def test_the_ball_is_closed(norm, radius):
    clean, moved = Sample([[0, 0], [0, -1e-300]]), Sample([[3, 4], [3, 4]])
    assert rows_beyond(clean, moved, WInf(radius, norm=norm)).tolist() == [False, True]


def test_total_variation_adds_to_the_error_and_ruins_a_square():
    sample = Sample([1, 2, 3, 4], [1, 1, 1, -1])
    assert robust_loss(sample, [1], TV(0.1), task="classification") == pytest.approx(0.35)
    assert robust_loss(sample, [1], TV(0.9), task="classification") == 1
    assert robust_loss(sample, [0], TV(0.1), task="regression") == INF
    assert robust_loss(sample, [0], TV(0), task="regression") == 1


def test_a_row_without_weight_cannot_overflow_the_loss():
    assert robust_loss(Sample([1, 1e300], weights=[1, 0]), [0], WInf(1), task="mean") == 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Sample([[1, math.nan]]), r"X\[0, 1\] is nan"),
        (lambda: Sample([[1, 2], [3]]), "rectangular"),
        (lambda: Sample([1j]), "real numbers"),
        (lambda: Sample([]), "at least one row"),
        (lambda: Sample(np.ones((2, 2, 2))), "X has shape"),
        (lambda: Sample([1, 2], [1]), "y has shape"),
        (lambda: Sample([1, 2], [1, INF]), r"y\[1\] is inf"),
        (lambda: Sample([1, 2], weights=[1, -1]), "negative"),
        (lambda: Sample([1, 2], weights=[0, 0]), "all 0"),
        (lambda: Sample([1, 2], weights=[1]), "weights has shape"),
        (lambda: WInf(-1), "radius=-1"),
        (lambda: WInf(INF), "radius=inf"),
        (lambda: WInf("1"), "radius='1'"),
        (lambda: WInf(1, norm=0.5), "norm=0.5"),
        (lambda: WInf(1, moves="feature"), "Did you mean 'features'"),
        (lambda: TV(10), "for 10% pass 0.1"),
        (lambda: TV(math.nan), "fraction=nan"),
        (lambda: robust_loss(Sample([1]), [1, 2], WInf(1), task="mean"), "model has shape"),
        (lambda: robust_loss(Sample([1]), [1], 0.5, task="mean"), "must be WInf"),
        (lambda: robust_loss(Sample([1]), [1], WInf(1), task="regression"), "no labels"),
        (lambda: robust_loss(Sample([1], [0]), [1], WInf(1), task="classification"), "-1 or"),
        (lambda: worst_move(Sample([1]), [1], TV(0.1), task="mean"), "must be WInf"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InvalidArgument, match=message):
        call()
