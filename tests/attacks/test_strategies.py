"""The strategies generate only what they promise, and the sweep meets everything."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import find, given
from hypothesis import strategies as st

import robustcheck as rc
from robustcheck import strategies
from robustcheck._cases.case import Case, keywords, told_fractions
from robustcheck._cases.families import FAMILIES
from robustcheck._cases.recipes import Setting, sweep
from robustcheck._cases.spaces import moved_space, replaced_space
from robustcheck._measures.sample import points
from robustcheck._subjects.domain import contains
from robustcheck._tasks.base import TASKS
from robustcheck._tasks.degeneracy import is_degenerate

SMALL = rc.Domain(max_rows=12, max_dim=3)
TASK_NAMES = st.sampled_from(["mean", "regression", "classification"])
BALLS = st.builds(
    rc.WInf,
    st.sampled_from([0, 0.1, 1 / 3, 7]),
    norm=st.sampled_from([1, 2, math.inf]),
    moves=st.sampled_from(["joint", "features", "separate"]),
)


def within(start, end, ball, task):
    """Decide membership in fractions, with no code of the package."""
    steps = [abs(Fraction(b) - Fraction(a)) for a, b in zip(start, end, strict=True)]
    radius = Fraction(ball.radius)
    if task != "mean" and (task, ball.moves) != ("regression", "joint"):
        label = steps.pop()
        if label > (radius if (task, ball.moves) == ("regression", "separate") else 0):
            return False
    if ball.norm == math.inf:
        return max(steps) <= radius
    return sum(step ** int(ball.norm) for step in steps) <= radius ** int(ball.norm)


@given(st.data(), TASK_NAMES, BALLS, st.sampled_from([0, 0.1, 0.29, 0.5]))
def test_composed_corruptions_lie_in_their_balls(data, task, ball, fraction):
    clean = strategies.samples(task=task, domain=SMALL)
    drawn = data.draw(strategies.composed_corruptions(clean, ball, rc.TV(fraction), task=task))
    assert len(drawn.replaced) <= Fraction(str(fraction)) * drawn.clean.rows
    pairs = zip(points(drawn.clean).tolist(), points(drawn.corrupted).tolist(), strict=True)
    for row, pair in enumerate(pairs):
        assert row in drawn.replaced or within(*pair, ball, task)


@given(st.data(), st.sampled_from([0.01, 0.3, 5]))
def test_transport_corruptions_keep_their_budget(data, budget):
    clean = data.draw(strategies.samples(domain=SMALL))
    moved = data.draw(strategies.w1_corruptions(clean, budget)).corrupted
    assert rc.wasserstein(clean, moved, cost="l2") <= budget
    changed = data.draw(strategies.w0_corruptions(clean, budget)).corrupted
    assert (changed.X != clean.X).sum() <= Fraction(str(budget)) * clean.rows


@given(strategies.tv_corruptions(rc.Sample(range(5), weights=[5, 2, 1, 1, 1]), rc.TV(0.5)))
def test_weighted_rows_are_replaced_within_the_budget(drawn):
    assert rc.total_variation(drawn.clean, drawn.corrupted) <= 0.5


@given(st.data(), TASK_NAMES)
def test_samples_respect_the_domain(data, task):
    domain = rc.Domain(min_rows=9, max_rows=40, max_dim=4, degenerate=False)
    sample = data.draw(strategies.samples(task=task, domain=domain))
    assert contains(domain, sample, sample, TASKS[task])


def test_attacks_are_strong_enough_to_be_found():
    def moves_the_mean(drawn):
        return np.abs(drawn.corrupted.X.mean(axis=0) - drawn.clean.X.mean(axis=0)).max()

    small = strategies.samples(domain=SMALL)
    assert find(strategies.tv_corruptions(small, rc.TV(0.2)), lambda c: moves_the_mean(c) > 1e6)
    assert find(strategies.winf_corruptions(small, rc.WInf(1)), lambda c: moves_the_mean(c) > 0.99)


@pytest.mark.parametrize("task", ["mean", "regression", "classification"])
@pytest.mark.parametrize("kind", ["moved", "replaced"])
def test_one_lap_meets_every_family_and_attack_inside_the_domain(task, kind):
    setting = Setting(task=TASKS[task])
    if kind == "moved":
        space = moved_space(setting, fits=0)
    else:
        space = replaced_space(setting, lambda rows, dim: rows // 4, fits=0, most_columns=8)
    lap = list(itertools.islice(sweep(space, 0), len(space.families) * len(space.attacks)))
    assert {(r.family, r.attack) for r in lap} == set(
        itertools.product(space.families, space.attacks)
    )
    assert {name for name, family in FAMILIES.items() if "extreme" not in family.tags} <= set(
        space.families
    )
    cases = [case for recipe in lap for case in space.build(recipe)]
    inside = [contains(setting.domain, case.clean, case.sample, TASKS[task]) for case in cases]
    assert np.mean(inside) > 0.97


def test_the_fraction_that_a_fit_is_told_never_trims_too_few():
    for rows in range(3, 200):
        sample = rc.Sample(np.zeros(rows))
        for count in range(rows // 2):
            case = Case(
                task=TASKS["mean"], clean=sample, sample=sample, replaced=tuple(range(count))
            )
            told = told_fractions(case)
            assert keywords(case)["fraction"] == told[0]
            assert math.floor(told[0] * rows) == count == math.ceil(told[-1] * rows)
            assert told == pytest.approx([count / rows] * len(told), rel=1e-15)


@pytest.mark.parametrize(
    ("X", "expected"),
    [
        ([[0, 1], [1, 3], [2, 0], [5, 7]], False),
        ([[0, 1], [1, 3], [2, 0], [1e12, 1e12]], False),
        ([[0, 1], [1, 3], [2, 0]], True),
        ([[0, 1], [1, 1], [2, 1], [5, 1]], True),
        ([[0, 1], [1, 1], [2, 1], [5, 7], [9, 4]], True),
        ([[0, 1], [1, 3], [2, 5], [5, 11]], True),
    ],
)
def test_what_counts_as_degenerate(X, expected):
    assert is_degenerate(rc.Sample(X), TASKS["mean"]) is expected


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: strategies.samples(task="median"), "Did you mean 'mean'"),
        (lambda: strategies.samples(families=["gausian"]), "Did you mean 'gaussian'"),
        (lambda: strategies.winf_corruptions(rc.Sample([1]), 0.1), "WInf"),
        (lambda: strategies.tv_corruptions([[1]], rc.TV(0.1)), "not a Sample"),
        (lambda: strategies.w1_corruptions(rc.Sample([1]), -1), "distance=-1"),
    ],
)
def test_wrong_arguments_are_refused_at_once(build, words):
    with pytest.raises(rc.InvalidArgument, match=words):
        build()
