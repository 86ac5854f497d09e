"""`~` and `target +=`. Where it can, each keeps its distribution for the structure passes."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING

from lacewing.distributions.base import Scalar, Vector
from lacewing.distributions.bounded import Truncated
from lacewing.distributions.location_scale import LogLikelihood
from lacewing.errors import ModelError, Span, did_you_mean
from lacewing.ir.expr import Expr, real
from lacewing.ir.functions import where
from lacewing.ir.tensor import Tensor
from lacewing.stan import syntax
from lacewing.stan.formulas import Formula, Leaf
from lacewing.stan.library import NOT_SUPPORTED
from lacewing.stan.registry import DENSITIES, Density, Rows, result_type
from lacewing.stan.tracer import is_true
from lacewing.stan.types import INT, REAL, VOID, Type
from lacewing.stan.values import Frame

if TYPE_CHECKING:
    from lacewing.stan.expressions import Expressions, Typed

Action = Callable[[Frame], None]
_SUFFIXES = ("_lpdf", "_lpmf", "_lupdf", "_lupmf", "_log")


def _find(name: str, types: list[Type]) -> Density | None:
    fits = (d for d in DENSITIES.get(name, []) if any(result_type(s, types) for s in d.signatures))
    return next(fits, None)


def sampling(expressions: Expressions, node: syntax.Sampling) -> list[Action]:
    name, span = node.distribution.function, node.span
    arguments = [expressions.typed(each) for each in (node.value, *node.distribution.arguments)]
    types = [argument.type for argument in arguments]
    written = (node.truncation.first, node.truncation.last) if node.truncation else (None, None)
    bounds = [
        end and Leaf(end.span, REAL, expressions.expecting(end, REAL, "a bound")) for end in written
    ]
    for suffix in _SUFFIXES:
        if expressions.functions.find(span, name + suffix, types):
            return _user_sampling(expressions, node, suffix, arguments, bounds)
    if (density := _find(name, types)) is not None:
        return [_observing(expressions, span, density, arguments, bounds)]
    if name in DENSITIES or any(name + suffix in expressions.functions for suffix in _SUFFIXES):
        given = ", ".join(map(str, types[1:]))
        raise ModelError(
            span, f"{name}({given}) is not a distribution of a value of type {types[0]}."
        )
    for refused in (name, name + "_lpdf", name + "_lpmf"):
        if refused in NOT_SUPPORTED:
            raise ModelError(span, f"{name} ({NOT_SUPPORTED[refused]}) is not supported.")
    raise ModelError(
        node.distribution.span,
        f"there is no distribution called {name}.",
        did_you_mean(name, DENSITIES),
    )


def _observing(
    expressions: Expressions,
    span: Span,
    density: Density,
    arguments: list[Typed],
    bounds: list[Leaf | None],
) -> Action:
    tracer = expressions.tracer

    def rows(mask: Tensor, *given: Tensor) -> Rows:
        found, limits = density.rows(*given[: len(arguments)]), iter(given[len(arguments) :])
        family = found.distribution
        if any(bounds):
            if not isinstance(family, Scalar) or type(family).log_cdf is Scalar.log_cdf:
                raise ModelError(span, f"{density.name} has no CDF, so it cannot be truncated.")
            family = Truncated(family, *[bound and next(limits).body for bound in bounds])
        if mask.body.is_constant(1):
            return dataclasses.replace(found, distribution=family)
        assert isinstance(family, Scalar | Vector)
        value = (
            family.checked_log_density(found.value)
            if isinstance(family, Vector)
            else family.checked_log_density(found.value.body)
        )
        return Rows(
            found.axes, Tensor((), real(0)), LogLikelihood(where(is_true(mask.body), value, 0))
        )

    mask = Leaf(span, INT, lambda frame: 1 if tracer.mask is None else tracer.mask)
    scalars = [INT if each.type.base == "int" else REAL for each in arguments]
    spreads = _find(density.name, scalars) is density
    given = [mask, *arguments, *filter(None, bounds)]
    return _recording(
        expressions,
        Formula(span, VOID, density.name, rows, [Tensor], given, is_elementwise=spreads),
    )


def _recording(expressions: Expressions, formula: Formula) -> Action:
    tracer, getters = expressions.tracer, [leaf.get for leaf in formula.leaves]

    def record(frame: Frame) -> None:
        tracer.recorder.record(formula, [get(frame) for get in getters])

    return record


def _user_sampling(
    expressions: Expressions,
    node: syntax.Sampling,
    suffix: str,
    arguments: list[Typed],
    bounds: list[Leaf | None],
) -> list[Action]:
    span, name = node.span, node.distribution.function

    def call(function: str, *given: Typed) -> Typed:
        return expressions.call(span, function, given)

    def constant(value: float) -> Leaf:
        return Leaf(span, INT if isinstance(value, int) else REAL, lambda frame: value)

    def tail(ending: str, old: str, at: Typed) -> Typed:
        if arguments[0].type.base == "int":
            at = dataclasses.replace(at, type=INT)
        return call(
            name + (ending if name + ending in expressions.functions else old), at, *arguments[1:]
        )

    terms = [call(name + suffix, *arguments)]
    (lower, upper), value = bounds, arguments[0]
    before = lower and (
        call("-", dataclasses.replace(lower, type=INT), constant(1))
        if value.type.base == "int"
        else lower
    )
    if before and upper:
        mass = call(
            "log_diff_exp", tail("_lcdf", "_cdf_log", upper), tail("_lcdf", "_cdf_log", before)
        )
    elif before or upper:
        mass = tail("_lccdf", "_ccdf_log", before) if before else tail("_lcdf", "_cdf_log", upper)  # type: ignore[arg-type]
    if lower or upper:
        count = constant(1) if value.type.is_scalar else call("size", value)
        terms.append(call("*", call("-", mass), count))
    for bound, test, extreme in ((lower, ">=", "min"), (upper, "<=", "max")):
        if bound:
            terms.append(
                call(
                    "log",
                    call(test, value if value.type.is_scalar else call(extreme, value), bound),
                )
            )
    return [_adding(expressions, term) for term in terms]


def increment(expressions: Expressions, node: syntax.Expression) -> list[Action]:
    """A sum of scalars is added term by term, and `foo_lpdf(y | ...)` is the same as `y ~ foo`."""
    whole = expressions.typed(node)
    if whole.type.members or whole.type == VOID:
        raise ModelError(node.span, f"a value of type {whole.type} cannot be added to the target.")
    actions, pending = [], [whole]
    while pending:
        term = pending.pop()
        if isinstance(term, Formula):
            if term.name == "+" and term.type.is_scalar:
                pending += term.arguments[::-1]
                continue
            family = term.name.rpartition("_")[0] if term.name.endswith(_SUFFIXES) else ""
            if density := _find(family, [argument.type for argument in term.arguments]):
                actions.append(
                    _observing(expressions, term.span, density, list(term.arguments), [None, None])
                )
                continue
        actions.append(_adding(expressions, term))
    return actions


def _adding(expressions: Expressions, term: Typed) -> Action:
    tracer = expressions.tracer
    mask = Leaf(term.span, INT, lambda frame: 1 if tracer.mask is None else tracer.mask)

    def masked(mask: Expr, value: Expr) -> Expr:
        return where(is_true(mask), value, 0)

    return _recording(
        expressions,
        Formula(term.span, VOID, "target", masked, [Expr], [mask, term], is_elementwise=True),
    )
