"""Someone else's certified radius, against the nearest point with another label."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from robustcheck._adapters.answers import Reading
from robustcheck._adapters.calling import Calling
from robustcheck._arguments import InvalidArgument, number
from robustcheck._cases.case import Case
from robustcheck._claims.check import Comparison, Context, bracket, own_check, why_unasked
from robustcheck._claims.model_questions import (
    beaten,
    budget,
    checked_box,
    checked_classes,
    checked_models,
    form_of,
    is_claimed,
    length_rounding,
    model_spaces,
    question_of,
    radii_of,
    require_handable,
)
from robustcheck._claims.robust_erm import RobustERM
from robustcheck._classifiers.radius import Radii
from robustcheck._classifiers.specimens import tupled
from robustcheck._losses.model import listed
from robustcheck._measures.arithmetic import Array, Lift, Number, norms, precise
from robustcheck._measures.sample import Sample, finite_array
from robustcheck._subjects.claim import Claim
from robustcheck._subjects.subject import Subject
from robustcheck._tasks.base import Task

_ENDLESS = sys.float_info.max  # an answer is finite, so this stands for inf
_TIGHTNESS = (
    "tightness, on a quarter of the cases: its radius was {median:.3g} of the true one at the "
    "median, and {least:.3g} at the loosest"
)


@dataclass(frozen=True)
class Certifies(Claim):
    """`f(model, x, label)` returns a radius within which every point gets the prediction `label`.

    The radius may be 0 or inf, and a loose one passes. It fails if a point within 1 - `rtol` of
    it, and within `box=(low, high)`, gives another class a strictly higher score. The function may
    also name `norm`, `seed` and, if there is one, `box`.

    `models` is one or several of these, each with any of the numbers of `classes`:

    - "linear", "relu": a list of `(W, b)` with a ReLU between them. W is outputs x inputs, and
      the last has one output for each class. With `tensors="torch"` it is a `Sequential`.
    - "trees": a fitted scikit-learn "decision-tree", "forest" or "boosting", which may also be
      named alone.
    """

    models: str | tuple[str, ...]
    _: KW_ONLY
    norms: tuple[float, ...] = (math.inf,)
    classes: tuple[int, ...] = (2, 3)
    box: tuple[float, ...] | None = None
    rtol: float = 1e-3

    name = "certifies"

    def __post_init__(self) -> None:
        self._set("models", checked_models(self.models))
        self._set("norms", RobustERM(norms=self.norms).norms)
        self._set("classes", checked_classes(self.classes))
        self._set("box", None if self.box is None else checked_box(self.box))
        number("rtol", self.rtol, at_least=0, below=1)

    def checks(self, subject: Any) -> Sequence[Any]:
        require_handable(self, subject)
        return super().checks(subject)

    def _lacking(self, task: Task) -> str:
        return "" if task.labels == "class" else "has no classes"

    def _calling(self, task: Task) -> Calling:
        told = ("norm", "seed", "box") if self.box else ("norm", "seed")
        return Calling(("model", "x", "label"), told, _read_radius, "radius")

    def _why_unasked(self, case: Case, subject: Subject) -> str:
        if is_claimed(case, self, subject):
            return ""
        return f"{subject.name} does not claim this case; see its models, norms, classes and box."

    def _fit_keywords(self, keywords: frozenset[str]) -> None:
        if len(self.norms) > 1 and "norm" not in keywords:
            raise InvalidArgument(
                f"Certifies(norms={self.norms}) needs a function that names the keyword norm; "
                "add it, or wrap the function in one that does."
            )


def _read_radius(answer: Any, data: tuple[Any, ...], subject: Reading) -> float:
    if np.size(answer) == 1 and np.ravel(answer)[0] == math.inf:
        return _ENDLESS
    radius = finite_array("the radius", answer)
    if radius.size != 1 or radius.item() < 0:
        given = f"is {radius.item():g}" if radius.size == 1 else f"has shape {radius.shape}"
        raise InvalidArgument(f"it {given}, but must be one number from 0 to inf.")
    return float(radius.item())


def label_of(model: Any, x: Array, lift: Lift) -> int:
    """Return the model's own prediction."""
    if hasattr(model, "predict"):
        return int(model.predict([x])[0])
    scores = lift(x)
    for n, (W, b) in enumerate(model):
        scores = lift(W) @ (scores * (scores > 0) if n else scores) + lift(b)
    return int(np.argmax(scores))


def certified(radius: float, lift: Lift) -> Number:
    return radius


def most_certifiable(
    build: Callable[[], Any],
    sample: Sample,
    witness: Array,
    norm: float,
    rounding: float,
    rtol: float,
    lift: Lift,
) -> Number:
    """Return the distance to the witness, with the tolerances, if it does get another label."""
    model, x = build(), sample.X[0]
    if label_of(model, x, lift) == label_of(model, witness, lift):
        return math.inf
    return (norms(lift(witness) - lift(x), norm) + rounding) / (1 - rtol)


def _stored_witness(case: Case, precision: str) -> Radii | None:
    """Return what the case's own witness shows. It may come from a file, so it is checked."""
    asked = question_of(case)
    form, points = form_of(asked.model, precision), np.array([asked.witness or ()])
    if points.shape != case.sample.X.shape or (points != points.clip(*asked.box)).any():
        return None
    if not beaten(form, points, asked.labels(case)).all():
        return None
    return Radii(np.zeros(1), norms(points - case.sample.X, case.norm), points)


def _judge(case: Case, answers: Sequence[float], context: Context) -> Comparison:
    (radius,), precision = answers, context.subject.precision
    if (stored := _stored_witness(case, precision)) and (
        sides := _compared(case, radius, stored, context)
    ).violated:
        return sides
    # To prove a loose radius is far quicker than to find the true one, which only some cases get.
    measured = case.seed % 4 == 0
    if not measured and radius < 1e30:
        found = radii_of(case, precision, radius * (1 - context.claim.rtol))
        if (sides := _compared(case, radius, found, context)).holds:
            return replace(sides, measure=None)
    sides = _compared(case, radius, radii_of(case, precision), context)
    return sides if measured else replace(sides, measure=None)


def _compared(case: Case, radius: float, found: Radii, context: Context) -> Comparison:
    asked, (x,), rtol = question_of(case), case.sample.X, context.claim.rtol
    lower, upper, witness = float(found.lower[0]), float(found.upper[0]), found.witnesses[0]
    rounding = float(length_rounding(case, context.subject.precision, min(upper, radius, 1e30))[0])
    least, most = ((end + rounding) / (1 - rtol) for end in (lower, upper))
    sides = Comparison("certified radius", bracket(radius), bracket(min(least, _ENDLESS), most))
    if upper == math.inf:
        return sides
    given = asked.model.maker(), case.sample, witness, case.norm, rounding, rtol
    bound = partial(most_certifiable, *given)
    if context.lift is precise:
        most = bound(lift=precise)
    own, other = form_of(asked.model).predict(np.array([x, witness]))
    return replace(
        sides,
        allowed=bracket(min(least, most), most),
        note=f"it certified {math.inf if radius == _ENDLESS else radius:.6g} for label {own}, but "
        f"{listed(witness, 12)} is {upper:.6g} away and has label {other}",
        formula=partial(certified, radius),
        bound=bound,
        measure=(min(radius / upper, 1), _TIGHTNESS) if upper > 100 * rounding else None,
        details=replace(asked, witness=tupled(witness)),
    )


PROMISED = (Certifies,)
CHECKED = (
    own_check(
        id="certificate-sound",
        claims=(Certifies,),
        statement="no point within the certified radius gets another label",
        _failure="The certificate is false, so models look more robust than they are.",
        _spaces=lambda context, setting: model_spaces(
            setting, context.claim, "radius", fits=budget(context.claim, 160)
        ),
        _premise=lambda case, context: not why_unasked(case, context.subject),
        judge=_judge,
        _recheck="both points labelled by scikit-learn's predict, or else in high precision",
    ),
)
