"""Every fit gives a finite answer of the right shape, in time, and leaves its input alone."""

import robustcheck as rc

from .references import REFERENCES

test_contract = rc.gate(*REFERENCES, checks=["contract"])
