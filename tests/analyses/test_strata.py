from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from accuracy_data import assert_same_posterior, stratified_study
from scipy.special import expit, logit

import lacewing as lw

EXAMPLE = Path(__file__).parents[2] / "examples" / "cancer_sites.csv"
TINY = pd.DataFrame(
    {
        "stratum": list("aaabbb"),
        "x": [1, 0, 1, 1, 0, 0],
        "y": [1, 0, 0, 1, 0, np.nan],
        "count": [3, 4, 2, 1, 6, 2],
        "expected": [2, 2, 2, 1, None, None],
    }
)


def test_it_agrees_with_importance_sampling_from_the_prior():
    random, size = np.random.default_rng(1), 400_000

    def varied(mean, scale=1.0):
        return mean + np.abs(random.normal(0, scale, size)) * random.normal(size=(2, size))

    pooled = random.logistic(size=size)
    se_x, se_y = expit(varied(pooled)), expit(varied(logit(random.beta(8, 2, size))))
    sp_x = expit(varied(random.logistic(size=size)))
    prevalence = expit(varied(random.normal(0, 3, size), 1.5) + logit([[2 / 10], [1 / 10]]))
    weights, cases = expit(30 * (se_x + sp_x + se_y - 1)).prod(axis=0), np.zeros((2, size))
    for k, (_, x, y, count, _) in zip([0, 0, 0, 1, 1, 1], TINY.to_numpy(), strict=True):
        ill = prevalence[k] * (se_x if x else 1 - se_x)[k] * {1: se_y[k], 0: 1 - se_y[k]}.get(y, 1)
        well = (1 - prevalence[k]) * (1 - sp_x if x else sp_x)[k] * (y != 1)
        weights *= (ill + well) ** count
        cases[k] += random.binomial(count, ill / (ill + well))
    prior = {"sensitivity[y]": "beta(8, 2)", "specificity[y]": "1"}
    options = {"count": "count", "expected": "expected", "ess": 2_000, "progress": False}
    result = lw.strata(TINY, tests="x,y", prior=prior, seed=1, **options)
    fit, weights = result.fit, weights / weights.sum()
    assert_same_posterior(fit["sensitivity"][..., 0], expit(pooled), weights)
    assert_same_posterior(fit["stratum_specificity"][..., 1, 0], sp_x[1], weights)
    assert_same_posterior(fit["sir"][..., 0], cases[0] / 2, weights)
    assert_same_posterior(fit["underlying_sir"][..., 1], prevalence[1] * 9, weights)
    assert not result.cautioned
    assert any("cannot determine" in finding for finding in result.findings)


def test_a_rare_disease_is_not_inflated_by_its_priors():
    table, truth = stratified_study(8, 169, seed=0, prevalence=(0.005, 0.04))
    result = lw.strata(table, tests="t1,t2,t3", count="count", seed=1, progress=False)
    lower, upper = np.quantile(result.fit["total_true_cases"], [0.025, 0.975])
    assert lower <= truth["true_cases"].sum() <= upper < 2.5 * truth["true_cases"].sum()
    assert (result.trusted, result.fit.divergences) == (True, 0)


def test_large_strata_recover_their_own_accuracy_with_no_mirrored_labels():
    table, truth = stratified_study(4, 200_000, seed=2, prevalence=(0.1, 0.9))
    result = lw.strata(table, tests="t1,t2,t3", count="count", seed=1, progress=False)
    assert result.trusted
    assert np.abs(result.fit["stratum_sensitivity"] - truth["stratum_sensitivity"]).max() < 0.03
    assert result["strata"]["true_cases"].tolist() == pytest.approx(truth["true_cases"], rel=0.02)


def test_the_example(command):
    options = "--tests self_report,chart,registry --stratum site --count count --expected expected"
    assert command(f"strata {EXAMPLE} {options} --seed 1 --out fit").status == 0
    names = set(pd.read_csv("fit/summary.csv")["name"])
    assert {"sir[lung]", "new_sensitivity[chart]", "stratum_specificity[skin,registry]"} <= names
    assert "Standardised incidence ratio" in Path("fit/report.html").read_text()


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"y": 0, "ill": [1, 1, None, 1, 1, None]}, {"verified": "ill"}, "verified as healthy"),
        ({"stratum": "a"}, {}, "only one stratum"),
        ({"stratum": list("aaAbbb")}, {}, "differ only in letter case"),
        ({"expected": [2, 2, 3, 1, 1, 1]}, {}, "a has several different expected"),
        ({"expected": [2, 2, 2, 0, 0, 0]}, {}, "b needs an expected count"),
        ({}, {"prior": {"prevalence": "0.1"}}, "cannot be fixed"),
        ({}, {"prior": {"specificity[x]": "1", "sensitivity[y]": "1"}}, "x positive, y negative"),
    ],
)
def test_mistakes(changes, options, message):
    with pytest.raises(lw.ModelError, match=message):
        lw.strata(
            TINY.assign(**changes), tests="x,y", count="count", expected="expected", **options
        )
