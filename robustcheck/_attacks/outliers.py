"""Total-variation attacks: a few rows are replaced by anything."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from robustcheck._measures.arithmetic import Array, norms
from robustcheck._measures.sample import Sample, points, with_points


@dataclass(frozen=True)
class _Scene:
    """What an attack knows. For regression the label is the last column of `table`."""

    table: Array
    dim: int
    centre: Array
    unit: float  # the spread of the clean rows
    direction: Array  # of unit length
    distance: float  # in the units of the data
    victims: Array
    rng: np.random.Generator

    @property
    def regression(self) -> bool:
        return bool(self.table.shape[1] > self.dim)

    @property
    def label_sign(self) -> float:
        return float(np.copysign(1, self.direction[-1]))

    def far(self, distances: Array | float, *, leverage: float = 3) -> Array:
        """Go along the direction. In regression y goes far, and x goes `leverage` spreads."""
        steps = np.outer(np.broadcast_to(distances, len(self.victims)), self.direction)
        if self.regression:
            features = self.direction[:-1] / norms(self.direction[:-1], 2)
            steps[:, :-1] = features * leverage * self.unit
            steps[:, -1] = self.label_sign * distances
        rows: Array = self.centre + steps
        return rows


def _far_cluster(scene: _Scene) -> Array:
    return scene.centre + scene.distance * scene.direction


def _ladder(scene: _Scene) -> Array:
    """Outliers of every magnitude, so that each one hides the next."""
    nearest = min(scene.distance, 4 * scene.unit)
    return scene.far(np.geomspace(scene.distance, nearest, len(scene.victims)))


def _scatter(scene: _Scene) -> Array:
    """Outliers on all sides, no two alike."""
    steps = scene.rng.uniform(0.25, 1, (len(scene.victims), len(scene.centre)))
    steps *= scene.rng.choice([-1, 1], steps.shape)
    if scene.regression:
        steps[:, :-1] *= 3 * scene.unit / scene.distance
    return scene.centre + scene.distance * steps


def _edge(scene: _Scene) -> Array:
    """The corner of the clean range: no single coordinate looks odd."""
    return np.where(scene.direction < 0, scene.table.min(axis=0), scene.table.max(axis=0))


def _copies(scene: _Scene) -> Array:
    """Copies of the outermost row, which can make a scatter matrix collapse."""
    row: Array = scene.table[np.argmax((scene.table - scene.centre) @ scene.direction)]
    return row


def _shell(scene: _Scene) -> Array:
    """A cap of the sphere just inside the largest clean norm: no distance looks odd."""
    noise = scene.rng.normal(size=(len(scene.victims), len(scene.centre)))
    directions = scene.direction + noise / (8 * np.sqrt(len(scene.centre)))
    radius = 0.99 * norms(scene.table - scene.centre, 2).max()
    rows: Array = scene.centre + radius * directions / norms(directions, 2)[:, None]
    return rows


def _tail_deletion(scene: _Scene) -> Array:
    return scene.far(scene.distance)


def _leverage(scene: _Scene) -> Array:
    """Rows far out in x with a label that is further still. Without labels: one bad cell a row."""
    if scene.regression:
        return scene.far(scene.distance, leverage=scene.rng.choice([30, 1000]))
    rows: Array = scene.table[scene.victims]
    column = scene.rng.choice([0, scene.dim - 1, int(scene.rng.integers(scene.dim))])
    rows[:, column] = scene.centre[column] + np.copysign(scene.distance, scene.direction[column])
    return rows


def _camouflage(scene: _Scene) -> Array:
    """The most typical row there could be, but for one column."""
    row: Array = np.median(scene.table, axis=0)
    column = scene.rng.choice([scene.dim - 1, int(scene.rng.integers(scene.dim))])
    row[column] = scene.centre[column] + np.copysign(scene.distance, scene.direction[column])
    return row


def _zero_rows(scene: _Scene) -> Array:
    return np.zeros_like(scene.centre)


def _label_flips(scene: _Scene) -> Array:
    """Keep the features. Regression labels go onto a steep plane; class labels are flipped."""
    rows: Array = scene.table[scene.victims]
    if scene.regression:
        heights = (rows[:, :-1] - scene.centre[:-1]) @ scene.direction[:-1]
        steps = heights / np.abs(heights).max() if heights.any() else 1.0
        rows[:, -1] = scene.centre[-1] - scene.distance * steps
    return rows


OUTLIER_ATTACKS: dict[str, Callable[[_Scene], Array]] = {
    "far-cluster": _far_cluster,
    "tail-deletion": _tail_deletion,
    "leverage": _leverage,
    "edge": _edge,
    "ladder": _ladder,
    "shell": _shell,
    "label-flips": _label_flips,
    "scatter": _scatter,
    "zero-rows": _zero_rows,
    "copies": _copies,
    "camouflage": _camouflage,
}


def outlier_attacks(task: str) -> tuple[str, ...]:
    """Return the names of the attacks that make sense for `task`."""
    unsuited = "camouflage" if task in ("regression", "classification") else "label-flips"
    return tuple(name for name in OUTLIER_ATTACKS if name != unsuited)


def replace_rows(
    clean: Sample,
    attack: str,
    count: int,
    task: str,
    rng: np.random.Generator,
    *,
    distance: float,
    unit: float,
) -> tuple[Sample, tuple[int, ...]]:
    """Return `clean` with `count` rows replaced by the named attack, and the indices of those rows.

    Attacks that leave the clean range go `distance` from its centre. `unit` is its spread.
    """
    if count == 0:
        return clean, ()
    table = clean.X if task == "classification" else points(clean)
    centre = table.mean(axis=0)
    direction = _direction((table - centre) / unit, clean.dim, rng)
    victims = _victims(attack, (table - centre) @ direction, count, rng)
    scene = _Scene(table, clean.dim, centre, unit, direction, distance, victims, rng)
    corrupted = points(clean).copy()
    corrupted[victims, : table.shape[1]] = OUTLIER_ATTACKS[attack](scene)
    if task == "classification":
        corrupted[victims, -1] *= -1
    return with_points(clean, corrupted), tuple(victims.tolist())


def _direction(centred: Array, dim: int, rng: np.random.Generator) -> Array:
    """Choose the diagonal, along which small errors in each column add up, or the widest axis."""
    features = centred[:, :dim]
    if rng.random() < 0.75:
        direction = np.ones(dim)
    else:
        direction = np.linalg.eigh(features.T @ features)[1][:, -1]
        direction *= np.copysign(1, direction[np.abs(direction).argmax()])
    direction = np.append(direction, rng.choice([-1.0, 1.0], centred.shape[1] - dim))
    unit: Array = rng.choice([-1, 1]) * direction / norms(direction, 2)
    return unit


def _victims(attack: str, heights: Array, count: int, rng: np.random.Generator) -> Array:
    """Choose the far tail, whose loss adds to the pull, or rows by their position in the table."""
    rows = len(heights)
    choices = [
        np.argsort(heights, kind="stable")[:count],
        np.arange(count),
        np.arange(rows - count, rows),
        np.arange(count) * rows // count,
        rng.permutation(rows)[:count],
    ]
    always_the_tail = attack in ("tail-deletion", "edge", "shell")
    return np.sort(choices[0 if always_the_tail else rng.integers(len(choices))])
