"""The user's data is read as it was meant, or refused with the cause."""

import numpy as np
import pandas as pd
import pytest

import robustcheck as rc
from robustcheck._cases import own_data
from robustcheck._cases.own_data import as_clean_sample
from robustcheck._formats import data_files
from robustcheck._formats.data_files import read_data
from robustcheck._tasks.base import TASKS

CLEAN = "dose,mass,Pain score\n0.1,1200.25,3\n1.25,980,-4.5\n2e-3,0.30000000000000004,6\n"
X, Y = [[0.1, 1200.25], [1.25, 980], [0.002, 0.30000000000000004]], [3, -4.5, 6]
FRAME = pd.DataFrame(np.column_stack([X, Y]), columns=["dose", "mass", "Pain score"])
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def function(content, *, label="Pain score", task="regression", **options):
        path = tmp_path / ("data.npy" if isinstance(content, np.ndarray) else "data.csv")
        if isinstance(content, np.ndarray):
            np.save(path, content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_data(path, label=label, task=task, **options)

    return function


VARIANTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal comma": EUROPEAN,
    "decimal comma and tabs": EUROPEAN.replace(";", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": "\n \n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "blank rows with decimal comma": EUROPEAN.replace("\n", "\n;;\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": FRAME.to_csv(index=False, quoting=1),
    "comma in a name": EUROPEAN.replace("mass", "mass, kg"),
    "semicolon in a name": CLEAN.replace("mass", "mass; kg"),
    "years as names": CLEAN.replace("dose,mass", "2019,2020"),
    "pandas index": FRAME.to_csv(),
    "pandas index twice": FRAME.reset_index(names="Unnamed: 0").to_csv(),
    "label first": FRAME[["Pain score", "dose", "mass"]].to_csv(index=False),
    "letter case": CLEAN.replace("Pain score", " PAIN_SCORE "),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_gives_the_clean_result(name, read):
    assert read(VARIANTS[name]) == rc.Sample(X, Y)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.partition("\n")[2],
        EUROPEAN.partition("\n")[2],
        pd.DataFrame(FRAME.to_numpy()).to_csv(),
        FRAME.to_numpy(),
        FRAME.to_numpy().astype(">f8"),
    ],
)
def test_columns_without_names_have_numbers(content, read):
    assert read(content, label="2") == rc.Sample(X, Y)
    assert read(content, label=None, task="mean") == rc.Sample(FRAME)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("Trial 7\n" + CLEAN, "line 2 has 3 cells, but line 1 has only 1. Delete any title"),
        ("Trial 7,,\n,,\n" + CLEAN, "line 3 has 3 cells.*title"),
        ("Trial,2024\n" + CLEAN, "line 2 has 3 cells.*title"),
        (CLEAN.replace(".", ","), "decimal commas"),
        (CLEAN.replace("980", "n.d."), r"column 'mass', line 3 has no real number \('n.d.'\)"),
        (CLEAN.replace("980", "9_80"), "column 'mass', line 3 has no real number"),
        (CLEAN.replace("1.25,980", "\n\n1.25,"), "column 'mass', line 5 has a missing value"),
        (CLEAN.replace("980", "NA"), "column 'mass', line 3 has a missing value"),
        (CLEAN.replace(",-4.5", ""), "column 'Pain score', line 3 has a missing value"),
        (CLEAN.replace("980", "1e999"), r"column 'mass', line 3 has an infinite value"),
        (EUROPEAN.replace("980", "1.980"), "column 'mass', line 3 has no real number"),
        ("a\tPain score\n1,200\t3\n15\t4\n", "1,200 on line 2.*thousands"),
        ("a;Pain score\n1.200;3\n15;4\n", "1.200 on line 2.*thousands"),
        (CLEAN + "1,2,3\n" * 9 + "1,2,3,4\n", "line 14 has 4 cells"),
        (CLEAN + '"1,2,3\n', "quote"),
        (CLEAN.replace("mass", ""), "column 1, counting from 0, has no name"),
        (CLEAN.replace("mass", "Pain score"), "fits 2 columns"),
        (CLEAN.replace("Pain", "Ache"), "names no column.*'dose', 'mass', 'Ache score'"),
        (CLEAN.partition("\n")[2], "no header, so its columns are 0, 1, 2"),
        ("0,1,2\n3,4,5\n", "could be a header or data"),
        ("Pain score\n1\n2\n", "0 feature columns"),
        ("a,Pain score\n", "no rows"),
        ("", "no rows"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.encode("utf-16-le"), "UTF-8"),
        (CLEAN.replace("dose", "µg").encode("cp1252"), "UTF-8"),
        (np.array([{}]), "no .npy file of numbers"),
        (np.zeros((2, 2, 2)), r"shape \(2, 2, 2\)"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(content, words, read):
    with pytest.raises(rc.InvalidArgument, match=words):
        read(content)


@pytest.mark.parametrize("cells", ["1 0 0", "1 -1 -1", "10 9 9", "Yes no NO", "True False False"])
def test_two_classes_become_signs(cells, read):
    text = "x,y\n" + "".join(f"{n}.5,{cell}\n\n" for n, cell in enumerate(cells.split()))
    assert read(text, label="y", task="classification").y.tolist() == [1, -1, -1]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ("a b a c", "line 5 has a third class"),
        ("a a", "one class"),
        ("a NA", "line 3 has a missing"),
    ],
)
def test_other_labels_are_refused(cells, words, read):
    with pytest.raises(rc.InvalidArgument, match=words):
        read("x,y\n" + "".join(f"7,{c}\n" for c in cells.split()), label="y", task="classification")


def test_the_label_must_suit_the_task(read):
    with pytest.raises(rc.InvalidArgument, match=r"with --label.*'dose'"):
        read(CLEAN, label=None)
    with pytest.raises(rc.InvalidArgument, match="takes no labels"):
        read(CLEAN, task="mean")


def test_a_path_that_is_no_file_is_refused(tmp_path):
    for path, words in [(tmp_path, "folder"), (tmp_path / "gone.csv", "Cannot read")]:
        with pytest.raises(rc.InvalidArgument, match=words):
            read_data(path, label=None, task="mean")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("980", "secret"),
        "a\tPain score\n7,777\t3\n",
        "secret,secret,secret\n" + CLEAN.partition("\n")[2],
    ],
)
def test_a_private_message_quotes_no_cell(content, read):
    with pytest.raises(rc.InvalidArgument, match=r"secret|7,777"):
        read(content)
    with pytest.raises(rc.InvalidArgument) as refusal:
        read(content, private=True)
    assert not any(cell in str(refusal.value) for cell in ("secret", "7,777"))


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_ROWS", 300), ("MAX_CELLS", 600), ("MAX_BYTES", 4 + 300 * 4)]
)
def test_a_file_past_a_limit_is_not_parsed(limit, value, read, monkeypatch):
    for module in (data_files, own_data):
        monkeypatch.setattr(module, limit, value, raising=False)
    assert read("a,b\n" + "1,2\n" * 300, label="b").rows == 300
    monkeypatch.delattr(pd, "read_csv")
    with pytest.raises(rc.InvalidArgument, match="limit"):
        read("a,b\n" + "1,2\n" * 301, label="b")


def test_an_array_past_the_limit_is_not_copied():
    with pytest.raises(rc.InvalidArgument, match="limits are 2,000,000 rows"):
        as_clean_sample(np.broadcast_to(1.0, (10**12, 10)), TASKS["mean"])


def test_frames_arrays_and_lists_give_the_same_sample():
    features, labels = FRAME.iloc[:, :2], FRAME["Pain score"]
    for pair in [(features, labels), (features.convert_dtypes(), labels.to_frame()), (X, Y)]:
        assert as_clean_sample(pair, TASKS["regression"]) == rc.Sample(X, Y)
    classes = pd.Series(["sick", "well", "sick"], dtype="category")
    assert as_clean_sample((features, classes), TASKS["classification"]).y.tolist() == [-1, 1, -1]


@pytest.mark.parametrize(
    ("column", "words"),
    [
        (["1", "high", "3"], r"no real number \('high'\)"),
        ([1, None, 3], "a missing value"),
        (pd.array([1, None, 3], dtype="Int64"), "a missing value"),
        ([1, -np.inf, 3], r"an infinite value \(-inf\)"),
        (np.array([1, 2j, 3], dtype=object), "no real number"),
        (np.array([1, pd.Timestamp(0), 3], dtype=object), "no real number"),
    ],
)
def test_a_bad_cell_of_a_frame_is_named(column, words):
    frame = FRAME.assign(mass=column).set_axis(["Ann", "Bo", "Cy"])
    with pytest.raises(rc.InvalidArgument, match=f"X, column 'mass', row 'Bo' has {words}"):
        as_clean_sample(frame, TASKS["mean"])
    with pytest.raises(rc.InvalidArgument, match=r"column 'mass', row 1 has [a-z ]+;"):
        as_clean_sample(frame, TASKS["mean"], private=True)


@pytest.mark.parametrize(
    ("data", "task", "words"),
    [
        (FRAME.assign(mass=pd.date_range("2020", periods=3)), "mean", "'mass', row 0 has no real"),
        (np.ma.masked_greater(X, 1000), "mean", "column 1, row 0 has a missing value"),
        ([[1, 2], [3]], "mean", "differ in length"),
        ("data.csv", "mean", "is a str"),
        (FRAME, "regression", r"must be \(X, y\)"),
        ((X, Y[:2]), "regression", "one label for each row"),
        (rc.Sample(X, weights=[1, 2, 3]), "mean", "repeat the rows"),
    ],
)
def test_other_data_is_refused(data, task, words):
    with pytest.raises(rc.InvalidArgument, match=words):
        as_clean_sample(data, TASKS[task])
