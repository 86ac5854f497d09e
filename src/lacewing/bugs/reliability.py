"""The distributions of ReliaBUGS."""

from lacewing.bugs.registry import DISTRIBUTIONS
from lacewing.distributions import extremes, positive, reliability
from lacewing.distributions.base import Scalar
from lacewing.distributions.lifetimes import Exponential, Weibull
from lacewing.ir.expr import Expr, real

define = DISTRIBUTIONS.define


@define("dbs")
def dbs(shape: Expr, scale: Expr) -> Scalar:
    """Birnbaum-Saunders: (sqrt(x / scale) - sqrt(scale / x)) / shape is standard normal."""
    return positive.BirnbaumSaunders(shape, scale)


@define("dburrX")
def dburr_x(power: Expr, rate: Expr) -> Scalar:
    """Burr type X: P(X <= x) = (1 - exp(-(rate x)^2))^power."""
    signed_square = rate * abs(rate)  # so that a negative rate is still refused
    return reliability.Exponentiated(Weibull(real(2), signed_square), power)


@define("dburrXII")
def dburr_xii(power: Expr, shape: Expr) -> Scalar:
    """Burr type XII: P(X > x) = (1 + x^shape)^-power."""
    return reliability.Burr(power, shape, real(1))


@define("dexp.power")
def dexp_power(shape: Expr, rate: Expr) -> Scalar:
    """Exponential power: P(X > x) = exp(1 - exp((rate x)^shape))."""
    return reliability.ExponentialPower(shape, rate)


@define("dexp.weib")
def dexp_weib(shape: Expr, power: Expr) -> Scalar:
    """Exponentiated Weibull: P(X <= x) = (1 - exp(-x^shape))^power."""
    return reliability.Exponentiated(Weibull(shape, real(1)), power)


@define("dext.exp")
def dext_exp(tilt: Expr, rate: Expr) -> Scalar:
    """Extended exponential: P(X > x) = tilt / (exp(rate x) - 1 + tilt)."""
    return reliability.Tilted(Exponential(rate), tilt)


@define("dext.weib")
def dext_weib(shape: Expr, tilt: Expr) -> Scalar:
    """Extended Weibull: P(X > x) = tilt / (exp(x^shape) - 1 + tilt)."""
    return reliability.Tilted(Weibull(shape, real(1)), tilt)


@define("dflex.weib")
def dflex_weib(growth: Expr, delay: Expr) -> Scalar:
    """Flexible Weibull: P(X > x) = exp(-exp(growth x - delay / x))."""
    return reliability.FlexibleWeibull(growth, delay)


@define("dgen.exp")
def dgen_exp(power: Expr, rate: Expr) -> Scalar:
    """Generalised exponential: P(X <= x) = (1 - exp(-rate x))^power."""
    return reliability.Exponentiated(Exponential(rate), power)


@define("dgp.weib")
def dgp_weib(shape: Expr, power: Expr) -> Scalar:
    """Generalised power Weibull: P(X > x) = exp(1 - (1 + x^shape)^power)."""
    return reliability.PowerWeibull(shape, power)


@define("dgpz")
def dgpz(growth: Expr, initial_hazard: Expr) -> Scalar:
    """Gompertz: the hazard is initial_hazard exp(growth x)."""
    return reliability.Gompertz(growth, initial_hazard)


@define("dgumbel")
def dgumbel(location: Expr, rate: Expr) -> Scalar:
    """Gumbel: P(X <= x) = exp(-exp(-rate (x - location)))."""
    return extremes.Gumbel(location, 1 / rate)


@define("dinv.gauss")
def dinv_gauss(mean: Expr, shape: Expr) -> Scalar:
    """Inverse Gaussian, with variance mean^3 / shape."""
    return positive.InverseGaussian(mean, shape)


@define("dinv.weib")
def dinv_weib(shape: Expr, scale: Expr) -> Scalar:
    """Inverse Weibull (Frechet): P(X <= x) = exp(-(scale / x)^shape)."""
    return extremes.Frechet(shape, scale)


@define("dlin.fr")
def dlin_fr(intercept: Expr, slope: Expr) -> Scalar:
    """Linear failure rate: the hazard is intercept + slope x."""
    return reliability.LinearHazard(intercept, slope)


@define("dlogistic.exp")
def dlogistic_exp(shape: Expr, rate: Expr) -> Scalar:
    """Logistic exponential: P(X > x) = 1 / (1 + (exp(rate x) - 1)^shape)."""
    return reliability.LogisticExponential(shape, rate)


@define("dlog.logis")
def dlog_logis(shape: Expr, scale: Expr) -> Scalar:
    """Log-logistic: P(X > x) = 1 / (1 + (x / scale)^shape)."""
    return reliability.Burr(real(1), shape, scale)


@define("dlog.weib")
def dlog_weib(location: Expr, scale: Expr) -> Scalar:
    """Log-Weibull: P(X > x) = exp(-exp((x - location) / scale))."""
    return extremes.LogWeibull(location, scale)


@define("dweib.modified")
def dweib_modified(rate: Expr, shape: Expr, growth: Expr) -> Scalar:
    """Modified Weibull: P(X > x) = exp(-rate x^shape exp(growth x))."""
    return reliability.ModifiedWeibull(rate, shape, growth)
