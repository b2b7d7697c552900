"""Writes values as Python source. Names are checked and strings quoted, so both stay text."""

import ast
import builtins
import copy
import functools
import inspect
import keyword
import math
import symtable
import sys
import sysconfig
import textwrap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from robustcheck._arguments import printable, signature_of
from robustcheck._subjects.names import lambda_source
from robustcheck._subjects.program.r import R

_OURS = __name__.partition(".")[0]
_SEED = object()


class Unwritable(Exception):
    """No source code that we can write would rebuild a value."""


def is_name(text: str) -> bool:
    """Return whether `text` can stand in source as a name."""
    return text.isidentifier() and not keyword.iskeyword(text)


def literal(value: Any) -> str:
    """Return source for a number or for nested lists of them. Floats come back bit for bit."""
    if isinstance(value, np.ndarray):
        return f"np.array({literal(value.tolist())})"
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple) and len(value) > 1:
        return f"({', '.join(map(literal, value))})"
    value = value.item() if isinstance(value, np.generic) else value
    finite = not isinstance(value, float) or math.isfinite(value)
    return repr(value) if finite else repr(value).replace("inf", "np.inf").replace("nan", "np.nan")


@dataclass
class Source:
    """The imports and definitions that some expressions need.

    They run without robustcheck, and whatever cannot be imported is copied. With `dotted` they are
    for a file that imports us: each name stands in full, and nothing is copied.
    """

    taken: dict[str, Any]  # the names at the top level, with their values
    dotted: bool = False
    folders: list[str] = field(default_factory=list)  # where the user's own modules lie
    imports: list[str] = field(default_factory=list)
    definitions: list[str] = field(default_factory=list)

    def or_gap(self, write: Callable[[], str], what: str) -> str:
        """Return what `write` does, or else undo its work and leave a gap for the reader."""
        before = {name: copy.copy(value) for name, value in vars(self).items()}
        try:
            return write()
        except (Unwritable, RecursionError) as error:
            vars(self).update(before)
            gap = f"sys.exit({f'Fill in {what} first.'!r})"
            return f"{gap}  # FILL IN {what}: {printable(str(error))}"

    def expression(self, value: Any) -> str:
        """Return an expression for `value`. In a script, any `random_state` is `seed`."""
        if isinstance(value, float) and not math.isfinite(value):
            return f"float('{value}')"
        if isinstance(value, Fraction):
            return self._call(Fraction, value.as_integer_ratio(), {})
        if value is None or type(value) in (bool, int, float, str) or isinstance(value, np.number):
            return literal(value)
        if type(value) is np.ndarray and value.dtype in (float, int, bool):
            if self.dotted:
                self.imports.append("import numpy as np")
            return literal(value)
        if type(value) in (list, tuple):
            items = ", ".join(map(self.expression, value))
            return (
                f"[{items}]"
                if type(value) is list
                else f"({items}{',' if len(value) == 1 else ''})"
            )
        if type(value) is dict:
            pairs = (f"{self.expression(k)}: {self.expression(v)}" for k, v in value.items())
            return f"{{{', '.join(pairs)}}}"
        if isinstance(value, functools.partial):
            return self._call(functools.partial, (value.func, *value.args), value.keywords)
        if self.dotted and isinstance(value, R):
            folder = "" if Path(value.cwd) == Path.cwd() else f", cwd={value.cwd!r}"
            return f"rc.R({value.expression!r}{folder})"
        if self.dotted and (path := self._path(value)):
            return path
        if self.dotted and hasattr(value, "__name__"):
            raise Unwritable(f"no module holds {value.__name__}")
        if isinstance(value, FunctionType) and value.__name__ == "<lambda>":
            return self._copy(value)
        if isinstance(name := getattr(value, "__name__", None), str):
            return self.bind(name.rpartition(".")[2], value)
        return self._call(type(value), (), _arguments(value, seeded=not self.dotted))

    def import_lines(self) -> list[str]:
        """Return the import statements, sorted."""
        return sorted(set(self.imports), key=lambda line: (line.startswith("from"), line))

    def _path(self, value: Any) -> str | None:
        """Return the dotted name under which a module holds `value`, a public one if possible."""
        home = str(getattr(value, "__module__", ""))
        for module in (home.split("._")[0], home):
            held = getattr(sys.modules.get(module), "__dict__", {})
            for name in (getattr(value, "__name__", ""), *held):
                if held.get(name) is value and all(map(is_name, [*module.split("."), name])):
                    if module == "__main__":  # a script or a notebook, where it will be pasted
                        return name
                    self.imports.append(f"import {module}")
                    return f"{module}.{name}"
        return None

    def bind(self, name: str, value: Any) -> str:
        """Make `name` stand for `value` at the top level, and return it."""
        if not name.isidentifier() or self.taken.get(name, value) is not value:
            raise Unwritable(f"the name {name} is taken")
        if name in self.taken:
            return name
        self.taken[name] = value
        own_name = getattr(value, "__name__", "<lambda>")
        if isinstance(value, ModuleType):
            self._import(value.__name__, f"import {value.__name__}", value.__name__, name)
        elif own_name == "<lambda>":
            self.definitions.append(f"{name} = {self.expression(value)}")
        elif home := _home(value):
            self._import(home, f"from {home} import {own_name}", own_name, name)
        elif name == own_name:
            self.definitions.append(self._copy(value))
        else:
            self.definitions.append(f"{name} = {self.bind(own_name, value)}")
        return name

    def _import(self, module: str, statement: str, own_name: str, name: str) -> None:
        if _needs_us(module):
            raise Unwritable(f"{module} needs {_OURS}")
        self.folders += _folders(module)
        self.imports.append(statement if name == own_name else f"{statement} as {name}")

    def _call(self, function: Any, values: tuple[Any, ...], named: Mapping[str, Any]) -> str:
        parts = [*map(self.expression, values), *self.keywords(named)]
        return f"{self.expression(function)}({', '.join(parts)})"

    def keywords(self, named: Mapping[str, Any]) -> list[str]:
        """Return each keyword argument as it stands in a call."""
        parts = []
        for key, value in named.items():
            text = "seed" if value is _SEED else self.expression(value)
            if self.dotted and not is_name(key):
                raise Unwritable(f"the key {key!r} is no Python name")
            parts.append(f"{key}={text}" if is_name(key) else f"**{{{key!r}: {text}}}")
        return parts

    def _copy(self, value: Any) -> str:
        """Return the source of a function or class, and bind each name that it uses."""
        module = getattr(value, "__module__", None) or ""
        if module.partition(".")[0] == _OURS:
            raise Unwritable(f"{value.__name__} is part of {_OURS}")
        try:
            if value.__name__ == "<lambda>":
                text = lambda_source(value)
            else:
                text = textwrap.dedent(inspect.getsource(value)).rstrip()
            tree, inner = ast.parse(text), inspect.unwrap(value)
            scope = dict(getattr(inner, "__globals__", None) or vars(sys.modules[module]))
            if isinstance(inner, FunctionType):
                scope |= inspect.getclosurevars(inner).nonlocals
        except (OSError, TypeError, ValueError, KeyError, SyntaxError):
            raise Unwritable(f"the source of {value.__name__} is not at hand") from None
        for name in free_names(text):
            if name in scope:
                self.bind(name, scope[name])
            elif not hasattr(builtins, name) and name != value.__name__:
                raise Unwritable(f"{value.__name__} uses the local name {name}")
        for node in ast.walk(tree):
            self._follow(node, scope)
        return text

    def _follow(self, node: ast.AST, scope: Mapping[str, Any]) -> None:
        """Import the submodule that `package.part` names, and refuse an import of ours."""
        if isinstance(node, ast.Import | ast.ImportFrom) and _OURS in ast.unparse(node):
            raise Unwritable(f"it imports {_OURS}")
        if isinstance(node, ast.Attribute):
            path = ast.unparse(node)
            top = path.partition(".")[0]
            if path in sys.modules and top in self.taken and scope.get(top) is sys.modules.get(top):
                self.imports.append(f"import {path}")


def _arguments(value: Any, *, seeded: bool) -> dict[str, Any]:
    """Return the arguments that rebuild an object, but for those at their defaults."""
    try:
        parameters = signature_of(type(value)).parameters
        if hasattr(value, "__sklearn_clone__"):
            given = value.get_params(deep=False)
            given |= {"random_state": _SEED} if seeded and "random_state" in given else {}
        else:
            given = {name: getattr(value, name) for name in parameters}
            if not given.keys() >= vars(value).keys():
                raise AttributeError
    except (TypeError, ValueError, AttributeError):
        raise Unwritable(f"a {type(value).__name__} cannot be rebuilt") from None
    defaults = {name: repr(parameter.default) for name, parameter in parameters.items()}
    return {name: each for name, each in given.items() if repr(each) != defaults.get(name)}


def _home(value: Any) -> str | None:
    """Return the shortest name of a module that exports `value` and does not need us."""
    parts = (getattr(value, "__module__", None) or "__main__").split(".")
    modules = [".".join(parts[: n + 1]) for n in range(len(parts))]
    holding = (m for m in modules if getattr(sys.modules.get(m), value.__name__, None) is value)
    return None if _needs_us(modules[-1]) else next(holding, None)


def _needs_us(module: str) -> bool:
    """Return whether a module, or a package above it, is the main one or holds anything of ours."""
    if module.partition(".")[0] in (_OURS, "__main__"):
        return True
    for value in list(getattr(sys.modules.get(module), "__dict__", {}).values()):
        named = isinstance(value, type | FunctionType)
        origin = value.__name__ if isinstance(value, ModuleType) else None
        origin = origin or (value if named else type(value)).__module__
        if str(origin).partition(".")[0] == _OURS:
            return True
    return "." in module and _needs_us(module.rpartition(".")[0])


def _folders(module: str) -> list[str]:
    """Return the folder to put on the path for a module, unless it is installed."""
    file = getattr(sys.modules.get(module), "__file__", None)
    if file is None or Path(file).is_relative_to(sysconfig.get_path("stdlib")):
        return []
    if {"site-packages", "dist-packages"} & set(Path(file).parts):
        return []
    root = Path(file).parents[module.count(".") + (Path(file).stem == "__init__")]
    return [(root.relative_to(Path.cwd()) if root.is_relative_to(Path.cwd()) else root).as_posix()]


def free_names(text: str) -> list[str]:
    """Return the names that some source uses and does not define."""
    return sorted(set(_free_names(symtable.symtable(text, "", "exec"))))


def _free_names(table: symtable.SymbolTable) -> Iterator[str]:
    for symbol in table.get_symbols():
        if symbol.is_referenced() and symbol.is_global():
            yield symbol.get_name()
    for child in table.get_children():
        yield from _free_names(child)
