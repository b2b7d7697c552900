"""Under total variation, plain empirical risk minimisation is Robust-ERM (Theorem 16)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from robustcheck._cases.case import Case
from robustcheck._cases.recipes import Setting, Space
from robustcheck._cases.spaces import replaced_space
from robustcheck._claims.check import (
    RTOL,
    Comparison,
    Context,
    bracket,
    compared,
    own_check,
    worst,
)
from robustcheck._claims.robust_erm import rival
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import norms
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
    # In one column it is a threshold, which is quick to find.
    rows = 200 if setting.domain.max_dim == 1 else 14
    limits = {"most_rows": rows, "most_columns": 4, "most_spreads": 100}
    return [replaced_space(setting, context.outliers, fits=100, general=False, **limits)]


def _judge(case: Case, models: Sequence[Model], context: Context) -> Comparison:
    # A rival counts only with a clear margin, which a correct solver could not have missed.
    margin = RTOL * unit_of(case.clean, case.task)
    margin += context.rounding(float(norms(case.sample.X, case.norm).max()))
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
                partial(loss, sample, models[0]),
                bracket(*((1 + RTOL) * (end + float(extra)) for end in (min(lower, upper), upper))),
                f"a rival errs on {float(upper):.4g} of it",
            )
        )
    return worst(comparisons)


PLAIN_ERM = own_check(
    id="plain-erm",
    claims=(PlainERM,),
    _source="Theorem 16",
    statement="the fit has the fewest errors, so replacing a share e of the rows costs at most 2e",
    _failure="Another linear classifier makes fewer errors.",
    _spaces=_spaces,
    judge=_judge,
)
PROMISED = (PlainERM,)
CHECKED = (PLAIN_ERM,)
