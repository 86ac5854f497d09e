"""Passes change the cost of a posterior, never the posterior; and gradients are right."""

import numpy as np
import pytest
from posteriors import assert_mean, assert_moments, assert_same_means, fit, grid_moments, plan_of
from scipy import stats

import lacewing as lw
from lacewing.model.engine import Chains
from lacewing.structure import Passes

RANDOM = np.random.default_rng(3)
GROUP = np.repeat([1, 2, 3, 4, 5], 40)
X = RANDOM.integers(0, 2, 200)
CHAIN = {"adj": [2, 1, 3, 2, 4, 3], "w": [1] * 6, "num": [1, 2, 2, 1, 0], "y": [3, 5, 9, 4, 6]}

PROGRAMS = {
    "mixed logistic": (
        """a ~ dnorm(0, 1); b ~ dt(0, 1, 4); s ~ dgamma(4, 4)
        for (j in 1:5) { u[j] ~ dnorm(a, pow(s, -2)) }
        for (i in 1:200) { logit(p[i]) <- u[g[i]] + b * x[i]; y[i] ~ dbern(p[i]) }
        new ~ dnorm(a, pow(s, -2))""",
        {"g": GROUP, "x": X, "y": RANDOM.random(200) < 0.1 * GROUP + 0.2 * X},
    ),
    "grouped normal": (
        """a ~ dnorm(0, 1); t ~ dgamma(2, 2); s ~ dgamma(6, 6)
        for (j in 1:5) { u[j] ~ dnorm(a, s) }
        for (i in 1:200) { y[i] ~ dnorm(u[g[i]], t * (1 + x[i])) }""",
        {"g": GROUP, "x": X, "y": RANDOM.normal(GROUP * 0.3)},
    ),
    "regression": (
        """a ~ dnorm(0, 1); t ~ dgamma(2, 2); for (k in 1:10) { b[k] ~ dnorm(0, 1) }
        for (j in 1:5) { u[j] ~ dnorm(0, 1) }
        for (i in 1:200) { y[i] ~ dnorm(a + u[g[i]] + inprod(x[i, ], b[]), t * g[i]) }""",
        {"g": GROUP, "x": RANDOM.normal(size=(200, 10)), "y": RANDOM.normal(GROUP * 0.3)},
    ),
    "map with an island": (
        """a ~ dflat(); t ~ dgamma(6, 2); u[1:5] ~ car.normal(adj[], w[], num[], t)
        for (i in 1:5) { log(m[i]) <- a + u[i]; y[i] ~ dpois(m[i]) }""",
        CHAIN,
    ),
    "recurrence": (
        """a ~ dunif(0, 1); b ~ dnorm(3, 1); m[1] <- b
        for (t in 2:5) { m[t] <- a * m[t - 1] + sqrt(abs(m[t - 1])) }
        for (t in 1:5) { y[t] ~ dnorm(m[t], 0.5) }""",
        {"y": CHAIN["y"]},
    ),
    "multivariate": (
        """W[1:2, 1:2] ~ dwish(R[,], 6); a ~ dnorm(0, 1); m[1] <- a; m[2] <- -a
        for (i in 1:4) { y[i, 1:2] ~ dmnorm(m[], W[,]) }""",
        {"R": np.eye(2) * 4, "y": [[1, None], [0.5, -1], [2, 0], [None, -2]]},
    ),
    "mixture": (
        """a ~ dnorm(0, 1); p[1:2] ~ ddirch(w[]); m[1] <- a; m[2] <- a + 3
        for (i in 1:5) { z[i] ~ dcat(p[]); y[i] ~ dnorm(m[z[i]], 0.3) }""",
        {"w": [2, 2], "y": [0, 1, 4, 3, -1]},
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_gradients_agree_with_finite_differences(name):
    program, data = PROGRAMS[name]
    chains = Chains(lw.Model(f"model {{ {program} }}", data).compiled(Passes()).engine, 1)
    chains.tuning[:] = np.random.default_rng(0).uniform(0.5, 2, len(chains.tuning))
    chains.tuned(chains.frames[0])
    point = np.random.default_rng(1).uniform(-1, 1, chains.engine.size)
    steps = 1e-6 * np.eye(len(point))
    slopes = [
        (chains.log_density(point + h)[0] - chains.log_density(point - h)[0]) / 2e-6 for h in steps
    ]
    np.testing.assert_allclose(chains.log_density(point)[1], slopes, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_pass_off_gives_the_same_posterior(name):
    off = Passes(
        pruning=False, summing_out=False, collapsing=False, standardising=False, gradients=False
    )
    usual, plain = fit(*PROGRAMS[name]), fit(*PROGRAMS[name], passes=off, draws=4000)
    for variable in usual.keys():  # noqa: SIM118 (a fit is not a dictionary)
        assert_same_means(usual[variable], plain[variable])
        assert_same_means(usual[variable] ** 2, plain[variable] ** 2)


@pytest.mark.parametrize("name", PROGRAMS)
def test_collapsing_changes_the_density_by_a_constant(name):
    program, data = PROGRAMS[name]
    model, found = lw.Model(f"model {{ {program} }}", data), []
    for collapsing in (True, False):
        chains = Chains(model.compiled(Passes(collapsing=collapsing)).engine, 1)
        points = np.random.default_rng(1).uniform(-1, 1, (4, chains.engine.size))
        found.append(np.diff([chains.log_density(point)[0] for point in points]))
    np.testing.assert_allclose(*found, rtol=1e-9)


@pytest.mark.parametrize(("name", "rows"), [("mixed logistic", 10), ("regression", 17)])
def test_repeated_and_gaussian_rows_become_few(name, rows):
    plan = plan_of(*PROGRAMS[name])
    assert max(np.prod([axis.size for axis in step.plate]) for step in plan.steps) == rows


def test_a_prediction_is_simulated_and_not_sampled():
    assert plan_of(*PROGRAMS["mixed logistic"]).size == 8
    assert plan_of(*PROGRAMS["mixed logistic"], pruning=False).size == 9


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_centred_eight_schools_has_no_funnel(seed):
    """The effects and standard errors are those of Rubin (1981)."""
    y, se = np.array([28, 8, -3, 7, -1, 1, 18, 12]), np.array([15, 10, 16, 11, 9, 11, 10, 18])
    program = """mu ~ dnorm(0, 0.04); s ~ dt(0, 0.04, 1) T(0,)
    for (j in 1:8) { theta[j] ~ dnorm(mu, pow(s, -2)); y[j] ~ dnorm(theta[j], pow(se[j], -2)) }"""
    result = fit(program, {"y": y, "se": se}, seed=seed)
    grid = np.linspace(-12, 6, 2000)
    marginal = [
        stats.multivariate_normal.logpdf(y, cov=25 + np.diag(se**2 + np.exp(2 * g))) for g in grid
    ]
    exact = grid_moments(grid, marginal + stats.cauchy.logpdf(np.exp(grid), 0, 5) + grid)
    assert_moments(np.log(result["s"]), *exact)
    assert result.divergences == 0


@pytest.mark.parametrize("passes", [Passes(), Passes(gradients=False)], ids=["NUTS", "conjugate"])
def test_conjugate_posteriors(passes):
    program = """p ~ dbeta(2, 3); k ~ dbin(p, 20)
    rate ~ dgamma(0.3, 2); for (i in 1:2) { n[i] ~ dpois(rate * i) }
    m ~ dnorm(1000, 0.01); for (i in 1:2) { y[i] ~ dnorm(m, 4) }
    q[1:3] ~ ddirch(a[]); c[1:3] ~ dmulti(q[], 10)"""
    data = {"k": 17, "n": [0, 0], "y": [1500, 1501], "a": [1, 0.5, 2], "c": [7, 0, 3]}
    result = fit(program, data, passes=passes)
    assert_moments(result["p"], stats.beta.mean(19, 6), stats.beta.std(19, 6))
    assert_moments(
        np.log(result["rate"]), stats.loggamma.mean(0.3) - np.log(5), stats.loggamma.std(0.3)
    )
    assert_moments(result["m"], (10 + 4 * 3001) / 8.01, 8.01**-0.5)
    assert_mean(result["q"], np.array([8, 0.5, 5]) / 13.5)


def test_conjugate_draws_are_independent():
    program = """p ~ dbeta(2, 3); k ~ dbin(p, 20); r ~ dgamma(1, 1); n ~ dpois(r)
    m ~ dnorm(0, 1); y ~ dnorm(m, 1)"""
    result = fit(program, {"k": 17, "n": 2, "y": 1}, passes=Passes(gradients=False), draws=5000)
    for name in "prm":
        assert (
            abs(np.corrcoef(result[name][:, 1:].ravel(), result[name][:, :-1].ravel())[0, 1]) < 0.03
        )
