import csv
import functools
import io
import json
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from click.testing import CliRunner

import robustcheck as rc
from robustcheck._cases.own_data import as_clean_sample
from robustcheck._cli import main
from robustcheck._engine.options import Options
from robustcheck._report import as_json
from robustcheck._subjects.subject import task_of
from robustcheck._survey.fitting import Fitter
from robustcheck._survey.measurements import Plan
from tests.inline import InlineWorker
from tests.report.test_html import HOSTILE, Page

STARS = Path(__file__).parents[1] / "data" / "stars.csv"
GIANTS = (10, 19, 29, 33)
FEW = rc.Domain(max_rows=50, max_dim=1)
compare = functools.partial(rc.compare, profile="quick", declare=False, repeats=1, fractions=[0.1])


def least_squares(X, y):
    *slopes, intercept = np.linalg.lstsq(np.c_[X, np.ones(len(X))], y, None)[0]
    return slopes, intercept


def repeated_median(X, y):
    run = X.T - X
    slopes = np.sort((y - y[:, None]) / np.where(run, run, np.nan), axis=1)  # NaN goes last
    rows, counts = np.arange(len(y)), np.count_nonzero(run, axis=1)
    slope = np.median(slopes[rows, (counts - 1) // 2] + slopes[rows, counts // 2]) / 2
    return [slope], np.median(y - slope * X[:, 0])


def on_the_stars(**options):
    stars = pd.read_csv(STARS, comment="#")
    fits = {"least squares": least_squares, "repeated median": repeated_median}
    subjects = {name: rc.Subject(fit, task="regression", domain=FEW) for name, fit in fits.items()}
    return compare(subjects, data=(stars[["log.Te"]], stars["log.light"]), **options)


@pytest.fixture(scope="module")
def stars():
    return on_the_stars()


@pytest.fixture(scope="module")
def locations():
    fits = {f"={HOSTILE}": np.median, "_mean": np.mean}
    domain = rc.Domain(max_rows=40, max_dim=3)
    subjects = {name: rc.Subject(fit, task="mean", domain=domain) for name, fit in fits.items()}
    with mock.patch("robustcheck._audit.Worker", InlineWorker):
        return compare(subjects, sizes=[(20, 1), (40, 3), 60], fractions=[0.25, 0.125], repeats=2)


def cells(found, measurement):
    frame = found.to_frame()
    return frame[(frame.measurement == measurement) & (frame.role == "subject")]


def test_the_giant_stars_are_named_and_least_squares_ranks_last(stars):
    assert stars.outliers == GIANTS
    assert stars.ranking == ("repeated median", "least squares")
    for output in (" ".join(str(stars).split()), Page(stars.to_html()).text):
        assert "4 rows of 47 far from a robust fit to the rest: rows 10, 19, 29, 33" in output
        assert "repeated median has the least cross-validated robust loss" in output
        assert "The gap to least squares is beyond chance" in output
    plain, robust = cells(stars, "pull").value
    assert plain > 3 * robust


def test_coefficients_have_their_columns_names_and_the_fits_disagree_on_the_giants(stars):
    x, y = np.loadtxt(STARS, delimiter=",", skiprows=3).T
    slopes = stars.coefficients().loc["log.Te"]
    assert slopes["least squares"] == pytest.approx(-0.413, abs=1e-3)
    assert slopes["repeated median"] == pytest.approx(scipy.stats.siegelslopes(y, x)[0])
    dwarfs = np.delete(x, GIANTS), np.delete(y, GIANTS)
    assert slopes["robust fit"] == pytest.approx(np.polyfit(*dwarfs, 1)[0])
    worst = stars.disagreements().iloc[:4]
    assert tuple(sorted(worst.index)) == GIANTS
    assert worst.outlier.all()
    assert worst.observed.tolist() == y[worst.index].tolist()


@pytest.mark.usefixtures("inline")
def test_the_loss_is_on_rows_that_the_fit_never_saw():
    X = np.random.default_rng(0).normal(size=(10, 1))  # so that each fold is one row
    subject = rc.Subject(np.mean, task="mean", domain=FEW)
    found = compare([subject, subject], data=X, keep_outliers=True)
    gaps = [abs(X[n, 0] - np.delete(X, n).mean()) / X.std() for n in range(10)]
    assert cells(found, "held-out").value.tolist() == pytest.approx([np.sort(gaps)[:8].mean()] * 2)
    assert "The gap to mean #2 is within chance" in " ".join(str(found).split())


@pytest.mark.usefixtures("inline")
def test_private_data_shows_no_row_and_no_coefficient():
    found = on_the_stars(private=True)
    assert found.ranking[0] == "repeated median"
    documents = json.dumps([as_json.report(report) for report in found.reports], allow_nan=False)
    for output in (str(found), Page(found.to_html()).text, documents):
        assert "4 rows of 47" in output
        assert not any(secret in output for secret in ("10, 19", "-0.413", "6.05", "row 10"))


@pytest.mark.usefixtures("inline")
def test_an_audit_of_claims_names_the_lines_of_the_outliers():
    data = rc.read_data(STARS, task="regression", label="log.light")
    subject = rc.Subject(least_squares, task="regression", claims=[rc.Invariant("order")])
    report = rc.audit(subject, data=data, profile="quick")
    assert "lines 14, 23, 33, 37" in report.data.outliers
    assert "4 rows of 47" in str(report)


def test_the_frame_has_the_chosen_sizes_and_fractions_with_intervals_and_attacks(locations):
    bias = cells(locations, "bias")
    assert set(zip(bias.rows, bias["columns"], strict=True)) == {(20, 1), (40, 3), (60, 2)}
    assert set(bias.position) == {0.125, 0.25}
    assert set(bias[bias.rows == 60].status) == {"not in domain"}
    inside = bias[bias.rows < 60]
    assert ((inside.lower <= inside.value) & (inside.value <= inside.upper)).all()
    assert (inside.lower < inside.upper).any()
    assert inside.attack.all()
    broken = cells(locations, "breakdown").query("estimator == '_mean' and rows < 60")
    assert (broken.value == 1 / broken.rows).all()


def test_the_csv_is_the_frame_and_holds_no_formula(locations, tmp_path):
    text = locations.to_csv(tmp_path / "all.csv")
    frame, read = locations.to_frame(), pd.read_csv(tmp_path / "all.csv")
    assert list(read) == list(frame)
    np.testing.assert_allclose(read.value, frame.value)
    assert not any(cell.startswith("=") for row in csv.reader(io.StringIO(text)) for cell in row)


def test_each_plot_has_every_subject_and_names_stay_text(locations):
    figure = locations.plot("bias")
    figure.savefig(io.BytesIO(), format="svg")
    assert len(figure.axes) == 3
    names = [text.get_text() for text in figure.legends[0].get_texts()]
    assert names[:2] == [f"={HOSTILE}", "_mean"]
    own = cells(locations, "bias").query("rows == 20").value.tolist()[:2]
    assert own in [list(line.get_ydata()) for line in figure.axes[0].lines]
    with pytest.raises(rc.InvalidArgument, match="breakdown"):
        locations.plot("breakdwon")


@pytest.mark.parametrize(
    ("task", "naive", "entry"),
    [
        ("covariance", lambda X: (X.mean(0), np.cov(X.T)), "correlation of a with b"),
        ("scale", lambda X: X.std(0), "b"),
        ("correlation", lambda X: np.corrcoef(X.T), "a with b"),
        ("subspace", lambda X: np.linalg.svd(X - X.mean(0))[2][0], "share of a that lies in it"),
    ],
)
def test_other_tasks_have_entries_and_a_loss_that_prefers_a_robust_fit(task, naive, entry):
    def screened(X):
        return naive(X[abs(X - np.median(X, axis=0)).max(axis=1) < 20])

    X = np.random.default_rng(0).normal(size=(40, 2)) @ [[3, 2], [0, 1]]
    X[:4] += [60, -60]
    subjects = [
        rc.Subject(fit, task=task, domain=replace(FEW, max_dim=2)) for fit in (naive, screened)
    ]
    samples = [
        Plan(
            each, Options(data=as_clean_sample(pd.DataFrame(X, columns=["a", "b"]), task_of(each)))
        )
        for each in subjects
    ]
    fits = [
        plan.own.fitted(Fitter(InlineWorker(plan.subject), rc.Domain(), int)) for plan in samples
    ]
    assert (np.array(fits[1].resampled) < fits[0].resampled).mean() > 0.95
    assert dict(fits[1].coefficients)[entry] == pytest.approx(
        dict(fits[1].robust_coefficients)[entry], rel=0.02
    )


def test_a_table_too_wide_for_the_attacks_is_still_ranked():
    X = np.random.default_rng(0).normal(size=(20, 300))
    X[[4, 9]] += 50
    subjects = [
        rc.Subject(fit, task="mean", domain=rc.Domain(max_rows=20)) for fit in (np.mean, np.median)
    ]
    plans = [Plan(each, Options(data=rc.Sample(X))) for each in subjects]
    mean, median = (
        plan.own.fitted(Fitter(InlineWorker(plan.subject), rc.Domain(), int)) for plan in plans
    )
    assert max(median.resampled) < min(mean.resampled)
    assert median.robust_coefficients[7] == (
        "column 7",
        pytest.approx(np.delete(X, [4, 9], 0)[:, 7].mean()),
    )


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"subjects": []}, "is empty"),
        ({"subjects": np.median}, "no list"),
        ({"task": None}, "pass task="),
        ({"subjects": [rc.Subject(np.std, task="scale")]}, "one at a time"),
        ({"sizes": 100}, r"pass \[100\]"),
        ({"sizes": [(10, 9)]}, "2 x columns"),
        ({"sizes": [10**9]}, "at most 20,000"),
        ({"sizes": ["100x2"]}, "pairs such as"),
        ({"sizes": [50], "data": np.arange(20.0)}, "20 clean rows"),
        ({"fractions": [10]}, "for 10% pass 0.1"),
        ({"repeats": 0}, "at least 1"),
    ],
)
@pytest.mark.usefixtures("inline")
def test_bad_input_is_named(given, words):
    with pytest.raises(rc.InvalidArgument, match=words):
        compare(**{"subjects": [np.median], "task": "mean"} | given)


@pytest.mark.usefixtures("inline")
def test_the_command_takes_the_same_choices(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = (
        "audit numpy:median numpy:mean --task mean --profile quick --domain max_rows=30,max_dim=1"
    )
    words += " --no-declare --repeats 1 --fractions 0.2 --csv out.csv --sizes"
    result = CliRunner().invoke(main, [*words.split(), "20x1,30"])
    assert result.exit_code == 0, result.output
    bias = pd.read_csv("out.csv").query("measurement == 'bias' and estimator == 'median'")
    assert (bias.rows.tolist(), bias.position.tolist()) == ([20, 30], [0.2, 0.2])
    assert "is not like 100x2" in CliRunner().invoke(main, [*words.split(), "20by1"]).output
