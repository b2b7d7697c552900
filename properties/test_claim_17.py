"""Claim 17: a factor on the training data carries over, whether declared or measured."""

import robustcheck as rc

from .references import REFERENCES

test_claim_17 = rc.gate(
    *REFERENCES, checks=["robust-erm-factor", "optimality-ratio", "factor-transfer"]
)
