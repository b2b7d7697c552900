"""Test whether a robust estimator really is.

Declare an estimator and its promises as a `Subject`, then run `audit` on it or hand it to `gate`.
"""

import importlib
from typing import TYPE_CHECKING, Any

from robustcheck._version import __version__ as __version__

# pytest imports this package in every run, so each name is imported when it is first used.
_MODULES = {
    "_adapters.federated": ("Federated",),
    "_arguments": ("InvalidArgument",),
    "_audit": ("audit",),
    "_bounds.modulus": ("modulus",),
    "_bounds.resilience": ("resilience",),
    "_bounds.strong_and_weak": ("strong_loss", "weak_loss"),
    "_claims.breakdown": ("Breakdown",),
    "_claims.certifies": ("Certifies",),
    "_claims.computes": ("Computes",),
    "_claims.consistent": ("Consistent",),
    "_claims.dimension_free": ("DimensionFree",),
    "_claims.efficient": ("Efficient",),
    "_claims.error_bound": ("ErrorBound",),
    "_claims.exact_fit": ("ExactFit",),
    "_claims.kappa_robust": ("KappaRobust",),
    "_claims.minimizes": ("Minimizes",),
    "_claims.matches": ("Matches",),
    "_claims.missing": ("Missing",),
    "_claims.plain_erm": ("PlainERM",),
    "_claims.resilient": ("Resilient",),
    "_claims.robust_erm": ("RobustERM",),
    "_claims.symmetry": ("Equivariant", "Invariant"),
    "_claims.train_test": ("TrainTestRobust",),
    "_claims.transport_robust": ("TransportRobust",),
    "_classifiers.radius": ("robust_loss", "robust_radius"),
    "_compare": ("compare",),
    "_engine.replay": ("replay",),
    "_engine.results": ("Result", "Verdict"),
    "_formats.counterexample": ("Counterexample",),
    "_formats.tables.read": ("read_data",),
    "_gate": ("gate",),
    "_losses.model": ("Optimum",),
    "_losses.robust": ("robust_erm", "worst_move"),
    "_measures.arithmetic": ("Bracket",),
    "_measures.balls": ("TV", "WInf"),
    "_measures.bottleneck": ("wasserstein_inf",),
    "_measures.halfspace": ("halfspace_distance",),
    "_measures.sample": ("Sample",),
    "_measures.variation": ("total_variation",),
    "_measures.wasserstein": ("wasserstein",),
    "_report.report": ("Report",),
    "_subjects.domain": ("Domain",),
    "_subjects.program.program": ("Program",),
    "_subjects.program.r": ("R",),
    "_subjects.subject": ("Subject",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
_SUBMODULES = (
    "bounds",
    "estimators",
    "extend",
    "populations",
    "strategies",
)
__all__ = [*_HOMES, *_SUBMODULES]

if TYPE_CHECKING:
    from robustcheck import bounds as bounds
    from robustcheck import estimators as estimators
    from robustcheck import extend as extend
    from robustcheck import populations as populations
    from robustcheck import strategies as strategies
    from robustcheck._adapters.federated import Federated as Federated
    from robustcheck._arguments import InvalidArgument as InvalidArgument
    from robustcheck._audit import audit as audit
    from robustcheck._bounds.modulus import modulus as modulus
    from robustcheck._bounds.resilience import resilience as resilience
    from robustcheck._bounds.strong_and_weak import strong_loss as strong_loss
    from robustcheck._bounds.strong_and_weak import weak_loss as weak_loss
    from robustcheck._claims.breakdown import Breakdown as Breakdown
    from robustcheck._claims.certifies import Certifies as Certifies
    from robustcheck._claims.computes import Computes as Computes
    from robustcheck._claims.consistent import Consistent as Consistent
    from robustcheck._claims.dimension_free import DimensionFree as DimensionFree
    from robustcheck._claims.efficient import Efficient as Efficient
    from robustcheck._claims.error_bound import ErrorBound as ErrorBound
    from robustcheck._claims.exact_fit import ExactFit as ExactFit
    from robustcheck._claims.kappa_robust import KappaRobust as KappaRobust
    from robustcheck._claims.matches import Matches as Matches
    from robustcheck._claims.minimizes import Minimizes as Minimizes
    from robustcheck._claims.missing import Missing as Missing
    from robustcheck._claims.plain_erm import PlainERM as PlainERM
    from robustcheck._claims.resilient import Resilient as Resilient
    from robustcheck._claims.robust_erm import RobustERM as RobustERM
    from robustcheck._claims.symmetry import Equivariant as Equivariant
    from robustcheck._claims.symmetry import Invariant as Invariant
    from robustcheck._claims.train_test import TrainTestRobust as TrainTestRobust
    from robustcheck._claims.transport_robust import TransportRobust as TransportRobust
    from robustcheck._classifiers.radius import robust_loss as robust_loss
    from robustcheck._classifiers.radius import robust_radius as robust_radius
    from robustcheck._compare import compare as compare
    from robustcheck._engine.replay import replay as replay
    from robustcheck._engine.results import Result as Result
    from robustcheck._engine.results import Verdict as Verdict
    from robustcheck._formats.counterexample import Counterexample as Counterexample
    from robustcheck._formats.tables.read import read_data as read_data
    from robustcheck._gate import gate as gate
    from robustcheck._losses.model import Optimum as Optimum
    from robustcheck._losses.robust import robust_erm as robust_erm
    from robustcheck._losses.robust import worst_move as worst_move
    from robustcheck._measures.arithmetic import Bracket as Bracket
    from robustcheck._measures.balls import TV as TV
    from robustcheck._measures.balls import WInf as WInf
    from robustcheck._measures.bottleneck import wasserstein_inf as wasserstein_inf
    from robustcheck._measures.halfspace import halfspace_distance as halfspace_distance
    from robustcheck._measures.sample import Sample as Sample
    from robustcheck._measures.variation import total_variation as total_variation
    from robustcheck._measures.wasserstein import wasserstein as wasserstein
    from robustcheck._report.report import Report as Report
    from robustcheck._subjects.domain import Domain as Domain
    from robustcheck._subjects.program.program import Program as Program
    from robustcheck._subjects.program.r import R as R
    from robustcheck._subjects.subject import Subject as Subject


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
