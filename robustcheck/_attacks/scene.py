"""Sets the scene for an attack that replaces rows."""

import math
from dataclasses import dataclass

import numpy as np

from robustcheck._arguments import InvalidArgument, show
from robustcheck._attacks.attack import Attack
from robustcheck._losses.labels import Labels, measured_columns
from robustcheck._measures.arithmetic import Array, norms
from robustcheck._measures.coupling import paired
from robustcheck._measures.sample import Sample, points, with_rows

_POWER_STEPS = 16
_STRIDES = range(2, 13)


@dataclass(frozen=True)
class Scene:
    """What an attack that replaces rows knows. A real label is the last column of `table`."""

    clean: Sample
    table: Array
    centre: Array
    unit: float  # the spread of the clean rows
    direction: Array  # of unit length
    distance: float  # in the units of the data
    victims: Array  # the indices of the rows to replace
    rng: np.random.Generator
    leverage: float = math.inf  # how far out a search puts the features of a labelled row, if set

    @property
    def dim(self) -> int:
        return self.clean.dim

    @property
    def real_labels(self) -> bool:
        return bool(self.table.shape[1] > self.dim)

    @property
    def label_sign(self) -> float:
        return float(np.copysign(1, self.direction[-1]))

    def far(
        self, distances: Array | float, *, leverage: float = 3, along: Array | None = None
    ) -> Array:
        """Go along the direction, or `along` one of unit length for each victim.

        In regression y goes far, and x goes `leverage` spreads.
        """
        shape = len(self.victims), len(self.centre)
        directions = np.broadcast_to(self.direction if along is None else along, shape)
        steps = directions * np.reshape(distances, (-1, 1))
        if self.real_labels:
            features = directions[:, :-1] / norms(directions[:, :-1], 2)[:, None]
            steps[:, :-1] = features * leverage * self.unit
            steps[:, -1] = np.copysign(1, directions[:, -1]) * distances
        rows: Array = self.centre + steps
        return rows

    def corrupted(self, rows: Array) -> Sample:
        """Return the sample with `rows` in the victims' places. Their class labels are flipped."""
        table, width = points(self.clean)[self.victims], self.table.shape[1]
        table[:, :width] = rows
        table[:, width:] *= -1
        return with_rows(self.clean, self.victims, table)


def outlier_scene(
    clean: Sample,
    attack: Attack,
    count: int,
    labels: Labels,
    rng: np.random.Generator,
    *,
    distance: float,
    unit: float,
) -> Scene:
    """Choose a direction and `count` victims. `unit` is the spread of the clean rows."""
    table = measured_columns(clean, labels)
    centre = table.mean(axis=0)
    centred = table - centre
    direction = _direction(centred, unit, clean.dim, rng)
    victims = _victims(attack, centred @ direction, count, rng)
    return Scene(clean, table, centre, unit, direction, distance, victims, rng)


def replaced_rows(scene: Scene, proposal: object, attack: str) -> tuple[int, ...]:
    """Return the rows that count as replaced, or raise if the attack overstepped its budget."""
    if not (isinstance(proposal, Sample) and paired(scene.clean, proposal)):
        raise InvalidArgument(
            f"The attack {attack} proposed {show(proposal)}; it must yield a Sample of the clean "
            "one's shape, such as scene.corrupted(rows)."
        )
    changed = np.flatnonzero((points(proposal) != points(scene.clean)).any(axis=1)).tolist()
    victims = scene.victims.tolist()
    if len(changed) > len(victims):
        raise InvalidArgument(
            f"The attack {attack} replaced {len(changed)} rows, and may replace only "
            f"len(scene.victims) = {len(victims)}."
        )
    return tuple(victims if set(changed) <= set(victims) else changed)


def widest_axis(centred: Array) -> Array:
    """Return a direction of nearly the largest variance, in time linear in the table's size."""
    if not centred.any():
        return np.eye(1, centred.shape[1])[0]
    table = centred / np.abs(centred).max()
    axis: Array = table[np.einsum("ij,ij->i", table, table).argmax()]
    for _ in range(_POWER_STEPS):
        axis = (table @ axis) @ table
        axis /= np.linalg.norm(axis)
    return axis


def _direction(centred: Array, spread: float, dim: int, rng: np.random.Generator) -> Array:
    """Choose the diagonal, along which small errors in each column add up, or the widest axis."""
    direction = np.ones(dim) if rng.random() < 0.75 else widest_axis(centred[:, :dim] / spread)
    direction = np.append(direction, rng.choice([-1.0, 1.0], centred.shape[1] - dim))
    unit: Array = rng.choice([-1, 1]) * direction / norms(direction, 2)
    return unit


def _victims(attack: Attack, heights: Array, count: int, rng: np.random.Generator) -> Array:
    """Choose the far tail, whose loss adds to the pull, or rows by their position in the table."""
    if "tail" in attack.tags or rng.random() < 1 / 6:
        return np.sort(np.argsort(heights, kind="stable")[:count])
    return positions(len(heights), count, rng)


def layouts(rows: int, count: int) -> list[Array]:
    """Return sets of `count` rows that fill a batch at either end, or a subsample by a stride."""
    index = np.arange(rows)
    orders = [index, index[::-1], *(np.argsort(index % step, kind="stable") for step in _STRIDES)]
    return [np.sort(order[:count]) for order in orders]


def positions(rows: int, count: int, rng: np.random.Generator) -> Array:
    """Choose `count` rows, in order, as a fit to a batch or to a subsample might choose its own."""
    block = np.arange(count)
    stride = int(rng.integers(1, rows // max(count, 1) + 1))
    choices = (
        block,
        block + rows - count,
        block + rng.integers(rows - count + 1),
        block * rows // max(count, 1),
        block * stride + rng.choice([0, stride - 1]),
        np.sort(rng.permutation(rows)[:count]),
    )
    return choices[int(rng.integers(len(choices)))]
