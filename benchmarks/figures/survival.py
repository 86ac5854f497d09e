"""Checks that the intervals of `lacewing survival` cover simulated truth.

    python benchmarks/figures/survival.py [SIMULATIONS]

Patients die of other causes by the life table, week by week. The exit status is 1 on a miss.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from scipy import stats

import lacewing as lw

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from features.survival import grid_edges, life_table, simulate

SIDE, AGE_EFFECTS = 6, np.array([0, 0.1, 0.3, 0.7])
OPTIONS = {"died": "died", "time": "days", "age": "age_days", "diagnosed": "diagnosed"}
OPTIONS |= {"life_table": life_table(), "areas": grid_edges(SIDE), "id": "area", "progress": False}


def covered(seed, baseline, shape, is_late):
    """The share of each kind of interval that holds the truth, in one registry."""
    patients, effects = simulate(seed, 4000, SIDE, shape)
    if is_late:
        patients["entry_days"] = np.random.default_rng(seed).integers(-700, 700, 4000).clip(0)
        patients = patients[patients["entry_days"] < patients["days"]]
    entry = "entry_days" if is_late else None
    result = lw.survival(patients, baseline=baseline, entry=entry, seed=seed, **OPTIONS)
    group = np.searchsorted([55, 65, 75], patients["age_days"] / 365.2425, "right")
    hazard = 0.15 * np.exp(AGE_EFFECTS[group] + effects[patients["area"] - 1]) * 5**shape
    overall = result["survival"].query("by == 'all' and years == 5")

    def share(table, name, truth):
        return ((table[f"{name}_low"] < truth) & (truth < table[f"{name}_high"])).mean()

    return {
        "areas' ratios": share(result["areas"], "ehr", np.exp(effects)),
        "ages' ratios": share(result["effects"], "ehr", np.exp(AGE_EFFECTS[1:])),
        "survival at 5 years": share(overall, "survival", np.exp(-hazard).mean()),
        "converged": result.trusted,
    }


def is_covered(name, runs):
    """Prints each mean share. A miss is fewer than 95% intervals would give in 1 study of 200."""
    least, is_met = stats.binom.ppf(0.005, len(runs), 0.95) / len(runs), True
    for key in runs[0]:
        share = np.mean([run[key] for run in runs])
        is_met &= share >= least
        print(f"{name}: {key} {share:.3f}{'' if share >= least else '  MISS'}", flush=True)
    return is_met


CASES = [
    ("piecewise", "piecewise", 1.0, False),
    ("piecewise, with a steeply falling hazard", "piecewise", 0.4, False),
    ("flexible, with a falling hazard and late entry", "flexible", 0.7, True),
]


def main(count):
    warnings.simplefilter("ignore", lw.ConvergenceWarning)
    verdicts = [
        is_covered(name, [covered(seed, *case) for seed in range(count)]) for name, *case in CASES
    ]
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if sys.argv[1:] else 100))
