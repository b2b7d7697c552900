"""A claim: outliers cannot make a width exceed the range of the clean rows."""

from dataclasses import dataclass

import numpy as np

from robustcheck.extend import Check, Claim, register


@dataclass(frozen=True)
class WithinRange(Claim):
    fraction: float

    name = "widths.within-range"


def judge(case, models, context):
    rounding = context.rounding(abs(case.clean.X).max())
    return models[0].max(), np.ptp(case.clean.X, axis=0).max() + rounding


register(
    WithinRange,
    Check(
        id="widths.within-range",
        claims=(WithinRange,),
        statement="no width exceeds the range of the clean rows",
        judge=judge,
    ),
)
