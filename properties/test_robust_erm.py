"""Equations 11 and 12: the fit minimises the robust loss on the data it was given."""

import robustcheck as rc

from .references import REFERENCES

test_robust_erm = rc.gate(*REFERENCES, checks=["robust-erm-optimal"])
