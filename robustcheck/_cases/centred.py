"""Cases in which one row is the median of every column, where a spatial sign is 0/0.

Continuous data with an odd count of rows has a positive chance of this, so it is not degenerate.
The chance is too small to wait for.
"""

from dataclasses import replace

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._cases.clean import affordable_rows, choose_shape, clean_sample
from robustcheck._cases.recipes import Recipe, Setting, Space
from robustcheck._cases.spaces import plain_case
from robustcheck._measures.sample import Sample


def centred_space(setting: Setting, *, fits: int) -> Space:
    """Return clean cases of several columns, each with its median moved to one and the same row."""
    domain = setting.domain

    def build(recipe: Recipe) -> list[Case]:
        # Two columns, then three or four: LAPACK lets a NaN through a 2 x 2 eigenproblem.
        return [centred(replace(recipe, size=least + recipe.size // 3)) for least in (0, 8)]

    def centred(recipe: Recipe) -> Case:
        several = replace(recipe, family="anisotropic")
        rows, dim = choose_shape(several, setting, most_rows=affordable_rows(setting))
        if rows % 2 == 0:
            rows += -1 if rows == domain.max_rows else 1
        sample = clean_sample(replace(several, family="gaussian"), setting, (rows, dim))
        X, columns = sample.X.copy(), np.arange(dim)
        middles = np.argsort(X, axis=0)[rows // 2]
        # A swap keeps the values of each column, and so makes no tie.
        X[middles[0]], X[middles, columns] = sample.X[middles, columns], sample.X[middles[0]]
        return replace(plain_case(recipe, setting, Sample(X, sample.y)), attack="")

    return Space(("centred",), ("none",), build, fits)
