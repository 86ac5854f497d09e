"""`lacewing survival`."""

import numpy as np
import pandas as pd
from timing import DATA, Case

import lacewing as lw

SLOVENIA, LEUKAEMIA = DATA / "slovenia_colorectal", DATA / "leuk_survival"
TIMES = {"died": "died", "time": "days", "seed": 1}
REGISTRY = TIMES | {"age": "age_days", "diagnosed": "diagnosed", "life-table": "life_table.csv"}
BY_AREA = {"areas": "edges.csv", "id": "area"}


def population_hazard(age, year, is_male):
    return 1e-5 * np.exp(0.105 * age - 0.015 * (year - 2000) + 0.45 * is_male)


def life_table(years=range(2000, 2020)):
    keys = [["female", "male"], years, range(101)]
    table = pd.MultiIndex.from_product(keys, names=["sex", "year", "age"]).to_frame(index=False)
    return table.assign(mx=population_hazard(table.age, table.year, table.sex == "male"))


def grid_edges(side):
    ids = np.arange(side * side).reshape(side, side) + 1
    ends = [np.append(ids[:, :-1], ids[:-1]), np.append(ids[:, 1:], ids[1:])]
    return pd.DataFrame(dict(zip(["node1", "node2"], ends, strict=True)))


def simulate(seed, count, side, shape=1.0):
    """Patients on a grid of areas, and the areas' log ratios, which are a Leroux field.

    The excess hazard is Weibull. Other deaths follow the life table, week by week.
    """
    random = np.random.default_rng(seed)
    first, second = grid_edges(side).to_numpy().T - 1
    touch = np.zeros((side**2, side**2))
    touch[first, second] = touch[second, first] = 1
    precision = 0.8 * (np.diag(touch.sum(axis=1)) - touch) + 0.2 * np.eye(side**2)
    effects = 0.35 * np.linalg.solve(np.linalg.cholesky(precision).T, random.normal(size=side**2))
    effects -= effects.mean()
    area, is_male = random.integers(side**2, size=count), random.random(count) < 0.5
    age, start = random.normal(68, 11, count).clip(20, 94), random.integers(3652, size=count)
    group = np.searchsorted([55, 65, 75], age, "right")
    rate = 0.15 * np.exp(np.array([0, 0.1, 0.3, 0.7])[group] + effects[area])
    years = (random.exponential(size=count) / rate) ** (1 / shape)
    for now in np.arange(0, 6, 1 / 52):
        year = np.floor(2000 + start / 365.25 + now + 1 / 104)
        hazard = population_hazard(np.floor(age + now + 1 / 104), year, is_male)
        wait = random.exponential(size=count) / hazard
        years = np.where(wait < 1 / 52, np.minimum(years, now + wait), years)
    seen = np.minimum(random.uniform(2, 14, count), 6)
    patients = {
        "area": area + 1,
        "sex": np.where(is_male, "male", "female"),
        "age_days": (age * 365.2425).astype(int),
        "diagnosed": (np.datetime64("2000-01-01") + start).astype(str),
        "days": np.ceil(np.minimum(years, seen) * 365.25).astype(int),
        "died": (years < seen) * 1,
    }
    return pd.DataFrame(patients), effects


def case(name, table, options, **more):
    words = [word for key, value in options.items() for word in (f"--{key}", value)]
    keywords = {key.replace("-", "_"): value for key, value in options.items()}
    return Case(
        f"survival: {name}",
        lambda: lw.survival(table, progress=False, **keywords),
        ["survival", table, *words],
        **more,
    )


def real(name, folder, options):
    def tenfold():
        patients = pd.concat([pd.read_csv(folder / "patients.csv")] * 10)
        patients["days"] += np.random.default_rng(1).integers(10, size=len(patients))
        patients.to_csv("patients.csv", index=False)

    return [
        case(name, folder / "patients.csv", options, needs=folder),
        case(f"{name} x 10", "patients.csv", options, needs=folder, prepare=tenfold),
    ]


def write_registry():
    simulate(1, 500_000, 22)[0].to_csv("patients.csv", index=False)
    life_table().to_csv("life_table.csv", index=False)
    grid_edges(22).to_csv("edges.csv", index=False)


def registry(name, options):
    options = REGISTRY | BY_AREA | options
    return case(f"500,000 in 484 areas, {name}", "patients.csv", options, prepare=write_registry)


COLORECTAL = REGISTRY | {"life-table": SLOVENIA / "life_table.csv"}
DISTRICTS = TIMES | BY_AREA | {"age": "age", "areas": LEUKAEMIA / "edges.csv"}
CASES = [
    *real("Slovenia", SLOVENIA, COLORECTAL),
    *real("Slovenia, flexible", SLOVENIA, COLORECTAL | {"baseline": "flexible"}),
    *real("leukaemia", LEUKAEMIA, DISTRICTS),
    registry("2 periods", {"period-years": 5}),
    registry("flexible", {"baseline": "flexible"}),
]
