"""W-infinity attacks: every row moves a little."""

import math
from dataclasses import dataclass

import numpy as np

from robustcheck._attacks.attack import MOVE_ATTACKS, fixed
from robustcheck._losses.labels import Labels, ball_for
from robustcheck._measures.arithmetic import Array, norms, steepest
from robustcheck._measures.balls import WInf
from robustcheck._measures.coupling import pull_inside
from robustcheck._measures.sample import Sample, points, with_points


@dataclass(frozen=True)
class MoveScene:
    """What an attack that moves every row knows."""

    clean: Sample
    ball: WInf
    labels: Labels
    rng: np.random.Generator

    @property
    def table(self) -> Array:
        return points(self.clean)

    def corrupted(self, directions: Array) -> Sample:
        """Return the sample with each point moved in its direction to the edge of the ball."""
        return move_along(self.clean, directions, self.ball)


def _shift(scene: MoveScene) -> Array:
    return np.tile(scene.rng.normal(size=scene.table.shape[1]), (len(scene.table), 1))


def _across_the_boundary(scene: MoveScene) -> Array:
    return _uphill(scene.clean, scene.labels)


def _along_the_residual(scene: MoveScene) -> Array:
    """Hide each row's error, so that a wrong model looks better than it is."""
    return -_uphill(scene.clean, scene.labels)


def _shrink(scene: MoveScene) -> Array:
    """Pull the features inward and push the labels outward, which steepens a slope."""
    centred = scene.table - scene.table.mean(axis=0)
    centred[:, : scene.clean.dim] *= -1
    return centred


def _corners(scene: MoveScene) -> Array:
    return scene.rng.normal(size=scene.table.shape)


MOVING = (
    fixed("shift", _shift),
    fixed("across-the-boundary", _across_the_boundary),
    fixed("along-the-residual", _along_the_residual),
    fixed("shrink-features", _shrink),
    fixed("corners", _corners),
)


def moved_by(
    clean: Sample, attack: str, ball: WInf, labels: Labels, rng: np.random.Generator
) -> Sample:
    """Return `clean` with every row moved to the edge of `ball` by the named attack."""
    return next(MOVE_ATTACKS[attack].propose(MoveScene(clean, ball_for(ball, labels), labels, rng)))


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


def _uphill(clean: Sample, labels: Labels) -> Array:
    """Return, for each row, the direction in which a plain fit's loss grows."""
    centred: Array = clean.X - clean.X.mean(axis=0)
    if clean.y is None:
        return centred
    y = clean.y - clean.y.mean()
    coef = np.linalg.lstsq(centred, y, rcond=None)[0]
    wrong_way = clean.y if labels == "class" else np.where(y < centred @ coef, -1.0, 1.0)
    return np.outer(wrong_way, np.append(-coef, 1.0))
