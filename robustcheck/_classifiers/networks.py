"""Radii of ReLU networks: a gradient attack, a linear relaxation, and then HiGHS.

References
----------
Tjeng, Xiao and Tedrake (2019), Evaluating robustness of neural networks with mixed integer
programming.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from robustcheck._classifiers.models import Layers, Network
from robustcheck._classifiers.programs import Program, dense, length_of, shortest_move
from robustcheck._classifiers.query import Query
from robustcheck._classifiers.relaxation import greatest_anywhere, unit_bounds
from robustcheck._measures.arithmetic import Array, dual, norms, steepest

# The budget for one row against one other class.
MOST_UNITS = 48  # that can be both on and off, for a program to be tried
MOST_WEIGHTS = 20_000
MOST_PROGRAMS = 16
MOST_NODES = 2000  # over all the programs
RTOL = 1e-4  # a bracket this narrow is left as it is
_STEPS, _STARTS = 24, 4  # of the attack


def network_search(model: Network) -> Callable[[Query], None]:
    """Return a function that answers a query about `model`."""
    return partial(_search, model)


def _search(model: Network, query: Query) -> None:
    W, b = model.layers[-1]
    leads = (*model.layers[:-1], (W - W[query.label], b - b[query.label]))
    possible = greatest_anywhere(leads, query)
    rivals = [
        rival
        for rival, lead in enumerate(possible)
        if rival != query.label and (lead > 0 or (lead == 0 and rival < query.label))
    ]
    if not rivals:
        query.prove(math.inf)
        return
    rounding = float(model.rounding(query.x))
    if query.radius is not None:
        beyond = query.radius * (1 + 1e-9)
        if beyond and unit_bounds(leads, query, beyond)[-1][1][rivals].max() < -rounding:
            query.prove(beyond)
            return
    gaps = -Network(leads, model.classes).scores(query.x)[rivals]
    rivals = [rivals[n] for n in np.argsort(gaps)]
    _attack(model, leads, query, np.array(rivals[:10]))
    if not query.settled():
        query.prove(min(_Duel(model, leads, query, rival).prove() for rival in rivals))


def _offer(model: Network, query: Query, points: Array) -> None:
    """Offer the points with another label. A lead within rounding counts only as an exact tie."""
    scores = model.scores(points := query.clipped(points))
    lead = scores.max(axis=1) - scores[:, query.label]
    clear = lead > model.rounding(points)
    tied = (lead == 0) & (scores.argmax(axis=1) != query.label)
    if tied.any():  # and one that holds a little further on, so that no rounding made it
        further = model.scores(query.clipped(query.x + (points - query.x) * (1 + 64 * model.eps)))
        nearer = model.scores(query.x + (points - query.x) * (1 - 64 * model.eps))
        tied &= (further.argmax(axis=1) != query.label) & (nearer.argmax(axis=1) != query.label)
    query.offer(points[clear | tied])


def _leads_and_slopes(leads: Layers, points: Array, rivals: Array) -> tuple[Array, Array]:
    """Return by how much each point's rival leads there, and the gradient of that."""
    *hidden, last = Network(leads, rivals).inputs_of_units(points)
    slopes = leads[-1][0][rivals]
    for (W, _), inputs in zip(leads[-2::-1], hidden[::-1], strict=True):
        slopes = (slopes * (inputs > 0)) @ W
    return last[np.arange(len(points)), rivals], slopes


def _natural_length(leads: Layers, query: Query) -> float:
    """Return a distance within which most units of the first layer change sides."""
    W, b = leads[0]
    sizes = norms(W, dual(query.norm))
    lengths = np.abs(W @ query.x + b)[sizes > 0] / sizes[sizes > 0]
    return float(np.median(lengths[lengths > 0])) if lengths.any() else 1.0


def _attack(model: Network, leads: Layers, query: Query, rivals: Array) -> None:
    """From a few starts for each rival, aim at the nearest point of the linearised boundary."""
    x, rng = query.x, np.random.default_rng(0)
    sizes = _natural_length(leads, query) * np.repeat([0, 0.25, 1, 4], len(rivals))[:, None]
    rivals = np.tile(rivals, _STARTS)
    points = query.clipped(x + sizes * rng.uniform(-1, 1, (len(rivals), len(x))))
    tried = []
    for step in range(_STEPS):
        lead, slopes = _leads_and_slopes(leads, points, rivals)
        slopes *= np.where(slopes > 0, points < query.high, points > query.low)
        steep = norms(slopes, dual(query.norm))
        pace = np.divide(1, steep, out=np.zeros_like(steep), where=steep > 0)[:, None]
        way = steepest(slopes, query.norm) * (slopes != 0) * pace
        from_here = points - 1.02 * lead[:, None] * way
        from_row = x + 1.02 * ((slopes * (points - x)).sum(axis=1) - lead)[:, None] * way
        share = 0 if step % 3 == 2 else 0.8 ** (step / 3)
        points = query.clipped(share * from_row + (1 - share) * from_here)
        tried.append(points)
    _offer(model, query, np.vstack(tried))
    for fineness in (1, 2**-5, 2**-10, 2**-15):
        if query.witness is not None:
            shares = 1 - fineness * np.arange(1, 32)[:, None] / 32
            _offer(model, query, x + shares * (query.witness - x))


class _Duel:
    """The search for the nearest point at which `rival` beats the row's label."""

    def __init__(self, model: Network, leads: Layers, query: Query, rival: int) -> None:
        self.model, self.query, self.rival = model, query, rival
        self.layers = (*leads[:-1], (leads[-1][0][[rival]], leads[-1][1][[rival]]))
        self.nodes, self.lower = MOST_NODES, 0.0
        self.directions: list[Array] = []  # each bounds a move's length in norm 2 from below
        self.small = sum(W.size for W, _ in leads) <= MOST_WEIGHTS

    def rounding(self, radius: float) -> float:
        return float(self.model.rounding(np.abs(self.query.x) + radius))

    def target(self) -> float:
        """Return the distance up to which a proof is wanted."""
        query = self.query
        if query.radius is not None:
            return 0.0 if query.upper <= query.radius else query.radius * (1 + RTOL) + 1e-300
        whole = norms(
            np.maximum(query.x - query.low, query.high - query.x).clip(max=1e300), query.norm
        )
        return min(query.upper, float(whole) * (1 + RTOL) if whole < 1e300 else math.inf)

    def prove(self) -> float:
        """Return a distance within which the rival does not win."""
        query, ceiling = self.query, math.inf
        length = _natural_length(self.layers, query)
        for _ in range(MOST_PROGRAMS):
            target = self.target()
            if self.lower >= target * (1 - RTOL / 2) or self.nodes <= 0:
                break
            # Without a witness the ball grows in steps, since its size is the solver's unit.
            radius = (
                target if query.witness is not None else min(target, 16 * (self.lower or length))
            )
            if radius >= ceiling:
                self.relax(ceiling)
                if ceiling <= self.lower * 1.05 or not self.small:
                    break
                radius = (self.lower + ceiling) / 2
            before = self.lower, query.upper, len(self.directions)
            self.solve(radius)
            if self.lower <= before[0] and (query.upper, len(self.directions)) == before[1:]:
                ceiling = radius
        if self.lower < self.target() * 0.99:
            self.relax(min(self.target(), ceiling, 1e6 * length))
        covered = query.radius is None and query.witness is None and self.lower >= self.target()
        return math.inf if covered else self.lower

    def relax(self, radius: float) -> None:
        """Raise the bound by bisection on the relaxation alone."""
        low, high = self.lower, radius
        for _ in range(24):
            if high <= low * 1.01:
                break
            middle = math.sqrt(low * high) if low else high / 8
            safe = unit_bounds(self.layers, self.query, middle)[-1][1][0] < -self.rounding(middle)
            low, high = (middle, high) if safe else (low, middle)
        self.lower = low

    def solve(self, radius: float) -> None:
        """Find the nearest point within `radius` at which the rival draws level."""
        query, rounding = self.query, self.rounding(radius)
        bounds = unit_bounds(self.layers, query, radius)
        if bounds[-1][1][0] < -rounding:
            self.lower = radius
            return
        unstable = sum(((least < 0) & (greatest > 0)).sum() for least, greatest in bounds[:-1])
        if not self.small or unstable > MOST_UNITS:
            return
        point, bound = self.nearest(radius, bounds, -rounding)
        self.lower = max(self.lower, radius if bound > 1 else radius * (bound - 1e-6))
        if point is None:
            return
        self.settle(point)
        if query.upper <= query.distance(point) * 1.001 + 1e-6 * radius:
            return
        # The scores only meet there. Look for a real lead, and show that none comes sooner.
        spread = float(bounds[-1][1][0] - bounds[-1][0][0])
        point, bound = self.nearest(radius, bounds, 2 * rounding + 1e-5 * spread)
        if point is not None:
            self.settle(point)
        if self.rival > query.label and (sooner := radius * min(1, bound * 0.998)) > self.lower:
            program, _, _, (units, slopes, offset) = self.program(sooner, bounds)
            scale = np.abs(slopes).sum() or 1
            most = offset - scale * self.run(program, units, -slopes / scale)[1]
            if most <= 1e-9 * scale:
                self.lower = sooner

    def run(self, program: Program, variables: Array, costs: Array) -> tuple[Array | None, float]:
        point, bound, used = program.minimize(variables, costs, nodes=max(1, self.nodes // 2))
        self.nodes -= used
        return point, bound

    def nearest(
        self, radius: float, bounds: list[tuple[Array, Array]], lead: float
    ) -> tuple[Array | None, float]:
        """Return the nearest point with that `lead`, and a bound on its distance over `radius`."""
        program, move, length, (units, slopes, offset) = self.program(radius, bounds)
        scale = np.abs(slopes).sum() or 1
        program.require(1, (0, units, slopes / scale), low=(lead - offset) / scale)
        point, bound = self.run(program, length, np.ones(1))
        return None if point is None else self.query.x + radius * point[move], bound

    def program(
        self, radius: float, bounds: list[tuple[Array, Array]]
    ) -> tuple[Program, Array, Array, tuple[Array, Array, float]]:
        """Return the network within `radius`, its move and length, and the lead as an affine map.

        Every variable is scaled to about [0, 1], so that the solver's tolerances are relative.
        """
        query, program = self.query, Program()
        ends = (np.clip((end - query.x) / radius, -1, 1) for end in (query.low, query.high))
        units = move = program.variables(len(query.x), *ends)
        length = length_of(program, move, query.norm, 1)
        if self.directions:
            cuts, each = np.array(self.directions), np.arange(len(self.directions))
            program.require(len(cuts), dense(cuts, move), (each, length, -1), high=0)
        A, c = self.layers[0][0] * radius, self.layers[0][0] @ query.x + self.layers[0][1]
        for (W, b), (least, greatest) in zip(self.layers[1:], bounds, strict=False):
            on, both = (least >= 0) & (greatest > 0), (least < 0) & (greatest > 0)
            count, width = int(both.sum()), (greatest - least)[both]
            out, active = (
                program.variables(count, 0, 1),
                program.variables(count, 0, 1, integer=True),
            )
            each, top = np.arange(count), greatest[both] / width
            excess = (each, out, top), dense(-A[both] / width[:, None], units)
            program.require(count, *excess, low=c[both] / width)
            program.require(count, *excess, (each, active, 1 - top), high=c[both] / width + 1 - top)
            program.require(count, (each, out, 1), (each, active, -1), high=0)
            A, c = np.hstack([W[:, on] @ A[on], W[:, both] * greatest[both]]), W[:, on] @ c[on] + b
            units = np.append(units, out)
        return program, move, length, (units, A[0], float(c[0]))

    def settle(self, point: Array) -> None:
        """Turn a point on the boundary into a witness just past it."""
        query, points = self.query, [point]
        if query.norm == 2:  # the program knows this norm only through `directions`
            move = shortest_move(*self.piece(point), query.low - query.x, query.high - query.x, 2)
            points += [] if move.point is None else [query.x + move.point]
            moves = [each - query.x for each in points if query.distance(each) > 0]
            self.directions += [each / norms(each, 2) for each in moves]
        shares = np.append(0, np.logspace(-12, -2, 21))[:, None]
        for each in points:
            slope = _leads_and_slopes(self.layers, each[None], np.zeros(1, dtype=int))[1][0]
            ways = [each - query.x, steepest(slope, query.norm) * query.distance(each)]
            ways += [] if query.witness is None else [query.witness - each]
            _offer(self.model, query, np.vstack([each + shares * way for way in ways]))

    def piece(self, point: Array) -> tuple[Array, Array]:
        """Return A d >= b, for the moves that draw level with the same units on as at `point`."""
        x = self.query.x
        (A, c), rows, limits = (
            (self.layers[0][0], self.layers[0][0] @ x + self.layers[0][1]),
            [],
            [],
        )
        for W, b in self.layers[1:]:
            on = A @ (point - x) + c > 0
            rows.append(np.where(on[:, None], A, -A))
            limits.append(np.where(on, -c, c))
            A, c = W[:, on] @ A[on], W[:, on] @ c[on] + b
        return np.vstack([*rows, A]), np.concatenate([*limits, -c])
