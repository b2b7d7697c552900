"""Other people's losses, attacks, resilience and distances: right ones pass, near misses fail."""

import contextlib
import functools
import itertools
import json
import math
from collections import Counter

import numpy as np
import pytest
from click.testing import CliRunner

import robustcheck as rc
from robustcheck._claims.catalog import plan
from robustcheck._claims.computes import Computes
from robustcheck._cli import main
from robustcheck._engine.options import Options
from robustcheck._engine.search import search
from robustcheck._engine.worker.parent import Worker
from tests.inline import InlineWorker

NORMS = (1, 2, math.inf)
DUAL = {1: math.inf, 2: 2, math.inf: 1}


def size(w, norm, intercept, flaw):
    w = np.append(w, intercept) if flaw == "intercept in the norm" else w
    return np.linalg.norm(w, norm if flaw == "primal norm" else DUAL[norm])


def squared_loss(X, y, w, radius, norm, intercept, sample_weight, flaw=None):
    moving = w if flaw == "labels stay" else np.append(w, 1)
    worst = np.abs(y - X @ w - intercept) + radius * size(moving, norm, intercept, flaw)
    value = np.average(worst**2, weights=None if flaw == "no weights" else sample_weight)
    return value * (1.01 if flaw == "1% high" else 1)


def single_loss(X, y, w, radius):
    X, y, w = (each.astype("f4") for each in (X, y, w))
    return np.mean((np.abs(y - X @ w) + np.float32(radius) * np.abs(w).sum()) ** 2)


def mean_loss(X, w, radius, flaw=None):
    corners = radius * np.sign(X - w) if flaw else np.where(w > X, -radius, radius)
    return ((X + corners - w) ** 2).sum(axis=1).mean()


def zero_one_loss(X, y, w, radius, norm, intercept, flaw=None, ties=np.less_equal):
    margins, reach = y * (X @ w + intercept), radius * size(w, norm, intercept, flaw)
    return np.mean(ties(np.abs(margins) if flaw == "band only" else margins, reach))


def steepest(w, norm):
    if norm == 1:
        return np.where(w < 0, -1, 1) * (np.arange(len(w)) == np.abs(w).argmax())
    return np.sign(w) if norm == math.inf else w / (np.linalg.norm(w) or 1)


def squared_attack(X, y, w, radius, norm, intercept, flaw=None):
    step = steepest(np.append(-w, 1), math.inf if flaw == "box corner" else norm)
    step *= {"99% of the budget": 0.99, "a hair too far": 1 + 1e-9}.get(flaw, 1)
    residuals = y - X @ w - intercept
    signs = np.sign(residuals) if flaw == "sign of zero" else np.where(residuals < 0, -1, 1)
    moved = np.column_stack([X, y]) + radius * np.outer(signs, step)
    return moved[:, :-1], moved[:, -1]


def zero_one_attack(X, y, w, radius, norm, intercept, flaw=None):
    if flaw == "flips labels":
        return X, -y
    # It stops on the boundary, as a minimum-norm attack does.
    needed = y * (X @ w + intercept) / (np.linalg.norm(w, DUAL[norm]) or 1)
    lengths = np.clip(needed, 0, radius * (0.75 if flaw == "short" else 1))
    return X - np.outer(y * lengths, steepest(w, norm))


def resilience(X, fraction, norm, flaw=None):
    kept = len(X) - int(fraction * len(X))
    subsets = np.array(list(itertools.combinations(range(len(X)), kept)))
    shifts = (X - X.mean(axis=0))[subsets].sum(axis=1) / (len(X) if flaw == "divisor" else kept)
    return np.linalg.norm(shifts, math.inf if flaw == "axes only" else norm, axis=1).max()


def total_variation(P, Q, flaw=None):
    p, q = (Counter(map(tuple, set(map(tuple, Z)) if flaw else Z)) for Z in (P, Q))
    return sum(abs(p[row] / p.total() - q[row] / q.total()) for row in p | q) / 2


def matching(P, Q, norm, combine, flaw=None):
    lengths = np.linalg.norm(P[:, None] - Q, norm, axis=2)
    if flaw == "nearest neighbours":
        return max(combine(lengths.min(axis=0)), combine(lengths.min(axis=1)))
    matched = lengths[range(len(P)), list(itertools.permutations(range(len(P))))]
    if flaw == "cheapest sum":
        return combine(matched[matched.sum(axis=1).argmin()])
    return combine(matched, axis=1).min()


def quantile_distance(P, Q):
    return np.abs(np.sort(P[:, 0]).repeat(len(Q)) - np.sort(Q[:, 0]).repeat(len(P))).mean()


def oracle(function, task, quantity, settings=None, **claim):
    def build(**bound):
        fit = functools.partial(function, **bound)
        return rc.Subject(fit, task=task, claims=[Computes(quantity, **claim)], **settings or {})

    return build


SMALL, LINE = {"domain": rc.Domain(max_rows=12)}, {"domain": rc.Domain(max_dim=1)}
SINGLE = {"precision": "float32"}
SQUARED = oracle(squared_loss, "regression", "loss", norms=NORMS)
MEAN = oracle(mean_loss, "mean", "loss")
ZERO_ONE = oracle(zero_one_loss, "classification", "loss", norms=NORMS)
ATTACK = oracle(squared_attack, "regression", "attack", norms=NORMS)
FLIPS = oracle(zero_one_attack, "classification", "attack", norms=NORMS)
RESILIENCE = oracle(resilience, "mean", "resilience", SMALL, norms=NORMS)
VARIATION = oracle(total_variation, "mean", "total-variation")
W1 = oracle(matching, "mean", "wasserstein", SMALL, norms=(1, 2), same_size=True)
W_INF = oracle(matching, "mean", "wasserstein-inf", SMALL, norms=NORMS, same_size=True)

CORRECT = {
    "squared loss": SQUARED(),
    "float32": oracle(single_loss, "regression", "loss", SINGLE, moves="features", rtol=0)(),
    "mean loss": MEAN(),
    "0/1 loss": ZERO_ONE(),
    "0/1 loss, ties won": ZERO_ONE(ties=np.less),
    "squared attack": ATTACK(),
    "0/1 attack": FLIPS(),
    "resilience": RESILIENCE(),
    "total variation": VARIATION(),
    "W1": W1(combine=np.mean),
    "W1 of unequal samples": oracle(quantile_distance, "mean", "wasserstein", LINE)(),
    "W-infinity": W_INF(combine=np.max),
}
NEAR_MISSES = [
    (SQUARED(flaw="primal norm"), "loss-value"),
    (SQUARED(flaw="intercept in the norm"), "loss-value"),
    (SQUARED(flaw="labels stay"), "loss-value"),
    (SQUARED(flaw="no weights"), "loss-value"),
    (SQUARED(flaw="1% high"), "loss-value"),
    (MEAN(flaw="sign of zero"), "loss-value"),
    (ZERO_ONE(flaw="primal norm"), "loss-value"),
    (ZERO_ONE(flaw="intercept in the norm"), "loss-value"),
    (ZERO_ONE(flaw="band only"), "loss-bounds"),
    (ATTACK(flaw="box corner"), "attack-in-ball"),
    (ATTACK(flaw="a hair too far"), "attack-in-ball"),
    (ATTACK(flaw="99% of the budget"), "attack-worst-case"),
    (ATTACK(flaw="sign of zero"), "attack-worst-case"),
    (FLIPS(flaw="flips labels"), "attack-in-ball"),
    (FLIPS(flaw="short"), "attack-worst-case"),
    (RESILIENCE(flaw="divisor"), "resilience-value"),
    (RESILIENCE(flaw="axes only"), "resilience-value"),
    (VARIATION(flaw="ignores repeats"), "distance-value"),
    (W1(combine=np.mean, flaw="nearest neighbours"), "distance-value"),
    (W_INF(combine=np.max, flaw="cheapest sum"), "distance-value"),
]


def results(subject, seeds, profile="quick", only=None, runner=InlineWorker):
    with contextlib.closing(runner(subject)) as worker:
        return [
            search(check, terms, worker, Options(seed=seed, profile=profile))
            for seed in seeds
            for check, terms in plan(subject)
            if only in (None, check.id)
        ]


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_function_passes(name):
    for result in results(CORRECT[name], range(2)):
        assert result.verdict == "passed", result.counterexample
        assert result.decided >= 20


@pytest.mark.parametrize(
    ("subject", "check"),
    NEAR_MISSES,
    ids=[f"{each.fit.func.__name__}, {each.fit.keywords['flaw']}" for each, _ in NEAR_MISSES],
)
def test_a_near_miss_fails_on_a_small_case(subject, check):
    for result in results(subject, range(3), "ci", only=check):
        assert result.counterexample.kind == "violation"
        assert result.counterexample.sample.rows <= 10
        assert result.counterexample.sample.dim <= 3


def test_only_the_checks_for_its_quantity_bind_a_function():
    def checks(subject):
        return [check.id for check, _ in plan(subject)]

    assert checks(ZERO_ONE()) == ["contract", "loss-value", "loss-bounds"]
    assert checks(ATTACK()) == ["contract", "attack-in-ball", "attack-worst-case"]
    assert checks(VARIATION()) == ["contract", "distance-value"]


@pytest.mark.parametrize(
    ("function", "quantity", "words"),
    [
        (lambda X, w, radius: X, "loss", "must be one number"),
        (lambda X, w, radius: X[1:], "attack", "the moved X has shape"),
        (lambda X, w, radius: np.add(X, radius, out=X), "attack", "changed its input"),
    ],
)
def test_the_contract_binds_it_too(function, quantity, words):
    (result,) = results(oracle(function, "mean", quantity)(), [0], only="contract", runner=Worker)
    assert words in result.counterexample.message


def test_a_saved_case_replays_and_a_foreign_or_damaged_one_is_refused(tmp_path):
    wrong = SQUARED(flaw="intercept in the norm")
    path = rc.audit(wrong, profile="quick").failures[0].counterexample.save(tmp_path / "case.json")
    assert rc.replay(path, wrong).verdict == "failed"
    assert rc.replay(path, SQUARED()).verdict == "passed"
    for other in (ATTACK(), rc.Subject(lambda X, y: X[0], task="regression")):
        with pytest.raises(rc.InvalidArgument, match=r"claims Computes\('loss'\)"):
            rc.replay(path, other)
    with pytest.raises(rc.InvalidArgument, match="makes no claim about this case"):
        rc.replay(path, CORRECT["float32"])
    document = json.loads(path.read_text())
    document["case"]["details"]["coef"].append(1)
    path.write_text(json.dumps(document))
    with pytest.raises(rc.InvalidArgument, match="has shape"):
        rc.replay(path, wrong)


def test_the_command_gates_a_bare_function(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = ["audit", f"{__name__}:mean_loss", "--task", "mean", "--claim", "computes:loss"]
    result = CliRunner().invoke(main, [*words, "--param", "flaw=true", "--profile", "quick"])
    assert result.exit_code == 1
    assert "FAILED  loss-value" in result.output
    assert "1 column, the model [" in result.output


@pytest.mark.parametrize(
    ("function", "task", "claims", "words"),
    [
        (lambda X, w: 0, "mean", [Computes("loss")], "names the keyword radius"),
        (lambda X: 0, "mean", [Computes("resilience")], "names the keyword fraction"),
        (mean_loss, "mean", [Computes("loss", norms=NORMS)], "names the keyword norm"),
        (lambda X, y, radius: 0, "mean", [Computes("loss"), rc.Breakdown(0.1)], "of its own"),
        (lambda X, y: 0, "regression", [Computes("loss")], r"called as fit\(X, y, coef\)"),
        (total_variation, "regression", [Computes("total-variation")], "pass task='mean'"),
        (mean_loss, "covariance", [Computes("loss")], "does not apply"),
        (3, "mean", [Computes("loss")], "must be a function"),
    ],
)
def test_wrong_usage_is_explained(function, task, claims, words):
    with pytest.raises(rc.InvalidArgument, match=words):
        rc.Subject(function, task=task, claims=claims)


test_gate = rc.gate(MEAN())
