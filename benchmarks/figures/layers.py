"""Checks that the intervals and bands of `lacewing layers` cover simulated truth.

    python benchmarks/figures/layers.py [SIMULATIONS]

The exit status is 1 on a miss.
"""

import sys
import warnings
from pathlib import Path

import numpy as np

import lacewing as lw

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from features.layers import TRIAL, simulate, true_effect
from figures.survival import is_covered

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


def mean_covered(result):
    """Of the mean over depths, on each day."""
    table, depths = result["ranges"], result["contrasts"]["depth"].unique()
    treatment, day = table["contrast"].map({"B - A": 1, "C - A": 2}), table["day"].astype(float)
    curves = [true_effect(treatment, depth, day) for depth in depths]
    truth = np.trapezoid(curves, depths, axis=0) / np.ptp(depths)
    return {"mean over depths": ((table["low"] < truth) & (truth < table["high"])).mean()}


def one_day(seed, errors, **options):
    readings = simulate(seed, depths=8, **SIZE | errors)
    readings = readings.sample(frac=0.95 if seed % 2 else 1, random_state=seed)
    result = lw.layers(readings, **TRIAL | options | {"seed": seed, "progress": False})
    found = shares(result["contrasts"], ["contrast"]) | mean_covered(result)
    return found | {"converged": result.trusted}


def many_days(seed, errors, **options):
    readings = simulate(seed, depths=4, days=12, **SIZE | errors)
    result = lw.layers(readings, **TRIAL | options | {"seed": seed, "progress": False})
    course = result["over_days"].query("depth != '20 to 80'")
    return shares(course, ["contrast", "depth"]) | {"converged": result.trusted}


SPLINE, ALIKE, FADING = {"curve": "cubic-spline"}, {"alike": 0.7}, {"lasting": 0.9, "carry": 0.8}
CASES = [
    ("saturated", one_day, {}, {}),
    ("saturated, layers alike", one_day, ALIKE, {}),
    ("cubic spline", one_day, {}, SPLINE),
    ("cubic spline, layers alike", one_day, ALIKE, SPLINE),
    ("errors in depth", one_day, {"shift": 3}, SPLINE | {"depth_error": 3}),
    ("a walk over days", many_days, {}, {}),
    ("a walk over days, errors that fade", many_days, FADING, {}),
    ("an autoregression over days", many_days, {}, {"over_days": "ar1"}),
]


def main(count):
    warnings.simplefilter("ignore", lw.ConvergenceWarning)
    is_met = True
    for name, run, errors, options in CASES:
        times = count if run is one_day else max(count // 4, 1)
        is_met &= is_covered(name, [run(seed, errors, **options) for seed in range(times)])
    return is_met


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if sys.argv[1:] else 100))
