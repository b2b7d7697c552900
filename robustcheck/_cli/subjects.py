"""Builds a Subject from the words of a command line."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from robustcheck._arguments import InvalidArgument
from robustcheck._cases.counterexample import Counterexample
from robustcheck._subjects.adapters import guess_task, is_estimator
from robustcheck._subjects.declarations import parse_claim, parse_value
from robustcheck._subjects.domain import Domain
from robustcheck._subjects.subject import Subject
from robustcheck._subjects.targets import load_target


def subject_from(
    target: str, task: str | None, claims: Sequence[str], params: Sequence[str]
) -> Subject:
    """Return the subject to audit. Claims given here replace those of a declared Subject."""
    parsed = [parse_claim(claim) for claim in claims]
    found = _load(target, params)
    task = task and task.lower()
    if isinstance(found, Subject):
        if task not in (None, found.task):
            raise InvalidArgument(
                f"--task {task} contradicts {target}, whose task is {found.task}."
            )
        return replace(found, claims=parsed or found.claims)
    if (task := task or guess_task(found)) is None:
        raise InvalidArgument(
            f"The task of {target} is not known; pass --task with mean, regression, "
            "classification or covariance."
        )
    return Subject(found, task=task, claims=parsed, name=target)


def subject_for_replay(target: str, params: Sequence[str], example: Counterexample) -> Subject:
    """Return the subject to replay on. A bare estimator takes its settings from the file."""
    found = _load(target, params)
    if isinstance(found, Subject):
        return found
    everything = Domain(min_rows=1, extreme=True)
    task = guess_task(found) or example._case.task
    return Subject(found, task=task, name=target, domain=everything, **example._settings)


def target_words(target: str, params: Sequence[str]) -> list[str]:
    """Return the words that name the same estimator in another command."""
    return [target, *(word for param in params for word in ("--param", param))]


def _load(target: str, params: Sequence[str]) -> Any:
    values = {}
    for param in params:
        key, equals, value = param.partition("=")
        if not equals or not key.strip():
            raise InvalidArgument(f"--param {param!r} must be KEY=VALUE, such as epsilon=1.5.")
        values[key.strip()] = parse_value(value)
    found = load_target(target, Path.cwd())
    try:
        if isinstance(found, Subject):
            return replace(found, fit=_configured(found.fit, values))
        return _configured(found, values)
    except InvalidArgument:
        raise
    except Exception as error:
        raise InvalidArgument(f"{target} does not take --param {values}: {error}") from None


def _configured(fit: Any, values: dict[str, Any]) -> Any:
    if isinstance(fit, type) and is_estimator(fit):
        return fit(**values)
    if not values:
        return fit
    if is_estimator(fit):
        return fit.__sklearn_clone__().set_params(**values)
    return functools.partial(fit, **values)
