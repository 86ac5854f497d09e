"""Checks that the intervals and bands of `lacewing layers` cover simulated truth.

    python benchmarks/figures/layers.py [SIMULATIONS]

The exit status is 1 on a miss.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from scipy import stats

import lacewing as lw

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from features.layers import TRIAL, simulate, true_effect

SIZE = {"rows": 6, "columns": 8, "treatments": 3}


def shares(table, curves):
    """`curves` names the columns that tell one simultaneous band from another."""
    treatment = table["contrast"].map({"B - A": 1, "C - A": 2})
    truth = true_effect(treatment, table["depth"].astype(float), table["day"].astype(float))
    inside = (table["band_low"] < truth) & (truth < table["band_high"])
    return {
        "pointwise": ((table["low"] < truth) & (truth < table["high"])).mean(),
        "simultaneous": inside.groupby([table[name] for name in curves]).all().mean(),
    }


def one_day(seed, shift=0, **options):
    readings = simulate(seed, depths=8, shift=shift, **SIZE)
    readings = readings.sample(frac=0.95 if seed % 2 else 1, random_state=seed)
    result = lw.layers(readings, **TRIAL | options | {"seed": seed, "progress": False})
    return shares(result["contrasts"], ["contrast"]) | {"converged": result.trusted}


def many_days(seed, kind):
    readings = simulate(seed, depths=4, days=12, **SIZE)
    result = lw.layers(readings, over_days=kind, **TRIAL | {"seed": seed, "progress": False})
    course = result["over_days"].query("depth != '20 to 80'")
    return shares(course, ["contrast", "depth"]) | {"converged": result.trusted}


def main(count):
    warnings.simplefilter("ignore", lw.ConvergenceWarning)
    is_met, fewer = True, max(count // 4, 1)
    for name, run, times in [
        ("saturated", one_day, count),
        ("cubic spline", lambda seed: one_day(seed, curve="cubic-spline"), count),
        ("errors in depth", lambda s: one_day(s, 3, curve="cubic-spline", depth_error=3), count),
        ("a walk over days", lambda seed: many_days(seed, "walk"), fewer),
        ("an autoregression over days", lambda seed: many_days(seed, "ar1"), fewer),
    ]:
        runs = [run(seed) for seed in range(times)]
        least = stats.binom.ppf(0.005, times, 0.95) / times
        for key in runs[0]:
            share = np.mean([each[key] for each in runs])
            is_met &= share >= least
            print(f"{name}: {key} {share:.3f}{'' if share >= least else '  MISS'}", flush=True)
    return is_met


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if sys.argv[1:] else 100))
