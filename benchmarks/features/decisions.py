"""`lacewing network`, `lacewing dose` and `lacewing safety`."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
from timing import DATA, Case

import lacewing as lw
from lacewing.analyses.network.bif import read_network
from lacewing.data.source import read_source

NETS, CRASHES = DATA / "bayes_nets", DATA / "crash_before_after"
SKELETON = "0.1225,0.204,0.3,0.4018,0.5013"
TRIAL = {"target": 0.3, "skeleton": "0.01,0.015,0.02,0.025,0.03,0.04,0.05,0.1,0.17,0.3"}


def case(name, first=(), prepare=None, needs=None, seconds=None, **options):
    analysis, options = name.partition(":")[0], options | {"seed": 1}
    words = [x for key, value in options.items() for x in (f"--{key.replace('_', '-')}", value)]
    return Case(
        name,
        lambda: getattr(lw, analysis)(*first, progress=False, **options),
        [analysis, *first, *words],
        prepare,
        needs,
        seconds,
    )


def write_ten_alarms():
    """Each copy's HYPOVOLEMIA depends on the last one's, so all ten bear on the query."""
    network, lines = read_network(read_source(NETS / "alarm.bif"), []), []
    for k, node in itertools.product(range(10), network.values()):
        parents, table = [f"{name}_{k}" for name in node.parents], node.table
        if k and node.name == "HYPOVOLEMIA":
            parents, table = [f"HYPOVOLEMIA_{k - 1}"], np.array([[0.7, 0.3], [0.1, 0.9]])
        states, values = ", ".join(node.states), " ".join(map(str, np.moveaxis(table, -1, 0).flat))
        lines += [
            f"variable {node.name}_{k} {{ type discrete [ {len(node.states)} ] {{ {states} }}; }}",
            f"probability ( {', '.join([f'{node.name}_{k}', *parents])} ) {{ table {values}; }}",
        ]
    Path("alarms.bif").write_text("\n".join(lines))


def write_trial():
    """Neuenschwander, Branson and Gsponer (2008)."""
    Path("trial.csv").write_text("dose,patients,toxicities\n1,3,0\n2,4,0\n3,5,0\n4,4,0\n7,2,2\n")


def write_tenfold_sites():
    for name in ("treated", "reference"):
        sites = pd.concat([pd.read_csv(CRASHES / f"{name}.csv")] * 10)
        sites.assign(site=range(len(sites))).to_csv(f"{name}.csv", index=False)


def write_ratings(crashes):
    random, shape = np.random.default_rng(1), (18, 12, crashes)
    measure, expert, crash = np.indices(shape).reshape(3, -1)
    factor = random.binomial(3, 0.3 + 0.03 * measure + random.normal(0, 0.04, 12)[expert]) / 3
    factor[random.random(len(factor)) < 0.3] = np.nan
    columns = {"countermeasure": measure, "expert": expert, "crash": crash, "factor": factor}
    pd.DataFrame(columns).to_csv("ratings.csv", index=False)


def query(name, path, query, given, **more):
    return case(
        f"network: {name}", [path], needs=NETS, query=query, given=given, sample_size=50, **more
    )


SIMULATION = {"target": 0.3, "skeleton": SKELETON, "truth": "0.05,0.15,0.3,0.45,0.6"}
CASES = [
    query("asia", NETS / "asia.bif", "lung=yes", "smoke=yes,xray=yes"),
    query("alarm", NETS / "alarm.bif", "HYPOVOLEMIA=TRUE", "BP=LOW,CVP=HIGH"),
    query(
        "hepar2",
        NETS / "hepar2.bif",
        "Cirrhosis=absent",
        "fatigue=present,bilirubin=a19_7,ggtp=a69_30",
    ),
    query(
        "ten alarms, linked",
        "alarms.bif",
        "HYPOVOLEMIA_9=TRUE",
        ",".join(f"BP_{k}=LOW,CVP_{k}=HIGH" for k in range(10)),
        prepare=write_ten_alarms,
    ),
    case("dose: 10,000 trials of five designs", seconds=10, **SIMULATION),
    case("dose: 100,000 trials", trials=100_000, **SIMULATION),
    case("dose: a real trial, and 11 scenarios", ["trial.csv"], write_trial, crm_sd=1.34, **TRIAL),
    case(
        "safety: 546 intersections",
        needs=CRASHES,
        treated=CRASHES / "treated.csv",
        reference=CRASHES / "reference.csv",
    ),
    case(
        "safety: 5,460 intersections",
        prepare=write_tenfold_sites,
        needs=CRASHES,
        treated="treated.csv",
        reference="reference.csv",
    ),
    case("safety: 6,480 ratings", prepare=lambda: write_ratings(30), ratings="ratings.csv"),
    case("safety: 64,800 ratings", prepare=lambda: write_ratings(300), ratings="ratings.csv"),
]
