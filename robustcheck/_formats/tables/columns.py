"""Chooses the columns and rows of a table that are data, and says why the others are not."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from robustcheck._arguments import InvalidArgument, show
from robustcheck._cases.cells import Cells, is_missing
from robustcheck._formats.tables.layout import plain

_NO_NAME = re.compile(r"|unnamed: ?\d+(\.\d+)?|row[ .]?names?|\.\.\.1")  # pandas and R
_IDENTIFIER = re.compile(r"(.*[ .-])?(id|uuid)|id[ .-].*")
_DATE = re.compile(r"(.* )?(date|datum|fecha|timestamp)")
_COUNTER = re.compile(
    r"#|n|(.*[ .])?(no|nr|num|number|n°)\.?|i|idx|index|level 0|row|line|obs|observation|case|"
    r"sample|subject|patient|participant|record|item|serial|key"
)
_DECORATED = re.compile(r"[-+(~<>]? ?[$€£¥]? ?[-+]?\d[\d ,.]*([$€£¥%)-]| [^\W\d]{1,3})?")
_DOTTED_DATE = re.compile(r"\d+\.\d+\.\d{2}(\d{2})?")
_SUMMARY = re.compile(r"((grand|sub) ?)?(totals?|sum|mean|average)( .*|:)?")


def position(source: str, flag: str, wanted: object, names: list[Any], private: bool) -> int:
    """Find a column by its exact name, or else in any letter case and spacing."""
    found = [n for n, name in enumerate(names) if name == wanted]
    found = found or [n for n, name in enumerate(names) if plain(name) == plain(wanted)]
    if len(found) != 1:
        fault = f"fits {len(found)} columns; rename one" if found else "names no column"
        raise InvalidArgument(f"{flag} {show(wanted)} {fault}. {listed(source, names, private)}.")
    return found[0]


def listed(source: str, names: list[Any], private: bool) -> str:
    """Say which columns there are."""
    columns = ", ".join(map(show, names[:20])) + (", ..." if len(names) > 20 else "")
    if names == list(range(len(names))):
        return f"{source} has no header, so its columns are {columns}"
    # What passed for a header may be a row of data.
    return f"{source} has {len(names)} columns" + ("" if private else f": {columns}")


def is_unnamed(name: object) -> bool:
    """Return whether `name` is what pandas or R puts above the names of the rows."""
    return bool(_NO_NAME.fullmatch(plain(name)))


def why_no_feature(column: Any, cells: Cells, *, leading: bool) -> str | None:
    """Return what a column holds, if that is no measurement. A `leading` one has no name."""
    name = plain(re.sub(r"(?<=[a-z])(?=I[Dd]$)", " ", str(column.name)))
    present = column[~is_missing(column)]
    if present.empty:
        return "empty"
    if column.dtype.kind in "mM":
        return "dates"
    values = cells.parse(present.iloc[:1000])
    if np.isnan(values).mean() > 0.5:
        texts = [str(cell).strip() for cell in present.iloc[:1000]]
        # Amounts with a unit are left in, to be refused by the cell.
        amounts = sum(
            bool(_DECORATED.fullmatch(t) and not _DOTTED_DATE.fullmatch(t)) for t in texts
        )
        return None if 2 * amounts > len(texts) else "names or dates"
    values = values[np.isfinite(values)]
    if leading:
        return "row names"
    if _DATE.fullmatch(name) and (values > 10_000).all():
        return "dates"
    if not (values % 1).any() and _IDENTIFIER.fullmatch(name):
        return "identifiers"
    return "row numbers" if _COUNTER.fullmatch(name) and counts_up(values) else None


def counts_up(values: Any) -> bool:
    """Return whether whole numbers rise as those of rows do, even with some rows taken out."""
    steps = np.diff(values)
    return len(steps) > 1 and not (values % 1).any() and steps.min() == np.median(steps) == 1


def footer(frame: Any, chosen: Sequence[int], cells: Cells) -> list[int]:
    """Return the index of each last row that holds a total or a note."""
    lines = []
    for row in range(len(frame) - 1, max(len(frame) - 10, 0), -1):
        filled = frame.iloc[row].dropna()
        words = [plain(c) for c in filled.iloc[:2][np.isnan(cells.parse(filled.iloc[:2]))]]
        note = len(filled) == len(words) == 1 < len(chosen) and frame.iloc[row].notna().iloc[0]
        # A name such as "total" is a category if it comes up earlier too.
        summary = any(
            _SUMMARY.fullmatch(word)
            and (frame.iloc[: min(row, 1000), :2].map(plain) != word).all(axis=None)
            for word in words
        )
        if not (note or summary or _sums_up(frame.iloc[: row + 1, list(chosen[:8])], cells)):
            break
        lines.append(int(frame.index[row]))
    return lines[::-1]


def _sums_up(frame: Any, cells: Cells) -> bool:
    """Return whether the last row is the sum of several others, in every one of several columns."""
    if len(frame) < 5 or frame.shape[1] < 2:
        return False
    for _, column in frame.items():
        values = cells.parse(column)
        if not values[-1] or not np.isclose(values[-1], np.nansum(values[:-1]), 1e-4, 0):
            return False
    return True
