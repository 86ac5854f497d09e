"""The functions that a program defines. A call is traced like the rest of the program."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lacewing.distributions.graph import UnrollMore
from lacewing.errors import ModelError, Span
from lacewing.ir.limits import within_limits
from lacewing.stan import syntax
from lacewing.stan.control import Step, attempt
from lacewing.stan.expressions import Expressions
from lacewing.stan.indexing import Forbidden
from lacewing.stan.scopes import Scope
from lacewing.stan.statements import Statements
from lacewing.stan.tracer import Tracer
from lacewing.stan.types import VOID, Type
from lacewing.stan.values import Value

_DEEPEST = 1_000
MOST_RECURSIVE_CALLS = 300_000


class UserFunction:
    def __init__(self, node: syntax.Function, tracer: Tracer) -> None:
        self.node, self.tracer, self.result = node, tracer, node.result
        self.types = [kind for _, kind in node.parameters]
        self._scope = Scope(node.name, node.result)
        self._body: Step | None = None
        self._calls = 0  # since the outermost began
        self._callers: list[object] = []  # the mask of each call under way

    def check(self, functions: UserFunctions) -> None:
        for name, kind in self.node.parameters:
            self._scope.declare(self.node.span, name, kind, "the function's caller")
        assert self.node.body is not None
        self._body = Statements(Expressions(self.tracer, self._scope, functions)).step(
            self.node.body
        )

    def _recur(self, span: Span) -> None:
        tracer, name, depth = self.tracer, self.node.name, len(self._callers)
        is_uncertain = tracer.mask is not self._callers[0]  # an unknown decides how deep it goes
        self._calls += 10 if is_uncertain else 1
        if depth > _DEEPEST:
            raise ModelError(span, f"{name} calls itself more than {_DEEPEST:,} deep.")
        if self._calls > MOST_RECURSIVE_CALLS:
            raise ModelError(span, f"{name} calls itself too many times.", "Write it as a loop.")
        if is_uncertain and depth == tracer.unrolled // 2:
            tracer.alarm(tracer.mask, UnrollMore(span))
        if is_uncertain and depth > tracer.unrolled:
            raise Forbidden(span, UnrollMore(span).problem)

    def call(self, span: Span, arguments: Sequence[Value]) -> Value:
        tracer, callers = self.tracer, self._callers
        outer, first = tracer.mask, len(tracer.exits)
        tracer.count_passes(span)
        if callers:
            self._recur(span)
        else:
            self._calls = 0
        frame: list[Value] = [None] * self._scope.slots
        frame[: 2 * len(arguments) : 2] = arguments
        assert self._body is not None
        callers.append(outer)
        try:
            ended = attempt(tracer, self._body, frame)
            returns = [each[1:] for each in tracer.exits[first:] if each[0] == "return"]
        finally:
            callers.pop()
            del tracer.exits[first:]
            tracer.mask = outer
        if ended and not returns:
            raise Forbidden(span, f"{self.node.name} rejects whatever it is given here.")
        if self.result == VOID:
            return None
        if not ended:
            raise ModelError(self.node.span, f"{self.node.name} can end without returning a value.")
        result = returns[-1][1]
        for mask, value in returns[-2::-1]:
            result = tracer.chosen(self.node.span, mask, value, result)
        return result


class UserFunctions:
    def __init__(self, nodes: Sequence[syntax.Function], tracer: Tracer) -> None:
        self._named: dict[str, list[UserFunction]] = {}
        for node in nodes:
            if node.body is not None:
                new = UserFunction(node, tracer)
                for other in self._named.get(node.name, []):
                    if other.types == new.types:
                        problem = f"{node.name} is already defined on line {other.node.span.line}."
                        raise ModelError(node.span, problem)
                self._named.setdefault(node.name, []).append(new)
        for overloads in self._named.values():
            for function in overloads:
                with within_limits(function.node.span):
                    function.check(self)

    def __contains__(self, name: str) -> bool:
        return _normalised(name) in self._named

    def __iter__(self) -> Iterator[str]:
        return iter(self._named)

    def find(self, span: Span, name: str, types: Sequence[Type]) -> UserFunction | None:
        """The overload that needs the fewest promotions."""
        fits = [
            (
                sum(wanted != given for wanted, given in zip(function.types, types, strict=True)),
                function,
            )
            for function in self._named.get(_normalised(name), [])
            if len(function.types) == len(types) and all(map(Type.accepts, function.types, types))
        ]
        best = [function for cost, function in fits if cost == min(cost for cost, _ in fits)]
        if len(best) > 1:
            raise ModelError(span, f"this call fits more than one of the functions called {name}.")
        return best[0] if best else None


def _normalised(name: str) -> str:
    return name.replace("_lupdf", "_lpdf").replace("_lupmf", "_lpmf")
