"""A program that was written against a release keeps working, and its counterexamples open."""

import json

import pytest

import robustcheck as rc
from robustcheck._formats.counterexample import to_json
from tests.reference import DATA
from tests.surface import surface

RELEASED = json.loads((DATA / "surface-8431a76.json").read_text())
EXAMPLES = sorted((DATA / "counterexamples-v1").glob("*.json"))


@pytest.fixture(scope="module")
def today():
    return surface()


def test_the_released_surface_is_kept(today):
    for part in ("pytest flags", "checks", "pytest ids"):
        assert set(RELEASED[part]) <= set(today[part])
    for command, flags in RELEASED["commands"].items():
        assert set(flags) <= set(today["commands"][command]), command
    for name, released in RELEASED["names"].items():
        now = today["names"][name]
        assert all(parameter in now for parameter in released), name
        positional = [each for each in released if each[1].startswith("POSITIONAL")]
        assert now[: len(positional)] == positional, name
        added = [each for each in now if each not in released]
        assert all(default is not None or "VAR" in kind for _, kind, default in added), name


def test_every_released_check_that_can_fail_has_a_counterexample():
    stored = {json.loads(path.read_text())["check"] for path in EXAMPLES}
    assert stored == set(RELEASED["checks"]) - {"transfer-ratio", "optimality-ratio"}


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_a_released_counterexample_opens_whole(path):
    written = json.loads(json.dumps(to_json(rc.Counterexample.load(path))))
    stored = json.loads(path.read_text())
    # A claim may have gained settings.
    assert (stored.pop("claim") or {}).items() <= (written["claim"] or {}).items()
    assert stored.items() <= written.items()
