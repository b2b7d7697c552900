"""Conformance vectors, against the public functions and against a port to JavaScript."""

import json
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

import robustcheck as rc
from robustcheck._cli.vectors import vectors
from robustcheck._files import read_versioned
from robustcheck._formats.vectors import VERSION
from tests.subjects.test_program_examples import EXAMPLES, require

STORED = Path(__file__).parents[1] / "data" / "vectors-v1.json"


def export(path, *options):
    result = CliRunner().invoke(vectors, [*options, str(path)], catch_exceptions=False)
    assert result.exit_code == 0
    return path


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return export(tmp_path_factory.mktemp("vectors") / "vectors.json")


def entries(path):
    return read_versioned(path, "vectors", VERSION)["vectors"]


def evaluate(vector):
    """Call the public function that a vector names. Most share no code with its maker."""
    readers = dict.fromkeys(("sample", "p", "q"), lambda value: rc.Sample(**value)) | {
        "ball": lambda value: rc.WInf(**value),
        "model": lambda value: tuple(value.values()) if "intercept" in value else value["coef"],
    }
    given = vector["input"]
    given = given | {key: read(given[key]) for key, read in readers.items() if key in given}
    value = getattr(rc, vector["function"])(**given)
    return (value, value) if isinstance(value, float) else (value.lower, value.upper)


def test_the_library_agrees_with_new_and_stored_vectors(file):
    for vector in entries(file) + entries(STORED):
        lower, upper = evaluate(vector)
        assert lower <= vector["upper"] + vector["tolerance"], vector["id"]
        assert upper >= vector["lower"] - vector["tolerance"], vector["id"]
        assert 0 <= vector["upper"] - vector["lower"] <= vector["tolerance"], vector["id"]


def test_every_function_has_varied_values(file):
    values = {}
    for vector in entries(file):
        values.setdefault(vector["function"], set()).add(vector["upper"])
    assert len(values) == 7
    assert min(map(len, values.values())) >= 4


def test_the_seed_decides_the_file(file, tmp_path):
    first, again, other = (
        export(tmp_path / f"{name}.json", "--count", "3", "--seed", seed)
        for name, seed in (("first", "0"), ("again", "0"), ("other", "1"))
    )
    assert first.read_bytes() == again.read_bytes()
    assert all(vector in entries(file) for vector in entries(first))
    assert not any(vector in entries(file) for vector in entries(other))


def test_the_file_is_standard_json(file):
    assert json.loads(file.read_text(), parse_constant=pytest.fail)["count"] == 54


@pytest.mark.parametrize("option", ["--count=0", "--count=2001", "--seed=-1"])
def test_wrong_usage_keeps_the_old_file(tmp_path, option):
    (tmp_path / "old").write_text("old")
    with pytest.raises(rc.InvalidArgument, match=option[2:]):
        export(tmp_path / "old", option)
    assert (tmp_path / "old").read_text() == "old"


def test_a_file_that_cannot_be_written_is_wrong_usage(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(rc.InvalidArgument, match="Cannot write"):
        export(tmp_path / "file" / "vectors.json", "--count=1")


def run_port(script, file):
    return subprocess.run([require("node"), script, file], capture_output=True, text=True)


def test_a_port_checks_itself(file):
    result = run_port(EXAMPLES / "check_vectors.mjs", file)
    assert (result.returncode, result.stdout) == (0, "54 of 54 vectors agree\n")


BUGS = {
    "a tie is no error": ("<= radius *", "< radius *"),
    "the label never moves": ("[...coef, 1]", "coef"),
    "one budget for both": ("size + 1", "size"),
    "the norm for its dual": ("norm === 1 ?", "norm === 2 ?"),
    "a box as a ball": ("x.length : 1", "1 : 1"),
    "no weights": ("dot(weights, losses) / sum(weights)", "sum(losses) / losses.length"),
    "no intercept": (" - intercept", ""),
    "float32": ("total + value", "Math.fround(total + value)"),
}


@pytest.mark.parametrize(("right", "wrong"), BUGS.values(), ids=BUGS)
def test_a_port_with_a_bug_is_caught(file, tmp_path, right, wrong):
    source = (EXAMPLES / "check_vectors.mjs").read_text()
    (tmp_path / "port.mjs").write_text(source.replace(right, wrong))
    result = run_port(tmp_path / "port.mjs", file)
    assert result.returncode == 1
    assert ", expected " in result.stdout
