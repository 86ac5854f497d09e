"""Each observation's log likelihood in each draw, and the totals that other checks need."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from lacewing.checks.observed import Observations
from lacewing.checks.replay import Replay, between, kernel_of, prepared
from lacewing.checks.terms import log_density_of, terms_of
from lacewing.distributions.graph import Draw, Variable
from lacewing.errors import ConvergenceWarning, ModelError
from lacewing.ir.expr import Axis, Expr, lift, real, table
from lacewing.ir.functions import times
from lacewing.ir.ops import Values
from lacewing.ir.plates import NODES, Plate, Step, count, written_by
from lacewing.ir.statements import OUTPUT
from lacewing.model.fit import Fit, HasFit, fit_of
from lacewing.model.run import Run
from lacewing.structure.terms import total_of

LOG_LIK, COUNTS = "log_lik", "log_lik_count"
MOST_RETURNED = 1_000_000_000  # numbers in an array that is returned whole
UNCONVERGED = "The fit has not converged, so these figures cannot be trusted."
_PROBES = 3

Part = tuple[Plate, Expr, Expr]  # rows, their values, and the item that each belongs to


def cautions_of(fit: Fit) -> list[str]:
    """Warns, too, of a fit that has not converged."""
    if fit.converged:
        return []
    warnings.warn(f"{UNCONVERGED}\n{fit.verdict.explain()}", ConvergenceWarning, stacklevel=3)
    return [UNCONVERGED]


def verify_size(numbers: int, advice: str) -> None:
    if numbers > MOST_RETURNED:
        problem = f"The result would hold {numbers:,} numbers, and the limit is {MOST_RETURNED:,}."
        raise ModelError(None, problem, advice)


def by_item(parts: Sequence[Part], items: int) -> tuple[list[Step], Values]:
    """Steps that output rows in the order of their items, and the edges."""
    numbers = np.concatenate([item.over(plate).ravel() for plate, _, item in parts])
    slots = np.empty(len(numbers), np.int64)
    slots[np.argsort(numbers, kind="stable")] = np.arange(len(numbers))
    steps = []
    for plate, value, _ in parts:
        own, slots = slots[: count(plate)], slots[count(plate) :]
        target = table(own.reshape([axis.size for axis in plate]), plate)
        steps.append(Step(plate, real(value), target, OUTPUT))
    return steps, np.concatenate([[0], np.cumsum(np.bincount(numbers, minlength=items))])


def added_up(rows: Values, edges: Values) -> Values:
    """The sum for each item, along the last dimension. Every item has some rows."""
    sizes = np.diff(edges)
    if (size := int(sizes[0])) <= 8 and (sizes == size).all():  # far quicker than reduceat
        return functools.reduce(np.add, [rows[..., k::size] for k in range(size)])
    return np.asarray(np.add.reduceat(rows, edges[:-1] - edges[0], axis=-1))


def prior_term(draw: Draw) -> Expr:
    return draw.log_density(draw.value())


class Pointwise:
    """A fit's observations and their terms. Get one from `pointwise(fit)`.

    Attributes:
        observations: Their names and values.
        is_derived: Whether the terms are those of the `~` statements. If not, they are a Stan
            program's `log_lik`, which differs from those, and nothing can be left out of a refit.
    """

    def __init__(self, run: Run) -> None:
        self.terms = terms = terms_of(run.program)
        self.graph, self.replay = terms.graph, Replay.by_name(run, terms.graph)
        self.is_derived = terms.are_known
        self.derived = Observations.of(terms) if self.is_derived else None
        self.moments: Values | None = None  # every observation's `waic_terms`, once worked out
        self.offsets: Values | None = None  # constants that log_lik adds, such as a Jacobian
        if (own := self._own_variable()) is None:
            terms.verified()
            assert self.derived is not None
            self.observations = self.derived
        else:
            self._adopt(own)

    def _own_variable(self) -> Variable | None:
        variable = self.graph.variables.get(LOG_LIK) if self.graph.declares_unknowns else None
        return variable if variable and (variable.shape or not self.is_derived) else None

    def _adopt(self, variable: Variable) -> None:
        """Where log_lik repeats the model block, its terms are known by their own names."""
        memory, cells = self.graph.memory, variable.elements.ravel()
        cells = cells[written_by(self.graph.definitions, memory.size)[cells] | memory.known(cells)]
        if not len(cells):
            raise ModelError(None, f"The program declares {LOG_LIK}, but gives it no values.")
        axis, gaps = Axis(len(cells)), np.full(len(cells), np.nan)
        own: list[Part] = [((axis,), NODES[table(cells, [axis])], axis.index)]
        counts = self._counts(variable, cells)
        if counts is None and self.derived is not None and len(self.derived) == len(cells):
            self.observations = self.derived
            theirs, ours = self._probed(own), self._probed(self.parts())
            order = np.empty(len(cells), np.int64)
            order[np.lexsort(theirs.round(9))] = np.lexsort(ours.round(9))
            if np.allclose(theirs - theirs[0], ours - ours[0], atol=1e-8) and ours.std(0).any():
                is_same = np.allclose(theirs, ours, atol=1e-8)
                self.offsets = None if is_same else theirs[0] - ours[0]
                return
            if np.allclose(theirs, ours[:, order], atol=1e-8):
                self.observations = self.derived.take(order)
                return
        self.is_derived, self._own = False, own
        ends = np.array([cells, cells])
        self.observations = Observations([variable], ends, gaps, gaps, gaps, counts)

    def _counts(self, terms: Variable, cells: Values) -> Values | None:
        if (variable := self.graph.variables.get(COUNTS)) is None:
            return None
        if variable.shape == terms.shape:
            counts = self.replay.values(cells - terms.start + variable.start, 0, 2)
            if (counts >= 0).all() and (counts == counts[0, 0]).all():
                return np.array(counts[0, 0])
        problem = f"{COUNTS} must have a fixed number, zero or more, for each element of {LOG_LIK}."
        raise ModelError(None, problem)

    def _probed(self, parts: list[Part]) -> Values:
        steps, edges = by_item(parts, len(self.observations))
        kernel = kernel_of(self.graph, prepared(self.graph, steps), int(edges[-1]))
        sparse = self.replay.thinned(_PROBES * self.replay.shape[0])
        return added_up(sparse.results(kernel), edges).reshape(-1, len(edges) - 1)

    def parts(self) -> list[Part]:
        """For each statement: its rows, their log densities, and their observations."""
        if not self.is_derived:
            return self._own
        number_of = self.observations.number_of
        return [(each.plate, log_density_of(each), number_of(each)) for each in self.terms.observed]

    def chunks(
        self, chosen: Values | None = None, replay: Replay | None = None
    ) -> Iterator[tuple[slice, Values]]:
        """Stretches of the observations, or of the chosen, as (chain, draw, observation)."""
        parts, size = self.parts(), len(self.observations)
        if chosen is not None:
            parts, size = only_items(parts, chosen, size), len(chosen)
        steps, edges = by_item(parts, size)
        for where, rows in (replay or self.replay).chunks(self.graph, steps, edges):
            values = added_up(rows, edges[where.start : where.stop + 1])
            numbers = np.arange(where.start, where.stop) if chosen is None else chosen[where]
            if np.isnan(totals := values.sum(axis=(0, 1))).any():
                name = self.observations.names[numbers[np.isnan(totals).argmax()]]
                raise ModelError(None, f"The log likelihood of {name} is not a number.")
            if self.offsets is not None:
                values += self.offsets[numbers]
            yield where, values

    @functools.cached_property
    def total_steps(self) -> list[Step]:
        counts = self.observations.counts
        terms = [
            Step(plate, value if counts is None else times(table(counts, plate), value))
            for plate, value, _ in self.parts()
        ]
        extra = 0.0 if self.offsets is None else float(self.offsets.sum())
        return prepared(self.graph, [Step((), total_of(terms) + extra, lift(0), OUTPUT)])

    def total(self) -> Values:
        """The whole log likelihood, as (chain, draw)."""
        return self.replay.results(kernel_of(self.graph, self.total_steps, 1))[..., 0]


def only_items(parts: Sequence[Part], chosen: Values | None, items: int) -> list[Part]:
    """The rows of the chosen items, which are numbered anew. Item -1 is never chosen."""
    chosen = np.arange(items) if chosen is None else chosen
    renumbered = np.full(items + 1, -1)
    renumbered[chosen] = np.arange(len(chosen))
    steps = [
        Step(plate, value, table(renumbered[item.payload], item.axes), OUTPUT)
        for plate, value, item in parts
    ]
    kept = between(steps, 0, len(chosen))
    return [(step.plate, step.value, step.target) for step in kept if step.target is not None]


_FOUND: WeakKeyDictionary[Fit, Pointwise] = WeakKeyDictionary()


def pointwise(fit: Fit) -> Pointwise:
    """Raises ModelError, with the reason, where observations cannot be told apart."""
    found = _FOUND.get(fit)
    if found is None or found.replay.shape != fit.run.positions.shape[:2]:
        found = _FOUND[fit] = Pointwise(fit.run)
    return found


def observations(fit: Fit | HasFit) -> Observations:
    """The `names` and `values` of the observations, in the order of every pointwise result."""
    return pointwise(fit_of(fit)).observations


def log_likelihood(fit: Fit | HasFit) -> Values:
    """Each observation's, given all the unknowns, as (chain, draw, observation)."""
    found = pointwise(fit := fit_of(fit))
    shape = (*found.replay.shape, len(found.observations))
    verify_size(int(np.prod(shape)), "loo, waic and dic need no such array.")
    cautions_of(fit)
    result = np.empty(shape)
    for where, values in found.chunks():
        result[..., where] = values
    return result
