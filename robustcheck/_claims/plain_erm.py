"""Under total variation, plain empirical risk minimisation is Robust-ERM (Theorem 16)."""

from collections.abc import Sequence

from robustcheck._cases.case import Case
from robustcheck._cases.recipes import Setting, Space
from robustcheck._cases.spaces import replaced_space, unit_of
from robustcheck._claims.check import RTOL, Check, Comparison, Terms, bracket, worst
from robustcheck._claims.robust_erm import rival
from robustcheck._losses.model import Model
from robustcheck._losses.robust import loss
from robustcheck._measures.arithmetic import norms
from robustcheck._subjects.claims.train_test import PlainERM


def _spaces(terms: Terms, setting: Setting) -> list[Space]:
    # The exact optimum takes exponential time, and loses its margin beside a gross outlier.
    # In one column it is a threshold, which is quick to find.
    rows = 200 if setting.domain.max_dim == 1 else 14
    limits = {"most_rows": rows, "most_columns": 4, "most_spreads": 100}
    return [replaced_space(setting, terms.outliers, fits=100, general=False, **limits)]


def _judge(case: Case, models: Sequence[Model], terms: Terms) -> Comparison:
    # A rival counts only with a clear margin, which a correct solver could not have missed.
    margin = RTOL * unit_of(case.clean, case.task)
    margin += terms.rounding(float(norms(case.sample.X, case.norm).max()))
    comparisons = []
    for quantity, sample, extra in (
        ("error on the training data", case.sample, 0),
        ("error on the clean data", case.clean, 2 * case.share),
    ):
        best, lower = rival(case, sample, margin, models[0])
        upper = loss(case.task, sample, best, case.ball(margin), lift=terms.lift)
        comparisons.append(
            Comparison(
                quantity,
                bracket(loss(case.task, sample, models[0], lift=terms.lift)),
                bracket(*((1 + RTOL) * (end + float(extra)) for end in (min(lower, upper), upper))),
                f"a rival errs on {float(upper):.4g} of it",
            )
        )
    return worst(comparisons)


PLAIN_ERM = Check(
    id="plain-erm",
    kind="claim",
    claims=(PlainERM,),
    source="Theorem 16",
    statement="the fit has the fewest errors, so replacing a share e of the rows costs at most 2e",
    failure="Another linear classifier makes fewer errors.",
    tasks=PlainERM._tasks,
    spaces=_spaces,
    premise=lambda case, terms: (
        not case.radius and len(case.replaced) <= terms.outliers(*case.clean.X.shape)
    ),
    judge=_judge,
)
