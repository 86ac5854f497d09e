"""The functions that go with each distribution: pnorm, logdensity.norm, cdf.norm and so on."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lacewing.bugs import reliability, scalar_distributions
from lacewing.bugs.array_arguments import describe
from lacewing.bugs.registry import DISTRIBUTIONS, FUNCTIONS, ArgumentError, Entry
from lacewing.distributions.base import Distribution, Scalar, Vector
from lacewing.distributions.tails import log_tail
from lacewing.ir.expr import Axis, Expr, real
from lacewing.ir.functions import exp, fixed, guard, is_whole, log, where
from lacewing.ir.tensor import Tensor

_OBSERVABLE_FUNCTIONS = {"dinterval", "dround", "dsum"}  # as functions, these give their value
_IMPROPER = {"dflat", "dloglik"}


def _valid(family: Distribution) -> Expr:
    return family.map(fixed).valid()


def _log_density(x: Any, family: Distribution) -> Expr:
    if isinstance(family, Vector):
        return family.checked_log_density(_fitted(x, family))
    assert isinstance(family, Scalar)
    if isinstance(x, Tensor):
        x = _fitted(x, family).body
    return guard(_valid(family) & family.support.contains(x), family.log_density(x))


def _fitted(x: Tensor, family: Distribution) -> Tensor:
    shape = family.shape if isinstance(family, Vector) else ()
    axes = [axis for axis in x.axes if axis.size != 1]
    if [size for size in x.shape if size != 1] != [size for size in shape if size != 1]:
        wanted = describe(Tensor.of(np.zeros(shape)))
        raise ArgumentError(f"The first argument must be {wanted}, but it is {describe(x)}.")
    return Tensor(tuple(Axis(1) if size == 1 else axes.pop(0) for size in shape), real(x.body))


def _log_density_of_whole(x: Any, family: Distribution) -> Expr:
    """JAGS, unlike BUGS, gives a fractional count no probability."""
    density = _log_density(x, family)
    return guard(is_whole(x), density) if family.discrete and isinstance(x, Expr) else density


def _tail(x: Expr, family: Scalar, upper_tail: bool = False) -> Expr:
    return where(_valid(family), exp(log_tail(family, x, upper_tail, finite=True)), np.nan)


def _hazard(x: Expr, family: Scalar) -> Expr:
    return exp(_log_density(x, family) - log_tail(family, x, upper_tail=True, finite=True))


def _quantile(p: Expr, family: Scalar) -> Expr:
    # Rounding must not carry a probability past the step of the CDF that it lies on.
    x = family.quantile(log(p) - 1e-14 if family.discrete else log(p))
    lower, upper, at = family.support.lower, family.support.upper, fixed(p)
    x = where(at > 0, x, -np.inf if lower is None else lower)
    x = where(at < 1, x, np.inf if upper is None else upper)
    return where(_valid(family) & (at >= 0) & (at <= 1), x, np.nan)


@dataclass(frozen=True)
class _Kind:
    prefix: str  # takes the place of the distribution's "d"
    meaning: str
    evaluate: Callable[[Any, Any], Expr]
    argument: str = "point"


_OF_ANY = (
    _Kind("logdensity.", "The log density", _log_density_of_whole),
    _Kind("pdf.", "The density", lambda x, family: exp(_log_density(x, family))),
    _Kind("dev.", "Minus twice the log density", lambda x, family: -2 * _log_density(x, family)),
)
_OF_SCALARS = (
    _Kind("d", "The density", lambda x, family: exp(_log_density_of_whole(x, family))),
    _Kind("p", "The distribution function", _tail),
    _Kind("cdf.", "The distribution function", _tail),
    _Kind("q", "The quantile function", _quantile, "level"),
)
_OF_LIFETIMES = (
    _Kind("rel.", "The survival function", lambda x, family: _tail(x, family, upper_tail=True)),
    _Kind("haz.", "The hazard", _hazard),
)


@functools.cache
def _signature(entry: Entry, argument: str, argument_type: type) -> inspect.Signature:
    first = inspect.Parameter(argument, inspect.Parameter.POSITIONAL_ONLY, annotation=argument_type)
    return inspect.Signature([first, *entry.parameters], return_annotation=Expr)


def _function(kind: _Kind, entry: Entry, argument_type: type) -> Callable[..., Expr]:
    def build(x: Any, *parameters: Any) -> Expr:
        return kind.evaluate(x, entry.build(*parameters))

    signature = _signature(entry, kind.argument, argument_type)
    build.__signature__ = signature  # type: ignore[attr-defined]
    build.__doc__ = f"{kind.meaning} of {entry.name} at a {kind.argument}."
    return build


def register() -> None:
    """Define the functions of every distribution so far, leaving any name that is taken."""
    taken = set(FUNCTIONS)
    for name, entries in DISTRIBUTIONS.items():
        for entry in entries if name.startswith("d") else ():
            module = entry.build.__module__
            scalar = module in (scalar_distributions.__name__, reliability.__name__)
            kinds: tuple[_Kind, ...] = _OF_ANY
            if scalar and name not in _OBSERVABLE_FUNCTIONS | _IMPROPER:
                kinds += _OF_SCALARS + (_OF_LIFETIMES if module == reliability.__name__ else ())
            for kind in kinds:
                if (function := kind.prefix + name[1:]) not in taken:
                    define = FUNCTIONS.define(function, dialect=entry.dialect)
                    define(_function(kind, entry, Expr if scalar else Tensor))
