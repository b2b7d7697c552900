"""Turns replaced rows into replaced cells, which spoil far more rows at the same share."""

from dataclasses import replace

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._cases.recipes import generator
from robustcheck._measures.sample import points, with_points


def in_cells(case: Case) -> Case:
    """Give each column's outlying values to rows of its own, for as long as there are any."""
    clean, outlying = points(case.clean), points(case.sample)[list(case.replaced)]
    (rows, columns), count = clean.shape, len(case.replaced)
    rng, table = generator(case.seed, "cells"), clean.copy()
    order = rng.permutation(rows)
    if rng.random() < 0.5:  # the ends of the first column, whose loss adds to the pull
        order = np.roll(np.argsort(clean[:, 0]), count)
    for column in range(columns):
        changed = outlying[:, column] != clean[list(case.replaced), column]
        places = order[(column * count + np.arange(count)) % rows]
        table[places[changed], column] = outlying[changed, column]
    replaced = tuple(np.flatnonzero((table != clean).any(axis=1)).tolist())
    return replace(case, sample=with_points(case.clean, table), replaced=replaced, cells=True)
