"""A written prior is the same distribution in both languages, and in SciPy."""

import numpy as np
import pytest
from scipy import stats

import lacewing as lw
from lacewing.analyses.priors import chosen_priors, parse_prior


@pytest.mark.parametrize(
    ("text", "lower", "exact"),
    [
        ("normal(1, 2)", -np.inf, stats.norm(1, 2)),
        ("N(0,3)", 0, stats.halfnorm(0, 3)),
        ("half-cauchy(10)", -np.inf, stats.halfcauchy(0, 10)),
        ("student_t(3, 1, 2.5)", -np.inf, stats.t(3, 1, 2.5)),
        ("logistic(1, 2)", -np.inf, stats.logistic(1, 2)),
        ("laplace(1, 2)", -np.inf, stats.laplace(1, 2)),
        ("lognormal(1, 0.5)", 0, stats.lognorm(0.5, scale=np.e)),
        ("exponential(4)", 0, stats.expon(scale=0.25)),
        ("gamma(3, 2)", -np.inf, stats.gamma(3, scale=0.5)),
        ("inv_gamma(3, 2)", 0, stats.invgamma(3, scale=2)),
        ("beta(2, 5)", 0, stats.beta(2, 5)),
        ("uniform(-1, 4)", 0, stats.uniform(0, 4)),
    ],
)
def test_both_languages(text, lower, exact):
    prior = parse_prior(text, lower)
    bugs = f"model {{ x ~ {prior.bugs} }}"
    stan = f"parameters {{ real{prior.stan_bounds} x; }} model {{ x ~ {prior.stan}; }}"
    for program in (bugs, stan):
        draws = lw.Model(program).sample(draws=4000, seed=1, progress=False)["x"]
        assert stats.kstest(draws.ravel(), exact.cdf).statistic < 0.03


def test_a_replacement_keeps_the_range_of_the_default():
    defaults = {"sigma": parse_prior("normal(0, 1)", lower=0)}
    assert str(chosen_priors(defaults, {"sigma": "cauchy(0,10)"})["sigma"]) == "half-cauchy(0, 10)"
    with pytest.raises(lw.ModelError, match="Did you mean sigma"):
        chosen_priors(defaults, {"sigmaa": "cauchy(0,10)"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cauchy", "is not a prior"),
        ("dnorm(0, 0.001)", "no family called dnorm"),
        ("normal(0)", r"normal\(mean, sd\)"),
        ("normal(0, 0)", "sd must be positive"),
        ("normal(nan, 1)", "mean must be finite"),
        ("normal(0, 1); target += 1(2)", "must be numbers"),
        ("uniform(-2, -1)", "allows no value"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(lw.ModelError, match=message):
        parse_prior(text, lower=0)
