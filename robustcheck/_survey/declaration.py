"""Writes a Subject as Python source. Names are checked and strings quoted, so both stay text."""

import dataclasses
import functools
import inspect
import keyword
import math
import sys
from typing import Any

from robustcheck._engine.options import Options
from robustcheck._formats.declarations import describe
from robustcheck._subjects.claims.behaviour import SymmetryClaim
from robustcheck._subjects.domain import Domain
from robustcheck._subjects.subject import Subject

PLACEHOLDER = "your_estimator"


class _Unwritable(Exception):
    """No expression that we can write gives this value."""


def declaration(subject: Subject, options: Options) -> str:
    """Return source that binds `subject` to the name subject."""
    modules: set[str] = set()
    try:
        fit = _expression(subject.fit, modules)
    except _Unwritable:
        fit, modules = PLACEHOLDER, set()
    arguments = [fit, f"task={subject.task!r}", f"name={subject.name!r}"]
    arguments += _changed(subject, ("intercept", "precision", "timeout", "success"))
    if subject.domain != Domain():
        limits = _changed(subject.domain, tuple(vars(subject.domain)))
        arguments.append(f"domain=rc.Domain({', '.join(limits)})")
    ordered = sorted(subject.claims, key=lambda claim: isinstance(claim, SymmetryClaim))
    claims = "".join(f"\n        rc.{describe(claim)}," for claim in ordered)
    arguments.append(f"claims=[{claims}\n    ]" if claims else "claims=[]")
    data = "" if options.data is None else ", on your data"
    return "\n".join(
        [
            *(f"import {module}" for module in sorted(modules)),
            "import robustcheck as rc",
            "",
            f"# Observed, not promised: passed with seed {options.seed} "
            f"and profile {options.profile}{data}.",
            "subject = rc.Subject(",
            *(f"    {argument}," for argument in arguments),
            ")",
        ]
    )


def _changed(instance: Any, names: tuple[str, ...]) -> list[str]:
    """Return key=value for those of the named fields that differ from their defaults."""
    values = {
        field.name: getattr(instance, field.name)
        for field in dataclasses.fields(instance)
        if field.name in names and getattr(instance, field.name) != field.default
    }
    plain = int | float | str
    return [f"{k}={v if isinstance(v, plain) else float(v)!r}" for k, v in values.items()]


def _expression(value: Any, modules: set[str]) -> str:
    """Return an expression for `value`, and add the modules that it needs."""
    if value is None or type(value) in (bool, int, str):
        return repr(value)
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else f"float('{value}')"
    if type(value) in (list, tuple):
        items = ", ".join(_expression(item, modules) for item in value)
        return f"[{items}]" if type(value) is list else f"({items}{',' * (len(value) == 1)})"
    if type(value) is functools.partial:
        return _call(functools.partial, (value.func, *value.args), value.keywords, modules)
    if hasattr(value, "__sklearn_clone__") and not isinstance(value, type):
        defaults = inspect.signature(type(value)).parameters
        settings = {
            key: item
            for key, item in value.get_params(deep=False).items()
            if key not in defaults or repr(item) != repr(defaults[key].default)
        }
        return _call(type(value), (), settings, modules)
    return _path(value, modules)


def _call(function: Any, given: tuple[Any, ...], named: dict[str, Any], modules: set[str]) -> str:
    if not all(map(_is_name, named)):
        raise _Unwritable
    arguments = [_expression(item, modules) for item in given]
    arguments += [f"{key}={_expression(item, modules)}" for key, item in named.items()]
    return f"{_path(function, modules)}({', '.join(arguments)})"


def _path(value: Any, modules: set[str]) -> str:
    """Return the dotted name under which a module holds `value`, a public one if possible."""
    home = str(getattr(value, "__module__", ""))
    for module in (home.split("._")[0], home):
        held = getattr(sys.modules.get(module), "__dict__", {})
        for name in (getattr(value, "__name__", ""), *held):
            if held.get(name) is value and all(map(_is_name, [*module.split("."), name])):
                if module == "__main__":  # a script or a notebook, where it will be pasted
                    return name
                modules.add(module)
                return f"{module}.{name}"
    raise _Unwritable


def _is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)
