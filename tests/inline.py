"""Runs one check with its fits in this process, for tests that need many trusted subjects."""

import warnings

import numpy as np

from robustcheck._adapters import call, read_answer, read_computed
from robustcheck._cases.questions import arguments
from robustcheck._claims.catalog import plan
from robustcheck._engine.options import Options
from robustcheck._engine.search import search
from robustcheck._engine.worker.child import Outcome, _copy
from robustcheck._engine.worker.parent import Worker


class InlineWorker(Worker):
    """Spares the start of a process and a round trip for each fit. An exception ends the test."""

    def _run(self, case):
        subject, form = self.subject, case.details.get("form", "")
        data, offered = arguments(case)
        told = {name: value for name, value in offered.items() if name in self.keywords}
        given = tuple(_copy(array, form) for array in data)
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            answer = call(subject.fit, given, told, case.seed, refit=form == "refit")
        if "computes" in case.details:
            return Outcome(read_computed(answer, case.details["computes"], data))
        return Outcome(read_answer(answer, case.sample.dim, subject.task, subject.intercept))


def run_check(subject, name, *, worker=None, **options):
    """Return the result of the check `name`."""
    check, terms = next(each for each in plan(subject) if each[0].id == name)
    return search(check, terms, worker or InlineWorker(subject), Options(**options))
