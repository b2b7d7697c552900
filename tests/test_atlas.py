"""The atlas's page, its verdicts, its findings and their tests agree."""

import re

import pytest

from examples.atlas import page
from tests.pages import ROOT
from tests.scripts import imported


def test_the_page_is_the_generated_one():
    assert page.PAGE.read_text("utf-8") == page.markdown()


def test_the_findings_are_just_the_checks_that_do_not_pass():
    assert list(page.discrepancies()) == []


def test_a_failure_with_no_finding_and_a_finding_with_no_failure_are_named(monkeypatch):
    failed = {"iqr": {"checks": [{"check": "missing", "verdict": "failed"}]}}
    monkeypatch.setattr(page, "stored", lambda library: failed)
    found = list(page.discrepancies())
    assert "iqr:missing does not pass, but has no finding in notes/scipy.toml." in found
    assert "RLM:breakdown does not fail, but has a finding in notes/statsmodels.toml." in found


@pytest.mark.parametrize("library", page.libraries())
def test_each_finding_is_confirmed_without_robustcheck(library):
    text = (ROOT / "tests" / "field" / f"test_{library}.py").read_text("utf-8")
    assert "robustcheck" not in imported(text)
    findings = {each["name"] for each in page.notes(library)["findings"]}
    assert findings <= set(re.findall(r"^def test_(\w+)", text, re.MULTILINE))
