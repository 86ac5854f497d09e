"""The BUGS names of distributions of vectors and matrices."""

from lacewing.bugs.adjacency import read_map, read_scaled_map
from lacewing.bugs.array_arguments import vector
from lacewing.bugs.registry import DISTRIBUTIONS, FUNCTIONS
from lacewing.distributions.autoregressive import (
    IntrinsicLaplace,
    IntrinsicNormal,
    ProperAutoregression,
)
from lacewing.distributions.base import Vector
from lacewing.distributions.simplex import Dirichlet, Multinomial
from lacewing.ir.expr import Expr, real
from lacewing.ir.tensor import Tensor


@DISTRIBUTIONS.define("dmulti")
def dmulti(weights: Tensor, trials: Expr) -> Vector:
    """Multinomial. The weights need not add up to 1."""
    return Multinomial(vector(weights, "The first argument of dmulti"), real(trials))


@DISTRIBUTIONS.define("ddirch", "ddirich")
def ddirch(weights: Tensor) -> Vector:
    """Dirichlet. A weight of zero in the data holds that share at zero."""
    return Dirichlet.of(vector(weights, "The argument of ddirch"))


@DISTRIBUTIONS.define("car.normal")
def car_normal(adj: Tensor, weights: Tensor, num: Tensor, precision: Expr) -> Vector:
    """Intrinsic Gaussian autoregression. Islands are 0, and the other areas sum to 0."""
    return IntrinsicNormal(read_map("car.normal", adj, weights, num), real(precision))


@DISTRIBUTIONS.define("car.l1")
def car_l1(adj: Tensor, weights: Tensor, num: Tensor, rate: Expr) -> Vector:
    """Like `car.normal`, with absolute differences between neighbours in place of squares."""
    return IntrinsicLaplace(read_map("car.l1", adj, weights, num), real(rate))


@DISTRIBUTIONS.define("car.proper")
def car_proper(
    mean: Tensor,
    weights: Tensor,
    adj: Tensor,
    num: Tensor,
    variances: Tensor,
    precision: Expr,
    dependence: Expr,
) -> Vector:
    """Proper Gaussian autoregression. MultiBUGS's order, (adj, weights, num, mean), works too."""
    if _is_multibugs_order(mean, weights, adj, variances.size):
        adj, num, mean = mean, adj, num
    neighbours, diagonal = read_scaled_map("car.proper", adj, weights, num, variances)
    mean = vector(mean, "The mean of car.proper", neighbours.size)
    return ProperAutoregression(neighbours, diagonal, mean, real(precision), real(dependence))


def _is_multibugs_order(first: Tensor, weights: Tensor, third: Tensor, areas: int) -> bool:
    """Whether the third argument counts neighbours, rather than lists them."""
    if weights.size != areas:
        return third.size == areas and first.size != areas
    return third.sum().is_constant(weights.size)


@FUNCTIONS.define("min.bound")
def least_dependence(weights: Tensor, adj: Tensor, num: Tensor, variances: Tensor) -> Expr:
    """The lower limit of the dependence in `car.proper`."""
    return 1 / real(read_scaled_map("min.bound", adj, weights, num, variances)[0].eigenvalues[0])


@FUNCTIONS.define("max.bound")
def most_dependence(weights: Tensor, adj: Tensor, num: Tensor, variances: Tensor) -> Expr:
    """The upper limit of the dependence in `car.proper`."""
    return 1 / real(read_scaled_map("max.bound", adj, weights, num, variances)[0].eigenvalues[-1])
