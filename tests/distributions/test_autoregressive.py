import numpy as np
import pytest
from scipy import stats
from scipy.sparse import coo_array, csgraph
from support import native_draws, native_gradient

from lacewing.bugs import vector_distributions as bugs
from lacewing.bugs.registry import ArgumentError
from lacewing.distributions.areas import Neighbours
from lacewing.ir.expr import real
from lacewing.ir.statements import INPUT
from lacewing.ir.tensor import Tensor


def data(values):
    return Tensor.of(np.array(values, float))


def number(expr):
    return expr.payload.item()


def listed(weights):
    """adj, weights and num for a dense matrix."""
    area, neighbour = np.nonzero(weights)
    return data(neighbour + 1), data(weights[area, neighbour]), data((weights != 0).sum(1))


def broken_chain(size):
    """Area 4 is an island between two pieces."""
    links = np.random.default_rng(size).uniform(0.5, 2, size - 1)
    links[2:4] = 0
    return np.diag(links, 1) + np.diag(links, -1)


def laplacian(weights):
    return np.diag(weights.sum(1)) - weights


@pytest.mark.parametrize("size", [7, 150])
def test_intrinsic_normal(size):
    weights, free = broken_chain(size), np.random.default_rng(0).normal(size=size - 2)
    family = bugs.car_normal(*listed(weights), real(3))
    value, log_jacobian = family.constrain(data(free))
    x = value.values()
    assert not family.normalised
    assert (x[3], number(log_jacobian)) == (0, 0)
    assert (x.sum(), x @ x) == pytest.approx((0, free @ free))
    assert abs(x[:3].sum()) > 0.01  # the pieces share one constraint
    np.testing.assert_allclose(family.unconstrain(data(x + 5)).values(), free)
    expected = (size - 3) / 2 * np.log(3) - 1.5 * x @ laplacian(weights) @ x
    assert number(family.checked_log_density(value)) == pytest.approx(expected)

    (gradient,) = native_gradient(
        lambda free: family.log_density(family.constrain(free)[0]), free, whole=True
    )
    slope = family.unconstrain(data(-3 * laplacian(weights) @ x)).values()
    np.testing.assert_allclose(gradient, slope, atol=1e-10)


def test_coordinates_on_a_small_map_are_independent_with_the_stated_scales():
    family = bugs.car_normal(*listed(broken_chain(7)), real(3))
    free, scale = np.arange(1.0, 6), family.location_and_scale[1].values()
    found = number(family.log_density(family.constrain(data(free))[0]))
    assert scale[0] > 100 * scale[1]  # the gap between the pieces is free
    assert found == pytest.approx(2 * np.log(3) - 0.5 * ((free / scale)[1:] ** 2).sum())


def test_a_large_map_needs_nothing_dense():
    size = 100_000
    ring = np.c_[np.roll(np.arange(size), 1), np.roll(np.arange(size), -1)].ravel()
    family = bugs.car_normal(data(ring + 1), data(np.ones(2 * size)), data([2] * size), real(1))
    value = family.constrain(Tensor.build((family.free_size,), INPUT.__getitem__))[0]
    assert not family.log_density(value).axes
    assert family.neighbours.rank == size - 1


@pytest.mark.parametrize("pairs", [100, 300, 900])
def test_rank_counts_connected_pieces(pairs):
    first, second = np.random.default_rng(pairs).integers(500, size=(2, pairs))
    graph = coo_array((np.ones(pairs), (first, second)), shape=(500, 500))
    pieces = csgraph.connected_components(graph, directed=False)[0]
    assert Neighbours(500, first, second, np.ones(pairs)).rank == 500 - pieces


def test_intrinsic_laplace():
    weights, x = broken_chain(7), np.array([1, -2, 0.5, 0, 3, -1, -1.5])
    expected = 4 * np.log(3) - 1.5 * (weights * abs(x[:, None] - x)).sum()
    found = bugs.car_l1(*listed(weights), real(3)).checked_log_density(data(x))
    assert number(found) == pytest.approx(expected)


@pytest.mark.parametrize("size", [7, 150])
def test_multivariate_autoregression(size):
    weights, precision = broken_chain(size), np.array([[2, 0.5], [0.5, 1]])
    family = bugs.mv_car(*listed(weights), data(precision))
    free = np.random.default_rng(0).normal(size=family.free_size)
    value = family.constrain(data(free))[0]
    x = value.values()
    np.testing.assert_allclose(np.r_[x.sum(1), x[:, 3]], 0, atol=1e-12)
    np.testing.assert_allclose(family.unconstrain(value).values(), free)
    quadratic = x.ravel() @ np.kron(precision, laplacian(weights)) @ x.ravel()
    expected = (size - 3) / 2 * np.log(1.75) - quadratic / 2
    assert number(family.checked_log_density(value)) == pytest.approx(expected)
    assert family.location_and_scale[1].shape == free.shape


@pytest.mark.parametrize(
    "symmetric",
    [broken_chain(7), np.kron(np.eye(2), [[0, 1], [1, 0]])],
    ids=["chain", "as many entries as areas"],
)
def test_proper_autoregression_in_both_argument_orders(symmetric):
    size = len(symmetric)
    variances, mean = np.linspace(0.5, 2, size), np.arange(size) / 2
    scaled = variances[:, None] * symmetric
    adj, weights, num = listed(scaled)
    lowest, highest = (
        number(bound(weights, adj, num, data(variances)))
        for bound in (bugs.least_dependence, bugs.most_dependence)
    )
    eigenvalues = np.linalg.eigvals(scaled).real
    assert (lowest, highest) == pytest.approx((1 / eigenvalues.min(), 1 / eigenvalues.max()))

    covariance = np.linalg.solve(np.eye(size) - 0.8 * highest * scaled, np.diag(variances)) / 3
    expected = stats.multivariate_normal(mean, covariance).logpdf(variances)
    for first in ((data(mean), weights, adj, num), (adj, weights, num, data(mean))):
        family = bugs.car_proper(*first, data(variances), real(3), real(0.8 * highest))
        assert number(family.checked_log_density(data(variances))) == pytest.approx(expected)
        assert not number(
            bugs.car_proper(*first, data(variances), real(3), real(1.01 * lowest)).valid()
        )

    draws = native_draws(family.draw, 20_000, seed=1)
    np.testing.assert_allclose(draws.mean(0), mean, atol=0.04)
    np.testing.assert_allclose(np.cov(draws.T), covariance, atol=0.05)


@pytest.mark.parametrize(
    ("adj", "weights", "num", "message"),
    [
        ([2, 1, 3], [1, 1, 1], [1, 2, 0], "Area 2 lists area 3 .* area 3 does not list area 2"),
        ([2, 1, 1], [1, 1, 1], [1, 2], "Area 2 lists area 1 as a neighbour more than once"),
        ([2, 1], [1, 2], [1, 1], "area 1 gives area 2 a weight of 1, and gets 2"),
        ([2, 1], [1, 1], [1, 2], "add up to 3, but its list of neighbours has length 2"),
        ([2, 1], [1, 1, 1], [1, 1], "each of the 2 entries .* has 3"),
        ([2, 2], [1, 1], [1, 1], "Area 2 is listed as its own neighbour"),
        ([1, 0], [1, 1], [1, 1], "Area 2 has 0 as a neighbour, .* from 1 to 2"),
        ([2, 1], [1, 1], [0.5, 1.5], "whole numbers, zero or more, but has 0.5 at position 1"),
        ([2, 1], [1, np.nan], [1, 1], "no finite value at position 2"),
        ([0], [0], [0, 0], "No area"),
    ],
)
def test_mistakes_in_a_map_are_named(adj, weights, num, message):
    with pytest.raises(ArgumentError, match=message):
        bugs.car_normal(data(adj), data(weights), data(num), real(1))


def test_a_map_must_be_data():
    with pytest.raises(ArgumentError, match="must be data"):
        bugs.car_normal(data([2, 1]), Tensor.build((2,), INPUT.__getitem__), data([1, 1]), real(1))
