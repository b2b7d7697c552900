"""robust_radius and robust_loss against enumeration."""

import itertools
import math
import os

import numpy as np
import pytest
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import robustcheck as rc
from robustcheck._classifiers import trees
from tests.classifiers import enumeration

SETTINGS = list(itertools.product([math.inf, 2, 1], [None, (-1.0, 1.0)]))
SEEDS = range(len(SETTINGS) * int(os.environ.get("ROBUSTCHECK_TEST_SEEDS", "1")))
TREES = {
    "tree": lambda seed: DecisionTreeClassifier(random_state=seed),
    "forest": lambda seed: RandomForestClassifier(4, max_depth=3, random_state=seed),
    "tied votes": lambda seed: ExtraTreesClassifier(4, random_state=seed),
    "boosting": lambda seed: GradientBoostingClassifier(
        n_estimators=3, max_depth=2, learning_rate=0.7, random_state=seed
    ),
}


def drawn(seed, rows):
    rng = np.random.default_rng(seed)
    classes = int(rng.integers(2, 4))
    X, y = rng.uniform(-1, 1, (rows, 2)), rng.permutation(np.arange(rows) % classes)
    return rng, X, y, *SETTINGS[seed % len(SETTINGS)]


def assert_agrees(model, predict, points, norm, box, truth, rtol):
    y = predict(points)
    found = rc.robust_radius(model, points, y, norm=norm, box=box)
    exact = np.array([truth(x, label, norm, box) for x, label in zip(points, y, strict=True)])
    assert (found.lower <= exact + 2e-7).all()
    np.testing.assert_allclose(found.upper, exact, rtol=rtol, atol=2e-7)
    seen = np.isfinite(exact)
    np.testing.assert_allclose(found.lower[seen], exact[seen], rtol=rtol, atol=2e-7)
    assert np.isnan(found.witnesses[~seen]).all()
    if not seen.any():
        return found
    witnesses = found.witnesses[seen]
    assert (predict(witnesses) != y[seen]).all()
    assert box is None or (np.abs(witnesses) <= 1).all()
    lengths = np.linalg.norm(witnesses - points[seen], norm, axis=1)
    np.testing.assert_allclose(lengths, found.upper[seen], rtol=1e-12)
    radius = 1.05 * np.median(exact[seen])
    ball, sample = rc.WInf(radius, norm=norm), rc.Sample(points, y)
    loss = rc.robust_loss(sample, model, ball, task="classification", box=box)
    assert loss == loss.lower == loss.upper == pytest.approx(np.mean(exact <= radius))
    return found


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", TREES)
def test_trees_are_exact(kind, seed):
    rng, X, y, norm, box = drawn(seed, 16)
    model = TREES[kind](seed).fit(1.3 * X, y)

    def truth(*question):
        return enumeration.tree_radius(model, *question)

    found = assert_agrees(model, model.predict, rng.uniform(-1, 1, (3, 2)), norm, box, truth, 1e-6)
    np.testing.assert_allclose(found.lower, found.upper, rtol=0 if norm == math.inf else 1e-12)


@pytest.mark.parametrize("seed", SEEDS[:3])
@pytest.mark.parametrize("norm", [1, 2])
def test_deep_trees_are_exact_where_the_ball_misses_leaves_of_its_cube(norm, seed):
    rng, X, y, *_ = drawn(seed, 40)
    model = ExtraTreesClassifier(3, random_state=seed).fit(X, y)

    def truth(*question):
        return enumeration.tree_radius(model, *question)

    assert_agrees(model, model.predict, rng.uniform(-1, 1, (9, 2)), norm, None, truth, 1e-6)


@pytest.mark.parametrize("seed", SEEDS[:: len(SETTINGS)])
@pytest.mark.parametrize("kind", ["forest", "tied votes", "boosting"])
def test_halving_and_highs_each_find_the_radii_alone(kind, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    X, y = rng.uniform(-1, 1, (24, 3)), rng.integers(3, size=24)
    model = TREES[kind](seed).set_params(n_estimators=6).fit(X[:-6], y[:-6])
    X, y = X[-6:], model.predict(X[-6:])
    exact = [enumeration.tree_radius(model, *row, math.inf, None) for row in zip(X, y, strict=True)]
    monkeypatch.setattr(trees._Duel, "attack", lambda duel: None)
    for halving in (trees.MOST_HALVING, 0):
        monkeypatch.setattr(trees, "MOST_HALVING", halving)
        found = rc.robust_radius(model, X, y)
        np.testing.assert_allclose([found.lower, found.upper], [exact, exact], atol=2e-7)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("hidden", [(), (3,), (2, 1)])
def test_networks_agree_with_every_pattern_of_units(hidden, seed):
    rng, X, y, norm, box = drawn(seed, 3)
    sizes = 2, *hidden, y.max() + 1
    layers = [
        (rng.normal(size=(outputs, inputs)), 0.3 * rng.normal(size=outputs))
        for inputs, outputs in itertools.pairwise(sizes)
    ]

    def predict(points):
        for W, b in layers[:-1]:
            points = np.maximum(points @ W.T + b, 0)
        return (points @ layers[-1][0].T + layers[-1][1]).argmax(axis=1)

    def truth(*question):
        return enumeration.network_radius(layers, *question)

    assert_agrees(layers, predict, X[:2], norm, box, truth, 1e-3 if hidden else 1e-9)


@pytest.mark.parametrize("seed", SEEDS)
def test_neighbours_agree_with_every_voronoi_cell(seed):
    rng, X, y, norm, box = drawn(seed, 8)
    model = KNeighborsClassifier(1).fit(1.3 * X, y)

    def truth(*question):
        return enumeration.neighbour_radius(1.3 * X, y, *question)

    assert_agrees(model, model.predict, rng.uniform(-1, 1, (3, 2)), norm, box, truth, 1e-6)
