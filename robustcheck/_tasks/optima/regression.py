"""The regression with the least robust squared loss."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from robustcheck._measures.arithmetic import Array, dual, norms
from robustcheck._measures.balls import WInf
from robustcheck._measures.sample import Sample, labels, masses
from robustcheck._tasks import regression
from robustcheck._tasks.model import Optimum
from robustcheck._tasks.optima.exact import EPS, integers, product, relations, shaved
from robustcheck._tasks.optima.frame import design, whiten
from robustcheck._tasks.optima.program import Program, Solution, by_clarabel, dual_bound

_GAP = 2e-8  # the relative gap at which no further solver is tried
_EXACT_WORK = 3_000_000  # the most integer products spent on exact least squares


def best_regression(sample: Sample, ball: WInf, intercept: bool) -> Optimum:
    """Minimise E (|y - w.x - b| + d N(w))^2, in the frame of the data and from the ridge fit."""
    dim, weights = sample.dim, sample.weights
    table = design(sample.X, intercept)
    frame = whiten(table, weights, ball.radius, dim)
    best = start = frame.basis @ frame.pull(weights * labels(sample))
    y, scale, error = _evaluate(sample, table, start, ball)
    lower, upper = 0.0, scale + error
    if 0 < upper < math.inf:
        B, c = frame.penalty, ball.radius * start[:dim]
        if ball.moves == "joint":
            B, c = np.concatenate([B, np.zeros_like(B[:1])]), np.append(c, ball.radius)
        floor = ball.radius * (ball.moves == "separate")
        scale = upper
        program = Program(frame, weights, y / scale, B, c / scale, dual(ball.norm), floor / scale)
        # The optimum has ||z|| of order 1, and rounding changes its loss by no more than this.
        slack = error + 4 * dim * frame.error * scale
        for solution in _solutions(program, ball.radius):
            lower = max(lower, scale * dual_bound(program, solution) - slack)
            found = start + frame.basis @ (scale * solution.z)
            if (value := sum(_evaluate(sample, table, found, ball)[1:])) < upper:
                best, upper = found, value
            if lower >= upper * (1 - _GAP / 2):
                break
    lower = shaved(lower * lower, sample.rows + dim)
    if frame.basis.shape[1] < table.shape[1]:
        # The dual bound knows nothing of the directions that the frame left out.
        lower = _least_squares(sample, table)
    upper *= upper
    return Optimum(best[:dim], float(best[dim:].sum()), min(lower, upper), upper)


def _solutions(program: Program, radius: float) -> Iterator[Solution]:
    if radius == 0:
        z = program.frame.pull(program.weights * program.y)
        residuals = program.y - program.frame.scores(z)
        yield Solution(z, residuals, np.abs(residuals), 0 * program.c)
    else:
        yield by_clarabel(program)


def _evaluate(sample: Sample, table: Array, model: Array, ball: WInf) -> tuple[Array, float, float]:
    """Return the residuals, the square root of the robust loss, and a bound on its rounding."""
    y, roots = labels(sample), np.sqrt(sample.weights)
    reach = regression.reach(model[: sample.dim], ball)
    residuals = y - table @ model
    size = np.sqrt(np.einsum("ij,ij,i->j", table, table, sample.weights)) @ np.abs(model)
    error = (len(model) + 1) * EPS * size
    root = norms(roots * (np.abs(residuals) + reach), 2)
    if not error < 1e-11 * root:
        exact, errors = product(np.column_stack([table, y]), np.append(-model, 1)[:, None])
        residuals, error = exact[:, 0], norms(roots * errors[:, 0], 2)
        root = norms(roots * (np.abs(residuals) + reach), 2)
    return residuals, float(root), float(error)


def _least_squares(sample: Sample, table: Array) -> float:
    """Return the least plain loss, found in integers, or 0 if that would take too long."""
    rows, size = table.shape
    if rows * size**2 + size**4 > _EXACT_WORK:
        return 0.0
    y, weights = labels(sample), np.array(integers(masses(sample)), dtype=object)
    *whole, unit = integers(np.append(y, 1.0))
    columns = np.array([*map(integers, table.T), whole], dtype=object)
    gram = (columns[:-1] * weights) @ columns.T
    # The last relation solves the normal equations.
    solution = np.array(relations(gram.T.tolist())[-1], dtype=object)
    total = Fraction(
        weights @ (solution @ columns) ** 2, weights.sum() * (unit * solution[-1]) ** 2
    )
    return shaved(float(min(total, Fraction(np.finfo(float).max))), 0)
