"""Theorem 33: the weak oracle's loss lies between the strong one's, with and without slack."""

import robustcheck as rc

from .references import REFERENCES

test_theorem_33 = rc.gate(*REFERENCES, checks=["oracle-order"])
