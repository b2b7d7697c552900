"""Cases for a function that claims `Computes`.

Beside the rows, `details` holds the rest of the question: the `coef` and `intercept` of a model,
the `fraction` to delete, or the `split` before which the rows are P and from which they are Q.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from robustcheck._arguments import InvalidArgument, integer, number
from robustcheck._cases.case import Case, keywords
from robustcheck._cases.clean import choose_shape, clean_sample, family_names
from robustcheck._cases.recipes import MAX_LEVEL, Recipe, Setting, Space, generator, pick
from robustcheck._cases.spaces import plain_case
from robustcheck._losses.model import Model, describe_model
from robustcheck._losses.robust import as_model
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import Sample, labels, take
from robustcheck._subjects.claims.computes import DISTANCES, OF_A_MODEL, Computes, computed
from robustcheck._subjects.domain import spread
from robustcheck._subjects.subject import Subject, subject_keywords

_MODELS = ("random", "fitted", "sparse", "through-a-row", "zero")
_PAIRS = ("apart", "overlapping", "shifted", "outlying", "resampled")
_RADII = (1 / 16, 1 / 4, 1 / 2, 1, 3)  # in spreads


def question_space(setting: Setting, claim: Computes, *, intercept: bool, fits: int) -> Space:
    """Return the cases for `claim`. They are small, since the reference may take a solver."""
    of_a_model = claim.quantity in OF_A_MODEL

    def build(recipe: Recipe) -> list[Case]:
        most_rows, most_columns = (200, 12) if of_a_model else (32, 3)
        shape = choose_shape(recipe, setting, most_rows=most_rows, most_columns=most_columns)
        case = plain_case(recipe, setting, clean_sample(recipe, setting, shape))
        rng, sample = generator(case.seed), case.clean
        unit = 2.0 ** round(math.log2(spread(sample.X) or np.abs(sample.X).max() or 1))
        length = unit * pick(_RADII, recipe.strength, MAX_LEVEL)
        details: dict[str, Any]
        if of_a_model:
            details = _model(sample, recipe.attack, setting.task, unit, rng, intercept=intercept)
        elif claim.quantity == "resilience":
            sample, details = _deletion(sample, rng)
        else:
            sample, details = _pair(sample, recipe.attack, length, rng, claim.same_size)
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
            details={"computes": claim.quantity, **details},
        )
        return [question]

    kinds = _MODELS if of_a_model else _PAIRS if claim.quantity in DISTANCES else ("deletion",)
    return Space(family_names(setting), kinds, build, fits)


def _model(
    sample: Sample, kind: str, task: str, unit: float, rng: np.random.Generator, *, intercept: bool
) -> dict[str, Any]:
    """Draw a model in few binary digits, so that exact ties occur and failures read easily."""
    X, row = sample.X, rng.integers(sample.rows)
    coef = rng.choice([-3, -2, -1, -0.5, 0.25, 1, 1.5, 2], sample.dim)
    if kind == "sparse":
        coef[rng.permutation(sample.dim)[1:]] = 0
    if task == "mean":
        centres = {"fitted": np.median(X, axis=0), "through-a-row": X[row], "zero": 0 * coef}
        return {"coef": centres.get(kind, X[row] + unit * coef).tolist(), "intercept": None}
    if kind == "fitted":
        exact = np.linalg.lstsq(X - X.mean(axis=0) * intercept, labels(sample), rcond=None)[0]
        grid = math.ldexp(1, math.frexp(np.abs(exact).max())[1] - 6)
        coef = np.round(exact / grid) * grid + 0.0
    if kind == "zero":
        coef = np.zeros(sample.dim)
    gaps = (labels(sample) if task == "regression" else 0) - X @ coef
    offset = gaps[row] if kind == "through-a-row" else np.median(gaps) + unit * rng.integers(-1, 2)
    return {"coef": coef.tolist(), "intercept": float(offset) if intercept else None}


def _deletion(sample: Sample, rng: np.random.Generator) -> tuple[Sample, dict[str, Any]]:
    """Delete a whole number of rows, so that no rule for rounding that number is at stake."""
    rows = sample.rows - sample.rows % (4 if sample.rows > 4 else 2) or 1
    parts = max(2, math.gcd(rows, 16))
    return take(sample, slice(rows)), {"fraction": int(rng.integers(1, parts // 2 + 1)) / parts}


def _pair(
    sample: Sample, kind: str, length: float, rng: np.random.Generator, same_size: bool
) -> tuple[Sample, dict[str, Any]]:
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
    return Sample(X), {"split": split}


def model_of(case: Case) -> Model:
    """Return the model whose loss or attack is asked for."""
    model = as_model(case.details.get("coef"), case.sample.dim, case.task)
    offset = case.details.get("intercept")
    return model if offset is None else Model(model.coef, number("intercept", offset))


def pair_of(case: Case) -> tuple[Array, Array]:
    """Return the rows of the two samples whose distance is asked for."""
    split = case.details["split"]
    return case.sample.X[:split], case.sample.X[split:]


def arguments(case: Case) -> tuple[tuple[Array, ...], dict[str, Any]]:
    """Return the arrays that any subject is given on `case`, and the keywords that it may name."""
    sample, quantity, told = case.sample, case.details.get("computes"), keywords(case)
    data = (sample.X,) if sample.y is None else (sample.X, sample.y)
    if quantity in OF_A_MODEL:
        model = model_of(case)
        return (*data, model.coef), told | {"intercept": model.intercept or 0.0}
    if quantity == "resilience":
        return data, told | {"fraction": case.details["fraction"]}
    return pair_of(case) if quantity in DISTANCES else data, told


def narrowed(details: Mapping[str, Any], *, rows: Any = None, columns: Any = None) -> Any:
    """Return the details of a case that keeps only these rows, in order, or these columns."""
    if "computes" in details and "split" in details and rows is not None:
        return {**details, "split": int((rows < details["split"]).sum())}
    if "computes" in details and "coef" in details and columns is not None:
        return {**details, "coef": [details["coef"][column] for column in columns]}
    return details


def require_askable(case: Case, subject: Subject) -> None:
    """Raise unless `case` is a whole question, and of the kind that `subject` answers."""
    claim, asked = computed(subject.claims), case.details.get("computes")
    if asked != (claim and claim.quantity):
        wanted = "an estimator" if asked is None else f"a subject that claims Computes({asked!r})"
        raise InvalidArgument(f"The case is for {wanted}, which {subject.name} is not.")
    if claim is None:
        return
    rows = case.sample.rows
    if claim.quantity in OF_A_MODEL:
        fits = not model_of(case).intercept or "intercept" in subject_keywords(subject)
        fits &= case.task != "regression" or case.moves == claim.moves
    elif claim.quantity == "resilience":
        fraction = number("fraction", case.details.get("fraction"), above=0, below=1)
        fits = (fraction * rows).is_integer()
    else:
        split = integer("split", case.details.get("split"), at_least=1)
        fits = 2 * split == rows if claim.same_size else split < rows
    if not fits or case.norm not in claim.norms or case.sample != case.clean:
        raise InvalidArgument(
            f"{subject.name} makes no claim about this case; "
            "see its norms, its moves, same_size and whether it names intercept."
        )


def describe_question(case: Case) -> str:
    """Say what the function was given beside the rows."""
    quantity = case.details["computes"]
    if quantity in OF_A_MODEL:
        moves = f", {case.moves} moves" if case.task == "regression" else ""
        model = describe_model(model_of(case))
        return f"the model {model}, radius {case.radius:g}, norm {case.norm:g}{moves}"
    norm = "" if quantity == "total-variation" else f", norm {case.norm:g}"
    if quantity == "resilience":
        return f"fraction {case.details['fraction']:g}{norm}"
    return f"the first {case.details['split']} in P and the rest in Q{norm}"
