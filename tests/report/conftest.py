import warnings
from pathlib import Path

import numpy as np
import pytest

import lacewing as lw

EXAMPLES = Path(__file__).parents[2] / "examples"
FUNNEL = """
parameters { real v; vector[4] x; }
model { v ~ normal(0, 3); target += -0.5 * dot_self(x) * exp(-v) - 2 * v; }
"""
AWKWARD = ["<script>alert(1)</script>", r"$x^$ \frac", "東京都", 'a&b "q" ]]> -->', "x" * 300]


def _sample(program, data=None, labels=None, **options):
    model = program if isinstance(program, lw.Model) else lw.Model(program, data, labels=labels)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lw.ConvergenceWarning)
        return model.sample(**{"seed": 1, "progress": False, **options})


@pytest.fixture(scope="session")
def sample():
    return _sample


@pytest.fixture(scope="session")
def hospitals():
    return _sample(lw.load(EXAMPLES / "hospitals.bug", EXAMPLES / "hospitals.csv"))


@pytest.fixture(scope="session")
def separate_hospitals():
    program = "model { for (h in 1:H) { theta[h] ~ dunif(0, 1)\n r[h] ~ dbin(theta[h], n[h]) } }"
    return _sample(program, EXAMPLES / "hospitals.csv")


@pytest.fixture(scope="session")
def funnel():
    fit = _sample(FUNNEL, draws=1000, warmup=0)
    assert fit.divergences and not fit.converged
    return fit


@pytest.fixture(scope="session")
def awkward():
    program = """# </pre><img src="missing.png">
    model { for (i in 1:5) { p[i] ~ dbeta(1, 1)
                             y[i] ~ dbin(p[i], 20) } }"""
    return _sample(program, {"y": 3 * np.arange(5)}, {"p": [AWKWARD], "y": [AWKWARD]}), AWKWARD
