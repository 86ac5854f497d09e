"""Branch-free elementary functions, written in the IR so that they vectorise and share work.

exp, expm1, log and log1p are within a few ulp, and right at zero, infinity and NaN. lgamma and
digamma are within about 1e-14 of the larger of 1 and their value.
"""

import math
from collections.abc import Callable, Sequence

from lacewing.ir.expr import Expr, Operand, apply, lift, real
from lacewing.ir.functions import equal, exp, log, log1p, sqrt, where
from lacewing.ir.ops import Op

_LN2_HIGH = float.fromhex("0x1.62e42fee00000p-1")  # its product with an exponent is exact
_LN2_LOW = float.fromhex("0x1.a39ef35793c76p-33")
_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest integer in the low bits
_EXP_SERIES = [1 / math.factorial(k) for k in range(2, 14)]
_ATANH_SERIES = [2 / (2 * k + 1) for k in range(1, 11)]
_BERNOULLI = [1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510]
_SHIFT = 8  # the asymptotic series are exact to rounding from here up
_LARGEST_UNROLLED_POWER = 8


def _fused(a: Operand, b: Operand, c: Operand) -> Expr:
    return apply(Op.FUSED, real(a), real(b), real(c))


def _polynomial(x: Expr, coefficients: Sequence[Operand]) -> Expr:
    """Estrin's scheme, whose short dependency chains suit short loops."""
    terms = list(coefficients)
    while len(terms) > 1:
        pairs = [_fused(high, x, low) for low, high in zip(terms[::2], terms[1::2], strict=False)]
        terms, x = [*pairs, *terms[2 * len(pairs) :]], x * x
    return real(terms[0])


def _bits(x: Operand) -> Expr:
    return apply(Op.BITS, real(x))


def _two_to(rounded: Expr) -> Expr:
    """2^n, from n + _ROUNDER."""
    return apply(Op.FROM_BITS, apply(Op.SHIFT_LEFT, _bits(rounded) + 1023, lift(52)))


def _reduced(x: Expr) -> tuple[Expr, Expr]:
    """n + _ROUNDER and expm1(r), where x = n log 2 + r."""
    x = where(x < -746, -746.0, x)
    x = where(x > 710, 710.0, x)
    rounded = _fused(x, 1 / math.log(2), _ROUNDER)
    n = rounded - _ROUNDER
    r = _fused(n, -_LN2_LOW, _fused(n, -_LN2_HIGH, x))
    return rounded, _fused(r * r, _polynomial(r, _EXP_SERIES), r)


def _exp(x: Expr) -> Expr:
    rounded, rest = _reduced(x)
    half = _fused(rounded - _ROUNDER, 0.5, _ROUNDER)  # two factors reach the subnormal numbers
    first = _two_to(half)
    return _fused(rest, first, first) * _two_to(rounded - half + _ROUNDER)


def _expm1(x: Expr) -> Expr:
    rounded, rest = _reduced(x)
    scale = _two_to(rounded)
    return where(abs(x) > 40, exp(x) - 1, _fused(rest, scale, scale - 1))


def _twice_atanh(s: Expr) -> Expr:
    """For |s| up to 0.172."""
    return _fused(s * (s * s), _polynomial(s * s, _ATANH_SERIES), s + s)


def _log(x: Expr) -> Expr:
    subnormal = x < 2.0**-1022
    offset = _bits(1.0) - _bits(math.sqrt(0.5))
    moved = _bits(where(subnormal, x * 2.0**54, x)) + offset
    biased = apply(Op.SHIFT_RIGHT, moved, lift(52)) | _bits(2.0**52)
    n = apply(Op.FROM_BITS, biased) - where(subnormal, 2.0**52 + 1023 + 54, 2.0**52 + 1023)
    mantissa = apply(Op.FROM_BITS, (moved & (2**52 - 1)) + _bits(math.sqrt(0.5)))
    result = _fused(n, math.log(2), _twice_atanh((mantissa - 1) / (mantissa + 1)))
    return where(x > 0, where(x < math.inf, result, x), where(equal(x, 0), -math.inf, math.nan))


def _log1p(x: Expr) -> Expr:
    rounded = 1 + x
    lost = (x - (rounded - 1)) / rounded
    return log(rounded) + where(abs(lost) < 1, lost, 0.0)


def _log1p_of_fraction(x: Expr) -> Expr:
    """For x from 0 to 1."""
    high = x > math.sqrt(2) - 1
    s = where(high, x - 1, x) / (x + where(high, 3.0, 2.0))
    return _twice_atanh(s) + where(high, math.log(2), 0.0)


def _softplus(x: Expr, log1p: Callable[[Expr], Expr]) -> Expr:
    if x.op is Op.NEGATE:  # so that softplus(x) and softplus(-x) share everything but this
        return where(x.args[0] < 0, x, 0.0) + log1p(exp(-abs(x)))
    return where(x > 0, x, 0.0) + log1p(exp(-abs(x)))


def _logistic(x: Expr) -> Expr:
    small = exp(-abs(x))
    large = 1 / (1 + small)
    return where(x > 0, large, small * large)


def _rising(x: Expr) -> tuple[Expr, Expr, Expr]:
    """x moved up by _SHIFT if it is small, the product of the steps, and its derivative."""
    small = x < _SHIFT
    u = x * (x + 7)  # pairs of factors from the two ends: u, u + 6, u + 10, u + 12
    left, right = u * (u + 12), (u + 6) * (u + 10)
    slope = ((2 * u + 12) * right + left * (2 * u + 16)) * (2 * x + 7)
    return where(small, x + _SHIFT, x), where(small, left * right, 1.0), where(small, slope, 0.0)


def _lgamma(x: Expr) -> Expr:
    z, product, _ = _rising(x)
    terms = [b / (2 * k * (2 * k - 1)) for k, b in enumerate(_BERNOULLI, 1)]
    series = _polynomial((1 / z) * (1 / z), terms) * (1 / z)
    stirling = (z - 0.5) * (log(z) - 1) + (series + 0.5 * math.log(2 * math.pi) - 0.5)
    return where(x < 0, math.nan, stirling - log(product))


def _digamma(x: Expr) -> Expr:
    z, product, slope = _rising(x)
    inverse_square = (1 / z) * (1 / z)
    series = _polynomial(inverse_square, [b / (2 * k) for k, b in enumerate(_BERNOULLI, 1)])
    return where(
        x < 0, math.nan, log(z) - 0.5 * (1 / z) - inverse_square * series - slope / product
    )


def _power(base: Expr, exponent: Expr) -> Expr | None:
    if exponent.op is not Op.CONSTANT:
        return None
    power = float(exponent.payload)
    if not abs(power) <= _LARGEST_UNROLLED_POWER or (2 * power) % 1:
        return None
    if power < 0:
        return 1 / base**-power
    if power % 1:
        return sqrt(base) * base ** (power - 0.5)
    if power == 0:
        return real(1)
    half = base ** (power // 2)
    return half * half * base if power % 2 else half * half


_ALWAYS: dict[Op, Callable[..., Expr | None]] = {
    Op.SOFTPLUS: lambda x: _softplus(x, log1p),
    Op.LOGISTIC: _logistic,
    Op.LGAMMA: _lgamma,
    Op.DIGAMMA: _digamma,
    Op.POWER: _power,
}
_IN_LANES = _ALWAYS | {
    Op.SOFTPLUS: lambda x: _softplus(x, _log1p_of_fraction),
    Op.EXP: _exp,
    Op.EXPM1: _expm1,
    Op.LOG: _log,
    Op.LOG1P: _log1p,
}


def expansion(expr: Expr, inline: bool) -> Expr | None:
    """The same value in simpler operations. Unless `inline`, exp and log are left to libm."""
    rule = (_IN_LANES if inline else _ALWAYS).get(expr.op)
    return None if rule is None else rule(*expr.args)
