"""Discrete unknowns, summed out and not, against sums over all their states."""

import itertools

import numpy as np
import pytest
from posteriors import assert_mean, assert_moments, assert_same_means, fit, grid_moments, plan_of
from scipy import special, stats

from lacewing import ModelError
from lacewing.structure import Passes

both_ways = pytest.mark.parametrize(
    "passes", [Passes(), Passes(summing_out=False)], ids=["summed", "sites"]
)
UNIT = np.linspace(0.0005, 0.9995, 1000)

OCCUPANCY = """psi ~ dunif(0, 1); p ~ dunif(0, 1)
for (i in 1:R) { z[i] ~ dbern(psi); for (j in 1:3) { y[i, j] ~ dbern(z[i] * p) } }
occupied <- sum(z[])"""


def detections(sites, seed=0):
    random = np.random.default_rng(seed)
    return (random.random((sites, 3)) < 0.4 * (random.random((sites, 1)) < 0.6)) * 1.0


def occupancy_posterior(y):
    psi, p = np.meshgrid(UNIT, UNIT, indexing="ij")
    found, unseen = y.sum(axis=1) > 0, psi * (1 - p) ** 3
    hits = y.sum()
    log_density = found.sum() * np.log(psi) + hits * np.log(p)
    log_density += (3 * found.sum() - hits) * np.log1p(-p) + (~found).sum() * np.log(
        unseen + 1 - psi
    )
    hidden = unseen / (unseen + 1 - psi)
    mean, spread = grid_moments(found.sum() + (~found).sum() * hidden, log_density)
    within = grid_moments((~found).sum() * hidden * (1 - hidden), log_density)[0]
    return grid_moments(psi, log_density), (mean, np.sqrt(spread**2 + within))


@both_ways
def test_occupancy(passes):
    y = detections(40)
    result = fit(OCCUPANCY, {"R": 40, "y": y}, passes=passes)
    psi, occupied = occupancy_posterior(y)
    assert_moments(result["psi"], *psi)
    assert_moments(result["occupied"], *occupied)
    assert (result["z"].sum(axis=2) == result["occupied"]).all()
    assert (result["z"][..., y.sum(axis=1) > 0] == 1).all()


def test_cost_follows_the_distinct_patterns():
    plan = plan_of(OCCUPANCY, {"R": 5000, "y": detections(5000)})
    assert max(np.prod([axis.size for axis in step.plate]) for step in plan.steps) <= 4


def test_a_sum_of_very_many_is_drawn_as_counts():
    y = detections(30_000)
    result = fit(OCCUPANCY, {"R": len(y), "y": y})
    psi, occupied = occupancy_posterior(y)
    assert_moments(result["psi"], *psi)
    assert_moments(result["occupied"], *occupied)


@both_ways
def test_a_hidden_markov_chain_with_a_missing_and_a_known_state(passes):
    move = np.array([[0.7, 0.3, 0], [0.1, 0.6, 0.3], [0.2, 0.2, 0.6]])
    y, means = np.array([0.1, 1.4, np.nan, 2.2, 0.3, 1.0]), np.array([0, 1, 2])
    program = """z[1] ~ dcat(move[2, ])
    for (t in 2:6) { z[t] ~ dcat(move[z[t - 1], ]) }
    for (t in 1:6) { y[t] ~ dnorm(means[z[t]], 1) }
    same <- equals(z[2], z[3])"""
    data = {"move": move, "means": means, "y": y, "z": [None] * 4 + [1, None]}
    paths = np.array([path for path in itertools.product(range(3), repeat=6) if path[4] == 0])
    weights = move[1, paths[:, 0]] * move[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    weights *= np.nanprod(stats.norm.pdf(y, means[paths]), axis=1)
    result = fit(program, data, passes=passes)
    assert_mean(result["z"], np.average(paths + 1, axis=0, weights=weights))
    assert_mean(result["same"], np.average(paths[:, 1] == paths[:, 2], weights=weights))
    assert_mean(result["y"][..., 2], np.average(means[paths[:, 2]], weights=weights))


@both_ways
def test_capture_recapture_with_ragged_histories(passes):
    y = np.array([[1, 0, 1, 0], [1, 1, 0, 0], [1, 0, 0, 0], [0, 1, 1, 1], [0, 0, 1, 0]] * 4)
    first, last = y.argmax(axis=1), 3 - y[:, ::-1].argmax(axis=1)
    program = """phi ~ dunif(0, 1); p ~ dunif(0, 1)
    for (i in 1:20) { z[i, f[i]] <- 1
      for (t in (f[i] + 1):4) { z[i, t] ~ dbern(phi * z[i, t - 1])
                                y[i, t] ~ dbern(p * z[i, t]) } }"""
    phi, p = np.meshgrid(UNIT, UNIT, indexing="ij")
    never = [np.ones_like(phi)]
    for _ in range(3):
        never.append(1 - phi + phi * (1 - p) * never[-1])
    alive, caught = (last - first).sum(), y.sum() - 20
    log_density = alive * np.log(phi) + caught * np.log(p) + (alive - caught) * np.log1p(-p)
    log_density += sum(np.log(never[3 - k]) for k in last)
    result = fit(program, {"y": y, "f": first + 1}, passes=passes)
    assert_moments(result["phi"], *grid_moments(phi, log_density))


@both_ways
@pytest.mark.parametrize(("p", "seen"), [(0.5, [7, 9, 3, 0]), (0.02, [4, 2, 6, 3])])
def test_counts_with_no_upper_bound(passes, p, seen):
    """The second needs a window far wider than the counts suggest."""
    program = "m ~ dgamma(2, 0.01); for (i in 1:4) { N[i] ~ dpois(m); y[i] ~ dbin(p, N[i]) }"
    result = fit(program, {"y": seen, "p": p}, passes=passes, thin=1 if passes.summing_out else 20)
    shape, rate = 2 + sum(seen), 0.01 + 4 * p
    assert_moments(result["m"], shape / rate, np.sqrt(shape) / rate)
    assert_mean(result["N"], np.add(seen, (1 - p) * shape / rate))


def test_a_count_too_large_for_any_window():
    result = fit("N ~ dpois(50000); y ~ dbin(0.001, N)", {"y": 60})
    assert_moments(result["N"], 60 + 49_950, np.sqrt(49_950))


@pytest.mark.parametrize(("size", "is_gated"), [(3, False), (14, False), (14, True)])
def test_variable_selection(size, is_gated):
    random = np.random.default_rng(1)
    x = np.linalg.qr(random.normal(size=(30, size)))[0]  # orthonormal, so choices are independent
    y = x @ np.linspace(0, 3.5, size) + random.normal(size=30)
    program = """for (j in 1:P) { g[j] ~ dbern(0.4); b[j] ~ dnorm(0, 0.25); w[j] <- g[j] * b[j] }
    for (i in 1:30) { y[i] ~ dnorm(inprod(x[i, ], w[]), 1) }"""
    data = {"x": x, "y": y, "P": size}
    assert plan_of(program, data, standardising=is_gated).size == (3 if size == 3 else 28)
    odds = 0.4 / 0.6 * stats.norm.pdf(x.T @ y, 0, 5**0.5) / stats.norm.pdf(x.T @ y)
    result = fit(program, data, draws=3000, passes=Passes(standardising=is_gated))
    assert_mean(result["g"], odds / (1 + odds))


def test_sites_that_feed_a_recurrence():
    program = """for (i in 1:2) { s[i, 1] <- 0
      for (t in 1:4) { z[i, t] ~ dbern(0.3); s[i, t + 1] <- 0.5 * s[i, t] + z[i, t]
                       y[i, t] ~ dnorm(s[i, t + 1], 2) } }"""
    y = np.array([[1, 0.2, 1.5, 0.4], [0, 1, 1, 2]])
    paths = np.array(list(itertools.product([0, 1], repeat=4)))
    states = paths @ np.triu(0.5 ** (np.arange(4) - np.arange(4)[:, None]))
    levels = stats.bernoulli.logpmf(paths, 0.3).sum(axis=1) - ((y[:, None] - states) ** 2).sum(
        axis=2
    )
    assert_mean(fit(program, {"y": y})["z"], special.softmax(levels, axis=1) @ paths)


def test_an_unobserved_multinomial_with_children():
    program = "n[1:3] ~ dmulti(p[], 4); y ~ dnorm(inprod(n[], w[]), 1)"
    p, w = np.array([0.5, 0.3, 0.2]), np.array([0, 1, 3])
    cells = np.array([c for c in itertools.product(range(5), repeat=3) if sum(c) == 4])
    weights = stats.multinomial.pmf(cells, 4, p) * stats.norm.pdf(7, cells @ w)
    assert_mean(fit(program, {"p": p, "w": w, "y": 7})["n"], np.average(cells, 0, weights))


def test_a_discrete_bound_on_a_continuous_unknown():
    result = fit("k ~ dcat(p[]); x ~ dunif(0, k); y ~ dnorm(x, 1)", {"p": [1, 1, 1], "y": 2.5})
    weights = [(stats.norm.cdf(k - 2.5) - stats.norm.cdf(-2.5)) / k for k in (1, 2, 3)]
    assert_mean(result["k"], np.average([1, 2, 3], weights=weights))


def test_the_deviance_is_conditional_on_the_states():
    data = {"R": 12, "y": detections(12)}
    summed, sites = (fit(OCCUPANCY, data, passes=Passes(summing_out=on)) for on in (True, False))
    chance = summed["z"][..., None] * summed["p"][..., None, None]
    exact = -2 * stats.bernoulli.logpmf(data["y"], chance).sum(axis=(2, 3))
    np.testing.assert_allclose(summed["deviance"], exact)
    assert_same_means(summed["deviance"], sites["deviance"])


def test_a_subscript_that_can_leave_its_array():
    with pytest.raises(ModelError, match=r"a subscript of m\[k\] took the value [034]"):
        fit("k ~ dpois(1.5); y ~ dnorm(m[k], 1)", {"m": [0, 1], "y": 0.5})


def test_a_transition_array_that_repeats_for_every_subject_collapses():
    program = """s ~ dunif(0, 1); p ~ dunif(0, 1)
    for (i in 1:N) { z[i, 1] <- 1
      for (t in 1:2) {
        ps[1, i, t, 1] <- s; ps[1, i, t, 2] <- 1 - s; ps[2, i, t, 1] <- 0; ps[2, i, t, 2] <- 1
        po[1, i, t, 1] <- p; po[1, i, t, 2] <- 1 - p; po[2, i, t, 1] <- 0; po[2, i, t, 2] <- 1
        z[i, t + 1] ~ dcat(ps[z[i, t], i, t, ]); y[i, t] ~ dcat(po[z[i, t + 1], i, t, ]) } }"""
    data = {"y": np.repeat([[1, 1], [1, 2], [2, 1], [2, 2]], [30, 40, 20, 110], axis=0)}
    rows = [np.prod([axis.size for axis in step.plate]) for step in plan_of(program, data).steps]
    assert max(rows) <= 4 * 2  # histories and states
    s, p = np.meshgrid(UNIT, UNIT, indexing="ij")
    cells = [(s * p) ** 2, s * p * (1 - s * p), s * (1 - p) * s * p]
    counts = zip([30, 40, 20, 110], [*cells, 1 - sum(cells)], strict=True)
    log_density = sum(count * np.log(cell) for count, cell in counts)
    assert_moments(fit(program, data)["s"], *grid_moments(s, log_density))
