"""Runs every check that binds a subject."""

import contextlib
import functools
from collections.abc import Callable

from robustcheck._checks.catalog import plan
from robustcheck._engine.search import Options, search
from robustcheck._engine.worker import Worker
from robustcheck._report.report import Report
from robustcheck._subjects.subject import Subject, require_subject


def audit(subject: Subject, *, seed: int = 0, profile: str = "ci") -> Report:
    """Hold `subject` to the contract and to each of its claims. Nothing is written to disk.

    The same seed gives the same cases. `profile` is "quick", "ci" or "thorough", and sets how many
    fits each check may spend.

    >>> import robustcheck as rc
    >>> mean = rc.Subject(lambda X: X.mean(axis=0), task="mean", claims=[rc.Breakdown(0.1)])
    >>> [result.check for result in audit(mean, profile="quick").failures]
    ['breakdown']
    """
    return run(require_subject("subject", subject), Options(seed=seed, profile=profile))


def run(
    subject: Subject,
    options: Options,
    progress: Callable[[str, int], None] = lambda check, fits: None,
) -> Report:
    """Audit `subject`, telling `progress` which check is running and how many fits it has seen."""
    with contextlib.closing(Worker(subject)) as worker:
        results = tuple(
            search(check, terms, worker, options, progress=functools.partial(progress, check.id))
            for check, terms in plan(subject)
        )
    return Report(
        subject=str(subject.name),
        task=subject.task,
        seed=options.seed,
        profile=options.profile,
        results=results,
    )
