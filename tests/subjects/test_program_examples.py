"""The programs in examples/programs, run by their own interpreters."""

import contextlib
import functools
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import numpy as np
import pytest

import robustcheck as rc
from robustcheck._engine.worker.parent import Worker
from robustcheck._subjects.program.program import Program
from robustcheck._subjects.program.protocol import ProgramError
from tests.inline import run_check
from tests.running import fails, passes

EXAMPLES = Path(__file__).parents[2] / "examples" / "programs"
LIBRARIES = "library(MASS); library(jsonlite); library(robustbase)"
PROBES = {"node": ["--version"], "Rscript": ["-e", LIBRARIES]}
# Random bit patterns, and the ends of the range.
FLOATS = np.random.default_rng(0).integers(2**64, size=500, dtype=np.uint64).view(np.float64)
FLOATS = np.append(FLOATS[np.isfinite(FLOATS)], [0.1 + 0.2, 5e-324, sys.float_info.max, 1e22])
LABEL_CLAIM = rc.Breakdown(0.1, where="y")


@functools.cache
def why_missing(interpreter):
    if shutil.which(interpreter) is None:
        return f"{interpreter} is not on PATH"
    probe = subprocess.run([interpreter, *PROBES[interpreter]], capture_output=True, text=True)
    return probe.returncode and f"{interpreter} lacks something: {probe.stderr}"


def require(interpreter):
    if reason := why_missing(interpreter):
        (pytest.fail if os.environ.get("ROBUSTCHECK_REQUIRE_PROGRAMS") else pytest.skip)(reason)
    return interpreter


def rlm(*settings):
    return Program([require("Rscript"), "rlm.R", *settings], cwd=EXAMPLES)


def declared(claim, *settings):
    domain = rc.Domain(max_rows=20, max_dim=1, degenerate=False)
    return rc.Subject(rlm(*settings), task="regression", claims=[claim], domain=domain, success=1)


def test_rlm_is_carried_off_by_a_leverage_point():
    # Iterating to the end does not help: the fault is the estimator's own.
    fails(declared(rc.Breakdown(0.1), "acc=0", "maxit=200"), "breakdown", [0], "quick")


def test_rlm_fails_its_claim_about_labels():
    case = fails(declared(LABEL_CLAIM), "breakdown", [0], "quick")[0].counterexample._case
    assert np.array_equal(case.sample.X, case.clean.X)
    assert np.abs(rlm()(case.sample.X, case.sample.y, seed=0)[0]).max() > 1000


def test_rlm_stops_early_beside_a_huge_label():
    x = np.arange(1.0, 11)
    y = x + np.array([0.3, -0.2, 0.1, -0.4, 0, 0.3, -0.1, -0.3, 0.4, 0])
    y[4] = 1e9
    assert rlm()(x, y, seed=0)[0] == pytest.approx(-222.47, abs=0.01)
    assert rlm("acc=0", "maxit=200")(x, y, seed=0)[0] == pytest.approx(1, abs=0.01)


def test_rlm_follows_a_bad_label_on_a_far_row_unless_it_is_mm():
    x = np.append(np.arange(1.0, 10), 100)
    y = x + np.array([0.3, -0.2, 0.1, -0.4, 0.2, 0.3, -0.1, -0.3, 0.4, 1e9])
    assert rlm("acc=0", "maxit=200")(x, y, seed=0)[0] > 1e6
    assert rlm("method=MM")(x, y, seed=0)[0] == pytest.approx(1, abs=0.05)


def test_rlm_with_mm_keeps_the_claim_about_labels():
    passes(declared(LABEL_CLAIM, "method=MM"), "breakdown", [0])


def test_rlm_refuses_a_singular_design():
    with pytest.raises(ValueError, match="singular"):
        rlm()(np.ones(5), np.arange(5.0), seed=2**32 - 1)


def in_r(body, folder):
    """Return the R example with another fit."""
    fit = f"fit <- function(request) {{ set.seed(request$seed %% 2^31); {body} }}\ninput <- file("
    (folder / "fit.R").write_text((EXAMPLES / "rlm.R").read_text().replace("input <- file(", fit))
    return Program([require("Rscript"), folder / "fit.R"])


def test_floats_survive_r(tmp_path):
    echo = in_r("list(location = exact(request$X))", tmp_path)
    assert np.array_equal(echo([FLOATS], seed=0), FLOATS)


LINE = "; list(coef = exact(b[-1]), intercept = exact(b[1]))"
ROBUSTBASE = {
    "lmrob": ("regression", "b <- coef(robustbase::lmrob(request$y ~ request$X))" + LINE),
    "ltsReg": ("regression", "b <- coef(robustbase::ltsReg(request$X, request$y, mcd = F))" + LINE),
    "covMcd": (
        "covariance",
        "m <- robustbase::covMcd(request$X); "
        "list(location = exact(m$center), covariance = lapply(asplit(m$cov, 1), exact))",
    ),
}


@pytest.mark.parametrize("seed", range(int(os.environ.get("ROBUSTCHECK_TEST_SEEDS", 1))))
@pytest.mark.parametrize("name", ROBUSTBASE)
def test_robustbase_holds_as_far_out_as_its_rank_tests_allow(name, seed, tmp_path):
    task, body = ROBUSTBASE[name]
    domain = rc.Domain(min_rows=12, max_rows=30, max_dim=2, degenerate=False, max_outlier=1e6)
    claims = [rc.Breakdown(0.2)]
    subject = rc.Subject(in_r(body, tmp_path), task=task, claims=claims, domain=domain)
    with contextlib.closing(Worker(subject)) as worker:
        for check in ("contract", "breakdown"):
            result = run_check(subject, check, worker=worker, seed=seed, profile="quick")
            assert result.verdict == "passed", result.counterexample


def test_javascript():
    fit = Program([require("node"), EXAMPLES / "trimmed_mean.mjs"])
    assert np.array_equal(fit([FLOATS], outliers=0), FLOATS)
    assert fit([1, 2, 6, 100, -50], outliers=1) == 3
    subject = rc.Subject(fit, task="mean", claims=[rc.Breakdown(0.25)])
    assert rc.audit(subject, profile="quick").ok


def test_python_in_another_environment(tmp_path):
    venv.create(tmp_path, symlinks=sys.platform != "win32")
    python = tmp_path / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    assert subprocess.run([python, "-I", "-c", "import numpy"], capture_output=True).returncode
    fit = Program([python, "-I", EXAMPLES / "median.py"])
    assert np.array_equal(fit([FLOATS]), FLOATS)
    subject = rc.Subject(fit, task="mean", claims=[rc.Breakdown(0.49)])
    assert rc.audit(subject, profile="quick").ok


@pytest.mark.parametrize("interpreter", PROBES)
def test_a_missing_script_is_named(interpreter):
    with pytest.raises(ProgramError, match="no-such-script"):
        Program([require(interpreter), "no-such-script"])([1.0])


def test_the_warnings_of_r_are_passed_on():
    X, y = np.random.default_rng(0).standard_cauchy(size=(2, 20))
    with pytest.warns(UserWarning, match="^'rlm' failed to converge in 1 steps$"):
        rlm("maxit=1")(X, y, seed=0)
