"""A theorem of the user's own: right code passes, and a near miss fails and replays."""

import math

import numpy as np
import pytest

import robustcheck as rc
from tests.inline import run_check
from tests.running import command


def median(X):
    return np.median(X, axis=0)


def envelope(clean, outliers):
    """The furthest that the median of one column can get from the clean mean."""
    x, low, high = np.sort(clean.X[:, 0]), (clean.rows - 1) // 2, clean.rows // 2
    ends = [(x[low + step] + x[high + step]) / 2 for step in (-outliers, outliers)]
    return max(abs(end - x.mean()) for end in ends)


def result(fit, claim, task="mean", seed=0, **settings):
    subject = rc.Subject(fit, task=task, claims=[claim], success=1, **settings)
    return run_check(subject, "error-bound", seed=seed, profile="quick")


@pytest.mark.parametrize("seed", range(3))
def test_a_tight_bound_passes_and_a_slightly_smaller_one_fails(seed):
    how = {"seed": seed, "domain": rc.Domain(max_dim=1)}
    tight = result(median, rc.ErrorBound(0.25, envelope), **how)
    assert tight.verdict == "passed"
    assert tight.closest > 0.99
    example = result(median, rc.ErrorBound(0.25, lambda *a: 0.97 * envelope(*a)), **how)
    assert example.counterexample.sample.rows <= 10


def least_squares(X, y):
    coef = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=None)[0]
    return coef, y.mean() - X.mean(axis=0) @ coef


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize(
    ("task", "fit"),
    [
        ("mean", lambda X: X[::-1].sum(axis=0) / len(X)),
        ("regression", least_squares),
        ("classification", least_squares),
        ("covariance", lambda X: (X.mean(axis=0), np.atleast_2d(np.cov(X.T, bias=True)))),
    ],
)
def test_a_bound_of_zero_forgives_rounding_and_nothing_else(task, fit, precision):
    def rounding(*data):
        return fit(*(each.astype(precision).astype(float) for each in data))

    claim, how = rc.ErrorBound(0, 0), {"precision": precision}
    assert result(rounding, claim, task, **how).verdict == "passed"
    assert result(lambda X, *y: rounding(1.02 * X, *y), claim, task, **how).verdict == "failed"


@pytest.mark.parametrize(
    ("claim", "words"),
    [
        (rc.ErrorBound(0.2, lambda clean, outliers: math.nan), "bound returned nan"),
        (rc.ErrorBound(0.2, lambda clean, outliers: clean.X), "must return one number"),
        (rc.ErrorBound(0.2, lambda clean, outliers: -1), "at least 0"),
        (rc.ErrorBound(0.2, lambda clean: 1), "bound raised TypeError"),
        (rc.ErrorBound(0.2, 1, error=lambda clean, model: math.nan), "error returned nan"),
        (rc.ErrorBound(0.2, 1, error=lambda clean, model: np.ma.masked), "error returned masked"),
    ],
)
def test_a_faulty_function_is_named(claim, words):
    with pytest.raises(rc.InvalidArgument, match=words):
        result(median, claim)


def test_a_bound_that_is_always_infinite_is_not_green():
    assert not result(median, rc.ErrorBound(0.2, lambda clean, outliers: math.inf)).ok


def test_the_printed_replay_line_names_the_error_function_again(tmp_path):
    (tmp_path / "theory.py").write_text(
        "def bound(clean, outliers): return abs(clean.X).max()\n"
        "def error(clean, model): return abs(model).max()\n"
    )
    claim = "error-bound:0.2,bound=theory:bound,error=theory:error"
    words = ["--param", "axis=0", "--claim", claim]
    failed = command("audit", "numpy:mean", "--task", "mean", *words, cwd=tmp_path)
    (file,) = (tmp_path / ".robustcheck").iterdir()
    assert f"numpy:mean {' '.join(words)}" in failed.stdout
    assert command("replay", file, "numpy:mean", *words, cwd=tmp_path).returncode == 1
    assert command("replay", file, "numpy:median", *words, cwd=tmp_path).returncode == 0
