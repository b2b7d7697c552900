"""Radii of small models by trying everything, with none of the code under test."""

import itertools
import math

import numpy as np
from scipy.optimize import linprog


def tree_radius(model, x, label, norm, box):
    """Try the float32 values on both sides of every threshold, in every column at once."""
    members = np.ravel(getattr(model, "estimators_", [model]))
    axes = []
    for column, own in enumerate(x):
        cuts = np.concatenate([t.tree_.threshold[t.tree_.feature == column] for t in members])
        cuts = np.unique(cuts).astype(np.float32)
        values = np.concatenate([np.nextafter(cuts, -np.inf), cuts, np.nextafter(cuts, np.inf)])
        axes.append(np.append(np.clip(values, *box) if box else values, own))
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(x))
    wrong = points[model.predict(points) != label]
    return np.linalg.norm(wrong - x, norm, axis=1).min(initial=math.inf)


def polyhedron_distance(A, b, x, norm, box):
    """Return the distance from x to A z >= b."""
    dim = len(x)
    if box:
        A = np.vstack([A, np.eye(dim), -np.eye(dim)])
        b = np.concatenate([b, np.full(dim, box[0]), np.full(dim, -box[1])])
    b = b - A @ x
    if norm == 2:  # the nearest point is the projection on one of the faces
        faces = (f for n in range(dim + 1) for f in itertools.combinations(range(len(b)), n))
        moves = [np.linalg.pinv(A[list(face)]) @ b[list(face)] for face in faces]
        return min((np.linalg.norm(d) for d in moves if (A @ d >= b - 1e-9).all()), default=np.inf)
    signs = itertools.product([-1, 1], repeat=dim)
    ball = np.array(list(signs)) if norm == 1 else np.vstack([np.eye(dim), -np.eye(dim)])
    rows = np.block([[-A, np.zeros((len(A), 1))], [ball, -np.ones((len(ball), 1))]])
    best = linprog(np.eye(dim + 1)[-1], rows, np.append(-b, 0 * ball[:, 0]), bounds=(None, None))
    return best.fun if best.success else math.inf


def network_radius(layers, x, label, norm, box):
    """Try every pattern of units that are on, against every other class."""
    best = math.inf
    patterns = (itertools.product([0, 1], repeat=len(b)) for _, b in layers[:-1])
    for pattern in itertools.product(*patterns):
        (A, c), rows, limits = layers[0], [], []
        for on, (W, b) in zip(map(np.array, pattern), layers[1:], strict=True):
            rows.append((2 * on - 1)[:, None] * A)
            limits.append((1 - 2 * on) * c)
            A, c = (W * on) @ A, (W * on) @ c + b
        for rival in set(range(len(c))) - {label}:
            region = np.vstack([*rows, A[rival] - A[label]])
            limit = np.concatenate([*limits, [c[label] - c[rival]]])
            best = min(best, polyhedron_distance(region, limit, x, norm, box))
    return best


def neighbour_radius(X, y, x, label, norm, box):
    """Try the Voronoi cell of every row with another label."""
    heights = (X**2).sum(axis=1) / 2
    return min(
        polyhedron_distance(X[row] - X, heights[row] - heights, x, norm, box)
        for row in np.flatnonzero(y != label)
    )
