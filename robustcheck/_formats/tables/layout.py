"""Tells the header from titles and from data, and decimal marks from marks for thousands."""

import itertools
import math
import re
import unicodedata
from dataclasses import dataclass

from robustcheck._arguments import InvalidArgument
from robustcheck._cases.cells import MISSING, number

Rows = dict[int, list[str]]  # the cells of each line, by its number
_COLUMNS = 200  # the columns from which the layout is read
_YEARS = range(1800, 2101)


@dataclass(frozen=True)
class Head:
    """The first lines of a text."""

    source: str
    separator: str
    rows: Rows
    comments: frozenset[int]


@dataclass(frozen=True)
class Hints:
    """What the user said about the file."""

    wanted: frozenset[str]  # the plain names of the columns asked for
    header: bool | None
    decimal: str | None
    private: bool


def plain(name: object) -> str:
    """Return a column's name without its letter case and spacing."""
    text = unicodedata.normalize("NFKC", str(name))
    return " ".join(text.replace("_", " ").casefold().split())


def used(row: list[str]) -> int:
    """Return the count of cells, without those that trailing separators leave."""
    return next((n for n in range(len(row), 0, -1) if row[n - 1]), 0)


def _numbers(cells: list[str]) -> dict[int, float]:
    """Return the numbers among the cells by position, under either decimal mark."""
    read = ((n, number(c, mark)) for mark in ",." for n, c in enumerate(cells[:_COLUMNS]))
    return {n: value for n, value in read if not math.isnan(value)}


def find_header(head: Head, hints: Hints) -> tuple[int | None, list[int]]:
    """Return the line of names, if any, and every line above the first row of data."""
    data = [row for line, row in head.rows.items() if line not in head.comments]
    below = [row for row in data[len(data) // 2 :] if _numbers(row)][:20]
    values = list(map(_numbers, below))
    numeric = [n for n in range(_COLUMNS) if 2 * sum(n in v for v in values) >= max(len(below), 1)]
    width = max(map(used, below), default=0)
    titles: list[int] = []
    named = False
    for line, row in head.rows.items():
        cells = [row[n] for n in numeric if n < len(row) and not MISSING.fullmatch(row[n])]
        numbers = list(_numbers(cells).values())
        units = named and width > 1 and set(row) <= {"", "-"}
        if line in head.comments or units or (cells and not numbers):
            titles.append(line)
        elif named:
            break
        elif _is_header(head, line, numbers, len(cells), values, hints):
            titles.append(line)
        elif len(numbers) == len(numeric):
            break
        full = len(set(filter(None, row))) >= min(width, max(width - 1, 2))
        full &= used(row) >= width or not numbers
        named |= line in titles and line not in head.comments and full
    above = [line for line in head.rows if titles and line <= titles[-1]]
    if not numeric or not head.rows.keys() - above - head.comments:
        raise InvalidArgument(
            f"{head.source} has no rows of numbers; pass a table as text, .xlsx, .parquet or .npy."
        )

    def likeness(line: int) -> tuple[bool, int, bool]:
        names = set(map(plain, head.rows[line])) - {""}
        return bool(hints.wanted & names), -abs(len(names) - width), line not in head.comments

    return (None if hints.header is False else max(titles, key=likeness, default=None)), above


def _is_header(
    head: Head,
    line: int,
    numbers: list[float],
    cells: int,
    below: list[dict[int, float]],
    hints: Hints,
) -> bool:
    """Return whether a line holds names, though it has numbers where the data has them."""
    row, others = head.rows[line], [value for each in below for value in each.values()]
    if not numbers or hints.header is False:
        return False
    if hints.header:
        return used(row) >= max(map(len, below))
    asked = hints.wanted & set(map(plain, row))
    if len(numbers) < cells and not all(_numbers([name]) for name in asked):
        return True
    if not all(row[n].isdigit() for n in _numbers(row)):
        return False
    fractional = any(value % 1 for value in others)
    if numbers == list(range(len(numbers))) and row[0] in ("", "0"):  # as pandas names columns
        certain = (len(numbers) > 2 and fractional) or not row[0]
        doubtful = used(row) == len(numbers) > 1
    elif all(n in _YEARS for n in numbers) and not all(n in _YEARS for n in others):
        steps = {(a < b) - (a > b) for a, b in itertools.pairwise(numbers)}
        certain = bool(asked) or len(numbers) < cells or steps in ({1}, {-1})
        doubtful = not any(_YEARS[0] <= value <= _YEARS[-1] for value in others)
    else:
        return False
    if doubtful and not certain:
        raise InvalidArgument(
            f"{head.source}: line {line} could be a header or data; pass --header or --no-header."
        )
    return certain


def decimal_mark(head: Head, body: Rows, private: bool) -> str:
    """Return the decimal mark, unless it could as well be grouping thousands."""
    cells = [(n, c) for n, row in body.items() for c in row[:_COLUMNS] if re.search("[.,]", c)]
    readable = {
        mark: [(n, cell) for n, cell in cells if not math.isnan(number(cell, mark))]
        for mark in ".,"
    }
    point, comma = (len(readable[mark]) for mark in ".,")
    if point != comma or head.separator == ",":
        return "." if point >= comma else ","
    # Spreadsheets group thousands with points, and they write no spaces or bars between cells.
    marks = "," if head.separator in " |" else ".,"
    for line, cell in readable["."]:
        if any(mark in cell for mark in marks):
            raise InvalidArgument(
                f"{head.source}: in {'a number' if private else cell} on line {line}, the mark "
                "could start decimals or group thousands; pass --decimal . or --decimal ,"
            )
    return "."
