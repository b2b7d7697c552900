"""Chooses the shape of a recipe's clean sample within the domain, and draws it."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from robustcheck._cases import own_data
from robustcheck._cases.families import FAMILIES, draw_clean
from robustcheck._cases.memo import remembered
from robustcheck._cases.recipes import MAX_SIZE, Recipe, Setting, generator, pick
from robustcheck._measures.sample import Sample

# Past this, a claim about a tiny fraction of outliers is left undecided.
MOST_ROWS = 20_000
USUAL_ROWS = 1200
USUAL_COLUMNS = 128
_WIDE_CELLS = 200_000


def family_names(setting: Setting, *, general: bool = False) -> tuple[str, ...]:
    """Return the families for a setting; with `general`, only those in general position."""
    if setting.data is not None:
        return (own_data.FAMILY,)
    return tuple(
        name
        for name, family in FAMILIES.items()
        if "general" in family.tags or not general
        if setting.domain.extreme or "extreme" not in family.tags
    )


def affordable_rows(setting: Setting) -> int:
    """Return the most rows to ask of any estimator. An exact classifier takes exponential time."""
    return 16 if setting.task.labels == "class" and setting.data is None else MOST_ROWS


def choose_shape(
    recipe: Recipe,
    setting: Setting,
    *,
    most_rows: int = MOST_ROWS,
    most_columns: int = 128,
    count: Callable[[int, int], int] | None = None,
) -> tuple[int, int]:
    """Return rows and columns. With `count`, there are rows enough for at least one outlier."""
    if setting.data is not None:
        return _own_shape(recipe, setting, setting.data, most_rows, count)
    domain, shapes = setting.domain, FAMILIES[recipe.family]._shapes
    fewest, most, columns = shapes[recipe.size * len(shapes) // (MAX_SIZE + 1)]
    rng = generator(setting.seed, recipe.family, recipe.size, recipe.variant)
    if most < columns and most_columns >= 32 and domain.degenerate:
        most_columns = columns  # that limit only saves time, and a few rows take none
    dim = int(min(columns, most_columns, domain.max_dim or columns, setting.task._columns[1]))
    rows = int(rng.integers(fewest, most + 1))
    if fewest == 3:  # the simplest shapes go as low as the domain does
        rows += min(domain.min_rows - 3, 0)
    elif columns > 12 and rows > columns:  # fewer columns need fewer rows
        rows = max(rows * dim // columns, 8)
    if domain.min_dim > dim:
        # A location needs no more rows for more columns, and the widest tables must stay small.
        needs_rows = setting.task._general or setting.task.labels != "none"
        rows = rows * domain.min_dim // dim if needs_rows and most > columns else rows
        dim = domain.min_dim + (dim - 1) * (domain.min_dim < USUAL_COLUMNS)
        dim = min(dim, domain.max_dim or dim)
        rows = min(rows, max(_WIDE_CELLS // dim, 2 * dim + 8 if needs_rows else 0, fewest % 24 + 2))
    if not domain.leverage:  # only then can any row be replaced
        rows = max(rows, 10 * (dim + 1) + rows % 10)
    ceiling = max(min(domain.max_rows or most_rows, most_rows), domain.min_rows)
    if rows > ceiling:
        rows = int(rng.integers(ceiling - ceiling // 3, ceiling + 1))
    if not domain.degenerate:
        dim = max(domain.min_dim, min(dim, ceiling - 2))
    floor = max(domain.min_rows, 1 if domain.degenerate else dim + 2)
    rows = max(rows, floor)
    if count is None:
        return rows, dim
    while dim > domain.min_dim and not count(ceiling, dim):
        dim = max(dim // 2, domain.min_dim)
    while rows < ceiling and not count(rows, dim):
        rows = min(ceiling, rows + 1 + rows // 64)
    # Half the time, go to the fewest rows with this count, where the outliers' share is largest.
    if rng.random() < 0.5 and domain.leverage:
        while rows > floor and 0 < count(rows, dim) == count(rows - 1, dim):
            rows -= 1
    return rows, dim


def wide_shape(
    recipe: Recipe, setting: Setting, columns: int, *, few_rows: bool = False
) -> tuple[int, int]:
    """Return about that many columns, with rows enough for them or else with fewer than them."""
    domain = setting.domain
    dim = int(min(columns, domain.max_dim or columns, setting.task._columns[1]))
    if domain.max_rows and not few_rows:
        dim = min(dim, domain.max_rows // 2 - 2)
    dim = max(dim, domain.min_dim)
    rows = 2 * dim + 8 + recipe.size
    if few_rows or (dim > USUAL_COLUMNS and setting.task.labels == "none"):
        rows = min(4 + 2 * recipe.size + recipe.variant % 2, dim)
    return max(min(rows, domain.max_rows or rows), domain.min_rows), dim


def _own_shape(
    recipe: Recipe,
    setting: Setting,
    data: Sample,
    most_rows: int,
    count: Callable[[int, int], int] | None,
) -> tuple[int, int]:
    """Keep every column, and take a few rows, half of them or all."""
    if setting.whole and most_rows == MOST_ROWS:
        return data.rows, data.dim
    most = min(data.rows, most_rows, setting.domain.max_rows or data.rows)
    fewest = max(setting.domain.min_rows, 4 * data.dim + 4)
    most = min(most, max(fewest, own_data.SEARCH_CELLS // data.dim))
    rows = min(most, max(fewest, int(most * pick((0, 1 / 8, 1 / 2, 1), recipe.size, MAX_SIZE))))
    while count is not None and rows < most and not count(rows, data.dim):
        rows = min(most, 2 * rows)
    return rows, data.dim


@remembered
def clean_sample(
    recipe: Recipe,
    setting: Setting,
    shape: tuple[int, int],
    *,
    outliers: int = 0,
    general: bool = False,
) -> Sample:
    """Draw the recipe's clean sample. With `general`, its rows are in general position."""
    if setting.data is not None:
        rng = generator(setting.seed, recipe.size, recipe.variant)
        sample = own_data.subset(setting.data, shape[0], rng)
        usable = not general or in_general_position(sample, ties=0)
        return sample if usable else own_data.without_ties(sample, setting.task.labels, rng)
    single = setting.precision == "float32"
    # Larger offsets would merge rows, or all of them, when the subject rounds its input.
    largest_offset = (2.0**6 if general else 2.0**13) if single else math.inf
    for attempt in range(8):
        sample = draw_clean(
            FAMILIES[recipe.family],
            setting.task,
            generator(setting.seed, recipe.family, recipe.size, recipe.variant, attempt + 1),
            shape,
            outliers=outliers,
            blur=not setting.domain.degenerate,
            noisy=general,
            even=not setting.domain.leverage,
            largest_offset=largest_offset,
        )
        if not general or in_general_position(sample):
            break
    return sample


@remembered
def in_general_position(sample: Sample, *, ties: float = math.inf) -> bool:
    """Return whether no dim + 1 rows of X lie on one hyperplane.

    All subsets are tried while there are few. With more, it is enough that the values in each
    column differ, but for one in 64 and no more than `ties`. Our own families have none.
    """
    rows, dim = sample.X.shape
    if rows <= dim + 1 or (sample.y is not None and np.ptp(sample.y) == 0):
        return False
    if math.comb(rows, dim + 1) * max(1, dim / 12) ** 3 > 2000:
        repeats = (np.diff(np.sort(sample.X, axis=0), axis=0) == 0).sum(axis=0)
        return bool(repeats.max() <= min(rows // 64, ties))
    corners = sample.X[np.array(list(itertools.combinations(range(rows), dim + 1)))]
    edges = (corners[:, 1:] - corners[:, :1]) / np.maximum(np.ptp(sample.X, axis=0), 1e-300)
    return bool(np.linalg.svd(edges, compute_uv=False).min() > 1e-7)
