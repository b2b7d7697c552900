"""An attack on rules that treat each column alone, whose error levels off and never drops."""

from collections.abc import Generator

import numpy as np

from robustcheck._attacks.attack import Attack, Feedback, Proposals
from robustcheck._attacks.scene import Scene
from robustcheck._attacks.sliding import location_of, towards
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import Sample

_MOST_FLIPS = 6


def _at_corner(scene: Scene, sides: Array, heights: Array) -> Sample:
    return towards(scene, sides, heights)(scene.distance / scene.unit)


def _best_victims(scene: Scene, sides: Array) -> Generator[Sample, Feedback, Feedback]:
    """Send outliers to one corner, in place of the rows that hold the fit back most."""
    gaps, count = (scene.table - scene.centre) * sides, len(scene.victims)
    best = yield _at_corner(scene, sides, gaps.sum(axis=1))
    ordered = np.sort(gaps, axis=0)
    for by_rank in (False, True):
        if (location := location_of(best.model, scene)) is None:
            break
        error = (location - scene.centre) * sides
        # A row pulls on a trimmed mean by its clipped value, and on a quantile by its side alone.
        pulls = gaps >= error if by_rank else gaps.clip(ordered[count], None)
        rival = yield _at_corner(scene, sides, pulls @ np.abs(error))
        best = max(best, rival, key=lambda each: each.ratio)
    return best


def _worst_corner(scene: Scene) -> Proposals:
    """Find each column's worse side, and then try the other side where that was a close call."""
    if scene.dim == 1:
        return
    errors = []
    for side in (1, -1):
        feedback = yield scene.corrupted(scene.centre + side * scene.distance / scene.dim**0.5)
        if (location := location_of(feedback.model, scene)) is None:
            return
        errors.append((location - scene.centre) ** 2)
    lead = errors[0] - errors[1]
    if not lead.any():  # it rejects far rows
        return
    sides = np.where(lead < 0, -1.0, 1.0)
    best = yield from _best_victims(scene, sides)
    for column in np.argsort(np.abs(lead), kind="stable")[:_MOST_FLIPS]:
        flipped = np.where(np.arange(scene.dim) == column, -sides, sides)
        if (rival := (yield from _best_victims(scene, flipped))).ratio > best.ratio:
            best, sides = rival, flipped


REPLACING = (Attack("worst-corner", frozenset({"adaptive", "unlabelled"}), _worst_corner),)
