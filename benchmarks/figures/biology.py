"""Whether the 95% intervals of `lacewing pigments` cover simulated truth.

    python benchmarks/figures/biology.py [REPEATS [CASE ...]]

Each data set has 20 samples, with ratios drawn from their prior, and is analysed under the default
settings. A case misses if a rate is over three standard errors from 95% (taken between data sets,
since the intervals of one are not independent), if a fit does not converge, or if any diverges.
A taxon may be often or wholly absent. One case has no target: it shows why `--community even` is
not the default.
"""

import sys
import warnings
from pathlib import Path

import numpy as np

import lacewing as lw

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from pigment_data import RATIOS, as_table, simulate

EVEN, BLOOM = np.ones(6), np.array([0.55, 0.15, 0.04, 0.01, 0.22, 0.03])
# For each case: the Dirichlet's concentrations, what scales its draws, and the options.
CASES = {
    "any community": (EVEN, lambda random: random.dirichlet(EVEN), {}),
    "even": (EVEN, lambda random: 1, {}),
    "bloom": (EVEN, lambda random: BLOOM, {}),
    "bloom taken as even": (EVEN, lambda random: BLOOM, {"community": "even"}),
    "often absent": (8 * BLOOM, lambda random: 1, {}),
    "two absent": (EVEN, lambda random: np.array([1, 1, 0, 0, 1, 1]), {}),
}
NO_TARGET = ("bloom taken as even",)


def covered(table, name, truth):
    return np.mean((table[f"{name}_lower"] <= truth) & (truth <= table[f"{name}_upper"]))


def trial(seed, concentrations, typical, options):
    random = np.random.default_rng(seed)
    tau = random.uniform(0.3, 1.2)
    samples, shares, ratios = simulate(random, 20, concentrations, tau, typical=typical(random))
    found = lw.pigments(samples, ratios=as_table(RATIOS), seed=seed, progress=False, **options)
    return [
        covered(found["shares"], "share", shares.ravel()),
        covered(found["taxa"], "mean_share", shares.mean(axis=0)),
        covered(found["ratios"], "ratio", ratios[:, :-1][ratios[:, :-1] > 0]),
        not found.trusted,
        found.fit.posterior.stats["diverging"].any(),
    ]


def main(repeats=40, *wanted):
    warnings.simplefilter("ignore")
    misses = 0
    for name in wanted or CASES:
        trials = np.array([trial(seed, *CASES[name]) for seed in range(int(repeats))])
        rates, (unconverged, divergent) = trials[:, :3], trials[:, 3:].sum(axis=0)
        means, errors = rates.mean(axis=0), rates.std(axis=0, ddof=1) / np.sqrt(len(rates))
        is_miss = (abs(means - 0.95) > 3 * errors).any() or unconverged or divergent
        is_miss = bool(is_miss) and name not in NO_TARGET
        misses += is_miss
        figures = zip(("shares", "mean shares", "ratios"), means, errors, strict=True)
        print(
            f"{name}:",
            *(f"{what} {mean:.1%} ± {error:.1%}," for what, mean, error in figures),
            f"{unconverged:.0f} unconverged, {divergent:.0f} with divergences{' MISSED' * is_miss}",
            flush=True,
        )
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
