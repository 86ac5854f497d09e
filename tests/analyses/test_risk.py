from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from shared_data import shared

import lacewing as lw
from lacewing.analyses.risk.curves import Curves
from lacewing.analyses.risk.experiments import read_monitoring, read_trial
from lacewing.analyses.risk.program import Experiments

EXAMPLES = Path(__file__).parents[2] / "examples"
TRIAL = EXAMPLES / "feeding_trial.csv"


def real(name):
    return pd.read_csv(shared(f"data/dose_response/{name}.csv"))


def peak(rows, form="beta-poisson"):
    trial = read_trial(lw.read_table(rows), "dose", "total", "infected", [])
    found = Experiments(trial, form).most_likely()
    deviance = Curves(form, found).deviance(trial)
    return np.r_[found["alpha"], found["beta" if form == "exact" else "n50"], deviance]


def test_maximum_likelihood():
    rotavirus = real("rotavirus")
    assert peak(rotavirus) == pytest.approx([0.2650, 5.597, 6.815], rel=3e-4)
    assert peak(rotavirus, "exact") == pytest.approx([0.1732, 0.1881, 5.046], rel=4e-4)
    rotavirus.loc[4, ["total", "infected"]] = 7, 6
    assert peak(rotavirus) == pytest.approx([0.253, 6.17, 6.20], rel=1e-3)
    assert peak(real("campylobacter")) == pytest.approx([0.1593, 1006, 3.545], rel=6e-4)
    assert peak(real("salmonella_anatum_unverified"))[:2] == pytest.approx([0.318, 37100], rel=2e-3)
    source = read_monitoring(lw.read_table(real("cryptosporidium_counts")))
    c, r = np.concatenate(list(Experiments(source=source).most_likely().values()))
    assert [c, r] == pytest.approx([0.005208, 1.756], rel=4e-4)
    terms = stats.nbinom.logpmf(source.count, r, r / (r + c * source.volume))
    assert terms.sum() == pytest.approx(-51.837, abs=5e-4)


@pytest.mark.parametrize(
    ("error", "alpha", "n50", "risk"),
    [
        (0, [0.25, 0.13, 0.47], [6.1, 1.3, 27], [0.0061, 0.0013, 0.051]),
        (0.5, [0.25, 0.13, 0.53], [7.5, 1.1, 48], [0.0053, 0.00054, 0.064]),
    ],
)
def test_rotavirus_agrees_with_quadrature(error, alpha, n50, risk):
    model = {"form": "beta-poisson", "dose_error": error, "at_doses": [0.01]}
    result = lw.risk(real("rotavirus"), **model, draws=5000, seed=1)
    found = result["constants"].set_index("constant").iloc[:, :3]
    assert list(found.loc["alpha"]) == pytest.approx(alpha, rel=0.06)
    assert list(found.loc["n50"]) == pytest.approx(n50, rel=0.15)
    assert list(result["doses"].iloc[0, 1:4]) == pytest.approx(risk, rel=0.2)
    assert result.cautioned and "impossible" in result.findings[-1]


def test_the_default_form_agrees_with_quadrature_and_gives_no_impossible_risk():
    trial = {"dose": [0.1, 1, 10, 100], "total": [8] * 4, "infected": [0, 3, 6, 7]}
    result = lw.risk(trial, at_doses=[0.01], seed=1)
    scores = np.linspace(-4, 4, 160)
    alpha, beta = np.exp(np.meshgrid(1.5 * scores - 1, 5 * scores + 3))
    organisms = np.arange(200)[:, None, None]
    escape = np.exp(special.betaln(alpha, beta + organisms) - special.betaln(alpha, beta))

    def chance(dose):
        return np.clip(1 - np.sum(stats.poisson.pmf(organisms, dose) * escape, 0), 0, 1)

    weights = np.outer(*[stats.norm.pdf(scores)] * 2)
    for dose, total, infected in zip(*trial.values(), strict=True):
        weights *= stats.binom.pmf(infected, total, chance(dose))
    levels = [0.5, 0.025, 0.975]
    wanted = np.quantile(chance(0.01), levels, weights=weights, method="inverted_cdf")
    assert list(result["doses"].iloc[0, 1:4]) == pytest.approx(wanted, rel=0.1)
    assert not result.cautioned and result["doses"]["risk_q97.5"][0] < 0.01


def test_curves_agree_with_independent_values():
    doses = np.geomspace(1e-3, 1e4, 30)
    for a, b in [(0.17, 0.19), (0.3, 5e4), (3, 40)]:
        curves = Curves("exact", {"alpha": np.array([a]), "beta": np.array([b])})
        wanted = 1 - special.hyp1f1(a, a + b, -doses)
        np.testing.assert_allclose(curves.probability(np.log10(doses))[0], wanted, rtol=2e-4)
    wiki = Curves("beta-poisson", {"alpha": np.array([0.253]), "n50": np.array([6.17])})
    assert wiki.probability(-2).item() == pytest.approx(0.00585, abs=5e-6)


def test_a_scenario_agrees_with_simulated_events(command):
    files = {"monitoring": "effluent", "die-off": "die_off", "scenarios": "exposures"}
    words = " ".join(f"--{flag} '{EXAMPLES / name}.csv'" for flag, name in files.items())
    assert command(f"risk '{TRIAL}' {words} --form beta-poisson --seed 1 --out o").status == 0
    at = pd.read_csv("o/constants.csv", index_col=0)["estimate_plug_in"]
    row, random, n = pd.read_csv("o/risk.csv").iloc[1], np.random.default_rng(1), 2_000_000
    logs = random.normal(np.log10(at["median_concentration"]), at["concentration_sd"], n)
    logs -= random.normal(1.5, 0.3, n) + random.triangular(1, 2, 2.5, n)
    dose = random.lognormal(-7, 0.5, n) * 10 ** (logs - at["die_off_rate"] * random.random(n))

    def yearly(doses):
        return 1 - np.mean((1 + doses / at["beta"]) ** -at["alpha"]) ** 50

    assert row["yearly_risk_plug_in"] == pytest.approx(yearly(dose), rel=0.015)
    assert yearly(dose / 10 ** row["further_removal_plug_in"]) == pytest.approx(1e-4, rel=0.015)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"monitoring": {"concentration": [1, 0, 3]}}, "no limit"),
        ({"monitoring": {"count": [0, 0], "volume": [1, 1]}}, "Every count is 0"),
        ({"scenarios": {"volume": [1], "events": [1], "remval": [2]}}, "has no remval"),
        ({"scenarios": {"volume": [1], "events": [1]}}, "no concentration"),
        ({"scenarios": {"volume": ["lots"], "events": [1]}}, "column volume"),
    ],
)
def test_bad_input(given, message):
    with pytest.raises(lw.ModelError, match=message):
        lw.risk(TRIAL, **given)


@pytest.mark.parametrize("error", [0, 0.5])
def test_doses_in_a_larger_unit_than_organisms_are_refused_by_the_exact_form(error):
    trial = {"dose": [0.001, 0.01, 0.1, 1], "total": [10] * 4, "infected": [0, 4, 8, 10]}
    with pytest.raises(lw.ModelError, match="more than could have swallowed"):
        lw.risk(trial, dose_error=error)
