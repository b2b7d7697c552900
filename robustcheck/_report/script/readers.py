"""Copies into a script the functions with which the worker calls a fit and reads its answer."""

import contextlib

from robustcheck._adapters.manners import Manner, whole
from robustcheck._engine.worker.parent import Worker, job_of, ordinary_case
from robustcheck._formats.python_source import Source
from robustcheck._report.script.formulas import Formulas, function
from robustcheck._subjects.subject import Subject, calling_of, task_of


def adapting(source: Source, subject: Subject) -> list[str]:
    """Return the lines that make `estimator` a function of the whole table."""
    if (manner := _manner(subject)) is whole:
        return []
    _copy(source, "adapted(fit)", manner, "functools.partial({}, fit)")
    return ["estimator = adapted(estimator)"]


def reading(source: Source, subject: Subject) -> str:
    """Return the line that reads `answer` as one of our own tasks does."""
    settings = ", ".join(source.keywords(vars(job_of(subject).reading)))
    call = f"{{}}(answer, X, types.SimpleNamespace({settings}))"
    _copy(source, "read(answer, X)", task_of(subject).read_answer, call)
    return "return read(answer, X)"


def _copy(source: Source, signature: str, ours: Manner, result: str) -> None:
    """Define a function that holds `ours` and what it uses, where no name of the user's is hid."""
    formulas = Formulas(source, lambda value: None)
    name = formulas.define(ours.__name__, ours)
    lines = [f"{text}\n" for text in formulas.definitions.values()]
    source.definitions.append(function(signature, [*lines, f"return {result.format(name)}"]))


def _manner(subject: Subject) -> Manner:
    if (adapt := calling_of(subject).adapt) is None:
        return whole
    candidates = adapt(subject.fit).candidates
    if len(candidates) == 1:
        return candidates[0]
    with contextlib.closing(Worker(subject)) as worker:  # the trial runs the user's code
        return candidates[worker.fit(ordinary_case(subject)).manner]
