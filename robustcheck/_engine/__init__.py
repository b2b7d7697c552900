"""Runs fits in a worker, searches for a violation, reduces it and confirms it."""
