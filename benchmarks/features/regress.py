"""`lacewing regress`."""

import numpy as np
import pandas as pd
from scipy.special import expit
from timing import DATA, EXAMPLES, Case

import lacewing as lw

PROSTATE = DATA / "prostate" / "prostate.csv"
CLINICS = EXAMPLES / "clinics.csv"


def write_rows():
    random, rows, groups = np.random.default_rng(1), 100_000, 1_000
    x, g = random.normal(size=(rows, 4)), random.integers(groups, size=rows)
    eta = x @ [0.5, -0.3, 0.2, 0] + random.normal(size=groups)[g]
    z = random.random(rows) < expit(eta)
    pd.DataFrame(x, columns=list("abcd")).assign(
        g=g,
        y=eta + random.normal(0, 0.3, groups)[g] * x[:, 0] + random.normal(size=rows),
        z=z * 1,
        read=(random.random(rows) < np.where(z, 0.8, 0.1)) * 1,
        band=np.digitize(x[:, 0], [-1, 0, 1]),
    ).to_csv("rows.csv", index=False)


def case(name, formula, table="rows.csv", **options):
    words = [word for option, value in options.items() for word in (f"--{option}", value)]
    return Case(
        f"regress: {name}",
        lambda: lw.regress(formula, table, seed=1, progress=False, **options),
        ["regress", formula, table, "--seed", 1, *words],
        prepare=write_rows if table == "rows.csv" else None,
        needs=PROSTATE if table == PROSTATE else None,
    )


ACCURACY = {"sensitivity": "0.75 to 0.85", "specificity": "0.88 to 0.92"}
CASES = [
    case("prostate", "lpsa ~ lcavol + lweight + (1|gleason)", PROSTATE),
    case("Gaussian, 100,000 rows in 1,000 groups", "y ~ a + b + c + d + (1|g)"),
    case("the same with varying slopes", "y ~ a + b + c + d + (a|g)"),
    case("logistic, 100,000 rows in 1,000 groups", "z ~ a + b + c + d + (1|g)", family="binomial"),
    case("misclassified outcome, 400 rows", "test ~ age + (1|clinic)", CLINICS, truth="biopsy"),
    case("misclassified outcome, 100,000 rows", "read ~ factor(band)", **ACCURACY),
]
