"""The operators of BUGS and JAGS, and their functions of single numbers."""

import math

from lacewing.bugs.registry import FUNCTIONS
from lacewing.ir import functions as ir
from lacewing.ir import special
from lacewing.ir.expr import Expr, real
from lacewing.ir.functions import equal, floor, times, truth, where


@FUNCTIONS.define("+")
def add(x: Expr, y: Expr | None = None) -> Expr:
    """Addition."""
    return real(x) if y is None else real(x) + y


@FUNCTIONS.define("-")
def subtract(x: Expr, y: Expr | None = None) -> Expr:
    """Subtraction, or negation."""
    return -real(x) if y is None else real(x) - y


@FUNCTIONS.define("*")
def multiply(x: Expr, y: Expr) -> Expr:
    """Multiplication, in which zero times anything is zero, even `0 * log(0)`."""
    return times(x, y)


@FUNCTIONS.define("/")
def divide(x: Expr, y: Expr) -> Expr:
    """Division."""
    return x / y


@FUNCTIONS.define("^", "pow")
def power(x: Expr, y: Expr) -> Expr:
    """x to the power y."""
    return x**y


@FUNCTIONS.define("%%")
def remainder(x: Expr, y: Expr) -> Expr:
    """The remainder of x / y, with the sign of y."""
    return x - y * floor(x / y)


@FUNCTIONS.define("%/%")
def quotient(x: Expr, y: Expr) -> Expr:
    """x / y, rounded down."""
    return floor(x / y)


@FUNCTIONS.define("<")
def less(x: Expr, y: Expr) -> Expr:
    """1 if x is less than y, and otherwise 0."""
    return real(x < y)


@FUNCTIONS.define("<=")
def at_most(x: Expr, y: Expr) -> Expr:
    """1 if x is at most y, and otherwise 0."""
    return real(x <= y)


@FUNCTIONS.define(">")
def greater(x: Expr, y: Expr) -> Expr:
    """1 if x is greater than y, and otherwise 0."""
    return real(x > y)


@FUNCTIONS.define(">=")
def at_least(x: Expr, y: Expr) -> Expr:
    """1 if x is at least y, and otherwise 0."""
    return real(x >= y)


@FUNCTIONS.define("==", "equals")
def equals(x: Expr, y: Expr) -> Expr:
    """1 if x is exactly y, and otherwise 0."""
    return real(equal(x, y))


@FUNCTIONS.define("!=")
def differs(x: Expr, y: Expr) -> Expr:
    """0 if x is exactly y, and otherwise 1."""
    return real(~equal(x, y))


@FUNCTIONS.define("&&")
def both(x: Expr, y: Expr) -> Expr:
    """1 if neither x nor y is 0, and otherwise 0."""
    return real(truth(x) & truth(y))


@FUNCTIONS.define("||")
def either(x: Expr, y: Expr) -> Expr:
    """0 if x and y are both 0, and otherwise 1."""
    return real(truth(x) | truth(y))


@FUNCTIONS.define("!")
def negation(x: Expr) -> Expr:
    """1 if x is 0, and otherwise 0."""
    return real(~truth(x))


@FUNCTIONS.define("step")
def step(x: Expr) -> Expr:
    """1 if x is 0 or more, and otherwise 0."""
    return real(x >= 0)


@FUNCTIONS.define("ifelse")
def if_else(condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
    """The second argument, or the third where the condition is 0."""
    return where(truth(condition), real(if_true), real(if_false))


@FUNCTIONS.define("abs")
def absolute(x: Expr) -> Expr:
    """The absolute value."""
    return abs(x)


@FUNCTIONS.define("sqrt")
def sqrt(x: Expr) -> Expr:
    """The square root."""
    return ir.sqrt(x)


@FUNCTIONS.define("exp")
def exp(x: Expr) -> Expr:
    """e to the power x."""
    return ir.exp(x)


@FUNCTIONS.define("log")
def log(x: Expr) -> Expr:
    """The natural logarithm."""
    return ir.log(x)


@FUNCTIONS.define("logit")
def logit(p: Expr) -> Expr:
    """log(p / (1 - p))."""
    return ir.logit(p)


@FUNCTIONS.define("ilogit")
def inverse_logit(x: Expr) -> Expr:
    """1 / (1 + exp(-x))."""
    return ir.logistic(x)


@FUNCTIONS.define("cloglog")
def cloglog(p: Expr) -> Expr:
    """log(-log(1 - p))."""
    return ir.log(-ir.log1m(p))


@FUNCTIONS.define("icloglog")
def inverse_cloglog(x: Expr) -> Expr:
    """1 - exp(-exp(x))."""
    return -ir.expm1(-ir.exp(x))


@FUNCTIONS.define("phi")
def phi(x: Expr) -> Expr:
    """The probability that a standard normal is at most x."""
    return special.normal_cdf(x)


@FUNCTIONS.define("probit")
def probit(p: Expr) -> Expr:
    """The inverse of `phi`."""
    return special.normal_quantile(p)


@FUNCTIONS.define("gammap")
def incomplete_gamma(shape: Expr, x: Expr) -> Expr:
    """The probability that a gamma variable of this shape and rate 1 is at most x."""
    return ir.exp(special.log_gamma_cdf(shape, x))


@FUNCTIONS.define("logfact")
def log_factorial(x: Expr) -> Expr:
    """The logarithm of x!, for any real x above -1."""
    return ir.lgamma(x + 1)


@FUNCTIONS.define("loggam")
def log_gamma(x: Expr) -> Expr:
    """The logarithm of the gamma function."""
    return ir.lgamma(x)


@FUNCTIONS.define("round")
def nearest(x: Expr) -> Expr:
    """The nearest whole number. Halves go up."""
    return floor(x + 0.5)


@FUNCTIONS.define("trunc", dialect="bugs")
def round_down(x: Expr) -> Expr:
    """The greatest whole number that is at most x."""
    return floor(x)


@FUNCTIONS.define("trunc", dialect="jags")
def round_towards_zero(x: Expr) -> Expr:
    """x without its fractional part."""
    return ir.truncate(x)


@FUNCTIONS.define("pi")
def pi() -> Expr:
    """3.14159..."""
    return real(math.pi)


@FUNCTIONS.define("sin")
def sin(x: Expr) -> Expr:
    """The sine of an angle in radians."""
    return ir.sin(x)


@FUNCTIONS.define("arcsin", "asin")
def arcsin(x: Expr) -> Expr:
    """The inverse sine."""
    return ir.asin(x)


@FUNCTIONS.define("sinh")
def sinh(x: Expr) -> Expr:
    """The hyperbolic sine."""
    return ir.sinh(x)


@FUNCTIONS.define("arcsinh", "asinh")
def arcsinh(x: Expr) -> Expr:
    """The inverse hyperbolic sine."""
    return ir.asinh(x)


@FUNCTIONS.define("cos")
def cos(x: Expr) -> Expr:
    """The cosine of an angle in radians."""
    return ir.cos(x)


@FUNCTIONS.define("arccos", "acos")
def arccos(x: Expr) -> Expr:
    """The inverse cosine."""
    return ir.acos(x)


@FUNCTIONS.define("cosh")
def cosh(x: Expr) -> Expr:
    """The hyperbolic cosine."""
    return ir.cosh(x)


@FUNCTIONS.define("arccosh", "acosh")
def arccosh(x: Expr) -> Expr:
    """The inverse hyperbolic cosine."""
    return ir.acosh(x)


@FUNCTIONS.define("tan")
def tan(x: Expr) -> Expr:
    """The tangent of an angle in radians."""
    return ir.tan(x)


@FUNCTIONS.define("arctan", "atan")
def arctan(x: Expr) -> Expr:
    """The inverse tangent."""
    return ir.atan(x)


@FUNCTIONS.define("tanh")
def tanh(x: Expr) -> Expr:
    """The hyperbolic tangent."""
    return ir.tanh(x)


@FUNCTIONS.define("arctanh", "atanh")
def arctanh(x: Expr) -> Expr:
    """The inverse hyperbolic tangent."""
    return ir.atanh(x)


@FUNCTIONS.define("dround")
def round_to_digits(x: Expr, digits: Expr) -> Expr:
    """x rounded to a number of decimal places. Halves go to the even neighbour."""
    scale = 10 ** floor(digits + 0.5)
    scaled = x * scale
    above = floor(scaled + 0.5)
    return where(equal(above - scaled, 0.5), 2 * floor(above / 2), above) / scale
