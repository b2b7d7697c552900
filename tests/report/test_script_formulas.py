"""A failure's script exits with 1, measures what the audit did, and exits with 0 after a fix."""

import functools
import inspect
import math
import re
import shlex
import sys

import numpy as np
import pytest
from scipy.stats import wasserstein_distance

import robustcheck as rc
from robustcheck._adapters.calling import KEYWORDS
from robustcheck._claims.computes import Computes
from robustcheck._report.saving import save_for_replay
from robustcheck._report.script import writer as scripts
from robustcheck._report.script.writer import script
from robustcheck._subjects.claim import CHECKS
from robustcheck.populations import FiniteMean, GaussianHalfspace, GaussianMean
from tests.inline import InlineWorker, run_check
from tests.running import invoke
from tests.scripts import as_library, imported, status


def mean(X):
    return X.mean(axis=0, dtype=float)


def median(X):
    return np.median(X, axis=0)


def trimmed(X, outliers):
    return mean(np.sort(X, axis=0)[outliers : len(X) - outliers])


def moments(X):
    return mean(X), np.atleast_2d(np.cov(X.T, bias=True))


def central(X, outliers):
    return moments(X[np.argsort(np.abs(X - median(X)).max(axis=1))[: len(X) - outliers]])


def collapsing(X, outliers):
    location, covariance = central(X, outliers)
    return location, covariance * (X.var() < 1e6 * covariance)


def least_squares(X, y):
    coef = np.linalg.lstsq(X - mean(X), y - y.mean(), rcond=None)[0]
    return coef, y.mean() - coef @ mean(X)


def ridge(X, y):
    """Penalise the intercept too, so that no symmetry is left."""
    design = np.column_stack([X, np.ones(len(X))])
    both = np.linalg.solve(design.T @ design + np.diag(1.0 + np.arange(X.shape[1] + 1)), y @ design)
    return both[:-1], both[-1]


def repeated_median(X, y):
    slopes = (y[:, None] - y) / np.where(X != X.T, X - X.T, np.nan)
    slope = np.median(np.nanmedian(slopes, axis=1))
    return slope, np.median(y - slope * X[:, 0])


def optimum(task, *, moves="joint", share=1.0, scale=1.0):
    def fit(*data, radius, norm, sample_weight):
        ball = rc.WInf(share * radius, norm=norm, moves=moves)
        return scale * rc.robust_erm(rc.Sample(*data, weights=sample_weight), ball, task=task).coef

    return fit


def first_rows(fit, count):
    return functools.wraps(fit)(lambda *data: fit(*(each[:count] for each in data)))


def forgetful():
    seen = []

    def fit(X):
        seen.append(X)
        return mean(X) + X.std() * any(other.std() > 2 * X.std() for other in seen[-2:-1])

    return fit


def loss(task, share):
    def function(*data, radius, norm):
        ball = rc.WInf(share * radius, norm=norm)
        return rc.robust_loss(rc.Sample(*data[:-1]), data[-1], ball, task=task)

    return function


def attack(task, share, moves="joint"):
    def function(*data, radius, norm):
        ball = rc.WInf(share * radius, norm=norm, moves=moves)
        moved = rc.worst_move(rc.Sample(*data[:-1]), data[-1], ball, task=task)
        return moved.X if task == "mean" else (moved.X, moved.y)

    return function


def squared_error(sample, model):
    return sample.weights @ (sample.y - sample.X @ model[0] - model[1]) ** 2


def steepness(clean, model):
    return abs(model[0]).max()


def sampled(**settings):
    return rc.TrainTestRobust(**{"factor": 1.5, "slack": 0.1, "samples": 200} | settings)


ONE = {"domain": rc.Domain(max_dim=1, max_rows=40, degenerate=False)}
TALL = {"domain": rc.Domain(max_dim=1, min_rows=100, max_rows=120, degenerate=False)}
TINY = {"domain": rc.Domain(max_dim=2, max_rows=8, degenerate=False)}
ATOMS = [FiniteMean([[0.0, 1], [2, 0]], weights=[1, 3])]
NOISY = [GaussianHalfspace((1, 2), noise=0.05, flips=[(1, 1.2)])]

# fmt: off
# The check, the task, the claim, a faulty fit, its fix, and the subject's other settings.
FAULTS = [
    ("breakdown", "mean", rc.Breakdown(0.2), mean, median, {}),
    ("breakdown", "regression", rc.Breakdown(0.2), least_squares, repeated_median, ONE),
    ("breakdown", "covariance", rc.Breakdown(0.2), moments, central, ONE),
    ("breakdown", "covariance", rc.Breakdown(0.2), collapsing, central, ONE),
    ("resilient", "mean", rc.Resilient(0.2, per_coordinate=True),
     lambda X, outliers: np.append(trimmed(X, outliers)[:1], mean(X)[1:]), trimmed, {}),
    ("resilient", "mean", rc.Resilient(0.2), mean, trimmed, TINY),
    ("resilient", "regression", rc.Resilient(0.05), least_squares, repeated_median, TALL),
    ("resilient", "covariance", rc.Resilient(0.02), moments, central, TALL),
    ("resilient", "covariance", rc.Resilient(0.02),
     lambda X, outliers: (central(X, outliers)[0], moments(X)[1]), central, TALL),
    ("dimension-free", "mean", rc.DimensionFree(0.2, constant=6), mean, median, TINY),
    ("kappa-robust", "mean", rc.KappaRobust(16, fraction=0.2), mean, median, {}),
    ("two-point-bound", "mean", rc.Resilient(0.2), lambda X: X.max(axis=0) * 4, median, ONE),
    ("transport-robust", "mean", rc.TransportRobust(1), median, mean, {}),
    ("exact-fit", "mean", rc.ExactFit(0.2), mean, median, {}),
    ("exact-fit", "regression", rc.ExactFit(0.2), least_squares, repeated_median, ONE),
    ("exact-fit", "covariance", rc.ExactFit(0.2), moments, central, {}),
    ("error-bound", "mean", rc.ErrorBound(0.2, lambda clean, outliers: np.ptp(clean.X)),
     mean, median, ONE),
    ("error-bound", "regression", rc.ErrorBound(0.2, 1e6, error=steepness), least_squares,
     lambda X, y: (np.zeros(1), 0.0), ONE),
    ("minimizes", "regression", rc.Minimizes(squared_error), ridge, least_squares, {}),
    *[("equivariant", task, rc.Equivariant(change), faulty, fixed, {})
      for change in rc.Equivariant._known
      for task, faulty, fixed in [
          ("mean", lambda X: np.tanh(mean(X)), mean),
          ("regression", ridge, least_squares),
          ("classification", ridge, least_squares),
          ("covariance", lambda X: (np.tanh(mean(X)), moments(X)[1]), moments)]],
    ("invariant", "regression", rc.Invariant("order"), first_rows(ridge, 4), ridge, {}),
    ("invariant", "mean", rc.Invariant("dtype"), lambda X: mean(X - X[0]) + X[0], mean, {}),
    ("invariant", "mean", rc.Invariant("refit"), forgetful(), mean, {}),
    ("invariant", "mean", rc.Invariant("weights"), lambda X, sample_weight: mean(X),
     lambda X, sample_weight: np.average(X, axis=0, weights=sample_weight), {}),
    ("matches", "mean", rc.Matches(median), mean, median, {}),
    ("missing", "mean", rc.Missing("omit"),
     lambda X: median(np.nan_to_num(X)), lambda X: np.nanmedian(X, axis=0), {}),
    ("missing", "mean", rc.Missing("propagate"), lambda X: np.nanmedian(X, axis=0), median, {}),
    ("missing", "mean", rc.Missing("raise"), median, lambda X: median(np.asarray_chkfinite(X)), {}),
    ("consistent", "mean", rc.Consistent(), lambda X: 0.98 * mean(X), mean, {}),
    ("consistent", "covariance", rc.Consistent(),
     lambda X: (mean(X), 0.9 * moments(X)[1]), moments, {}),
    ("efficient", "mean", rc.Efficient(0.95), median, mean, {}),
    ("efficient", "regression", rc.Efficient(0.95),
     first_rows(least_squares, 500), least_squares, {}),
    *[("robust-erm-optimal", "mean", rc.RobustERM(norms=[norm]),
       optimum("mean", share=0), optimum("mean"), {}) for norm in (1, 2, math.inf)],
    *[("robust-erm-optimal", "regression", rc.RobustERM(norms=[norm], moves=moves),
       optimum("regression", share=0), optimum("regression", moves=moves), {})
      for norm, moves in [(1, "joint"), (2, "features"), (math.inf, "separate")]],
    ("robust-erm-transfer", "classification", rc.RobustERM(),
     optimum("classification", scale=-1), optimum("classification"), TINY),
    ("robust-erm-factor", "mean", rc.RobustERM(factor=2),
     optimum("mean", scale=-1), optimum("mean"), {}),
    ("plain-erm", "classification", rc.PlainERM(0.2),
     optimum("classification", scale=-1), optimum("classification"), TINY),
    *[("train-test-robust", "mean", sampled(**settings), lambda X: mean(X) + 3, mean, {})
      for settings in [{}, {"test_norm": 2}, {"test_norm": 1}, {"populations": ATOMS},
                       {"populations": ATOMS, "oracle": "weak", "train_norm": 1, "test_norm": 2}]],
    ("weak-implies-strong", "mean",
     sampled(factor=1, slack=0.2, samples=2001, oracle="weak", populations=[GaussianMean([0.0])]),
     lambda X: 4 * median(X) - 3 * mean(X), mean, {}),
    ("train-test-robust", "regression", sampled(),
     lambda X, y: (-least_squares(X, y)[0], 1.0), least_squares, {}),
    *[("train-test-robust", "classification", sampled(**settings),
       lambda X, y: (np.array([1.0, -1]), 0.5), least_squares, {})
      for settings in [{}, {"populations": NOISY, "oracle": "weak", "train_fraction": 0.02}]],
    *[(check, task, Computes("loss"), loss(task, 0), loss(task, 1), {})
      for check, task in [("loss-value", "regression"), ("loss-bounds", "classification")]],
    *[(check, task, Computes("attack"), attack(task, share), attack(task, 1), {})
      for check, share in [("attack-in-ball", 2), ("attack-worst-case", 0.5)]
      for task in ("mean", "regression", "classification")],
    ("attack-in-ball", "regression", Computes("attack", moves="features"),
     attack("regression", 1), attack("regression", 1, "features"), {}),
    ("resilience-value", "mean", Computes("resilience"), lambda X, fraction: fraction * X.std(),
     lambda X, fraction: rc.resilience(rc.Sample(X), fraction).lower, ONE),
    ("distance-value", "mean", Computes("wasserstein"), lambda P, Q: abs(P.mean() - Q.mean()),
     lambda P, Q: wasserstein_distance(P[:, 0], Q[:, 0]), ONE),
]
# fmt: on


def naming(keywords_of, fit):
    """Return `fit` with the keywords of another fit too, so that one script can call either."""
    own = inspect.signature(fit).parameters
    names = {*own, *inspect.signature(keywords_of).parameters} & {*KEYWORDS}

    def function(*data, **told):
        return fit(*data, **{name: told[name] for name in told.keys() & own.keys()})

    Parameter = inspect.Parameter
    function.__signature__ = inspect.Signature(
        [Parameter("data", Parameter.VAR_POSITIONAL)]
        + [Parameter(name, Parameter.KEYWORD_ONLY) for name in sorted(names)]
    )
    return function


def replayed(example, subject, monkeypatch, folder):
    """Run the line that a gate prints for a subject with no name, and return its first words."""
    monkeypatch.setattr(sys.modules[rc.replay.__module__], "Worker", InlineWorker)
    sys.modules["library"].test_it = rc.gate(subject)
    line = save_for_replay(example, folder, ["library:test_it.subject_1"])["replay"]
    run = invoke(*shlex.split(line)[1:])
    del sys.modules["library"].test_it  # a script imports no module that needs us
    assert run.exit_code == 1, run.output
    return run.stdout.split()[:2]


@pytest.mark.parametrize(
    ("check", "task", "claim", "faulty", "fixed", "settings"),
    FAULTS,
    ids=[f"{check}-{task}-{n}" for n, (check, task, *_) in enumerate(FAULTS)],
)
def test_the_replay_line_and_the_script_follow_the_fault(
    check, task, claim, faulty, fixed, settings, monkeypatch, tmp_path, capsys
):
    monkeypatch.setattr(scripts, "Worker", InlineWorker)
    faulty = naming(fixed, faulty)
    subject = rc.Subject(faulty, task=task, claims=[claim], success=1, **settings)
    example = run_check(subject, check).counterexample
    as_library(monkeypatch, faulty)
    assert replayed(example, subject, monkeypatch, tmp_path) == ["FAILED", check]
    path = tmp_path / "report.py"
    path.write_text(script(example, "library:fit", {}))
    assert not imported(path.read_text()) & {"robustcheck", "tests"}

    assert status(path) == 1
    sides = re.search(r"observed (\S+), allowed (\S+)", capsys.readouterr().out).groups()
    assert tuple(map(float, sides)) == pytest.approx((example.observed, example.allowed), rel=2e-3)

    as_library(monkeypatch, naming(faulty, fixed))
    assert status(path) == 0


def test_every_check_that_an_estimator_can_fail_has_a_tested_formula():
    failable = {name for name, check in CHECKS.items() if check.claims}
    # These are handed a model, and tests/claims runs their scripts.
    elsewhere = {"attack-in-box", "attack-strength", "certificate-sound"}
    assert failable - elsewhere == {check for check, *_ in FAULTS}
