"""Families of clean data. Each one exposes faults that the others miss."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import Sample

Rng: TypeAlias = np.random.Generator
# (rng, rows, dim, outliers) -> X
Draw: TypeAlias = Callable[[Rng, int, int, int], Array]

# Values lie on this binary grid, so moves, offsets and power-of-two scales round nothing.
_GRID = 2.0**-16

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
    """A kind of clean sample."""

    draw: Draw
    shapes: tuple[tuple[int, int, int], ...] = _SMALL
    general: bool = False  # whether its rows are in general position
    scales: tuple[float, ...] = (1,)
    offsets: tuple[float, ...] = (0,)
    extreme: bool = False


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
    table = _snap(rng.normal(size=(rows, dim)))
    if dim > 1:
        table[:, -1] = -2 * table[:, 0] + rng.choice([0, 2.0**-5]) * rng.normal(size=rows)
    return table


def _anisotropic(rng: Rng, rows: int, dim: int, outliers: int) -> Array:
    powers = rng.permutation(np.linspace(-1, 1, dim)) * rng.choice([2, 5])
    return _gaussian(rng, rows, dim, outliers) * 2.0 ** np.round(powers)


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


FAMILIES = {
    "gaussian": Family(_gaussian, general=True),
    "two-point": Family(_two_point),
    "skewed": Family(_skewed, general=True),
    "rescaled": Family(_skewed, general=True, scales=(2.0**-13, 2.0**13, 2.0**-13, 2.0**-7)),
    "anisotropic": Family(_anisotropic, _SEVERAL, general=True),
    "tied": Family(_tied),
    "offset": Family(_skewed, general=True, offsets=(2.0**13, -(2.0**13), 2.0**7)),
    "leverage": Family(_leverage, general=True),
    "long": Family(_drifting, _LONG, general=True),
    "wide": Family(_gaussian, _WIDE),
    "heavy-tailed": Family(_heavy_tailed, general=True),
    "collinear": Family(_collinear, _SEVERAL),
    "indicator": Family(_indicator, _SEVERAL),
    "constant": Family(_constant),
    "sparse": Family(_sparse, _HIGH),
    "spiked": Family(_spiked, _HIGH),
    "whitened": Family(_whitened, _HIGH, general=True),
    "extreme-scale": Family(_skewed, general=True, scales=(2.0**-90, 2.0**90), extreme=True),
    "extreme-offset": Family(_skewed, general=True, offsets=(2.0**33, -(2.0**33)), extreme=True),
}


def draw_clean(
    family: Family,
    task: str,
    rng: Rng,
    shape: tuple[int, int],
    *,
    outliers: int = 0,
    blur: bool = False,
    noisy: bool = False,
    largest_offset: float = np.inf,
) -> Sample:
    """Draw a clean sample. `blur` breaks ties and lost rank; `noisy` rules out an exact fit."""
    X = family.draw(rng, *shape, outliers)
    if blur and not family.general:
        X = X + rng.normal(size=shape) / 128
    X = _snap(X)
    if task == "regression":
        X = np.column_stack([X, _responses(X, rng, noisy=noisy or blur)])
    scale, offset = rng.choice(family.scales), rng.choice(family.offsets)
    if (scale, offset) != (1, 0):
        # A unit spread keeps these cases just inside the limits of the domain.
        deviations = np.where(np.ptp(X, axis=0), X.std(axis=0), 1)
        X = _snap((X - X.mean(axis=0)) / deviations + rng.uniform(-1, 1, X.shape[1]))
    table = (X + np.clip(offset, -largest_offset, largest_offset)) * scale
    if task == "regression":
        return Sample(table[:, :-1], table[:, -1])
    return Sample(table, _classes(X, rng) if task == "classification" else None)


def _snap(values: Array) -> Array:
    return np.round(values / _GRID) * _GRID + 0.0  # adding 0.0 turns -0.0 into 0.0


def _responses(X: Array, rng: Rng, *, noisy: bool) -> Array:
    rows, dim = X.shape
    coef = rng.choice([-2, -1, -0.5, 0.5, 1, 3], dim) * (rng.random(dim) < 0.8)
    noises = [
        rng.normal(size=rows),
        rng.normal(size=rows) / 8,
        rng.lognormal(size=rows) - 1,
        rng.normal(size=rows) * np.linspace(0.25, 3, rows),
        np.zeros(rows),
    ]
    noise = noises[rng.integers(len(noises) - noisy)]
    # Labels in other units than the features make every coefficient large.
    gain = 1 if noisy else rng.choice([1, 1, 1, 1, 1, 256])
    return gain * _snap(X @ coef + rng.choice([0, 0, 2]) + noise)


def _classes(X: Array, rng: Rng) -> Array:
    rows = len(X)
    centred = (X - np.median(X, axis=0)) if rng.random() < 0.5 else X
    y = np.where(centred @ rng.normal(size=X.shape[1]) > 0, 1.0, -1.0)
    # Few flips on long samples keep the exact optimum within reach.
    y[rng.permutation(rows)[: rng.integers(min(rows // 3, 3) + 1)]] *= -1
    if np.ptp(y) == 0 and rows > 1:
        y[rng.integers(rows)] *= -1
    return y
