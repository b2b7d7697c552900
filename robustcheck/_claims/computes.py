"""Someone else's loss, attack, resilience or distance, against ours."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from robustcheck._adapters.answers import Reading
from robustcheck._adapters.calling import Calling
from robustcheck._arguments import InvalidArgument, flag, number, one_of
from robustcheck._cases.case import Case
from robustcheck._cases.recipes import Recipe, Setting, Space
from robustcheck._claims import computed_on_models, computed_values
from robustcheck._claims.check import (
    Context,
    Judgement,
    own_check,
    why_unasked,
)
from robustcheck._claims.model_questions import (
    checked_box,
    checked_classes,
    checked_models,
    is_claimed,
    kinds_of,
    require_handable,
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
from robustcheck._losses.model import as_model
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import finite_array
from robustcheck._subjects.claim import Claim
from robustcheck._subjects.subject import Subject, subject_keywords, task_of
from robustcheck._tasks.base import Task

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

    With `side="upper"` or "lower", any bound on that side passes. An attack gives a lower one, and
    with `side="lower"` it does not claim to be the worst.

    For classification, rows and moves may be kept in `box=(low, high)`, which the function may
    name. With `models` or `classes`, which are as in `Certifies`, it gets such a model in place of
    `coef`, and labels count from 0. An attack on a network or on trees must stay within its
    limits, and its strength is measured.
    """

    quantity: str
    _: KW_ONLY
    norms: tuple[float, ...] = ()
    moves: str = "joint"
    same_size: bool = False
    rtol: float = 1e-3
    side: str | None = None
    box: tuple[float, ...] | None = None
    classes: tuple[int, ...] | None = None
    models: str | tuple[str, ...] | None = None

    name = "computes"
    needs = ("_robust",)

    def __post_init__(self) -> None:
        one_of("quantity", self.quantity, QUANTITIES)
        usual = 2 if self.quantity in ("resilience", "wasserstein") else math.inf
        norms = (usual,) if isinstance(self.norms, tuple) and not self.norms else self.norms
        self._set("norms", RobustERM(norms=norms, moves=self.moves).norms)
        flag("same_size", self.same_size)
        number("rtol", self.rtol, at_least=0, below=1)
        if self.side is not None:
            one_of(
                "side", self.side, ["lower"] if self.quantity == "attack" else ["upper", "lower"]
            )
        self._set("box", None if self.box is None else checked_box(self.box))
        if self.models is not None or self.classes is not None:
            self._set("models", checked_models("linear" if self.models is None else self.models))
            self._set("classes", checked_classes((2, 3) if self.classes is None else self.classes))

    @property
    def _draws_models(self) -> bool:
        """Whether its cases are those of `Certifies`, with more rows and a radius."""
        return self.box is not None or self.models is not None

    def checks(self, subject: Any) -> Sequence[Any]:
        if self._draws_models:
            require_handable(self, subject)
        return super().checks(subject)

    def _calling(self, task: Task) -> Calling:
        arrays: tuple[str, ...]
        told: tuple[str, ...] = ("norm", "sample_weight", "seed")
        if self.quantity in DISTANCES:
            arrays, told = ("P", "Q"), ("norm", "seed")
        elif self.quantity == "resilience":
            arrays, told = ("X",), ("fraction", *told)
        elif self.models is not None:
            arrays, told = ("X", "y", "model"), ("radius", *told)
        elif task.labels != "none":
            arrays, told = ("X", "y", "coef"), ("radius", "intercept", *told)
        else:
            arrays, told = ("X", "location"), ("radius", *told)
        told += ("box",) if self.box else ()
        return Calling(
            arrays, told, _read_points if self.quantity == "attack" else _read_number, self.quantity
        )

    def _why_unasked(self, case: Case, subject: Subject) -> str:
        asked, rows = case.details, case.sample.rows
        if self._draws_models:
            fits = is_claimed(case, self, subject)
        elif isinstance(asked, WithModel):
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
            "see its norms, moves, models, classes, box, same_size and whether it names intercept."
        )

    def _fit_task(self, task: Task) -> None:
        super()._fit_task(task)
        if self._draws_models and task.labels != "class":
            raise InvalidArgument(
                "box, classes and models are for a loss or an attack with task='classification', "
                f"not for {self.quantity!r} with task={task.name!r}; omit them."
            )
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
    if claim._draws_models:
        return computed_on_models.spaces(context, setting)
    fits = (120 if claim.quantity == "resilience" else 240) * len(claim.norms)
    spaces = question_spaces(setting, claim, intercept=intercept, fits=fits)
    if claim.quantity != "attack" or setting.task.labels != "class":
        return spaces

    def build(space: Space, input: str, recipe: Recipe) -> list[Case]:
        cases = space.build(recipe)
        return [case for case in cases if case.details and case.details.input(case) == input]

    # Most gradient attacks stall on saturated scores. Those come last, so that they hide nothing.
    return [
        replace(space, build=partial(build, space, input), fits=space.fits // share)
        for input, share in (("", 1), ("saturated", 4))
        for space in spaces
    ]


def _not_tried(context: Context) -> Iterator[str]:
    if not context.claim._draws_models:
        yield from too_large(context, *largest_question(context.claim), "the true value")


def _either(usual: Callable[..., Judgement], drawn: Callable[..., Judgement]) -> Any:
    return lambda case, answers, context: (drawn if context.claim._draws_models else usual)(
        case, answers, context
    )


def _is_measured(claim: Computes) -> bool:
    return claim.side is not None or not {"coef", "linear"}.issuperset(kinds_of(claim))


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
    judge=_either(computed_values.judge_loss, computed_on_models.judge_loss),
)
LEMMAS = replace(
    LOSS,
    id="loss-bounds",
    _kind="theorem",
    _source="Lemmas 5 and 7",
    statement="max(error, band mass) <= the function's robust 0/1 loss <= error + band mass",
    _applies=lambda subject, claim: (
        claim.quantity == "loss" and task_of(subject).labels == "class" and not claim._draws_models
    ),
    judge=computed_values.judge_lemmas,
)
IN_BALL = replace(
    LOSS,
    id="attack-in-ball",
    _source="",
    statement="no row moves further than the radius",
    _failure="The attack oversteps its budget, so models look less robust than they are.",
    _applies=_computing("attack"),
    judge=computed_values.judge_ball,
)
IN_BOX = replace(
    IN_BALL,
    id="attack-in-box",
    statement="no moved row leaves the box",
    _failure="The attack uses inputs that cannot occur.",
    _applies=lambda subject, claim: claim.quantity == "attack" and claim.box is not None,
    judge=computed_on_models.judge_box,
)
STRENGTH = replace(
    IN_BALL,
    id="attack-strength",
    _kind="measurement",
    statement="the share of the rows that can be turned, and that the attack misses",
    _failure="It cannot fail.",
    _applies=lambda subject, claim: (
        claim.quantity == "attack" and claim._draws_models and _is_measured(claim)
    ),
    judge=computed_on_models.measure_strength,
)
WORST_CASE = replace(
    IN_BALL,
    id="attack-worst-case",
    _source=LOSS._source,
    statement="the moved rows have the worst loss over the ball",
    _failure="A stronger attack exists, so models look more robust than they are.",
    _applies=lambda subject, claim: (
        claim.quantity == "attack"
        and claim.side is None
        and not {"coef", "linear"}.isdisjoint(kinds_of(claim))
    ),
    judge=_either(computed_values.judge_strength, computed_on_models.judge_strength),
)
RESILIENCE = replace(
    LOSS,
    id="resilience-value",
    _source="",
    statement="the function returns how far deleting a fraction of the rows can move their mean",
    _failure="The value lies below a deletion that was found, or above a proved bound.",
    _applies=_computing("resilience"),
    judge=computed_values.judge_resilience,
    _recheck="rechecked in high precision, or for norm 1 by trying every vector of signs",
)
DISTANCE = replace(
    RESILIENCE,
    id="distance-value",
    statement="the function returns the distance between the two samples",
    _failure="The distance code is wrong.",
    _applies=_computing(*DISTANCES),
    judge=computed_values.judge_distance,
    _recheck="against an optimal coupling with exact weights",
)
PROMISED = (Computes,)
CHECKED = (LOSS, LEMMAS, IN_BALL, IN_BOX, WORST_CASE, STRENGTH, RESILIENCE, DISTANCE)
