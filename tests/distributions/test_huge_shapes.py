"""Vague priors on a dispersion reach shapes at which differences of lgamma have no digits left."""

import math

import numpy as np
import pytest
from scipy import stats
from support import native_gradient, run_native

from lacewing.distributions.counts import BetaBinomial
from lacewing.distributions.overdispersed import NegativeBinomialByMean
from lacewing.ir.expr import real
from lacewing.ir.functions import log_rising
from lacewing.ir.special import log_t_density


@pytest.mark.parametrize("steps", [0, 1, 7, 5000])
def test_rising_factorial_matches_its_product(steps):
    starts = np.array([1e-300, 0.3, 999.0, 1001.0, 1e6, 1e12, 1e18, 1e150])
    factors = starts[:, None] + np.arange(steps)
    wanted = [math.fsum(row) for row in np.log(factors)]
    found = run_native(lambda start: log_rising(start, steps), starts)
    np.testing.assert_allclose(found, wanted, rtol=1e-11, atol=1e-11)
    (slopes,) = native_gradient(lambda start: log_rising(start, steps), starts[1:])
    np.testing.assert_allclose(slopes, (1 / factors[1:]).sum(1), rtol=1e-9)


def test_families_reach_their_limits():
    huge, x, mean = np.array([1e13, 1e17, 1e100]), real(4), real(2.5)
    for log_density, limit in [
        (lambda s: NegativeBinomialByMean(mean, s).log_density(x), stats.poisson.logpmf(4, 2.5)),
        (lambda s: BetaBinomial(real(9), s, 3 * s).log_density(x), stats.binom.logpmf(4, 9, 0.25)),
        (lambda s: log_t_density(s, x), stats.norm.logpdf(4)),
    ]:
        np.testing.assert_allclose(run_native(log_density, huge), limit, rtol=1e-10)
