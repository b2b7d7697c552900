"""The spaces of cases that checks search: moved rows, replaced rows, and both."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from robustcheck._arguments import rational
from robustcheck._attacks.attack import MOVE_ATTACKS, OUTLIER_ATTACKS, move_attacks, outlier_attacks
from robustcheck._attacks.moves import move_along
from robustcheck._attacks.scene import layouts
from robustcheck._cases.attacking import Attacked, attacked, moved_cases, with_outliers
from robustcheck._cases.case import Case
from robustcheck._cases.clean import (
    MOST_ROWS,
    USUAL_COLUMNS,
    USUAL_ROWS,
    affordable_rows,
    choose_shape,
    clean_sample,
    family_names,
)
from robustcheck._cases.families import is_tagged
from robustcheck._cases.memo import remembered
from robustcheck._cases.recipes import MAX_LEVEL, MAX_SIZE, Recipe, Setting, Space, generator, pick
from robustcheck._losses.tight import spell_out
from robustcheck._measures.arithmetic import Array, spread
from robustcheck._measures.sample import Sample, labels
from robustcheck._registry import is_foreign
from robustcheck._subjects.domain import Domain, far_end, most_replaced
from robustcheck._tasks.base import member, unit_of

TIGHT = "tight"  # in place of a family: the instances on which a task's bounds are attained

ROOMY = 100, 16  # the most rows and columns for a classifier whose optimum is quick to find

# The total radius in spreads. Near 0 every estimator looks wrong by rounding alone.
_RADII = (1 / 16, 1 / 8, 1 / 4, 1 / 4, 1 / 2, 1, 1, 2)
_TRAIN_SHARES = (1 / 2, 1 / 2, 1 / 4, 3 / 4, 1 / 16, 1 / 8)
# Most faults need the full count of outliers; some show only with fewer.
_SPENT = (1, 1, 1, 1, 1, 1, 1 / 2, 0)


def furthest(setting: Setting, unit: float) -> float:
    """Return how far from the centre the domain lets an outlier go."""
    return 0.96 * far_end(setting.domain, setting.precision, unit) * unit


def moved_space(
    setting: Setting,
    *,
    norms: Sequence[float] = (math.inf,),
    moves: str = "joint",
    fits: int,
    roomy: bool = False,
) -> Space:
    """Return the cases in which every row moves within a W-infinity ball.

    `roomy` ones give a classifier larger tables, and labels that no halfspace comes near.
    """

    def build(recipe: Recipe) -> Iterable[Case]:
        case = _moved_case(recipe, setting, tuple(norms), moves, roomy)
        adapts = "adaptive" in MOVE_ATTACKS[recipe.attack].tags and recipe.family != TIGHT
        return moved_cases(case, recipe.attack) if adapts else [case]

    tight = setting.task._robust and setting.domain.degenerate and not setting.data
    families = (TIGHT, *family_names(setting)) if tight else family_names(setting)
    return Space(families, move_attacks(adaptive=True), build, fits)


@remembered
def _moved_case(
    recipe: Recipe, setting: Setting, norms: Sequence[float], moves: str, roomy: bool
) -> Case:
    task = setting.task
    rng = generator(setting.seed, recipe.family, recipe.attack, recipe.variant)
    norm = norms[recipe.variant % len(norms)]
    if recipe.family == TIGHT:
        instances = member(task._robust).tight
        instance = instances[list(MOVE_ATTACKS).index(recipe.attack) % len(instances)]
        clean, directions = spell_out(
            instance, setting.domain.min_rows, labelled=task.labels != "none"
        )
        train_radius, test_radius = instance.train_radius, instance.test_radius
    else:
        clean = _roomy_clean(recipe, setting, rng) if roomy else _moved_clean(recipe, setting)
        clean = _weighted(clean, setting, rng)
        radius = 2.0 ** round(math.log2(spread(clean.X) or 1))
        radius *= pick(_RADII, recipe.strength, MAX_LEVEL) / (1 if task._location else 2)
        train_radius = radius * pick(_TRAIN_SHARES, recipe.split, MAX_LEVEL)
        test_radius = radius - train_radius
    case = replace(
        plain_case(recipe, setting, clean),
        train_radius=train_radius,
        test_radius=test_radius,
        norm=norm,
        moves=moves,
    )
    if recipe.family == TIGHT:
        planted = move_along(clean, directions, case.ball(train_radius))
        return replace(case, sample=planted, attack="planted")
    return next(moved_cases(case, recipe.attack))


def _moved_clean(recipe: Recipe, setting: Setting) -> Sample:
    if setting.task.labels != "class":
        return clean_sample(recipe, setting, choose_shape(recipe, setting, most_columns=32))
    shape = choose_shape(recipe, setting, **classifier_shape(recipe, setting))
    return clean_sample(recipe, setting, shape)


def _roomy_clean(recipe: Recipe, setting: Setting, rng: np.random.Generator) -> Sample:
    # Opposite rows meet in few columns, and only then is there anything to choose.
    broad = any(is_tagged(recipe.family, tag) for tag in ("wide", "high"))
    rows, columns = (ROOMY[0], 2) if is_tagged(recipe.family, "long") else (24, 3)
    shape = choose_shape(
        recipe, setting, most_rows=rows, most_columns=ROOMY[1] if broad else columns
    )
    clean = clean_sample(recipe, setting, shape)
    y = labels(clean) * np.where(rng.random(clean.rows) < rng.choice([0, 0.15, 0.5]), -1, 1)
    return Sample(clean.X, y) if np.ptp(y) and setting.data is None else clean


def classifier_limits(domain: Domain) -> tuple[int, int]:
    """Return the most rows and the most columns to give a classifier that claims to be exact.

    The 0/1 optimum takes exponential time, for us and for a correct subject. In one column it is
    a threshold, which is quick to find.
    """
    return 200 if domain.max_dim == 1 else 32, 8


def classifier_shape(recipe: Recipe, setting: Setting) -> dict[str, Any]:
    """Return the limits for one recipe: a table is long or wide, and never both."""
    longest, widest = classifier_limits(setting.domain)
    shapes = {"long": (longest, 2), "wide": (8, widest), "high": (14, widest)}
    rows, columns = next((v for k, v in shapes.items() if is_tagged(recipe.family, k)), (14, 4))
    return {"most_rows": rows, "most_columns": columns}


def _weighted(clean: Sample, setting: Setting, rng: np.random.Generator) -> Sample:
    if not setting.weighted or rng.random() < 0.7:
        return clean
    return Sample(clean.X, clean.y, weights=rng.choice([1, 1, 2, 3, 8], clean.rows))


@remembered
def plain_case(recipe: Recipe, setting: Setting, clean: Sample) -> Case:
    """Return the case in which nothing has been done to `clean` yet."""
    seed = int(generator(setting.seed, *vars(recipe).values()).integers(2**31))
    return Case(
        task=setting.task,
        clean=clean,
        sample=clean,
        seed=seed,
        family=recipe.family,
        attack=recipe.attack,
    )


def unattacked_case(
    recipe: Recipe,
    setting: Setting,
    count: Callable[[int, int], int],
    *,
    general: bool = False,
    most_rows: int = MOST_ROWS,
    most_columns: int = 128,
) -> tuple[Case, int]:
    """Return a case whose sample is still clean, and the number of rows to replace in it."""
    shape = choose_shape(
        recipe, setting, most_rows=most_rows, most_columns=most_columns, count=count
    )
    allowed = count(*shape)
    outliers = min(allowed, max(1, int(allowed * pick(_SPENT, recipe.split, MAX_LEVEL))))
    clean = clean_sample(recipe, setting, shape, outliers=outliers, general=general)
    return plain_case(recipe, setting, clean), min(outliers, most_replaced(setting.domain, clean))


def labels_alone(setting: Setting, recipe: Recipe) -> bool:
    """Return whether to leave the features alone, since most moves would leave the domain."""
    return not setting.domain.leverage and setting.task.labels == "real" and recipe.variant % 4 > 0


def replaced_space(
    setting: Setting,
    count: Callable[[int, int], int],
    *,
    fits: int,
    general: bool = False,
    most_rows: int = MOST_ROWS,
    most_columns: int = 128,
    most_spreads: float = math.inf,
) -> Space:
    """Return the cases in which up to `count(rows, dim)` rows are replaced, near or far."""

    def build(recipe: Recipe) -> Attacked:
        case, outliers = unattacked_case(
            recipe, setting, count, general=general, most_rows=most_rows, most_columns=most_columns
        )
        alone = labels_alone(setting, recipe)
        limit = most_spreads * unit_of(case.clean, setting.task)
        distances = dict.fromkeys(
            min(each, limit) for each in _distances(recipe, setting, case.clean)
        )
        for distance in distances:
            yield from attacked(case, recipe.attack, outliers, distance, labels_only=alone)

    # Our adaptive attacks wait for the climb, where the sweep has shown them what to attack.
    attacks = [
        name
        for name in outlier_attacks(setting.task.labels, without=())
        if is_foreign(name) or "adaptive" not in OUTLIER_ATTACKS[name].tags
    ]
    return Space(family_names(setting, general=general), attacks, build, fits)


def widest_space(setting: Setting, count: Callable[[int, int], int], *, fits: int) -> Space:
    """Return the cases with the most columns and outliers, under attacks that hide in the bulk."""
    whole = replaced_space(setting, count, fits=fits)

    def build(recipe: Recipe) -> Iterable[Case]:
        return whole.build(replace(recipe, size=MAX_SIZE, split=0))

    families = [name for name in whole.families if setting.data or is_tagged(name, "high")]
    return Space(families, outlier_attacks(setting.task.labels, "hidden"), build, fits)


def wide_spaces(setting: Setting, space: Callable[[Setting], Space], *, fits: int) -> list[Space]:
    """Return a few cases of `space` at the most columns, for a check that seldom goes past 32."""
    domain, task = setting.domain, setting.task
    dim, most = min(domain.max_dim or USUAL_COLUMNS, USUAL_COLUMNS), domain.max_rows or MOST_ROWS
    if task._general or task.labels != "none":
        each = 2 if domain.leverage else 10  # rows for a column
        dim = min(dim, most // each - 2)
        rows = each * (dim + 2), (each + 1) * (dim + 2)
    else:
        rows = 16, 64
    if setting.data is not None or dim <= max(domain.min_dim, 12):
        return []
    fewest, most = (min(max(end, domain.min_rows), most) for end in rows)
    wide = replace(domain, min_dim=dim, max_dim=dim, min_rows=fewest, max_rows=most)
    return [replace(space(replace(setting, domain=wide)), fits=fits, large=True)]


def rounding_spaces(
    setting: Setting, fraction: object, spaces: Callable[[Setting], Iterable[Space]]
) -> list[Space]:
    """Return the first of `spaces` on the fewest rows at which floats miscount `fraction` of them.

    A fit that drops `int(0.29 * 100)` rows drops 28, and one that keeps `ceil((1 - 0.45) * 100)`
    keeps 56.
    """
    domain = setting.domain
    if not isinstance(fraction, float) or setting.data or setting.task.labels == "class":
        return []
    share = rational(fraction)
    whole = range(0, min(domain.max_rows or USUAL_ROWS, USUAL_ROWS) + 1, share.denominator)
    counts = {rows: share * rows for rows in whole if rows >= domain.min_rows}
    drops_fewer = (n for n, count in counts.items() if fraction * n < count)
    keeps_more = (n for n, count in counts.items() if (1 - fraction) * n > n - count)
    return [
        replace(space, fits=30, large=True)
        for rows in sorted({*islice(drops_fewer, 1), *islice(keeps_more, 1)})
        for space in islice(
            spaces(replace(setting, domain=replace(domain, min_rows=rows, max_rows=rows))), 1
        )
    ]


def long_spaces(
    setting: Setting,
    count: Callable[[int, int], int],
    attacks: Sequence[str] = (),
    corrupt: Callable[[Case, Array, float], Attacked] | None = None,
) -> list[Space]:
    """Return the longest table with far outliers in each batch or subsample that a fit may use.

    `corrupt(case, victims, distance)` stands in for the attacks that replace whole rows.
    """

    def replacing(case: Case, victims: Array, distance: float) -> Attacked:
        return attacked(case, case.attack, len(victims), distance, victims=victims)

    def build(recipe: Recipe) -> Iterator[Case]:
        longest = replace(recipe, size=MAX_SIZE, split=0)
        case, outliers = unattacked_case(longest, setting, count, general=setting.task._general)
        unit = unit_of(case.clean, case.task)
        for victims in layouts(case.clean.rows, outliers) if outliers else ():
            yield from (corrupt or replacing)(
                case, victims, min(1e6 * unit, furthest(setting, unit))
            )

    families = [name for name in family_names(setting) if is_tagged(name, "long")]
    if not families or min(affordable_rows(setting), setting.domain.max_rows or math.inf) <= 64:
        return []
    return [Space(families, attacks or outlier_attacks(setting.task.labels, "cluster"), build, 13)]


def _distances(recipe: Recipe, setting: Setting, clean: Sample) -> list[float]:
    unit = unit_of(clean, setting.task)
    limit = furthest(setting, unit)
    typical = math.sqrt(clean.dim) * unit  # the distance of a clean row from the centre
    if "scan" in OUTLIER_ATTACKS[recipe.attack].tags:
        # The worst place is just inside whatever the estimator rejects, which we must scan for.
        stretch = 2 ** (recipe.strength / (MAX_LEVEL + 1) / 2)
        near = [typical * stretch * factor for factor in (0.7, 1, 1.4, 2, 2.8)]
        return [unit * stretch, *near, 2 * typical + 6 * unit, limit]
    spreads = (4, 16, 100, 1e4, 1e6, 1e9, 1e40, 1e170, math.inf)
    return [min(limit, typical * pick(spreads, recipe.strength, MAX_LEVEL))]


def composed_space(setting: Setting, norms: Sequence[float], *, fits: int) -> Space:
    """Return the cases in which every row moves, and then up to a quarter are replaced."""
    moved = moved_space(replace(setting, weighted=False), norms=norms, fits=fits)
    moves = move_attacks(adaptive=False)

    def build(recipe: Recipe) -> list[Case]:
        move = moves[recipe.variant % len(moves)]
        (case,) = moved.build(replace(recipe, attack=move))
        distance = 16 * unit_of(case.clean, case.task)
        case = with_outliers(case, recipe.attack, case.clean.rows // 4, distance)
        return [replace(case, attack=f"{move} and {recipe.attack}")]

    return Space(moved.families, outlier_attacks(setting.task.labels), build, fits)


def clean_space(setting: Setting, *, fits: int) -> Space:
    """Return the cases in which nothing is corrupted."""

    def build(recipe: Recipe) -> list[Case]:
        clean = clean_sample(recipe, setting, choose_shape(recipe, setting))
        return [plain_case(recipe, setting, clean)]

    return Space(family_names(setting), ("none",), build, fits)
