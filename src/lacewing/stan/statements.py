"""Checks statements, and turns each into a step that traces it."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from lacewing.errors import ModelError, Span
from lacewing.ir.expr import Expr
from lacewing.stan import sweeps, syntax
from lacewing.stan.assignments import assignment, fitted
from lacewing.stan.control import Step, branch, loop, sequence
from lacewing.stan.declarations import Declared
from lacewing.stan.densities import increment, sampling
from lacewing.stan.expressions import Expressions
from lacewing.stan.forecast import inner_passes
from lacewing.stan.indexing import Forbidden, Place, indexed_type
from lacewing.stan.scopes import COUNTER
from lacewing.stan.tracer import Tracer
from lacewing.stan.types import INT, REAL, VOID, Type
from lacewing.stan.values import Frame, Value, copied, is_unknown, shape_of

_MOST_NUMBERS_IN_WHILE = 1_000_000_000

_Items = Iterable[tuple[Value, Value]]  # each value of a counter, and the condition for reaching it


class Statements:
    def __init__(self, expressions: Expressions) -> None:
        self.expressions = expressions
        self.tracer, self.scope = expressions.tracer, expressions.scope

    def step(self, node: syntax.Statement) -> Step:
        expressions = self.expressions
        if isinstance(node, syntax.Sampling | syntax.Increment) and not self.scope.allows("_lp"):
            raise ModelError(
                node.span,
                f"{self.scope.block} may not add to the log density.",
                "Only model, and a function whose name ends in _lp, may. To draw a value, assign "
                "it from an _rng function.",
            )
        match node:
            case syntax.Declaration():
                return self.declaration(node, Declared(expressions, node))
            case syntax.Assignment():
                return assignment(expressions, node)
            case syntax.Sampling():
                return sequence(sampling(expressions, node))
            case syntax.Increment():
                return sequence(increment(expressions, node.value))
            case syntax.Procedure():
                return self._procedure(node.call)
            case syntax.Block():
                with self.scope.nested():
                    return sequence([self.step(each) for each in node.body])
            case syntax.If():
                test = expressions.expecting(node.condition, REAL, "a condition")
                then, otherwise = (self._nested(each) for each in (node.then, node.otherwise))
                return branch(self.tracer, node.span, test, then, otherwise)
            case syntax.For(over=syntax.Range() as over):
                return self._for(node, over)
            case syntax.For():
                return self._for_each(node)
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
        role, is_scalar = f"the value of {node.name}", declared.type.is_scalar
        initial = None
        if node.value is not None:
            initial = self.expressions.expecting(node.value, declared.type, role)

        def run(frame: Frame) -> None:
            frame[slot], frame[slot + 1] = declared.blank(frame), tracer.mask
            if initial is not None:
                new = initial(frame)
                frame[slot] = new if is_scalar else fitted(node.span, node.name, frame[slot], new)

        return run

    def _procedure(self, call: syntax.Call) -> Step:
        tracer = self.tracer
        if call.function not in ("print", "reject", "fatal_error"):
            found = self.expressions.typed(call)
            if found.type != VOID:
                raise ModelError(call.span, f"{call.function} returns a value, which is not used.")
            return tracer.getter(found)
        parts = [self._wording(argument) for argument in call.arguments]

        def run(frame: Frame) -> bool:
            tracer.singly()
            text = "".join(part(frame) for part in parts)
            if call.function == "print":
                tracer.show(call.span, text)
                return False
            error = Forbidden(call.span, f"the program stops here: {text}")
            if call.function == "reject" or tracer.mask is None:
                raise error
            tracer.alarm(tracer.mask, error)
            tracer.exits.append(("stop", tracer.mask, None))
            return True

        return run

    def _wording(self, node: syntax.Expression) -> Callable[[Frame], str]:
        """What is not known before sampling is shown as it is written."""
        written = f"<{node.span.text}>"
        if isinstance(node, syntax.Literal) and isinstance(text := node.value, str):
            return lambda frame: text
        if "target" in syntax.called(node):
            return lambda frame: written
        get = self.expressions.leaf(node).get
        return lambda frame: written if is_unknown(value := get(frame)) else _shown(value)

    def _counted(
        self, node: syntax.For, kind: Type
    ) -> tuple[Step, Callable[[Frame, _Items], bool]]:
        """The body, and what runs it for each item. The caller gives the counter a scope."""
        slot = self.scope.declare(node.span, node.counter, kind, COUNTER).slot
        body = self._nested(node.body, is_loop=True)

        def passes(frame: Frame, items: _Items) -> Iterator[Value]:
            for frame[slot], condition in items:
                yield condition

        def run(frame: Frame, items: _Items) -> bool:
            try:
                return loop(self.tracer, node.span, frame, passes(frame, items), body, bounded=True)
            except ModelError as error:
                _name_pass(error, node.counter, frame[slot])
                raise

        return body, run

    def _for(self, node: syntax.For, over: syntax.Range) -> Step:
        assert over.first and over.last
        tracer, role = self.tracer, "the end of a range"
        start, end = (self.expressions.expecting(e, INT, role) for e in (over.first, over.last))
        with self.scope.nested():
            body, singly = self._counted(node, INT)
            at_once = sweeps.independent(node, self.scope, tracer, body)

        inside = inner_passes(self.scope, node)

        def run(frame: Frame) -> bool:
            first, last = start(frame), end(frame)
            if first != first or last != last:
                return singly(frame, _counting(tracer, node.span, first, last))
            if (length := last - first + 1) > 0:
                tracer.count_passes(node.span, length, inside(frame, first, length))
            is_long = last - first >= sweeps.SHORTEST
            if not (at_once and is_long and tracer.mask is None and not tracer.recorder.sweep):
                return singly(frame, zip(range(first, last + 1), itertools.repeat(1)))
            passes = np.arange(first, last + 1)
            at_once.run(frame, passes, lambda some: singly(frame, zip(some, itertools.repeat(1))))
            return False

        return run

    def _for_each(self, node: syntax.For) -> Step:
        assert not isinstance(node.over, syntax.Range)
        span, container = node.over.span, self.expressions.leaf(node.over)
        if not container.type.rank:
            problem = f"a loop needs a range or a container, but {span.text} is {container.type}."
            raise ModelError(span, problem, f"To count up to it, write 1:{span.text}.")
        depth = 1 if container.type.dimensions else container.type.rank
        kind = indexed_type(span, container.type, [True] * depth)
        place = Place(self.tracer, span, span.text, kind)
        with self.scope.nested():
            _, run = self._counted(node, kind)
        inside = inner_passes(self.scope, node)

        def each(frame: Frame) -> bool:
            values = copied(container.get(frame))
            length = math.prod(shape := _leading_shape(values, depth))
            self.tracer.count_passes(node.span, length, inside(frame, 1, length))
            indices = np.ndindex(shape[::-1])  # a matrix goes column by column
            return run(frame, ((place.read(values, [k + 1 for k in i[::-1]]), 1) for i in indices))

        return each

    def _while(self, node: syntax.While) -> Step:
        test, tracer = self.expressions.expecting(node.condition, REAL, "a condition"), self.tracer
        body, condition = self._nested(node.body, is_loop=True), node.condition.span
        names = {each.name for each in syntax.walk(node.condition) if isinstance(each, syntax.Name)}
        never_ends = not (
            names & syntax.assigned(node.body)
            or syntax.can_leave(node.body)
            or any(name.endswith("_rng") for name in syntax.called(node.condition))
            or syntax.called(node.body) & {"reject", "fatal_error"}
        )

        def passes(frame: Frame) -> Iterator[Value]:
            most_numbers = tracer.numbers + _MOST_NUMBERS_IN_WHILE
            for number in itertools.count():
                if number == tracer.longest_while or tracer.numbers > most_numbers:
                    problem = f"this loop has not ended after {number:,} passes."
                    advice = "If it does need more, write it as a for loop."
                    raise ModelError(condition, problem, advice)
                if number and never_ends:
                    problem = f"this loop never ends, since nothing in it changes {condition.text}."
                    raise ModelError(condition, problem)
                tracer.count_passes(node.span)
                yield test(frame)

        return lambda frame: loop(tracer, node.span, frame, passes(frame), body, bounded=False)

    def _jump(self, node: syntax.Jump) -> Step:
        tracer, result, get = self.tracer, self.scope.result, None
        if node.kind != "return" and not self.scope.loops:
            raise ModelError(node.span, f"{node.kind} is not inside a loop.")
        if node.kind == "return" and (result is None or (result == VOID) != (node.value is None)):
            wanted = "is not inside a function" if result is None else f"must give {result}"
            raise ModelError(node.span, f"this return {wanted}.")
        if node.value and result:
            role = f"the result of {self.scope.block}"
            get = self.expressions.expecting(node.value, result, role)

        def run(frame: Frame) -> bool:
            value = None if get is None else copied(get(frame))
            tracer.exits.append((node.kind, tracer.mask, value))
            return True

        return run


def _name_pass(error: ModelError, counter: str, value: Value) -> None:
    if not isinstance(error.where, Span) or not isinstance(value, int):
        return
    if counter in re.findall(r"\w+", error.where.text):
        rest = error.problem.removeprefix("when ")
        joint = ", " if rest == error.problem else " and "
        error.problem = f"when {counter} is {value}{joint}{rest}"


def _counting(tracer: Tracer, span: Span, first: Value, last: Value) -> _Items:
    """Between ends that are not both known."""
    for k in itertools.count():
        counter = first + k if first == first else tracer.apply(span, INT, Expr.__add__, first, k)
        yield counter, tracer.apply(span, INT, Expr.__le__, counter, last)


def _leading_shape(container: Value, depth: int) -> tuple[int, ...]:
    while isinstance(container, list):
        container = container[0]
    return shape_of(container)[:depth]


def _shown(value: Value) -> str:
    if isinstance(value, list):
        return f"({','.join(map(_shown, value))})"
    if isinstance(value, np.ndarray):
        return np.array2string(value, separator=",", formatter={"all": "{:g}".format})
    return str(value) if isinstance(value, int) else f"{value:g}"
