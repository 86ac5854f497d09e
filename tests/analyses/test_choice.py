import itertools
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from shared_data import shared

import lacewing as lw
from lacewing.analyses.choice.imputation import plan_imputation
from lacewing.analyses.choice.program import most_likely
from lacewing.analyses.choice.survey import read_survey
from lacewing.analyses.choice.utilities import read_terms

COMMUTES = Path(__file__).parents[2] / "examples" / "commutes.csv"


def test_sydney_to_melbourne():
    path = shared("data/travel_mode/travel_mode.csv")
    result = lw.choice(path, attributes="gcost,wait", traits="income:air", base="car", seed=1)
    wanted = [-0.015501, -0.096125, 0.013287, 5.2074, 3.1632, 3.8690]
    assert list(result["coefficients"]["maximum_likelihood"]) == pytest.approx(wanted, rel=1e-4)
    assert result.trusted and "-199.13" in result.findings[0]


def test_canada_by_maximum_likelihood():
    rows = pd.read_csv(shared("data/travel_mode/mode_canada.csv"))
    rows = rows.query("noalt == 4 and alt != 'bus'")
    rows = rows[rows.groupby("case")["choice"].transform("sum") == 1]

    def peak(ivt):
        table = lw.read_table(rows.assign(ivt=ivt))
        survey = read_survey(table, ["case", "alt", "choice"], None, [])
        return most_likely(survey, read_terms(survey, ["ivt", "cost", "ovt", "freq"], [], None).x)

    whole = peak(rows["ivt"])
    assert [whole.coefficients[0], whole.errors[0]] == pytest.approx([-0.00991, 0.00073], abs=5e-6)
    assert whole.log_likelihood == pytest.approx(-1919.839, abs=5e-4)
    seen = rows["ivt"].where((rows["choice"] == 1) | (rows["case"] % 5 == 0))
    means = seen.fillna(seen.groupby(rows["alt"]).transform("mean"))
    assert peak(means).coefficients[0] == pytest.approx(-0.00184, abs=5e-6)
    survey = read_survey(lw.read_table(rows.assign(ivt=seen)), ["case", "alt", "choice"], None, [])
    terms = read_terms(survey, ["ivt", "cost", "ovt", "freq"], [], None)
    filled = plan_imputation(survey, terms, "log(dist)", None, []).by_regression()
    assert most_likely(survey, filled).coefficients[0] == pytest.approx(-0.01190, abs=1e-5)


def test_blanks_are_imputed_and_the_truth_is_covered(command):
    line = "--attributes time,cost --impute-from 'log(distance)' --time time --cost cost --seed 1"
    assert command(f"choice '{COMMUTES}' {line} --scenario 'train time -20%' --out o").status == 0
    found = pd.read_csv("o/coefficients.csv")[:2]
    assert (abs(found["mean"] - [-0.05, -0.3]) < 2.5 * found["sd"]).all()
    given, filled = pd.read_csv(COMMUTES)["time"], pd.read_csv("o/completed_1.csv")["time"]
    assert (filled > 0).all() and filled[given.notna()].equals(given.dropna())
    assert list(np.sign(pd.read_csv("o/shares.csv")["change"][3:])) == [-1, -1, 1]


def test_no_calibration_subset_is_a_doubt_that_a_second_survey_removes():
    rows = pd.read_csv(COMMUTES)
    hidden = rows.assign(time=rows["time"].where(rows["choice"] == 1))[:600]
    model = {"attributes": "time,cost", "impute_from": "log(distance)", "seed": 1}
    with pytest.warns(lw.ConvergenceWarning, match="no calibration subset"):
        lw.choice(hidden, **model)
    assert lw.choice(hidden, calibration=rows[600:].query("traveller % 4 == 0"), **model).trusted


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"attributes": "cost,distance"}, "--traits"),
        ({"attributes": "cost", "base": "tram"}, "no alternative called tram"),
        ({"attributes": "cost", "scenario": "cheaper"}, "not a change"),
    ],
)
def test_bad_input(given, message):
    with pytest.raises(lw.ModelError, match=message):
        lw.choice(COMMUTES, **given)


def test_the_program_is_the_joint_density_of_a_ragged_survey():
    random, rows = np.random.default_rng(1), pd.read_csv(COMMUTES).dropna()[:240]
    rows = rows[(rows["choice"] == 1) | (random.random(len(rows)) < 0.8)]
    rows = rows[rows.groupby("traveller")["choice"].transform(lambda x: x.sum() * len(x) > 1)]
    rows = rows.sort_values(["traveller", "mode"], ignore_index=True)
    for name in ("time", "cost"):
        rows.loc[random.random(len(rows)) < 0.2, name] = np.nan
    shown = lw.choice(rows, attributes="time,cost", base="bus", show_model=True).specification
    model = shown.model()
    modes, z = sorted(set(rows["mode"])), np.log(rows["distance"])

    def density(point):
        at = model.constrain(point)
        at["coefficient"] = shown.data["centre"] + shown.data["axes"] @ at["rotated"]
        b, residuals = at["coefficient"], iter(at["blank_residual"])
        total = stats.norm.logpdf(at["blank_residual"]).sum()
        utility = rows["mode"].map(dict(zip(modes, [0, *b[2:]], strict=True)))
        for g, (name, mode) in enumerate(itertools.product(("time", "cost"), modes)):
            x = rows[name][rows["mode"] == mode].copy()
            seen, sd = x.dropna().index, at["imputation_sd"][g]
            shift = at["imputation_slope"][g, 0] * (z - z[seen].mean()) / z.std(ddof=0)
            mean = at["imputation_level"][g] + shift
            total += stats.norm.logpdf(np.log(x[seen]), mean[seen], sd).sum() + np.log(sd)
            for row in x.index.difference(seen):
                x[row] = np.exp(mean[row] + sd * next(residuals))
            utility[x.index] += b[g // len(modes)] * x
        total += utility @ rows["choice"]
        total -= utility.groupby(rows["traveller"]).agg(special.logsumexp).sum()
        sds = re.findall(r"coefficient\[\d\] ~ normal\(0, (.*)\)", shown.program)
        scales = {"imputation_level": 20, "imputation_slope": 2.5, "imputation_sd": 1}
        scales["coefficient"] = np.array(sds, float)
        return total + sum(stats.norm.logpdf(at[k], 0, v).sum() for k, v in scales.items())

    size = 4 + 18 + rows[["time", "cost"]].isna().sum(axis=None).sum()
    gaps = [model.log_density_gradient(x)[0] - density(x) for x in random.normal(0, 0.3, (3, size))]
    assert np.ptp(gaps) < 1e-6


def test_blanks_are_never_imputed_from_nothing_unasked():
    with pytest.raises(lw.ModelError, match="--impute-from: some attributes are blank"):
        lw.choice(pd.read_csv(COMMUTES).drop(columns="distance"), attributes="time,cost")
