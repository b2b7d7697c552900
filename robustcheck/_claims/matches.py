"""The same answer as another implementation."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any

from robustcheck._adapters.calling import is_estimator
from robustcheck._arguments import InvalidArgument, number, show
from robustcheck._cases.case import Case, is_weighted
from robustcheck._cases.clean import affordable_rows
from robustcheck._cases.degenerate import degenerate_space
from robustcheck._cases.recipes import Setting, Space
from robustcheck._cases.spaces import clean_space, moved_space, replaced_space
from robustcheck._claims.agreement import agreement, nearby
from robustcheck._claims.check import Check, Comparison, Context, Fit
from robustcheck._subjects.claim import Claim, StoredFunction
from robustcheck._subjects.program.r import R
from robustcheck._subjects.subject import Subject, default_name, subject_keywords
from robustcheck._subjects.targets import load_target
from robustcheck._tasks.base import Task


@dataclass(frozen=True)
class Matches(Claim):
    """It gives the answer of `reference`, on clean, tied and attacked data.

    `reference` is anything that can be a fit, a `Subject`, "module:name" for one of those, or
    "R:name". It runs in a worker of its own. Where it gives no answer, the case does not apply.

    Each entry may differ by `rtol` of its size, or of the size that it usually has if it is near 0.
    It gets as much more room as the subject's `precision` needs, and as the reference's own answer
    moves on other seeds and under a rounding that keeps equal values equal.

    >>> claim = Matches("scipy.stats:median_abs_deviation", rtol=1e-9)
    """

    reference: Any = field(hash=False)
    _: KW_ONLY
    rtol: float = 1e-6

    name = "matches"
    _functions = ("reference",)
    _loads = True

    def __post_init__(self) -> None:
        number("rtol", self.rtol, at_least=0, below=1)
        fit = self.reference
        if isinstance(fit, str) and fit.startswith("R:"):
            fit = R(fit.removeprefix("R:"))
        elif isinstance(fit, str):
            try:
                fit = load_target(fit, Path.cwd())
            except InvalidArgument as error:
                message = str(error).replace("The target", "The reference", 1)
                raise InvalidArgument(message) from None
        if not (callable(fit) or is_estimator(fit) or isinstance(fit, Subject)):
            raise InvalidArgument(
                f"reference={show(self.reference)} must be a function, an estimator or a Program, "
                "or 'module:name' for one."
            )
        vars(self).update(_fit=[fit], _subjects={})

    def _function_name(self, key: str) -> str | None:
        if key != "reference" or isinstance(self.reference, StoredFunction):
            return super()._function_name(key)
        if isinstance(self.reference, Subject):
            return self.reference.name
        return self.reference if isinstance(self.reference, str) else default_name(self.reference)

    def _fit_task(self, task: Task) -> None:
        self._subject(task.name)

    def _count(self, rows: int, dim: int, task: Task) -> int:
        return max(0, task.most_outliers(rows, dim))

    def _subject(self, task: str, **settings: Any) -> Subject:
        """Return the reference as a subject: each time the same one, so that it has one worker."""
        (fit,), made = vars(self)["_fit"], vars(self)["_subjects"]
        name = f"the reference {self._function_name('reference')}"
        if isinstance(fit, Subject) and fit.task != task:
            raise InvalidArgument(f"T{name[1:]} has task={fit.task!r}; pass one for {task!r}.")
        if (key := (task, *settings.values())) not in made:
            try:
                made[key] = (
                    replace(fit, name=name, claims=())
                    if isinstance(fit, Subject)
                    else Subject(fit, task=task, name=name, **settings)
                )
            except InvalidArgument as error:
                raise InvalidArgument(f"T{name[1:]} cannot be used: {error}") from None
        return made[key]


def _reference(context: Context) -> Subject:
    subject = context.subject
    settings = {key: getattr(subject, key) for key in ("timeout", "memory")}
    # A statsmodels class needs to be told, and any other fit says for itself.
    settings["intercept"] = False if subject.intercept is False else None
    claim: Matches = context.claim
    return claim._subject(subject.task, **settings)


def _takes_weights(context: Context) -> bool:
    return "sample_weight" in subject_keywords(_reference(context))


def _spaces(context: Context, setting: Setting) -> list[Space]:
    setting = replace(setting, weighted=setting.weighted and _takes_weights(context))
    most_rows = affordable_rows(setting)
    spaces = [] if setting.task.labels == "class" else [clean_space(setting, fits=180)]
    spaces.append(replaced_space(setting, context.outliers, fits=360, most_rows=most_rows))
    told = subject_keywords(context.subject) & {"radius", "train_radius", "test_radius"}
    if told or setting.weighted or setting.task.labels == "class":
        spaces.append(moved_space(setting, fits=140))
    if setting.domain.degenerate and setting.data is None:
        spaces.append(degenerate_space(setting, fits=64))
    return spaces


def _premise(case: Case, context: Context) -> bool:
    return not case.details and (not is_weighted(case) or _takes_weights(context))


def _fits(case: Case, context: Context) -> list[Case | Fit]:
    # The reference goes first, since the subject may fail wherever it does.
    return [Fit(_reference(context), case), case]


def _further(case: Case, context: Context) -> list[Fit]:
    reference = _reference(context)
    precisions = (context.subject.precision, reference.precision)
    return [Fit(reference, each) for each in nearby(case, min(precisions))]


def _judge(case: Case, models: Sequence[Any], context: Context) -> Comparison:
    (wanted, got, *near), describe = models, case.task.describe
    comparison = agreement(case, got, wanted, near, context.claim.rtol, context)
    note = f"it gave {describe(got)}, and {_reference(context).name} gave {describe(wanted)}"
    return replace(comparison, note=note + comparison.note)


PROMISED = (Matches,)
CHECKED = (
    Check(
        id="matches",
        claims=(Matches,),
        statement="it gives the answer of the reference",
        _failure="The two differ, often in a constant, in how ties break, or on an even count.",
        _spaces=_spaces,
        _premise=_premise,
        _fits=_fits,
        _further=_further,
        judge=_judge,
        _most_success=3 / 4,
        _recheck="by the two answers, in floating point",
    ),
)
