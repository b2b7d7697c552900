"""`Computes` within a box, or for several classes, networks and trees: its cases and its judges."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._cases.recipes import Setting, Space, generator
from robustcheck._claims.check import (
    Comparison,
    Context,
    Judgement,
    NotApplicable,
    bracket,
    compared,
)
from robustcheck._claims.computed_values import excess, left_out, outside, rounding_in_sum
from robustcheck._claims.model_questions import (
    beaten,
    budget,
    form_of,
    length_rounding,
    model_spaces,
    question_of,
    radii_of,
    tie_width,
)
from robustcheck._classifiers.models import Network
from robustcheck._classifiers.radius import attacked_share
from robustcheck._classifiers.specimens import Stack, stack
from robustcheck._measures.arithmetic import Array, Bracket, Lift, Number, dual, norms
from robustcheck._measures.sample import Sample
from robustcheck._subjects.subject import subject_keywords

# The radius, over that of the first row. A loss that is wrong by 2% shows at the first two.
_RADII = (1.01, 0.99, 1.01, 0.99, 1.25, 2, 4)
_ROWS = 4
_STRENGTH = "on average it turned {mean:.0%} of the rows that can be turned"


def spaces(context: Context, setting: Setting) -> list[Space]:
    """Return the cases. For an attack the saturated ones come last, so that they hide nothing."""
    claim, domain = context.claim, setting.domain
    rows = max(domain.min_rows, min(_ROWS, domain.max_rows or _ROWS))

    def finish(saturated: bool, case: Case, unit: float) -> list[Case]:
        asked, rng, X = question_of(case), generator(case.seed), case.sample.X
        if saturated and isinstance(asked.model, Stack):
            *hidden, last = asked.model.layers
            steeper = stack(asked.model.kind, [*hidden, [256 * np.array(part) for part in last]])
            asked = replace(asked, model=steeper)
        first = replace(case, sample=Sample(X[:1]), details=asked)
        radius = radii_of(first, setting.precision).upper[0] * rng.choice(_RADII)
        mantissa, power = math.frexp(radius if 2**-11 < radius / unit < 16 else unit / 4)
        y = asked.labels(case)
        if rng.random() < 0.4:  # a row that is wrong from the start
            y[-1] = rng.choice(np.setdiff1d(form_of(asked.model).classes, y[-1]))
        radius, sample = math.ldexp(round(mantissa * 256), power - 8), Sample(X, y)
        case = replace(case, clean=sample, sample=sample, test_radius=radius, details=asked)
        return [case] if len(X) == rows and saturated == (asked.input(case) == "saturated") else []

    def drawn(saturated: bool, fits: int) -> list[Space]:
        intercept = claim.models is not None or "intercept" in subject_keywords(context.subject)
        return model_spaces(
            setting,
            claim,
            claim.quantity,
            fits=budget(claim, fits),
            rows=rows,
            intercept=intercept,
            finish=partial(finish, saturated),
        )

    return drawn(False, 120) + (drawn(True, 20)[:1] if claim.quantity == "attack" else [])


def _leeway(case: Case, context: Context) -> float:
    """Return the tolerance on the radius, since a 0/1 loss jumps."""
    rounding = length_rounding(case, context.subject.precision, case.radius).max()
    return context.claim.rtol * case.radius + float(rounding)


def _loss(case: Case, context: Context, radius: float) -> Bracket:
    """Return the shares of the rows that were attacked within `radius`, and not proved safe."""
    found = radii_of(case, context.subject.precision, radius := max(radius, 0))
    return attacked_share(found, case.sample, case.ball(radius))


def judge_loss(case: Case, answers: Sequence[float], context: Context) -> Comparison:
    (value,), leeway, side = answers, _leeway(case, context), context.claim.side
    near, far = (_loss(case, context, case.radius + step) for step in (-leeway, leeway))
    slack = rounding_in_sum(case, context, 1)
    sides = outside(context, "the robust loss", value, near.lower, far.upper, slack)
    # Where a bracket stays open, a value inside it is neither refuted nor proved.
    most = max(excess(value, near.upper, far.lower, side, context.lift), sides.observed.lower)
    return replace(sides, observed=bracket(sides.observed.lower, most))


def _overstep(moved: Array, low: float, high: float, lift: Lift) -> Number:
    X = moved[:, :-1]
    return np.abs(lift(X) - lift(X.clip(low, high))).max()


def judge_box(case: Case, answers: Sequence[Array], context: Context) -> Comparison:
    (moved,), box = answers, question_of(case).box
    X = moved[:, :-1]
    row, column = np.unravel_index(np.abs(X - X.clip(*box)).argmax(), X.shape)
    allowed = context.rounding(float(np.abs(case.sample.X).max()) + case.radius)
    note = f"x{column} of row {row} went to {X[row, column]:.9g}"
    return compared(context, "step outside the box", partial(_overstep, moved, *box), allowed, note)


def _turned(
    W: Array, b: Array, own: Array, moved: Array, leeway: Array, order: float, lift: Lift
) -> Number:
    """Return the share of the rows that end past a boundary, or within `leeway` of one."""
    scores = lift(moved[:, :-1]) @ lift(W).T + lift(b)
    gaps = scores[np.arange(len(own)), own, None] - scores
    reach = leeway[0] * norms(W[own, None] - W, order) + leeway[1]
    return np.mean(((gaps <= reach) & (own[:, None] != np.arange(len(b)))).any(axis=1))


def judge_strength(case: Case, answers: Sequence[Array], context: Context) -> Judgement:
    asked, leeway = question_of(case), _leeway(case, context)
    form = form_of(asked.model, context.subject.precision)
    if not isinstance(form, Network) or len(form.layers) > 1:
        return NotApplicable("the model is not linear, so the attack's strength is only measured")
    possible = _loss(case, context, case.radius - leeway).lower
    own = np.searchsorted(form.classes, asked.labels(case))
    room = np.array([leeway, np.max(tie_width(form, case.sample.X))])
    attained = partial(_turned, *form.layers[0], own, answers[0], room, dual(case.norm))
    return compared(
        context,
        "loss that the attack leaves out",
        partial(left_out, possible, attained),
        rounding_in_sum(case, context, 1),
        f"it reaches {attained(lift=context.lift):.9g}, and the worst case is {possible:.9g}",
    )


def measure_strength(case: Case, answers: Sequence[Array], context: Context) -> Judgement:
    asked, radius = question_of(case), max(case.radius - _leeway(case, context), 0)
    upper = radii_of(case, context.subject.precision, radius).upper
    if not (turnable := (upper > 0) & (upper <= radius)).any():
        return NotApplicable("no row that is right can be turned within the radius")
    share = beaten(form_of(asked.model), answers[0][:, :-1], asked.labels(case))[turnable].mean()
    return Comparison("share missed", bracket(1 - share), bracket(1), measure=(share, _STRENGTH))
