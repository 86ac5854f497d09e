"""Tells the modes that matter from those that hold next to no probability."""

import math

import numpy as np

from lacewing.ir.ops import Values

MOST_SCOUTS, SCOUT_WARM_UP, SCOUT_DRAWS = 24, 250, 200
NEGLIGIBLE = 1e-3  # of the probability of the best mode


def is_negligible(positions: Values, log_densities: Values, is_discrete: Values) -> Values:
    """For each chain, whether it is in a region that holds next to none of the probability.

    A region's log mass is its mean log density plus its entropy, taken as that of a normal. A
    chain must also be low in density, or one that is stuck in a narrow neck would be dismissed.
    """
    _, draws, size = positions.shape
    entropies = []
    for chain in positions:
        spread = chain.var(axis=0) + np.where(is_discrete, 1 / (2 * math.pi * math.e), 1e-300)
        entropy = 0.5 * np.log(spread).sum()
        if draws > 5 * size:
            scaled = (chain - chain.mean(axis=0)) / np.sqrt(spread)
            correlation = scaled.T @ scaled / draws
            np.fill_diagonal(correlation, 1 + 1e-12)
            entropy += 0.5 * np.linalg.slogdet(correlation)[1]
        entropies.append(entropy)
    levels = log_densities.mean(axis=1)
    masses = levels + np.array(entropies)
    best, doubt = np.argmax(masses), math.sqrt(size)
    is_light = masses < masses[best] + math.log(NEGLIGIBLE) - doubt
    return np.asarray(is_light & (levels < levels[best] - 1 - doubt))


def spread_over(positions: Values, log_densities: Values, chains: int) -> Values:
    """Starts from the given chains, best to worst, so that no mode among them is hidden."""
    order = np.argsort(-log_densities.mean(axis=1), kind="stable")
    chosen = order[np.linspace(0, len(order) - 1, chains).round().astype(int)]
    moments = np.linspace(positions.shape[1] // 2, positions.shape[1] - 1, chains).astype(int)
    return np.asarray(positions[chosen, moments])
