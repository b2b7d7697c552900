"""Claim 3: Robust-ERM loses no more on clean data than the optimum at a wider radius."""

import robustcheck as rc

from .references import REFERENCES

test_claim_3 = rc.gate(*REFERENCES, checks=["robust-erm-transfer", "transfer-ratio"])
