"""CSV that reads back exactly, and that a spreadsheet does not run."""

import csv

import numpy as np
import pandas as pd
import pytest

from lacewing.data.writing import write_results, write_table


def written(table, folder, delimiter=","):
    write_table(table, folder / "out.csv")
    with (folder / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


def test_numbers_read_back_exactly(tmp_path):
    rng = np.random.default_rng(1)
    values = rng.normal(size=500) * 10.0 ** rng.integers(-300, 300, 500)
    assert [float(cell) for (cell,) in written({"x": values}, tmp_path)[1:]] == values.tolist()


def test_special_numbers_among_other_columns(tmp_path):
    x, y = np.array([[np.inf, np.nan, -0.0, 10.0], [np.nan, -np.inf, 100.05, 1e20]])
    rows = written({"x": x, "y": y, "g": list("abcd"), "z": x}, tmp_path)[1:]
    assert [",".join(row) for row in rows[:3]] == ["inf,,a,inf", ",-inf,b,", "0,100.05,c,0"]
    assert (rows[3][0], float(rows[3][1])) == ("10", 1e20)


def test_results_lose_only_their_noise(tmp_path):
    third = 1 / 3
    table = {
        "x": [5e5 + third],
        "rr": [1 + third],
        "rr_low": [third / 100],
        "rr_high": [3 + third],
        "mean": [2010 + third],
        "q2.5": [2010 + third / 2],
        "q97.5": [2010 + 2 * third],
        "p_above": [1 - third / 1000],
        "p_typed": [0.123456789],
    }
    write_results(pd.DataFrame(table), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split()[1].split(",") == [
        repr(5e5 + third),
        *("1.33333", "0.00333333", "3.33333"),
        *("2010.333333", "2010.166667", "2010.666667"),
        *("0.999666667", "0.123456789"),
    ]


@pytest.mark.parametrize(
    ("name", "label", "is_marked"),
    [("areas.csv", "Tromsø", True), ("areas.csv", "Ayr", False), ("summary.csv", "Tromsø", False)],
)
def test_excel_is_told_of_utf8(tmp_path, name, label, is_marked):
    write_table({"id": [label]}, tmp_path / name)
    assert (tmp_path / name).read_text("utf-8") == "\ufeff" * is_marked + f"id\n{label}\n"


def test_a_frame_of_every_kind(tmp_path):
    frame = pd.DataFrame(
        {
            "n": pd.array([2**60 + 1, None], "Int64"),
            "x": np.array([-0.1, np.nan], np.float32),
            "ok": [True, False],
            "day": pd.to_datetime(["2024-03-01", None]),
            "name": pd.Categorical(['Tromsø, "N"', None]),
        }
    )
    assert written(frame, tmp_path)[1:] == [
        [str(2**60 + 1), "-0.1", "True", "2024-03-01", 'Tromsø, "N"'],
        ["", "", "False", "", ""],
    ]


def test_formulas_are_inert(tmp_path):
    cells = ["=1+1", " @A1", "-2+3", "\t+x", "a;=1+1", "-2.5", -3]
    table = {"=a": cells, "b": cells}
    guarded = ["'=a", "'=1+1", "' @A1", "'-2+3", "'\t+x", "a;=1+1", "-2.5", "-3"]
    assert [row[0] for row in written(table, tmp_path)] == guarded
    by_semicolons = [cell for row in written(table, tmp_path, ";") for cell in row]
    assert not any(cell.startswith(("=", "+", "@")) for cell in by_semicolons)


def test_a_failure_leaves_the_old_file(tmp_path):
    written({"x": [1]}, tmp_path)
    with pytest.raises(ValueError, match="shorter"):
        written({"x": [1, 2], "y": [1]}, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["x\n1\n"]
