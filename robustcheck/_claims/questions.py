"""Cases for a function that claims `Computes`: the rows, and the rest of the question."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np

from robustcheck._arguments import integer, number
from robustcheck._cases.case import Case, Computed, arguments
from robustcheck._cases.clean import (
    MOST_ROWS,
    USUAL_COLUMNS,
    choose_shape,
    clean_sample,
    family_names,
)
from robustcheck._cases.families import is_tagged
from robustcheck._cases.recipes import MAX_LEVEL, MAX_SIZE, Recipe, Setting, Space, generator, pick
from robustcheck._cases.spaces import plain_case
from robustcheck._losses.classification import margins
from robustcheck._losses.labels import Labels
from robustcheck._losses.model import Model, describe_model
from robustcheck._measures.arithmetic import Array, spread
from robustcheck._measures.sample import Sample, finite_array, labels, take

_MODELS = ("random", "fitted", "sparse", "through-a-row", "zero")
_PAIRS = ("apart", "overlapping", "shifted", "outlying", "resampled")
_RADII = (1 / 16, 1 / 4, 1 / 2, 1, 3)  # in spreads
# Beyond this lead the loser's probability is under 1e-5, and gradients of a loss start to vanish.
SATURATED = 12
OF_A_MODEL = ("loss", "attack")
DISTANCES = ("total-variation", "wasserstein", "wasserstein-inf")


@dataclass(frozen=True)
class WithModel(Computed):
    """The model whose loss or attack is asked for."""

    coef: tuple[float, ...]
    intercept: float | None

    def __post_init__(self) -> None:
        finite_array("coef", self.coef)
        number("intercept", self.intercept or 0)

    @property
    def model(self) -> Model:
        return Model(np.array(self.coef, dtype=float), self.intercept)

    def arguments(self, case: Case) -> tuple[tuple[Array, ...], dict[str, Any]]:
        data, _ = arguments(replace(case, details=None))
        return (*data, self.model.coef), {"intercept": self.intercept or 0.0}

    def narrowed(self, *, rows: Any = None, columns: Any = None) -> Self:
        return self if columns is None else replace(self, coef=tuple(self.coef[n] for n in columns))

    def input(self, case: Case) -> str:
        if self.computes != "attack" or case.task.labels != "class":
            return ""
        return "saturated" if np.abs(margins(case.sample, self.model)).max() > SATURATED else ""

    def describe(self, case: Case) -> str:
        moves = f", {case.moves} moves" if case.task.labels == "real" else ""
        model = describe_model(self.model)
        return f"the model {model}, radius {case.radius:g}, norm {case.norm:g}{moves}"


@dataclass(frozen=True)
class Deletion(Computed):
    """The fraction of the rows whose deletion is asked about."""

    fraction: float

    def __post_init__(self) -> None:
        number("fraction", self.fraction, above=0, below=1)

    def arguments(self, case: Case) -> tuple[tuple[Array, ...], dict[str, Any]]:
        return (case.sample.X,), {"fraction": self.fraction}

    def describe(self, case: Case) -> str:
        return f"fraction {self.fraction:g}, norm {case.norm:g}"


@dataclass(frozen=True)
class Pair(Computed):
    """Two samples whose distance is asked for: the rows before `split`, and the rest."""

    split: int

    def __post_init__(self) -> None:
        integer("split", self.split)

    def arguments(self, case: Case) -> tuple[tuple[Array, ...], dict[str, Any]]:
        return (case.sample.X[: self.split], case.sample.X[self.split :]), {}

    def narrowed(self, *, rows: Any = None, columns: Any = None) -> Self:
        return self if rows is None else replace(self, split=int((rows < self.split).sum()))

    def describe(self, case: Case) -> str:
        norm = "" if self.computes == "total-variation" else f", norm {case.norm:g}"
        return f"the first {self.split} in P and the rest in Q{norm}"


Asked: TypeAlias = WithModel | Deletion | Pair


def largest_question(claim: Any) -> tuple[int, int]:
    """Return the most rows and columns at which the true value is quick to find."""
    if claim.quantity in DISTANCES:
        return 160, USUAL_COLUMNS
    if claim.quantity in OF_A_MODEL or claim.norms == (math.inf,):
        return MOST_ROWS, USUAL_COLUMNS
    return 300, 3


def question_spaces(setting: Setting, claim: Any, *, intercept: bool, fits: int) -> list[Space]:
    """Return the cases for `claim`. Most are small, since either side may take a solver."""
    of_a_model = claim.quantity in OF_A_MODEL

    def build(limits: tuple[int, int], recipe: Recipe) -> list[Case]:
        shape = choose_shape(recipe, setting, most_rows=limits[0], most_columns=limits[1])
        case = plain_case(recipe, setting, clean_sample(recipe, setting, shape))
        rng, sample = generator(case.seed), case.clean
        unit = 2.0 ** round(math.log2(spread(sample.X) or np.abs(sample.X).max() or 1))
        length = unit * pick(_RADII, recipe.strength, MAX_LEVEL)
        details: Asked
        if of_a_model:
            details = WithModel(
                claim.quantity,
                *_model(sample, recipe.attack, setting.task.labels, unit, rng, intercept=intercept),
            )
        elif claim.quantity == "resilience":
            sample, fraction = _deletion(sample, rng)
            details = Deletion(claim.quantity, fraction)
        else:
            sample, split = _pair(sample, recipe.attack, length, rng, claim.same_size)
            details = Pair(claim.quantity, split)
        # Rounding by the subject would merge rows, and total variation would jump.
        X = sample.X.astype(setting.precision)
        weighted = setting.weighted and rng.random() < 0.3
        sample = Sample(X, sample.y, weights=rng.choice([1, 2, 8], len(X)) if weighted else None)
        question = replace(
            case,
            clean=sample,
            sample=sample,
            test_radius=length * of_a_model,
            norm=claim.norms[recipe.variant % len(claim.norms)],
            moves=claim.moves,
            attack="",
            details=details,
        )
        return [question]

    kinds = _MODELS if of_a_model else _PAIRS if claim.quantity in DISTANCES else ("deletion",)
    families = family_names(setting)
    usual = Space(families, kinds, partial(build, (200, 12) if of_a_model else (32, 3)), fits)
    # A sum by batches, or a faster method, may set in only on a long or a wide table.
    big = [name for name in families if any(is_tagged(name, tag) for tag in ("long", "wide"))]

    def largest(recipe: Recipe) -> list[Case]:
        return build(largest_question(claim), replace(recipe, size=MAX_SIZE))

    return [usual, Space(big, kinds, largest, fits // 20, large=True)] if big else [usual]


def _model(
    sample: Sample,
    kind: str,
    labelled: Labels,
    unit: float,
    rng: np.random.Generator,
    *,
    intercept: bool,
) -> tuple[tuple[float, ...], float | None]:
    """Draw a model in few binary digits, so that exact ties occur and failures read easily."""
    X, row = sample.X, rng.integers(sample.rows)
    coef = rng.choice([-3, -2, -1, -0.5, 0.25, 1, 1.5, 2], sample.dim)
    if kind == "sparse":
        coef[rng.permutation(sample.dim)[1:]] = 0
    if labelled == "none":
        centres = {"fitted": np.median(X, axis=0), "through-a-row": X[row], "zero": 0 * coef}
        return tuple(centres.get(kind, X[row] + unit * coef).tolist()), None
    if kind == "fitted":
        exact = np.linalg.lstsq(X - X.mean(axis=0) * intercept, labels(sample), rcond=None)[0]
        grid = math.ldexp(1, math.frexp(np.abs(exact).max())[1] - 6)
        coef = np.round(exact / grid) * grid + 0.0
    if kind == "zero":
        coef = np.zeros(sample.dim)
    gaps = (labels(sample) if labelled == "real" else 0) - X @ coef
    offset = gaps[row] if kind == "through-a-row" else np.median(gaps) + unit * rng.integers(-1, 2)
    return tuple(coef.tolist()), float(offset) if intercept else None


def _deletion(sample: Sample, rng: np.random.Generator) -> tuple[Sample, float]:
    """Delete a whole number of rows, so that no rule for rounding that number is at stake."""
    odd = sample.rows - (sample.rows - 5) % 10
    if odd > 0 and rng.random() < 0.4:
        fraction = int(rng.integers(1, 3)) / 5
        if (fraction * odd).is_integer() and ((1 - fraction) * odd).is_integer():
            return take(sample, slice(odd)), fraction
    rows = sample.rows - sample.rows % (4 if sample.rows > 4 else 2) or 1
    parts = max(2, math.gcd(rows, 16))
    return take(sample, slice(rows)), int(rng.integers(1, parts // 2 + 1)) / parts


def _pair(
    sample: Sample, kind: str, length: float, rng: np.random.Generator, same_size: bool
) -> tuple[Sample, int]:
    even = same_size or sample.rows < 2 or rng.random() < 0.5
    split = sample.rows // 2 if even else int(rng.integers(1, sample.rows))
    X = sample.X[: 2 * split if even and split else None].copy()
    P, Q = X[: max(split, 1)], X[split:]
    if kind != "apart":
        copied = rng.random(len(Q)) < (0.5 if kind == "overlapping" else 1)
        sources = rng.permutation(np.arange(len(Q)) % len(P))
        Q[copied] = P[rng.choice(sources, len(Q)) if kind == "resampled" else sources][copied]
    step = length * rng.choice([-1, 0.5, 1], sample.dim)
    if kind == "shifted":
        Q += step
    elif kind == "outlying":
        Q[-1] += 64 * step
    return Sample(X), split


DETAILED = (WithModel, Deletion, Pair)
