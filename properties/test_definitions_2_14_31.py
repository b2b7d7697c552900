"""Definitions 2, 14 and 31: trained on corrupted draws, the fit competes with an oracle."""

from dataclasses import replace

import robustcheck as rc

from .near_misses import near_miss, verdicts
from .references import REFERENCES, reduced_mean

test_definitions_2_14_31 = rc.gate(*REFERENCES, checks=["train-test-robust"])


@near_miss
def test_always_answering_0_breaks_theorem_13():
    subject = replace(reduced_mean, fit=lambda X: 0 * X[0])
    assert verdicts(subject, "train-test-robust") == {"failed"}
