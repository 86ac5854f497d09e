"""`lacewing risk` and `lacewing choice`, on real data and on ten copies of them."""

from functools import partial

import pandas as pd
from timing import DATA, Case

import lacewing as lw

MICROBES, CANADA = DATA / "dose_response", DATA / "travel_mode" / "mode_canada.csv"
CANADA_MODEL = {"attributes": "cost,ivt,ovt,freq", "impute_from": "log(dist)"}
RISK_MODEL = {"monitoring": "counts.csv", "scenarios": "uses.csv", "dose_error": 0.5}


def canada():
    """The time in a mode that was not chosen is known for a fifth of the travellers."""
    rows = pd.read_csv(CANADA).query("noalt == 4 and alt != 'bus'")
    rows = rows[rows.groupby("case")["choice"].transform("sum") == 1]
    return rows.assign(ivt=rows["ivt"].where((rows["choice"] == 1) | (rows["case"] % 5 == 0)))


def write_trips(copies):
    rows = canada()
    parts = [rows.assign(case=rows["case"] + 10_000 * k) for k in range(copies)]
    pd.concat(parts).to_csv("trips.csv", index=False)


def write_experiments(copies):
    for name, source in [("trial", "rotavirus"), ("counts", "cryptosporidium_counts")]:
        rows = pd.read_csv(MICROBES / f"{source}.csv")
        pd.concat([rows] * copies).to_csv(f"{name}.csv", index=False)
    uses = {"volume": "lognormal(0,0.5)", "events": 365, "removal": ["2 to 4"] * copies}
    pd.DataFrame(uses).to_csv("uses.csv", index=False)


def case(name, table, model, prepare, needs, copies):
    words = [word for key, value in model.items() for word in ("--" + key.replace("_", "-"), value)]
    return Case(
        f"{name}: real data x {copies}",
        lambda: getattr(lw, name)(table, **model, seed=1, progress=False),
        [name, table, *words, "--seed", 1],
        prepare=partial(prepare, copies),
        needs=needs,
    )


CASES = [
    *(case("risk", "trial.csv", RISK_MODEL, write_experiments, MICROBES, k) for k in (1, 10)),
    *(case("choice", "trips.csv", CANADA_MODEL, write_trips, CANADA, k) for k in (1, 10)),
]
