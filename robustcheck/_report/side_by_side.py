"""A comparison, as users hold it."""

import csv
import functools
import io
import math
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from robustcheck._arguments import encodable, one_of, printable
from robustcheck._files import write_text
from robustcheck._report import comparison_text, html, survey_text, text
from robustcheck._report.report import Report
from robustcheck._survey.joint import Joint
from robustcheck._survey.results import Gap

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = (
    *("task", "measurement", "rows", "columns", "at", "position"),
    *("estimator", "role", "value", "lower", "upper", "attack", "status"),
)


@dataclass(frozen=True)
class SideBySide:
    """What `compare` found. Printing it gives the comparison, and a notebook shows its page."""

    reports: Sequence[Report]

    @functools.cached_property
    def _joint(self) -> Joint:
        return Joint([report.survey for report in self.reports if report.survey])

    @property
    def ranking(self) -> tuple[str, ...]:
        """The names by their cross-validated robust loss on your data, the least first."""
        return tuple(rank.name for rank in self._joint.ranking)

    @property
    def outliers(self) -> tuple[int, ...]:
        """Where your data holds outliers: positions from 0, or the lines of its file."""
        return self._joint.surveys[0].outliers

    def to_frame(self) -> Any:
        """Return a pandas frame with a row for each cell of each measurement.

        Where there is no number, `value` is NaN and `status` says why.
        """
        import pandas as pd

        return pd.DataFrame(self._records(), columns=_COLUMNS)

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        """Return that frame as CSV, and write it to `path` if given."""
        writer = csv.writer(file := io.StringIO(), lineterminator="\n")
        writer.writerows([_COLUMNS, *([*map(_as_cell, record)] for record in self._records())])
        return _written(file.getvalue(), path)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Return the page, and write it to `path` if given."""
        return _written(html.page(self.reports), path)

    def coefficients(self) -> Any:
        """Return a frame of the fits to your data, with a row for each of its columns' names."""
        import pandas as pd

        header, labels, columns = survey_text.entries(self._joint.fits)
        return pd.DataFrame(list(zip(*columns, strict=True)), index=labels, columns=header)

    def disagreements(self) -> Any:
        """Return a frame of the rows of your data on which the fits disagree, most first."""
        import pandas as pd

        names, rows = self._joint.disputed
        cells = [(row.label, row.outlying, *row.opinions) for row in rows]
        places = [row.place for row in rows]
        return pd.DataFrame(cells, index=places, columns=["observed", "outlier", *names])

    def plot(self, measurement: str | None = None) -> "Figure":
        """Return a matplotlib figure of every measurement, or of one such as "bias"."""
        html.require("matplotlib", use="A plot")
        from robustcheck._report.survey_plots import sheet

        tables = self._joint.tables
        if measurement is not None:
            one_of("measurement", measurement, dict.fromkeys(table.key for table in tables))
            tables = [table for table in tables if table.key == measurement]
        return sheet(tables, self._joint.names)

    def _records(self) -> Iterator[tuple[Any, ...]]:
        for task, table in self._joint.groups:
            for line in table.lines:
                for tick, (value, ends, attack) in enumerate(line.cells):
                    position = table.positions[tick] if table.positions else math.nan
                    gap = isinstance(value, Gap)
                    yield (
                        *(task, table.key, table.rows, table.columns or int(position)),
                        *(table.ticks[tick], position, line.label, line.role),
                        *(math.nan if gap else value, *(ends or (math.nan, math.nan)), attack),
                        survey_text.cell(value, table.unit) if gap else "measured",
                    )

    def __str__(self) -> str:
        read = self.reports[0].data
        lines = [*text.reading(read), ""] if read else []
        lines.append(comparison_text.comparison(self._joint.surveys))
        lines += [f"{printable(r.subject)}: {text.conclusion(r)}" for r in self.reports if not r.ok]
        return encodable("\n".join(lines), sys.stdout)

    def __repr__(self) -> str:
        return f"<comparison of {', '.join(map(repr, self._joint.names))}>"

    def _repr_html_(self) -> str | None:
        return html.fragment(*self.reports)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def _as_cell(value: Any) -> Any:
    if isinstance(value, str):  # a spreadsheet would run a name that starts like a formula
        return f"'{value}" if value.startswith(tuple("=+-@\t\r")) else value
    return "" if math.isnan(value) else value


def _written(content: str, path: str | os.PathLike[str] | None) -> str:
    if path is not None:
        write_text(Path(path), content)
    return content
