"""Attacks. Row i of a result is the image of row i of the clean sample."""
