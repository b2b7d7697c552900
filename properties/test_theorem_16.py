"""Theorem 16: under total variation, the classifier with the fewest errors is robust."""

import robustcheck as rc

from .references import REFERENCES

test_theorem_16 = rc.gate(*REFERENCES, checks=["plain-erm"])
