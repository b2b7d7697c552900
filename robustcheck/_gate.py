"""Turns subjects into pytest items, one for each check."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pytest

from robustcheck._arguments import InvalidArgument, one_of
from robustcheck._checks.base import Check, Terms
from robustcheck._checks.catalog import CHECKS, plan
from robustcheck._engine.search import Options, search
from robustcheck._engine.worker import Worker
from robustcheck._report import text
from robustcheck._report.saving import save_for_replay
from robustcheck._subjects.subject import Subject, require_subject
from robustcheck._subjects.targets import find_target

_LIVE_WORKERS = 24  # items come file by file, so each subject is needed again and again


@dataclass(frozen=True)
class Gate:
    """The subjects and checks of one call to `gate`. The plugin turns it into items."""

    subjects: tuple[Subject, ...]
    checks: frozenset[str]

    def jobs(self, instead: Subject | None = None) -> list[tuple[Check, Terms]]:
        """Return the checks of our subjects, or of the one that is to be tested instead."""
        subjects = self.subjects if instead is None else (instead,)
        return [job for subject in subjects for job in plan(subject) if job[0].id in self.checks]


def gate(*subjects: Subject, checks: Iterable[str] | None = None) -> Callable[..., None]:
    """Return a pytest test with one item for each check of each subject.

    Assign it to a name that starts with `test_`. `checks` keeps only the checks with these ids.
    """
    if not subjects:
        raise InvalidArgument("gate() got no subject, and would test nothing; pass at least one.")
    names = CHECKS if checks is None else [checks] if isinstance(checks, str) else checks
    chosen = Gate(
        tuple(require_subject("subject", subject) for subject in subjects),
        frozenset(one_of("checks", name, CHECKS) for name in names),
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

    def __init__(self, options: Options, target: str | None) -> None:
        self.options = options
        self.target = target
        self._workers: dict[Subject, Worker] = {}

    def run(self, check: Check, terms: Terms, record: Callable[[str], None]) -> None:
        """Run one check, record a line for the summary, and fail the item unless it is ok."""
        subject = terms.subject
        try:
            result = search(check, terms, self._worker(subject), self.options)
        except InvalidArgument as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        name = str(subject.name)
        record(
            f"{check.kind}\t{result.verdict}\t{text.printable(name)}\t{check.id}\t{text.coverage(result)}"
        )
        if result.ok:
            if result.verdict in ("undecided", "not-applicable"):
                pytest.skip(text.coverage(result))
            return
        extra = {}
        if result.counterexample is not None and self.options.store is not None:
            target = (
                self.target or find_target(subject) or find_target(subject.fit) or "MODULE:NAME"
            )
            extra = save_for_replay(result.counterexample, self.options.store, [target])
        pytest.fail(text.failure(result, name, extra), pytrace=False)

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
