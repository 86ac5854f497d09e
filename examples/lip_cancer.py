"""Which districts have a raised risk of lip cancer? python lip_cancer.py [AFF.csv PAIRS.csv]"""

import sys
from pathlib import Path

import numpy as np

import lacewing as lw

HERE = Path(__file__).parent
fit = lw.load(HERE / "lip_cancer.bug", HERE / "lip_cancer.csv").sample(draws=10_000, seed=1)
areas = lw.exceedance(fit, "RR", above=1).assign(RR=(summary := fit.summary())["mean"])
areas["district"] = lw.read_table(HERE / "lip_cancer.csv").labels("district")
print(summary.loc[["beta0", "sigma", "tau"]], areas.query("reaches or too_close"), sep="\n")

priors = {"beta0": "dnorm(0, 1)", "tau": "dgamma(0.001, 0.001)"}
print(refits := lw.other_priors(fit, priors, names=["beta0", "sigma"]))
other = list(refits.fits.values())[-1]
print(lw.exceedance(other, "RR", above=1)["reaches"].sum(), "areas are raised under those priors")

if sys.argv[2:]:  # the spatial model needs the covariate AFF, and each pair of neighbours once
    pairs = np.loadtxt(sys.argv[2], int, delimiter=",", skiprows=1)
    area, adj = np.unique([*pairs, *pairs[:, ::-1]], axis=0).T
    data = [sys.argv[1], {"adj": adj, "num": np.bincount(area, minlength=57)[1:]}]
    model = lw.load(HERE / "lip_cancer_spatial.bug", data)
    spatial = model.sample(ess=2_000, monitor="beta1,RR", seed=1)
    print(spatial.summary().loc[["beta1"]], lw.exceedance(spatial, "RR", above=1).query("reaches"))
