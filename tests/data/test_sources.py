"""Files, JSON and Python objects, and how they combine."""

import subprocess
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal

from lacewing.data import Data, number_levels, read_data, read_source
from lacewing.data.source import decode
from lacewing.errors import ModelError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_text_is_decoded_and_newlines_are_normalised(tmp_path, encoding):
    path = tmp_path / "m.bug"
    path.write_bytes("# caf\u00e9 \u2013 a\r\nmodel {\r}\n".encode(encoding))
    source = read_source(path)
    assert (source.name, source.text) == (str(path), "# caf\u00e9 \u2013 a\nmodel {\n}\n")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(st.characters(codec="utf-8", min_codepoint=1, exclude_characters="\ufeff")))
def test_valid_utf8_is_never_taken_for_anything_else(text):
    assert decode(f"# coding: latin-1 {text}".encode()) == f"# coding: latin-1 {text}"


def test_levels_that_differ_in_case_are_pointed_out(read):
    data = read("g,y\nAyr,1\nayr,2\n")
    assert number_levels(data, "g")[1] == ["ayr", "Ayr"]
    assert data.notes == ['in g, "Ayr" and "ayr" were numbered as different levels.']


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(ModelError, match="no such file"):
        read_source(tmp_path / "absent")
    with pytest.raises(ModelError, match="folder"):
        read_source(tmp_path)


def test_json(read):
    data = read('{"N": 2, "m": [[1, null], [true, "NA"]], "g": ["a", null], "e": [], "v": [3]}')
    assert [data.arrays[name].shape for name in "Nev"] == [(), (0,), (1,)]
    assert_array_equal(data.arrays["m"], [[1, nan], [1, nan]])
    assert data.text["g"].tolist() == ["a", ""]
    assert (data.columns, data.origins["N"]) == (set(), "a.txt")


def test_json_records_are_a_table(read):
    data = read('[{"x": 1, "_row": "a"}, {"x": 2, "y": 3}]')
    assert data.columns == {"x", "y"}
    assert_array_equal(data.arrays["y"], [nan, 3])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"m": [[1, 2], [3, 4], [5]]}', "m is ragged: row 3 has 1 value, but row 1 has 2 values"),
        ('{"m": [[[1], [2]], [[3], 4]]}', "m[2,2,] is a single value"),
        ('{"x": 1,\n"y" 2}', "line 2: This is not valid JSON"),
        ('// note\n{"x": 1}', "neither comments"),
        ('{"x": 1, "x": 2}', "x is given twice"),
        ('{"data": {"x": 1}}', "at the top level"),
        ("[1, 2]", "does not name its variable"),
        ("# nothing\n", "no data"),
        ("model { x <- 1 }", "a model, not data"),
        (b"PK\x03\x04\x00", "Save the table as CSV"),
        (bytes(range(256)), "not a text file"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_mistakes(refusal, text, words):
    said = refusal(text)
    assert said.startswith("a.txt")
    assert words in said


@pytest.mark.parametrize(
    "value",
    [
        [1, None, 0],
        (True, nan, False),
        np.ma.array([1, 9, 0], mask=[0, 1, 0]),
        [1, np.ma.masked, 0],
        pd.Series([1, None, 0], index=[5, 3, 4]),
        pd.Series([1, None, 0], dtype="Int64"),
        pd.Series([True, None, False], dtype="boolean"),
        pd.Series([1, None, 0], dtype="category"),
        [np.int8(1), pd.NA, "0"],
    ],
)
@pytest.mark.filterwarnings("ignore:.*converting a masked element")
def test_missing_values_in_python(value):
    assert_array_equal(read_data({"x": value}).arrays["x"], np.array([1, nan, 0]), strict=True)


def test_arrays_are_copied_into_c_order():
    original = np.asfortranarray([[1.0, 2], [3, 4]])
    copy = read_data({"m": original}).arrays["m"]
    assert copy.flags.c_contiguous
    assert not np.shares_memory(copy, original)


def test_data_frames():
    frame = pd.DataFrame(
        {
            "site": ["b", None, "a"],
            "dose": pd.Categorical(["high", "low", None], categories=["low", "mid", "high"]),
            "day": pd.to_datetime(["2020-01-02", None, "2020-01-01"]),
        }
    ).set_index("site")
    data = read_data([frame, {"N": 3}])
    assert data.columns == {"site", "dose", "day"}
    assert data.text["site"].tolist() == ["b", "", "a"]
    assert number_levels(data, "dose")[1] == ["low", "high"]
    assert data.text["day"].tolist() == ["2020-01-02", "", "2020-01-01"]


@pytest.mark.parametrize("sources", [np.ones(3), [[1, 2]], {1: 2}, {"x": {1, 2}}, {"x": 1j}])
def test_other_objects_are_refused(sources):
    with pytest.raises(ModelError):
        read_data(sources)


def test_sources_must_agree(read, refusal):
    assert read_data(None) == Data()
    assert read('{"N": [2], "y": [1, null]}', "list(N = 2, y = c(1, NA))").dialect == "bugs"
    assert read("list(N = 2)", "M <- 2").dialect is None
    assert "N is 2 in a.txt, but 3 in b.txt (line 2)" in refusal('{"N": 2}', "M <- 1\nN <- 3")
    assert "2 values in a.txt, but 3 values in b.txt" in refusal("y\n1\n2", '{"y": [1, 2, 3]}')
    assert 'y[1] is "a" in a.txt, but 1 in b.txt' in refusal("y\na\nb", '{"y": [1, 2]}')


@pytest.mark.parametrize(
    ("values", "codes", "labels"),
    [
        ([10, 9, None, 2.5, 10], [3, 2, nan, 1, 3], ["2.5", "9", "10"]),
        (["b", "A", "", "a", "\u00e9", "f"], [3, 2, nan, 1, 4, 5], ["a", "A", "b", "\u00e9", "f"]),
    ],
)
def test_levels(values, codes, labels):
    found = number_levels(read_data({"g": values}), "g")
    assert_array_equal(found[0], codes)
    assert found[1] == labels


def test_plain_input_imports_nothing_heavy(tmp_path):
    (tmp_path / "a.csv").write_text("x,g\n1,\u00e9\n", encoding="utf-8")
    script = (
        "import sys; from lacewing.data import read_data; read_data(['a.csv', {'N': [1, None]}]); "
        "assert not {'pandas', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


PIECES = 'x x[] x[,2] <- = c( list( structure( rep( matrix( .Dim= ) 1 0 - : NA , ; " "a" # END'


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from(["", "x <- ", "list(x = ", "x,y\n", "x[] y[]\n"]),
    st.lists(st.sampled_from([*PIECES.split(), "\n", " ", "\t"]), max_size=12),
)
def test_any_text_is_read_or_explained(tmp_path_factory, opening, pieces):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_text(opening + "".join(pieces))
    with suppress(ModelError):
        read_data(path)
