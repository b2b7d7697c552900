"""A recipe is a few small ordered choices. A space lists recipes and builds their cases."""

import itertools
import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._measures.sample import Sample
from robustcheck._registry import is_foreign
from robustcheck._subjects.domain import Domain
from robustcheck._tasks.base import Task

# The choices run from 0 to these. The strategies draw them too, and Hypothesis mixes constants
# from the user's modules into draws from larger ranges.
MAX_SIZE = 23
MAX_LEVEL = 23
MAX_VARIANT = 99


@dataclass(frozen=True)
class Recipe:
    """The choices behind a case, each with its simplest value first."""

    family: str
    attack: str
    size: int = 0  # the shape of the sample
    strength: int = 0  # the radius, or the distance of the outliers
    split: int = 0  # how the radius is split, or how much of the outlier budget is spent
    variant: int = 0  # everything that is random


@dataclass(frozen=True, kw_only=True)
class Setting:
    """What the cases must suit: the subject's side of things, and the seed of the run."""

    task: Task
    domain: Domain = Domain()  # noqa: RUF009 (it is frozen)
    precision: str = "float64"
    weighted: bool = False
    seed: int = 0
    data: Sample | None = None  # the user's own clean sample, in place of the families
    whole: bool = False  # whether every case has all its rows


@dataclass(frozen=True)
class Space:
    """Every family against every attack.

    `build` gives a recipe's cases: one, or a short scan. A generator is sent `Feedback` on each.
    """

    families: Sequence[str]
    attacks: Sequence[str]
    build: Callable[[Recipe], Iterable[Case]]
    fits: int  # its budget under the "ci" profile
    large: bool = False  # whether a sound estimator may time out on it, which then fails nothing


def generator(*keys: int | str) -> np.random.Generator:
    """Return a generator that depends on the keys alone, in every process."""
    words = [zlib.crc32(key.encode()) if isinstance(key, str) else key for key in keys]
    # NumPy makes the same array of a list, in twice the time.
    small = all(0 <= word < 2**32 for word in words)
    return np.random.default_rng(np.array(words, np.uint32) if small else words)


def pick(options: Sequence[float], choice: int, highest: int) -> float:
    """Map a choice from 0 to `highest` onto `options`, keeping the order."""
    return options[choice * len(options) // (highest + 1)]


def sweep(space: Space, seed: int) -> Iterator[Recipe]:
    """Yield every family against every attack, again and again with other sizes and strengths.

    The order is diagonal, so that even a short run meets every family and every attack. Within a
    family the other choices are stratified: left to chance, the largest size could go untried.
    """
    rounds = len(space.attacks)
    stride = max(1, rounds // len(space.families))
    for lap in itertools.count():
        plans = {}
        for family in space.families:
            rng = generator(seed, lap, family)
            strata = (np.array([rng.permutation(rounds) for _ in range(3)]) + rng.random()) / rounds
            levels = (strata.T * [MAX_SIZE + 1, MAX_LEVEL + 1, MAX_LEVEL + 1]).astype(int)
            plans[family] = np.column_stack([levels, rng.integers(MAX_VARIANT + 1, size=rounds)])
        for turn in range(rounds):
            for index, family in enumerate(space.families):
                attack = space.attacks[(turn + index * stride) % rounds]
                yield Recipe(family, attack, *plans[family][turn].tolist())


def by_origin(space: Space) -> Iterator[Space]:
    """Give other packages' attacks and families fits of their own, so that ours lose no case."""
    families, attacks = (
        [[name for name in names if is_foreign(name) == foreign] for foreign in (False, True)]
        for names in (space.families, space.attacks)
    )
    pairs = len(families[0]) * len(attacks[0]) or 1
    for these, those in itertools.product(families, attacks):
        if these and those:
            share = min(1, len(these) * len(those) / pairs)
            fits = math.ceil(space.fits * max(share, 1 / 4))
            yield replace(space, families=these, attacks=those, fits=fits)
