"""W-infinity attacks: every row moves a little."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from robustcheck._losses.robust import task_ball
from robustcheck._measures.arithmetic import Array, norms, steepest
from robustcheck._measures.balls import WInf
from robustcheck._measures.coupling import pull_inside
from robustcheck._measures.sample import Sample, points, with_points


@dataclass(frozen=True)
class _Scene:
    table: Array  # the clean points
    dim: int
    uphill: Array  # for each row, the direction in which a plain fit's loss grows
    rng: np.random.Generator


def _shift(scene: _Scene) -> Array:
    return np.tile(scene.rng.normal(size=scene.table.shape[1]), (len(scene.table), 1))


def _across_the_boundary(scene: _Scene) -> Array:
    return scene.uphill


def _along_the_residual(scene: _Scene) -> Array:
    """Hide each row's error, so that a wrong model looks better than it is."""
    return -scene.uphill


def _shrink(scene: _Scene) -> Array:
    """Pull the features inward and push the labels outward, which steepens a slope."""
    centred = scene.table - scene.table.mean(axis=0)
    centred[:, : scene.dim] *= -1
    return centred


def _corners(scene: _Scene) -> Array:
    return scene.rng.normal(size=scene.table.shape)


MOVE_ATTACKS: dict[str, Callable[[_Scene], Array]] = {
    "shift": _shift,
    "across-the-boundary": _across_the_boundary,
    "along-the-residual": _along_the_residual,
    "shrink-features": _shrink,
    "corners": _corners,
}


def move_rows(
    clean: Sample, attack: str, ball: WInf, task: str, rng: np.random.Generator
) -> Sample:
    """Return `clean` with every row moved to the edge of `ball` by the named attack."""
    scene = _Scene(points(clean), clean.dim, _uphill(clean, task), rng)
    return move_along(clean, MOVE_ATTACKS[attack](scene), task_ball(ball, task))


def move_along(clean: Sample, directions: Array, ball: WInf) -> Sample:
    """Move each point as far in its direction as `ball` allows, exactly."""
    step = np.zeros_like(directions)
    shared = directions.shape[1] if ball.moves == "joint" else clean.dim
    step[:, :shared] = steepest(directions[:, :shared], ball.norm)
    if ball.moves == "separate":
        step[:, shared:] = np.sign(directions[:, shared:])
    step *= ball.radius * (norms(directions, math.inf) > 0)[:, None]
    # Steps on a binary grid add to our clean data exactly.
    grid = math.ldexp(1, math.frexp(ball.radius)[1] - 10)
    moved = with_points(clean, points(clean) + np.trunc(step / grid) * grid)
    return pull_inside(clean, moved, ball)


def _uphill(clean: Sample, task: str) -> Array:
    centred: Array = clean.X - clean.X.mean(axis=0)
    if clean.y is None:
        return centred
    y = clean.y - clean.y.mean()
    coef = np.linalg.lstsq(centred, y, rcond=None)[0]
    wrong_way = clean.y if task == "classification" else np.where(y < centred @ coef, -1.0, 1.0)
    return np.outer(wrong_way, np.append(-coef, 1.0))
