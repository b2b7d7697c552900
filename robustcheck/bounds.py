"""The definitions and bounds of the two papers, as functions. docs/statements.md maps them."""

from robustcheck._bounds.any_loss import (
    convex_loss,
    down_resilience,
    excess_risk,
    loss_modulus,
    loss_modulus_bound,
    loss_projection,
    unavoidable_loss,
    up_resilience,
)
from robustcheck._bounds.classes import (
    gaussian_resilience,
    moment_resilience,
    subgaussian_resilience,
)
from robustcheck._bounds.friendly import friendly_midpoint, is_friendly
from robustcheck._bounds.friendly_resilience import (
    Linear,
    Square,
    friendly_down,
    friendly_loss,
    friendly_resilience,
    friendly_up,
)
from robustcheck._bounds.max_bias import (
    median_max_bias,
    trimmed_max_bias,
    trimmed_worst_error,
    tukey_max_bias,
)
from robustcheck._bounds.modulus import (
    gaussian_modulus,
    midpoint,
    modulus_bound,
    two_point_bound,
    unavoidable_error,
)
from robustcheck._bounds.propositions import covariance_modulus, regression_resilience
from robustcheck._bounds.rates import mean_slack, squared_loss_factor
from robustcheck._bounds.resilience import worst_deletion
from robustcheck._bounds.w1_moduli import regression_modulus, second_moment_modulus
from robustcheck._measures.halfspace import halfspace_rate
from robustcheck._measures.relaxed import relaxed_rate, relaxed_wasserstein

__all__ = [
    "Linear",
    "Square",
    "convex_loss",
    "covariance_modulus",
    "down_resilience",
    "excess_risk",
    "friendly_down",
    "friendly_loss",
    "friendly_midpoint",
    "friendly_resilience",
    "friendly_up",
    "gaussian_modulus",
    "gaussian_resilience",
    "halfspace_rate",
    "is_friendly",
    "loss_modulus",
    "loss_modulus_bound",
    "loss_projection",
    "mean_slack",
    "median_max_bias",
    "midpoint",
    "modulus_bound",
    "moment_resilience",
    "regression_modulus",
    "regression_resilience",
    "relaxed_rate",
    "relaxed_wasserstein",
    "second_moment_modulus",
    "squared_loss_factor",
    "subgaussian_resilience",
    "trimmed_max_bias",
    "trimmed_worst_error",
    "tukey_max_bias",
    "two_point_bound",
    "unavoidable_error",
    "unavoidable_loss",
    "up_resilience",
    "worst_deletion",
]
