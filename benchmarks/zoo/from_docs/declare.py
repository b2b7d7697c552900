"""Decorators that turn a function into a subject of the same name."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import robustcheck as rc

from ..common import Fault


@dataclass(frozen=True)
class Witnessed(Fault):
    """A fault whose `witness()` returns (observed, allowed) for the promise that it breaks."""

    witness: Callable[[], tuple[float, float]]


def _subject(function, task, claims, success=None, **domain):
    fit = function() if inspect.isclass(function) else function
    name = re.sub(r"_|(?<=[a-z])(?=[A-Z])", "-", function.__name__).lower()
    return rc.Subject(
        fit, task=task, claims=claims, name=name, success=success, domain=rc.Domain(**domain)
    )


def add_faulty(shelf, task, claim, witness, **options):
    """Add a fault to `shelf`. Its docstring says why the claim is false; `witness(fit)` shows it.

    The domain is the ordinary one, so that overflow cannot stand in for the fault.
    """

    def add(function):
        subject = _subject(function, task, [claim], **options)
        shelf.append(Witnessed(subject, inspect.getdoc(function), partial(witness, function)))
        return function

    return add


def add_correct(shelf, task, *claims, **options):
    """Add a correct estimator to `shelf`. Its docstring says why the claims hold."""

    def add(function):
        shelf.append(_subject(function, task, claims, **options))
        return function

    return add
