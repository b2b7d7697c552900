"""Someone else's loss, attack, resilience or distance, against ours."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from robustcheck._adapters.answers import Reading
from robustcheck._adapters.calling import Calling
from robustcheck._arguments import InvalidArgument, flag, number, one_of, rational
from robustcheck._bounds.resilience import column_resilience, resilience, resilience_against
from robustcheck._bounds.sandwich import sandwich
from robustcheck._cases.case import Case, arguments
from robustcheck._cases.recipes import Setting, Space
from robustcheck._claims.check import (
    Comparison,
    Context,
    Judgement,
    NotApplicable,
    bracket,
    compared,
    own_check,
    why_unasked,
    worst,
)
from robustcheck._claims.questions import (
    DISTANCES,
    OF_A_MODEL,
    Deletion,
    Pair,
    WithModel,
    largest_question,
    question_spaces,
)
from robustcheck._claims.rivals import too_large
from robustcheck._claims.robust_erm import RobustERM
from robustcheck._losses.model import Model, as_model
from robustcheck._losses.robust import loss
from robustcheck._measures.arithmetic import Array, Lift, Number, dual, norms, precise
from robustcheck._measures.balls import WInf
from robustcheck._measures.bottleneck import wasserstein_inf
from robustcheck._measures.sample import Sample, finite_array, labels, masses, points
from robustcheck._measures.variation import total_variation
from robustcheck._measures.wasserstein import wasserstein
from robustcheck._subjects.claim import Claim
from robustcheck._subjects.subject import Subject, subject_keywords, task_of
from robustcheck._tasks.base import Task, member

_ALL_TIED = NotApplicable("the radius moves no score by more than rounding")
QUANTITIES = (*OF_A_MODEL, "resilience", *DISTANCES)


@dataclass(frozen=True)
class Computes(Claim):
    """The subject's function computes `quantity`, within `rtol` of it and rounding.

    - "loss": `f(X, y, coef, radius)` is `robust_loss`. For task="mean" there is no `y`.
    - "attack": `f(X, y, coef, radius)` returns the moved `X`, or `(X, y)`, that attains that loss.
    - "resilience": `f(X, fraction)` is `resilience`.
    - "total-variation", "wasserstein", "wasserstein-inf": `f(P, Q)` is that distance.

    The last four take task="mean", whose rows have no labels. The function may also name `norm`
    and `seed`, `sample_weight` unless it is a distance, and `intercept` if it has labels.

    `norms` are those that it supports, from 1, 2 and inf. The default is 2 for "resilience" and
    "wasserstein", and otherwise inf. `moves` is as in `WInf`. With `same_size`, P and Q always
    have equally many rows.
    """

    quantity: str
    _: KW_ONLY
    norms: tuple[float, ...] = ()
    moves: str = "joint"
    same_size: bool = False
    rtol: float = 1e-3

    name = "computes"
    needs = ("_robust",)

    def __post_init__(self) -> None:
        one_of("quantity", self.quantity, QUANTITIES)
        usual = 2 if self.quantity in ("resilience", "wasserstein") else math.inf
        norms = (usual,) if isinstance(self.norms, tuple) and not self.norms else self.norms
        self._set("norms", RobustERM(norms=norms, moves=self.moves).norms)
        flag("same_size", self.same_size)
        number("rtol", self.rtol, at_least=0, below=1)

    def _calling(self, task: Task) -> Calling:
        arrays: tuple[str, ...]
        told: tuple[str, ...] = ("norm", "sample_weight", "seed")
        if self.quantity in DISTANCES:
            arrays, told = ("P", "Q"), ("norm", "seed")
        elif self.quantity == "resilience":
            arrays, told = ("X",), ("fraction", *told)
        elif task.labels != "none":
            arrays, told = ("X", "y", "coef"), ("radius", "intercept", *told)
        else:
            arrays, told = ("X", "location"), ("radius", *told)
        return Calling(
            arrays, told, _read_points if self.quantity == "attack" else _read_number, self.quantity
        )

    def _why_unasked(self, case: Case, subject: Subject) -> str:
        asked, rows = case.details, case.sample.rows
        if isinstance(asked, WithModel):
            as_model(asked.model, case.sample.dim, labelled=False)  # a file may be damaged
            fits = self.quantity in OF_A_MODEL
            fits &= not asked.intercept or "intercept" in subject_keywords(subject)
            fits &= case.task.labels != "real" or case.moves == self.moves
        elif isinstance(asked, Deletion):
            fits = self.quantity == "resilience" and (asked.fraction * rows).is_integer()
        else:
            fits = (
                isinstance(asked, Pair)
                and self.quantity in DISTANCES
                and (2 * asked.split == rows if self.same_size else 0 < asked.split < rows)
            )
        if fits and case.norm in self.norms and case.sample == case.clean:
            return ""
        return (
            f"{subject.name} makes no claim about this case; "
            "see its norms, its moves, same_size and whether it names intercept."
        )

    def _fit_task(self, task: Task) -> None:
        super()._fit_task(task)
        if self.quantity not in OF_A_MODEL and not task._location:
            raise InvalidArgument(
                f"Computes({self.quantity!r}) is about rows without labels; pass task='mean'."
            )

    def _fit_keywords(self, keywords: frozenset[str]) -> None:
        needed = {
            "radius": self.quantity in OF_A_MODEL,
            "fraction": self.quantity == "resilience",
            "norm": len(self.norms) > 1,
        }
        for name in (name for name in needed if needed[name] and name not in keywords):
            raise InvalidArgument(
                f"Computes({self.quantity!r}, norms={self.norms}) needs a function that names the "
                f"keyword {name}; add it, or wrap the function in one that does."
            )


def _read_number(answer: Any, data: tuple[Array, ...], subject: Reading) -> float:
    value = finite_array("the value", answer)
    if value.size != 1:
        raise InvalidArgument(f"it has shape {value.shape}, but must be one number.")
    return float(value.item())


def _read_points(answer: Any, data: tuple[Array, ...], subject: Reading) -> Array:
    given = data[:-1]  # X, and y if there is one
    pair = len(given) == 2 and isinstance(answer, tuple) and len(answer) == 2
    moved = answer if pair else (answer, *given[1:])
    arrays = [finite_array(name, part) for name, part in zip("Xy", moved, strict=False)]
    for name, array, before in zip("Xy", arrays, given, strict=False):
        if array.shape != before.shape:
            raise InvalidArgument(f"the moved {name} has shape {array.shape}, not {before.shape}.")
    return np.column_stack(arrays)


def _spaces(context: Context, setting: Setting) -> list[Space]:
    """Return the cases for the claim. All its checks share them, and so their fits."""
    claim, intercept = context.claim, "intercept" in subject_keywords(context.subject)
    fits = (120 if claim.quantity == "resilience" else 240) * len(claim.norms)
    return question_spaces(setting, claim, intercept=intercept, fits=fits)


def _not_tried(context: Context) -> Iterator[str]:
    yield from too_large(context, *largest_question(context.claim), "the true value")


def _model_of(case: Case) -> Model:
    assert isinstance(case.details, WithModel)
    return case.details.model


def _rounding(case: Case, context: Context, size: Number) -> float:
    """Return the rounding in a sum over the rows and columns whose terms add up to `size`."""
    return context.rounding(float(size), operations=16 + sum(case.sample.X.shape))


def _excess(value: float, lower: Number, upper: Number, lift: Lift) -> Number:
    # The truth lies between `lower` and `upper`.
    return max(lower - value, value - upper, 0)


def _outside(
    context: Context, name: str, value: float, lower: Number, upper: Number, slack: Number
) -> Comparison:
    truth = " to ".join(ends := dict.fromkeys(f"{float(end):.9g}" for end in (lower, upper)))
    note = f"it returned {value:.9g}, and the truth is {'from ' if len(ends) > 1 else ''}{truth}"
    return compared(
        context, f"distance from {name}", partial(_excess, value, lower, upper), slack, note
    )


def _score_rounding(case: Case, context: Context) -> float:
    """Return how far rounding can move one row's score, residual or distance from the location."""
    model, sizes = _model_of(case), np.abs(case.sample.X).max(axis=0) + case.radius
    if case.sample.y is None:
        size = norms(sizes + np.abs(model.coef), 2)
    else:
        label = np.abs(labels(case.sample)).max() if case.task.labels == "real" else 0
        size = sizes @ np.abs(model.coef) + abs(model.intercept or 0) + label
    return context.rounding(float(size), operations=16 + case.sample.dim)


def _squared_slack(case: Case, context: Context, value: Number) -> Number:
    floor = _score_rounding(case, context)
    relative = context.claim.rtol * value + _rounding(case, context, value)
    return relative + 2 * floor * value**0.5 + floor**2


def _leeway(case: Case, context: Context) -> float:
    """Return the tolerance on the radius: a 0/1 loss jumps, and any rule for ties is forgiven."""
    slope = float(norms(_model_of(case).coef, dual(case.norm)))
    lost = _score_rounding(case, context) / slope if slope else math.inf
    return context.claim.rtol * case.radius + lost


def _loss(case: Case, context: Context, radius: float) -> Number:
    return loss(case.task.name, case.sample, _model_of(case), case.ball(radius), lift=context.lift)


def _judge_loss(case: Case, answers: Sequence[float], context: Context) -> Judgement:
    if case.task.labels != "class":
        lower = upper = _loss(case, context, case.radius)
        slack = _squared_slack(case, context, upper)
    elif (leeway := _leeway(case, context)) < case.radius:
        lower, upper = (_loss(case, context, case.radius + step) for step in (-leeway, leeway))
        slack = _rounding(case, context, 1)
    else:
        return _ALL_TIED
    return _outside(context, "the robust loss", answers[0], lower, upper, slack)


def _judge_lemmas(case: Case, answers: Sequence[float], context: Context) -> Judgement:
    if (leeway := _leeway(case, context)) >= case.radius:
        return _ALL_TIED
    narrow, wide = (
        sandwich(case.sample, _model_of(case), case.ball(case.radius + step), context.lift)
        for step in (-leeway, leeway)
    )
    slack = _rounding(case, context, 1)
    return _outside(context, "the lemmas' range", answers[0], narrow.lower, wide.upper, slack)


def _moves(sample: Sample, moved: Array, first: int, last: int, norm: float, lift: Lift) -> Array:
    return norms((lift(moved) - lift(points(sample)))[:, first:last], norm)


def _longest(
    sample: Sample, moved: Array, first: int, last: int, norm: float, lift: Lift
) -> Number:
    return _moves(sample, moved, first, last, norm, lift).max()


def _judge_ball(case: Case, answers: Sequence[Array], context: Context) -> Comparison:
    before, dim, moves = points(case.sample), case.sample.dim, case.ball(case.radius).moves

    def within(name: str, first: int, last: int, radius: float) -> Comparison:
        given = case.sample, answers[0], first, last, case.norm
        size = float(norms(before[:, first:last], case.norm).max()) + radius
        allowed = radius + context.rounding(size, operations=16 + dim)
        row = int(_moves(*given, context.lift).argmax())
        values = [f"{value:.9g}" for value in answers[0][row]]
        note = f"row {row} went to {', '.join([*values[:6], '...'] if values[6:] else values)}"
        return compared(context, f"move of {name}", partial(_longest, *given), allowed, note)

    if case.sample.y is None or moves == "joint":
        return within("a row", 0, dim + 1, case.radius)
    label_radius = case.radius if moves == "separate" else 0
    return worst(
        [
            within("a row's features", 0, dim, case.radius),
            within("a label", dim, dim + 1, label_radius),
        ]
    )


def _attained(
    loss: Callable[..., Number], sample: Sample, moved: Array, classes: bool, lift: Lift
) -> Number:
    y = sample.y if classes or sample.y is None else moved[:, -1]
    return loss(Sample(moved[:, : sample.dim], y, weights=masses(sample)), lift=lift)


def _left_out(possible: Number, attained: Callable[..., Number], lift: Lift) -> Number:
    return max(possible - attained(lift=lift), 0)


def _at(
    value: Callable[..., Number], model: Model, ball: WInf, sample: Sample, lift: Lift
) -> Number:
    return value(sample, model, ball, lift=lift)


def _judge_strength(case: Case, answers: Sequence[Array], context: Context) -> Judgement:
    classes = case.task.labels == "class"
    leeway = _leeway(case, context) if classes else 0
    if classes and leeway >= case.radius:
        return _ALL_TIED
    possible = _loss(case, context, case.radius - leeway)
    loss = partial(_at, member(case.task._robust).value, _model_of(case), case.ball(leeway))
    attained = partial(_attained, loss, case.sample, answers[0], classes)
    reached = float(attained(lift=context.lift))
    return compared(
        context,
        "loss that the attack leaves out",
        partial(_left_out, possible, attained),
        _rounding(case, context, 1) if classes else _squared_slack(case, context, possible),
        f"it reaches {reached:.9g}, and the worst case is {float(possible):.9g}",
    )


def _length_slack(case: Case, context: Context, value: Number) -> Number:
    size = norms(case.sample.X, case.norm).max()
    return context.claim.rtol * value + _rounding(case, context, size + value)


_resilience = functools.lru_cache(maxsize=256)(resilience)


def _judge_resilience(case: Case, answers: Sequence[float], context: Context) -> Comparison:
    assert isinstance(case.details, Deletion)
    sample, fraction = case.sample, rational(case.details.fraction)
    if sample.dim == 1 or case.norm == math.inf:
        ends = bracket(column_resilience(sample, fraction, context.lift).max())
    elif case.norm == 2 and context.lift is precise:
        ends = resilience_against(sample, fraction, answers[0], precise)
    else:
        ends = _resilience(sample, fraction, norm=case.norm)
    slack = _length_slack(case, context, ends.upper)
    return _outside(context, "the resilience", answers[0], ends.lower, ends.upper, slack)


def _judge_distance(case: Case, answers: Sequence[float], context: Context) -> Comparison:
    (p, q), quantity = map(Sample, arguments(case)[0]), context.claim.quantity
    if quantity == "total-variation":
        value = total_variation(p, q)
        slack = context.claim.rtol * value + _rounding(case, context, 1)
        return _outside(context, "the total variation", answers[0], value, value, slack)
    if quantity == "wasserstein-inf":
        value = wasserstein_inf(p, q, norm=case.norm)
    else:
        value = wasserstein(p, q, cost=lambda x, y: norms(x - y, case.norm))
    slack = _length_slack(case, context, value)
    return _outside(context, "the least transport cost", answers[0], value, value, slack)


def _computing(*quantities: str) -> Callable[[Subject, Computes], bool]:
    return lambda subject, claim: claim.quantity in quantities


LOSS = own_check(
    id="loss-value",
    claims=(Computes,),
    _source="Claim 6; Lemmas 10 and 12",
    statement="the function returns the worst loss over the ball",
    _failure="The loss code is wrong.",
    _applies=_computing("loss"),
    _spaces=_spaces,
    _not_tried=_not_tried,
    _premise=lambda case, context: not why_unasked(case, context.subject),
    judge=_judge_loss,
)
LEMMAS = replace(
    LOSS,
    id="loss-bounds",
    _kind="theorem",
    _source="Lemmas 5 and 7",
    statement="max(error, band mass) <= the function's robust 0/1 loss <= error + band mass",
    _applies=lambda subject, claim: claim.quantity == "loss" and task_of(subject).labels == "class",
    judge=_judge_lemmas,
)
IN_BALL = replace(
    LOSS,
    id="attack-in-ball",
    _source="",
    statement="no row moves further than the radius",
    _failure="The attack oversteps its budget, so models look less robust than they are.",
    _applies=_computing("attack"),
    judge=_judge_ball,
)
WORST_CASE = replace(
    IN_BALL,
    id="attack-worst-case",
    _source=LOSS._source,
    statement="the moved rows have the worst loss over the ball",
    _failure="A stronger attack exists, so models look more robust than they are.",
    judge=_judge_strength,
)
RESILIENCE = replace(
    LOSS,
    id="resilience-value",
    _source="",
    statement="the function returns how far deleting a fraction of the rows can move their mean",
    _failure="The value lies below a deletion that was found, or above a proved bound.",
    _applies=_computing("resilience"),
    judge=_judge_resilience,
    _recheck="rechecked in high precision, or for norm 1 by trying every vector of signs",
)
DISTANCE = replace(
    RESILIENCE,
    id="distance-value",
    statement="the function returns the distance between the two samples",
    _failure="The distance code is wrong.",
    _applies=_computing(*DISTANCES),
    judge=_judge_distance,
    _recheck="against an optimal coupling with exact weights",
)
PROMISED = (Computes,)
CHECKED = (LOSS, LEMMAS, IN_BALL, WORST_CASE, RESILIENCE, DISTANCE)
