"""Runs every check that binds a subject."""

import contextlib
import functools
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from robustcheck._arguments import InvalidArgument, flag, integer, number
from robustcheck._cases.own_data import Reading, Table, as_clean_sample
from robustcheck._claims.catalog import plan
from robustcheck._claims.check import Check, Context
from robustcheck._engine.coverage import refused_kinds
from robustcheck._engine.discretion import undisturbed, withholding
from robustcheck._engine.forecast import Forecast, advice
from robustcheck._engine.options import Options
from robustcheck._engine.results import Result, Verdict, combine
from robustcheck._engine.search import planned_fits, search
from robustcheck._engine.spreading import Job, spread
from robustcheck._engine.worker.parent import Worker
from robustcheck._report.report import Report
from robustcheck._settings import PROFILES
from robustcheck._subjects.subject import Subject, calling_claim, require_subject, task_of
from robustcheck._tasks.base import lacking

if TYPE_CHECKING:
    from robustcheck._survey.design import Design

# How a time limit is shared out. A check that ends early leaves its time to the rest.
_TIME_SHARES = {"contract": 3, "claim": 6, "measurement": 0.5, "theorem": 0.5, "survey": 15}
_KEYWORDS = {"quick": 'profile="quick"', "limit": "time_limit=SECONDS", "spread": "jobs=-1"}
_SURVEY_FITS = 3000  # about, under the profile "ci"

Progress = Callable[[str, int], None]


def audit(
    subject: Subject,
    *,
    seed: int = 0,
    profile: str = "ci",
    data: Any = None,
    private: bool = False,
    time_limit: float | None = None,
    seeds: int = 1,
    jobs: int = 1,
    survey: bool | None = None,
) -> Report:
    """Hold `subject` to the contract and to each of its claims. No report is written to disk.

    Parameters
    ----------
    seed, seeds
        The same seed gives the same cases. Each check runs on `seeds` seeds, from `seed` up.
    profile
        "quick", "ci" or "thorough": how many fits each check may spend.
    data
        Your own clean sample, in place of ours: X, a pair (X, y), or a `Sample`.
    private
        Keep the values of the data out of the printed report and its JSON.
    time_limit
        Seconds after which no fit starts. The report says what was not reached.
    jobs
        Spread checks and seeds over this many processes, or one for each core for -1. A joblib
        backend that you have chosen is used.
    survey
        Whether to measure what the subject withstands. By default, only if it has no claims.

    >>> import robustcheck as rc
    >>> mean = rc.Subject(lambda X: X.mean(axis=0), task="mean", claims=[rc.Breakdown(0.1)])
    >>> [result.check for result in audit(mean, profile="quick").failures]
    ['breakdown']
    """
    require_subject("subject", subject)
    options = given_options(subject, data, seed=seed, profile=profile, private=private)
    report = run(subject, options, time_limit=time_limit, seeds=seeds, jobs=jobs, survey=survey)
    if report.interrupted:
        raise KeyboardInterrupt
    return report


def given_options(
    subject: Subject, data: Any, *, seed: int, profile: str, private: bool
) -> Options:
    """Return the options that a caller's keywords stand for."""
    private = flag("private", private)
    clean = None if data is None else as_clean_sample(data, task_of(subject), private=private)
    return Options(seed=seed, profile=profile, data=clean, private=private)


def run(
    subject: Subject,
    options: Options,
    *,
    time_limit: float | None = None,
    seeds: int = 1,
    jobs: int = 1,
    survey: bool | None = None,
    progress: Progress = lambda check, fits: None,
    words: Mapping[str, str] = _KEYWORDS,
    design: "Design | None" = None,
) -> Report:
    """Audit `subject`. After Ctrl-C, return what was finished. `words` are those of `advice`."""
    seeds = integer("seeds", seeds, at_least=1)
    jobs = -1 if jobs == -1 else integer("jobs", jobs, at_least=1)
    unmeasurable = lacking(task_of(subject), ["move"])
    surveyed = not (subject.claims or unmeasurable) if survey is None else flag("survey", survey)
    if surveyed and unmeasurable:
        raise InvalidArgument(
            f"There is no survey for task={subject.task!r}, which {unmeasurable}; leave it out."
        )
    end = (
        None if time_limit is None else time.monotonic() + number("time_limit", time_limit, above=0)
    )
    checks = plan(subject)
    work = [
        (*each, replace(options, seed=options.seed + n)) for each in checks for n in range(seeds)
    ]
    shares = [_TIME_SHARES[check._kind] for check, _, _ in work]
    if surveyed:
        shares.append(_TIME_SHARES["survey"])
    done: dict[int, Result] = {}
    findings, interrupted = None, False
    try:
        with (
            contextlib.closing(Worker(subject)) as worker,
            undisturbed(),
            withholding(options.private and options.data is not None),
        ):
            planned = functools.partial(_planned, work, worker, jobs, surveyed)
            way = advice(options.profile, **words)
            forecast = Forecast(str(subject.name), planned, way, time_limit)
            watched = forecast.beside(progress)
            if jobs == 1:
                finished = _in_turn(work, shares, end, worker, watched)
            else:
                forecast.try_out(functools.partial(search, *work[0][:2], worker, options))
                finished = spread(work, shares, end, jobs)
            for index, result in finished:
                # A result from another process holds a copy of the claim.
                done[index] = replace(result, claim=work[index][1].claim)
                progress(result.check, result.fits)
            if surveyed:
                from robustcheck._survey.run import survey as measure

                findings = measure(
                    subject, worker, options, design=design, deadline=end, progress=watched
                )
    except KeyboardInterrupt:
        interrupted = True
    results = [done.get(index) or _not_reached(*job) for index, job in enumerate(work)]
    return Report(
        subject=str(subject.name),
        task=subject.task,
        seed=options.seed,
        seeds=seeds,
        profile=options.profile,
        results=tuple(combine(results[n : n + seeds]) for n in range(0, len(results), seeds)),
        survey=findings,
        interrupted=interrupted,
        data=_reading(subject, options),
    )


def _reading(subject: Subject, options: Options) -> Reading | None:
    if not isinstance(options.data, Table):
        return None
    from robustcheck._survey.outliers import with_caution

    return with_caution(options.data, task_of(subject).labels, private=options.private)


def _planned(work: Sequence[Job], worker: Worker, jobs: int, surveyed: bool) -> float:
    """Return about how many fits the busiest process will make."""
    fits = [planned_fits(check, context, worker, options) for check, context, options in work]
    cores = os.cpu_count() or 1
    at_once = cores if jobs == -1 else min(jobs, cores)
    survey = _SURVEY_FITS * PROFILES[work[0][2].profile] if surveyed else 0
    return max(*fits, sum(fits) / at_once) + survey


def _not_reached(check: Check, context: Context, options: Options) -> Result:
    note = "not reached: the run was interrupted"
    return Result(
        check=check.id, kind=check._kind, claim=context.claim, verdict=Verdict.UNDECIDED, note=note
    )


def _in_turn(
    work: Sequence[Job],
    shares: Sequence[float],
    end: float | None,
    worker: Worker,
    progress: Progress,
) -> Iterator[tuple[int, Result]]:
    for index, (check, context, options) in enumerate(work):
        now = time.monotonic()
        deadline = None if end is None else now + (end - now) * shares[index] / sum(shares[index:])
        tell = functools.partial(progress, check.id)
        yield (
            index,
            search(
                check, context, worker, options, progress=tell, deadline=deadline, last_call=end
            ),
        )


def with_seen_refusals(subject: Subject) -> Subject:
    """Return `subject` with a domain that lists the kinds of data that it is seen to refuse."""
    (contract, context), *_ = plan(
        replace(subject, claims=[c for c in [calling_claim(subject)] if c])
    )
    with contextlib.closing(Worker(subject)) as worker:
        result = search(contract, context, worker, Options(), deadline=time.monotonic() + 20)
    if not (result.ok and result.refusals) or "time limit" in result.note:
        return subject
    return replace(subject, domain=replace(subject.domain, refuses=refused_kinds(result.refusals)))
