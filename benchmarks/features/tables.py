"""Reading and writing tables."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import Case

from lacewing.data import read_table
from lacewing.data.writing import write_table

MODEL = "model { for (i in 1:N) { cases[i] ~ dpois(rate * years[i]) }\n rate ~ dexp(1) }"


def frame(rows):
    random = np.random.default_rng(1)
    years = random.gamma(2, 5, rows).round(3) + 1
    return pd.DataFrame(
        {
            "area": np.char.zfill(random.integers(5000, size=rows).astype(str), 5),
            "sex": random.choice(["male", "female"], rows),
            "cases": random.poisson(0.3 * years),
            "years": years,
            "score": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows).round(5)),
        }
    )


def save(path, rows):
    import pyreadstat

    table = frame(rows)
    writers = {
        "table.csv": partial(table.to_csv, index=False),
        "semicolons.csv": partial(table.to_csv, index=False, sep=";", decimal=","),
        "table.xlsx": partial(table.to_excel, index=False),
        "table.dta": partial(table.to_stata, write_index=False),
        "table.sav": partial(pyreadstat.write_sav, table),
    }
    writers[path](path)
    Path("rate.bug").write_text(MODEL)


def read(path):
    table = read_table(path)
    return table.levels("area"), table.counts("cases"), table.numbers("score", missing=True)


def case(path, rows, **targets):
    return Case(
        f"tables: {path}, {rows:,} rows",
        partial(read, path),
        ["run", "rate.bug", path],
        prepare=partial(save, path, rows),
        **targets,
    )


CASES = [
    case("table.csv", 100),
    case("table.csv", 1_000_000, gigabytes=1),
    case("semicolons.csv", 1_000_000, gigabytes=1),
    case("table.xlsx", 100),
    case("table.xlsx", 50_000),
    case("table.dta", 200_000),
    case("table.sav", 200_000),
    Case("tables: write 1,000,000 rows", lambda: write_table(frame(1_000_000), "out.csv")),
]
