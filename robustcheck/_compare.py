"""Surveys several estimators alike."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from robustcheck._arguments import InvalidArgument, show
from robustcheck._audit import given_options, run
from robustcheck._report.side_by_side import SideBySide
from robustcheck._subjects.subject import Subject
from robustcheck._survey.design import FRACTIONS, REPEATS, Design
from robustcheck._tasks.base import guess_task

_WORDS = {"quick": 'profile="quick" or declare=False', "limit": "time_limit=SECONDS"}


def compare(
    subjects: Iterable[Any] | Mapping[str, Any],
    *,
    data: Any = None,
    task: str | None = None,
    sizes: Sequence[int | tuple[int, int]] = (),
    fractions: Sequence[float] = FRACTIONS,
    repeats: int = REPEATS,
    keep_outliers: bool = False,
    declare: bool = True,
    seed: int = 0,
    profile: str = "ci",
    private: bool = False,
    time_limit: float | None = None,
) -> SideBySide:
    """Audit and survey each of `subjects`, on the same samples and under the same attacks.

    Parameters
    ----------
    subjects
        Subjects of one task, or fits as a Subject takes them. A mapping gives them names.
    data
        Your own table, which may hold outliers: X, a pair (X, y), or a `Sample`.
    task
        Of the fits that are no Subject, unless their library or another subject says.
    sizes
        The samples on which breakdown, bias and cost are measured: rows, or (rows, columns).
    fractions
        The shares of replaced rows at which the bias is measured.
    repeats
        On how many samples each point of a curve is measured, which gives its interval.
    keep_outliers
        Take all of your data for clean, as suits a long tail.
    declare
        Whether to try the symmetries and other claims too, which takes most of the time.
    seed, profile, private, time_limit
        As in `audit`. The limit is for each subject.
    """
    chosen = _subjects(subjects, task)
    design = Design(
        sizes=sizes,
        fractions=fractions,
        repeats=repeats,
        keep_outliers=keep_outliers,
        declare=declare,
    ).among(chosen)
    options = given_options(chosen[0], data, seed=seed, profile=profile, private=private)
    reports = []
    for subject in chosen:
        reports.append(
            run(subject, options, time_limit=time_limit, survey=True, words=_WORDS, design=design)
        )
        if reports[-1].interrupted:
            raise KeyboardInterrupt
    return SideBySide(tuple(reports))


def _subjects(given: Any, task: str | None) -> list[Subject]:
    if isinstance(given, str) or not isinstance(given, Iterable) or hasattr(given, "fit"):
        raise InvalidArgument(f"subjects={show(given)} is no list of estimators; pass one.")
    named = list(given.items() if isinstance(given, Mapping) else ((None, fit) for fit in given))
    if not named:
        raise InvalidArgument("subjects is empty; pass the estimators to compare.")
    said = (f.task if isinstance(f, Subject) else task or guess_task(f) for _, f in named)
    tasks = {each for each in (task, *said) if each}
    if not tasks:
        raise InvalidArgument(
            'subjects does not show what they estimate; pass task="mean" or such.'
        )
    if len(tasks) > 1:
        raise InvalidArgument(f"subjects has the tasks {sorted(tasks)}; compare one at a time.")
    subjects = []
    for name, fit in named:
        subject = fit if isinstance(fit, Subject) else Subject(fit, task=min(tasks))
        subjects.append(subject if name is None else replace(subject, name=name))
    return subjects
