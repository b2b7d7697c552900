"""Reference estimators."""
