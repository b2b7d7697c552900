"""Breakdown: the fit stays bounded however far the outliers go."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from robustcheck._adapters.calling import COMPONENTS
from robustcheck._arguments import InvalidArgument, number, one_of, rational
from robustcheck._attacks.attack import outlier_attacks
from robustcheck._cases.attacking import with_outliers
from robustcheck._cases.case import Case
from robustcheck._cases.cellwise import in_cells
from robustcheck._cases.clean import USUAL_ROWS, family_names, in_general_position
from robustcheck._cases.families import is_tagged
from robustcheck._cases.far import (
    distance_of,
    ends,
    far_and_apart,
    followed,
    nearer,
    rung,
    staggered,
)
from robustcheck._cases.recipes import MAX_LEVEL, Recipe, Setting, Space, pick
from robustcheck._cases.spaces import unattacked_case, wide_spaces
from robustcheck._cases.special import special_space
from robustcheck._claims.check import (
    Comparison,
    Context,
    Judgement,
    NotApplicable,
    compared,
    own_check,
    worst,
)
from robustcheck._measures.arithmetic import Array, Lift, Number, rounded, spread
from robustcheck._measures.sample import Sample, points, take
from robustcheck._subjects.claim import Claim, Share
from robustcheck._subjects.domain import Domain, far_end
from robustcheck._subjects.subject import subject_keywords, task_of
from robustcheck._tasks.base import Task, member, unit_of

_GROWTH = 10
# A variance this far below the clean one, in some direction, is zero but for rounding.
_COLLAPSE = 1e13


@dataclass(frozen=True)
class Breakdown(Claim):
    """The fit stays bounded however far a `fraction` of the rows goes.

    It fails when the fit has moved by more than `limit` standard deviations of the clean data,
    and is still growing, with the outliers at the far end of the domain; or when a covariance is
    singular. A move that levels off is a bounded bias, and passes. `where="y"` corrupts the labels
    only, and `where="cells"` that share of each column, in different rows.

    It also fails when a scale implodes, a correlation turns its sign, a subspace turns by over 45
    degrees, or a far outlier scores below a clean row. docs/tasks.md has the exact terms.
    """

    fraction: Share
    _: KW_ONLY
    where: str = "rows"
    limit: float = 1000

    name = "breakdown"
    needs = ("move", "_breaks")

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of("where", self.where, ("rows", "y", "cells"))
        number("limit", self.limit, above=0)

    def _lacking(self, task: Task) -> str:
        bounded = "has class labels, so that no outlier can carry a fit far"
        return bounded if task.labels == "class" else super()._lacking(task)

    def _fit_task(self, task: Task) -> None:
        super()._fit_task(task)
        if self.where == "y" and task.labels != "real":
            raise InvalidArgument(
                f"Breakdown(where='y') corrupts labels, and task={task.name!r} has none; "
                "use where='rows'."
            )

    def _fit_domain(self, domain: Domain) -> None:
        share = 0.1 if callable(self.fraction) else float(self.fraction)
        if domain.max_outlier is not None and domain.max_outlier < 2 * self.limit / share:
            raise InvalidArgument(
                f"max_outlier={domain.max_outlier:g} is too near to carry even the plain mean past "
                f"limit={self.limit:g}; raise it to {2 * self.limit / share:g}, or lower the limit."
            )


def _outliers(task: Task) -> str:
    return task._breaking.outliers if task._breaking else "followed"


def compared_cases(case: Case) -> list[Case]:
    """Return the clean case and the one with nearer outliers, if they count, and `case` itself."""
    if _outliers(case.task) != "followed":
        return [case]
    # The clean fit is told of as many outliers as the others.
    clean = replace(case, sample=case.clean, replaced=case.replaced[: case.outliers], cells=False)
    return [clean, nearer(case), case]


def _completed(case: Case, context: Context) -> Case:
    if not case.replaced or _outliers(case.task) == "anywhere":
        return case
    # Outliers among the clean rows can make a covariance or a scale collapse.
    if (case.task._variance or case.task._breaking) and not distance_of(case):
        return case
    return followed(case, context.subject.domain, context.subject.precision)


def _spaces(context: Context, setting: Setting) -> list[Space]:
    task, domain = setting.task, setting.domain
    breaking, cells = task._breaking, context.claim.where == "cells"
    if breaking and breaking.draw:
        told = not subject_keywords(context.subject).isdisjoint(COMPONENTS)
        return [special_space(setting, context.outliers, told=told, cells=cells)]
    general, most_columns = task._general or bool(breaking), 32 if task._general else 128

    def build(recipe: Recipe, setting: Setting = setting) -> list[Case]:
        clean, outliers = unattacked_case(
            recipe, setting, context.outliers, general=general, most_columns=most_columns
        )
        if not outliers:
            return []
        unit = unit_of(clean.clean, task)
        end = pick(ends(domain, setting.precision, unit), recipe.strength, MAX_LEVEL)
        labels_only = context.claim.where == "y"
        case = with_outliers(
            clean, recipe.attack, outliers, 0.96 * end * unit, labels_only=labels_only
        )
        case = in_cells(case) if cells and case.replaced else case
        if not case.replaced:
            return []
        if _outliers(task) == "far":
            return [_completed(staggered(case), context)]
        if (completed := _completed(case, context)) is not case:
            return [completed]
        return list(dict.fromkeys([case, followed(case, domain, setting.precision)]))

    def longest(recipe: Recipe) -> list[Case]:
        """A fit to one batch gives way to as many outliers as can be, all in that batch."""
        most = max(domain.min_rows, min(domain.max_rows or USUAL_ROWS, USUAL_ROWS))
        rows = max(domain.min_rows, most - recipe.variant % 2)
        exact = replace(setting, domain=replace(domain, min_rows=rows, max_rows=rows))
        attack = far[recipe.variant % len(far)]
        cases = build(replace(recipe, attack=attack, split=0), exact)
        return [_gathered(case, recipe.attack) for case in cases]

    families, far = family_names(setting, general=general), outlier_attacks(task.labels, "far")
    adaptive = outlier_attacks(task.labels, "adaptive")  # they seek a large bias, not a far one
    fixed = [name for name in outlier_attacks(task.labels) if name not in adaptive]
    aimed = outlier_attacks(task.labels, breaking.attacks) if breaking else ()
    if _outliers(task) == "far":
        spaces = [Space(families, (*aimed, *far), build, 180)]
    else:
        spaces = [Space(families, (*aimed, *fixed), build, 540)]
    if long := [name for name in families if is_tagged(name, "long")]:
        spaces.append(Space(long[:1], ("first", "last", "middle", "strided"), longest, 45))
    if task._general:
        short = [name for name in families if name not in long]
        spaces += wide_spaces(
            setting, lambda its: Space(short, far, partial(build, setting=its), 0), fits=21
        )
    return spaces


def _gathered(case: Case, where: str) -> Case:
    """Reorder the rows, so that the outliers come first, last, in the middle or at a stride."""
    rows, count = case.clean.rows, len(case.replaced)
    starts = {"first": 0, "last": rows - count, "middle": (rows - count) // 2}
    places = np.arange(count) * (1 if where in starts else rows // count) + starts.get(where, 0)
    order = np.empty(rows, int)
    order[places] = case.replaced
    order[np.delete(np.arange(rows), places)] = np.delete(np.arange(rows), case.replaced)
    clean, sample = take(case.clean, order), take(case.sample, order)
    return replace(case, clean=clean, sample=sample, replaced=tuple(places.tolist()))


def _premise(case: Case, context: Context) -> bool:
    if case.radius or not 0 < case.outliers <= context.outliers(*case.clean.X.shape):
        return False
    if case.cells and context.claim.where != "cells":
        return False
    if case.task._breaking and not case.task._breaking.suits(case.clean):
        return False
    if _outliers(case.task) == "far" and not far_and_apart(case, context.claim.limit):
        return False
    if context.claim.where == "y" and not np.array_equal(case.clean.X, case.sample.X):
        return False
    if not case.task._general:
        return spread(case.clean.X) > 0
    # Each tie among the clean rows can do the work of one more outlier.
    spare = case.task.most_outliers(*case.clean.X.shape) - case.outliers
    return in_general_position(case.clean, ties=spare)


def _may_be_steered(case: Case) -> bool:
    """Return whether an exact high-breakdown regression may not have levelled off yet.

    Near the largest count, a few clean rows that nearly share a hyperplane can steer it a long but
    bounded way. Only a label that is very far out, per spread that x lies out, is past that.
    """
    spare = case.clean.rows - 2 * case.outliers - case.clean.dim - 1
    if case.task.labels != "real" or spare >= 4:
        return False
    gaps = np.abs(case.sample.X - case.clean.X.mean(axis=0))[list(case.replaced)]
    return 10 < distance_of(case) / max(gaps.max() / unit_of(case.clean, case.task), 1) < 1e8


def _hint(case: Case, context: Context) -> tuple[Case, str] | None:
    """Return the case with one more clean row, if it has exactly the claimed share of outliers."""
    fraction = context.claim.fraction
    if callable(fraction) or case.share != rational(fraction):
        return None
    clean = points(case.clean)
    row = np.median(clean, axis=0) + clean.std(axis=0) * np.sin(np.arange(clean.shape[1]) + 1) / 4
    tables = [np.vstack([points(each), row]) for each in (case.clean, case.sample)]
    longer = [Sample(t) if case.clean.y is None else Sample(t[:, :-1], t[:, -1]) for t in tables]
    words = (
        f"this takes exactly {float(fraction):.4g} of the rows, and passes with one more clean "
        "row; textbooks name the share that breaks an estimator, so for their figure claim a "
        "little less"
    )
    return replace(case, clean=longer[0], sample=longer[1]), words


def _not_tried(context: Context) -> Iterator[str]:
    if not context.subject.domain.leverage:
        yield "without leverage, each design takes only as many outliers as the domain allows it"
    task = task_of(context.subject)
    if task._breaking and task._breaking.draw:
        yield "only clean rows made to have one right answer are tried, and never your own data"
    elif _outliers(task) == "far":
        yield "not tried: clean rows that tie or share a plane, and outliers in a tight cluster"
    elif task._general:
        yield "not tried: clean rows that tie or share a plane, since each can act as an outlier"


def _allowed_move(
    move: Callable[..., Number], clean: Sample, start: Any, near: Any, limit: float, lift: Lift
) -> Number:
    # `near` is the fit with the same outliers much nearer, which a bounded fit cannot tell apart.
    return max(_GROWTH * move(clean, start, near, lift), limit)


def _allowed_variance(variance: Callable[..., Number], end: Any, axis: Array, lift: Lift) -> Number:
    return max(variance(end, axis, lift), 0) * _COLLAPSE


def _is_singular(case: Case, model: Any) -> bool:
    variance, thinnest = member(case.task._variance), member(case.task._thinnest)(case.clean, model)
    widest = max(variance(model, axis, rounded) for axis in np.diag(1 / case.clean.X.std(axis=0)))
    return bool(variance(model, thinnest, rounded) * _COLLAPSE <= widest)


def _collapse(case: Case, start: Any, end: Any, context: Context) -> Comparison:
    """Compare the variances of two fits along the thinnest axis of the second."""
    variance, axis = member(case.task._variance), member(case.task._thinnest)(case.clean, end)
    after, whose, what = float(variance(end, axis, context.lift)), "fit's", "turned singular"
    if _is_singular(case, start):
        start = member(case.task.plain_fit)(case.clean)
        whose, what = "rows'", "is singular on them too"
    return compared(
        context,
        f"the clean {whose} variance in one direction",
        partial(variance, start, axis),
        partial(_allowed_variance, variance, end, axis),
        f"the covariance {what}: with outliers that variance is {after:.3g}",
    )


def _harm(case: Case, model: Any, context: Context) -> Judgement:
    harm = member(case.task._breaking).harm(case.clean, case.replaced, model, context.claim.limit)
    return NotApplicable(harm) if isinstance(harm, str) else compared(context, *harm)


def _judge(case: Case, models: Sequence[Any], context: Context) -> Judgement:
    if _outliers(case.task) != "followed":
        return _harm(case, models[-1], context)
    (start, near, far), move, distance = models, member(case.task.move), distance_of(case)
    before = float(move(case.clean, start, near, context.lift))
    bounded = compared(
        context,
        "move in standard deviations",
        partial(move, case.clean, start, far),
        partial(_allowed_move, move, case.clean, start, near, context.claim.limit),
        f"the outliers were followed to {distance:.2g} spreads, and it moved {before:.3g} with "
        f"them {rung(distance):,.6g} times nearer",
    )
    if bounded.violated:
        steered = NotApplicable("so many outliers, so near, may steer even an exact fit that far")
        return steered if _may_be_steered(case) else bounded
    size = max(before, bounded.observed.lower)
    end = far_end(context.subject.domain, context.subject.precision, 1)
    words = f"with outliers followed to {end:.2g} spreads, its largest bias was {size:.3g}"
    words += " standard deviations"
    collapse = [_collapse(case, start, far, context)] if case.task._variance else []
    if case.task._breaking and isinstance(harm := _harm(case, far, context), Comparison):
        collapse.append(harm)
    return replace(worst([bounded, *collapse]), remark=(size, words))


BREAKDOWN = own_check(
    id="breakdown",
    claims=(Breakdown,),
    _source="Finite-sample breakdown point",
    statement="the fit stays bounded however far the outliers go",
    _failure="That many outliers can carry the fit away, or make it collapse, turn or miss them.",
    _spaces=_spaces,
    _premise=_premise,
    _fits=lambda case, context: compared_cases(case),
    _completed=_completed,
    _hint=_hint,
    _not_tried=_not_tried,
    _forgeable=True,
    judge=_judge,
)
PROMISED = (Breakdown,)
CHECKED = (BREAKDOWN,)
