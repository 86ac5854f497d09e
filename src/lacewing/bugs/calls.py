"""Finds what a name means in a call, and fits the arguments to it."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

from lacewing.bugs import array_functions, functions, scalar_distributions  # noqa: F401
from lacewing.bugs.registry import DISTRIBUTIONS, FUNCTIONS, ArgumentError, Entry, Registry
from lacewing.bugs.syntax import Call, Dialect
from lacewing.errors import ModelError, Span, did_you_mean
from lacewing.ir.expr import Expr, real
from lacewing.ir.tensor import Tensor

_NOT_YET = {
    "integral": "functionals",
    "solution": "functionals",
    "dmstate": "the msm module's multi-state likelihood",
    "replicate.prior": "a draw that resamples a node's parents",
    "prior.p.value": "a draw that resamples a node's parents",
}
# What people write out of habit from R, Stan and Python.
_FOREIGN = {
    "bernoulli": "dbern(p)",
    "binomial": "dbin(p, n)",
    "cauchy": "dt(location, precision, 1)",
    "dcauchy": "dt(location, precision, 1)",
    "dmultinom": "dmulti(p[], n)",
    "dmvnorm": "dmnorm(mean[], precision[,])",
    "dpoisson": "dpois(mean)",
    "exponential": "dexp(rate)",
    "normal": "dnorm(mean, precision)",
    "poisson": "dpois(mean)",
    "uniform": "dunif(lower, upper)",
    "expit": "ilogit(x)",
    "floor": "trunc(x) for a positive x",
    "inv.logit": "ilogit(x)",
    "inv_logit": "ilogit(x)",
    "invlogit": "ilogit(x)",
    "lgamma": "loggam(x)",
    "ln": "log(x)",
    "log10": "log(x) / log(10)",
    "solve": "inverse(x)",
    "var": "pow(sd(x), 2)",
}


def _unknown_call(registry: Registry, call: Call) -> ModelError:
    name = call.function
    if name in _NOT_YET:
        return ModelError(call.span, f"{name} ({_NOT_YET[name]}) is not supported yet.")
    advice = f"Use {_FOREIGN[name]}." if name in _FOREIGN else did_you_mean(name, registry)
    if registry is DISTRIBUTIONS and name in FUNCTIONS:
        advice = f"{name} is a function, so use <- in place of ~."
    elif registry is FUNCTIONS and (name in DISTRIBUTIONS or f"d{name[1:]}" in DISTRIBUTIONS):
        advice = f"To give a node this distribution, write x ~ d{name[1:]}(...)."
    elif registry is FUNCTIONS:
        advice = advice or f"If {name} is a variable, its subscripts take square brackets."
    kind = "distribution" if registry is DISTRIBUTIONS else "function"
    return ModelError(call.span, f"there is no {kind} called {name}.", advice)


def without_cdf(where: Span, needed_by: str, family: str) -> ModelError:
    return ModelError(
        where, f"{needed_by} needs the distribution function of {family}, which is not available."
    )


def meanings(registry: Registry, call: Call, dialect: Dialect | None) -> list[Entry]:
    """One entry, or one for each dialect if they differ and the dialect is not known."""
    name, given = call.function, len(call.arguments)
    kind = "distribution" if registry is DISTRIBUTIONS else "function"
    if not registry.meanings_of(name):
        raise _unknown_call(registry, call)
    entries = [entry for entry in registry[name] if entry.accepts(given)]
    if not entries:
        forms = [f"{name}({', '.join(p.name for p in e.parameters)})" for e in registry[name]]
        advice = "To give a node this distribution, use ~ in place of <-."
        raise ModelError(
            call.span,
            f"{name} is given {given} argument{'s' * (given != 1)}, "
            f"but the {kind} is written {' or '.join(dict.fromkeys(forms))}.",
            advice if registry is FUNCTIONS and DISTRIBUTIONS.meanings_of(name) else "",
        )
    return [entry for entry in entries if entry.dialect in (dialect, None)] or entries


def parameter_for(entry: Entry, position: int) -> inspect.Parameter:
    return entry.parameters[min(position, len(entry.parameters) - 1)]


def describe_shape(shape: Sequence[int]) -> str:
    if len(shape) < 2:
        return f"a vector of {shape[0]}" if shape else "a single number"
    return f"a {show_sizes(shape)} array"


def show_sizes(shape: Sequence[int]) -> str:
    return " x ".join(map(str, shape)) or "1"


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
    if template is not None:
        for k in spread:
            values[k] = arguments[k][tuple(axis.index for axis in template.axes)]
    try:
        result = entry.build(*values)
    except ArgumentError as error:
        raise ModelError(call.span, str(error)) from None
    except NotImplementedError:
        raise without_cdf(call.span, call.function, "its family") from None
    return result if template is None else Tensor(template.axes, real(result), template.length)


def _common_shape(call: Call, arrays: list[Tensor]) -> Tensor:
    first = arrays[0]
    for other in arrays[1:]:
        if (
            first.length is None or other.length is not first.length
        ) and other.shape != first.shape:
            raise ModelError(
                call.span,
                f"{call.span.text} combines {describe_shape(first.shape)} "
                f"with {describe_shape(other.shape)}.",
                "Arrays that are combined element by element must have the same shape.",
            )
    return first
