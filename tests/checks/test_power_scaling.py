import math

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import stats
from shared_data import shared

import lacewing as lw


def fit_of(program, data, **options):
    return lw.Model(program, data).sample(seed=1, progress=False, **options)


def normal_mean(sd, y):
    program = "model { mu ~ dnorm(0, pow(sd, -2))  for (i in 1:4) { y[i] ~ dnorm(mu, 1) } }"
    return fit_of(program, {"sd": sd, "y": [y] * 4}, draws=10_000)


def test_the_shift_is_the_slope_of_the_conjugate_mean():
    found = lw.power_scaling(normal_mean(sd=0.5, y=3))
    # With the prior's power a, the mean is 12 / (4 + 4 a) and the sd at a = 1 is 8^-0.5.
    assert found.table["shift"]["mu"] == pytest.approx(math.log(2) * -0.75 * 8**0.5, rel=0.05)
    assert found.table["diagnosis"]["mu"] == "prior and data"
    assert "mu ~ dnorm(0, pow(sd, -2)) (line 1)" in found.explain()


def test_sensitivities_are_those_of_arviz():
    fit = normal_mean(sd=0.8, y=2)
    mu, row = fit["mu"], lw.power_scaling(fit).table.loc["mu"]
    logs = {"prior": stats.norm(0, 0.8).logpdf(mu), "likelihood": 4 * stats.norm(2, 1).logpdf(mu)}
    for part, log_density in logs.items():
        weights = [np.exp((a - 1) * log_density) for a in (0.99, 1 / 0.99)]
        theirs = array_stats.power_scale_sense(mu, *(w / w.sum() for w in weights), 0.99, 1 / 0.99)
        assert row[part] == pytest.approx(theirs, rel=0.02)


@pytest.mark.parametrize(("sd", "diagnosis"), [(100, ""), (0.05, "prior alone")])
def test_vague_and_overwhelming_priors(sd, diagnosis):
    assert lw.power_scaling(normal_mean(sd, y=0)).table["diagnosis"]["mu"] == diagnosis


@pytest.mark.parametrize(
    "effects",
    [
        "b ~ normal(0, s); y ~ normal(mu + b, 0.3);",
        "b ~ std_normal(); y ~ normal(mu + s * b, 0.3);",
        "b ~ standard(); y ~ normal(mu + s * b, 0.3);",
    ],
)
def test_the_distribution_of_effects_is_no_prior_belief(effects):
    program = f"""functions {{ real standard_lpdf(vector x) {{ return -dot_self(x) / 2; }} }}
    data {{ vector[60] y; }} parameters {{ real mu; real<lower=0> s; vector[60] b; }}
    model {{ mu ~ normal(0, 10); s ~ normal(0, 10); {effects} }}"""
    fit = fit_of(program, {"y": np.random.default_rng(1).normal(size=60)})
    assert not any(lw.power_scaling(fit).table["diagnosis"])


def test_intercepts_centred_on_zero_pull_the_prostate_slope():
    case = shared("cases/prostate_varying")
    fit = lw.load(case / "model.stan", case / "data.json").sample(seed=1, progress=False)
    found = lw.power_scaling(fit)
    assert found.table["diagnosis"]["beta[2]"] == "pulled by effects"
    assert "alpha ~ normal(0, sigma_alpha)" in found.explain()
