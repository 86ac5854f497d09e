"""`lacewing report`."""

import numpy as np
from timing import EXAMPLES, Case

import lacewing as lw

SEPARATE = "model { for (h in 1:H) { theta[h] ~ dunif(0, 1)\n r[h] ~ dbin(theta[h], n[h]) } }"
EFFECTS = """model {
  mu ~ dnorm(0, 0.01)
  sigma ~ dunif(0, 5)
  for (i in 1:N) { b[i] ~ dnorm(mu, 1 / sigma^2)
                   y[i] ~ dpois(exp(b[i])) }
}"""
LINE = """model {
  a ~ dnorm(0, 0.01)
  b ~ dnorm(0, 0.01)
  sigma ~ dunif(0, 5)
  for (i in 1:N) { y[i] ~ dnorm(a + b * x[i], 1 / sigma^2) }
}"""


def save(model, folder="fit"):
    model.sample(seed=1, progress=False, out=folder)


def fit_hospitals():
    save(lw.load(EXAMPLES / "hospitals.bug", EXAMPLES / "hospitals.csv"))
    save(lw.Model(SEPARATE, EXAMPLES / "hospitals.csv"), "separate")


def fit_effects():
    random = np.random.default_rng(1)
    save(lw.Model(EFFECTS, {"y": random.poisson(random.lognormal(3, 0.5, 5000)), "N": 5000}))


def fit_line():
    x, noise = np.random.default_rng(1).normal(size=(2, 200_000))
    save(lw.Model(LINE, {"x": x, "y": 1 + 2 * x + noise, "N": len(x)}))


def write_report():
    lw.open("fit").report("from-python.html")


def plot_both():
    fits = {name: lw.open(name) for name in ("fit", "separate")}
    lw.plots.forest(fits, "theta").savefig("forest.png")


REPORT = ["report", "fit"]
CASES = [
    Case("report: hospitals", write_report, REPORT, fit_hospitals),
    Case("report: two fits", None, [*REPORT, "separate"], fit_hospitals),
    Case("report: one plot of two fits", plot_both, None, fit_hospitals),
    Case("report: 5,000 parameters", write_report, REPORT, fit_effects, gigabytes=2),
    Case("report: 200,000 observations", write_report, REPORT, fit_line, gigabytes=2),
]
