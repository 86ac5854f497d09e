"""`lacewing cluster`."""

import numpy as np
import pandas as pd
from timing import Case

import lacewing as lw

TOOWONG = ["cluster", "--observed", 10, "--expected", 1.6]


def write_areas():
    random = np.random.default_rng(1)
    expected = random.gamma(2, 5, 100_000)
    observed = random.poisson(expected * random.gamma(10, 0.1, len(expected)))
    pd.DataFrame({"observed": observed, "expected": expected}).to_csv("areas.csv", index=False)


CASES = [
    Case("cluster: Toowong", lambda: lw.cluster(observed=10, expected=1.6), TOOWONG),
    Case(
        "cluster: prior from 100,000 areas",
        lambda: lw.cluster(observed=10, expected=1.6, comparable="areas.csv"),
        [*TOOWONG, "--comparable", "areas.csv"],
        prepare=write_areas,
    ),
]
