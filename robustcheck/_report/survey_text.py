"""Surveys as plain text, and the words and numbers that the HTML page shares with it."""

import textwrap
from collections.abc import Sequence

from robustcheck._arguments import kept, printable
from robustcheck._formats.declarations import describe
from robustcheck._survey.results import UNBOUNDED, Gap, Survey, Table, Trial, Value

_WIDTH = 100
HOW_TO_READ = (
    "Each number is the worst over our attacks on one sample. Other attacks may do worse, "
    'so a number can lie beyond the "best possible", which is over all of them.'
)
NO_CLAIM = "No claim was checked in this survey: it measures, and gives no verdict."
TO_PASTE = (
    "This declaration is observed, not promised. It passed the real checks here; paste it, "
    "and keep the claims that you mean to make."
)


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
    if value > UNBOUNDED:
        return f">{UNBOUNDED}"
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"


def grid(table: Table) -> list[list[str]]:
    """Return a table's cells as text, with its header first."""
    labels = {"subject": "this estimator", "naive": "{} (naive)", "reference": "{} (reference)"}
    return [[table.axis, *table.ticks]] + [
        [
            labels.get(line.role, "{}").format(line.label),
            *(cell(v, table.unit) for v in line.values),
        ]
        for line in table.lines
    ]


def reached(table: Table) -> bool:
    """Return whether any of a table was measured."""
    return any(value is not Gap.UNREACHED for value in table.lines[0].values)


def remarks(survey: Survey) -> list[str]:
    """Return the sentences that qualify a survey."""
    unreached = f"Not reached, in whole or in part: {', '.join(survey.unreached)}."
    return [*survey.notes, *kept({unreached: survey.unreached})]


def survey_text(survey: Survey) -> str:
    """Render a survey: its tables, the symmetries, and the declaration to paste."""
    lines = _wrapped(f"Survey of {survey.subject}, on {survey.sample}") + _wrapped(HOW_TO_READ)
    for table in filter(reached, survey.tables):
        rows = grid(table)
        if not table.positions:  # named ticks are long, and read better down the side
            rows = [list(column) for column in zip(*rows, strict=True)]
            rows[0][2:4] = (line.label for line in table.lines[1:3])
        lines += ["", table.title, *_wrapped(table.meaning, "  "), *_aligned(rows, "    ")]
    for heading, trials in (("Symmetries", survey.symmetries), ("Claims tried", survey.trials)):
        if any(trial.outcome != "not reached" for trial in trials):
            lines += ["", heading, *(line for trial in trials for line in _trial(trial))]
    for remark in remarks(survey):
        lines += ["", *_wrapped(remark)]
    lines += ["", NO_CLAIM]
    if survey.declaration is not None:
        # Not indented and not wrapped, so that it can be pasted.
        lines += [*_wrapped(TO_PASTE), "", *map(printable, survey.declaration.split("\n"))]
    return "\n".join(lines)


def _trial(trial: Trial) -> list[str]:
    start = f"  {trial.outcome:<12}{describe(trial.claim):<27} "
    if not trial.detail:
        return [start.rstrip()]
    return textwrap.wrap(
        printable(trial.detail), _WIDTH, initial_indent=start, subsequent_indent=" " * 42
    )


def comparison_grid(surveys: Sequence[Survey]) -> list[list[str]]:
    """Return a label and one cell for each survey. A heading is a row with no cells."""
    sections: dict[str, dict[str, list[str]]] = {}

    def put(heading: str, label: str, column: int, text: str) -> None:
        sections.setdefault(heading, {}).setdefault(label, ["-"] * len(surveys))[column] = text

    mixed = len({survey.task for survey in surveys}) > 1
    for column, survey in enumerate(surveys):
        for table in survey.tables:
            heading = f"{table.title} ({survey.task})" if mixed else table.title
            for index in [table.headline] if table.positions else range(len(table.ticks)):
                label = (f"{table.axis}: " if table.positions else "") + table.ticks[index]
                put(heading, label, column, cell(table.lines[0].values[index], table.unit))
    for column, survey in enumerate(surveys):
        for trial in survey.symmetries:
            put("Symmetries", describe(trial.claim), column, trial.outcome)
    rows = []
    for heading, section in sections.items():
        rows += [[heading], *([label, *cells] for label, cells in section.items())]
    return rows


def comparison(surveys: Sequence[Survey]) -> str:
    """Render several surveys as one table, which continues below if it is too wide."""
    lines = ["Comparison"]
    for number, survey in enumerate(surveys, 1):
        lines += _wrapped(f"[{number}] {survey.subject}", "  ")
    body = [["", *(f"[{n + 1}]" for n in range(len(surveys)))], *comparison_grid(surveys)]
    labels = max(len(row[0]) for row in body if row[1:]) + 2
    column = max(len(text) for row in body for text in row[1:]) + 2
    across = (_WIDTH - labels) // column
    for start in range(1, len(surveys) + 1, across):
        lines.append("")
        for label, *cells in body:
            shown = "".join(text.rjust(column) for text in cells[start - 1 : start - 1 + across])
            lines.append(f"  {label}".ljust(labels) + shown if cells else label)
    return "\n".join([*lines, "", NO_CLAIM])


def _wrapped(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(printable(text), _WIDTH, initial_indent=indent, subsequent_indent=indent)


def _aligned(rows: list[list[str]], indent: str) -> list[str]:
    """Line the cells up, and shorten the gaps' words if that is the only way to fit."""
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    widths = [max(width, 5) + 2 for width in others]
    short = [
        [label, *("-" if text in tuple(Gap) else text for text in rest)] for label, *rest in rows
    ]
    if len(indent) + first + sum(widths) > _WIDTH and short != rows:
        return _aligned(short, indent)
    return [indent + row[0].ljust(first) + "".join(map(str.rjust, row[1:], widths)) for row in rows]
