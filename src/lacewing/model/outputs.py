"""Chooses what to store, and computes the user's quantities from positions."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lacewing.cores import available_cores
from lacewing.errors import ModelError, did_you_mean
from lacewing.ir.expr import Axis, lift, real, table
from lacewing.ir.ops import Values
from lacewing.ir.plates import Rows, Step, row_numbers, written_by
from lacewing.ir.statements import OUTPUT
from lacewing.model.engine import Chains, Engine
from lacewing.model.simulated import invalid_rows, verify_simulated
from lacewing.native.batches import Batch, stream_number
from lacewing.structure.terms import total_of
from lacewing.structure.windows import overshoot_steps

DEVIANCE = "deviance"
LARGEST_DEFAULT = 1_000  # elements of a derived array that is monitored unasked
_LARGEST_TAIL, _LARGEST_OVERSHOOT = 1e-6, 1e-3


@dataclass(frozen=True)
class Output:
    """A variable, or just the unknowns of a large one that is mostly data."""

    name: str
    elements: Values | None  # None for the deviance
    labels: list[list[str] | None]

    @property
    def shape(self) -> tuple[int, ...]:
        return () if self.elements is None else self.elements.shape


class Outputs:
    def __init__(self, engine: Engine, labels: Mapping[str, Mapping[int, list[str]]]) -> None:
        self.engine, self.plan, self.graph = engine, engine.plan, engine.plan.graph
        self.labels = labels
        self._batches: dict[tuple[tuple[str, tuple[int, ...]], ...], Batch] = {}
        roles = self.plan.roles
        self.continuous = self._written(p for p in roles.sampled if not p.distribution.discrete)
        self.moved = self._written(block.prior for block in self.plan.blocks)
        self.derived = self._written([*roles.definitions, *roles.integrated, *roles.simulated])
        self.varying = self.derived | self._written(roles.sampled)
        self.observed = np.zeros_like(self.varying)
        for draw in self.graph.draws:
            if draw.given and not self.graph.declares_unknowns:
                self.observed[draw.target.body.payload] = True
        self.observed &= ~self.varying

    def _written(self, steps: Iterable[Rows]) -> Values:
        return written_by(steps, len(self.plan.discretes.number))

    def named(self, name: str) -> Output:
        if (variable := self.graph.variables.get(name)) is not None:
            labels = self.labels.get(name, {})
            return Output(
                name, variable.elements, [labels.get(k) for k in range(len(variable.shape))]
            )
        if name == DEVIANCE and not self.graph.declares_unknowns:
            return Output(name, None, [])
        whole = name.partition("[")[0]
        advice = f"Monitor all of {whole}." if whole in self.graph.variables else ""
        raise ModelError(
            None, f"The model has no {name}.", advice or did_you_mean(name, self.graph.variables)
        )

    def chosen(self, monitor: Sequence[str] | None) -> tuple[list[Output], list[Output]]:
        """What is monitored, and the other sampled unknowns, which are stored too."""
        monitored = [self.named(name) for name in dict.fromkeys(monitor or ())]
        others = []
        for name, variable in sorted(
            self.graph.variables.items(), key=lambda item: item[0].casefold()
        ):
            own = slice(variable.start, variable.start + variable.size)
            is_derived = self.derived[own].any() or (variable.size == 1 and self.varying[own].any())
            is_default = self.continuous[own].any() or (
                is_derived and self.varying[own].sum() <= LARGEST_DEFAULT
            )
            if not monitor and is_default:
                monitored.append(self._compact(self.named(name)))
            elif self.moved[own].any() and name not in (monitor or ()):
                others.append(self._compact(self.named(name)))
        if not monitored:  # the only unknowns are arrays of discrete ones
            varying = [
                v.name for v in self.graph.variables.values() if self.varying[v.elements].any()
            ]
            if not varying and self.graph.declares_unknowns:  # a program that only calculates
                varying = list(self.graph.variables)
            if not varying:
                raise ModelError(
                    None, "The model has no unknowns: the data give every node a value."
                )
            return self.chosen(varying)
        return monitored, others

    def _compact(self, output: Output) -> Output:
        assert output.elements is not None
        varying = self.varying[output.elements]
        if varying.size <= max(LARGEST_DEFAULT, 4 * int(varying.sum())):
            return output
        indices = [",".join(map(str, index)) for index in (np.argwhere(varying) + 1).tolist()]
        return Output(output.name, output.elements[varying], [indices])

    def shown(self, output: Output) -> Values:
        """The elements that get a row in the summary: not observations, unless that is all."""
        if output.elements is None:
            return np.array(True)
        defined = self.varying[output.elements] | self.graph.memory.known(output.elements)
        unobserved = defined & ~self.observed[output.elements]
        return np.asarray(unobserved if unobserved.any() else defined)

    def _batch(self, outputs: Sequence[Output]) -> Batch:
        key = tuple((output.name, output.shape) for output in outputs)
        if key not in self._batches:
            steps, width = [], 0
            for output in outputs:
                if output.elements is None:
                    steps.append(
                        Step((), total_of(self.plan.deviance_terms()), lift(width), OUTPUT)
                    )
                    width += 1
                    continue
                axes = tuple(map(Axis, output.shape))
                value = real(self.graph.memory.load(table(output.elements, axes)))
                steps.append(Step(axes, value, row_numbers(axes) + width, OUTPUT))
                width += output.elements.size
            self._batches[key] = self.engine.batch(self.plan.behind(steps), width)
        return self._batches[key]

    def compute(
        self,
        outputs: Sequence[Output],
        chains: Chains,
        positions: Values,
        seed: int,
        first: int = 0,
    ) -> dict[str, Values]:
        """Each quantity at positions (chain, draw, size), whose first is draw number `first`."""
        table_of_all = run_batch(self._batch(outputs), chains, positions, seed, first)
        found, start = {}, 0
        for output in outputs:
            stop = start + int(np.prod(output.shape))
            found[output.name] = table_of_all[:, :, start:stop].reshape(
                *positions.shape[:2], *output.shape
            )
            start = stop
        if self.plan.roles.simulated and any(self._has_nan(o, found[o.name]) for o in outputs):
            steps = invalid_rows(self.plan.roles.simulated)
            batch = self.engine.batch(self.plan.behind(steps), len(steps))
            verify_simulated(self.plan, run_batch(batch, chains, positions, seed, first))
        return found

    @staticmethod
    def unnamed(elements: Values) -> Output:
        """Any elements, under a name that only the same elements get."""
        return Output(hashlib.sha256(elements.tobytes()).hexdigest(), elements, [])

    def _has_nan(self, output: Output, values: Values) -> bool:
        if output.elements is None:
            return False
        return bool((np.isnan(values).any(axis=(0, 1)) & self.varying[output.elements]).any())

    @cached_property
    def _tails(self) -> Batch:
        return self.engine.batch(
            self.plan.behind([Step((), total_of(self.plan.tails), lift(0), OUTPUT)]), 1
        )

    @cached_property
    def _overshoots(self) -> Batch | None:
        steps = overshoot_steps(self.plan)
        return self.engine.batch(steps, 1) if steps else None

    def needs_wider_windows(self, chains: Chains, positions: Values, seed: int) -> bool:
        """Whether some count may lie beyond the range that was summed."""
        if not (self.plan.elimination and self.plan.elimination.is_cut_short.any()):
            return False
        spaced = positions[:, :: max(1, positions.shape[1] // 500)]
        if run_batch(self._tails, chains, spaced, seed, 0).mean() > _LARGEST_TAIL:
            return True
        batch = self._overshoots
        return bool(batch and run_batch(batch, chains, spaced, seed, 0).mean() > _LARGEST_OVERSHOOT)

    def raise_alarms(self, chains: Chains, positions: Values, seed: int) -> None:
        if self.graph.alarms:
            alarms = Output("", np.array([alarm.element for alarm in self.graph.alarms]), [])
            self.graph.raise_alarms(self.compute([alarms], chains, positions, seed)[""])

    def must_move(self, output: Output, values: Values) -> Values:
        """The continuous unknowns, less those that a vector's prior pins at zero, as islands."""
        if output.elements is None:
            return np.array(False)
        in_vector = self._written(block.prior for block in self.plan.blocks if block.own)
        pinned = in_vector[output.elements] & np.isin(values[:, 0], (0, 1)).all(axis=0)
        return np.asarray(self.continuous[output.elements] & ~pinned)


def run_batch(
    batch: Batch, chains: Chains | None, positions: Values, seed: int, first: int
) -> Values:
    """At inputs (chain, draw, size). They need `chains` if they are a sampler's positions."""
    results = np.empty((*positions.shape[:2], batch.width))

    def one(chain: int) -> None:
        frame = batch.module.frame() if chains is None else chains.tuned(batch.module.frame())
        batch.run(frame, positions[chain], stream_number(seed, 1, chain) + first, results[chain])
        frame.raise_fault()

    with ThreadPoolExecutor(available_cores()) as threads:
        list(threads.map(one, range(len(positions))))
    return results
