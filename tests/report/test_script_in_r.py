"""Scripts in R: each formula there gives what the check's own gave in Python."""

import os
import re
import subprocess

import pytest

import robustcheck as rc
from robustcheck._report.script.writer import script_for
from tests.running import results
from tests.subjects.test_program_examples import require

BREAKDOWN, CONSISTENT = rc.Breakdown(0.25), rc.Consistent()
SHIFT, SCALE, ORDER = rc.Equivariant("shift"), rc.Equivariant("scale"), rc.Invariant("order")
PCA = "function(X, components) prcomp(X{})$rotation[, 1:components]"
AXES = PCA.format("")
LINE = "function(X, y) coef(lm(y ~ X)) * {}"

# The task, a faulty function, its claim, and a function without that fault.
EVERY_RUN = [
    ("regression", "lm", rc.Breakdown(0.1, where="y"), None),
    ("mean", "function(x) median(x) * 0.9", SHIFT, "median"),
    ("mean", "function(x) median(x, na.rm = TRUE)", rc.Missing("raise"), None),
    ("scale", "IQR", CONSISTENT, "mad"),
]
THE_REST = [
    ("mean", "mean", BREAKDOWN, "median"),
    ("mean", "mean", rc.ExactFit(0.25), "median"),
    ("mean", "mean", rc.Resilient(0.2), None),
    ("mean", "mean", rc.Resilient(0.2, per_coordinate=True), "median"),
    ("mean", "mean", rc.ErrorBound(0.2, lambda clean, outliers: 1e6), "median"),
    ("mean", "function(x) x[1]", ORDER, "median"),
    ("mean", "median", rc.Matches("numpy:mean"), "mean"),
    ("mean", "median", rc.Missing("omit"), "function(x) median(x, na.rm = TRUE)"),
    ("mean", "function(x) median(sort(x))", rc.Missing("propagate"), "median"),
    ("mean", "median", rc.Efficient(0.9), "mean"),
    ("mean", "function(x) mean(x) * 0.9", CONSISTENT, "mean"),
    ("scale", "sd", BREAKDOWN, "mad"),
    ("scale", "function(x) min(diff(sort(x)))", BREAKDOWN, "mad"),
    ("scale", "var", SCALE, "sd"),
    ("scale", "mad", rc.Efficient(0.8), "sd"),
    ("correlation", "cor", BREAKDOWN, None),
    ("correlation", "function(X) cov2cor(crossprod(X))", SHIFT, "cor"),
    ("correlation", "function(X) cor(X)^2", CONSISTENT, "cor"),
    ("subspace", AXES, BREAKDOWN, None),
    ("subspace", PCA.format(", center = FALSE"), SHIFT, AXES),
    ("subspace", PCA.format(", center = FALSE"), CONSISTENT, AXES),
    ("scores", "function(x) abs(x - mean(x))", BREAKDOWN, "function(x) abs(x - median(x))"),
    ("scores", "abs", SHIFT, "function(x) abs(x - median(x))"),
    ("statistic", "function(x) x[1]", ORDER, "max"),
    ("covariance", "cov.wt", BREAKDOWN, None),
    ("covariance", "function(X) cov.wt(X, center = FALSE)", SHIFT, "cov.wt"),
    ("covariance", "function(X) cov.wt(X * 1.1)", CONSISTENT, "cov.wt"),
    ("regression", LINE.format(0.9), SHIFT, "lm"),
    ("regression", LINE.format(0.9), CONSISTENT, "lm"),
    ("regression", LINE.format(0.9), rc.Efficient(0.9), "lm"),
    ("classification", "function(X, y) X[1, ] * y[1]", ORDER, "function(X, y) colMeans(X * y)"),
]
DOMAIN = rc.Domain(max_dim=3, degenerate=False)


def failure(task, expression, claim, check=None, **options):
    require("Rscript")
    subject = rc.Subject(rc.R(expression), task=task, claims=claim, domain=DOMAIN, **options)
    (result,) = results(subject, check or claim.checks(subject)[0].id, [0], "quick")
    return result.counterexample, script_for(result.counterexample, subject)


def rscript(text, folder):
    (folder / "fault.R").write_text(text)
    return subprocess.run(["Rscript", "fault.R"], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("task", "faulty", "claim", "fixed"),
    EVERY_RUN + (THE_REST if os.environ.get("ROBUSTCHECK_TEST_SEEDS") else []),
)
def test_it_repeats_the_verdict_until_the_fault_is_fixed(task, faulty, claim, fixed, tmp_path):
    example, text = failure(task, faulty, claim)
    run = rscript(text, tmp_path)
    sides = re.search(r"observed (\S+), allowed (\S+)", run.stdout)
    assert (run.returncode, bool(sides)) == (1, True), run.stderr + text
    if example.evidence == "exact":
        wanted = example.observed, example.allowed
        assert tuple(map(float, sides.groups())) == pytest.approx(wanted, rel=1e-4)
    if fixed:
        run = rscript(text.replace(f"estimator <- {faulty}", f"estimator <- {fixed}"), tmp_path)
        assert run.returncode == 0, run.stdout + run.stderr


def test_a_breach_of_the_contract_ends_the_script(tmp_path):
    example, text = failure("scale", "function(x) -sd(x)", (), "contract")
    assert example.kind == "bad answer"
    assert "valid_scale" in rscript(text, tmp_path).stderr
    assert rscript(text.replace("<- function(x) -sd(x)", "<- sd"), tmp_path).returncode == 0


def test_without_a_formula_in_r_it_compares_with_the_answers_that_failed(tmp_path):
    claim = rc.Minimizes(lambda sample, location: abs(sample.X - location).sum())
    _, text = failure("mean", "mean", claim)
    assert "no formula in R" in text
    assert "then" in (run := rscript(text, tmp_path)).stdout
    assert run.returncode == 1
    assert (
        rscript(text.replace("estimator <- mean", "estimator <- median"), tmp_path).returncode == 0
    )
