"""Reads the user's clean sample from a file."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from robustcheck._arguments import InvalidArgument, count, flag, one_of, show
from robustcheck._cases.cells import Cells, is_missing
from robustcheck._cases.own_data import Reading, Table, shortened
from robustcheck._formats.tables.columns import (
    counts_up,
    footer,
    is_unnamed,
    listed,
    position,
    why_no_feature,
)
from robustcheck._formats.tables.files import open_table
from robustcheck._formats.tables.layout import Hints, plain
from robustcheck._formats.tables.text import Parsed, parse_text
from robustcheck._measures.sample import Sample
from robustcheck._tasks.base import TASKS


def read_data(
    path: str | os.PathLike[str],
    *,
    task: str,
    label: str | int | None = None,
    columns: str | Iterable[str | int] | None = None,
    missing: str = "refuse",
    header: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    private: bool = False,
) -> Sample:
    """Return the table in a file as a sample for `task`. Printing it says what was read.

    The file is text (also as .gz, .bz2 or .xz), .xlsx, .parquet or .npy. Each keyword is the flag
    of the same name in `robustcheck audit --data`.

    Parameters
    ----------
    label
        The column that holds y. Columns without names are numbered from 0.
    columns
        The features, as a list or with commas between them. By default, all columns but those of
        names, dates, identifiers and row numbers.
    missing
        "refuse", or "drop" to leave out the rows that lack a value in a column that is used.
    header, decimal, sheet
        Whether there is a header, the decimal mark, and the worksheet. They are needed only where
        the file leaves them open, and the error then says so.
    private
        Quote no value in any message.
    """
    if not isinstance(path, str | os.PathLike):
        raise InvalidArgument(f"path is a {type(path).__name__}; pass the name of a file.")
    source, kind = str(path), TASKS.named(task).labels
    if label is not None and kind == "none":
        raise InvalidArgument(f"task={task!r} takes no labels; leave out --label.")
    one_of("missing", missing, ("refuse", "drop"))
    asked = _asked(columns)
    hints = Hints(
        frozenset(map(plain, [*(asked or ()), *([] if label is None else [label])])),
        None if header is None else flag("header", header),
        None if decimal is None else one_of("decimal", decimal, ".,"),
        flag("private", private),
    )
    content = open_table(Path(path), sheet)
    text = isinstance(content, str)
    parsed = parse_text(source, content, hints) if text else Parsed(content)
    frame, names = parsed.frame, list(parsed.frame)
    ways_out = "fill it, or pass --missing drop", "choose other features with --columns"
    cells = Cells(source, private, "line" if text else "row", parsed.decimal, *ways_out)
    if kind != "none" and label is None:
        raise InvalidArgument(
            f"Name the column of labels with --label. {listed(source, names, private)}."
        )
    y = [] if label is None else [position(source, "--label", label, names, private)]
    features, left_out = _features(frame, asked, y, cells)
    notes = {"above the table": parsed.skipped}
    if text and (last := footer(frame, [*features, *y], cells)):
        frame, notes["a total or a note"] = frame.drop(index=last), tuple(last)
        features, left_out = _features(frame, asked, y, cells)
    if private and not hints.wanted:  # nothing shows that the header is no row of data
        frame = frame.set_axis(names := list(range(len(names))), axis=1)
    if missing == "drop":
        gaps = np.any([is_missing(frame.iloc[:, n]) for n in [*features, *y]], axis=0)
        if gaps.all():
            raise InvalidArgument(f"Every row of {source} lacks a value; choose fewer --columns.")
        frame, notes["a missing value"] = frame[~gaps], tuple(frame.index[gaps].tolist())
    X = cells.features(frame.iloc[:, features])
    skipped = [f"column {show(names[n] or n)} ({why})" for n, why in left_out.items()]
    for why, rows in notes.items():
        where = shortened(list(map(str, rows)), 8)
        skipped += [f"{count(len(rows), cells.row)} ({why}: {where})"] if rows else []
    first = show(names[features[0]])
    counter = asked is None and len(features) > 1 and len(X) > 5 and counts_up(X[:, 0])
    reading = Reading(
        source=source,
        rows=len(X),
        features=tuple(str(names[n]) for n in features),
        label=str(names[y[0]]) if y else None,
        left_out=tuple(skipped),
        caution=f"{first} counts up like row numbers; --columns leaves it out" if counter else None,
    )
    labels = cells.labels(frame.iloc[:, y[0]], kind) if y else None
    return Table(X, labels, reading, cells.row, frame.index.to_numpy())


def _asked(columns: Any) -> list[Any] | None:
    if columns is None:
        return None
    if isinstance(columns, str):
        columns = [name.strip() for name in columns.split(",") if name.strip()]
    if not isinstance(columns, Iterable) or not (asked := list(columns)):
        raise InvalidArgument(f"columns={show(columns)} names no column; pass a list of names.")
    return asked


def _features(
    frame: Any, asked: list[Any] | None, label: list[int], cells: Cells
) -> tuple[list[int], dict[int, str]]:
    """Return the positions of the features, and the reason for each column that is left out."""
    names, source = list(frame), cells.source
    others = [n for n in range(len(names)) if n not in label]
    if asked is not None:
        chosen = _chosen(source, asked, names, cells.private)
        if len({*chosen, *label}) < len(chosen) + len(label):
            raise InvalidArgument(
                f"--columns {show(asked)} repeats a column or the label; drop it."
            )
        return chosen, {n: "not in --columns" for n in others if n not in chosen and names[n] != ""}
    if not any(isinstance(name, str) for name in names) and set(frame.dtypes) == {np.dtype(float)}:
        empty = frame.isna().all().to_numpy()  # a gradient has a million columns
        reasons = {n: "empty" if empty[n] else None for n in others}
    else:
        leading = range(next((n for n, name in enumerate(names) if not is_unnamed(name)), 0))
        reasons = {n: why_no_feature(frame.iloc[:, n], cells, leading=n in leading) for n in others}
    features = [n for n in others if reasons[n] is None]
    if not features:
        raise InvalidArgument(
            f"{source} has 0 feature columns of numbers; name them with --columns. "
            f"{listed(source, names, cells.private)}."
        )
    for n in features:
        if names[n] == "":
            raise InvalidArgument(
                f"{source}: column {n}, counting from 0, has no name in the header. Name it, or "
                "choose the features with --columns."
            )
    unseen = {n for n in others if reasons[n] == "empty" and (names[n] == "" or names[n] == n)}
    return features, {n: why for n, why in reasons.items() if why and n not in unseen}


def _chosen(source: str, asked: list[Any], names: list[Any], private: bool) -> list[int]:
    """Find the columns asked for. A name that holds a comma reaches us in pieces."""
    known, found, start = set(map(plain, names)), [], 0
    while start < len(asked):
        joined = {
            end: name
            for end in range(start + 2, min(start + 4, len(asked)) + 1)
            for comma in (",", ", ")
            if plain(name := comma.join(map(str, asked[start:end]))) in known
        }
        end = max(joined, default=start + 1)
        found.append(position(source, "--columns", joined.get(end, asked[start]), names, private))
        start = end
    return found
