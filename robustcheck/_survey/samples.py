"""The clean samples of the measurements."""

import functools

import numpy as np

from robustcheck._arguments import InvalidArgument, count
from robustcheck._cases import own_data
from robustcheck._cases.case import Case
from robustcheck._cases.clean import in_general_position
from robustcheck._cases.normal import normal_sample
from robustcheck._cases.recipes import generator
from robustcheck._engine.options import Options
from robustcheck._measures.sample import Sample, take
from robustcheck._subjects.subject import Subject, task_of
from robustcheck._survey.design import Design
from robustcheck._survey.outliers import MOST_COLUMNS, has_room, outlying_rows

_ROWS = 100


class Samples:
    """Draws from the user's data without its outliers, or else from the normal law."""

    def __init__(self, subject: Subject, options: Options, design: Design) -> None:
        self.task, self.options, self.design = task_of(subject), options, design
        self.domain = design.shapes(subject.domain)
        self.data: Sample | None = None
        self.notes: list[str] = []
        if options.data is not None:
            self._take(options.data)
        if self.data is None:
            rows, dim = self.rows(_ROWS), max(self.domain.min_dim, min(2, self.domain.max_dim or 2))
        else:
            rows, dim = min(self.rows(max(_ROWS, 5 * self.data.dim)), self.data.rows), self.data.dim
        self.shapes = list(dict.fromkeys((n, d or dim) for n, d in design.sizes)) or [(rows, dim)]
        for shape in self.shapes:
            self._require(*shape)

    def _take(self, data: Sample) -> None:
        self.outlying = outlying_rows(data, self.task.labels) & (not self.design.keep_outliers)
        clean = take(data, np.flatnonzero(~self.outlying)) if self.outlying.any() else data
        if not has_room(min(clean.rows, self.rows(clean.rows)), clean.dim):
            self.notes.append(
                f"The attacks use normal data, as yours has over {MOST_COLUMNS} columns "
                "or too few rows for its columns."
            )
            return
        self.data = clean
        if clean is not data:
            self.notes.append(
                f"Your data holds {count(data.rows - clean.rows, 'outlier')}. The attacks start "
                f"from the other {clean.rows:,} rows, and errors are measured from the fit to "
                "those. If such rows are a long tail that belongs to the data, pass "
                "keep_outliers=True or --keep-outliers."
            )

    def _require(self, rows: int, dim: int) -> None:
        if not self.design.sizes:
            return
        if self.data is not None and (rows > self.data.rows or dim != self.data.dim):
            raise InvalidArgument(
                f"sizes has {rows:,} x {dim}, but the data has {self.data.rows:,} clean rows of "
                f"{count(self.data.dim, 'column')}; pass rows alone, and no more than that."
            )
        if dim < self.task._columns[0] or not has_room(rows, dim):
            raise InvalidArgument(
                f"sizes has {rows:,} x {dim}; pass at least {self.task._columns[0]} columns for "
                f"task={self.task.name!r}, and 2 x columns + 6 rows."
            )

    @functools.cached_property
    def base(self) -> Case:
        """The first sample of the first size."""
        return self.drawn(*self.shapes[0])[0]

    @property
    def words(self) -> str:
        rows, dim = self.shapes[0]
        origin = "normal data" if self.data is None else "your data"
        return f"{rows:,} rows and {count(dim, 'column')} of {origin}"

    def rng(self, *keys: int | str) -> np.random.Generator:
        return generator(self.options.seed, "survey", *keys)

    def rows(self, wanted: int) -> int:
        """Return the nearest number of rows in the domain."""
        # With fewer than 4 there is nothing to measure, and every cell will say so.
        return max(4, self.domain.min_rows, min(wanted, self.domain.max_rows or wanted))

    def case(self, clean: Sample, *keys: int) -> Case:
        seed = int(self.rng("fit", *keys).integers(2**31))
        return Case(task=self.task, clean=clean, sample=clean, seed=seed)

    def drawn(self, rows: int, dim: int, *, normal: bool = False) -> list[Case]:
        """Return a sample for each repeat."""
        cases = []
        for keys in [(), *((repeat,) for repeat in range(1, self.design.repeats))]:
            if normal or self.data is None:
                clean = normal_sample(self.task, rows, dim, self.rng(rows, dim, *keys))
            else:
                clean = self.own(rows, *keys)
            cases.append(self.case(clean, *keys))
        return cases

    def own(self, rows: int, *repeat: int) -> Sample:
        """Return some of the user's rows. A repeat draws with replacement, as a bootstrap."""
        assert self.data is not None
        rng = self.rng(rows, *repeat)
        if repeat:
            sample = take(self.data, rng.integers(self.data.rows, size=rows))
        else:
            sample = own_data.subset(self.data, rows, rng)
        if in_general_position(sample) and has_full_rank(sample):
            return sample
        return own_data.without_ties(sample, self.task.labels, rng)


def has_full_rank(sample: Sample) -> bool:
    """Return whether no column is constant, or follows from the others."""
    if not (units := sample.X.std(axis=0)).all():
        return False
    return bool(np.linalg.cond((sample.X - sample.X.mean(axis=0)) / units) < 1e6)
