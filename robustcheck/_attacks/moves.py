"""W-infinity attacks: every row moves a little."""

import math
from dataclasses import dataclass

import numpy as np

from robustcheck._attacks.attack import MOVE_ATTACKS, Attack, Proposals, fixed
from robustcheck._attacks.sliding import plane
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


def _against_the_fit(scene: MoveScene) -> Proposals:
    """Move each row to where the last fit does worst, and then so as to add to that fit's error."""
    feedback = yield scene.corrupted(_shift(scene))
    for aim in (_uphill, _further_off, _further_off):
        model = feedback.model
        coef = model[0] if isinstance(model, tuple) else model
        if np.shape(coef) != (scene.clean.dim,):
            return
        with np.errstate(all="ignore"):
            directions = aim(scene.clean, scene.labels, coef)
        if not np.isfinite(directions).all():
            return
        feedback = yield scene.corrupted(directions)


MOVING = (
    fixed("shift", _shift),
    fixed("across-the-boundary", _across_the_boundary),
    fixed("along-the-residual", _along_the_residual),
    fixed("shrink-features", _shrink),
    fixed("corners", _corners),
    Attack("against-the-fit", frozenset({"adaptive"}), _against_the_fit),
)


def moving(
    clean: Sample, attack: str, ball: WInf, labels: Labels, rng: np.random.Generator
) -> Proposals:
    """Yield `clean` with every row moved to the edge of `ball`, as the named attack proposes."""
    return MOVE_ATTACKS[attack].propose(MoveScene(clean, ball_for(ball, labels), labels, rng))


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


def _uphill(clean: Sample, labels: Labels, coef: Array | None = None) -> Array:
    """Return, for each row, the direction in which the loss of `coef`, or a plain fit, grows."""
    centred: Array = clean.X - clean.X.mean(axis=0)
    if clean.y is None:
        return centred if coef is None else clean.X - coef
    coef = plane(clean)[0] if coef is None else coef
    below = clean.y - clean.y.mean() < centred @ coef
    wrong_way = clean.y if labels == "class" else np.where(below, -1.0, 1.0)
    return np.outer(wrong_way, np.append(-coef, 1.0))


def _further_off(clean: Sample, labels: Labels, coef: Array) -> Array:
    """Return the directions that take a plain fit the way that `coef` already differs from it.

    With that difference d, slopes w and residuals r, the influence of a row (x, y) on least squares
    grows fastest along (r d - (x.d) w, x.d).
    """
    if clean.y is None:
        return np.tile(coef - clean.X.mean(axis=0), (clean.rows, 1))
    slopes, residuals = plane(clean)
    if labels == "class":  # a classifier's length means nothing
        coef = coef * norms(slopes, 2) / (norms(coef, 2) or 1)
    along = (clean.X - clean.X.mean(axis=0)) @ (coef - slopes)
    return np.column_stack([np.outer(residuals, coef - slopes) - np.outer(along, slopes), along])
