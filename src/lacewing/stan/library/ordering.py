"""Sorting, ranks and quantiles."""

import math

from lacewing.ir import linalg
from lacewing.ir.expr import Expr, real
from lacewing.ir.forms import Subscript, subscript
from lacewing.ir.functions import floor, minimum, where
from lacewing.ir.tensor import Tensor
from lacewing.stan.library.signatures import SEQUENCE, each
from lacewing.stan.library.sizes import position
from lacewing.stan.registry import SizeError, function

_SORTED = each("T -> T", f"int[]|{SEQUENCE}")


@function("sort_asc", *_SORTED)
def sort_asc(x: Tensor) -> Tensor:
    return linalg.sort(x)


@function("sort_desc", *_SORTED)
def sort_desc(x: Tensor) -> Tensor:
    return linalg.sort(x.map(Expr.__neg__)).map(Expr.__neg__)


@function("sort_indices_asc", f"{SEQUENCE} -> int[]")
def sort_indices_asc(x: Tensor) -> Tensor:
    return linalg.order(x)


@function("sort_indices_desc", f"{SEQUENCE} -> int[]")
def sort_indices_desc(x: Tensor) -> Tensor:
    return linalg.order(x.map(Expr.__neg__))


def _element(x: Tensor, at: Expr) -> Expr:
    return x[subscript(at, Subscript(None, x.size))]


@function("rank", f"{SEQUENCE} int -> int")
def rank(x: Tensor, at: Expr) -> Expr:
    """How many elements are less than the one at a position."""
    if at.is_data:
        for extreme in (at.payload.min(), at.payload.max()):
            position(int(extreme), x.size, "rank")
    chosen = _element(x, at)
    return Tensor.build(x.shape, lambda k: x[k] < chosen).sum()


@function("quantile", f"{SEQUENCE} real -> real", f"{SEQUENCE} {SEQUENCE} -> real[]")
def quantile(x: Tensor, shares: Tensor) -> Tensor:
    """Linear between neighbours, which is Hyndman and Fan's seventh definition."""
    if not x.size:
        raise SizeError("quantile needs at least one element, but it is given none.")
    ascending = linalg.sort(x)

    def at(*index: Expr) -> Expr:
        share = real(shares[index])
        valid = (share >= 0) & (share <= 1)
        place = 1 + (x.size - 1) * where(valid, share, 0.0)
        below, above = (_element(ascending, minimum(floor(place) + k, x.size)) for k in (0, 1))
        return where(valid, below + (place - floor(place)) * (above - below), math.nan)

    return Tensor.build(shares.shape, at)
