"""The error under outliers or transport is within what the clean sample's tails allow."""

import robustcheck as rc

from .references import REFERENCES

test_resilience = rc.gate(
    *REFERENCES,
    checks=["resilient", "dimension-free", "kappa-robust", "two-point-bound", "transport-robust"],
)
