"""What a NaN in the data does."""

import robustcheck as rc

from .references import REFERENCES

test_missing = rc.gate(*REFERENCES, checks=["missing"])
