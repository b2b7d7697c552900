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
from robustcheck._survey.fitting import Fitter, NoAnswer, Outside, Stopped
from robustcheck._survey.measurements import Measurement, Plan
from robustcheck._survey.results import Gap, Line, Survey, Table, Value
from robustcheck._survey.trials import UNFINISHED, Prover, symmetries

_FITS_FOR_A_CASE = 4  # with time for fewer, a symmetry check would decide nothing
_MOST_REFERENCE_ROWS = 2000  # the filter's time grows with the square of the rows

# The values of the subject, the naive and the reference estimator, by measurement and point.
_Cells = dict[tuple[str, int], tuple[Value, ...]]


def survey(
    subject: Subject,
    worker: Worker,
    options: Options,
    *,
    deadline: float | None = None,
    progress: Callable[[str, int], None] = lambda part, fits: None,
) -> Survey:
    """Measure `subject`, whatever it claims, until done or until time.monotonic() is `deadline`.

    Under a deadline each part first gets a share of the time, and then, in order, what is left.
    The worker remembers its fits, so a part that starts again loses none.
    """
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
        plan = Plan(prover.subject, options)
        start, fitter.deadline = time.monotonic(), end
        among = _class_of(fitter, plan.base)
        measurements = plan.measurements(among)
        _measure(measurements, cells, fitter, share(2 / 3))
        pace = (time.monotonic() - start) / max(fitter.fits, 1)
        mirrors = symmetries(prover.subject, worker.keywords)
        for index, claim in enumerate(mirrors):
            until = share(1 / (len(mirrors) - index + 1))
            if until > time.monotonic() + _FITS_FOR_A_CASE * pace:
                prover.try_symmetry(claim, until)
        _measure(measurements, cells, fitter, end)
        tables = tuple(_table(each, cells, subject) for each in measurements)
        if contract in UNFINISHED:
            contract = prover.find_domain(end)
        if contract == "holds" and tables:
            _try_promises(prover, tables[0], plan.base.clean.rows, among, end)
        for claim in mirrors:
            prover.try_symmetry(claim, end)

    unreached = [table.title.lower() for table in tables if Gap.UNREACHED in table.lines[0].values]
    unfinished = {claim for claim, trial in prover.trials.items() if trial.outcome in UNFINISHED}
    unreached += kept(
        {
            "symmetries": unfinished & set(mirrors),
            "the declaration": unfinished or contract in UNFINISHED,
        }
    )
    return Survey(
        subject=str(subject.name),
        task=subject.task,
        sample=plan.sample,
        tables=tables,
        symmetries=tuple(prover.trials[claim] for claim in mirrors),
        trials=tuple(trial for claim, trial in prover.trials.items() if claim not in mirrors),
        domain=prover.subject.domain if contract == "holds" else None,
        declaration=_declaration(prover.subject, options) if contract == "holds" else None,
        notes=(*plan.notes, *_notes(subject, contract, prover, fitter)),
        unreached=tuple(unreached),
    )


def _class_of(fitter: Fitter, case: Case) -> str:
    """Return the class that the subject competes with: a tree or a network with all classifiers."""
    with contextlib.suppress(NoAnswer, Outside, Stopped):
        if case.task.labels == "class" and isinstance(fitter(case), Fitted):
            return "any"
    return "linear"


def _measure(
    measurements: Sequence[Measurement], cells: _Cells, fitter: Fitter, deadline: float
) -> None:
    """Fill in the cells, one from each table in turn, so that a short run has some of each."""
    fitter.deadline = deadline
    queue = [
        # The breakdown table is the point of the survey, so all of it goes first.
        (turn * (each.key != "breakdown"), each, index)
        for each in measurements
        for turn, index in enumerate(dict.fromkeys([each.headline, *range(len(each.points))]))
    ]
    for _, each, index in sorted(queue, key=lambda entry: entry[0]):
        if (each.key, index) in cells:
            continue
        measure = each.points[index].measure
        reference = each.reference[1] if each.reference else baselines.reference
        with np.errstate(all="ignore"):
            try:
                own = measure(fitter)
            except NoAnswer:
                own = Gap.NO_ANSWER
            except Outside:
                cells[each.key, index] = (Gap.OUTSIDE,) * 3
                continue
            except Stopped:
                return
            affordable = fitter.domain.min_rows <= _MOST_REFERENCE_ROWS
            affordable &= task_of(fitter.worker.subject)._reference_fit is not None
            best = measure(reference) if affordable else Gap.UNKNOWN
            cells[each.key, index] = own, measure(baselines.naive), best


def _table(measurement: Measurement, cells: _Cells, subject: Subject) -> Table:
    points, words = measurement.points, task_of(subject)._yardsticks
    missing = (Gap.UNREACHED,) * 3
    columns = [cells.get((measurement.key, index), missing) for index in range(len(points))]
    reference = measurement.reference[0] if measurement.reference else words.reference
    names = {"subject": str(subject.name), "naive": words.naive, "reference": reference}
    rows = zip(names.items(), zip(*columns, strict=True), strict=True)
    lines = [Line(role, label, values) for (role, label), values in rows]
    if any(point.bound is not Gap.UNKNOWN for point in points):
        lines.append(Line("bound", "best possible", tuple(point.bound for point in points)))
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
    )


def _try_promises(prover: Prover, breakdown: Table, rows: int, among: str, deadline: float) -> None:
    """Try the claims of robustness that the measurements or the fit's keywords suggest."""
    task, keywords = task_of(prover.subject), prover.worker.keywords
    if not Breakdown(0.5)._lacking(task):
        survived = {
            kind: 0.49
            if value is Gap.UNBROKEN
            else 0
            if isinstance(value, Gap)
            else value - 1 / rows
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


def _declaration(subject: Subject, options: Options) -> str:
    ordered = sorted(subject.claims, key=lambda claim: isinstance(claim, SymmetryClaim))
    data = "" if options.data is None else ", on your data"
    comment = (
        f"Observed, not promised: passed with seed {options.seed} and profile {options.profile}"
    )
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
