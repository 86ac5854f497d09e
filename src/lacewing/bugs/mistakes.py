"""Finds impossible data and parameters, and traces each back to the datum to correct."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from lacewing.bugs.calls import invoke, meanings, parameter_for
from lacewing.bugs.registry import DISTRIBUTIONS
from lacewing.bugs.scope import Scope
from lacewing.bugs.syntax import Expression, Logical, Stochastic
from lacewing.bugs.tree import Relation
from lacewing.bugs.tree import names_in
from lacewing.distributions.base import Scalar, Vector
from lacewing.distributions.bounded import Bounded
from lacewing.distributions.counts import Binomial, Poisson
from lacewing.distributions.graph import Draw
from lacewing.errors import ModelError, Span, show_number
from lacewing.ir.expr import Axis, Expr, lift, table
from lacewing.ir.forms import substitute, walk
from lacewing.ir.functions import equal, is_whole
from lacewing.ir.ops import Op
from lacewing.ir.plates import any_within
from lacewing.ir.statements import INPUT
from lacewing.ir.tensor import Tensor

if TYPE_CHECKING:
    from lacewing.bugs.builder import Builder

_MOST_MENTIONED = 6


def _fails_on_data(condition: Expr) -> Expr:
    """Where the parts of a condition that are data already rule it out."""
    if condition.op in (Op.AND, Op.GUARD):
        return _fails_on_data(condition.args[0]) | _fails_on_data(condition.args[1])
    return ~condition if condition.is_data and condition.payload.dtype == bool else lift(False)


def _number(value: Expr, at: dict[Axis, Expr]) -> str:
    return f"{float(substitute(value, at).payload):.10g}"


class Mistakes:
    def __init__(self, builder: Builder) -> None:
        self.builder, self.graph, self.variables = builder, builder.graph, builder.variables

    def because(self, node: Expression, row: Scope) -> str:
        """A clause that gives the data behind one row of an expression, if there are any."""
        return self._clause([node], row)

    def _clause(self, nodes: Iterable[Expression], row: Scope) -> str:
        facts = list(dict.fromkeys(self._facts(nodes, row, depth=0)))[:_MOST_MENTIONED]
        return f", where {' and '.join(facts)}" if facts else ""

    def _facts(self, nodes: Iterable[Expression], row: Scope, depth: int) -> list[str]:
        facts = []
        for name in names_in(nodes) if depth < 4 else ():
            if name.name in row.counters or name.name not in self.graph.variables:
                continue
            elements, picks = self.builder.translator.elements(name, row)
            numbers = np.ravel(elements.body.payload)
            values = self.graph.memory.values(numbers)
            if len(numbers) > _MOST_MENTIONED or picks:
                numbers = numbers[~(np.isfinite(values) & (values >= 0))][:2]
            for element in numbers.tolist():
                known = self.graph.memory.known(np.array(element))
                value = float(self.graph.memory.values(np.array(element)))
                if (definition := self._definition_of(element)) is not None:
                    relation, there = definition
                    line = relation.statement.span.line
                    if known:
                        facts.append(f"{self.graph.name_of(element)} (line {line}) is {value:.10g}")
                    facts += self._facts(relation.right, there, depth + 1)
                elif known or name.name not in self.variables.defining:
                    facts.append(f"{self.graph.name_of(element)} is {show_number(value)}")
        return facts

    def _row_of(self, relation: Relation, element: int) -> Scope | None:
        for scope, target in self.builder.targets(relation):
            if not (found := equal(target.body, element)).is_constant(False):
                return scope.row_where(found)
        return None

    def _definition_of(self, element: int) -> tuple[Relation, Scope] | None:
        variable = self.graph.variable_of(element)
        assert variable is not None
        number = self.variables.definers(variable.name, logical=True)[element - variable.start]
        row = None if number < 0 else self._row_of(self.variables.relations[number], element)
        return row and (self.variables.relations[number], row)

    def data_behind(self, span: Span | None, element: int) -> str:
        for relation in self.variables.relations:
            if relation.statement.span is span and (row := self._row_of(relation, element)):
                return self._clause(relation.right, row)
        return ""

    def verify_readings(self) -> None:
        for reading in self.builder.translator.readings:
            name, elements = reading.name, reading.elements
            defined = table(self.variables.is_defined(name.name, elements.payload), elements.axes)
            defined = any_within(defined, [a for a in elements.axes if a not in reading.choices])
            if defined.is_constant(True):
                continue
            at = dict.fromkeys(elements.axes, lift(0)) | reading.scope.first_where(~defined)
            shown = self.graph.name_of(int(substitute(elements, at).payload))
            if name.name in self.variables.data.arrays:
                raise ModelError(
                    name.span,
                    f"{shown} is missing in the data, and the model gives it no distribution.",
                    f"Fill it in, leave out that row, or give {name.name} a distribution with ~.",
                )
            raise ModelError(
                name.span,
                f"{shown} is used here{reading.scope.row_where(~defined).describe()}, "
                "but no statement defines it.",
                f"Check the ranges of the loops that define {name.name}.",
            )

    def verify_not_data(self, statement: Logical, elements: Expr, value: Expr) -> None:
        memory = self.graph.memory
        clash = table(memory.known(elements.payload), elements.axes)
        if value.is_data and not clash.is_constant(False):
            clash = clash & ~equal(table(memory.values(elements.payload), elements.axes), value)
        if not clash.is_constant(False):
            at = dict.fromkeys(elements.axes, lift(0)) | Scope(()).first_where(clash)
            origin = self.variables.data.origins.get(statement.target.name, "the data")
            raise ModelError(
                statement.target.span,
                f"{self.graph.name_of(int(substitute(elements, at).payload))} is defined here, "
                f"but it also has a value in {origin}.",
                "Rename one of the two, or take it out of the data.",
            )

    def verify_logical_targets(self) -> None:
        """An element may have both `<-` and `~` only as transformed data."""
        for name in self.variables.defining.keys() & self.graph.variables.keys():
            logical, stochastic = (self.variables.definers(name, kind) for kind in (True, False))
            elements = self.graph.variables[name].elements.ravel()
            both = np.flatnonzero((logical >= 0) & (stochastic >= 0))
            for offset in both[~self.graph.memory.known(elements[both])][:1]:
                first, second = (self.variables.relations[k[offset]] for k in (logical, stochastic))
                raise ModelError(
                    second.statement.span,
                    f"{self.graph.name_of(int(elements[offset]))} has a distribution here, and is "
                    f"also defined on line {first.statement.span.line} from something unknown.",
                    "A node may have both only where the definition uses data alone.",
                )

    def verify_draw(self, statement: Stochastic, scope: Scope, draw: Draw) -> None:
        family, given = draw.distribution, draw.given
        for number, requirement in enumerate(family.requirements()):
            if not (failed := _fails_on_data(requirement.holds)).is_constant(False):
                row = scope.row_where(failed)
                raise self._invalid(statement, row, number, requirement.description)
        if given is None:
            return
        if isinstance(family, Vector):
            for requirement in family.support_requirements(given):
                if not (failed := _fails_on_data(requirement.holds)).is_constant(False):
                    row = scope.row_where(failed)
                    raise ModelError(
                        statement.target.span,
                        f"{statement.target.span.text} is impossible{row.describe()}"
                        f"{self._clause([statement.target, statement.distribution], row)}.",
                        f"For {statement.distribution.function} it must be {requirement.description}.",
                    )
        else:
            assert isinstance(family, Scalar)
            self._verify_value(statement, scope, draw, family, given.body)

    def _verify_value(
        self, statement: Stochastic, scope: Scope, draw: Draw, family: Scalar, value: Expr
    ) -> None:
        call, support = statement.distribution, family.support
        checks = [(abs(value) < np.inf, "be finite", None)]
        if support.lower is not None:
            checks.append((value >= support.lower, "be at least", support.lower))
        if support.upper is not None:
            checks.append((value <= support.upper, "be at most", support.upper))  # type: ignore[arg-type]
        base = family.base if isinstance(family, Bounded) else family
        if family.discrete and not isinstance(base, Binomial | Poisson):
            checks.append((is_whole(value), "be a whole number", None))
        for holds, needs, limit in checks:
            if not (failed := _fails_on_data(holds)).is_constant(False):
                at, row = scope.first_where(failed), scope.row_where(failed)
                name = self.graph.name_of(int(substitute(draw.target.body, at).payload))
                needs += "" if limit is None else f" {_number(limit, at)}"
                written = Relation(statement, ()).right
                raise ModelError(
                    statement.target.span,
                    f"{name} is {_number(value, at)}, but under {call.span.text} it must {needs}"
                    f"{self._clause(written, row)}.",
                    "Check that row of the data, and that the distribution suits it.",
                )

    def _invalid(self, statement: Stochastic, row: Scope, number: int, needed: str) -> ModelError:
        """Finds the argument behind a failed requirement by putting an unknown in its place."""
        call, translator = statement.distribution, self.builder.translator
        target = translator.elements(statement.target, row)[0]
        owner = self.graph.name_of(int(np.ravel(target.body.payload)[0]))
        if call.function in DISTRIBUTIONS:
            entry = meanings(DISTRIBUTIONS, call, translator.dialect)[0]
            arguments = [translator.value(argument, row) for argument in call.arguments]
            blamed = []
            for k, argument in enumerate(arguments):
                unknown = Tensor(argument.axes, INPUT[0] + argument.body, argument.length)
                try:
                    probe = invoke(
                        entry, call, [*arguments[:k], unknown, *arguments[k + 1 :]], False
                    )
                except ModelError:
                    continue
                holds = [each.holds for each in probe.requirements()[number : number + 1]]
                if INPUT[0] in walk(holds):
                    blamed.append(k)
            if len(blamed) == 1:
                written, value = call.arguments[blamed[0]], arguments[blamed[0]]
                role = parameter_for(entry, blamed[0]).name.replace("_", " ")
                single = value.body.is_data and not value.axes
                return ModelError(
                    written.span,
                    f"the {role} of {call.function} is "
                    f"{_number(value.body, {}) if single else 'not valid'} for {owner}"
                    f"{self.because(written, row)}.",
                    f"It must be {needed}.",
                )
        return ModelError(
            call.span,
            f"{call.span.text} is not a valid distribution for {owner}"
            f"{self._clause(Relation(statement, ()).right, row)}.",
            f"It must be {needed}.",
        )
