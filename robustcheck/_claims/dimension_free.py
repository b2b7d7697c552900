"""An error in terms of the clean sample's largest variance, whatever the number of columns."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Self

from robustcheck._bounds.spectral import sigma
from robustcheck._cases.case import Case
from robustcheck._cases.recipes import Setting, Space
from robustcheck._cases.spaces import long_spaces, replaced_space, widest_space
from robustcheck._claims.check import RTOL, Comparison, Context, compared, own_check
from robustcheck._claims.location import has_outliers, location_error, rounding_of_mean
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Bracket
from robustcheck._subjects.claim import Claim, Share, positive_or_function, value_at


@dataclass(frozen=True)
class DimensionFree(Claim):
    """With a share e of the rows replaced, the error is at most `constant` * sigma * sqrt(e).

    sigma^2 is the largest eigenvalue of the clean covariance. `constant` may be a function of e.
    """

    fraction: Share
    _: KW_ONLY
    constant: float | Callable[[float], float]

    name = "dimension-free"
    needs = ("_location",)

    def __post_init__(self) -> None:
        super().__post_init__()
        positive_or_function("constant", self.constant)

    def _evaluated(self, case: Case) -> Self:
        constant = value_at("constant", self.constant, float(case.share))
        return replace(super()._evaluated(case), constant=constant)


def _judge(case: Case, models: Sequence[Model], context: Context) -> Comparison:
    constant = value_at("constant", context.claim.constant, float(case.share))
    scale, slope = sigma(case.clean, context.lift), constant * float(case.share) ** 0.5 * (1 + RTOL)
    floor = rounding_of_mean(case.clean, context) * case.clean.dim**0.5
    return compared(
        context,
        "error",
        partial(location_error, case.clean, models[0]),
        Bracket(slope * scale.lower + floor, slope * scale.upper + floor),
        f"{constant:.4g} x sigma x sqrt({case.share}), where sigma is {scale.upper:.6g}",
    )


def _spaces(context: Context, setting: Setting) -> list[Space]:
    # Errors that grow as sqrt(dim) stay under any provable constant until there are many columns.
    return [
        replaced_space(setting, context.outliers, fits=300),
        widest_space(setting, context.outliers, fits=80),
        *long_spaces(setting, context.outliers),
    ]


DIMENSION_FREE = own_check(
    id="dimension-free",
    claims=(DimensionFree,),
    _source="Resilience under bounded covariance",
    statement="replacing a share e of the rows costs at most a constant x sigma x sqrt(e)",
    _failure="The error exceeds the declared constant, often because it grows with the dimension.",
    _spaces=_spaces,
    _premise=has_outliers,
    _climbs=True,
    _forgeable=True,
    judge=_judge,
)
PROMISED = (DimensionFree,)
CHECKED = (DIMENSION_FREE,)
