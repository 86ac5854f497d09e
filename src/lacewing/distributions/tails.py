"""Tail probabilities at any real number, where a family's own methods assume its support."""

import numpy as np

from lacewing.distributions.base import Scalar
from lacewing.ir.expr import Expr
from lacewing.ir.functions import exp, expm1, floor, log, log1p, where
from lacewing.ir.special import LOG_2


def log_complement(log_p: Expr) -> Expr:
    """log(1 - p). Unlike log1m_exp, it keeps its relative accuracy when p is tiny."""
    return where(log_p < -LOG_2, log1p(-exp(log_p)), log(-expm1(log_p)))


def log_tail(family: Scalar, x: Expr, upper_tail: bool = False) -> Expr:
    """log P(X <= x), or log P(X > x)."""
    support = family.support
    lower = -np.inf if support.lower is None else support.lower
    upper = np.inf if support.upper is None else support.upper
    if family.discrete:
        x = floor(x)
    before, after = (x < lower if family.discrete else x <= lower), x >= upper
    if support.lower is None and not x.is_data:
        before = before & False
    if support.upper is None and not x.is_data:
        after = after & False
    at_start, at_end = (0.0, -np.inf) if upper_tail else (-np.inf, 0.0)
    if (before | after).is_constant(True):
        return where(before, at_start, at_end)
    inside = family.log_ccdf(x) if upper_tail else family.log_cdf(x)
    return where(before, at_start, where(after, at_end, inside))
