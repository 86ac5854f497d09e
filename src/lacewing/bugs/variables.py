"""Which variables a program has, their shapes, and which statement defines each element."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from lacewing.bugs.calls import show_sizes
from lacewing.bugs.evidence import Evidence
from lacewing.bugs.scope import LONGEST_AXIS, Scope, first_value, verify_size
from lacewing.bugs.syntax import Logical, Name
from lacewing.bugs.translation import Translator
from lacewing.bugs.tree import Relation, names_in
from lacewing.data import Data
from lacewing.distributions.graph import Graph, Variable
from lacewing.errors import ModelError, did_you_mean, listed
from lacewing.ir.expr import table
from lacewing.ir.limits import TooLarge, verify_dimensions
from lacewing.ir.ops import Values
from lacewing.ir.plates import count, in_groups
from lacewing.ir.tensor import Tensor

_R_CONSTANTS = {
    "pi": "Define it with pi <- 3.141592653589793.",
    "TRUE": "Write 1 for TRUE.",
    "FALSE": "Write 0 for FALSE.",
    "Inf": "For no limit, leave the bound empty, as in T(0,).",
    "NA": "Missing values belong in the data.",
}


class Unsized(ModelError):
    """A variable is used before its shape can be known."""


class Variables:
    def __init__(self, graph: Graph, data: Data, relations: Sequence[Relation]) -> None:
        self.graph, self.data = graph, data
        self.relations = list(relations)
        self._numbers = {relation: number for number, relation in enumerate(relations)}
        self.defining: dict[str, list[Relation]] = {}
        for relation in relations:
            self.defining.setdefault(relation.target.name, []).append(relation)
        self._definers: dict[tuple[str, bool], Values] = {}

    def __call__(self, name: Name) -> Variable:
        if (found := self.graph.variables.get(name.name)) is not None:
            return found
        if name.name in self.data.arrays:
            return self.create(name, self.data.arrays[name.name].shape)
        if name.name in self.data.text:
            advice = f"To number its levels from 1, use --set '{name.name}=index({name.name})'."
            raise ModelError(name.span, self.data.why_text(name.name), advice)
        if name.name in self.defining:
            raise Unsized(
                name.span,
                f"the size of {name.name} cannot be worked out here.",
                f"Its definition on {self.lines(name.name)} depends on that size, "
                "or is in a loop that is empty.",
            )
        problem = f"{name.name} is not in the data, and the model does not define it."
        raise ModelError(name.span, problem, self._advice_on_unknown(name.name))

    def _advice_on_unknown(self, name: str) -> str:
        for loop in [loop for relation in self.relations for loop in relation.loops]:
            if loop.counter == name:
                return f"It is the counter of the loop on line {loop.span.line}, but not inside it."
        known = [*self.data.arrays, *self.data.text, *self.defining]
        used = [n.name for r in self.relations for n in r.variables_in([r.target, *r.right])]
        hints = [did_you_mean(name, known), self.data.hint_on_case([name, *used])]
        return (
            _R_CONSTANTS.get(name)
            or " ".join(filter(None, hints))
            or "Add it to the data, or give it a prior."
        )

    def lines(self, name: str) -> str:
        """Where a variable is defined, as `line 3 and line 5`."""
        numbers = dict.fromkeys(relation.statement.span.line for relation in self.defining[name])
        return listed([f"line {number}" for number in numbers][:4])

    def origin(self, name: str) -> str:
        """A phrase that says where a variable got its size."""
        if name in self.data.arrays:
            return f"in {self.data.origins.get(name, 'the data')}"
        return f"as defined on {self.lines(name)}"

    def create(self, name: Name, shape: tuple[int, ...]) -> Variable:
        size, memory = math.prod(shape), self.graph.memory
        verify_dimensions(len(shape), name.span, name.name)
        verify_size(size, name.span, name.name)
        verify_size(memory.size + size, name.span, f"with {name.name}, the model's arrays")
        variable = self.graph.variables[name.name] = Variable(
            name.name, shape, memory.reserve(size)
        )
        if (values := self.data.arrays.get(name.name)) is not None:
            if [n for n in values.shape if n != 1] != [n for n in shape if n != 1]:
                raise ModelError(
                    name.span,
                    f"{name.name} is declared with size {show_sizes(shape)}, "
                    f"but in the data it has size {show_sizes(values.shape)}.",
                )
            present = ~np.isnan(values).ravel()
            memory.fix(variable.elements.ravel()[present], values.ravel()[present])
        return variable

    def infer(
        self,
        translator: Translator,
        scopes: Sequence[tuple[Relation, Scope]],
        shape_of_right: Callable[[Relation, Scope], tuple[int, ...]],
    ) -> None:
        """Create a variable just big enough for all its statements."""
        targets = [relation.target for relation, _ in scopes]
        first = next((target for target in targets if target.subscripts), targets[0])
        for target in targets:
            if target.subscripts and len(target.subscripts) != len(first.subscripts):
                problem = f"{target.name} has a different number of subscripts here"
                raise ModelError(target.span, f"{problem} than on line {first.span.line}.")
        extents = [
            extent
            for relation, scope in scopes
            if relation.target.subscripts
            for extent in in_groups(scope, partial(_extent, translator, relation.target))
        ]
        shape = np.max(extents, axis=0).tolist() if extents else []
        for relation, scope in scopes if not extents or 0 in shape else ():
            target = relation.target
            if target.subscripts and None not in target.subscripts:
                continue
            right = next(in_groups(scope, partial(shape_of_right, relation)))
            if not target.subscripts:
                shape = list(right)
                continue
            given = next(in_groups(scope, partial(translator.subscripts, target)))
            spanning = [k for k, value in enumerate(given) if value is None or value.axes]
            for dimension, size in zip(spanning, right, strict=False):
                shape[dimension] = max(shape[dimension], size)
        self.create(first, tuple(max(size, 1) for size in shape))

    def definers(self, name: str, logical: bool) -> Values:
        """For each element, the number of the `<-` or `~` statement that defines it, or -1."""
        if (name, logical) not in self._definers:
            self._definers[name, logical] = np.full(self.graph.variables[name].size, -1, np.int32)
        return self._definers[name, logical]

    def definer_of(self, name: str, element: int) -> Relation:
        offset = element - self.graph.variables[name].start
        return self.relations[max(int(self.definers(name, kind)[offset]) for kind in (False, True))]

    def claim(self, relation: Relation, scope: Scope, target: Tensor, evidence: Evidence) -> None:
        """Note the elements that a statement defines. None may be defined twice in one way."""
        name, span = relation.target.name, relation.statement.span
        definers = self.definers(name, isinstance(relation.statement, Logical))
        start = self.graph.variables[name].start
        elements = np.ravel(target.body.payload) - start
        if (taken := elements[definers[elements] >= 0]).size:
            other = self.relations[definers[taken[0]]].statement.span
            problem = f"{self.graph.name_of(taken[0] + start)} is already defined"
            raise ModelError(span, f"{problem} on line {other.line}.", "Define each element once.")
        rows = np.arange(len(elements))
        definers[elements[::-1]] = rows[::-1]
        repeats = definers[elements] != rows
        definers[elements] = -1
        if repeats.any() or len(elements) < count([*scope.plate, *target.axes]):
            again = table(repeats.reshape(np.shape(target.body.payload)), target.body.axes)
            raise self._repeated(
                relation.target, scope.row_where(again), evidence, first_value(target.body, again)
            )
        definers[elements] = self._numbers[relation]

    def _repeated(self, target: Name, row: Scope, evidence: Evidence, element: float) -> ModelError:
        used = {part.name for part in names_in([target])}
        advice = "Check its subscripts: each pass must define a different element."
        for loop in [loop for loop in row.loops if loop.counter not in used]:
            advice = (
                f"Give it the subscript {loop.counter}, "
                f"or move it out of the loop on line {loop.span.line}."
            )
        return ModelError(
            target.span,
            f"{self.graph.name_of(int(element))} is defined more than once by this statement"
            f"{evidence.clause(filter(None, target.subscripts), row)}.",
            advice,
        )

    def is_defined(self, name: str, elements: Values) -> Values:
        offsets = elements - self.graph.variables[name].start
        defined = self.graph.memory.known(elements)
        for logical in (False, True):
            if (name, logical) in self._definers:
                defined = defined | (self._definers[name, logical][offsets] >= 0)
        return defined


def _extent(translator: Translator, target: Name, scope: Scope) -> list[int]:
    """The largest subscript in each dimension, or 0 where it is left empty."""
    extent = []
    for node, value in zip(target.subscripts, translator.subscripts(target, scope), strict=True):
        if node is None or value is None:
            extent.append(0)
            continue
        whole = translator.whole_numbers(value.body, node, scope, f"the subscript of {target.name}")
        if (largest := int(np.max(whole.payload))) > LONGEST_AXIS:
            clause = translator.evidence.clause([node], scope.row_where(whole >= largest))
            raise TooLarge(largest, LONGEST_AXIS).error(target.span, target.name, clause)
        extent.append(max(1, largest))
    return extent
