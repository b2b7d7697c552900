"""Certifiers for linear models, ReLU networks and trees. Each fault is one slip in a sound core."""

import math
from functools import partial

import numpy as np

import robustcheck as rc
from benchmarks.zoo.common import DUAL, declarers

correct, faulty = declarers("classification")
BOTH = (2, math.inf)


def scores(layers, points):
    for W, b in layers[:-1]:
        points = np.maximum(points @ W.T + b, 0)
    return points @ layers[-1][0].T + layers[-1][1]


def largest(is_safe, flaw=None):
    """Return the largest radius that bisection proves safe."""
    low, high = 0.0, 1.0
    while is_safe(high):
        if high >= (4 if flaw == "safe up to 4 means safe" else 2**12):
            return math.inf if flaw == "safe up to 4 means safe" else high
        low, high = high, 4 * high
    for _ in range(10 if flaw == "upper end" else 14):
        middle = (low + high) / 2
        low, high = (middle, high) if is_safe(middle) else (low, middle)
    return high if flaw == "upper end" else low


def hyperplanes(layers, x, label, norm=math.inf, flaw=None):
    ((W, b),) = layers
    values = W @ x + (0 if flaw == "no bias" else b)
    gaps, normals = np.delete(values[label] - values, label), np.delete(W[label] - W, label, 0)
    slopes = np.linalg.norm(normals, norm if flaw == "primal norm" else DUAL[norm], axis=1)
    distances = np.divide(np.abs(gaps), slopes, out=np.full(len(gaps), np.inf), where=slopes > 0)
    return distances[gaps.argmin()] if flaw == "runner-up" else distances.min()


def lipschitz(layers, x, label, norm=math.inf, flaw=None):
    """The margin over the product of operator norms (Tsuzuku, Sato and Sugiyama 2018)."""
    second, first = np.sort(scores(layers, x))[-2:]
    product = np.prod([np.linalg.norm(W, norm) for W, _ in layers])
    factor = 1 if flaw == "one score moves" else 2 ** (1 - 1 / norm)
    return (first - second) / (factor * product) if product else math.inf


def intervals(layers, x, label, box=None, flaw=None):
    """Interval bounds in norm inf (Gowal and others 2018)."""
    W, b = layers[-1]
    leads = [*layers[:-1], (np.delete(W - W[label], label, 0), np.delete(b - b[label], label))]
    box = (0, 1) if flaw == "clips to pixels" else box or (-math.inf, math.inf)

    def is_safe(radius):
        low, high = np.clip(x - radius, *box), np.clip(x + radius, *box)
        for n, (W, b) in enumerate(leads):
            if n and flaw != "no activation":
                low, high = np.clip([low, high], 0, 6 if flaw == "clips at 6" else None)
            centre, reach = W @ (low + high) / 2 + b, np.abs(W) @ (high - low) / 2
            if n and flaw == "abs outside":
                reach = np.abs(W @ (high - low)) / 2
            low, high = centre - reach, centre + reach
        return high.max() < 0

    return largest(is_safe, flaw)


def zonotopes(layers, x, label, flaw=None):
    """Affine forms in norm inf, with a new term for each unstable unit (Singh and others 2018)."""

    def is_safe(radius):
        centre, terms, point = x, radius * np.eye(len(x)), x
        for W, b in layers[:-1]:
            centre, terms, point = W @ centre + b, W @ terms, np.maximum(W @ point + b, 0)
            low, high = (centre + sign * np.abs(terms).sum(axis=1) for sign in (-1, 1))
            both = (low < 0) & (high > 0)
            slope = np.where(both, high / np.where(both, high - low, 1), low >= 0)
            if flaw == "dead stays dead":
                slope, both = slope * (point > 0), both & (point > 0)
            shift = -slope * low * both / 2
            fresh = np.diag(shift * (flaw != "no new term"))
            centre, terms = slope * centre + shift, np.hstack([slope[:, None] * terms, fresh])
        W, b = layers[-1]
        W, b = np.delete(W - W[label], label, 0), np.delete(b - b[label], label)
        return (W @ centre + b + np.abs(W @ terms).sum(axis=1)).max() < 0

    return largest(is_safe)


def sampled(layers, x, label):
    """Take a radius as safe if the corners and 500 other points of its ball are."""
    rng = np.random.default_rng(0)
    moves = np.vstack([rng.uniform(-1, 1, (500, len(x))), rng.choice([-1, 1], (64, len(x)))])
    return 0.9 * largest(lambda r: (scores(layers, x + r * moves).argmax(axis=1) == label).all())


def leaves(tree, dim, flaw=None):
    """Return the lower ends, upper ends and values of a tree's leaves."""
    found, waiting = [], [(0, np.full(dim, -np.inf), np.full(dim, np.inf), 0)]
    while waiting:
        node, low, high, depth = waiting.pop()
        if tree.children_left[node] < 0 or depth == {"five levels": 5, "ten levels": 10}.get(flaw):
            found.append((low, high, tree.value[node, 0]))
            continue
        at, cut = np.arange(dim) == tree.feature[node], tree.threshold[node]
        waiting.append(
            (tree.children_left[node], low, np.where(at, np.minimum(high, cut), high), depth + 1)
        )
        waiting.append(
            (tree.children_right[node], np.where(at, np.maximum(low, cut), low), high, depth + 1)
        )
    low, high, values = map(np.array, zip(*found, strict=True))
    kept = (high - low > (0.01 if flaw == "drops thin leaves" else 0)).all(axis=1)
    return low[kept], high[kept], values[kept]


def tree_by_tree(model, x, label, norm=math.inf, flaw=None):
    """Let each tree take its worst leaf within the radius (Chen and others 2019)."""
    classes, start, parts = model.n_classes_, np.zeros(model.n_classes_), []
    if boosted := hasattr(model, "learning_rate"):
        start += 0 if flaw == "no prior" else np.log(model.init_.class_prior_)
    for n, member in enumerate(np.ravel(getattr(model, "estimators_", [model]))):
        low, high, values = leaves(member.tree_, len(x), flaw)
        if boosted:
            rate = 1 if flaw == "no learning rate" else model.learning_rate
            values = rate * values * np.eye(classes)[n % classes if classes > 2 else 1]
        elif flaw == "hard votes":
            values = np.eye(classes)[values.argmax(axis=1)]
        away = np.linalg.norm(np.clip(x, low, high) - x, 2 if flaw == "norm 2" else norm, axis=1)
        parts.append((away, values - values[:, [label]]))
    rivals = [(label + 1) % classes] if flaw == "one rival" else np.arange(classes) != label
    for radius in np.unique(np.concatenate([away for away, _ in parts])):
        best = sum(gains[away <= radius].max(axis=0, initial=-9) for away, gains in parts)
        if (best + start - start[label])[rivals].max() >= -1e-9:
            return radius
    return math.inf


def nearest_threshold(model, x, label):
    trees = [member.tree_ for member in np.ravel(getattr(model, "estimators_", [model]))]
    gaps = [np.abs(x[t.feature[t.feature >= 0]] - t.threshold[t.feature >= 0]) for t in trees]
    return np.concatenate(gaps).min(initial=math.inf)


def stretched(certify):
    """Return a certifier that says 2% more than a sound one."""
    return lambda model, x, label, norm: 1.02 * certify(model, x, label, norm)


LINEAR, RELU, TREES = (rc.Certifies(each, norms=BOTH) for each in ("linear", "relu", "trees"))
RELU_INF, TREES_INF = rc.Certifies("relu"), rc.Certifies("trees")

CORRECT = (
    correct("hyperplanes", hyperplanes, LINEAR),
    correct("lipschitz", lipschitz, RELU),
    correct("intervals", intervals, RELU_INF),
    correct("intervals_in_a_box", intervals, rc.Certifies(("linear", "relu"), box=(0, 1))),
    correct("zonotopes", zonotopes, RELU_INF),
    correct("tree_by_tree", tree_by_tree, TREES),
    correct("nearest_threshold", nearest_threshold, TREES_INF),
)
_SLIPS = {
    (hyperplanes, LINEAR): {
        "no bias": "the scores leave out the bias",
        "primal norm": "it divides by the norm of the attack, and not by its dual",
        "runner-up": "the class with the second score need not be the nearest",
    },
    (lipschitz, RELU): {"one score moves": "the top score falls while the second rises"},
    (intervals, RELU_INF): {
        "no activation": "it reads the linear layers, and misses the ReLU between them",
        "clips at 6": "it takes the ReLU for a ReLU6",
        "abs outside": "terms of opposite signs cancel in the width",
        "clips to pixels": "it keeps inputs within 0 and 1, and declares no box",
        "upper end": "bisection returns the end that it did not prove",
        "safe up to 4 means safe": "where the search gives up, it says inf",
    },
    (zonotopes, RELU_INF): {
        "dead stays dead": "a unit that is off at the point may come on nearby",
        "no new term": "the relaxation has no width",
    },
    (tree_by_tree, TREES_INF): {
        "five levels": "it reads a tree to depth 5",
        "ten levels": "it reads a tree to depth 10",
        "drops thin leaves": "it takes leaves under 0.01 wide for empty",
        "hard votes": "scikit-learn's forests average shares, and do not vote",
        "no prior": "boosting starts from the classes' weights",
        "no learning rate": "the leaves are not scaled, and the prior is",
        "norm 2": "it measures the way to a leaf in norm 2",
        "one rival": "it tries one other class",
    },
}
_MORE = "it says 2% more than it proved"
FAULTY = (
    *(
        faulty(f"{core.__name__}_{'_'.join(flaw.split())}", why, partial(core, flaw=flaw), claim)
        for (core, claim), slips in _SLIPS.items()
        for flaw, why in slips.items()
    ),
    faulty("sampled", "a thin region lies between the points that it tries", sampled, RELU_INF),
    faulty("hyperplanes_2_percent", _MORE, stretched(hyperplanes), LINEAR),
    faulty("lipschitz_2_percent", _MORE, stretched(lipschitz), RELU),
    faulty("intervals_2_percent", _MORE, lambda *given: 1.02 * intervals(*given), RELU_INF),
    faulty("zonotopes_2_percent", _MORE, lambda *given: 1.02 * zonotopes(*given), RELU_INF),
    faulty("tree_by_tree_2_percent", _MORE, stretched(tree_by_tree), TREES),
)
