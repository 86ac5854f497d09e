"""How sure the user is of each row of each table, as an equivalent sample size."""

from collections.abc import Iterable

import numpy as np
from scipy import special

from lacewing.analyses.network.nodes import Event, Network, Node
from lacewing.analyses.network.questions import events_in, refuse_unread_events
from lacewing.data import Table
from lacewing.errors import ModelError
from lacewing.posterior.draws import Floats

SMALLEST, LARGEST = 0.01, 1e12
_EXACT = ("inf", "exact")
_POOR_MATCH = 0.2  # of the stated interval's width


def sample_sizes(
    network: Network,
    needed: Iterable[Node],
    default: float | None,
    stated: Table | None,
    notes: list[str],
) -> dict[str, Floats]:
    """By node, one for each row. It is infinite for a row that is known exactly."""
    own = {} if stated is None else _stated_sizes(network, stated, notes)
    sizes = {}
    for node in needed:
        size = own.get(node.name, np.full(node.table.shape[:-1], np.nan))
        size = np.where(np.isnan(size), default or np.nan, size)
        size = sizes[node.name] = np.where(node.table.max(-1) == 1, np.inf, size)
        if np.isnan(size).any():
            row = network.row_words(node, int(np.isnan(size).argmax()))
            subject = f"{node.name} given {row}" if row else node.name
            raise ModelError(
                "--sample-size",
                f"nothing says how sure the probabilities of {subject} are.",
                "Give the number of cases that each row is worth, such as --sample-size 50. "
                "A --confidence table can say so row by row.",
            )
    return sizes


def size_for_interval(probability: float, lower: float, upper: float) -> float:
    """The m for which the 95% interval of Beta(mp, m(1 - p)) is nearest, by least squares."""
    grid = np.geomspace(SMALLEST, LARGEST, 141)
    for _ in range(12):
        misses = ((_interval(probability, grid) - [[lower], [upper]]) ** 2).sum(0)
        best = int(np.nanargmin(misses))
        size = float(grid[best])
        grid = np.geomspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], 11)
    return size


def _interval(probability: float, sizes: Floats) -> Floats:
    ends = np.array([[0.025], [0.975]])
    return np.asarray(special.betaincinv(sizes * probability, sizes * (1 - probability), ends))


def _stated_sizes(network: Network, table: Table, notes: list[str]) -> dict[str, Floats]:
    """A line that names more of the parents outranks one that names fewer."""
    if "sample_size" not in table and "lower" not in table:
        problem = "There is no column sample_size, nor columns state, lower and upper."
        raise ModelError(table.origin, problem)
    refuse_unread_events(table, ["given"])
    events = events_in(table, "given", network) if "given" in table else [Event()] * len(table)
    names, numbers = table.labels("node").tolist(), _size_column(table)
    ends = np.full((len(table), 2), np.nan)
    if "lower" in table:
        ends = np.transpose([table.numbers(end, True, 0, 1) for end in ("lower", "upper")])
    sizes: dict[str, Floats] = {}
    detail: dict[str, Floats] = {}
    for row in sorted(range(len(table)), key=lambda row: len(events[row])):
        try:
            node = network.node(names[row])
            if strangers := events[row].keys() - set(node.parents):
                raise ValueError(f"{min(strangers)} is not a parent of {node.name}.")
        except ValueError as error:
            raise table.error(row, "node", str(error)) from None
        if np.isnan(ends[row]).sum() != (0 if np.isnan(numbers[row]) else 2):
            raise table.error(row, "node", "give either a sample_size, or a lower and an upper.")
        shape = node.table.shape[:-1]
        allowed = (
            events[row].get(name, range(n)) for name, n in zip(node.parents, shape, strict=True)
        )
        rows = np.ix_(*allowed)
        earlier = detail.setdefault(node.name, np.full(shape, -1.0))
        if (earlier[rows] == len(events[row])).any():
            problem = f"an earlier line covers the same row of {node.name}."
            raise table.error(row, "node", problem, "Keep one of them.")
        earlier[rows] = len(events[row])
        size = numbers[row]
        if np.isnan(size):
            size = _matched(network, node, node.table[rows], ends[row], table.take([row]), notes)
        sizes.setdefault(node.name, np.full(shape, np.nan))[rows] = size
    return sizes


def _size_column(table: Table) -> Floats:
    if "sample_size" not in table:
        return np.full(len(table), np.nan)
    is_number = np.array(
        [cell.casefold() not in _EXACT for cell in table.labels("sample_size", True)]
    )
    sizes = np.full(len(table), np.inf)
    sizes[is_number] = table.take(is_number).numbers("sample_size", True, SMALLEST, LARGEST)
    return sizes


def _matched(
    network: Network, node: Node, rows: Floats, ends: Floats, line: Table, notes: list[str]
) -> float:
    try:
        state = network.state(node, str(line.labels("state")[0]))
    except ValueError as error:
        raise line.error(0, "state", str(error)) from None
    subject, (lower, upper) = f"{node.name}={node.states[state]}", ends
    if np.ptp(rows[..., state]) > 1e-9:
        problem = f"this interval covers rows with different probabilities of {subject}."
        raise line.error(0, "lower", problem, "Name the state of each parent in the column given.")
    stated = float(rows[..., state].mean())
    if not lower < stated < upper:
        problem = f"the network gives {subject} {stated:.6g}, not inside {lower:g} to {upper:g}."
        raise line.error(0, "lower", problem)
    size = size_for_interval(stated, lower, upper)
    reached = _interval(stated, np.array([size])).ravel()
    if abs(reached - ends).max() > _POOR_MATCH * (upper - lower):
        notes.append(
            f"{line.error(0, 'lower', '').where}: with a mean of {stated:.3g}, the nearest range "
            f"to {lower:g} to {upper:g} is {reached[0]:.3g} to {reached[1]:.3g}, which was used."
        )
    return size
