"""`lacewing layers`."""

import numpy as np
import pandas as pd
from timing import DATA, Case

import lacewing as lw

FARM = DATA / "cookfarm_moisture"
TRIAL = {"site": "site", "value": "water", "depth": "depth", "treatment": "treatment"}
TRIAL |= {"position": "row,column", "date": "day", "seed": 1}


def true_effect(treatment, depth, day):
    """Treatment k holds more water than the first, most of all near 60 cm and in spring."""
    return 0.5 * treatment * np.exp(-(((depth - 60) / 70) ** 2)) * (1 + 0.5 * np.sin(day / 58))


def simulate(
    seed,
    rows=6,
    columns=18,
    depths=15,
    days=1,
    treatments=9,
    lasting=0.5,
    shift=0,
    alike=0,
    carry=1,
):
    """A grid of plots. `lasting` of the variance stays with a site, with a correlation of `carry`
    from day to day. `alike` is the correlation of neighbouring layers' errors, and `shift` the sd
    of the inner layers' true depths."""
    random, count = np.random.default_rng(seed), rows * columns
    row, column = np.divmod(np.arange(count), columns)
    touch = abs(row[:, None] - row) + abs(column[:, None] - column) == 1
    values, vectors = np.linalg.eigh(np.diag(touch.sum(axis=1)) - touch)
    root = vectors[:, 1:] / np.sqrt(values[1:])
    root /= np.exp(np.log((root**2).sum(axis=1)).mean() / 2)
    treatment = random.permutation(np.arange(count) % treatments)[:, None]
    nominal = 20.0 * np.arange(1, depths + 1)
    depth = nominal + np.pad(random.normal(0, shift, depths - 2), 1)
    down = np.linalg.cholesky(alike ** abs(np.arange(depths)[:, None] - np.arange(depths))).T

    def errors():
        field = root @ random.normal(size=(count - 1, depths)) @ down
        noise = random.normal(size=(count, depths)) @ down
        return field * np.linspace(1.5, 0.8, depths) + noise * np.linspace(1.2, 0.5, depths)

    own, frames = errors(), []
    for day in np.cumsum(random.integers(14, 42, days)):
        water = 34 - 12 * np.exp(-depth / 80) + true_effect(treatment, depth, day)
        water += np.sqrt(lasting) * own + np.sqrt(1 - lasting) * errors()
        if carry < 1:
            own = carry * own + np.sqrt(1 - carry**2) * errors()
        by_site = {"site": np.arange(count) + 1, "row": row + 1, "column": column + 1}
        by_site["treatment"] = np.array(list("ABCDEFGHI"))[treatment[:, 0]]
        readings = {"day": day, "depth": np.tile(nominal, count), "water": water.ravel().round(2)}
        frames.append(pd.DataFrame({k: v.repeat(depths) for k, v in by_site.items()} | readings))
    return pd.concat(frames, ignore_index=True)


def case(name, table, options, **more):
    words = [word for key, value in options.items() for word in (f"--{key}", value)]
    keywords = {key.replace("-", "_"): value for key, value in options.items()}
    return Case(
        f"layers: {name}",
        lambda: lw.layers(table, progress=False, **keywords),
        ["layers", table, *words],
        **more,
    )


def farm(name, days):
    options = {"site": "site", "value": "vw30,vw60,vw90,vw120,vw150", "treatment": "crop2012"}
    options |= {"sites": FARM / "sites.csv", "neighbours": FARM / "edges.csv", "date": "date"}
    options |= {"single-out": "WW", "days": days, "seed": 1}
    return case(name, FARM / "readings.csv", options, needs=FARM)


def trial(name, seconds=None, **size):
    def prepare():
        simulate(1, **size).to_csv("trial.csv", index=False)

    return case(name, "trial.csv", TRIAL, prepare=prepare, seconds=seconds)


CASES = [
    farm("Cook Farm, one day", "2012-06-27"),
    farm("Cook Farm, ten days", "2012-06-18..2012-06-27"),
    trial("ten times Cook Farm's sites", rows=20, columns=20, depths=5, treatments=2),
    trial("108 sites x 15 depths x 56 days", seconds=300, days=56),
]
