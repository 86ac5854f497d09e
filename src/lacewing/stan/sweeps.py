"""Traces all passes of a long loop at once, where no pass reads what another writes.

The body runs as usual, with a column for its counter. If it needs one value of a column, as a
branch does, the attempt is undone, and the passes that agree on that value are tried together.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from lacewing.errors import ModelError
from lacewing.ir.ops import Values
from lacewing.stan import syntax
from lacewing.stan.assignments import as_compound
from lacewing.stan.columns import Column, Sweep, Varies, across
from lacewing.stan.control import Step
from lacewing.stan.scopes import Scope
from lacewing.stan.tracer import Tracer
from lacewing.stan.types import INT
from lacewing.stan.values import Frame, as_scalar, is_unknown

SHORTEST = 256  # passes of a loop that is worth trying
_NARROWEST, _MOST_KINDS = 32, 16


@dataclass
class Independent:
    """A loop's body, and the slots outside it that it changes."""

    tracer: Tracer
    counter: int
    body: Step
    arrays: list[int]
    totals: dict[int, bool]  # whether each is an integer

    def run(self, frame: Frame, passes: Values, singly: Callable[[list[int]], object]) -> None:
        pending = [passes]
        while pending:
            passes = pending.pop()
            if len(passes) >= _NARROWEST:
                try:
                    self._attempt(frame, passes)
                    continue
                except ModelError:  # narrow it down to the first pass that has it
                    pending += np.array_split(passes, 2)[::-1]
                    continue
                except Varies as varies:
                    if parts := _agreeing(passes, varies.column):
                        pending += parts
                        continue
            singly(passes.tolist())

    def _attempt(self, outer: Frame, passes: Values) -> None:
        tracer, recorder, frame = self.tracer, self.tracer.recorder, list(outer)
        frame[self.counter] = Column(passes.astype(float))
        for slot in self.totals:
            frame[slot] = 0
        sweep = recorder.sweep = Sweep(len(passes), [frame[slot] for slot in self.arrays])
        mark, exits, made = recorder.mark(), len(tracer.exits), tracer.passes
        try:
            self.body(frame)
        except (Varies, ModelError):
            sweep.undo()
            recorder.rewind(mark)
            tracer.passes = made
            raise
        finally:
            recorder.sweep = None
            del tracer.exits[exits:]
        for slot, is_int in self.totals.items():
            terms = across(frame[slot], len(passes))
            if is_unknown(terms) or is_unknown(outer[slot]):
                outer[slot] = recorder.additions.add_all(outer[slot], terms)
            else:
                outer[slot] = as_scalar(outer[slot] + float(terms.sum()), is_int)


def _agreeing(passes: Values, column: Column | None) -> list[Values]:
    if column is None or column.values.ndim > 1 or np.isnan(column.values).any():
        return []
    kinds = np.unique(column.values)
    return (
        [passes[column.values == kind] for kind in kinds] if 1 < len(kinds) <= _MOST_KINDS else []
    )


def independent(node: syntax.For, scope: Scope, tracer: Tracer, body: Step) -> Independent | None:
    """Each outer variable that it assigns must be a total, or have an element for each pass."""
    if syntax.can_leave(node.body):
        return None
    nodes = list(syntax.walk(node.body))
    assignments = [each for each in nodes if isinstance(each, syntax.Assignment)]
    found = Independent(tracer, scope.bindings[node.counter].slot, body, [], {})
    for name in sorted(syntax.assigned(node.body) & scope.bindings.keys()):
        binding = scope.bindings[name]
        uses = {each for each in nodes if syntax.is_name(each, name)}
        if binding.type.is_scalar:
            if uses - {use for each in assignments for use in _accumulating(each)}:
                return None
            found.totals[binding.slot] = binding.type == INT
            continue
        places: dict[syntax.Node, set[int]] = {use: set() for use in uses}
        for root, dimension in _counted(nodes, node.counter):
            places.get(root, set()).add(dimension)
        if binding.type.members or not set.intersection(*places.values()):
            return None
        found.arrays.append(binding.slot)
    return found


def _accumulating(node: syntax.Assignment) -> list[syntax.Node]:
    """The mentions of the total in `total += term` or `total = total + term`."""
    if as_compound(node)[0] not in ("+", "-"):
        return []
    if node.operator or not isinstance(node.value, syntax.Call):
        return [node.target]
    return [node.target, node.value.arguments[0]]


def _counted(nodes: list[syntax.Node], counter: str) -> Iterator[tuple[syntax.Node, int]]:
    """Each use of a variable that has the counter as a subscript, and in which dimension."""
    for node in nodes:
        if not isinstance(node, syntax.Index):
            continue
        root, before = node.base, 0
        while isinstance(root, syntax.Index) and all(
            isinstance(each, syntax.Literal) for each in root.subscripts
        ):
            before += len(root.subscripts)
            root = root.base
        for dimension, subscript in enumerate(node.subscripts, before):
            if syntax.is_name(subscript, counter):
                yield root, dimension
