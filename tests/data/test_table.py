"""Columns as analyses ask for them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from lacewing.data import number_levels, read_data, read_table, table_cells
from lacewing.errors import ModelError


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def table(text):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return read_table("t.csv")

    return table


def test_columns_are_found_whatever_their_spelling(table):
    read = table(" Birth  Weight ,n,N\n1,2,3\n")
    assert read.name("birth_weight") == read.name("BIRTH.WEIGHT") == "Birth  Weight"
    assert (read.numbers("n")[0], read.numbers("N")[0]) == (2, 3)
    assert "weight" not in read
    with pytest.raises(ModelError, match=r"no column birth wieght.\nDid you mean Birth  Weight"):
        read.numbers("birth wieght")
    with pytest.raises(ModelError, match="Columns 1 and 2 could each be age"):
        table("Age,AGE\n1,2\n").numbers("age")


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("", "y is missing."),
        ("<5", 'y is "<5", which is not a number.'),
        ("-1", "y is -1, but it cannot be negative."),
        ("2.5", "y is 2.5, but it must be a whole number."),
        ("inf", "y is infinite, but it must be finite."),
    ],
)
def test_a_bad_count_is_named_by_its_line(table, cell, words):
    read = table(f"A title\n\ng,y\na,1\n\n# checked\nb,2\nc,{cell}\nd,4\n")
    for part in (read, read.take([1, 2, 3]).take([False, True, True])):
        with pytest.raises(ModelError) as caught:
            part.counts("y")
        assert str(caught.value).startswith(f"t.csv, line 8, column y: {words}")
    assert read.take([3, 0]).counts("y").tolist() == [4, 1]


def test_flags(table):
    read = table("a,b,c,d\n+,Yes,TRUE,1.0\n-,no,false,0\nPOS,,NA,2\n")
    assert read.flags("a").tolist() == [1, 0, 1]
    assert_array_equal(read.flags("b", missing=True), [1, 0, nan])
    assert_array_equal(read.flags("c", missing=True), [1, 0, nan])
    with pytest.raises(ModelError, match='line 4, column d: d is "2", which is neither'):
        read.flags("d")


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        ("01 1 001", ["01", "1", "001"]),
        ("1001.0 NA 7.0", ["1001", "", "7"]),
        ("250.0 250.00 1E5", ["250.0", "250.00", "1E5"]),
        ("None none Nan", ["None", "none", ""]),
        ("ZA NA BW", ["ZA", "NA", "BW"]),
        ("ZA NA BW ZA NA BW", ["ZA", "NA", "BW"] * 2),
        ("NY NY CA NA", ["NY", "NY", "CA", ""]),
        ("Zo\u00eb Zoe\u0308", ["Zo\u00eb", "Zo\u00eb"]),
        ("M F NA", ["M", "F", ""]),
    ],
)
def test_labels(table, cells, labels):
    read = table("id,x\n" + "".join(f"{cell},1\n" for cell in cells.split()))
    assert read.labels("id", missing=True).tolist() == labels


def test_levels():
    read = read_table(
        pd.DataFrame(
            {
                "n": [10, 9, 10],
                "word": ["b", "A", "a"],
                "size": pd.Categorical(["small", "big", "big"], ["tiny", "small", "big"]),
                "id": [2**60 + 1, 2**60, 5],
            }
        )
    )
    codes, labels = read.levels("n")
    assert (codes.tolist(), labels) == ([1, 0, 1], ["9", "10"])
    assert read.levels("word")[1] == ["a", "A", "b"]
    assert read.levels("size")[1] == ["small", "big"]
    assert read.levels("id")[1] == ["5", str(2**60), str(2**60 + 1)]


@pytest.mark.parametrize("delimiter", [",", ";"])
@pytest.mark.parametrize("late", ["007", "12345678901234567891", "x7"])
def test_an_identifier_late_in_a_long_table(table, monkeypatch, late, delimiter):
    monkeypatch.setattr(table_cells, "_CELLS_IN_A_BLOCK", 1000)
    rows = [f"{i % 9};{i},05" for i in range(3000)]
    rows[2500] = f"{late};2500,05"
    text = "\n".join(["id;x", *rows])
    read = table(text if delimiter == ";" else text.replace(",", ".").replace(";", ","))
    read = pickle.loads(pickle.dumps(read))
    assert read.labels("id")[2499:2502].tolist() == ["6", late, "8"]
    np.testing.assert_allclose(read.numbers("x"), np.arange(3000) + 0.05, rtol=1e-15)
    assert set(number_levels(read_data("t.csv"), "id")[1]) == {*"012345678", late}


def test_points_above_a_late_decimal_comma_may_be_thousands(table):
    read = table("n;x\n" + "1.200;1\n" * 2000 + "1.300;1,5\n")
    assert read.numbers("x")[-1] == 1.5
    with pytest.raises(ModelError, match="thousands separator"):
        read.numbers("n")


def test_one_long_remark_is_not_padding_for_every_row(table):
    read = table("x,remark\n" + "1,ok\n" * 2000 + f"2,{'y' * 100_000}\n")
    assert read.labels("remark").nbytes < 1_000_000
    assert read_data("t.csv").text["remark"][0] == "ok"


ROWS = "area,cases,people\nA,12,100\nB,30,250\nC,8,70\n"


@pytest.mark.parametrize(
    "foot",
    [
        "Source: the registry, 2020\n",
        "Notes:,,\nProvisional,,\n",
        ",,\nProvisional figures,,\n,,\n",
        "* Counts are provisional,,\n",
        '"Counts are provisional, and may change.",,\n',
    ],
)
def test_footnotes_are_skipped_with_a_note(table, foot):
    read = table(ROWS + foot)
    assert read.counts("cases").tolist() == [12, 30, 8]
    assert "taken for footnotes" in read.notes[0]


@pytest.mark.parametrize("row", ["Western Isles,,", "All Saints,49,300", "*D,1,2", "D,50,7"])
def test_a_last_row_that_is_data_is_kept(table, row):
    assert len(table(f"{ROWS}{row}\n")) == 4


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (ROWS + "Scotland,50,420\n", "line 5, column area: This row holds the totals"),
        (ROWS + ",50,\n", "line 5, column area: This row holds the totals"),
        (ROWS + "All areas,50,\n\nSource: x\n", 'line 5, column area: The rows labelled "All'),
        (ROWS.replace("A,", "Scotland,50,420\nA,"), "line 2, column area: This row holds"),
        ("sex,y\nF,10\nM,12\nTotal,22\nF,3\nM,4\nTotal,7\n", "line 4, column sex: The rows"),
        (ROWS + "counts for the last year may change,,\n", "line 5: Is this a footnote"),
    ],
)
def test_totals_and_doubtful_rows_are_refused(table, text, words):
    with pytest.raises(ModelError, match=words):
        table(text)


def test_row_names(table):
    read = table('"","x"\n"Skye",1\n"Banff",2\n')
    assert read.names == ["x"]
    assert read.labels("row.names").tolist() == ["Skye", "Banff"]


def test_r_text_as_a_table(table):
    read = table('N <- 2\nd <- data.frame(id = c("01", "02"), g = factor(c("b", "a")))')
    assert read.labels("id").tolist() == ["01", "02"]
    assert read.labels("g").tolist() == ["b", "a"]


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"a": [1, 2], "b": [1]}, "b has 1 value, but a has 2"),
        ({"a": 1}, "single value"),
        ({"a": []}, "no rows"),
    ],
)
def test_mappings_that_are_not_tables(columns, words):
    with pytest.raises(ModelError, match=words):
        read_table(columns)


@pytest.mark.parametrize(
    "cells",
    [
        "1,200|1,200,300|7.5",
        "1.200|1.200.300|7,5",
        "1\xa0200|1\xa0200\xa0300|7,5",
        "1'200|1'200'300|7.5",
        "1,200.0|1200300|7.5",
    ],
)
def test_thousands_separators_that_can_be_nothing_else(table, cells):
    read = table("g;x\n" + "".join(f"a;{cell}\n" for cell in [*cells.split("|"), "."]))
    assert_array_equal(read.numbers("x", missing=True), [1200, 1200300, 7.5, nan])


def test_a_point_between_semicolons_may_set_thousands_apart(table):
    with pytest.raises(ModelError, match=r"line 3, .*thousands separator"):
        table("g;n\na;870\nb;1.209\n").numbers("n")
    assert table("x;n\n0.5;870\n1;1.209\n").numbers("n").tolist() == [870, 1.209]


def test_labels_that_look_alike():
    table = read_table({"a": ["St Mary", "St\u00a0Mary\u200b"], "b": ["breast", "Breast."]})
    assert table.levels("a")[1] == ["St Mary"]
    with pytest.raises(ModelError, match="differ only in"):
        table.refuse_respelled("b", "")
