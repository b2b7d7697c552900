"""Several surveys put together: their tables, a ranking, and the rows on which they disagree."""

import functools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from robustcheck._arguments import kept
from robustcheck._survey.points import TAIL
from robustcheck._survey.results import UNBOUNDED, Cell, Gap, Line, OwnFit, Survey, Table


class Rank(NamedTuple):
    """A subject's cross-validated loss, and whether chance explains its gap to the least."""

    name: str
    loss: float
    near_the_best: bool


class Disputed(NamedTuple):
    """A row of the user's data, and what each subject says of it."""

    place: int
    label: float | None
    outlying: bool
    opinions: tuple[float, ...]


@dataclass(frozen=True)
class Joint:
    """Surveys side by side."""

    surveys: Sequence[Survey]

    @functools.cached_property
    def names(self) -> list[str]:
        """A name for each subject, without its module unless that tells two apart."""
        whole = [survey.subject for survey in self.surveys]
        short = [_without_module(name) for name in whole]
        names = short if len(set(short)) == len(set(whole)) else whole
        if max(Counter(names).values(), default=1) == 1:
            return names
        return [f"{name} #{number}" for number, name in enumerate(names, 1)]

    @functools.cached_property
    def groups(self) -> list[tuple[str, Table]]:
        """Each measurement with its task. It has a line for every subject that took it alike."""
        found: dict[tuple[str, object], list[tuple[str, Table]]] = {}
        for name, survey in zip(self.names, self.surveys, strict=True):
            for table in survey.tables:
                key = table.key, table.meaning, table.rows, table.columns
                found.setdefault((survey.task, key), []).append((name, table))
        tables = [(task, _joined(each)) for (task, _), each in found.items()]
        order = list(dict.fromkeys((task, table.key) for task, table in tables))
        return sorted(tables, key=lambda each: order.index((each[0], each[1].key)))

    @functools.cached_property
    def tables(self) -> list[Table]:
        """Those tables, with titles that tell them apart."""
        mixed = len({survey.task for survey in self.surveys}) > 1
        counts = Counter((task, table.key) for task, table in self.groups)
        tables = []
        for task, table in self.groups:
            size = f"{table.rows:,} x {table.columns}" if table.columns else f"{table.rows:,} rows"
            extras = kept({task: mixed, size: counts[task, table.key] > 1})
            title = f"{table.title} ({', '.join(extras)})" if extras else table.title
            tables.append(replace(table, title=title))
        return tables

    @functools.cached_property
    def fits(self) -> dict[str, OwnFit]:
        """The fits to the user's data that can be compared, by name."""
        if len({survey.task for survey in self.surveys}) > 1:
            return {}
        return {n: s.own for n, s in zip(self.names, self.surveys, strict=True) if s.own}

    @functools.cached_property
    def ranking(self) -> list[Rank]:
        """The subjects by their cross-validated loss, the least first."""
        tables = [table for table in self.tables if table.key == "held-out"]
        lines = max((table.lines for table in tables), key=len, default=())
        losses = {
            line.label: loss
            for line in lines
            if line.role == "subject" and line.label in self.fits
            if not isinstance(loss := line.values[0], Gap) and self.fits[line.label].resampled
        }
        order = sorted(losses, key=losses.__getitem__)

        def near(name: str) -> bool:
            # On the same resamples, a hard row counts against both alike.
            gaps = np.subtract(self.fits[name].resampled, self.fits[order[0]].resampled)
            return bool(np.quantile(gaps, TAIL) <= 1e-9 * abs(losses[name]))

        return [Rank(name, losses[name], near(name)) for name in order]

    @functools.cached_property
    def disputed(self) -> tuple[list[str], list[Disputed]]:
        """The subjects that saw the same rows, and those that they disagree on, most first."""
        seen = Counter(fit.places for fit in self.fits.values() if fit.places).most_common(1)
        fits = {name: fit for name, fit in self.fits.items() if seen and fit.places == seen[0][0]}
        if len(fits) < 2:
            return [], []
        first, opinions = next(iter(fits.values())), np.array([f.opinions for f in fits.values()])
        with np.errstate(invalid="ignore"):
            spans = np.ptp(opinions, axis=0)
        return list(fits), [
            Disputed(
                first.places[row],
                first.labels[row] if first.labels else None,
                first.outlying[row],
                tuple(opinions[:, row].tolist()),
            )
            for row in np.argsort(-spans, kind="stable")
            if spans[row] > first.gap
        ]


def best(table: Table, tick: int) -> set[str]:
    """Return the subjects with the best value at a tick, unless none is worse."""
    if table.better == "nearer 0":  # among consistent estimators, that is all chance
        return set()

    def badness(value: float | Gap) -> float:
        if isinstance(value, Gap):
            return -math.inf if value is Gap.UNBROKEN else math.nan
        size = value if table.unit == "loss" else min(value, UNBOUNDED)
        return float(f"{-size if table.better == 'higher' else size:.3g}")

    scores = {ln.label: badness(ln.values[tick]) for ln in table.lines if ln.role == "subject"}
    scores = {name: score for name, score in scores.items() if not math.isnan(score)}
    winners = {name for name, score in scores.items() if score == min(scores.values())}
    return winners if len(winners) < len(scores) else set()


def _without_module(name: str) -> str:
    module, _, rest = name.partition(":")
    return rest if rest and all(part.isidentifier() for part in module.split(".")) else name


def _joined(tables: list[tuple[str, Table]]) -> Table:
    """Join the lines of like tables. Their ticks differ where the subjects' domains do."""
    first = tables[0][1]
    places = {t: p for _, each in tables for t, p in zip(each.ticks, each.positions, strict=False)}
    named = dict.fromkeys(tick for _, each in tables for tick in each.ticks)
    ticks = tuple(sorted(named, key=lambda tick: places.get(tick, 0)))
    cells: dict[tuple[str, str], dict[str, Cell]] = {}
    for name, table in tables:
        for line in table.lines:
            known = cells.setdefault(
                (line.role, name if line.role == "subject" else line.label), {}
            )
            for tick, cell in zip(table.ticks, line.cells, strict=True):
                if tick not in known or isinstance(known[tick].value, Gap):
                    known[tick] = cell
    lines = [
        Line(role, label, tuple(known.get(tick, Cell(Gap.OUTSIDE)) for tick in ticks))
        for (role, label), known in sorted(cells.items(), key=lambda each: each[0][0] != "subject")
    ]
    headline = min(ticks.index(each.ticks[each.headline]) for _, each in tables)
    positions = tuple(places[tick] for tick in ticks if tick in places)
    return replace(first, ticks=ticks, positions=positions, headline=headline, lines=tuple(lines))
