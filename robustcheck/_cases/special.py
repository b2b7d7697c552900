"""Cases on clean rows that a task makes itself, so that they have one right answer."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from robustcheck._attacks.attack import OUTLIER_ATTACKS, outlier_attacks
from robustcheck._cases.attacking import with_outliers
from robustcheck._cases.case import Case
from robustcheck._cases.cellwise import in_cells
from robustcheck._cases.clean import choose_shape
from robustcheck._cases.recipes import MAX_LEVEL, Recipe, Setting, Space, generator, pick
from robustcheck._cases.spaces import furthest, plain_case
from robustcheck._measures.sample import Sample
from robustcheck._tasks.base import member, unit_of

# The families whose shapes these cases borrow.
_SHAPES = {"exact": "gaussian", "exact-several": "anisotropic", "exact-long": "long"}
_MOST_ROWS = 300
_NEAR = (1.5, 2, 3, 4, 6, 10, 30)  # times the distance of a clean row from the centre
_SPENT = (1, 1, 1, 1, 1, 1, 1 / 2, 0)


def special_space(
    setting: Setting, count: Callable[[int, int], int], *, told: bool, cells: bool
) -> Space:
    """Return such cases with up to `count(rows, dim)` outliers, first near and then far.

    `told` says whether the fit is told how many components to find.
    """
    setting, breaking = replace(setting, data=None), member(setting.task._breaking)

    def build(recipe: Recipe) -> Iterator[Case]:
        like = replace(recipe, family=_SHAPES[recipe.family])
        rows, dim = choose_shape(like, setting, most_rows=_MOST_ROWS, count=count)
        if not count(rows, dim):  # a tiny share needs more rows
            rows, dim = choose_shape(like, setting, count=count)
        if not (allowed := count(rows, dim)):
            return
        rng = generator(setting.seed, recipe.family, recipe.size, recipe.variant)
        clean = plain_case(recipe, setting, Sample(member(breaking.draw)(rng, rows, dim, told)))
        outliers = max(1, int(allowed * pick(_SPENT, recipe.split, MAX_LEVEL)))
        unit = unit_of(clean.clean, setting.task)
        distances = [pick(_NEAR, recipe.strength, MAX_LEVEL) * dim**0.5 * unit]
        if "near" not in OUTLIER_ATTACKS[recipe.attack].tags:
            distances.append(furthest(setting, unit) if recipe.variant % 2 else 1e3 * unit)
        for distance in distances:
            case = with_outliers(clean, recipe.attack, outliers, distance)
            yield in_cells(case) if cells else case

    aimed = outlier_attacks("none", breaking.attacks)
    # The aimed attacks are few, and do the most harm, so each has three turns.
    return Space(tuple(_SHAPES), (*aimed * 3, *outlier_attacks("none")), build, 300)
