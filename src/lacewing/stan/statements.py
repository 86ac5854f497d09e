"""Checks statements, and turns each into a step that traces it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from lacewing.errors import ModelError, Span
from lacewing.ir.expr import Expr
from lacewing.stan import syntax
from lacewing.stan.control import Step, branch, loop, sequence
from lacewing.stan.declarations import Declared
from lacewing.stan.densities import increment, sampling
from lacewing.stan.expressions import Expressions, member_type
from lacewing.stan.formulas import Leaf
from lacewing.stan.indexing import Forbidden, Place, indexed_type, verify_fits
from lacewing.stan.tracer import Tracer
from lacewing.stan.types import INT, REAL, VOID, Type
from lacewing.stan.values import Frame, Getter, Value, copied, each_member, is_unknown

Setter = Callable[[Frame, Value], None]


class Statements:
    def __init__(self, expressions: Expressions) -> None:
        self.expressions, self.tracer, self.scope = (
            expressions,
            expressions.tracer,
            expressions.scope,
        )

    def step(self, node: syntax.Statement) -> Step:
        expressions = self.expressions
        match node:
            case syntax.Declaration():
                return self.declaration(node, Declared(expressions, node))
            case syntax.Assignment():
                return self._assignment(node)
            case syntax.Sampling() | syntax.Increment():
                if not self.scope.allows("_lp"):
                    raise ModelError(
                        node.span, f"{self.scope.block} may not add to the log density."
                    )
                is_sampling = isinstance(node, syntax.Sampling)
                return sequence(
                    sampling(expressions, node)
                    if is_sampling
                    else increment(expressions, node.value)
                )  # type: ignore[arg-type]
            case syntax.Procedure():
                return self._procedure(node.call)
            case syntax.Block():
                with self.scope.nested():
                    return sequence([self.step(each) for each in node.body])
            case syntax.If():
                test = expressions.expecting(node.condition, REAL, "a condition")
                then, otherwise = (self._nested(each) for each in (node.then, node.otherwise))
                return branch(self.tracer, node.span, test, then, otherwise)
            case syntax.For():
                return self._for(node)
            case syntax.While():
                return self._while(node)
        return self._jump(node)

    def _nested(self, node: syntax.Statement | None, is_loop: bool = False) -> Step:
        self.scope.loops += is_loop
        with self.scope.nested():
            step = sequence([]) if node is None else self.step(node)
        self.scope.loops -= is_loop
        return step

    def declaration(self, node: syntax.Declaration, declared: Declared) -> Step:
        slot, tracer = self.scope.declare(node.span, node.name, declared.type).slot, self.tracer
        role = f"the value of {node.name}"
        initial = node.value and self.expressions.expecting(node.value, declared.type, role)

        def run(frame: Frame) -> None:
            frame[slot], frame[slot + 1] = declared.blank(frame), tracer.mask
            if initial is not None:
                frame[slot] = _fitted(node.span, node.name, frame[slot], initial(frame))

        return run

    def _assignment(self, node: syntax.Assignment) -> Step:
        expressions, target, value, operator = (
            self.expressions,
            node.target,
            node.value,
            node.operator,
        )
        kind, put = self._setter(target)
        if isinstance(value, syntax.Call) and value.function in "+-" and len(value.arguments) == 2:
            if not operator and value.arguments[0].span.text == target.span.text:
                operator, value = value.function, value.arguments[1]
        typed = expressions.typed(value)
        if operator and operator in "+-" and kind == REAL and typed.type.is_scalar:
            term = expressions.call(node.span, "-", [typed]) if operator == "-" else typed
            get = self._running_sum(expressions.leaf(target).get, self.tracer.getter(term))
        else:
            if operator:
                typed = expressions.call(node.span, operator, [expressions.typed(target), typed])
            if not kind.accepts(typed.type):
                problem = f"{target.span.text} is of type {kind}, but is given a value of type {typed.type}."
                raise ModelError(node.span, problem)
            get = self.tracer.getter(typed)
        return lambda frame: put(frame, get(frame))

    def _running_sum(self, total: Getter, term: Getter) -> Getter:
        tracer = self.tracer

        def get(frame: Frame) -> Value:
            a, b = total(frame), term(frame)
            is_open = (a != a and is_unknown(a)) or (b != b and is_unknown(b))
            return tracer.recorder.add(a, b) if is_open else a + b

        return get

    def _setter(self, target: syntax.Expression) -> tuple[Type, Setter]:
        if isinstance(target, syntax.Call) and target.function == "()":
            kinds, setters = zip(*map(self._setter, target.arguments), strict=True)

            def unpack(frame: Frame, value: Value) -> None:
                for put, member in zip(setters, copied(value), strict=True):
                    put(frame, member)

            return Type("tuple", members=kinds), unpack
        path: list[syntax.Index | syntax.Member] = []
        root = target
        while isinstance(root, syntax.Index | syntax.Member):
            path.insert(0, root)
            root = root.base
        if not isinstance(root, syntax.Name):
            raise ModelError(target.span, "only a variable, or part of one, can be assigned to.")
        binding = self.scope.find(root.span, root.name)
        if binding.owner != self.scope.block or binding.owner in ("data", "parameters"):
            raise ModelError(
                root.span,
                f"{root.name} belongs to {binding.owner}, so it cannot be assigned to here.",
            )
        kind, keys = binding.type, [binding.slot]
        getters: list[Getter] = []
        is_single: list[bool] = []
        for part in path:
            if isinstance(part, syntax.Member):  # an array of tuples is a tuple of arrays
                kind, keys = member_type(part, kind), [*keys, part.position - 1]
                continue
            if not all(is_single):
                raise ModelError(
                    target.span, "on the left, nothing may follow several subscripts at once."
                )
            more, single = self.expressions.subscripts(part.subscripts)
            kind, getters, is_single = (
                indexed_type(part.span, kind, single),
                getters + more,
                is_single + single,
            )
        place = Place(self.tracer, target.span, root.name, kind)
        return kind, _writing(place, keys, getters, quick=kind.is_scalar)

    def _procedure(self, call: syntax.Call) -> Step:
        tracer = self.tracer
        if call.function not in ("print", "reject", "fatal_error"):
            found = self.expressions.leaf(call)
            if found.type != VOID:
                raise ModelError(call.span, f"{call.function} returns a value, which is not used.")
            return found.get
        parts = [
            part.value
            if isinstance(part, syntax.Literal) and isinstance(part.value, str)
            else self.expressions.leaf(part)
            for part in call.arguments
        ]

        def run(frame: Frame) -> bool:
            text = "".join(part if isinstance(part, str) else _shown(part, frame) for part in parts)
            if call.function == "print":
                tracer.show(call.span, text)
                return False
            error = Forbidden(call.span, f"the program stops here: {text}")
            if call.function == "fatal_error":
                tracer.alarm(tracer.mask, error)
                if tracer.mask is not None:
                    return False
            raise error

        return run

    def _for(self, node: syntax.For) -> Step:
        expressions, tracer, over = self.expressions, self.tracer, node.over
        if isinstance(over, syntax.Range):
            assert over.first and over.last
            first, last = (
                expressions.expecting(e, INT, "the end of a range") for e in (over.first, over.last)
            )
            kind, items = INT, lambda frame: _counting(tracer, node.span, first(frame), last(frame))
        else:
            container = expressions.leaf(over)
            depth = 1 if container.type.dimensions else container.type.rank
            kind = indexed_type(over.span, container.type, [True] * max(depth, 1))
            place = Place(tracer, over.span, over.span.text, kind)
            items = lambda frame: _each(place, container.get(frame), depth)  # noqa: E731
        with self.scope.nested():
            slot = self.scope.declare(node.span, node.counter, kind, "its loop").slot
            body = self._nested(node.body, is_loop=True)

        def passes(frame: Frame) -> Iterator[Value]:
            for frame[slot], condition in items(frame):
                yield condition

        return loop(tracer, node.span, passes, body, bounded=True)

    def _while(self, node: syntax.While) -> Step:
        test, tracer = self.expressions.expecting(node.condition, REAL, "a condition"), self.tracer

        def passes(frame: Frame) -> Iterator[Value]:
            while True:
                tracer.count_passes(node.span, 10)  # so that an endless one is stopped soon
                yield test(frame)

        return loop(tracer, node.span, passes, self._nested(node.body, is_loop=True), bounded=False)

    def _jump(self, node: syntax.Jump) -> Step:
        tracer, result, get = self.tracer, self.scope.result, None
        if node.kind != "return" and not self.scope.loops:
            raise ModelError(node.span, f"{node.kind} is not inside a loop.")
        if node.kind == "return" and (result is None or (result == VOID) != (node.value is None)):
            wanted = "is not inside a function" if result is None else f"must give {result}"
            raise ModelError(node.span, f"this return {wanted}.")
        if node.value and result:
            get = self.expressions.expecting(
                node.value, result, f"the result of {self.scope.block}"
            )

        def run(frame: Frame) -> bool:
            value = get and copied(get(frame))
            tracer.exits.append((node.kind, tracer.mask, value))
            return True

        return run


def _fitted(span: Span, name: str, old: Value, new: Value) -> Value:
    each_member(lambda a, b: verify_fits(span, name, a, b), old, new)
    return copied(new)


def _writing(place: Place, keys: list[int], getters: Sequence[Getter], quick: bool) -> Setter:
    tracer, span, mask_slot, (*outer, key) = place.tracer, place.span, keys[0] + 1, keys

    def put(frame: Frame, value: Value) -> None:
        holder, is_masked = frame, tracer.mask is not frame[mask_slot]
        for step in outer:
            holder = holder[step]
        if not getters:
            value = value if quick else _fitted(span, span.text, holder[key], value)
            holder[key] = (
                tracer.chosen(span, tracer.mask, value, holder[key]) if is_masked else value
            )
            return
        array, subscripts = holder[key], [get(frame) for get in getters]
        if is_masked:
            value = tracer.chosen(span, tracer.mask, value, place.read(array, subscripts))
        if quick and all([0 < k <= size for k, size in zip(subscripts, array.shape, strict=True)]):
            array[tuple([k - 1 for k in subscripts])] = value
        else:
            place.write(array, subscripts, value)

    return put


def _counting(
    tracer: Tracer, span: Span, first: Value, last: Value
) -> Iterator[tuple[Value, Value]]:
    """Each value of a counter, and the condition for reaching it."""
    if first == first and last == last:
        tracer.count_passes(span, max(0, last - first + 1))
        return zip(range(first, last + 1), itertools.repeat(1))
    counters = (
        first + k if first == first else tracer.apply(span, INT, Expr.__add__, first, k)
        for k in itertools.count()
    )
    return ((counter, tracer.apply(span, INT, Expr.__le__, counter, last)) for counter in counters)


def _each(place: Place, container: Value, depth: int) -> Iterator[tuple[Value, Value]]:
    """The elements of a container; those of a matrix column by column."""
    some = container = copied(container)
    while isinstance(some, list):
        some = some[0]
    for index in np.ndindex(some.shape[:depth][::-1]):
        yield place.read(container, [k + 1 for k in index[::-1]]), 1


def _shown(leaf: Leaf, frame: Frame) -> str:
    if is_unknown(value := leaf.get(frame)):
        return f"<{leaf.span.text}>"
    return (
        np.array2string(value, separator=",", formatter={"all": "{:g}".format})
        if isinstance(value, np.ndarray)
        else f"{value}"
    )
