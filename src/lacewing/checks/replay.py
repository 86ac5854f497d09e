"""Works out anything that a graph defines, from the values that a fit drew for its unknowns."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lacewing.distributions.graph import Graph
from lacewing.ir.expr import Axis, Expr, table
from lacewing.ir.ops import Values
from lacewing.ir.plates import Step, reads, written_by
from lacewing.ir.schedule import only_needed
from lacewing.ir.statements import INPUT
from lacewing.model.outputs import run_batch
from lacewing.model.run import Run
from lacewing.native.batches import Batch, stream_number
from lacewing.structure.inlining import inline
from lacewing.structure.rewrites import simplify

CHUNK = 1 << 23  # numbers that one step of any check holds at a time


@dataclass(frozen=True)
class Kernel:
    """Its inputs are the values of `elements`."""

    batch: Batch
    elements: Values

    def __call__(self, inputs: Values, seed: int = 0, first: int = 0) -> Values:
        """At (chain, draw, element). Its random streams are not those of any fit."""
        return run_batch(self.batch, None, inputs, stream_number(seed, 2), first)


def prepared(graph: Graph, steps: Sequence[Step]) -> list[Step]:
    """With the definitions that they need, in stable forms."""
    done: dict[Expr, Expr] = {}
    inlined = inline([*graph.definitions, *steps], graph.memory)
    return [step.with_value(simplify(step.value, done)) for step in inlined]


def kernel_of(graph: Graph, steps: Sequence[Step], width: int) -> Kernel:
    """Its inputs are whatever the prepared steps read that is neither a constant nor theirs."""
    memory = graph.memory
    steps = only_needed(steps, memory.size)
    is_input = np.zeros(memory.size, bool)
    for read in reads(step.value for step in steps):
        is_input[read.payload] = True
    is_input &= ~written_by(steps, memory.size)
    elements = np.flatnonzero(is_input)
    elements = elements[~memory.known(elements)]
    axis = Axis(len(elements))
    loads = [Step((axis,), INPUT[axis.index], table(elements, [axis]))] if axis.size else []
    scratch = copy.deepcopy(memory)  # lowering allocates elements, which need not outlive it
    return Kernel(Batch([*loads, *steps], scratch, width), elements)


class Replay:
    """`sources` gives, for each element of a graph, the run's element that it stands for, or -1."""

    def __init__(self, run: Run, sources: Values, every: int = 1) -> None:
        self.run, self.sources, self.every = run, sources, every
        self.shape = len(run.positions), len(range(0, run.length, every))
        self._last: tuple[str, Values] | None = None

    @classmethod
    def by_name(cls, run: Run, graph: Graph) -> Replay:
        """For a graph of the same program and data."""
        sources = np.full(graph.memory.size, -1)
        for name, variable in run.outputs.graph.variables.items():
            if name in graph.variables:
                sources[graph.variables[name].elements] = variable.elements
        return cls(run, sources)

    def thinned(self, draws: int) -> Replay:
        """To about this many in all."""
        return Replay(self.run, self.sources, max(1, self.shape[0] * self.run.length // draws))

    def values(self, elements: Values, first: int = 0, stop: int | None = None) -> Values:
        """As (chain, draw, element). The caller must not change them."""
        run, sources = self.run, self.sources[elements]
        positions = run.positions[:, :: self.every][:, first:stop]
        if not (has_source := sources >= 0).any():
            return np.full((*positions.shape[:2], len(elements)), np.nan)
        output = run.outputs.unnamed(np.where(has_source, sources, sources.max()))
        key, seed = f"{output.name} {first} {stop}", run.settings.seed
        if self._last is None or self._last[0] != key:
            found = run.outputs.compute([output], run.chains, positions, seed, first)[output.name]
            found[..., ~has_source] = np.nan
            self._last = key, found
        return self._last[1]

    def stretches(self, elements: Values) -> Iterator[tuple[int, Values]]:
        """Some draws at a time, so that they take little memory, with the number of the first."""
        chains, length = self.shape
        step = max(1, 2 * CHUNK // (chains * max(len(elements), 1)))
        for first in range(0, length, step):
            yield first, self.values(elements, first, first + step)

    def results(self, kernel: Kernel, seed: int = 0) -> Values:
        """As (chain, draw, width)."""
        parts = [kernel(inputs, seed, first) for first, inputs in self.stretches(kernel.elements)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def chunks(
        self, graph: Graph, steps: Sequence[Step], edges: Values, *seeds: int
    ) -> Iterator[tuple[slice, Values]]:
        """Results for some items at a time. Item k is the outputs `edges[k]:edges[k + 1]`.

        With several seeds, they are the mean over those.
        """
        steps = prepared(graph, steps)
        room, items = max(1, CHUNK // (self.shape[0] * self.shape[1])), len(edges) - 1
        first = 0
        while first < items:
            stop = max(first + 1, int(np.searchsorted(edges, edges[first] + room, "right")) - 1)
            low, high = int(edges[first]), int(edges[stop])
            kernel = kernel_of(graph, between(steps, low, high), high - low)
            results = [self.results(kernel, seed) for seed in seeds or [0]]
            yield slice(first, stop), np.mean(results, axis=0) if results[1:] else results[0]
            first = stop


def between(steps: Sequence[Step], low: int, high: int) -> list[Step]:
    """The definitions, and the outputs from `low` to `high`, which then count from 0."""
    kept = []
    for step in steps:
        if step.writes is not None or step.target is None:
            kept.append(step)
        elif part := step.take((step.target >= low) & (step.target < high)):
            assert part.target is not None
            kept.append(dataclasses.replace(part, target=part.target - low))
    return kept
