"""Runs the part of transformed data that only native code can, such as draws and solvers."""

from __future__ import annotations

import numpy as np

from lacewing.ir.expr import Axis
from lacewing.ir.plates import Step
from lacewing.ir.statements import OUTPUT
from lacewing.native.batches import Batch, stream_number
from lacewing.stan.tracer import Tracer
from lacewing.stan.values import Value, as_scalar, each_member, elements_of, shape_of, unknowns

_MOST_SIZES = 100  # each costs a compilation


class Settler:
    """A draw depends only on the seed and its element, so every run gives it the same value."""

    def __init__(self, tracer: Tracer, seed: int) -> None:
        self.tracer, self.recorder, self.seed = tracer, tracer.recorder, seed
        self.has_run = False
        self._sizes: dict[int, Value] = {}

    def size(self, value: Value) -> Value:
        """An integer that tracing cannot go on without. It stays unknown if it must."""
        self.tracer.singly()
        if (element := int(elements_of(value))) not in self._sizes:
            is_certain = self.tracer.mask is None and self.tracer.recorder is self.recorder
            if not is_certain or len(self._sizes) >= _MOST_SIZES:
                return value
            found = float(self.values([value])[0])
            self._sizes[element] = as_scalar(found, True) if np.isfinite(found) else value
        return self._sizes[element]

    def values(self, wanted: list[Value]) -> list[Value]:
        """Each as an array of numbers, or a tuple of those."""
        recorder, graph, self.has_run = self.recorder, self.recorder.graph, True
        parts: list[Value] = []
        each_member(lambda part: parts.append(np.ravel(part)), wanted)
        parts.append(unknowns(np.array([alarm.element for alarm in graph.alarms], np.int64)))
        flat, before = np.concatenate(parts), len(graph.definitions)
        axis = Axis(len(flat))
        output = Step((axis,), recorder.expression(flat, [axis]), axis.index, OUTPUT)
        recorder.finish()
        batch = Batch([*graph.definitions, output], graph.memory, axis.size)
        del graph.definitions[before:]  # tracing may go on, and finish again
        frame = batch.module.frame()
        found = batch.run(frame, np.empty((1, 0)), stream_number(self.seed))[0]
        frame.raise_fault()
        *results, alarms = np.split(found, np.cumsum([len(part) for part in parts[:-1]], dtype=int))
        graph.raise_alarms(alarms)
        return list(each_member(lambda old: results.pop(0).reshape(shape_of(old)), wanted))
