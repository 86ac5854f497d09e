import itertools

import numpy as np
import pytest
from scipy import linalg, special, stats
from scipy.spatial.distance import cdist
from support import native_draws, native_gradient, run_native

from lacewing.bugs import vector_distributions as bugs
from lacewing.bugs.registry import ArgumentError
from lacewing.ir.expr import Axis, real, table
from lacewing.ir.tensor import Ragged, Tensor

MEAN = np.array([1.0, -2.0, 0.5])
MATRIX = np.array([[2.0, 0.6, -0.3], [0.6, 1.0, 0.2], [-0.3, 0.2, 1.5]])
INVERSE = np.linalg.inv(MATRIX)
X, Y = np.array([0.0, 1.0, 0.3]), np.array([0.0, 0.5, 2.0])
DISTANCE = cdist(np.c_[X, Y], np.c_[X, Y])
SHARES = np.array([0.2, 0.3, 0.5])


def data(value):
    return Tensor.of(np.array(value, float)) if np.ndim(value) else real(value)


def make(family, *arguments):
    return family(*map(data, arguments))


def number(expr):
    return expr.payload.item()


def field(correlation):
    return stats.multivariate_normal(MEAN, np.where(DISTANCE > 0, correlation, 1) / 2)


def disc(ratio):
    return 2 / np.pi * (np.arccos(ratio) - ratio * np.sqrt(1 - ratio**2))


def matern(z, order):
    return 2 * (z / 2) ** order * special.kv(order, z) / special.gamma(order)


CASES = {
    "dmnorm": (bugs.dmnorm, [MEAN, MATRIX], stats.multivariate_normal(MEAN, INVERSE)),
    "dmnorm.vcov": (bugs.dmnorm_vcov, [MEAN, MATRIX], stats.multivariate_normal(MEAN, MATRIX)),
    "dmt": (bugs.dmt, [MEAN, MATRIX, 9], stats.multivariate_t(MEAN, INVERSE, 9)),
    "dwish": (bugs.dwish, [MATRIX, 4.5], stats.wishart(4.5, INVERSE)),
    "ddirch": (bugs.ddirch, [[0.5, 2, 3]], stats.dirichlet([0.5, 2, 3])),
    "spatial.exp": (
        bugs.spatial_exp,
        [MEAN, X, Y, 2, 0.7, 1.4],
        field(np.exp(-((0.7 * DISTANCE) ** 1.4))),
    ),
    "spatial.disc": (
        bugs.spatial_disc,
        [MEAN, X, Y, 2, 1.9],
        field(disc(np.minimum(DISTANCE / 1.9, 1))),
    ),
    "spatial.matern": (
        bugs.spatial_matern,
        [MEAN, X, Y, 2, 0.7, 1.5],
        field(matern(0.7 * DISTANCE + np.eye(3), 1.5)),
    ),
}
each_case = pytest.mark.parametrize(
    ("family", "arguments", "reference"), CASES.values(), ids=CASES.keys()
)


@each_case
def test_density_agrees_with_scipy(family, arguments, reference):
    x = np.squeeze(reference.rvs(random_state=1))
    found = make(family, *arguments).checked_log_density(data(x))
    assert number(found) == pytest.approx(reference.logpdf(x), rel=1e-10)


@each_case
def test_transform_inverts_and_has_the_right_jacobian(family, arguments, reference):
    distribution = make(family, *arguments)
    free = np.random.default_rng(0).normal(size=distribution.free_size)

    def independent_values(free):
        value = distribution.constrain(data(free))[0].values()
        return value[np.tril_indices(3)] if value.ndim == 2 else value[: len(free)]

    steps = 1e-6 * np.eye(len(free))
    slopes = [(independent_values(free + h) - independent_values(free - h)) / 2e-6 for h in steps]
    value, log_jacobian = distribution.constrain(data(free))
    assert number(log_jacobian) == pytest.approx(np.linalg.slogdet(slopes)[1], abs=1e-7)
    np.testing.assert_allclose(distribution.unconstrain(value).values(), free)


@each_case
def test_native_density_and_gradient_in_every_argument(family, arguments, reference):
    random = np.random.default_rng(0)
    inputs = [random.normal(size=make(family, *arguments).free_size), *arguments]

    def log_density(free, *parameters):
        distribution = family(*parameters)
        value, log_jacobian = distribution.constrain(free)
        return distribution.log_density(value) + log_jacobian

    def at(inputs):
        return number(log_density(*map(data, inputs)))

    assert run_native(log_density, *inputs, whole=True) == pytest.approx(at(inputs))
    for k, gradient in enumerate(native_gradient(log_density, *inputs, whole=True)):
        step = 1e-6 * random.normal(size=gradient.shape)
        up, down = (at([*inputs[:k], inputs[k] + h, *inputs[k + 1 :]]) for h in (step, -step))
        assert (gradient * step).sum() == pytest.approx((up - down) / 2, rel=1e-5)


@each_case
def test_draws_have_the_right_moments(family, arguments, reference):
    found = native_draws(make(family, *arguments).draw, 20_000, seed=1).reshape(20_000, -1)
    expected = reference.rvs(20_000, random_state=1).reshape(20_000, -1)
    sd = expected.std(0)
    np.testing.assert_allclose(found.mean(0) / sd, expected.mean(0) / sd, atol=0.05)
    np.testing.assert_allclose(np.cov((found / sd).T), np.cov((expected / sd).T), atol=0.1)


def test_rows_have_their_own_parameters():
    row, matrices = Axis(2), np.array([MATRIX, INVERSE])
    axes = Axis(3), Axis(3)
    family = bugs.dmnorm(data(MEAN), Tensor(axes, table(matrices, (row, *axes))))
    expected = [stats.multivariate_normal(MEAN, m).logpdf(SHARES) for m in matrices[::-1]]
    np.testing.assert_allclose(family.checked_log_density(data(SHARES)).over([row]), expected)


def test_single_numbers_stand_for_vectors_and_matrices_of_one():
    def log_density(mean, precision):
        precision = Tensor((), precision)
        normal = bugs.dmnorm(Tensor((), mean), precision).log_density(data([0.3]))
        return normal + bugs.dwish(precision, real(3)).log_density(data([[2.0]]))

    expected = stats.norm(1, 0.5).logpdf(0.3) + stats.gamma(1.5, scale=0.5).logpdf(2)
    assert run_native(log_density, 1.0, 4.0) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("family", "arguments", "words"),
    [
        (bugs.dmnorm, [[0, 0], [[1, 0.5], [0.4, 1]]], "symmetric"),
        (bugs.dmnorm_vcov, [[0, 0], [[1, 2], [2, 1]]], "positive definite"),
        (bugs.dwish, [MATRIX, 2], "more than 2"),
        (bugs.dmulti, [[0, 0], 1], "at least one cell"),
        (bugs.ddirch, [[0, 0]], "at least one cell"),
        (bugs.dsample, [[1, 1], 3], "at most the number"),
        (bugs.spatial_exp, [MEAN, X, Y, 1, 1, 2.1], "at most 2"),
    ],
)
def test_invalid_parameters_fail_one_requirement(family, arguments, words):
    (failed,) = [r for r in make(family, *arguments).requirements() if not number(r.holds)]
    assert words in failed.description


def test_a_rounded_matrix_counts_as_symmetric():
    assert number(make(bugs.dmnorm, [0, 0], [[1, 0.3333], [0.33333, 1]]).valid())


def test_shapes_that_do_not_fit_are_explained():
    with pytest.raises(ArgumentError, match="must be a 2 x 2 matrix, but it is a 3 x 3 matrix"):
        make(bugs.dmnorm, [0, 0], MATRIX)
    with pytest.raises(ArgumentError, match="Points 1 and 3"):
        make(bugs.spatial_disc, MEAN, [1, 2, 1], [5, 5, 5], 1, 1)


@pytest.mark.parametrize(
    ("weights", "trials", "counts", "expected"),
    [
        ([2, 3, 5], 6, [1, 2, 3], stats.multinomial(6, SHARES).logpmf([1, 2, 3])),
        ([1, 0, 1], 2, [1, 0, 1], np.log(0.5)),
        ([0, 0], 0, [0, 0], 0),
        ([1, 0], 1, [0, 1], -np.inf),
        ([1, 1], 3, [1, 1], -np.inf),
        ([1, 1], 1, [0.5, 0.5], -np.inf),
    ],
)
def test_multinomial(weights, trials, counts, expected):
    found = make(bugs.dmulti, weights, trials).checked_log_density(data(counts))
    assert number(found) == pytest.approx(expected)


def test_sample_without_replacement_agrees_with_enumeration():
    weights = np.array([0.5, 2, 1e3, 1, 3])
    every_subset = sum(np.prod(subset) for subset in itertools.combinations(weights, 3))
    found = make(bugs.dsample, weights, 3).checked_log_density(data([1, 1, 0, 0, 1]))
    assert number(found) == pytest.approx(np.log(3 / every_subset))


def test_a_zero_weight_holds_a_share_at_zero():
    with_zero, without = make(bugs.ddirch, [1, 0, 2, 3]), make(bugs.ddirch, [1, 2, 3])

    def log_density(family):
        return lambda free: family.checked_log_density(family.constrain(free)[0])

    assert with_zero.constrain(data([0.3, -1]))[0].values()[1] == 0
    for evaluate in (run_native, native_gradient):
        found, expected = (
            evaluate(log_density(family), [0.3, -1], whole=True) for family in (with_zero, without)
        )
        np.testing.assert_allclose(found, expected, equal_nan=False)
    assert not native_draws(with_zero.draw, 10, seed=1)[:, 1].any()


def test_rows_with_different_zero_weights_are_taken_apart():
    row, cell = Axis(2), Axis(2)
    with pytest.raises(Ragged):
        bugs.ddirch(Tensor((cell,), table([[1.0, 0], [1, 1]], (row, cell))))


def test_dirichlet_draws_survive_tiny_weights():
    draws = native_draws(make(bugs.ddirch, [1e-5, 3e-5]).draw, 4000, seed=1)
    np.testing.assert_allclose(draws.sum(1), 1)
    assert draws[:, 0].mean() == pytest.approx(0.25, abs=0.03)


def test_scaled_wishart_is_a_gamma_mixture_of_wisharts():
    scales, degrees, x = np.array([0.5, 2.0]), 3, MATRIX[:2, :2]
    mixing = np.exp(np.linspace(-12, 4, 50))
    first, second = (stats.gamma(0.5, scale=s**2).pdf(mixing) * mixing * 16 / 49 for s in scales)
    wisharts = [
        [stats.wishart.pdf(x, degrees + 1, 1 / (2 * degrees * np.array([a, b]))) for b in mixing]
        for a in mixing
    ]
    found = make(bugs.dscaled_wishart, scales, degrees).checked_log_density(data(x))
    assert number(found) == pytest.approx(np.log(first @ wisharts @ second), abs=1e-5)


def test_scaled_wishart_draws_have_half_t_standard_deviations():
    draws = native_draws(make(bugs.dscaled_wishart, [0.5, 2, 1], 3).draw, 4000, seed=1)
    for k, scale in enumerate([0.5, 2, 1]):
        sd = np.sqrt(np.linalg.inv(draws)[:, k, k])
        assert stats.kstest(2 * stats.t(3).cdf(sd / scale) - 1, "uniform").pvalue > 1e-3


@pytest.mark.parametrize("order", [0.3, 1, 2.5, 8])
def test_matern_correlation_agrees_with_the_bessel_function(order):
    z = np.geomspace(1e-5, 50, 30)
    family = make(bugs.spatial_matern, MEAN, X, Y, 1, 1, order)
    np.testing.assert_allclose(data(z).map(family.correlation).values(), matern(z, order), 1e-8)


def test_kriging_gives_the_conditional_normal():
    x, y, mean = np.array([0.5, 2.0]), np.array([1.0, 1.0]), np.array([3.0, 4.0])
    points = np.c_[np.r_[X, x], np.r_[Y, y]]
    joint = np.exp(-0.7 * cdist(points, points)) / 2
    gain = linalg.solve(joint[:3, :3], joint[:3, 3:]).T
    centre, covariance = mean + gain @ (SHARES - MEAN), joint[3:, 3:] - gain @ joint[:3, 3:]

    def given(decay):
        return bugs.spatial_exp(data(MEAN), data(X), data(Y), real(2), decay, real(1))

    def jointly(decay, observed):
        return given(decay).predict(data(mean), data(x), data(y), observed).log_density(data(x))

    expected = stats.multivariate_normal(centre, covariance).logpdf(x)
    assert run_native(jointly, 0.7, SHARES, whole=True) == pytest.approx(expected)
    one = given(real(0.7)).predict_one(real(3), real(0.5), real(1), data(SHARES))
    assert (number(one.mean), number(one.sd) ** 2) == pytest.approx((centre[0], covariance[0, 0]))
    at_a_point = given(real(0.7)).predict(data(MEAN), data(X), data(Y), data(SHARES))
    assert number(at_a_point.valid())
    np.testing.assert_allclose(at_a_point.mean.values(), SHARES)
