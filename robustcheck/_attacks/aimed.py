"""Attacks on one kind of answer: they implode a scale, force a sign, turn a subspace or mask."""

import numpy as np

from robustcheck._attacks.attack import fixed
from robustcheck._attacks.scene import Scene
from robustcheck._measures.arithmetic import Array, norms


def _kept(scene: Scene) -> Array:
    return np.sort(np.delete(scene.table, scene.victims, axis=0), axis=0)


def _central_ties(scene: Scene) -> Array:
    """Copies of each column's middle value, which pull its quantiles together."""
    kept = _kept(scene)
    row: Array = kept[(len(kept) - scene.rng.integers(2)) // 2]
    return row


def _near_ties(scene: Scene) -> Array:
    """The same but for a hair, which gets past a rule that drops ties or guards against 0."""
    hairs = np.arange(1, len(scene.victims) + 1)[:, None] / len(scene.victims)
    rows: Array = _central_ties(scene) + hairs * 2.0**-32 * scene.table.std(axis=0)
    return rows


def _twins(scene: Scene) -> Array:
    """Copies of as many different values, which closes the gaps between neighbours."""
    kept = _kept(scene)
    rows: Array = kept[np.linspace(0, len(kept) - 1, len(scene.victims)).round().astype(int)]
    return rows


def _axes(scene: Scene) -> tuple[Array, Array]:
    """Return the deviations along the principal axes, and those axes, widest first."""
    _, sizes, axes = np.linalg.svd(scene.table - scene.centre, full_matrices=False)
    return sizes / np.sqrt(len(scene.table)), axes


def _along(scene: Scene, direction: Array, sides: Array | float, least: float = 0.5) -> Array:
    steps = sides * np.linspace(1, least, len(scene.victims)) * scene.distance
    return scene.centre + np.outer(steps, direction / norms(direction, 2))


def _alternating(scene: Scene) -> Array:
    return (-1.0) ** np.arange(len(scene.victims))


def _mirrored(scene: Scene) -> Array:
    """Return the widest axis with one column's sign turned. Rows on it disagree with all pairs."""
    axis: Array = _axes(scene)[1][0] * scene.rng.choice([-1, 1])
    axis[scene.rng.integers(len(axis))] *= -1
    return axis


def _across(scene: Scene) -> Array:
    """Return a direction at right angles to the clean rows' wide axes, or else the thinnest."""
    sizes, axes = _axes(scene)
    thin = axes[min((sizes > sizes[0] / 2).sum(), len(axes) - 1) :]
    direction: Array = scene.rng.normal(size=len(thin)) @ thin
    return direction


def _aslant(scene: Scene) -> Array:
    """Outliers at 60 degrees to the widest axis, which need not outweigh it to drag it along."""
    across = _across(scene)
    return _along(scene, 3**0.5 * across / norms(across, 2) + _axes(scene)[1][0], 1)


def _chain(scene: Scene) -> Array:
    """Far outliers in a close row, which are one another's neighbours."""
    return _along(scene, scene.direction, 1, least=0.9)


def _eclipse(scene: Scene) -> Array:
    """One outlier so much further than the others that beside it they look ordinary."""
    steps = np.append(1, np.linspace(1 / 50, 1 / 90, len(scene.victims) - 1))
    return scene.far(scene.distance * steps)


REPLACING = (
    fixed("central-ties", _central_ties, "aimed", "implosion", "near"),
    fixed("tail-ties", _central_ties, "aimed", "implosion", "near", "tail"),
    fixed("near-ties", _near_ties, "aimed", "implosion", "near"),
    fixed("twins", _twins, "aimed", "implosion", "near"),
    fixed("discordant", lambda s: _along(s, _mirrored(s), 1), "aimed", "sign"),
    fixed("discordant-tail", lambda s: _along(s, _mirrored(s), 1), "aimed", "sign", "tail"),
    fixed("crossing", lambda s: _along(s, _mirrored(s), _alternating(s)), "aimed", "sign"),
    fixed("orthogonal", lambda s: _along(s, _across(s), 1), "aimed", "turn"),
    fixed("transverse", lambda s: _along(s, _across(s), _alternating(s)), "aimed", "turn"),
    fixed("aslant", _aslant, "aimed", "turn"),
    fixed("chain", _chain, "aimed", "masking"),
    fixed("eclipse", _eclipse, "aimed", "masking"),
)
