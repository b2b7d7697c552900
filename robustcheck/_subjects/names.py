"""Words for a user's functions and estimators, the same in every process."""

import ast
import contextlib
import functools
import inspect
import platform
import re
import sys
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from robustcheck._adapters.federated import unwrapped
from robustcheck._arguments import signature_of

if TYPE_CHECKING:
    from robustcheck._subjects.subject import Subject

_PLAIN = (bool, int, float, str, tuple, type(None))


def lambda_source(function: FunctionType) -> str:
    """Return the innermost lambda that spans all the function's instructions."""
    spans = [
        ((first, start), (last, end))
        for first, last, start, end in function.__code__.co_positions()
        if start or end
    ]
    tree = ast.parse("".join(inspect.findsource(function)[0]))
    around = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Lambda) and node.lineno == function.__code__.co_firstlineno
        if all(
            (node.lineno, node.col_offset) <= start
            and end <= (node.end_lineno, node.end_col_offset)
            for start, end in spans
        )
    ]
    if not around:
        raise ValueError
    return ast.unparse(around[-1])


def function_text(function: Any) -> str:
    """Return a lambda as it was written, and any other function by its name.

    >>> function_text(functools.partial(max, 2, key=abs))
    'partial(max, 2, key=abs)'
    """
    if isinstance(function, functools.partial):
        return f"partial({', '.join([function_text(function.func), *_settings(function)])})"
    name = getattr(function, "__name__", type(function).__name__)
    return _lambda_text(function) if name == "<lambda>" else name


@functools.lru_cache(maxsize=256)  # each call parses the whole module
def _lambda_text(function: FunctionType) -> str:
    try:
        return lambda_source(function)
    except (OSError, TypeError, ValueError, SyntaxError, AttributeError):
        return f"lambda {', '.join(signature_of(function).parameters)}: ..."


def full_name(subject: "Subject") -> str:
    """Return the name, with the fit's settings unless it is a name that the user made up.

    >>> from robustcheck import Subject
    >>> full_name(Subject(functools.partial(np.median, axis=0), task="mean"))
    'numpy:median(axis=0)'
    """
    name = str(subject.name)
    settings = ", ".join(_settings(subject.fit)) if ":" in name else ""
    return f"{name}({settings})" if settings else name


def _settings(fit: Any) -> list[str]:
    """Return what sets `fit` apart from others of its function or class."""
    if isinstance(fit, functools.partial):
        named = dict(sorted(fit.keywords.items()))
        return [*map(_value, fit.args), *(f"{key}={_value(named[key])}" for key in named)]
    if isinstance(fit, FunctionType):  # made by a factory, or in a loop
        held = {}
        with contextlib.suppress(ValueError):  # an empty cell
            held = dict(inspect.getclosurevars(fit).nonlocals)
        if "<" in fit.__qualname__:
            parameters = zip(
                fit.__code__.co_varnames[: fit.__code__.co_argcount][::-1],
                (fit.__defaults__ or ())[::-1],
                strict=False,
            )
            held |= dict(parameters)
        return [f"{key}={_value(held[key])}" for key in held if isinstance(held[key], _PLAIN)]
    if isinstance(fit := getattr(fit, "__self__", fit), type | ModuleType):
        return []
    try:
        defaults = signature_of(type(fit)).parameters
    except (TypeError, ValueError):
        return []
    values = {key: _value(getattr(fit, key)) for key in defaults if hasattr(fit, key)}
    return [
        f"{key}={text}" for key, text in values.items() if text != _value(defaults[key].default)
    ]


def _value(value: Any) -> str:
    if isinstance(value, np.generic | np.ndarray):
        return repr(value.tolist()) if value.size <= 8 else "..."
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, set | frozenset):
        return _value(sorted(value, key=repr))
    if inspect.isroutine(value) or isinstance(value, functools.partial | type):
        return function_text(value)
    if hasattr(value, "get_params") or repr(value).endswith(f" object at {id(value):#x}>"):
        return f"{type(value).__name__}({', '.join(_settings(value))})"
    return re.sub(r" at 0x\w+", "", repr(value))


def versions(fit: Any) -> str:
    """Name the versions of the libraries that `fit` is from or calls, then NumPy's and Python's."""
    found = {}
    for module in [*_modules(fit, depth=2), "numpy"]:
        top = module.partition(".")[0]
        if top not in sys.stdlib_module_names and (version := _version(top)):
            found[top] = f"{top} {version}"
    return ", ".join([*found.values(), f"Python {platform.python_version()}"])


def _modules(value: Any, depth: int) -> Iterator[str]:
    """Yield the module of `value`, and those of the names that a wrapper uses."""
    value = unwrapped(value)
    if isinstance(value, ModuleType):
        yield value.__name__
        return
    yield (home := str(getattr(value, "__module__", "")))
    if depth and isinstance(value, FunctionType):
        used = [value.__globals__.get(name) for name in value.__code__.co_names]
        with contextlib.suppress(ValueError):
            used += inspect.getclosurevars(value).nonlocals.values()
        for each in used:
            own = getattr(each, "__module__", None) == home
            yield from _modules(each, depth - 1 if own else 0)


@functools.cache
def _version(package: str) -> str | None:
    from importlib import metadata

    module = sys.modules.get(package)
    if isinstance(stated := getattr(module, "__dict__", {}).get("__version__"), str):
        return stated
    names = [package]
    if "site-packages" in str(getattr(module, "__file__", "")):
        names = metadata.packages_distributions().get(package, names)
    with contextlib.suppress(metadata.PackageNotFoundError, ValueError):
        return metadata.version(names[0])
    return None
