"""Which variables a program has, their shapes, and which statement defines each element."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from lacewing.bugs.scope import Scope, verify_size
from lacewing.bugs.syntax import Logical, Name
from lacewing.bugs.translation import Translator
from lacewing.bugs.tree import Relation, names_in
from lacewing.data import Data
from lacewing.distributions.graph import Graph, Variable
from lacewing.errors import ModelError, did_you_mean
from lacewing.ir.ops import Values
from lacewing.ir.plates import count, in_groups
from lacewing.ir.tensor import Tensor


class Unsized(ModelError):  # noqa: N818 (it is a ModelError)
    """A variable is used before its shape can be known."""


class Variables:
    def __init__(self, graph: Graph, data: Data, relations: Sequence[Relation]) -> None:
        self.graph, self.data = graph, data
        self.relations = list(relations)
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
                "It depends on itself, or is defined only in loops that are empty.",
            )
        known = [*self.data.arrays, *self.data.text, *self.defining]
        raise ModelError(
            name.span,
            f"{name.name} is not in the data, and the model does not define it.",
            did_you_mean(name.name, known) or "Add it to the data, or give it a prior.",
        )

    def create(self, name: Name, shape: tuple[int, ...]) -> Variable:
        size = math.prod(shape)
        verify_size(size, name.span, name.name)
        memory = self.graph.memory
        variable = self.graph.variables[name.name] = Variable(
            name.name, shape, memory.reserve(size)
        )
        if (values := self.data.arrays.get(name.name)) is not None:
            if [n for n in values.shape if n != 1] != [n for n in shape if n != 1]:
                raise ModelError(
                    name.span,
                    f"{name.name} is declared with size {' x '.join(map(str, shape)) or 1}, "
                    f"but in the data it has size {' x '.join(map(str, values.shape)) or 1}.",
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
        first, extents = scopes[0][0].target, []
        open_ended: list[tuple[Relation, Scope]] = []
        for relation, scope in scopes:
            target = relation.target
            if not target.subscripts or None in target.subscripts:
                open_ended.append((relation, scope))
            if target.subscripts:
                extents += list(in_groups(scope, lambda s, t=target: _extent(translator, t, s)))  # type: ignore[misc]
                if len(extents[-1]) != len(extents[0]):
                    problem = f"{target.name} has a different number of subscripts here"
                    raise ModelError(target.span, f"{problem} from line {first.span.line}.")
        shape = np.max(extents, axis=0).tolist() if extents else []
        for relation, scope in open_ended if not extents or 0 in shape else ():
            target = relation.target
            right = next(in_groups(scope, lambda s, r=relation: shape_of_right(r, s)))  # type: ignore[misc]
            if not target.subscripts:
                shape = list(right)
                continue
            given = next(in_groups(scope, lambda s, t=target: translator.subscripts(t, s)))  # type: ignore[misc]
            spanning = [k for k, value in enumerate(given) if value is None or value.axes]
            for dimension, size in zip(spanning, right, strict=False):
                shape[dimension] = max(shape[dimension], size)
        self.create(first, tuple(max(size, 1) for size in shape))

    def definers(self, name: str, logical: bool) -> Values:
        """For each element, the number of the `<-` or `~` statement that defines it, or -1."""
        if (name, logical) not in self._definers:
            self._definers[name, logical] = np.full(self.graph.variables[name].size, -1, np.int32)
        return self._definers[name, logical]

    def claim(self, relation: Relation, scope: Scope, target: Tensor) -> None:
        """Note the elements that a statement defines. None may be defined twice in one way."""
        name, span = relation.target.name, relation.statement.span
        definers = self.definers(name, isinstance(relation.statement, Logical))
        start = self.graph.variables[name].start
        elements = np.ravel(target.body.payload) - start
        if (taken := elements[definers[elements] >= 0]).size:
            other = self.relations[definers[taken[0]]].statement.span
            problem = f"{self.graph.name_of(taken[0] + start)} is already defined"
            raise ModelError(span, f"{problem} on line {other.line}.", "Define each element once.")
        definers[elements] = np.arange(len(elements))
        repeated = elements[definers[elements] != np.arange(len(elements))]
        if repeated.size or len(elements) < count([*scope.plate, *target.axes]):
            element = self.graph.name_of((repeated if repeated.size else elements)[0] + start)
            used = {part.name for part in names_in([relation.target])}
            unused = [loop.counter for loop in relation.loops if loop.counter not in used]
            raise ModelError(
                relation.target.span,
                f"{element} is defined more than once, by different passes of the loop.",
                f"Give it a subscript, as in {name}[{unused[-1]}], or move it out of the loop."
                if unused
                else "Check its subscripts: each pass must define a different element.",
            )
        definers[elements] = self.relations.index(relation)

    def is_defined(self, name: str, elements: Values) -> Values:
        offsets = elements - self.graph.variables[name].start
        defined = self.graph.memory.known(elements)
        for logical in (False, True):
            if (name, logical) in self._definers:
                defined = defined | (self._definers[name, logical][offsets] >= 0)
        return defined


def _extent(translator: Translator, target: Name, scope: Scope) -> list[int]:
    """The largest subscript in each dimension, or 0 where it is left empty."""
    role = f"the subscript of {target.name}"
    return [
        max(1, int(np.max(translator.whole_numbers(value.body, node, scope, role).payload)))
        if node and value
        else 0
        for node, value in zip(target.subscripts, translator.subscripts(target, scope), strict=True)
    ]
