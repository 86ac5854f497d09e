"""Random variates as pure functions of a key, so that no draw depends on the order of work."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NoReturn

from lacewing.ir.expr import Expr, Function, Operand, apply, lift, real
from lacewing.ir.ops import Op

_GOLDEN = 0x9E3779B97F4A7C15 - 2**64
_EXPONENT_OF_ONE = 0x3FF << 52


def _native_only(*_: object) -> NoReturn:
    raise TypeError("variates come from NumPy's C distributions, in native code only")


# Each takes the bits of a key, then the parameters of NumPy's distribution of that name.
VARIATES = {
    name: Function(f"variate_{name}", _native_only)
    for name in ("standard_normal", "standard_gamma", "poisson", "binomial")
}


def _shifted(x: Expr, by: int) -> Expr:
    return apply(Op.SHIFT_RIGHT, x, lift(by))


def mix(x: Expr) -> Expr:
    """The finaliser of SplitMix64 (Steele, Lea and Flood 2014)."""
    x = apply(Op.XOR, x, _shifted(x, 30)) * (0xBF58476D1CE4E5B9 - 2**64)
    x = apply(Op.XOR, x, _shifted(x, 27)) * (0x94D049BB133111EB - 2**64)
    return apply(Op.XOR, x, _shifted(x, 31))


@dataclass
class Random:
    """A stream for one row. Each call gives a variate independent of the earlier ones."""

    key: Expr
    used: int = 0

    def at(self, index: Operand) -> Random:
        """Independent streams, one for each value of an integer, for the elements of an array."""
        return Random(self._next() + lift(index) * _GOLDEN)

    def uniform(self) -> Expr:
        """Strictly between 0 and 1."""
        between_one_and_two = apply(Op.FROM_BITS, _shifted(self._next(), 12) | _EXPONENT_OF_ONE)
        return between_one_and_two - (1 - 2**-53)

    def normal(self) -> Expr:
        return self._variate("standard_normal")

    def gamma(self, shape: Operand) -> Expr:
        """With rate 1."""
        return self._variate("standard_gamma", shape)

    def poisson(self, mean: Operand) -> Expr:
        return self._variate("poisson", mean)

    def binomial(self, probability: Operand, trials: Operand) -> Expr:
        return self._variate("binomial", probability, trials)

    def _next(self) -> Expr:
        self.used += 1
        return mix(self.key + lift(self.used) * 0x2545F4914F6CDD1)

    def _variate(self, name: str, *parameters: Operand) -> Expr:
        return VARIATES[name](apply(Op.FROM_BITS, self._next()), *map(real, parameters))
