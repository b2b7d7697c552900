"""The same answer as another implementation."""

import robustcheck as rc

from .references import REFERENCES

test_matches = rc.gate(*REFERENCES, checks=["matches"])
