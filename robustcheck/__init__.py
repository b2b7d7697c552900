"""Test whether a robust estimator really is."""

__version__ = "0.1.0"
