"""What a new user does, outside the checkout and with nothing installed but the package."""

import os
import subprocess

import pytest

from ..pages import ROOT, run_page
from ..running import command, python, run_pytest


def test_the_tutorial(tmp_path):
    run_page(ROOT / "docs/tutorial.md", tmp_path)


def test_an_install_from_a_git_url(tmp_path, monkeypatch):
    if subprocess.run(["git", "-C", ROOT, "rev-parse", "HEAD"], check=False).returncode:
        pytest.skip("this is not a git checkout")
    site, project = tmp_path / "packages", tmp_path / "project"
    project.mkdir()
    words = ("install", "--no-deps", "--target", site, f"git+{ROOT.as_uri()}")
    assert (done := python("-m", "pip", *words, cwd=project)).returncode == 0, done.stderr
    assert not {"tests", "properties"} & set(os.listdir(site))
    monkeypatch.setenv("PYTHONPATH", str(site))
    (project / "test_gate.py").write_text(
        "import robustcheck as rc\n"
        f"assert rc.__file__.startswith({str(site)!r})\n"
        "median = rc.Subject(rc.estimators.median, task='mean', claims=[rc.Breakdown(0.4)])\n"
        "test_median = rc.gate(median)\n"
    )
    assert "6 passed" in run_pytest("--robustcheck-profile=quick", cwd=project).stdout
    words = ("numpy:mean", "--param", "axis=0", "--task", "mean", "--claim", "breakdown:0.1")
    assert "FAILED  breakdown" in command("audit", *words, "--profile", "quick", cwd=project).stdout
    assert "robust-erm-optimal" in command("checks", cwd=project).stdout
