"""Tail probabilities at any real number, where a family's own methods assume its support.

A comparison of `fixed` values only chooses between forms that agree where they meet: no jump.
"""

import numpy as np

from lacewing.distributions.base import Scalar
from lacewing.ir.expr import Expr, lift
from lacewing.ir.functions import exp, expm1, fixed, floor, log, log1p, where
from lacewing.ir.special import LOG_2


def log_complement(log_p: Expr) -> Expr:
    """log(1 - p). Unlike log1m_exp, it keeps its relative accuracy when p is tiny."""
    return where(fixed(log_p) < -LOG_2, log1p(-exp(log_p)), log(-expm1(log_p)))


def log_tail(family: Scalar, x: Expr, upper_tail: bool = False, finite: bool = False) -> Expr:
    """log P(X <= x), or log P(X > x). `finite` promises that x is, unless it is data."""
    lower, upper = family.support.lower, family.support.upper
    if family.discrete:
        x = floor(x)
    point = fixed(x)
    before = after = lift(False)
    if x.is_data or not finite:
        before, after = point <= -np.inf, point >= np.inf
    if lower is not None:
        before = point < fixed(lower) if family.discrete else point <= fixed(lower)
    if upper is not None:
        after = point >= fixed(upper)
    at_start, at_end = (0.0, -np.inf) if upper_tail else (-np.inf, 0.0)
    if (before | after).is_constant(True):
        return where(before, at_start, at_end)
    inside = family.log_ccdf(x) if upper_tail else family.log_cdf(x)
    return where(before, at_start, where(after, at_end, inside))
