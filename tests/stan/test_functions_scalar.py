import subprocess
import sys

import numpy as np
import pytest
from builtins_support import check, evaluate, gradient, native, resolve
from scipy import special as sp

from lacewing.stan.library import NOT_SUPPORTED
from lacewing.stan.registry import FUNCTIONS
from lacewing.stan.types import Type

ANY = np.array([-3.7, -0.6, 0.2, 1.3, 4.1])
OTHER = np.array([1.1, -2.3, 0.9, -0.4, 3.0])
POSITIVE = np.array([0.1, 0.7, 1.9, 6.2, 23.5])
UNIT = np.array([0.02, 0.3, 0.55, 0.8, 0.97])
COUNTS = np.array([0, 1, 2, 3, 7])

UNARY = [
    ("abs", ANY, np.abs),
    ("acosh", 1 + POSITIVE, np.arccosh),
    ("atan", ANY, np.arctan),
    ("cbrt", ANY, np.cbrt),
    ("ceil", ANY, np.ceil),
    ("digamma", ANY, sp.psi),
    ("erf", ANY, sp.erf),
    ("erfc", ANY, sp.erfc),
    ("exp2", ANY, np.exp2),
    ("inv_cloglog", ANY, lambda x: 1 - np.exp(-np.exp(x))),
    ("inv_erfc", 2 * UNIT, sp.erfcinv),
    ("inv_Phi", UNIT, sp.ndtri),
    ("inv_sqrt", POSITIVE, lambda x: x**-0.5),
    ("lambert_w0", np.r_[-0.36, -0.2, POSITIVE], lambda x: sp.lambertw(x, tol=1e-14).real),
    ("lambert_wm1", -UNIT / np.e, lambda x: sp.lambertw(x, -1, tol=1e-14).real),
    ("lgamma", ANY, sp.gammaln),
    ("log10", POSITIVE, np.log10),
    ("log2", POSITIVE, np.log2),
    ("log1m_exp", -POSITIVE, lambda x: np.log1p(-np.exp(x))),
    ("log1m_inv_logit", ANY, lambda x: sp.log_expit(-x)),
    ("logit", UNIT, sp.logit),
    ("Phi_approx", ANY, lambda x: sp.expit(0.07056 * x**3 + 1.5976 * x)),
    ("tgamma", ANY, sp.gamma),
    ("trigamma", np.r_[ANY, 40], lambda x: sp.polygamma(1, x)),
    ("trunc", ANY, np.trunc),
]
BINARY = [
    (".^", POSITIVE, ANY, np.power),
    ("./", ANY, OTHER, np.divide),
    ("atan2", ANY, OTHER, np.arctan2),
    ("beta", POSITIVE, UNIT, sp.beta),
    ("fdim", ANY, OTHER, lambda x, y: np.maximum(x - y, 0)),
    ("fmax", ANY, OTHER, np.fmax),
    ("fmin", ANY, OTHER, np.fmin),
    ("fmod", ANY, OTHER, np.fmod),
    ("gamma_p", POSITIVE, 9 * UNIT, sp.gammainc),
    ("gamma_q", POSITIVE, 9 * UNIT, sp.gammaincc),
    ("hypot", ANY, OTHER, np.hypot),
    ("lchoose", POSITIVE, UNIT, lambda n, k: np.log(sp.binom(n, k))),
    ("log_diff_exp", 5 + UNIT, ANY, lambda x, y: np.log(np.exp(x) - np.exp(y))),
    ("log_falling_factorial", POSITIVE, UNIT, lambda x, n: np.log(sp.poch(x - n + 1, n))),
    ("log_inv_logit_diff", 5 + UNIT, ANY, lambda x, y: np.log(sp.expit(x) - sp.expit(y))),
    ("log_modified_bessel_first_kind", 3 * UNIT, POSITIVE, lambda v, x: np.log(sp.iv(v, x))),
    ("log_rising_factorial", POSITIVE, UNIT, lambda x, n: np.log(sp.poch(x, n))),
    ("log_sum_exp", ANY, OTHER, np.logaddexp),
    ("multiply_log", ANY, POSITIVE, sp.xlogy),
    ("owens_t", ANY, OTHER, sp.owens_t),
]
BESSEL = {
    "bessel_first_kind": sp.jv,
    "bessel_second_kind": sp.yv,
    "modified_bessel_first_kind": sp.iv,
    "modified_bessel_second_kind": sp.kv,
}
OTHERS = [
    ("binary_log_loss int[] vector", (COUNTS % 2, UNIT), -np.log(abs(1 - COUNTS % 2 - UNIT))),
    ("choose int[] int[]", ([5, 2, 33, 2e9, 0], [2, 3, 16, 1, 0]), [10, 0, 1166803110, 2e9, 1]),
    ("falling_factorial vector int[]", (ANY, COUNTS), sp.poch(ANY - COUNTS + 1, COUNTS)),
    ("rising_factorial vector int[]", (ANY, COUNTS), sp.poch(ANY, COUNTS)),
    ("fma vector real vector", (ANY, 2.0, OTHER), 2 * ANY + OTHER),
    ("inc_beta real real real", (2.0, 3.5, 0.3), sp.betainc(2, 3.5, 0.3)),
    ("inv_inc_beta real real real", (2.0, 3.5, 0.8), sp.betaincinv(2, 3.5, 0.8)),
    ("ldexp vector int[]", (ANY, COUNTS), np.ldexp(ANY, COUNTS)),
    ("lmgamma int vector", (3, 1 + POSITIVE), sp.multigammaln(1 + POSITIVE, 3)),
    ("log_mix real real real", (0.3, -1.0, 2.0), np.log(0.3 / np.e + 0.7 * np.e**2)),
    *[
        (f"{name} int[] vector", (COUNTS - 1, POSITIVE), exact(COUNTS - 1, POSITIVE))
        for name, exact in BESSEL.items()
    ],
]


@pytest.mark.parametrize(("name", "x", "exact"), UNARY, ids=[case[0] for case in UNARY])
def test_unary(name, x, exact):
    check(f"{name} vector", [x], exact(x))


@pytest.mark.parametrize(("name", "x", "y", "exact"), BINARY, ids=[case[0] for case in BINARY])
def test_binary(name, x, y, exact):
    check(f"{name} vector vector", [x, y], exact(x, y))


@pytest.mark.parametrize(("call", "arguments", "expected"), OTHERS, ids=[c[0] for c in OTHERS])
def test_others(call, arguments, expected):
    check(call, arguments, expected)


@pytest.mark.parametrize("name", BESSEL)
def test_bessel_functions_over_many_scales(name):
    orders, x = (grid.ravel() for grid in np.meshgrid([0, 1, 4, 25], [1e-6, 0.5, 39, 45, 600]))
    result = native(f"{name} int[] vector", orders, x)
    np.testing.assert_allclose(result, BESSEL[name](orders, x), rtol=1e-10)


@pytest.mark.parametrize(
    ("call", "arguments", "expected"),
    [
        ("/ int int", (-7, 2), -3),
        ("%/% int int", (7, -2), -3),
        ("% int int", (-7, 2), -1),
        ("/ int int", (1, 0), np.nan),
        ("/ int real", (7, 2), 3.5),
        ("* real real", (0, np.inf), np.nan),
        ("^ int int", (2, -1), 0.5),
        ("!= real real", (np.nan, np.nan), 1),
        (">= int real", (2, 2), 1),
        ("! real", (0.5,), 0),
        ("round vector", ([-2.5, 0.49999999999999994, 0.5],), [-3, 0, 1]),
        ("fmax vector vector", ([np.nan, 1], [2, np.nan]), [2, 1]),
        ("step real", (0,), 1),
        ("int_step real", (0,), 0),
        ("lmultiply real real", (0, 0), 0),
        (
            "log_diff_exp vector vector",
            ([1, 0, -np.inf], [1, 1, -np.inf]),
            [-np.inf, np.nan, -np.inf],
        ),
        ("log_mix real real real", (1.5, 0, 0), np.nan),
        ("modified_bessel_first_kind int[] real", ([0, 1, 2], 0), [1, 0, 0]),
        ("choose int int", (40, 20), np.nan),
        ("is_inf real", (-np.inf,), 1),
        ("log10", (), np.log(10)),
    ],
)
def test_edges(call, arguments, expected):
    np.testing.assert_allclose(evaluate(call, *arguments), expected, rtol=1e-15)


def test_slopes_at_ties():
    assert gradient("abs real", 0.0) == [0]
    assert gradient("fmax real real", 1.0, 1.0) == [0, 1]
    assert gradient("fmax real int", 1.0, 1) == [1]
    assert gradient("fmin int real", 1, 1.0) == [1]


def test_slopes_at_the_ends_of_a_range():
    assert gradient("sqrt real", 0.0) == [0]
    assert gradient("pow real real", 0.0, 0.5) == [0, 0]
    assert gradient("gamma_p real real", 2.0, 0.0) == [0, 0]
    assert gradient("inc_beta real real real", 2.0, 3.0, 1.0) == [0, 0, 0]
    np.testing.assert_allclose(gradient("log_mix real real real", 0.0, 1.0, 0.0), [np.e - 1, 0, 1])


@pytest.mark.parametrize(
    ("call", "result"),
    [
        ("+ int int", "int"),
        ("- int row_vector", "row_vector"),
        ("- int[]", "int[]"),
        ("* vector row_vector", "matrix"),
        ("* row_vector vector", "real"),
        ("/ row_vector matrix", "row_vector"),
        ("abs int[,]", "int[,]"),
        ("exp int[]", "real[]"),
        ("pow vector[] int[,]", "vector[]"),
        ("sum int[]", "int"),
        ("rep_array vector int int", "vector[,]"),
        ("append_array int[] real[]", "real[]"),
        ("* vector vector", None),
        ("+ vector row_vector", None),
        ("+ real[] real[]", None),
        ("/ real vector", None),
        ("% real int", None),
        ("< vector vector", None),
        ("head matrix int", None),
    ],
)
def test_result_types(call, result):
    assert resolve(call)[2] == (result and Type.parse(result))


def test_nothing_refused_is_defined():
    assert not NOT_SUPPORTED.keys() & FUNCTIONS.keys()


def test_the_library_does_not_import_scipy():
    program = "import sys, lacewing.stan.library; assert 'scipy' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_lbeta_keeps_its_digits_beside_a_huge_argument():
    # For a whole a, B(a, b) = (a - 1)! / (b (b + 1) ... (b + a - 1)).
    b = np.array([999.0, 1001.0, 1e6, 1e12, 1e17])
    exact = np.log(2) - np.log(b) - np.log(b + 1) - np.log(b + 2)
    np.testing.assert_allclose(native("lbeta real real", np.full(5, 3.0), b), exact, rtol=1e-11)
    swapped = [evaluate("lbeta real real", each, 3.0) for each in b]
    np.testing.assert_allclose(swapped, exact, rtol=1e-11)
