"""Calls a function that does not take the whole table: by axis, by column, or by pair of columns.

A manner is a function of `fit`, the data and keywords, which a stand-alone script copies. Where the
signature leaves several open, one trial on an ordinary table settles it for the whole run.
"""

import contextlib
import functools
import inspect
import math
import random
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from robustcheck._arguments import signature_of
from robustcheck._measures.arithmetic import Array

Manner: TypeAlias = Callable[..., Any]


def whole(fit: Any, *data: Array, **keywords: Any) -> Any:
    return fit(*data, **keywords)


def labels_first(fit: Any, X: Array, y: Array, **keywords: Any) -> Any:
    return fit(y, X, **keywords)


def as_line(fit: Any, X: Array, y: Array, **keywords: Any) -> Any:
    return fit(X[:, 0], y, **keywords)


def as_line_with_labels_first(fit: Any, X: Array, y: Array, **keywords: Any) -> Any:
    return fit(y, X[:, 0], **keywords)


def along_axis(fit: Any, X: Array, **keywords: Any) -> Any:
    return fit(X, axis=0, **keywords)


def columns_as_variables(fit: Any, X: Array, **keywords: Any) -> Any:
    return fit(X, rowvar=False, **keywords)


@dataclass(frozen=True, kw_only=True)
class Manners:
    """The ways in which the functions of one task may take their data."""

    unpacked: Callable[[Any, Array], Any]  # (answer, X): the numbers in a library's result
    size: Callable[[int, int], int] | None = None  # (rows, dim): how many of those there must be
    axis: bool = False  # whether `axis=0` gives an answer for each column
    by_column: Manner | None = None
    by_pair: Manner | None = None  # for a function of two columns
    by_two_columns: Manner | None = None  # for a function of a table with two columns
    # Whether a function that answers for a table and for a column, but differently, is taken for
    # one of a column. `np.sort(x)[k]` is such a function.
    columns_first: bool = False
    labelled: bool = False  # whether they take labels too


def _free_parameters(fit: Any) -> dict[str, inspect.Parameter]:
    try:
        parameters = signature_of(fit).parameters
    except (TypeError, ValueError):  # some compiled functions have no signature
        return {}
    bound = fit.keywords if isinstance(fit, functools.partial) else {}
    return {name: each for name, each in parameters.items() if name not in bound}


def _labelled_manners(names: list[str], one_column: bool) -> tuple[Manner, ...]:
    line = one_column and "x" in names
    if names not in (["y", "x"], ["y", "X"], ["endog", "exog"]):
        return (whole, as_line) if line else (whole,)
    # The line comes first, since scipy's slopes would broadcast a table against the labels.
    return (as_line_with_labels_first, labels_first) if line else (labels_first,)


def open_manners(
    fit: Any, manners: Manners, offered: tuple[str, ...], *, one_column: bool = False
) -> tuple[Manner, ...]:
    """Return the manners that the signature of `fit` allows, the likeliest first."""
    parameters = _free_parameters(fit)
    if manners.labelled:
        return _labelled_manners(list(parameters)[:2], one_column)
    required = [
        name
        for name, each in parameters.items()
        if each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD
        if name not in offered
    ]
    if manners.by_pair and len(required) == 2:
        return (manners.by_pair,)
    if manners.by_pair and "rowvar" in parameters:
        return (columns_as_variables,)
    found: list[Manner | None] = [whole]
    if manners.axis and "axis" in parameters:
        if parameters["axis"].default is inspect.Parameter.empty:
            return (along_axis,)
        found.insert(0 if manners.columns_first else 1, along_axis)
    # A table is called X, so a function of X that pools its columns has forgotten an axis.
    if next(iter(parameters), "") != "X":
        found.append(manners.by_column)
        found.append(manners.by_pair if list(parameters)[1:2] == ["y"] else None)
    return tuple(filter(None, [*found, manners.by_two_columns]))


class Adapted:
    """A function as one of the whole table. `manner` is None until the trial has been made."""

    def __init__(
        self,
        fit: Any,
        *,
        manners: Manners,
        candidates: tuple[Manner, ...],
        shapes: tuple[tuple[int, int], ...],
    ) -> None:
        self._fit, self._manners, self.candidates, self._shapes = fit, manners, candidates, shapes
        self.manner = candidates[0] if len(candidates) == 1 else None
        self.takes_pairs = candidates == (manners.by_pair,)

    @property
    def choice(self) -> int:
        """The place of `manner` among the candidates."""
        return self.candidates.index(self.manner) if self.manner else 0

    def __call__(self, *data: Array, **keywords: Any) -> Any:
        if self.manner is None:
            with _unnoticed():
                self.manner = self._chosen(keywords)
        return self.manner(self._fit, *data, **keywords)

    def _chosen(self, keywords: Mapping[str, Any]) -> Manner:
        columns = self._manners.by_column
        for manner in self.candidates:
            if (answers := self._tried(manner, keywords)) is None:
                continue
            if manner is whole and self._manners.columns_first and columns in self.candidates:
                assert columns is not None
                apart = self._tried(columns, keywords)
                if apart is not None and _misread(answers[0], apart[0]):
                    return columns
            return manner
        return self.candidates[0]  # the contract will say what is wrong

    def _tried(self, manner: Manner, keywords: Mapping[str, Any]) -> list[Array] | None:
        """Return the answers on the trial tables, if each has the size that the task needs."""
        answers, size = [], self._manners.size
        for rows, dim in self._shapes:
            X = np.random.default_rng(0).normal(size=(rows, dim))
            data = (X.copy(), np.exp(X[:, 0]))[: 1 + self._manners.labelled]
            neutral = {"norm": math.inf, "sample_weight": np.ones(rows)}
            random.seed(0)
            np.random.seed(0)
            try:
                answer = manner(self._fit, *data, **{k: neutral.get(k, 0) for k in keywords})
                answers.append(np.asarray(self._manners.unpacked(answer, X), float))
            except Exception:
                return None
            if size and answers[-1].size != size(rows, dim):
                return None
            if size and manner is along_axis and answers[-1].ndim > 1:  # one row of quantiles
                return None
        return answers


def stand_in(fit: Any, adapted: Adapted) -> Any:
    """Return `fit` with the arguments bound that its manner adds, to check the rest of a call."""
    if adapted.manner is along_axis:
        return functools.partial(fit, axis=0)
    return functools.partial(fit, None) if adapted.takes_pairs else fit


def _misread(table: Array, apart: Array) -> bool:
    """Return whether the answer for a table is that of a function which expected one column."""
    if table.size == apart.size:
        return not np.allclose(table.ravel(), apart.ravel(), equal_nan=True)
    return table.shape == apart.shape[:-1]


@contextlib.contextmanager
def _unnoticed() -> Iterator[None]:
    """Keep a trial from using up the seeded draws of the fit that it precedes, or its warnings."""
    states = random.getstate(), np.random.get_state()
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield
    random.setstate(states[0])
    np.random.set_state(states[1])
