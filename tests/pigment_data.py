"""Simulated pigment samples, whose taxa and ratios are known."""

import pandas as pd

# Round numbers of the size that these pigments have in cultures.
RATIOS = pd.DataFrame(
    {
        "Diatoms": {"Fuco": 0.65},
        "Haptophytes": {"Fuco": 0.2, "But": 0.15, "Hex": 0.8},
        "Pelagophytes": {"Fuco": 0.7, "But": 0.85},
        "Dinoflagellates": {"Per": 0.6},
        "Chlorophytes": {"Neo": 0.06, "Zea": 0.04, "Chl_b": 0.55},
        "Cyanobacteria": {"Zea": 0.6},
    }
).T.fillna(0)
RATIOS["Tchla"] = 1.0
RATIO_ERROR = 0.3


def simulate(random, count, concentrations, tau=1.0, stated=RATIOS, typical=1):
    """Samples, true shares and true ratios. Shares are Dirichlet, scaled by `typical`."""
    ratios = stated.to_numpy().copy()
    while ((draw := random.normal(ratios, RATIO_ERROR * ratios)) < 0).any():
        pass
    ratios[:, :-1] = draw[:, :-1]
    shares = random.dirichlet(concentrations, count) * typical
    shares /= shares.sum(axis=1, keepdims=True)
    exact = shares @ ratios
    exact /= exact.sum(axis=1, keepdims=True)
    read = random.normal(exact, tau * (0.1 * exact.mean(axis=0) + 0.001)).clip(min=0)
    samples = pd.DataFrame(read * random.lognormal(0, 0.7, (count, 1)), columns=stated.columns)
    return samples, shares, ratios


def as_table(ratios):
    return ratios.rename_axis("taxon").reset_index()
