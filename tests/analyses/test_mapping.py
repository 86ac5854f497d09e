"""`lacewing map`."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browser import chromium, console_errors, requests
from scipy import stats
from shared_data import shared

import lacewing as lw
from lacewing.analyses.areas.periods import read_periods
from lacewing.data import read_table

geopandas = pytest.importorskip("geopandas")

ROOT = Path(__file__).parents[2]
TABLE, OUTLINES = ROOT / "examples/districts.csv", ROOT / "examples/districts.geojson"
LINE = {"from": ["a", "b"], "to": ["b", "c"]}
BRIEF = {"draws": 50, "chains": 2, "compare": "none", "model": "lognormal"}
UNCONVERGED = pytest.mark.filterwarnings("ignore::lacewing.ConvergenceWarning")


def districts():
    return pd.read_csv(TABLE, dtype={"district": str})


def fit(table, **options):
    usual = {"areas": OUTLINES, "id": "district", "observed": "cases", "population": "people"}
    return lw.map(table, **{**usual, "strata": "age", "seed": 1, "progress": False, **options})


def small(table, **options):
    usual = {"areas": LINE, "id": "id", "observed": "y", "seed": 1, "progress": False}
    return lw.map({"id": list("abc")} | table, **usual | BRIEF | options)


def test_the_command_on_scotland(command):
    folder = shared("data/scotland_lip")
    outcome = command(
        f"map {folder}/scotland_lip.csv --areas {folder}/scotland.shp --id id --observed observed "
        "--expected expected --model lognormal --prior 'tau=gamma(1,0.05)' "
        "--prior 'intercept=normal(0,31.6)' --seed 1 --out atlas"
    )
    assert outcome.status == 0 and "islands, with no neighbours: 6, 8 and 11" in outcome.out
    areas = pd.read_csv("atlas/areas.csv")
    assert ",".join(areas) == "id,observed,expected,smr,rr,rr_low,rr_high,p_exceed"
    assert list(areas["id"]) == list(range(1, 57))
    assert list(areas["rr"][[0, 48, 54, 55]]) == pytest.approx([4.66, 0.34, 0.44, 0.66], rel=0.04)
    assert list(areas["id"][areas["p_exceed"] >= 0.957]) == [*range(1, 12), 14, 15]
    means = pd.read_csv("atlas/summary.csv", index_col="name")["mean"]
    assert [means["intercept"], means["sigma"]] == pytest.approx([0.080, 0.762], abs=0.02)
    joined = geopandas.read_file("atlas/areas.gpkg")
    original = geopandas.read_file(folder / "scotland.shp").sort_values("id", ignore_index=True)
    assert joined.crs == original.crs and joined.geom_equals(original).all()
    assert list(joined["rr"]) == pytest.approx(list(areas["rr"]), rel=5e-6)  # six digits
    assert list(pd.read_csv("atlas/comparison.csv")["model"]) == ["BYM2", "lognormal"]
    page = Path("atlas/report.html").read_text("utf-8")
    assert "Skye-Lochalsh (1): 6.43 (9 seen, 1.40 expected)" in page
    assert "intrinsic_car" not in page.partition("Convergence</h2>")[0]
    side_by_side = lw.map_side_by_side("atlas", Path("atlas"), titles=["one", "other"])
    assert side_by_side.svg().count(f"Skye-Lochalsh (1): {areas['rr'][0]:.2f} (") == 2


def test_scotland_with_a_covariate_agrees_with_a_program_in_bugs():
    """GeoBUGS's lip cancer model, but for the islands, which there have no spatial term."""
    folder = shared("data/scotland_lip")
    table = pd.read_csv(folder / "scotland_lip.csv")
    pairs = pd.read_csv(folder / "adjacency.csv").to_numpy()
    pairs = np.array(sorted([*pairs.tolist(), *pairs[:, ::-1].tolist()]))
    program = """model {
      beta0 ~ dflat()
      beta1 ~ dnorm(0, 1.0E-5)
      tau.s ~ dgamma(0.5, 0.0005)
      tau.h ~ dgamma(0.5, 0.0005)
      s[1:56] ~ car.normal(adj[], weights[], num[], tau.s)
      for (i in 1:56) {
        h[i] ~ dnorm(0, 1 / (1 / tau.h + equals(num[i], 0) / tau.s))
        log(RR[i]) <- beta0 + beta1 * AFF[i] + s[i] + h[i]
        observed[i] ~ dpois(expected[i] * RR[i])
      }
    }"""
    data = {name: table[name].to_numpy() for name in ("observed", "expected", "AFF")}
    data |= {"adj": pairs[:, 1], "weights": np.ones(len(pairs))}
    data["num"] = np.bincount(pairs[:, 0])[1:]
    wanted = lw.Model(program, data).sample(seed=1, monitor=["beta1", "RR"], progress=False)
    options = {"id": "id", "observed": "observed", "expected": "expected", "covariates": "AFF"}
    options |= {"model": "bym", "prior_set": "geobugs", "compare": "none", "progress": False}
    atlas = lw.map(table, areas=folder / "adjacency.csv", seed=1, **options)
    assert atlas.trusted
    assert atlas.fit["beta"].mean() == pytest.approx(wanted["beta1"].mean(), abs=0.15)
    areas = atlas["areas"]
    assert areas["rr"].to_numpy() == pytest.approx(wanted["RR"].mean(axis=(0, 1)), rel=0.04)
    raised, islands = [*range(1, 8), 9, 10, *range(12, 18), 19, 22], [8, 11]
    assert set(areas["id"][areas["p_exceed"] >= 0.95].astype(int)) == {*raised, *islands}


@UNCONVERGED
@pytest.mark.parametrize(
    ("path", "options", "wanted"),
    [
        (
            "penn_lung/strata.csv",
            {"observed": "cases", "strata": "race,sex,age"},
            {0: (55, 69.627305), 1: (1275, 1182.428036), 50: (1415, 1219.102696)},
        ),
        (
            "ohio_lung/counts.csv",
            {"observed": "deaths", "strata": "sex,race", "time": "year", "interaction": "linear"},
            {0: (6, 8.278660)},
        ),
    ],
)
def test_published_expected_counts(path, options, wanted):
    table = shared(f"data/{path}")
    options = options | BRIEF | {"id": "area", "population": "population"}
    atlas = fit(table, areas=table.with_name("edges.csv"), **options)
    rows = atlas["periods" if "time" in options else "areas"]
    for row, (_, expected) in wanted.items():
        assert rows["expected"][row] == pytest.approx(expected, abs=1e-6)
    assert "time" in options or [rows["observed"][k] for k in wanted] == [55, 1275, 1415]


@UNCONVERGED
def test_standardising_by_hand():
    table = {"id": list("aabbcc"), "age": ["young", "old"] * 3}
    table |= {"y": [2, 9, 0, 0, 4, 0], "n": [1000, 300, 500, 0, 2000, 100]}
    standard = {"age": ["old", "young"], "population": [1, 3]}
    rates = {"age": ["old", "young"], "rate": [0.02, 0.001]}
    atlas = small(table, population="n", strata="age", standard=standard, rates=rates)
    assert list(atlas["areas"]["expected"]) == pytest.approx([7, 0.5, 4])
    details = atlas["details"]
    assert list(details["rate"]) == pytest.approx([900, 0, 150])
    variance, heaviest = 2 * 75**2 + 9 * (250 / 3) ** 2, 250 / 3
    low = variance / 1800 * stats.chi2.ppf(0.025, 2 * 900**2 / variance)
    mean, variance = 900 + heaviest, variance + heaviest**2
    high = variance / (2 * mean) * stats.chi2.ppf(0.975, 2 * mean**2 / variance)
    assert [details["rate_low"][0], details["rate_high"][0]] == pytest.approx([low, high])
    assert stats.poisson.sf(10, 7 * details["smr_low"][0]) == pytest.approx(0.025)
    assert stats.poisson.cdf(0, 0.5 * details["smr_high"][1]) == pytest.approx(0.025)
    table["e"] = [1, 2, 3, 0, 5, 6]
    given = small(table, expected="e", population="n", strata="age", standard=standard)
    assert list(given["areas"]["expected"]) == [3, 3, 11]
    assert list(given["details"]["rate"]) == pytest.approx([900, 0, 150])


@UNCONVERGED
def test_the_order_of_rows_changes_nothing():
    options = {"time": "year", "covariates": "smoking", **BRIEF, "model": "bym2"}
    outlines = geopandas.read_file(OUTLINES).sample(frac=1, random_state=1)
    one = fit(districts(), **options)
    other = fit(districts().sample(frac=1, random_state=2), areas=outlines, **options)
    for name, table in one.tables.items():
        pd.testing.assert_frame_equal(table, other[name], check_exact=True)


@UNCONVERGED
def test_no_file_depends_on_a_masked_count(tmp_path):
    table = districts()
    totals = table.groupby(["district", "year"])["cases"].transform("sum")
    changed = table.assign(cases=table["cases"].mask(totals < 5, 1))
    for name, each in {"true": table, "changed": changed}.items():
        atlas = fit(each, time="year", min_count=5, out=tmp_path / name, **BRIEF)
    for path in [*tmp_path.glob("true/*"), tmp_path / "true-private/data.json"]:
        other = path.parent.with_name(path.parent.name.replace("true", "changed")) / path.name
        assert path.suffix == ".gpkg" or path.read_bytes() == other.read_bytes(), path.name
    assert not {"fit.nc", "data.json"} & {path.name for path in tmp_path.glob("true/*")}
    periods, areas = atlas["periods"], geopandas.read_file(tmp_path / "true/areas.gpkg")
    is_small = totals[::2].to_numpy() < 5
    for rows, hidden in [(periods, is_small), (areas, is_small.reshape(48, 5).any(axis=1))]:
        assert 0 < hidden.sum() < len(rows) and rows["rr"].notna().all()
        for column in ("observed", "expected", "smr", "smr_high", "excess"):
            assert (rows[column].isna() == hidden).all(), column
    has_small_stratum = (table["cases"].to_numpy().reshape(-1, 2) < 5).any(axis=1)
    assert (has_small_stratum & ~is_small).any() and not has_small_stratum.all()
    assert (periods["rate_high"].isna() == has_small_stratum).all()
    assert (areas["rate"].isna() == has_small_stratum.reshape(48, 5).any(axis=1)).all()
    pooled = table.groupby("age")["cases"].sum() / table.groupby("age")["people"].sum()
    expected = (table["people"] * table["age"].map(pooled)).to_numpy().reshape(-1, 2).sum(axis=1)
    assert periods["expected"][~is_small].to_numpy() == pytest.approx(expected[~is_small], rel=0.02)


@UNCONVERGED
@pytest.mark.parametrize("by_period", [False, True])
def test_expected_counts_that_sum_to_the_cases_do_not_give_a_lone_small_count(by_period):
    """Their total less the shown counts is that count, and RR's weights give the withheld one."""
    table = pd.DataFrame({"id": list("abcabc"), "t": [1, 1, 1, 2, 2, 2], "n": [3, 20, 31] * 2})
    found = []
    for hidden in (0, 4):
        table["y"] = [hidden, 25, 30, 6, 18, 45]
        sums = table.groupby(table["t"] * by_period)[["y", "n"]].transform("sum")
        table["e"] = table["n"] * sums["y"] / sums["n"]
        atlas = small(table.to_dict("list"), expected="e", time="t", min_count=5)
        found.append(atlas.specification.data["expected"])
        assert found[-1] == pytest.approx(table["e"].to_numpy(), rel=0.05)
    assert found[0] == pytest.approx(found[1], rel=1e-7)


def test_linear_trends_and_covariates_in_any_units_are_recovered():
    random = np.random.default_rng(3)
    income, slopes = random.normal(30_000, 5_000, 48), random.normal(0.05, 0.04, 48)
    area, year = np.divmod(np.arange(48 * 6), 6)
    risk = np.exp(4e-5 * (income[area] - 30_000) + slopes[area] * (year - 2.5))
    table = {"district": [f"{k + 1:02}" for k in area], "income": income[area], "e": 900 + 0 * year}
    table |= {"when": [f"{2001 + y}-{2 + y:02}" for y in year], "cases": random.poisson(900 * risk)}
    atlas = fit(
        table,
        population=(),
        strata=(),
        expected="e",
        time="when",
        interaction="linear",
        covariates="income",
        compare="none",
    )
    assert atlas.trusted
    assert atlas.summary()["mean"]["beta[income]"] == pytest.approx(4e-5, rel=0.03)
    assert np.log(atlas["details"]["trend"]).to_numpy() == pytest.approx(slopes, abs=0.03)
    assert atlas["periods"]["rr"].to_numpy() == pytest.approx(risk, rel=0.07)


@pytest.mark.parametrize(
    ("labels", "days"),
    [
        ([201911, 201912, 202001], 365.25 / 12),
        ([201951, 201952, 202001], 7),
        ([20191230, 20191231, 20200101], 1),
        ([199899, 199900, 200001], 365.25),
        (["25/12/2019", "01/01/2020", "08/01/2020"], 7),
    ],
)
def test_dates_that_are_run_together_do_not_leap_at_new_year(labels, days):
    periods = read_periods(read_table({"when": labels}), "when")[1]
    assert periods.unit == "year"
    assert list(365.25 * np.diff(periods.times)) == pytest.approx([days, days], rel=1e-3)


@UNCONVERGED
def test_outcomes_in_columns_or_rows_give_one_atlas_that_opens_offline(tmp_path):
    options = {"time": "year", "interaction": "IV", "covariates": "smoking", "draws": 100}
    options |= {"compare": "none", "chains": 2}
    wide = fit(districts(), observed="cases,other_cases", out=tmp_path / "atlas", **options)
    keys = ["district", "year", "age", "people", "smoking"]
    long = fit(districts().melt(keys), observed="value", outcome="variable", **options)
    pd.testing.assert_frame_equal(wide["periods"], long["periods"])
    cells = wide["periods"].assign(fitted=lambda t: t["rr"] * t["expected"])
    totals = cells.groupby(["id", "outcome"])[["observed", "expected", "fitted"]].sum()
    assert list(wide["areas"]["rr"]) == pytest.approx(list(totals["fitted"] / totals["expected"]))
    assert list(totals["observed"].xs("cases", level=1)) == list(
        districts().groupby("district")["cases"].sum()
    )
    assert 0.5 < np.mean((cells["observed"] - cells["fitted"]) ** 2 / cells["fitted"]) < 1.1
    with chromium() as browser:
        browser.get(address := (tmp_path / "atlas/report.html").as_uri())
        assert (console_errors(browser), requests(browser)) == ([], [address])
        assert len(browser.find_elements("css selector", "svg.map path")) == 48 * 22


@UNCONVERGED
def test_a_wide_run_monitors_the_areas_and_reports_every_period(monkeypatch):
    options = {"time": "year", **BRIEF, "draws": 100}
    whole = fit(districts(), **options)
    monkeypatch.setattr("lacewing.analyses.mapping.design._MOST_MONITORED", 40)
    monkeypatch.setattr("lacewing.analyses.mapping.draws._MOST_NUMBERS", 1)
    monkeypatch.setattr("lacewing.analyses.mapping.draws._FEWEST_DRAWS", 100)
    wide = fit(districts(), **options)
    means = wide.summary()["mean"].filter(like="RR")
    assert list(means) == pytest.approx(list(whole["areas"]["rr"]))
    halved = whole.fit["RR_period"][:, ::2].mean(axis=(0, 1)).ravel()
    assert wide["periods"]["rr"].to_numpy() == pytest.approx(halved)


@UNCONVERGED
def test_gaps_are_filled_only_if_asked():
    table = districts().query("district != '07' and not (district == '09' and year == 2020)")
    with pytest.raises(lw.ModelError, match=r"(?s)not in the table: 07.*--fill-gaps"):
        fit(table, time="year")
    atlas = fit(table, time="year", fill_gaps=True, **BRIEF)
    lacking = atlas["periods"].query("observed.isna()")
    assert list(lacking["id"]) == ["07"] * 5 + ["09"] and lacking["rr"].between(0.3, 3).all()


@pytest.mark.parametrize(
    ("column", "options"),
    [
        ("age", {}),
        ("age", {"outcome": "age", "strata": ()}),
        ("district", {"areas": {"from": ["01"], "to": ["02"]}}),
    ],
)
def test_rows_of_totals_are_refused(column, options):
    table = districts()[["district", "year", "age", "cases", "people"]]
    keys = [key for key in ("district", "year", "age") if key != column]
    totals = table.groupby(keys, as_index=False)[["cases", "people"]].sum()
    table = pd.concat([table, totals.assign(**{column: "Alle"})], ignore_index=True)
    with pytest.raises(lw.ModelError, match=f'column {column}: The counts of "Alle" are the total'):
        fit(table, time="year", **options)


@UNCONVERGED
def test_strata_without_cases_are_not_taken_to_be_without_people():
    with pytest.raises(lw.ModelError, match="rows without cases seem to have been left out"):
        fit(districts().query("cases > 0"), strata="age,year")
    atlas = fit(districts()[1:], strata="age,year", **BRIEF)
    assert "lack rows for some strata of age and year: 01. They are" in " ".join(atlas.notes)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (
            {"e": [1, 0, 1]},
            {},
            "row 2, column e: These areas have cases, but an expected count of 0: b.",
        ),
        ({"y": [1, None, 3]}, {}, "row 2, column y: Counts are missing for b."),
        ({"y": [1, "<5", 3]}, {}, 'y is "<5"'),
        ({"y": [1, 2.5, 3]}, {}, "whole number"),
        ({"y": [0, 0, 0]}, {}, "Every count of y is 0"),
        ({}, {"min_count": 5}, "below --min-count 5"),
        (
            {"id": list("abcb"), "y": [1] * 4, "e": [1] * 4},
            {},
            "row 4, column id: These areas have more than one row: b.",
        ),
        ({"x": [2, 2, 2]}, {"covariates": "x"}, "x is the same in every area"),
        ({"x": ["1", "2", "n/k"]}, {"covariates": "x"}, 'x is "n/k"'),
        ({"x": [1, 2, 4], "z": [3, 5, 9]}, {"covariates": "x,z"}, "z is a combination"),
        ({"x": ["Rural", "rural", "town"]}, {"covariates": "x"}, "Spell them alike"),
        ({"sex": ["Male", "male", "male"]}, {"strata": "sex"}, "Spell them alike"),
        ({"t": ["May", "June", "May"]}, {"time": "t"}, '"June" is not a time'),
        ({"t": [1, 2, 1]}, {"time": "t"}, "no rows for b in 1, a in 2 and c in 2"),
        ({"n": [5, 1, 5]}, {"trials": "n"}, "row 2, column y: There are more cases than trials"),
        ({}, {"expected": ()}, "--expected: this is needed"),
        ({}, {"observed": "y,e"}, "one column for each"),
        ({}, {"interaction": "IV"}, "--time: this is needed"),
        ({}, {"compare": "lerou"}, "Did you mean leroux?"),
        ({}, {"prior": {"rho": "beta(1,1)"}}, "this model has no rho"),
        (
            {},
            {"model": "bym2", "areas": {"from": ["a"], "to": ["a"]}},
            "no two areas are neighbours",
        ),
    ],
)
def test_mistakes_are_named(table, options, message):
    with pytest.raises(lw.ModelError, match=re.escape(message)):
        small({"y": [1, 2, 3], "e": [1, 1, 1]} | table, **{"expected": "e"} | options)


def test_an_edge_list_needs_no_geopandas():
    code = (
        "import sys; sys.modules.update(geopandas=None, shapely=None, libpysal=None)\n"
        "import lacewing as lw\n"
        f"atlas = lw.map(dict(id=list('abc'), y=[5, 9, 4], e=[6, 6, 6]), areas={LINE}, id='id',"
        "observed='y', expected='e', compare='none', seed=1)\n"
        "assert 'V plot' in atlas.report().html()"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
