"""The BUGS names of distributions of vectors and matrices."""

import numpy as np

from lacewing.bugs.adjacency import read_map, read_scaled_map
from lacewing.bugs.array_arguments import square_matrix, vector
from lacewing.bugs.registry import DISTRIBUTIONS, FUNCTIONS, ArgumentError
from lacewing.distributions.autoregressive import (
    IntrinsicLaplace,
    IntrinsicMultiNormal,
    IntrinsicNormal,
    ProperAutoregression,
)
from lacewing.distributions.base import Vector
from lacewing.distributions.gaussian_process import Disc, Matern, PoweredExponential
from lacewing.distributions.multivariate import MultiNormal, MultiNormalByCovariance, MultiStudent
from lacewing.distributions.simplex import Dirichlet, Multinomial, WeightedSubset
from lacewing.distributions.wishart import ScaledWishart, Wishart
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


@DISTRIBUTIONS.define("dsample")
def dsample(weights: Tensor, draws: Expr) -> Vector:
    """Observed indicators of a sample without replacement, as in a matched case-control study."""
    return WeightedSubset(vector(weights, "The first argument of dsample"), real(draws))


def _mean_and_matrix(name: str, mean: Tensor, matrix: Tensor) -> tuple[Tensor, Tensor]:
    mean = vector(mean, f"The mean of {name}")
    what = f"The mean of {name} has length {mean.size}, so its second argument"
    return mean, square_matrix(matrix, what, mean.size)


@DISTRIBUTIONS.define("dmnorm")
def dmnorm(mean: Tensor, precision: Tensor) -> Vector:
    """Multivariate normal, by its precision matrix."""
    return MultiNormal(*_mean_and_matrix("dmnorm", mean, precision))


@DISTRIBUTIONS.define("dmnorm.vcov")
def dmnorm_vcov(mean: Tensor, covariance: Tensor) -> Vector:
    """Multivariate normal, by its covariance matrix."""
    return MultiNormalByCovariance(*_mean_and_matrix("dmnorm.vcov", mean, covariance))


@DISTRIBUTIONS.define("dmt")
def dmt(mean: Tensor, precision: Tensor, degrees: Expr) -> Vector:
    """Multivariate Student t, by the inverse of its scale matrix."""
    return MultiStudent(*_mean_and_matrix("dmt", mean, precision), real(degrees))


@DISTRIBUTIONS.define("dwish")
def dwish(rate: Tensor, degrees: Expr) -> Vector:
    """Wishart, with mean `degrees * inverse(rate)`."""
    return Wishart(square_matrix(rate, "The first argument of dwish"), real(degrees))


@DISTRIBUTIONS.define("dscaled.wishart")
def dscaled_wishart(scales: Tensor, degrees: Expr) -> Vector:
    """A precision matrix whose standard deviations are half-t, with these scales."""
    return ScaledWishart(vector(scales, "The first argument of dscaled.wishart"), real(degrees))


@DISTRIBUTIONS.define("car.normal")
def car_normal(adj: Tensor, weights: Tensor, num: Tensor, precision: Expr) -> Vector:
    """Intrinsic Gaussian autoregression. Islands are 0, and the other areas sum to 0."""
    return IntrinsicNormal(read_map("car.normal", adj, weights, num), real(precision))


@DISTRIBUTIONS.define("car.l1")
def car_l1(adj: Tensor, weights: Tensor, num: Tensor, rate: Expr) -> Vector:
    """Like `car.normal`, with absolute differences between neighbours in place of squares."""
    return IntrinsicLaplace(read_map("car.l1", adj, weights, num), real(rate))


@DISTRIBUTIONS.define("mv.car")
def mv_car(adj: Tensor, weights: Tensor, num: Tensor, precision: Tensor) -> Vector:
    """Like `car.normal`, for a matrix with a row for each variable and a column for each area."""
    precision = square_matrix(precision, "The precision of mv.car")
    return IntrinsicMultiNormal(read_map("mv.car", adj, weights, num), precision)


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


@DISTRIBUTIONS.define("spatial.exp")
def spatial_exp(
    mean: Tensor, x: Tensor, y: Tensor, precision: Expr, decay: Expr, power: Expr
) -> Vector:
    """A Gaussian field with correlation `exp(-(decay * distance)^power)`."""
    points = _points("spatial.exp", mean, x, y)
    return PoweredExponential(*points, real(precision), real(decay), real(power))


@DISTRIBUTIONS.define("spatial.disc")
def spatial_disc(mean: Tensor, x: Tensor, y: Tensor, precision: Expr, reach: Expr) -> Vector:
    """A Gaussian field whose correlation falls, almost linearly, to 0 at a distance of `reach`."""
    return Disc(*_points("spatial.disc", mean, x, y), real(precision), real(reach))


@DISTRIBUTIONS.define("spatial.matern")
def spatial_matern(
    mean: Tensor, x: Tensor, y: Tensor, precision: Expr, decay: Expr, smoothness: Expr
) -> Vector:
    """A Gaussian field with Matern correlation. MultiBUGS rounds the smoothness down; we do not."""
    points = _points("spatial.matern", mean, x, y)
    return Matern(*points, real(precision), real(decay), real(smoothness))


def _points(name: str, mean: Tensor, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    x = vector(x, f"The x coordinates of {name}")
    y = vector(y, f"The y coordinates of {name}", x.size)
    if x.body.is_data and y.body.is_data:
        places = x.values() + 1j * y.values()
        order = np.argsort(places, kind="stable")
        if (repeats := np.flatnonzero(np.diff(places[order]) == 0)).size:
            first, second = order[repeats[0] : repeats[0] + 2] + 1
            raise ArgumentError(
                f"Points {first} and {second} of {name} are at the same place, so their values "
                f"would have to be equal. Give each place one element, and index it twice."
            )
    return vector(mean, f"The mean of {name}", x.size), x, y
