"""Whether some classifier gets a given set of rows right, however they move.

Ask for y_i (w.x_i + b) > t on those rows, and t >= m.w for every move m in the ball. By Gordan's
theorem either this has a solution, or a nonnegative combination of the constraints cancels. The
rows in that combination are a conflict: every classifier gets one of them wrong.
"""

import math

import numpy as np

from robustcheck._losses.optima import cones
from robustcheck._losses.optima.exact import EPS, relations
from robustcheck._losses.optima.frame import design, whiten
from robustcheck._measures.arithmetic import Array, dual, norms, steepest
from robustcheck._measures.balls import WInf
from robustcheck._measures.integers import integers
from robustcheck._measures.sample import Sample, labels

BUDGET = 1_000_000  # steps, not seconds, so that the answer is the same on a busy machine
_TIE = 1e-9  # a margin, in the frame, that is too thin to find in floats


class Separator:
    """Answers that question for one sample, and remembers the moves that mattered."""

    def __init__(self, sample: Sample, ball: WInf, intercept: bool) -> None:
        self.ball, self.dim = ball, sample.dim
        self.steps = 0  # the work done so far, in units of about a microsecond
        self.signed = labels(sample)[:, None] * design(sample.X, intercept)
        # Far rows count for less, or the frame would squeeze all the others together.
        middle = np.sort(sample.X, axis=0)[sample.rows // 2]
        sizes = norms(sample.X / 2 - middle / 2, math.inf)
        usual = np.sort(sizes)[sample.rows // 2] or sizes[sizes > 0].min(initial=math.inf)
        shrink = np.minimum(1, usual / sizes)
        near = self.signed * shrink[:, None]
        self.frame = whiten(near, np.full(sample.rows, 1 / sample.rows), ball.radius, self.dim)
        self.rows = np.column_stack([self.frame.rows(), -shrink])
        self.moves = np.concatenate([np.eye(self.dim), -np.eye(self.dim)])  # for radius 1

    def guess(self) -> Array:
        """Return the ridge classifier."""
        model: Array = self.frame.basis @ self.rows[:, :-1].mean(axis=0)
        return model

    def separate(self, kept: Array) -> tuple[Array | None, Array, bool]:
        """Return a classifier for the rows `kept`, or else a conflict and whether it is proved."""
        # A conflict in a slightly smaller ball has room to spare, and floats can confirm it.
        for shrink in (1 - 1e-5, 1.0) if self.ball.radius else (1.0,):
            z, mix, moves = self._closest(kept, shrink)
            if z is not None:
                return self.frame.basis @ z, kept[:0], True
            conflict = kept[mix > 0]
            if shrink < 1 and self._clear(conflict, mix[mix > 0] * -self.rows[conflict, -1]):
                return None, conflict, True
        proved = self._exact(conflict, moves)
        return None, conflict if proved is None else proved, proved is not None

    def _closest(self, kept: Array, shrink: float) -> tuple[Array | None, Array, Array]:
        """Return a classifier if one is found, the weights of the rows, and the moves in use.

        Nonnegative least squares finds the combination that comes closest to cancelling, and what
        is left of it is the classifier. Moves are added as they prove to be needed.
        """
        from scipy.optimize import nnls

        rows, penalty, order = self.rows[kept], self.frame.penalty, self.ball.norm
        count, moves = len(kept), self.moves
        target = np.append(np.zeros(rows.shape[1]), 1.0)
        for _ in range(20 + 10 * self.dim):
            system = np.zeros((len(target), count + len(moves)))
            system[:-1, :count], system[-1, :count] = rows.T, 1
            system[:-2, count:], system[-2, count:] = -shrink * (moves @ penalty).T, 1
            self.steps += 50 + system.size * len(system) // 200
            try:
                mix, distance = nnls(system, target, maxiter=30 * len(system))
            except (RuntimeError, ValueError):  # it cycled, or the frame overflowed
                return None, np.ones(count), moves[:0]
            if distance < _TIE:
                break
            z = system[:-2] @ mix
            margin = (rows[:, :-1] @ z / -rows[:, -1]).min()
            move = steepest(penalty @ z, order)
            reach = move @ penalty @ z
            if margin - reach > distance**2 / 16:
                return z, mix[:count], moves[:0]
            if margin > shrink * reach + distance**2 / 8:
                break  # the rows survive only the smaller ball
            if order not in (1, math.inf):
                move *= 1 - 4 * (self.dim + 4) * EPS  # inside the ball despite rounding
            moves = np.concatenate([moves, move[None]])
        used = np.flatnonzero(mix[count:])
        self.moves = np.concatenate([self.moves, moves[used[used >= len(self.moves)]]])
        return None, mix[:count], moves[used]

    def _clear(self, conflict: Array, mix: Array) -> bool:
        """Return whether the mean of y x under `mix` lies in the ball, rounding allowed for."""
        points = self.signed[conflict, : self.dim]
        if self.signed.shape[1] > self.dim:
            # The intercept cancels when the classes weigh the same, and so does any offset.
            y = self.signed[conflict, -1]
            if y.min() == y.max():
                return False
            mix = mix / np.where(y > 0, mix @ (y > 0), mix @ (y < 0))
            points = points - np.outer(y * y[0], points[0])
        mix = mix / mix.sum()
        rounding = 4 * (len(mix) + self.dim + 4) * EPS * (mix @ np.abs(points))
        return bool(norms(np.abs(mix @ points) + rounding, self.ball.norm) < self.ball.radius)

    def _exact(self, conflict: Array, moves: Array) -> Array | None:
        """Return the rows of a combination that cancels in integers, if there is one."""
        system = np.zeros((len(conflict) + len(moves), self.signed.shape[1] + 1))
        system[: len(conflict), :-1], system[: len(conflict), -1] = self.signed[conflict], -1
        system[len(conflict) :, : self.dim] = -self.ball.radius * moves
        system[len(conflict) :, -1] = 1
        work = system.size * len(system) * (8 + len(system)) // 16
        self.steps += work
        if not 0 < work < BUDGET:
            return None
        for mix in relations(integers(system)[0].tolist()):
            if min(mix) >= 0:
                rows: Array = conflict[[weight > 0 for weight in mix[: len(conflict)]]]
                return rows
        return None

    def widest(self, kept: Array) -> Array:
        """Return the classifier of widest margin on `kept`: least ||w||_q* for scores >= 1."""
        import clarabel

        rows, coef = self.rows[kept], self.frame.basis[: self.dim]
        size = coef.shape[1]
        V, T, norm_cones = cones.norm_cone(self.dim, dual(self.ball.norm))
        A = np.zeros((len(rows) + len(V), size + T.shape[1]))
        A[:, :size] = -np.concatenate([rows[:, :-1], V @ coef / (np.abs(coef).max() or 1)])
        A[len(rows) :, size:] = -T
        linear = np.eye(A.shape[1])[size]
        b = np.append(rows[:, -1], np.zeros(len(V)))
        x, _ = cones.solve(
            0 * linear, linear, A, b, [clarabel.NonnegativeConeT(len(rows)), *norm_cones]
        )
        model: Array = self.frame.basis @ x[:size]
        return model
