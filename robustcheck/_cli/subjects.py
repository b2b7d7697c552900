"""Builds a Subject from the words of a command line."""

import contextlib
import functools
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from robustcheck._adapters.calling import is_estimator
from robustcheck._adapters.for_statsmodels import model_class
from robustcheck._arguments import InvalidArgument, one_of, signature_of
from robustcheck._engine.replay import subject_of
from robustcheck._formats.counterexample import Counterexample
from robustcheck._formats.declarations import parse_claim, parse_value
from robustcheck._registry import load_entry_points
from robustcheck._subjects.domain import Domain
from robustcheck._subjects.program.program import Program
from robustcheck._subjects.program.r import R
from robustcheck._subjects.subject import Subject, default_name
from robustcheck._subjects.targets import load_conftests, load_target
from robustcheck._tasks.base import TASKS, guess_task


@dataclass(frozen=True)
class Target:
    """An estimator as the command line names it: `name` with `params`, a `command`, or `r`."""

    name: str
    params: tuple[str, ...] = ()
    command: str | None = None
    r: R | None = None

    def words(self) -> list[str]:
        """Return the words that name the same estimator in another command."""
        if self.r is not None:
            return ["--r", self.r.expression]
        if self.command is not None:
            return ["--command", self.command]
        return [self.name, *(word for param in self.params for word in ("--param", param))]

    def values(self) -> dict[str, Any]:
        """Return the estimator's arguments."""
        return _pairs("--param", self.params)

    def subject(self, task: str | None, claims: Sequence[str], domain: str | None) -> Subject:
        """Return the subject to audit. Claims or a domain given here replace a Subject's own."""
        # The target comes first, since importing it may register the task and the claims.
        found, task = self.load(), task if task in TASKS else task and task.lower()
        changes: dict[str, Any] = {"claims": [parse_claim(c) for c in claims]} if claims else {}
        changes |= {} if domain is None else {"domain": _domain(domain)}
        if isinstance(found, Subject):
            if task not in (None, found.task):
                raise InvalidArgument(
                    f"--task {task} contradicts {self.name}, which has {found.task}."
                )
            return replace(found, **changes) if changes else found
        if (task := task or guess_task(found)) is None:
            raise InvalidArgument(
                f"The task of {self.name} is not known; pass --task with one of {', '.join(TASKS)}."
            )
        return Subject(found, task=task, name=self.name, **changes)

    def subject_for_replay(
        self,
        example: Counterexample,
        claims: Sequence[str] = (),
        domain: str | None = None,
        timeout: float | None = None,
    ) -> Subject:
        """Return the subject to replay on. A bare estimator takes its settings from the file."""
        changes: dict[str, Any] = {"claims": [parse_claim(c) for c in claims]} if claims else {}
        changes |= {} if domain is None else {"domain": _domain(domain)}
        changes |= {} if timeout is None else {"timeout": timeout}
        return subject_of(example, self.load(), self.name, **changes)

    def folders(self) -> list[Path]:
        """Return the folders that naming a file may put on the path."""
        location = self.name.rpartition(":")[0]
        return [Path(location).absolute().parent] if location.endswith(".py") else []

    def load(self) -> Any:
        """Return the estimator or the Subject, with its arguments."""
        load_entry_points()
        if self.r is not None:
            return self.r
        if self.command is not None:
            try:
                words = shlex.split(
                    self.command.replace("\\", "\\\\") if os.name == "nt" else self.command
                )
            except ValueError as error:
                raise InvalidArgument(
                    f"--command {self.command!r} does not parse: {error}."
                ) from None
            return Program(words)
        load_conftests(self.name)
        values, found = self.values(), load_target(self.name, Path.cwd())
        try:
            if isinstance(found, Subject):
                return replace(found, fit=_configured(found.fit, values)) if values else found
            return _configured(found, values)
        except InvalidArgument:
            raise
        except Exception as error:
            raise InvalidArgument(f"{self.name} does not take --param {values}: {error}") from None


def parse_targets(
    names: Sequence[str],
    command: str | None,
    params: Sequence[str],
    *,
    r: str | None = None,
    most: int | None = None,
) -> list[Target]:
    """Return the estimators that a command line names."""
    targets = [Target(name, tuple(params)) for name in names]
    if command is not None:
        if params and not names:
            raise InvalidArgument("--param is not passed to a program; put it in --command.")
        targets.append(Target(command, command=command))
    if r is not None:
        if params and not names:
            raise InvalidArgument(
                "--param is not passed to R; write it in, as in --r 'function(x) mean(x, 0.2)'."
            )
        fit = R(r)
        targets.append(Target(default_name(fit), r=fit))
    if not 0 < len(targets) <= (most or len(targets)):
        raise InvalidArgument(
            "Name the estimator, either as a TARGET such as sklearn.linear_model:HuberRegressor "
            "or with --command or --r."
        )
    return targets


def _domain(text: str) -> Domain:
    values = _pairs("--domain", text.split(","))
    known = [field.name for field in fields(Domain)]
    names = [one_of("--domain", key.replace("-", "_"), known) for key in values]
    limits = dict(zip(names, values.values(), strict=True))
    if isinstance(limits.get("refuses"), str):
        limits["refuses"] = tuple(filter(None, limits["refuses"].split("+")))
    return Domain(**limits)


def _pairs(option: str, items: Sequence[str]) -> dict[str, Any]:
    values = {}
    for item in items:
        key, equals, value = item.partition("=")
        if not equals or not key.strip():
            raise InvalidArgument(f"{option} has {item!r}, where KEY=VALUE belongs.")
        values[key.strip()] = parse_value(value)
    return values


def _configured(fit: Any, values: dict[str, Any]) -> Any:
    if isinstance(fit, type) and (hasattr(fit, "get_params") or is_estimator(fit)):
        return fit(**values)
    if not values:
        return fit
    if is_estimator(fit):
        if not hasattr(fit, "__sklearn_clone__"):
            raise InvalidArgument("it cannot be cloned with other settings; name its class instead")
        return fit.__sklearn_clone__().set_params(**values)
    if not model_class(fit):  # those take settings for their `fit` method too
        with contextlib.suppress(ValueError):  # a compiled function may have no signature
            signature_of(fit).bind_partial(**values)
    return functools.partial(fit, **values)
