"""Turns subjects into pytest items, one for each check."""

import json
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pytest

from robustcheck._arguments import InvalidArgument, printable
from robustcheck._claims.catalog import plan
from robustcheck._claims.check import Check, Context
from robustcheck._engine.options import Options
from robustcheck._engine.results import Result
from robustcheck._engine.search import search
from robustcheck._engine.worker.parent import Worker
from robustcheck._interrupts import terminating_gently
from robustcheck._report import text
from robustcheck._report.saving import save_for_replay
from robustcheck._settings import Settings
from robustcheck._subjects.claim import CHECKS
from robustcheck._subjects.subject import Subject, require_subject
from robustcheck._subjects.targets import find_target

_LIVE_WORKERS = 24  # items come file by file, so each subject is needed again and again


@dataclass(frozen=True)
class Gate:
    """The subjects and checks of one call to `gate`. The plugin turns it into items."""

    subjects: tuple[Subject, ...]
    checks: frozenset[str]

    def jobs(self, instead: Subject | None = None) -> list[tuple[Check, Context]]:
        """Return the checks of our subjects, or of the one that is to be tested instead."""
        subjects, checks = self.subjects if instead is None else (instead,), self.checks
        if instead is not None and "contract" in checks:
            # Gates that were written for other subjects cannot name another package's checks.
            checks |= CHECKS.added.keys()
        return [job for subject in subjects for job in plan(subject) if job[0].id in checks]


def gate(*subjects: Subject, checks: Iterable[str] | None = None) -> Callable[..., None]:
    """Return a pytest test with one item for each check of each subject.

    Assign it to a name that starts with `test_`. `checks` keeps only the checks with these ids.
    """
    if not subjects:
        raise InvalidArgument("gate() got no subject, and would test nothing; pass at least one.")
    names = CHECKS if checks is None else [checks] if isinstance(checks, str) else checks
    chosen = Gate(
        tuple(require_subject("subject", subject) for subject in subjects),
        frozenset(CHECKS.named(name, "checks").id for name in names),
    )
    if not chosen.jobs():
        raise InvalidArgument(
            f"checks={sorted(chosen.checks)} bind none of these subjects, so the gate would test "
            "nothing; declare the claims that they check."
        )

    def test(robustcheck_job: Callable[[], None]) -> None:
        robustcheck_job()

    test.robustcheck_gate = chosen  # type: ignore[attr-defined]
    return test


class Runner:
    """Runs the items of one pytest process. The checks of a subject share its worker and fits."""

    def __init__(self, settings: Settings, target: str | None) -> None:
        self.settings = settings
        self.options = Options.of(settings)
        self.target = target
        self._workers: dict[Subject, Worker] = {}

    def run(self, check: Check, context: Context, record: Callable[[str], None]) -> None:
        """Run one check, record a line for the summary, and fail the item unless it is ok."""
        subject, name, limit = context.subject, str(context.subject.name), self.settings.time_limit
        deadline = None if limit is None else time.monotonic() + limit
        try:
            with terminating_gently():
                result = search(
                    check, context, self._worker(subject), self.options, deadline=deadline
                )
        except InvalidArgument as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        summary = {
            "kind": check._kind,
            "subject": printable(name),
            "check": printable(text.title(result)),
            "verdict": text.verdict(result),
            "coverage": text.coverage(result),
            "fixed": bool(result.fixed),
        }
        record(json.dumps(summary))
        if result.expected:
            pytest.xfail(text.coverage(result))
        if not result.ok:
            pytest.fail(text.failure(result, name, self._saved(result, subject)), pytrace=False)
        if result.verdict in ("undecided", "not-applicable"):
            pytest.skip(text.coverage(result))

    def _saved(self, result: Result, subject: Subject) -> dict[str, str]:
        if result.counterexample is None:
            return {}
        target = self.target or find_target(subject) or find_target(subject.fit) or "MODULE:NAME"
        return save_for_replay(result.counterexample, self.settings.store, [target])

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
