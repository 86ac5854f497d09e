"""The elementary functions of native code, inlined across lanes and called one at a time."""

import numpy as np
import pytest
from scipy import special
from support import PROCESSORS, run_native

from lacewing.ir import functions as f
from lacewing.ir.tensor import Tensor
from lacewing.native.linkage import Processor

pytestmark = pytest.mark.parametrize("processor", [*PROCESSORS, Processor(1, False)], ids=str)

_rng = np.random.default_rng(0)
_EDGES = [0, 5e-324, 1e-310, 2.0**-1022, 1e-17, 1 - 2**-53, 1, 2, 40, 709.78, 709.79, 745, 746]
_SIZES = np.r_[
    _EDGES,
    [np.finfo(float).max, np.inf, np.nan],
    10 ** _rng.uniform(-323, 308, 2000),
    10 ** _rng.uniform(-3, 2.9, 6000),
    1 + _rng.normal(size=1000) * 10 ** _rng.uniform(-15, -1, 1000),
]
POINTS = np.r_[_SIZES, -_SIZES]
EXACT = {
    "exp": np.exp,
    "expm1": np.expm1,
    "log": np.log,
    "log1p": np.log1p,
    "softplus": lambda x: np.logaddexp(0, x),
    "logistic": lambda x: np.where(x < 0, np.exp(x) / (1 + np.exp(x)), 1 / (1 + np.exp(-x))),
}


def assert_within_ulp(found, expected, ulp):
    ordinary = np.isfinite(expected)
    np.testing.assert_array_equal(found[~ordinary], expected[~ordinary])
    errors = abs(found[ordinary] - expected[ordinary]) / np.spacing(abs(expected[ordinary]) / 2) / 2
    assert errors.max() <= ulp


@pytest.mark.parametrize("name", EXACT)
def test_within_a_few_ulp(name, processor):
    with np.errstate(all="ignore"):
        expected = EXACT[name](POINTS.astype(np.longdouble)).astype(float)
    found = run_native(getattr(f, name), POINTS, processor=processor)
    assert_within_ulp(found, expected, 4)
    exact = (POINTS == 0) | np.isinf(POINTS)
    np.testing.assert_array_equal(found[exact], expected[exact])


@pytest.mark.parametrize(("name", "exact"), [("lgamma", special.gammaln), ("digamma", special.psi)])
def test_gamma_functions(name, exact, processor):
    x = np.r_[
        _SIZES[(_SIZES > 1e-300) & (_SIZES < 1e300)], np.linspace(0, 20, 2001), np.inf, np.nan
    ]
    found = run_native(getattr(f, name), np.r_[x, -0.5, -3, -np.inf], processor=processor)
    np.testing.assert_allclose(found[:-3], exact(x), rtol=1e-14, atol=1e-14)
    assert np.isnan(found[-3:]).all()


def test_constant_powers(processor):
    exponents = [*np.arange(-9, 9.5, 0.5), 0.3, -2.7, 100]
    bases = np.array([0, 1, -1, 0.3, -0.3, 7.7, -7.7, 1e30, -1e30, 1e-30, 1e300, np.inf, np.nan])

    def powers(x):
        return Tensor.build(
            [len(exponents)],
            lambda k: sum(f.where(f.equal(k, j), x**p, 0.0) for j, p in enumerate(exponents)),
        )

    with np.errstate(all="ignore"):
        expected = bases[:, None] ** np.array(exponents)
    assert_within_ulp(run_native(powers, bases, processor=processor), expected, 8)


def test_maximum_and_times_at_special_values(processor):
    values = np.array([0, -2, 3, np.inf, -np.inf, np.nan])
    a, b = values[:, None], values
    with np.errstate(all="ignore"):
        product = np.where((a == 0) | (b == 0), 0, a * b)
    cases = [(f.maximum, np.maximum(a, b)), (f.minimum, np.minimum(a, b)), (f.times, product)]
    for function, expected in cases:
        np.testing.assert_array_equal(run_native(function, a, b, processor=processor), expected)
