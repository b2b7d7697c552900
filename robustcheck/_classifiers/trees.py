"""Radii of trees and their sums: a bound from each tree alone, a local search, halving, and HiGHS.

References
----------
Kantchelian, Tygar and Joseph (2016), Evasion and hardening of tree ensemble classifiers.
Misic (2020), Optimization of tree ensembles, whose tighter constraints these are.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from robustcheck._classifiers.halving import meeting_leaves
from robustcheck._classifiers.leaves import Grid, Leaves, as_boxes
from robustcheck._classifiers.models import Trees
from robustcheck._classifiers.programs import Program
from robustcheck._classifiers.query import Query
from robustcheck._measures.arithmetic import Array

# The budget for one row against one other class.
MOST_LEAVES = 3000  # within reach, for a program to be tried
MOST_PROGRAMS = 24
MOST_NODES = 500  # over all the programs
MOST_HALVING = 2**30  # 60,000 boxes of 100 trees in 10 columns, and 10,000 in 30
_MOST_STEPS = 64  # of one climb
TIE = 1e-5  # sums this close, relative to the largest leaf, are left to `predict`


def tree_search(model: Trees) -> Callable[[Query], None]:
    """Return a function that answers a query about `model`."""
    grid, leaves = as_boxes(model)

    def search(query: Query) -> None:
        row = _Row.of(model, grid, leaves, query)
        if len(model.trees) == 1:
            other = np.where(leaves.value.argmax(axis=1) != query.label, row.away, math.inf)
            if other.min() < math.inf:
                query.offer(row.nearest_in(np.arange(len(other)) == other.argmin())[None])
            query.prove(query.upper)
            return
        duels = [_Duel(row, rival) for rival in range(len(model.classes)) if rival != query.label]
        duels.sort(key=lambda duel: duel.lower)
        for duel in duels:
            duel.attack()
        for duel in duels:
            duel.prove()
        query.prove(min([query.upper, *(duel.lower for duel in duels)]))

    return search


@dataclass(frozen=True, eq=False)
class _Row:
    """The grid as seen from one row."""

    model: Trees
    grid: Grid
    leaves: Leaves
    query: Query
    home: Array  # the row's own cells
    spot: Array  # the nearest value in each cell
    cost: Array  # how far that is, or inf outside the box
    away: Array  # the distance to each leaf
    aside: Array  # the same in norm inf

    @classmethod
    def of(cls, model: Trees, grid: Grid, leaves: Leaves, query: Query) -> "_Row":
        home, x = grid.cells_of(query.x), query.x[grid.column]
        spot = np.clip(x, grid.least, grid.greatest)
        inside = (query.low[grid.column] <= spot) & (spot <= query.high[grid.column])
        cost = np.where(inside, np.abs(spot - x), math.inf)
        away, aside = np.zeros((2, len(leaves.tree)))
        steps = cost[np.clip(home[leaves.column], leaves.first, leaves.last)]
        combine = {1: np.add, 2: np.hypot, math.inf: np.maximum}[query.norm]
        combine.at(away, leaves.leaf, steps)
        np.maximum.at(aside, leaves.leaf, steps)
        return cls(model, grid, leaves, query, home, spot, cost, away, aside)

    def nearest_in(self, chosen: Array) -> Array:
        """Return the nearest point that lies in all the `chosen` leaves."""
        ranges, cells = self.leaves.only(chosen), self.home.copy()
        np.maximum.at(cells, ranges.column, ranges.first)
        np.minimum.at(cells, ranges.column, ranges.last)
        return self.spot[cells]

    def within(self, radius: float) -> Leaves:
        """Return the leaves that fill the cube of this `radius`, cut down to it."""
        near = np.flatnonzero(self.cost <= radius)
        columns = np.arange(len(self.home))
        first = near[np.searchsorted(self.grid.column[near], columns)]
        last = near[np.searchsorted(self.grid.column[near], columns, "right") - 1]
        leaves = self.leaves
        binding = (leaves.first > first[leaves.column]) | (leaves.last < last[leaves.column])
        kept = leaves.only(self.aside <= radius, binding)
        np.maximum(kept.first, first[kept.column], out=kept.first)
        np.minimum(kept.last, last[kept.column], out=kept.last)
        return kept

    def costs_around(self, cuts: Array) -> tuple[Array, Array]:
        """Return the least cost between each cut and the one before it, and the one after it."""
        column = self.grid.column[cuts]
        follows = np.diff(column, prepend=-1) == 0
        starts = np.where(follows, np.roll(cuts, 1) + 1, 0)
        stops = np.where(np.roll(follows, -1), np.roll(cuts, -1), len(self.cost))
        home = self.home[column]
        return self.cost[home.clip(starts, cuts)], self.cost[home.clip(cuts + 1, stops)]

    def try_cells(self, near: Leaves, cells: Array) -> bool:
        """Offer the point if it has another label, adding the trees in order as `predict` does."""
        values = near.value[near.misses(cells)[1] == 0]
        total = np.cumsum(values, axis=0)[-1]
        if wrong := bool(np.argmax(total / self.model.divisor) != self.query.label):
            self.query.offer(self.spot[cells][None])
        return wrong


class _Duel:
    """The search for the nearest point at which `rival` beats the row's label."""

    def __init__(self, row: _Row, rival: int) -> None:
        self.row, self.rival, self.query = row, rival, row.query
        largest = np.abs(row.leaves.value[:, [rival, row.query.label]]).max()
        self.unit = math.ldexp(1, math.frexp(largest)[1] - 1)
        self.nodes, self.halving = MOST_NODES, MOST_HALVING
        # In norm inf the answer is one of these.
        self.radii = np.unique(row.away[np.isfinite(row.away)])
        gains, starts = self.gains(row.leaves), np.flatnonzero(np.diff(row.leaves.tree, prepend=-1))
        low, high = 0, len(self.radii)
        while low < high:  # the first radius at which the trees could win, each on its own
            middle = (low + high) // 2
            best = np.maximum.reduceat(
                np.where(row.away <= self.radii[middle], gains, -np.inf), starts
            )
            low, high = (low, middle) if best.sum() >= -TIE else (middle + 1, high)
        self.lower = self.radius_at(low)

    def radius_at(self, index: int) -> float:
        return float(self.radii[index]) if index < len(self.radii) else math.inf

    def gains(self, leaves: Leaves) -> Array:
        return (leaves.value[:, self.rival] - leaves.value[:, self.query.label]) / self.unit

    def open_radii(self) -> tuple[int, int]:
        """Return the range of `radii` about which the query still wants to know."""
        query = self.query
        low, high = map(int, np.searchsorted(self.radii, [self.lower, query.upper]))
        if query.radius is None:
            return low, high
        asked = int(np.searchsorted(self.radii, query.radius, "right"))
        return (asked - 1, asked) if self.lower <= query.radius < query.upper else (0, 0)

    def attack(self) -> None:
        """Climb within radii that grow until one succeeds, and then bisect."""
        low, high = self.open_radii()
        stride = 32
        while low < high:
            middle = min(low + stride, (low + high) // 2)
            if self.climb(self.radii[middle], self.row.home):
                high = min(middle, self.open_radii()[1])
            else:
                low, stride = middle + 1, 4 * stride
        self.descend()

    def descend(self) -> None:
        """Climb from the witness, pulled just inside its own distance, for as long as that wins."""
        for _ in range(_MOST_STEPS):
            (low, high), witness = self.open_radii(), self.query.witness
            if low >= high or witness is None:
                return
            before = self.query.upper
            self.climb(self.radii[high - 1], self.row.grid.cells_of(witness))
            if self.query.upper == before:
                return

    def climb(self, radius: float, start: Array) -> bool:
        """Move one column at a time to its best cell within `radius`, until the rival wins."""
        row, near = self.row, self.row.within(radius)
        allowed = np.flatnonzero(row.cost <= radius)
        column, size = row.grid.column[allowed], len(row.cost) + 1
        first, last = (np.searchsorted(column, np.arange(len(start)), s) for s in ("left", "right"))
        cells, gains = np.clip(start, allowed[first], allowed[last - 1]), self.gains(near)
        toll = 1e-9 * row.cost[allowed] / (radius or 1)  # of equal cells, take the nearest
        for _ in range(_MOST_STEPS):
            missed, misses = near.misses(cells)
            if gains[misses == 0].sum() >= -TIE and row.try_cells(near, cells):
                if self.query.norm != math.inf:
                    self.retreat(near, cells)
                return True
            # A range counts if its leaf holds the point in every other column.
            counted = np.flatnonzero(misses[near.leaf] == missed)
            weights = gains[near.leaf[counted]]
            profile = np.cumsum(
                np.bincount(near.first[counted], weights, size)
                - np.bincount(near.last[counted] + 1, weights, size)
            )
            rises = profile[allowed] - profile[cells[column]] - toll
            if rises[best := rises.argmax()] <= 1e-9:
                break
            cells[column[best]] = allowed[best]
        return False

    def retreat(self, near: Leaves, cells: Array) -> None:
        """Bring each column of a witness back towards the row, as far as bisection can."""
        row = self.row
        for column in np.argsort(-row.cost[cells])[: min(_MOST_STEPS, (cells != row.home).sum())]:
            good, bad = cells[column], row.home[column]
            cells[column] = bad
            while good != bad:
                good, bad = (
                    (cells[column], bad) if row.try_cells(near, cells) else (good, cells[column])
                )
                cells[column] = (good + bad) // 2
                if abs(good - bad) == 1:
                    break
            cells[column] = good

    def prove(self) -> None:
        """Search all points nearer than the witness, or a smaller ball if it must."""
        refuted: list[Array] = []
        counts = np.searchsorted(np.sort(self.row.away), self.radii, "right")
        in_cube = np.searchsorted(np.sort(self.row.aside), self.radii, "right")
        ceiling = int(((counts <= MOST_LEAVES) & (in_cube <= 8 * MOST_LEAVES)).sum())
        hard = False
        for _ in range(MOST_PROGRAMS):
            low, high = self.open_radii()
            if self.query.norm != math.inf and self.lower < self.query.upper:
                low = min(low, high - 1)  # the answer may lie between two radii
            hard |= high > ceiling
            if max(low, 0) >= (high := min(high, ceiling)) or self.nodes <= 0:
                return
            index = (low + high) // 2 if hard else high - 1
            before = self.lower, self.query.upper, len(refuted)
            if self.query.norm != math.inf or not self.halve(index):
                self.solve(index, refuted)
            if (self.lower, self.query.upper, len(refuted)) == before:
                ceiling = index

    def rounds(self, leaves: Leaves) -> Array:
        """Return the leaves whose sums may be rounded. Those of multiples of 2^-10 are not."""
        values = leaves.value[:, [self.rival, self.query.label]] / self.unit
        return (values * 2**10 % 1 != 0).any(axis=1)

    def try_leaves(self, near: Leaves, radius: float, chosen: Array) -> Array | None:
        """Offer the nearest point in some leaves of `near`, or return its cells if it is no win."""
        row, picked = self.row, np.zeros(len(self.row.away), dtype=bool)
        picked[np.flatnonzero(row.aside <= radius)[chosen]] = True
        if not row.try_cells(near, cells := row.grid.cells_of(row.nearest_in(picked))):
            return cells
        self.descend()
        return None

    def halve(self, index: int) -> bool:
        """Return whether halving settled the ball of that `index`, in norm inf."""
        near = self.row.within(radius := self.radii[index])
        loses_ties = self.rival > self.query.label and not self.rounds(near).any()
        floor = TIE if loses_ties else -TIE
        chosen, self.halving = meeting_leaves(near, self.gains(near), floor, self.halving)
        if chosen is not None:
            return self.try_leaves(near, radius, chosen) is None
        if self.halving:
            self.lower = max(self.lower, self.radius_at(index + 1))
        return self.halving > 0

    def solve(self, index: int, refuted: list[Array]) -> None:
        """Search the leaves within the radius of that `index`. No point in `refuted` is a win."""
        row, query, radius = self.row, self.query, self.radii[index]
        near, program = row.within(radius), Program()
        chosen, cuts, beyond = _choices(program, near, row.away[row.aside <= radius] <= radius)
        gains = self.gains(near)
        # A rival that comes later loses a tie, unless rounding may have a say.
        excused = program.variables(1, 0, 1)
        if self.rival > query.label:
            program.require(1, (0, excused, 1), (0, chosen[self.rounds(near)], -1), high=0)
        program.require(1, (0, chosen, gains), (0, excused, 2 * TIE), low=TIE)
        for cells in refuted:
            holding = chosen[near.misses(cells)[1] == 0]
            program.require(1, (0, holding, 1), high=len(row.model.trees) - 1)
        nodes = max(1, self.nodes // 2)
        if query.norm == math.inf:
            point, bound, used = program.minimize(chosen, -gains, nodes=nodes, first=True)
            proved = math.inf if bound == math.inf else 0.0
        else:
            unit = radius or 1
            below, above = ((each / unit) ** query.norm for each in row.costs_around(cuts))
            point, bound, used = program.minimize(beyond, above - below, nodes=nodes)
            # With every variable at 0, each column lies below its lowest cut.
            bound += below[np.unique(row.grid.column[cuts], return_index=True)[1]].sum()
            proved = unit * max(bound, 0) ** (1 / query.norm)
        self.nodes -= used
        if point is not None:
            lost = self.try_leaves(near, radius, point[chosen] > 0.5)
            refuted += [] if lost is None else [lost]
        if proved >= query.upper * (1 - 1e-6):  # the solver's own tolerance
            proved = max(proved, query.upper)
        self.lower = max(self.lower, min(proved, self.radius_at(index + 1)))


def _choices(program: Program, near: Leaves, allowed: Array) -> tuple[Array, Array, Array]:
    """Add a point and the leaves that hold it, which must be `allowed` ones.

    Returns a variable for each leaf, the cells after which a range ends or starts, and for each of
    those a binary variable that is 1 if the point lies beyond it.
    """
    chosen = program.variables(len(near.tree), 0, allowed)
    program.require(near.tree[-1] + 1, (near.tree, chosen, 1), low=1, high=1)
    lowest = np.full(near.column.max(initial=0) + 1, np.iinfo(int).max)
    np.minimum.at(lowest, near.column, near.first)
    starts = near.first > lowest[near.column]  # every split in reach starts its right side
    cuts, at = np.unique(near.first[starts] - 1, return_index=True)
    beyond, column = program.variables(len(cuts), 0, 1, integer=True), near.column[starts][at]
    chain = np.flatnonzero(column[1:] == column[:-1])
    each = np.arange(len(chain))
    program.require(len(chain), (each, beyond[chain + 1], 1), (each, beyond[chain], -1), high=0)

    # At each split of a tree, all its leaves on one side need the point on that side.
    size, tree = near.last.max(initial=0) + 1, near.tree[near.leaf]
    splits = np.unique((tree * size + near.first - 1)[starts])
    variable = beyond[np.searchsorted(cuts, splits % size)]
    highest = np.zeros_like(lowest)
    np.maximum.at(highest, near.column, near.last)
    sides = (lowest[near.column], near.first, -1, 0), (near.last, highest[near.column], 1, 1)
    for start, stop, sign, limit in sides:
        begin, end = (np.searchsorted(splits, tree * size + cell) for cell in (start, stop))
        ranges = np.repeat(np.arange(len(begin)), end - begin)
        rows = np.arange(len(ranges)) + (end - np.cumsum(end - begin))[ranges]
        terms = (rows, chosen[near.leaf[ranges]], 1), (np.arange(len(splits)), variable, sign)
        program.require(len(splits), *terms, high=limit)
    return chosen, cuts, beyond
