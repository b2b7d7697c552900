"""Turns subjects into pytest items, one for each check."""

import json
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pytest

from robustcheck._arguments import InvalidArgument, printable
from robustcheck._cases.own_data import Table, as_clean_sample
from robustcheck._claims.catalog import plan
from robustcheck._claims.check import Check, Context
from robustcheck._engine.discretion import undisturbed, withholding
from robustcheck._engine.forecast import Forecast, advice
from robustcheck._engine.known_failures import is_about
from robustcheck._engine.options import Options
from robustcheck._engine.results import Result
from robustcheck._engine.search import planned_fits, search
from robustcheck._engine.worker.parent import Worker
from robustcheck._interrupts import terminating_gently
from robustcheck._report import text
from robustcheck._report.saving import save_for_replay
from robustcheck._settings import Settings
from robustcheck._subjects.claim import CHECKS
from robustcheck._subjects.names import full_name
from robustcheck._subjects.subject import Subject, require_subject, task_of

_LIVE_WORKERS = 24  # items come file by file, so each subject is needed again and again


@dataclass(frozen=True)
class Gate:
    """The subjects and checks of one call to `gate`. The plugin turns it into items."""

    subjects: tuple[Subject, ...]
    checks: frozenset[str]
    data: Any = None

    def jobs(self, instead: Subject | None = None) -> list[tuple[Check, Context]]:
        """Return the checks of our subjects, or of the one that is to be tested instead."""
        subjects, checks = self.subjects if instead is None else (instead,), self.checks
        if instead is not None and "contract" in checks:
            # Gates that were written for other subjects cannot name another package's checks.
            checks |= CHECKS.added.keys()
        jobs = [job for subject in subjects for job in plan(subject) if job[0].id in checks]
        if self.data is None:
            return jobs
        # The project's settings are not known yet, and the log of a CI job is often public.
        tasks = {each.task: task_of(each) for each in subjects}
        clean = {name: as_clean_sample(self.data, tasks[name], private=True) for name in tasks}
        return [(check, replace(each, data=clean[each.subject.task])) for check, each in jobs]


def gate(
    *subjects: Subject, checks: Iterable[str] | None = None, data: Any = None
) -> Callable[..., None]:
    """Return a pytest test with one item for each check of each subject.

    Assign it to a name that starts with `test_`, in a module or a test class. `checks` keeps only
    the checks with these ids. `data` is your own clean sample, as for `audit`.
    """
    if not subjects:
        raise InvalidArgument("gate() got no subject, and would test nothing; pass at least one.")
    names = CHECKS if checks is None else [checks] if isinstance(checks, str) else checks
    chosen = Gate(
        tuple(require_subject("subject", subject) for subject in subjects),
        frozenset(CHECKS.named(name, "checks").id for name in names),
        data,
    )
    if not chosen.jobs():
        raise InvalidArgument(
            f"checks={sorted(chosen.checks)} bind none of these subjects, so the gate would test "
            "nothing; declare the claims that they check."
        )

    # In a class the first argument is the instance, and elsewhere pytest's own fixture.
    def test(request: object, robustcheck_job: Callable[[], None]) -> None:
        robustcheck_job()

    # The numbered names let a replay line point to a subject that has no name in its module.
    numbered = {f"subject_{n}": subject for n, subject in enumerate(chosen.subjects, 1)}
    vars(test).update(numbered, robustcheck_gate=chosen)
    return test


class Runner:
    """Runs the items of one pytest process. The checks of a subject share its worker and fits."""

    def __init__(
        self, settings: Settings, jobs: Sequence[tuple[Check, Context]], say: Callable[[str], None]
    ) -> None:
        self.settings = settings
        self.options = Options.of(settings)
        self.selected = jobs  # those that will run
        self._subjects = list(dict.fromkeys(context.subject for _, context in jobs))
        self._say = say
        self._workers: dict[Subject, Worker] = {}
        self._forecasts: dict[Subject, Forecast] = {}

    def name(self, subject: Subject) -> str:
        """Return a subject's name, with its settings if another has the same."""
        return full_name(subject) if self._namesakes(subject) else str(subject.name)

    def run(
        self,
        check: Check,
        context: Context,
        record: Callable[[str], None],
        target: Callable[[], Sequence[str]],
    ) -> None:
        """Run one check, record a line for the summary, and fail the item unless it is ok.

        `target` returns the words that name the subject in a command.
        """
        name = self.name(context.subject)
        private = self.options.private and context.data is not None
        read = context.data.reading.facts() if isinstance(context.data, Table) else {}
        try:
            with terminating_gently(), withholding(private):
                result = self._search(check, context)
        except InvalidArgument as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if result.fixed and self._shares_entries(check, context):
            result = replace(result, fixed=())
        summary = {
            "kind": check._kind,
            "subject": printable(name),
            "check": printable(text.title(result)),
            "verdict": text.verdict(result),
            "coverage": text.coverage(result),
            "fixed": bool(result.fixed),
            "read": printable("; ".join(f"{key}: {fact}" for key, fact in read.items())),
        }
        record(json.dumps(summary))
        if result.expected:
            pytest.xfail(text.coverage(result))
        if not result.ok:
            example = result.counterexample
            saved = save_for_replay(example, self.settings.store, target()) if example else {}
            pytest.fail(text.failure(result, name, saved), pytrace=False)
        if result.verdict in ("undecided", "not-applicable"):
            pytest.skip(text.coverage(result))

    def _search(self, check: Check, context: Context) -> Result:
        limit, worker = self.settings.time_limit, self._worker(context.subject)
        deadline = None if limit is None else time.monotonic() + limit
        if context.subject not in self._forecasts:
            self._forecasts[context.subject] = self._forecast(worker)
        forecast = self._forecasts[context.subject]
        forecast.restart()
        with undisturbed():
            return search(
                check, context, worker, self.options, progress=forecast, deadline=deadline
            )

    def _forecast(self, worker: Worker) -> Forecast:
        jobs = [job for job in self.selected if job[1].subject is worker.subject]
        limit = self.settings.time_limit
        return Forecast(
            self.name(worker.subject),
            lambda: sum(planned_fits(*job, worker, self.options) for job in jobs),
            advice(
                self.settings.profile,
                quick="--robustcheck-profile=quick",
                limit="time-limit in [tool.robustcheck]",
                spread="pytest-xdist",
            ),
            limit and limit * len(jobs),
            self._say,
        )

    def _namesakes(self, subject: Subject) -> list[Subject]:
        return [s for s in self._subjects if s.name == subject.name and s.fit is not subject.fit]

    def _shares_entries(self, check: Check, context: Context) -> bool:
        """Return whether a baseline's entry for this check may be about another fit."""
        others = [replace(context, subject=each) for each in self._namesakes(context.subject)]
        mine = (entry for entry in self.options.known if is_about(entry, check, context))
        return any(is_about(entry, check, other) for entry in mine for other in others)

    def _worker(self, subject: Subject) -> Worker:
        worker = self._workers.pop(subject, None) or Worker(subject)
        self._workers[subject] = worker
        for idle in list(self._workers.values())[:-_LIVE_WORKERS]:
            idle.close()
        return worker

    def close(self) -> None:
        """End every worker process."""
        for worker in self._workers.values():
            worker.close()
