"""Definitions 2, 14 and 31: trained on corrupted draws, the fit competes with an oracle."""

import robustcheck as rc

from .references import REFERENCES

test_definitions_2_14_31 = rc.gate(*REFERENCES, checks=["train-test-robust"])
