"""The sets of laws that an attacker may choose from."""

import math
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction

from robustcheck._arguments import InvalidArgument, norm_order, number, one_of, share, show

MOVES = ("joint", "features", "separate")


@dataclass(frozen=True)
class WInf:
    """Every row may move by at most `radius` in the l_q norm with q = `norm`. The ball is closed.

    `moves` matters for regression only, since class labels never move:

    - "joint": the features and the label share one budget, ||(dx, dy)|| <= radius.
    - "features": the label stays fixed.
    - "separate": ||dx|| <= radius and |dy| <= radius.
    """

    radius: float
    _: KW_ONLY
    norm: float = math.inf
    moves: str = "joint"

    def __post_init__(self) -> None:
        object.__setattr__(self, "radius", number("radius", self.radius, at_least=0))
        object.__setattr__(self, "norm", norm_order("norm", self.norm))
        one_of("moves", self.moves, MOVES)


@dataclass(frozen=True)
class TV:
    """At most `fraction` of the weight may be replaced by anything: a total-variation ball."""

    fraction: float | Fraction

    def __post_init__(self) -> None:
        share("fraction", self.fraction)


def require_ball(name: str, value: object) -> WInf | TV:
    """Return `value` if it is a ball, or raise."""
    if not isinstance(value, WInf | TV):
        raise InvalidArgument(f"{name}={show(value)} must be WInf(radius) or TV(fraction).")
    return value
