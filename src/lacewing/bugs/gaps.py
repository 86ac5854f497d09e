"""Finds undefined elements that an unknown subscript can pick, by drawing from the priors.

A state that picked one would silently get no weight. A gap that the priors never reach, as in a
ragged array, does no harm.
"""

from collections.abc import Sequence

import numpy as np

from lacewing.bugs.translation import Reading
from lacewing.distributions.graph import Graph
from lacewing.ir.expr import Expr, lift, real
from lacewing.ir.forms import pick
from lacewing.ir.functions import where
from lacewing.ir.knots import CycleError
from lacewing.ir.plates import Step
from lacewing.ir.schedule import only_needed
from lacewing.ir.statements import OUTPUT
from lacewing.ir.tensor import Tensor
from lacewing.native.batches import Batch

_DRAWS = 1000
_MOST_ROWS = 5_000_000  # over all the draws


def reached_gap(
    graph: Graph, doubtful: Sequence[tuple[Reading, Expr]]
) -> tuple[Reading, int] | None:
    """Each reading comes with a table of whether its elements are defined."""
    outputs, rows = [], 1
    for number, (reading, defined) in enumerate(doubtful):
        gap = real(where(defined, -1, reading.elements))
        for axis, index in reading.choices.items():
            gap = pick(axis, gap, index)
        picked = Tensor(gap.axes, gap)
        outputs.append(Step((), picked.max(), lift(number), OUTPUT))
        rows += picked.size
    priors = [d for d in graph.draws if d.given is None and d.distribution.normalised]
    try:
        steps = [*graph.definitions, *[prior.simulated() for prior in priors], *outputs]
        batch = Batch(only_needed(steps, graph.memory.size), graph.memory, len(outputs))
    except (CycleError, NotImplementedError):
        return None  # these priors cannot be drawn from
    frame = batch.module.frame()
    for stream in range(min(_DRAWS, 1 + _MOST_ROWS // rows)):
        found = batch.run(frame, np.empty((1, 0)), stream)[0]
        if frame.take_fault() is None and found.max() >= 0:
            return doubtful[int(found.argmax())][0], int(found.max())
    return None
