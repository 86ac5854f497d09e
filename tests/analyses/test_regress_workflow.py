"""The general commands and plots, on what `lacewing regress` leaves behind."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lacewing as lw

FRAME = pd.read_csv(Path(__file__).parents[2] / "examples" / "clinics.csv").head(120)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("regression") / "a"
    result = lw.regress("pressure ~ age + smoker + (1|clinic)", FRAME, seed=1, out=folder)
    return result, folder


@pytest.fixture
def result(saved, command):
    shutil.copytree(saved[1], "a")
    return saved[0]


def test_an_opened_fit_has_the_names_of_the_summary(result, command):
    fit, names = lw.open("a"), list(pd.read_csv("a/summary.csv")["name"])
    assert list(fit.summary()["name"]) == names
    assert np.array_equal(fit["smoker[yes]"], fit["b"][:, :, 1])
    assert command("export a --out all").status == 0
    assert list(pd.read_csv("all/draws.csv"))[2:] == names
    assert command("export a --monitor age --out one").status == 0
    assert list(pd.read_csv("one/draws.csv")) == ["chain", "draw", "age"]
    assert command("report a").status == 0
    page = Path("a/fit-report.html").read_text()
    assert "smoker[yes]" in page
    assert "b[age]" not in page
    assert "u1[" not in page.partition("The program</h2>")[0]


def test_checks_take_those_names(result, command):
    assert command("check a --exceed 'smoker[yes]>4' --by clinic --kfold 2 --out c").status == 0
    (row,) = pd.read_csv("c/exceedance.csv").to_dict("records")
    assert row["name"] == "smoker[yes]"
    assert row["probability"] == pytest.approx((result["smoker[yes]"] > 4).mean())
    folds = pd.read_csv("c/pointwise.csv")["fold"]
    assert (folds.groupby(FRAME["clinic"]).nunique() == 1).all()

    table = lw.other_priors(result, {"smoker[yes]": "normal(-3, 0.01)"}, names=["smoker"]).table
    assert list(table["name"]) == ["smoker[yes]"] * 2
    assert table["mean"][1] == pytest.approx(-3, abs=0.01)


def test_plots_take_the_result(result):
    assert [panel.get_title("left") for panel in lw.plots.trace(result, "age").axes] == ["age"]
    rows = lw.plots.forest({"one": result}, "clinic").axes[0].get_yticklabels()
    assert {row.get_text() for row in rows} == {f"clinic[{name}]" for name in FRAME["clinic"]}
    for plot in set(lw.plots.__all__) - {"trace", "forest"}:
        assert getattr(lw.plots, plot)(result).axes


def test_a_shareable_fit_names_no_level_unless_asked(result):
    lw.export(result, "shared", "shareable", keep="b")
    names = list(lw.open("shared").summary()["name"])
    assert {"age", "smoker[yes]", "u1[1]"} <= set(names)
    assert b"clinic[" not in Path("shared/fit.nc").read_bytes()


def test_columns_are_not_mistaken_for_the_programs_data(result, command):
    FRAME.assign(y=0).to_csv("new.csv")
    done = command("predict a new.csv")
    assert done.status == 2
    assert "--predict" in done.err


def test_a_longer_fit_is_never_put_beside_the_old_tables(result, command):
    draws = result.fit.posterior.draws + 10
    assert command(f"resume a --draws {draws}").status == 2
    assert command(f"resume a --draws {draws} --out longer").status == 0
    assert list(pd.read_csv("longer/summary.csv")["name"]) == list(result.summary()["name"])
