"""Shrinks a failing case: fewer rows, columns and outliers, and rounder numbers."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from robustcheck._cases.case import Case, is_pointwise
from robustcheck._cases.forgery import Forgery
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import Sample, masses, points, take, with_points
from robustcheck._tasks.base import unit_of
from robustcheck._tasks.degeneracy import is_degenerate

Count: TypeAlias = Callable[[int, int], int]
_CELLS_AN_ATTEMPT = 8000  # a large case that will not shrink should not take minutes to say so


def reduce_case(
    case: Case,
    admits: Callable[[Case], bool],
    still_fails: Callable[[Case], bool | None],
    *,
    most_outliers: Count,
    attempts: int,
) -> Case:
    """Return the simplest admitted case that still fails. An answer of None ends the search."""
    degenerate = _degeneracy(case)
    tried = {_identity(case)}
    steps = (_fewer_columns, _few_rows, _fewer_outliers, _fewer_rows, _unmoved, _rounder)
    progress = True
    while progress:
        progress = False
        for step in (_fewer_rows, _simpler) if is_pointwise(case) else steps:
            candidates = step(case, most_outliers)
            while (candidate := next(candidates, None)) is not None:
                key = _identity(candidate)
                if key in tried or attempts <= 0:
                    continue
                tried.add(key)
                if not (admits(candidate) and _degeneracy(candidate) <= degenerate):
                    continue
                attempts -= 1 + candidate.sample.X.size // _CELLS_AN_ATTEMPT
                if (fails := still_fails(candidate)) is None:
                    return case
                if fails:
                    case, progress = candidate, True
                    candidates = step(case, most_outliers)
                if attempts <= 0:
                    return case
    return case


def _identity(case: Case) -> object:
    return case.clean, case.sample, case.replaced, case.forgery, is_pointwise(case) and case.details


def _degeneracy(case: Case) -> set[str]:
    """Return what is unusual about a case. Reducing must add nothing, or it finds another fault."""
    keys = () if is_pointwise(case) else ("clean", "sample")
    found = {key for key in keys if is_degenerate(getattr(case, key), case.task)}
    return found | {case.details.input(case) if case.details else ""} - {"", "ordinary"}


def _simpler(case: Case, most_outliers: Count) -> Iterator[Case]:
    yield from case.details.simpler(case) if case.details else ()


def _blocks(size: int, most: int = 16) -> Iterator[Array]:
    """Yield the halves of range(size), then its quarters, and so on to about `most` parts."""
    parts = 2
    while size > 1 and parts < 2 * min(size, most):
        yield from np.array_split(np.arange(size), min(parts, size))[::-1]
        parts *= 2


def _fewer_columns(case: Case, most_outliers: Count) -> Iterator[Case]:
    dim = case.clean.dim
    singles = [np.array([column]) for column in range(dim)] if 2 < dim <= 4 else []
    for kept in [*singles, *(np.delete(np.arange(dim), block) for block in _blocks(dim, 8))]:
        clean, sample = (take(each, columns=kept) for each in (case.clean, case.sample))
        details = case.details and case.details.narrowed(columns=kept)
        yield replace(case, clean=clean, sample=sample, details=details)


def _with_rows(case: Case, kept: Array, most_outliers: Count) -> Case:
    """Keep these rows, and as many of their outliers as the claim allows among so few."""
    if not all(masses(each)[kept].any() for each in (case.clean, case.sample)):
        return case  # rows without weight are no sample
    replaced = np.flatnonzero(np.isin(kept, case.replaced)).tolist()
    clean, sample = take(case.clean, kept), take(case.sample, kept)
    smaller = replace(case, clean=clean, sample=sample, replaced=tuple(replaced))
    smaller = replace(smaller, details=case.details and case.details.narrowed(rows=kept))
    if case.cells:
        return _fewer_cells(smaller, most_outliers(len(kept), clean.dim))
    return _restored(smaller, replaced[most_outliers(len(kept), clean.dim) :])


def _fewer_cells(case: Case, most: int) -> Case:
    clean, table = points(case.clean), points(case.sample)
    table = np.where((table != clean).cumsum(axis=0) > most, clean, table)
    replaced = tuple(np.flatnonzero((table != clean).any(axis=1)).tolist())
    return replace(case, sample=with_points(case.sample, table), replaced=replaced)


def _restored(case: Case, rows: list[int]) -> Case:
    if not rows:
        return case
    table = points(case.sample).copy()
    table[rows] = points(case.clean)[rows]
    replaced = tuple(sorted(set(case.replaced) - set(rows)))
    return replace(case, sample=with_points(case.sample, table), replaced=replaced)


def _few_rows(case: Case, most_outliers: Count) -> Iterator[Case]:
    """Jump to a small size with as large a share of outliers as is allowed, smallest first."""
    rows, dim = case.clean.X.shape
    outliers = np.array(case.replaced, dtype=int)
    others = np.delete(np.arange(rows), outliers)
    size = 1
    while (size := size + 1 + max(0, size - 9) // 3) < rows:
        count = min(len(outliers), most_outliers(size, dim))
        if size - count > len(others) or (len(outliers) and not count):
            continue
        rng = np.random.default_rng(size)
        evenly = np.linspace(0, len(others) - 1, size - count).round().astype(int)
        choices = [
            (outliers[:count], others[evenly]),
            (rng.permutation(outliers)[:count], rng.permutation(others)[: size - count]),
        ]
        for choice in choices:
            yield _with_rows(case, np.sort(np.concatenate(choice)), most_outliers)


def _fewer_rows(case: Case, most_outliers: Count) -> Iterator[Case]:
    rows = case.clean.rows
    for block in _blocks(rows, 32 if rows <= 32 else 8):
        yield _with_rows(case, np.delete(np.arange(rows), block), most_outliers)


def _fewer_outliers(case: Case, most_outliers: Count) -> Iterator[Case]:
    if len(case.replaced) > 2:
        yield _restored(case, list(case.replaced[1:]))
    for block in _blocks(len(case.replaced), 4):
        yield _restored(case, [case.replaced[index] for index in block])


def _unmoved(case: Case, most_outliers: Count) -> Iterator[Case]:
    """Drop what the failure does not need: a forgery, weights, or the move in training."""
    if case.forgery:
        yield replace(case, forgery=None)
        for value in ("nan", case.forgery.value) if case.forgery.value else ():
            yield replace(case, forgery=Forgery(value=value, rows="first", cells="first"))
    if not case.replaced:
        yield replace(case, sample=case.clean)
        yield replace(case, clean=case.sample)
    clean, sample = (Sample(each.X, each.y) for each in (case.clean, case.sample))
    yield replace(case, clean=clean, sample=sample)


def _rounder(case: Case, most_outliers: Count) -> Iterator[Case]:
    """Round to binary grids, coarsest first, so that moves stay exact. Outliers keep two digits."""
    clean, sample = points(case.clean), points(case.sample)
    outlying = np.isin(np.arange(len(clean)), case.replaced)[:, None] & (sample != clean)
    if clean.size > 10_000:
        return
    measured = slice(case.clean.dim) if case.task.labels == "class" else slice(None)
    top = math.floor(math.log2(unit_of(case.clean, case.task)))
    for power in (top, top - 2, top - 4, top - 7):
        grid = 2.0**power
        round_clean = clean.copy()
        round_clean[:, measured] = np.round(clean[:, measured] / grid) * grid + 0.0
        moved = np.where(outlying, sample, round_clean + np.where(outlying, 0, sample - clean))
        if np.array_equal(round_clean, clean):
            break
        yield replace(
            case, clean=with_points(case.clean, round_clean), sample=with_points(case.sample, moved)
        )
    short = np.vectorize(lambda value: float(f"{value:.2g}"))(sample)
    yield replace(case, sample=with_points(case.sample, np.where(outlying, short, sample)))
