"""Records today's failures as a baseline."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from robustcheck._arguments import InvalidArgument
from robustcheck._claims.check import Check, Context
from robustcheck._engine.discretion import undisturbed
from robustcheck._engine.forecast import Forecast
from robustcheck._engine.known_failures import is_about
from robustcheck._engine.options import Options
from robustcheck._engine.results import Result
from robustcheck._engine.search import planned_fits, search
from robustcheck._engine.worker.parent import Worker
from robustcheck._formats.baseline import Known, failure_key
from robustcheck._formats.counterexample import file_name
from robustcheck._formats.declarations import describe
from robustcheck._subjects.names import full_name
from robustcheck._subjects.subject import Subject

# For one check. A failure that comes and goes would otherwise be recorded and dropped for ever.
_MOST_ENTRIES = 40


def record(
    jobs: Sequence[tuple[Check, Context]],
    options: Options,
    folder: Path,
    reason: str | None,
    keep: Callable[[Sequence[Known]], None],
) -> tuple[Known, ...]:
    """Return `options.known` with the fixed failures of these jobs dropped and the new ones added.

    Counterexamples go to `folder`. `keep` gets the entries after each change, so that an
    interrupted run loses nothing.
    """
    known = options.known
    passing: dict[Known, set[Subject]] = {}
    for subject in dict.fromkeys(context.subject for _, context in jobs):
        with contextlib.closing(Worker(subject)) as worker, undisturbed():
            own = [job for job in jobs if job[1].subject is subject]
            forecast = _forecast(own, worker, options)
            for check, context in own:
                # The last search is the one that the gate will repeat, and it finds nothing new.
                for _ in range(_MOST_ENTRIES):
                    forecast.restart()
                    now = replace(options, known=known)
                    result = search(check, context, worker, now, progress=forecast)
                    for entry in known:
                        if is_about(entry, check, context) and str(entry) in result.fixed:
                            passing.setdefault(entry, set()).add(subject)
                    # Subjects of one name share their entries, so all must be rid of a failure.
                    fixed = [e for e in known if e in passing and passing[e] >= _about(e, jobs)]
                    new = _entries(result, subject, folder, reason)
                    if fixed or new:
                        keep(known := (*(entry for entry in known if entry not in fixed), *new))
                        passing = {e: passing[e] for e in passing if e not in fixed}
                    if not new:
                        break
    return known


def _about(entry: Known, jobs: Sequence[tuple[Check, Context]]) -> set[Subject]:
    return {context.subject for check, context in jobs if is_about(entry, check, context)}


def _forecast(jobs: Sequence[tuple[Check, Context]], worker: Worker, options: Options) -> Forecast:
    return Forecast(
        full_name(worker.subject),
        lambda: sum(planned_fits(*job, worker, options) for job in jobs),
        'set profile = "quick" in [tool.robustcheck], or lower the Domain\'s max_rows',
    )


def _entries(result: Result, subject: Subject, folder: Path, reason: str | None) -> list[Known]:
    if (example := result.counterexample) is None or result.expected:
        return []
    if example._private and example._data:
        raise InvalidArgument(
            f"{result.check} fails on private data, whose rows a baseline would hold; mend it, or "
            "record it with a gate that has no data."
        )
    family, kind = failure_key(example._case, example.kind)
    entry = Known(
        subject=full_name(subject),
        check=result.check,
        claim="" if result.claim is None else describe(result.claim),
        input=family,
        kind=kind,
        reason=reason or "not yet reviewed",
        case=example.save(folder / file_name(example)),
    )
    return [entry]
