"""Known figures for five classic data sets."""

import numpy as np
import pandas as pd
import pytest
from prevalence_figures import CLUE_PRIORS, CLUES, SUBSETS, has_quantiles
from shared_data import shared

import lacewing as lw
from lacewing.analyses.beta_tables import named_priors
from lacewing.analyses.prevalence.design import design_of
from lacewing.analyses.prevalence.fit_check import maxima
from lacewing.analyses.prevalence.patterns import read_patterns
from lacewing.data import read_table

DENTISTS = [f"dentist{j}" for j in range(1, 6)]
ASSAYS = [f"test{j}" for j in range(1, 5)]


def analyse(name, tests, **options):
    table = shared(f"data/{name}/{name}.csv")
    result = lw.prevalence(table, tests=tests, count="count", seed=1, progress=False, **options)
    assert result.trusted
    return result


def assert_means(result, name, expected):
    rows = result.summary().filter(regex=rf"^{name}\b", axis=0)
    assert (abs(rows["mean"] - expected) < 4 * rows["mcse"] + 0.0005).all(), rows


def assert_parameters(result, expected, rounding=0.0005):
    fit = result.fit
    accuracies = np.stack([fit["sensitivity"], fit["specificity"]], axis=-1)
    columns = [fit["prevalence"], *accuracies.reshape(fit["prevalence"].size, -1).T]
    for draws, figures in zip(columns, expected, strict=True):
        assert has_quantiles(draws, figures, rounding, ess=4000)


def strongyloides(tests, **options):
    priors = shared("data/strongyloides/priors.csv")
    return analyse("strongyloides", tests, priors=priors, label_rule=False, ess=4000, **options)


def test_strongyloides_by_each_test_alone():
    stool = [(0.758, 0.396, 0.988), (0.302, 0.209, 0.478), (0.951, 0.884, 0.986)]
    assert_parameters(strongyloides("stool"), stool)
    serology = [(0.845, 0.225, 0.991), (0.829, 0.733, 0.926), (0.619, 0.227, 0.946)]
    assert_parameters(strongyloides("serology"), serology)


def test_strongyloides_by_both_tests():
    result = strongyloides("stool,serology")
    stool = [(0.305, 0.223, 0.430), (0.960, 0.907, 0.989)]
    serology = [(0.888, 0.791, 0.954), (0.697, 0.371, 0.955)]
    assert_parameters(result, [(0.773, 0.518, 0.925), *stool, *serology])
    assert_means(result, "p_disease", [0.981, 0.787, 0.849, 0.306])
    assert result["patterns"]["p_disease"].tolist() == pytest.approx(
        result.fit["p_disease"].mean(axis=(0, 1))
    )


def test_strongyloides_with_a_covariance():
    result = strongyloides("stool,serology", dependence="covariance")
    stool, serology = (
        [(0.28, 0.2, 0.4), (0.95, 0.89, 0.99)],
        [(0.84, 0.74, 0.93), (0.66, 0.29, 0.95)],
    )
    assert_parameters(result, [(0.84, 0.54, 0.99), *stool, *serology], rounding=0.005)
    assert has_quantiles(result.fit["covariance_diseased"], (0.028, 0.003, 0.057), ess=4000)
    assert has_quantiles(result.fit["covariance_healthy"], (0.012, 0.001, 0.053), ess=4000)


def test_hui_walter():
    result = analyse("hui_walter_tb", "mantoux,tine", population="population")
    assert_means(result, "prevalence", [0.029, 0.715])
    assert_means(result, "sensitivity", [0.966, 0.968])
    assert_means(result, "specificity", [0.992, 0.982])
    said = " ".join(result.findings)
    assert "equally accurate in every population" in said
    assert "removed 50.0% of the prior" in said
    assert "rank falls" not in said


def test_hiv_assays():
    result = analyse("hiv_assays", ASSAYS)
    assert_means(result, "prevalence", [0.540])
    assert_means(result, "sensitivity", [0.996, 0.571, 0.909, 0.995])
    assert_means(result, "specificity", [0.966, 0.961, 0.995, 0.915])
    assert "G² 16.2 on 6 df" in " ".join(result.findings)


def peaks(name, tests, dependence=None, fixed=()):
    table = read_table(shared(f"data/{name}/{name}.csv"))
    patterns = read_patterns(table, tests, "count", None, None, [])
    return maxima(design_of(patterns, [named_priors(fixed)], (), dependence, True))


def test_a_shared_effect_mends_the_fit_of_the_hiv_assays():
    assert peaks("hiv_assays", ASSAYS, "random-effect")[0].deviance == pytest.approx(4.9, abs=0.05)


def test_independent_dentists_fail_the_fit_check():
    assert peaks("dentistry", DENTISTS)[0].values.prevalence == pytest.approx(0.196, abs=0.0005)
    first = analyse("dentistry", DENTISTS).findings[0]
    assert "fit check fails" in first
    assert "G² 129.8 on 20 df" in first
    assert "--dependent" in first


def test_dependent_dentists_have_several_optima():
    best, second, *_ = peaks("dentistry", DENTISTS, "random-effect")
    assert best.log_likelihood == pytest.approx(-7422.78, abs=0.01)
    assert [*best.values.prevalence, *best.values.loading] == pytest.approx(
        [0.179, 0.704], abs=1e-3
    )
    assert best.values.sensitivity == pytest.approx([0.40, 0.65, 0.62, 0.42, 0.86], abs=0.006)
    assert best.values.specificity == pytest.approx([0.98, 0.87, 0.98, 0.94, 0.67], abs=0.006)
    assert second.log_likelihood == pytest.approx(-7423.34, abs=0.01)  # as L-BFGS-B finds
    # An optimiser on the probit scale also stops at this corner, where two dentists miss nothing.
    corner = peaks("dentistry", DENTISTS, "random-effect", ["se[dentist3]=1", "se[dentist5]=1"])[0]
    assert corner.log_likelihood == pytest.approx(-7427.27, abs=0.01)
    assert corner.values.prevalence == pytest.approx(0.067, abs=0.001)


def test_osteoarthritis_by_three_clues():
    result = analyse("osteoarthritis", CLUES)
    assert has_quantiles(result.fit["prevalence"], (0.1480, 0.1447, 0.1514), rounding=0.00005)
    assert_means(result, "sensitivity", [0.578, 0.783, 0.182])
    assert_means(result, "specificity", [0.982, 0.725, 0.996])
    naive = result["naive"].iloc[0]
    assert [naive["share"], naive["q2.5"], naive["q97.5"]] == pytest.approx(
        [0.1011, 0.1005, 0.1018], abs=0.00005
    )


def test_osteoarthritis_by_every_subset(tmp_path):
    result = analyse("osteoarthritis", CLUES, prior=CLUE_PRIORS, robustness=True, out=tmp_path)
    table = pd.read_csv(tmp_path / "robustness.csv", index_col="model")
    for name, figures in SUBSETS.items():
        draws = result.other_fits[name]["prevalence"]
        assert has_quantiles(100 * draws, figures, rounding=0.05)
        assert table.loc[name, "q50"] == pytest.approx(np.median(draws), rel=1e-4)
    assert table["rank_deficit"].tolist() == [0] * 3 + [2] * 6 + [0] * 2
    assert table["converged"].all()
    said = " ".join(result.findings)
    assert "contradict the prior of sensitivity[diagnosis]" in said
    assert "Some intervals do not overlap" in said
    assert "Every subset of the tests" in (tmp_path / "report.html").read_text(encoding="utf-8")
