"""No rival that we find has a lower value of the user's own objective."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from robustcheck._arguments import InvalidArgument, show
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
from robustcheck._cases.spaces import plain_case, unit_of, with_outliers
from robustcheck._claims.check import Check, Comparison, Judgement, NotApplicable, Terms, bracket
from robustcheck._losses.model import Model, as_answer, describe_model
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import Sample, labels
from robustcheck._subjects.claim import evaluate
from robustcheck._subjects.claims.behaviour import Minimizes
from robustcheck._subjects.domain import spread

_EVALUATIONS = 40  # of the local search, for each of up to a dozen parameters


def objective_of(claim: Minimizes, sample: Sample, model: Model) -> float:
    """Return the user's objective at `model`."""
    with warnings.catch_warnings(action="ignore"):
        value = evaluate("objective", claim.objective, sample, as_answer(model))
    try:
        return float(np.asarray(value).item())
    except (TypeError, ValueError):
        raise InvalidArgument(f"The objective returned {show(value)}, not one number.") from None


@dataclass(frozen=True)
class _Frame:
    """Coordinates in which the clean rows are centred and of unit spread. Models become vectors."""

    task: str
    intercept: bool
    centre: Array
    scales: Array
    label_centre: float = 0.0
    label_scale: float = 1.0

    @classmethod
    def of(cls, case: Case, *, intercept: bool) -> "_Frame":
        X, linear = case.clean.X, case.clean.y is not None
        centre = X.mean(axis=0) * (intercept or not linear)
        frame = cls(case.task, intercept, centre, np.sqrt(((X - centre) ** 2).mean(axis=0)))
        if case.task != "regression":
            return frame
        y = labels(case.clean)
        return replace(frame, label_centre=y.mean() * intercept, label_scale=spread(y))

    def sample(self, of: Sample) -> Sample:
        y = of.y if of.y is None else (of.y - self.label_centre) / self.label_scale
        return Sample((of.X - self.centre) / self.scales, y)

    def flatten(self, model: Model) -> Array:
        """Return the vector of a model that was fitted in these coordinates."""
        if model.covariance is None:
            return np.append(model.coef, [model.intercept or 0.0][: self.intercept])
        values, vectors = np.linalg.eigh(model.covariance)
        root = np.linalg.qr((vectors * np.sqrt(values.clip(0))).T)[1]
        return np.append(model.coef, root[np.triu_indices(len(root))])

    def vector(self, model: Model) -> Array:
        """Return the vector of a model that was fitted to the data as it is."""
        if self.task in ("mean", "covariance"):
            scatter = model.covariance
            scatter = None if scatter is None else scatter / np.outer(self.scales, self.scales)
            return self.flatten(Model((model.coef - self.centre) / self.scales, None, scatter))
        offset = (model.intercept or 0.0) + model.coef @ self.centre - self.label_centre
        return self.flatten(Model(model.coef * self.scales, offset)) / self.label_scale

    def model(self, vector: Array) -> Model:
        dim = len(self.centre)
        head, tail = vector[:dim], vector[dim:]
        if self.task == "mean":
            return Model(self.centre + head * self.scales)
        if self.task == "covariance":
            root = np.zeros((dim, dim))
            root[np.triu_indices(dim)] = tail
            root *= self.scales
            return Model(self.centre + head * self.scales, None, root.T @ root)
        coef = head * self.label_scale / self.scales
        offset = self.label_centre + tail.sum() * self.label_scale - coef @ self.centre
        return Model(coef, float(offset) if self.intercept else None)


def _plain_fit(sample: Sample, frame: _Frame) -> Model:
    """Return the mean and covariance, or least squares: on the clean rows, nearly the truth."""
    if sample.y is None:
        scatter = np.atleast_2d(np.cov(sample.X.T, bias=True))
        return Model(sample.X.mean(axis=0), None, scatter if frame.task == "covariance" else None)
    # The clean rows are centred whenever there is an intercept.
    return Model(np.linalg.lstsq(sample.X, sample.y, rcond=None)[0], float(sample.y.mean()))


def _fits(case: Case) -> list[Case]:
    """Fit the data as it is and in a tidy frame. Like the objective, the fit is told no count."""
    tidy = _Frame.of(case, intercept=True).sample(case.sample)
    return [replace(case, clean=each, sample=each, replaced=()) for each in (case.sample, tidy)]


def find_rival(case: Case, models: Sequence[Model], terms: Terms) -> tuple[Model, float]:
    """Return the best model found from the subject's fits, and the excess over it to forgive."""
    from scipy.optimize import minimize

    (own, tidy), claim = models, terms.claim
    frame = _Frame.of(case, intercept=own.intercept is not None)

    def at(vector: Array) -> float:
        return _rival_value(claim, case.sample, frame.model(vector))

    centred = _Frame.of(case, intercept=True)
    starts = [
        frame.vector(own),
        frame.vector(centred.model(centred.flatten(tidy))),
        frame.flatten(_plain_fit(frame.sample(case.clean), frame)),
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
    step = claim.rtol + terms.rounding(offset) * max(1, np.abs(best).max())
    nearby = [at(best + move) for move in step * np.vstack([np.eye(len(best)), -np.eye(len(best))])]
    room = claim.rtol * abs(lowest) + max((v - lowest for v in nearby if v < math.inf), default=0)
    return frame.model(best), max(room, 0) + terms.rounding(abs(lowest))


def _rival_value(claim: Minimizes, sample: Sample, model: Model) -> float:
    try:
        value = objective_of(claim, sample, model)
    except InvalidArgument:  # a rival may be infeasible, as a singular covariance is
        return math.inf
    return value if math.isfinite(value) else math.inf


def _judge(case: Case, models: Sequence[Model], terms: Terms) -> Judgement:
    own = models[0]
    observed = objective_of(terms.claim, case.sample, own)
    if math.isnan(observed):
        return NotApplicable("the objective is NaN at the fit")
    rival, room = find_rival(case, models, terms)
    if (lowest := _rival_value(terms.claim, case.sample, rival)) == math.inf:
        return NotApplicable("the objective is not finite at any rival")
    return Comparison(
        "excess of the objective over a rival's",
        bracket(min(observed - lowest, 1e308)),
        bracket(room),
        f"{describe_model(own)} scores {observed:.6g}, and {describe_model(rival)} {lowest:.6g}",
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


def _spaces(terms: Terms, setting: Setting) -> list[Space]:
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
    if setting.task == "mean" and setting.data is None:
        attacks += ("central-row",)
    if setting.domain.extreme and setting.precision == "float64" and setting.data is None:
        attacks += ("squeeze",)
    return [Space(family_names(setting, general=True), attacks, build, 160)]


MINIMIZES = Check(
    id="minimizes",
    kind="claim",
    claims=(Minimizes,),
    source="",
    statement="no rival that we find has a lower value of the objective",
    failure="The solver stopped early or at a poor local minimum, or minimises something else.",
    tasks=Minimizes._tasks,
    spaces=_spaces,
    premise=lambda case, terms: not case.radius and in_general_position(case.clean),
    fits=_fits,
    judge=_judge,
    recheck="both values are your own objective's",
)
