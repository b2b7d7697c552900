"""The fit stays bounded however far the outliers go."""

import robustcheck as rc

from .references import REFERENCES

test_breakdown = rc.gate(*REFERENCES, checks=["breakdown"])
