"""The kernel that gives the terms which depend on one site, and refreshes what they read."""

import numpy as np

from lacewing.errors import ModelError
from lacewing.ir.expr import Array, Axis, Expr, Storage, table
from lacewing.ir.forms import walk
from lacewing.ir.functions import equal, integer, where
from lacewing.ir.knots import Knot, expand_ranges
from lacewing.ir.loops import Loops
from lacewing.ir.ops import Op, Values
from lacewing.ir.plates import NODES, Memory, Step, count, row_numbers
from lacewing.ir.schedule import Dependencies, Stage
from lacewing.ir.statements import INPUT, OUTPUT, For, If, Statement
from lacewing.structure.components import connected_components

# What an impossible term counts as. While it is finite, a search can count what a start violates.
PENALTY = Array("penalty", Storage.WORK, values=np.array([-np.inf]))

_MOST_LINKS = 200_000_000


def softened(step: Step) -> Step:
    if step.target is not None:
        return step
    return step.with_value(where(abs(step.value) < np.inf, step.value, PENALTY[0]))


def blanket_kernel(
    stages: list[Stage], memory: Memory, first_site: int, before_cut: Values, cuts: Values
) -> tuple[list[Statement], Values]:
    """The kernel's body, and the number of rows that each site touches.

    A site from before a cut is blind to the terms that depend on the elements `cuts`.
    """
    sites = len(before_cut)
    loops = Loops(stages, memory, lasting=True)
    links = _Links(memory.size, first_site, sites)
    site, along = integer(OUTPUT[0]) + 1, Axis(sites + 1)  # position 0 stands for all sites

    def for_site(values: Values) -> Expr:
        return loops.layout.entry(table(values, [along]), {along: site})

    marked = np.zeros(memory.size, bool)
    marked[cuts] = True
    beyond = Dependencies([s for stage in stages for s in stage.steps], memory.size).downstream(
        marked
    )
    body: list[Statement] = []
    touched = np.zeros(sites)
    for stage in stages:
        starts = np.cumsum([0, *[count(step.plate) for step in stage.steps]])
        owners, rows = links.through(stage, starts)
        if (term := stage.steps[0]).target is None:
            seen = ~(before_cut[owners] & beyond[term].over(term.plate).ravel()[rows])
            owners, rows = owners[seen], rows[seen]
        lengths = np.bincount(owners, minlength=sites)
        touched += lengths
        is_dense = lengths > starts[-1] - 1 if term.target is None else 2 * lengths > starts[-1]
        if is_dense.all():
            body += loops.stage(stage)
        else:
            is_due = for_site(np.concatenate([[True], is_dense])) if is_dense.any() else site < 1
            body.append(If(is_due, loops.stage(stage)))
        rows, lengths = rows[~is_dense[owners]], np.where(is_dense, 0, lengths)
        if not len(rows):
            continue
        entries, ends = Axis(len(rows)), np.concatenate([[0, 0], np.cumsum(lengths)])
        which = np.searchsorted(starts, rows, side="right") - 1
        each: list[Statement] = []
        for number, step in enumerate(stage.steps):
            shape = [axis.size for axis in step.plate] or [1]
            at = np.unravel_index(np.where(which == number, rows - starts[number], 0), shape)
            here = {entries: entries.counter}
            row = {
                axis: loops.layout.entry(table(k, [entries]), here)
                for axis, k in zip(step.plate, at, strict=False)
            }
            chosen = equal(loops.layout.entry(table(which, [entries]), here), number)
            each.append(If(chosen, loops.step(step, row, {})))
        body.append(For(entries, for_site(ends[:-1]), for_site(ends[1:]), each))
    loops.layout.close()
    return body, touched


class _Links:
    """For each element computed so far, the sites that it depends on."""

    def __init__(self, size: int, first_site: int, sites: int) -> None:
        self.first_site, self.sites = first_site, sites
        self.start, self.stop = np.zeros(size, np.int64), np.zeros(size, np.int64)
        self.owners = np.empty(0, np.int64)

    def through(self, stage: Stage, starts: Values) -> tuple[Values, Values]:
        """Pairs of a site and a row of the stage, by site and then in the order to run them."""
        found = [
            self._direct(step) + np.array([[0], [k]])
            for step, k in zip(stage.steps, starts, strict=False)
        ]
        owners, rows = np.concatenate(found, axis=1)
        order = np.arange(starts[-1])
        if stage.bounds is not None:  # a site reaches all of each recurrence that it enters
            knot = Knot(stage.steps)
            part = connected_components(knot.size, knot.sources, knot.readers)
            order = np.lexsort((knot.levels(), part))
            owners, parts = np.divmod(np.unique(owners * knot.size + part[rows]), knot.size)
            first, last = (np.searchsorted(part[order], parts, side) for side in ("left", "right"))
            owners, rows = np.repeat(owners, last - first), _expanded(first, last)
        owners, ranks = np.divmod(np.unique(owners * starts[-1] + rows), starts[-1])
        rows = order[ranks]
        by_row = np.argsort(rows, kind="stable")
        bounds = np.searchsorted(rows[by_row], np.arange(starts[-1] + 1)) + len(self.owners)
        self.owners = np.concatenate([self.owners, owners[by_row]])
        for step, start in zip(stage.steps, starts, strict=False):
            if step.writes is not None:
                elements, own = Knot.pairs(step.writes, row_numbers(step.plate) + int(start))
                self.start[elements], self.stop[elements] = bounds[own], bounds[own + 1]
        return owners, rows

    def _direct(self, step: Step) -> Values:
        found = [np.empty((2, 0), np.int64)]
        for load in walk([step.value]):
            if load.op is not Op.LOAD or load.payload not in (INPUT, NODES):
                continue
            read = load.args[0].payload
            if load.payload is INPUT and (read >= self.first_site).any():
                positions, rows = Knot.pairs(load.args[0], row_numbers(step.plate))
                found.append(
                    np.stack([positions - self.first_site, rows])[:, positions >= self.first_site]
                )
            elif load.payload is NODES and (self.stop[read] > self.start[read]).any():
                elements, rows = Knot.pairs(load.args[0], row_numbers(step.plate))
                start, stop = self.start[elements], self.stop[elements]
                found.append(
                    np.stack([self.owners[_expanded(start, stop)], np.repeat(rows, stop - start)])
                )
        return np.concatenate(found, axis=1)


def _expanded(starts: Values, stops: Values) -> Values:
    if (stops - starts).sum() > _MOST_LINKS:
        raise ModelError(
            None,
            "The unknowns that must be updated one at a time touch too many terms: one sweep would "
            f"need more than {_MOST_LINKS:,} evaluations.",
            "Look for a sum over many discrete unknowns that every observation depends on.",
        )
    return expand_ranges(starts, stops)
