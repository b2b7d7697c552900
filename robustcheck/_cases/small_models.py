"""Small classifiers, and points beside them, on which a certifier's or an attack's slips show.

Models are drawn for the cube from -1 to 1 in few binary digits, and then moved to their `Region`.
"""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from robustcheck._classifiers.specimens import (
    BOOSTING,
    LONE_TREE,
    Ensemble,
    Node,
    Specimen,
    Stack,
    is_split,
    nodes_of,
    stack,
)
from robustcheck._measures.arithmetic import Array, norms

PLACES = ("anywhere", "near-a-boundary", "on-a-grid", "outside")
_LINEAR = ("dense", "uneven", "opposed", "sparse")
_NETWORKS = ("dense", "deep", "dead", "uneven", "monotone", "opposed", "ridge", "island")
_TREES = ("bushy", "stumps", "deep", "repeated", "votes", "ridge", "island", "stairs")


class Region(NamedTuple):
    """Where the model's boundaries lie: within `unit` of `centre`, in every column."""

    centre: float
    unit: float


def shapes_of(kind: str) -> tuple[str, ...]:
    """Return the ways in which a model of this kind is drawn."""
    return {"coef": _LINEAR, "linear": _LINEAR, "relu": _NETWORKS}.get(kind, _TREES)


def region_in(box: tuple[float, float], rng: np.random.Generator) -> Region:
    """Return the box, or where it has no ends a region of any ordinary size."""
    low, high = box
    if math.isfinite(high - low):
        unit = 2.0 ** round(math.log2((high - low) / 2))
        return Region(round((low + high) / 2 / unit * 4) * unit / 4, unit)
    unit = float(rng.choice([1, 1, 1, 1 / 4, 32]))
    return Region(min(max(unit * rng.choice([0, 0, 0, 2, -2]), low + unit), high - unit), unit)


def draw_model(
    kind: str, shape: str, dim: int, classes: int, size: int, region: Region, rng: Any
) -> Specimen:
    """Draw a model. `size` runs from 1, for one that is read at a glance, to 3."""
    if not kind.islower():
        return _ensemble(kind, shape, dim, classes, size, region, rng)
    layers = _layers(shape, dim, classes, size if kind == "relu" else 0, rng)
    W, b = layers[0]
    layers[0] = W / region.unit, b - W.sum(axis=1) * region.centre / region.unit
    if len(layers) > 1 and (gain := rng.choice([1, 1, 1, 16, 16, 1 / 16])) != 1:
        # The same function, whose first units show a bound that clips them or takes them for 0.
        (W, b), (V, c) = layers[:2]
        layers[:2] = (gain * W, gain * b), (V / gain, c)
    if kind == "coef":
        layers = [(np.diff(layers[0][0], axis=0), np.diff(layers[0][1]))]
    return stack(kind, layers)


def _grid(values: Any, steps: float) -> Any:
    return np.round(np.multiply(values, steps)) / steps + 0.0


def _weights(rng: Any, *shape: int) -> Array:
    return rng.choice([-1, 1], shape) * rng.integers(1, 13, shape) / 8


def _layers(shape: str, dim: int, classes: int, size: int, rng: Any) -> list[tuple[Array, Array]]:
    if shape in ("ridge", "island"):
        return _thin_layers(shape, dim, classes, rng)
    depth = size and (size + 1 if shape == "deep" else int(rng.integers(1, 2 + (size > 1))))
    widest = 1 if shape == "opposed" else max(2, (2 + 3 * size) // (depth or 1))
    sizes = [dim, *rng.integers((widest + 1) // 2, widest + 1, depth), classes]
    layers = [
        (_weights(rng, outputs, inputs), _weights(rng, outputs) / 2)
        for inputs, outputs in itertools.pairwise(sizes)
    ]
    for n, (W, b) in enumerate(layers):
        if shape == "uneven":  # the runner-up is then seldom the nearest class
            W *= 2.0 ** rng.integers(-3, 3, (len(b), 1))
        elif shape == "sparse":
            W[1:] *= rng.random(W[1:].shape) < 0.5
        elif shape == "dead" and n < depth:  # units that are off, or on, all over the region
            b[1:] += rng.choice([-1, 0, 1], len(b) - 1) * np.abs(W[1:]).sum(axis=1)
        elif shape in ("monotone", "opposed"):
            # Intervals are exact on these, and with one unit a layer so are products of norms.
            W[:] = np.abs(W) * (1 if n else np.sign(W[0]))
            b[:] = np.abs(b)
    W, b = layers[-1]
    if shape in ("monotone", "opposed"):
        W[:] = np.outer(rng.permutation([-1, 1, *[0] * (classes - 2)]), W[0])
    b -= _grid(np.median(Stack("", tuple(layers)).form().scores(_cube(rng, 32, dim)), 0), 16)
    b += rng.permutation(classes) / 64 - 4 * (~W.any(axis=1) & (shape != "sparse"))
    return layers


def _thin_layers(shape: str, dim: int, classes: int, rng: Any) -> list[tuple[Array, Array]]:
    """Return a network in which one class wins only in a thin set, to which no gradient leads."""
    width, slope = 2.0 ** -rng.integers(4, 8), _weights(rng, 1, dim)
    across = _weights(rng, 1, dim) if shape == "ridge" else np.eye(dim)[rng.permutation(dim)[:2]]
    middle = across @ _grid(_cube(rng, 1, dim)[0] / 2, 16)
    first = np.vstack([across, -across, slope]), np.concatenate([-middle, middle, [2]])
    # One unit is 1 in the middle of the set and 0 outside it. The other passes on the slope.
    bump = np.append(np.full(2 * len(across), -1 / width), 0)
    second = np.vstack([bump, np.eye(len(bump))[-1]]), np.array([1.0, 0.0])
    W, b = np.zeros((classes, 2)), -2 - np.arange(classes) / 64
    W[1], b[:2] = (4, 1 / 4), (0, -3 / 2)
    order = rng.permutation(classes)
    return [first, second, (W[order], b[order])]


def _cube(rng: Any, rows: int, dim: int) -> Array:
    return rng.uniform(-1, 1, (rows, dim))


def _ensemble(
    kind: str, shape: str, dim: int, classes: int, size: int, region: Region, rng: Any
) -> Ensemble:
    boosted, thin = kind == BOOSTING, shape in ("ridge", "island")
    stage = classes if boosted and classes > 2 else 1
    most = (3, 6, 16 if shape == "stumps" else 9)[size - 1] // (1 + (stage > 1))
    stages = 1 if kind == LONE_TREE else int(rng.integers(most // 2 + 1, most + 1))
    stages = min(stages, 2) if shape == "stairs" else stages
    if shape == "votes":
        stages -= stages % 2 == 0  # so that two classes cannot tie
    columns = rng.permutation(dim)[: 2 if shape == "repeated" else dim]
    usual, rare = rng.permutation(classes)[:2]
    prior = 2.0 ** rng.permutation(7)[np.arange(classes) % 7] if boosted else np.ones(classes)
    rate = float(rng.choice([1 / 8, 1 / 4, 1 / 2, 2])) if boosted else 1.0
    # The leaves cancel the starting scores, so that it shows if either is read at a wrong size.
    drift = np.log(prior[0] / prior) / (stages * rate)

    def leaf(turn: int, winner: int | None = None) -> Node:
        shares = rng.dirichlet(np.full(classes, 0.7))
        if winner is not None or shape == "votes":
            pure = np.eye(classes)[rng.integers(classes) if winner is None else winner]
            shares = pure if shape == "votes" and classes == 2 else (3 * pure + shares) / 4
        if boosted:
            scored = turn if stage > 1 else 1
            return (float(_grid(8 * (shares[scored] - 1 / classes) + drift[scored], 64)),)
        return tuple(np.diff(_grid(np.cumsum(shares), 256), prepend=0).tolist())

    def split(column: int, cut: float, left: Node, right: Node) -> Node:
        return int(column), float(np.float32(region.centre + region.unit * cut)), left, right

    def grow(low: Array, high: Array, depth: int, turn: int) -> Node:
        column = rng.choice(columns)
        cut = _grid(rng.uniform(low[column], high[column]), 4 if shape == "repeated" else 64)
        if depth <= 0 or not low[column] < cut < high[column]:
            return leaf(turn)
        at = np.arange(dim) == column
        depths = rng.permutation([depth - 1, 0 if shape == "deep" else depth - rng.integers(1, 3)])
        if shape == "deep":  # the path goes on where there is room
            depths = np.sort(depths)[:: 1 if high[column] - cut > cut - low[column] else -1]
        left = grow(low, np.where(at, cut, high), depths[0], turn)
        return split(column, cut, left, grow(np.where(at, cut, low), high, depths[1], turn))

    starts, width = _grid(rng.uniform(-0.5, 0.5, dim), 64), 2.0 ** -rng.integers(5, 12)

    def walled(turn: int) -> Node:
        node = leaf(turn, rare)
        for column in columns[: 1 if shape == "ridge" else 3]:
            inner = split(column, starts[column] + width, node, leaf(turn, usual))
            node = split(column, starts[column], leaf(turn, usual), inner)
        return node

    def stairs(turn: int) -> Node:
        """Return one long path, as alternating labels give, on which most points lie deep."""
        steps, side = 16 + 8 * size, int(rng.choice([-1, 1]))
        node = leaf(turn, rare)
        for step, cut in enumerate(side * _grid(np.linspace(-0.9, 0.9, steps), 256)):
            other = leaf(turn, (usual, rare)[step % 2])
            node = split(columns[0], cut, *(node, other)[::side])
        return node

    depth = {"stumps": 1, "deep": 4 * size}.get(shape, 2 + (size > 1) + (kind == LONE_TREE))
    ends = -np.ones(dim), np.ones(dim)
    turns = [tree % stage for tree in range(stages * stage)]
    special = walled if thin else stairs if shape == "stairs" else None
    trees = tuple(special(turn) if special else grow(*ends, depth, turn) for turn in turns)
    return Ensemble(kind, dim, tuple(map(float, prior)), rate, trees)


def draw_points(
    model: Specimen, place: str, rows: int, region: Region, box: tuple[float, float], rng: Any
) -> Array:
    """Return several times as many points as `rows`, of which those first are as `place` says."""
    form = model.form()

    def drawn(steps: float, reach: float = 1) -> Array:
        cube = _grid(reach * _cube(rng, 8 * rows + 16, form.dim), steps)
        return np.clip(region.centre + region.unit * cube, *box)

    points = drawn(2 if place == "on-a-grid" else 128, 4 if place == "outside" else 1)
    if place == "near-a-boundary":
        points = np.vstack([_near(form.predict, points, region.unit, rng), points])
    elif place == "anywhere" and len(form.classes) > 2 and rng.random() < 2 / 3:
        # Where two rivals score alike, the one that is ahead is often not the nearer.
        third, second = np.sort(form.scores(points)).T[-3:-1]
        points = points[np.argsort(second - third, kind="stable")]
    elif place == "on-a-grid" and isinstance(model, Ensemble):
        splits = [node for tree in model.trees for node in nodes_of(tree) if is_split(node)]
        for point in points if splits else ():
            column, threshold, *_ = splits[rng.integers(len(splits))]
            point[column] = threshold
    return np.clip(np.vstack([points, drawn(128)]).astype(np.float32).astype(float), *box)


def _near(predict: Callable[[Array], Array], points: Array, unit: float, rng: Any) -> Array:
    """Return points a little short of a boundary, on the way from one label to another."""
    labels = predict(points)
    pairs = np.flatnonzero(labels[:-1] != labels[1:])
    near, far = points[pairs], points[pairs + 1]
    way = (near - far) / norms(near - far, math.inf)[:, None]
    for _ in range(14):
        same = (predict(middle := (near + far) / 2) == labels[pairs])[:, None]
        near, far = np.where(same, middle, near), np.where(same, far, middle)
    steps = unit * 2.0 ** -rng.integers(3, 10, (len(pairs), 1))
    return _grid(near + steps * way, 2**12 / unit)
