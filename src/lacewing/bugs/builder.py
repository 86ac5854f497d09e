"""Builds the graph of one block of a program, a statement at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from lacewing.bugs.calls import describe_shape
from lacewing.bugs.constants import settle_constants
from lacewing.bugs.dialects import verify_roundings
from lacewing.bugs.equations import Equations
from lacewing.bugs.evidence import Evidence
from lacewing.bugs.mistakes import Mistakes
from lacewing.bugs.node_functions import NodeFunctions
from lacewing.bugs.registry import FUNCTIONS
from lacewing.bugs.scope import Scope
from lacewing.bugs.stochastic import distribution_of, draws_of, is_multivariate
from lacewing.bugs.syntax import Call, Dialect, Logical, Loop, Name, Statement, Stochastic
from lacewing.bugs.translation import Translator
from lacewing.bugs.tree import Relation, measured, names_in, parts_of, relations
from lacewing.bugs.variables import Unsized, Variables
from lacewing.data import Data
from lacewing.distributions.base import Vector
from lacewing.distributions.graph import Graph
from lacewing.errors import ModelError
from lacewing.ir.knots import CycleError
from lacewing.ir.limits import within_limits
from lacewing.ir.plates import Memory, Step, in_groups
from lacewing.ir.schedule import Dependencies, strongly_connected
from lacewing.ir.tensor import Tensor

_Result = TypeVar("_Result")
_INVERSE_LINKS = {"log": "exp", "logit": "ilogit", "probit": "phi", "cloglog": "icloglog"}


class Builder:
    def __init__(
        self,
        body: Sequence[Statement],
        declarations: Sequence[Name],
        data: Data,
        dialect: Dialect | None,
        data_block: Builder | None = None,
    ) -> None:
        self.graph = Graph(Memory(), {})
        self.variables = Variables(self.graph, data, list(relations(body)))
        self.declarations = {name.name: name for name in declarations}
        self.evidence: Evidence = Evidence(self, data_block.evidence if data_block else None)
        self.mistakes = Mistakes(self)
        self.equations = Equations(self)
        self.node_functions = NodeFunctions(self)
        self.translator = Translator(self.variables, self.evidence, dialect, self.node_functions)
        self.graph.data_behind = self.evidence.behind
        self.notes = self.translator.notes
        self.pending: list[Step] = []  # definitions not yet checked for constants
        self._scopes: dict[tuple[Loop, ...], Scope | None] = {(): Scope(())}
        self._targets: dict[Relation, list[tuple[Scope, Tensor]]] = {}

    def build(self) -> Graph:
        try:
            self._build()
        except CycleError as cycle:
            raise self.graph.cycle_error(cycle) from None
        return self.graph

    def _build(self) -> None:
        """Shapes and constants come first, name by name, since loops and subscripts need them."""
        defining = self.variables.defining
        needs = {name: [n for n in self._needs(name) if n in defining] for name in defining}
        for names in strongly_connected(needs):
            with within_limits(defining[names[0]][0].statement.span):
                self._create(names)
                for relation in [r for name in names for r in defining[name]]:
                    if isinstance(relation.statement, Logical):
                        self.pending.extend(self.each_group(relation, self._definition))
                self._settle()
        for relation in self.variables.relations:
            if isinstance(relation.statement, Stochastic):
                for draws in self.each_group(relation, partial(draws_of, self)):
                    self.graph.draws += draws
        self._settle()
        self.equations.finish()
        self.mistakes.verify_readings()
        self.mistakes.verify_logical_targets()
        for _, knot in Dependencies(self.graph.definitions, self.graph.memory.size).groups:
            if knot:
                knot.levels()
        verify_roundings(self.graph, self.translator.roundings)

    def _settle(self) -> None:
        pending, self.pending = self.pending, []
        self.graph.definitions += settle_constants(pending, self.graph)

    def _is_sized(self, name: str) -> bool:
        declared = self.declarations.get(name)
        return name in self.variables.data.arrays or bool(declared and declared.subscripts)

    def _needs(self, name: str) -> list[str]:
        needed = names_in([self.declarations[name]])[1:] if name in self.declarations else []
        for relation in self.variables.defining[name]:
            if isinstance(relation.statement, Logical):
                needed += relation.variables_in(relation.placing + relation.right)
                needed += self.node_functions.parents_needed(relation)
            elif not self._is_sized(name):
                needed += relation.variables_in(relation.placing)
                if is_multivariate(relation.statement):
                    needed += relation.variables_in(relation.right)
                    needed += self.node_functions.parents_needed(relation)
        # The size of data is known from the start, whatever else the model says about them.
        everywhere = (part for r in self.variables.defining[name] for part in r.placing + r.right)
        arrays, sized = self.variables.data.arrays, set(map(measured, parts_of(everywhere)))
        return [
            each.name
            for each in needed
            if each not in sized or each.name not in arrays or each.name in self.declarations
        ]

    def _create(self, names: list[str]) -> None:
        """Where shapes wait on each other, the names are single numbers or the model is wrong."""
        waiting: dict[str, Unsized | None] = dict.fromkeys(names)
        while waiting:
            before = len(waiting)
            for name in list(waiting):
                try:
                    self._create_one(name)
                    del waiting[name]
                except Unsized as error:
                    waiting[name] = error
            if len(waiting) == before:
                targets = [self.variables.defining[name][0].target for name in waiting]
                if not (bare := [target for target in targets if not target.subscripts]):
                    raise next(filter(None, waiting.values()))
                self.variables.create(bare[0], ())

    def _create_one(self, name: str) -> None:
        defining = self.variables.defining[name]
        if name in self.graph.variables:
            return
        if (declared := self.declarations.get(name)) and declared.subscripts:
            top, role = Scope(()), f"the size of {name}"
            sizes = [
                self.translator.whole_numbers(self.translator.single(n, top, role), n, top, role)
                for n in filter(None, declared.subscripts)
            ]
            self.variables.create(declared, tuple(max(0, int(size.payload)) for size in sizes))
        elif name in self.variables.data.arrays or name in self.variables.data.text:
            self.variables(defining[0].target)
        elif scopes := [(r, scope) for r in defining if (scope := self.scope(r.loops))]:
            self.variables.infer(self.translator, scopes, self._shape_of_right)

    def _shape_of_right(self, relation: Relation, scope: Scope) -> tuple[int, ...]:
        statement = relation.statement
        if isinstance(statement, Logical):
            return self.translator.value(statement.value, scope).shape
        if not is_multivariate(statement):
            return ()
        family = distribution_of(self, statement, scope)
        return family.shape if isinstance(family, Vector) else ()

    def scope(self, loops: tuple[Loop, ...]) -> Scope | None:
        if loops not in self._scopes:
            outer = self.scope(loops[:-1])
            self._scopes[loops] = outer and self.translator.enter(loops[-1], outer)
        return self._scopes[loops]

    def target(self, relation: Relation, scope: Scope) -> Tensor:
        name = relation.target
        if name.name in scope.counters:
            raise ModelError(
                name.span, f"{name.name} is a loop's counter, so it cannot be defined."
            )
        for node, value in zip(
            name.subscripts, self.translator.subscripts(name, scope), strict=True
        ):
            if node and value and not value.body.is_data:
                self.translator.whole_numbers(value.body, node, scope, "a subscript on the left")
        elements, _ = self.translator.elements(name, scope)
        assert elements.shape is not None  # asking splits rows of different lengths
        return elements

    def targets(self, relation: Relation) -> list[tuple[Scope, Tensor]]:
        """A statement's rows, in groups whose targets have one shape."""
        if relation not in self._targets:
            scope = self.scope(relation.loops)
            groups = (
                in_groups(scope, lambda rows: (rows, self.target(relation, rows))) if scope else ()
            )
            self._targets[relation] = list(groups)
            for rows, target in self._targets[relation]:
                self.variables.claim(relation, rows, target, self.evidence)
        return self._targets[relation]

    def each_group(
        self, relation: Relation, build: Callable[[Relation, Scope, Tensor], _Result]
    ) -> list[_Result]:
        results: list[_Result] = []

        def attempt(scope: Scope, target: Tensor, rows: Scope) -> _Result:
            return build(relation, rows, target if rows is scope else self.target(relation, rows))

        with within_limits(relation.statement.span):
            for scope, target in self.targets(relation):
                results += in_groups(scope, partial(attempt, scope, target))
        return results

    def advice_on_shape(self, target: Name) -> str:
        """For a name with no subscripts, which other statements have made an array."""
        if target.subscripts or self._is_sized(target.name):
            return ""
        others = [r.target for r in self.variables.defining[target.name] if r.target.subscripts]
        if not others:
            return ""
        return f"Rename either this or {others[0].span.text} on line {others[0].span.line}."

    def _definition(self, relation: Relation, scope: Scope, target: Tensor) -> Step:
        statement = relation.statement
        assert isinstance(statement, Logical)
        value = self.translator.value(statement.value, scope)
        if statement.link:
            if statement.link not in _INVERSE_LINKS:
                advice = (
                    "It is a function: apply its inverse on the right."
                    if FUNCTIONS.meanings_of(statement.link)
                    else ""
                )
                problem = f"{statement.link} is not a link function ({', '.join(_INVERSE_LINKS)})."
                raise ModelError(statement.span, problem, advice)
            inverse = Call(statement.span, _INVERSE_LINKS[statement.link], (statement.value,))
            value = self.translator.call(inverse, [value])
        if value.shape != target.shape:
            raise ModelError(
                statement.span,
                f"{statement.target.span.text} is {describe_shape(target.shape)}, "
                f"but the right-hand side is {describe_shape(value.shape)}.",
                self.advice_on_shape(statement.target) or "Is a subscript missing?",
            )
        body = value[tuple(axis.index for axis in target.axes)]
        self.mistakes.verify_not_data(statement, target.body, body)
        self.mistakes.verify_definition(statement, scope, target.body, body)
        return Step((*scope.plate, *target.axes), body, target.body, span=statement.span)
