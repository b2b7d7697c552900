"""Symmetries, exact fits and objectives: the promises that lie outside both papers."""

import robustcheck as rc

from .references import REFERENCES

test_behaviour = rc.gate(*REFERENCES, checks=["equivariant", "invariant", "exact-fit", "minimizes"])
