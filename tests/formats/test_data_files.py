"""The user's data is read as it was meant, or refused with the cause."""

import gzip
import io
import lzma
import sys

import numpy as np
import pandas as pd
import pytest

import robustcheck as rc
from robustcheck._cases import own_data
from robustcheck._cases.own_data import as_clean_sample
from robustcheck._formats.tables import files
from robustcheck._report import as_json
from robustcheck._tasks.base import TASKS

CLEAN = "dose,mass,Pain score\n0.1,1200.25,3\n1.25,980,-4.5\n2e-3,0.30000000000000004,6\n"
X, Y = [[0.1, 1200.25], [1.25, 980], [0.002, 0.30000000000000004]], [3, -4.5, 6]
FRAME = pd.DataFrame(np.column_stack([X, Y]), columns=["dose", "mass", "Pain score"])
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
WRITE_TABLE = (
    '"dose" "mass" "Pain score"\n"1" 0.1 1200.25 3\n"2" 1.25 980 -4.5\n'
    '"3" 0.002 0.30000000000000004 6\n'
)


@pytest.fixture
def read(tmp_path):
    def function(content, *, label="Pain score", task="regression", name="data.csv", **options):
        path = tmp_path / ("data.npy" if isinstance(content, np.ndarray) else name)
        if isinstance(content, np.ndarray):
            np.save(path, content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return rc.read_data(path, label=label, task=task, **options)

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
    "title": "Trial 7\n" + CLEAN,
    "padded title": "Trial 7,,\n,,\n" + CLEAN,
    "title with a number": "Trial,2024\nRows:,3\n" + CLEAN,
    "title with commas": "Trial 7, site B, final\n" + CLEAN,
    "title above semicolons": "Trial 7, site B\nof May\nand June\nand July\n" + EUROPEAN,
    "title above years": "Trial 7\n" + CLEAN.replace("dose,mass", "2019,2020"),
    "separator line": "sep=;\n" + EUROPEAN,
    "comments": "# made by hand\n" + CLEAN.replace("\n1.25", "\n# a, b, c, d\n1.25") + "# end",
    "code fence": f"```csv\n{CLEAN}```\n",
    "group names": "inputs,,outcome\n" + CLEAN,
    "units": CLEAN.replace("score\n", "score\nmg,g,-\n"),
    "no units": CLEAN.replace("score\n", "score\n-,-,-\n"),
    "wrapped header": CLEAN.replace("Pain score", '"Pain\nscore"'),
    "total": CLEAN + "Total,2180.55,4.5\n",
    "note": CLEAN + "\nSource: our own\n",
    "cp1252": CLEAN.replace("dose", "µg").encode("cp1252"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "Shift JIS": CLEAN.replace("dose", "体重").encode("cp932"),
    "thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "thousands by points": EUROPEAN.replace("1200", "1.200"),
    "thousands by spaces": EUROPEAN.replace("1200", "1\u202f200"),
    "quoted decimal commas": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "typeset minus": CLEAN.replace("-4", "\u22124"),
    "empty column": FRAME.assign(remarks=None).to_csv(index=False),
    "write.table": WRITE_TABLE,
    "write.table with tabs": WRITE_TABLE.replace(" ", "\t").replace("Pain\t", "Pain "),
    "write.table with commas": WRITE_TABLE.replace(" ", ",").replace("Pain,", "Pain "),
    "write.table with decimal commas": WRITE_TABLE.replace(".", ","),
    "aligned": "  " + CLEAN.replace("n s", "n_s").replace(",", "   ").replace("\n", " \n  "),
    "savetxt": "# " + CLEAN.replace("n s", "n_s").replace(",", " "),
    **{
        f"column {name}": FRAME.set_index(pd.Index(cells, name=name)).to_csv()
        for name, cells in {
            "rownames": [1, 2, 3],
            "id": [17, 4, 230],
            "PatientID": [17, 17, 230],
            "No.": [1, 2, 3],
            "#": [1, 2, 3],
            "name": ["Ann", "Bo, jr", "NA"],
            "code": ["A1", "B2", "7"],
            "when": ["2024-01-31", "2024-02-01", "2024-02-02"],
            "day": ["31.01.2024", "01.02.2024", "02.02.2024"],
            "visit": ["31 Jan 2024", "1 Feb 2024", "2 Feb 2024"],
            "date": [45322, 45323, 45330],
        }.items()
    },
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
        pd.DataFrame(FRAME.to_numpy()).to_csv(index=False),
        "Trial 7\n" + CLEAN.partition("\n")[2],
        "# by savetxt\n" + CLEAN.partition("\n")[2].replace(",", " "),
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
        (CLEAN.replace(".", ","), "decimal commas"),
        (CLEAN.replace("980", "n.d."), r"column 'mass', line 3 has no real number \('n.d.'\)"),
        (CLEAN.replace("980", "9_80"), "column 'mass', line 3 has no real number"),
        (CLEAN.replace("1.25,980", "\n\n1.25,"), "column 'mass', line 5 has a missing value"),
        (CLEAN.replace("980", "NA"), "column 'mass', line 3 has a missing value"),
        (CLEAN.replace(",-4.5", ""), "column 'Pain score', line 3 has a missing value"),
        (CLEAN.replace("980", "1e999"), r"column 'mass', line 3 has an infinite value"),
        (CLEAN.replace("0.1,", "about 0.1,"), "column 'dose', line 2 has no real number"),
        (CLEAN.replace("0.1,", "#DIV/0!,"), "line 2 has a missing value.*--missing drop"),
        ("a,Pain score\n12%,1\n7.5%,2\n", "'12%'.*plain numbers.*--columns"),
        ("a\tPain score\n1.250\t3\n15\t4\n", "1.250 on line 2.*--decimal"),
        (EUROPEAN.replace("980", "1.98"), "column 'mass', line 3 has no real number"),
        ("a\tPain score\n1,200\t3\n15\t4\n", "1,200 on line 2.*thousands"),
        ("a;Pain score\n1.200;3\n15;4\n", "1.200 on line 2.*thousands"),
        (CLEAN + "1,2,3\n" * 9 + "1,2,3,4\n", "line 14 has 4 cells"),
        (CLEAN + '"1,2,3\n', "quote"),
        (CLEAN.replace("mass", ""), "column 1, counting from 0, has no name"),
        (CLEAN.replace("mass", "Pain score"), "fits 2 columns"),
        (CLEAN.replace("Pain", "Ache"), "names no column.*'dose', 'mass', 'Ache score'"),
        (CLEAN.partition("\n")[2], "no header, so its columns are 0, 1, 2"),
        ("0,1,2\n3,4,5\n", "could be a header or data; pass --header or --no-header"),
        ("Pain score\n1\n2\n", "0 feature columns"),
        ("a,Pain score\n", "no rows"),
        ("", "no rows"),
        (bytes(range(256)), "no rows of numbers"),
        (np.array([{}]), "no .npy file of numbers"),
        (np.zeros((2, 2, 2)), r"shape \(2, 2, 2\)"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(content, words, read):
    with pytest.raises(rc.InvalidArgument, match=words):
        read(content)


def workbook(**sheets):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as book:
        for name, frame in sheets.items():
            pd.DataFrame(["Trial 7"]).to_excel(book, sheet_name=name, header=False, index=False)
            frame.to_excel(book, sheet_name=name, startrow=2)
    return buffer.getvalue()


def test_other_kinds_of_file_give_the_clean_result(read):
    pytest.importorskip("openpyxl")
    pytest.importorskip("pyarrow")
    dated = FRAME.assign(when=pd.date_range("2020", periods=3), who=list("abc"))
    for name, content in {
        "data.csv.gz": gzip.compress(CLEAN.encode()),
        "data.XZ": lzma.compress(CLEAN.encode("utf-16")),
        "data.parquet": dated.set_axis([7, 3, 5]).to_parquet(),
        "data.xlsx": workbook(notes=pd.DataFrame(), trial=dated),
    }.items():
        sample = read(content, name=name)
        np.testing.assert_allclose(np.column_stack([sample.X, sample.y]), FRAME, rtol=1e-15)
        with pytest.raises(rc.InvalidArgument, match=r"Cannot read.*damaged"):
            read(content[:40], name=name)
    two = workbook(first=FRAME, second=FRAME.iloc[:2])
    with pytest.raises(rc.InvalidArgument, match=r"'first', 'second'.*--sheet"):
        read(two, name="two.xlsx")
    assert read(two, name="two.xlsx", sheet="second").rows == 2


def test_a_missing_extra_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(rc.InvalidArgument, match=r"pytest-robustcheck\[data\]"):
        read(b"PAR1", name="data.parquet")


@pytest.mark.parametrize(
    ("content", "options", "table"),
    [
        ("a\tb\n1.250\t3\n", {"decimal": "."}, [[1.25, 3]]),
        ("a\tb\n1.250\t3\n", {"decimal": ","}, [[1250, 3]]),
        ("a\tb\n1.250\t0.125\n", {}, [[1.25, 0.125]]),
        ("0,1\n3,4\n", {"header": True}, [[3, 4]]),
        ("0,1\n3,4\n", {"header": False}, [[0, 1], [3, 4]]),
        ("2019,2020\n3,4\n", {}, [[3, 4]]),
        ("land,1990,2000,2005\nPeru,3,4,5\n", {}, [[3, 4, 5]]),
        ("2019,2020\n2001,2007\n", {}, [[2019, 2020], [2001, 2007]]),
        ("0\n1.5\n", {}, [[0], [1.5]]),
        ("x,y\n1,5\n2,3\n3,9\n", {}, [[1, 5], [2, 3], [3, 9]]),
        ("n,NO\n7,0.5\n2,0.25\n30,3\n", {}, [[7, 0.5], [2, 0.25], [30, 3]]),
        ("kind,a\ntotal,1\npart,2\ntotal,5\n", {}, [[1], [2], [5]]),
        ("who,a,b\n" + "Bo,1,2\n" * 4 + "Summe,4,8\n", {}, [[1, 2]] * 4),
        ("a,b\nTRUE,2\nFALSE,3\n", {}, [[1, 2], [0, 3]]),
        ("a,b,c\n1,NA,3\n4,5,6\n7,8,\n", {"missing": "drop"}, [[4, 5, 6]]),
        ("a,b,c\n1,NA,3\n4,5,6\n", {"columns": "C, a"}, [[3, 1], [6, 4]]),
        ("id;m, kg\n1;2\n", {"columns": "m, kg,id"}, [[2, 1]]),
        ("1.5,2,3\n", {"columns": [2, 0]}, [[3, 1.5]]),
    ],
)
def test_what_only_looks_like_clutter_is_kept_and_flags_settle_the_rest(
    content, options, table, read
):
    assert read(content, label=None, task="mean", **options).X.tolist() == table


def test_a_label_is_found_in_a_western_encoding(read):
    text = CLEAN.replace("Pain score", "durée µ")
    assert read(text.encode("cp1252"), label="Durée µ") == rc.Sample(X, Y)


def test_every_report_says_what_was_read(read):
    rows = "".join(f"{n},p{n},{n * n % 7}.5,{n % 5}\n" for n in range(1, 13))
    text = f"Trial\nid,<who>,dose,Pain score\n{rows}13,q,NA,2\nTotal,,9,9\n"
    subject = rc.Subject(lambda X, y: (np.zeros(1), 0.0), task="regression")
    report = rc.audit(subject, data=read(text, missing="drop"), profile="quick", survey=False)
    assert report.data.left_out == (
        "column 'id' (identifiers)",
        "column '<who>' (names or dates)",
        "1 line (above the table: 1)",
        "1 line (a total or a note: 16)",
        "1 line (a missing value: 15)",
    )
    for fact in ("data.csv, 12 rows", "dose", "Pain score", "(names or dates)"):
        assert fact in " ".join(str(report).split())  # a long path wraps the line
        assert fact in report._repr_html_()
    assert "<who>" not in report._repr_html_()
    assert as_json.report(report)["data"]["features"] == ("dose",)


def test_a_private_report_names_no_column_that_could_be_data(read):
    sample = read("Ann,secret,hidden\nBo,1,2\nCy,3,4\n", label=None, task="mean", private=True)
    assert not any(word in str(sample) for word in ("Ann", "secret", "hidden"))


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
            rc.read_data(path, label=None, task="mean")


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
    for module in (files, own_data):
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
