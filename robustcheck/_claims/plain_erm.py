"""Under total variation, plain empirical risk minimisation is Robust-ERM (Theorem 16)."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from robustcheck._cases.case import Case
from robustcheck._cases.families import is_tagged
from robustcheck._cases.recipes import Recipe, Setting, Space
from robustcheck._cases.spaces import classifier_limits, classifier_shape, replaced_space
from robustcheck._claims.check import (
    RTOL,
    Comparison,
    Context,
    bracket,
    compared,
    own_check,
    worst,
)
from robustcheck._claims.model_losses import rounding_reach
from robustcheck._claims.rivals import rival, too_large, too_wide
from robustcheck._losses.classification import margins
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Lift, Number, norms
from robustcheck._measures.sample import Sample, masses
from robustcheck._subjects.claim import Claim, Share
from robustcheck._tasks.base import Task, member, unit_of


@dataclass(frozen=True)
class PlainERM(Claim):
    """The classifier has the fewest errors on its data, which makes it Robust-ERM under TV.

    So with a share e of the rows replaced, its clean error is at most the least one plus 2e.

    References
    ----------
    Awasthi, Balakrishnan and Vijayaraghavan (2022), Theorem 16.
    """

    fraction: Share = 0.25

    name = "plain-erm"
    needs = ("_robust",)

    def _lacking(self, task: Task) -> str:
        return super()._lacking(task) if task.labels == "class" else "has no class labels"


def _spaces(context: Context, setting: Setting) -> list[Space]:
    # The exact optimum takes exponential time, and loses its margin beside a gross outlier.
    space = partial(replaced_space, setting, context.outliers, fits=100, most_spreads=100)
    whole = space()

    def build(recipe: Recipe) -> Iterable[Case]:
        limits = classifier_shape(recipe, setting)
        if setting.domain.max_dim == 1:
            limits["most_rows"] = classifier_limits(setting.domain)[0]
        return space(**limits).build(recipe)

    # With few outliers, few rows are separable even by a fit that overlooks a column.
    broad = [name for name in whole.families if is_tagged(name, "high")]
    extra = [Space(broad, whole.attacks, build, 30)] if broad else []
    return [replace(whole, build=build), *extra]


def _not_tried(context: Context) -> Iterator[str]:
    yield from too_wide(context, (math.inf,))
    yield from too_large(context, *classifier_limits(context.subject.domain))


def _clear_errors(sample: Sample, model: Model, reach: float, lift: Lift) -> Number:
    """Return the share of rows that are wrong however their scores are rounded."""
    room = lift(reach) * norms(lift(model.coef), 1)
    weights = lift(masses(sample))
    return (weights * (margins(sample, model, lift) + room <= 0)).sum() / weights.sum()


def _judge(case: Case, models: Sequence[Model], context: Context) -> Comparison:
    # A row on the boundary counts for the subject, whose rule for ties we do not know. A rival
    # counts only with a clear margin, which a correct solver could not have missed.
    reach = rounding_reach(case, context)
    margin = RTOL * unit_of(case.clean, case.task) + reach
    loss, comparisons = member(case.task._robust).value, []
    for quantity, sample, extra in (
        ("error on the training data", case.sample, 0),
        ("error on the clean data", case.clean, 2 * case.share),
    ):
        best, lower = rival(case, sample, margin, models[0])
        upper = loss(sample, best, case.ball(margin), lift=context.lift)
        comparisons.append(
            compared(
                context,
                quantity,
                partial(_clear_errors, sample, models[0], reach),
                bracket(*((1 + RTOL) * (end + float(extra)) for end in (min(lower, upper), upper))),
                f"a rival errs on {float(upper):.4g} of it",
            )
        )
    return worst(comparisons)


PLAIN_ERM = own_check(
    id="plain-erm",
    _linear_only=True,
    claims=(PlainERM,),
    _source="Theorem 16",
    statement="the fit has the fewest errors, so replacing a share e of the rows costs at most 2e",
    _failure="Another linear classifier makes fewer errors.",
    _spaces=_spaces,
    _not_tried=_not_tried,
    judge=_judge,
)
PROMISED = (PlainERM,)
CHECKED = (PLAIN_ERM,)
