"""Checks, predictions and comparisons of saved fits."""

import numpy as np
import pandas as pd
from timing import EXAMPLES, Case

import lacewing as lw

LINE = """model { a ~ dnorm(0, 0.01); b ~ dnorm(0, 0.01); s ~ dunif(0, 10)
    for (i in 1:N) { y[i] ~ dnorm(a + b * x[i], 1 / (s * s)) } }"""


def fit_hospitals():
    for kind in ("random", "fixed"):
        model = lw.load(EXAMPLES / f"hospitals_{kind}.bug", EXAMPLES / "hospitals.csv")
        model.sample(seed=1, out=kind, progress=False)


def fit_lines():
    """200,000 observations and 4,000 draws."""
    random = np.random.default_rng(1)
    x, other = random.normal(size=(2, 200_000))
    y = 1 + x + random.normal(size=len(x))
    for name, column in (("line", x), ("rival", x + 0.1 * other)):
        lw.Model(LINE, {"x": column, "y": y}).sample(draws=1000, seed=1, out=name, progress=False)
    pd.DataFrame({"x": other[:10_000]}).to_csv("new.csv", index=False)


def fit_areas():
    random = np.random.default_rng(1)
    expected = random.gamma(2, 10, 2_000)
    observed = random.poisson(expected * random.lognormal(0, 0.5, len(expected)))
    model = lw.load(EXAMPLES / "lip_cancer.bug", {"observed": observed, "expected": expected})
    model.sample(seed=1, monitor="beta0,sigma", out="areas", progress=False)


def compare(*names):
    return lw.compare({name: lw.open(name) for name in names})


def small(name, python, command=None):
    return Case(f"{name}: 12 hospitals", python, command and command.split(), fit_hospitals)


def large(name, python, command=None):
    words = command and command.split()
    return Case(f"{name}: 200,000 rows", python, words, fit_lines, gigabytes=2)


CASES = [
    small("check", lambda: [f(lw.open("random")) for f in (lw.loo, lw.mid_p)], "check random"),
    small("5-fold", lambda: lw.kfold(lw.open("random")), "check random --kfold 5"),
    small("compare", lambda: compare("random", "fixed"), "compare random fixed"),
    small("predict", lambda: lw.predict(lw.open("random"), fresh=True), "predict random --fresh"),
    small("prior", lambda: lw.prior_predict(lw.open("random")), "predict random --prior"),
    large("LOO", lambda: lw.loo(lw.open("line"))),
    large("5-fold", lambda: lw.kfold(lw.open("line")), "check line --kfold 5"),
    large("compare", lambda: compare("line", "rival"), "compare line rival"),
    large("predict 10,000", lambda: lw.predict(lw.open("line"), "new.csv"), "predict line new.csv"),
    Case(
        "LOO: 2,000 areas, each with an effect",
        lambda: lw.loo(lw.open("areas")),
        ["check", "areas"],
        fit_areas,
    ),
]
