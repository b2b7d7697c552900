"""The reader and the writer of the lines, without a process."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robustcheck._subjects.program.protocol import (
    ProgramError,
    ProtocolError,
    answer_limit,
    read_reply,
    write_request,
)

REQUEST, REPLY = (Path(__file__).parents[1] / "data/program-v1.jsonl").read_bytes().splitlines()
KEYS = st.sampled_from(["coef", "intercept", "location", "covariance", "version", "id"]) | st.text()
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=6,
)


def reply(**fields):
    return json.dumps({"version": 1, "id": 1, **fields}).encode()


def assert_model_or_clear_refusal(line):
    try:
        answer = read_reply(line, 1)
    except ProtocolError as error:
        message = str(error)
    else:
        for part in answer if isinstance(answer, tuple) else [answer]:
            assert part.dtype == np.float64
            assert part.ndim <= 2
        return
    assert "the answer" in message
    assert message.isprintable()
    assert len(message) < 300


def test_version_1_is_still_written_and_read():
    data = {"X": np.array([[0.1], [2], [1e20]]), "y": np.array([1, -0.0, 3.5])}
    assert write_request(1, data | {"norm": math.inf, "outliers": 1}) == REQUEST + b"\n"
    assert read_reply(REPLY, 1) == (0.1 + 0.2, -2)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_floats_round_trip_bit_for_bit(values):
    line = write_request(1, {"location": np.array(values)})
    assert read_reply(line, 1).tobytes() == np.array(values).tobytes()


@settings(max_examples=300)
@given(st.integers(0, len(REPLY)), st.integers(0, 9), st.binary(max_size=4))
def test_damaged_lines(start, length, patch):
    assert_model_or_clear_refusal(REPLY[:start] + patch + REPLY[start + length :])


@settings(max_examples=200)
@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_json(fields):
    assert_model_or_clear_refusal(reply(**fields))


@given(st.integers(3, 3000) | st.just(10**5), st.sampled_from(["[]", ('{"a":', "}")]), KEYS)
def test_deep_nesting_is_refused(depth, brackets, key):
    nested = brackets[0] * depth + "0" + brackets[1] * depth
    with pytest.raises(ProtocolError, match=r"^.{1,300}$"):
        read_reply(reply(**{key: 0.125}).replace(b"0.125", nested.encode()), 1)


@pytest.mark.parametrize("filler", [b"9", b"0,", b'"', b"[],", b"\xff"])
def test_the_longest_lines(filler):
    body = filler * (answer_limit(1) // len(filler))
    assert_model_or_clear_refusal(b'{"version": 1, "id": 1, "coef": [' + body + b"0]}")


@given(st.text(st.characters(), max_size=300), st.sampled_from(["refusal", "error"]))
def test_a_message_stays_one_line_of_text(text, key):
    with pytest.raises(ValueError if key == "refusal" else ProgramError) as caught:
        read_reply(reply(**{key: text}), 1)
    assert str(caught.value).isprintable()
    assert not text.isprintable() or str(caught.value) == text[:200].strip()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"id": True, "coef": [1]}, "id is True, not 1"),
        ({"version": "1", "coef": [1]}, "version is '1', not 1"),
        ({"coef": [1], "intercpt": 2}, "has the keys"),
        ({"coef": [1], "refusal": "no"}, "has the keys"),
        ({"refusal": 1}, "must be a string"),
        ({"coef": ["1"]}, "array of numbers"),
        ({"coef": [True]}, "array of numbers"),
        ({"location": [0, 0], "covariance": [[1, 0], [1]]}, "differ in length"),
    ],
)
def test_near_misses_are_named(fields, message):
    with pytest.raises(ProtocolError, match=message):
        read_reply(reply(**fields), 1)


def test_what_other_languages_write_is_read():
    location, covariance = read_reply(reply(covariance=[[2]], location=[None]), 1)
    assert np.isnan(location).all()
    assert covariance.tolist() == [[2]]
    assert read_reply(b"\xef\xbb\xbf" + reply(location=3) + b"\r\n", 1) == 3
