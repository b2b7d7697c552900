"""Records today's failures as a baseline."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from robustcheck._claims.check import Check, Context
from robustcheck._engine.known_failures import is_about
from robustcheck._engine.options import Options
from robustcheck._engine.results import Result
from robustcheck._engine.search import search
from robustcheck._engine.worker.parent import Worker
from robustcheck._formats.baseline import Known, failure_key
from robustcheck._formats.counterexample import file_name
from robustcheck._formats.declarations import describe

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
    for subject in dict.fromkeys(context.subject for _, context in jobs):
        with contextlib.closing(Worker(subject)) as worker:
            for check, context in (job for job in jobs if job[1].subject is subject):
                # The last search is the one that the gate will repeat, and it finds nothing new.
                for _ in range(_MOST_ENTRIES):
                    result = search(check, context, worker, replace(options, known=known))
                    fixed = [
                        e for e in known if is_about(e, check, context) and str(e) in result.fixed
                    ]
                    new = _entries(result, folder, reason)
                    if fixed or new:
                        keep(known := (*(entry for entry in known if entry not in fixed), *new))
                    if not new:
                        break
    return known


def _entries(result: Result, folder: Path, reason: str | None) -> list[Known]:
    if (example := result.counterexample) is None or result.expected:
        return []
    family, kind = failure_key(example._case, example.kind)
    entry = Known(
        subject=example.subject,
        check=result.check,
        claim="" if result.claim is None else describe(result.claim),
        input=family,
        kind=kind,
        reason=reason or "not yet reviewed",
        case=example.save(folder / file_name(example)),
    )
    return [entry]
