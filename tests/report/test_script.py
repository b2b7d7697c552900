"""A failure's script holds its data exactly, rebuilds its estimator, and stands alone."""

import re
import runpy
import subprocess
import sys

import numpy as np
import pytest

import robustcheck as rc
from robustcheck._cases.case import Case
from robustcheck._report.script.writer import script
from robustcheck._tasks.base import TASKS
from tests.scripts import imported


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Return a function that writes a module into an empty project, and names a target in it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    name = re.sub(r"\W", "_", tmp_path.name)

    def write(source):
        (tmp_path / f"{name}.py").write_text(source)
        return name

    yield write
    sys.modules.pop(name, None)


def run_alone(text, tmp_path):
    """Run a script from another folder, in a process where importing robustcheck fails."""
    folder = tmp_path / "elsewhere"
    folder.mkdir(exist_ok=True)
    (folder / "robustcheck.py").write_text("raise SystemExit(99)")
    (folder / "report.py").write_text(text, encoding="utf-8")
    return subprocess.run(
        [sys.executable, "-B", folder / "report.py"], capture_output=True, text=True, timeout=60
    )


ROWS = rc.Sample([0.1, 1 / 3, -2e-300, 7e22, 5.0])


def breach(kind, *, task="mean", sample=ROWS, **fields):
    known = {
        "check": "contract",
        "subject": "fit",
        "claim": None,
        "kind": kind,
        "message": kind,
        "_case": Case(task=TASKS[task], clean=sample, sample=sample),
        "_found_at": sample.X.shape,
        "_settings": {"intercept": None, "precision": "float64", "timeout": 0.3, "success": None},
    }
    return rc.Counterexample(**known | fields)


@pytest.mark.parametrize(
    ("kind", "line"),
    [
        ("ZeroDivisionError", "1 / 0"),
        ("SystemExit", "raise SystemExit(0)"),
        ("bad answer", "return None"),
        ("bad answer", "return [1.0, 2.0]"),
        ("changed input", "X.sort(axis=0)"),
        ("hang", "time.sleep(30)"),
        ("crash", "os._exit(0)"),
    ],
)
def test_a_broken_contract_ends_the_script_with_1(kind, line, project, tmp_path):
    source = "import os, time\ndef fit(X):\n    {}\n    return X[0]\n"
    text = script(breach(kind), f"{project(source.format(line))}:fit", {})
    assert run_alone(text, tmp_path).returncode == 1
    project(source.format("pass"))
    assert run_alone(text, tmp_path).returncode == 0


def test_refusing_degenerate_data_counts_as_a_fix(project, tmp_path):
    target = project("def fit(X):\n    raise ValueError('no spread')\n") + ":fit"
    flat = breach("ZeroDivisionError", sample=rc.Sample([1.0] * 4))
    assert run_alone(script(flat, target, {}), tmp_path).returncode == 0
    assert run_alone(script(breach("ValueError"), target, {}), tmp_path).returncode == 1


def test_the_data_is_held_bit_for_bit(project, tmp_path):
    target = project("def fit(X):\n    print(X.shape, X.tobytes().hex())\n") + ":fit"
    for shape in [(90, 1), (7, 3)]:
        X = (
            np.random.default_rng(0).normal(size=shape)
            * 10.0 ** np.linspace(-150, 150, shape[0])[:, None]
        )
        done = run_alone(script(breach("bad answer", sample=rc.Sample(X)), target, {}), tmp_path)
        assert f"{shape} {X.tobytes().hex()}" in done.stdout


@pytest.mark.parametrize(
    "words", ["\"'\"\"\"'''\\", "a\nprint('ran')\r\x0c\u2028#", "coding: utf-7 \0 {X} é \ud800"]
)
def test_names_messages_and_parameters_stay_text(words, project, tmp_path):
    target = project("def fit(X, **told):\n    print(ascii(told))\n    return X[0]\n") + ":fit"
    text = script(breach("bad answer", subject=words, message=words), target, {words: words})
    done = run_alone(text, tmp_path)
    assert done.returncode == 0
    assert done.stdout.splitlines()[:-1] == [ascii({words: words})]


DECLARATIONS = """\
import functools
import numpy as np
import scipy.stats
import robustcheck as rc
from robustcheck.estimators import spectral_filter

CUT = 0.25

def helper(X):
    return scipy.stats.trim_mean(X, CUT)

def shifted(by):
    return lambda X: print("fit", helper(X)[0] + by)

class Middle:
    def __init__(self, by=0):
        self.by = by

    def fit(self, X):
        print("fit", np.median(X) + self.by)

first, second = rc.Subject(lambda X: 0, task="mean"), rc.Subject(shifted(1), task="mean")
method = rc.Subject(Middle(by=2), task="mean")
ours = rc.Subject(lambda X: spectral_filter(X, outliers=1), task="mean")
"""


@pytest.mark.parametrize(("name", "value"), [("second", 3), ("method", 4)])
def test_a_subject_beside_our_import_is_copied(name, value, project, capsys, tmp_path):
    example = breach("bad answer", sample=rc.Sample([0.0, 1, 2, 3, 50]))
    text = script(example, f"{project(DECLARATIONS)}:{name}", {})
    assert imported(text) <= {"numpy", "random", "scipy", "sys"}
    assert f"fit {value}.0" in run_alone(text, tmp_path).stdout


def test_an_estimator_that_needs_us_leaves_one_line_to_fill_in(project, tmp_path):
    text = script(breach("bad answer"), f"{project(DECLARATIONS)}:ours", {})
    (gap,) = [line for line in text.splitlines() if "FILL IN" in line]
    assert "Fill in the estimator" in run_alone(text, tmp_path).stderr
    assert run_alone(text.replace(gap, "    estimator = np.median"), tmp_path).returncode == 0


LIBRARIES = """\
import functools
import numpy as np
import robustcheck as rc
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression, RANSACRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

def of(fit):
    return rc.Subject(fit, task="regression")

plain = of(Ridge(alpha=0.0))
nested = of(RANSACRegressor(LinearRegression(), min_samples=3))
pipeline = of(make_pipeline(StandardScaler(), LinearRegression()))
model_class = of(functools.partial(sm.RLM, M=sm.robust.norms.HuberT(t=2.0), maxiter=9))
results = of(lambda X, y: sm.OLS(y, sm.add_constant(X)).fit())
"""


@pytest.mark.parametrize("name", ["plain", "nested", "pipeline", "model_class", "results"])
def test_library_estimators_are_rebuilt_and_read(name, project, tmp_path):
    pytest.importorskip("sklearn")
    pytest.importorskip("statsmodels")
    X = np.random.default_rng(0).normal(size=(9, 2))
    example = breach("bad answer", task="regression", sample=rc.Sample(X, X @ [2, -3] + 5))
    path = tmp_path / "report.py"
    path.write_text(script(example, f"{project(LIBRARIES)}:{name}", {}))
    assert "robustcheck" not in imported(path.read_text())
    coef, intercept = runpy.run_path(str(path))["fit_once"](X, example.sample.y, seed=0)
    assert [*coef, intercept] == pytest.approx([2, -3, 5])


def test_statistical_evidence_is_called_so():
    assert "statistical" in script(breach("hang", evidence="statistical"), "numpy:median", {})
    assert "statistical" not in script(breach("hang"), "numpy:median", {})


@pytest.mark.parametrize(
    ("example", "words"),
    [
        (breach("hang", _private=True), "private"),
        (breach("violation", check="factor-transfer"), "no fault of an estimator"),
        (breach("violation", check="breakdown"), "damaged"),
    ],
)
def test_what_no_script_can_show_is_refused(example, words):
    with pytest.raises(rc.InvalidArgument, match=words):
        script(example, "numpy:median", {})
