"""Branch and bound for trees, which halves boxes until the trees' best leaves agree.

A box is dropped once the best leaves that meet it sum to too little. That bound is weaker than a
linear program's, but a thousand times cheaper, so it wins where the columns are few.
"""

from typing import NamedTuple

import numpy as np

from robustcheck._classifiers.leaves import Leaves
from robustcheck._measures.arithmetic import Array

_BATCH = 256


class Found(NamedTuple):
    """One leaf of each tree, if any were found, and the work left, which is 0 if it ran out."""

    leaves: Array | None
    work: int


def meeting_leaves(leaves: Leaves, gains: Array, floor: float, work: int) -> Found:
    """Look for leaves, one of each tree, that share a point and whose gains reach `floor`.

    The leaves of each tree must fill the same box.
    """
    size, starts = len(gains), np.flatnonzero(np.diff(leaves.tree, prepend=-1))
    columns, column = np.unique(leaves.column, return_inverse=True)
    dim = max(1, len(columns))
    # A box takes this long over `dim`. The factor is for the bound, which weakens with each column.
    cost = dim * (size + dim * len(starts))
    if work < _BATCH * cost:
        return Found(None, 0)
    order = np.lexsort((-gains, leaves.tree))
    first, last = (np.full((dim, size), end, np.int32) for end in (0, np.iinfo(np.int32).max))
    first[column, leaves.leaf], last[column, leaves.leaf] = leaves.first, leaves.last
    first, last, gains = first[:, order], last[:, order], gains[order]
    rank = np.arange(size, 0, -1, dtype=np.min_scalar_type(size))
    waiting = [np.ones((1, size), dtype=bool)]  # a box is the mask of the leaves that meet it
    while waiting:
        boxes, later = np.split(waiting.pop(), [_BATCH])
        waiting += [later] if len(later) else []
        if (work := work - cost * len(boxes)) <= 0:
            return Found(None, 0)
        best = size - np.maximum.reduceat(boxes * rank, starts, axis=1)
        if not (kept := gains[best].sum(axis=1) >= floor).any():
            continue
        boxes, best = boxes[kept], best[kept]
        # The latest start against the earliest end, the second against the second, and so on.
        begins, ends = np.sort(first[:, best])[..., ::-1], np.sort(last[:, best])
        clashes = (begins > ends).sum(axis=2)
        if (agreed := ~clashes.any(axis=0)).any():
            return Found(order[best[agreed.argmax()]], work)
        worst, each = clashes.argmax(axis=0), np.arange(len(boxes))
        inmost = worst, each, clashes[worst, each] - 1
        cut = ((begins[inmost] - 1 + ends[inmost]) // 2)[:, None]  # it parts all of those pairs
        waiting.append(np.vstack([boxes & (first[worst] <= cut), boxes & (last[worst] > cut)]))
    return Found(None, work)
