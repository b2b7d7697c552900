"""Populations: their exact losses, the bounds on their optima, and their samplers."""

import dataclasses
import json
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import optimize, stats

import robustcheck as rc
from robustcheck._arguments import InvalidArgument
from robustcheck._attacks.populations import MOVES, REPLACEMENTS, draw
from robustcheck._losses.labels import ball_for
from robustcheck._losses.model import Model
from robustcheck._losses.populations.losses import population_loss
from robustcheck._losses.populations.normal import joint_cdf
from robustcheck._losses.populations.optima import population_optimum
from robustcheck._losses.robust import LOSSES, loss
from robustcheck._measures.arithmetic import precise
from robustcheck._measures.balls import TV, WInf
from robustcheck._measures.coupling import rows_beyond
from robustcheck._measures.populations import (
    FiniteMean,
    GaussianHalfspace,
    GaussianMean,
    GaussianRegression,
)
from robustcheck._measures.sample import points
from tests.reference import cases, real

NORMS = (1, 2, math.inf)
EVERY = pytest.mark.parametrize(
    "population",
    [
        pytest.param(population, id=name)
        for task in LOSSES
        for name, population in LOSSES[task].populations(4).items()
    ],
)


def clean_rows(population, rows, rng):
    attack = {"move": "none", "replace": "near"}
    return draw(population, rows, rng, ball=WInf(0), fraction=0, **attack)[0]


def assert_reference(population, given, expected):
    model = Model(real(given["w"]), real(given.get("b", "0")))
    ball = WInf(real(given["delta"]), norm=real(given["q"]), moves=given.get("model", "joint"))
    wanted = real(expected["loss"])
    assert population_loss(population, model, ball) == pytest.approx(wanted, rel=1e-14, abs=0)
    # A radius such as 1/10 is no float, so more digits are compared only where the inputs are.
    inputs = [given["delta"], given.get("noise", "0")]
    floats = all(Fraction(real(each)) == Fraction(each) for each in inputs) and ball.norm != 3
    value = population_loss(population, model, ball, lift=precise)
    assert abs(value / precise(Fraction(expected["loss"])) - 1) < (1e-20 if floats else 1e-15)


@cases("gaussian_classification")
def test_halfspace_reference_values(given, expected):
    noise, flips = real(given["noise"]), real(given["flips"])
    assert_reference(GaussianHalfspace(real(given["v"]), noise=noise, flips=flips), given, expected)


@cases("gaussian_regression")
def test_regression_reference_values(given, expected):
    population = GaussianRegression(real(given["w0"]), sigma=real(given["sigma"]))
    assert_reference(population, given, expected)


@cases("gaussian_mean")
def test_mean_reference_values(given, expected):
    assert_reference(GaussianMean(real(given["mu"]), sigma=real(given["sd"])), given, expected)


@pytest.mark.parametrize("angle", [1e-9, 0.3, math.pi - 0.5])
@pytest.mark.parametrize(("h", "k"), [(0, 0), (0, -1), (0.5, 0), (-2, 0.25), (1, 1), (7, -7)])
def test_joint_cdf_matches_direct_integration(h, k, angle):
    mp = mpmath.MPContext()
    mp.dps = 34
    cosine, sine = mp.cos(angle), mp.sin(angle)
    step = [h / cosine + width * sine for width in (-16, -4, 0, 4, 16)]
    wanted = mp.quad(
        lambda t: mp.npdf(t) * mp.ncdf(max(-50, min(50, (h - cosine * t) / sine))),
        sorted({-14, k, *(t for t in [-7, -3, 0, *step] if -14 < t < k)}),
        method="gauss-legendre",
    )
    assert abs(joint_cdf(*precise([[h], [k], [cosine], [sine]]))[0] - wanted) < 1e-29
    assert abs(joint_cdf(*np.array([[h], [k], [cosine], [sine]], dtype=float))[0] - wanted) < 1e-15


@pytest.mark.parametrize("lift", [None, precise])
def test_gaussian_mean_matches_closed_forms_in_the_other_norms(lift):
    mp = mpmath.MPContext()
    mp.dps = 40
    keywords, tolerance = ({"lift": lift}, 1e-29) if lift else ({}, 1e-12)
    # In three columns the length has a closed mean, and in two so has the larger entry.
    length = mp.sqrt(2 / mp.pi) * mp.exp(-2) + 2.5 * mp.erf(mp.sqrt(2))
    value = population_loss(
        GaussianMean((2, 0, 0)), Model(np.zeros(3)), WInf(1, norm=2), **keywords
    )
    assert abs(value - (8 + 2 * length)) < tolerance
    narrow = GaussianMean((0, 0), sigma=(1, 2**-12))
    variance = 1 + mp.mpf(2) ** -24
    value = population_loss(narrow, Model(np.zeros(2)), WInf(1, norm=1), **keywords)
    assert abs(value - (variance + 1 + 2 * mp.sqrt(2 * variance / mp.pi))) < tolerance


@EVERY
def test_loss_is_the_limit_of_the_sample_loss(population):
    rng = np.random.default_rng(0)
    sample = clean_rows(population, 50_000, rng)
    for norm in NORMS:
        model = Model(rng.normal(0.5, 1, 4), rng.normal())
        balls = WInf(0.1, norm=norm), WInf(0.2, norm=norm, moves="separate")
        sampled = loss(population.task, sample, model, *balls)
        assert population_loss(population, model, *balls) == pytest.approx(sampled, rel=0.02)


@pytest.mark.parametrize("size", [5e-324, 1e-200, 1e200, 1.7e308])
def test_a_classifier_has_the_same_loss_at_any_scale(size):
    population, ball = GaussianHalfspace((3, 1, 0), noise=0.1, flips=[(1, 2)]), WInf(0.1)
    wanted = population_loss(population, Model(np.ones(3), -1.0), ball)
    scaled = Model(np.full(3, size), -size)
    assert population_loss(population, scaled, ball) == pytest.approx(wanted, abs=1e-14)
    assert abs(population_loss(population, scaled, ball, lift=precise) - wanted) < 1e-14


@pytest.mark.parametrize("keywords", [{}, {"lift": precise}])
def test_degenerate_models_have_their_limiting_losses(keywords):
    def value(population, coef, intercept, *balls):
        return float(
            population_loss(population, Model(np.array(coef), intercept), *balls, **keywords)
        )

    skewed, ball = GaussianHalfspace((1, 0), flips=[(1, 99)]), WInf(0.1)
    positives = stats.norm.cdf(1) - 0.5
    assert value(skewed, [0.0, 0.0], None, ball) == pytest.approx(1)
    assert value(skewed, [0.0, 0.0], -1.0, ball) == pytest.approx(positives)
    assert value(skewed, [0.0, 0.0], 1.0, ball, TV(0.25)) == pytest.approx(1.25 - positives)
    assert value(skewed, [1e-300, 0.0], 1e300, ball) == pytest.approx(1 - positives)
    assert value(skewed, [1.0, 1.0], 0.0, WInf(1.7e308)) == pytest.approx(1)
    assert value(skewed, [1e-9, 1e-9], -1e300, WInf(1.7e308)) == pytest.approx(positives)
    assert value(GaussianRegression((1,), sigma=0), [1.0], 3.0, ball) == pytest.approx(3.2**2)
    assert value(GaussianRegression((1,)), [1e300], 1e300, ball) == math.inf
    assert value(GaussianRegression((1,)), [1.0], 0.0, TV(0.01)) == math.inf
    for norm in NORMS:
        ball = WInf(1, norm=norm)
        assert value(GaussianMean((0, 0)), [1e100, 0.0], None, ball) == pytest.approx(1e200)
        assert value(GaussianMean((0, 0)), [1.7e308, 1.7e308], None, ball) == math.inf


def random_problem(seed):
    rng = np.random.default_rng(seed)
    dim, norm = int(rng.integers(1, 5)), (*NORMS, 3, 1.5)[seed % 5]
    truth = rng.normal(size=dim) * rng.choice([0.05, 1], dim)
    ball = WInf(
        rng.choice([0.02, 0.2, 0.6]), norm=norm, moves=rng.choice(["joint", "features", "separate"])
    )
    if seed % 2:
        return GaussianRegression(truth, sigma=rng.choice([0, 0.3])), ball, rng
    flips = np.sort(rng.normal(size=(rng.integers(3), 2)))
    return GaussianHalfspace(truth, noise=rng.choice([0, 0.1, 0.8]), flips=flips), ball, rng


@pytest.mark.parametrize("seed", range(20))
def test_no_search_finds_a_model_below_the_optimum(seed):
    population, ball, rng = random_problem(seed)
    intercept = seed % 4 < 2
    best = population_optimum(population, ball, intercept=intercept)

    def objective(z):
        return population_loss(population, Model(z[:-1], z[-1] * intercept), ball)

    witness = np.append(best.coef, best.intercept)
    assert objective(witness) == pytest.approx(best.upper, abs=1e-13)
    assert best.upper - best.lower <= 0.02 * best.upper
    for start in (witness, rng.normal(size=len(witness))):
        found = optimize.minimize(objective, start, method="Nelder-Mead", options={"maxfev": 80})
        assert found.fun >= best.lower


@EVERY
def test_the_default_optima_are_bracketed_closely(population):
    best = population_optimum(population, WInf(0.05), intercept=False)
    assert 0 <= best.upper - best.lower <= 1e-3 * best.upper
    rng = np.random.default_rng(0)
    for coef in best.coef + rng.normal(0, 0.02, (10, 4)):
        assert population_loss(population, Model(coef), WInf(0.05)) >= best.lower


def test_optima_where_the_answer_is_known():
    noisy = GaussianHalfspace((1, 2), noise=0.1)
    for population, ball, intercept, wanted in [
        (noisy, TV(0.25), False, 0.35),
        (noisy, WInf(1e300), False, 1),
        (noisy, WInf(1e300), True, 0.5),
        (GaussianHalfspace((1, 2), noise=0.5), WInf(0), True, 0.5),
        (GaussianRegression((0, 0), sigma=0), WInf(3), False, 9),
        (GaussianRegression((3, 4), sigma=0), WInf(9, moves="features"), False, 25),
        (GaussianRegression((3, 4)), TV(0.1), False, math.inf),
    ]:
        best = population_optimum(population, ball, intercept=intercept)
        assert best.lower <= wanted == pytest.approx(best.upper)
        assert best.lower >= 0.95 * wanted


@pytest.mark.parametrize("task", LOSSES)
@pytest.mark.parametrize("dim", [1, 5])
def test_every_move_fills_its_ball_and_stays_inside(task, dim):
    rng = np.random.default_rng(0)
    for population in LOSSES[task].populations(dim).values():
        for move, norm, moves in zip(
            MOVES[LOSSES[task].labels] * 3,
            NORMS * 5,
            ["joint", "features", "separate", "joint"] * 4,
            strict=False,
        ):
            ball = WInf(0.3, norm=norm, moves=moves)
            clean, seen = draw(
                population, 30, rng, ball=ball, fraction=0, move=move, replace="near"
            )
            ball = ball_for(ball, LOSSES[task].labels)
            assert not rows_beyond(clean, seen, ball).any()
            filled = rows_beyond(clean, seen, dataclasses.replace(ball, radius=0.2999))
            assert (filled == (move != "none")).all()


@pytest.mark.parametrize(
    ("task", "replace"),
    [(task, name) for task in LOSSES for name in REPLACEMENTS[LOSSES[task].labels]],
)
def test_rows_are_replaced_independently(task, replace):
    population, rng = next(iter(LOSSES[task].populations(3).values())), np.random.default_rng(0)
    attack = {"ball": WInf(0), "fraction": 0.25, "move": "none", "replace": replace}
    pairs = [draw(population, 4, rng, **attack) for _ in range(300)]
    counts = [(points(clean) != points(seen)).any(axis=1).sum() for clean, seen in pairs]
    observed = np.bincount(np.minimum(counts, 3), minlength=4)
    expected = 300 * np.append(stats.binom.pmf(range(3), 4, 0.25), stats.binom.sf(2, 4, 0.25))
    assert stats.chisquare(observed, expected).pvalue > 1e-3


@pytest.mark.parametrize("task", LOSSES)
def test_the_worst_move_attains_the_robust_loss_of_the_truth(task):
    population, ball = next(iter(LOSSES[task].populations(4).values())), WInf(0.2, norm=2)
    truth = Model(np.array(dataclasses.astuple(population)[0]))
    rng = np.random.default_rng(0)
    clean, seen = draw(population, 200, rng, ball=ball, fraction=0, move="worst", replace="near")
    assert loss(task, seen, truth) == pytest.approx(loss(task, clean, truth, ball))


@EVERY
def test_a_population_survives_json(population):
    fields = json.loads(json.dumps(dataclasses.asdict(population), allow_nan=False))
    assert {type(population)(**fields)} == {population}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GaussianHalfspace((0, 0)), "direction is all 0"),
        (lambda: GaussianHalfspace((1,), noise=5), "noise=5"),
        (lambda: GaussianHalfspace((1,), flips=(1, 2)), "list of intervals"),
        (lambda: GaussianHalfspace((1,), flips=[(2, 1)]), "low < high"),
        (lambda: GaussianRegression(()), "one number for each column"),
        (lambda: GaussianMean((0, 0), sigma=0), "use FiniteMean"),
        (lambda: FiniteMean([1, 2], weights=[1]), "one number for each row"),
        (lambda: population_loss(GaussianMean((0,)), Model(np.zeros(2))), "has 1 column;"),
        (
            lambda: population_loss(
                GaussianMean((0, 0)), Model(np.zeros(2)), WInf(1), WInf(1, norm=2)
            ),
            "use one norm",
        ),
        (
            lambda: draw(
                FiniteMean([0]), 5, None, ball=WInf(1), fraction=0, move="tilt", replace="far"
            ),
            "move='tilt'",
        ),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InvalidArgument, match=message):
        call()


@pytest.mark.parametrize(
    "law",
    [
        GaussianHalfspace((1, 2), noise=0.1),
        GaussianRegression((1, 2)),
        GaussianMean((1, 2)),
        FiniteMean([[0, 0], [4, 1], [9, 9]], weights=[3, 1, 0]),
    ],
)
def test_a_population_stands_in_for_a_sample(law):
    ball, task = WInf(0.1), law.task
    rows, _ = draw(
        law, 100_000, np.random.default_rng(0), ball=WInf(0), fraction=0, move="none",
        replace="near",
    )  # fmt: skip
    for oracle, balls in ((rc.robust_loss, 1), (rc.strong_loss, 1), (rc.weak_loss, 2)):
        exact, sampled = (oracle(each, [2, 1], *[ball] * balls, task=task) for each in (law, rows))
        assert exact == pytest.approx(sampled, rel=0.02)
    best = rc.robust_erm(law, ball, task=task)
    assert best.lower <= best.upper <= 1.01 * best.lower
    assert best.upper == pytest.approx(rc.robust_loss(rows, best, ball, task=task), rel=0.02)
    with pytest.raises(rc.InvalidArgument, match=f"pass task='{task}'"):
        rc.robust_loss(law, [2, 1], ball, task="mean" if task != "mean" else "regression")
    with pytest.raises(rc.InvalidArgument, match="family=None"):
        rc.weak_loss(law, [2, 1], ball, ball, task=task, family=[rows])
    with pytest.raises(rc.InvalidArgument, match="Sample"):
        rc.worst_move(law, [2, 1], ball, task=task)
