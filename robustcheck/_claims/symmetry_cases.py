"""The data on which symmetries are tried: even and odd, tied, long and wide."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from robustcheck._attacks.attack import outlier_attacks
from robustcheck._cases.attacking import with_outliers
from robustcheck._cases.case import Case
from robustcheck._cases.clean import (
    affordable_rows,
    choose_shape,
    clean_sample,
    family_names,
    in_general_position,
    wide_shape,
)
from robustcheck._cases.families import is_tagged, untied
from robustcheck._cases.recipes import MAX_SIZE, Recipe, Setting, Space, generator
from robustcheck._cases.spaces import plain_case
from robustcheck._cases.tied import NOT_TIED, tied_rows, with_ties
from robustcheck._claims.changes import DTYPES, MAPS, Change, changed, unchanged
from robustcheck._claims.check import Context
from robustcheck._claims.rivals import too_large
from robustcheck._losses.labels import measured_columns
from robustcheck._measures.sample import Sample, masses, points, with_points
from robustcheck._registry import is_foreign
from robustcheck._subjects.domain import contains
from robustcheck._subjects.program.program import Program
from robustcheck._subjects.subject import task_of
from robustcheck._tasks.base import unit_of

_USUAL_COLUMNS = 5
_WIDTHS = {"wide": 9, "wider": 33, "widest": 128}
_MOST_MAPPED = 2048  # columns, since a map of them is a square matrix
_FAR = 8192  # spreads, within the ordinary domain
_FAR_GRID = 2.0**-10  # what float32 holds there


def spaces(context: Context, setting: Setting) -> list[Space]:
    """Return the usual cases, then tied ones, then a few of each large kind."""
    changes, count = context.claim.changes, len(context.claim.changes)
    if changes[0] in MAPS and setting.domain.min_dim > _MOST_MAPPED:
        return []
    families = [
        name for name in family_names(setting, general=True) if not is_tagged(name, "changed")
    ]
    ours = [name for name in families if not is_foreign(name)]
    long = [name for name in ours if is_tagged(name, "long")]
    short = [name for name in ours if name not in long]

    def usual(recipe: Recipe, *, tied: bool = False) -> list[Case]:
        return _cases(recipe, context, setting, _usual_shape(recipe, setting), tied=tied)

    def large(recipe: Recipe) -> list[Case]:
        kind = recipe.family
        if kind.startswith("long"):
            recipe = replace(recipe, family=long[0], size=MAX_SIZE - 4)
            return usual(recipe, tied=kind == "long and tied")
        recipe = replace(recipe, family=short[recipe.variant % len(short)])
        shape = wide_shape(recipe, setting, _WIDTHS.get(kind, 128), few_rows=kind == "few rows")
        return _cases(recipe, context, setting, shape) if shape[1] > _USUAL_COLUMNS else []

    found = [
        Space(families, changes, usual, 40 + 60 * count),
        Space(short, changes, partial(usual, tied=True), 20 + 30 * count),
    ]
    if setting.data is None and setting.task.labels != "class":
        kinds = ["long", "long and tied", *_WIDTHS] + ["few rows"] * (setting.task.labels == "none")
        found.append(Space(kinds, changes, large, 10 + 40 * count, large=True))
    return found


def not_tried(context: Context) -> Iterator[str]:
    """Yield what `spaces` leaves out of the subject's domain."""
    domain, changes = context.subject.domain, context.claim.changes
    labels = task_of(context.subject).labels
    few_rows = domain.degenerate and domain.min_rows <= (domain.max_dim or math.inf) + 1
    if changes[0] in MAPS and domain.min_dim > _MOST_MAPPED:
        yield f"not tried: maps of over {_MOST_MAPPED:,} columns; lower min_dim"
    if labels == "class":
        yield from too_large(context, 3 * _USUAL_COLUMNS + 5, _USUAL_COLUMNS)
    elif few_rows and (labels == "real" or "affine" in changes):
        under = "" if labels == "real" else " under an affine map"
        yield f"not tried{under}: at most dim + 1 rows, which leave the answer open"
    if domain.degenerate:
        yield NOT_TIED
    if "rotation" in changes and domain.max_dim == 1:
        yield "not tried: a rotation, which needs two columns"
    if "dtype" in changes and isinstance(context.subject.fit, Program):
        yield "not tried: any dtype but JSON's integers, which are all that a program can be sent"


def _usual_shape(recipe: Recipe, setting: Setting) -> tuple[int, int]:
    domain, task = setting.domain, setting.task
    rows, dim = choose_shape(
        recipe, setting, most_rows=affordable_rows(setting), most_columns=_USUAL_COLUMNS
    )
    if recipe.attack == "rotation" and domain.max_dim != 1 and setting.data is None:
        dim = max(dim, 2)
    # A fit to a subset of very few rows is exact, whichever subset it is.
    if task._general or task.labels != "none" or (recipe.strength % 4 and dim <= _USUAL_COLUMNS):
        rows = max(rows, 3 * dim + 4 + recipe.size % 2)
    most = min(domain.max_rows or rows, setting.data.rows if setting.data else rows)
    if rows > most:
        rows = max(most - recipe.size % 2, domain.min_rows)
    return rows, dim


def _cases(
    recipe: Recipe,
    context: Context,
    setting: Setting,
    shape: tuple[int, int],
    *,
    tied: bool = False,
) -> list[Case]:
    case = plain_case(recipe, setting, clean_sample(recipe, setting, shape, general=True))
    rng, change = generator(case.seed, "symmetry case"), recipe.attack
    if tied:
        case = _tied(case, recipe, setting, rng)
    if change == "weights":
        return [_weighted(case, recipe)]
    if change == "shift" and not tied and setting.data is None and recipe.variant % 4 == 1:
        case = _through_zero(case, rng)
    coarse = change == "shift" and not tied and _takes_a_coarse_grid(case, setting)
    if coarse:
        case = _coarse(case)
    # Outliers take the place of tied rows, so tied data gets them less often.
    attack = recipe.variant % 3 == 1 if tied else recipe.variant % 3 != 0
    if attack and case.task.labels != "class" and shape[0] >= 7:
        case = _attacked(case, rng)
    if change == "dtype":
        case = _in_bytes(case, labels_too=recipe.split % 2 == 0)
    if coarse:
        case = _coarse(case)
    details = [Change(change, amount) for amount in _amounts(change, context, case, far=coarse)]
    if tied and change in ("shift", "scale"):  # the pattern of ties matters more than the amount
        details = details[recipe.variant % 2 :: 2]
    details += [Change("reflection", recipe.split % 2)] * (change == "affine")
    return [replace(case, details=each) for each in details]


def _tied(case: Case, recipe: Recipe, setting: Setting, rng: np.random.Generator) -> Case:
    long = is_tagged(recipe.family, "long")
    share = 0.3 if rng.random() < 1 / 3 and not long else 0.6 if setting.domain.degenerate else 0.45
    columns = measured_columns(case.clean, case.task.labels).shape[1]
    clean = with_ties(case.clean, share, int(rng.integers(columns)), rng)
    return replace(case, clean=clean, sample=clean, family=case.family if setting.data else "tied")


def _through_zero(case: Case, rng: np.random.Generator) -> Case:
    """Put one row at the origin, where code may take it for padding or for a missing value."""
    table, measured = points(case.clean).copy(), measured_columns(case.clean, case.task.labels)
    table[:, : measured.shape[1]] -= rng.choice(measured)
    clean = with_points(case.clean, table)
    return replace(case, clean=clean, sample=clean)


def _attacked(case: Case, rng: np.random.Generator) -> Case:
    """Add outliers. Near ones leave a rule that drops as many rows a close choice to make."""
    attacks = [name for name in outlier_attacks(case.task.labels, "far") if not is_foreign(name)]
    outliers = max(case.clean.rows // int(rng.choice([5, 10])), 1)
    distance = rng.choice([2, 16]) * unit_of(case.clean, case.task)
    return with_outliers(case, str(rng.choice(attacks)), outliers, distance)


def _binary_unit(case: Case) -> float:
    return float(2.0 ** math.floor(math.log2(unit_of(case.clean, case.task))))


def _takes_a_coarse_grid(case: Case, setting: Setting) -> bool:
    """Return whether a far shift in float32 leaves every column some digits."""
    table, unit = measured_columns(case.clean, case.task.labels), _binary_unit(case)
    near = np.abs(table).max() < _FAR * unit / 8
    return bool(setting.precision == "float32" and near and table.std(axis=0).min() > unit / 4)


def _coarse(case: Case) -> Case:
    """Round the outliers, or else all rows, so that float32 holds them after a far shift."""
    grid, table = _FAR_GRID * _binary_unit(case), points(case.sample).copy()
    rows = list(case.replaced) or slice(None)
    measured = slice(case.clean.dim if case.task.labels == "class" else None)
    table[rows, measured] = untied(np.round(table[rows, measured] / grid) * grid + 0.0, grid)
    sample = with_points(case.sample, table)
    return replace(case, clean=case.clean if case.replaced else sample, sample=sample)


def _amounts(change: str, context: Context, case: Case, *, far: bool) -> Sequence[float]:
    unit, subject = _binary_unit(case), context.subject
    single, extreme = subject.precision == "float32", subject.domain.extreme
    shifts = [1, 64] + [-_FAR] * far if single else [1, 128, 2048, -_FAR] + [2**33] * extreme
    scales = [2.0**-13, 2.0**-6, 10, 2.0**12] + [2.0**-90, 2.0**90] * extreme
    amounts: dict[str, Sequence[float]] = {
        "shift": [unit * shift for shift in shifts],
        "scale": [scale / unit for scale in scales],
        "rotation": [0.75, 2.0] if case.clean.dim > 1 else [],
        "affine": [0, 4 * unit],
        "order": range(3 + (points(case.clean).shape[1] > 1)),
        "dtype": [DTYPES.index("int64")]
        if isinstance(subject.fit, Program)
        else range(len(DTYPES)),
        "refit": [0],
    }
    return amounts[change]


def _weighted(case: Case, recipe: Recipe) -> Case:
    """Repeat some rows and drop others. Half the time the dropped rows are outliers."""
    rng, clean = generator(case.seed), case.clean
    weights = rng.choice([1, 1, 2, 3] if recipe.split % 3 else [1], clean.rows)
    dropped = rng.permutation(clean.rows)[: clean.rows // 3 * (recipe.split % 3 != 1)]
    weights[dropped] = 0
    table = points(clean).copy()
    if recipe.variant % 2 and case.task.labels != "class":
        table[dropped, -1] += 64 * unit_of(clean, case.task)
    moved = with_points(clean, table)
    sample = Sample(moved.X, moved.y, weights=weights)
    return replace(case, clean=sample, sample=sample, details=Change("weights", 0))


def _in_bytes(case: Case, *, labels_too: bool) -> Case:
    """Spread the values over the whole numbers from 0 to 255, which every dtype can hold."""
    measured = slice(None if case.task.labels == "real" and labels_too else case.clean.dim)
    both = np.vstack([points(case.clean), points(case.sample)])
    values = both[:, measured]
    both[:, measured] = np.round(
        (values - values.min(axis=0)) / np.ptp(values, axis=0).clip(1e-300) * 255
    )
    clean, sample = (with_points(case.clean, half) for half in np.split(both, 2))
    return replace(case, clean=clean, sample=sample)


def premise(case: Case, context: Context) -> bool:
    """Return whether the case is one of the claim's, on data that settles the answer."""
    if not isinstance(case.details, Change) or case.radius:
        return False
    change, weights = case.details.claimed, masses(case.sample)
    if change not in context.claim.changes or weights.max() > 100 or (weights % 1).any():
        return False
    if change in MAPS and case.sample.dim > _MOST_MAPPED:
        return False
    X = case.sample.X
    if change == "dtype" and not ((X >= 0) & (X <= 255) & (X % 1 == 0)).all():
        return False
    domain = context.subject.domain
    return _settles(case, change) and all(
        contains(domain, c.clean, c.sample, c.task) for c in (unchanged(case), changed(case))
    )


def _settles(case: Case, change: str) -> bool:
    X = case.sample.X if change == "dtype" else case.clean.X
    rows, dim = X.shape
    if rows <= dim + 1:
        # An affine map takes so few rows to any others, and any plane's labels fit them.
        if case.task.labels != "none" or change == "affine":
            return False
        return bool(np.linalg.matrix_rank(X - X[0]) == rows - 1 > 1)
    if change == "dtype":
        return bool(np.linalg.matrix_rank(X - X[0]) == dim < rows - 2)
    tied = tied_rows(case.clean, case.task.labels)
    return (0 < tied <= 2 * rows / 3 and rows > dim + 3) or in_general_position(case.clean)
