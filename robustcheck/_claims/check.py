"""What a check is made of. Checks are pure: the engine runs the fits and draws the conclusions."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from robustcheck._arguments import InvalidArgument, blaming, show
from robustcheck._cases.case import Case, Details
from robustcheck._cases.recipes import Setting, Space
from robustcheck._cases.spaces import clean_space, long_spaces, replaced_space
from robustcheck._classifiers.fitted import Fitted
from robustcheck._losses.model import as_answer
from robustcheck._measures.arithmetic import Bracket, Lift, Number, rounded
from robustcheck._measures.sample import Sample
from robustcheck._registry import is_foreign
from robustcheck._subjects.claim import Claim
from robustcheck._subjects.subject import Subject, calling_claim, calling_of, task_of
from robustcheck._tasks.base import Task

# Correct but loosely converged solvers often miss 1e-6, and were never seen to miss this.
RTOL = 1e-3
# One check's share of the run's false-alarm budget of 1e-6. A fixed share covers a run of 1,000
# checks, and a verdict then does not depend on which other checks were selected.
CHECK_LEVEL = 1e-9


@dataclass(frozen=True)
class Context:
    """What a case is judged by."""

    subject: Subject
    claim: Any = None  # the Claim that the check is for, if it is for one
    lift: Lift = rounded
    data: Sample | None = None  # the user's own clean sample

    def rounding(self, size: float, *, operations: int = 16) -> float:
        """Return the error that the subject's precision excuses in numbers of this size."""
        limits = np.finfo(self.subject.precision)
        return operations * float(limits.eps) / 2 * size + float(limits.tiny)

    def outliers(self, rows: int, dim: int) -> int:
        """Return the most rows that this claim, or else any of the subject's, lets us replace."""
        claims = self.subject.claims if self.claim is None else [self.claim]
        return max((each._count(rows, dim, task_of(self.subject)) for each in claims), default=0)


@dataclass(frozen=True)
class Comparison:
    """The two sides of `observed <= allowed`, with every tolerance already in `allowed`.

    `formula(lift=...)` computes the left side from samples, models and numbers, and a stand-alone
    script copies its source. So does `bound`, where the right side depends on a fit. Where the left
    side takes too many samples to write down, `rerun(fit, lift=...)` draws and fits them again.
    """

    quantity: str
    observed: Bracket
    allowed: Bracket
    note: str = ""
    formula: "partial[Any] | None" = None
    bound: "partial[Any] | None" = None
    rerun: "partial[Any] | None" = None
    remark: tuple[float, str] | None = None  # a pass reports the one with the largest number
    # A pass reports these numbers together, in a text that may name {median}, {mean} and {least}.
    measure: tuple[float, str] | None = None
    details: Details | None = None  # for a failure to keep, so that its replay rests on no search

    @property
    def violated(self) -> bool:
        return self.observed.lower > self.allowed.upper

    @property
    def holds(self) -> bool:
        return self.observed.upper <= self.allowed.lower

    @property
    def ratio(self) -> float:
        """The share of the bound that is certainly used up."""
        if self.observed.lower <= 0:
            return 0.0
        return self.observed.lower / self.allowed.upper if self.allowed.upper > 0 else math.inf


@dataclass(frozen=True)
class NotApplicable:
    """The statement says nothing about a case."""

    reason: str


Judgement: TypeAlias = Comparison | NotApplicable


def bracket(lower: Number, upper: Number = None) -> Bracket:
    """Round one number or two to floats. Rounding keeps order, so it cannot invent a violation."""
    return Bracket(float(lower), float(lower if upper is None else upper))


def compared(
    context: Context,
    quantity: str,
    formula: "partial[Any]",
    allowed: "Bracket | partial[Any] | Number",
    note: str = "",
) -> Comparison:
    """Evaluate `formula`, and `allowed` if it is one too. Each side is a number or a bracket."""
    bound = allowed if isinstance(allowed, partial) else None
    sides = formula(lift=context.lift), bound(lift=context.lift) if bound else allowed
    left, right = (
        bracket(side.lower, side.upper) if isinstance(side, Bracket) else bracket(side)
        for side in sides
    )
    return Comparison(quantity, left, right, note, formula, bound)


def worst(comparisons: Iterable[Comparison]) -> Comparison:
    """Return the comparison that decides a case in which all of them must hold."""
    return max(comparisons, key=lambda each: (each.violated, not each.holds, each.ratio))


@dataclass(frozen=True)
class Fit:
    """A case for another subject than the one under test, such as a reference."""

    subject: Subject
    case: Case


Fitter: TypeAlias = Callable[[Case | Fit], Any]


def usual_spaces(context: Context, setting: Setting) -> list[Space]:
    """Return cases with as many replaced rows as the claim allows, which may be none."""
    if not getattr(context.claim, "fraction", 0):
        return [clean_space(setting, fits=150)]
    usual = replaced_space(setting, context.outliers, fits=385, general=setting.task._general)
    return [usual, *long_spaces(setting, context.outliers)]


def within_the_fraction(case: Case, context: Context) -> bool:
    """Return whether nothing was done to the rows but to replace as many as the claim allows."""
    return not (case.radius or case.cells) and case.outliers <= context.outliers(
        *case.clean.X.shape
    )


def why_unasked(case: Case, subject: Subject) -> str:
    """Say why `subject` cannot be called on `case`, or return the empty string."""
    claim, asked = calling_claim(subject), getattr(case.details, "computes", "model")
    if asked != calling_of(subject).answer:
        asker = getattr(case.details, "asker", "")
        wanted = f"a subject that claims {asker}" if asker else "an estimator"
        return f"The case is for {wanted}, which {subject.name} is not."
    return claim._why_unasked(case, subject) if claim else ""


def is_estimator_with_loss(subject: Subject, claim: Claim | None) -> bool:
    """Return whether the subject returns models whose robust loss is known."""
    return task_of(subject)._robust is not None and calling_claim(subject) is None


@dataclass(frozen=True, kw_only=True)
class Check:
    """One statement about an estimator, and how to test it.

    Parameters
    ----------
    id
        Users select by it, and stored files name it, so it never changes.
    claims
        The kinds of claim that it tests.
    statement
        What it checks, in a line.
    judge
        `(case, models, context)` gives `(observed, allowed)`, and the case fails if the first is
        larger; or None if the statement says nothing there. `models[0]` is the fit to
        `case.sample`. It must be pure, and leave the subject room for rounding.
    """

    id: str
    claims: tuple[type[Claim], ...] = ()
    statement: str
    # The contract has none: the engine holds every fit to it.
    judge: Callable[[Case, Sequence[Any], Context], Any] | None

    # The rest is not public.
    _kind: Literal["contract", "claim", "theorem", "measurement"] = "claim"
    _source: str = ""  # where the statement comes from
    _failure: str = "The claim is false."  # what a failure means
    _spaces: Callable[[Context, Setting], Sequence[Space]] = usual_spaces
    _applies: Callable[[Subject, Any], bool] = lambda subject, claim: True
    # What a case must satisfy, beyond its coupling and the domain, for the statement to bind.
    _premise: Callable[[Case, Context], bool] = within_the_fraction
    # A case as it is judged, where a stored or reduced one may stop short of that.
    _completed: Callable[[Case, Context], Case] = lambda case, context: case
    # For a failure: a milder case, and what to say if that one passes.
    _hint: Callable[[Case, Context], tuple[Case, str] | None] = lambda case, context: None
    # Sentences for the report, on what lies within the claim and is left out.
    _not_tried: Callable[[Context], Iterable[str]] = lambda context: ()
    # The judge gets one model for each of these.
    _fits: Callable[[Case, Context], Sequence[Case | Fit]] = lambda case, context: [case]
    # Fits that only a violation calls for. It is then judged again, with their models added.
    _further: Callable[[Case, Context], Sequence[Case | Fit]] = lambda case, context: []
    # An experiment that asks for fits until it can decide. The judge also gets what it returns.
    _experiment: Callable[[Case, Sequence[Any], Context, Fitter], Sequence[Any]] = lambda *_: ()
    # What one of its fits may give in place of a model: "nan", or "refusal" for a ValueError. The
    # judge then gets the array that is not finite, or an empty one.
    _tolerated: Callable[[Case, Context], str] = lambda fit, context: ""
    _sequential: bool = False  # whether one case is a whole test, at CHECK_LEVEL
    # For a statement about sampled data: the same experiment on a fresh sample from this seed.
    _redraw: Callable[[Case, int], Case] | None = None
    _reducible: bool = True
    _linear_only: bool = False  # whether its judge needs a classifier's coefficients
    # Whether the search may change a case's very rows. Its premise must then be all it assumes.
    _climbs: bool = False
    # Whether the statement binds whatever the replaced rows hold or report: see `Forgery`.
    _forgeable: bool = False
    _most_success: float = 1  # below 1 if a correct estimator can fail one trial by chance
    _recheck: str = "by its own judge, in floating point"

    def _forges(self, task: Task) -> bool:
        """Return whether forgeries count. A row of NaN has no right score."""
        return self._forgeable and task._by_row != "always"

    def _repeat(self, case: Case, seed: int) -> Case:
        """Return another independent run of the same experiment."""
        return self._redraw(case, seed) if self._redraw else replace(case, seed=seed)

    def _judged(self, case: Case, models: Sequence[Any], context: Context) -> Judgement:
        """Run the judge, and blame it for anything but a verdict."""
        assert self.judge is not None
        if self._linear_only and (others := [m for m in models if isinstance(m, Fitted)]):
            raise InvalidArgument(
                f"{type(context.claim).__name__} is about linear classifiers, but "
                f"{context.subject.name} gave {others[0]}; leave that claim out, or declare "
                "RobustERM(among='stumps') or RobustERM(among='any')."
            )
        with np.errstate(all="ignore"), blaming(f"The judge of {self.id}"):
            shown = list(map(as_answer, models)) if is_foreign(self.id) else models
            verdict = self.judge(case, shown, context)
        if isinstance(verdict, Comparison | NotApplicable):
            return verdict
        if verdict is None:
            return NotApplicable("its judge has nothing to say")
        try:
            observed, allowed = map(float, verdict)
        except (TypeError, ValueError):
            observed = allowed = math.nan
        if math.isnan(observed) or math.isnan(allowed):
            raise InvalidArgument(
                f"The judge of {self.id} returned {show(verdict)}; it must return two numbers "
                "(observed, allowed), neither of them NaN, or else None."
            )
        if allowed == math.inf:
            return NotApplicable("the bound is infinite")
        return Comparison("value", bracket(observed), bracket(allowed))


# Our own formulas take a `lift`.
own_check = partial(Check, _recheck="rechecked in high precision")
