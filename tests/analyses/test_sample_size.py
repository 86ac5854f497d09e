import numpy as np
import pandas as pd
import pytest
from scipy import stats

import lacewing as lw
from lacewing.analyses.beta_statements import FLAT, Belief
from lacewing.analyses.sample_size.quadrature import Survey

IMPERFECT = {"sensitivity": "beta(90, 10)", "specificity": "beta(95, 5)"}


def test_a_perfect_test_gives_the_known_sizes():
    sizes = lw.sample_size(width=0.1).summary()["n"]
    assert sizes.to_dict() == {"average coverage": 274, "average length": 234, "worst outcome": 381}


def test_coverage_with_an_imperfect_test():
    survey = Survey(FLAT, Belief(90, 10), Belief(95, 5), 0.1, 0.95, 0.99)
    found = [survey.at(size).average_coverage for size in (100, 1_000, 2_000)]
    assert np.round([*found, survey.limit.average_coverage], 2).tolist() == [0.66, 0.92, 0.94, 0.96]
    assert survey.at(10**9).average_coverage == pytest.approx(survey.limit.average_coverage, 1e-4)


def test_a_rare_condition_agrees_with_conjugate_posteriors():
    size, width = 900, 0.01
    counts = np.arange(200)[:, None]
    posterior, chances = stats.beta(2 + counts, 150 + size - counts), stats.betabinom(size, 2, 150)
    starts, tails = np.linspace(0, 0.2, 2_001), np.linspace(0, 0.05, 101)
    coverage = (posterior.cdf(starts + width) - posterior.cdf(starts)).max(axis=1)
    length = (posterior.ppf(tails + 0.95) - posterior.ppf(tails)).min(axis=1)
    found = Survey(Belief(2, 150), Belief(fixed=1), Belief(fixed=1), width, 0.95, 0.99).at(size)
    assert found.average_coverage == pytest.approx(chances.pmf(counts.ravel()) @ coverage, 2e-4)
    assert found.average_length == pytest.approx(chances.pmf(counts.ravel()) @ length, 5e-4)
    assert found.worst_coverage == pytest.approx(coverage[int(chances.ppf(0.995))], 1e-3)


@pytest.mark.parametrize("specificity", [Belief(60, 2), Belief(fixed=0.97), Belief(40, 0.7)])
def test_coverage_agrees_with_simulated_surveys(specificity):
    random, size, draws = np.random.default_rng(1), 60, 1_000_000
    prevalence, sp = random.beta(2, 6, draws), specificity.mean
    if specificity.fixed is None:
        sp = random.beta(specificity.a, specificity.b, draws)
    positive = prevalence * random.beta(20, 5, draws) + (1 - prevalence) * (1 - sp)
    edges = [np.arange(size + 2), np.linspace(0, 1, 201)]
    below = np.histogram2d(random.binomial(size, positive), prevalence, edges)[0].cumsum(axis=1)
    below = np.pad(below, ((0, 0), (1, 0)))
    coverage = (below[:, 40:] - below[:, :-40]).max(axis=1).sum() / draws
    survey = Survey(Belief(2, 6), Belief(20, 5), specificity, 0.2, 0.95, 0.99)
    assert survey.at(size).average_coverage == pytest.approx(coverage, abs=0.0015)


def test_an_unattainable_target_is_an_answer(command):
    outcome = command("sample-size --width 0.05 --sensitivity '0.7 to 0.95' --out size")
    assert outcome.status == 0
    assert "unattainable" in outcome.out + outcome.err
    assert set(pd.read_csv("size/summary.csv")["n"]) == {"unattainable"}
    assert pd.read_csv("size/curve.csv")["average_coverage"].is_monotonic_increasing


def test_a_sharp_prior_needs_no_survey():
    result = lw.sample_size(width=0.1, prevalence="0.2 to 0.22", criterion="woc", **IMPERFECT)
    assert result["summary"]["n"].tolist() == [0, 0, 0]
    assert result.summary().index[0] == "worst outcome"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prevalence": 0.2}, "known exactly"),
        ({"sensitivity": 0.4, "specificity": 0.6}, "no better than chance"),
        ({"width": 1e-5}, "at least 0.001"),
        ({"width": 10}, "below 1"),
        ({"specificity": "high"}, "--specificity: The prior"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(lw.ModelError, match=message):
        lw.sample_size(**{"width": 0.1} | options)
