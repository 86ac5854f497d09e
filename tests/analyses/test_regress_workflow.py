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
    assert {"age", "smoker[yes]"} <= set(names) and "u1[1]" not in names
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


@pytest.mark.filterwarnings("ignore::lacewing.ConvergenceWarning")
def test_rows_are_paired_however_they_were_sorted():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"x": rng.normal(size=80), "z": rng.normal(size=80)})
    table["y"] = (rng.logistic(size=80) < 2 * table["x"] + table["z"]).astype(int)
    table = table.sort_values(["y", "z"])

    def fitted(formula, rows):
        return lw.regress(formula, rows, family="binomial", draws=200, chains=2, seed=1)

    first = fitted("y ~ x", table)
    for rows in (table.sort_values(["y", "x"]), table.sample(frac=1, random_state=1)):
        found = lw.compare({"a": first, "b": fitted("y ~ z + x", rows)}, refit=0)
        a, b = (found.loo[name].pointwise["elpd"].to_numpy() for name in "ab")
        gaps = pd.Series(a, table.index) - pd.Series(b, rows.index)
        assert found.table["diff_se"].max() == pytest.approx(gaps.std() * 80**0.5, rel=0.01)


@pytest.mark.filterwarnings("ignore::lacewing.ConvergenceWarning")
def test_fits_that_dropped_different_rows_are_not_paired():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(60, 2)), columns=["age", "bmi"])
    table[["y", "sex"]] = rng.integers(2, size=(60, 2))
    table.loc[[0, 59], ["y", "sex"]] = 1
    table.loc[0, "age"] = table.loc[59, "bmi"] = np.nan
    options = {"family": "binomial", "draws": 50, "chains": 2, "seed": 1}
    fits = {name: lw.regress(f"y ~ sex + {name}", table, **options) for name in ("age", "bmi")}
    with pytest.raises(lw.ModelError, match="different data"):
        lw.compare(fits)


def test_no_one_is_told_to_edit_or_extend_what_an_analysis_wrote(command):
    table = Path(__file__).parents[2] / "examples" / "strongyloides"
    options = {"tests": "stool,serology", "count": "count", "priors": f"{table}_priors.csv"}
    lw.prevalence(f"{table}.csv", **options, robustness=False, seed=1, out="p")
    done = command("predict p")
    assert done.status == 2
    assert "own report" in done.err
    assert "--draws" not in command("resume p").err
