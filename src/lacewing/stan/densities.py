"""`~` and `target +=`. Where it can, each keeps its distribution for the structure passes."""

from __future__ import annotations

import dataclasses
import operator
import re
from collections.abc import Callable, Sequence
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
from lacewing.stan.impossible import Statement
from lacewing.stan.library import NOT_SUPPORTED
from lacewing.stan.registry import DENSITIES, Density, Rows, result_type
from lacewing.stan.scopes import COUNTER
from lacewing.stan.tracer import is_true
from lacewing.stan.types import INT, REAL, VOID, Type
from lacewing.stan.values import Frame

if TYPE_CHECKING:
    from lacewing.stan.expressions import Expressions, Typed

Action = Callable[[Frame], None]
_SUFFIXES = ("_lpdf", "_lpmf", "_lupdf", "_lupmf", "_log")
_NEEDED_TYPES = {  # a sampler could never stay on these sets by chance
    "dirichlet": "simplex",
    "lkj_corr": "corr_matrix",
    "lkj_corr_cholesky": "cholesky_factor_corr",
    "wishart": "cov_matrix",
    "inv_wishart": "cov_matrix",
}


def _find(name: str, types: list[Type]) -> Density | None:
    fits = (d for d in DENSITIES.get(name, []) if any(result_type(s, types) for s in d.signatures))
    return next(fits, None)


def sampling(expressions: Expressions, node: syntax.Sampling) -> list[Action]:
    name, span = node.distribution.function, node.span
    arguments = [expressions.typed(each) for each in (node.value, *node.distribution.arguments)]
    types = [argument.type for argument in arguments]
    written = (node.truncation.first, node.truncation.last) if node.truncation else (None, None)
    bounds = [
        None if end is None else Leaf(end.span, REAL, expressions.expecting(end, REAL, "a bound"))
        for end in written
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
    tracer, given = expressions.tracer, [*arguments, *filter(None, bounds)]
    scalars = [INT if each.type.base == "int" else REAL for each in arguments]
    spreads = _find(density.name, scalars) is density
    counters = _counters(expressions, span)
    name = arguments[0].span.text.partition("[")[0]
    is_plain = isinstance(arguments[0], Leaf) and name in expressions.scope.unconstrained
    if is_plain and (needed := _NEEDED_TYPES.get(density.name)):
        problem = f"{density.name} is a distribution of a {needed}, but {name} is not declared so."
        raise ModelError(span, problem, f"Declare {name} as a {needed}.")

    def observed(values: Sequence[Tensor]) -> Rows:
        found, limits = density.rows(*values[: len(arguments)]), iter(values[len(arguments) :])
        if not any(bounds):
            return found
        family = found.distribution
        if not isinstance(family, Scalar) or type(family).log_cdf is Scalar.log_cdf:
            raise ModelError(span, f"{density.name} has no CDF, so it cannot be truncated.")
        lower, upper = (None if bound is None else next(limits).body for bound in bounds)
        return dataclasses.replace(found, distribution=Truncated(family, lower, upper))

    def rows(mask: Tensor, *leaves: Tensor) -> Rows:
        found = observed(values := leaves[: len(given)])
        if mask.body.is_constant(1):
            passes = {
                name: at.body for name, at in zip(counters, leaves[len(given) :], strict=True)
            }
            written = [each.span for each in given]
            statement = Statement(span, density.name, observed, written, values, passes, spreads)
            statement.verify(found, tracer.recorder.memory)
            return found
        family = found.distribution
        if isinstance(family, Vector):
            term = family.checked_log_density(found.value)
        else:
            assert isinstance(family, Scalar)
            term = family.checked_log_density(found.value.body)
        masked = LogLikelihood(where(is_true(mask.body), term, 0))
        return Rows(found.axes, Tensor((), real(0)), masked)

    leaves = [_mask(expressions, span), *given, *counters.values()]
    formula = Formula(span, VOID, density.name, rows, [Tensor], leaves, is_elementwise=spreads)
    return _recording(expressions, formula)


def _counters(expressions: Expressions, span: Span) -> dict[str, Leaf]:
    """Those of the enclosing loops that a statement mentions, to name a row in an error."""
    return {
        name: Leaf(span, INT, operator.itemgetter(binding.slot))
        for name in re.findall(r"\w+", span.text)
        if (binding := expressions.scope.bindings.get(name))
        and (binding.owner, binding.type) == (COUNTER, INT)
    }


def _mask(expressions: Expressions, span: Span) -> Leaf:
    tracer = expressions.tracer
    return Leaf(span, INT, lambda frame: 1 if tracer.mask is None else tracer.mask)


def _recording(expressions: Expressions, formula: Formula) -> Action:
    if (tracer := expressions.tracer).with_outcome is not None:
        formula = tracer.with_outcome(formula)
    getters = [leaf.get for leaf in formula.leaves]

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

    terms, (lower, upper), value = [call(name + suffix, *arguments)], bounds, arguments[0]
    before: Typed | None = lower
    if lower and value.type.base == "int":
        before = call("-", dataclasses.replace(lower, type=INT), constant(1))
    mass = tail("_lcdf", "_cdf_log", upper) if upper else None
    is_shared = all(each.type.is_scalar for each in arguments[1:])
    if before and mass:
        if not (is_shared or value.type.is_scalar):
            problem = f"{name} can be truncated at both ends only for one value at a time."
            raise ModelError(span, problem, "Put the statement in a loop.")
        mass = call("log_diff_exp", mass, tail("_lcdf", "_cdf_log", before))
    elif before:
        mass = tail("_lccdf", "_ccdf_log", before)
    if mass:
        # With a container among the parameters, the tail is already a sum over the values.
        count = call("size", value) if is_shared and not value.type.is_scalar else constant(1)
        terms.append(call("*", call("-", mass), count))
    for bound, test, extreme in ((lower, ">=", "min"), (upper, "<=", "max")):
        if bound:
            furthest = value if value.type.is_scalar else call(extreme, value)
            terms.append(call("log", call(test, furthest, bound)))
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
    mask = _mask(expressions, term.span)

    def masked(mask: Expr, value: Expr) -> Expr:
        return where(is_true(mask), value, 0)

    return _recording(
        expressions,
        Formula(term.span, VOID, "target", masked, [Expr], [mask, term], is_elementwise=True),
    )
