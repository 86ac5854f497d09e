"""The variables that are in scope while a program is checked, and where each lives in a frame."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from lacewing.errors import ModelError, Span, did_you_mean
from lacewing.stan.types import Type

COUNTER = "its loop"  # as an owner


@dataclass(frozen=True)
class Binding:
    """The value is at `slot`, and the mask that it was declared under at `slot + 1`."""

    span: Span
    type: Type
    slot: int
    owner: str  # the block that may assign to it, or what it is if nothing may


class Scope:
    def __init__(self, block: str, result: Type | None = None) -> None:
        self.block = block  # a block's name, or a function's
        self.result = result  # of the function, if it is one
        self.bindings: dict[str, Binding] = {}
        self.unconstrained: set[str] = set()  # parameters whose type is not like simplex
        self.slots = 0
        self.loops = 0

    def declare(self, span: Span, name: str, kind: Type, owner: str | None = None) -> Binding:
        if (earlier := self.bindings.get(name)) is not None:
            raise ModelError(span, f"{name} is already declared on line {earlier.span.line}.")
        self.bindings[name] = Binding(span, kind, self.slots, owner or self.block)
        self.slots += 2
        return self.bindings[name]

    def find(self, span: Span, name: str) -> Binding:
        if name not in self.bindings:
            advice = did_you_mean(name, self.bindings) or "Declare it before it is used."
            raise ModelError(span, f"{name} is not declared here.", advice)
        return self.bindings[name]

    @contextmanager
    def nested(self) -> Iterator[None]:
        outer = len(self.bindings)
        yield
        while len(self.bindings) > outer:
            self.bindings.popitem()

    def allows(self, suffix: str) -> bool:
        """Whether this may draw (`_rng`) or add to the log density (`_lp`)."""
        if self.result is not None:
            return self.block.endswith((suffix, "_jacobian" if suffix == "_lp" else suffix))
        if suffix == "_rng":
            return self.block in ("transformed data", "generated quantities")
        return self.block in ("transformed parameters", "model")
