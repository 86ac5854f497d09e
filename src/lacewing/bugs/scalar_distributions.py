"""The BUGS and JAGS names of scalar distributions. Each only converts parameters."""

from lacewing.bugs.array_arguments import vector
from lacewing.bugs.registry import DISTRIBUTIONS
from lacewing.distributions import (
    categories,
    counts,
    extremes,
    indicators,
    intervals,
    lifetimes,
    location_scale,
    mixtures,
    positive,
)
from lacewing.distributions.base import Scalar
from lacewing.distributions.shifted import Shifted
from lacewing.ir.expr import Expr, real
from lacewing.ir.functions import log, logistic
from lacewing.ir.tensor import Tensor

define = DISTRIBUTIONS.define


@define("dnorm")
def dnorm(mean: Expr, precision: Expr) -> Scalar:
    """Normal, with variance 1 / precision."""
    return location_scale.Normal(mean, precision**-0.5)


@define("dt")
def dt(location: Expr, precision: Expr, degrees: Expr) -> Scalar:
    """Student's t, with scale 1 / sqrt(precision)."""
    return location_scale.StudentT(location, precision**-0.5, degrees)


@define("dnt")
def dnt(mean: Expr, precision: Expr, degrees: Expr) -> Scalar:
    """Noncentral t: dnorm(mean, precision) over the root of dchisqr(degrees) / degrees."""
    return location_scale.NoncentralT(mean, precision**-0.5, degrees)


@define("dlogis")
def dlogis(location: Expr, rate: Expr) -> Scalar:
    """Logistic, with scale 1 / rate."""
    return location_scale.Logistic(location, 1 / rate)


@define("ddexp")
def ddexp(location: Expr, rate: Expr) -> Scalar:
    """Double exponential (Laplace): rate exp(-rate |x - location|) / 2."""
    return location_scale.Laplace(location, 1 / rate)


@define("dstable")
def dstable(index: Expr, skew: Expr, location: Expr, scale: Expr) -> Scalar:
    """Stable, in Buckle's form: P(X > location) = (1 + skew min(1, 2 / index - 1)) / 2."""
    return location_scale.Stable(location, scale, index, skew)


@define("dnormmix")
def dnormmix(means: Tensor, precisions: Tensor, weights: Tensor) -> Scalar:
    """A mixture of normals, in proportion to the weights."""
    means = vector(means, "The first argument of dnormmix")
    precisions = vector(precisions, "The second argument of dnormmix", means.size)
    weights = vector(weights, "The third argument of dnormmix", means.size)
    return mixtures.NormalMixture(means, precisions.map(lambda each: each**-0.5), weights)


@define("dgev")
def dgev(location: Expr, scale: Expr, shape: Expr) -> Scalar:
    """Extreme value: P(X <= x) = exp(-(1 + shape (x - location) / scale)^(-1 / shape))."""
    return extremes.GeneralisedExtremeValue(location, scale, shape)


@define("dgpar")
def dgpar(location: Expr, scale: Expr, shape: Expr) -> Scalar:
    """Generalised Pareto: P(X > x) = (1 + shape (x - location) / scale)^(-1 / shape)."""
    return extremes.GeneralisedPareto(location, scale, shape)


@define("dflat")
def dflat() -> Scalar:
    """The improper uniform density on the whole line."""
    return location_scale.Flat()


@define("dloglik")
def dloglik(log_likelihood: Expr) -> Scalar:
    """Adds its argument to the log likelihood, whatever the node's value."""
    return location_scale.LogLikelihood(log_likelihood)


@define("dgamma")
def dgamma(shape: Expr, rate: Expr) -> Scalar:
    """Gamma, with mean shape / rate."""
    return positive.Gamma(shape, rate)


@define("dchisqr", "dchisq")
def dchisqr(degrees: Expr) -> Scalar:
    """Chi-square: dgamma(degrees / 2, 1 / 2)."""
    return positive.Gamma(0.5 * degrees, real(0.5))


@define("dnchisqr", "dnchisq")
def dnchisqr(degrees: Expr, noncentrality: Expr) -> Scalar:
    """Noncentral chi-square, with mean degrees + noncentrality."""
    return positive.NoncentralChiSquare(degrees, noncentrality)


@define("dinvgamma")
def dinvgamma(shape: Expr, scale: Expr) -> Scalar:
    """Inverse gamma: 1 / x is dgamma(shape, scale)."""
    return positive.InverseGamma(shape, scale)


@define("dgen.gamma", "dggamma")
def dgen_gamma(shape: Expr, rate: Expr, power: Expr) -> Scalar:
    """Generalised gamma: (rate x)^power is dgamma(shape, 1)."""
    return positive.GeneralisedGamma(shape, rate, power)


@define("df")
def df(numerator_degrees: Expr, denominator_degrees: Expr) -> Scalar:
    """F: the ratio of two chi-squares, each over its degrees of freedom."""
    return positive.VarianceRatio(numerator_degrees, denominator_degrees)


@define("df")
def df_shifted(
    numerator_degrees: Expr, denominator_degrees: Expr, location: Expr, precision: Expr
) -> Scalar:
    """Generalised F: (x - location) sqrt(precision) is F."""
    return Shifted(df(numerator_degrees, denominator_degrees), location, precision**-0.5)


@define("dscaled.gamma")
def dscaled_gamma(scale: Expr, degrees: Expr) -> Scalar:
    """For a precision: 1 / sqrt(x) is half-t with the given scale and degrees of freedom."""
    signed_square = scale * abs(scale)  # so that a negative scale is still refused
    return Shifted(df(degrees, real(1)), real(0), 1 / signed_square)


@define("dlnorm")
def dlnorm(mean: Expr, precision: Expr) -> Scalar:
    """Log-normal: log(x) is dnorm(mean, precision)."""
    return positive.LogNormal(mean, precision**-0.5)


@define("dexp")
def dexp(rate: Expr) -> Scalar:
    """Exponential, with mean 1 / rate."""
    return lifetimes.Exponential(rate)


@define("dweib", "dweibull")
def dweib(shape: Expr, rate: Expr) -> Scalar:
    """Weibull: P(X > x) = exp(-rate x^shape)."""
    return lifetimes.Weibull(shape, rate)


@define("dweib3")
def dweib3(shape: Expr, rate: Expr, minimum: Expr) -> Scalar:
    """Shifted Weibull: x - minimum is dweib(shape, rate)."""
    return Shifted(dweib(shape, rate), minimum, real(1))


@define("dpar")
def dpar(shape: Expr, minimum: Expr) -> Scalar:
    """Pareto: P(X > x) = (minimum / x)^shape."""
    return lifetimes.Pareto(shape, minimum)


@define("dunif")
def dunif(lower: Expr, upper: Expr) -> Scalar:
    """Uniform between lower and upper."""
    return intervals.Uniform(lower, upper)


@define("dbeta")
def dbeta(a: Expr, b: Expr) -> Scalar:
    """Beta: in proportion to x^(a - 1) (1 - x)^(b - 1)."""
    return intervals.Beta(a, b)


@define("dtriang")
def dtriang(lower: Expr, mode: Expr, upper: Expr) -> Scalar:
    """Triangular."""
    return intervals.Trapezoid(lower, mode, mode, upper)


@define("dtrap")
def dtrap(lower: Expr, plateau_start: Expr, plateau_end: Expr, upper: Expr) -> Scalar:
    """Trapezoidal: the density rises, stays level and falls."""
    return intervals.Trapezoid(lower, plateau_start, plateau_end, upper)


@define("dbern")
def dbern(probability: Expr) -> Scalar:
    """Bernoulli: 1 with the given probability, and otherwise 0."""
    return counts.Bernoulli(probability)


@define("dbin", "dbinom")
def dbin(probability: Expr, trials: Expr) -> Scalar:
    """Binomial: the number of successes in the trials."""
    return counts.Binomial(trials, probability)


@define("dbetabin", "dbetabinom")
def dbetabin(a: Expr, b: Expr, trials: Expr) -> Scalar:
    """Beta-binomial: dbin(p, trials), where p is dbeta(a, b)."""
    return counts.BetaBinomial(trials, a, b)


@define("dpois")
def dpois(mean: Expr) -> Scalar:
    """Poisson: exp(-mean) mean^x / x!."""
    return counts.Poisson(mean)


@define("dpois.conv")
def dpois_conv(means: Tensor) -> Scalar:
    """Poisson, with mean sum(means)."""
    return counts.Poisson(means.sum())


@define("dnegbin", "dnbinom")
def dnegbin(probability: Expr, successes: Expr) -> Scalar:
    """Negative binomial: the number of failures before that many successes."""
    return counts.NegativeBinomial(successes, probability)


@define("dgampois")
def dgampois(mean: Expr, shape: Expr) -> Scalar:
    """Negative binomial, with variance mean + mean^2 / shape."""
    return counts.NegativeBinomial(shape, logistic(log(shape) - log(mean)))


@define("dgeom", "dgeom1")
def dgeom(probability: Expr) -> Scalar:
    """Geometric on 1, 2, ...: the trial of the first success."""
    return counts.Geometric(probability, first=1)


@define("dgeom0")
def dgeom0(probability: Expr) -> Scalar:
    """Geometric on 0, 1, ...: the number of failures before the first success."""
    return counts.Geometric(probability, first=0)


@define("dhyper", dialect="jags")
def dhyper_jags(marked: Expr, unmarked: Expr, drawn: Expr, odds_ratio: Expr) -> Scalar:
    """Noncentral hypergeometric: how many of the items drawn are marked."""
    return counts.Hypergeometric(marked, unmarked, drawn, odds_ratio)


@define("dhyper", dialect="bugs")
def dhyper_bugs(row_total: Expr, column_total: Expr, total: Expr, odds_ratio: Expr) -> Scalar:
    """Noncentral hypergeometric: one cell of a 2 x 2 table, given its margins."""
    return counts.Hypergeometric(row_total, total - row_total, column_total, odds_ratio)


@define("dzipf")
def dzipf(exponent: Expr) -> Scalar:
    """Zipf on 1, 2, ...: x^-exponent / zeta(exponent)."""
    return counts.Zipf(exponent)


@define("dcat")
def dcat(weights: Tensor) -> Scalar:
    """Categorical on 1, ..., K: weights[x] / sum(weights)."""
    return categories.Categorical(vector(weights, "The argument of dcat"))


@define("dordered.logit")
def dordered_logit(location: Expr, cuts: Tensor) -> Scalar:
    """Ordered logit on 1, ..., M + 1: P(X <= k) = ilogit(cuts[k] - location)."""
    return categories.OrderedLogit(location, vector(cuts, "The second argument of dordered.logit"))


@define("dordered.probit")
def dordered_probit(location: Expr, cuts: Tensor) -> Scalar:
    """Ordered probit on 1, ..., M + 1: P(X <= k) = phi(cuts[k] - location)."""
    return categories.OrderedProbit(
        location, vector(cuts, "The second argument of dordered.probit")
    )


@define("dinterval")
def dinterval(value: Expr, cuts: Tensor) -> Scalar:
    """Certain to be the number of cuts below the value. Observing it censors the value."""
    return indicators.Interval(value, vector(cuts, "The second argument of dinterval"))


@define("dround")
def dround(value: Expr, digits: Expr) -> Scalar:
    """Certain to be the value, rounded to a number of decimal places."""
    return indicators.Rounded(value, digits)
