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
from lacewing.stan.values import Frame, as_scalar, copied, is_unknown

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
    scratch: list[int]

    def run(self, frame: Frame, passes: Values, singly: Callable[[list[int]], object]) -> None:
        # The last pass must leave its values in the scratch.
        pending = [passes[-1:], passes[:-1]] if self.scratch else [passes]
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
        for slot in self.scratch:
            frame[slot] = copied(frame[slot])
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
    """Each outer variable that it assigns must be a total, scratch, or split among the passes."""
    if syntax.can_leave(node.body):
        return None
    nodes, assigned = list(syntax.walk(node.body)), syntax.assigned(node.body)
    sums = {use for each in nodes for use in _accumulating(each)}
    fixed = scope.bindings.keys() - assigned - {node.counter}
    found = Independent(tracer, scope.bindings[node.counter].slot, body, [], {}, [])
    for name in sorted(assigned & scope.bindings.keys()):
        binding, uses = scope.bindings[name], _uses(node.body, name)
        places: dict[syntax.Node, set[int]] = {use: set() for use in uses}
        for root, dimension in _counted(nodes, node.counter):
            places.get(root, set()).add(dimension)
        if binding.type.is_scalar and uses <= sums:
            found.totals[binding.slot] = binding.type == INT
        elif set.intersection(*places.values()) and not binding.type.members:
            found.arrays.append(binding.slot)
        elif _is_scratch(node.body, name, fixed):
            found.scratch.append(binding.slot)
        else:
            return None
    return found


def _uses(node: syntax.Node, name: str) -> set[syntax.Node]:
    return {each for each in syntax.walk(node) if syntax.is_name(each, name)}


def _first_use(body: syntax.Statement, name: str) -> syntax.Statement:
    while isinstance(body, syntax.Block):
        body = next(each for each in body.body if _uses(each, name))
    return body


def _is_scratch(body: syntax.Statement, name: str, fixed: set[str]) -> bool:
    """Whether every pass begins by overwriting all of it that any pass writes."""
    nodes, first = list(syntax.walk(body)), _first_use(body, name)
    if any(isinstance(each, syntax.Jump) for each in nodes):
        return False
    if isinstance(first, syntax.For):  # for (k in 1:K) v[k] = ...
        ends = {each.name for each in syntax.walk(first.over) if isinstance(each, syntax.Name)}
        inside = list(syntax.walk(first))
        own = {root for root, dimension in _counted(inside, first.counter) if dimension == 0}
        others = [each for each in set(nodes) - set(inside) if isinstance(each, syntax.Assignment)]
        if any(name in syntax.assigned(each) for each in others):
            return False
        if not (ends <= fixed and _uses(first, name) <= own):
            return False
        first, depth = _first_use(first.body, name), 1
    else:
        depth = 0
    if not isinstance(first, syntax.Assignment) or first.operator or _uses(first.value, name):
        return False
    target = first.target
    if depth and isinstance(target, syntax.Index) and len(target.subscripts) == 1:
        target = target.base
    return syntax.is_name(target, name)


def _accumulating(node: syntax.Node) -> list[syntax.Node]:
    """The mentions of the total in `total += term` or `total = total + term`."""
    if not isinstance(node, syntax.Assignment) or as_compound(node)[0] not in ("+", "-"):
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
