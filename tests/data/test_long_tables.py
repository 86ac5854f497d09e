"""Long tables stay with the fast reader when a gap comes late."""

import numpy as np
import pytest

from lacewing.data import read_data, table_cells


def read(tmp_path, monkeypatch, late):
    monkeypatch.setattr(table_cells, "_CELLS_IN_A_BLOCK", 1800)
    rows = ["a,1,2"] * 3000
    rows[1500] = rows[2500] = late
    (tmp_path / "long.csv").write_text("\n".join(["site,x,y", *rows, ""]))
    return read_data(tmp_path / "long.csv")


@pytest.mark.parametrize("late", ["b,NA,2", "b,,2", "b,.,NA"])
def test_a_late_gap(tmp_path, monkeypatch, late):
    monkeypatch.delattr(table_cells, "_any_blocks")
    data = read(tmp_path, monkeypatch, late)
    assert np.flatnonzero(data.arrays["x"] != 1).tolist() == [1500, 2500]
    assert data.text["site"][1499:1502].tolist() == ["a", "b", "a"]


@pytest.mark.parametrize("late", [",,", "# checked,,", ""])
def test_late_blank_rows_and_remarks_are_skipped(tmp_path, monkeypatch, late):
    assert read(tmp_path, monkeypatch, late).arrays["x"].tolist() == [1] * 2998


def test_late_text_makes_a_column_text(tmp_path, monkeypatch):
    assert read(tmp_path, monkeypatch, "b,few,2").text["x"][1499:1501].tolist() == ["1", "few"]
