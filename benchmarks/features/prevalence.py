"""`lacewing prevalence`."""

import sys

import numpy as np
import pandas as pd
from timing import DATA, EXAMPLES, Case

import lacewing as lw

sys.path.insert(0, str(EXAMPLES.parent / "tests"))
from prevalence_figures import CLUE_PRIORS, CLUES

TABLE, PRIORS = EXAMPLES / "strongyloides.csv", EXAMPLES / "strongyloides_priors.csv"
DENTISTRY = DATA / "dentistry" / "dentistry.csv"
DENTISTS = ",".join(f"dentist{j}" for j in range(1, 6))
# The counts are unverified, and the priors illustrative.
OSTEOARTHRITIS = DATA / "osteoarthritis" / "osteoarthritis.csv"


def write_people():
    random, people = np.random.default_rng(1), 1_000_000
    region = random.integers(20, size=people)
    is_ill = random.uniform(size=people) < np.linspace(0.05, 0.4, 20)[region]
    chances = np.where(is_ill[:, None], [0.9, 0.8, 0.7], [0.1, 0.05, 0.02])
    results = np.where(random.uniform(size=chances.shape) < chances, "pos", "neg")
    results[random.uniform(size=chances.shape) < 0.05] = ""
    pd.DataFrame(results, columns=[*"abc"]).assign(region=region).to_csv("people.csv", index=False)


def case(name, table, flags, prepare=None, seconds=None, **options):
    return Case(
        f"prevalence: {name}",
        lambda: lw.prevalence(table, seed=1, progress=False, **options),
        ["prevalence", table, "--tests", options["tests"], "--seed", 1, *flags],
        prepare=prepare,
        needs=None if prepare else table,
        seconds=seconds,
    )


CASES = [
    case(
        "Strongyloides",
        TABLE,
        ["--priors", PRIORS],
        seconds=3,
        tests="stool,serology",
        priors=PRIORS,
    ),
    case(
        "seven models of 968,959 people",
        OSTEOARTHRITIS,
        ["--robustness", *(f"--prior={name}={said}" for name, said in CLUE_PRIORS.items())],
        seconds=30,
        tests=",".join(CLUES),
        robustness=True,
        prior=CLUE_PRIORS,
    ),
    case(
        "five dentists with a random effect",
        DENTISTRY,
        ["--dependence", "random-effect"],
        tests=DENTISTS,
        dependence="random-effect",
    ),
    case(
        "1,000,000 rows in 20 regions",
        "people.csv",
        ["--population", "region"],
        prepare=write_people,
        tests="a,b,c",
        population="region",
    ),
]
