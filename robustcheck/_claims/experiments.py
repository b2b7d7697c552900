"""What the claims about normal data share: one case, from whose seed many samples are drawn."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._cases.recipes import Setting, Space, generator
from robustcheck._claims.check import Check, Context
from robustcheck._measures.sample import Sample
from robustcheck._subjects.domain import Domain
from robustcheck._tasks.base import Task
from robustcheck._tasks.normal import Draw

FitSample: TypeAlias = Callable[[Sample, int], Any]  # of a sample and a seed

_MOST_CELLS = 2_000_000


def nearest_shape(task: Task, domain: Domain, rows: int, dim: int) -> tuple[int, int]:
    """Return the shape within `domain` that is nearest to this one."""
    dim = max(domain.min_dim, min(dim, domain.max_dim or dim))
    rows = max(rows, 4 * dim) if task._general else min(rows, max(_MOST_CELLS // dim, 50))
    return max(domain.min_rows, min(rows, domain.max_rows or rows)), dim


def normal_case(task: Task, draw: Draw, shape: tuple[int, int], seed: int) -> Case:
    """Return an experiment's case. Its own rows show the kind of model, and count in no test."""
    rng = generator(seed, "normal")
    sample = draw(rng, *shape, None)
    seed = int(rng.integers(2**31))
    return Case(task=task, clean=sample, sample=sample, seed=seed, family="normal")


def normal_space(setting: Setting, draw: Draw, rows: int, dim: int) -> list[Space]:
    """Return the one case. The user's own data has no known law, so it plays no part."""
    shape = nearest_shape(setting.task, setting.domain, rows, dim)
    case = normal_case(setting.task, draw, shape, setting.seed)
    return [] if setting.whole else [Space(("normal",), ("none",), lambda recipe: [case], 1)]


def fresh_fits(
    fit: FitSample, draw: Draw, shape: tuple[int, int], seed: int, like: Any
) -> Iterator[tuple[Sample, Any]]:
    """Yield independent samples without end, each with its model."""
    rng = np.random.default_rng(seed)
    while True:
        sample = draw(rng, shape[0], shape[1], like)
        yield sample, fit(sample, int(rng.integers(2**31)))


def on_samples(fit: Callable[[Case], Any], case: Case) -> FitSample:
    """Return `fit` as a function of other clean rows, and a seed."""
    return lambda sample, seed: fit(replace(case, clean=sample, sample=sample, seed=seed))


def _is_clean(case: Case, context: Context) -> bool:
    return case.sample == case.clean and not (case.radius or case.replaced or case.details)


experiment_check = partial(
    Check,
    _premise=_is_clean,
    _reducible=False,
    _sequential=True,
    _recheck="on fresh normal samples",
)
