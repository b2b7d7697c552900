"""An estimator together with what it promises."""

import functools
import importlib.util
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from robustcheck._adapters import for_statsmodels
from robustcheck._adapters.answers import Reading
from robustcheck._adapters.calling import (
    COMPONENTS,
    KEYWORDS,
    Calling,
    is_estimator,
    named_keywords,
)
from robustcheck._adapters.federated import Federated, unwrapped
from robustcheck._adapters.for_torch import wants_tensors
from robustcheck._adapters.manners import Adapted, open_manners, whole
from robustcheck._arguments import InvalidArgument, flag, number, one_of, show
from robustcheck._measures.arithmetic import Array
from robustcheck._registry import load_entry_points
from robustcheck._subjects.claim import CHECKS, CLAIMS, Claim
from robustcheck._subjects.domain import Domain
from robustcheck._subjects.program.r import R
from robustcheck._tasks.base import TASKS, Task, guess_task

PRECISIONS = ("float64", "float32")
TENSORS = ("numpy", "torch")


@dataclass(frozen=True, eq=False)
class Subject:
    """An estimator under test, and its promises.

    Parameters
    ----------
    fit
        A function of `X` or `X, y`, a statsmodels model class, or a scikit-learn estimator, which
        is cloned and seeded for each fit. A function also gets those of these keywords that it
        names: `radius` (train plus test), `train_radius`, `test_radius`, `norm`, `outliers` (a
        count), `fraction`, `seed` and `sample_weight`. It returns an array, `(coef, intercept)`,
        `(location, covariance)` or a fitted linear model. With the claim `Computes`, it is
        instead a loss, an attack, a resilience or a distance.
    task
        "mean", "regression", "classification" (labels -1 and +1), "covariance", "scale",
        "correlation", "subspace", "scores", "statistic", or the name of one that was
        added through `robustcheck.extend`.
    claims
        What it promises. Without any, only the contract can fail it.
    name
        Its name in reports. By default, where `fit` is defined.
    intercept
        Whether it competes with models that have an intercept. None follows what `fit` returns.
        A statsmodels class gets a constant column unless this is False.
    precision
        "float64" or "float32": the arithmetic whose rounding is forgiven.
    domain
        The data on which the promises are made.
    timeout
        The seconds that one fit may take.
    success
        The probability with which the claims are promised. None means 1, or 2/3 wherever
        different seeds give different fits.
    memory
        The GiB that its process, with the libraries it loads and its child processes, may hold.
    tensors
        "torch" gives `fit` tensors of the dtype `precision`, and "numpy" gives it arrays. None
        means "torch" if its first parameter is annotated as a `torch.Tensor`.

    >>> Subject(np.median, task="mean").name
    'numpy:median'
    """

    fit: Any
    _: KW_ONLY
    task: str
    claims: Sequence[Claim] = ()
    name: str | None = None
    intercept: bool | None = None
    precision: str = "float64"
    domain: Domain = Domain()  # noqa: RUF009 (it is frozen)
    timeout: float = 10
    success: float | None = None
    memory: float = 4
    tensors: str | None = None

    def __post_init__(self) -> None:
        load_entry_points()
        task = TASKS.named(self.task)
        object.__setattr__(self, "fit", _instance(self.fit))
        object.__setattr__(self, "claims", _claims(self.claims))
        for claim in self.claims:
            claim._fit_task(task)
        if len(self.claims) > 1 and (alone := calling_claim(self)):
            raise InvalidArgument(
                f"claims has {type(alone).__name__} among others, but it decides how the function "
                "is called; give it a Subject of its own."
            )
        _require_suited(self.fit, task)
        object.__setattr__(self, "domain", _wide_enough(self.domain, task))
        if isinstance(self.fit, R):
            bound = self.fit._for_task(task, _trial_shape(self.domain), self.intercept)
            object.__setattr__(self, "fit", bound)
        keywords = subject_keywords(self)
        for claim in self.claims:
            claim._fit_keywords(keywords)
        if self.name is None:
            object.__setattr__(self, "name", default_name(self.fit))
        elif not isinstance(self.name, str) or not self.name:
            raise InvalidArgument(f"name={show(self.name)} must be a string that is not empty.")
        wants_intercept = self.intercept is not None and flag("intercept", self.intercept)
        if wants_intercept and task.labels == "none":
            raise InvalidArgument(f"intercept=True means nothing for task={self.task!r}; omit it.")
        if isinstance(self.precision, type | np.dtype):
            object.__setattr__(self, "precision", np.dtype(self.precision).name)
        one_of("precision", self.precision, PRECISIONS)
        if not self.domain.leverage and task.labels != "real":
            raise InvalidArgument(
                f"Domain(leverage=False) is about regression, not task={self.task!r}; omit it."
            )
        number("timeout", self.timeout, above=0, at_most=1e6, hint="it is in seconds")
        if self.success is not None:
            number("success", self.success, above=0, at_most=1, hint="it is a probability")
        number("memory", self.memory, above=0, at_most=2**20, hint="it is in GiB")
        if self.tensors is not None and one_of("tensors", self.tensors, TENSORS) == "torch":
            if is_estimator(self.fit):
                raise InvalidArgument(
                    "tensors='torch' needs a function as fit; wrap the estimator."
                )
            if importlib.util.find_spec("torch") is None:
                raise InvalidArgument("tensors='torch' needs torch, which is not installed.")
        for claim in self.claims:
            claim._fit_domain(self.domain)
            _require_checked(claim, self)


def task_of(subject: Subject) -> Task:
    """Return the task that the subject names."""
    return TASKS[subject.task]


def calling_claim(subject: Subject) -> Claim | None:
    """Return the claim that makes a subject something other than an estimator, if it has one."""
    return next((claim for claim in subject.claims if claim._calling(task_of(subject))), None)


def calling_of(subject: Subject) -> Calling:
    """Return what the subject's function is given, and how its answer is read."""
    task, claim = task_of(subject), calling_claim(subject)
    arrays = ("X",) if task.labels == "none" else ("X", "y")
    own = claim._calling(task) if claim else None
    offered = KEYWORDS + (COMPONENTS if task._components else ())
    read = functools.partial(_read_model, task.read_answer)
    return own or Calling(arrays, offered, read, adapt=_adapter(subject, task, offered))


def _adapter(
    subject: Subject, task: Task, offered: tuple[str, ...]
) -> "functools.partial[Adapted] | None":
    """Return what makes the subject's function one of the whole table, unless it is one."""
    if (
        task._manners is None
        or is_estimator(subject.fit)
        or for_statsmodels.model_class(subject.fit)
    ):
        return None
    domain = subject.domain
    candidates = open_manners(subject.fit, task._manners, offered, one_column=domain.max_dim == 1)
    if candidates == (whole,):
        return None
    rows, widest = _trial_shape(domain)
    # Two widths, since a function may return as many numbers as one of them by chance.
    shapes = tuple((rows, dim) for dim in (widest, widest - 1) if dim >= domain.min_dim)
    return functools.partial(Adapted, manners=task._manners, candidates=candidates, shapes=shapes)


def _trial_shape(domain: Domain) -> tuple[int, int]:
    rows = max(domain.min_rows, min(23, domain.max_rows or 23))
    return rows, max(domain.min_dim, min(3, domain.max_dim or 3))


def _wide_enough(domain: object, task: Task) -> Domain:
    if not isinstance(domain, Domain):
        raise InvalidArgument(f"domain={show(domain)} must be a Domain(...).")
    fewest = task._columns[0]
    if (domain.max_dim or fewest) < fewest:
        raise InvalidArgument(
            f"max_dim={domain.max_dim} is too few for task={task.name!r}; raise it to {fewest}."
        )
    return domain if domain.min_dim >= fewest else replace(domain, min_dim=fewest)


def _read_model(read: Any, answer: Any, data: tuple[Array, ...], subject: Reading) -> Any:
    return read(answer, data[0], subject)


def subject_keywords(subject: Subject) -> frozenset[str]:
    """Return the keywords that the subject asks for."""
    return named_keywords(subject.fit, calling_of(subject), subject.task)


def takes_tensors(subject: Subject) -> bool:
    """Return whether the subject is given torch tensors in place of arrays."""
    if subject.tensors is not None:
        return subject.tensors == "torch"
    return not is_estimator(subject.fit) and wants_tensors(subject.fit)


def require_subject(name: str, value: object, *, shown: str = "") -> Subject:
    """Return `value` if it is a Subject, or raise."""
    if not isinstance(value, Subject):
        raise InvalidArgument(
            f"{name}={shown or show(value)} is not a Subject; wrap it as "
            "rc.Subject(fit, task=..., claims=[...])."
        )
    return value


def _instance(fit: Any) -> Any:
    if not (isinstance(fit, type) and is_estimator(fit)):
        return fit
    try:
        return fit()
    except TypeError as error:
        raise InvalidArgument(
            f"fit={fit.__name__} needs arguments; pass an instance: {error}"
        ) from None


def _claims(given: Any) -> tuple[Claim, ...]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    claims = list(given) if several else [given]
    for claim in claims:
        if not isinstance(claim, Claim):
            known = ", ".join(kind.__name__ for kind in CLAIMS.values())
            raise InvalidArgument(
                f"claims has {show(claim)}, which is not a claim; "
                f"pass instances, such as rc.Breakdown(0.1), of {known}."
            )
        name = getattr(claim, "name", type(claim).__name__)
        if name not in CLAIMS or not isinstance(claim, CLAIMS[name]):
            raise InvalidArgument(
                f"The claim {type(claim).__name__} is not registered; give it a name such as "
                "'mylib.bound', and pass it and its Check to robustcheck.extend.register."
            )
    return tuple(dict.fromkeys(claims))


def _require_checked(claim: Claim, subject: Subject) -> None:
    if not (checks := claim.checks(subject)):
        raise InvalidArgument(
            f"The claim {type(claim).__name__} has no check for this subject, so nothing would "
            f"test it; register a Check with claims=({type(claim).__name__},)."
        )
    for check in checks:
        if not hasattr(check, "id"):
            raise InvalidArgument(
                f"{type(claim).__name__}.checks gave {show(check)}; return the Check itself."
            )
        CHECKS.named(check.id)


def _require_suited(fit: Any, task: Task) -> None:
    if isinstance(fit, Federated) and not task._location:
        raise InvalidArgument(f"task={task.name!r} does not suit Federated; pass task='mean'.")
    if kind := for_statsmodels.model_class(fit):
        suited = ("class",) if for_statsmodels.is_binary(fit) else ("real", "class")
        if task.labels not in (("none",) if for_statsmodels.is_unlabelled(fit) else suited):
            raise InvalidArgument(
                f"task={task.name!r} does not suit {kind.__name__}; pass task={guess_task(fit)!r}."
            )


def default_name(fit: Any) -> str:
    """Return where `fit` is defined, as module:name."""
    fit = unwrapped(fit)
    named = fit if hasattr(fit, "__qualname__") else type(fit)
    module = (getattr(named, "__module__", None) or "").split("._")[0]
    return f"{module}:{named.__qualname__.rpartition('.<locals>.')[2]}"
