"""On normal data, the estimate is centred on the truth."""

import robustcheck as rc

from .references import REFERENCES

test_consistent = rc.gate(*REFERENCES, checks=["consistent"])
