"""What a failure shows, what private mode hides, and what a long run says first."""

import functools
import io
import json
import re
import sys
import types
import warnings

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import robustcheck as rc
from robustcheck._cli import main
from robustcheck._engine import forecast
from robustcheck._report import as_json
from tests.running import invoke, python

SMALL = rc.Domain(max_rows=12, max_dim=1)
SECRET = 7654321 + np.random.default_rng(0).normal(size=(24, 2))


def mean(X):
    return X.mean(axis=0)


def audit(fit, *claims, domain=SMALL, name=None, **options):
    subject = rc.Subject(fit, task="mean", claims=claims, domain=domain, name=name, success=1)
    return rc.audit(subject, profile="quick", **{"survey": False} | options)


def test_the_keywords_that_the_fit_was_given_and_no_others():
    shown = str(audit(lambda X, outliers: mean(X), rc.Breakdown(0.3)))
    replaced = re.search(r"(\d+) replaced", shown)[1]
    assert f"  keywords  outliers={replaced}\n" in shown
    assert "radius" not in str(audit(lambda X: 1 / 0))


def test_the_replaced_row_of_a_long_and_wide_table():
    domain = rc.Domain(min_rows=100, max_rows=110, min_dim=8, max_dim=8)
    report = audit(mean, rc.Breakdown(0.01), domain=domain)
    case = report.results[1].counterexample._case
    (row,) = case.replaced
    (line,) = (line for line in str(report).splitlines() if "<- was" in line)
    assert line.split()[0] == str(row)
    assert f"{max(case.sample.X[row], key=abs):.10g}" in line
    assert "more rows and 5 more columns" in str(report)


def test_the_frame_and_the_version_of_the_library_under_test(tmp_path, monkeypatch):
    (tmp_path / "shaky.py").write_text(
        "import numpy as np\n__version__ = '3.1'\n"
        "def fit(X):\n    return np.linalg.inv(0 * X.T @ X)"
    )
    monkeypatch.syspath_prepend(tmp_path)
    import shaky

    shown = " ".join(str(audit(lambda X: shaky.fit(X))).split())
    del sys.modules["shaky"]
    assert "(at shaky.py:4)" in shown
    assert f"versions shaky 3.1, numpy {np.__version__}, Python 3." in shown


def test_one_exception_masks_no_claim():
    def fit(X):
        return mean(X) if len(X) % 2 else 1 / 0

    report = audit(fit, rc.Breakdown(0.3), rc.Invariant("order"))
    kinds = [result.counterexample.kind for result in report.results[:3]]
    assert kinds == ["ZeroDivisionError", "violation", "ZeroDivisionError"]
    assert "the claim held on the" in report.results[2].note


def test_a_lambda_is_shown_as_it_was_written():
    claim = rc.Breakdown(lambda n, d: n // 3)  # inside an assert, pytest 8.0 erases its position
    assert "Breakdown(lambda n, d: n // 3)" in str(audit(mean, claim))


def test_a_subclass_of_a_claim_is_checked_saved_and_replayed(tmp_path):
    class Ours(rc.Resilient):
        pass

    failed = next(each for each in audit(mean, Ours(0.2)).results if each.check == "resilient")
    path = failed.counterexample.save(tmp_path / "case.json")
    assert rc.replay(path, rc.Subject(mean, task="mean")).verdict == "failed"


def test_a_name_that_the_terminal_cannot_show_costs_no_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    subject = rc.Subject(lambda X: None, task="mean", name="中央値")
    monkeypatch.setitem(sys.modules, "shelf", types.SimpleNamespace(subject=subject))
    monkeypatch.setattr(sys, "path", list(sys.path))
    words = ["audit", "shelf:subject", "--no-survey"]
    run = CliRunner(charset="cp1252").invoke(main, words, catch_exceptions=False)
    assert r"FAILED  contract  \u4e2d\u592e\u5024" in run.stdout
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert r"\u4e2d" in str(rc.audit(subject, survey=False))


@settings(max_examples=2)
@given(st.integers(0, 9))
def test_an_audit_inside_a_property_test(seed):
    assert not audit(mean, rc.Breakdown(0.3), seed=seed).ok


def test_an_audit_owes_nothing_to_hypothesis_and_leaves_no_file(tmp_path):
    program = (
        "import sys, warnings, numpy as np, robustcheck as rc\n"
        "sys.modules['hypothesis'] = None\n"
        "warnings.simplefilter('error')\n"
        "domain = rc.Domain(max_rows=12, max_dim=1)\n"
        "fit = lambda X: np.median(X, axis=0)\n"
        "it = rc.Subject(fit, task='mean', claims=[rc.Breakdown(0.3)], domain=domain)\n"
        "assert rc.audit(it, profile='quick').ok"
    )
    run = python("-c", program, cwd=tmp_path)
    assert (run.returncode, run.stderr) == (0, "")
    assert not list(tmp_path.iterdir())


def raises(X):
    raise KeyError(X[0, 0])


def refuses(X):
    raise ValueError(X[0, 0])


def warns(X):
    warnings.warn(str(X), stacklevel=1)
    return mean(X)


@pytest.mark.parametrize(
    ("fit", "claim"),
    [
        (raises, rc.Breakdown(0.3)),
        (refuses, rc.Breakdown(0.3)),
        (warns, rc.Breakdown(0.3)),
        (str, rc.Breakdown(0.3)),
        (functools.partial(np.max, axis=0), rc.Resilient(0.1)),
        (lambda X: X[0], rc.Invariant("order")),
        (lambda X: X[0], rc.Minimizes(lambda sample, model: np.sum((sample.X - model) ** 2))),
    ],
)
def test_private_reports_quote_no_value(fit, claim):
    def quoted(private):
        report = audit(fit, claim, domain=rc.Domain(), data=SECRET, private=private)
        assert not report.ok
        shown = [str(report), repr(report), json.dumps(as_json.report(report))]
        return re.findall(r".{0,40}(?:7\.?654|7,654).{0,20}", " ".join(shown))

    assert quoted(private=False)
    assert not quoted(private=True)


def test_private_errors_quote_no_cell_and_no_name_of_a_row():
    frame = pd.DataFrame({"a": [1.0, 2, 3], "b": [1, "secret", 3]}, ["x", "secret row", "z"])
    with pytest.raises(rc.InvalidArgument, match="secret"):
        audit(mean, data=frame)
    with pytest.raises(rc.InvalidArgument) as refusal:
        audit(mean, data=frame, private=True)
    assert "secret" not in str(refusal.getrepr(style="native"))


def test_private_errors_quote_nothing_that_a_claim_raised():
    def objective(model, sample):
        raise KeyError(f"ward {sample.X[0, 0]}")

    with pytest.raises(rc.InvalidArgument) as refusal:
        audit(mean, rc.Minimizes(objective), domain=rc.Domain(), data=SECRET, private=True)
    assert not re.search("ward|7654", str(refusal.value))
    assert refusal.value.__cause__ is refusal.value.__context__ is None


@pytest.mark.parametrize("label", ["price", "0"])
def test_a_private_file_with_no_header_is_not_quoted(label, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("rows.csv", SECRET, delimiter=",", fmt="%.3f")
    words = ("--data=rows.csv", f"--label={label}", "--no-survey", "--private", "--profile=quick")
    run = invoke("audit", "numpy:dot", "--task=regression", *words, "--html=page.html")
    assert run.exit_code in (1, 2)
    written = [path.read_text() for path in tmp_path.rglob("*.*") if path.name != "rows.csv"]
    assert not re.search(r"7\.?65432", run.output + "".join(written))


@pytest.mark.parametrize(
    ("pace", "limit", "estimate"),
    [(2, None, "27 minutes"), (2, 60, "60 seconds"), (2, 20, None), (0.01, None, None)],
)
def test_the_estimate_comes_once_after_the_first_fits(pace, limit, estimate, monkeypatch):
    said, clock = [], types.SimpleNamespace(monotonic=lambda: 100 + pace * fits)
    monkeypatch.setattr(forecast, "time", clock)
    watch = forecast.Forecast("it", lambda: 800, "hurry", limit, lambda s: said.append((fits, s)))
    for fits in range(1, 800):
        watch(fits)
    line = f"it takes 2 s a fit, so this may take about {estimate}. To shorten it, hurry."
    assert said == ([(4, f"robustcheck estimate: {line}")] if estimate else [])


def test_the_estimate_reaches_a_pipe_and_counts_about_the_fits_that_are_made(capsys, monkeypatch):
    plans, ask = [], forecast.Forecast._expected
    monkeypatch.setattr(forecast, "LONG_SECONDS", 0)
    monkeypatch.setattr(forecast, "_WATCH_SECONDS", 0)
    monkeypatch.setattr(
        forecast.Forecast, "_expected", lambda self: plans.append(self.planned()) or ask(self)
    )
    report = audit(functools.partial(np.median, axis=0), rc.Breakdown(0.3), domain=rc.Domain())
    out, err = capsys.readouterr()
    assert (out, err.count("robustcheck estimate"), err.count("time_limit=")) == ("", 1, 1)
    assert 0.5 < plans[0] / sum(result.fits for result in report.results) < 2
