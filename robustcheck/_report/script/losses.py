"""The robust losses as lines of a stand-alone script. Each sets `observed`."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._formats.declarations import population_from_json
from robustcheck._measures.arithmetic import dual
from robustcheck._measures.balls import WInf
from robustcheck._measures.populations import (
    FiniteMean,
    GaussianHalfspace,
    GaussianMean,
    GaussianRegression,
)
from robustcheck._report.source import literal
from robustcheck._subjects.claims.train_test import TrainTestRobust

_ERF = "erf = np.vectorize(math.erf)"
_MEAN_SIZE = """\
size = sd * (2 / np.pi) ** 0.5 * np.exp(-((bias / sd) ** 2) / 2)
size += bias * erf(bias / sd / 2**0.5)"""


def _reach(task: str, balls: Sequence[WInf], coef: str = "coef") -> str:
    """Return the line for the most that the moves can change a prediction or a residual."""
    terms = []
    for ball in balls:
        moves = ball.moves if task == "regression" else "features"
        vector = f"np.append({coef}, 1)" if moves == "joint" else coef
        size = f"np.linalg.norm({vector}, {literal(dual(ball.norm))})"
        terms.append(f"{ball.radius!r} * " + (f"({size} + 1)" if moves == "separate" else size))
    return f"reach = {' + '.join(terms)}  # of the worst move"


def sample_loss(
    task: str, balls: Sequence[WInf], prefix: str, weights: str, *, name: str = "observed"
) -> list[str]:
    """Return the worst loss on the arrays whose names start with `prefix`."""
    X, y = f"{prefix}X", f"{prefix}y"
    if task == "classification":
        lines, loss = [_reach(task, balls)], f"{y} * ({X} @ coef + intercept) <= reach"
    elif task == "regression":
        lines, loss = [_reach(task, balls)], f"(abs({y} - {X} @ coef - intercept) + reach) ** 2"
    else:
        radii = {q: sum(ball.radius for ball in balls if ball.norm == q) for q in (1, 2, math.inf)}
        lines = ["# The worst move takes each row straight away from it."] * any(radii.values())
        lines += [f"gaps = abs({X} - location)" + f" + {radii[math.inf]!r}" * bool(radii[math.inf])]
        if radii[1]:
            lines += [f"gaps[np.arange(len(gaps)), gaps.argmax(axis=1)] += {radii[1]!r}"]
        loss = "np.sum(gaps**2, axis=1)"
        if radii[2]:
            loss = f"(np.linalg.norm(gaps, axis=1) + {radii[2]!r}) ** 2"
    mean = f"np.average({loss}, weights={weights})" if weights else f"np.mean({loss})"
    return [*lines, f"{name} = {mean}"]


def population_loss(case: Case, claim: TrainTestRobust) -> list[str]:
    """Return the strong or the weak loss on the population that the case was drawn from."""
    balls = [replace(case.ball(case.test_radius), norm=claim.test_norm)]
    weak = claim.oracle == "weak"
    if weak:
        balls.append(replace(case.ball(case.train_radius), norm=claim.train_norm))
    match population := population_from_json(case.details["population"]):
        case GaussianHalfspace():
            lines = _halfspace(population, balls)
        case GaussianRegression():
            lines = _regression(population, balls)
        case GaussianMean():
            lines = _mean(population, balls)
        case FiniteMean():
            lines = [f"population_X = {literal(population.atoms.X)}"]
            lines += sample_loss("mean", balls, "population_", literal(population.atoms.weights))
    if weak and (share := float(claim.train_fraction)):
        lines += [f"observed = min(1, (1 - {share!r}) * observed + {share!r})  # with outliers"]
    return lines


def _regression(population: GaussianRegression, balls: Sequence[WInf]) -> list[str]:
    return [
        "# On standard normal features the residual is normal, and `size` is its mean size.",
        f"truth, noise = {literal(np.array(population.coef))}, {population.sigma!r}",
        "bias, sd = intercept, math.hypot(noise, *(coef - truth)) or 1e-100",
        _ERF,
        _MEAN_SIZE,
        _reach("regression", balls),
        "observed = sd**2 + bias**2 + 2 * reach * size + reach**2",
    ]


def _mean(population: GaussianMean, balls: Sequence[WInf]) -> list[str]:
    centre, sigma = (literal(np.array(each)) for each in (population.mean, population.sigma))
    lines = [f"bias, sd = {centre} - location, {sigma}  # of the normal population"]
    radius, norm = sum(ball.radius for ball in balls), balls[0].norm
    if population.dim == 1 or norm == math.inf:
        loss = f"np.sum(sd**2 + bias**2 + 2 * {radius!r} * size + {radius!r} ** 2)"
        return [*lines, _ERF, _MEAN_SIZE, f"observed = {loss}"]
    return [
        *lines,
        "# The mean length of a normal vector has no closed form, so it is sampled.",
        "draws = bias + sd * np.random.default_rng(0).normal(size=(10**7 // len(sd), len(sd)))",
        f"size = np.linalg.norm(draws, {literal(dual(norm))}, axis=1).mean()",
        f"observed = np.sum(sd**2 + bias**2) + 2 * {radius!r} * size + {radius!r} ** 2",
    ]


def _halfspace(population: GaussianHalfspace, balls: Sequence[WInf]) -> list[str]:
    direction = np.array(population.direction) / math.hypot(*population.direction)
    lines = [
        "# The features are standard normal. Integrate along s = truth . x, which sets the label.",
        f"truth, noise = {literal(direction)}, {population.noise!r}",
        "s = (np.arange(-80_000, 80_000) + 0.5) / 10_000",
        "label = np.sign(s)",
    ]
    if population.flips:
        inside = " | ".join(f"({low!r} < s) & (s < {high!r})" for low, high in population.flips)
        lines += [f"label[{inside}] *= -1"]
    return [
        *lines,
        "margin = label * (coef @ truth * s + intercept)",
        "sd = math.hypot(*(coef - coef @ truth * truth))  # of the score, given s",
        _reach("classification", balls),
        "below = np.vectorize(lambda t: math.erfc(-t / sd / 2**0.5) / 2 if sd else float(t >= 0))",
        "wrong = (1 - noise) * below(reach - margin) + noise * below(reach + margin)",
        "observed = np.average(wrong, weights=np.exp(-(s**2) / 2))",
    ]
