"""Power scaling, refits under other priors, and exceedance probabilities."""

from functools import partial

import numpy as np
from timing import EXAMPLES, Case

import lacewing as lw

PROGRAM = """model {
  for (i in 1:N) { b[i] ~ dnorm(mu, tau)  RR[i] <- exp(b[i])  y[i] ~ dpois(10 * RR[i]) }
  mu ~ dnorm(0, 0.01)  tau ~ dgamma(1, 0.05)
}"""
VAGUE = "dgamma(0.001, 0.001)"


def lip_cancer():
    lw.load(EXAMPLES / "lip_cancer.bug", EXAMPLES / "lip_cancer.csv").sample(
        seed=1, out="fit", progress=False
    )


def many_areas():
    random = np.random.default_rng(1)
    data = {"N": 5000, "y": random.poisson(10 * random.lognormal(0, 0.5, 5000))}
    lw.Model(PROGRAM, data).sample(seed=1, out="fit", progress=False)


def cases(name, prepare):
    case = partial(Case, prepare=prepare)
    return [
        case(
            f"power scaling: {name}",
            lambda: lw.power_scaling(lw.open("fit")),
            ["sensitivity", "fit"],
        ),
        case(
            f"another prior: {name}",
            lambda: lw.other_priors(lw.open("fit"), {"tau": VAGUE}),
            ["sensitivity", "fit", "--prior", f"tau={VAGUE}"],
        ),
        case(f"exceedance: {name}", lambda: lw.exceedance(lw.open("fit"), "RR", 1)),
    ]


CASES = [*cases("56 areas", lip_cancer), *cases("5,000 areas", many_areas)]
