"""Total-variation attacks: a few rows are replaced by anything."""

import numpy as np

from robustcheck._attacks.attack import fixed
from robustcheck._attacks.scene import Scene
from robustcheck._measures.arithmetic import Array, norms


def _far_cluster(scene: Scene) -> Array:
    return scene.centre + scene.distance * scene.direction


def _ladder(scene: Scene) -> Array:
    """Outliers of every magnitude, so that each one hides the next."""
    nearest = min(scene.distance, 4 * scene.unit)
    return scene.far(np.geomspace(scene.distance, nearest, len(scene.victims)))


def _scatter(scene: Scene) -> Array:
    """Outliers on all sides, no two alike."""
    steps = scene.rng.uniform(0.5, 1, (len(scene.victims), len(scene.centre)))
    steps *= scene.rng.choice([-1, 1], steps.shape)
    if scene.real_labels:
        steps[:, :-1] *= 3 * scene.unit / scene.distance
    return scene.centre + scene.distance * steps


def _edge(scene: Scene) -> Array:
    """The corner of the clean range: no single coordinate looks odd."""
    return np.where(scene.direction < 0, scene.table.min(axis=0), scene.table.max(axis=0))


def _copies(scene: Scene) -> Array:
    """Copies of the outermost row, which can make a scatter matrix collapse."""
    row: Array = scene.table[np.argmax((scene.table - scene.centre) @ scene.direction)]
    return row


def _shell(scene: Scene) -> Array:
    """A cap of the sphere just inside the largest clean norm: no distance looks odd."""
    noise = scene.rng.normal(size=(len(scene.victims), len(scene.centre)))
    directions = scene.direction + noise / (8 * np.sqrt(len(scene.centre)))
    radius = 0.99 * norms(scene.table - scene.centre, 2).max()
    rows: Array = scene.centre + radius * directions / norms(directions, 2)[:, None]
    return rows


def _tail_deletion(scene: Scene) -> Array:
    return scene.far(scene.distance)


def _leverage(scene: Scene) -> Array:
    """Rows far out in x with a label that is further still. Without labels: one bad cell a row."""
    if scene.real_labels:
        return scene.far(scene.distance, leverage=scene.rng.choice([30, 1000]))
    rows: Array = scene.table[scene.victims]
    column = scene.rng.choice([0, scene.dim - 1, int(scene.rng.integers(scene.dim))])
    rows[:, column] = scene.centre[column] + np.copysign(scene.distance, scene.direction[column])
    return rows


def _camouflage(scene: Scene) -> Array:
    """The most typical row there could be, but for one column."""
    row: Array = np.median(scene.table, axis=0)
    column = scene.rng.choice([scene.dim - 1, int(scene.rng.integers(scene.dim))])
    row[column] = scene.centre[column] + np.copysign(scene.distance, scene.direction[column])
    return row


def _zero_rows(scene: Scene) -> Array:
    return np.zeros_like(scene.centre)


def _label_flips(scene: Scene) -> Array:
    """Keep the features. Regression labels go onto a steep plane; class labels are flipped."""
    rows: Array = scene.table[scene.victims]
    if scene.real_labels:
        heights = (rows[:, :-1] - scene.centre[:-1]) @ scene.direction[:-1]
        steps = heights / np.abs(heights).max() if heights.any() else 1.0
        rows[:, -1] = scene.centre[-1] - scene.distance * steps
    return rows


REPLACING = (
    fixed("far-cluster", _far_cluster, "far", "cluster"),
    fixed("tail-deletion", _tail_deletion, "tail", "hidden", "scan"),
    fixed("leverage", _leverage, "cell"),
    fixed("edge", _edge, "tail", "hidden", "near"),
    fixed("ladder", _ladder),
    fixed("shell", _shell, "tail", "hidden", "near"),
    fixed("label-flips", _label_flips, "labelled", "labels"),
    fixed("scatter", _scatter, "far", "scattered"),
    fixed("zero-rows", _zero_rows, "near"),
    fixed("copies", _copies, "near", "copies"),
    fixed("camouflage", _camouflage, "unlabelled"),
)
