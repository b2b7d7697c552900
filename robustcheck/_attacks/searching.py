"""Attacks that replace rows and use the fit: each proposal depends on what came of the last."""

import math
from collections.abc import Generator
from dataclasses import dataclass, field

from robustcheck._attacks.attack import Attack, Feedback, Proposals
from robustcheck._attacks.scene import Scene
from robustcheck._attacks.sliding import Line, location_of, main_lines, other_lines
from robustcheck._losses.model import flattened
from robustcheck._measures.arithmetic import Array, norms
from robustcheck._measures.sample import Sample

_REFINEMENTS = 8
_BISECTIONS = 11


@dataclass
class _Probes:
    """What is known of one line, by the distance in spreads."""

    line: Line
    furthest: float
    seen: dict[float, Feedback] = field(default_factory=dict)

    @property
    def place(self) -> float:
        """The worst distance so far, and of equal ones the furthest."""
        return max(self.seen, key=lambda spreads: (self.seen[spreads].ratio, spreads))

    @property
    def worst(self) -> Feedback:
        return self.seen[self.place]

    def probe(self, *distances: float) -> Proposals:
        for spreads in (min(each, self.furthest) for each in distances):
            if spreads not in self.seen:
                self.seen[spreads] = yield self.line(spreads)

    def refine(self) -> Proposals:
        """Halve a gap beside the worst distance. The error often peaks just short of a cliff."""
        for _ in range(_REFINEMENTS):
            if (place := self.place) == self.furthest:
                return
            below = max((each for each in self.seen if each < place), default=place)
            above = min((each for each in self.seen if each > place), default=1.3 * place)
            other = above if (above / place) ** 4 > place / below else below
            if abs(math.log(other / place)) < 0.01:
                return
            yield from self.probe(math.sqrt(place * other))


def _line_search(scene: Scene) -> Proposals:
    """Scan the main lines, refine the worst place, and try other directions at that distance."""
    furthest = scene.distance / scene.unit
    typical = math.sqrt(scene.dim)  # the distance of a clean row from the centre
    near = (2 * typical + 6, typical + 3, typical + 2, typical + 1, typical, 1)
    scans = [_Probes(line, furthest) for line in main_lines(scene)]
    for spreads in (furthest, *((30, 8, 4, 2) if scene.real_labels else near)):
        for scan in scans:
            yield from scan.probe(spreads)
    best = max(scans, key=lambda scan: scan.worst.ratio)
    yield from best.refine()

    def worst_fit() -> Array | None:
        return location_of(best.worst.model, scene)

    for line in other_lines(scene, worst_fit):
        rival = _Probes(line, furthest)
        for stretch in (1.02, 0.9) if best.place < furthest else (1,):
            yield from rival.probe(stretch * best.place)
            if rival.worst.ratio > best.worst.ratio:
                best = rival
                yield from best.refine()
                break


def _just_inside(scene: Scene) -> Proposals:
    """Bisect for the distance past which the fit is the one that far outliers give.

    It needs no ratio, and finds a threshold at any scale.
    """
    line = main_lines(scene)[-1]
    inside, outside = 0.5, scene.distance / scene.unit
    if (rejecting := (yield line(outside)).model) is None:
        return

    def pull(spreads: float) -> Generator[Sample, Feedback, float]:
        model = (yield line(spreads)).model
        near, far = flattened(rejecting if model is None else model), flattened(rejecting)
        return float(norms(near - far, 2)) if near.shape == far.shape else math.inf

    most = yield from pull(inside)
    for _ in range(_BISECTIONS):
        middle = math.sqrt(inside * outside)
        if (pulled := (yield from pull(middle))) > most / 2:
            inside, most = middle, max(most, pulled)
        else:
            outside = middle


REPLACING = (
    Attack("line-search", frozenset({"adaptive", "scan"}), _line_search),
    Attack("just-inside", frozenset({"adaptive"}), _just_inside),
)
