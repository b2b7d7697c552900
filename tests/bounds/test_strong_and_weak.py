"""The strong and weak oracles, and the sandwich of Lemmas 5 and 7."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from robustcheck._arguments import InvalidArgument
from robustcheck._bounds.rates import widening
from robustcheck._bounds.sandwich import sandwich
from robustcheck._bounds.strong_and_weak import candidates, strong_loss, weak_loss
from robustcheck._losses.model import Model
from robustcheck._losses.populations.losses import population_loss
from robustcheck._losses.robust import LOSSES, robust_erm, robust_loss, worst_move
from robustcheck._measures.arithmetic import precise
from robustcheck._measures.balls import TV, WInf
from robustcheck._measures.populations import GaussianHalfspace
from robustcheck._measures.sample import Sample, take
from tests.reference import cases, real


def grid_sample(rng, task, rows=6):
    """Small dyadic values, so that ties are common and sums are exact."""
    y = {"mean": None, "regression": rng.integers(-4, 5, rows) / 2}.get(
        task, rng.choice([-1, 1], rows)
    )
    return Sample(rng.integers(-8, 9, (rows, 2)) / 4, y)


def nudged(rng, sample, radius):
    return Sample(sample.X + radius * rng.integers(-1, 2, sample.X.shape), sample.y)


def corners(norm):
    return (
        np.vstack([np.eye(2), -np.eye(2)])
        if norm == 1
        else np.array([*itertools.product([-1, 1], repeat=2)])
    )


@cases("weak_loss_unrestricted")
def test_unrestricted_reference_values(given, expected):
    seen = Sample(real(given["X_train"]), weights=real(given["weights"]))
    balls = [WInf(real(given[radius]), norm=real(given["q"])) for radius in ("d1", "d2")]
    assert weak_loss(seen, real(given["w"]), *balls, task=given["task"]) == real(expected["loss"])


@pytest.mark.parametrize("task", LOSSES)
@pytest.mark.parametrize(("first", "second"), [(1, math.inf), (math.inf, 1)])
def test_two_norms_match_a_search_over_corners(task, first, second):
    rng = np.random.default_rng(0)
    seen, coef = grid_sample(rng, task), np.array([1.0, -0.5])
    steps = (0.5 * corners(first)[:, None] + 0.25 * corners(second)).reshape(-1, 1, 2)
    X = seen.X + steps
    losses = {
        "mean": lambda: ((X - coef) ** 2).sum(axis=2),
        "regression": lambda: (seen.y - X @ coef) ** 2,
        "classification": lambda: seen.y * (X @ coef) <= 0,
    }[task]()
    balls = WInf(0.5, norm=first, moves="features"), WInf(0.25, norm=second, moves="features")
    assert weak_loss(seen, coef, *balls, task=task) == pytest.approx(losses.max(axis=0).mean())


def test_tv_and_w_infinity_mix_in_either_order():
    seen = Sample([0.5, 2, 3, 4], [1, 1, 1, 1])
    assert weak_loss(seen, [1], TV(0.25), WInf(1), task="classification") == 0.5
    assert weak_loss(seen, [1], WInf(1), TV(0.25), task="classification") == 0.5
    assert weak_loss(seen, [1], TV(0.9), TV(0.25), task="classification") == 1
    assert weak_loss(seen, [1], TV(0.25), WInf(1), task="regression") == math.inf


@pytest.mark.parametrize("task", LOSSES)
def test_the_worst_candidate_attains_the_unrestricted_loss(task):
    seen, coef = grid_sample(np.random.default_rng(1), task), [1.0, -0.5]
    balls = WInf(0.5), WInf(0.25, norm=1)
    family = [seen, take(worst_move(seen, coef, balls[0], task=task), slice(None, None, -1))]
    assert weak_loss(seen, coef, *balls, task=task, family=family) == pytest.approx(
        weak_loss(seen, coef, *balls, task=task)
    )


@pytest.mark.parametrize("moves", ["joint", "features", "separate"])
@pytest.mark.parametrize("norm", [1, 2, math.inf])
def test_candidates_match_a_search_over_matchings(moves, norm):
    rng, verdicts = np.random.default_rng(0), set()
    for radius in [0, 1, 2, 3] * 6:
        p, q = (Sample(rng.integers(0, 3, (3, 2)), [0, 2, rng.choice([0, 2])]) for _ in range(2))

        def length(i, j, p=p, q=q):
            dx, dy = np.linalg.norm(p.X[i] - q.X[j], norm), abs(p.y[i] - q.y[j])
            joint = np.linalg.norm([dx, dy], norm)
            return {"joint": joint, "separate": max(dx, dy), "features": math.inf if dy else dx}[
                moves
            ]

        orders = itertools.permutations(range(3))
        within = any(all(length(*pair) <= radius for pair in enumerate(each)) for each in orders)
        twice = take(q, [0, 1, 2, 0, 1, 2])
        ball = WInf(radius, norm=norm, moves=moves)
        assert bool(candidates(p, ball, [twice], task="regression")) == within
        verdicts.add(within)
    assert verdicts == {True, False}


def test_tv_candidates_are_decided_exactly():
    seen, member = Sample([0, 1], weights=[0.7, 0.3]), Sample([0])
    assert candidates(seen, TV(0.3), [member], task="mean") == [member]
    assert candidates(seen, TV(0.29999), [member], task="mean") == []


@pytest.mark.parametrize(
    ("family", "message"),
    [
        ([], "No member of family"),
        ([Sample([5.0])], "No member of family"),
        (Sample([0.0]), "must be a list of Samples"),
        ([[0.0]], r"family\[0\] is a list"),
        ([Sample([[0.0, 0.0]])], r"family\[0\] has 2 columns"),
    ],
)
def test_a_bad_family_is_refused(family, message):
    with pytest.raises(InvalidArgument, match=message):
        weak_loss(Sample([0.0]), [0.0], WInf(1), WInf(1), task="mean", family=family)


def success_rates(given):
    """Return the loss table, the strong success rates, the weak losses and the weak success."""
    family = [Sample([real(point)], [1]) for point in given["candidates"]]
    seen = Sample([real(given["train"])], [1])
    models = [(row[:-1], row[-1]) for row in real(given["hypotheses"])]
    train, test = (WInf(real(given[radius]), norm=real(given["q"])) for radius in ("d1", "d2"))
    table = [[strong_loss(p, h, test, task="classification") for h in models] for p in family]
    weak = [weak_loss(seen, h, train, test, task="classification", family=family) for h in models]

    def success(losses):
        chances = zip(given["output_probabilities"], losses, strict=True)
        return sum(Fraction(chance) for chance, value in chances if value == min(losses))

    return table, [success(row) for row in table], weak, success(weak)


@cases("theorem33")
def test_theorem_33_reference_values(given, expected):
    table, strong, weak, weak_success = success_rates(given)
    assert table == real(expected["robust_loss_table"]).tolist()
    assert strong == [Fraction(each) for each in expected["strong_success"]]
    assert weak == real(expected["weak_losses"]).tolist()
    assert weak_success == Fraction(expected["weak_success"])
    assert (min(strong) >= Fraction(2, 3) > weak_success) == expected["refutes_lemma30"]


@pytest.mark.parametrize("task", LOSSES)
@pytest.mark.parametrize("seed", range(4))
def test_lemma_30_holds_for_a_fixed_output_and_by_the_union_bound(task, seed):
    rng = np.random.default_rng(seed)
    seen, train, test = grid_sample(rng, task), WInf(0.5), WInf(0.25)
    family, models = [nudged(rng, seen, 0.5) for _ in range(3)], rng.normal(size=(12, 2))
    strong = np.array([[strong_loss(p, h, test, task=task) for h in models] for p in family])
    weak = np.array([weak_loss(seen, h, train, test, task=task, family=family) for h in models])
    for factor, slack in itertools.product([1, 1.2, 2], [0, 0.1]):
        strong_fails = strong > factor * strong.min(axis=1, keepdims=True) + slack
        weak_fails = weak > factor * weak.min() + slack
        assert (weak_fails <= strong_fails.any(axis=0)).all()
        chances = rng.dirichlet(np.ones(12))
        assert chances @ weak_fails <= (strong_fails @ chances).sum() + 1e-15


@pytest.mark.parametrize("task", LOSSES)
@pytest.mark.parametrize("seed", range(4))
def test_lemma_32_the_weak_oracle_is_strong_with_slack(task, seed):
    rng = np.random.default_rng(seed)
    clean, train, test = grid_sample(rng, task), WInf(0.25), WInf(0.125)
    seen = nudged(rng, clean, 0.25)
    wide = robust_erm(clean, WInf(widening(2) * test.radius), task=task)
    for family in (None, [clean, nudged(rng, seen, 0.25)]):
        assert weak_loss(seen, wide, train, test, task=task, family=family) <= wide.upper * (
            1 + 1e-12
        )
        for coef in rng.normal(size=(5, 2)):
            weak = weak_loss(seen, coef, train, test, task=task, family=family)
            assert strong_loss(clean, coef, test, task=task) <= weak * (1 + 1e-12)


@pytest.mark.parametrize("norm", [1, 2, math.inf])
def test_the_sandwich_matches_rational_counts_and_holds_the_loss(norm):
    rng, ties = np.random.default_rng(0), 0
    for _ in range(40):
        # Tenths are no floats, so the near ties fall on either side.
        X, y = rng.integers(-6, 7, (8, 2)) / 10, rng.choice([-1, 1], 8)
        model, radius = Model(np.array([3.0, 4.0]), rng.integers(-2, 3) / 10), rng.integers(3) / 10
        width = Fraction(radius) * {1: 4, 2: 5, math.inf: 7}[norm]
        scores = np.array(
            [3 * Fraction(a) + 4 * Fraction(b) + Fraction(model.intercept) for a, b in X]
        )
        error, band = np.mean(y * scores <= 0), np.mean(abs(scores) <= width)
        ties += (abs(abs(scores) - width) < 1e-12).sum()
        sample, ball = Sample(X, y), WInf(radius, norm=norm)
        for ends in (sandwich(sample, model, ball), sandwich(sample, model, ball, precise)):
            assert (ends.lower, ends.upper) == (max(error, band), min(1, error + band))
            assert (
                ends.lower <= robust_loss(sample, model, ball, task="classification") <= ends.upper
            )
    assert ties > 3


@cases("sandwich")
def test_both_ends_of_the_sandwich_are_attained_on_populations(given, expected):
    error, ball, truth = real(given["error"]), WInf(real(given["a"])), Model(np.ones(1))
    near, far = stats.norm.ppf((1 + error) / 2), stats.norm.isf(error / 2)
    separable = population_loss(GaussianHalfspace((1,)), truth, ball, lift=precise)
    assert abs(separable - precise(Fraction(expected["band_mass"]))) < 1e-20
    for end, flips in [("lower", [(-near, near)]), ("upper", [(-99, -far), (far, 99)])]:
        population = GaussianHalfspace((1,), flips=flips)
        assert population_loss(population, truth) == pytest.approx(error, abs=1e-14)
        assert population_loss(population, truth, ball) == pytest.approx(
            real(expected[end]), abs=1e-14
        )


@pytest.mark.parametrize("seed", range(10))
def test_lemmas_5_and_7_hold_on_populations(seed):
    rng = np.random.default_rng(seed)
    flips = np.sort(rng.normal(size=(2, 2)))
    population = GaussianHalfspace(rng.normal(size=3), noise=rng.uniform(0, 0.3), flips=flips)
    coef, offset, radius = (
        stats.uniform_direction.rvs(3, random_state=rng),
        rng.normal(),
        rng.random(),
    )
    reach, model = radius * np.abs(coef).sum(), Model(coef, offset)
    band = stats.norm.cdf(reach - offset) - stats.norm.cdf(-reach - offset)
    error = population_loss(population, model)
    assert (
        max(error, band) <= population_loss(population, model, WInf(radius)) <= min(1, error + band)
    )
