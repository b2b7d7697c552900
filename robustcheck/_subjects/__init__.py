"""The estimator under test: what it promises, and how to call it."""
