import ast
import contextlib
import functools
import json
import math
import os
import time
from collections import Counter
from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pytest
import scipy.stats
from sklearn.linear_model import HuberRegressor, RANSACRegressor

import robustcheck as rc
from robustcheck._attacks.attack import outlier_attacks
from robustcheck._engine.options import Options
from robustcheck._engine.worker.parent import Worker
from robustcheck._formats.subject_source import PLACEHOLDER, declaration
from robustcheck._losses.model import Model
from robustcheck._report.comparison_text import comparison
from robustcheck._report.survey_text import NO_CLAIM, survey_text
from robustcheck._survey.design import Design
from robustcheck._survey.measurements import Plan
from robustcheck._survey.results import UNBOUNDED, Gap, to_json
from robustcheck._survey.run import survey
from robustcheck.estimators import trimmed_mean
from tests.inline import InlineWorker

MEDIAN = functools.partial(np.median, axis=0)
USUAL = rc.Domain(max_rows=100, max_dim=2)
SUBJECTS = {
    "median": rc.Subject(MEDIAN, task="mean"),
    "fixed cut": rc.Subject(
        functools.partial(scipy.stats.trim_mean, proportiontocut=0.2), task="mean", domain=USUAL
    ),
    "told cut": rc.Subject(trimmed_mean, task="mean", domain=USUAL),
    "huber": rc.Subject(HuberRegressor(), task="regression", domain=USUAL),
}
SMALL = rc.Domain(max_rows=40, max_dim=2)
LONG_TAIL = Design(keep_outliers=True, declare=False)


def run(subject, *, deadline=None, design=None, worker=InlineWorker, **options):
    with contextlib.closing(worker(subject)) as worker:
        options = Options(profile="quick", **options)
        return survey(subject, worker, options, deadline=deadline, design=design)


@functools.cache
def surveyed(name):
    return run(SUBJECTS[name])


def values(found, key, role="subject"):
    (table,) = (table for table in found.tables if table.key == key)
    (line,) = (line for line in table.lines if line.role == role)
    return dict(zip(table.ticks, line.values, strict=True))


def point(key, options, subject=SUBJECTS["median"]):
    return next(m for m in Plan(subject, options).measurements() if m.key == key).points[0]


def median(case):
    return Model(MEDIAN(case.sample.X))


def pasted(source, **names):
    exec(source, names)
    return names["subject"]


@pytest.mark.parametrize(
    ("name", "claim"),
    [
        ("median", rc.Breakdown(0.49)),
        ("fixed cut", rc.Breakdown(0.2)),
        ("told cut", rc.Resilient(0.25, per_coordinate=True)),
        ("huber", rc.Invariant("order")),
    ],
)
@pytest.mark.usefixtures("inline")
def test_the_printed_declaration_passes_when_pasted(name, claim):
    text = survey_text(surveyed(name))
    subject = pasted(text[text.index("\nimport ") :])
    assert claim in subject.claims
    assert rc.audit(subject, profile="quick").ok
    assert NO_CLAIM in text
    assert max(map(len, text.splitlines())) <= 100


def test_breakdown_is_found_to_the_row():
    cut = values(surveyed("fixed cut"), "breakdown")
    assert cut["a far cluster"] == cut["one bad cell a row"] == 0.21
    assert 0.21 < cut["scattered rows"] <= 0.41  # they split between the two tails
    median = surveyed("median")
    assert set(values(median, "breakdown").values()) == {Gap.UNBROKEN}
    assert set(values(median, "breakdown", "naive").values()) == {0.01}
    assert set(values(median, "breakdown", "bound").values()) == {0.5}


def test_huber_withstands_labels_but_not_leverage():
    found = surveyed("huber")
    assert values(found, "breakdown")["leverage rows"] == 0.01
    assert 0.2 < values(found, "breakdown")["outlying labels"] < 0.45
    assert values(found, "label-bias")["10%"] < 0.5
    assert values(found, "bias")["10%"] > UNBOUNDED
    assert set(values(found, "breakdown", "reference").values()) == {Gap.UNBROKEN}
    assert values(found, "bias", "reference")["10%"] < 1


def test_the_median_meets_the_bound_in_one_column_and_loses_the_root_of_the_dimension():
    found, best = surveyed("median"), NormalDist().inv_cdf(0.6)
    assert values(found, "dimension", "bound")["1"] == pytest.approx(best)
    assert values(found, "dimension")["1"] == pytest.approx(best, rel=0.01)
    assert values(found, "dimension")["16"] > 2.5 * best
    assert values(found, "dimension", "reference")["16"] < 2 * best


def test_the_survey_tries_every_attack_and_the_climb():
    tried = set()

    def fit(case):
        tried.add(case.attack)
        return Model(MEDIAN(case.sample.X))

    broken, bias, *_ = Plan(SUBJECTS["median"], Options()).measurements()
    for point in (*broken.points, bias.points[bias.headline]):
        point.measure(fit)
    assert tried >= set(outlier_attacks("none", without=()))
    assert any(name.endswith("a climb") for name in tried)


def test_the_median_costs_half_pi_on_normal_data():
    cost = point("cost", Options(profile="thorough"))
    assert cost.measure(median).value == pytest.approx(math.pi / 2, rel=0.1)


@pytest.mark.parametrize(("key", "truth"), [("cost", math.pi / 2), ("efficiency", 2 / math.pi)])
def test_an_interval_holds_the_true_value_and_is_no_wider_than_it_need_be(key, truth):
    cells = [point(key, Options(profile="quick", seed=seed)).measure(median) for seed in range(20)]
    least, most = np.array([cell.interval for cell in cells]).T
    assert ((least < truth) & (truth < most)).sum() >= 17
    assert np.mean(most - least) < 6 * np.std([cell.value for cell in cells])


def test_the_sensitivity_curve_is_the_influence_function():
    found = surveyed("median")
    assert values(found, "sensitivity")["100"] == pytest.approx(math.sqrt(math.pi / 2), rel=0.03)
    for far, change in values(found, "sensitivity", "naive").items():
        assert change == pytest.approx(float(far))


def test_consistency_efficiency_and_the_nan_policy_are_drafted():
    claims = pasted(surveyed("median").declaration).claims
    assert {rc.Consistent(), rc.Missing("propagate")} <= set(claims)
    (efficient,) = (claim for claim in claims if isinstance(claim, rc.Efficient))
    assert 0.5 < efficient.efficiency < 2 / math.pi
    assert rc.Missing("raise") in pasted(surveyed("huber").declaration).claims


def test_a_mad_with_no_constant_is_shown_biased_and_not_declared_consistent():
    def mad(X):
        return np.nanmedian(abs(X - np.nanmedian(X)))

    found = run(rc.Subject(mad, task="scale", domain=rc.Domain(max_rows=500, max_dim=1)))
    (table,) = (table for table in found.tables if table.key == "consistency")
    least, most = table.lines[0].cells[0].interval
    assert least < NormalDist().inv_cdf(0.75) - 1 < most < -0.3
    assert "Consistent" not in found.declaration
    assert "rc.Missing('omit')" in found.declaration


def test_a_fit_that_is_slow_on_long_tables_is_never_given_the_longest():
    rows = []

    class Slow(InlineWorker):
        def _run(self, case):
            rows.append(case.sample.rows)
            return replace(super()._run(case), seconds=(case.sample.rows / 200) ** 2)

    subject = SUBJECTS["median"]
    found = survey(subject, Slow(subject), Options(profile="quick"), design=Design(declare=False))
    assert {*values(found, "consistency").values(), *values(found, "efficiency").values()} == {
        Gap.SLOW
    }
    assert 4000 not in rows


def test_theil_sen_breaks_at_its_textbook_share_of_labels():
    def fit(case):
        slope, intercept, *_ = scipy.stats.theilslopes(case.sample.y, case.sample.X[:, 0])
        return Model(np.array([slope]), intercept)

    subject = replace(SUBJECTS["huber"], domain=rc.Domain(max_dim=1))  # which only sets the shape
    cell = point("breakdown", Options(), subject).measure(fit)
    assert (cell.value, cell.attack) == (math.ceil(100 * (1 - 0.5**0.5)) / 100, "tilt")


@pytest.mark.usefixtures("inline")
def test_a_declaration_from_a_few_of_your_rows_passes_without_them():
    def fit(X):  # on 20 rows or fewer it is the median
        return MEDIAN(X) if len(X) <= 20 else scipy.stats.trim_mean(X, 0.2)

    data = np.random.default_rng(0).normal(size=(20, 2))
    subject = rc.Subject(fit, task="mean", domain=SMALL, memory=2, tensors="numpy")
    found = run(subject, data=rc.Sample(data))
    assert set(values(found, "breakdown").values()) == {Gap.UNBROKEN}
    copy = pasted(found.declaration, **{PLACEHOLDER: fit})
    assert rc.Breakdown(0.05) in copy.claims or rc.Breakdown(0.2) in copy.claims
    assert (copy.memory, copy.tensors) == (2, "numpy")
    assert rc.audit(copy, profile="quick").ok
    assert rc.audit(copy, profile="quick", data=data).ok


def test_the_median_has_its_known_symmetries():
    outcomes = {each.claim.changes[0]: each.outcome for each in surveyed("median").symmetries}
    held = {name for name, outcome in outcomes.items() if outcome == "holds"}
    assert held == {"shift", "scale", "order", "dtype", "refit"}
    assert outcomes["rotation"] == "fails"


@pytest.mark.parametrize(
    ("task", "fit"),
    [
        ("covariance", lambda X: (X.mean(axis=0), np.cov(X.T, bias=True))),
        (
            "classification",
            lambda X, y: (
                w := np.linalg.lstsq(X - X.mean(0), y, None)[0],
                y.mean() - X.mean(0) @ w,
            ),
        ),
    ],
)
def test_a_naive_subject_measures_as_the_naive_estimator_does(task, fit):
    found = run(rc.Subject(fit, task=task, domain=SMALL), design=Design(declare=False))
    assert not found.unreached
    for table in (table for table in found.tables if table.lines[1:]):
        own, naive = (values(found, table.key, role) for role in ("subject", "naive"))
        for tick in table.ticks:
            if isinstance(own[tick], Gap) or own[tick] <= UNBOUNDED:
                assert own[tick] == pytest.approx(naive[tick], abs=1e-6), (table.key, tick)
            else:
                assert naive[tick] > UNBOUNDED
    assert values(found, "bias", "reference")["10%"] < min(values(found, "bias")["10%"], 2)


def test_the_domain_is_respected():
    def fit(X):
        assert 8 <= len(X) <= 20
        assert X.shape[1] == 1
        return np.median(X)

    domain = rc.Domain(min_rows=8, max_rows=20, max_dim=1)
    found = run(rc.Subject(fit, task="mean", domain=domain))
    assert (found.domain, found.notes) == (domain, ())


def test_a_domain_is_found_on_which_the_contract_holds():
    def fit(X):
        return np.median(X, axis=0) if len(X) >= 8 else None

    found = run(rc.Subject(fit, task="mean", domain=SMALL), worker=Worker)
    assert found.domain == replace(SMALL, min_rows=8, degenerate=False)
    subject = pasted(found.declaration, **{PLACEHOLDER: fit})
    assert rc.Breakdown(0.49) in subject.claims
    assert rc.audit(subject, profile="quick").ok


def test_an_estimator_that_never_answers_gets_no_declaration():
    found = run(rc.Subject(lambda X: None, task="mean", domain=SMALL), worker=Worker)
    assert found.declaration is None
    assert {value for table in found.tables for value in table.lines[0].values} == {Gap.NO_ANSWER}
    assert "nothing can be declared" in survey_text(found)


def test_a_crash_is_not_repeated_dozens_of_times(tmp_path):
    def fit(X):
        with (tmp_path / "calls").open("a") as file:
            print(hash(X.tobytes()), file=file)
        os._exit(1)

    found = run(rc.Subject(fit, task="mean"), worker=Worker)
    calls = Counter((tmp_path / "calls").read_text().split())
    assert len(calls) <= 4
    assert max(calls.values()) <= 2  # a failure is confirmed in a fresh process
    assert "symmetries" in found.unreached
    assert "hung or crashed" in survey_text(found)


def test_under_a_deadline_the_most_useful_parts_come_first(monkeypatch):
    """On this clock each new fit takes an hour, beside which real time counts for nothing."""
    fits, fit, now = [], Worker._run, time.monotonic

    def slow(worker, case):
        fits.append(case)
        return fit(worker, case)

    monkeypatch.setattr(Worker, "_run", slow)
    monkeypatch.setattr(time, "monotonic", lambda: now() + 3600 * len(fits))
    found = run(SUBJECTS["median"], deadline=now() + 3600 * 89.5, worker=Worker)
    assert len(fits) == 90
    assert values(found, "breakdown") == values(surveyed("median"), "breakdown")
    assert values(found, "bias")["10%"] == values(surveyed("median"), "bias")["10%"]
    assert values(found, "bias")["40%"] is Gap.UNREACHED
    assert found.declaration is None
    assert {"symmetries", "the declaration"} <= set(found.unreached)
    assert "Not reached" in survey_text(found)
    assert max(map(len, survey_text(found).splitlines())) <= 100


def test_own_data_is_the_clean_sample():
    skewed = np.random.default_rng(0).exponential(size=(60, 1)) * 1e6
    found = run(SUBJECTS["median"], data=rc.Sample(skewed), design=LONG_TAIL)
    gap = abs(np.median(skewed) - skewed.mean()) / skewed.std()
    assert values(found, "bias")["0%"] == pytest.approx(gap)
    assert found.sample == "60 rows and 1 column of your data"
    assert values(found, "cost")["your data"] > 2


def test_the_declaration_keeps_names_as_text_and_settings_as_they_were():
    name = "'), __import__('os').abort(), ('\n\x1b[2J"
    fit = RANSACRegressor(HuberRegressor(epsilon=2.0), stop_score=0.9, max_skips=math.inf)
    original = rc.Subject(fit, task="regression", name=name, timeout=3, domain=SMALL)
    source = declaration(original, "")
    assert source.replace("\n", "").isprintable()
    assert name in [
        node.value for node in ast.walk(ast.parse(source)) if type(node) is ast.Constant
    ]
    copy = pasted(source)
    assert (repr(copy.fit), copy.name, copy.timeout, copy.domain) == (repr(fit), name, 3, SMALL)


def test_a_keyword_that_is_no_name_stays_out_of_the_declaration():
    def fit(X, **settings): ...

    for unwritable in (functools.partial(dict, **{"a=1) or (b": 2}), fit):
        source = declaration(rc.Subject(unwritable, task="mean", name="x"), "")
        assert f"    {PLACEHOLDER},\n" in source


def test_json_is_standard_and_has_words_for_gaps():
    document = json.loads(json.dumps(to_json(surveyed("median")), allow_nan=False))
    assert document["tables"][0]["lines"][0]["values"] == ["none"] * 4
    assert document["tables"][0]["lines"][1]["attacks"][0] == "far-cluster"
    assert len(document["tables"][-1]["lines"][0]["intervals"][0]) == 2
    assert document["trials"][0]["claim"]["fraction"] == 0.49


def test_a_comparison_of_many_fits_the_terminal():
    surveys = [replace(surveyed(name), subject=f"\x1b{name * 20}") for name in [*SUBJECTS] * 2]
    text = comparison(surveys)
    assert "\x1b" not in text
    assert max(map(len, text.splitlines())) <= 100
    rows = [line.split()[3:] for line in text.splitlines() if line.startswith("  a far cluster")]
    assert [cell for row in rows for cell in row] == ["unbroken", "21%", "unbroken", "-"] * 2
    assert "far-cluster" in text
