"""Every scalar distribution against SciPy, through the functions that a program calls."""

import math

import numpy as np
import pytest
from scipy import integrate, stats
from support import finite_differences, native_draws, native_gradient, run_native

from lacewing.ir.expr import Axis, real
from lacewing.ir.functions import where
from lacewing.ir.tensor import Tensor
from lacewing.stan.library import NOT_SUPPORTED
from lacewing.stan.registry import DENSITIES, FUNCTIONS, SizeError, result_type
from lacewing.stan.types import Type

# Parameters, with integers written as such; the same in SciPy; and invalid parameters.
CASES = {
    "normal": ((1.0, 2.0), stats.norm(1, 2), (1, -2)),
    "std_normal": ((), stats.norm(), None),
    "exp_mod_normal": ((1.0, 2.0, 0.8), stats.exponnorm(1 / 1.6, 1, 2), (1, 2, 0)),
    "skew_normal": ((1.0, 2.0, -3.0), stats.skewnorm(-3, 1, 2), (1, 0, 1)),
    "student_t": ((3.5, 1.0, 2.0), stats.t(3.5, 1, 2), (-1, 1, 2)),
    "cauchy": ((1.0, 2.0), stats.cauchy(1, 2), (1, -2)),
    "double_exponential": ((1.0, 2.0), stats.laplace(1, 2), (1, -2)),
    "logistic": ((1.0, 2.0), stats.logistic(1, 2), (1, -2)),
    "gumbel": ((1.0, 2.0), stats.gumbel_r(1, 2), (1, -2)),
    "skew_double_exponential": ((1.0, 2.0, 0.2), stats.laplace_asymmetric(0.5, 1, 2.5), (1, 2, 2)),
    "lognormal": ((0.5, 0.7), stats.lognorm(0.7, 0, math.exp(0.5)), (1, -2)),
    "chi_square": ((3.5,), stats.chi2(3.5), (0,)),
    "inv_chi_square": ((3.5,), stats.invgamma(1.75, 0, 0.5), (-1,)),
    "scaled_inv_chi_square": ((3.5, 2.0), stats.invgamma(1.75, 0, 7), (3, -2)),
    "exponential": ((2.0,), stats.expon(0, 0.5), (0,)),
    "gamma": ((2.5, 2.0), stats.gamma(2.5, 0, 0.5), (np.nan, 2)),
    "inv_gamma": ((2.5, 2.0), stats.invgamma(2.5, 0, 2), (2, -2)),
    "weibull": ((1.7, 3.0), stats.weibull_min(1.7, 0, 3), (2, -3)),
    "frechet": ((1.7, 3.0), stats.invweibull(1.7, 0, 3), (2, -3)),
    "rayleigh": ((3.0,), stats.rayleigh(0, 3), (-3,)),
    "loglogistic": ((3.0, 1.7), stats.fisk(1.7, 0, 3), (-3, 2)),
    "pareto": ((2.0, 3.5), stats.pareto(3.5, 0, 2), (2, -3)),
    "pareto_type_2": ((-1.0, 2.0, 3.5), stats.lomax(3.5, -1, 2), (-1, -2, -3)),
    "beta": ((2.5, 0.7), stats.beta(2.5, 0.7), (0, 1)),
    "beta_proportion": ((0.3, 5.0), stats.beta(1.5, 3.5), (1.3, 5)),
    "von_mises": ((0.0, 2.5), stats.vonmises(2.5), (0, -1)),
    "uniform": ((-1.0, 3.0), stats.uniform(-1, 4), (3, -1)),
    "bernoulli": ((0.3,), stats.bernoulli(0.3), (1.1,)),
    "bernoulli_logit": ((-math.log(3),), stats.bernoulli(0.25), (np.nan,)),
    "binomial": ((9, 0.3), stats.binom(9, 0.3), (-1, 0.3)),
    "binomial_logit": ((9, -math.log(3)), stats.binom(9, 0.25), (-1, 0)),
    "beta_binomial": ((9, 2.5, 0.7), stats.betabinom(9, 2.5, 0.7), (9, -1, 1)),
    "hypergeometric": ((6, 8, 11), stats.hypergeom(19, 8, 6), (20, 8, 11)),
    "discrete_range": ((-2, 5), stats.randint(-2, 6), (5, 4)),
    "neg_binomial": ((2.5, 0.25), stats.nbinom(2.5, 0.2), (-2, -1)),
    "neg_binomial_2": ((10.0, 2.5), stats.nbinom(2.5, 0.2), (10, 0)),
    "neg_binomial_2_log": ((math.log(10), 2.5), stats.nbinom(2.5, 0.2), (1, -1)),
    "poisson": ((4.0,), stats.poisson(4), (-1,)),
    "poisson_log": ((math.log(4),), stats.poisson(4), (np.nan,)),
    "beta_neg_binomial": ((4.0, 5.5, 3.0), stats.betanbinom(4, 5.5, 3), (4, 5, -1)),
    "yule_simon": ((1.5,), stats.yulesimon(1.5), (0,)),
}
LEVELS = np.array([0.001, 0.1, 0.4, 0.7, 0.995])


def call(name, *arguments):
    tensors = [x if isinstance(x, Tensor) else Tensor((), real(x)) for x in arguments]
    return FUNCTIONS[name][0].build(*tensors)


def vector(*values):
    return Tensor.of(np.array(values, float))


def suffixes(name):
    found = [s for s in ("lpdf", "lpmf", "lcdf", "lccdf") if f"{name}_{s}" in FUNCTIONS]
    assert len(found) in (1, 3)
    return found


def each_function(name):
    """The log density and the log tails as one vector, so that they are compiled together."""

    def evaluate(*arguments):
        axis, body = Axis(len(suffixes(name))), real(0)
        for k, suffix in enumerate(suffixes(name)):
            body = where(axis.index >= k, call(f"{name}_{suffix}", *arguments), body)
        return Tensor((axis,), body)

    return evaluate


def on_data(name, points, *parameters):
    rows = Tensor.of(np.asarray(points, float))
    result = each_function(name)(rows.body, *parameters)
    return result.body.over([*rows.axes, *result.axes])


def expected(name, points, law):
    density = law.logpmf if "lpmf" in suffixes(name) else law.logpdf
    with np.errstate(all="ignore"):
        columns = [density(points), law.logcdf(points), law.logsf(points)]
    return np.column_stack(columns[: len(suffixes(name))])


@pytest.mark.parametrize("name", CASES)
def test_density_and_tails(name):
    parameters, law, _ = CASES[name]
    lower, upper = law.support()
    outside = [end for end in (lower - 1, upper + 1) if np.isfinite(end)]
    points = np.r_[law.ppf(LEVELS), outside]
    wanted = expected(name, points, law)
    native = run_native(each_function(name), points, *parameters)
    np.testing.assert_allclose(native, wanted, rtol=1e-8, atol=1e-12)
    np.testing.assert_allclose(on_data(name, points, *parameters), wanted, rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("name", CASES)
def test_gradient(name):
    parameters, law, _ = CASES[name]
    for_value = int if "lpmf" in suffixes(name) else float
    arguments = [for_value(law.ppf(0.4)), *parameters]
    reals = [k for k, x in enumerate(arguments) if isinstance(x, float)]
    if not reals:
        return

    def combined(*values):
        given = dict(zip(reals, values, strict=True))
        parts = each_function(name)(*[given.get(k, x) for k, x in enumerate(arguments)])
        return Tensor(parts.axes, parts.body * (parts.axes[0].index + 1)).sum()

    point = np.array([arguments[k] for k in reals])
    wanted = finite_differences(lambda values: float(combined(*values).payload), point)
    np.testing.assert_allclose(native_gradient(combined, *point), wanted, rtol=1e-6, atol=1e-7)


def draws(name, parameters, count):
    tensors = [Tensor((), real(x)) for x in parameters]
    return native_draws(
        lambda random: FUNCTIONS[f"{name}_rng"][0].build(random, *tensors), count, 1
    )


@pytest.mark.parametrize("name", CASES)
def test_draws(name):
    parameters, law, _ = CASES[name]
    sample, points = draws(name, parameters, 10_000), law.ppf(LEVELS)
    below = law.cdf(points)
    error = (sample[:, None] <= points).mean(0) - below
    assert (abs(error) <= 4.5 * np.sqrt(below * (1 - below) / len(sample)) + 1e-12).all()


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name][2]])
def test_invalid_parameters(name):
    _, law, invalid = CASES[name]
    density, *tails = on_data(name, law.ppf([0.4]), *invalid)[0]
    assert not density > -np.inf
    assert np.isnan(tails).all()
    assert np.isnan(draws(name, invalid, 2)).all()


@pytest.mark.parametrize("slant", [-40, -1, 0, 0.01, 5])
def test_skew_normal_far_out_and_at_its_location(slant):
    points = np.array([-9, -0.9, -1e-4, 0, 1e-3, 0.5, 9]) / max(1, abs(slant))

    def density(z):
        return math.exp(-z * z / 2) * math.erfc(-slant * z / math.sqrt(2)) / math.sqrt(2 * math.pi)

    def log_area(*ends):  # SciPy's own tails are rough this far out
        inner = [x for x in (*points, *2 * points) if ends[0] < x < ends[1]]
        return math.log(integrate.quad(density, *ends, points=inner, epsabs=0, epsrel=1e-10)[0])

    wanted = [(log_area(-13, x), log_area(x, 13)) for x in points]
    np.testing.assert_allclose(
        on_data("skew_normal", points, 0, 1, slant)[:, 1:], wanted, atol=1e-9
    )


@pytest.mark.parametrize("concentration", [1e-9, 0.5, 20, 1e6])
def test_von_mises_wraps_around(concentration):
    law, points = stats.vonmises(concentration, 2), np.array([-3, -1, 1.999, 2, 3])
    found = on_data("von_mises", points, 2, concentration)
    below = law.cdf(points) - law.cdf(-np.pi)
    np.testing.assert_allclose(found[:, 0], law.logpdf(points), rtol=1e-9)
    np.testing.assert_allclose(np.exp(found[:, 1:]), np.c_[below, 1 - below], atol=1e-8)


def test_containers_are_summed_over_and_may_share_an_axis():
    y = vector(0.5, 1, 2)
    wanted = stats.norm([1, 2, 4], 3)
    arguments = y, y.map(lambda x: 2 * x), 3
    for suffix in ("lpdf", "lupdf", "log"):
        assert np.isclose(
            call(f"normal_{suffix}", *arguments).payload, wanted.logpdf(y.values()).sum()
        )
    assert np.isclose(call("normal_cdf", *arguments).payload, wanted.cdf(y.values()).prod())
    assert np.isclose(call("normal_ccdf_log", *arguments).payload, wanted.logsf(y.values()).sum())


def test_rows_have_an_axis_only_for_containers():
    rows, one = DENSITIES["normal"][0].rows, Tensor((), real(1))
    assert rows(one, one, one).axes == ()
    for size in (0, 1, 2):
        assert [axis.size for axis in rows(one, vector(*range(size)), one).axes] == [size]


def test_empty_containers():
    assert call("normal_lpdf", vector(), 0, 1).is_constant(0)
    assert call("normal_cdf", vector(), 0, 1).is_constant(1)
    assert FUNCTIONS["poisson_rng"][0].build(None, vector()).shape == (0,)


def test_sizes_must_agree():
    with pytest.raises(SizeError, match="y has size 2 and sigma has size 1"):
        call("normal_lpdf", vector(1, 2), 0, vector(1))


def test_vectorised_draws_are_independent():
    build = FUNCTIONS["normal_rng"][0].build
    sample = native_draws(lambda r: build(r, vector(0, 0, 9), Tensor((), real(1))), 4000, 1)
    np.testing.assert_allclose(sample.mean(0), [0, 0, 9], atol=0.1)
    np.testing.assert_allclose(np.cov(sample.T), np.eye(3), atol=0.1)


@pytest.mark.parametrize(
    ("name", "given", "result"),
    [
        ("normal_rng", "int real", "real"),
        ("normal_rng", "row_vector real", "real[]"),
        ("normal_rng", "matrix real", None),
        ("std_normal_rng", "", "real"),
        ("binomial_rng", "int[] real", "int[]"),
        ("binomial_rng", "real real", None),
        ("categorical_rng", "vector", "int"),
        ("bernoulli_logit_glm_rng", "matrix vector vector", "int[]"),
        ("multi_normal_rng", "row_vector matrix", "vector"),
        ("multi_normal_rng", "vector[] matrix", "vector[]"),
        ("multinomial_rng", "vector int", "int[]"),
        ("wishart_rng", "real matrix", "matrix"),
        ("poisson_lpmf", "real real", None),
        ("poisson_log", "int[] vector", "real"),
    ],
)
def test_signatures(name, given, result):
    (builtin,), types = FUNCTIONS[name], [Type.parse(text) for text in given.split()]
    assert result_type(builtin.signatures[0], types) == (result and Type.parse(result))
    assert builtin.annotations.count(Tensor) == len(types)


def test_what_is_left_out_is_named():
    assert {"wiener", "wiener_lpdf", "gaussian_dlm_obs"} <= NOT_SUPPORTED.keys() - FUNCTIONS.keys()
