"""Turns `~` statements into priors and likelihoods."""

from __future__ import annotations

import dataclasses
import inspect
from typing import TYPE_CHECKING

import numpy as np

from lacewing.bugs.calls import describe_shape, invoke, meanings, without_cdf
from lacewing.bugs.dialects import DialectNeeded
from lacewing.bugs.impossible import DrawChecks
from lacewing.bugs.registry import DISTRIBUTIONS
from lacewing.bugs.scope import Scope
from lacewing.bugs.syntax import Bounds, Call, Stochastic
from lacewing.bugs.tree import Relation, names_in
from lacewing.distributions.base import Distribution, Scalar, Vector
from lacewing.distributions.bounded import Censored, Truncated
from lacewing.distributions.counts import Binomial
from lacewing.distributions.graph import Draw
from lacewing.distributions.location_scale import Flat
from lacewing.distributions.simplex import Multinomial
from lacewing.distributions.sums import Sum
from lacewing.errors import ModelError
from lacewing.ir.expr import Axis, Expr, lift, real, table
from lacewing.ir.forms import total
from lacewing.ir.functions import where
from lacewing.ir.plates import Step, any_within
from lacewing.ir.tensor import Ragged, Tensor

if TYPE_CHECKING:
    from lacewing.bugs.builder import Builder


def is_multivariate(statement: Stochastic) -> bool:
    name = statement.distribution.function
    return name == "spatial.pred" or any(
        issubclass(inspect.get_annotations(entry.build, eval_str=True)["return"], Vector)
        for entry in DISTRIBUTIONS.meanings_of(name)
    )


def distribution_of(
    builder: Builder, statement: Stochastic, scope: Scope, bounds: str = ""
) -> Distribution:
    """With those of its bounds whose letters are given."""
    family = _unbounded(builder, statement.distribution, scope)
    return _with_bounds(builder, family, statement, scope, bounds)


def _with_bounds(
    builder: Builder, family: Distribution, statement: Stochastic, scope: Scope, bounds: str
) -> Distribution:
    for written in statement.bounds:
        if written.kind in bounds:
            family = _bounded(builder, family, written, scope)
            _verify_mass(family, written, statement.distribution)
    return family


def _unbounded(builder: Builder, call: Call, scope: Scope) -> Distribution:
    translator = builder.translator
    if (special := builder.node_functions.distribution(call, scope)) is not None:
        return special
    entry, *others = meanings(DISTRIBUTIONS, call, translator.dialect)
    if others:
        raise DialectNeeded(
            call.span, f"{call.function} takes other arguments in BUGS than in JAGS"
        )
    arguments = [translator.value(argument, scope) for argument in call.arguments]
    family: Distribution = invoke(entry, call, arguments, elementwise=False)
    return family


def draws_of(builder: Builder, relation: Relation, scope: Scope, target: Tensor) -> list[Draw]:
    statement, memory = relation.statement, builder.graph.memory
    assert isinstance(statement, Stochastic)
    known = table(memory.known(target.body.payload), target.body.axes)
    if statement.distribution.function == "dsum" and target.axes:
        return _sums_by_element(builder, statement, scope, target, known)
    some, every = any_within(known, scope.plate), ~any_within(~known, scope.plate)
    if some.axes or every.axes:
        raise Ragged([some, every])
    observed = bool(some.payload)
    # Nothing is censored about a value that was seen.
    family = distribution_of(builder, statement, scope, bounds="T" if observed else "TCI")
    target = _fitted(builder, statement, family, target)
    given = target.map(memory.load) if observed else None
    draw = Draw(
        scope.plate,
        target,
        family,
        given,
        observed or isinstance(family, Censored),
        span=statement.span,
    )
    DrawChecks(builder).verify(statement, scope, draw)
    if observed and not every.payload:
        return [draw, _missing_parts(builder, draw, ~known)]
    if statement.distribution.function == "dloglik" and not observed:
        return _with_unobserved_dummy(builder, statement, scope, draw)
    return [draw] if observed else priors_for(builder, draw)


def _with_unobserved_dummy(
    builder: Builder, statement: Stochastic, scope: Scope, draw: Draw
) -> list[Draw]:
    """`dloglik` ignores its node's value. If other statements use the node, it is an unknown."""
    term = dataclasses.replace(draw, given=Tensor((), real(0)), in_deviance=True)
    used = names_in(part for other in builder.variables.relations for part in other.right)
    if all(name.name != statement.target.name for name in used):
        builder.graph.memory.fix(draw.target.body.payload, np.array(0.0))
        return [term]
    flat = _with_bounds(builder, Flat(), statement, scope, "TCI")
    return [dataclasses.replace(draw, distribution=flat), term]


def _sums_by_element(
    builder: Builder, statement: Stochastic, scope: Scope, target: Tensor, known: Expr
) -> list[Draw]:
    totals = builder.translator.value(statement.distribution, scope)
    if totals.shape != target.shape:
        raise ModelError(
            statement.span,
            f"{statement.target.span.text} is {describe_shape(target.shape)}, "
            f"but dsum here gives {describe_shape(totals.shape)}.",
        )
    family = Sum(totals[tuple(axis.index for axis in target.axes)])
    every = Draw((*scope.plate, *target.axes), Tensor((), target.body), family, span=statement.span)
    if (unseen := every.take(~known)) is not None:
        priors_for(builder, unseen)
    if (seen := every.take(known)) is None:
        return []
    given = seen.target.map(builder.graph.memory.load)
    return [dataclasses.replace(seen, given=given, in_deviance=True)]


def priors_for(builder: Builder, draw: Draw) -> list[Draw]:
    """An unobserved node in a form that samplers can take."""
    if isinstance(draw.distribution, Multinomial):
        return _as_binomials(builder, draw, draw.distribution)
    if isinstance(draw.distribution, Sum):
        builder.pending.append(draw.simulated())
        return []
    return [draw]


def _fitted(
    builder: Builder, statement: Stochastic, family: Distribution, target: Tensor
) -> Tensor:
    """The target with the distribution's own shape, which may have dimensions of size one."""
    shape = family.shape if isinstance(family, Vector) else ()
    if target.shape != tuple(size for size in shape if size != 1):
        raise ModelError(
            statement.span,
            f"{statement.target.span.text} is {describe_shape(target.shape)}, but "
            f"{statement.distribution.function} here gives {describe_shape(shape)}.",
            builder.advice_on_shape(statement.target)
            or "Put the statement in a loop, with a subscript for each element." * (not shape),
        )
    axes = iter(target.axes)
    return Tensor(tuple(Axis(1) if size == 1 else next(axes) for size in shape), target.body)


def _bounded(builder: Builder, family: Distribution, bounds: Bounds, scope: Scope) -> Distribution:
    translator = builder.translator
    if not isinstance(family, Scalar):
        raise ModelError(bounds.span, f"{bounds.kind}() on a vector is not supported yet.")
    lower, upper = (
        None if end is None else translator.single(end, scope, "a bound")
        for end in (bounds.lower, bounds.upper)
    )
    bounded = (Truncated if bounds.kind == "T" else Censored)(family, lower, upper)
    if bounds.kind == "I" and all(part.is_data for part in bounded.expressions()):
        # The two meanings agree, and this one adds nothing to the deviance.
        return Truncated(family, lower, upper)
    if bounds.kind == "I" and translator.dialect == "jags":
        if all(part.is_data for part in family.expressions()):
            return Truncated(family, lower, upper)
        raise ModelError(
            bounds.span,
            "JAGS allows I() only where the distribution's parameters are fixed.",
            "Write T() for truncation or C() for censoring, or use --dialect bugs.",
        )
    return bounded


def _verify_mass(family: Distribution, bounds: Bounds, call: Call) -> None:
    if isinstance(family, Truncated) and family.normalised:
        try:
            family.log_mass()
        except NotImplementedError:
            raise without_cdf(bounds.span, f"{bounds.kind}()", call.function) from None


def _missing_parts(builder: Builder, draw: Draw, missing: Expr) -> Draw:
    """The unseen elements of a partly observed vector, whose density the whole vector gives."""
    family = draw.distribution
    assert isinstance(family, Vector)
    parts = Draw(
        (*draw.plate, *draw.target.axes), Tensor((), draw.target.body), Flat(), span=draw.span
    )
    unseen = parts.take(missing)
    assert unseen is not None
    if family.discrete or type(family).constrain is not Vector.constrain:
        name = builder.graph.name_of(int(np.ravel(unseen.target.body.payload)[0]))
        raise ModelError(
            draw.span,
            f"{name} is missing, but other elements of the same vector are observed.",
            "Only a multivariate normal or t may be partly observed.",
        )
    return unseen


def _as_binomials(builder: Builder, draw: Draw, family: Multinomial) -> list[Draw]:
    """Each cell takes a binomial share of what earlier cells left, and the last takes the rest."""
    memory, cells, size = builder.graph.memory, draw.target, family.weights.size
    zero = memory.allocate(())
    memory.fix(zero.payload, np.array(0.0))

    def left_for(cell: Expr) -> Expr:
        return family.trials - total(size, lambda k: memory.load(where(k < cell, cells[k], zero)))

    builder.pending.append(
        Step(draw.plate, left_for(lift(size - 1)), cells[size - 1], span=draw.span)
    )
    if size == 1:
        return []
    axis = Axis(size - 1)
    rest = total(size, lambda k: where(k >= axis.index, family.weights[k], 0))
    share = where(rest > 0, family.weights[axis.index] / rest, 0)
    first = Tensor((), cells[axis.index])
    binomial = Binomial(left_for(axis.index), share)
    return [
        dataclasses.replace(draw, plate=(*draw.plate, axis), target=first, distribution=binomial)
    ]
