"""The benchmark programs, with seeded data and the starting values that JAGS needs."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

PROGRAMS = Path(__file__).parent / "programs"
EXAMPLES = Path(__file__).parents[1] / "examples"


@dataclass
class Case:
    program: Path
    data: dict
    monitor: list[str]
    target: float
    """The least ratio to JAGS in effective draws per CPU second."""
    jags_inits: dict = field(default_factory=dict)


def logistic(x):
    return 1 / (1 + np.exp(-x))


def _columns(name, *columns):
    table = np.genfromtxt(EXAMPLES / name, delimiter=",", names=True, usecols=columns)
    return {column: table[column] for column in columns}


def lip_cancer():
    data = _columns("lip_cancer.csv", "observed", "expected") | {"N": 56}
    return Case(EXAMPLES / "lip_cancer.bug", data, ["beta0", "sigma", "RR"], 2)


def hospitals():
    data = _columns("hospitals.csv", "r", "n") | {"H": 12}
    return Case(EXAMPLES / "hospitals.bug", data, ["mu", "sigma", "theta"], 2)


def mixed_logistic(rows=1_000, groups=40):
    random = np.random.default_rng(1)
    x, group = random.normal(size=(rows, 3)), random.integers(groups, size=rows)
    effect = random.normal(0, 0.7, groups)
    y = random.binomial(1, logistic(-0.5 + x @ [0.8, -0.4, 0.2] + effect[group]))
    data = {"N": rows, "G": groups, "x": x, "group": group + 1, "y": y}
    return Case(PROGRAMS / "mixed_logistic.bug", data, ["alpha", "beta", "sigma", "u"], 2)


def two_tests(people):
    random = np.random.default_rng(2)
    infected = random.binomial(1, 0.76, (people, 1))
    result = random.binomial(1, np.where(infected, [0.31, 0.88], [0.04, 0.31]))
    priors = {  # of Joseph, Gyorkos and Coupal (1995), for stool examination and serology
        "a.se": [4.44, 21.96],
        "b.se": [13.31, 5.49],
        "a.sp": [71.25, 4.1],
        "b.sp": [3.75, 1.76],
    }
    data = {"N": people, "result": result, **priors}
    return Case(PROGRAMS / "two_tests.bug", data, ["prev", "se", "sp", "n.infected"], 10)


def _survey(random, sites, visits):
    elev, forest = random.uniform(-1.7, 1.7, (2, sites))
    wind = random.uniform(-1.7, 1.7, (sites, visits))
    return (
        elev,
        forest,
        wind,
        {"M": sites, "J": visits, "elev": elev, "forest": forest, "wind": wind},
    )


def occupancy(sites=267, visits=3):
    random = np.random.default_rng(3)
    elev, forest, wind, data = _survey(random, sites, visits)
    z = random.binomial(1, logistic(0.3 - elev + 0.8 * forest))
    y = random.binomial(1, z[:, None] * logistic(-0.3 - 0.8 * wind - 0.4 * forest[:, None]))
    monitor = ["mean.psi", "mean.p", "beta", "alpha", "occ.fs"]
    return Case(PROGRAMS / "occupancy.bug", data | {"y": y}, monitor, 10, {"z": y.max(axis=1)})


def n_mixture(sites=267, visits=3):
    random = np.random.default_rng(4)
    elev, forest, wind, data = _survey(random, sites, visits)
    abundance = random.poisson(np.exp(1.2 - 0.5 * elev + 0.4 * forest))
    counts = random.binomial(abundance[:, None], logistic(-0.3 - 0.6 * wind))
    monitor = ["alpha0", "alpha1", "beta0", "beta", "Ntotal"]
    inits = {"N": counts.max(axis=1) + 1}
    return Case(PROGRAMS / "n_mixture.bug", data | {"C": counts}, monitor, 10, inits)


def _cohorts(marked, occasions):
    """Each animal's first occasion, from 0, and which occasions follow it."""
    first = np.repeat(np.arange(occasions - 1), marked)
    data = {"nind": len(first), "n.occasions": occasions, "f": first + 1}
    return first, np.arange(occasions) > first[:, None], data


def capture_recapture(marked=50, occasions=12):
    random = np.random.default_rng(5)
    first, later, data = _cohorts(marked, occasions)
    winter, mass = random.normal(size=occasions - 1), random.normal(size=len(first))
    recapture = random.uniform(0.3, 0.6, occasions - 1)
    alive = (np.arange(occasions) == first[:, None]).astype(int)
    y = alive.copy()
    for t in range(1, occasions):
        survival = logistic(0.7 - 0.3 * winter[t - 1] + 0.4 * mass)
        survived = random.binomial(1, alive[:, t - 1] * survival)
        alive[:, t] += survived
        y[:, t] += random.binomial(1, survived * recapture[t - 1])
    seen_again = np.maximum.accumulate(y[:, ::-1], axis=1)[:, ::-1]
    data |= {"y": y, "winter": winter, "mass": mass}
    inits = {"z": np.where(later, seen_again, np.nan)}
    return Case(PROGRAMS / "capture_recapture.bug", data, ["mean.phi", "beta", "p.year"], 10, inits)


def dynamic_occupancy(sites=250, visits=3, years=10):
    random = np.random.default_rng(6)
    z = [random.binomial(1, 0.4, sites)]
    for _ in range(years - 1):
        persistence, colonisation = random.uniform([0.6, 0.1], [0.8, 0.2])
        z.append(random.binomial(1, np.where(z[-1], persistence, colonisation)))
    chance = np.transpose(z)[:, None, :] * random.uniform(0.2, 0.7, years)
    y = random.binomial(1, chance, (sites, visits, years))
    data = {"nsite": sites, "nrep": visits, "nyear": years, "y": y}
    monitor = ["psi1", "phi", "gamma", "p", "n.occ"]
    return Case(PROGRAMS / "dynamic_occupancy.bug", data, monitor, 10, {"z": y.max(axis=1)})


def multistate(marked=80, occasions=8):
    random = np.random.default_rng(7)
    first, later, data = _cohorts(marked, occasions)
    moves = np.array([[0.8 * 0.7, 0.8 * 0.3, 0.2], [0.7 * 0.5, 0.7 * 0.5, 0.3], [0, 0, 1]])
    y = np.full(later.shape, 3)
    for animal, start in enumerate(first):
        state = random.integers(2)
        y[animal, start] = state + 1
        for t in range(start + 1, occasions):
            state = random.choice(3, p=moves[state])
            if random.random() < (0.7, 0.4, 0)[state]:
                y[animal, t] = state + 1
    inits = {"z": np.where(later, np.where(y < 3, y, random.integers(1, 3, y.shape)), np.nan)}
    monitor = ["mean.phi", "mean.psi", "mean.p"]
    return Case(PROGRAMS / "multistate.bug", data | {"y": y}, monitor, 10, inits)


CASES = {
    make.__name__: make
    for make in (
        lip_cancer,
        hospitals,
        mixed_logistic,
        occupancy,
        n_mixture,
        capture_recapture,
        dynamic_occupancy,
        multistate,
    )
}
