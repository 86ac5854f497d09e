"""Native special functions against their NumPy references, and derivatives against differences."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
from scipy import special as scipy_special

from lacewing.ir import special
from lacewing.ir.expr import Array, Axis, Storage, table
from lacewing.ir.forms import walk
from lacewing.ir.ops import NUMPY, Op
from lacewing.native import special as native


def grid(*values):
    return list(itertools.product(*values))


SHAPES = [0.001, 0.5, 1, 3, 40.5, 5000]
GAMMA = grid(SHAPES, [1e-30, 0.01, 1.2, 4, 38, 900, 5100, 1e5])
NONCENTRAL_GAMMA = grid([0.3, 6], [0.01, 2, 90], [1e-3, 3, 100, 900])
NONCENTRAL_T = grid([0.7, 5, 300], [-3, 0, 1, 45], [-60, -1, 0, 2.5, 50])
STABLE = [
    (index, 0.5 + 0.5 * skew * min(index, 2 - index) / index, z)
    for index, skew, z in grid([0.5, 0.9, 1.1, 1.6, 1.97], [-0.95, 0, 0.6], [-300, -3, 0.2, 1.3, 7])
]
CASES = {
    "normal_cdf": grid([-30, -3, 0, 0.5, 4]),
    "log_normal_cdf": grid([-1e3, -36, -34, -3, 0, 1.9, 2.1, 9, 30]),
    "normal_quantile": grid([1e-300, 1e-9, 0.01, 0.3, 0.5, 0.51, 0.99]),
    "normal_quantile_of_log": grid([-1e4, -800, -12, -1, -0.6, -1e-3, -1e-40]),
    "log_gamma_cdf": GAMMA,
    "log_gamma_ccdf": GAMMA,
    "log_beta_cdf": grid(SHAPES, SHAPES, [-800, -6, -0.1, 2, 50]),
    "log_t_cdf": grid([0.3, 1, 4, 3000], [-1e30, -50, -1.5, -1e-3, 0, 0.2, 8]),
    "log_noncentral_gamma_density": NONCENTRAL_GAMMA,
    "log_noncentral_gamma_cdf": NONCENTRAL_GAMMA,
    "log_noncentral_gamma_ccdf": NONCENTRAL_GAMMA,
    "log_noncentral_t_density": NONCENTRAL_T,
    "log_noncentral_t_cdf": NONCENTRAL_T,
    "log_stable_density": STABLE,
    "log_stable_ccdf": STABLE,
    "log_hypergeometric_sum": grid([-9, 0, 0.7], [30, 900], [400], [30], [0, 12], [12, 30]),
    "log_beta_binomial_sum": grid([0.01, 4], [0.2, 70], [25], [0, 9], [9, 25]),
    "log_zeta": grid([1.01, 2, 9, 80], [1, 7, 1e5]),
}


def in_native_code(function, *columns):
    return np.array([getattr(native, function.name)(*row) for row in np.broadcast(*columns)])


def in_numpy(function, *columns):
    with np.errstate(all="ignore"):
        return function.evaluate(*np.broadcast_arrays(*columns))


def evaluate(build, columns, call):
    """Build over placeholders, then work the expression out with `call` for special functions."""
    inputs = Array("inputs", Storage.ARGUMENT)
    root = build(*[inputs[k] for k in range(len(columns))])
    if root is None:
        return None
    values = {}
    for expr in walk([root]):
        arguments = [values[arg] for arg in expr.args]
        if expr.op is Op.CONSTANT:
            values[expr] = expr.payload
        elif expr.op is Op.LOAD:
            values[expr] = columns[arguments[0]]
        elif expr.op is Op.CALL:
            values[expr] = call(expr.payload, *arguments)
        else:
            with np.errstate(all="ignore"):
                values[expr] = NUMPY[expr.op](*arguments)
    return values[root]


def partial(function, position):
    def build(*arguments):
        call = function(*arguments)
        return call.payload.partials(call, *call.args)[position - len(arguments)]

    return build


def columns_of(name):
    return list(np.array(CASES[name], dtype=float).T)


@pytest.mark.parametrize("name", CASES)
def test_native_value_equals_the_reference(name):
    function, columns = getattr(special, name), columns_of(name)
    found, expected = (evaluate(function, columns, call) for call in (in_native_code, in_numpy))
    np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-9 if "stable" in name else 1e-12)


@pytest.mark.parametrize("name", CASES)
def test_partials_equal_differences_and_the_reference(name):
    function, columns = getattr(special, name), columns_of(name)
    for position, column in enumerate(columns):
        found = evaluate(partial(function, position), columns, in_native_code)
        if found is None:
            continue
        step = 1e-6 * np.where(column == 0, 1, np.abs(column))
        above, below = (
            evaluate(function, [*columns[:position], x, *columns[position + 1 :]], in_native_code)
            for x in (column + step, column - step)
        )
        noise = 1e-11 * (1 + np.abs(above)) / step
        assert (np.abs(found - (above - below) / (2 * step)) <= 1e-5 * np.abs(found) + noise).all()
        some = slice(None, None, 1 + len(column) // 12)
        expected = evaluate(partial(function, position), [c[some] for c in columns], in_numpy)
        np.testing.assert_allclose(found[some], expected, rtol=1e-6, atol=1e-7)


def test_normal_functions_are_exact_to_rounding():
    z = np.linspace(-60, 8, 2001)
    log_p = scipy_special.log_ndtr(z)
    np.testing.assert_allclose([native.log_normal_cdf(each) for each in z], log_p, rtol=3e-14)
    found = [native.normal_quantile_of_log(each) for each in log_p]
    np.testing.assert_allclose(found, z, rtol=1e-14, atol=1e-15)


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("log_normal_cdf", (-np.inf,), -np.inf),
        ("log_normal_cdf", (np.inf,), 0),
        ("log_normal_cdf", (np.nan,), np.nan),
        ("normal_quantile", (0,), -np.inf),
        ("normal_quantile", (1,), np.inf),
        ("normal_quantile", (1.5,), np.nan),
        ("log_gamma_cdf", (2, 0), -np.inf),
        ("log_gamma_cdf", (2, np.inf), 0),
        ("log_gamma_ccdf", (2, 0), 0),
        ("log_gamma_ccdf", (2, np.inf), -np.inf),
        ("log_gamma_cdf", (-1, 1), np.nan),
        ("log_beta_cdf", (2, 3, -np.inf), -np.inf),
        ("log_beta_cdf", (2, 3, np.inf), 0),
        ("log_t_cdf", (3, -np.inf), -np.inf),
        ("log_t_cdf", (3, np.inf), 0),
    ],
)
def test_limits(name, arguments, expected):
    axis = Axis(1)
    folded = getattr(special, name)(*[table([float(each)], [axis]) for each in arguments])
    np.testing.assert_array_equal([getattr(native, name)(*arguments), folded.payload], expected)


def test_a_series_that_cannot_converge_gives_up():
    assert np.isnan(native.log_gamma_cdf(1e300, 1e300))
    assert not np.isfinite(native.log_noncentral_gamma_cdf(0, 1e300, 1e6, 1e300))


def test_half_normal_and_half_t_priors_do_not_import_scipy():
    program = """
import sys
from lacewing.bugs.scalar_distributions import dnorm, dt
from lacewing.distributions.bounded import Truncated
from lacewing.ir.expr import real
for base in dnorm(real(1), real(0.01)), dt(real(0), real(0.04), real(3)):
    assert Truncated(base, real(0), None).log_density(real(1)).is_data
assert "scipy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
