"""Finds a possible starting point for each chain, or explains why there is none."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from lacewing.data import Data
from lacewing.distributions.graph import Graph
from lacewing.distributions.location_scale import LogLikelihood
from lacewing.errors import ModelError, did_you_mean
from lacewing.ir.ops import Values
from lacewing.ir.plates import Step, count, row_numbers
from lacewing.ir.statements import OUTPUT
from lacewing.model.engine import Chains
from lacewing.native.batches import Batch, stream_number
from lacewing.samplers.repair import CONFLICT, repair
from lacewing.structure.blankets import PENALTY
from lacewing.structure.starts import start_steps, summed_out_from_priors

# How far from zero to look in each attempt; None draws from the priors.
_RADII: list[float | None] = [
    *[1.0] * 6,
    0.3,
    0.3,
    0.1,
    0.01,
    0.0,
    *[None, None, 2.0, 0.5, 6.0] * 20,
]
_NEARBY = (0.3, 0.1, 0.03, 0.003, 0.0)
_MOST_REPAIRS = 20
_REACHES = (8, 64, np.inf)  # how far a repair may move a discrete site
_ROUNDING = 0.02  # shares written as 0.33 are rescaled, which needs no note


class NoStart(ModelError):
    pass


def given_values(graph: Graph, inits: Data, notes: list[str]) -> Values:
    """A value, or NaN, for each element."""
    values = np.full(graph.memory.size, np.nan)
    for name, array in inits.arrays.items():
        origin = inits.origins.get(name, "the starting values")
        if (variable := graph.variables.get(name)) is None:
            if array.size:
                hint = did_you_mean(name, graph.variables)
                notes.append(f"{origin}: the model has no {name} to start. {hint}".strip())
        elif [n for n in array.shape if n != 1] == [n for n in variable.shape if n != 1]:
            values[variable.elements.ravel()] = array.ravel()
        elif array.ndim == len(variable.shape) and np.less_equal(array.shape, variable.shape).all():
            values[variable.elements[tuple(map(slice, array.shape))]] = array
        else:
            sizes = [" x ".join(map(str, each.shape)) or "1" for each in (array, variable)]
            raise ModelError(
                origin, f"{name} has size {sizes[0]} here, but {sizes[1]} in the model."
            )
    for name in inits.text:
        raise ModelError(None, inits.why_text(name))
    return values


class Starts:
    def __init__(self, chains: Chains, seed: int, notes: list[str]) -> None:
        self.chains, self.engine, self.plan = chains, chains.engine, chains.engine.plan
        self.seed, self.notes = seed, notes
        self.random = np.random.default_rng([seed, 0])
        self._batches: dict[bool, tuple[Batch, Values]] = {}
        self._attempts = 0
        self._replaced = np.empty(0, np.int64)  # given values that the latest candidate dropped

    def find(self, inits: Sequence[Data], from_priors: bool = False) -> Values:
        """With `from_priors`, two chains in three first try a draw from the priors."""
        given = [given_values(self.plan.graph, data, self.notes) for data in inits]
        starts: list[Values] = []
        for chain in range(len(self.chains.frames)):
            start = None
            if chain < len(given):
                start = self._first_possible(self._candidates(given[chain], _RADII[:11]))
                if start is None:
                    self.notes.append(
                        f"The starting values of chain {chain + 1} have no density, so it started "
                        "elsewhere."
                    )
                else:
                    self._note_replaced(chain, given[chain])
            elif given:
                start = self._first_possible(self._near(starts[chain % len(given)]))
            if start is None:
                radii = [None, *_RADII] if from_priors and chain % 3 else _RADII
                start = self._first_possible(self._candidates(None, radii))
            if start is None and starts:
                start = self._first_possible(self._near(starts[0]))
            if start is None:
                raise self._explanation()
            starts.append(start)
        for frame in self.chains.frames:
            frame.take_fault()
        return np.array(starts).reshape(len(starts), self.engine.size)

    def _candidates(self, given: Values | None, radii: Sequence[float | None]) -> Iterator[Values]:
        sites, first = self.plan.sites, self.engine.dimension

        def within_range(position: Values) -> Values:
            whole = np.clip(np.round(position[first:]), sites.lower, sites.upper)
            return np.append(position[:first], np.where(sites.is_discrete, whole, position[first:]))

        for radius in radii:
            spread = 1 if radius is None else radius
            position = within_range(self.random.uniform(-spread, spread, self.engine.size))
            if given is not None or radius is None or sites.is_discrete.any():
                position = within_range(self._through_kernel(position, given, radius is None))
            yield position

    def _through_kernel(self, proposal: Values, given: Values | None, from_priors: bool) -> Values:
        if from_priors not in self._batches:
            steps, elements = start_steps(self.plan, from_priors)
            width = self.engine.size + len(elements)
            self._batches[from_priors] = self.engine.batch(steps, width), elements
        batch, elements = self._batches[from_priors]
        values = np.full(len(elements), np.nan) if given is None else given[elements]
        self._attempts += 1
        stream = stream_number(self.seed, 0, self._attempts)
        found = batch.run(batch.module.frame(), np.append(proposal, values)[None], stream)[0]
        taken = found[self.engine.size :]
        is_kept = np.isclose(taken, values, rtol=_ROUNDING, atol=1e-9) & self._in_range(
            elements, taken
        )
        self._replaced = elements[~is_kept & ~np.isnan(values)]
        return np.asarray(found[: self.engine.size])

    def _in_range(self, elements: Values, values: Values) -> Values:
        """False for a discrete unknown whose value is not one of its states."""
        discretes, inside = self.plan.discretes, np.ones(len(elements), bool)
        own = np.flatnonzero((number := discretes.number[elements]) >= 0)
        states = np.clip(values[own], discretes.lower[number[own]], discretes.upper[number[own]])
        inside[own] = np.round(states) == values[own]
        return inside

    def _note_replaced(self, chain: int, given: Values) -> None:
        if count := len(self._replaced):
            first = int(self._replaced[0])
            others = f" (and {count - 1:,} more)" if count > 1 else ""
            self.notes.append(
                f"In chain {chain + 1}, the starting value {self.plan.graph.name_of(first)} = "
                f"{given[first]:.10g}{others} is not inside the range of its distribution, so it "
                "was replaced."
            )

    def _near(self, start: Values) -> Iterator[Values]:
        continuous = np.append(np.ones(self.engine.dimension, bool), ~self.plan.sites.is_discrete)
        for radius in _NEARBY:
            yield start + continuous * self.random.uniform(-radius, radius, len(start))

    def _first_possible(self, candidates: Iterator[Values]) -> Values | None:
        for number, position in enumerate(candidates):
            if self._is_possible(position):
                return position
            if self.engine.sites and number < _MOST_REPAIRS and self._repair(position):
                return position
        return None

    def _is_possible(self, position: Values) -> bool:
        value, gradient = self.chains.log_density(position)
        return bool(np.isfinite(value) and np.isfinite(gradient).all())

    def beyond_reach(self, position: Values, changed: Values) -> Values | None:
        """A possible point at which these discrete sites differ, and no one update leads."""
        sites, places, moved = self.plan.sites, self.engine.dimension + changed, position.copy()
        steps = self.random.choice([-1, 1], len(changed))
        values = position[places] + steps
        is_inside = (sites.lower[changed] <= values) & (values <= sites.upper[changed])
        moved[places] += np.where(is_inside, steps, -steps)
        is_found = len(changed) > 1 if self._is_possible(moved) else self._repair(moved, changed[0])
        self.chains.frames[0].take_fault()
        return moved if is_found else None

    def _repair(self, position: Values, held: int | None = None) -> bool:
        """Near first: a count that leaps far to meet a bound takes very long to come back."""
        sites = self.plan.sites
        has_counts = (sites.is_discrete & (sites.upper - sites.lower > _REACHES[0])).any()
        reaches = _REACHES if has_counts else _REACHES[-1:]
        return any(self._repair_within(position, reach, held) for reach in reaches)

    def _repair_within(self, position: Values, reach: float, held: int | None) -> bool:
        engine, frame = self.engine, self.chains.frames[0]
        if PENALTY not in frame.arrays or engine.sites is None:
            return False
        sites = self.plan.sites
        here, reaches = position[engine.dimension :], np.where(sites.is_discrete, reach, np.inf)
        ends = np.fmax(sites.lower, here - reaches), np.fmin(sites.upper, here + reaches)
        limits = np.append(np.column_stack([*ends, sites.is_discrete]), 0.0)
        if held is not None:
            limits[3 * held : 3 * held + 2] = here[held]
        key = int(self.random.integers(2**62))
        frame.arrays[PENALTY][0] = CONFLICT
        repair(
            engine.sites.blanket,
            frame.address,
            position,
            engine.dimension,
            len(sites.lower),
            limits,
            key,
        )
        frame.arrays[PENALTY][0] = -np.inf
        return self._is_possible(position)

    def _explanation(self) -> ModelError:
        """Names the node that was impossible at the most of the points tried."""
        self.chains.raise_faults()
        plan, graph = self.plan, self.plan.graph
        draws = [*plan.roles.likelihoods, *plan.roles.sampled]
        steps, width = [*plan.definitions(), *summed_out_from_priors(plan)], 0
        for draw in draws:
            density = draw.log_density(draw.value())
            steps.append(Step(draw.plate, density, row_numbers(draw.plate) + width, OUTPUT))
            width += count(draw.plate)
        batch, failures = self.engine.batch(steps, width), np.zeros(width + 1)
        frame = batch.module.frame()
        for number, position in enumerate(self._candidates(None, _RADII[:30])):
            failures[:-1] += ~np.isfinite(batch.run(frame, position[None], number)[0])
        row = int(np.argmax(failures))
        for draw in draws if failures.any() else ():
            if row < count(draw.plate):
                first = draw.target[(0,) * len(draw.target.axes)]
                element = int(first.over(draw.plate).flat[row])
                name = graph.name_of(element)
                if graph.variable_of(element) is None:
                    name = "this term" + (f", in row {row + 1:,}," if count(draw.plate) > 1 else "")
                    has_value = not isinstance(draw.distribution, LogLikelihood)
                    if has_value and draw.given and draw.given.body.is_data and not draw.given.axes:
                        name += (
                            f" where the value is {draw.given.body.over(draw.plate).flat[row]:g},"
                        )
                elif draw.given and not draw.target.axes:
                    name += f", which is {float(graph.memory.values(np.array(element))):.10g},"
                return NoStart(
                    draw.span,
                    f"no starting point was found at which {name} is possible"
                    f"{graph.data_behind(draw.span, element)}.",
                    "Check that value, and that its distribution's parameters can be valid. If the "
                    "model is sound, give starting values with --inits.",
                )
            row -= count(draw.plate)
        return NoStart(None, "No starting point was found at which the density has a finite slope.")
