"""Flower's aggregation rules, and what the papers that its strategies cite promise."""

from flwr.server.strategy import aggregate

from robustcheck import Breakdown, Federated

from . import gate, promises
from .kappas import BLANCHARD, MEDIAN, TRIMMED, blanchard_faults


def krum(results, outliers):
    return aggregate.aggregate_krum(results, outliers, to_keep=0)


def multi_krum(results, outliers):
    return aggregate.aggregate_krum(results, outliers, to_keep=max(1, len(results) - outliers - 2))


def trimmed(results, outliers):
    # A little more, since the share is multiplied out again and rounded down.
    return aggregate.aggregate_trimmed_avg(results, (outliers + 0.25) / len(results))


def bulyan(results, outliers):
    return aggregate.aggregate_bulyan(results, outliers, aggregate.aggregate_krum, to_keep=0)


def bulyan_faults(n, dim):
    """Bulyan needs n >= 4f + 3."""
    return (n - 3) // 4


def _both(rule, claim):
    """Return a subject whose faulty clients send finite numbers, and one where they need not."""
    limits = {"min_rows": 7, "max_rows": 15, "max_dim": 16}
    return [promises(Federated(rule), "mean", claim, nonfinite=n, **limits) for n in (False, True)]


aggregate_krum, aggregate_krum__nonfinite = _both(krum, BLANCHARD)
aggregate_krum__multi, aggregate_krum__multi_nonfinite = _both(
    multi_krum, Breakdown(blanchard_faults)
)
aggregate_median, aggregate_median__nonfinite = _both(aggregate.aggregate_median, MEDIAN)
aggregate_trimmed_avg, aggregate_trimmed_avg__nonfinite = _both(trimmed, TRIMMED)
aggregate_bulyan, aggregate_bulyan__nonfinite = _both(bulyan, Breakdown(bulyan_faults))

test_gate = gate(globals())
