"""The operations of the IR, and what each elementwise one means in NumPy."""

from __future__ import annotations

import math
from collections.abc import Callable
from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[Any]


class Type(Enum):
    REAL = np.float64
    INT = np.int64
    BOOL = np.bool_


class Op(Enum):
    # Leaves.
    CONSTANT = auto()
    TABLE = auto()  # data that vary along axes
    COUNTER = auto()  # the run-time value of a loop's counter
    TRIAL = auto()  # the value that a SEARCH is trying
    LOAD = auto()

    # Forms over whole arrays. Each binds an axis; `ir.loops` turns them into loops.
    REDUCE = auto()
    PICK = auto()  # the body at one position of the axis
    GATHER = auto()  # a PICK at positions that are data, kept so that the body is computed once
    SEARCH = auto()  # the least value between two bounds at which a condition holds
    MATRIX = auto()  # a routine applied to a vector or matrix; only ELEMENT can read it
    ELEMENT = auto()

    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    TIMES = auto()  # multiplication in which zero beats infinity and NaN
    DIVIDE = auto()
    NEGATE = auto()
    POWER = auto()
    ABS = auto()
    SQRT = auto()
    EXP = auto()
    EXPM1 = auto()
    LOG = auto()
    LOG1P = auto()
    LOGISTIC = auto()
    SOFTPLUS = auto()
    LGAMMA = auto()  # of non-negative numbers; NaN below zero
    DIGAMMA = auto()
    FLOOR = auto()
    MAXIMUM = auto()
    MINIMUM = auto()
    CALL = auto()

    LESS = auto()
    AT_MOST = auto()
    EQUAL = auto()
    AND = auto()
    OR = auto()
    NOT = auto()
    WHERE = auto()
    GUARD = auto()  # a log density where a condition holds, and minus infinity elsewhere
    FIXED = auto()  # its argument, with no gradient

    TO_REAL = auto()
    TO_INT = auto()
    SUBSCRIPT = auto()  # a 1-based real, checked against a size, as a 0-based integer

    # For random streams and for the elementary functions of native code.
    BITS = auto()
    FROM_BITS = auto()
    SHIFT_LEFT = auto()
    SHIFT_RIGHT = auto()  # fills with zeros
    XOR = auto()
    FUSED = auto()  # a * b + c

    __hash__ = object.__hash__  # Enum's own hash runs Python code, and nodes hash ops often


def _lgamma(x: Values) -> Values:
    def one(value: float) -> float:
        if not value >= 0:
            return math.nan
        return math.lgamma(value) if 0 < value < 1e305 else math.inf

    # Counts repeat, so this beats the cost of importing SciPy.
    distinct, position = np.unique(x, return_inverse=True)
    return np.array([one(value) for value in distinct.tolist()])[position].reshape(np.shape(x))


def _digamma(x: Values) -> Values:
    from scipy.special import digamma

    return np.where(x < 0, np.nan, digamma(x))


def _logistic(x: Values) -> Values:
    small = np.exp(-np.abs(x))
    return np.asarray(np.where(x > 0, 1, small) / (1 + small))


NUMPY: dict[Op, Callable[..., Any]] = {
    Op.ADD: np.add,
    Op.SUBTRACT: np.subtract,
    Op.MULTIPLY: np.multiply,
    Op.TIMES: lambda a, b: np.where((a == 0) | (b == 0), 0, a * b),
    Op.DIVIDE: np.divide,
    Op.NEGATE: np.negative,
    Op.POWER: np.power,
    Op.ABS: np.abs,
    Op.SQRT: np.sqrt,
    Op.EXP: np.exp,
    Op.EXPM1: np.expm1,
    Op.LOG: np.log,
    Op.LOG1P: np.log1p,
    Op.LOGISTIC: _logistic,
    Op.SOFTPLUS: lambda x: np.logaddexp(0, x),
    Op.LGAMMA: _lgamma,
    Op.DIGAMMA: _digamma,
    Op.FLOOR: np.floor,
    Op.MAXIMUM: np.maximum,
    Op.MINIMUM: np.minimum,
    Op.LESS: np.less,
    Op.AT_MOST: np.less_equal,
    Op.EQUAL: np.equal,
    Op.AND: np.bitwise_and,
    Op.OR: np.bitwise_or,
    Op.NOT: np.logical_not,
    Op.WHERE: np.where,
    Op.GUARD: lambda condition, value: np.where(condition, value, -np.inf),
    Op.FIXED: lambda x: x,
    Op.TO_REAL: lambda x: x.astype(np.float64),
    Op.TO_INT: lambda x: x.astype(np.int64),
    Op.BITS: lambda x: x.view(np.int64),
    Op.FROM_BITS: lambda x: x.view(np.float64),
    Op.SHIFT_LEFT: np.left_shift,
    Op.SHIFT_RIGHT: lambda x, by: (x.view(np.uint64) >> by.view(np.uint64)).view(np.int64),
    Op.XOR: np.bitwise_xor,
    Op.FUSED: lambda a, b, c: a * b + c,
}

# Where one of these takes a continuous unknown, the density may jump.
DISCONTINUOUS = frozenset({Op.FLOOR, Op.LESS, Op.AT_MOST, Op.EQUAL, Op.TO_INT, Op.SUBSCRIPT})
