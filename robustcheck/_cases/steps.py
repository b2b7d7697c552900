"""Small random changes to a case, for a climb. Whether the result counts is not decided here."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._losses.labels import measured_columns
from robustcheck._measures.arithmetic import Array, norms, scale_of
from robustcheck._measures.sample import Sample, points


@dataclass
class Draft:
    """A case that is being changed: clean points, and what the attacker does to them."""

    case: Case
    clean: Array
    planted: Array  # the outliers' values; or, where the cost is an average, the moves
    changed: Array  # which cells hold them
    replaced: Array  # which rows count as replaced
    dim: int
    blur: float  # how far a copy lies from its original, in deviations
    rng: np.random.Generator

    @classmethod
    def of(cls, case: Case, rng: np.random.Generator, *, ties: bool) -> Self:
        clean, sample = points(case.clean), points(case.sample)
        replaced = np.zeros(len(clean), bool)
        replaced[list(case.replaced)] = True
        planted = sample - clean if case.averaged else sample.copy()
        blur = 0 if ties else 1 / 128
        return cls(
            case, clean.copy(), planted, sample != clean, replaced, case.clean.dim, blur, rng
        )

    @property
    def sample(self) -> Array:
        if self.case.averaged:
            return self.clean + self.planted
        return np.where(self.changed, self.planted, self.clean)

    @property
    def measured(self) -> slice:
        """The columns that have a scale."""
        return slice(measured_columns(self.case.clean, self.case.task.labels).shape[1])

    def finished(self) -> Case:
        labelled = self.case.clean.y is not None
        clean, sample = (
            Sample(table[:, : self.dim], table[:, -1] if labelled else None)
            for table in (self.clean, self.sample)
        )
        replaced = tuple(np.flatnonzero(self.replaced).tolist())
        return replace(self.case, clean=clean, sample=sample, replaced=replaced)

    def row(self, among: Array | None = None) -> int:
        rows = np.arange(len(self.clean))
        return int(self.rng.choice(rows if among is None or not among.any() else rows[among]))

    def between(self, low: float, high: float) -> float:
        """Draw a number whose logarithm is uniform."""
        return math.exp(self.rng.uniform(math.log(low), math.log(high)))

    def put(self, rows: Any, values: Array) -> None:
        """Set clean rows, on a binary grid: a climb must not live on differences of rounding."""
        deviations = self.clean[:, self.measured].std(axis=0)
        deviations[deviations < scale_of(self.clean) / 2**20] = scale_of(self.clean)
        grid = np.exp2(np.round(np.log2(deviations)) - 12)
        noise = self.blur * deviations * self.rng.normal(size=self.clean[rows, self.measured].shape)
        wanted = values[..., self.measured] + noise
        # A copy stays a copy, although its original may lie off the grid.
        exact = not self.blur and (self.clean == values).all(axis=1).any()
        self.clean[rows, self.measured] = wanted if exact else np.round(wanted / grid) * grid

    def plant(self, rows: Any, values: Array) -> None:
        """Set the changed cells of some outliers."""
        self.planted[rows, self.measured] = values[..., self.measured]

    def keep(self, rows: Any) -> None:
        self.clean, self.planted = self.clean[rows], self.planted[rows]
        self.changed, self.replaced = self.changed[rows], self.replaced[rows]


Step: TypeAlias = Callable[[Draft], None]


def _copy_a_row(draft: Draft) -> None:
    draft.put(draft.row(), draft.sample[draft.row()])


def _gather(draft: Draft) -> None:
    """Copy a row over its neighbours. Bounds by moments are tight on a few repeated points."""
    row = draft.clean[draft.row()]
    count = 1 + round(draft.between(1, len(draft.clean)))
    draft.put(np.argsort(norms(draft.clean - row, 2), kind="stable")[:count], row)


def _push_a_row(draft: Draft) -> None:
    """Move a row and its copies outward, inward or across."""
    row, centre = draft.clean[draft.row()], np.median(draft.clean, axis=0)
    factor = draft.rng.choice([1, 1, -1]) * draft.between(1 / 3, 3)
    copies = (draft.clean == row).all(axis=1)
    draft.put(
        copies if draft.rng.random() < 0.5 else draft.row(copies), centre + factor * (row - centre)
    )


def _swap_rows(draft: Draft) -> None:
    order, pair = np.arange(len(draft.clean)), [draft.row(), draft.row()]
    order[pair] = pair[::-1]
    draft.keep(order)


def _reorder(draft: Draft) -> None:
    """Sort the rows, deal them out from both ends, or shuffle them."""
    order = np.argsort(draft.sample[:, draft.rng.integers(draft.dim)], kind="stable")
    dealt = np.column_stack([order, order[::-1]]).ravel()[: len(order)]
    options = (order, dealt, draft.rng.permutation(order))
    draft.keep(options[draft.rng.integers(3)][:: draft.rng.choice([-1, 1])])


def _move_the_origin(draft: Draft) -> None:
    """Put 0 at a row or beyond it, which matters to a rule that goes by norms."""
    row, centre = draft.clean[draft.row()], draft.clean.mean(axis=0)
    shift = (row + draft.rng.choice([0, 0, 1, 4]) * (row - centre))[draft.measured]
    draft.clean[:, draft.measured] -= shift
    if not draft.case.averaged:
        draft.planted[:, draft.measured] -= shift


def _drop_a_row(draft: Draft) -> None:
    if len(draft.clean) > 1:
        draft.keep(np.arange(len(draft.clean)) != draft.row())


def _repeat_a_row(draft: Draft) -> None:
    row = draft.row()
    draft.keep(np.insert(np.arange(len(draft.clean)), row, row))
    draft.put(row, draft.clean[row])


def _fewer_columns(draft: Draft) -> None:
    """An error in a few columns is diluted by the spread of the others."""
    if draft.case.clean.y is None:
        draft.dim = int(draft.between(1, draft.dim))
        kept = np.sort(draft.rng.permutation(draft.clean.shape[1])[: draft.dim])
        draft.clean, draft.planted = draft.clean[:, kept], draft.planted[:, kept]
        draft.changed = draft.changed[:, kept]


def _stretch_the_outliers(draft: Draft) -> None:
    centre = draft.clean.mean(axis=0)
    factor = math.exp(draft.rng.choice([-1, 1]) * draft.between(0.005, 2))
    draft.plant(slice(None), centre + factor * (draft.planted - centre))


def _turn_the_outliers(draft: Draft) -> None:
    """Move them all towards a clean row or away from it, and no further from the centre."""
    centre = draft.clean.mean(axis=0)
    gaps = draft.planted - centre
    share = draft.rng.choice([-1, 1]) * draft.between(0.03, 1)
    turned = gaps + share * (draft.clean[draft.row()] - centre)
    if draft.dim > 1:
        lengths = norms(turned, 2)
        turned *= (norms(gaps, 2) / np.where(lengths > 0, lengths, 1))[:, None]
    draft.plant(slice(None), centre + turned)


def _mirror_the_outliers(draft: Draft) -> None:
    """Send them to the other side in one column. A rule by columns has a worse side in each."""
    centre, planted = draft.clean.mean(axis=0), draft.planted.copy()
    column = draft.rng.integers(draft.dim)
    planted[:, column] = 2 * centre[column] - planted[:, column]
    draft.plant(slice(None), planted)


def _hide_outliers(draft: Draft) -> None:
    """Put one of them, or all, at a row of the sample or beyond it."""
    row, centre = draft.sample[draft.row()], draft.clean.mean(axis=0)
    rows = draft.replaced if draft.rng.random() < 0.5 else draft.row(draft.replaced)
    draft.plant(rows, centre + draft.rng.choice([1, 1, 1.5, 4, -1]) * (row - centre))


def _another_victim(draft: Draft) -> None:
    touched = draft.replaced | draft.changed.any(axis=1)
    pair = [draft.row(touched), draft.row(~touched)]
    for table in (draft.planted, draft.changed, draft.replaced):
        table[pair] = table[pair[::-1]]


def _another_count(draft: Draft) -> None:
    """Spare one victim, or take one more."""
    outlier, honest = draft.row(draft.replaced), draft.row(~draft.replaced)
    source, target = (outlier, honest) if draft.rng.random() < 0.5 else (honest, outlier)
    for table in (draft.planted, draft.changed, draft.replaced):
        table[target] = table[source]


def steps_for(case: Case, *, keep_clean: bool) -> list[Step]:
    """Return the kinds of change that mean something for `case`."""
    steps: list[Step] = [_another_victim] if case.replaced or case.averaged else []
    if case.replaced:
        steps += [_stretch_the_outliers, _turn_the_outliers, _hide_outliers, _another_count]
        steps += [_mirror_the_outliers]
    if not keep_clean:
        steps += [_copy_a_row, _gather, _push_a_row, _swap_rows, _reorder, _move_the_origin]
        steps += [_drop_a_row, _repeat_a_row, _fewer_columns]
    return steps
