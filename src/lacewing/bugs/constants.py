"""Works out, before sampling, the elements that depend on data alone."""

from collections.abc import Sequence

import numpy as np

from lacewing.distributions.graph import Graph
from lacewing.ir.expr import table
from lacewing.ir.plates import NODES, Step, count, row_numbers
from lacewing.ir.schedule import Dependencies
from lacewing.ir.statements import OUTPUT
from lacewing.native.batches import Batch


def settle_constants(steps: Sequence[Step], graph: Graph) -> list[Step]:
    """Fix the constant rows of the steps in memory, and return the other rows."""
    memory = graph.memory
    steps = [step for step in steps if not _fix(step, graph)]
    if not steps:
        return []
    steps = [step.with_value(memory.fold_constants(step.value)) for step in steps]
    dependencies = Dependencies(steps, memory.size)
    varying = np.zeros(memory.size, bool)
    for read in [read for reads in dependencies.reads.values() for read in reads]:
        varying[read.payload] = ~memory.known(read.payload)
    for step in steps:
        assert step.target is not None
        varying[step.target.payload] = False
    masks = dependencies.downstream(varying)
    rest: list[Step | None] = []
    for group, _ in dependencies.groups:
        constant = filter(None, [step.take(~masks[step]) for step in group])
        folded = [step.with_value(memory.fold_constants(step.value)) for step in constant]
        run_once([step for step in folded if not _fix(step, graph)], graph)
        rest += [step.take(masks[step]) for step in group]
    return [step.with_value(memory.fold_constants(step.value)) for step in rest if step]


def _fix(step: Step, graph: Graph) -> bool:
    if step.value.is_data:
        assert step.target is not None
        graph.memory.fix(step.target.over(step.plate), step.value.over(step.plate))
    return step.value.is_data


def run_once(steps: Sequence[Step], graph: Graph, stream: int = 0) -> None:
    """Make constants of what the steps give: recurrences, and the draws of a data block."""
    if not steps:
        return
    outputs, width = [], 0
    for step in steps:
        assert step.target is not None
        outputs.append(
            Step(step.plate, NODES[step.target], row_numbers(step.plate) + width, OUTPUT)
        )
        width += count(step.plate)
    batch = Batch([*steps, *outputs], graph.memory, width)
    frame = batch.module.frame()
    values = batch.run(frame, np.empty((1, 0)), stream)[0]
    frame.raise_fault()
    for step, output in zip(steps, outputs, strict=True):
        assert output.target is not None
        _fix(step.with_value(table(values[output.target.payload], output.target.axes)), graph)
