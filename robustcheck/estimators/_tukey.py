"""The Tukey median in one and two columns."""

import math

import numpy as np
from numpy.typing import ArrayLike

from robustcheck._arguments import InvalidArgument
from robustcheck._measures.arithmetic import Array
from robustcheck.estimators._location import median, with_headroom

# The deepest region can be one point that no float names, so each row counts as a disc. This is
# its radius, relative to the row's distance from the centre or the width of the middle third.
_BLUR = 1e-12
_CUTS = 400  # each leaves at most 5/9 of the area, so about 100 reach the size of the blur


def tukey_median(X: ArrayLike) -> Array:
    """Return a point of greatest halfspace depth, to 12 digits. `X` has one or two columns.

    The depth of a point is the least fraction of the rows in a closed halfspace that holds it.
    With a fraction e of the rows replaced, the answer's depth among the clean rows is at least
    a = (their greatest depth) - 2e, and its error is at most their resilience at 1 - a. Some point
    of the plane always has depth 1/3, so the error is bounded for every e below 1/6.

    The search keeps a polygon around all points deeper than the best so far. Its centroid is
    either deeper, or is cut off by the halfplane that shows that it is not.

    >>> tukey_median([[0, 0], [2, 0], [0, 2], [1000, 1000]]).round(6)
    array([1., 1.])
    """
    table, unit = with_headroom(X)
    if table.shape[1] > 2:
        raise InvalidArgument(
            f"X has {table.shape[1]} columns, but the Tukey median is computed for one or two; "
            "use spectral_filter or geometric_median for more."
        )
    origin = median(table)
    if table.shape[1] == 1:
        return origin * unit
    rows, level = table - origin, math.ceil(len(table) / 3)
    width = np.abs(np.sort(rows, axis=0)[[level - 1, -level]]).max()
    radii = _BLUR * np.maximum(np.hypot(*rows.T), width)
    box = 2 * width * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    polygon, point, best = box, np.zeros(2), np.zeros(2)
    cuts: list[tuple[Array, Array]] = []
    for _ in range(_CUTS if width > 0 else 0):
        depth, normal = _depth(rows - point, radii)
        cuts.append((normal, np.sort(rows @ normal + radii / 2)))
        pending = cuts[-1:]
        if depth >= level:
            best, level, pending = point, depth + 1, cuts
        if level > len(rows):
            break
        for normal, heights in pending:
            polygon = _clip(polygon, normal, heights[-level])
        if len(polygon) < 3:
            break
        point = _centroid(polygon / width) * width
    return (origin + best) * unit


def _depth(offsets: Array, radii: Array) -> tuple[int, Array]:
    """Return the fewest discs that meet a halfplane through zero, and its inward normal."""
    lengths = np.hypot(*offsets.T)
    apart = lengths > radii
    # A disc is missed by the normals in an open arc that faces away from it.
    half = np.pi / 2 - np.arcsin(radii[apart] / lengths[apart])
    starts = (np.arctan2(-offsets[apart, 1], -offsets[apart, 0]) - half) % (2 * np.pi)
    if not len(starts):
        return len(offsets), np.array([1.0, 0.0])
    ends = np.sort(np.concatenate([starts + 2 * half - 2 * np.pi, starts + 2 * half]))
    starts = np.sort(starts)
    closed = np.searchsorted(ends, starts, side="right")
    missed = len(starts) + np.arange(1, len(starts) + 1) - closed
    most = missed.argmax()
    angle = (starts[most] + ends[closed[most]]) / 2
    return len(offsets) - int(missed[most]), np.array([np.cos(angle), np.sin(angle)])


def _clip(polygon: Array, normal: Array, height: float) -> Array:
    """Return the part of a convex polygon where normal . x <= height."""
    gaps = polygon @ normal - height
    if (gaps <= 0).all():
        return polygon
    corners = []
    for i in range(len(polygon)):
        if (gaps[i - 1] <= 0) != (gaps[i] <= 0):
            share = gaps[i - 1] / (gaps[i - 1] - gaps[i])
            corners.append(polygon[i - 1] + share * (polygon[i] - polygon[i - 1]))
        if gaps[i] <= 0:
            corners.append(polygon[i])
    return np.reshape(corners, (-1, 2))


def _centroid(polygon: Array) -> Array:
    """Return the centre of area of a convex polygon."""
    spokes = polygon[1:] - polygon[0]
    areas = np.abs(spokes[:-1, 0] * spokes[1:, 1] - spokes[:-1, 1] * spokes[1:, 0])
    shift = areas @ (spokes[:-1] + spokes[1:]) / (3 * areas.sum()) if areas.any() else 0
    centre: Array = polygon[0] + shift
    return centre
