"""The part of a counterexample's table that a report has room for."""

from dataclasses import dataclass

import numpy as np

from robustcheck._arguments import count, kept
from robustcheck._cases.case import Case, given_sample, is_weighted
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import masses, points

_MOST_ROWS, _MOST_COLUMNS = 16, 6
_SOME_CLEAN_ROWS, _SOME_COLUMNS = 4, 3


@dataclass(frozen=True)
class Excerpt:
    """Some rows and columns of what the estimator was given, and what each cell was before."""

    header: list[str]
    rows: list[int]
    given: Array
    clean: Array
    changed: list[bool]  # for each row, in any column at all
    left_out: str  # empty if this is the whole table


def excerpt(case: Case, most_rows: int, most_columns: int, *, clean_rows: int) -> Excerpt:
    """Return the whole table if it fits. Else the rows and columns that moved most come first."""
    sample, clean = case.sample, points(case.clean)
    given = points(given_sample(case))
    header = [f"x{column}" for column in range(sample.dim)] + kept({"y": sample.y is not None})
    if is_weighted(case):
        header.append("weight")
        given, clean = (np.column_stack([each, masses(sample)]) for each in (given, clean))
    with np.errstate(all="ignore"):
        moves = np.nan_to_num(np.abs(given - clean), nan=np.inf)
    changed = (given != clean).any(axis=1)
    changed[list(case.replaced)] = True
    rows = np.arange(sample.rows)
    if sample.rows > most_rows:
        others = rows[~changed][:clean_rows]
        furthest = np.argsort(-moves.max(axis=1)[changed], kind="stable")
        rows = np.sort([*rows[changed][furthest][: most_rows - len(others)], *others])
    features = np.argsort(-moves.max(axis=0)[: sample.dim], kind="stable")[:most_columns]
    columns = [*sorted(features), *range(sample.dim, len(header))]
    unseen = int(changed.sum() - changed[rows].sum())
    more = {
        count(sample.rows - len(rows), "more row")
        + (f" ({unseen:,} changed)" if unseen else ""): sample.rows > len(rows),
        count(sample.dim - len(features), "more column"): sample.dim > len(features),
    }
    part = np.ix_(rows, columns)
    return Excerpt(
        [header[column] for column in columns],
        rows.tolist(),
        given[part],
        clean[part],
        changed[rows].tolist(),
        " and ".join(kept(more)),
    )


def data_lines(case: Case) -> list[str]:
    """Return the table as text. Where some is left out, each row has its number."""
    columns = _MOST_COLUMNS if case.sample.dim <= _MOST_COLUMNS else _SOME_COLUMNS
    part = excerpt(case, _MOST_ROWS, columns, clean_rows=_SOME_CLEAN_ROWS)
    cells = [part.header, *([f"{value:.10g}" for value in row] for row in part.given)]
    if part.left_out:
        cells = [[str(n), *row] for n, row in zip(["row", *part.rows], cells, strict=True)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.rjust, row, widths)) for row in cells]
    measured = len(part.header) - is_weighted(case)
    for row in np.flatnonzero(part.changed):
        before = ", ".join(f"{value:.10g}" for value in part.clean[row, :measured])
        lines[row + 1] += f"  <- was {before}"
    return lines + kept({f"and {part.left_out}": part.left_out})
