"""No rival that we find has a lower value of the user's own objective."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from robustcheck._arguments import InvalidArgument, number, show
from robustcheck._attacks.attack import outlier_attacks
from robustcheck._cases.attacking import with_outliers
from robustcheck._cases.case import Case
from robustcheck._cases.clean import (
    MOST_ROWS,
    affordable_rows,
    choose_shape,
    clean_sample,
    family_names,
    in_general_position,
    wide_shape,
)
from robustcheck._cases.families import is_tagged
from robustcheck._cases.recipes import MAX_LEVEL, Recipe, Setting, Space, generator, pick
from robustcheck._cases.spaces import plain_case
from robustcheck._cases.tied import NOT_TIED, tied_rows, with_ties
from robustcheck._claims.check import (
    Context,
    Judgement,
    NotApplicable,
    compared,
    own_check,
)
from robustcheck._claims.rivals import too_large
from robustcheck._losses.labels import measured_columns
from robustcheck._losses.model import as_answer
from robustcheck._measures.arithmetic import Array, Lift, spread
from robustcheck._measures.sample import Sample
from robustcheck._subjects.claim import Claim, evaluate
from robustcheck._subjects.subject import subject_keywords, task_of
from robustcheck._tasks.base import member, plain_like, unit_of
from robustcheck._tasks.frames import Frame

_EVALUATIONS = 40  # of the local search, for each of up to a dozen parameters
_MOST_SEARCHED = 200  # parameters
_WIDTHS = {"wide": 6, "wider": 17, "widest": 128}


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
    best = _descended(at, min(starts, key=at))
    lowest = at(best)
    # A minimum near 0 leaves a relative tolerance no room. So forgive what a step of rtol standard
    # deviations from the rival would cost, and what rounding the data could.
    offset = float(np.abs(case.clean.X).max() / spread(case.clean.X))
    step = claim.rtol + context.rounding(offset) * max(1, np.abs(best).max())
    axes = range(0, len(best), math.ceil(len(best) / 32))
    moves = (sign * step * np.eye(1, len(best), axis)[0] for axis in axes for sign in (1, -1))
    nearby = [at(best + move) for move in moves]
    room = claim.rtol * abs(lowest) + max((v - lowest for v in nearby if v < math.inf), default=0)
    return frame.model(best), max(room, 0) + context.rounding(abs(lowest))


def _descended(at: Callable[[Array], float], start: Array) -> Array:
    """Search near `start`: by a simplex in few parameters, and by slopes in more."""
    from scipy.optimize import minimize

    size, method = len(start), "L-BFGS-B"
    options: dict[str, Any] = {"maxfun": 12 * _EVALUATIONS, "maxls": 4}
    if size > _MOST_SEARCHED:
        return start
    if size < 12:
        method, simplex = "Nelder-Mead", np.vstack([start, start + np.eye(size) / 8])
        options = {"initial_simplex": simplex, "maxfev": size + _EVALUATIONS * (size + 1)}
    # Slopes are judged against 1, and the objective may be in any unit.
    unit = abs(first) if math.isfinite(first := at(start)) and first else 1.0
    found = minimize(lambda vector: at(vector) / unit, start, method=method, options=options).x
    return min(start, found, key=at)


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
    task, families = setting.task, family_names(setting, general=True)
    # A scatter can collapse onto a large share of tied rows, and then there is no minimum.
    collapses = task._variance is not None

    def drawn(recipe: Recipe) -> Case:
        rows, dim = choose_shape(
            recipe, setting, most_rows=affordable_rows(setting), most_columns=3 + recipe.size % 2
        )
        rows = min(max(rows, 2 * dim + 4 + recipe.split % 2), setting.domain.max_rows or MOST_ROWS)
        return plain_case(recipe, setting, clean_sample(recipe, setting, (rows, dim), general=True))

    def attacked(case: Case, recipe: Recipe) -> Case:
        distance = unit_of(case.clean, task) * pick((8, 100, 1e4), recipe.strength, MAX_LEVEL)
        return with_outliers(case, recipe.attack, max(1, case.clean.rows // 10), distance)

    def reshaped(recipe: Recipe) -> list[Case]:
        clean = drawn(recipe).clean
        if recipe.attack == "squeeze":
            clean = _squeezed(clean) if clean.dim > 1 else clean
        elif recipe.attack == "central-row":
            clean = _with_central_row(clean, np.median if recipe.variant % 3 else np.mean)
        elif recipe.attack == "ties":
            rng = generator(setting.seed, recipe.family, recipe.variant)
            column = int(rng.integers(measured_columns(clean, task.labels).shape[1]))
            most = recipe.variant % 2 and setting.domain.degenerate and not collapses
            clean = with_ties(clean, 0.6 if most else 0.3, column, rng)
        return [plain_case(recipe, setting, clean)]

    def wide(recipe: Recipe) -> list[Case]:
        few_rows = task._location and recipe.family == "wider" and setting.domain.degenerate
        shape = wide_shape(recipe, setting, _WIDTHS[recipe.family], few_rows=few_rows)
        short = [name for name in families if not is_tagged(name, "long")]
        recipe = replace(recipe, family=short[recipe.variant % 2])
        clean = clean_sample(recipe, setting, shape, general=True)
        return [plain_case(recipe, setting, clean)] if shape[1] > 4 else []

    shapes = ["none", "ties"]
    if task._location and setting.data is None:
        shapes.append("central-row")
    if setting.domain.extreme and setting.precision == "float64" and setting.data is None:
        shapes.append("squeeze")
    attacks = outlier_attacks(task.labels, without=("adaptive", "near"))
    found = [
        Space(families, shapes, reshaped, 30 * len(shapes)),
        Space(families, attacks, lambda recipe: [attacked(drawn(recipe), recipe)], 80),
    ]
    if setting.data is None and task.labels != "class":
        found.append(Space(list(_WIDTHS), ["none"], wide, 14, large=True))
    return found


def _premise(case: Case, context: Context) -> bool:
    clean = case.clean
    tied = tied_rows(clean, case.task.labels)
    settled = 0 < tied <= clean.rows * 0.6 and clean.rows >= 2 * clean.dim + 4
    # A location has a minimum on any rows, however few.
    few = case.task._location and clean.dim + 1 >= clean.rows > 2 and np.ptp(clean.X, axis=0).all()
    return not case.radius and bool(settled or few or in_general_position(clean))


def _not_tried(context: Context) -> Iterator[str]:
    subject, task = context.subject, task_of(context.subject)
    widest = subject.domain.max_dim or math.inf  # a covariance of 19 columns has 209 parameters
    if task.labels == "class":
        yield from too_large(context, 16, 4)
    elif subject.domain.min_dim >= _MOST_SEARCHED or (task._variance and widest > 18):
        yield f"past {_MOST_SEARCHED} parameters, the rivals are other fits, with no search"
    if subject.domain.degenerate:
        yield NOT_TIED
    if "sample_weight" in subject_keywords(subject):
        yield 'not tried: weights, which Invariant("weights") covers'


MINIMIZES = own_check(
    id="minimizes",
    _linear_only=True,
    claims=(Minimizes,),
    statement="no rival that we find has a lower value of the objective",
    _failure="The solver stopped early or at a poor local minimum, or minimises something else.",
    _spaces=_spaces,
    _premise=_premise,
    _not_tried=_not_tried,
    _fits=_fits,
    judge=_judge,
    _recheck="both values are your own objective's",
)
PROMISED = (Minimizes,)
CHECKED = (MINIMIZES,)
