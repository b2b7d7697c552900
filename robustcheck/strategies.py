"""Hypothesis strategies for clean samples and their corruptions, for your own @given tests.

Each draws a few small choices and builds the arrays from them. Nothing is filtered, and examples
shrink towards small Gaussian samples and mild attacks. Attacks that need the fit are left out.

>>> from hypothesis import given
>>> from robustcheck import WInf
>>> @given(winf_corruptions(samples(), WInf(0.5)))
... def test_the_mean_moves_by_at_most_the_radius(corruption):
...     moved = corruption.corrupted.X - corruption.clean.X
...     assert abs(moved.mean(axis=0)).max() <= 0.5
>>> test_the_mean_moves_by_at_most_the_radius()
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hypothesis import strategies as st

from robustcheck._arguments import InvalidArgument, number, one_of, rational, show
from robustcheck._attacks.attack import move_attacks, outlier_attacks
from robustcheck._attacks.average_cost import W0_ATTACKS, W1_ATTACKS, change_cells, move_on_average
from robustcheck._attacks.moves import moving
from robustcheck._cases.attacking import with_outliers
from robustcheck._cases.case import Case
from robustcheck._cases.clean import choose_shape, clean_sample, family_names
from robustcheck._cases.families import FAMILIES
from robustcheck._cases.recipes import MAX_LEVEL, MAX_SIZE, MAX_VARIANT, Recipe, Setting, generator
from robustcheck._losses.labels import require_labels
from robustcheck._losses.tight import spell_out
from robustcheck._measures.balls import TV, WInf
from robustcheck._measures.sample import Sample, rational_weights
from robustcheck._subjects.domain import Domain, contains
from robustcheck._tasks.base import TASKS, unit_of

__all__ = [
    "Corruption",
    "composed_corruptions",
    "samples",
    "tv_corruptions",
    "w0_corruptions",
    "w1_corruptions",
    "winf_corruptions",
]


@dataclass(frozen=True)
class Corruption:
    """Row i of `corrupted` is row i of `clean`, moved within the ball or listed in `replaced`."""

    clean: Sample
    corrupted: Sample
    attack: str
    replaced: tuple[int, ...] = ()


def _recipes(families: Sequence[str], attacks: Sequence[str]) -> st.SearchStrategy[Recipe]:
    return st.builds(
        Recipe,
        family=st.sampled_from(families),
        attack=st.sampled_from(attacks),
        size=st.integers(0, MAX_SIZE),
        strength=st.integers(0, MAX_LEVEL),
        split=st.integers(0, MAX_LEVEL),
        variant=st.integers(0, MAX_VARIANT),
    )


def samples(
    *, task: str = "mean", domain: Domain | None = None, families: Sequence[str] | None = None
) -> st.SearchStrategy[Sample]:
    """Generate clean samples for `task` within `domain`, from all families or the named ones."""
    if not isinstance(domain, Domain | None):
        raise InvalidArgument(f"domain={show(domain)} must be a Domain(...).")
    kind, domain = TASKS.named(task), domain or Domain()
    setting, labelled = Setting(task=kind, domain=domain), kind.labels != "none"
    instances = kind._robust.tight if kind._robust else ()
    tight = [spell_out(each, domain.min_rows, labelled=labelled)[0] for each in instances]
    tight = [each for each in tight if contains(domain, each, each, kind)]
    extra = ("tight",) if tight else ()
    names = _chosen("families", families, (*FAMILIES, *extra), family_names(setting) + extra)

    def build(recipe: Recipe) -> Sample:
        if recipe.family == "tight":
            return tight[recipe.variant % len(tight)]
        return clean_sample(recipe, setting, choose_shape(recipe, setting))

    return _recipes(names, [""]).map(build)


def winf_corruptions(
    clean: Sample | st.SearchStrategy[Sample],
    ball: WInf,
    *,
    task: str = "mean",
    attacks: Sequence[str] | None = None,
) -> st.SearchStrategy[Corruption]:
    """Generate corruptions in which every row of `clean` moves within `ball`, exactly."""
    if not isinstance(ball, WInf):
        raise InvalidArgument(f"ball={show(ball)} must be WInf(radius).")
    known, kind = move_attacks(adaptive=False), TASKS.named(task).labels

    def build(sample: Sample, attack: str, variant: int) -> Corruption:
        moved = next(moving(sample, attack, ball, kind, generator(variant)))
        return Corruption(sample, moved, attack)

    names = st.sampled_from(_chosen("attacks", attacks, known, known))
    return st.builds(build, _clean(clean, task), names, st.integers(0, MAX_VARIANT))


def tv_corruptions(
    clean: Sample | st.SearchStrategy[Sample],
    ball: TV,
    *,
    task: str = "mean",
    attacks: Sequence[str] | None = None,
) -> st.SearchStrategy[Corruption]:
    """Generate corruptions that replace rows of `clean` weighing at most `ball.fraction`.

    Outliers lie from half a spread to 2^39 spreads from the centre.
    """
    if not isinstance(ball, TV):
        raise InvalidArgument(f"ball={show(ball)} must be TV(fraction).")
    kind = TASKS.named(task)
    known = outlier_attacks(kind.labels)

    def build(sample: Sample, attack: str, spared: int, power: int, variant: int) -> Corruption:
        # As many rows as fit in the budget even if the attack picks the heaviest.
        heaviest = itertools.accumulate(sorted(rational_weights(sample), reverse=True))
        most = sum(weight <= rational(ball.fraction) for weight in heaviest)
        count = max(min(most, 1), most >> max(0, spared - 5))
        unit = unit_of(sample, kind)
        distance = unit * (2.0 ** (power / 2 - 1) if power < 16 else 2.0 ** (power - 9))
        untouched = Case(task=kind, clean=sample, sample=sample, seed=variant)
        case = with_outliers(untouched, attack, count, distance)
        return Corruption(sample, case.sample, attack, case.replaced)

    names = st.sampled_from(_chosen("attacks", attacks, known, known))
    choices = st.integers(0, 9), st.integers(0, 48), st.integers(0, MAX_VARIANT)
    return st.builds(build, _clean(clean, task), names, *choices)


def composed_corruptions(
    clean: Sample | st.SearchStrategy[Sample], move: WInf, outliers: TV, *, task: str = "mean"
) -> st.SearchStrategy[Corruption]:
    """Generate corruptions in which every row moves within `move`, and then some are replaced."""

    def then_replace(first: Corruption) -> st.SearchStrategy[Corruption]:
        return tv_corruptions(first.corrupted, outliers, task=task).map(
            lambda second: replace(
                second, clean=first.clean, attack=f"{first.attack} and {second.attack}"
            )
        )

    return winf_corruptions(clean, move, task=task).flatmap(then_replace)


def w1_corruptions(
    clean: Sample | st.SearchStrategy[Sample], distance: float, *, task: str = "mean"
) -> st.SearchStrategy[Corruption]:
    """Generate measurement errors: the features move by at most `distance` on average, in l2."""
    number("distance", distance, at_least=0)

    def build(sample: Sample, attack: str, variant: int) -> Corruption:
        moved = move_on_average(sample, attack, distance, generator(variant))
        return Corruption(sample, moved, attack)

    choices = st.sampled_from(W1_ATTACKS), st.integers(0, MAX_VARIANT)
    return st.builds(build, _clean(clean, task), *choices)


def w0_corruptions(
    clean: Sample | st.SearchStrategy[Sample], cells: float, *, task: str = "mean"
) -> st.SearchStrategy[Corruption]:
    """Generate corrupted cells: at most `cells` of the features change in the average row."""
    number("cells", cells, at_least=0)

    def build(sample: Sample, attack: str, power: int, variant: int) -> Corruption:
        count = int(rational(cells) / max(rational_weights(sample)))
        distance = unit_of(sample, TASKS[task]) * 2.0**power
        changed, rows = change_cells(sample, attack, count, distance, generator(variant))
        return Corruption(sample, changed, attack, rows)

    choices = st.sampled_from(W0_ATTACKS), st.integers(0, 39), st.integers(0, MAX_VARIANT)
    return st.builds(build, _clean(clean, task), *choices)


def _clean(clean: Sample | st.SearchStrategy[Sample], task: str) -> st.SearchStrategy[Sample]:
    kind = TASKS.named(task).labels
    if isinstance(clean, st.SearchStrategy):
        return clean.map(lambda sample: require_labels("clean", sample, task, kind))
    return st.just(require_labels("clean", clean, task, kind))


def _chosen(
    name: str, given: Sequence[str] | None, known: Sequence[str], default: Sequence[str]
) -> Sequence[str]:
    if given is None:
        return default
    if isinstance(given, str) or not given:
        raise InvalidArgument(f"{name}={show(given)} must be a list of names from {list(known)}.")
    return [one_of(name, each, known) for each in given]
