"""The built-in functions and distributions that a Stan program may call."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from lacewing.distributions.base import Distribution
from lacewing.ir.expr import Axis
from lacewing.ir.tensor import Tensor
from lacewing.stan.types import Type, matches

_Build = TypeVar("_Build", bound=Callable[..., Any])
Signature = str | Callable[..., Type | None]


class SizeError(Exception):
    """Sizes that do not fit together. The caller adds the place; give a whole sentence."""


def result_type(signature: Signature, given: Sequence[Type]) -> Type | None:
    """A signature is like "vector reals int -> real", or a function of the arguments' types."""
    if not isinstance(signature, str):
        try:
            inspect.signature(signature).bind(*given)
        except TypeError:
            return None
        return signature(*given)
    patterns, result = signature.split("->")
    fits = len(patterns.split()) == len(given) and all(map(matches, patterns.split(), given))
    return Type.parse(result) if fits else None


@dataclass(frozen=True, eq=False)
class Builtin:
    """One meaning of a name. The annotations of `build` say how each argument arrives.

    A function of expressions takes:
      `Expr`    a single number. If containers are given for these, and every argument is one of
                these, it applies element by element.
      `Tensor`  any value, with an axis for each dimension, however short.
      `int`     a size, which must be known before sampling.
      `Random`  as its first parameter only: a stream, which is not among the call's arguments.
    It returns an `Expr`, a `Tensor`, or a tuple of tensors. Integers are held as reals.

    A rearrangement moves, repeats or counts elements and never looks at their values, which may
    stand for unknowns. It takes NumPy arrays of reals, `float` and `int`, and returns the same.
    """

    name: str
    signatures: tuple[Signature, ...]
    build: Callable[..., Any]
    rearranges: bool

    @functools.cached_property
    def annotations(self) -> list[Any]:
        parameters = inspect.signature(self.build, eval_str=True).parameters
        return [parameter.annotation for parameter in parameters.values()]


@dataclass(frozen=True)
class Rows:
    """What one vectorised `~` stands for: along `axes`, each value has its distribution."""

    axes: tuple[Axis, ...]
    value: Tensor
    distribution: Distribution
    outcome: Tensor | None = None  # the elements of the data that each row is about, if traced


@dataclass(frozen=True, eq=False)
class Density:
    """A name after `~`. Signatures and `rows` take the value first, then the parameters."""

    name: str
    signatures: tuple[Signature, ...]
    rows: Callable[..., Rows]
    arguments: tuple[str, ...]  # their names


FUNCTIONS: dict[str, list[Builtin]] = {}  # the first whose signature fits is used
DENSITIES: dict[str, list[Density]] = {}


def function(
    names: str, *signatures: Signature, rearranges: bool = False
) -> Callable[[_Build], _Build]:
    """Register under each of the names, which spaces separate."""

    def register(build: _Build) -> _Build:
        for name in names.split():
            FUNCTIONS.setdefault(name, []).append(Builtin(name, signatures, build, rearranges))
        return build

    return register
