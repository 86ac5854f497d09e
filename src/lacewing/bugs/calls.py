"""Finds what a name means in a call, and fits the arguments to it."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Sequence
from typing import Any

from lacewing.bugs import distribution_functions
from lacewing.bugs.registry import DISTRIBUTIONS, FUNCTIONS, ArgumentError, Entry, Registry
from lacewing.bugs.syntax import Call, Dialect
from lacewing.errors import ModelError, Span, did_you_mean
from lacewing.ir.expr import Expr, real
from lacewing.ir.tensor import Tensor

_LIBRARY = (
    "functions",
    "array_functions",
    "scalar_distributions",
    "vector_distributions",
)
for _module in _LIBRARY:
    importlib.import_module(f"lacewing.bugs.{_module}")
distribution_functions.register()

_NOT_YET = {
    "ode": "differential equations",
    "ode.solution": "differential equations",
    "ode.block": "differential equations",
    "integral": "functionals",
    "solution": "functionals",
    "dmstate": "the msm module's multi-state likelihood",
    "dsample": "sampling without replacement",
}


class DialectNeeded(ModelError):  # noqa: N818 (it is a ModelError)
    """The text means one thing in BUGS and another in JAGS, and nothing says which this is."""

    def __init__(self, where: Span, difference: str) -> None:
        super().__init__(
            where,
            f"{difference}, and neither the program nor its data show which this is.",
            'Say which with --dialect bugs or --dialect jags (in Python, dialect="jags").',
        )


def meanings(registry: Registry, call: Call, dialect: Dialect | None) -> list[Entry]:
    """One entry, or one for each dialect if they differ and the dialect is not known."""
    name, given = call.function, len(call.arguments)
    kind = "distribution" if registry is DISTRIBUTIONS else "function"
    if name not in registry:
        if name in _NOT_YET:
            raise ModelError(call.span, f"{name} ({_NOT_YET[name]}) is not supported yet.")
        advice = did_you_mean(name, registry)
        if registry is DISTRIBUTIONS and name in FUNCTIONS:
            advice = f"{name} is a function, so use <- in place of ~."
        raise ModelError(call.span, f"there is no {kind} called {name}.", advice)
    entries = [entry for entry in registry[name] if entry.accepts(given)]
    if not entries:
        forms = [f"{name}({', '.join(p.name for p in e.parameters)})" for e in registry[name]]
        advice = "To give a node this distribution, use ~ in place of <-."
        raise ModelError(
            call.span,
            f"{name} is given {given} argument{'s' * (given != 1)}, "
            f"but the {kind} is written {' or '.join(dict.fromkeys(forms))}.",
            advice if registry is FUNCTIONS and name in DISTRIBUTIONS else "",
        )
    return [entry for entry in entries if entry.dialect in (dialect, None)] or entries


def parameter_for(entry: Entry, position: int) -> inspect.Parameter:
    return entry.parameters[min(position, len(entry.parameters) - 1)]


def describe_shape(shape: Sequence[int]) -> str:
    if len(shape) < 2:
        return f"a vector of {shape[0]}" if shape else "a single number"
    return f"a {' x '.join(map(str, shape))} array"


def without_unit_axes(array: Tensor) -> Tensor:
    axes = tuple(axis for axis in array.axes if axis.size != 1)
    return Tensor(axes, real(array.body), array.length)


def invoke(entry: Entry, call: Call, arguments: Sequence[Tensor], elementwise: bool) -> Any:
    """With `elementwise`, arrays given in place of single numbers give an array of results."""
    single = [parameter_for(entry, k).annotation is not Tensor for k in range(len(arguments))]
    spread = [k for k, argument in enumerate(arguments) if single[k] and argument.axes]
    if spread and not (elementwise and all(single)):
        written, role = call.arguments[spread[0]], parameter_for(entry, spread[0]).name
        raise ModelError(
            written.span,
            f"{written.span.text} is {describe_shape(arguments[spread[0]].shape)}, "
            f"but the {role.replace('_', ' ')} of {call.function} must be a single number.",
            "Is a subscript missing?",
        )
    template = _common_shape(call, [arguments[k] for k in spread]) if spread else None
    values: list[Expr | Tensor] = [
        argument.body if is_single else argument
        for argument, is_single in zip(arguments, single, strict=True)
    ]
    for k in spread if template else ():
        values[k] = arguments[k][tuple(axis.index for axis in template.axes)]  # type: ignore[union-attr]
    try:
        result = entry.build(*values)
    except ArgumentError as error:
        raise ModelError(call.span, str(error)) from None
    return result if template is None else Tensor(template.axes, real(result), template.length)


def _common_shape(call: Call, arrays: list[Tensor]) -> Tensor:
    first = arrays[0]
    for other in arrays[1:]:
        if (
            first.length is None or other.length is not first.length
        ) and other.shape != first.shape:
            raise ModelError(
                call.span,
                f"{call.function} is given {describe_shape(first.shape)} "
                f"and {describe_shape(other.shape)}.",
                "Arrays that are combined element by element must have the same shape.",
            )
    return first
