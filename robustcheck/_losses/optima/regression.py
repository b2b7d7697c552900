"""The regression with the least robust squared loss."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from robustcheck._losses import regression
from robustcheck._losses.model import Optimum
from robustcheck._losses.optima.exact import EPS, GAP, product, relations, shaved
from robustcheck._losses.optima.frame import Frame, design, whiten
from robustcheck._losses.optima.interior import ORDERS
from robustcheck._losses.optima.program import Program, Solution, by_clarabel, dual_bound
from robustcheck._losses.optima.screening import by_screening
from robustcheck._measures.arithmetic import Array, dual, norms
from robustcheck._measures.balls import WInf
from robustcheck._measures.integers import integers
from robustcheck._measures.limits import require_at_most, require_columns
from robustcheck._measures.sample import Sample, labels, masses

_TINY, _SMALL = 300, 100_000  # table entries up to which Clarabel is fastest, and is affordable
_EXACT_WORK = 3_000_000  # the most integer products spent on exact least squares
_MAX_COLUMNS, _MAX_PLAIN_COLUMNS = 8000, 15_000  # the second is for a radius of 0
_MAX_CONE_WORK = 10**10


def best_regression(sample: Sample, ball: WInf, intercept: bool) -> Optimum:
    """Minimise E (|y - w.x - b| + d N(w))^2, in the frame of the data and from the ridge fit."""
    _require_affordable(sample, ball)
    dim, weights = sample.dim, sample.weights
    table = design(sample.X, intercept)
    frame = whiten(table, weights, ball.radius, dim)
    judge = _Judge(sample, ball, table, frame)
    best = start = judge.ridge()
    lower = 0.0
    if 0 < (scale := start.upper) < math.inf:
        B, c = frame.penalty, ball.radius * start.model[:dim]
        if ball.moves == "joint":
            B, c = (
                np.concatenate([B, np.zeros((1, B.shape[1]))]),
                np.concatenate([c, [ball.radius]]),
            )
        floor = ball.radius * (ball.moves == "separate")
        y = start.residuals / scale
        program = Program(frame, weights, y, B, c / scale, dual(ball.norm), floor / scale)
        # The optimum has ||z|| <= 2 sqrt(dim), so rounding changes its loss by at most this.
        slack = start.error + 2 * math.sqrt(dim) * frame.error * scale
        for solution in _solutions(program, ball.radius):
            lower = max(lower, scale * dual_bound(program, solution) - slack)
            found = judge.fit(start.model + frame.basis @ (scale * solution.z))
            if lower < found.upper * (1 - GAP / 2) and table.size <= _SMALL:
                found = judge.nudge(found)
            best = found if found.upper < best.upper else best
            if lower >= best.upper * (1 - GAP / 2):
                break
    lower, upper = shaved(lower * lower, sample.rows + dim), best.upper * best.upper
    if frame.basis.shape[1] < table.shape[1]:
        # The dual bound knows nothing of the directions that the frame left out.
        lower = _least_squares(sample, table)
    return Optimum(best.model[:dim], float(best.model[dim:].sum()), min(lower, upper), upper)


def _require_affordable(sample: Sample, ball: WInf) -> None:
    require_columns(_MAX_COLUMNS if ball.radius else _MAX_PLAIN_COLUMNS, sample.dim, of="sample")
    if ball.radius and ball.norm not in ORDERS:  # only Clarabel solves these
        require_at_most(
            _MAX_CONE_WORK,
            (sample.rows + sample.dim) * sample.dim**2,
            "(rows + columns) * columns^2",
            of=f"sample with norm={ball.norm:g}",
            advice="use the norm 1, 2 or inf, or pass a subsample",
        )


def _solutions(program: Program, radius: float) -> Iterator[Solution]:
    """Yield ever slower attempts."""
    entries = len(program.y) * program.B.shape[1]
    if radius == 0:
        z = program.frame.pull(program.weights * program.y)
        residuals = program.y - program.frame.scores(z)
        yield Solution(z, residuals, np.abs(residuals), 0 * program.c)
    elif program.order not in ORDERS:
        yield by_clarabel(program)
    elif entries <= _TINY:
        yield by_clarabel(program, hasty=True)
        yield by_clarabel(program)
        yield by_screening(program)
    else:
        yield by_screening(program)
        if entries <= _SMALL:
            yield by_clarabel(program)


@dataclass(frozen=True, eq=False)
class _Fit:
    model: Array  # w, followed by b if there is one
    residuals: Array
    reach: float
    error: float  # bounds the root mean square rounding of the residuals
    upper: float  # bounds the square root of the robust loss


@dataclass(frozen=True, eq=False)
class _Judge:
    """Evaluates float64 models on the data as given."""

    sample: Sample
    ball: WInf
    table: Array
    frame: Frame

    def fit(self, model: Array) -> _Fit:
        """Evaluate the formula of `regression.loss`, with more bits if the residuals cancel."""
        y, weights = labels(self.sample), self.sample.weights
        reach = regression.largest_change(model[: self.sample.dim], self.ball)
        residuals = y - self.table @ model
        error = (len(model) + 1) * EPS * float(self.frame.lengths @ np.abs(model))
        root = _root_mean_square(np.abs(residuals) + reach, weights)
        if not error < 1e-11 * root:
            exact, errors = product(np.column_stack([self.table, y]), np.append(-model, 1)[:, None])
            residuals, error = exact[:, 0], _root_mean_square(errors[:, 0], weights)
            root = _root_mean_square(np.abs(residuals) + reach, weights)
        upper = root + error
        return _Fit(model, residuals, reach, error, upper if upper < math.inf else math.inf)

    def ridge(self) -> _Fit:
        """Return the ridge fit, refined for as long as rounding can have spoilt it."""
        frame, dim = self.frame, self.sample.dim
        model, residuals = np.zeros(self.table.shape[1]), labels(self.sample)
        for _ in range(5):
            z = frame.pull(self.sample.weights * residuals)
            z -= self.ball.radius * model[:dim] @ frame.penalty
            found = self.fit(model + frame.basis @ z)
            if found.upper == math.inf:
                return self.fit(model)
            if EPS * frame.lengths @ np.abs(frame.basis) @ np.abs(z) < 1e-4 * found.upper:
                break
            model, residuals = found.model, found.residuals
        return found

    def nudge(self, fit: _Fit) -> _Fit:
        """Return the best of some neighbouring floats.

        On data far from the origin, rounding one coefficient shifts the residuals visibly. Among
        many ways to round them all, there is one in which the shifts nearly cancel.
        """
        rng = np.random.default_rng(0)
        for spread in np.array([4, 2, 1]) * max(0.5, 8 / len(fit.model) ** 2):
            units = np.rint(spread * rng.normal(size=(256, len(fit.model))))
            models = fit.model + units * np.spacing(fit.model)
            worst = np.abs(fit.residuals - (models - fit.model) @ self.table.T) + fit.reach
            found = self.fit(models[(worst**2 @ self.sample.weights).argmin()])
            fit = found if found.upper < fit.upper else fit
        return fit


def _root_mean_square(values: Array, weights: Array) -> float:
    root = math.sqrt((weights * values) @ values)
    # Outside this range, squares may have overflowed or lost their digits.
    return root if 1e-100 < root < 1e100 else float(norms(np.sqrt(weights) * values, 2))


def _least_squares(sample: Sample, table: Array) -> float:
    """Return the least plain loss, found in integers, or 0 if that would take too long."""
    rows, size = table.shape
    if rows * size**2 + size**4 > _EXACT_WORK:
        return 0.0
    weights = integers(masses(sample))[0]
    y, exponent = integers(labels(sample))
    columns = np.array([*(integers(column)[0] for column in table.T), y])
    gram = (columns[:-1] * weights) @ columns.T
    # The last relation solves the normal equations.
    solution = np.array(relations(gram.T.tolist())[-1], dtype=object)
    total = Fraction(weights @ (solution @ columns) ** 2, weights.sum() * solution[-1] ** 2)
    total *= Fraction(4) ** exponent
    return shaved(float(min(total, Fraction(np.finfo(float).max))), 0)
