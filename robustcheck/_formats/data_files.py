"""Reads the user's clean sample from a CSV, TSV or .npy file."""

import csv
import itertools
import os
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from robustcheck._arguments import InvalidArgument, show
from robustcheck._cases.own_data import MAX_CELLS, MAX_ROWS, Cells, as_frame, require_size
from robustcheck._measures.sample import Sample
from robustcheck._tasks.base import TASKS

MAX_BYTES = 32 * MAX_CELLS  # a float takes at most 24 characters
_HEAD = 200  # the lines from which the layout is read
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf|nan)", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_INDEX = re.compile(r"|Unnamed: 0(\.\d+)?")  # how pandas and R name the row numbers


def read_data(
    path: str | os.PathLike[str], *, label: str | None, task: str, private: bool = False
) -> Sample:
    """Return the table in a file as a sample for `task`, with the column `label` as y.

    Columns without names are numbered from 0. With `private`, no message quotes a value.
    """
    path, kind = Path(path), TASKS.named(task).labels
    if label is not None and kind == "none":
        raise InvalidArgument(f"task={task!r} takes no labels; leave out --label.")
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InvalidArgument(
                f"{path} has {size:,} bytes, and the limit is {MAX_BYTES:,}; pass a random subset."
            )
        if not path.is_file():
            raise InvalidArgument(f"{path} is a folder or a stream; name a CSV, TSV or .npy file.")
        if path.suffix.lower() == ".npy":
            frame, cells = _read_array(path), Cells(str(path), private)
        else:
            frame, cells = _read_text(path, label, private)
    except OSError as error:
        raise InvalidArgument(f"Cannot read {path}: {error.strerror}.") from None
    except (UnicodeError, csv.Error):
        raise InvalidArgument(
            f"{path} is not a table in UTF-8 text; save it as 'CSV UTF-8', or as .npy."
        ) from None
    if kind == "none":
        return Sample(cells.features(frame))
    chosen = np.arange(frame.shape[1]) == _label_position(path, list(frame), label, private)
    X = cells.features(frame.loc[:, ~chosen])
    return Sample(X, cells.labels(frame.iloc[:, chosen.argmax()], kind))


def _read_array(path: Path) -> Any:
    try:
        # Mapping reads only the header, and never unpickles.
        array = np.lib.format.open_memmap(path, mode="r")
    except ValueError:
        raise InvalidArgument(
            f"{path} is damaged, or is no .npy file of numbers; write it with "
            "numpy.save(path, table.astype(float))."
        ) from None
    return as_frame(str(path), array)


def _read_text(path: Path, label: str | None, private: bool) -> tuple[Any, Cells]:
    """Return the table, indexed by line number."""
    import pandas as pd

    with path.open(encoding="utf-8-sig") as file:
        filled = ((n, line) for n, line in enumerate(file, 1) if line.strip(' \t\n,;|"'))
        head = dict(itertools.islice(filled, _HEAD))
        if any("\0" in line for line in head.values()):
            raise UnicodeError
        separator = _separator(list(head.values()))
        rows = {n: _split(line, separator) for n, line in head.items()}
        names = _header(path, rows, label)
        body = dict(list(rows.items())[names is not None :])
        if not body:
            raise InvalidArgument(f"{path} has no rows of data.")
        width = len(body[min(body)])
        room = min(MAX_ROWS, MAX_CELLS // width) + 1 - len(body)
        require_size(len(body) + sum(1 for _ in itertools.islice(filled, max(room, 0))), width)
        decimal = "." if separator == "," else _decimal(path, body, separator, private)
        file.seek(0)
        for _ in range(min(body) - 1):
            file.readline()
        try:
            with warnings.catch_warnings(action="ignore"):  # about text, which we report
                frame = pd.read_csv(
                    file,
                    sep=separator,
                    decimal=decimal,
                    header=None,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    keep_default_na=False,
                    na_values=[""],
                    float_precision="round_trip",
                )
        except pd.errors.ParserError as error:
            raise InvalidArgument(f"{path}: {_cause(error, min(body))}.") from None
    frame.index += min(body)
    return _named(path, frame.dropna(how="all"), names), Cells(str(path), private, "line", decimal)


def _cause(error: Exception, start: int) -> str:
    """Reword an error of pandas, which counts lines from the first row of data."""
    if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
        width, line, cells = map(int, found.groups())
        where = f"line {line + start - 1} has {cells} cells, but line {start} has {width}"
        return f"{where}; look for a stray separator or a title"
    return f"it does not parse, perhaps for a quote that is never closed ({str(error).strip()})"


def _separator(lines: list[str]) -> str:
    """Return the separator of most lines. The comma comes last, as numbers can hold one."""
    bare = [re.sub(r'"[^"]*"', "", line).strip() for line in lines]
    return next((s for s in "\t;|" if 2 * sum(s in line for line in bare) > len(bare)), ",")


def _split(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _header(path: Path, rows: dict[int, list[str]], label: str | None) -> list[str] | None:
    """Return the names in the first line, or None if that line is data."""
    if not rows:
        return None
    (top, first), *others = rows.items()
    used = {n: max(i for i, cell in enumerate(["-", *row]) if cell) for n, row in rows.items()}
    numeric = any(map(_NUMBER.fullmatch, first))
    if wider := [n for n, _ in others[:8] if used[n] > used[top] and not numeric]:
        raise InvalidArgument(
            f"{path}: line {wider[0]} has {used[wider[0]]} cells, but line {top} has only "
            f"{used[top]}. Delete any title above the header, name every column, and with decimal "
            "commas separate the cells by semicolons."
        )
    counted = [cell for cell in first if cell]
    if counted == [str(n) for n in range(len(counted))] and not first[0]:
        return first  # pandas wrote a frame without names
    if first == [str(n) for n in range(len(first))]:
        raise InvalidArgument(
            f"{path}: line {top} counts up from 0, so it could be a header or data. "
            "Start the file with a line of names that are not numbers."
        )
    words = [_plain(cell) for cell in first if not _NUMBER.fullmatch(cell)]
    return first if not numeric or (label is not None and _plain(label) in words) else None


def _decimal(path: Path, body: dict[int, list[str]], separator: str, private: bool) -> str:
    """Return the decimal mark, unless it could as well be grouping thousands."""
    numbers = [(n, cell) for n, row in body.items() for cell in row if _NUMBER.fullmatch(cell)]
    marked = {mark: [(n, cell) for n, cell in numbers if mark in cell] for mark in ".,"}
    for mark, cells in marked.items():
        if not all(_GROUPED.fullmatch(cell) for _, cell in cells):
            return mark
    # Where cells end in semicolons, a point groups thousands.
    if doubtful := marked[","] or (marked["."] if separator == ";" else []):
        line, cell = doubtful[0]
        raise InvalidArgument(
            f"{path}: in {'a number' if private else cell} on line {line}, the mark could start "
            "decimals or group thousands. Save it comma-separated, with no marks for thousands."
        )
    return "."


def _named(path: Path, frame: Any, names: list[str] | None) -> Any:
    """Name the columns, and drop the row numbers and what trailing separators leave."""
    while frame.shape[1] > 1 and frame.iloc[:, -1].isna().all():
        if names is not None and any(names[frame.shape[1] - 1 :]):
            break
        frame = frame.iloc[:, :-1]
    if names is None:
        return frame
    width = max(frame.shape[1], *(n + 1 for n, name in enumerate(names) if name))
    frame = frame.reindex(columns=range(width))
    frame.columns = names = (names + [""] * width)[:width]
    start = next((n for n, name in enumerate(names) if not _INDEX.fullmatch(name)), 0)
    if "" in names[start:]:
        raise InvalidArgument(
            f"{path}: column {names.index('', start)}, counting from 0, has no name in the header. "
            "Name it or drop it, and delete any title above the header."
        )
    return frame.iloc[:, start:]


def _plain(name: object) -> str:
    return " ".join(str(name).replace("_", " ").casefold().split())


def _label_position(path: Path, names: list[Any], label: str | None, private: bool) -> int:
    """Find the label by its exact name, or else in any letter case and spacing."""
    columns = ", ".join(map(show, names[:20])) + ", ..." * (len(names) > 20)
    if names == list(range(len(names))):
        known = f"{path} has no header, so its columns are {columns}"
    else:  # what passed for a header may be a row of data
        known = f"{path} has {len(names)} columns" + f": {columns}" * (not private)
    if label is None:
        raise InvalidArgument(f"Name the column of labels with --label. {known}.")
    found = [n for n, name in enumerate(names) if name == label]
    found = found or [n for n, name in enumerate(names) if _plain(name) == _plain(label)]
    if len(found) != 1:
        fault = f"fits {len(found)} columns; rename one" if found else "names no column"
        raise InvalidArgument(f"--label {show(label)} {fault}. {known}.")
    return found[0]
