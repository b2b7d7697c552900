"""The linear classifier with the least robust 0/1 loss.

The rows that a classifier gets wrong meet every conflict. So the lightest set of rows that meets
the conflicts known so far bounds the minimum from below. If the other rows can be separated it is
the minimum, and otherwise they yield new conflicts.
"""

import heapq
import math

import numpy as np

from robustcheck._losses import classification
from robustcheck._losses.model import Model, Optimum
from robustcheck._losses.optima.separation import BUDGET, Separator
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.balls import WInf
from robustcheck._measures.integers import integers
from robustcheck._measures.limits import require_columns
from robustcheck._measures.sample import Sample, labels, masses

Rows = frozenset[int]

_MAX_COLUMNS = 4000


def best_classifier(sample: Sample, ball: WInf, intercept: bool) -> Optimum:
    """Minimise P[y (w.x + b) <= d ||w||_q*], or bound the minimum once the budget is spent."""
    require_columns(_MAX_COLUMNS, sample.dim, of="sample")
    search = _Search(sample, ball, intercept)
    lower = search.run()
    if len(set(labels(sample)[search.right])) > intercept:
        search.offer(search.separator.widest(np.flatnonzero(search.right)), ties=True)
    total, model = sum(search.weights), search.best
    return Optimum(model.coef, model.intercept or 0.0, lower / total, search.upper / total)


class _Search:
    """Best-first branch and bound over the rows to give up. Weights are exact integers."""

    def __init__(self, sample: Sample, ball: WInf, intercept: bool) -> None:
        self.sample, self.ball = sample, ball
        self.weights: list[int] = integers(masses(sample))[0].tolist()
        self.separator = Separator(sample, ball, intercept)
        self.conflicts: list[Rows] = []
        self.upper = sum(self.weights)
        self.best, self.right = Model(np.zeros(sample.dim)), np.zeros(sample.rows, dtype=bool)
        for constant in (1.0, -1.0) if intercept else ():
            self.offer(np.append(np.zeros(sample.dim), constant))
        self.offer(self.separator.guess())

    def offer(self, vector: Array, *, ties: bool = False) -> None:
        """Keep the classifier (w, b) if it is the best so far."""
        if not np.isfinite(vector).all():
            return
        model = Model(vector[: self.sample.dim], float(vector[self.sample.dim :].sum()))
        wrong = classification.errors(self.sample, model, self.ball)
        weight = sum(self.weights[row] for row in np.flatnonzero(wrong).tolist())
        self.separator.steps += 50 + self.sample.rows // 10
        if weight < self.upper + ties:
            self.best, self.right, self.upper = model, ~wrong, weight

    def run(self) -> int:
        """Search until the best classifier is proved optimal, and return the lower bound."""
        queue: list[tuple[int, int, Rows, Rows]] = [(0, 0, Rows(), Rows())]
        proved, count = self.upper, 0
        while queue and queue[0][0] < self.upper and self.separator.steps < BUDGET:
            promised, _, dropped, kept = heapq.heappop(queue)
            bound, choices = self._bound(dropped, kept)
            if bound > promised:
                branches = [(dropped, kept)]
            elif choices:
                # Each branch drops one row of a conflict and keeps those before it.
                branches = [
                    (dropped | {row}, kept.union(choices[:i])) for i, row in enumerate(choices)
                ]
            else:
                known = len(self.conflicts)
                if not self._peel(dropped):
                    proved = min(proved, promised)
                branches = [(dropped, kept)] if len(self.conflicts) > known else []
            for branch in branches if bound < self.upper else ():
                count -= 1  # among equal bounds, the newest first
                heapq.heappush(queue, (max(promised, int(bound)), count, *branch))
        return min(proved, self.upper, *(node[0] for node in queue[:1]))

    def _bound(self, dropped: Rows, kept: Rows) -> tuple[float, list[int]]:
        """Return the least weight lost in a branch, and its smallest conflict that is still open.

        Each open conflict costs its lightest row, and that much is taken off all its rows.
        """
        unmet = sorted(
            (rows - kept for rows in self.conflicts if dropped.isdisjoint(rows)), key=len
        )
        self.separator.steps += 5 + len(self.conflicts) // 10 + len(unmet)
        if unmet and not unmet[0]:
            return math.inf, []
        left, spent = self.weights.copy(), set[int]()
        bound = sum(left[row] for row in dropped)
        for rows in unmet:
            if spent.isdisjoint(rows):
                cost = min(left[row] for row in rows)
                bound += cost
                for row in rows:
                    left[row] -= cost
                spent.update(row for row in rows if not left[row])
        return bound, sorted(unmet[0]) if unmet else []

    def _peel(self, dropped: Rows) -> bool:
        """Remove whole conflicts until the rest can be separated; return whether all is proved."""
        left = np.ones(self.sample.rows, dtype=bool)
        left[list(dropped)] = False
        sound, known = True, len(self.conflicts)
        while left.any() and self.separator.steps < BUDGET:
            model, conflict, proved = self.separator.separate(np.flatnonzero(left))
            if model is not None:
                self.offer(model)
                break
            left[conflict] = False
            if proved or len(self.conflicts) == known:
                self.conflicts.append(Rows(conflict.tolist()))
                sound &= proved
        # With no conflict the branch is closed, so a classifier must really have attained it.
        attained = self.upper <= sum(self.weights[row] for row in dropped)
        return sound and (len(self.conflicts) > known or attained)
