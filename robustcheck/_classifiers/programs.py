"""Linear and mixed-integer programs for HiGHS, and the nearest point of a polyhedron."""

import math
from typing import Any, NamedTuple

import numpy as np

from robustcheck._measures.arithmetic import Array

_OPTIONS = {
    "output_flag": False,
    "mip_rel_gap": 1e-7,
    "mip_abs_gap": 1e-9,
    "mip_feasibility_tolerance": 1e-7,
    # Our own attacks have run by then, so the work that is left is proof.
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_allow_restart": False,
    "mip_pscost_minreliable": 0,
    "presolve": "off",
}


class Solution(NamedTuple):
    """The best `point` found, if any, and a `bound` below the minimum: inf if infeasible."""

    point: Array | None
    bound: float
    nodes: int


class Program:
    """A minimisation, built from blocks of variables and blocks of constraints."""

    def __init__(self) -> None:
        self._variables: list[list[Array]] = []
        self._entries: list[list[Array]] = []
        self._limits: list[list[Array]] = []
        self.columns = self.rows = 0

    def variables(self, count: int, low: Any, high: Any, *, integer: bool = False) -> Array:
        """Add `count` variables, and return their numbers."""
        self._variables.append([np.full(count, each, float) for each in (low, high, integer)])
        self.columns += count
        return np.arange(self.columns - count, self.columns)

    def require(self, count: int, *terms: Any, low: Any = -math.inf, high: Any = math.inf) -> None:
        """Add `count` constraints. Each term is (constraint, variable, factor), broadcast."""
        for term in terms:
            rows, columns, factors = (part.ravel() for part in np.broadcast_arrays(*term))
            self._entries.append([rows + self.rows, columns, factors])
        self._limits.append([np.full(count, each, float) for each in (low, high)])
        self.rows += count

    def minimize(
        self, variables: Any, costs: Any, *, nodes: int = 1, first: bool = False
    ) -> Solution:
        """Solve within so many `nodes` of branch and bound, or until the `first` point is found."""
        import highspy
        from scipy.sparse import csc_array

        low, high, integer = map(np.concatenate, zip(*self._variables, strict=True))
        rows, columns, factors = map(np.concatenate, zip(*self._entries, strict=True))
        matrix = csc_array((factors.astype(float), (rows, columns)), (self.rows, self.columns))
        matrix.eliminate_zeros()
        cost = np.zeros(self.columns)
        cost[variables] = costs
        solver: Any = highspy.Highs()
        options = {"mip_max_nodes": nodes} | ({"mip_max_improving_sols": 1} if first else {})
        for option in (_OPTIONS | options).items():
            solver.setOptionValue(*option)
        solver.passModel(
            *(self.columns, self.rows, matrix.nnz),
            *(int(highspy.MatrixFormat.kColwise), int(highspy.ObjSense.kMinimize), 0.0),
            *(cost, low, high, *map(np.concatenate, zip(*self._limits, strict=True))),
            *(matrix.indptr, matrix.indices, matrix.data, integer.astype(np.int32)),
        )
        solver.run()
        status, info, states = solver.getModelStatus(), solver.getInfo(), highspy.HighsModelStatus
        used = max(1, info.mip_node_count)
        if status == states.kInfeasible:
            return Solution(None, math.inf, used)
        if status not in (states.kOptimal, states.kSolutionLimit):
            return Solution(None, -math.inf, used)
        found = info.primal_solution_status == highspy.kSolutionStatusFeasible
        point = np.array(solver.getSolution().col_value) if found else None
        bound = info.mip_dual_bound if integer.any() else info.objective_function_value
        return Solution(point, bound, used)


def dense(matrix: Array, variables: Array) -> tuple[Array, Array, Array]:
    """Return the term `matrix` @ `variables` of a block of constraints."""
    return np.arange(len(matrix))[:, None], variables, matrix


def length_of(program: Program, move: Array, norm: float, most: float = math.inf) -> Array:
    """Add a variable that is at least the length of `move`. In norm 2 it may fall short of it."""
    length, each = program.variables(1, 0, most), np.arange(len(move))
    sizes = length if norm == math.inf else program.variables(len(move), 0, most)
    for sign in (-1, 1):
        program.require(len(move), (each, move, sign), (each, sizes, -1), high=0)
    if norm != math.inf:
        program.require(1, (0, sizes, len(move) ** (1 / norm - 1)), (0, length, -1), high=0)
    if norm == 2:
        program.require(len(move), (each, sizes, 1), (each, length, -1), high=0)
    return length


def shortest_move(A: Array, b: Array, low: Array, high: Array, norm: float) -> Solution:
    """Return the shortest d with A d >= b and low <= d <= high, where 0 is within those limits.

    In norm 2 this is least-distance programming (Lawson and Hanson 1974, chapter 23).
    """
    from scipy.optimize import nnls

    sizes = np.linalg.norm(A, axis=1)
    if (b[sizes == 0] > 0).any():
        return Solution(None, math.inf, 1)
    A, b = A[sizes > 0] / sizes[sizes > 0, None], b[sizes > 0] / sizes[sizes > 0]
    if (unit := b.max(initial=0)) == 0:
        return Solution(np.zeros(len(low)), 0.0, 1)
    b, low, high = b / unit, low / unit, high / unit
    if norm != 2:
        program = Program()
        move = program.variables(len(low), low, high)
        program.require(len(b), dense(A, move), low=b)
        point, bound, _ = program.minimize(length_of(program, move, norm), 1)
        return Solution(None if point is None else unit * point[move], unit * bound, 1)
    if (limited := np.isfinite(limits := np.append(low, -high))).any():
        A = np.vstack([A, np.vstack([np.eye(len(low)), -np.eye(len(low))])[limited]])
        b = np.append(b, limits[limited])
    try:
        weights, _ = nnls(np.vstack([A.T, b]), np.append(np.zeros(len(low)), 1))
    except RuntimeError:  # it ran out of iterations
        return Solution(None, unit, 1)
    # Any weights give a halfspace that holds the polyhedron, and so a true bound.
    normal, offset = weights @ A, weights @ b
    if (size := np.linalg.norm(normal)) <= 1e-12 * offset:
        return Solution(None, unit * 1e12, 1)
    return Solution(unit * normal * offset / size**2, unit * offset / size, 1)
