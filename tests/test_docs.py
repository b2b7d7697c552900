"""The docs run, and say what the code does."""

import functools
import re
import shutil

import pytest

import robustcheck as rc
from robustcheck._report import statements
from robustcheck._subjects.claim import CHECKS, CLAIMS
from tests.subjects.test_program_examples import require

from .pages import ROOT, blocks, run_page

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


# tests/installed runs the tutorial, with nothing installed but the wheel.
@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p) and p.name != "tutorial.md"], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path):
    if page.name in ("programs.md", "vectors.md"):
        require("Rscript")
        require("node")
    if page.name == "ci.md":
        pytest.importorskip("distributed")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    run_page(page, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / link).exists(), link


def test_the_workflow_needs_nothing_that_a_fork_lacks():
    (workflow,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text("utf-8"), re.S)
    assert not re.search(r"\b(vars|secrets)\.", workflow)


def test_the_statement_map_is_the_generated_one():
    assert (ROOT / "docs/statements.md").read_text("utf-8") == statements.as_markdown()
    assert all(check in statements.as_text() for check in CHECKS)


def test_the_statement_map_is_complete_and_names_real_things():
    paper, slides = (source["statements"] for source in statements.sources())
    named = re.sub(r"(Figure|Equations) [\d, ]+", "", " ".join(each["name"] for each in paper))
    assert sorted(map(int, re.findall(r"\d+", named))) == list(range(1, 34))
    for each in paper + slides:
        assert each.keys() & {"checks", "tests", "reason"}
        assert set(each.get("checks", [])) <= set(CHECKS)
        for name in each.get("functions", []):
            assert callable(functools.reduce(getattr, name.split("."), rc))
        for file, _, test in (name.partition("::") for name in each.get("tests", [])):
            assert f"def {test or 'test_'}" in (ROOT / "tests" / file).read_text("utf-8")


def test_every_public_name_and_claim_is_documented():
    api = (ROOT / "docs/api.md").read_text("utf-8")
    mapped = api + (ROOT / "docs/statements.md").read_text("utf-8")
    for name in rc.__all__:
        assert getattr(rc, name) is not None
        assert re.search(rf"`(rc\.)?{name}\b", api), name
    for module in (rc.bounds, rc.estimators, rc.populations, rc.strategies):
        for name in module.__all__:
            assert re.search(rf"[`.]{name}\b", mapped), name
    claims = (ROOT / "docs/claims.md").read_text("utf-8")
    for claim in CLAIMS.values():
        assert claim.__name__ not in rc.__all__ or f"`{claim.__name__}(" in claims
