"""Runs expressions as native code, for tests."""

import numpy as np

from lacewing.gradient.reverse import differentiate
from lacewing.ir.expr import Array, Axis, Storage, apply, lift, real, table
from lacewing.ir.functions import maximum
from lacewing.ir.loops import lower, plan
from lacewing.ir.ops import Op, Type
from lacewing.ir.plates import Memory, Step, row_numbers
from lacewing.ir.random import Random, mix
from lacewing.ir.statements import INPUT, OUTPUT, Reserve, assign, scalar
from lacewing.ir.tensor import Tensor
from lacewing.native.linkage import Processor
from lacewing.native.module import Module

# Any processor can run the narrower two; LLVM splits vectors that are too wide for it.
PROCESSORS = [Processor(4, False), Processor(2, False)]
if Processor.host().masks:
    PROCESSORS.insert(0, Processor.host())


def frame_of(body, processor=None):
    """A frame in which the statements run under the name "kernel"."""
    return Module({"kernel": body}, processor).frame()


def finite_differences(function, point, step=1e-6):
    moves = step * np.eye(len(point))
    return np.array([function(point + move) - function(point - move) for move in moves]) / (
        2 * step
    )


def _inputs(arrays, whole):
    """The arrays end to end, the rows they share, and an unknown that stands for each."""
    arrays = [np.asarray(array, float) for array in arrays]
    if not whole:
        arrays = np.broadcast_arrays(*arrays)
    plate = () if whole else tuple(Axis(size) for size in arrays[0].shape)
    unknowns, start = [], 0
    for array in arrays:
        axes = tuple(Axis(size) for size in array.shape) if whole else plate
        load = INPUT[table(start + np.arange(array.size).reshape(array.shape), axes)]
        unknowns.append(Tensor(axes, load) if whole and axes else load)
        start += array.size
    return arrays, np.concatenate([array.ravel() for array in arrays]), plate, unknowns


def _compile(plate, result, gradient_size=None, processor=None):
    if isinstance(result, Tensor):
        plate, result = (*plate, *result.axes), result.body
    memory = Memory()
    target = row_numbers(plate) if gradient_size is None else None
    body = lower(plan([Step(plate, real(result), target, OUTPUT)], memory), memory)
    if gradient_size is not None:
        body = differentiate(body, lift(gradient_size))
    return frame_of(body, processor), [axis.size for axis in plate]


def run_native(function, *arrays, whole=False, processor=None):
    """`function` of unknowns that hold the arrays.

    The arrays are broadcast together and passed element by element or, with `whole`, passed as
    tensors (single numbers as expressions). The function returns an expression or a tensor.
    """
    _, inputs, plate, unknowns = _inputs(arrays, whole)
    frame, shape = _compile(plate, function(*unknowns), processor=processor)
    outputs = np.empty(shape)
    frame.run("kernel", inputs, outputs)
    return outputs


def native_gradient(function, *arrays, whole=False, processor=None):
    """The gradient, for each array, of the sum of what `run_native` returns."""
    arrays, inputs, plate, unknowns = _inputs(arrays, whole)
    frame, _ = _compile(plate, function(*unknowns), len(inputs), processor)
    gradient = np.empty(len(inputs))
    frame.run("kernel", inputs, gradient)
    parts = np.split(gradient, np.cumsum([array.size for array in arrays])[:-1])
    return [part.reshape(array.shape) for part, array in zip(parts, arrays, strict=True)]


def native_draws(function, count, seed):
    """`count` draws of the expression or tensor that `function` makes from a random stream."""
    axis = Axis(count)
    random = Random(mix(apply(Op.BITS, INPUT[0]))).at(axis.index)
    frame, shape = _compile((axis,), function(random))
    outputs = np.empty(shape)
    frame.run("kernel", np.array([float(seed)]), outputs)
    return outputs


class Stack:
    """Locals whose size is known only at run time."""

    def __init__(self, name):
        self.array = Array(name, Storage.GROWING, overwritten=True)
        self.top = scalar(f"{name}_top", Type.INT)

    def allocate(self, start, size, span=None):
        end = self.top[0] + maximum(size, 0)
        reserve = Reserve(self.array, end, span=span)
        return [assign(start, self.top[0]), reserve, assign(self.top, end)]

    def release(self, start):
        return assign(self.top, start[0])
