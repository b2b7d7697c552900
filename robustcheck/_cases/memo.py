"""Keeps the latest small cases, since several checks and subjects ask for the same ones."""

import functools
from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import Any, ParamSpec, TypeVar

from robustcheck._cases.case import Case
from robustcheck._cases.recipes import Setting
from robustcheck._measures.sample import Sample

_P = ParamSpec("_P")
_T = TypeVar("_T")

_MOST_CELLS = 2**24  # an upper bound, since entries share their tables
_LARGEST = _MOST_CELLS // 32
_ENTRY_CELLS = 512  # what the objects around the tables take


class _Memo:
    def __init__(self) -> None:
        self.entries: OrderedDict[object, tuple[Any, float]] = OrderedDict()
        self.cells = 0.0

    def add(self, key: object, value: object, cells: float) -> None:
        self.entries[key] = value, cells
        self.cells += cells
        while self.cells > _MOST_CELLS:
            self.cells -= self.entries.popitem(last=False)[1][1]


_memo = functools.cache(_Memo)
forget = _memo.cache_clear


def remembered(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Cache a pure function of cases and settings, within a limit on the size of their tables."""

    @functools.wraps(function)
    def wrapper(*given: _P.args, **named: _P.kwargs) -> _T:
        if (cells := _cells(given) + _ENTRY_CELLS) > _LARGEST:
            return function(*given, **named)
        key = function, given, *named.items()
        found: tuple[_T, float] | None = _memo().entries.get(key)
        if found:
            return found[0]
        value = function(*given, **named)
        if (cells := cells + _cells([value])) <= _LARGEST:
            _memo().add(key, value, cells)
        return value

    return wrapper


def _cells(values: Iterable[object]) -> float:
    """Count the cells of the tables among `values`. What must not be kept counts as too many."""
    cells = 0.0
    for each in values:
        if isinstance(each, Sample):
            cells += each.X.size + 2 * each.rows
        elif isinstance(each, Case):  # details may hold arrays, which have no hash
            cells += _LARGEST if each.details else _cells([each.clean, each.sample])
        elif isinstance(each, Setting) and each.data is not None:
            cells += _LARGEST
    return cells
