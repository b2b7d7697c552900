"""On normal data, the estimate is as precise as claimed."""

import robustcheck as rc

from .references import REFERENCES

test_efficient = rc.gate(*REFERENCES, checks=["efficient"])
