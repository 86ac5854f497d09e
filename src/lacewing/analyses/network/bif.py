"""From the blocks of a BIF file to a network whose tables are complete and sum to one."""

import graphlib
import math

import numpy as np

from lacewing.analyses.network.nodes import MOST_CELLS, Network, Node, not_among
from lacewing.analyses.network.syntax import Blocks, Entry, Names, Scanner
from lacewing.errors import ModelError, Source, Span, listed
from lacewing.posterior.draws import Floats

_ROUNDING = 0.0201  # six states of 0.17
_UNREMARKABLE = 1e-4
_MOST_PARENTS = 30


def read_network(source: Source, notes: list[str]) -> Network:
    blocks = Scanner(source).blocks()
    if not blocks.states:
        raise ModelError(source.name, "There are no variables in this file.")
    nodes: dict[str, Node] = {}
    places: dict[str, Span] = {}
    rescaled, cells = [], 0
    for heading, entries in blocks.probabilities:
        *parents, name = family = _family(heading, blocks)
        if name in nodes:
            problem = f"{name} already has probabilities, on line {places[name].line}."
            raise ModelError(heading.span, problem)
        cells += math.prod(len(blocks.states[each]) for each in family)
        if cells > MOST_CELLS or len(parents) > _MOST_PARENTS:
            raise ModelError(
                heading.span,
                f"The table of {name} is too large.",
                f"A node may have {_MOST_PARENTS} parents, and a network {MOST_CELLS:,} cells.",
            )
        table = _table(family, entries, blocks, heading.span)
        totals = table.sum(-1, keepdims=True)
        rescaled += [name] * bool(abs(totals - 1).max() > _UNREMARKABLE)
        nodes[name] = Node(name, blocks.states[name], tuple(parents), table / totals)
        places[name] = heading.span
    for name, span in blocks.declared.items():
        if name not in nodes:
            raise ModelError(span, f"{name} has no probability block.")
    if rescaled:
        notes.append(f"Rounded rows of {listed(rescaled)} were rescaled to sum to 1.")
    try:
        order = graphlib.TopologicalSorter({name: node.parents for name, node in nodes.items()})
        return Network({name: nodes[name] for name in order.static_order()})
    except graphlib.CycleError as error:
        cycle = error.args[1]
        raise ModelError(places[cycle[0]], f"The arrows go round: {' -> '.join(cycle)}.") from None


def _family(heading: Names, blocks: Blocks) -> list[str]:
    """The parents, then the child."""
    names = heading.phrases
    if not all(name in blocks.states for name in names):
        names = heading.words
    for name in names or [""]:
        if name not in blocks.states:
            raise ModelError(heading.span, not_among(name, blocks.states, "a declared variable"))
    if len(set(names)) < len(names):
        raise ModelError(heading.span, f"{max(names, key=names.count)} is named twice here.")
    return [*names[1:], names[0]]


def _table(family: list[str], entries: list[Entry], blocks: Blocks, heading: Span) -> Floats:
    """A row of its own outranks `table`, which outranks `default`."""
    shape = [len(blocks.states[name]) for name in family]
    table = np.full(shape, np.nan)
    seen: dict[object, Span] = {}
    for entry in sorted(entries, key=lambda each: ("default", "table", "(").index(each.kind)):
        row = _row(entry.parents, family, blocks) if entry.parents else ()
        if (earlier := seen.setdefault((entry.kind, row), entry.span)) is not entry.span:
            raise ModelError(entry.span, f"This was already given, on line {earlier.line}.")
        covered = shape if entry.kind == "table" else shape[-1:]
        table[row] = _probabilities(entry, family[-1], covered)
    if (absent := np.isnan(table[..., 0])).any():
        first = np.unravel_index(absent.argmax(), absent.shape)
        states = ", ".join(blocks.states[name][k] for name, k in zip(family, first, strict=False))
        problem = f"{family[-1]} has no probabilities{f' for ({states})' if states else ''}."
        raise ModelError(heading, problem, "Add the row, or a default.")
    return table


def _row(stated: Names, family: list[str], blocks: Blocks) -> tuple[int, ...]:
    *parents, child = family
    if (states := stated.counted(len(parents))) is None:
        problem = f"A row of {child} needs one state for each parent: {listed(parents) or 'none'}."
        raise ModelError(stated.span, problem)
    for name, state in zip(parents, states, strict=True):
        if state not in blocks.states[name]:
            raise ModelError(
                stated.span, not_among(state, blocks.states[name], f"a state of {name}")
            )
    return tuple(blocks.states[name].index(s) for name, s in zip(parents, states, strict=True))


def _probabilities(entry: Entry, name: str, shape: list[int]) -> Floats:
    values, needed = np.array(entry.values), math.prod(shape)
    if len(values) != needed:
        problem = f"{name} needs {needed:,} probabilities here, but there are {len(values):,}."
        raise ModelError(entry.span, problem)
    if values.min() < 0 or values.max() > 1 + _ROUNDING:
        wrong = values.min() if values.min() < 0 else values.max()
        raise ModelError(entry.span, f"{wrong:g} is not a probability, from 0 to 1.")
    # A table counts through the variables as the heading lists them: the child changes slowest.
    rows = values.reshape(shape[-1], -1).T
    totals = rows.sum(1)
    if (misses := abs(totals - 1)).max() > _ROUNDING:
        is_transposed = abs(values.reshape(-1, shape[-1]).sum(1) - 1).max() <= _ROUNDING
        raise ModelError(
            entry.span,
            f"The probabilities of {name} sum to {totals[misses.argmax()]:.6g}, not 1.",
            f"These look written row by row, but a BIF table lists every value for the first state "
            f"of {name}, then for its second. Write each row as (parents' states) values;"
            * bool(is_transposed),
        )
    return rows.reshape(shape)
