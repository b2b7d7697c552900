"""No rival that we find has a lower value of the user's own objective."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from robustcheck._arguments import InvalidArgument, number, show
from robustcheck._cases.attacking import with_outliers
from robustcheck._cases.case import Case
from robustcheck._cases.clean import (
    MOST_ROWS,
    affordable_rows,
    choose_shape,
    clean_sample,
    family_names,
    in_general_position,
)
from robustcheck._cases.recipes import MAX_LEVEL, Recipe, Setting, Space, pick
from robustcheck._cases.spaces import plain_case
from robustcheck._claims.check import (
    Context,
    Judgement,
    NotApplicable,
    compared,
    own_check,
)
from robustcheck._losses.model import as_answer
from robustcheck._measures.arithmetic import Array, Lift, spread
from robustcheck._measures.sample import Sample
from robustcheck._subjects.claim import Claim, evaluate
from robustcheck._tasks.base import member, plain_like, unit_of
from robustcheck._tasks.frames import Frame

_EVALUATIONS = 40  # of the local search, for each of up to a dozen parameters


@dataclass(frozen=True)
class Minimizes(Claim):
    """No rival that we find has a value of `objective(sample, model)` lower by over `rtol` of it.

    `sample` is a `Sample`. `model` is an array, `(coef, intercept)` if the fit has an intercept,
    or `(location, covariance)`.
    """

    objective: Callable[[Any, Any], float]
    _: KW_ONLY
    rtol: float = 1e-3

    name = "minimizes"
    needs = ("_frame",)
    _functions = ("objective",)

    def __post_init__(self) -> None:
        if not callable(self.objective):
            raise InvalidArgument(
                f"objective={show(self.objective)} must be a function of (sample, model); "
                "on the command line, name it as module:function."
            )
        number("rtol", self.rtol, at_least=0, below=1)


def objective_of(objective: Callable[..., Any], sample: Sample, model: Any) -> float:
    """Return the user's objective at `model`."""
    with warnings.catch_warnings(action="ignore"):
        value = evaluate("objective", objective, sample, as_answer(model))
    try:
        return float(np.asarray(value).item())
    except (TypeError, ValueError):
        raise InvalidArgument(f"The objective returned {show(value)}, not one number.") from None


def _frame(case: Case, *, intercept: bool) -> Frame:
    return member(case.task._frame).of(case.clean, case.task.labels, intercept=intercept)


def _fits(case: Case, context: Context) -> list[Case]:
    """Fit the data as it is and in a tidy frame. Like the objective, the fit is told no count."""
    tidy = _frame(case, intercept=True).sample(case.sample)
    return [replace(case, clean=each, sample=each, replaced=()) for each in (case.sample, tidy)]


def find_rival(case: Case, models: Sequence[Any], context: Context) -> tuple[Any, float]:
    """Return the best model found from the subject's fits, and the excess over it to forgive."""
    from scipy.optimize import minimize

    (own, tidy), claim = models, context.claim
    frame = _frame(case, intercept=getattr(own, "intercept", None) is not None)

    def at(vector: Array) -> float:
        return _rival_value(claim, case.sample, frame.model(vector))

    centred = _frame(case, intercept=True)
    starts = [
        frame.vector(own),
        frame.vector(centred.model(centred.flatten(tidy))),
        frame.flatten(plain_like(case.task, frame.sample(case.clean), own)),  # nearly the truth
    ]
    start = min(starts, key=at)
    simplex = np.vstack([start, start + np.eye(len(start)) / 8])
    options = {
        "initial_simplex": simplex,
        "maxfev": len(start) + _EVALUATIONS * min(len(start) + 1, 12),
    }
    best = minimize(at, start, method="Nelder-Mead", options=options).x
    lowest = at(best)
    # A minimum near 0 leaves a relative tolerance no room. So forgive what a step of rtol standard
    # deviations from the rival would cost, and what rounding the data could.
    offset = float(np.abs(case.clean.X).max() / spread(case.clean.X))
    step = claim.rtol + context.rounding(offset) * max(1, np.abs(best).max())
    nearby = [at(best + move) for move in step * np.vstack([np.eye(len(best)), -np.eye(len(best))])]
    room = claim.rtol * abs(lowest) + max((v - lowest for v in nearby if v < math.inf), default=0)
    return frame.model(best), max(room, 0) + context.rounding(abs(lowest))


def _rival_value(claim: Minimizes, sample: Sample, model: Any) -> float:
    try:
        value = objective_of(claim.objective, sample, model)
    except InvalidArgument:  # a rival may be infeasible, as a singular covariance is
        return math.inf
    return value if math.isfinite(value) else math.inf


def _excess(
    objective: Callable[..., float], sample: Sample, own: Any, rival: Any, lift: Lift
) -> float:
    return min(objective(sample, own) - objective(sample, rival), 1e308)


def _judge(case: Case, models: Sequence[Any], context: Context) -> Judgement:
    own = models[0]
    observed = objective_of(context.claim.objective, case.sample, own)
    if math.isnan(observed):
        return NotApplicable("the objective is NaN at the fit")
    rival, room = find_rival(case, models, context)
    if (lowest := _rival_value(context.claim, case.sample, rival)) == math.inf:
        return NotApplicable("the objective is not finite at any rival")
    describe = case.task.describe
    return compared(
        context,
        "excess of the objective over a rival's",
        partial(_excess, partial(objective_of, context.claim.objective), case.sample, own, rival),
        room,
        f"{describe(own)} scores {observed:.6g}, and {describe(rival)} {lowest:.6g}",
    )


def _squeezed(clean: Sample) -> Sample:
    """Make the last column nearly the first, so that the labels depend on a thin direction."""
    X = clean.X.copy()
    X[:, -1] = X[:, 0] + X[:, -1] / 2**12
    return Sample(X, clean.y)


def _with_central_row(clean: Sample, centre: Callable[..., Array]) -> Sample:
    """Put one row at the centre of the others, where an iteration is likely to start."""
    X = clean.X[: clean.rows - 1 + clean.rows % 2].copy()  # an odd count, so that nothing ties
    X[0] = centre(X[1:], axis=0)
    return Sample(X)


def _spaces(context: Context, setting: Setting) -> list[Space]:
    setting = replace(setting, whole=False)  # each case takes hundreds of passes over its rows

    def build(recipe: Recipe) -> list[Case]:
        rows, dim = choose_shape(
            recipe, setting, most_rows=affordable_rows(setting), most_columns=3
        )
        rows = min(max(rows, 2 * dim + 4), setting.domain.max_rows or MOST_ROWS)
        clean = clean_sample(recipe, setting, (rows, dim), general=True)
        if recipe.attack == "squeeze":
            return [plain_case(recipe, setting, _squeezed(clean))] if dim > 1 else []
        if recipe.attack == "central-row":
            clean = _with_central_row(clean, np.median if recipe.variant % 3 else np.mean)
            return [plain_case(recipe, setting, clean)]
        case = plain_case(recipe, setting, clean)
        outliers = 0 if recipe.attack == "none" else max(1, case.clean.rows // 10)
        distance = unit_of(case.clean, case.task) * pick((8, 100, 1e4), recipe.strength, MAX_LEVEL)
        return [with_outliers(case, recipe.attack, outliers, distance)]

    attacks: tuple[str, ...] = ("none", "scatter", "tail-deletion")
    if setting.task._location and setting.data is None:
        attacks += ("central-row",)
    if setting.domain.extreme and setting.precision == "float64" and setting.data is None:
        attacks += ("squeeze",)
    return [Space(family_names(setting, general=True), attacks, build, 160)]


MINIMIZES = own_check(
    id="minimizes",
    claims=(Minimizes,),
    statement="no rival that we find has a lower value of the objective",
    _failure="The solver stopped early or at a poor local minimum, or minimises something else.",
    _spaces=_spaces,
    _premise=lambda case, context: not case.radius and in_general_position(case.clean),
    _fits=_fits,
    judge=_judge,
    _recheck="both values are your own objective's",
)
PROMISED = (Minimizes,)
CHECKED = (MINIMIZES,)
