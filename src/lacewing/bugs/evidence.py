"""Traces one row of a statement back to the data that it reads, for error messages."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lacewing.bugs.scope import Scope
from lacewing.bugs.syntax import Expression
from lacewing.bugs.tree import Relation, names_in
from lacewing.errors import ModelError, Span, listed, show_number, show_result
from lacewing.ir.functions import equal
from lacewing.ir.ops import Values

if TYPE_CHECKING:
    from lacewing.bugs.builder import Builder

_MOST_MENTIONED = 6
_MOST_VISITED = 60


class _Fact(NamedTuple):
    text: str
    dullness: int  # the dullest are left out first


def _dullness(values: Values) -> Values:
    """0 for a value that is not finite, then 1 for a negative, 2 for a zero and 3 for the rest."""
    return np.select([~np.isfinite(values), values < 0, values == 0], [0, 1, 2], 3)


class Evidence:
    def __init__(self, builder: Builder, data_block: Evidence | None) -> None:
        self.builder, self.graph, self.variables = builder, builder.graph, builder.variables
        self.data_block = data_block
        self._tracing = False

    def clause(self, nodes: Iterable[Expression], row: Scope, behind: int | None = None) -> str:
        """A clause that gives the data, if any, read by one row of the expressions.

        It also gives the data that the element `behind` is worked out from.
        """
        if self._tracing:  # tracing met another mistake, whose message will not be shown
            return ""
        self._tracing = True
        try:
            elements = [*([] if behind is None else [behind]), *self._elements(nodes, row)]
            facts = list(dict.fromkeys(self._facts(elements, unstated=behind)))
        finally:
            self._tracing = False
        kept = sorted(facts, key=lambda fact: fact.dullness)[:_MOST_MENTIONED]
        return f", where {listed([fact.text for fact in facts if fact in kept])}" if kept else ""

    def behind(self, span: Span | None, element: int) -> str:
        """The same, for the row of a statement that is about an element."""
        for relation in self.variables.relations:
            if relation.statement.span is span and (row := self._row_of(relation, element)):
                return self.clause(relation.right, row)
        return ""

    def name_with_line(self, element: int) -> str:
        """`z[2]`, or `z[2] (line 4)` if it is worked out there."""
        name = self.graph.name_of(element)
        if (definition := self._definition_of(element)) is None:
            return name
        return f"{name} (line {definition[1].statement.span.line})"

    def _facts(self, elements: Iterable[int], unstated: int | None) -> Iterator[_Fact]:
        """Nearest first. Each element waits with its block, and its reader's line if unstated."""
        waiting = deque((self, element, "") for element in elements)
        seen: set[tuple[Evidence, int]] = set()
        while waiting and len(seen) < _MOST_VISITED:
            block, element, reader = waiting.popleft()
            if (block, element) in seen:
                continue
            seen.add((block, element))
            definition = block._definition_of(element)
            fact = block._fact(element, definition is not None, reader)
            if fact and (block, element) != (self, unstated):
                yield fact
            if definition is not None:
                block, relation, row = definition
                reader = "" if fact else f" (read on line {relation.statement.span.line})"
                waiting += [(block, each, reader) for each in block._elements(relation.right, row)]

    def _fact(self, element: int, derived: bool, reader: str) -> _Fact | None:
        memory, at = self.graph.memory, np.array(element)
        variable = self.graph.variable_of(element)
        assert variable is not None
        known, value = memory.known(at), memory.values(at)
        if not known and variable.name in self.variables.defining:
            return None
        shown = show_result(float(value)) if known else show_number(float(value))
        origin = self.variables.data.origins.get(variable.name, "")
        text = f"{self.name_with_line(element)} is {shown}"
        text += f" (from {origin})" if origin.startswith("--set") else "" if derived else reader
        dullness = int(_dullness(value))
        return _Fact(text, 2 * dullness + 5 * (derived and dullness > 0))

    def _elements(self, nodes: Iterable[Expression], row: Scope) -> Iterator[int]:
        """What one row reads. Of a long vector, only the most suspect elements."""
        for name in names_in(nodes):
            if name.name in row.counters or name.name not in self.graph.variables:
                continue
            try:
                elements, picks = self.builder.translator.elements(name, row)
            except ModelError:  # another mistake, which must not hide the one being explained
                continue
            numbers = np.ravel(elements.body.payload)
            if len(numbers) > _MOST_MENTIONED or picks:
                dullness = _dullness(self.graph.memory.values(numbers))
                if name.name in self.variables.defining:
                    dullness[~self.graph.memory.known(numbers)] = 2
                numbers = numbers[dullness <= min(dullness.min(), 2)][:2]
            yield from numbers.tolist()

    def _row_of(self, relation: Relation, element: int) -> Scope | None:
        for scope, target in self.builder.targets(relation):
            if not (found := equal(target.body, element)).is_constant(False):
                return scope.row_where(found)
        return None

    def _definition_of(self, element: int) -> tuple[Evidence, Relation, Scope] | None:
        """The block, the `<-` statement and the row of it that define an element."""
        variable = self.graph.variable_of(element)
        assert variable is not None
        offset = element - variable.start
        if (number := int(self.variables.definers(variable.name, logical=True)[offset])) >= 0:
            relation = self.variables.relations[number]
            row = self._row_of(relation, element)
            return None if row is None else (self, relation, row)
        if self.data_block and (earlier := self.data_block.graph.variables.get(variable.name)):
            return self.data_block._definition_of(earlier.start + offset)
        return None
