"""ByzFL's aggregators, and what the papers that its docs cite promise."""

from robustcheck import Breakdown

from . import gate, promises
from .byzfl_rules import aggregators
from .kappas import KRUM, MEDIAN, TRIMMED

MINORITY = Breakdown(0.49)  # each asks only that 2f < n


def _told(rule):
    return lambda X, outliers: rule(f=outliers)(X)


def _both(fit, claim, clients=25):
    """Return a subject whose faulty clients send finite numbers, and one where they need not."""
    limits = {"max_rows": clients, "max_dim": 16}
    return [promises(fit, "mean", claim, nonfinite=n, **limits) for n in (False, True)]


Median, Median__nonfinite = _both(aggregators.Median(), MEDIAN)
TrMean, TrMean__nonfinite = _both(_told(aggregators.TrMean), TRIMMED)
Krum, Krum__nonfinite = _both(_told(aggregators.Krum), KRUM)
MultiKrum, MultiKrum__nonfinite = _both(_told(aggregators.MultiKrum), MINORITY)
Meamed, Meamed__nonfinite = _both(_told(aggregators.Meamed), MINORITY)
# These two try every subset of the clients.
MDA, MDA__nonfinite = _both(_told(aggregators.MDA), MINORITY, clients=8)
SMEA = promises(_told(aggregators.SMEA), "mean", MINORITY, max_rows=8, max_dim=16)
CAF = promises(_told(aggregators.CAF), "mean", MINORITY, max_rows=25, max_dim=16, timeout=2)
GeometricMedian = promises(aggregators.GeometricMedian(), "mean", MEDIAN, max_rows=25, max_dim=16)

test_gate = gate(globals())
