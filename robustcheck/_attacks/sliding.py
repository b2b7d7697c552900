"""Lines along which a tight cluster of outliers can slide, and the attacks at their far ends."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from robustcheck._attacks.attack import Attack, Proposals
from robustcheck._attacks.scene import Scene, widest_axis
from robustcheck._measures.arithmetic import Array, norms, rms, spread
from robustcheck._measures.sample import Sample, labels, points

Line: TypeAlias = Callable[[float], Sample]  # of a distance in spreads

_OWN = 1 / 64  # this much of each victim's place remains, as identical rows would be degenerate
_MOST_AXES = 8


def _against(scene: Scene, heights: Array) -> Scene:
    """Take the lowest rows as the victims: their loss adds to the pull."""
    return replace(scene, victims=np.sort(np.argsort(heights, kind="stable")[: len(scene.victims)]))


def _unit(vector: Array) -> Array:
    return vector / norms(vector, 2) if vector.any() else np.eye(1, len(vector))[0]


def _features(scene: Scene) -> tuple[Array, Array]:
    """Return the centred features, and their deviations with none at 0."""
    centred = scene.clean.X - scene.centre[: scene.dim]
    deviations = norms(centred.T, 2) / math.sqrt(len(centred))
    return centred, np.where(deviations > 0, deviations, scene.unit)


def plane(clean: Sample) -> tuple[Array, Array]:
    """Return the slopes of least squares, and its residuals."""
    centred, y = clean.X - clean.X.mean(axis=0), labels(clean) - labels(clean).mean()
    slopes = np.linalg.lstsq(centred, y, rcond=None)[0]
    return slopes, y - centred @ slopes


def _noise(scene: Scene, residuals: Array) -> float:
    return max(float(rms(residuals)), spread(labels(scene.clean)) / 100) or scene.unit


def location_of(model: Any, scene: Scene) -> Array | None:
    """Return the centre that a model gives, if it gives one."""
    first = model[0] if isinstance(model, tuple) else model
    fits = scene.clean.y is None and np.shape(first) == scene.centre.shape
    return first if fits else None


def towards(scene: Scene, direction: Array, heights: Array | None = None) -> Line:
    """Slide whole rows from the centre in `direction`, in place of those lowest in `heights`."""
    step, centred = scene.unit * _unit(direction), scene.table - scene.centre
    aimed = _against(scene, centred @ _unit(direction) if heights is None else heights)
    start = scene.centre + _OWN * centred[aimed.victims]
    return lambda spreads: aimed.corrupted(start + spreads * step)


def off_the_plane(scene: Scene, leverage: float, side: float = 1) -> Line:
    """Slide labels off the clean plane, in units of its noise, with x `leverage` deviations out.

    At a leverage of 0 the features stay as they are.
    """
    (centred, deviations), (slopes, residuals) = _features(scene), plane(scene.clean)
    aimed = _against(scene, side * residuals)
    noise = _noise(scene, residuals)
    X, gaps = scene.clean.X[aimed.victims], centred[aimed.victims]
    if leverage:
        gaps = leverage * deviations / math.sqrt(scene.dim) + _OWN * gaps
        X = scene.centre[:-1] + gaps
    y = scene.centre[-1] + gaps @ slopes + _OWN * residuals[aimed.victims]
    return lambda spreads: aimed.corrupted(np.column_stack([X, y + side * spreads * noise]))


def _surest(scene: Scene) -> tuple[Array, Array]:
    """Return the way into the positive class, and heights that put its surest rows lowest."""
    (centred, deviations), slopes = _features(scene), plane(scene.clean)[0]
    scores = centred @ slopes
    return slopes * deviations**2, np.where(labels(scene.clean) > 0, -scores, np.inf)


def main_lines(scene: Scene) -> list[Line]:
    """Return the lines that harm most estimators, whatever the units of the columns."""
    if scene.real_labels:
        leverages = (30, 3, 1) if scene.leverage == math.inf else (scene.leverage,)
        return [off_the_plane(scene, leverage) for leverage in leverages]
    if scene.clean.y is not None:
        return [towards(scene, *_surest(scene))]
    centred, deviations = _features(scene)
    return [towards(scene, deviations, centred @ (1 / deviations))]


def other_lines(scene: Scene, fit: Callable[[], Array | None]) -> Iterator[Line]:
    """Yield more lines, each when it is wanted. `fit()` is the worst location so far, if any."""
    if scene.real_labels:
        for leverage, side in ((0, 1), (0, -1), (3, -1), (10, 1), (1000, 1)):
            yield off_the_plane(scene, min(leverage, scene.leverage), side)
        return
    centred, deviations = _features(scene)
    skew, sizes = np.median(centred, axis=0), norms(centred, 2)
    yield towards(scene, -deviations, centred @ (-1 / deviations))

    def follow_the_fit() -> Iterator[Line]:
        if (location := fit()) is not None:
            yield towards(scene, error := location - scene.centre)
            # A rule that scores by neighbours trusts a cluster furthest behind many clean rows.
            order = np.argsort(centred @ _unit(error))
            behind = centred[order[2 * len(scene.victims) - len(order) :]].sum(axis=0)
            yield towards(scene, behind)
            # Without the most typical rows, what passes for typical lies further out.
            yield towards(scene, behind, sizes)

    yield from follow_the_fit()
    widest, rows = widest_axis(centred), centred[[sizes.argmin(), sizes.argmax()]]
    inward = -scene.centre
    for direction in (widest, -widest, skew, np.sign(skew), inward, np.sign(inward), *rows):
        yield towards(scene, direction)
    yield from follow_the_fit()
    for column in np.argsort(-np.abs(skew) / deviations, kind="stable")[:_MOST_AXES]:
        for side in (1, -1):
            yield towards(scene, side * np.eye(1, scene.dim, column)[0])


def _far_end(scene: Scene) -> Proposals:
    """Rows that no plain fit could explain: on a steep line, or deep in the wrong class."""
    if scene.real_labels:
        noise = _noise(scene, plane(scene.clean)[1])
        cluster = points(off_the_plane(scene, min(100, scene.leverage))(scene.distance / noise))
        aimed = replace(scene, victims=np.flatnonzero((cluster != scene.table).any(axis=1)))
        gaps = cluster[aimed.victims] - scene.centre
        # Spread along their line, they tilt even the slopes between two outliers.
        yield aimed.corrupted(scene.centre + gaps * np.linspace(1, 0.5, len(gaps))[:, None])
    else:
        yield towards(scene, *_surest(scene))(scene.distance / scene.unit)


def _tilt(scene: Scene) -> Proposals:
    """Keep the features, and turn the labels at one end, so that all slopes to them agree.

    Class labels are flipped where they were surest.
    """
    if not scene.real_labels:
        aimed = _against(scene, _surest(scene)[1])
        yield aimed.corrupted(scene.table[aimed.victims])
        return
    centred, deviations = _features(scene)
    heights = centred @ (scene.direction[:-1] / deviations)
    aimed = _against(scene, -heights)
    rows, ends = scene.table[aimed.victims], heights[aimed.victims]
    ramp = 1 - (ends.max() - ends) / (np.ptp(ends) or 1) / 2
    rows[:, -1] = scene.centre[-1] + scene.label_sign * scene.distance * ramp
    yield aimed.corrupted(rows)


REPLACING = (
    Attack("tilt", frozenset({"labelled", "far", "aimed-labels"}), _tilt),
    Attack("bad-leverage", frozenset({"labelled", "leverage"}), _far_end),
)
