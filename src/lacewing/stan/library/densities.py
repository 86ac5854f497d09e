"""Turns a family into what Stan offers under its name: `~`, and `_lpdf`, `_rng` and their kin."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lacewing.distributions.base import Distribution, Scalar, Vector
from lacewing.distributions.location_scale import Normal
from lacewing.distributions.tails import log_tail
from lacewing.ir.expr import Axis, Expr, real
from lacewing.ir.functions import exp, fixed, where
from lacewing.ir.random import Random
from lacewing.ir.tensor import Tensor
from lacewing.stan.registry import DENSITIES, Density, Rows, SizeError, function
from lacewing.stan.types import PSEUDOTYPES, Type, matches

Build = Callable[..., Distribution]


class _Argument(NamedTuple):
    name: str
    pattern: str
    rank: int  # of what one row takes. An argument with one more dimension is vectorised.


@functools.cache
def _argument(text: str) -> _Argument:
    """From `name`, `name:pattern` or `name:pattern:rank`. The rank defaults to the least."""
    name, pattern, *rank = text.split(":") if ":" in text else (text, "reals")
    types = [t for p in pattern.split("|") for t in PSEUDOTYPES.get(p) or [Type.parse(p)]]
    return _Argument(name, pattern, int(rank[0]) if rank else min(t.rank for t in types))


def describe(shape: Sequence[int]) -> str:
    return f"is {shape[0]} by {shape[1]}" if len(shape) == 2 else f"has size {shape[0]}"


def _in_rows(
    name: str, arguments: Sequence[_Argument], given: Sequence[Tensor]
) -> tuple[tuple[Axis, ...], list[Any]]:
    """The axis that vectorised arguments share, if any, and each argument's part in one row."""
    pairs = list(zip(arguments, given, strict=True))
    long = [(argument.name, x.shape) for argument, x in pairs if len(x.shape) > argument.rank]
    for other, shape in long[1:]:
        if shape[0] != long[0][1][0]:
            raise SizeError(
                f"The arguments of {name} must agree in size, but {long[0][0]} "
                f"{describe(long[0][1])} and {other} {describe(shape)}."
            )
    axes = (Axis(long[0][1][0]),) if long else ()

    def part(x: Tensor, rank: int) -> Expr | Tensor:
        own = tuple(Axis(size) for size in x.shape[len(x.shape) - rank :])
        along = axes + own if len(x.shape) > rank else own
        body = real(x[tuple(axis.index for axis in along)] if x.size else 0)
        return Tensor(own, body) if rank else body

    return axes, [part(x, argument.rank) for argument, x in pairs]


def _taking(build: Callable[..., Any], *annotations: type) -> Callable[..., Any]:
    build.__signature__ = _signature(annotations)  # type: ignore[attr-defined]
    return build


@functools.cache
def _signature(annotations: tuple[type, ...]) -> inspect.Signature:
    kind = inspect.Parameter.POSITIONAL_ONLY
    return inspect.Signature(
        [inspect.Parameter(f"x{k}", kind, annotation=each) for k, each in enumerate(annotations)]
    )


def _log_density(rows: Rows) -> Expr:
    family = rows.distribution
    if isinstance(family, Vector):
        return family.checked_log_density(rows.value)
    assert isinstance(family, Scalar)
    return family.checked_log_density(rows.value.body)


def _log_tail(rows: Rows, upper_tail: bool = False) -> Expr:
    assert isinstance(rows.distribution, Scalar)
    return if_valid(rows.distribution, log_tail(rows.distribution, rows.value.body, upper_tail))


def if_valid(family: Distribution, value: Expr) -> Expr:
    return where(family.map(fixed).valid(), value, np.nan)


def density(name: str, spec: str, build: Build, tails: bool = False) -> None:
    """`spec` lists the arguments, and `build` takes them all. The value comes first in each."""
    arguments = [_argument(text) for text in spec.split()]
    signature = f"{' '.join(argument.pattern for argument in arguments)} -> real"

    def rows(*given: Tensor) -> Rows:
        axes, parts = _in_rows(name, arguments, given)
        if not given[0].size or not all(axis.size for axis in axes):
            return Rows((Axis(0),), Tensor((), real(0)), Normal(real(0), real(1)))
        value, family = parts[0], build(*parts)
        if isinstance(family, Vector) and value.shape != family.shape:
            raise SizeError(
                f"With these parameters, a value of {name} {describe(family.shape)}, "
                f"but this one {describe(value.shape)}."
            )
        return Rows(axes, value if isinstance(value, Tensor) else Tensor((), value), family)

    def define(suffixes: str, term: Callable[[Rows], Expr], logged: bool = True) -> None:
        def call(*given: Tensor) -> Expr:
            found = rows(*given)
            result = Tensor(found.axes, term(found)).sum()
            return result if logged else exp(result)

        names = " ".join(f"{name}_{suffix}" for suffix in suffixes.split())
        function(names, signature)(_taking(call, *[Tensor] * len(arguments)))

    roles = tuple(argument.name for argument in arguments)
    DENSITIES.setdefault(name, []).append(Density(name, (signature,), rows, roles))
    discrete = arguments[0].pattern.startswith("int")
    define("lpmf lupmf log" if discrete else "lpdf lupdf log", _log_density)
    if tails:
        define("cdf", _log_tail, logged=False)
        define("lcdf cdf_log", _log_tail)
        define("lccdf ccdf_log", functools.partial(_log_tail, upper_tail=True))


def draw(family: Distribution, random: Random) -> Tensor:
    """NaN where the parameters are invalid."""
    assert isinstance(family, Scalar | Vector)
    drawn = family.draw(random)
    value = drawn if isinstance(drawn, Tensor) else Tensor((), drawn)
    return value.map(lambda x: if_valid(family, x))


def generator(name: str, spec: str, build: Build, result: str) -> None:
    """Define `name_rng`. One draw is of type `result`; vectorised arguments give an array."""
    arguments, single = [_argument(text) for text in spec.split()], Type.parse(result)

    def signature(*given: Type) -> Type | None:
        patterns = [argument.pattern for argument in arguments]
        if len(given) != len(patterns) or not all(map(matches, patterns, given)):
            return None
        long = any(t.rank > argument.rank for t, argument in zip(given, arguments, strict=True))
        return single.array() if long else single

    def call(random: Random, *given: Tensor) -> Expr | Tensor:
        axes, parts = _in_rows(name, arguments, given)
        shapes = [part.shape for part in parts if isinstance(part, Tensor)]
        if axes and not axes[0].size:
            return Tensor(axes + tuple(map(Axis, shapes[0] if single.rank else ())), real(0))
        if single.rank and not all(map(all, shapes)):
            raise SizeError(f"The arguments of {name}_rng must not be empty.")
        value = draw(build(*parts), random.at(axes[0].index) if axes else random)
        return Tensor(axes + value.axes, value.body) if axes or value.axes else value.body

    function(f"{name}_rng", signature)(_taking(call, Random, *[Tensor] * len(arguments)))


def family(name: str, spec: str, build: Build, tails: bool = False) -> None:
    """A density and a generator, where `build` takes the parameters alone."""
    value, _, parameters = spec.partition(" ")
    density(name, spec, lambda _, *parts: build(*parts), tails)
    pattern = _argument(value).pattern
    generator(name, parameters, build, pattern.removesuffix("s"))
