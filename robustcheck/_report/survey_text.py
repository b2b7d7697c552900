"""Surveys as plain text, and the words and numbers that the HTML page shares with it."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from robustcheck._arguments import kept, printable
from robustcheck._formats.declarations import describe
from robustcheck._survey.joint import Joint
from robustcheck._survey.results import (
    UNBOUNDED,
    Cell,
    Gap,
    Line,
    OwnFit,
    Survey,
    Table,
    Trial,
    Value,
)

_WIDTH, _MOST_ENTRIES, _LONGEST_LABEL = 100, 70, 36
HOW_TO_READ = (
    "Each number under attack is the worst that our attacks reached. Others may do worse, "
    'so a number can lie beyond the "best possible", which is over all of them.'
)
INTERVALS = (
    "On a curve, an interval runs from the least to the most over the samples. "
    "Any other is a 95% interval."
)
ITSELF, FITS = "this estimator", "Fits to your data"
ROBUST_FIT = "The robust fit is the plain fit to the rows that are no outliers."
NO_CLAIM = "No claim was checked in this survey: it measures, and gives no verdict."
TO_PASTE = (
    "This declaration is observed, not promised. It passed the real checks here; paste it, "
    "and keep the claims that you mean to make."
)


class Shown(NamedTuple):
    """A cell in words."""

    value: str
    interval: str = ""
    attack: str = ""
    best: bool = False

    @property
    def in_line(self) -> str:
        return f"{self.value} ({self.interval})" if self.interval else self.value


class Row(NamedTuple):
    """A row of a table with a column for each subject. A heading has no cells."""

    label: str
    cells: Sequence[Shown] = ()


def cell(value: Value, unit: str) -> str:
    """Return a value in a few characters.

    >>> cell(0.125, "share"), cell(0.125, "error"), cell(1e9, "error")
    ('12.5%', '0.12', '>1000')
    """
    if isinstance(value, Gap):
        # Stored reports say "none", which beside 1% and 45% would read as the worst.
        return "unbroken" if value is Gap.UNBROKEN else str(value)
    if unit == "share":
        return f"{100 * value:.3g}%"
    if unit == "loss":
        return f"{value:.3g}" if value < 1e100 else "infinite"
    if abs(value) > UNBOUNDED:
        return f">{UNBOUNDED}" if value > 0 else f"<-{UNBOUNDED}"
    if unit == "bias":
        return f"{value:+.3f}"
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"


def shown(of: Cell, unit: str) -> Shown:
    """Return a cell in words. An interval whose ends read the same is left out."""
    ends = dict.fromkeys(cell(end, unit) for end in of.interval or ())
    return Shown(cell(of.value, unit), " to ".join(ends) if len(ends) > 1 else "", of.attack)


def label(line: Line, *, named: object = False) -> str:
    """Return what to call a line. Unless subjects are `named`, there is only one."""
    if line.role == "subject":
        return line.label if named else ITSELF
    return line.label if line.role == "bound" else f"{line.label} ({line.role})"


def tables(survey: Survey) -> list[Table]:
    """Return the tables, with titles that tell their sizes apart."""
    return Joint([survey]).tables


def reached(table: Table) -> bool:
    """Return whether any of a table was measured."""
    own = (line for line in table.lines if line.role == "subject")
    return any(value is not Gap.UNREACHED for line in own for value in line.values)


def entries(fits: Mapping[str, OwnFit]) -> tuple[list[str], list[str], list[list[float]]]:
    """Return the names of the fits, those of their entries, and a column for each fit."""
    found = [(name, fit.coefficients) for name, fit in fits.items() if fit.coefficients]
    if not found:
        return [], [], []
    # Only the last entry, an intercept, can be absent.
    found.append(("robust fit", max((f.robust_coefficients for f in fits.values()), key=len)))
    labels = [name for name, _ in max((pairs for _, pairs in found), key=len)]
    values = [[x for _, x in pairs] + [math.nan] * (len(labels) - len(pairs)) for _, pairs in found]
    return [name for name, _ in found], labels, values


def coefficients(fits: Mapping[str, OwnFit]) -> tuple[list[str], list[Row]]:
    """Return the header and the rows of the fits to the user's data."""
    header, labels, values = entries(fits)
    rows = [
        Row(name, [Shown("-" if math.isnan(x) else f"{x:.4g}") for x in row])
        for name, *row in zip(labels, *values, strict=True)
    ]
    rest = len(rows) - _MOST_ENTRIES
    return header, rows[:_MOST_ENTRIES] + ([Row(f"and {rest:,} more")] if rest > 0 else [])


def remarks(survey: Survey) -> list[str]:
    """Return the sentences that qualify a survey."""
    unreached = f"Not reached, in whole or in part: {', '.join(survey.unreached)}."
    return [*survey.notes, *kept({unreached: survey.unreached})]


def survey_text(survey: Survey) -> str:
    """Render a survey: its tables, the symmetries, and the declaration to paste."""
    lines = wrapped(f"Survey of {survey.subject}, on {survey.sample}")
    lines += wrapped(f"{HOW_TO_READ} {INTERVALS}")
    header, rows = coefficients({ITSELF: survey.own} if survey.own else {})
    if rows:
        lines += ["", FITS, *wrapped(ROBUST_FIT, "  "), *columns(header, rows)]
    for table in filter(reached, tables(survey)):
        lines += ["", table.title, *wrapped(table.meaning, "  "), *_table(table)]
    for heading, trials in (("Symmetries", survey.symmetries), ("Claims tried", survey.trials)):
        if any(trial.outcome != "not reached" for trial in trials):
            lines += ["", heading, *(line for trial in trials for line in _trial(trial))]
    for remark in remarks(survey):
        lines += ["", *wrapped(remark)]
    lines += ["", NO_CLAIM]
    if survey.declaration is not None:
        # Not indented and not wrapped, so that it can be pasted.
        lines += [*wrapped(TO_PASTE), "", *map(printable, survey.declaration.split("\n"))]
    return "\n".join(lines)


def _table(table: Table) -> list[str]:
    """Return a table's cells, with the subject's intervals and attacks."""
    own, *others = ([shown(each, table.unit) for each in line.cells] for line in table.lines)
    others = [[Shown(each.value) for each in cells] for cells in others]
    attacks: dict[str, list[str]] = {}
    for tick, each in zip(table.ticks, own, strict=True):
        attacks.setdefault(each.attack, []).append(tick)
    named = [f"{attack} ({', '.join(ticks)})" for attack, ticks in attacks.items() if attack]
    if not table.positions:  # named ticks are long, and read better down the side
        rows = [Row(f"  {t}", cells) for t, *cells in zip(table.ticks, own, *others, strict=True)]
        return columns([ITSELF, *(line.label for line in table.lines[1:])], rows, f"  {table.axis}")
    rows = [Row(f"  {ITSELF}", [Shown(each.value) for each in own])]
    if any(each.interval for each in own):
        for side, word in enumerate(("least", "most")):
            ends = [
                each.interval[side] if each.interval else each.value
                for each in table.lines[0].cells
            ]
            rows.append(Row(f"    {word}", [Shown(cell(end, table.unit)) for end in ends]))
    rows += [
        Row(f"  {label(ln)}", cells) for ln, cells in zip(table.lines[1:], others, strict=True)
    ]
    lines = columns(table.ticks, rows, f"  {table.axis}")
    return lines + (wrapped(f"Attacks: {'; '.join(named)}", "    ") if named else [])


def _trial(trial: Trial) -> list[str]:
    start = f"  {trial.outcome:<12}{describe(trial.claim):<27} "
    if not trial.detail:
        return [start.rstrip()]
    return textwrap.wrap(
        printable(trial.detail), _WIDTH, initial_indent=start, subsequent_indent=" " * 42
    )


def wrapped(text: str, indent: str = "") -> list[str]:
    """Return `text` as lines that fit a terminal."""
    return textwrap.wrap(printable(text), _WIDTH, initial_indent=indent, subsequent_indent=indent)


def columns(header: Sequence[str], rows: Sequence[Row], corner: str = "") -> list[str]:
    """Line up the rows, with each attack under its value. Too many columns continue below."""
    longest = max((len(each.in_line) for row in rows for each in row.cells), default=0)
    stacked = not corner and _LONGEST_LABEL + len(header) * (longest + 2) > _WIDTH
    body = [[corner, *header]] if rows else []
    for name, cells in rows:
        body.append([printable(name), *(each.value if stacked else each.in_line for each in cells)])
        below = [[each.interval if stacked else "" for each in cells], [e.attack for e in cells]]
        body += [["", *texts] for texts in below if any(texts)]
    if not (full := [row for row in body if row[1:]]):
        return []
    first, *widths = (max(5, *map(len, column)) + 2 for column in zip(*full, strict=True))
    first, lines, start = min(first, _LONGEST_LABEL), [], 0
    while start < len(widths):
        end = start + 1
        while end < len(widths) and first + sum(widths[start : end + 1]) <= _WIDTH:
            end += 1
        lines += [""] if start else []
        for name, *texts in body:
            if texts and len(name) + 2 > first:  # too long to share a line
                lines += wrapped(name, "  ")
                name = ""
            part = "".join(map(str.rjust, texts[start:end], widths[start:end]))
            if name or part.strip():
                lines.append((f"  {name}".ljust(first) + part).rstrip() if texts else name)
        start = end
    return lines
