"""The lines of a stand-alone script that fit a case and measure what is wrong.

They may use the arrays X, y, clean_X, clean_y and weights, and the functions `fit_once` and `rms`.
They set `observed`, and set `allowed` too unless the certified bound will do.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from robustcheck._arguments import InvalidArgument
from robustcheck._cases.case import Case, is_weighted
from robustcheck._cases.changes import changed, row_order, transform
from robustcheck._claims import breakdown, mean_bounds, minimizes, robust_erm
from robustcheck._claims.catalog import CHECKS
from robustcheck._claims.check import RTOL, Terms
from robustcheck._formats.counterexample import Counterexample
from robustcheck._losses.model import Model, as_answer
from robustcheck._measures.arithmetic import Array, norms
from robustcheck._measures.sample import labels
from robustcheck._report.script.calls import array_names
from robustcheck._report.script.losses import population_loss, sample_loss
from robustcheck._report.source import literal
from robustcheck._subjects.claims.outliers import KappaRobust
from robustcheck._subjects.domain import spread

_PARTS = {"mean": ["location"], "covariance": ["location", "covariance"]}


@dataclass(frozen=True)
class Failure:
    """A counterexample, with the means to fit it again."""

    example: Counterexample
    terms: Terms
    model: Callable[[Case], Model | None]  # the subject's fit as it is now, if it gives one

    @property
    def case(self) -> Case:
        return self.example._case

    @property
    def arrays(self) -> tuple[str, ...]:
        return array_names(self.terms.subject, self.case)

    def about(self, words: str) -> bool:
        """Return whether the quantity that exceeded its bound starts with `words`."""
        return self.example.message.startswith(words)

    def fit(
        self,
        prefix: str = "",
        X: str = "X",
        y: str = "y",
        *,
        seed: int | None = None,
        more: str = "",
    ) -> str:
        """Return the line that fits once, and names each part of the answer with `prefix`."""
        case = self.case
        names = ", ".join(prefix + part for part in _PARTS.get(case.task, ["coef", "intercept"]))
        data = X if case.sample.y is None else f"{X}, {y}"
        if seed is None:
            seed, more = case.seed, more + ", weights=weights" * is_weighted(case)
        return f"{names} = fit_once({data}, seed={seed}{more})"


def _breakdown(failure: Failure) -> list[str]:
    case = failure.case
    clean_fit = failure.fit("clean_", "clean_X", "clean_y")
    if failure.about("the clean fit's variance"):
        return [
            clean_fit,
            failure.fit(),
            "# Compare the two along the axis where the second is thinnest.",
            "sd = clean_X.std(axis=0)",
            "axis = np.linalg.eigh(covariance / np.outer(sd, sd))[1][:, 0] / sd",
            "observed = axis @ clean_covariance @ axis",
            f"allowed = {breakdown._COLLAPSE:g} * max(axis @ covariance @ axis, 0)",
        ]
    name = "y" if case.task == "regression" else "X"
    move = "rms({0}location - clean_location)"
    if case.task == "regression":
        move = "rms(clean_X @ ({0}coef - clean_coef) + ({0}intercept - clean_intercept))"
    elif case.task == "covariance":
        move = f"max({move}, rms({{0}}covariance - clean_covariance) ** 0.5)"
    return [
        f"# The same outliers, {breakdown._RUNG:,} times nearer. A bounded fit cannot tell.",
        f"centre = np.median(clean_{name}, axis=0)",
        f"near_{name} = np.where({name} != clean_{name}, "
        f"centre + ({name} - centre) / {breakdown._RUNG}, {name})",
        clean_fit,
        failure.fit("near_", *(["X", "near_y"] if name == "y" else ["near_X"])),
        failure.fit(),
        f"sd = rms(clean_{name} - clean_{name}.mean(axis=0))",
        f"observed = {move.format('')} / sd",
        f"near = {move.format('near_')} / sd",
        f"allowed = max({literal(failure.terms.claim.limit)}, {breakdown._GROWTH} * near)",
    ]


def _mean_error(failure: Failure) -> list[str]:
    case, error = failure.case, "location - clean_X.mean(axis=0)"
    if isinstance(failure.terms.claim, KappaRobust):
        return _kappa(failure)
    columns = [n for n in range(case.sample.dim) if failure.about(f"error in column {n} ")]
    size = f"abs({error})[{columns[0]}]" if columns else f"math.hypot(*({error}))"
    return [failure.fit(), f"observed = {size}"]


def _kappa(failure: Failure) -> list[str]:
    case = failure.case
    # Any set of this size could be the honest one, so the bound holds whichever fit picks it.
    model = failure.model(case) or Model(case.sample.X.mean(axis=0))
    comparison = mean_bounds._judge_kappa(case, [model], failure.terms)

    def mismatch(rows: Array) -> float:
        error = math.hypot(*(case.sample.X[rows].mean(axis=0) - model.coef))
        return abs(error - comparison.observed.lower)

    honest = min(mean_bounds._honest_sets(case, model.coef), key=mismatch)
    others = np.delete(np.arange(case.sample.rows), honest).tolist()
    return [
        failure.fit(),
        f"honest = np.delete(X, {others}, axis=0)",
        "observed = math.hypot(*(location - honest.mean(axis=0)))",
        f"allowed = {literal(comparison.allowed.upper)}"
        f"  # the root of kappa x their variance, and {RTOL:.1%} more",
    ]


def _resilient(failure: Failure) -> list[str]:
    case = failure.case
    if case.task == "mean":
        return _mean_error(failure)
    if case.task == "regression":
        model = failure.model(case)
        through_origin = model is not None and model.intercept is None
        design = "np.column_stack([clean_X - clean_X.mean(axis=0), np.ones(len(X))])"
        return [
            failure.fit(),
            "# The excess over least squares is the part of the residuals that X still explains.",
            f"basis = np.linalg.qr({'clean_X' if through_origin else design})[0]",
            "observed = np.sum((basis.T @ (clean_y - clean_X @ coef - intercept)) ** 2) / len(X)",
        ]
    error = "np.linalg.norm(white @ (location - centre))"
    if failure.about("relative error"):
        error = "np.linalg.norm(white @ covariance @ white.T - np.eye(len(white)), 2)"
    return [
        failure.fit(),
        "centre = clean_X.mean(axis=0)",
        'white = np.linalg.inv(np.linalg.qr(clean_X - centre, mode="r")).T * len(X) ** 0.5',
        f"observed = {error}",
    ]


def _robust_erm(failure: Failure) -> list[str]:
    case, on_clean = failure.case, failure.about("robust loss on the clean")
    radius = case.test_radius if on_clean else case.radius
    if case.task == "classification":  # a row on the edge counts for the estimator
        radius -= robust_erm.declared(failure.terms).rtol * case.radius
        radius -= failure.terms.rounding(float(norms(case.sample.X, case.norm).max()))
    weights = "weights" if is_weighted(case) else ""
    loss = sample_loss(case.task, [case.ball(radius)], "clean_" * on_clean, weights)
    return [failure.fit(), *loss]


def _plain_erm(failure: Failure) -> list[str]:
    on = "clean_" * failure.about("error on the clean")
    return [failure.fit(), f"observed = np.mean({on}y * ({on}X @ coef + intercept) <= 0)"]


def _exact_fit(failure: Failure) -> list[str]:
    error = {
        "mean": "abs(location - clean_X[0]).max()",
        "regression": "rms(clean_y - clean_X @ coef - intercept)",
        "covariance": "max(abs(location - clean_X[0]).max(), abs(covariance).max() ** 0.5)",
    }
    return [failure.fit(), f"observed = {error[failure.case.task]}"]


def _symmetry(failure: Failure) -> list[str]:
    case, change = failure.case, failure.case.details["change"]
    after, moved = changed(case), transform(case)
    setup, more = [], ""
    old, new = ["X", "y"], ["X", "y"]
    rows, x_map, y_map, scatter = "clean_X", "{}", "{}", "covariance"
    if change == "order":
        setup, new = [f"order = {row_order(case).tolist()}"], ["X[order]", "y[order]"]
    elif change == "dtype":
        new = [in_form(*pair, after) for pair in (("X", case.sample.X), ("y", case.sample.y))]
    elif change == "refit":
        more = ", refit=True"
    elif change == "weights":
        setup = ["repeated = np.repeat(np.arange(len(X)), weights.astype(int))"]
        old, rows = ["X[repeated]", "y[repeated]"], "X[repeated]"
        more = ", weights=weights" * is_weighted(case)
    else:
        if change == "shift":
            setup, x_map = [f"shift = {literal(moved.shift)}"], "({} + shift)"
            y_map = f"({{}} + {literal(moved.lift)})"
        elif change == "scale":
            setup, scatter = [f"scale = {literal(moved.stretch)}"], "covariance * scale**2"
            x_map = y_map = "({} * scale)"
        else:
            setup = [f"matrix = {literal(moved.matrix)}", f"shift = {literal(moved.shift)}"]
            x_map, scatter = "({} @ matrix.T + shift)", "matrix @ covariance @ matrix.T"
        new = [x_map.format("X")[1:-1], "y"]
        if case.task == "regression" and y_map != "{}":
            new[1] = y_map.format("y")[1:-1]
    before, *_ = CHECKS[failure.example.check].fits(case)[1:]
    lines = [
        *setup,
        failure.fit("", *old, seed=before.seed),
        failure.fit("new_", *new, seed=case.seed, more=more),
    ]
    clean = before.clean if change == "weights" else after.clean
    if clean.y is None:
        lines += [
            f"sd = {literal(spread(clean.X))}  # of the clean rows",
            f"gaps = (new_location - {x_map.format('location')}) / sd",
        ]
        if case.task == "covariance":
            lines += [f"gaps = np.append(gaps, (new_covariance - {scatter}) / sd**2)"]
        return [*lines, "observed = rms(gaps)"]
    lines += [
        f"scores = {rows} @ coef + intercept",
        f"new_scores = {x_map.format(rows)} @ new_coef + new_intercept",
    ]
    if case.task == "classification":
        directions = "new_scores / (rms(new_scores) or 1) - scores / (rms(scores) or 1)"
        return [*lines, f"observed = rms({directions})"]
    return [
        *lines,
        f"sd = {literal(spread(labels(clean)) or 1)}  # of the clean labels",
        f"observed = rms(new_scores - {y_map.format('scores')}) / sd",
    ]


def in_form(name: str, array: Array | None, fit: Case) -> str:
    """Return the array `name` in the dtype that `fit` asks for, if that holds it exactly."""
    form = fit.details.get("form", "refit")
    if array is None or form == "refit":
        return name
    with np.errstate(invalid="ignore"):
        exact = np.array_equal(array.astype(form), array)
    return f"{name}.astype(np.{np.dtype(form).name})" if exact else name


def _minimizes(failure: Failure) -> list[str]:
    case = failure.case
    models = [model for fit in minimizes.MINIMIZES.fits(case) if (model := failure.model(fit))]
    if len(models) < 2:
        raise InvalidArgument("The rival is found from the estimator's fit, and it now gives none.")
    rival, room = minimizes.find_rival(case, models, failure.terms)
    own = ", ".join(
        _PARTS.get(case.task, ["coef", "intercept"][: 1 + (rival.intercept is not None)])
    )
    answer = as_answer(rival)
    parts = ", ".join(map(literal, answer if isinstance(answer, tuple) else [answer]))
    y = "None" if case.sample.y is None else "y"
    return [
        failure.fit(),
        f"rival = {parts}",
        f"sample = types.SimpleNamespace(X=X, y={y}, weights=np.full(len(X), 1 / len(X)))",
        "sample.rows, sample.dim = X.shape",
        f"own = {own}",
        "observed = np.asarray(objective(sample, own) - objective(sample, rival)).item()",
        f"allowed = {literal(room)}",
    ]


Formula: TypeAlias = Callable[[Failure], list[str]]
FORMULAS: dict[str, Formula] = {
    "robust-erm-optimal": _robust_erm,
    "robust-erm-transfer": _robust_erm,
    "robust-erm-factor": _robust_erm,
    "train-test-robust": lambda f: [f.fit(), *population_loss(f.case, f.terms.claim)],
    "plain-erm": _plain_erm,
    "breakdown": _breakdown,
    "resilient": _resilient,
    "dimension-free": _mean_error,
    "kappa-robust": _mean_error,
    "two-point-bound": _mean_error,
    "transport-robust": _mean_error,
    "equivariant": _symmetry,
    "invariant": _symmetry,
    "exact-fit": _exact_fit,
    "minimizes": _minimizes,
}
