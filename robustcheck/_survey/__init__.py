"""Measures an estimator that makes no claims."""
