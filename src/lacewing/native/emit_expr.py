"""LLVM instructions for expressions, one at a time or across the lanes of a vector."""

from __future__ import annotations

from dataclasses import dataclass

from lacewing.ir.expr import Array, Axis, Expr, Storage
from lacewing.ir.forms import replace, walk
from lacewing.ir.ops import Op, Type
from lacewing.ir.statements import Status
from lacewing.native.assembly import ELEMENT_TYPES, Assembly, Value, literal
from lacewing.native.elementary import expansion
from lacewing.native.known import Known
from lacewing.native.linkage import Linkage

_REAL_INSTRUCTIONS = {
    Op.ADD: "fadd contract",
    Op.SUBTRACT: "fsub contract",
    Op.MULTIPLY: "fmul contract",
    Op.DIVIDE: "fdiv",
    Op.LESS: "fcmp olt",
    Op.AT_MOST: "fcmp ole",
    Op.EQUAL: "fcmp oeq",
}
_INTEGER_INSTRUCTIONS = {
    Op.ADD: "add",
    Op.SUBTRACT: "sub",
    Op.MULTIPLY: "mul",
    Op.LESS: "icmp slt",
    Op.AT_MOST: "icmp sle",
    Op.EQUAL: "icmp eq",
    Op.AND: "and",
    Op.OR: "or",
    Op.XOR: "xor",
    Op.SHIFT_LEFT: "shl",
    Op.SHIFT_RIGHT: "lshr",
}
_INTRINSICS = {Op.ABS: "fabs", Op.SQRT: "sqrt", Op.FLOOR: "floor", Op.FUSED: "fmuladd"}
_LIBM = {Op.EXP: "exp", Op.EXPM1: "expm1", Op.LOG: "log", Op.LOG1P: "log1p", Op.POWER: "pow"}
_INDEXING = {Op.COUNTER, Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.LOAD}
_NARROW = {"int32": "i32", "float32": "float"}
_WIDENING = {"i32": "sext", "float": "fpext"}
_MOST_INLINED = 64  # per kernel; each one adds about a millisecond of compile time


@dataclass(frozen=True)
class Lanes:
    """The iterations of a loop that are running side by side."""

    axis: Axis
    width: int
    first: Axis  # counts the first lane alone
    mask: Value | None  # None where every lane is in use
    count: Value
    each: tuple[Axis, ...] = ()  # in a long loop, a counter for each; spare lanes repeat the last


class ExpressionEmitter:
    def __init__(self, linkage: Linkage) -> None:
        self.linkage = linkage
        self.code = Assembly(linkage.declarations)
        self.known = Known()
        self.lanes: Lanes | None = None
        self.pointers: dict[Array, Value] = {}
        self.fault = self.code.slot("i64", start=literal("i64", 0))
        self.fault_value = self.code.slot("double", start=literal("double", 0))
        self._inlined = 0

    def pointer(self, array: Array) -> Value:
        if array not in self.pointers:
            element = ELEMENT_TYPES[array.type]
            self.pointers[array] = (
                self.code.slot(element, start=literal(element, 0))
                if array.storage is Storage.SCALAR
                else Value("ptr", f"%a{len(self.pointers)}")
            )
        if array.storage is Storage.GROWING:
            return self.code.load("ptr", self.frame_word(self.linkage.word(array)))
        return self.pointers[array]

    def frame_word(self, word: int) -> Value:
        return self.code.address("i64", Value("ptr", "%frame"), literal("i64", word))

    def value(self, root: Expr, width: int = 1) -> Value:
        """The value of an expression, spread over `width` lanes if it is the same in each."""
        if root not in self.known:
            for expr in walk([root], lambda e: e not in self.known and e.op is not Op.LOAD):
                if expr not in self.known:
                    self.known[expr] = self._emit(expr)
        found = self.known[root]
        return self.code.spread(found, max(width, found.width))

    def varies(self, expr: Expr) -> bool:
        return self.lanes is not None and self.lanes.axis in expr.axes

    def _emit(self, expr: Expr) -> Value:
        if expr.op is Op.CONSTANT:
            return literal(ELEMENT_TYPES[expr.type], expr.payload.item())
        if expr.op is Op.LOAD:
            return self._load(expr.payload, expr.args[0])
        width = self.lanes.width if self.lanes and self.varies(expr) else 1
        if (simpler := expansion(expr, width > 1 and self._inlined < _MOST_INLINED)) is not None:
            self._inlined += width > 1 and expr.op in _LIBM and expr.op is not Op.POWER
            return self.value(simpler, width)
        args = [self.value(arg, width) for arg in expr.args]
        if expr.op is Op.CALL:
            return self._each_lane(self.linkage.function(expr.payload), args)
        if expr.op in _LIBM:
            return self._each_lane(_LIBM[expr.op], args)
        if expr.op is Op.SUBSCRIPT:
            return self._subscript(expr, args)
        return self.operate(expr.op, args)

    def operate(self, op: Op, args: list[Value]) -> Value:
        code, a, b = self.code, args[0], args[-1]
        is_real = a.element == "double"
        if instruction := (_REAL_INSTRUCTIONS if is_real else _INTEGER_INSTRUCTIONS).get(op):
            return code.binary(instruction, a, b)
        if op in _INTRINSICS:
            return code.call("double", a.width, f"llvm.{_INTRINSICS[op]}.{a.suffix}", *args)
        zero = literal(a.element, 0, a.width)
        match op:
            case Op.FIXED:
                return a
            case Op.NEGATE if is_real:
                return code.compute("double", a.width, f"fneg {a}")
            case Op.NEGATE:
                return code.binary("sub", zero, a)
            case Op.NOT:
                return code.binary("xor", a, literal("i1", 1, a.width))
            case Op.WHERE:
                return code.select(*args)
            case Op.GUARD:
                return code.select(a, b, literal("double", float("-inf"), a.width))
            case Op.TIMES:
                live = code.binary("and", *[code.binary("fcmp une", x, zero) for x in args])
                return code.select(live, code.binary("fmul", a, b), zero)
            case Op.MAXIMUM | Op.MINIMUM:
                second = self.operate(Op.LESS, [a, b] if op is Op.MAXIMUM else [b, a])
                if is_real:
                    second = code.binary("or", second, code.binary("fcmp uno", b, b))
                return code.select(second, b, a)
            case Op.TO_REAL:
                return code.convert("uitofp" if a.element == "i1" else "sitofp", a, "double")
            case Op.TO_INT:
                whole = code.convert("fptosi" if is_real else "zext", a, "i64")
                return code.compute("i64", a.width, f"freeze {whole}")
            case Op.BITS | Op.FROM_BITS:
                return code.convert("bitcast", a, "i64" if is_real else "double")
        raise NotImplementedError(f"{op} must be lowered before code is emitted")

    def _each_lane(self, function: str, args: list[Value]) -> Value:
        code, width = self.code, args[0].width
        if self.lanes is None or width == 1:
            return code.call("double", 1, function, *args)
        places = [code.slot("double", width) for _ in args]
        for arg, place in zip(args, places, strict=True):
            code.store(arg, place)
        with code.counting(literal("i64", 0), self.lanes.count) as lane:
            cells = [code.address("double", place, lane) for place in places]
            result = code.call("double", 1, function, *[code.load("double", c) for c in cells])
            code.store(result, cells[0])
        return code.load("double", places[0], width)

    def _subscript(self, expr: Expr, args: list[Value]) -> Value:
        """Notes a position that is out of range, and carries on safely with the first."""
        code, position, width = self.code, args[0], args[0].width
        one = literal("double", 1, width)
        size = literal("double", expr.payload.size, width)
        if args[1:]:
            size = self.operate(Op.TO_REAL, args[1:])
        good = code.binary("fcmp oeq", position, self.operate(Op.FLOOR, [position]))
        good = code.binary("and", good, code.binary("fcmp oge", position, one))
        good = code.binary("and", good, code.binary("fcmp ole", position, size))
        bad = self.masked(self.operate(Op.NOT, [good]), literal("i1", 0, width))
        with code.when(self.across("or", bad)):
            shown = code.select(bad, position, literal("double", float("-inf"), width))
            code.store(self.across("fmaximum", shown), self.fault_value)
            place = self.linkage.fault(Status.BAD_SUBSCRIPT, expr.payload.span)
            code.store(literal("i64", place), self.fault)
        whole = self.operate(Op.TO_INT, [code.select(good, position, one)])
        return code.binary("sub", whole, literal("i64", 1, width))

    def masked(self, value: Value, elsewhere: Value) -> Value:
        if self.lanes is None or self.lanes.mask is None or value.width == 1:
            return value
        return self.code.select(self.lanes.mask, value, elsewhere)

    def across(self, reduction: str, value: Value) -> Value:
        """One value from all lanes."""
        if value.width == 1:
            return value
        name = f"llvm.vector.reduce.{reduction}.{value.suffix}"
        if reduction == "fadd":
            start = literal("double", -0.0)
            return self.code.call("double", 1, name, start, value, flags="reassoc")
        return self.code.call(value.element, 1, name, value)

    def is_contiguous(self, index: Expr) -> bool:
        """Whether neighbouring lanes index neighbouring elements."""
        if index.op is Op.ADD:
            varying = [arg for arg in index.args if self.varies(arg)]
            return len(varying) == 1 and self.is_contiguous(varying[0])
        return index.op is Op.COUNTER and self.varies(index)

    def locate(self, array: Array, index: Expr) -> tuple[str, Value]:
        """The element type, and one address if lanes are contiguous or alike, or else one each."""
        if self.lanes and self.is_contiguous(index):
            index = replace(index, {self.lanes.axis.counter: self.lanes.first.counter})
        element = ELEMENT_TYPES[array.type]
        if array.values is not None:
            element = _NARROW.get(array.values.dtype.name, element)
        return element, self.code.address(element, self.pointer(array), self.value(index))

    def lane_indices(self, index: Expr) -> list[Expr]:
        """A scattered index in each lane, if it takes only tables and sums to find.

        Plain loads of those beat the processor's own gathers, and taking a vector apart.
        """
        if self.lanes is None or not self.varies(index) or self.is_contiguous(index):
            return []
        if not all(
            part.op in _INDEXING for part in walk([index], self.varies) if self.varies(part)
        ):
            return []
        counter = self.lanes.axis.counter
        return [replace(index, {counter: lane.counter}) for lane in self.lanes.each]

    def _load(self, array: Array, index: Expr) -> Value:
        if array.type is Type.REAL and (indices := self.lane_indices(index)):
            return self.code.vector([self.value(array[each]) for each in indices])
        element, address = self.locate(array, index)
        loaded = (
            self.read(element, address) if self.varies(index) else self.code.load(element, address)
        )
        if element in _WIDENING:
            return self.code.convert(_WIDENING[element], loaded, ELEMENT_TYPES[array.type])
        return loaded

    def read(self, element: str, address: Value) -> Value:
        """A value for each lane. Lanes out of use read zero, and touch no memory."""
        assert self.lanes is not None
        width, mask = self.lanes.width, self.lanes.mask
        if mask is None and address.width == 1:
            return self.code.load(element, address, width)
        blank = Value(element, "zeroinitializer", width)
        kind = (
            f"load.{blank.suffix}.p0" if address.width == 1 else f"gather.{blank.suffix}.v{width}p0"
        )
        operands = (address, literal("i32", 4), mask or literal("i1", 1, width), blank)
        return self.code.call(element, width, f"llvm.masked.{kind}", *operands)

    def write(self, value: Value, address: Value) -> None:
        assert self.lanes is not None
        width, mask = self.lanes.width, self.lanes.mask
        if mask is None and address.width == 1:
            self.code.store(value, address)
            return
        kind = (
            f"store.{value.suffix}.p0"
            if address.width == 1
            else f"scatter.{value.suffix}.v{width}p0"
        )
        operands = (value, address, literal("i32", 4), mask or literal("i1", 1, width))
        self.code.call("void", 1, f"llvm.masked.{kind}", *operands)
