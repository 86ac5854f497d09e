"""Spike-and-slab priors and gated coefficients, against sums over their indicators."""

import itertools

import numpy as np
import pytest
from posteriors import assert_mean, assert_same_means, fit, plan_of
from scipy import integrate, stats

import lacewing as lw
from lacewing.structure import Passes

SD = "g ~ dbern(0.5); s <- ifelse(g == 1, 10, narrow)"


def evidence(prior):
    """Of y = 3, with unit noise."""
    return integrate.quad(lambda u: stats.norm.pdf(3, prior.ppf(u)), 0, 1, limit=200)[0]


@pytest.mark.parametrize("narrow", [1e-2, 1e-6])
@pytest.mark.parametrize(
    ("statement", "prior"),
    [
        ("b ~ dnorm(0, 1 / s^2)", lambda s: stats.norm(0, s)),
        ("b ~ dt(0.5, 1 / s^2, 5)", lambda s: stats.t(5, 0.5, s)),
        ("b ~ dnorm(0, 1 / s^2) T(0,)", lambda s: stats.halfnorm(0, s)),
        ("b ~ dnorm(0, 1 / s^2) T(-2, 9)", lambda s: stats.truncnorm(-2 / s, 9 / s, 0, s)),
        ("b ~ dexp(1 / s)", lambda s: stats.expon(0, s)),
        ("b ~ dnorm(1 + 3 * g, 1 / s^2)", lambda s: stats.norm(1 + 3 * (s == 10), s)),
        ("b ~ dlnorm(0, 100 / s^2)", lambda s: stats.lognorm(s / 10)),
        ("b ~ dnorm(g, 1 / s^2); z ~ dbern(0.5); w ~ dpois(z)", lambda s: stats.norm(s == 10, s)),
    ],
)
def test_one_coefficient(statement, prior, narrow):
    result = fit(
        f"{SD}; {statement}; y ~ dnorm(b, 1)",
        {"y": 3, "narrow": narrow} | ({"w": 0} if "w ~" in statement else {}),
        draws=10_000,
    )
    slab, spike = evidence(prior(10)), evidence(prior(narrow))
    assert_mean(result["g"], slab / (slab + spike))


def test_a_spike_at_an_unknown_place():
    program = f"{SD}; m ~ dnorm(0, 1); b ~ dnorm(m, 1 / s^2); y ~ dnorm(b, 1)"
    result = fit(program, {"y": 3, "narrow": 1e-5}, draws=10_000)
    slab, spike = stats.norm.pdf(3, 0, np.sqrt([102, 2]))
    assert_mean(result["g"], slab / (slab + spike))


def inclusion(design, y, variances, intercept_variance=0):
    states = np.array(list(itertools.product([0, 1], repeat=design.shape[1])))
    noise = np.eye(len(y)) + intercept_variance
    covariances = [noise + design * np.take(variances, g) @ design.T for g in states]
    weights = np.array([stats.multivariate_normal.pdf(y, cov=each) for each in covariances])
    return weights @ states / weights.sum()


def test_variable_selection_converges_and_opens_again(tmp_path):
    random = np.random.default_rng(0)
    design = random.normal(size=(30, 4)) + 0.6 * random.normal(size=(30, 1))
    y = design @ [1, 0.4, 0.2, 0] + random.normal(size=30)
    program = """for (i in 1:30) { y[i] ~ dnorm(inprod(X[i,], b), 1) }
    for (j in 1:4) { g[j] ~ dbern(0.5); b[j] ~ dnorm(0, 1 / variance[g[j] + 1]) }"""
    data = {"X": design, "y": y, "variance": [1e-4, 10]}
    result = fit(program, data, draws=None, monitor=["b", "g"], out=tmp_path / "fit")
    assert result.converged
    assert any("spike" in note for note in result.notes)
    assert_mean(result["g"][..., 1:], inclusion(design, y, data["variance"])[1:])
    longer = {"draws": result["b"].shape[1] + 5, "progress": False}
    opened = lw.open(tmp_path / "fit")
    np.testing.assert_array_equal(opened.extend(**longer)["b"], result.extend(**longer)["b"])


def test_a_level_that_seldom_shifts():
    program = """level[1] <- 0
    for (t in 1:4) {
      g[t] ~ dbern(0.5); level[t + 1] ~ dnorm(level[t], 1 / variance[g[t] + 1])
      y[t] ~ dnorm(level[t + 1], 1)
    }"""
    data = {"y": [0.3, -0.5, 3, 2], "variance": [1e-6, 10]}
    result = fit(program, data, draws=10_000)
    assert_mean(result["g"], inclusion(np.tri(4), data["y"], data["variance"]))


def test_widths_that_are_alike_keep_their_gradients():
    result = fit(f"{SD}; b ~ dnorm(0, 1 / s^2); y ~ dnorm(b, 1)", {"y": 3, "narrow": 2})
    assert not result.notes
    slab, spike = stats.norm.pdf(3, 0, np.sqrt([101, 5]))
    assert_mean(result["g"], slab / (slab + spike))


GATED = """for (i in 1:40) { y[i] ~ dnorm(a + MEAN, 1) }
a ~ dnorm(0, 1e-4)
for (j in 1:3) { g[j] ~ dbern(0.5); b[j] ~ dnorm(0, 1e-4); t[j] <- g[j] * b[j] }"""
WRITTEN_OUT = "X[i, 1] * b[1] * g[1] + g[2] * X[i, 2] * b[2] + g[3] * (b[3] * X[i, 3])"


@pytest.mark.parametrize("mean", ["inprod(X[i,], t)", WRITTEN_OUT])
@pytest.mark.parametrize("centre", [0, 20])
def test_indicators_switch_under_vague_priors_and_uncentred_predictors(mean, centre):
    random = np.random.default_rng(0)
    orthogonal = np.linalg.qr(np.column_stack([np.ones(40), random.normal(size=(40, 4))])).Q
    design = 6 * orthogonal[:, 1:4]
    y = orthogonal @ [0, 3.9, 3.6, 3.3, 6]  # each predictor's z score, and the residual
    result = fit(GATED.replace("MEAN", mean), {"X": design + centre, "y": y}, monitor=["g", "a"])
    exact = inclusion(design + centre, y, [0, 1e4], intercept_variance=1e4)
    assert ((exact > 0.1) & (exact < 0.9)).all()
    assert_mean(result["g"], exact)
    assert result.converged


@pytest.mark.parametrize(
    "term",
    [
        "t[j] <- equals(g[j], 1) * b[j]",
        "t[j] <- ifelse(g[j] == 0, 0, b[j])",
        "B[j, 1] <- 0; B[j, 2] <- b[j]; t[j] <- B[j, g[j] + 1]",
        "h[j] <- 1 - g[j]; t[j] <- (1 - h[j]) * b[j]",
    ],
)
def test_other_spellings_of_a_gate(term):
    program = "for (j in 1:2) { g[j] ~ dbern(0.5); b[j] ~ dnorm(0, 1e-4); y[j] ~ dnorm(t[j], 100); "
    y = np.array([0.45, 0.4])
    on, off = stats.norm.pdf(y, 0, 100), stats.norm.pdf(y, 0, 0.1)
    assert_mean(fit(f"{program}{term} }}", {"y": y})["g"], on / (on + off))


def test_a_coefficient_that_is_on_in_its_indicators_first_state():
    result = fit("k ~ dcat(c(1, 1)); b ~ dnorm(0, 1e-4); y ~ dnorm((2 - k) * b, 100)", {"y": 0.4})
    on, off = stats.norm.pdf(0.4, 0, [100, 0.1])
    assert_mean(result["k"], 1 + off / (on + off))


def test_gates_among_summed_out_states_and_bounded_priors():
    random = np.random.default_rng(1)
    design = random.normal(size=(60, 2)) + 1
    seen = random.binomial(3, 0.6, 60) * (random.logistic(size=60) < 0.7 * design[:, 0] - 0.5)
    program = """for (i in 1:60) {
      z[i] ~ dbern(ilogit(a + g[1] * b[1] * X[i, 1] + g[2] * b[2] * X[i, 2]))
      y[i] ~ dbin(z[i] * p, 3)
    }
    for (j in 1:2) { g[j] ~ dbern(ilogit(c)); b[j] ~ dunif(-2, 2) }
    a ~ dnorm(0, 0.3); c ~ dnorm(0, 1); p ~ dunif(0, 1)"""
    data = {"X": design, "y": seen}
    plan = plan_of(program, data)
    assert (plan.size - plan.dimension, len(plan.gates.intercepts)) == (2, 1)
    gated = fit(program, data, draws=4000, inits={"a": 1, "b": [1, -1], "g": [1, 0]})
    plain = fit(program, data, draws=4000, passes=Passes(standardising=False))
    for name in "abcgp":
        assert_same_means(gated[name], plain[name])


def test_a_chance_times_a_latent_state_is_not_gated():
    program = (
        "for (i in 1:3) { z[i] ~ dbern(0.5); p[i] ~ dbeta(2, 2); y[i] ~ dbin(z[i] * p[i], 4) }"
    )
    plan = plan_of(program, {"y": [0, 0, 2]})
    assert plan.size == plan.dimension == 3


def test_twin_predictors_of_which_every_chain_took_the_first_do_not_pass():
    random = np.random.default_rng(0)
    design = random.normal(size=(40, 1)) + random.normal(0, [0.01, 0.01, 1], size=(40, 3))
    data = {"X": design, "y": 3 * design[:, 0] + random.normal(size=40)}
    assert 0.1 < inclusion(design, data["y"], [0, 1e4], intercept_variance=1e4)[1] < 0.9
    inits = [{"g": [1, 0, 0], "b": [3, 0, 0], "a": 0}] * 4
    result = fit(GATED.replace("MEAN", "inprod(X[i,], t)"), data, draws=300, inits=inits)
    assert result["g"][..., 1].any()
    assert not result.converged


@pytest.mark.parametrize(
    ("statement", "prior"),
    [
        ("b ~ dnorm(0, 1e-4) T(0,)", stats.halfnorm(0, 100)),
        ("b ~ dexp(0.01)", stats.expon(0, 100)),
        ("b ~ dunif(0, 1000)", stats.uniform(0, 1000)),
    ],
)
def test_a_gated_coefficient_that_is_positive(statement, prior):
    result = fit(f"g ~ dbern(0.5); {statement}; y ~ dnorm(g * b, 100)", {"y": 0.4}, draws=10_000)
    on = integrate.quad(lambda b: stats.norm.pdf(0.4, b, 0.1) * prior.pdf(b), 0, 2)[0]
    assert_mean(result["g"], on / (on + stats.norm.pdf(0.4, 0, 0.1)))


GROUPS = """for (i in 1:40) { y[i] ~ dnorm(a + MEAN, 1) }
a ~ dnorm(0, 1e-4)
for (j in 1:2) { g[j] ~ dbern(0.5); b[j, 1:3] ~ dmnorm(zero, T[STATE, , ]) }"""
SPIKED = GROUPS.replace("STATE", "g[j] + 1").replace(
    "MEAN", "inprod(X[i, 1:3], b[1, ]) + inprod(X[i, 4:6], b[2, ])"
)
SWITCHED = GROUPS.replace("STATE", "2").replace(
    "MEAN", "g[1] * inprod(X[i, 1:3], b[1, ]) + g[2] * inprod(X[i, 4:6], b[2, ])"
)


def groups(centre, correlation, narrow):
    """The data, and each group's exact probability of inclusion."""
    random = np.random.default_rng(0)
    orthogonal = np.linalg.qr(np.column_stack([np.ones(40), random.normal(size=(40, 7))])).Q
    design, y = 6 * orthogonal[:, 1:7] + centre, orthogonal @ [0, 3, -3, 1, 2, -2, 3, 6]
    shape = correlation + (1 - correlation) * np.eye(3)
    states = np.array(list(itertools.product([0, 1], repeat=2)))
    priors = [np.kron(np.diag(np.take([narrow, 10], g)), shape) for g in states]
    covariances = [np.eye(40) + 1e4 + design @ prior @ design.T for prior in priors]
    weights = np.array([stats.multivariate_normal.pdf(y, cov=each) for each in covariances])
    exact = weights @ states / weights.sum()
    assert ((exact > 0.1) & (exact < 0.9)).all()
    precisions = np.linalg.inv([(narrow or 1) * shape, 10 * shape])
    return {"X": design, "y": y, "zero": np.zeros(3), "T": precisions}, exact


@pytest.mark.parametrize(("program", "narrow"), [(SPIKED, 1e-4), (SPIKED, 1e-10), (SWITCHED, 0)])
@pytest.mark.parametrize(("centre", "correlation"), [(0, 0), (5, 0.6)])
def test_groups_of_coefficients(program, narrow, centre, correlation):
    data, exact = groups(centre, correlation, narrow)
    result = fit(program, data, draws=None, monitor=["g", "a"])
    assert result.converged
    assert_mean(result["g"], exact)


def test_spiked_groups_open_again(tmp_path):
    result = fit(SPIKED, groups(5, 0.6, 1e-4)[0], draws=None, out=tmp_path / "fit")
    longer = {"draws": result["b"].shape[1] + 5, "progress": False}
    opened = lw.open(tmp_path / "fit")
    np.testing.assert_array_equal(opened.extend(**longer)["b"], result.extend(**longer)["b"])


def test_a_vector_with_three_widths():
    program = "k ~ dcat(c(1, 1, 1)); b[1:2] ~ dmnorm(zero, T[k, , ]); y ~ dmnorm(b, T[2, , ])"
    variances, y = np.array([1e-8, 1, 100]), [2, -1.5]
    data = {"y": y, "zero": [0, 0], "T": np.eye(2) / variances[:, None, None]}
    weights = np.array([stats.norm.pdf(y, 0, np.sqrt(1 + each)).prod() for each in variances])
    chosen = fit(program, data, draws=5000)["k"]
    assert_mean(1.0 * (chosen[..., None] == [1, 2, 3]), weights / weights.sum())


def test_a_spiked_vector_whose_switch_is_a_count():
    program = "k ~ dpois(0.5); b[1:2] ~ dmnorm(zero, T[1 + step(k - 1), , ]); y ~ dmnorm(b, unit)"
    variances, y = np.array([1e-8, 10]), [2, -1.5]
    data = {"y": y, "zero": [0, 0], "T": np.eye(2) / variances[:, None, None], "unit": np.eye(2)}
    weights = np.array([stats.norm.pdf(y, 0, np.sqrt(1 + each)).prod() for each in variances])
    weights *= [np.exp(-0.5), -np.expm1(-0.5)]
    chosen = fit(program, data, draws=5000, monitor=["k", "b"])["k"]
    assert_mean(1.0 * (chosen > 0), weights[1] / weights.sum())


def test_a_sum_of_a_random_number_of_terms():
    program = "k ~ dpois(0.7); b ~ dnorm(0, 1 / (1e-10 + 9 * k)); y ~ dnorm(b, 1)"
    counts = np.arange(30)
    weights = stats.poisson.pmf(counts, 0.7) * stats.norm.pdf(2, 0, np.sqrt(1 + 9 * counts))
    assert_mean(fit(program, {"y": 2}, draws=10_000)["k"], weights @ counts / weights.sum())


ROW_OF_AREAS = {"adj": [2, 1, 3, 2, 4, 3], "w": np.ones(6), "num": [1, 2, 2, 1]}
STRUCTURE = np.diag(ROW_OF_AREAS["num"]) - np.eye(4, k=1) - np.eye(4, k=-1)


@pytest.mark.parametrize("variables", [1, 2])
@pytest.mark.parametrize(
    ("gate", "state", "indicators"), [("g[1]", "2", 1), ("g[i]", "2", 4), ("1", "g[1] + 1", 1)]
)
def test_a_spatial_effect_that_may_be_absent(variables, gate, state, indicators):
    prior = "s[1:2, 1:4] ~ mv.car(adj[], w[], num[], T[STATE, , ])"
    if variables == 1:
        prior = "s[1, 1:4] ~ car.normal(adj[], w[], num[], T[STATE, 1, 1])"
    program = f"""for (j in 1:{indicators}) {{ g[j] ~ dbern(0.5) }}
    for (k in 1:{variables}) {{ for (i in 1:4) {{ y[k, i] ~ dnorm(a + {gate} * s[k, i], 1) }} }}
    a ~ dnorm(0, 0.01); {prior.replace("STATE", state)}"""
    y = np.array([[1.5, 1, -0.5, -1.5], [0.5, 1, -1, -0.5]])[:variables]
    covariances = np.multiply.outer([1e-8, 3], np.array([[1, 0.5], [0.5, 1]]))
    covariances = covariances[:, :variables, :variables]
    states, weights = np.array(list(itertools.product([0, 1], repeat=indicators))), []
    for g in states:
        spatial = np.outer(g, g) * np.linalg.pinv(STRUCTURE)
        covariance = np.eye(y.size) + 100 + np.kron(covariances[1], spatial)
        weights.append(stats.multivariate_normal.pdf(y.ravel(), cov=covariance))
    data = ROW_OF_AREAS | {"y": y, "T": np.linalg.inv(covariances)}
    result = fit(program, data, draws=5000, monitor=["g", "s"])
    assert_mean(result["g"], weights @ states / sum(weights))


def test_a_multivariate_spatial_effect_with_an_unknown_precision():
    program = """for (k in 1:2) { for (i in 1:4) { y[k, i] ~ dnorm(s[k, i], 1) } }
    tau ~ dgamma(3, 3); T <- tau * shape; s[1:2, 1:4] ~ mv.car(adj[], w[], num[], T[, ])"""
    y, shape = np.array([[3, 1, -0.5, -3], [0.5, 2, -1, -2]]), np.array([[2, -1], [-1, 2]])
    spatial, grid = (
        np.kron(np.linalg.inv(shape), np.linalg.pinv(STRUCTURE)),
        np.arange(1, 800) / 100,
    )
    weights = stats.gamma.pdf(grid, 3, scale=1 / 3) * [
        stats.multivariate_normal.pdf(y.ravel(), cov=np.eye(8) + spatial / tau) for tau in grid
    ]
    result = fit(program, ROW_OF_AREAS | {"y": y, "shape": shape}, draws=5000)
    assert_mean(result["tau"], weights @ grid / weights.sum())


@pytest.mark.parametrize("seed", [1, 4, 5])
@pytest.mark.parametrize("indicators", [1, 2])
@pytest.mark.parametrize(
    "statements",
    [
        "s ~ dnorm(100 * g[1], 1); y ~ dnorm(s - 41, 1 / 900)",
        "s[1:2, 1:2] ~ dwish(ifelse(g[1], 2, 1e4) * unit, 3); y ~ dnorm(s[1, 1], 0.1)",
        "s[1:10] ~ ddirch(rep(ifelse(g[1], 1, 100), 10)); y ~ dbin(s[1], 10)",
    ],
    ids=["far", "wishart", "dirichlet"],
)
def test_a_choice_of_priors_that_barely_overlap_does_not_pass_on_one(statements, indicators, seed):
    """The data favour neither prior by more than three to one."""
    program = f"for (j in 1:{indicators}) {{ g[j] ~ dbern(0.5) }}; {statements}"
    data = {"y": 4} | ({"unit": np.eye(2)} if "unit" in program else {})
    result = fit(program, data, draws=1000, seed=seed, monitor=["g", "s"])
    assert np.ptp(result["g"].reshape(-1, indicators)[:, 0]) == 1
    assert not result.converged


def test_latent_states_beside_a_long_sum_that_all_rows_share():
    program = """for (j in 1:20) { b[j] ~ dnorm(0, 1 / 20) }
    for (i in 1:2) { z[i] ~ dbern(0.5); y[i] ~ dnorm(mean(b[]) + 2 * z[i], 1) }"""
    y, states = [0.5, 3], np.array(list(itertools.product([0, 1], repeat=2)))
    weights = stats.multivariate_normal.pdf(y - 2 * states, cov=np.eye(2) + 1)
    assert_mean(fit(program, {"y": y}, monitor=["z"])["z"], weights @ states / weights.sum())
