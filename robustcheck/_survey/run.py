"""Measures an estimator that makes no claims, and finds claims that it could make."""

import contextlib
import functools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from robustcheck._arguments import kept
from robustcheck._cases.case import Case
from robustcheck._claims.breakdown import Breakdown
from robustcheck._claims.resilient import Resilient
from robustcheck._claims.robust_erm import RobustERM
from robustcheck._claims.symmetry import SymmetryClaim
from robustcheck._classifiers.fitted import Fitted
from robustcheck._engine.options import Options
from robustcheck._engine.worker.parent import Worker
from robustcheck._engine.worker.threads import plain_arithmetic
from robustcheck._formats.subject_source import declaration
from robustcheck._subjects.domain import at_any_scale
from robustcheck._subjects.subject import Subject, task_of
from robustcheck._survey import baselines
from robustcheck._survey.breakdown import LABELS
from robustcheck._survey.design import Design
from robustcheck._survey.fitting import Fitter, NoAnswer, Outside, Stopped, TooSlow
from robustcheck._survey.measurements import Plan
from robustcheck._survey.normal_law import suggested_claims
from robustcheck._survey.outliers import outlying_rows
from robustcheck._survey.points import Measurement, Point
from robustcheck._survey.results import Cell, Gap, Line, OwnFit, Survey, Table
from robustcheck._survey.trials import UNFINISHED, Prover, symmetries
from robustcheck._tasks.base import Task

_FITS_FOR_A_CASE = 4  # with time for fewer, a symmetry check would decide nothing
# The filter's time grows with the square of the rows, and the cube of the columns.
_MOST_REFERENCE_ROWS, _MOST_REFERENCE_COLUMNS = 2000, 128
_GAPS = {NoAnswer: Gap.NO_ANSWER, Outside: Gap.OUTSIDE, TooSlow: Gap.SLOW}

# The cells of the subject, the naive and the reference estimator, by measurement and point.
_Cells = dict[tuple[int, int], tuple[Cell, ...]]


def survey(
    subject: Subject,
    worker: Worker,
    options: Options,
    *,
    design: Design | None = None,
    deadline: float | None = None,
    progress: Callable[[str, int], None] = lambda part, fits: None,
) -> Survey:
    """Measure `subject`, whatever it claims, until done or until time.monotonic() is `deadline`.

    Under a deadline each part first gets a share of the time, and then, in order, what is left.
    The worker remembers its fits, so a part that starts again loses none.
    """
    design = design or Design()
    end = math.inf if deadline is None else deadline

    def share(fraction: float) -> float:
        now = time.monotonic()
        return now + fraction * (end - now)

    subject = replace(subject, claims=())
    options = replace(options, known=())  # a declaration should not lean on a baseline
    prover = Prover(subject, worker, options, functools.partial(progress, "survey: claims"))
    cells: _Cells = {}
    with plain_arithmetic():
        contract = prover.find_domain(share(1 / 8))
        domain = prover.subject.domain
        if options.data is not None:  # the user's own data is ordinary, whatever its scale
            domain = at_any_scale(domain)
        fitter = Fitter(worker, domain, functools.partial(progress, "survey"))
        plan = Plan(prover.subject, options, design)
        start, fitter.deadline = time.monotonic(), end
        among = _class_of(fitter, plan.samples.base)
        measurements = plan.measurements(among)
        own = _own_fit(plan, fitter)
        _measure(measurements, cells, fitter, design, share(2 / 3))
        pace = (time.monotonic() - start) / max(fitter.fits, 1)
        mirrors = (
            symmetries(prover.subject, worker.keywords, options.data) if design.declare else []
        )
        for index, claim in enumerate(mirrors):
            until = share(1 / (len(mirrors) - index + 1))
            if until > time.monotonic() + _FITS_FOR_A_CASE * pace:
                prover.try_symmetry(claim, until)
        _measure(measurements, cells, fitter, design, end)
        tables = tuple(_table(*each, cells, subject) for each in enumerate(measurements))
        if contract in UNFINISHED:
            contract = prover.find_domain(end)
        declaring = design.declare and contract == "holds"
        if declaring:
            _try_promises(prover, tables, among, end)
        for claim in mirrors:
            prover.try_symmetry(claim, end)
        if declaring:  # last, since a NaN is what a fit is likeliest to hang on
            prover.try_missing(end)

    unreached = [table.title.lower() for table in tables if Gap.UNREACHED in table.lines[0].values]
    unreached = list(dict.fromkeys(unreached))
    unfinished = {claim for claim, trial in prover.trials.items() if trial.outcome in UNFINISHED}
    unreached += kept(
        {
            "symmetries": unfinished & set(mirrors),
            "the declaration": design.declare and (unfinished or contract in UNFINISHED),
        }
    )
    return Survey(
        subject=str(subject.name),
        task=subject.task,
        sample=plan.samples.words,
        tables=tables,
        symmetries=tuple(prover.trials[claim] for claim in mirrors),
        trials=tuple(trial for claim, trial in prover.trials.items() if claim not in mirrors),
        domain=prover.subject.domain if contract == "holds" else None,
        declaration=_declaration(prover.subject, options) if declaring else None,
        notes=(*plan.samples.notes, *_notes(subject, contract, prover, fitter)),
        unreached=tuple(unreached),
        own=own,
        outliers=_outliers(subject, options),
    )


def _outliers(subject: Subject, options: Options) -> tuple[int, ...]:
    if options.data is None or options.private:
        return ()
    places = getattr(options.data, "places", np.arange(options.data.rows))
    return tuple(places[outlying_rows(options.data, task_of(subject).labels)].tolist())


def _own_fit(plan: Plan, fitter: Fitter) -> OwnFit | None:
    with contextlib.suppress(NoAnswer, Outside, Stopped), np.errstate(all="ignore"):
        return plan.own.fitted(fitter) if plan.own else None
    return None


def _class_of(fitter: Fitter, case: Case) -> str:
    """Return the class that the subject competes with: a tree or a network with all classifiers."""
    with contextlib.suppress(NoAnswer, Outside, Stopped):
        if case.task.labels == "class" and isinstance(fitter(case), Fitted):
            return "any"
    return "linear"


def _measure(
    measurements: Sequence[Measurement],
    cells: _Cells,
    fitter: Fitter,
    design: Design,
    deadline: float,
) -> None:
    """Fill in the cells, one from each table in turn, so that a short run has some of each."""
    fitter.deadline = deadline
    queue = [
        # The breakdown table is the point of the survey, so all of it goes first. Those on large
        # samples go last, since each of their cells takes many slow fits.
        (math.inf if each.alone else turn * (each.key != "breakdown"), number, index)
        for number, each in enumerate(measurements)
        for turn, index in enumerate(dict.fromkeys([each.headline, *range(len(each.points))]))
    ]
    task = task_of(fitter.worker.subject)
    for _, number, index in sorted(queue):
        if (number, index) in cells:
            continue
        each = measurements[number]
        with np.errstate(all="ignore"):
            try:
                own = each.points[index].measure(fitter)
            except (NoAnswer, Outside, TooSlow) as gap:
                own = Cell(_GAPS[type(gap)])
            except Stopped:
                return
            others = [own] * 2
            if not each.alone and own.value is not Gap.OUTSIDE:
                others = _baselines(task, each, each.points[index], design)
            cells[number, index] = own, *others


def _baselines(task: Task, table: Measurement, point: Point, design: Design) -> list[Cell]:
    """Return the cells of the naive and the reference estimator, which subjects share."""
    key = task.name, table.key, table.meaning, table.shape, point.tick
    if key not in design.baselines:
        rows, dim = table.shape[0], table.shape[1] or point.position or 0
        affordable = rows <= _MOST_REFERENCE_ROWS and dim <= _MOST_REFERENCE_COLUMNS
        reference = table.reference[1] if table.reference else baselines.reference
        best = point.measure(reference) if affordable and task._reference_fit else Cell(Gap.UNKNOWN)
        design.baselines[key] = [point.measure(baselines.naive), best]
    return design.baselines[key]


def _table(number: int, measurement: Measurement, cells: _Cells, subject: Subject) -> Table:
    points, words = measurement.points, task_of(subject)._yardsticks
    missing = (Cell(Gap.UNREACHED),) * 3
    columns = [cells.get((number, index), missing) for index in range(len(points))]
    reference = measurement.reference[0] if measurement.reference else words.reference
    names = {"subject": str(subject.name), "naive": words.naive, "reference": reference}
    rows = zip(names.items(), zip(*columns, strict=True), strict=True)
    lines = [Line(role, label, found) for (role, label), found in rows]
    lines = lines[:1] if measurement.alone else lines
    if any(point.bound is not Gap.UNKNOWN for point in points):
        lines.append(Line("bound", "best possible", tuple(Cell(point.bound) for point in points)))
    return Table(
        key=measurement.key,
        title=measurement.title,
        meaning=measurement.meaning,
        axis=measurement.axis,
        unit=measurement.unit,
        ticks=tuple(point.tick for point in points),
        positions=tuple(point.position for point in points if point.position is not None),
        headline=measurement.headline,
        lines=tuple(lines),
        rows=measurement.shape[0],
        columns=measurement.shape[1],
        better=measurement.better,
    )


def _try_promises(prover: Prover, tables: Sequence[Table], among: str, deadline: float) -> None:
    """Try the claims of robustness that the measurements or the fit's keywords suggest."""
    task, keywords = task_of(prover.subject), prover.worker.keywords
    breakdown = next((table for table in tables if table.key == "breakdown"), None)
    if breakdown and not Breakdown(0.5)._lacking(task):
        survived = {
            kind: 0.49
            if value is Gap.UNBROKEN
            else 0
            if isinstance(value, Gap)
            else value - 1 / breakdown.rows
            for kind, value in zip(breakdown.ticks, breakdown.lines[0].values, strict=True)
        }
        prover.try_breakdown(min(survived.values()), "rows", deadline)
        held = [each.fraction for each in prover.subject.claims if isinstance(each, Breakdown)]
        if task.labels == "real" and (not held or survived[LABELS] > min(survived.values())):
            prover.try_breakdown(survived[LABELS], "y", deadline)
    if task._location and keywords & {"outliers", "fraction"}:
        prover.try_claim(Resilient(0.25, per_coordinate=True), deadline)
    if task._robust and "radius" in keywords:
        trial = prover.try_claim(RobustERM(among=among), deadline)
        if among == "any" and trial.outcome == "fails":
            prover.try_claim(RobustERM(among="stumps"), deadline)
    for claim in suggested_claims(tables):
        prover.try_claim(claim, deadline)


def _declaration(subject: Subject, options: Options) -> str:
    ordered = sorted(subject.claims, key=lambda claim: isinstance(claim, SymmetryClaim))
    data = "" if options.data is None else ", with your data and without"
    comment = f"Observed, not promised: seed {options.seed}, profile {options.profile}"
    return declaration(replace(subject, claims=ordered), f"{comment}{data}.")


def _notes(subject: Subject, contract: str, prover: Prover, fitter: Fitter) -> list[str]:
    notes = []
    if faults := fitter.faults:
        kinds = ", ".join(f"{kind}: {number}" for kind, number in faults.most_common(4))
        notes.append(
            f"{faults.total()} of {fitter.fits} fits gave no answer ({kinds}). "
            "On outliers, that counts as breaking."
        )
    if fitter.gave_up or prover.gave_up:
        notes.append("The survey stopped early, because fits hung or crashed.")
    if replace(prover.subject.domain, refuses=subject.domain.refuses) != subject.domain:
        notes.append(
            "The contract does not hold on the subject's whole domain. "
            "The survey and the declaration keep to a part on which it does."
        )
    if contract not in ("holds", *UNFINISHED):
        notes.append("The contract held on no domain that was tried, so nothing can be declared.")
    return notes
