"""The text of one LLVM function: names, blocks, stack slots and declarations."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from lacewing.ir.ops import Type

ELEMENT_TYPES = {Type.REAL: "double", Type.INT: "i64", Type.BOOL: "i1"}


class Value(NamedTuple):
    element: str
    name: str
    width: int = 1

    @property
    def type(self) -> str:
        return type_name(self.element, self.width)

    @property
    def suffix(self) -> str:
        """How an intrinsic's name spells this type."""
        element = {"double": "f64", "float": "f32"}.get(self.element, self.element)
        return element if self.width == 1 else f"v{self.width}{element}"

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


def type_name(element: str, width: int) -> str:
    return element if width == 1 else f"<{width} x {element}>"


def literal(element: str, number: float, width: int = 1) -> Value:
    text = f"0x{struct.pack('>d', number).hex()}" if element == "double" else str(int(number))
    return Value(element, text if width == 1 else f"splat ({element} {text})", width)


class Assembly:
    def __init__(self, declarations: dict[str, str]) -> None:
        self.declarations = declarations
        self.entry: list[str] = []
        self.lines: list[str] = []
        self._names = 0

    def fresh(self, prefix: str = "%v") -> str:
        self._names += 1
        return f"{prefix}{self._names}"

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def compute(self, element: str, width: int, instruction: str) -> Value:
        name = self.fresh()
        self.lines.append(f"{name} = {instruction}")
        return Value(element, name, width)

    def binary(self, instruction: str, a: Value, b: Value) -> Value:
        element = "i1" if "cmp" in instruction else a.element
        return self.compute(element, a.width, f"{instruction} {a}, {b.name}")

    def select(self, condition: Value, a: Value, b: Value) -> Value:
        return self.compute(a.element, a.width, f"select {condition}, {a}, {b}")

    def convert(self, instruction: str, value: Value, element: str) -> Value:
        target = type_name(element, value.width)
        return self.compute(element, value.width, f"{instruction} {value} to {target}")

    def call(self, element: str, width: int, name: str, *args: Value, flags: str = "") -> Value:
        result = type_name(element, width)
        types = ", ".join(arg.type for arg in args)
        self.declarations.setdefault(name, f"declare {result} @{name}({types}) nounwind")
        instruction = f"call {flags} {result} @{name}({', '.join(map(str, args))})"
        if element == "void":
            self.do(instruction)
            return Value(element, "")
        return self.compute(element, width, instruction)

    def spread(self, value: Value, width: int) -> Value:
        """A scalar copied to every lane."""
        if value.width == width:
            return value
        if not value.name.startswith("%"):
            return Value(value.element, f"splat ({value})", width)
        blank = Value(value.element, "poison", width)
        first = self.compute(value.element, width, f"insertelement {blank}, {value}, i64 0")
        pattern = f"<{width} x i32> zeroinitializer"
        return self.compute(value.element, width, f"shufflevector {first}, {blank}, {pattern}")

    def vector(self, lanes: list[Value]) -> Value:
        element, width = lanes[0].element, len(lanes)
        built = Value(element, "poison", width)
        for index, lane in enumerate(lanes):
            built = self.compute(element, width, f"insertelement {built}, {lane}, i32 {index}")
        return built

    def lane(self, vector: Value, index: int) -> Value:
        return self.compute(vector.element, 1, f"extractelement {vector}, i64 {index}")

    def slot(self, element: str, width: int = 1, start: Value | None = None) -> Value:
        """A place on the stack, which LLVM keeps in a register where it can."""
        name = self.fresh("%s")
        self.entry.append(f"{name} = alloca {type_name(element, width)}")
        if start is not None:
            self.entry.append(f"store {start}, ptr {name}")
        return Value("ptr", name)

    def address(self, element: str, base: Value, index: Value) -> Value:
        return self.compute("ptr", index.width, f"getelementptr {element}, {base}, {index}")

    def load(self, element: str, pointer: Value, width: int = 1) -> Value:
        return self.compute(element, width, f"load {type_name(element, width)}, {pointer}, align 4")

    def store(self, value: Value, pointer: Value) -> None:
        self.do(f"store {value}, {pointer}, align 4")

    def branch(self, condition: Value) -> tuple[str, str]:
        """Start the block where the condition holds. Returns labels for otherwise and after."""
        yes, no, after = self.fresh("b"), self.fresh("b"), self.fresh("b")
        self.lines += [f"br {condition}, label %{yes}, label %{no}", f"{yes}:"]
        return no, after

    def jump(self, target: str, next_block: str) -> None:
        self.lines += [f"br label %{target}", f"{next_block}:"]

    def leave(self, result: Value) -> None:
        self.lines += [f"ret {result}", f"{self.fresh('b')}:"]

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        otherwise, _ = self.branch(condition)
        yield
        self.jump(otherwise, otherwise)

    @contextmanager
    def counting(self, start: Value, stop: Value, step: int = 1) -> Iterator[Value]:
        """A loop from `start` while the counter is below `stop`, or above it if `step` < 0."""
        place, body = self.slot("i64"), self.fresh("b")
        test = "icmp slt" if step > 0 else "icmp sgt"
        with self.when(self.binary(test, start, stop)):
            self.store(start, place)
            self.jump(body, body)
            counter = self.load("i64", place)
            yield counter
            following = self.binary("add nsw", counter, literal("i64", step))
            self.store(following, place)
            after = self.fresh("b")
            again = self.binary(test, following, stop)
            self.lines += [f"br {again}, label %{body}, label %{after}", f"{after}:"]
