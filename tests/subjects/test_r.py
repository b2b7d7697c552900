"""Functions written in R: how they are called and read, and the commands that take `--r`."""

import subprocess

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

import robustcheck as rc
from robustcheck._cli import main
from robustcheck._subjects.program.protocol import BadAnswer
from robustcheck._subjects.program.r import RError, RWarning
from tests.running import command
from tests.subjects.test_program_examples import FLOATS, require

X = np.random.default_rng(0).normal(size=(30, 3))
Y = X @ [1, 2, 3] + 4


@pytest.fixture(autouse=True)
def _needs_r():
    require("Rscript")


def bound(expression, task, **options):
    return rc.Subject(rc.R(expression), task=task, **options).fit


@pytest.mark.parametrize(
    ("expression", "task", "wanted"),
    [
        ("median", "mean", np.median(X, axis=0)),
        ("robustbase::huberM", "scale", 1.4826 * stats.median_abs_deviation(X)),
        ("cov.wt", "covariance", np.append(X.mean(axis=0), np.cov(X.T))),
        ("cor.test", "correlation", np.corrcoef(X.T)),
        ("quantile", "statistic", np.quantile(X, [0, 0.25, 0.5, 0.75, 1], axis=0)),
        ("function(x) abs(x)", "scores", np.abs(X).max(axis=1)),
        ("MASS::rlm", "regression", [1, 2, 3, 4]),
    ],
)
def test_a_library_function_needs_no_wrapper(expression, task, wanted):
    answer = bound(expression, task)(*((X, Y) if task == "regression" else (X,)))
    parts = answer if isinstance(answer, tuple) else [answer]
    assert np.concatenate(parts, axis=None) == pytest.approx(np.ravel(wanted))


def test_a_formula_goes_through_the_origin_and_an_aliased_column_counts_as_zero():
    twice = np.column_stack([X[:, 0], X[:, 0]])
    assert bound("lm", "regression", intercept=False)(twice, 2 * X[:, 0]) == pytest.approx([2, 0])


def test_every_float_arrives_and_returns_exactly():
    values = np.append(FLOATS, np.nan)[:, None]
    assert np.array_equal(rc.R("function(X) X")(values), values, equal_nan=True)


def test_it_gets_the_keywords_that_it_names_and_a_seeded_generator():
    fit = rc.R("function(X, outliers, seed = NULL) c(outliers, length(seed), runif(1))")
    first, again, other = (fit(X, outliers=3, seed=seed) for seed in (1, 1, 2))
    assert first[:2].tolist() == [3, 0]
    assert first[2] == again[2] != other[2]


def test_what_r_says_is_shown_as_its_own_and_printing_does_no_harm():
    fit = bound(
        r"""function(X) {
          cat("noise"); system("echo more")
          switch(nrow(X), stop("too few \"rows\""), log(-X[1, ]^2), list(other = 1))
        }""",
        "mean",
    )
    with pytest.raises(RError, match=r'^too few "rows"$'):
        fit(X[:1])
    with pytest.warns(RWarning, match=r"in log\(.*NaNs produced"):
        assert np.isnan(fit(X[:2])).all()
    with pytest.raises(BadAnswer, match="a list with other, not numbers or a list with one of"):
        fit(X[:3])


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("absent::fit", r'Install it in R with install.packages\("absent"\)'),
        ("3", "it is a numeric"),
        ("function(x", "it does not parse, at 2:0"),
        ("fit.R", r'pass \'source\("fit.R"\)'),
        ("", "must be R code"),
    ],
)
def test_code_that_gives_no_function_is_wrong_usage(expression, message):
    with pytest.raises(rc.InvalidArgument, match=message):
        rc.R(expression)


def test_without_r_the_message_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = CliRunner().invoke(main, ["audit", "--r", "mad", "--task", "scale"])
    assert result.exit_code == 2
    assert "apt install r-base-core" in result.output


def test_a_port_is_held_to_the_original_in_r():
    claim = rc.Matches("R:mad")
    port = rc.Subject(stats.median_abs_deviation, task="scale", claims=[claim])
    (failure,) = rc.audit(port, profile="quick").failures
    assert failure.counterexample.sample.X.size <= 4
    assert "the reference R:mad gave" in failure.counterexample.message


def test_an_r_user_goes_from_a_gate_to_a_baseline_and_a_script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fit.R").write_text("fit <- function(x) mean(x, trim = 0.1)")
    words = ["--r", 'source("fit.R"); fit']

    def run(*arguments):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    (tmp_path / "pyproject.toml").write_text('[tool.robustcheck]\nprofile = "quick"')
    run("init", *words, "--task", "mean", "--claim", "breakdown:0.25")
    done = command("baseline", "--reason", "it trims 10%", cwd=tmp_path)
    assert "breakdown: violation on ordinary data (it trims 10%)" in done.stdout, done.stderr
    case = min(tmp_path.glob("properties/cases/*.json"))
    (tmp_path / "fault.R").write_text(run("script", str(case), *words))
    assert subprocess.run(["Rscript", "fault.R"], capture_output=True).returncode == 1
    (tmp_path / "fit.R").write_text("fit <- function(x) mean(x, trim = 0.25)")
    assert subprocess.run(["Rscript", "fault.R"], capture_output=True).returncode == 0
    run("replay", str(case), *words)
