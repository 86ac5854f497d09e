"""Chains whose behaviour is known."""

import numpy as np

from lacewing.posterior import Posterior


def autoregressive(correlation=0.0, shape=(4, 1000), seed=0):
    """Stationary standard normal chains, with the draws along axis 1."""
    draws = np.random.default_rng(seed).normal(size=shape)
    for t in range(1, shape[1] if correlation else 0):
        draws[:, t] = correlation * draws[:, t - 1] + np.sqrt(1 - correlation**2) * draws[:, t]
    return draws


def settled_at(means, sd=0.02, seed=0):
    """Chains that mix perfectly about their own means, which are (chain, *shape)."""
    means = np.asarray(means, float)
    shape = (len(means), 1000, *means.shape[1:])
    return means[:, np.newaxis] + sd * autoregressive(shape=shape, seed=seed)


def posterior_of(variables, derived=(), hidden=(), stats=None, **others):
    """Every variable is sampled unless `derived`, and monitored unless `hidden`."""
    shape = next(iter(variables.values())).shape[:2]
    return Posterior(
        variables=variables,
        sampled={n: np.ones(v.shape[2:], bool) for n, v in variables.items() if n not in derived},
        monitored=[name for name in variables if name not in hidden],
        stats={"lp": autoregressive(shape=shape, seed=99), **(stats or {})},
        **others,
    )
