"""The derivative of each operation."""

import numpy as np
import pytest
from support import native_gradient

from lacewing.ir import functions as f
from lacewing.ir.expr import real

NAMES = """sqrt exp expm1 log log1p logistic softplus lgamma logit log1m square
sin cos tan sinh cosh tanh asin acos atan asinh atanh"""
FUNCTIONS = {name: lambda x, y, name=name: getattr(f, name)(x * y) for name in NAMES.split()} | {
    "acosh": lambda x, y: f.acosh(1 + x + y),
    "abs": lambda x, y: abs(x - y),
    "divide": lambda x, y: x / y,
    "power": lambda x, y: x**y + (-x) ** 3 + x**0 + y**-1.5,
    "times": f.times,
    "maximum": lambda x, y: f.maximum(x, y) + f.maximum(x, x),
    "minimum": f.minimum,
    "floor": lambda x, y: f.floor(3 * x) * y,
    "log_add_exp": f.log_add_exp,
    "log_sub_exp": lambda x, y: f.log_sub_exp(x, -y),
    "log_beta": f.log_beta,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_against_finite_differences(name):
    function, step = FUNCTIONS[name], 1e-6
    x, y = np.random.default_rng(0).uniform(0.1, 0.9, (2, 9))

    def folded(x, y):
        return np.array([function(real(a), real(b)).payload for a, b in zip(x, y, strict=True)])

    expected = [
        folded(x + step, y) - folded(x - step, y),
        folded(x, y + step) - folded(x, y - step),
    ]
    found = native_gradient(function, x, y)
    np.testing.assert_allclose(found, np.array(expected) / (2 * step), rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: f.where(x > 0, f.sqrt(x) * f.log(x), 0.0),
        lambda x: f.guard(x > 0, f.sqrt(x)),
        lambda x: f.times(x > 0, f.log(x)),
        lambda x: f.maximum(f.log(abs(x)), 5.0),
        lambda x: f.log_add_exp(f.guard(x > 0, f.log(x)), 1.0),
        lambda x: f.fixed(x) ** 2,
    ],
)
def test_what_is_not_chosen_has_zero_gradient(function):
    np.testing.assert_array_equal(native_gradient(function, [-1.0, 0.0, -3.0]), [[0, 0, 0]])
