"""Runs one check with its fits in this process, for tests that need many trusted subjects."""

import functools
import warnings

import numpy as np

from robustcheck._adapters.calling import call
from robustcheck._cases.case import arguments
from robustcheck._claims.catalog import plan
from robustcheck._engine.options import Options
from robustcheck._engine.search import search
from robustcheck._engine.worker.child import Outcome, in_form, read_model
from robustcheck._engine.worker.parent import Worker, job_of
from robustcheck._measures.sample import NotFinite


class InlineWorker(Worker):
    """Spares the start of a process and a round trip for each fit. Most exceptions end the test."""

    @functools.cached_property
    def _job(self):
        return job_of(self.subject)

    @functools.cached_property
    def _adapted(self):
        adapt = self._job.calling.adapt
        return adapt(self.subject.fit) if adapt else self.subject.fit

    def _run(self, case):
        form = case.form
        data, offered = arguments(case)
        told = {name: value for name, value in offered.items() if name in self.keywords}
        given = tuple(in_form(array, form) for array in data)
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            try:
                answer = call(self._adapted, given, told, case.seed, refit=form == "refit")
            except ValueError as error:
                return Outcome(None, "ValueError", f"it raised {error}", refusal=True)
        try:
            return Outcome(read_model(self._job, answer, data))
        except NotFinite as error:
            return Outcome(None, "bad answer", str(error), unread=error.values)


def run_check(subject, name, *, worker=None, **options):
    """Return the result of the check `name`."""
    check, context = next(each for each in plan(subject) if each[0].id == name)
    return search(check, context, worker or InlineWorker(subject), Options(**options))
