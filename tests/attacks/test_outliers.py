"""The attacks that replace rows do what their tags say, at any width."""

import tracemalloc

import numpy as np
import pytest

import robustcheck as rc
from robustcheck._attacks.attack import outlier_attacks
from robustcheck._attacks.scene import positions, widest_axis
from robustcheck._cases.attacking import attacked, with_outliers
from robustcheck._cases.case import Case
from robustcheck._measures.sample import points
from robustcheck._tasks.base import TASKS


def untouched(rows, dim, seed, task="mean"):
    table = np.random.default_rng(seed).normal(size=(rows, dim + 1))
    clean = rc.Sample(table[:, :dim], table[:, dim] if task == "regression" else None)
    return Case(task=TASKS[task], clean=clean, sample=clean, seed=seed)


@pytest.mark.parametrize("task", ["mean", "regression"])
def test_far_attacks_put_every_outlier_far(task):
    for attack in outlier_attacks(TASKS[task].labels, "far"):
        for seed, dim in enumerate([1, 2, 5, 5]):
            case = with_outliers(untouched(20, dim, seed, task), attack, 7, 1e9)
            rows = np.abs(points(case.sample)[list(case.replaced)])
            assert len(rows) == 7
            assert np.linalg.norm(rows, axis=1).min() > 0.49e9, attack
            assert rows.max() < 1.01e9, attack


def test_only_near_attacks_ignore_the_distance():
    case, near = untouched(20, 3, 0), outlier_attacks("none", "near")
    for attack in outlier_attacks("none"):
        first, second = (with_outliers(case, attack, 5, far).sample for far in (1e3, 1e6))
        assert (first == second) is (attack in near)


def test_no_attack_needs_memory_beyond_a_few_copies_of_a_wide_table():
    for seed in range(4):
        case = untouched(8, 4000, seed)
        tracemalloc.start()
        for attack in outlier_attacks("none"):
            next(attacked(case, attack, 3, 100))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 20 * case.clean.X.nbytes


def test_the_widest_axis_is_the_first_singular_vector():
    table = np.random.default_rng(0).normal(size=(50, 6)) * [1, 1, 3, 1, 1, 1]
    assert abs(widest_axis(table) @ np.linalg.svd(table)[2][0]) == pytest.approx(1)


def test_victims_take_every_position_and_stride():
    rng = np.random.default_rng(0)
    drawn = {tuple(positions(12, 3, rng).tolist()) for _ in range(600)}
    assert all(len(set(rows)) == 3 and 0 <= min(rows) <= max(rows) < 12 for rows in drawn)
    assert {(start, start + 1, start + 2) for start in range(10)} <= drawn
    assert {(0, step, 2 * step) for step in (2, 3, 4)} <= drawn
