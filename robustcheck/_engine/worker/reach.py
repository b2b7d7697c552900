"""The values that a fit can reach by name: its attributes, closures and globals, and theirs.

They show what was set after import, which generators a fit draws from, and whether it keeps state.
"""

import collections
import functools
import hashlib
import itertools
import sys
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

_MOST_VALUES = 5000
_MOST_ITEMS = 100  # of one container
# These hold no setting of an estimator, apart from those that `afresh` carries over.
_OPAQUE = sys.stdlib_module_names | {
    *("numpy", "scipy", "pandas", "sklearn", "statsmodels", "torch", "cvxpy", "joblib"),
    *("robustcheck", "pytest", "_pytest"),
}
_PLAIN = (type(None), bool, int, float, complex, str, bytes, np.generic)

Named = Iterator[tuple[str, Any]]


def reachable(fit: Any) -> dict[str, Any]:
    """Return the values by their paths, such as "lib.METHOD", nearest first.

    >>> reachable(functools.partial(max, default=3))["fit.keywords['default']"]
    3
    """
    found: dict[str, Any] = {}
    opened: set[int] = set()
    queue = collections.deque([("fit", fit)])
    while queue and len(found) < _MOST_VALUES:
        path, value = queue.popleft()
        found.setdefault(path, value)
        if id(value) not in opened:
            opened.add(id(value))
            try:
                queue.extend(_parts(path, value))
            except Exception:  # a proxy, or a cell that is empty
                continue
    return found


def summary(fit: Any) -> dict[str, str]:
    """Return a digest of each reachable value, which is the same in every process."""
    return {path: _digest(value) for path, value in reachable(fit).items()}


def _digest(value: Any) -> str:
    kind = type(value)
    if issubclass(kind, np.ndarray) and not value.dtype.hasobject:
        text = repr((value.shape, value.flat[:1000].tobytes()))
    elif issubclass(kind, _PLAIN):
        text = hex(value) if kind is int else repr(value)
    elif kind in (set, frozenset):
        text = repr(sorted(map(_digest, value)))
    elif issubclass(kind, dict | list | tuple | collections.deque):
        text = str(len(value))
    elif kind is types.FunctionType:
        text = f"{value.__name__} {value.__code__.co_firstlineno}"
    else:
        named = callable(value) and _is_opaque(kind.__module__)
        text = str(getattr(value, "__name__", "")) if named else kind.__name__
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _is_opaque(module: object) -> bool:
    return str(module).partition(".")[0] in _OPAQUE


def _parts(path: str, value: Any) -> Named:
    kind = type(value)
    if issubclass(kind, dict):
        for key, item in itertools.islice(value.items(), _MOST_ITEMS):
            if isinstance(key, str | int | tuple):
                yield f"{path}[{key!r}]", item
    elif issubclass(kind, list | tuple | collections.deque):
        for index, item in enumerate(itertools.islice(value, _MOST_ITEMS)):
            yield f"{path}[{index}]", item
    elif kind is types.FunctionType:
        yield from _of_function(path, value)
    elif kind is functools.partial:
        yield from _attributes(path, value, "func", "args", "keywords")
    elif kind in (types.MethodType, types.BuiltinMethodType, staticmethod, classmethod, property):
        yield from _attributes(path, value, "__func__", "__self__", "fget")
    elif issubclass(kind, type):
        for base in (each for each in value.__mro__ if not _is_opaque(each.__module__)):
            for name, item in vars(base).items():
                if callable(item) or not name.startswith(("__", "_abc_")):
                    yield f"{base.__module__}.{base.__name__}.{name}", item
    elif kind is types.SimpleNamespace or not _is_opaque(kind.__module__):
        yield f"type({path})", kind
        slots = getattr(kind, "__slots__", ())
        yield from _attributes(path, value, *getattr(value, "__dict__", ()), *slots)
    elif callable(value):
        yield from _attributes(path, value, "__wrapped__")


def _attributes(path: str, value: Any, *names: str) -> Named:
    return ((f"{path}.{name}", getattr(value, name)) for name in names if hasattr(value, name))


def _of_function(path: str, function: Any) -> Named:
    code, module = function.__code__, function.__globals__.get("__name__")
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        yield f"{path}.{name}", cell.cell_contents
    if _is_opaque(module):
        return
    yield from _attributes(path, function, "__defaults__", "__kwdefaults__", *vars(function))
    names = list(dict.fromkeys(_names(code)))
    # A function may import a module itself, and then it is none of its globals.
    spaces = [(module, function.__globals__)]
    held = [*(cell.cell_contents for cell in function.__closure__ or ())]
    held += [sys.modules.get(name) for name in names if not _is_opaque(name)]
    seen = set()
    while spaces or held:
        if held:
            each = held.pop()
            if isinstance(each, types.ModuleType) and each.__name__ not in seen:
                seen.add(each.__name__)
                if not _is_opaque(each.__name__):
                    yield each.__name__, each
                    spaces.append((each.__name__, vars(each)))
            continue
        owner, space = spaces.pop()
        for name in names:
            if name in space and not name.startswith("__"):
                held.append(space[name])
                yield f"{owner}.{name}", space[name]


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)
