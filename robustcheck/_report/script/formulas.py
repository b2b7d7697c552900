"""Writes the formulas of a comparison as source, from the very functions that judged it."""

import ast
import dataclasses
import inspect
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from robustcheck._formats.python_source import Source, free_names, literal
from robustcheck._losses.model import Model, Moments
from robustcheck._measures.arithmetic import rounded
from robustcheck._measures.sample import once_per_sample
from robustcheck._report.script import stand_ins

# The data is written with these, so they stand at the top level.
SHARED = ("Sample", "Model", "Moments")


@dataclass
class Formulas:
    """Our own functions as a script needs them. They stay apart from the user's, in `source`."""

    source: Source
    name_of: Callable[[Any], str | None]  # the variable that holds a sample or a fit
    definitions: dict[str, str] = field(default_factory=dict)

    def call(self, formula: "partial[Any]", *more: str) -> str:
        """Return the expression that evaluates `formula` in floats, with `more` arguments."""
        arguments = [*map(self._value, formula.args), *more, f"lift={self._value(rounded)}"]
        name = self._value(formula.func)
        return f"{f'({name})' if name.startswith('lambda') else name}({', '.join(arguments)})"

    def define(self, name: str, value: Any) -> str:
        """Define one of our names, and whatever it uses, and return it."""
        value = getattr(stand_ins, name, value)
        if name in self.definitions or isinstance(value, ModuleType):
            return name
        self.definitions[name] = ""
        if value is SimpleNamespace:
            text = "from types import SimpleNamespace"
        elif isinstance(value, FunctionType):
            value = inspect.unwrap(value)  # a cache's wrapper has another module's globals
            text = bare(value)
            for used in free_names(text):
                if used in value.__globals__:
                    self.define(used, value.__globals__[used])
        else:
            text = f"{name} = {getattr(value, '__name__', None) or literal(value)}"
        del self.definitions[name]  # so that it follows what its defaults use
        self.definitions[name] = text
        return name

    def _value(self, value: Any) -> str:
        if name := self.name_of(value):
            return name
        if isinstance(value, partial):
            return f"functools.partial({', '.join(map(self._value, [value.func, *value.args]))})"
        if isinstance(value, FunctionType) and value.__module__.startswith("robustcheck."):
            return self.define(value.__name__, value)
        if callable(value):
            return self.source.or_gap(lambda: self.source.expression(value), "the claim's function")
        if isinstance(value, Model | Moments):
            parts = value if isinstance(value, tuple) else vars(value).values()
            kind = self.define(type(value).__name__, None)
            return f"{kind}({', '.join(map(self._value, parts))})"
        if dataclasses.is_dataclass(value):
            fields = (f"{key}={self._value(item)}" for key, item in vars(value).items())
            return f"{self.define('SimpleNamespace', None)}({', '.join(fields)})"
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(self._value, value))}]"
        return literal(float(value) if isinstance(value, Fraction) else value)


def function(signature: str, lines: Sequence[str]) -> str:
    """Return the definition of a function."""
    return f"def {signature}:\n" + textwrap.indent("\n".join(lines), "    ")


def bare(function: Callable[..., Any]) -> str:
    """Return the source of a function without annotations or caches, and its summary line."""
    tree = ast.parse(inspect.getsource(function))
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
            node.decorator_list = [
                each
                for each in node.decorator_list
                if ast.unparse(each) != once_per_sample.__name__
            ]
            if words := ast.get_docstring(node):
                node.body[0] = ast.Expr(ast.Constant(words.partition("\n")[0]))
    return ast.unparse(ast.fix_missing_locations(_Unannotated().visit(tree)))


class _Unannotated(ast.NodeTransformer):
    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.Assign | None:
        return ast.Assign([node.target], node.value) if node.value else None
