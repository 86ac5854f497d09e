"""Fits a program again without some observations, on code that is compiled once for every fold."""

from __future__ import annotations

import copy
import dataclasses
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lacewing.checks.own_effects import integrated, own_effects
from lacewing.checks.pointwise import Pointwise, pointwise
from lacewing.checks.replay import Replay
from lacewing.checks.smoothing import bridged, by_blocks, log_means
from lacewing.checks.switches import SwitchedEngine, switched
from lacewing.checks.terms import Terms, log_density_of
from lacewing.distributions.graph import Draw, Graph, Variable
from lacewing.errors import ModelError
from lacewing.ir.expr import Array, Expr, Storage
from lacewing.ir.functions import equal, log1p, maximum, times, where
from lacewing.ir.ops import Values
from lacewing.ir.plates import Step, lookup
from lacewing.model import Fit
from lacewing.model.convergence import sample
from lacewing.model.engine import Engine
from lacewing.model.outputs import Outputs
from lacewing.model.program import Program
from lacewing.model.progress import Progress
from lacewing.model.run import Run
from lacewing.model.settings import Settings
from lacewing.native.batches import stream_number
from lacewing.samplers.metric import leapfrog_cost
from lacewing.structure import Passes, Plan
from lacewing.structure.terms import total_of

_HELD_OUT = "the held-out likelihood"
_MOST_FOLDS_APART, _FEWEST_SAVED = 10, 1_000
_LARGE_FOLD = 4_096
_WORTH_INTEGRATING = 0.02  # as the Monte Carlo error of one held-out log density


class _Variant(Program):
    """A program whose terms are not quite those of its text."""

    def __init__(self, program: Program, engine_for: Callable[[Passes], Engine]) -> None:
        vars(self).update(vars(program), _compiled={})
        self._engine_for = engine_for

    def compiled(self, passes: Passes) -> Outputs:
        if passes not in self._compiled:
            self._compiled[passes] = Outputs(self._engine_for(passes), self.translation.labels)
        return self._compiled[passes]


def graph_with(terms: Terms, observed: list[Draw]) -> Graph:
    """The program's priors, with these in place of its observations."""
    draws = [*terms.priors, *terms.simulated, *observed]
    return dataclasses.replace(terms.graph, memory=copy.deepcopy(terms.graph.memory), draws=draws)


def run_variant(
    program: Program, engine_for: Callable[[Passes], Engine], passes: Passes, settings: Settings
) -> Run:
    return sample(_Variant(program, engine_for), passes, settings, Progress(False), None)


def refit_seconds(fit: Fit) -> float:
    """An estimate of the processor time of one refit. It reads no clock, so it is repeatable."""
    run, engine = fit.run, fit.run.engine
    steps = run.statistics["n_steps"].sum() if "n_steps" in run.statistics else 0
    gradients = steps * (engine.gradient_cost + leapfrog_cost(engine.dimension))
    sites = 6 * (engine.size - engine.dimension) * run.positions[..., 0:1].size * run.thin
    kept = run.positions.size
    return float(0.1 + 1e-9 * (1.5 * (gradients + sites * engine.blanket_cost) + 150 * kept))


@dataclass(frozen=True)
class HeldOut:
    """For the observations of one fold: the log predictive density, and its Monte Carlo error."""

    numbers: Values
    elpd: Values
    errors: Values
    trouble: str  # why the refit cannot be trusted, if it cannot


class Refits:
    """`folds` numbers each observation's fold from 0, and is -1 where it always stays in."""

    def __init__(self, fit: Fit, folds: Values) -> None:
        self.fit, self.folds, self.found = fit, folds, pointwise(fit)
        self.switches = Array("switches", Storage.WORK, values=np.ones(folds.max() + 1))
        self._engines: dict[Passes, Engine] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Refits, (self.fit, self.folds)

    def _switched(self) -> list[Draw]:
        """Where many rows collapse into a few, each fold gets a term of its own that can too."""
        saved = sum(rows - kept for _, rows, kept in self.fit.run.engine.plan.collapsed)
        count = self.folds.max() + 1
        is_apart = saved >= _FEWEST_SAVED and count <= _MOST_FOLDS_APART
        draws: list[Draw] = []
        for draw in self.found.terms.observed:
            fold = self._fold_of(draw)
            groups = [equal(fold, k) for k in range(count)] if is_apart else [fold >= 0]
            draws += filter(None, [draw.take(fold < 0)])
            for part in filter(None, map(draw.take, groups)):
                draws.append(switched(part, self.switches[self._fold_of(part)]))
        return draws

    def _fold_of(self, draw: Draw) -> Expr:
        return lookup(self.folds, self.found.observations.number_of(draw))

    def _graph(self) -> Graph:
        """A refit monitors just what it is for, on a scale on which that has no long tail."""
        graph, terms = graph_with(self.found.terms, self._switched()), []
        for draw in self.found.terms.observed:
            if part := draw.take(self._fold_of(draw) >= 0):
                value = times(1 - self.switches[self._fold_of(part)], log_density_of(part))
                terms.append(Step(part.plate, maximum(value, -1e6)))
        total, element = total_of(terms), graph.memory.allocate(())
        value = where(total < 0, -log1p(abs(total)), log1p(abs(total)))
        graph.definitions = [*graph.definitions, Step((), value, element)]
        graph.variables = graph.variables | {
            _HELD_OUT: Variable(_HELD_OUT, (), int(element.payload))
        }
        return graph

    def _engine(self, passes: Passes, fold: int) -> Engine:
        with self._lock:
            if passes not in self._engines:
                self._engines[passes] = Engine(Plan(self._graph(), passes))
        is_in = np.arange(self.folds.max() + 1) != fold
        return SwitchedEngine(self._engines[passes], self.switches, is_in)

    def without(self, fold: int) -> HeldOut:
        run, found = self.fit.run, self.found
        seed = stream_number(run.settings.seed, 3, fold)
        settings = dataclasses.replace(run.settings, draws=None, seed=seed, monitor=[_HELD_OUT])
        numbers = np.flatnonzero(self.folds == fold)
        try:
            refit = run_variant(
                run.program,
                lambda passes: self._engine(passes, fold),
                run.engine.plan.passes,
                settings,
            )
        except ModelError as error:
            gaps = np.full(len(numbers), np.nan)
            return HeldOut(numbers, gaps, gaps, error.problem)
        verdict = refit.judge()
        with self._lock:  # scoring adds to the memory of a graph that the folds share
            elpd, errors = _scored(found, Replay.by_name(refit, found.graph), self.folds, fold)
        trouble = "" if verdict.converged else " ".join(verdict.explain().splitlines()[:3])
        return HeldOut(numbers, elpd[numbers], errors[numbers], trouble)


def _scored(found: Pointwise, replay: Replay, folds: Values, fold: int) -> Values:
    """Small folds work out every fold's terms, so that one piece of code serves all, as it does
    for large ones anyway."""
    is_held = folds == fold
    chosen = np.flatnonzero(is_held if is_held.sum() > _LARGE_FOLD else folds >= 0)
    figures = np.zeros((2, len(folds)))
    for some, values in found.chunks(chosen, replay):
        if (own := is_held[chosen[some]]).any():
            figures[:, chosen[some][own]] = by_blocks(log_means, values[..., own])
    if len(alone := np.flatnonzero(is_held)) == 1 and not figures[1, alone] <= _WORTH_INTEGRATING:
        both = [next(found.chunks(alone, each))[1][..., 0] for each in (found.replay, replay)]
        if (bridge := bridged(*both))[1] < np.nan_to_num(figures[1, alone], nan=np.inf):
            figures[:, alone[0]] = bridge
    for discrete in (True, False):
        if (figures[1] <= _WORTH_INTEGRATING).all():
            break
        for effects in own_effects(found, discrete):
            wanted, thinned = np.flatnonzero(is_held), replay.thinned(2_000)
            for numbers, values in integrated(found, effects, wanted, thinned, is_held):
                new = by_blocks(log_means, values)
                is_better = ~(figures[1, numbers] <= new[1])
                figures[:, numbers[is_better]] = new[:, is_better]
    return figures
