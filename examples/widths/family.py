"""A family of clean data with no tails, so that its range is small."""

from robustcheck.extend import Family, register


def uniform(rng, rows, dim, outliers):
    return rng.uniform(-1, 1, (rows, dim))


register(Family("widths.uniform", {"general"}, uniform))
