"""Cases for a function that is handed a classifier: a certifier, a loss or an attack."""

import functools
import importlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from robustcheck._arguments import InvalidArgument, integer, one_of, show
from robustcheck._cases.case import Case, Computed
from robustcheck._cases.recipes import MAX_SIZE, Recipe, Setting, Space, generator, pick
from robustcheck._cases.small_models import PLACES, draw_model, draw_points, region_in, shapes_of
from robustcheck._cases.spaces import plain_case
from robustcheck._claims.questions import SATURATED
from robustcheck._classifiers.models import Network, Trees
from robustcheck._classifiers.radius import Radii, radii
from robustcheck._classifiers.specimens import (
    BOOSTING,
    FORESTS,
    LONE_TREE,
    Ensemble,
    Specimen,
    Stack,
    read_specimen,
    stack,
    tupled,
)
from robustcheck._classifiers.trees import TIE
from robustcheck._measures.arithmetic import Array, norms
from robustcheck._measures.sample import Sample, finite_array, labels, take
from robustcheck._subjects.program.program import Program
from robustcheck._subjects.subject import Subject, takes_tensors

MODELS = {
    "linear": ("linear",),
    "relu": ("relu",),
    "trees": (LONE_TREE, *FORESTS, BOOSTING),
    "decision-tree": (LONE_TREE,),
    "forest": FORESTS,
    "boosting": (BOOSTING,),
}
EVERYWHERE = (-math.inf, math.inf)
MOST_CLASSES = 32
_COLUMNS = ((1, 2, 2, 2, 3), (2, 3, 4), (2, 5, 12))  # for each size of model


@dataclass(frozen=True)
class AboutModel(Computed):
    """The classifier that is asked about. A certifier's one row has no label.

    `witness` is the nearest point known to get another label. The subject never sees it.
    """

    computes: str
    model: Specimen
    box: tuple[float, float] = EVERYWHERE
    witness: tuple[float, ...] | None = field(default=None, compare=False)

    pointwise = True

    def __post_init__(self) -> None:
        if not isinstance(self.model, Stack | Ensemble):  # it comes from a file
            vars(self)["model"] = read_specimen(self.model)
            vars(self)["box"] = checked_box(self.box)
            if self.witness is not None:
                vars(self)["witness"] = tupled(finite_array("witness", self.witness))

    @property
    def asker(self) -> str:
        return "Certifies" if self.computes == "radius" else super().asker

    def arguments(self, case: Case) -> tuple[tuple[Any, ...], dict[str, Any]]:
        X, model = case.sample.X, self.model
        told: dict[str, Any] = {"box": self.box}
        if self.computes == "radius":
            return (model.maker(), X[0], int(self.labels(case)[0])), told
        if isinstance(model, Stack) and model.kind == "coef":
            ((W, b),) = model.layers
            return (X, labels(case.sample), np.array(W[0])), told | {"intercept": b[0]}
        return (X, self.labels(case).astype(int), model.maker()), told

    def labels(self, case: Case) -> Array:
        y = case.sample.y
        return form_of(self.model).predict(case.sample.X) if y is None else y

    def describe(self, case: Case) -> str:
        radius = "" if self.computes == "radius" else f", radius {case.radius:g}"
        box = "" if self.box == EVERYWHERE else ", box from {:g} to {:g}".format(*self.box)
        return f"{self.model.summary()}{radius}, norm {case.norm:g}{box}"

    def lines(self) -> list[str]:
        return self.model.lines()

    def input(self, case: Case) -> str:
        form = form_of(self.model)
        if self.computes != "attack" or isinstance(form, Trees):
            return "ordinary"
        gaps = np.abs(leads(form, case.sample.X, self.labels(case)))
        return "saturated" if gaps.max() > SATURATED else "ordinary"

    def simpler(self, case: Case) -> Iterator[Case]:
        sample, x = case.sample, case.sample.X[0]

        def changed(model: Specimen, sample: Sample) -> Case:
            details = replace(self, model=model, witness=None)
            return replace(case, clean=sample, sample=sample, details=details)

        for column in range(sample.dim if sample.dim > 1 else 0):
            others = take(sample, columns=np.arange(sample.dim) != column)
            yield changed(self.model.without_column(column, x[column]), others)
        yield from (changed(model, sample) for model in self.model.simpler(x))
        for steps in (1, 4, 32):
            yield changed(self.model, Sample(np.round(sample.X * steps) / steps + 0.0, sample.y))

    def narrowed(self, *, rows: Any = None, columns: Any = None) -> Self:
        assert columns is None, "a column goes together with its part of the model, in `simpler`"
        return self


def question_of(case: Case) -> AboutModel:
    assert isinstance(case.details, AboutModel)
    return case.details


@functools.lru_cache(maxsize=1024)
def form_of(model: Specimen, precision: str = "float64") -> Network | Trees:
    """Return the model as arrays, with ample room for a subject's rounding."""
    return model.form(4 * float(np.finfo(precision).eps))


def leads(form: Network | Trees, X: Array, y: Array) -> Array:
    """Return for each row how far the best other class is ahead of its label."""
    scores, own = form.scores(X), y[:, None] == form.classes
    return np.where(own, -math.inf, scores).max(axis=1) - scores[own]


def tie_width(form: Network | Trees, X: Array) -> Array | float:
    """Return the lead below which rounding, or a rule for ties, may pick the label."""
    return form.rounding(X) if isinstance(form, Network) else TIE


def beaten(form: Network | Trees, X: Array, y: Array) -> Array:
    """Return the rows at which another class beats the label by more than a tie."""
    return leads(form, X, y) > tie_width(form, X) / 2


def radii_of(case: Case, precision: str, radius: float | None = None) -> Radii:
    """Return the rows' radii, or on which side of `radius` they lie. A tie is no witness."""
    asked = question_of(case)
    sample = Sample(case.sample.X, asked.labels(case))
    return _radii(asked.model, sample, case.norm, asked.box, precision, radius)


@functools.lru_cache(maxsize=4096)
def _radii(
    model: Specimen, sample: Sample, norm: float, box: Any, precision: str, radius: float | None
) -> Radii:
    form, y = form_of(model, precision), labels(sample)
    found = radii(form, sample.X, y, norm=norm, box=box, radius=radius)
    points = np.where(np.isnan(found.witnesses), sample.X, found.witnesses)
    clear = beaten(form, points, y)
    witnesses = np.where(clear[:, None], points, math.nan)
    return Radii(found.lower, np.where(clear, found.upper, math.inf), witnesses)


def length_rounding(case: Case, precision: str, length: float) -> Array:
    """Return for each row the rounding in a move of that `length`.

    scikit-learn's trees round a row to float32, and nobody is failed for leaving that out.
    """
    limits = np.finfo("float32" if isinstance(question_of(case).model, Ensemble) else precision)
    return 4 * float(limits.eps) * (norms(case.sample.X, case.norm) + length) + float(limits.tiny)


def _is_clear(form: Network | Trees, X: Array) -> Array:
    """Return the rows whose prediction no subject could dispute."""
    return -leads(form, X, form.predict(X)) > 8 * tie_width(form, X)


def checked_models(models: Any) -> str | tuple[str, ...]:
    names = tuple(dict.fromkeys(one_of("models", name, MODELS) for name in _several(models)))
    return names[0] if len(names) == 1 else names


def checked_classes(classes: Any) -> tuple[int, ...]:
    counts = sorted({integer("classes", each, at_least=2) for each in _several(classes)})
    if counts[-1] > MOST_CLASSES:
        raise InvalidArgument(
            f"classes={show(classes)} must be at most {MOST_CLASSES}; list the numbers of classes "
            "that the models may have, such as (2, 3)."
        )
    return tuple(counts)


def _several(value: Any) -> list[Any]:
    return (list(value) if isinstance(value, list | tuple | range) else []) or [value]


def checked_box(box: Any) -> tuple[float, float]:
    try:
        low, high = map(float, () if isinstance(box, str) else box)
    except (TypeError, ValueError):
        low = high = math.nan
    ends = [abs(end) for end in (low, high) if math.isfinite(end)]
    if not (low < high and max(ends, default=0) <= min(1e6, 1e3 * (high - low))):
        raise InvalidArgument(
            f"box={show(box)} must be two numbers (low, high) with low < high, such as (0, 1), "
            "which hold for every column. A finite end may be up to 1e6, and 1,000 widths from 0."
        )
    return low, high


def kinds_of(claim: Any) -> tuple[str, ...]:
    """Return the kinds of model that a claim is about. Without `models`, they are coefficients."""
    if claim.models is None:
        return ("coef",)
    return tuple(dict.fromkeys(kind for name in _several(claim.models) for kind in MODELS[name]))


def require_handable(claim: Any, subject: Subject) -> None:
    """Raise if the subject could not be handed the claim's models."""
    name, trees = f"models={claim.models!r}", not all(map(str.islower, kinds_of(claim)))
    if isinstance(subject.fit, Program):
        raise InvalidArgument(f"{name} cannot be sent to a program; wrap it in a Python function.")
    if trees and takes_tensors(subject):
        raise InvalidArgument(f"{name} are scikit-learn's, and take no tensors; omit tensors.")
    try:
        if trees:  # here, so that no call is timed while it loads
            importlib.import_module("sklearn.ensemble")
    except ImportError:
        raise InvalidArgument(f"{name} needs scikit-learn, which is not installed.") from None


def is_claimed(case: Case, claim: Any, subject: Subject) -> bool:
    """Return whether the claim covers this model and these rows."""
    asked, X = case.details, case.sample.X
    if not isinstance(asked, AboutModel) or case.sample != case.clean:
        return False
    form, (low, high) = form_of(asked.model, subject.precision), asked.box
    return bool(
        asked.model.kind in kinds_of(claim)
        and len(form.classes) in (claim.classes or (2,))
        and asked.box == (claim.box or EVERYWHERE)
        and case.norm in claim.norms
        and form.dim == X.shape[1]
        and ((low <= X) & (high >= X)).all()
        and (len(X) == 1 if asked.computes == "radius" else case.sample.y is not None)
        and np.isin(asked.labels(case), form.classes).all()
        and _is_clear(form, X).all()
    )


def model_spaces(
    setting: Setting,
    claim: Any,
    computes: str,
    *,
    fits: int,
    rows: int = 1,
    intercept: bool = True,
    finish: Callable[[Case, float], Iterable[Case]] = lambda case, unit: [case],
) -> list[Space]:
    """Return the cases with small models, and then those with larger ones.

    `finish` gets each case, whose rows have no labels, and the size of the model's region.
    """
    if setting.data is not None:
        raise InvalidArgument(
            f"{type(claim).__name__} draws the points together with its models, so it cannot use "
            "data; leave that out."
        )
    box, domain = claim.box or EVERYWHERE, setting.domain

    def build(sizes: Sequence[int], recipe: Recipe) -> Iterable[Case]:
        rng = generator(setting.seed, *vars(recipe).values(), *sizes)
        (shape, kind), size = recipe.family.split(), int(pick(sizes, recipe.size, MAX_SIZE))
        dim = max(domain.min_dim, min(rng.choice(_COLUMNS[size - 1]), domain.max_dim or math.inf))
        region, classes = region_in(box, rng), rng.choice(claim.classes or (2,))
        model = draw_model(kind, shape, int(dim), int(classes), size, region, rng)
        if isinstance(model, Stack) and not intercept:
            model = stack(kind, [(model.layers[0][0], [0])])
        X = draw_points(model, recipe.attack, rows, region, box, rng)
        if not (X := X[_is_clear(form_of(model, setting.precision), X)][:rows]).size:
            return []
        case = replace(
            plain_case(recipe, setting, Sample(X)),
            norm=claim.norms[recipe.variant % len(claim.norms)],
            moves="features",
            attack="",
            details=AboutModel(computes, model, box),
        )
        return finish(case, region.unit)

    # The kinds take turns, so that a short run meets them all.
    each = ([f"{shape} {kind}" for shape in shapes_of(kind)] for kind in kinds_of(claim))
    families = list(filter(None, itertools.chain(*itertools.zip_longest(*each))))
    return [
        Space(families, PLACES, functools.partial(build, sizes), math.ceil(share * fits))
        for sizes, share in (((1,), 0.6), ((2, 2, 3), 0.4))
    ]


def budget(claim: Any, each: int) -> int:
    """Return the fits for a claim, from those for one of its `models` in one norm."""
    return math.ceil(each * len(_several(claim.models)) * (1 + len(claim.norms)) / 2)


DETAILED = (AboutModel,)
