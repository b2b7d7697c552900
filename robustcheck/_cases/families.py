"""Families of clean data. Each one exposes faults that the others miss."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from robustcheck._arguments import blaming
from robustcheck._measures.arithmetic import GRID, Array, snapped
from robustcheck._measures.sample import Sample, finite_array
from robustcheck._registry import Registry, is_foreign
from robustcheck._tasks.base import Task, member

Rng: TypeAlias = np.random.Generator
# (rng, rows, dim, outliers) -> X
Draw: TypeAlias = Callable[[Rng, int, int, int], Array]

# (fewest rows, most rows, columns), simplest first
_SMALL = (
    (3, 6, 1),
    (7, 16, 1),
    (6, 14, 2),
    (8, 24, 3),
    (17, 64, 1),
    (16, 48, 2),
    (20, 64, 5),
    (40, 100, 10),
)
_SEVERAL = ((5, 10, 2), (8, 16, 2), (8, 24, 3), (16, 48, 4), (20, 64, 6), (40, 100, 12))
_WIDE = ((3, 3, 3), (3, 4, 5), (4, 8, 8), (5, 10, 12), (6, 12, 24), (8, 12, 128))
_LONG = (
    (65, 100, 1),
    (101, 200, 3),
    (257, 300, 2),
    (513, 600, 1),
    (1025, 1200, 2),
    (1025, 1200, 1),
)
_HIGH = ((32, 64, 8), (128, 256, 32), (256, 400, 64), (512, 600, 128))


@dataclass(frozen=True)
class Family:
    """A kind of clean sample. `draw(rng, rows, dim, outliers)` gives its X, of about unit spread.

    `outliers` is the number of rows that will be replaced. Checks choose families by their `tags`:

    - "general": its rows are in general position.
    - "long": it has hundreds of rows.
    - "wide": it has no more rows than columns.
    - "high": it has many columns, and rows enough for them.
    - "changed": it is another one shifted, scaled or whitened, as a symmetry would make it.
    - "extreme": it is outside the ordinary domain.
    """

    name: str
    tags: frozenset[str]
    draw: Draw
    _shapes: tuple[tuple[int, int, int], ...] = _SMALL
    _scales: tuple[float, ...] = (1,)
    _offsets: tuple[float, ...] = (0,)
    _shifted: int | None = None  # how many columns get the offset, if not all and the label


def _gaussian(rng: Rng, rows: int, dim: int, outliers: int) -> Array:
    return rng.normal(size=(rows, dim)) + rng.integers(-2, 3, dim)


def _skewed(rng: Rng, rows: int, dim: int, outliers: int) -> Array:
    return rng.choice([-1, 1], dim) * rng.lognormal(size=(rows, dim))


def _heavy_tailed(rng: Rng, rows: int, dim: int, outliers: int) -> Array:
    draws = rng.standard_t(1.5, (rows, dim))
    return 256 * np.arcsinh(draws / 256)


def _two_point(rng: Rng, rows: int, dim: int, outliers: int) -> Array:
    """The bounds for trimmed means and medians are attained here, at these counts of high rows."""
    counts = [outliers, 2 * outliers, rows // 2 - outliers, rows // 2 + outliers, rows // 2]
    high = np.clip(rng.choice(counts if outliers else [1, rows // 8, rows // 3]), 1, rows - 1)
    table = np.tile(4.0 * (np.arange(rows) < high)[:, None], dim)
    # Columns rise together, or each on its own.
    shuffled = rng.permutation(table) if rng.random() < 0.5 else rng.permuted(table, axis=0)
    result: Array = rng.choice([-1, 1]) * shuffled + rng.integers(-1, 2)
    return result


def _tied(rng: Rng, rows: int, dim: int, outliers: int) -> Array:
    common = rng.random((rows, dim)) < rng.choice([0, 0.6])
    return np.where(common, 1.0, rng.integers(-2, 4, (rows, dim)))


def _indicator(rng: Rng, rows: int, dim: int, outliers: int) -> Array:
    table = (rng.integers(dim + 1, size=(rows, 1)) == np.arange(dim)).astype(float)
    table[:, 0] = rng.normal(size=rows)
    return table


def _constant(rng: Rng, rows: int, dim: int, outliers: int) -> Array:
    table = _gaussian(rng, rows, dim, outliers)
    table[:, rng.integers(dim) if rng.random() < 0.75 else slice(None)] = rng.integers(0, 3)
    return table


def _collinear(rng: Rng, rows: int, dim: int, outliers: int) -> Array:
    table = snapped(rng.normal(size=(rows, dim)))
    if dim > 1:
        table[:, -1] = -2 * table[:, 0] + rng.choice([0, 2.0**-5]) * rng.normal(size=rows)
    return table


def _anisotropic(rng: Rng, rows: int, dim: int, outliers: int) -> Array:
    powers = rng.permutation(np.linspace(-1, 1, dim)) * rng.choice([2, 5])
    return _gaussian(rng, rows, dim, outliers) * 2.0 ** np.round(powers)


def _mixed_units(rng: Rng, rows: int, dim: int, outliers: int) -> Array:
    """Metres beside millimetres: a coefficient, an angle or a step that looks small is not."""
    powers = rng.permutation(np.resize([5, -5], dim))
    units: Array = 2.0**powers
    return _gaussian(rng, rows, dim, outliers) * units


def _leverage(rng: Rng, rows: int, dim: int, outliers: int) -> Array:
    table = rng.normal(size=(rows, dim))
    table[rng.permutation(rows)[: 1 + rows // 16]] *= 16
    return table


def _drifting(rng: Rng, rows: int, dim: int, outliers: int) -> Array:
    """Later rows differ from earlier ones, so a fit to one batch is wrong for the whole."""
    table = (_gaussian, _skewed)[rng.integers(2)](rng, rows, dim, outliers)
    table += np.linspace(0, 3, rows)[:, None]
    batch = 2 ** int(np.log2(max(rows - 1, 1)))
    table[batch:] += rng.choice([0, 8])
    return table


def _sparse(rng: Rng, rows: int, dim: int, outliers: int) -> Array:
    return 2.0 * (rng.random((rows, dim)) < rng.choice([0.05, 0.2, 0.4]))


def _spiked(rng: Rng, rows: int, dim: int, outliers: int) -> Array:
    """Each row is one spike, so all rows are equally far from the centre."""
    table = np.zeros((rows, dim))
    signs = np.where(np.arange(rows) // dim % 2, rng.choice([-1, 1]), 1)
    table[np.arange(rows), np.arange(rows) % dim] = signs * np.sqrt(dim)
    return rng.permutation(table)


def _whitened(rng: Rng, rows: int, dim: int, outliers: int) -> Array:
    """Gaussian rows with exactly unit covariance: sampling noise would inflate sigma."""
    table = rng.normal(size=(rows, dim))
    if rows <= dim:
        return table
    white: Array = np.linalg.qr(table - table.mean(axis=0))[0] * np.sqrt(rows)
    return white


def _family(name: str, draw: Draw, *tags: str, **sizes: Any) -> Family:
    return Family(name, frozenset(tags), draw, **{f"_{key}": each for key, each in sizes.items()})


_CHANGED = ("general", "changed")
DRAWN = (
    _family("gaussian", _gaussian, "general"),
    _family("two-point", _two_point),
    _family("skewed", _skewed, "general"),
    _family("rescaled", _skewed, *_CHANGED, scales=(2.0**-13, 2.0**13, 2.0**-13, 2.0**-7)),
    _family("anisotropic", _anisotropic, "general", shapes=_SEVERAL),
    _family("tied", _tied),
    _family("offset", _skewed, *_CHANGED, offsets=(2.0**13, -(2.0**13), 2.0**7)),
    _family("leverage", _leverage, "general"),
    _family("long", _drifting, "general", "long", shapes=_LONG),
    _family("wide", _gaussian, "wide", shapes=_WIDE),
    _family("heavy-tailed", _heavy_tailed, "general"),
    _family("collinear", _collinear, shapes=_SEVERAL),
    _family("indicator", _indicator, shapes=_SEVERAL),
    _family("constant", _constant),
    _family("sparse", _sparse, "high", shapes=_HIGH),
    _family("spiked", _spiked, "high", shapes=_HIGH),
    _family("whitened", _whitened, *_CHANGED, "high", shapes=_HIGH),
    _family("mixed-units", _mixed_units, *_CHANGED, shapes=_SEVERAL),
    # One column far from 0, as a date is. Through the origin, its tiny slope is the intercept.
    _family("dated", _gaussian, *_CHANGED, shapes=_SEVERAL, offsets=(2.0**13,), shifted=1),
    _family("extreme-scale", _skewed, *_CHANGED, "extreme", scales=(2.0**-90, 2.0**90)),
    _family("extreme-offset", _skewed, *_CHANGED, "extreme", offsets=(2.0**33, -(2.0**33))),
)
FAMILIES: Registry[Family] = Registry("family", "_cases", "DRAWN")


def is_tagged(name: str, tag: str) -> bool:
    """Return whether `name` is a family with this tag. The user's own data has none."""
    return name in FAMILIES and tag in FAMILIES[name].tags


def draw_clean(
    family: Family,
    task: Task,
    rng: Rng,
    shape: tuple[int, int],
    *,
    outliers: int = 0,
    blur: bool = False,
    noisy: bool = False,
    even: bool = False,
    largest_offset: float = np.inf,
) -> Sample:
    """Draw a clean sample.

    `blur` breaks ties and lost rank, `noisy` rules out an exact fit and any tie at all, and `even`
    gives all rows about the same leverage.
    """
    with blaming(f"The family {family.name}"):
        X = np.reshape(family.draw(rng, *shape, outliers), shape)
    if is_foreign(family.name):
        X = finite_array(f"The family {family.name}'s X", X)
    if blur and "general" not in family.tags:
        X = X + rng.normal(size=shape) / 128
    if even:
        heights = (X.argsort(axis=0).argsort(axis=0) + rng.random(shape)) / len(X) * 2 - 1
        X = np.sign(heights) * np.abs(heights) ** rng.choice([1, 1 / 4, 1 / 16])
    X = snapped(X)
    if task.labels == "real":
        X = np.column_stack([X, member(task.draw_labels)(X, rng, noisy=noisy or blur)])
    scale, offset = rng.choice(family._scales), rng.choice(family._offsets)
    if (scale, offset) != (1, 0):
        # A unit spread keeps these cases just inside the limits of the domain.
        deviations = np.where(np.ptp(X, axis=0), X.std(axis=0), 1)
        X = snapped((X - X.mean(axis=0)) / deviations + rng.uniform(-1, 1, X.shape[1]))
    if noisy:
        X = untied(X)
    table = X if (scale, offset) == (1, 0) else X * scale
    if offset:
        table[:, : family._shifted] += np.clip(offset, -largest_offset, largest_offset) * scale
    if task.labels == "real":
        return Sample(table[:, :-1], table[:, -1])
    return Sample(table, task.draw_labels(X, rng, noisy=noisy) if task.draw_labels else None)


def untied(X: Array, grid: float = GRID) -> Array:
    """Move equal values in a column apart, by steps of the grid."""
    order, steps = np.argsort(X, axis=0, kind="stable"), grid * np.arange(len(X))[:, None]
    apart = np.maximum.accumulate(np.take_along_axis(X, order, axis=0) - steps) + steps
    return np.take_along_axis(apart, order.argsort(axis=0), axis=0)
