"""Simulation-based calibration (Talts and others 2018) of models that trigger every structure pass.

NumPy draws the truth from the prior, and data given the truth. If the posterior is right, the
truth's rank among the draws is uniform. Exits 1 if any quantity fails a test of that.
"""

import argparse
import sys
import warnings

import numpy as np
from scipy import special, stats

import lacewing as lw

DRAWS, THIN, LEVEL = 99, 4, 1e-4
MODELS = {}


def model(program, thin=THIN):
    """Registers a function from a generator to the true values and the data."""

    def register(simulate):
        MODELS[simulate.__name__] = program, simulate, thin
        return simulate

    return register


@model("""model { a ~ dnorm(0, 1); s ~ dunif(0, 2); new ~ dnorm(a, pow(s, -2))
  for (j in 1:6) { u[j] ~ dnorm(a, pow(s, -2)) }
  for (i in 1:60) { logit(p[i]) <- u[g[i]]; y[i] ~ dbern(p[i]) } }""")
def effects_with_repeated_rows_and_a_prediction(random):
    a, s, g = random.normal(), random.uniform(0, 2), np.arange(60) % 6
    u = random.normal(a, s, 6)
    truth = {"a": a, "s": s, "u": u, "new": random.normal(a, s)}
    return truth, {"g": g + 1, "y": random.random(60) < special.expit(u[g])}


@model("""data { vector[60] x; vector[60] y; array[60] int g; }
parameters { real b; vector[3] u; real<lower=0> s; real noise; }
model { b ~ normal(0, 1); s ~ normal(0, 1); u ~ normal(0, s); noise ~ uniform(1, 2);
        y ~ normal(u[g] + b * x, noise); }""")
def stan_regression_with_adopted_priors(random):
    b, s, noise = random.normal(), abs(random.normal()), random.uniform(1, 2)
    u, g, x = random.normal(0, s, 3), np.arange(60) % 3, np.linspace(0, 1, 60)
    truth = {"b": b, "s": s, "u": u, "noise": noise}
    return truth, {"x": x, "g": g + 1, "y": random.normal(u[g] + b * x, noise)}


@model("""model { for (j in 1:3) { a0[j] ~ dnorm(0, 0.25); t[j] ~ dgamma(4, 4) }
  a[1:3] <- sort(a0); for (i in 1:30) { y[i] ~ dnorm(a[g[i]], t[g[i]]) } }""")
def sorted_means_with_grouped_squares(random):
    a0, t, g = random.normal(0, 2, 3), random.gamma(4, 1 / 4, 3), np.arange(30) % 3
    return {"a0": a0, "t": t}, {"g": g + 1, "y": random.normal(np.sort(a0)[g], t[g] ** -0.5)}


@model("""model { rate ~ dgamma(3, 3); shape ~ dunif(0.5, 2)
  for (i in 1:12) { t[i] ~ dweib(shape, rate); late[i] ~ dinterval(t[i], 1) }
  longest <- max(t[]) }""")
def censored_times(random):
    rate, shape = random.gamma(3, 1 / 3), random.uniform(0.5, 2)
    t = (random.exponential(size=12) / rate) ** (1 / shape)
    truth = {"rate": rate, "shape": shape, "longest": t.max()}
    return truth, {"t": np.where(t > 1, np.nan, t), "late": t > 1}


@model("""model { stay ~ dbeta(4, 2); p ~ dbeta(6, 2)
  for (i in 1:15) { z[i, 1] ~ dbern(0.5)
    for (t in 1:3) { move[1, i, t] <- 0.2; move[2, i, t] <- stay
      z[i, t + 1] ~ dbern(move[z[i, t] + 1, i, t]); y[i, t] ~ dbern(z[i, t + 1] * p) } }
  occupied <- sum(z[, 4]) }""")
def hidden_chains(random):
    stay, p, z = random.beta(4, 2), random.beta(6, 2), [random.random(15) < 0.5]
    for _ in range(3):
        z.append(random.random(15) < np.where(z[-1], stay, 0.2))
    y = np.transpose(z[1:]) & (random.random((15, 3)) < p)
    return {"stay": stay, "p": p, "occupied": z[-1].sum()}, {"y": y}


@model("""model { m ~ dgamma(5, 1); p ~ dbeta(4, 4); k ~ dpois(m); rest ~ dpois(3)
  both ~ dsum(k, rest)
  for (i in 1:5) { N[i] ~ dpois(m); for (j in 1:2) { y[i, j] ~ dbin(p, N[i]) } }
  total <- sum(N[]) }""")
def unbounded_counts_and_an_observed_sum(random):
    m, p = random.gamma(5), random.beta(4, 4)
    counts, k = random.poisson(m, 5), random.poisson(m)
    data = {"y": random.binomial(counts, p, (2, 5)).T, "both": k + random.poisson(3)}
    return {"m": m, "p": p, "k": k, "total": counts.sum()}, data


@model(
    """model { at ~ dunif(0, 1); for (j in 1:13) { g[j] ~ dbern(0.3) }
  on <- sum(g[]); seen ~ dnorm(on, 1); jump ~ dnorm(0, 1)
  for (i in 1:10) { y[i] ~ dnorm(jump * step(i / 10 - at), 4) } }""",
    thin=12,
)
def sites_updated_one_at_a_time(random):
    at, on, jump = random.random(), random.binomial(13, 0.3), random.normal()
    y = random.normal(jump * (np.arange(1, 11) / 10 >= at), 0.5)
    return {"at": at, "on": on, "jump": jump}, {"y": y, "seen": random.normal(on)}


def p_values(name, simulations):
    """For each quantity, the lesser p-value of tests on its ranks' location and their spread."""
    program, simulate, thin = MODELS[name]
    random, ranks = np.random.default_rng(list(MODELS).index(name)), {}
    for seed in range(simulations):
        truth, data = simulate(random)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", lw.ConvergenceWarning)
            fit = lw.Model(program, data).sample(
                chains=1, draws=DRAWS, thin=thin, seed=seed, monitor=list(truth), progress=False
            )
        for variable, value in truth.items():
            draws, value = fit[variable].reshape(DRAWS, -1)[:, 0], np.ravel(value)[0]
            ties = np.isclose(draws, value, rtol=1e-12)
            rank = np.sum((draws < value) & ~ties) + random.random() * (ties.sum() + 1)
            ranks.setdefault(variable, []).append(rank / (DRAWS + 1))
    return {
        variable: min(
            stats.kstest(u, "uniform").pvalue for u in (each, abs(2 * np.array(each) - 1))
        )
        for variable, each in ranks.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=500)
    simulations, least = parser.parse_args().simulations, 1.0
    for name in MODELS:
        found = p_values(name, simulations)
        least = min(least, *found.values())
        print(f"{name:48}", *[f"{each} {p:.3f}" for each, p in found.items()], sep="  ", flush=True)
    print(f"Least p-value {least:.4f} in {simulations} simulations; the test's level is {LEVEL}.")
    return int(least < LEVEL)


if __name__ == "__main__":
    sys.exit(main())
