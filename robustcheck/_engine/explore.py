"""Lets Hypothesis climb towards the bound, once the sweep has shown where it is nearest."""

from collections.abc import Callable, Iterable, Mapping

import hypothesis

from robustcheck._cases.recipes import Recipe, Space
from robustcheck.strategies import _recipes


def explore(
    space: Space,
    ratios: Mapping[str, float],
    attempt: Callable[[Recipe], float],
    *,
    examples: int,
    seed: int,
) -> None:
    """Maximise `attempt` over the families and attacks that have the highest `ratios` so far."""

    def nearest(names: Iterable[str]) -> list[str]:
        ranked = sorted(names, key=lambda name: -ratios.get(name, 0))
        return ranked[: max(3, len(ranked) // 2)]

    # Starting from the default profile keeps the user's, and CI's, out of our verdicts.
    @hypothesis.seed(seed)
    @hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=examples,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.target],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
        derandomize=False,
        database=None,
        deadline=None,
    )
    @hypothesis.given(_recipes(nearest(space.families), nearest(space.attacks)))
    def climb(recipe: Recipe) -> None:
        try:
            ratio = attempt(recipe)
        except Exception as error:
            raise _Escape(error) from None
        hypothesis.target(float(min(ratio, 1e6)))

    try:
        climb()
    except _Escape as escape:
        raise escape.args[0] from None


class _Escape(BaseException):
    """Carries an exception past Hypothesis, which would take it for a failure and rerun it."""
