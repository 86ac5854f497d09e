"""A slow, obvious evaluator of statements: the oracle that native code is tested against."""

import math
from typing import Any

import numpy as np

from lacewing.ir.expr import Array, Axis, Expr, Storage
from lacewing.ir.forms import walk
from lacewing.ir.ops import NUMPY, Op, Values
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
    Store,
    While,
)


class _Rejected(Exception):
    pass


def interpret(body: Block, inputs: Values, outputs: Values) -> float:
    """Run a kernel's body, filling `outputs`, and return its target."""
    machine = _Machine({INPUT: inputs, OUTPUT: outputs})
    try:
        with np.errstate(all="ignore"):
            machine.run(body)
    except _Rejected:
        return -math.inf
    return float(machine.memory(TARGET)[0])


class _Machine:
    def __init__(self, arrays: dict[Array, Values]) -> None:
        self.arrays = arrays
        self.counters: dict[Axis, int] = {}

    def memory(self, array: Array) -> Values:
        if array not in self.arrays:
            blank = np.zeros(int(array.storage is Storage.SCALAR))
            values = blank if array.values is None else array.values
            self.arrays[array] = values.astype(array.type.value)
        return self.arrays[array]

    def run(self, block: Block) -> None:
        for statement in block:
            self.execute(statement)

    def execute(self, statement: Statement) -> None:
        match statement:
            case Store(array=array, index=index, value=value):
                self.memory(array)[self.value(index)] = self.value(value)
            case Accumulate(array=array, index=index, value=value, op=op):
                memory, at = self.memory(array), self.value(index)
                memory[at] = NUMPY[op](memory[at], self.value(value))
            case For():
                counts = range(self.value(statement.start), self.value(statement.stop))
                for count in reversed(counts) if statement.backwards else counts:
                    self.counters[statement.axis] = count
                    self.run(statement.body)
            case If():
                self.run(statement.then if self.value(statement.condition) else statement.otherwise)
            case While():
                while self.value(statement.condition):
                    self.run(statement.body)
            case Reserve(array=array, size=size):
                extra = max(0, self.value(size) - len(self.memory(array)))
                self.arrays[array] = np.pad(self.memory(array), (0, extra))
            case Reject():
                raise _Rejected
            case Apply(adjoints=None, routine=routine, order=order):
                memory, shape = self.memory(statement.array), routine.input_shape(order)
                source = memory[self.value(statement.source) :][: math.prod(shape)]
                result = routine.evaluate(source.reshape(1, *shape))[0]
                memory[self.value(statement.result) :][: len(result)] = result
            case _:
                raise NotImplementedError(f"{statement} runs only in native code")

    def value(self, root: Expr) -> Any:
        values: dict[Expr, Any] = {}
        for expr in walk([root]):
            values[expr] = np.asarray(self.operate(expr, [values[arg] for arg in expr.args]))
        return values[root][()]

    def operate(self, expr: Expr, args: list[Any]) -> Any:
        match expr.op:
            case Op.CONSTANT:
                return expr.payload
            case Op.COUNTER:
                return self.counters[expr.payload]
            case Op.LOAD:
                assert args[0] >= 0, "a negative index"
                return self.memory(expr.payload)[args[0]]
            case Op.SUBSCRIPT:
                if args[0] not in range(1, (args[1] if args[1:] else expr.payload.size) + 1):
                    raise _Rejected
                return int(args[0]) - 1
            case Op.CALL:
                return expr.payload.evaluate(*args)
        return NUMPY[expr.op](*args)
