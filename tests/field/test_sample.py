"""A sample of the atlas is audited again: its verdicts are the stored ones, on other seeds too."""

import contextlib
import importlib
import subprocess
import sys

import pytest

from examples.atlas import page
from examples.atlas.__main__ import installed, verdicts
from robustcheck._engine.worker.parent import Worker
from robustcheck._report.script.writer import script
from tests.inline import run_check

ROOT = page.HERE.parents[1]


def subject_of(library, name):
    return getattr(importlib.import_module(f"examples.atlas.{library}"), name)


@pytest.mark.parametrize(
    ("library", "name"),
    [
        ("astropy", "mad_std"),
        ("scipy", "winsorize__omit"),
        ("sklearn", "RobustScaler"),
        ("statsmodels", "mad"),
    ],
)
def test_the_stored_verdicts_are_todays(library, name):
    stored = page.stored(library)[name]
    assert installed(page.notes(library)) == stored["version"]
    assert list(verdicts(subject_of(library, name), name)) == stored["checks"]


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize(
    ("library", "name", "check", "verdict"),
    [
        ("sklearn", "HuberRegressor", "minimizes", "failed"),
        ("sklearn", "QuantileRegressor", "invariant", "failed"),
        ("sklearn", "RANSACRegressor", "invariant", "failed"),
        ("statsmodels", "RLM", "breakdown", "failed"),
        ("statsmodels", "RLM__converged", "breakdown", "passed"),
        ("scipy", "trim_mean", "breakdown", "passed"),
        ("scipy", "siegelslopes", "breakdown", "passed"),
    ],
)
def test_a_verdict_does_not_hang_on_the_seed(library, name, check, verdict, seed):
    subject = subject_of(library, name)
    with contextlib.closing(Worker(subject)) as worker:
        result = run_check(subject, check, worker=worker, seed=seed, profile=page.PROFILE)
    assert result.verdict == verdict


def test_a_bias_of_theil_sen_that_levels_off_is_no_breakdown():
    assert run_check(subject_of("sklearn", "TheilSenRegressor"), "breakdown").verdict == "passed"


def test_a_finding_replays_and_runs_as_a_script(tmp_path):
    subject, target = subject_of("statsmodels", "RLM"), "examples/atlas/statsmodels.py:RLM"
    with contextlib.closing(Worker(subject)) as worker:
        example = run_check(subject, "breakdown", worker=worker).counterexample
    saved, alone = example.save(tmp_path / "case.json"), tmp_path / "report.py"
    alone.write_text(script(example, target, {}))
    for words in (["-m", "robustcheck", "replay", saved, target], [alone]):
        done = subprocess.run([sys.executable, *words], cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 1
        assert "move in standard deviations" in done.stdout
