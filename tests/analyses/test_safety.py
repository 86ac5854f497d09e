"""`lacewing safety`, against R's glm.nb, closed forms and enumeration."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from shared_data import shared

import lacewing as lw
from lacewing.analyses.safety.beliefs import Factor, Moments
from lacewing.analyses.safety.empirical_bayes import LARGEST_PHI, Estimate, fit_curve
from lacewing.analyses.safety.panel import Ratings
from lacewing.analyses.safety.sites import read_sites
from lacewing.errors import ModelError

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name):
    return pd.read_csv(EXAMPLES / f"safety_{name}.csv")


def test_ratings_times_a_study():
    def combined(is_gamma):
        return Factor.product([Factor.matching(Moments(m, 0.01), is_gamma) for m in (0.6, 0.8)])

    beta, gamma = combined(False), combined(True)
    assert [beta.a, beta.b, beta.mean] == pytest.approx([24.8, 11.2, 0.6889], abs=5e-5)
    assert beta.interval == pytest.approx([0.531, 0.827], abs=5e-4)
    assert gamma.interval == pytest.approx(stats.gamma.interval(0.95, 36 + 64 - 1, scale=1 / 140))


def test_resampling_agrees_with_every_resample_enumerated():
    factors = np.array([[0, 0.33, 0.67], [0.33, 1, np.nan], [0.67, 1, 1]])
    picks = list(itertools.product(range(3), repeat=3))
    resamples = (factors[np.ix_(rows, columns)] for rows in picks for columns in picks)
    means = [np.nanmean(each) for each in resamples if np.isfinite(each).any()]
    ratings = Ratings(*np.indices((3, 3)).reshape(2, -1), factors.ravel()).applicable()
    ours = ratings.resampled_means(np.random.default_rng(1))
    assert [ours.mean(), ours.std()] == pytest.approx([np.mean(means), np.std(means)], abs=0.01)


def test_experts_who_never_vary_count_once_each():
    opinions = np.array([0.4, 0.5, 0.55, 0.6, 0.7])
    experts, crashes = np.indices((5, 40)).reshape(2, -1)
    _, variance = Ratings(experts, crashes, opinions[experts]).moments(np.random.default_rng(1))
    assert 1.959964 * variance**0.5 == pytest.approx(stats.t.ppf(0.975, 4) * stats.sem(opinions))


def test_the_worked_ranking(command):
    files = " ".join(f"--{x} {EXAMPLES}/safety_{x}.csv" for x in ("ratings", "studies", "costs"))
    assert command(f"safety {files} --crashes 50 --seed 1 --out out").status == 0
    ranks, evidence = (
        pd.read_csv(f"out/{x}.csv").set_index("countermeasure") for x in ("ranking", "evidence")
    )
    rated = example("ratings").groupby("countermeasure")["factor"]
    share = (rated.count() / rated.size())[ranks.index]
    np.testing.assert_allclose(evidence["rating"], rated.mean()[ranks.index], atol=0.01)
    np.testing.assert_allclose(ranks["amf"], 1 - share * (1 - evidence["combined"]), atol=0.005)
    np.testing.assert_allclose(
        ranks["saved_per_cost"] * ranks["cost"], 50 * (1 - ranks["amf"]), 1e-4
    )
    assert (ranks.index[0], ranks["p_best_value"].idxmax()) == ("roundabout", "warning signs")
    assert 0.34 < evidence.loc["roundabout", "combined"] < 0.45
    assert Path("out/report.html").read_text("utf-8").count("<svg") == 3


def test_a_unanimous_measure_is_left_out_and_a_harmful_one_gets_a_gamma():
    ratings = example("ratings")
    ratings.loc[ratings["countermeasure"] == "signals", "factor"] = 1
    ratings.loc[ratings["countermeasure"] == "warning signs", "factor"] += 0.5
    ratings["factor"] = ratings["factor"].astype(object).fillna("Not applicable")
    result = lw.safety(ratings=ratings, seed=1)
    assert "signals is not ranked: every rating is 1" in result.findings[-1]
    assert result["ranking"]["amf_q2.5"].iloc[-1] > 1
    assert result["evidence"]["distribution"].str.startswith("Gamma").all()


def test_a_study_that_contradicts_the_experts_is_not_trusted():
    studies = {"countermeasure": ["Roundabout"], "amf": [0.9], "sd": [0.03]}
    with pytest.warns(lw.ConvergenceWarning, match="put roundabout at 0.3"):
        lw.safety(ratings=example("ratings"), studies=studies, seed=1)


def test_signals_before_and_after():
    files = {x: shared(f"data/crash_before_after/{x}.csv") for x in ("treated", "reference")}
    result = lw.safety(**files, seed=1, progress=False)
    curve, estimates = result["curve"], result["estimates"].set_index("method")
    assert list(curve["maximum_likelihood"]) == pytest.approx(
        [-9.917109, 1.073186, 0.005988, 0.19013], abs=1e-6
    )
    hauer = estimates.loc["empirical Bayes"]
    assert list(hauer[["expected", "variance", "seen"]]) == pytest.approx(
        [1632.65, 1951.69, 1929], abs=0.005
    )
    assert [hauer["amf"], hauer["sd"]] == pytest.approx([1.18065, 0.04172], abs=5e-6)
    assert estimates.loc["naive", "amf"] == pytest.approx(1.2550, abs=5e-5)
    assert "At 140 of 228 treated sites" in result.findings[2]


def test_full_bayes_is_hauer_when_the_curve_is_known():
    reference = pd.concat([example("reference")] * 20)
    table = lw.safety(treated=example("treated"), reference=reference, seed=1, progress=False)
    full, hauer, _ = table["estimates"][["amf", "sd", "expected"]].to_numpy()
    np.testing.assert_allclose(full[::2], hauer[::2], rtol=0.005)
    assert full[1] == pytest.approx(hauer[1], rel=0.05)


def test_the_worked_study(command):
    files = " ".join(f"--{x} {EXAMPLES}/safety_{x}.csv" for x in ("treated", "reference"))
    assert command(f"safety {files} --seed 1 --out out").status == 0
    amf = pd.read_csv("out/summary.csv").set_index("name").loc["amf"]
    assert amf["q2.5"] < 0.8 < amf["q97.5"] < 1  # the data were simulated with 0.8
    assert "Cumulative residual" in Path("out/report.html").read_text("utf-8")


def test_sites_with_no_extra_variation_and_no_crashes_after():
    reference = example("reference").assign(lit=lambda t: np.where(t["site"] % 2, "yes", "no"))
    reference["crashes"] = np.where(reference["lit"] == "yes", 3, 6)
    treated = lw.read_table(example("treated").assign(lit="no"))
    curve = fit_curve(read_sites(lw.read_table(reference), treated, ["major"], ["lit"]))
    assert (curve.phi, list(curve.slopes)) == (
        LARGEST_PHI,
        pytest.approx([0, -np.log(2)], abs=1e-7),
    )
    assert (Estimate(0, 10, 4).amf, Estimate(0, 10, 4).sd) == (0, 0)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("ratings", lambda t: pd.concat([t, t[:1]]), "row 601, column expert: this expert has"),
        ("ratings", lambda t: t.assign(factor=t["factor"] * 100), "must be at most 10"),
        ("ratings", lambda t: t[t["expert"] == "E1"], "(?s)No countermeasure can.*two experts"),
        ("studies", lambda t: t.replace("roundabout", "roundabouts"), "Did you mean roundabout"),
        ("costs", lambda t: t[1:], "There is no cost for roundabout"),
        ("treated", lambda t: t.assign(minor_after=0), "column minor_after: it must be above 0"),
        ("treated", lambda t: t.drop(columns="years_after"), "no column years_after"),
        ("treated", lambda t: t.assign(site=7), "row 2, column site: site 7 is here twice"),
        ("reference", lambda t: t.assign(minor=t["major"] / 2), "column minor: among sites"),
        ("reference", lambda t: t[:5], "There are 5 reference sites"),
    ],
)
def test_bad_tables(name, change, message):
    names = ("treated", "reference") if name in ("treated", "reference") else ("ratings", name)
    tables = {each: example(each) for each in names}
    with pytest.raises(ModelError, match=message):
        lw.safety(**tables | {name: change(tables[name]).reset_index(drop=True)})


def test_the_two_uses_do_not_mix(command):
    assert "Give --ratings" in command("safety").err
    status, _, err = command(f"safety --ratings {EXAMPLES}/safety_ratings.csv --traffic major")
    assert (status, "--traffic: this is for a before-after study" in err) == (2, True)
