"""The smallest fraction of outliers that breaks an estimator, for each kind of corruption."""

import bisect
import contextlib
import itertools
from dataclasses import replace

from robustcheck._attacks.attack import outlier_attacks
from robustcheck._cases.attacking import with_outliers
from robustcheck._cases.case import Case
from robustcheck._cases.far import staggered
from robustcheck._claims.breakdown import BREAKDOWN, Breakdown, compared_cases
from robustcheck._claims.check import Comparison, Context
from robustcheck._registry import is_foreign
from robustcheck._subjects.subject import Subject
from robustcheck._survey.baselines import Fitting, error
from robustcheck._survey.fitting import NoAnswer, Outside
from robustcheck._survey.results import Cell, Gap
from robustcheck._tasks.base import Task, unit_of

LABELS = "outlying labels"
FAR = 1e7
# Much further out, a solver may stall near its start, which can look like robustness or its lack.
_DISTANCES = (FAR, 1000 * FAR)
NEAR = (3, 10)  # for an answer that can break without going far


def corruptions(task: Task) -> dict[str, list[str]]:
    """Return the kinds of corruption that suit a task, by their names in the table."""
    if task.labels == "real":
        tags = {LABELS: "aimed-labels", "leverage rows": "leverage", "scattered rows": "scattered"}
    elif task.labels == "class":
        tags = {"random label flips": "labels", "flips of sure labels": "aimed-labels"}
        tags["leverage rows"] = "leverage"
    elif task._breaking and task._breaking.outliers == "anywhere":
        tags = {"scattered rows": "scattered"}  # a far cluster may agree with the clean rows
    else:
        tags = {"a far cluster": "cluster", "scattered rows": "scattered"}
        tags["one bad cell a row"] = "cell"
        tags |= {"copies of one row": "copies"} if task._variance else {}
    if task._breaking:
        tags[task._breaking.corruption] = task._breaking.attacks
    kinds = {kind: outlier_attacks(task.labels, tag) for kind, tag in tags.items()}
    listed = {name for names in kinds.values() for name in names}
    scaling = outlier_attacks(task.labels, without=("adaptive", "near"))
    kinds["any other attack"] = tuple(name for name in scaling if name not in listed)
    return {kind: [n for n in names if not is_foreign(n)] for kind, names in kinds.items()}


def limit(case: Case) -> int:
    """Return the count that breaks every equivariant estimator."""
    return case.task.most_outliers(*case.clean.X.shape) + 1


def breaking_share(subject: Subject, clean: Case, attacks: list[str], fit: Fitting) -> Cell:
    """Return the least share of the rows that breaks `fit`, taking it that more would too."""
    context = Context(subject, Breakdown(0.5))
    unit = unit_of(clean.clean, clean.task)
    distances = [far * unit for far in ((1000,) if clean.task.labels == "class" else _DISTANCES)]
    outliers = clean.task._breaking and clean.task._breaking.outliers
    if outliers == "anywhere":
        distances = [far * unit for far in (*NEAR, FAR)]

    culprits: dict[int, str] = {}

    def share(count: int) -> Cell:
        return Cell(count / clean.clean.rows, attack=culprits[count])

    def breaks(count: int) -> bool:
        verdicts = set()
        for name, far in itertools.product(attacks, distances):
            case = with_outliers(replace(clean, attack=name), name, count, far)
            with contextlib.suppress(Outside):  # a cluster has ties, which a domain may rule out
                verdicts.add(broken(staggered(case) if outliers == "far" else case))
            if True in verdicts:
                culprits[count] = name
                return True
        if not verdicts:
            raise Outside
        return False

    def broken(case: Case) -> bool:
        start = fit(replace(case, sample=case.clean))
        try:
            far = fit(case)
            if case.task.labels == "class":
                before, after = (error(case.clean, case.task, model) for model in (start, far))
                return after >= (before + 0.5) / 2
            # Unless the fit went far, the one with nearer outliers is not needed.
            verdict = BREAKDOWN._judged(case, [start, start, far], context)
            if outliers == "anywhere" and not isinstance(verdict, Comparison):
                raise Outside  # the answer is to another question, which is not to be unbroken
            if isinstance(verdict, Comparison) and verdict.violated:
                verdict = BREAKDOWN._judged(case, list(map(fit, compared_cases(case))), context)
            return isinstance(verdict, Comparison) and verdict.violated
        except NoAnswer:
            return True

    most = limit(clean) - 1
    if most < 1:
        return Cell(Gap.OUTSIDE)
    # Most estimators break at once or never, and those take two steps.
    if breaks(1):
        return share(1)
    # At the very most a regression is excused for being steered, and a solver may stall.
    counts = (most - 2, most) if clean.task.labels == "real" and most > 3 else (most,)
    if (enough := next(filter(breaks, counts), None)) is None:
        return Cell(Gap.UNBROKEN)
    return share(bisect.bisect_left(range(enough), True, lo=2, key=breaks))
