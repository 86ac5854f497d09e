"""CSV that reads back exactly, and that a spreadsheet does not run."""

import csv

import numpy as np
import pandas as pd
import pytest

from lacewing.data.writing import write_table


def written(table, folder, delimiter=","):
    write_table(table, folder / "out.csv")
    with (folder / "out.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


def test_numbers_read_back_exactly(tmp_path):
    rng = np.random.default_rng(1)
    values = rng.normal(size=500) * 10.0 ** rng.integers(-300, 300, 500)
    assert [float(cell) for (cell,) in written({"x": values}, tmp_path)[1:]] == values.tolist()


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
