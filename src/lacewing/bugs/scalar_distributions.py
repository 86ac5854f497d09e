"""The BUGS and JAGS names of scalar distributions. Each only converts parameters."""

from lacewing.bugs.registry import DISTRIBUTIONS, ArgumentError
from lacewing.distributions import (
    categories,
    counts,
    intervals,
    lifetimes,
    location_scale,
    positive,
)
from lacewing.distributions.base import Distribution
from lacewing.ir.expr import Expr
from lacewing.ir.tensor import Tensor

define = DISTRIBUTIONS.define


def _vector(array: Tensor, role: str) -> Tensor:
    if len(array.axes) > 1:
        raise ArgumentError(f"The {role} must be a vector, but have {len(array.axes)} dimensions.")
    return array if array.axes else Tensor.build((1,), lambda _: array.body)


@define("dnorm")
def dnorm(mean: Expr, precision: Expr) -> Distribution:
    """Normal, with variance 1 / precision."""
    return location_scale.Normal(mean, precision**-0.5)


@define("dt")
def dt(location: Expr, precision: Expr, degrees: Expr) -> Distribution:
    """Student's t, with scale 1 / sqrt(precision)."""
    return location_scale.StudentT(location, precision**-0.5, degrees)


@define("dlogis")
def dlogis(location: Expr, rate: Expr) -> Distribution:
    """Logistic, with scale 1 / rate."""
    return location_scale.Logistic(location, 1 / rate)


@define("ddexp")
def ddexp(location: Expr, rate: Expr) -> Distribution:
    """Double exponential (Laplace): rate exp(-rate |x - location|) / 2."""
    return location_scale.Laplace(location, 1 / rate)


@define("dflat")
def dflat() -> Distribution:
    """The improper uniform density on the whole line."""
    return location_scale.Flat()


@define("dloglik")
def dloglik(log_likelihood: Expr) -> Distribution:
    """Adds its argument to the log likelihood, whatever the node's value."""
    return location_scale.LogLikelihood(log_likelihood)


@define("dgamma")
def dgamma(shape: Expr, rate: Expr) -> Distribution:
    """Gamma, with mean shape / rate."""
    return positive.Gamma(shape, rate)


@define("dlnorm")
def dlnorm(mean: Expr, precision: Expr) -> Distribution:
    """Log-normal: log(x) is dnorm(mean, precision)."""
    return positive.LogNormal(mean, precision**-0.5)


@define("dexp")
def dexp(rate: Expr) -> Distribution:
    """Exponential, with mean 1 / rate."""
    return lifetimes.Exponential(rate)


@define("dweib", "dweibull")
def dweib(shape: Expr, rate: Expr) -> Distribution:
    """Weibull: P(X > x) = exp(-rate x^shape)."""
    return lifetimes.Weibull(shape, rate)


@define("dpar")
def dpar(shape: Expr, minimum: Expr) -> Distribution:
    """Pareto: P(X > x) = (minimum / x)^shape."""
    return lifetimes.Pareto(shape, minimum)


@define("dunif")
def dunif(lower: Expr, upper: Expr) -> Distribution:
    """Uniform between lower and upper."""
    return intervals.Uniform(lower, upper)


@define("dbeta")
def dbeta(a: Expr, b: Expr) -> Distribution:
    """Beta: in proportion to x^(a - 1) (1 - x)^(b - 1)."""
    return intervals.Beta(a, b)


@define("dbern")
def dbern(probability: Expr) -> Distribution:
    """Bernoulli: 1 with the given probability, and otherwise 0."""
    return counts.Bernoulli(probability)


@define("dbin", "dbinom")
def dbin(probability: Expr, trials: Expr) -> Distribution:
    """Binomial: the number of successes in the trials."""
    return counts.Binomial(trials, probability)


@define("dpois")
def dpois(mean: Expr) -> Distribution:
    """Poisson: exp(-mean) mean^x / x!."""
    return counts.Poisson(mean)


@define("dcat")
def dcat(weights: Tensor) -> Distribution:
    """Categorical on 1, ..., K: weights[x] / sum(weights)."""
    return categories.Categorical(_vector(weights, "weights"))
