"""What a survey found, as plain data."""

import enum
from dataclasses import dataclass
from typing import Any, TypeAlias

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


Value: TypeAlias = float | Gap


@dataclass(frozen=True)
class Line:
    """One estimator's values, or the bound's, at each tick of a table."""

    role: str  # "subject", "naive", "reference" or "bound"
    label: str
    values: tuple[Value, ...]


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


def to_json(survey: Survey) -> dict[str, Any]:
    """Return a survey as standard JSON values. Where there is no number, there is a word."""
    return {key: _plain(value) for key, value in vars(survey).items()}


def _plain(value: Any) -> Any:
    if isinstance(value, Claim):
        return declarations.to_json(value)
    if isinstance(value, Table | Line | Trial | Domain):
        return {key: _plain(item) for key, item in vars(value).items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Gap):
        return str(value)
    return json_number(value) if isinstance(value, float) else value
