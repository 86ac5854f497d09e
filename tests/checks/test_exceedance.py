import numpy as np
import pytest
from scipy import stats

import lacewing as lw

RATES = """model {
  for (i in 1:3) { rate[i] ~ dgamma(1, 1)  y[i] ~ dpois(rate[i])  big[i] <- 9 * rate[i] }
}"""
EXACT = stats.gamma([1, 5, 41], scale=0.5)


@pytest.fixture(scope="module")
def model():
    return lw.Model(RATES, {"y": [0, 4, 40]})


def test_errors_are_the_spread_between_runs(model):
    fits = [model.sample(draws=1000, seed=seed, progress=False) for seed in range(30)]
    tables = [lw.exceedance(fit, "rate", 1) for fit in fits]
    misses = [(t["probability"] - EXACT.sf(1))[:2] / t["mcse"][:2] for t in tables]
    assert 0.7 < np.sqrt(np.mean(np.square(misses))) < 1.4
    # The second is 0.947, so a run of this length may put it on either side of 0.95.
    assert np.mean([t["too_close"] for t in tables], axis=0) == pytest.approx([0, 1, 0], abs=0.1)
    assert all(list(t["reaches"].iloc[[0, 2]]) == [False, True] for t in tables)


def test_below_for_a_node_that_was_not_monitored(model):
    fit = model.sample(draws=5000, seed=1, monitor="rate", progress=False)
    table = lw.exceedance(fit, "big", below=18)
    assert list(table.index) == ["big[1]", "big[2]", "big[3]"]
    np.testing.assert_allclose(table["probability"], EXACT.cdf(2), atol=0.015)


def test_certainty_beyond_the_length_of_the_run_is_too_close(model):
    fit = model.sample(draws=1000, seed=1, progress=False)
    assert lw.exceedance(fit, "rate", 1, level=0.9999)["too_close"]["rate[3]"]
    with pytest.raises(lw.ModelError, match="one threshold"):
        lw.exceedance(fit, "rate")
