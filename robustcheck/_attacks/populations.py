"""Independent rows from a corrupted population.

Each row is moved, and then replaced, by a rule that looks at that row and the population only.
So the corrupted rows are independent draws from one fixed law, as Definition 2 requires.
"""

import math

import numpy as np

from robustcheck._arguments import InvalidArgument, integer, one_of, share, show
from robustcheck._losses.labels import ball_for
from robustcheck._losses.robust import LOSSES
from robustcheck._measures.arithmetic import Array, norms, steepest
from robustcheck._measures.balls import WInf
from robustcheck._measures.coupling import pull_inside
from robustcheck._measures.populations import (
    FiniteMean,
    GaussianHalfspace,
    GaussianMean,
    GaussianRegression,
    Population,
    across,
    halfspace_labels,
    unit,
)
from robustcheck._measures.sample import Sample, labels, points, with_points

# Both tables go by the kind of labels.
# tilt: make a wrong direction look predictive. worst: raise the loss of the true model.
# shift: move every row the same way. shrink: move the features towards their centre.
MOVES = {
    "none": ("shift", "worst", "shrink", "none"),
    "real": ("tilt", "worst", "shift", "shrink", "none"),
    "class": ("tilt", "worst", "shift", "none"),
}
# far, leverage: a cluster 100 standard deviations out. near: the same at 5. remote: at 100,000.
# band: rows that hide just behind the true boundary. labels: wrong labels on ordinary features.
# features: far features with ordinary labels, which flatten a slope.
REPLACEMENTS = {
    "none": ("far", "near", "remote"),
    "real": ("leverage", "near", "remote", "labels", "features"),
    "class": ("leverage", "near", "remote", "band", "labels"),
}
_DISTANCES = {"near": 5.0, "remote": 1e5}
_FAR = 100.0


def draw(
    population: Population,
    rows: int,
    rng: np.random.Generator,
    *,
    ball: WInf,
    fraction: float,
    move: str,
    replace: str,
) -> tuple[Sample, Sample]:
    """Return `rows` clean rows, and the same rows corrupted.

    Every row moves within `ball`, and is then replaced with probability `fraction`. The law of
    the result is within that total variation of a law in the ball, though one sample may hold
    more or fewer outliers. `move` and `replace` are names from `MOVES` and `REPLACEMENTS`.

    >>> law, rng = FiniteMean([0.0]), np.random.default_rng(0)
    >>> _, seen = draw(law, 2, rng, ball=WInf(0.5), fraction=0, move="shift", replace="far")
    >>> seen.X.round(6).ravel()
    array([0.5, 0.5])
    """
    integer("rows", rows, at_least=1)
    if not isinstance(ball, WInf):
        raise InvalidArgument(f"ball={show(ball)} must be WInf(radius); for TV use fraction.")
    share("fraction", fraction)
    kind = LOSSES[population.task].labels
    one_of("move", move, MOVES[kind])
    one_of("replace", replace, REPLACEMENTS[kind])
    ball = ball_for(ball, kind)
    clean = _clean_rows(population, rows, rng)
    # Stopping just short of the edge spares nearly every row the exact test of membership.
    steps = ball.radius * (1 - 2**-30) * _steps(population, clean, ball, move)
    moved = pull_inside(clean, with_points(clean, points(clean) + steps), ball)
    replaced = rng.random((rows, 1)) < fraction
    table = np.where(replaced, _outliers(population, clean, replace), points(moved))
    return clean, with_points(clean, table)


def _clean_rows(population: Population, rows: int, rng: np.random.Generator) -> Sample:
    if isinstance(population, FiniteMean):
        atoms = population.atoms
        return Sample(rng.choice(atoms.X, size=rows, p=atoms.weights))
    X = rng.standard_normal((rows, population.dim))
    match population:
        case GaussianMean():
            return Sample(X * population.sigma + population.mean)
        case GaussianRegression():
            return Sample(X, X @ population.coef + rng.normal(0, population.sigma, rows))
        case GaussianHalfspace():
            y = halfspace_labels(population, X @ unit(population.direction))
            return Sample(X, np.where(rng.random(rows) < population.noise, -y, y))


def _moments(population: GaussianMean | FiniteMean) -> tuple[Array, float]:
    """Return the mean and the largest standard deviation of a column, or 1 for a point mass."""
    if isinstance(population, GaussianMean):
        return np.array(population.mean), float(np.max(population.sigma))
    atoms = population.atoms
    centre = atoms.weights @ atoms.X
    return centre, float(norms((atoms.X - centre).T * np.sqrt(atoms.weights), 2).max()) or 1.0


def _steps(population: Population, clean: Sample, ball: WInf, move: str) -> Array:
    """Return the move of each row, laid out as by `points`, for a ball of radius 1."""
    X, order = clean.X, ball.norm
    if move == "none":
        return np.zeros(1)
    if isinstance(population, GaussianMean | FiniteMean):
        gaps = X - _moments(population)[0]
        return steepest({"shift": np.ones(clean.dim), "worst": gaps, "shrink": -gaps}[move], order)
    y = labels(clean)
    if isinstance(population, GaussianHalfspace):
        truth = unit(population.direction)
        step = np.append(steepest(across(truth) - truth if move == "tilt" else -truth, order), 0)
        return step if move == "shift" else np.outer(y, step)
    truth = np.array(population.coef)
    # The step that most raises the residual y - coef.x.
    if ball.moves == "joint":
        step = steepest(np.append(-truth, 1), order)
    else:
        step = np.append(steepest(-truth, order), ball.moves == "separate")
    signs = {
        "tilt": X @ (across(unit(truth)) - unit(truth)),
        "worst": y - X @ truth,
        "shift": np.ones(clean.rows),
        "shrink": X @ truth,
    }[move]
    return np.outer(np.sign(signs), step)


def _outliers(population: Population, clean: Sample, replace: str) -> Array:
    """Return what each row would be replaced by, laid out as by `points`."""
    distance = _DISTANCES.get(replace, _FAR)
    if isinstance(population, GaussianMean | FiniteMean):
        centre, spread = _moments(population)
        return centre + distance * spread / math.sqrt(clean.dim)
    X, y = clean.X, labels(clean)
    truth = unit(
        population.direction if isinstance(population, GaussianHalfspace) else population.coef
    )
    side = across(truth)
    if isinstance(population, GaussianRegression) and replace != "features":
        y = np.where(y < 0, -distance, distance) * (
            math.hypot(*population.coef, population.sigma) or 1
        )
    if replace == "labels":
        return np.column_stack([X, -y])
    # Each outlier is mirrored by its label, so that an intercept cannot absorb the cluster.
    if replace == "band":
        X = X - np.outer(X @ truth, truth) + np.outer(y, 2 * side - 0.05 * truth)
    else:
        X = np.outer(np.sign(y), distance * unit(side - truth))
    return np.column_stack([X, y])
