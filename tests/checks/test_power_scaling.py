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


@pytest.mark.parametrize(
    ("derived", "model", "generated"),
    [
        ("", "target += normal_lpdf(mu | 0, 0.5) - 2 * normal_lccdf(-9 | 0, 1); LIKELIHOOD", ""),
        ("real lprior = normal_lpdf(mu | 0, 0.5);", "target += lprior; LIKELIHOOD", ""),
        ("", "mu ~ normal(0, 0.5); target += sum(BY_HAND);", "vector[4] log_lik = BY_HAND;"),
        (
            "real lprior = -2 * dot_self(mu);",
            "target += lprior + 2 * sum(BY_HAND[:2]) - 1;",
            "vector[2] log_lik = BY_HAND[:2]; vector[2] log_lik_count = [2, 2]';",
        ),
    ],
)
def test_the_same_shift_however_stan_adds_up_its_terms(derived, model, generated):
    program = f"""data {{ vector[4] y; }} parameters {{ vector[2] mu; }}
    transformed parameters {{ {derived} }} model {{ {model} }}
    generated quantities {{ {generated} }}"""
    program = program.replace("LIKELIHOOD", "y ~ normal(mu[1], 1);")
    program = program.replace("BY_HAND", "(-square(y - mu[1]) / 2)")
    table = lw.power_scaling(fit_of(program, {"y": [3] * 4}, draws=4000)).table
    assert table["shift"]["mu[1]"] == pytest.approx(math.log(2) * -0.75 * 8**0.5, rel=0.08)
    assert table["likelihood"]["mu[1]"] > 0.3
    assert table["diagnosis"]["mu[2]"] == "prior alone"


def test_a_prior_that_hides_among_terms_of_the_data_is_refused():
    program = """data { vector[2] y; } parameters { real mu; }
    model { target += -dot_self(y - mu) / 2 - square(mu); }
    generated quantities { vector[2] log_lik = -square(y - mu) / 2; }"""
    with pytest.raises(lw.ModelError, match="variable called lprior"):
        lw.power_scaling(fit_of(program, {"y": [1, 2]}, draws=100))


def test_priors_of_scales_and_of_unknowns_without_data_are_scaled():
    program = """model { extra ~ dnorm(0, 1)
      for (k in 1:2) { s[k] ~ dnorm(0, 1) T(0, )  b[k] ~ dnorm(0, 100) }
      for (i in 1:2) { y[i] ~ dnorm(s[i] * b[i], 1) } }"""
    assert all(lw.power_scaling(fit_of(program, {"y": [0, 0]})).table["diagnosis"] == "prior alone")
