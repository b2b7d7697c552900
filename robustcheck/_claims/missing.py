"""What a NaN in the data does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from robustcheck._arguments import count, integer, one_of
from robustcheck._cases.case import Case, Question, is_weighted
from robustcheck._cases.clean import affordable_rows, choose_shape, clean_sample, family_names
from robustcheck._cases.recipes import MAX_LEVEL, Recipe, Setting, Space, generator, pick
from robustcheck._cases.spaces import plain_case
from robustcheck._claims.agreement import agreement, nearby
from robustcheck._claims.check import (
    RTOL,
    Check,
    Comparison,
    Context,
    compared,
)
from robustcheck._losses.labels import measured_columns
from robustcheck._losses.model import flattened, listed
from robustcheck._measures.arithmetic import Array, Lift
from robustcheck._measures.sample import points, take
from robustcheck._subjects.claim import Claim
from robustcheck._subjects.domain import contains

POLICIES = ("omit", "propagate", "raise")
_PLACES = ("last", "first", "anywhere", "largest", "smallest")


@dataclass(frozen=True)
class Missing(Claim):
    """What a NaN in the data does.

    - "omit": rows of NaN change nothing.
    - "propagate": one NaN cell puts a NaN in the answer.
    - "raise": one NaN cell gives a ValueError.

    Real labels can be missing too. Class labels never are.
    """

    policy: str

    name = "missing"

    def __post_init__(self) -> None:
        one_of("policy", self.policy, POLICIES)


@dataclass(frozen=True)
class Holes(Question):
    """The cells that are given as NaN: these rows of one column, or of all if that is None."""

    nan_rows: tuple[int, ...]
    nan_column: int | None  # -1 for the label

    def __post_init__(self) -> None:
        for row in self.nan_rows:
            integer("nan_rows", row)
        integer("nan_column", self.nan_column or 0, at_least=-1)

    def shown(self, case: Case) -> Array:
        table = points(case.sample).copy()
        every = slice(measured_columns(case.sample, case.task.labels).shape[1])
        table[list(self.nan_rows), every if self.nan_column is None else self.nan_column] = np.nan
        return table

    def arguments(self, case: Case) -> tuple[tuple[Array, ...], dict[str, Any]]:
        table = self.shown(case)
        return (table,) if case.sample.y is None else (
            table[:, :-1].copy(),
            table[:, -1].copy(),
        ), {}

    def narrowed(self, *, rows: Any = None, columns: Any = None) -> Self:
        if rows is not None:
            kept = np.flatnonzero(np.isin(rows, self.nan_rows))
            return replace(self, nan_rows=tuple(kept.tolist()))
        if self.nan_column in (None, -1):
            return self
        if self.nan_column not in columns:
            return replace(self, nan_rows=())
        return replace(self, nan_column=list(columns).index(self.nan_column))

    def describe(self, case: Case) -> str:
        if self.nan_column is None:
            return f"{count(len(self.nan_rows), 'row')} of NaN"
        where = "the label" if self.nan_column == -1 else f"column {self.nan_column}"
        return f"NaN in {where} of row {self.nan_rows[0]}"


def _holes(case: Case) -> Holes:
    assert isinstance(case.details, Holes)
    return case.details


def _present(case: Case) -> Array:
    return np.delete(np.arange(case.sample.rows), _holes(case).nan_rows)


def _complete(case: Case) -> Case:
    """Return the case without its rows of NaN, or with a number in its one empty cell."""
    sample = (
        case.sample if _holes(case).nan_column is not None else take(case.sample, _present(case))
    )
    return replace(case, clean=sample, sample=sample, details=None)


def _spaces(context: Context, setting: Setting) -> list[Space]:
    omits, domain = context.claim.policy == "omit", setting.domain

    def build(recipe: Recipe) -> list[Case]:
        most_rows = min(affordable_rows(setting), 5000)
        rows, dim = choose_shape(recipe, setting, most_rows=most_rows, most_columns=12)
        share = pick((0, 0, 0.1, 0.3, 1, 2), recipe.strength, MAX_LEVEL) if omits else 0
        holes, most = max(1, int(share * rows)), domain.max_rows or 3 * rows + 1
        if setting.data is not None:
            most = min(most, setting.data.rows)
        total = min(rows + holes * omits, most)
        holes = min(holes, max(1, total - max(domain.min_rows, dim + 2)))
        sample = clean_sample(recipe, setting, (total, dim))
        case, rng = plain_case(recipe, setting, sample), generator(setting.seed, recipe.variant)
        label = setting.task.labels == "real" and recipe.variant % 2
        column = -1 if label else int(rng.integers(dim))
        values, order = points(sample)[:, column], np.arange(total)
        keys = (-order, order, rng.random(total), -values, values)
        chosen = np.argsort(keys[_PLACES.index(recipe.attack)], kind="stable")[:holes]
        details = Holes(tuple(sorted(chosen.tolist())), None if omits else column)
        return [replace(case, attack="", details=details)]

    return [Space(family_names(setting), _PLACES, build, 200)]


def _premise(case: Case, context: Context) -> bool:
    holes, sample = case.details, case.sample
    if not isinstance(holes, Holes) or sample != case.clean or case.radius or is_weighted(case):
        return False
    if not (0 < len(holes.nan_rows) < sample.rows and max(holes.nan_rows) < sample.rows):
        return False
    if context.claim.policy == "omit":
        rest = _complete(case).sample if holes.nan_column is None else None
        return rest is not None and contains(context.subject.domain, rest, rest, case.task)
    columns = range(-1 if case.task.labels == "real" else 0, sample.dim)
    return len(holes.nan_rows) == 1 and holes.nan_column in columns


def _tolerated(case: Case, context: Context) -> str:
    if case.details is None:
        return ""
    # An answer for each row has a NaN for each row that was omitted.
    return "refusal" if context.claim.policy == "raise" else "nan"


def _further(case: Case, context: Context) -> list[Case]:
    omits = context.claim.policy == "omit"
    return nearby(_complete(case), context.subject.precision) if omits else []


def _lacks_nan(model: Any, lift: Lift) -> int:
    return int(not np.isnan(flattened(model)).any())


def _answers(model: Any, lift: Lift) -> int:
    return int(flattened(model).size > 0)


def _judge(case: Case, models: Sequence[Any], context: Context) -> Comparison:
    (whole, got, *near), policy, describe = models, context.claim.policy, case.task.describe
    # An answer that is not finite comes as a bare array, and a refusal as an empty one.
    numbers = flattened(got)
    is_model = numbers.size and np.isfinite(numbers).all()
    note = f"it gave {describe(got) if is_model else listed(got)}"
    if policy == "raise":
        note += ", and raised no ValueError"
        return compared(context, "answers", partial(_answers, got), 0, note)
    if policy == "propagate":
        return compared(context, "answers without a NaN", partial(_lacks_nan, got), 0, note)
    present, rows = _present(case), None
    if isinstance(whole, np.ndarray) and isinstance(got, np.ndarray):
        one_for_each_row = got.shape[:1] + whole.shape[:1] == (case.sample.rows, len(present))
        rows = present if one_for_each_row else None
    comparison = agreement(_complete(case), got, whole, near, RTOL**2, context, rows=rows)
    note += f", and without those rows {describe(whole)}{comparison.note}"
    return replace(comparison, note=note)


PROMISED = (Missing,)
DETAILED = (Holes,)
CHECKED = (
    Check(
        id="missing",
        claims=(Missing,),
        statement="a NaN in the data is omitted, propagated or refused, as declared",
        _failure="A NaN is sorted, compared or counted as if it were a number.",
        _spaces=_spaces,
        _premise=_premise,
        _fits=lambda case, context: [_complete(case), case],
        _tolerated=_tolerated,
        _further=_further,
        judge=_judge,
        _most_success=3 / 4,
        _recheck="by its answer, in floating point",
    ),
)
