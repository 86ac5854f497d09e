"""The same table from the files of other programs, written by those programs' own libraries."""

import bz2
import gzip
import lzma
import struct
import zipfile
from datetime import date, datetime

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from lacewing.data import limits, number_levels, read_data, read_table
from lacewing.errors import ModelError

FRAME = pd.DataFrame(
    {"id": ["007", "010", "123"], "town": ["Münster", "b c", "d"], "x": [1.5, nan, -2.1]}
)
CSV = FRAME.to_csv(index=False).encode()


def zipped(path, **files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def dbase(path):
    fields = [(b"id", b"C", 5), (b"town", b"C", 9), (b"x", b"N", 8)]
    rows = [
        " 007  Münster     1.500",
        "*999  deleted     0.000",
        " 010  b c      ********",
        " 123  d          -2.100",
    ]
    header = struct.pack("<4BIHH20x", 3, 124, 1, 1, len(rows), 32 * 4 + 1, 23)
    header += b"".join(struct.pack("<11sc4xB15x", *field) for field in fields)
    path.write_bytes(header + b"\r" + "".join(rows).encode("cp1252") + b"\x1a")


WRITERS = {
    "gzip": lambda path: path.write_bytes(gzip.compress(CSV)),
    "bzip2": lambda path: path.write_bytes(bz2.compress(CSV)),
    "xz": lambda path: path.write_bytes(lzma.compress(CSV)),
    "zip": lambda path: zipped(path, table=CSV),
    "xlsx": lambda path: FRAME.to_excel(path, index=False, engine="openpyxl"),
    "stata 114": lambda path: FRAME.to_stata(path, write_index=False, version=114),
    "stata 118": lambda path: FRAME.to_stata(path, write_index=False, version=118),
    "stata float": lambda path: FRAME.astype({"x": "float32"}).to_stata(path, write_index=False),
    "spss": lambda path: pyreadstat.write_sav(FRAME, path),
    "zsav": lambda path: pyreadstat.write_sav(FRAME, path, compress=True),
    "xport 5": lambda path: pyreadstat.write_xport(FRAME, path, file_format_version=5),
    "xport 8": lambda path: pyreadstat.write_xport(FRAME, path),
    "dbf": dbase,
    "json": lambda path: FRAME.to_json(path, orient="records"),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"  # with no suffix to go by


def refusal(source):
    with pytest.raises(ModelError) as caught:
        read_table(source)
    return str(caught.value)


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_gives_the_same_table(path, kind):
    WRITERS[kind](path)
    table, data = read_table(path), read_data(path)
    assert table.labels("id").tolist() == number_levels(data, "id")[1] == ["007", "010", "123"]
    assert table.labels("town").tolist() == data.text["town"].tolist() == ["Münster", "b c", "d"]
    assert_array_equal(table.numbers("x", missing=True), [1.5, nan, -2.1])
    assert_array_equal(data.arrays["x"], [1.5, nan, -2.1])


@pytest.mark.parametrize("kind", [kind for kind in WRITERS if "xport" not in kind])
def test_a_file_cut_short_is_explained(path, kind):
    WRITERS[kind](path)
    path.write_bytes(path.read_bytes()[: -path.stat().st_size // 4])
    assert refusal(path).startswith(str(path))


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_value_labels(path, write):
    frame = pd.DataFrame({"ill": [2, 1, 2], "arm": [1, 0, 5], "age": [30, 99, 41]})
    labels = {
        "ill": {1: "Yes", 2: "No"},
        "arm": {0: "placebo", 1: "low", 5: "high"},
        "age": {99: "99 or over"},
    }
    write(frame, path, variable_value_labels=labels)
    table, data = read_table(path), read_data(path)
    assert table.flags("ill").tolist() == [0, 1, 0]
    assert table.take([1]).flags("ill").tolist() == [1]
    assert table.numbers("arm").tolist() == data.arrays["arm"].tolist() == [1, 0, 5]
    assert table.levels("arm")[1] == number_levels(data, "arm")[1] == ["placebo", "low", "high"]
    assert [table.is_numeric(name) for name in table.names] == [False, False, True]


def test_codes_that_share_a_value_label_stay_apart(path):
    labels = {"area": {1: "Newport", 2: "Newport", 3: "Bath"}}
    pyreadstat.write_sav(pd.DataFrame({"area": [1, 2, 3]}), path, variable_value_labels=labels)
    assert read_table(path).levels("area")[1] == ["Newport (1)", "Newport (2)", "Bath"]


def test_spss_user_missing_values(path):
    frame = pd.DataFrame({"x": [1, -9, 98], "g": ["a", "X", "b"]})
    pyreadstat.write_sav(frame, path, missing_ranges={"x": [-9, {"lo": 97, "hi": 99}], "g": ["X"]})
    assert_array_equal(read_table(path).numbers("x", missing=True), [1, nan, nan])
    assert read_table(path).labels("g", missing=True).tolist() == ["a", "", "b"]


def test_stata_special_missing_values(path):
    labels = {"x": {"a": "refused"}}
    frame = pd.DataFrame({"x": [1.0, "a", 3.0]})
    pyreadstat.write_dta(
        frame, path, missing_user_values={"x": ["a"]}, variable_value_labels=labels
    )
    assert_array_equal(read_data(path).arrays["x"], [1, nan, 3])


@pytest.mark.parametrize(
    ("write", "padded"),
    [
        (pyreadstat.write_dta, "%05.0f"),
        (pyreadstat.write_sav, "N5"),
        (pyreadstat.write_xport, "Z5."),
    ],
)
def test_dates_and_identifiers(path, write, padded):
    frame = pd.DataFrame(
        {
            "day": [date(2024, 3, 1), None],
            "moment": [datetime(2024, 3, 1), datetime(2024, 3, 1, 9, 30)],
            "id": [1001.0, 7.0],
            "zip": [501.0, 10001.0],
        }
    )
    write(frame, path, variable_format={"zip": padded})
    table = read_table(path)
    assert table.labels("day", missing=True).tolist() == ["2024-03-01", ""]
    assert table.labels("moment").tolist() == ["2024-03-01", "2024-03-01 09:30:00"]
    assert table.labels("id").tolist() == ["1001", "7"]
    assert table.labels("zip").tolist() == ["00501", "10001"]


@pytest.mark.parametrize("kind", ["gzip", "bzip2", "xz", "zip", "xlsx"])
def test_the_limit_on_unpacked_size(path, monkeypatch, kind):
    WRITERS[kind](path)
    monkeypatch.setattr(limits, "MOST_BYTES", len(CSV) - 1)
    assert "unpacks to more than the limit" in refusal(path)


def test_a_declared_size_is_refused_before_reading(path):
    WRITERS["stata 114"](path)
    content = bytearray(path.read_bytes())
    content[6:10] = np.int32(2_000_000_000).tobytes()
    path.write_bytes(content)
    assert "the limit is 50,000,000" in refusal(path)


def test_an_archive_of_several_files(path):
    zipped(path, a=CSV, b=CSV)
    assert "holds 2 files, such as a and b" in refusal(path)
