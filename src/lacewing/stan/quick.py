"""Plain Python for scalar arithmetic, which counters and subscripts need at every pass.

Each raises ArithmeticError or ValueError where the general way must take over.
"""

import math
import operator
from collections.abc import Callable

from lacewing.stan.values import Value

LARGEST_INTEGER = 2**53  # integers are held as reals, which are exact this far


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _exact(function: Callable[[int, int], int]) -> Callable[[int, int], int]:
    def checked(a: int, b: int) -> int:
        if -LARGEST_INTEGER < (result := function(a, b)) < LARGEST_INTEGER:
            return result
        raise OverflowError

    return checked


_Table = dict[tuple[str, int], Callable[..., Value]]

# By the type of the result. A real variable may hold a Python integer, which must not stay one.
QUICK: dict[str, _Table] = {
    "int": {
        ("+", 2): _exact(operator.add),
        ("-", 2): _exact(operator.sub),
        ("*", 2): _exact(operator.mul),
        ("/", 2): _quotient,
        ("%/%", 2): _quotient,
        ("%", 2): lambda a, b: a - b * _quotient(a, b),
        ("<", 2): lambda a, b: int(a < b),
        ("<=", 2): lambda a, b: int(a <= b),
        (">", 2): lambda a, b: int(a > b),
        (">=", 2): lambda a, b: int(a >= b),
        ("==", 2): lambda a, b: int(a == b),
        ("!=", 2): lambda a, b: int(a != b),
        ("!", 1): lambda a: int(not a),
        ("-", 1): operator.neg,
        ("abs", 1): abs,
        ("min", 2): min,
        ("max", 2): max,
        ("is_nan", 1): lambda a: int(math.isnan(a)),
        ("is_inf", 1): lambda a: int(math.isinf(a)),
    },
    "real": {
        ("+", 2): lambda a, b: float(a) + b,
        ("-", 2): lambda a, b: float(a) - b,
        ("*", 2): lambda a, b: float(a) * b,
        ("/", 2): operator.truediv,
        ("^", 2): math.pow,
        ("pow", 2): math.pow,
        ("-", 1): lambda a: -float(a),
        ("abs", 1): math.fabs,
        ("fabs", 1): math.fabs,
        ("fmin", 2): min,
        ("fmax", 2): max,
        ("square", 1): lambda a: float(a) * a,
        ("inv", 1): lambda a: 1 / a,
        ("inv_logit", 1): lambda a: 1 / (1 + math.exp(-a)),
        ("log1m", 1): lambda a: math.log1p(-a),
        ("floor", 1): lambda a: float(math.floor(a)),
        ("ceil", 1): lambda a: float(math.ceil(a)),
        ("pi", 0): lambda: math.pi,
        ("negative_infinity", 0): lambda: -math.inf,
        ("positive_infinity", 0): lambda: math.inf,
        **{
            (name, 1): getattr(math, name)
            for name in ("log", "log1p", "log10", "exp", "sqrt", "sin", "cos", "tanh", "lgamma")
        },
    },
}
