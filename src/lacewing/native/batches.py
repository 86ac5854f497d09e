"""Runs planned steps as native code, once for each row of an array of inputs."""

from collections.abc import Sequence

import numpy as np

from lacewing.distributions.graph import STREAM
from lacewing.ir.loops import lower, plan
from lacewing.ir.ops import Values
from lacewing.ir.plates import Memory, Step
from lacewing.native.compiled import Ints, Reals, call_kernel, compiled, offset
from lacewing.native.module import Frame, Module


@compiled
def _each_row(
    kernel: int, frame: int, rows: int, inputs: Reals, outputs: Reals, widths: Ints, stream: Ints
) -> None:
    for row in range(rows):
        call_kernel(
            kernel, frame, offset(inputs, row * widths[0]), offset(outputs, row * widths[1])
        )
        stream[0] += 1


class Batch:
    """Steps that write `width` numbers to OUTPUT."""

    def __init__(self, steps: Sequence[Step], memory: Memory, width: int) -> None:
        self.width = width
        self.module = Module({"kernel": lower(plan(steps, memory), memory)})

    def run(
        self, frame: Frame, inputs: Values, stream: int = 0, out: Values | None = None
    ) -> Values:
        """Row k draws from the random stream numbered `stream + k`."""
        outputs = np.empty((len(inputs), self.width)) if out is None else out
        key = frame.arrays.get(STREAM, np.zeros(1, np.int64))
        key[0] = stream
        widths = np.array([inputs.shape[1], self.width])
        kernel = self.module.addresses["kernel"]
        rows = np.ascontiguousarray(inputs, np.float64)
        _each_row(kernel, frame.address, len(rows), rows, outputs, widths, key)
        return outputs


def stream_number(*parts: int) -> int:
    """A starting point for random streams that is unrelated to that of any other parts."""
    return int(np.random.SeedSequence(parts).generate_state(1, np.uint64)[0] >> np.uint64(2))
