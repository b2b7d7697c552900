"""Counterexamples and baselines: old files open, and damaged ones get a clear refusal."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import robustcheck as rc
from robustcheck import _files
from robustcheck._claims.catalog import plan
from robustcheck._engine.options import Options
from robustcheck._engine.record import record
from robustcheck._formats.baseline import read_baseline, write_baseline
from robustcheck._formats.counterexample import to_json
from robustcheck._tasks.base import TASKS
from robustcheck._tasks.degeneracy import is_degenerate
from tests.reference import DATA
from tests.running import fails, results

STORED = DATA / "counterexample-v1.json"
MEAN = rc.Subject(lambda X: X.mean(axis=0), task="mean")


def test_version_1_of_each_format_opens_whole(tmp_path):
    example = rc.Counterexample.load(STORED)
    assert (
        json.loads(STORED.read_text()).items() <= json.loads(json.dumps(to_json(example))).items()
    )
    assert rc.replay(STORED, MEAN).verdict == "failed"
    assert rc.replay(example, rc.Subject(rc.estimators.median, task="mean")).verdict == "passed"
    (entry,) = read_baseline(DATA / "baseline-v1.toml")
    assert (entry.check, entry.input, entry.example) == ("breakdown", "ordinary", example)


@pytest.mark.parametrize(
    ("claim", "check"),
    [
        (rc.Breakdown(lambda rows, dim: rows // 3), "breakdown"),
        (rc.RobustERM(norms=[1, np.inf]), "robust-erm-optimal"),
        (rc.DimensionFree(0.2, constant=lambda e: 5 + e), "dimension-free"),
        (rc.KappaRobust(lambda rows, outliers: rows), "kappa-robust"),
        (rc.TransportRobust(lambda e: 0.5 + e), "transport-robust"),
        (
            rc.TrainTestRobust(
                factor=1, slack=0, samples=9, populations=[rc.populations.FiniteMean([0, 1])]
            ),
            "train-test-robust",
        ),
    ],
)
def test_a_file_holds_the_numbers_of_its_claim(claim, check, tmp_path):
    (result,) = fails(replace(MEAN, claims=[claim]), check, [0])
    path = result.counterexample.save(tmp_path / "new" / "case.json")
    assert [each.name for each in path.parent.iterdir()] == ["case.json"]
    assert "<function" not in path.read_text()
    assert rc.Counterexample.load(path).sample == result.counterexample.sample
    assert rc.replay(path, MEAN).verdict == "failed"


def test_a_replay_respects_the_domain_and_the_task():
    result = rc.replay(STORED, replace(MEAN, domain=rc.Domain(min_rows=100)))
    assert (result.verdict, result.ok) == ("not-applicable", False)
    with pytest.raises(rc.InvalidArgument, match="task='mean'"):
        rc.replay(STORED, rc.Subject(lambda X, y: X[0], task="regression"))


JSON_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | st.just(10**400),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=5,
)


def places(document, path=()):
    yield path
    children = (
        document.items()
        if isinstance(document, dict)
        else enumerate(document)
        if isinstance(document, list)
        else ()
    )
    for key, child in children:
        yield from places(child, (*path, key))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.copy(STORED, folder)
    return folder


def reads_or_refuses(read, path):
    try:
        read(path)
    except rc.InvalidArgument as error:
        message = str(error)
    else:
        return
    assert path.name in message
    assert len(message) < 1000


@settings(max_examples=400)
@given(st.data(), JSON_VALUES, st.booleans())
def test_any_damage_to_a_counterexample_is_read_or_refused(folder, data, value, delete):
    document = parent = json.loads(STORED.read_text())
    *steps, last = data.draw(st.sampled_from(list(places(document))[1:]))
    for step in steps:
        parent = parent[step]
    if delete:
        del parent[last]
    else:
        parent[last] = value
    (folder / "damaged.json").write_text(json.dumps(document))
    reads_or_refuses(rc.Counterexample.load, folder / "damaged.json")


@settings(max_examples=200)
@given(st.data(), st.binary(max_size=4) | st.sampled_from([b"[[known]]\n", b"=1\n", b"[", b'"']))
@pytest.mark.parametrize(
    ("name", "read"), [(STORED.name, rc.Counterexample.load), ("baseline-v1.toml", read_baseline)]
)
def test_any_cut_or_splice_is_read_or_refused(folder, name, read, data, noise):
    whole = (DATA / name).read_bytes()
    start = data.draw(st.integers(0, len(whole)))
    end = data.draw(st.sampled_from([start, start + 1, start + 20, len(whole)]))
    (folder / "spliced").write_bytes(whole[:start] + noise + whole[end:])
    reads_or_refuses(read, folder / "spliced")


@pytest.mark.parametrize(
    ("read", "content", "words"),
    [
        (rc.Counterexample.load, "[" * 200_000, "damaged"),
        (read_baseline, "known = " + "[" * 200_000, "damaged"),
        (
            rc.Counterexample.load,
            STORED.read_text().replace('"version": 1', '"version": 3'),
            "upgrade",
        ),
        (
            rc.Counterexample.load,
            STORED.read_text().replace('"replaced": [', '"replaced": [], "x": ['),
            "further from the clean",
        ),
        (rc.Counterexample.load, (DATA / "report-v1.json").read_text(), "not a counterexample"),
        (
            read_baseline,
            (DATA / "baseline-v1.toml").read_text().replace("reason", "reasn"),
            "Did you mean",
        ),
    ],
    ids=range(6),
)
def test_refusals_name_the_cause(folder, read, content, words):
    (folder / "file").write_text(content)
    with pytest.raises(rc.InvalidArgument, match=words):
        read(folder / "file")


@pytest.mark.parametrize("read", [rc.Counterexample.load, read_baseline])
def test_an_oversized_file_is_refused_unread(tmp_path, read):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(_files.MAX_JSON_BYTES + 1)
    with pytest.raises(rc.InvalidArgument, match="the limit is"):
        read(tmp_path / "huge")


@given(st.text(min_size=1).filter(str.strip))
def test_any_name_or_reason_stays_text_in_a_baseline(folder, text):
    (entry,) = read_baseline(DATA / "baseline-v1.toml")
    entry = replace(entry, subject=text, reason=text, case=folder / STORED.name)
    write_baseline(folder / "written.toml", [entry])
    assert read_baseline(folder / "written.toml") == (entry,)


def fragile(on_ties=None, otherwise=None):
    def fit(X):
        problem = on_ties if is_degenerate(rc.Sample(X), TASKS["mean"]) else otherwise
        if problem:
            raise problem
        return X.mean(axis=0)

    return rc.Subject(fit, task="mean", name="fragile")


def test_a_known_failure_hides_only_its_own_kind_on_its_own_family(tmp_path):
    first = fragile(on_ties=KeyError)
    known = record(
        plan(first)[:1], Options(profile="quick"), tmp_path, "ties", lambda entries: None
    )
    assert [(entry.input, entry.kind) for entry in known] == [("degenerate", "KeyError")]

    def contract(subject, seeds=(0,)):
        return results(subject, "contract", seeds, "quick", known=known)

    for result in contract(first, range(3)):
        assert (result.verdict, result.ok, len(result.known)) == ("failed", True, 1)
    for worse in (fragile(KeyError, KeyError), fragile(IndexError)):
        (result,) = contract(worse)
        assert not result.ok
    (result,) = contract(fragile())
    assert (result.verdict, result.fixed) == ("passed", ("KeyError on degenerate data (ties)",))


def test_a_committed_counterexample_is_a_regression_test(tmp_path):
    example = rc.Counterexample.load(STORED)

    def fit(X):  # wrong on the stored clean rows alone, which no search would find
        stored = X.shape == example.clean.X.shape and (X != example.clean.X).sum() <= 1
        return X.mean(axis=0) if stored else np.median(X, axis=0)

    subject = rc.Subject(fit, task="mean", claims=[example.claim], name=example.subject)
    assert results(subject, "breakdown", [0], "quick")[0].verdict == "passed"
    example.save(tmp_path / "breakdown-issue-12.json")
    assert results(subject, "breakdown", [0], "quick", stores=(tmp_path,))[0].verdict == "failed"
