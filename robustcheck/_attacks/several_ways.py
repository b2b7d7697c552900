"""Outliers that go different ways, so that no one direction or cluster gives them all away."""

import numpy as np

from robustcheck._attacks.attack import fixed
from robustcheck._attacks.scene import Scene
from robustcheck._measures.arithmetic import Array, norms


def _staggered(scene: Scene) -> Array:
    """Return distances that all differ, so that no two outliers cancel or tie."""
    return scene.distance * np.linspace(1, 0.5, len(scene.victims))


def _along_axes(scene: Scene, columns: Array) -> Array:
    """Return a direction along each of these features. A label keeps the scene's side."""
    along = np.zeros((len(columns), len(scene.centre)))
    along[np.arange(len(columns)), columns] = np.copysign(1, scene.direction[columns])
    along[:, scene.dim :] = scene.label_sign
    return along


def _axes(scene: Scene) -> Array:
    """Outlier i goes along axis i from the median. A filter needs a round for each axis."""
    along = _along_axes(scene, np.arange(len(scene.victims)) % scene.dim)
    offset: Array = np.median(scene.table, axis=0) - scene.centre
    return scene.far(_staggered(scene), along=along) + offset


def _clusters(scene: Scene) -> Array:
    """A few tight clusters, each in a direction of its own. Removing one leaves the others."""
    count = len(scene.victims)
    clusters = int(scene.rng.choice([2, 3, 5, max(2, count // 2)]))
    directions = scene.rng.normal(size=(min(clusters, count), len(scene.centre)))
    directions /= norms(directions, 2)[:, None]
    member = np.arange(count) % clusters
    return scene.far(scene.distance * (1 - member / clusters / 2), along=directions[member])


def _both_sides(scene: Scene) -> Array:
    """Outliers at both ends of one line, evenly or with a single one at the other end."""
    index = np.arange(len(scene.victims))
    opposite = index % 2 == 1 if scene.rng.random() < 0.5 else index == 1
    return scene.far(_staggered(scene), along=np.outer(np.where(opposite, -1, 1), scene.direction))


def _decoys(scene: Scene) -> Array:
    """Balanced pairs make one axis the widest, and the one or two left over lie square to it."""
    index = np.arange(len(scene.victims))
    decoy = index < (len(index) - 1) // 2 * 2
    along = _along_axes(scene, (scene.rng.integers(scene.dim) + decoy) % scene.dim)
    lengths = scene.distance * np.where(decoy, (-1.0) ** index, 1 / 2)
    rows: Array = np.median(scene.table, axis=0) + along * lengths[:, None]
    return rows


def _last_column(scene: Scene) -> Array:
    """Clean rows but for the last feature and a label, where a fit to the first few is blind."""
    last = scene.dim - 1
    rows = scene.far(_staggered(scene), along=_along_axes(scene, np.full(len(scene.victims), last)))
    rows[:, :last] = scene.table[scene.victims, :last]
    return rows


REPLACING = (
    fixed("axes", _axes, "far", "scattered"),
    fixed("clusters", _clusters, "far"),
    fixed("both-sides", _both_sides, "far"),
    fixed("last-column", _last_column, "far"),
    fixed("decoys", _decoys, "unlabelled"),
)
