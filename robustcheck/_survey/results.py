"""What a survey found, as plain data."""

import enum
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, TypeAlias

from robustcheck._formats import declarations
from robustcheck._formats.counterexample import json_number
from robustcheck._subjects.claim import Claim
from robustcheck._subjects.domain import Domain

# An error this large says only how far we happened to put the outliers.
UNBOUNDED = 1000


class Gap(enum.StrEnum):
    """What stands in a table where there is no number."""

    UNBROKEN = "none"
    NO_ANSWER = "no answer"
    OUTSIDE = "not in domain"
    UNREACHED = "not reached"
    UNKNOWN = "unknown"
    SLOW = "too slow"


Value: TypeAlias = float | Gap
Interval: TypeAlias = tuple[float, float]


class Cell(NamedTuple):
    """A value, how far chance may have moved it, and the attack that reached it."""

    value: Value
    interval: Interval | None = None
    attack: str = ""


@dataclass(frozen=True)
class Line:
    """One estimator's cells, or the bound's, at each tick of a table."""

    role: str  # "subject", "naive", "reference" or "bound"
    label: str
    cells: tuple[Cell, ...]

    @property
    def values(self) -> tuple[Value, ...]:
        return tuple(cell.value for cell in self.cells)


@dataclass(frozen=True, kw_only=True)
class Table:
    """One measurement. It is a curve if it has `positions`. The subject's line comes first."""

    key: str
    title: str
    meaning: str
    axis: str
    unit: str  # "share" for values that are shares of the rows
    ticks: tuple[str, ...]
    positions: tuple[float, ...]
    headline: int  # the tick that stands for a curve in a comparison
    lines: tuple[Line, ...]
    rows: int = 0  # of the clean samples
    columns: int = 0  # 0 where they vary
    better: str = "lower"  # or "higher", or "nearer 0"


@dataclass(frozen=True, kw_only=True)
class OwnFit:
    """The subject's fit to the user's table, as it is.

    Attributes
    ----------
    coefficients, robust_coefficients
        Each entry by name: of its model, and of the plain fit to the rows that are no outliers.
    places, labels, opinions, outlying
        For each row, where it stood in the source, its label, what the model says of it, and
        whether it is an outlier. Opinions that differ by over `gap` disagree.
    resampled
        The cross-validated loss on resamples of the rows, which are the same for every subject.
    """

    coefficients: tuple[tuple[str, float], ...] = ()
    robust_coefficients: tuple[tuple[str, float], ...] = ()
    unit: str = field(default="row", repr=False)
    places: tuple[int, ...] = field(default=(), repr=False)
    labels: tuple[float, ...] = field(default=(), repr=False)
    opinions: tuple[float, ...] = field(default=(), repr=False)
    outlying: tuple[bool, ...] = field(default=(), repr=False)
    gap: float = field(default=0, repr=False)
    resampled: tuple[float, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Trial:
    """A claim that nobody made, put to its real check."""

    claim: Claim
    outcome: str  # "holds", "fails", "undecided", "not tried", "cut short" or "not reached"
    detail: str = ""


@dataclass(frozen=True, kw_only=True)
class Survey:
    """Measurements of one estimator. None of them is a verdict.

    Attributes
    ----------
    sample
        The clean data of the measurements, in words.
    symmetries, trials
        The symmetry claims that were tried, and the other claims.
    domain
        The subject's domain or a narrower one on which the contract held, or None.
    declaration
        Python source for a Subject with that domain and the claims that held, or None.
    notes
        What qualifies the numbers, such as fits that gave no answer.
    unreached
        The parts that were left unfinished, for lack of time or after hangs and crashes.
    own
        Its fit to the user's data, or None.
    outliers
        The lines or rows of the user's data that were found outlying, unless it is private.
    """

    subject: str
    task: str
    sample: str
    tables: tuple[Table, ...]
    symmetries: tuple[Trial, ...]
    trials: tuple[Trial, ...]
    domain: Domain | None
    declaration: str | None
    notes: tuple[str, ...]
    unreached: tuple[str, ...]
    own: OwnFit | None = None
    outliers: tuple[int, ...] = ()


def to_json(survey: Survey) -> dict[str, Any]:
    """Return a survey as standard JSON values. Where there is no number, there is a word."""
    return {key: _plain(value) for key, value in vars(survey).items()}


def _plain(value: Any) -> Any:
    if isinstance(value, Claim):
        return declarations.to_json(value)
    if isinstance(value, Line):
        parts = zip(("values", "intervals", "attacks"), zip(*value.cells, strict=True), strict=True)
        return {"role": value.role, "label": value.label} | {k: _plain(v) for k, v in parts}
    if isinstance(value, Table | Trial | Domain | OwnFit):
        return {each.name: _plain(getattr(value, each.name)) for each in fields(value) if each.repr}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Gap):
        return str(value)
    return json_number(value) if isinstance(value, float) else value
