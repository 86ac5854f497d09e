"""A Gaussian likelihood with effects for many groups costs a few rows for each group."""

import numpy as np
import pytest

import lacewing as lw
from lacewing.model.engine import Chains
from lacewing.structure import Passes, Plan

RANDOM = np.random.default_rng(5)
GROUP = np.r_[1:201, RANDOM.integers(3, 201, 2800)]  # two groups have one row
DATA = {
    "g": GROUP,
    "h": (GROUP + 9) // 10,
    "x": RANDOM.normal(100, 1, (3000, 2)),
    "z": RANDOM.normal(size=3000) * (GROUP > 20),  # no slope can be seen in the first groups
    "w": RANDOM.uniform(1, 2, 3000),
    "y": RANDOM.normal(size=3000),
}


@pytest.mark.parametrize(
    ("effects", "rows"),
    [("u[g[i]]", 200), ("u[g[i]] + v[h[i]]", 200), ("u[g[i]] + v[g[i]] * z[i]", 380)],
)
def test_rows_are_compressed_and_the_density_changes_by_a_constant(effects, rows):
    model = lw.Model(
        f"""model {{
          t ~ dgamma(2, 2); for (k in 1:2) {{ b[k] ~ dnorm(0, 1) }}
          for (j in 1:200) {{ u[j] ~ dnorm(0, 1); v[j] ~ dnorm(0, 1) }}
          for (i in 1:3000) {{ y[i] ~ dnorm(inprod(x[i, ], b[]) + {effects}, t * w[i]) }}
        }}""",
        DATA,
    )
    assert (
        rows
        <= max(kept for _, _, kept in Plan(model.program.translation.graph, Passes()).collapsed)
        < rows + 5
    )
    short, long = (Chains(model.compiled(Passes(collapsing=c)).engine, 1) for c in (True, False))
    points = np.random.default_rng(1).normal(0, 0.1, (4, model.compiled(Passes()).engine.size))
    gaps = []
    for point in points:
        (a, slope_a), (b, slope_b) = short.log_density(point), long.log_density(point)
        gaps.append(a - b)
        np.testing.assert_allclose(slope_a, slope_b, rtol=1e-8, atol=1e-6)
    assert np.ptp(gaps) < 1e-6
