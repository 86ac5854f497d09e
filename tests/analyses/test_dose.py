"""`lacewing dose`, against the R packages CurveFreeDesigns, dfcrm and BOIN, and plain loops."""

import functools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, stats

import lacewing as lw
from lacewing.analyses.dose.advice import Designs
from lacewing.analyses.dose.boin import boundaries
from lacewing.analyses.dose.trials import Design, Protocol, Trials
from lacewing.errors import ModelError

EXAMPLES = Path(__file__).parents[2] / "examples"
A, B = (0.05, 0.15, 0.30, 0.45, 0.60), (0.02, 0.05, 0.10, 0.16, 0.30)
SKELETON = (0.1225, 0.2040, 0.3, 0.4018, 0.5013)
TRIALS = 20_000


@functools.cache
def simulated(truth, skeleton, fewest):
    options = {"min_patients": fewest, "skipping": True, "trials": TRIALS, "seed": 1}
    return lw.dose(target=0.3, skeleton=skeleton, truth=truth, **options)


def advised(levels, toxicities, **options):
    patients = {"dose": levels, "toxicity": toxicities} | options.pop("more", {})
    usual = {"target": 0.3, "skeleton": SKELETON, "design": "one-step", "trials": 100, "seed": 1}
    return lw.dose(patients, **usual | options)


def next_doses(*patients, **options):
    table = advised(*patients, **options)["next"].set_index("design")
    return (table["action"] + " " + table["dose"]).to_dict()


def designs(penalty=1):
    protocol = Protocol(
        0.3, np.array(SKELETON), list("12345"), 0.35, 10, 30, 3, 4, penalty, True, 1
    )
    return Designs(protocol)


def trial(treated, toxic):
    return Trials(np.array([treated]), np.array([toxic]), np.array([0]), np.zeros(1))


@pytest.mark.parametrize(
    ("design", "skeleton", "fewest", "theirs", "chosen", "patients", "correct_in_b"),
    [
        ("one-step", None, 10, 10_000, (0.3, 23.8, 61.7, 14.2, 0.0), 11.8, 63.5),
        ("one-step", SKELETON, 10, 20_000, (1.1, 29.6, 49.2, 20.1, 0.0), 13.1, 9.2),
        ("one-step", SKELETON, 30, 20_000, (1.1, 30.7, 53.4, 14.8, 0.0), 30, 9.2),
        ("two-step", SKELETON, 30, 20_000, (0.8, 26.6, 55.4, 17.1, 0.0), 30, 14.2),
        ("CRM", SKELETON, 30, 1_000, (0.4, 12.9, 57.1, 27.4, 2.2), 30, 82.8),
        ("BOIN", SKELETON, 30, 10_000, (1.1, 23.5, 55.0, 19.0, 1.4), 30, 68.4),
        ("3+3", SKELETON, 30, None, (18.13, 40.06, 29.98, 8.42, 0.76), 12.71, 34.43),
    ],
)
def test_operating_characteristics(
    design, skeleton, fewest, theirs, chosen, patients, correct_in_b
):
    in_a = simulated(A, skeleton or A, fewest)["selection"].query("design == @design")
    in_b = simulated(B, skeleton or B, fewest)["characteristics"].query("design == @design")
    ours, expected = np.r_[in_a["selected"], in_b["correct"]], np.r_[chosen, correct_in_b] / 100
    allowed = 0.00005  # rounding, and then three standard errors
    if theirs:
        allowed = 0.0005 + 3 * np.sqrt(expected * (1 - expected) * (1 / TRIALS + 1 / theirs))
    assert (abs(ours - expected) <= allowed).all()
    assert in_a["patients"].sum() == pytest.approx(patients, abs=0.15 if theirs else 0.005)


def test_a_wrong_prior_is_called_out():
    assert "does badly" in simulated(B, SKELETON, 10).findings[-1]
    assert "does badly" not in simulated(A, A, 10).findings[-1]


def test_the_trial_of_neuenschwander():
    skeleton = (0.01, 0.015, 0.02, 0.025, 0.03, 0.04, 0.05, 0.10, 0.17, 0.30)
    more = {"patients": [3, 4, 5, 4, 2]}
    result = advised([1, 2, 3, 4, 7], [0, 0, 0, 0, 2], more=more, skeleton=skeleton, crm_sd=1.34)
    beta = result.summary().loc["crm_beta"]
    assert [beta["mean"], beta["sd"] ** 2] == pytest.approx([-0.47037, 0.09884], abs=5e-6)
    crm = result["next"].set_index("design").loc["CRM"]
    assert (crm["dose"], "nearest the target at dose 9" in crm["reason"]) == ("7", True)
    assert boundaries(0.3) == pytest.approx((0.236491, 0.358520), abs=1e-6)


def test_utilities_are_the_integrals_that_define_them():
    def utilities(results):
        found = []
        for k, guess in enumerate(SKELETON):
            a = 4 * guess + sum(toxic and dose <= k for dose, toxic in results)
            b = 4 * (1 - guess) + sum(not toxic and dose >= k for dose, toxic in results)
            below = integrate.fixed_quad(stats.beta.cdf, 0, 0.3, (a, b), 60)[0]
            above = integrate.fixed_quad(stats.beta.sf, 0.3, 1, (a, b), 60)[0]
            found.append((-below - 2.5 * above, a / (a + b)))
        return np.transpose(found)

    results = [(0, False), (1, False), (2, True), (1, False), (2, False)]
    now, chances = utilities(results)
    ahead = [[utilities([*results, (k, y)])[0].max() for k in range(5)] for y in (True, False)]
    every = designs(penalty=2.5)
    places = every.one_step.betas.places(trial([1, 2, 2, 0, 0], [0, 0, 1, 0, 0]))
    np.testing.assert_allclose(every.one_step.scores(places)[0], now, atol=1e-6)
    two_steps = now + chances * ahead[0] + (1 - chances) * ahead[1]
    np.testing.assert_allclose(every.two_step.scores(places)[0], two_steps, atol=1e-6)


def test_boin_selects_by_isotonic_regression():
    random, boin = np.random.default_rng(1), designs().boin
    for _ in range(200):
        n = random.multinomial(30, random.dirichlet(np.ones(5)))
        y = random.binomial(n, 0.25)
        barred = np.cumsum((n >= 3) & (stats.beta.sf(0.3, 1 + y, 1 + n - y) > 0.95)) > 0
        usable, expected = np.flatnonzero((n > 0) & ~barred), -1
        if len(usable):
            variances = (y + 0.05) * (n - y + 0.05) / ((n + 0.1) ** 2 * (n + 1.1))
            rates = ((y + 0.05) / (n + 0.1))[usable]
            smooth = optimize.isotonic_regression(rates, weights=1 / variances[usable]).x
            expected = usable[abs(smooth + 1e-10 * usable - 0.3).argmin()]
        assert boin.decide(trial(n, y)._replace(current=n.argmax()[None])).dose.item() == expected


def test_the_exact_three_plus_three_is_its_own_rule_simulated():
    design, tolerances = designs().by_name["3+3"], np.random.default_rng(1).random((40_000, 30))
    exact, run = (
        each(design, np.array(A), tolerances) for each in (type(design).outcome, Design.outcome)
    )
    np.testing.assert_allclose(run.selected, exact.selected, atol=0.008)
    np.testing.assert_allclose([run.treated, run.toxic], [exact.treated, exact.toxic], atol=0.03)


def test_the_start_of_a_trial():
    assert list(next_doses([1], [0]).values()) == ["give 2"] * 2 + ["give 1"] * 3
    assert set(next_doses([1, 1, 1], [0, 0, 0]).values()) == {"give 2"}


def test_untried_doses_are_skipped_only_on_request():
    assert next_doses([1], [1], skeleton=B)["one-step"] == "give 2"
    assert next_doses([1], [1], skeleton=B, skipping=True)["one-step"] == "give 3"
    assert "just after a toxicity" in advised([1], [1], skeleton=B).findings[1]


def test_scenario_columns_are_matched_to_the_doses():
    scenarios = {"Dose 5": [0.4], "scenario": ["x"], "dose_2.50": [0.1], "remarks": ["mild"]}
    result = lw.dose(target=0.3, skeleton=[0.2, 0.3], doses="2.5,5", scenarios=scenarios, seed=1)
    assert list(result["selection"]["truth"][:2]) == [0.1, 0.4]


def test_a_toxic_lowest_dose():
    assert "BOIN design says: stop" in advised([1] * 4, [1] * 4, design=None).findings[0]
    with pytest.warns(lw.ConvergenceWarning, match="4 of 4 patients had a toxicity at dose 1"):
        found = next_doses([1] * 4, [1] * 4)
    assert (found["one-step"], found["BOIN"], found["3+3"]) == ("give 1", "stop none", "stop none")
    assert next_doses([1] * 10, [1] * 10)["one-step"] == "stop none"


@pytest.mark.parametrize(
    ("patients", "options", "message"),
    [
        (([10], [0]), {}, "(?s)row 1, column dose: 10 is not one of the doses.*--doses"),
        (([1, 2], [0, 3]), {}, "row 2, column toxicity"),
        (([1, 2], [0, None]), {}, "row 2, column toxicity: toxicity is missing"),
        (([1], [4]), {"more": {"patients": [3]}}, "4 toxicities in only 3 patients"),
        (([1, 2, 3], [0, 0, 1]), {"more": {"n": [1, 2, 3]}}, "If it numbers the patients"),
        (([1], [0]), {"skeleton": [0.2, 0.1]}, "--skeleton: each guess must exceed the last"),
        (([1], [0]), {"doses": "5,4,3,2,1"}, "--doses: list the doses from the lowest"),
        (([1], [0]), {"truth": [0.1, 0.2]}, "--truth: give a rate for each of the 5 doses"),
        (([1], [0]), {"min_patients": 40}, "--min-patients"),
        (([1], [0]), {"trials": 10**6, "max_patients": 200}, "at most 333,333 trials"),
    ],
)
def test_bad_input(patients, options, message):
    with pytest.raises(ModelError, match=message):
        advised(*patients, **options)


def test_the_worked_example(command):
    design = "--target 0.3 --skeleton 0.05,0.15,0.3,0.45,0.6 --doses 10,20,40.0,60,80 --trials 500"
    files = f"{EXAMPLES}/dose_patients.csv --scenarios {EXAMPLES}/dose_scenarios.csv"
    status, out, _ = command(f"dose {files} {design} --design one-step --out out")
    assert (status, "2 of 8 patients, the one-step design says: give dose 40.0." in out) == (
        0,
        True,
    )
    assert 'In the scenario "more toxic", the one-step design selects a dose that is too' in out
    assert list(pd.read_csv("out/doses.csv")["patients"]) == [1, 1, 5, 1, 0]
    assert len(pd.read_csv("out/characteristics.csv")) == 15
    assert Path("out/report.html").read_text("utf-8").count("<svg") == 3


@pytest.mark.parametrize("column", ["patient", "cohort"])
def test_rows_out_of_the_order_of_treatment_are_refused(column):
    newest_first = {column: [3, 2, 1], "dose": [3, 2, 1], "toxicity": [1, 0, 0]}
    with pytest.raises(lw.ModelError, match=f"{column} 2 comes after {column} 3"):
        lw.dose(newest_first, target=0.3, skeleton=[0.1, 0.3, 0.5])


def test_cohorts_are_not_taken_for_single_patients():
    cohorts = {"dose": [1, 2], "evaluated": [3, 6], "toxicities": [0, 1]}
    with pytest.raises(ModelError, match="no column called patients"):
        lw.dose(cohorts, target=0.3, skeleton=[0.1, 0.3, 0.5])
