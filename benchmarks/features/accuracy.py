"""`lacewing bias`, `sample-size`, `roc`, `strata` and `meta`."""

import sys

import numpy as np
from timing import EXAMPLES, HERE, Case

import lacewing as lw

sys.path.insert(0, str(HERE.parent / "tests"))
from accuracy_data import marker_study, meta_study, stratified_study

CELLS = ("exposed_cases", "unexposed_cases", "exposed_noncases", "unexposed_noncases")
BIASES = {
    "sensitivity": "0.7 to 0.9",
    "specificity": "0.9 to 0.99",
    "selection_ratio": "0.8 to 1.3",
    "confounder_exposed": "0.4 to 0.6",
    "confounder_unexposed": "0.1 to 0.3",
    "confounder_ratio": "1.5 to 4",
    "seed": 1,
}


def case(name, size, table=None, make=None, **options):
    """`make` gives a frame to read in place of a file."""
    files = ["table.csv"] if make else [table] if table else []
    words = [
        word for key, value in options.items() for word in ("--" + key.replace("_", "-"), value)
    ]
    return Case(
        f"{name}: {size}",
        lambda: getattr(lw, name.replace("-", "_"))(*files, **options),
        [name, *files, *words],
        prepare=(lambda: make().to_csv("table.csv", index=False)) if make else None,
    )


def cells(scale):
    return {cell: scale * count for cell, count in zip(CELLS, (45, 94, 257, 945), strict=True)}


def many_people():
    return marker_study(20_000, seed=1, tests=[(0.8, 0.9)])


CASES = [
    case("bias", "1,341 people", **cells(1), **BIASES),
    case("bias", "1.3 billion people", **cells(10**6), **BIASES),
    case(
        "sample-size", "width 0.1", width=0.1, sensitivity="beta(90,10)", specificity="beta(95,5)"
    ),
    case(
        "sample-size",
        "width 0.01",
        width=0.01,
        sensitivity="0.947 to 0.953",
        specificity="0.998 to 0.999",
    ),
    case(
        "roc",
        "240 people",
        EXAMPLES / "markers.csv",
        markers="antigen,antibody",
        tests="smear",
        transform="log",
        seed=1,
    ),
    case("roc", "20,000 people", make=many_people, markers="m1,m2", tests="t1", seed=1),
    case(
        "roc",
        "20,000 people, nonparametric",
        make=many_people,
        markers="m1,m2",
        tests="t1",
        method="nonparametric",
        seed=1,
    ),
    case(
        "roc",
        "20,000 people, status known",
        make=many_people,
        markers="m1,m2",
        status="status",
        seed=1,
    ),
    case(
        "strata",
        "6 strata",
        EXAMPLES / "cancer_sites.csv",
        tests="self_report,chart,registry",
        stratum="site",
        count="count",
        seed=1,
    ),
    case(
        "strata",
        "200 strata",
        make=lambda: stratified_study(200, 500, seed=1)[0],
        tests="t1,t2,t3",
        count="count",
        seed=1,
    ),
    case("meta", "12 studies", EXAMPLES / "accuracy_studies.csv", seed=1),
    case("meta", "500 studies", make=lambda: meta_study(np.random.default_rng(1), 500), seed=1),
]
