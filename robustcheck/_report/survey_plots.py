"""The pictures of a survey's tables, with every subject in each."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, PercentFormatter
from matplotlib.transforms import offset_copy

from robustcheck._arguments import printable
from robustcheck._measures.arithmetic import Array
from robustcheck._report.plots import data_url, own_figure
from robustcheck._survey.results import UNBOUNDED, Gap, Line, Table

# They stay apart in colour-blind vision, and the markers in print. The page's key uses both.
_COLOURS = ("#1f5fbf", "#d55e00", "#009e73", "#b5569b", "#c99700", "#3aa7d9", "#7a4b1e")
_MARKERS = {"o": "●", "s": "■", "D": "◆", "v": "▼", "P": "✚", "X": "✖"}
_BASELINES = {
    "naive": ("#9aa3b0", "o", "○"),
    "reference": ("#374151", "s", "□"),
    "bound": ("#6b7280", "", "╌"),
}


def look(line: Line, names: Sequence[str]) -> tuple[str, str, str]:
    """Return a line's colour, its marker, and that marker as a character."""
    if line.role != "subject":
        return _BASELINES[line.role]
    place = names.index(line.label) if line.label in names else 0
    return _COLOURS[place % len(_COLOURS)], *list(_MARKERS.items())[place % len(_MARKERS)]


def picture(table: Table, names: Sequence[str]) -> str:
    """Return a table as a data URL. No text from a user goes into it."""
    with own_figure(4.8, _height(table)) as figure:
        _draw(figure.subplots(), table, names)
        return data_url(figure)


def sheet(tables: Sequence[Table], names: Sequence[str]) -> Figure:
    """Return one figure with a panel for each table, and a legend."""
    across = min(len(tables), 2)
    down, height = (
        math.ceil(len(tables) / across),
        0.3 + float(np.mean([max(_height(each), 2.2) for each in tables])),
    )
    lines = {(line.role, line.label): line for table in tables for line in table.lines}
    with own_figure(4.8 * across, height * down + 0.2 * len(lines) / across) as figure:
        for number, table in enumerate(tables, 1):
            _draw(axes := figure.add_subplot(down, across, number), table, names)
            axes.set_title(table.title, pad=8)
        # One look stands for each table's own reference.
        key: dict[tuple[str, str], list[Line]] = {}
        for (role, label), line in lines.items():
            key.setdefault((role, label if role == "subject" else ""), []).append(line)
        handles = [Line2D([], [], **_style(alike[0], names)) for alike in key.values()]
        words = [" or ".join(printable(line.label) for line in alike) for alike in key.values()]
        legend = figure.legend(
            handles, [""] * len(words), loc="outside lower center", ncols=2 * across
        )
        for text, name in zip(legend.get_texts(), words, strict=True):
            text.set(text=name, parse_math=False)
        return figure


def _height(table: Table) -> float:
    if table.positions:
        return 2.4
    return min(6, 0.75 + len(table.ticks) * (0.1 + 0.1 * len(table.lines)))


def _style(line: Line, names: Sequence[str]) -> dict[str, Any]:
    colour, marker, _ = look(line, names)
    if line.role == "subject":
        return {"color": colour, "marker": marker, "ms": 4.5, "lw": 1.8, "zorder": 3}
    dashes = "--" if line.role == "bound" else "-"
    return {"color": colour, "marker": marker, "ms": 4, "mfc": "white", "lw": 1, "ls": dashes}


def _numbers(table: Table) -> Array:
    """Return the value and the ends of its interval, by line and tick. A gap is NaN."""
    return np.array(
        [
            [
                [math.nan] * 3 if isinstance(value, Gap) else [value, *(ends or (value, value))]
                for value, ends, _ in line.cells
            ]
            for line in table.lines
        ]
    )


def _draw(axes: Axes, table: Table, names: Sequence[str]) -> None:
    (_curves if table.positions else _rows)(axes, table, names)


def _curves(axes: Axes, table: Table, names: Sequence[str]) -> None:
    """A triangle at the top marks a value that is off the chart."""
    x, numbers = np.array(table.positions), _numbers(table)
    highest = float(numbers[numbers <= UNBOUNDED].max(initial=0)) or 1.0
    floor, logarithmic = float(table.unit == "factor"), highest > 8
    top = highest * 2 if logarithmic else floor + max(highest - floor, 0.05) * 1.25
    if logarithmic:
        axes.set_yscale("symlog", linthresh=1, linscale=0.7)
    if table.key in ("dimension", "sensitivity"):
        axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(x, table.ticks)
    axes.plot(x, np.full(len(x), floor), alpha=0)
    axes.set_xlim(axes.get_xlim())  # the shifted lines must have no say in that
    for order, (line, (y, least, most)) in enumerate(
        zip(table.lines, numbers.transpose(0, 2, 1), strict=True)
    ):
        # Each is a little to the side of the last, so that none hides another.
        aside = (order - (len(table.lines) - 2) / 2) * min(3, 16 / len(table.lines))
        aside *= line.role != "bound"
        shifted = offset_copy(axes.transData, axes.figure, aside, units="points")  # type: ignore[arg-type]
        style, far = _style(line, names), y > UNBOUNDED
        plain = {"color": style["color"], "transform": shifted, "clip_on": False}
        plain["in_layout"] = False
        axes.plot(x, np.where(far, np.nan, y), **style | plain)
        axes.plot(x, np.where(far, top, y), ":", lw=1, **plain)
        axes.plot(x[far], [top] * far.sum(), "^", ms=6, **plain)
        for place, low, high in zip(x, least, most, strict=True):
            if low < high and low <= UNBOUNDED:
                axes.plot([place] * 2, [low, min(high, top)], lw=1, alpha=0.7, **plain)
    digits = FuncFormatter(lambda value, _: f"{value:g}")
    axes.yaxis.set_major_formatter(PercentFormatter(1) if table.unit == "share" else digits)
    axes.set_ylim(floor - (top - floor) / 50 * (not logarithmic), top)
    axes.set(xlabel=table.axis, ylabel="error" if table.unit == "share" else table.unit)


def _rows(axes: Axes, table: Table, names: Sequence[str]) -> None:
    """Draw named ticks down the side. A triangle at the right is unbroken, or off the chart."""
    numbers, bars = _numbers(table), table.key == "breakdown"
    seen = numbers[abs(numbers) <= (1e100 if table.unit == "loss" else UNBOUNDED)]
    low, high = float(seen.min(initial=0)), float(seen.max(initial=0))
    start, end = low - (high - low) / 10 * (low < 0), high + ((high - low) / 10 or 1)
    if table.unit == "bias":
        start, end = -(reach := 1.1 * max(-low, high, 0.02)), reach
        axes.axvline(0, color=_BASELINES["bound"][0], ls="--", lw=1)
    end = max(high, 0.5) if bars else end
    drawn = [line for line in table.lines if line.role != "bound"]
    for order, (line, cells) in enumerate(zip(table.lines, numbers, strict=True)):
        style: dict[str, Any] = _style(line, names) | {"clip_on": False, "in_layout": False}
        for tick, (value, least, most) in enumerate(cells.clip(start, end)):
            place = tick + 0.8 * ((order + 0.5) / len(drawn) - 0.5)
            if line.role == "bound":
                axes.plot([value] * 2, [tick - 0.45, tick + 0.45], **style)
                continue
            off = line.values[tick] is Gap.UNBROKEN or cells[tick, 0] > end
            value = end if off else value
            (span,) = axes.plot([0, value] if bars else [least, most], [place] * 2, **style)
            span.set_marker("")
            (dot,) = axes.plot(value, place, **style)
            if off:
                dot.set(marker=">", markersize=6)
    axes.set_yticks(range(len(table.ticks)), table.ticks)
    axes.set(xlim=(start, end), ylim=(len(table.ticks) - 0.5, -0.5))
    words = {"breakdown": "rows replaced", "efficiency": "efficiency"}
    axes.set_xlabel(words.get(table.key, "error" if table.unit == "share" else table.unit))
    axes.grid(axis="y", visible=False)
    if table.unit == "share":
        axes.xaxis.set_major_formatter(PercentFormatter(1))
