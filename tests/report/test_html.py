import base64
import importlib.util
import warnings
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

import robustcheck as rc
from robustcheck._arguments import InvalidArgument
from robustcheck._cases.case import Case
from robustcheck._report.html import fragment, page
from robustcheck._tasks.base import TASKS

HOSTILE = '</pre></title><script>alert("x")</script>$\\nope{$ {{ 7 * 7 }}'


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.words = [], []
        self.feed(source)
        self.text = " ".join(self.words)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.words.append(data)

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]

    @property
    def pictures(self):
        start = "data:image/svg+xml;base64,"
        sources = [image["src"].removeprefix(start) for image in self.all("img")]
        return [ElementTree.fromstring(base64.b64decode(each, validate=True)) for each in sources]


def noisy_mean(X):
    warnings.warn(HOSTILE, stacklevel=1)
    return X.mean(axis=0)


@pytest.fixture(scope="module")
def report():
    subject = rc.Subject(
        noisy_mean,
        task="mean",
        claims=[rc.Breakdown(0.1)],
        name=HOSTILE,
        domain=rc.Domain(max_rows=20, max_dim=2),
    )
    return rc.audit(subject, profile="quick", survey=True)


def with_example(report, **changes):
    (failure,) = report.failures
    example = replace(failure.counterexample, **changes)
    return replace(report, results=(replace(failure, counterexample=example),), survey=None)


def test_the_page_stands_alone_and_keeps_what_users_wrote_as_text(report):
    parsed = Page(page([report, replace(report, subject="second\x1b")]))
    assert not {"script", "link", "iframe", "object", "a"} & {tag for tag, _ in parsed.tags}
    assert HOSTILE in parsed.words
    assert f"the estimator warned: UserWarning: {HOSTILE}" in parsed.words
    assert "second\\x1b" in parsed.words
    assert "Comparison" in parsed.words
    assert len(parsed.pictures) == 2 + len(report.survey.tables)
    assert not any("alert" in "".join(picture.itertext()) for picture in parsed.pictures)
    assert report.survey.declaration in [word.strip() for word in parsed.words]


def test_a_counterexample_has_its_changed_rows_marked(report):
    example = report.failures[0].counterexample
    parsed = Page(page([with_example(report, warnings=())]))
    changed = example.sample.X != example.clean.X
    assert (
        sum(row.get("class") == "changed" for row in parsed.all("tr")) == changed.any(1).sum() > 0
    )
    assert {f"{value:.10g}" for value in example.sample.X.flat} <= set(parsed.words)
    assert {f"was {value:.10g}" for value in example.clean.X[changed]} <= set(parsed.words)
    assert "the estimator did not warn" in parsed.words
    assert "Comparison" not in parsed.words


def test_private_data_has_neither_table_nor_picture(report):
    parsed = Page(page([with_example(report, _private=True)]))
    assert not parsed.all("img")
    assert f"{np.abs(report.failures[0].counterexample.sample.X).max():.10g}" not in parsed.text
    assert "private" in parsed.text


@pytest.mark.parametrize(
    ("task", "rows", "dim", "far"),
    [
        ("regression", 5000, 30, 2.0**900),
        ("classification", 12, 1, 3),
        ("classification", 12, 3, 1e12),
        ("covariance", 1, 2, 0),
    ],
)
def test_any_case_gives_a_small_page(report, task, rows, dim, far):
    X = np.random.default_rng(0).normal(size=(rows, dim))
    y = None if task == "covariance" else np.sign(X[:, 0])
    moved = X.copy()
    moved[-1] += far
    case = Case(task=TASKS[task], clean=rc.Sample(X, y), sample=rc.Sample(moved, y))
    with warnings.catch_warnings(action="error"):
        source = page([with_example(report, _case=case)])
    parsed = Page(source)
    assert len(source) < 500_000
    assert len(parsed.pictures) == 1
    assert sum(row.get("class") == "changed" for row in parsed.all("tr")) == bool(far)
    assert ("part of the data" in parsed.text) == (rows > 40)


def test_a_notebook_gets_a_fragment_that_leaves_its_own_style_alone(report):
    small = with_example(report)
    with matplotlib.rc_context({"text.usetex": True, "font.size": 40}):
        source = small._repr_html_()
        assert matplotlib.rcParams["font.size"] == 40
    assert source == fragment(small)
    assert not Page(source).all("body")
    rules = source.partition("<style>")[2].partition("</style>")[0].strip().splitlines()
    selectors = [each for rule in rules for each in rule.partition("{")[0].split(",")]
    assert all(each.split()[0] in (".robustcheck", "@media") for each in selectors)


def test_without_the_extra_the_page_says_how_to_get_it(report, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InvalidArgument, match=r'pip install "\.\[report\]"'):
        page([report])
    assert fragment(report) is None
