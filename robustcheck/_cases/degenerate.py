"""Cases of each kind of degenerate data, so that every run sees what an estimator does there."""

from dataclasses import replace

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._cases.clean import choose_shape, clean_sample
from robustcheck._cases.recipes import Recipe, Setting, Space
from robustcheck._cases.spaces import plain_case
from robustcheck._measures.sample import Sample

_FEATURES = ("constant", "ties", "rank", "square", "few-rows")
_LABELS = ("flat-labels", "zero-labels", "flat-labels and ties")


def degenerate_space(setting: Setting, *, fits: int) -> Space:
    """Return clean cases that are each degenerate in one way, as far as one way goes alone."""
    domain, task = setting.domain, setting.task

    def build(recipe: Recipe) -> list[Case]:
        kind, plain = recipe.family, replace(recipe, family="gaussian", size=recipe.size // 2)
        rows, dim = choose_shape(plain, setting, most_rows=14)
        dim = min(max(dim, 2 if kind == "rank" else 1), domain.max_dim or dim + 1)
        if kind in ("square", "few-rows"):
            spare = int(kind == "few-rows")
            dim = max(
                domain.min_dim,
                min(domain.min_rows - spare + recipe.variant % 2, domain.max_dim or 64),
            )
            rows = dim + spare
        elif dim * dim <= 10**6:  # or every table has too few rows anyway
            rows = max(rows, min(dim + 3, domain.max_rows or dim + 3))
        too_large = rows * dim > max(10**6, domain.min_rows * domain.min_dim)
        if too_large or (task.labels == "class" and rows > max(14, domain.min_rows)):
            return []
        sample = clean_sample(plain, setting, (rows, dim))
        X, y = sample.X.copy(), sample.y
        if kind == "constant":
            X[:, -1] = recipe.variant % 3
        elif kind == "rank" and dim > 1:
            X[:, -1] = 1 - 2 * X[:, 0]
        elif kind.endswith("ties"):
            X[: rows // 2 + 1, -1] = X[0, -1]
        if "labels" in kind:
            levels = (1, -1) if task.labels == "class" else (5, 0)
            y = np.full(rows, levels[kind == "zero-labels"])
        return [replace(plain_case(recipe, setting, Sample(X, y)), attack="")]

    kinds = _FEATURES if task.labels == "none" else _FEATURES + _LABELS
    return Space(kinds, ("none",), build, fits)
