"""Runs the subject's fits for the measurements, within its domain and a deadline."""

import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from robustcheck._cases.case import Case
from robustcheck._engine.confirm import COSTLY
from robustcheck._engine.worker.parent import Worker
from robustcheck._subjects.domain import Domain, contains
from robustcheck._subjects.program.program import Program

MOST_COSTLY = 2  # hangs and crashes, each of which takes a whole timeout or a new process


class NoAnswer(Exception):
    """A fit raised, hung, crashed or returned no model."""


class Outside(Exception):
    """The subject promises nothing on such data."""


class TooSlow(Exception):
    """The fits of one cell would take too long."""


class Stopped(Exception):
    """Time is up, or too many fits hung or crashed."""


@dataclass
class Fitter:
    """Fits the subject, and keeps count of what went wrong."""

    worker: Worker
    domain: Domain
    progress: Callable[[int], None]
    deadline: float = math.inf
    _faults: dict[object, str] = field(default_factory=dict)  # by fit; empty for an answer

    @property
    def fits(self) -> int:
        return len(self._faults)

    @property
    def faults(self) -> Counter[str]:
        return Counter(filter(None, self._faults.values()))

    @property
    def gave_up(self) -> bool:
        return sum(self.faults[kind] for kind in COSTLY) >= MOST_COSTLY

    def seconds(self, case: Case) -> float:
        """Return the CPU time of a fit. That of another program is not ours to see, so wait."""
        start = time.monotonic()
        self(case)
        if isinstance(self.worker.subject.fit, Program):
            return time.monotonic() - start
        return self.worker.fit(case).seconds

    def __call__(self, case: Case) -> Any:
        key = self.worker.key(case)
        if key not in self._faults:
            if self.gave_up or time.monotonic() >= self.deadline:
                raise Stopped
            if not contains(self.domain, case.clean, case.sample, case.task, len(case.replaced)):
                raise Outside
        outcome = self.worker.fit(case)
        self._faults[key] = outcome.fault
        self.progress(self.fits)
        if outcome.model is None:
            raise NoAnswer
        return outcome.model
