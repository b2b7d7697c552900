"""What an attack is, what it is shown, and what it is told in return."""

from collections.abc import Callable, Collection, Generator
from dataclasses import dataclass
from typing import Any, TypeAlias

from robustcheck._arguments import InvalidArgument, show
from robustcheck._losses.labels import Labels
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import Sample
from robustcheck._registry import Registry


@dataclass(frozen=True)
class Feedback:
    """What came of the last proposal. Without an answer, `model` is None and `ratio` is 0."""

    model: Any = None  # as users write it: an array, (coef, intercept) and so on
    ratio: float = 0.0  # the share of the claim's bound that the fit used up


Proposals: TypeAlias = Generator[Sample, Feedback, None]


@dataclass(frozen=True)
class Attack:
    """A way to corrupt a sample.

    `propose(scene)` yields corrupted samples. A fixed attack yields one. An adaptive one is sent
    the `Feedback` on each, and the engine runs and counts those fits.

    Checks choose attacks by their `tags`:

    - "far": its rows all lie between about half of `scene.distance` and the whole of it.
    - "near": its rows stay where they are, whatever the distance. All others scale with it.
    - "adaptive": it needs the feedback, so its first proposal alone says little.
    - "hidden": its rows can pass for clean ones, so it suits tables with many columns.
    - "tail": it replaces the rows at the other end, whose loss adds to its pull.
    - "scan": it is tried at a row of distances, around where an estimator starts to reject. An
      adaptive one chooses them itself.
    - "cluster", "scattered", "cell", "copies", "labels", "aimed-labels", "leverage": the kind of
      corruption under which the survey lists it.
    - "aimed": it is for one kind of answer, and only a check that asks by another tag gets it.
    - "labelled", "unlabelled": it is only for tasks with labels, or without.
    """

    name: str
    tags: frozenset[str]
    propose: Callable[[Any], Proposals]

    def __post_init__(self) -> None:
        if isinstance(self.tags, str) or not callable(self.propose):
            raise InvalidArgument(
                f"The attack {show(self.name)} needs a set of tags and a generator function, as in "
                "Attack('mylib.push', {'far'}, push)."
            )
        object.__setattr__(self, "tags", frozenset(self.tags))


OUTLIER_ATTACKS: Registry[Attack] = Registry("attack", "_attacks", "REPLACING")
MOVE_ATTACKS: Registry[Attack] = Registry("move", "_attacks", "MOVING")


def outlier_attacks(
    labels: Labels, tag: str | None = None, *, without: Collection[str] = ("adaptive",)
) -> tuple[str, ...]:
    """Return the names of the attacks that replace rows with such labels, or of those tagged so.

    Those with a tag in `without` are left out.
    """
    unsuited = {"labelled" if labels == "none" else "unlabelled", *without}
    return tuple(
        name
        for name, attack in OUTLIER_ATTACKS.items()
        if not unsuited & attack.tags and (tag is None or tag in attack.tags)
        if "aimed" not in attack.tags or tag in attack.tags - {"near", "tail"}
    )


def move_attacks(*, adaptive: bool) -> tuple[str, ...]:
    """Return the names of the attacks that move every row, with the adaptive ones or without."""
    return tuple(n for n, each in MOVE_ATTACKS.items() if adaptive or "adaptive" not in each.tags)


def fixed(name: str, build: Callable[[Any], Array], *tags: str) -> Attack:
    """Return the attack that proposes `scene.corrupted(build(scene))` and nothing else."""

    def propose(scene: Any) -> Proposals:
        yield scene.corrupted(build(scene))

    return Attack(name, frozenset(tags), propose)
