"""Relative survival against published cells, likelihoods written out by hand, and simulation."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize
from shared_data import shared

import lacewing as lw
from lacewing.analyses.survival.baseline import RisingSpline
from lacewing.analyses.survival.masking import masked

EXAMPLES = Path(__file__).parents[2] / "examples"
TIMES = {"died": "died", "time": "days", "seed": 1, "progress": False}
YEARLY = {"breaks": "1,2,3,4,5", "days_per_year": 365}  # as in the reference fits


def slovenia(patients=None, **options):
    folder = shared("data/slovenia_colorectal/patients.csv").parent
    options |= {"age": "age_days", "diagnosed": "diagnosed", "days_per_year": 365}
    table = folder / "patients.csv" if patients is None else patients
    return lw.survival(table, life_table=folder / "life_table.csv", **TIMES | options)


def leukaemia(change=lambda table: table):
    folder = shared("data/leuk_survival/patients.csv").parent
    patients, edges = (change(pd.read_csv(folder / f"{n}.csv")) for n in ("patients", "edges"))
    return lw.survival(patients, age="age", areas=edges, id="area", **YEARLY | TIMES)


def assert_clean(result):
    assert result.trusted
    assert not result.fit.posterior.stats["diverging"].any()


def test_slovenia():
    result = slovenia(**YEARLY)
    assert_clean(result)
    cells, means = result["follow_up"], result.summary()["mean"]
    assert (len(cells), cells["deaths"].sum()) == (20, 3801)
    assert cells["person_years"].sum() == pytest.approx(15844.48, abs=0.005)
    assert cells["expected_deaths"].sum() == pytest.approx(617.4, abs=0.05)
    best = [-1.216, -1.967, -2.486, -2.637, -3.080, 0.084, 0.288, 0.717]
    assert (abs(means - best) < 0.3 * result.summary()["sd"]).all()
    young = result["survival"].query("group == 'under 55' and years == 5")
    assert young["survival"].item() == pytest.approx(0.529, abs=0.003)


def test_leukaemia_in_any_order_of_rows():
    result = leukaemia()
    assert_clean(result)
    for name, mean, sd in [
        ("beta[age 55 to 64]", 0.668, 0.108),
        ("beta[age 65 to 74]", 1.090, 0.093),
        ("beta[age 75 and over]", 1.528, 0.101),
        ("sigma", 0.371, 0.108),
        ("rho", 0.54, 0.27),
    ]:
        assert result.summary().loc[name, "mean"] == pytest.approx(mean, abs=0.3 * sd)
    shuffled = leukaemia(lambda table: table.sample(frac=1, random_state=1))
    pd.testing.assert_frame_equal(shuffled["areas"], result["areas"])


def test_area_effects_simulated_onto_slovenian_patients_are_found():
    patients = pd.read_csv(shared("data/slovenia_colorectal/patients.csv"))
    rates = pd.read_csv(shared("data/slovenia_colorectal/life_table.csv"))
    rates = rates.set_index(["sex", "year", "age"])["hazard_per_day"]
    random, count = np.random.default_rng(3), len(patients)
    effects = 0.5 * np.sin(np.arange(12) * np.pi / 6)
    area = random.integers(12, size=count)
    days = random.exponential(365 / (0.2 * np.exp(effects[area])))
    for now in range(0, 1830, 10):
        year = (pd.to_datetime(patients["diagnosed"]) + pd.Timedelta(days=now + 5)).dt.year
        age = ((patients["age_days"] + now + 5) // 365.25).clip(upper=103)
        hazard = rates.reindex(pd.MultiIndex.from_arrays([patients["sex"], year, age]))
        wait = random.exponential(1 / hazard.to_numpy().clip(1e-12))
        days = np.where(wait < 10, np.minimum(days, now + wait), days)
    patients = patients.assign(area=area + 1, days=np.minimum(days, 1830), died=days < 1830)
    ring = pd.DataFrame({"node1": np.arange(1, 13), "node2": np.arange(1, 13) % 12 + 1})
    result = slovenia(patients, areas=ring, id="area", period_years=4)
    assert result.trusted
    areas = result["areas"]
    assert ((areas["ehr_low"] < np.exp(effects)) & (np.exp(effects) < areas["ehr_high"])).sum() > 9
    assert np.corrcoef(np.log(areas["ehr"]), effects)[0, 1] > 0.95
    # Without the life table the old would seem to fare far worse.
    assert (abs(np.log(result["effects"]["ehr"])) < 0.2).all()
    cells = result["area_periods"]
    assert np.corrcoef(np.log(cells["ehr"]), effects.repeat(2))[0, 1] > 0.9


def test_the_default_intervals_follow_a_hazard_that_falls_steeply():
    """Yearly steps would give 0.47 and 0.26."""
    years = 3 * (-np.log(np.arange(0.5, 4000) / 4000)) ** (1 / 0.4)
    result = lw.survival({"days": np.minimum(years, 9) * 365.25, "died": years < 9}, **TIMES)
    truth = np.exp(-((np.arange(1, 6) / 3) ** 0.4))
    assert list(result["survival"]["survival"]) == pytest.approx(truth, abs=0.003)
    assert list(result["follow_up"]["end"]) == [1, 2, 3, 4, 5]
    assert not result.cautioned


def test_completed_years_are_not_taken_as_exact():
    years = -5 * np.log(np.arange(0.5, 4000) / 4000)
    result = lw.survival({"years": years // 1, "died": years > 0}, **TIMES | {"time": "years"})
    assert result["survival"]["survival"].iloc[-1] == pytest.approx(np.exp(-1), abs=0.003)


def test_a_period_analysis_is_not_for_the_healthier_mix_who_reach_its_window():
    random, stage = np.random.default_rng(1), np.arange(20_000) % 2
    table = {"days": random.exponential(365.25 / np.array([0.05, 1])[stage]).clip(1, 4000)}
    table |= {"died": table["days"] < 4000, "stage": stage}
    table["diagnosed"] = (np.datetime64("2005-01-01") + random.integers(0, 4017, 20_000)).astype(
        str
    )
    options = {"diagnosed": "diagnosed", "window": "2015,2015", "covariates": "stage"}
    result = lw.survival(table, **TIMES | options)
    truth = np.exp([-0.25, -5]).mean()  # those at risk in 2015 would give 0.58
    assert result["survival"]["survival"].iloc[-1] == pytest.approx(truth, abs=0.02)


def flat_life_table(rate=0.03):
    return pd.DataFrame({"age": range(111), "mx": rate})


def test_the_flexible_model_with_late_entry_matches_its_likelihood():
    random = np.random.default_rng(1)
    years = np.minimum(3 * random.weibull(0.7, 3000), random.exponential(1 / 0.03, 3000))
    entry = random.uniform(-1, 2, 3000).clip(0)
    years, entry = years[years > entry], entry[years > entry]
    died, end = years < 5, np.minimum(years, 5)

    def cost(point):
        level, shape = np.exp(point)
        hazard = level * shape * end ** (shape - 1) / 5**shape
        return np.sum(level * (end**shape - entry**shape) / 5**shape - died * np.log(0.03 + hazard))

    level, shape = np.exp(optimize.minimize(cost, [0, 0], method="Nelder-Mead").x)
    table = {"years": years, "entry": entry, "died": years > 0, "age": np.full(len(years), 60.5)}
    options = {"time": "years", "time_unit": "years", "entry": "entry", "age": "age"}
    result = lw.survival(
        table, life_table=flat_life_table(), baseline="flexible", df=1, **TIMES | options
    )
    summary = result.summary()
    assert (abs(summary["mean"] - [np.log(level), shape]) < 0.15 * summary["sd"]).all()
    assert result["survival"]["survival"].iloc[-1] == pytest.approx(np.exp(-level), abs=0.002)
    assert result["follow_up"]["ederer"].iloc[-1] == pytest.approx(np.exp(-level), abs=0.02)


def test_the_baseline_is_a_restricted_cubic_spline_that_rises():
    spline = RisingSpline(np.array([-3.0, -1, 0, 0.5, 1.2]), 5.0)
    x = np.linspace(-5, 3, 801)
    curve, rise = spline.bases(np.exp(x))
    first, last = spline.knots[[0, -1]]

    def cubed(knot):
        return np.maximum(x - knot, 0) ** 3

    shares = (last - spline.knots[1:-1]) / (last - first)
    bends = [
        cubed(knot) - share * cubed(first) - (1 - share) * cubed(last)
        for knot, share in zip(spline.knots[1:-1], shares, strict=True)
    ]
    usual = np.column_stack([x**0, x, *bends])
    assert usual @ np.linalg.lstsq(usual, curve, rcond=None)[0] == pytest.approx(curve, abs=1e-9)
    assert np.gradient(curve, x, axis=0) == pytest.approx(rise, abs=1e-3)
    assert (rise > -1e-12).all()


def test_avoidable_deaths_match_integrals():
    random, area = np.random.default_rng(1), np.arange(4000) % 2
    years = random.exponential(1 / (0.03 + np.array([0.1, 0.3])[area])).clip(max=10)
    table = {"days": years * 365.25, "died": years > 0, "age": 0 * years + 60.5, "area": area}
    options = {"areas": {"from": [0], "to": [1]}, "id": "area", "age": "age", "breaks": 5}
    result = lw.survival(table, life_table=flat_life_table(), target_ratio=0.5, **TIMES | options)
    base = np.exp(result.fit["a"].reshape(-1, 1))
    hazards = base * result.fit["EHR"].reshape(-1, 2)

    def deaths(rate):
        return integrate.quad_vec(lambda t: 2000 * rate * np.exp(-(rate + 0.03) * t), 0, 5)[0]

    areas, avoidable = result["areas"], deaths(hazards) - deaths(0.5 * base)
    assert list(areas["excess_deaths"]) == pytest.approx(np.median(deaths(hazards), 0), rel=0.002)
    assert list(areas["avoidable"]) == pytest.approx(np.median(avoidable, 0), abs=1.5)
    assert list(areas["survival"]) == pytest.approx(np.median(np.exp(-5 * hazards), 0), abs=0.001)
    postponed = 2000 * np.exp(-0.15) * (np.exp(-2.5 * base) - np.exp(-5 * hazards)).sum(axis=1)
    assert result["avoidable"]["deaths"].iloc[-1] == pytest.approx(np.median(postponed), abs=1.5)


@pytest.mark.parametrize(
    ("counts", "hidden"),
    [
        ([9, 20, 30], []),
        ([2, 30, 20], [0, 2]),
        ([0, 1, 30, 20], [0, 1, 3]),
        ([4, 4, 30, 20], [0, 1, 3]),
        ([3, 3, 30, 20], [0, 1]),
    ],
)
def test_a_masked_count_cannot_be_had_from_the_total(counts, hidden):
    table = pd.DataFrame({"deaths": np.array(counts, float)})
    found = masked(table, [table["deaths"]], ["deaths"], 5)
    assert list(np.flatnonzero(found["deaths"].isna())) == hidden


def test_the_example_masks_small_counts_and_keeps_patients_out_of_the_report(command):
    outcome = command(
        f"survival {EXAMPLES}/patients.csv --died died --time days --age age --diagnosed diagnosed "
        f"--life-table {EXAMPLES}/life_table.csv --areas {EXAMPLES}/districts.geojson "
        "--id district --covariates stage --period-years 5 --min-count 20 --seed 1 --out out"
    )
    assert outcome.status == 0, outcome.err
    kept = {path.name for path in Path("out-private").iterdir()}
    assert {"fit.nc", "data.json"} <= kept - {path.name for path in Path("out").iterdir()}
    assert Path("out/summary.csv").read_text() == Path("out-private/summary.csv").read_text()
    areas, page = pd.read_csv("out/areas.csv"), Path("out/report.html").read_text()
    hidden = areas[areas["deaths"].isna()]
    assert len(hidden) > 1
    assert areas["deaths"].min() >= 20
    assert hidden.filter(regex="patients|deaths|years|avoidable").isna().all(axis=None)
    assert areas["ehr"].notna().all()
    assert not any(date in page for date in pd.read_csv(EXAMPLES / "patients.csv")["diagnosed"])
    assert list(pd.read_csv("out/effects.csv")["term"][3:]) == [
        "stage 2",
        "stage 3",
        "period 2005 to 2009",
    ]


@pytest.mark.parametrize("interaction", ["IV", "linear"])
def test_other_interactions_find_no_trend_where_there_is_none(interaction):
    options = {"areas": EXAMPLES / "districts.geojson", "id": "district", "model": "icar"}
    options |= {"diagnosed": "diagnosed", "period_years": 4, "breaks": 5}
    result = lw.survival(EXAMPLES / "patients.csv", interaction=interaction, **TIMES | options)
    ratios = result["area_periods"].pivot(index="id", columns="period", values="ehr")
    assert result.trusted
    assert np.log(ratios).corr().min(axis=None) > 0.8


def test_patients_stay_out_of_the_folder_when_a_run_is_stopped_resumed_or_saved(command):
    def stop(stage, done, total):
        if stage == "Sampling":
            raise KeyboardInterrupt

    table = EXAMPLES / "patients.csv"
    with pytest.raises(KeyboardInterrupt) as stopped:
        lw.survival(table, out="out", **TIMES | {"progress": stop})
    assert not list(Path("out").iterdir())
    assert command(stopped.value.__notes__[0].removeprefix("To carry on: lacewing ")).status == 0
    result = lw.survival(table, **TIMES)
    result.save("later")
    assert np.array_equal(lw.open("out-private")["a"], lw.open("later-private")["a"])
    for folder in ("out", "later"):
        assert {path.suffix for path in Path(folder).glob("[!.]*")} == {".csv", ".html", ".stan"}
    with pytest.raises(lw.ModelError, match="could not be shared"):
        result.save("out-private", overwrite=True)
