"""LLVM instructions for statements, and the text of a whole kernel.

Loops marked `lanes` are vectorised here rather than by LLVM: their independence is known, one
masked body serves short loops and tails alike, and scatters need no loop of their own.
"""

import math

from lacewing.ir.equations import Solver
from lacewing.ir.expr import Array, Axis, Expr, Storage
from lacewing.ir.forms import walk
from lacewing.ir.ops import Op, Type
from lacewing.ir.statements import (
    INPUT,
    OUTPUT,
    TARGET,
    Accumulate,
    Apply,
    Block,
    For,
    If,
    Reject,
    Reserve,
    Statement,
    Status,
    Store,
    While,
    expressions_in,
    flatten,
)
from lacewing.native.assembly import Value, literal
from lacewing.native.emit_expr import ExpressionEmitter, Lanes
from lacewing.native.linkage import FAULT_VALUE_WORD, FAULT_WORD, Linkage

ARENA_LIMIT = 2**28  # elements in one growing array of one chain: 2 GiB
_LONG_LOOP = 1024  # rows, from which it pays to compile each lane's subscripts apart
_ARGUMENTS = {INPUT: "%input", OUTPUT: "%output"}
_MINUS_INFINITY = literal("double", -math.inf)


def kernel_text(name: str, body: Block, linkage: Linkage) -> str:
    """`double name(frame, input, output)`, which hands each array to the body as `noalias`."""
    emitter = _StatementEmitter(linkage)
    emitter.block(body)
    emitter.finish()
    fetched, passed, received = [], ["ptr %frame"], ["ptr %frame"]
    for array, pointer in emitter.pointers.items():
        if array.storage in (Storage.SCALAR, Storage.GROWING):
            continue
        if array not in _ARGUMENTS:
            word = f"{pointer.name}.word"
            fetched.append(f"{word} = getelementptr i64, ptr %frame, i64 {linkage.word(array)}")
            fetched.append(f"{pointer.name} = load ptr, ptr {word}")
        passed.append(f"ptr {_ARGUMENTS.get(array, pointer.name)}")
        received.append(f"ptr noalias {pointer.name}")
    return "\n".join([
        f"define internal double @{name}.body({', '.join(received)}) #0 {{",
        *emitter.code.entry,
        *emitter.code.lines,
        "}",
        f"define double @{name}(ptr %frame, ptr %input, ptr %output) #0 {{",
        *fetched,
        f"%result = call double @{name}.body({', '.join(passed)})",
        "ret double %result",
        "}",
    ])  # fmt: skip


def _identity(op: Op, width: int) -> Value:
    return literal("double", 0 if op is Op.ADD else -math.inf, width)


class _StatementEmitter(ExpressionEmitter):
    def block(self, body: Block) -> None:
        for statement in body:
            self.statement(statement)

    def nested(self, body: Block) -> None:
        with self.known.scope():
            self.block(body)

    def statement(self, statement: Statement) -> None:
        code = self.code
        match statement:
            case Store():
                value = self.value(statement.value)
                code.store(value, self.locate(statement.array, statement.index)[1])
                self.known.forget(statement.array)
            case Accumulate():
                value = self.value(statement.value)
                self.combine(statement.op, value, self.locate(statement.array, statement.index)[1])
                self.known.forget(statement.array)
            case For() if self.runs_in_lanes(statement):
                self.vector_loop(statement)
            case For():
                self.loop(statement, self.value(statement.start))
            case If():
                otherwise, after = code.branch(self.value(statement.condition))
                self.nested(statement.then)
                code.jump(after, otherwise)
                self.nested(statement.otherwise)
                code.jump(after, after)
            case While():
                self.forget_writes(statement.body)
                test = code.fresh("b")
                code.jump(test, test)
                self.leave_after_bad_subscript()  # or the stand-in value might never end the loop
                after, _ = code.branch(self.value(statement.condition))
                self.nested(statement.body)
                code.jump(test, after)
            case Reserve():
                self.reserve(statement)
            case Reject():
                self.leave(Status.REJECTED, statement)
            case Apply():
                self.routine(statement)

    def combine(self, op: Op, value: Value, address: Value) -> None:
        old = self.code.load(value.element, address, value.width)
        self.code.store(self.operate(op, [old, value]), address)

    def forget_writes(self, body: Block) -> None:
        for statement in flatten(body):
            if isinstance(statement, Store | Accumulate | Apply):
                self.known.forget(statement.array)

    def loop(self, loop: For, start: Value) -> None:
        stop, step = self.value(loop.stop), 1
        if loop.backwards:
            start, stop = (self.code.binary("sub", x, literal("i64", 1)) for x in (stop, start))
            step = -1
        self.forget_writes(loop.body)
        with self.known.scope(), self.code.counting(start, stop, step) as counter:
            self.known[loop.axis.counter] = counter
            self.block(loop.body)

    def runs_in_lanes(self, loop: For) -> bool:
        if not loop.lanes or self.linkage.processor.width == 1:
            return False
        return all(s.array.type is Type.REAL for s in loop.body if isinstance(s, Accumulate))

    def vector_loop(self, loop: For) -> None:
        code, processor = self.code, self.linkage.processor
        width = processor.width
        start, stop = self.value(loop.start), self.value(loop.stop)
        writes = [write for write in loop.body if isinstance(write, Store | Accumulate)]
        assert len(writes) == len(loop.body), "a lanes loop holds only writes"
        known_count = loop.stop - loop.start
        whole = known_count.op is Op.CONSTANT and known_count.payload % width == 0
        is_long = known_count.op is not Op.CONSTANT or known_count.payload >= _LONG_LOOP
        masked = processor.masks and not whole
        if not processor.masks:
            spare = code.binary("srem", code.binary("sub", stop, start), literal("i64", width))
            stop = code.binary("sub", stop, spare)
        with self.known.scope(), code.when(code.binary("icmp slt", start, stop)):
            self.hoist(loop)
            sums = {
                (write.array, write.index, write.op): code.slot("double", width)
                for write in writes
                if isinstance(write, Accumulate) and loop.axis not in write.index.axes
            }
            for (_, _, op), place in sums.items():
                code.store(_identity(op, width), place)
            with self.known.scope(), code.counting(start, stop, width) as first:
                self.open_lanes(loop.axis, first, stop, masked, is_long)
                for write in writes:
                    self.write_lanes(write, sums)
                self.lanes = None
            for (array, index, op), place in sums.items():
                reduction = "fadd" if op is Op.ADD else "fmaximum"
                total = self.across(reduction, code.load("double", place, width))
                self.combine(op, total, self.locate(array, index)[1])
        self.forget_writes(loop.body)
        if not processor.masks and not whole:
            self.loop(loop, stop)

    def hoist(self, loop: For) -> None:
        """Compute, once, whatever is the same in every iteration."""
        roots = [expr for write in loop.body for expr in expressions_in(write)]
        for expr in walk(roots, lambda expr: loop.axis in expr.axes):
            if loop.axis not in expr.axes:
                self.value(expr)

    def open_lanes(
        self, axis: Axis, first: Value, stop: Value, masked: bool, is_long: bool
    ) -> None:
        code, width = self.code, self.linkage.processor.width
        steps = Value("i64", f"<{', '.join(f'i64 {k}' for k in range(width))}>", width)
        count, mask = literal("i64", width), None
        if masked:
            left = code.binary("sub", stop, first)
            mask = code.binary("icmp slt", steps, code.spread(left, width))
            count = self.operate(Op.MINIMUM, [left, count])
        self.lanes = Lanes(
            axis, width, Axis(), mask, count, tuple(Axis() for _ in range(width * is_long))
        )
        last = code.binary("sub", stop, literal("i64", 1))
        for k, lane in enumerate(self.lanes.each):
            own = code.binary("add", first, literal("i64", k))
            self.known[lane.counter] = (
                self.operate(Op.MINIMUM, [own, last]) if masked and k else own
            )
        self.known[self.lanes.first.counter] = first
        self.known[axis.counter] = code.binary("add", code.spread(first, width), steps)

    def write_lanes(
        self, write: Store | Accumulate, sums: dict[tuple[Array, Expr, Op], Value]
    ) -> None:
        width = self.linkage.processor.width
        value = self.value(write.value, width)
        if isinstance(write, Store):
            assert self.varies(write.index), "lanes would store to one element"
            self.write(value, self.locate(write.array, write.index)[1])
            return
        if self.is_contiguous(write.index):
            address = self.locate(write.array, write.index)[1]
            self.write(self.operate(write.op, [self.read("double", address), value]), address)
            return
        value = self.masked(value, _identity(write.op, width))
        if self.varies(write.index):
            self.scatter(write, value)
        else:
            self.combine(write.op, value, sums[write.array, write.index, write.op])

    def scatter(self, write: Accumulate, value: Value) -> None:
        """Lanes may share an element, so they go one by one, or as one where all share it."""
        code, base = self.code, self.pointer(write.array)
        index = self.value(write.index)
        first = code.lane(index, 0)
        everywhere = code.spread(first, index.width)
        index = self.masked(index, everywhere)
        otherwise, after = code.branch(
            self.across("and", code.binary("icmp eq", index, everywhere))
        )
        total = self.across("fadd" if write.op is Op.ADD else "fmaximum", value)
        self.combine(write.op, total, code.address("double", base, first))
        code.jump(after, otherwise)
        with self.known.scope():
            own = self.lane_indices(write.index)
            for lane in range(index.width):
                place = self.value(own[lane]) if own else code.lane(index, lane)
                self.combine(write.op, code.lane(value, lane), code.address("double", base, place))
        code.jump(after, after)

    def reserve(self, statement: Reserve) -> None:
        code, size = self.code, self.value(statement.size)
        word = self.linkage.word(statement.array)
        pointer, capacity = self.frame_word(word), self.frame_word(word + 1)
        # One spare element keeps a failed subscript of an empty local inside the buffer.
        with code.when(code.binary("icmp uge", size, code.load("i64", capacity))):
            with code.when(code.binary("icmp ugt", size, literal("i64", ARENA_LIMIT))):
                self.leave(Status.ARENA_FULL, statement)
            wanted = code.binary("add", code.binary("add", size, size), literal("i64", 1024))
            wanted = self.operate(Op.MINIMUM, [wanted, literal("i64", ARENA_LIMIT + 1)])
            size_in_bytes = code.binary("mul", wanted, literal("i64", 8))
            reallocate = self.linkage.reallocator()
            moved = code.call("ptr", 1, reallocate, code.load("ptr", pointer), size_in_bytes)
            with code.when(code.binary("icmp eq", moved, Value("ptr", "null"))):
                self.leave(Status.ARENA_FULL, statement)
            code.store(moved, pointer)
            code.store(wanted, capacity)

    def routine(self, statement: Apply) -> None:
        arrays = [statement.array] * 2
        offsets = [statement.source, statement.result]
        if statement.adjoints is not None:
            arrays += [statement.adjoints] * 2
            offsets += [statement.result, statement.source]
        if isinstance(statement.routine, Solver):
            name, workspace, callbacks = self.solver(statement.routine, statement)
        else:
            (name, workspace), callbacks = self.linkage.routine(statement), []
        pointers = [self.locate(*place)[1] for place in zip(arrays, offsets, strict=True)]
        pointers += [self.pointer(array) for array in workspace] + callbacks
        self.code.call("void", 1, name, literal("i64", statement.order), *pointers)
        self.known.forget(statement.array)

    def solver(self, solver: Solver, statement: Apply) -> tuple[str, list[Array], list[Value]]:
        """The name to call, its arrays, and the frame and kernels through which it calls back."""
        from lacewing.native.equations.calls import solver_call

        call, declarations = solver_call(solver, statement), self.linkage.declarations
        callbacks = [Value("ptr", "%frame")]
        for body in call.kernels:
            if body is None:
                callbacks.append(Value("ptr", "null"))
                continue
            name = f"system.{len(declarations)}"
            declarations[name] = ""  # taken, in case the system holds another
            declarations[name] = kernel_text(name, body, self.linkage)
            callbacks.append(Value("ptr", f"@{name}"))
        return self.linkage.link(call.function), call.arrays, callbacks

    def leave(self, status: Status, statement: Statement) -> None:
        code, word = self.code, self.frame_word(FAULT_WORD)
        place = literal("i64", self.linkage.fault(status, statement.span))
        if status is Status.REJECTED:  # which is routine, and must not hide an unread fault
            unread = code.load("i64", word)
            place = code.select(code.binary("icmp eq", unread, literal("i64", 0)), place, unread)
        code.store(place, word)
        code.leave(_MINUS_INFINITY)

    def leave_after_bad_subscript(self) -> None:
        """It is reported only at a point that is otherwise possible."""
        code = self.code
        target, fault = self.value(TARGET[0]), code.load("i64", self.fault)
        with code.when(code.binary("icmp ne", fault, literal("i64", 0))):
            with code.when(code.binary("fcmp ogt", target, _MINUS_INFINITY)):
                code.store(fault, self.frame_word(FAULT_WORD))
                code.store(code.load("double", self.fault_value), self.frame_word(FAULT_VALUE_WORD))
            code.leave(_MINUS_INFINITY)

    def finish(self) -> None:
        self.leave_after_bad_subscript()
        self.code.do(f"ret {self.value(TARGET[0])}")
