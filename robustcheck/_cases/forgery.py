"""What replaced rows can do that no sample records: hold NaN or infinities, and report a count."""

from dataclasses import dataclass

import numpy as np

from robustcheck._arguments import integer, number, one_of
from robustcheck._measures.arithmetic import Array

HONEST_COUNT = 100
MOST_COUNT = 10**12
VALUES = {"nan": [np.nan], "inf": [np.inf], "-inf": [-np.inf], "mixed": [np.inf, -np.inf, np.nan]}
PLACES = ("all", "first", "last", "middle", "alternate")


@dataclass(frozen=True, kw_only=True)
class Forgery:
    """Of the changed rows, `rows` hold `value` in `cells` of their changed cells.

    Every changed row reports `count`. The places are relative, so that a forgery follows a case
    through any reduction, and vanishes from its clean sample.
    """

    value: str | None = None
    rows: str = "all"
    cells: str = "all"
    count: int = HONEST_COUNT

    def __post_init__(self) -> None:
        if self.value is not None:
            one_of("value", self.value, VALUES)
        one_of("rows", self.rows, PLACES)
        one_of("cells", self.cells, PLACES)
        number("count", integer("count", self.count), at_least=1, at_most=MOST_COUNT)

    @property
    def variety(self) -> str:
        """Words that set its failures apart from others, in a baseline."""
        return "nonfinite" if self.value else "counts"

    def where(self, changed: Array) -> Array:
        """Return which cells are not finite, given those that differ from the clean ones."""
        mask = np.zeros_like(changed)
        for row in _chosen(np.flatnonzero(changed.any(axis=1)), self.rows) if self.value else ():
            mask[row, _chosen(np.flatnonzero(changed[row]), self.cells)] = True
        return mask

    def written(self, table: Array, changed: Array) -> Array:
        """Return `table` as the estimator sees it."""
        table, (rows, columns) = table.copy(), np.nonzero(self.where(changed))
        table[rows, columns] = np.take(VALUES[self.value or "nan"], rows + columns, mode="wrap")
        return table


def _chosen(indices: Array, place: str) -> Array:
    middle = len(indices) // 2
    slices = [(None,), (1,), (-1, None), (middle, middle + 1), (None, None, 2)]
    return indices[slice(*slices[PLACES.index(place)])]
