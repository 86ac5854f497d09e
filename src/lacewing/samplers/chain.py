"""One chain: its memory, and the compiled loop that advances it."""

import math
from dataclasses import dataclass

import numpy as np

from lacewing.native.compiled import (
    Reals,
    address_of,
    call_kernel,
    compiled,
    helper,
    ints_at,
    offset,
    reals_at,
)
from lacewing.native.lanes import LANES, aligned_zeros, load, padded, store
from lacewing.samplers import sites
from lacewing.samplers.climb import WORK_VECTORS, climb
from lacewing.samplers.hamiltonian import (
    BACKWARD,
    FIRST_POINT,
    FORWARD,
    GRADIENT,
    POSITION,
    System,
    evaluate,
    vector,
    vector_stride,
)
from lacewing.samplers.metric import Metric, PackedMetric
from lacewing.samplers.nuts import STACK_WORDS, slots_needed, transition
from lacewing.samplers.sites import ITERATION, KEY
from lacewing.samplers.target import Target
from lacewing.samplers.variates import subkey

STATISTICS = 8
LOG_DENSITY, DIVERGENT, DEPTH, STEPS, ENERGY, ACCEPT, STEP_SIZE, WORST_ERROR = range(STATISTICS)

# What `_advance` remembers between calls, at the start of a chain's memory.
_STEP, _AGE, _GRADIENTS, _BLANKETS, _EXCHANGE, _PAIRED = range(6)
_HEADER = 8
_STACK = -(-STACK_WORDS // 8) * 8

_SMALLEST_STEP, _LARGEST_STEP = 1e-100, 1e10
_LONGEST_SEARCH = 60


@dataclass
class Stretch:
    """A run of transitions, and the arrays (chain, draw, ...) that it fills."""

    first_iteration: int
    iterations: int
    thin: int
    max_depth: int
    target_accept: float  # Zero when nothing adapts.
    positions: Reals
    gradients: Reals | None
    statistics: Reals

    @property
    def pace(self) -> float:
        """Leapfrog steps per transition."""
        return float(self.statistics[:, :, STEPS].sum(axis=1).mean() / self.iterations)


class Chain:
    def __init__(self, target: Target, number: int, start: Reals, key: int, max_depth: int) -> None:
        self._target, self._number, self._key = target, number, key
        self._stride = vector_stride(len(start))
        vectors = 4 * slots_needed(max_depth) + 2
        self._memory = aligned_zeros(_HEADER + _STACK + vectors * self._stride)
        self.position = self._memory[_HEADER + _STACK :][: len(start)]
        self.position[:] = start
        self.metric = Metric.diagonal(np.ones(target.dimension))
        self._sites = None
        if target.sites is not None and len(target.sites.kind):
            self._sites = sites.SiteState(target.sites, target.dimension, target.frames[number])
        self.step_size = 0.25
        self.restart_adaptation(0)

    @property
    def step_size(self) -> float:
        return float(self._memory[_STEP])

    @step_size.setter
    def step_size(self, value: float) -> None:
        self._memory[_STEP] = value

    @property
    def gradient_evaluations(self) -> int:
        return int(self._memory[_GRADIENTS])

    @property
    def blanket_evaluations(self) -> int:
        return int(self._memory[_BLANKETS])

    @property
    def state(self) -> Reals:
        """All that transitions change. With the metric, it decides every later draw."""
        learnt = [self._sites.learnt] if self._sites else []
        return np.concatenate([self._memory[:_HEADER], self.position, *learnt])

    @state.setter
    def state(self, values: Reals) -> None:
        if values.shape != self.state.shape:
            raise ValueError(f"Expected a state {self.state.shape}, found {values.shape}.")
        header, position, learnt = np.split(values, [_HEADER, _HEADER + len(self.position)])
        if not np.isfinite(header).all():
            raise ValueError("The step size or a count is not a number.")
        if self._target.sites and not self._target.sites.allow(position[self._target.dimension :]):
            raise ValueError("A site is outside its range.")
        self._memory[:_HEADER], self.position[:] = header, position
        if self._sites:
            self._sites.learnt = learnt

    def has_reached(self, stretch: Stretch, done: int) -> bool:
        """Whether the density here is the one recorded after `done` transitions."""
        target, work = self._target, np.full(len(self.position) + 1, -1.0)
        kernel = target.sites.blanket if target.sites and not target.dimension else target.density
        found = call_kernel(kernel, target.frames[self._number], self.position, work)
        recorded = stretch.statistics[self._number, (done - 1) // stretch.thin, LOG_DENSITY]
        return bool(np.isclose(found, recorded, rtol=1e-6, atol=1e-3, equal_nan=True))

    def pair_steps(self, is_paired: bool) -> None:
        """Take leapfrogs singly or in pairs, as `hamiltonian` describes."""
        self._memory[_PAIRED] = is_paired

    def restart_adaptation(self, age: int) -> None:
        """Adapt as fast as after `age` transitions. At zero, search for a step size first."""
        self._memory[_AGE] = age

    def climb(self) -> Reals:
        """Move uphill if that gains a great deal. Returns the gradient."""
        target, size = self._target, len(self.position)
        frame, work = target.frames[self._number], np.zeros(WORK_VECTORS * size)
        if target.sites is not None and self._sites:
            call_kernel(target.sites.blanket, frame, self.position, np.full(1, -1.0))
        calls = climb(target.density, frame, target.dimension, size, self.position, work)
        self._memory[_GRADIENTS] += calls
        return work[: target.dimension]

    def advance(self, stretch: Stretch, done: int, budget: int) -> int:
        """Go on from `done` transitions for about `budget` evaluations. Returns the new count."""
        target, number = self._target, self._number
        return _advance(
            self._memory,
            self._stride,
            len(self.position),
            target.dimension,
            padded(target.dimension),
            target.density,
            target.frames[number],
            sites.sweep.address if self._sites else 0,
            self._sites.address if self._sites else 0,
            self.metric.packed,
            self.metric.rank,
            self._key,
            stretch.first_iteration,
            done,
            stretch.iterations,
            stretch.thin,
            budget,
            stretch.max_depth,
            stretch.target_accept,
            stretch.positions[number],
            0 if stretch.gradients is None else address_of(stretch.gradients[number]),
            stretch.statistics[number],
        )


@helper
def _copy(source: Reals, into: Reals, count: int) -> None:
    if count < LANES:
        for j in range(count):
            into[j] = source[j]
        return
    for j in range(0, count - LANES, LANES):
        store(into, j, load(source, j))
    store(into, count - LANES, load(source, count - LANES))


@helper
def _search_step(system: System, slot: int, log_density: float, key: int, memory: Reals) -> None:
    """Double or halve the step size until the acceptance of one step crosses 0.7."""
    grow = True
    for attempt in range(_LONGEST_SEARCH):
        trial = transition(system, slot, log_density, subkey(key, attempt), memory[_STEP], 1)
        memory[_GRADIENTS] += trial.steps
        grow = grow and trial.accept > 0.7
        if trial.accept > 0.7 and not grow:
            return
        memory[_STEP] = min(
            max(memory[_STEP] * (2 if grow else 0.5), _SMALLEST_STEP), _LARGEST_STEP
        )


@compiled
def _advance(
    memory: Reals,
    stride: int,
    size: int,
    dimension: int,
    width: int,
    density: int,
    frame: int,
    sweep: int,
    site_state: int,
    metric: Reals,
    rank: int,
    chain_key: int,
    first_iteration: int,
    done: int,
    iterations: int,
    thin: int,
    budget: int,
    max_depth: int,
    target_accept: float,
    positions: Reals,
    gradients: int,
    statistics: Reals,
) -> int:
    current = offset(memory, _HEADER + _STACK)
    packed = PackedMetric(metric, rank, dimension, width, offset(current, stride))
    stack = ints_at(address_of(offset(memory, _HEADER)))
    slots = offset(current, 2 * stride)
    system = System(density, frame, packed, slots, stride, stack, memory[_PAIRED] != 0)
    limit = memory[_GRADIENTS] + memory[_BLANKETS] + budget
    row, within = done // thin, done % thin
    slot, log_density, is_stale = FIRST_POINT, 0.0, True

    while done < iterations and memory[_GRADIENTS] + memory[_BLANKETS] < limit:
        key = subkey(chain_key, first_iteration + done)
        record = offset(statistics, row * STATISTICS)
        # Robbins-Monro steps: unlike dual averaging, they start from the last window's answer.
        rate = 1.5 / (memory[_AGE] + 1.0) ** 0.6 if target_accept > 0 else 0.0
        if sweep:
            ints_at(site_state)[KEY] = subkey(key, -1)
            ints_at(site_state)[ITERATION] = first_iteration + done
            memory[_EXCHANGE] = 0.3 * rate
            log_density = call_kernel(sweep, site_state, current, offset(memory, _EXCHANGE))
            memory[_BLANKETS] += memory[_EXCHANGE]
            memory[_GRADIENTS] += dimension > 0
            is_stale = True
        # Without sites this gradient is not counted, or the count would depend on the batches.
        if is_stale and (dimension > 0 or not sweep):
            _copy(current, vector(system, BACKWARD, POSITION), size)
            _copy(current, vector(system, FORWARD, POSITION), size)
            _copy(current, vector(system, slot, POSITION), size)
            log_density, is_stale = evaluate(system, current, slot), False

        if dimension > 0:
            if memory[_AGE] == 0:
                _search_step(system, slot, log_density, subkey(key, -2), memory)
            move = transition(system, slot, log_density, key, memory[_STEP], max_depth)
            slot, log_density = move.slot, move.log_density
            _copy(vector(system, slot, POSITION), current, dimension)
            if gradients:
                into = offset(reals_at(gradients), row * dimension)
                _copy(vector(system, slot, GRADIENT), into, dimension)
            memory[_GRADIENTS] += move.steps
            record[DIVERGENT] += move.worst_error == math.inf
            record[STEPS] += move.steps
            record[DEPTH], record[ENERGY] = move.depth, move.energy
            record[ACCEPT], record[WORST_ERROR] = move.accept, move.worst_error
            record[STEP_SIZE] = memory[_STEP]
            if rate > 0:
                step = memory[_STEP] * math.exp(rate * (move.accept - target_accept))
                memory[_STEP] = min(max(step, _SMALLEST_STEP), _LARGEST_STEP)
        else:
            record[ENERGY], record[ACCEPT] = -log_density, 1.0
        record[LOG_DENSITY] = log_density
        _copy(current, offset(positions, row * size), size)
        memory[_AGE] += 1
        done, within = done + 1, within + 1
        if within == thin:
            row, within = row + 1, 0
    return done
