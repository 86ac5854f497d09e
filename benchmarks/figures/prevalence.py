"""Checks `lacewing prevalence` over many seeds, and on very large counts. Exits 1 on a miss.

python benchmarks/figures/prevalence.py [SEEDS]
"""

import sys
from pathlib import Path

import numpy as np

import lacewing as lw

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from features.prevalence import DATA, OSTEOARTHRITIS
from prevalence_figures import CLUE_PRIORS, CLUES, SUBSETS, has_quantiles

HUI_WALTER = DATA / "hui_walter_tb" / "hui_walter_tb.csv"


def analyse(table, tests, seed, **options):
    return lw.prevalence(table, tests=tests, count="count", seed=seed, progress=False, **options)


def hui_walter(seed):
    result = analyse(HUI_WALTER, "mantoux,tine", seed, population="population")
    rows = result.summary()[:6]
    misses = abs(rows["mean"] - [0.029, 0.715, 0.966, 0.968, 0.992, 0.982])
    return result.trusted and (misses < 0.0005 + 4 * rows["mcse"]).all()


def osteoarthritis(seed):
    result = analyse(OSTEOARTHRITIS, CLUES, seed, prior=CLUE_PRIORS, robustness=True)
    fits = result.other_fits
    return result.trusted and all(
        has_quantiles(100 * fits[k]["prevalence"], v, 0.05) for k, v in SUBSETS.items()
    )


def two_tests_in_the_limit(seed):
    """With the table known, the first test's accuracy gives the rest; weigh it by the Jacobian."""
    random = np.random.default_rng(seed)
    truth, people = random.uniform([0.02, 0.6, 0.6, 0.01, 0.01], [0.6, 0.95, 0.95, 0.2, 0.2]), 1e9
    pi, se1, se2, false1, false2 = truth
    table = pi * np.outer([se1, 1 - se1], [se2, 1 - se2])
    table += (1 - pi) * np.outer([false1, 1 - false1], [false2, 1 - false2])
    first, second = table[0].sum(), table[:, 0].sum()
    covariance = table[0, 0] - first * second
    se1, false1 = random.uniform(first, 1, 400_000), random.uniform(0, first, 400_000)
    se2, false2 = second + covariance / (first - false1), second - covariance / (se1 - first)
    pi = (first - false1) / (se1 - false1)
    weights = ((se2 < 1) & (false2 > 0)) / (pi * (1 - pi) * (se1 - false1) ** 2)
    counts = {"a": [1, 1, 0, 0], "b": [1, 0, 1, 0], "count": np.round(people * table.ravel())}
    result = analyse(counts, "a,b", seed)
    row, mean = result.summary().loc["prevalence"], pi @ weights / weights.sum()
    error = np.hypot(row["mcse"], np.linalg.norm((pi - mean) * weights) / weights.sum())
    return result.trusted and abs(row["mean"] - mean) < 4 * error


def main(seeds):
    checks = [two_tests_in_the_limit, *([hui_walter, osteoarthritis] if DATA.exists() else [])]
    failed = False
    for check in checks:
        missed = [seed for seed in range(1, seeds + 1) if not check(seed)]
        print(
            f"{check.__name__}: {seeds - len(missed)} of {seeds} seeds right", *missed, flush=True
        )
        failed |= bool(missed)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 20))
