"""A theorem of the estimator's own."""

import robustcheck as rc

from .references import REFERENCES

test_error_bound = rc.gate(*REFERENCES, checks=["error-bound"])
