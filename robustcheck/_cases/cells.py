"""Turns the cells of the user's table into numbers, or says which cell is in the way."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from robustcheck._arguments import InvalidArgument, show
from robustcheck._losses.labels import Labels
from robustcheck._measures.arithmetic import Array

# As R, pandas, Stata, SAS, databases and spreadsheets write a cell that has no value.
MISSING = re.compile(
    r"|[-\u2013\u2014?.]|n\.?/?a\.?|-?nan|<na>|null|none|\\n|#n/a|#[a-z/0]+[!?]", re.IGNORECASE
)
_NUMBER = {
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d{{0,2}}([{group} '\u2019]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
        r"(e[-+]?\d+)?|[-+]?inf(inity)?",
        re.IGNORECASE,
    )
    for mark, group in (".,", ",.")
}


def number(cell: Any, decimal: str) -> float:
    """Return the real number in a cell, or NaN.

    >>> number("1.234,5", ","), number("1.234,5", "."), number("1,234", ".")
    (1234.5, nan, 1234.0)
    """
    if isinstance(cell, str):
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").strip()
        if not _NUMBER[decimal].fullmatch(cell):
            return np.nan
        cell = re.sub(rf"[^-+\w{decimal}]", "", cell).replace(",", ".")
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def is_missing(column: Any) -> Any:
    """Return which cells of a column hold no value."""
    missing = column.isna().to_numpy()
    if column.dtype.kind != "O":
        return missing
    texts = [str(cell).strip().casefold() for cell in column]
    marks = {text for text in set(texts) if MISSING.fullmatch(text)}
    words = set(texts) - marks
    if len(words) == 1 and np.isnan(number(words.pop(), ".")):
        marks -= {"none", "-"}  # the other of two classes, as in + and -
    return missing | np.array([text in marks for text in texts], bool)


@dataclass(frozen=True)
class Cells:
    """How to read the columns of one data frame, and to speak of them."""

    source: str
    private: bool  # whether messages must leave the values out
    row: str = "row"  # what the frame's index counts
    decimal: str = "."
    if_missing: str = "fill it or drop the row"
    if_text: str = "drop the row or column"

    def features(self, frame: Any) -> Array:
        """Return the columns of `frame` as one array."""
        if not frame.size:
            rows, columns = frame.shape
            raise InvalidArgument(f"{self.source} has {rows} rows and {columns} feature columns.")
        if all(kind.kind == "f" and isinstance(kind, np.dtype) for kind in set(frame.dtypes)):
            table = frame.to_numpy(dtype=float)  # a gradient has a million columns
            if np.isfinite(table).all():
                return table
        return np.column_stack([self._numbers(column) for _, column in frame.items()])

    def labels(self, column: Any, kind: Labels) -> Array:
        """Return the labels. Of two classes, the one that sorts first becomes -1."""
        if kind != "class":
            return self._numbers(column)
        self._refuse_missing(column)
        if np.isnan(self.parse(column)).all():
            values = column.astype(str).str.strip().str.casefold().to_numpy(dtype=object)
        else:
            values = self._numbers(column)
        _, firsts, classes = np.unique(values, return_index=True, return_inverse=True)
        if len(firsts) > 2:
            self._refuse(column, np.sort(firsts)[2], "a third class", "a classifier takes two")
        if len(firsts) < 2:
            raise InvalidArgument(
                f"{self.source}, column {_name(column)} has one class; a classifier takes two."
            )
        return 2.0 * classes - 1

    def parse(self, column: Any) -> Array:
        """Return the values, with NaN for each cell that is no real number."""
        if column.dtype.kind in "biuf":
            return column.to_numpy(dtype=float, na_value=np.nan)
        return np.array([number(cell, self.decimal) for cell in column.tolist()])

    def _numbers(self, column: Any) -> Array:
        values = self.parse(column)
        if not np.isfinite(values).all():
            self._refuse_missing(column)
            first = int(np.isfinite(values).argmin())
            if np.isinf(values[first]):
                self._refuse(column, first, "an infinite value", "drop the row or correct it")
            plain = f"write plain numbers such as -1234{self.decimal}5, or {self.if_text}"
            self._refuse(column, first, "no real number", plain)
        return values

    def _refuse_missing(self, column: Any) -> None:
        if (missing := is_missing(column)).any():
            self._refuse(column, missing.argmax(), "a missing value", self.if_missing)

    def _refuse(self, column: Any, position: Any, what: str, way_out: str) -> NoReturn:
        (cell,), (name,) = (each.take([position]).tolist() for each in (column, column.index))
        # An index of names or dates is data too.
        named = not self.private or self.row != "row"
        place = f"{self.row} {show(name) if named else position}"
        value = "" if self.private or column.isna().iloc[position] else f" ({show(cell)})"
        raise InvalidArgument(
            f"{self.source}, column {_name(column)}, {place} has {what}{value}; {way_out}."
        )


def _name(column: Any) -> str:
    name = column.name
    return show(name.item() if isinstance(name, np.generic) else name)
