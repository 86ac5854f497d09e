"""`risk` and `choice`: the coverage of simulated truth, and the joint model of ModeCanada."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import lacewing as lw

sys.path.insert(0, str(Path(__file__).parents[1]))
from features.risk import CANADA, CANADA_MODEL, canada

RUNS = 40


def covered(seed):
    """Whether intervals hold the die-off rate, the censored source and the yearly risk."""
    random = np.random.default_rng(seed)
    dose, time = 10.0 ** np.arange(6), np.tile(np.arange(7.0), 2)

    def curve(d):
        return 1 - (1 + d / 30) ** -0.4

    infected = random.binomial(20, curve(dose * 10 ** random.normal(0, 0.3, 6)))
    found = 10 ** random.normal(1, 0.5, 40)
    result = lw.risk(
        {"dose": dose, "total": [20] * 6, "infected": infected},
        dose_error=0.3,
        monitoring={"concentration": found * (found > 5), "limit": [5] * 40},
        die_off={"time": time, "log10_count": random.normal(5 - 0.3 * time, 0.3)},
        scenarios={"volume": [0.001], "events": [50], "time": [3]},
        ess=400,
        seed=seed,
        progress=False,
    )
    event = curve(10 ** stats.norm.ppf((np.arange(10**5) + 0.5) / 10**5, -2.9, 0.5)).mean()
    rows = result["constants"].set_index("constant")
    ends = rows.loc[["die_off_rate", "median_concentration"], ["estimate_q2.5", "estimate_q97.5"]]
    low, high = np.r_[ends, result["risk"][["yearly_risk_q2.5", "yearly_risk_q97.5"]]].T
    truth = [0.3, 10, 1 - (1 - event) ** 50]
    return [*((low < truth) & (truth < high)), result.trusted]


def main():
    counts = pd.DataFrame(map(covered, range(RUNS)), columns=["rate", "source", "risk", "trusted"])
    print(f"Of {RUNS}:", counts.sum().to_dict())
    is_met = counts.sum().min() >= stats.binom.ppf(0.003, RUNS, 0.95) and counts["trusted"].all()
    if CANADA.exists():
        result = lw.choice(canada(), **CANADA_MODEL, seed=1, progress=False)
        ivt = result["coefficients"].set_index("term").loc["ivt"]
        print(f"ivt {ivt['mean']:.5f}, sd {ivt['sd']:.5f}; joint likelihood -0.01106, se 0.00077")
        is_met &= abs(ivt["mean"] + 0.01106) < 1e-4 and abs(ivt["sd"] - 0.00077) < 5e-5
        is_met &= result.trusted
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
