"""Calls that need more than the values of their arguments: a node's distribution, or a cut."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lacewing.bugs.array_arguments import vector
from lacewing.bugs.calls import without_cdf
from lacewing.bugs.equations import EQUATION_FUNCTIONS
from lacewing.bugs.registry import ArgumentError
from lacewing.bugs.scope import Scope
from lacewing.bugs.stochastic import distribution_of, priors_for
from lacewing.bugs.syntax import Call, Expression, Name, Stochastic
from lacewing.bugs.tree import Relation, names_in, parts_of
from lacewing.distributions.base import Distribution, Scalar, Vector
from lacewing.distributions.graph import Draw
from lacewing.distributions.sums import Sum
from lacewing.distributions.tails import log_tail
from lacewing.errors import ModelError
from lacewing.ir.expr import Axis, Expr, real, table
from lacewing.ir.functions import exp
from lacewing.ir.plates import NODES, Step, count
from lacewing.ir.tensor import Ragged, Tensor

if TYPE_CHECKING:
    from lacewing.bugs.builder import Builder

# What each takes, and what it means, for messages and the reference.
NODE_FUNCTIONS = {
    "cut": ("x", "The value of x, which learns nothing from what depends on the result."),
    "cumulative": ("node, x", "The CDF, at x, of the distribution of a stochastic node."),
    "density": ("node, x", "The density, at x, of the distribution of a stochastic node."),
    "deviance": ("node, x", "Minus twice the log of `density`."),
    "replicate.post": ("node", "A fresh draw from the distribution of a stochastic node."),
    "replicate.postM": ("node[]", "The same, for a vector."),
    "post.p.value": ("node", "1 if a fresh draw is below the node's value, or else 0."),
    "p.valueM": ("node[]", "The same, for each element of a vector."),
}
NODE_DISTRIBUTIONS = {
    "dsum": ("a, b, ...", "An observed sum, element by element, of unknowns."),
    "sum": ("a[], b[], ...", "An observed sum of all the elements."),
    "spatial.pred": ("mean[], x[], y[], field[]", "A spatial field at new points, jointly."),
    "spatial.unipred": ("mean, x, y, field[]", "A spatial field at one new point."),
}


class NodeFunctions:
    def __init__(self, builder: Builder) -> None:
        self.builder = builder

    def __call__(self, call: Call, scope: Scope) -> Tensor | None:
        if call.function in EQUATION_FUNCTIONS:
            return self.builder.equations(call, scope)
        if call.function not in NODE_FUNCTIONS:
            return None
        _verify_count(call, NODE_FUNCTIONS)
        node = call.arguments[0]
        value = self.builder.translator.value(call.arguments[-1], scope)
        if call.function == "cut":
            return self._cut(value, scope, call)
        family = self._distribution_of(node, scope)
        if call.function in ("cumulative", "density", "deviance"):
            return Tensor((), _evaluate(call, family, value))
        fresh = self._replicate(family, scope, call)
        if call.function.startswith("replicate"):
            return fresh
        return Tensor(value.axes, real(fresh[tuple(a.index for a in value.axes)] < value.body))

    def distribution(self, call: Call, scope: Scope) -> Distribution | None:
        if call.function not in NODE_DISTRIBUTIONS:
            return None
        translator = self.builder.translator
        arguments = [translator.value(argument, scope) for argument in call.arguments]
        if call.function in ("dsum", "sum"):
            if call.function == "dsum" and any(argument.axes for argument in arguments):
                problem = "dsum adds element by element, so here it takes single numbers."
                raise ModelError(call.span, problem, "For the total of an array, use ~ sum(...).")
            return Sum(translator.call(Call(call.span, "sum", call.arguments), arguments).body)
        from lacewing.distributions.gaussian_process import GaussianProcess  # slow to load

        _verify_count(call, NODE_DISTRIBUTIONS)
        field = self._distribution_of(call.arguments[3], scope)
        joint = call.function == "spatial.pred"
        if not isinstance(field, GaussianProcess):
            problem = f"{call.arguments[3].span.text} does not have a spatial.* distribution."
            raise ModelError(call.span, problem)
        try:
            size = arguments[0].size if joint else 1
            new = [vector(a, f"Each argument of {call.function}", size) for a in arguments[:3]]
            if joint:
                return field.predict(new[0], new[1], new[2], arguments[3])
            return field.predict_one(new[0].body, new[1].body, new[2].body, arguments[3])
        except ArgumentError as error:
            raise ModelError(call.span, str(error)) from None

    def parents_needed(self, relation: Relation) -> list[Name]:
        """The variables in the `~` statements of the nodes whose distributions a statement uses."""
        special = NODE_FUNCTIONS | NODE_DISTRIBUTIONS
        calls = [
            p for p in parts_of(relation.right) if isinstance(p, Call) and p.function in special
        ]
        return [
            parent
            for name in names_in(call for call in calls if call.function not in ("sum", "cut"))
            for other in self.builder.variables.defining.get(name.name, [])
            for parent in other.variables_in(other.placing + other.right)
        ]

    def _cut(self, value: Tensor, scope: Scope, call: Call) -> Tensor:
        if value.body.is_data:
            return value
        plate = value.body.axes
        target = self.builder.graph.memory.allocate(plate)
        step = Step(plate, value.body, target, span=call.span)
        self.builder.graph.definitions.append(step)
        self.builder.graph.cuts.append(step)
        return Tensor(value.axes, NODES[target], value.length)

    def _replicate(self, family: Distribution, scope: Scope, call: Call) -> Tensor:
        if not family.normalised:
            problem = f"{call.arguments[0].span.text} has no proper distribution to draw from."
            raise ModelError(call.span, problem)
        axes = tuple(Axis(size) for size in (family.shape if isinstance(family, Vector) else ()))
        target = Tensor(axes, self.builder.graph.memory.allocate((*scope.plate, *axes)))
        self.builder.graph.draws += priors_for(
            self.builder, Draw(scope.plate, target, family, span=call.span)
        )
        return target.map(lambda elements: NODES[elements])

    def _distribution_of(self, node: Expression, scope: Scope) -> Distribution:
        """The distribution, in each row of the scope, of the stochastic node that is named."""
        builder = self.builder
        if isinstance(node, Name):
            elements, picks = builder.translator.elements(node, scope)
            first = elements[(0,) * len(elements.axes)]
            variable = builder.variables(node)
            for relation in builder.variables.defining.get(node.name, []) if not picks else ():
                if not isinstance(statement := relation.statement, Stochastic):
                    continue
                for rows, target in builder.targets(relation):
                    row_of = np.full(variable.size, -1)
                    starts = target[(0,) * len(target.axes)].over(rows.plate).ravel()
                    row_of[starts - variable.start] = np.arange(count(rows.plate))
                    found = table(row_of[first.payload - variable.start], first.axes)
                    if (inside := found >= 0).axes:
                        raise Ragged([inside])
                    if inside.payload and target.shape == elements.shape:
                        shape = [axis.size for axis in rows.plate] or [1]
                        at = [table(k, found.axes) for k in np.unravel_index(found.payload, shape)]
                        there = rows.at(scope.plate, dict(zip(rows.plate, at, strict=False)))
                        return distribution_of(builder, statement, there, bounds="T")
        raise ModelError(node.span, f"{node.span.text} must be one stochastic node.")


def _evaluate(call: Call, family: Distribution, value: Tensor) -> Expr:
    cumulative = call.function == "cumulative"
    if isinstance(family, Vector) and not cumulative and value.shape == family.shape:
        log_density = family.checked_log_density(value)
    elif not isinstance(family, Scalar) or value.axes:
        raise ModelError(call.span, f"{call.function} cannot take arguments of these shapes.")
    elif cumulative:
        try:
            return exp(log_tail(family, value.body))
        except NotImplementedError:
            raise without_cdf(call.span, "cumulative", call.arguments[0].span.text) from None
    else:
        log_density = family.checked_log_density(value.body)
    return exp(log_density) if call.function == "density" else -2 * log_density


def _verify_count(call: Call, forms: dict[str, tuple[str, str]]) -> None:
    form = forms[call.function][0]
    if len(call.arguments) != form.count(",") + 1:
        raise ModelError(call.span, f"{call.function} is written {call.function}({form}).")
