"""Keeps what one fit leaves behind out of the outcome of another.

A fresh process for each fit would cost far more than most fits. So fits share one, and a few are
repeated in a fresh one. Once that changes an outcome, every fit gets its own.
"""

from collections import Counter

import numpy as np

from robustcheck._engine.worker.child import Outcome, Request
from robustcheck._engine.worker.runner import Runner
from robustcheck._losses.model import flattened

_REFITS = 8  # this many fits of the form "refit", which is there to show state, are all repeated


class Isolation:
    """Runs fits as if each were the first in its process."""

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.stateful = False
        self._shapes: set[tuple[int, ...]] = set()
        self._counts: Counter[str] = Counter()
        self._due: dict[str, float] = {}

    def run(self, request: Request) -> Outcome:
        """Return the outcome of a fit."""
        if self.stateful:
            return self.runner.run(request, fresh=True)
        first = not self.runner.used
        outcome = self.runner.run(request)
        due = self._is_due(request, first=first)
        return self.verified(request, outcome) if due else outcome

    def verified(self, request: Request, shared: Outcome) -> Outcome:
        """Return `shared`, unless a fresh process shows that earlier fits had a part in it."""
        if self.stateful or shared.fault == "hang":  # its second try was in a fresh process
            return shared
        fresh = self.runner.run(request, fresh=True)
        if _agree(fresh, shared):
            return shared
        # A fit may also differ from itself, by drawing from a generator that we cannot seed.
        again = self.runner.run(request, fresh=True)
        by_chance = not _agree(fresh, again) and shared.fault in (fresh.fault, again.fault)
        if by_chance and not self.runner.keeps_state():
            return shared
        self.stateful = True
        return fresh

    def _is_due(self, request: Request, *, first: bool) -> bool:
        """Pick ever fewer fits to repeat. A cache is often by shape, so those count apart."""
        data, _, _, form = request
        shape = np.shape(data[0])
        kind = form if form == "refit" else "seen" if shape in self._shapes else "new"
        self._shapes.add(shape)
        if first:
            return False
        self._counts[kind] += 1
        count = self._counts[kind]
        if count < self._due.get(kind, 1):
            return False
        if kind == "refit" and count < _REFITS:
            growth = 1.0
        elif self.runner.keeps_state():
            growth = 1.25
        else:
            growth = 8 if self.runner.forks else 512
        self._due[kind] = count * growth
        return True


def _agree(first: Outcome, second: Outcome) -> bool:
    if first.model is None or second.model is None:
        return first.fault == second.fault
    a, b = (np.asarray(flattened(each.model), dtype=float) for each in (first, second))
    # The last digits can depend on where in memory an array lies.
    with np.errstate(all="ignore"):
        return a.shape == b.shape and bool(np.allclose(a, b, rtol=1e-11, atol=0))
