"""Parses a table from text. `csv` splits its first lines, and pandas reads the rest."""

import csv
import io
import itertools
import re
import warnings
from dataclasses import dataclass
from typing import Any

from robustcheck._arguments import InvalidArgument
from robustcheck._cases.own_data import require_size
from robustcheck._formats.tables.layout import Head, Hints, decimal_mark, find_header, used

_HEAD = 200  # the lines from which the layout is read
_HEAD_CHARACTERS = 2**20
_FILLED = re.compile(r'^[ \t,;|"]*[^ \t,;|"\n].*', re.MULTILINE)
_COMMENT = re.compile(r"^(?:#+ (.*)|#+|```\w*)$", re.MULTILINE)
_SPACED = re.compile(r'(""|[-\d,e]*\d)( +[-+\d,e]*\d)+')  # decimal commas, as in: 1,5 2,5


@dataclass(frozen=True)
class Parsed:
    """A table, indexed by line."""

    frame: Any
    decimal: str = "."
    skipped: tuple[int, ...] = ()  # the lines above it, other than the header


def parse_text(source: str, text: str, hints: Hints) -> Parsed:
    """Return the table in `text`, wherever it starts."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    head = _head(source, text, hints.decimal)
    header, above = find_header(head, hints)
    body = {n: row for n, row in head.rows.items() if n not in above and n not in head.comments}
    start = min(body)
    text = _COMMENT.sub("", text.split("\n", start - 1)[-1])
    require_size(sum(1 for _ in _FILLED.finditer(text)), len(body[start]))
    decimal = hints.decimal or decimal_mark(head, body, hints.private)
    names = None if header is None else _names(head, header, body, text.startswith('"'))
    width = max(len(body[start]), len(names or ()))
    width = max(width, *(len(row) for row in body.values() if used(row) <= width))
    frame = _read(head, text, decimal, start, width)
    if names is not None:
        frame.columns = (names + [""] * width)[:width]
    return Parsed(frame, decimal, tuple(n for n in above if n != header or names is None))


def _head(source: str, text: str, decimal: str | None) -> Head:
    """Split the first lines, at the separator of most of those that lie below any title."""
    ends = [found.end() for found in itertools.islice(_FILLED.finditer(text), _HEAD)]
    end = max([0, *ends[:8], *(end for end in ends if end < _HEAD_CHARACTERS)])
    lines = [line.strip(" ") for line in text[:end].split("\n")]
    comments = {n for n, line in enumerate(lines, 1) if _COMMENT.fullmatch(line)}
    filled = [line for line in lines if _FILLED.match(line) and not _COMMENT.fullmatch(line)]
    bare = [re.sub(r'"[^"]*"', '""', line) for line in filled[len(filled) // 2 :]]
    # Numbers can hold a comma or a space, so those come last.
    bare = [line.replace(",", "") if _SPACED.fullmatch(line) else line for line in bare]
    separator = next((s for s in "\t;|, " if 2 * sum(s in b for b in bare) > len(bare)), ",")
    if separator == decimal and not any('"' in line for line in bare):  # it is a lone column
        separator = ";"
    uncommented = (_COMMENT.sub(r"\1", line) + "\n" for line in lines)
    reader = csv.reader(uncommented, delimiter=separator, skipinitialspace=True)
    rows, line = {}, 1
    try:
        for cells in reader:
            if any(cells := [" ".join(cell.split()) for cell in cells]):
                rows[line] = cells
            line = reader.line_num + 1
    except csv.Error:
        raise InvalidArgument(
            f"{source} is no table, or line {line} leaves a quote open."
        ) from None
    return Head(source, separator, rows, frozenset(comments))


def _names(head: Head, header: int, body: dict[int, list[str]], quoted: bool) -> list[str] | None:
    """Return a name for each column, or None if the line is only a title."""
    names, first = head.rows[header], list(body.values())[:8]
    width, points = min(map(used, first)), any("." in cell for row in first for cell in row)
    measured = any(re.fullmatch(r"[-+]?\d*[.,]\d+", row[0]) for row in first)
    if len(names) == width - 1 and (quoted or head.separator != ",") and not measured:
        return ["", *names]  # R gives no name to the column of row names
    if used(names) >= width or (len(names) >= width and sum(map(bool, names)) > 1):
        return None if head.separator == " " and len(names) > max(map(len, first)) else names
    if header in head.comments or (used(names) == 1 and (points or head.separator != ",")):
        return None
    raise InvalidArgument(
        f"{head.source}: line {min(body)} has {width} cells, but line {header} has only "
        f"{used(names)}. Name every column, and with decimal commas separate the cells by "
        "semicolons. If that line is a title, pass --no-header."
    )


def _read(head: Head, text: str, decimal: str, start: int, width: int) -> Any:
    import pandas as pd

    version = tuple(map(int, pd.__version__.split(".")[:2]))
    exactly = {} if version >= (3, 1) else {"float_precision": "round_trip"}
    if head.separator == " ":
        text = re.sub(r" +$", "", text, flags=re.MULTILINE)
    try:
        with warnings.catch_warnings(action="ignore"):  # about text, which we report
            frame = pd.read_csv(
                io.BytesIO(text.encode(errors="replace")),
                sep=head.separator,
                decimal=decimal,
                header=None,
                names=range(width),
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=[""],
                **exactly,
            )
    except pd.errors.ParserError as error:
        cause = "a quote is never closed"
        # pandas counts lines from the first row of data.
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            cause = (
                f"line {int(found[1]) + start - 1} has {found[2]} cells, but line {start} has "
                f"{width}; look for a stray separator, or a second table"
            )
        raise InvalidArgument(f"{head.source}: {cause}.") from None
    frame.index += start
    return frame.dropna(how="all")
