"""Samples until the answer can be trusted, starting afresh where the sampler itself is at fault."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from lacewing.errors import ModelError
from lacewing.ir.ops import Values
from lacewing.model.engine import Chains
from lacewing.model.outputs import Output, Outputs
from lacewing.model.progress import Progress
from lacewing.model.retuning import Retuning
from lacewing.model.settings import Settings
from lacewing.model.starts import NoStart, Starts
from lacewing.posterior import Posterior, Provenance, Verdict, assess
from lacewing.samplers import Sampler
from lacewing.samplers.metric import leapfrog_cost
from lacewing.structure import Passes

_ACCEPTANCE = (0.8, 0.93, 0.985, 0.998)  # each run that diverges moves one place along
_FIRST_DRAWS, _FEWEST_FIRST_DRAWS, _FIRST_SECONDS = 1000, 250, 4.0
_BUDGET_SECONDS, _BUDGET_FIRST_RUNS = 60.0, 12  # by an estimate of the work, never by a clock
_MOST_TRANSITIONS = 2_000_000
_MOST_KEPT_DRAWS, _MOST_KEPT_NUMBERS = 20_000, 60_000_000  # beyond these a growing run is thinned
MOST_STORED = 2_000_000_000
_LARGEST_TAIL = 1e-6
_WALL_SHARE = 0.01

_STATISTICS = {
    "lp": "log_density",
    "diverging": "divergent",
    "tree_depth": "tree_depth",
    "n_steps": "steps",
    "energy": "energy",
    "acceptance_rate": "accept",
    "step_size": "step_size",
}


class Run:
    """One warm-up, and the draws that have followed it."""

    def __init__(
        self,
        outputs: Outputs,
        settings: Settings,
        acceptance: float,
        progress: Progress,
        provenance: Provenance,
    ) -> None:
        self.outputs, self.settings, self.progress = outputs, settings, progress
        self.engine, self.provenance = outputs.engine, provenance
        self.monitored, self.others = outputs.chosen(settings.monitor)
        self.width = self.engine.size + sum(
            math.prod(o.shape) for o in [*self.monitored, *self.others]
        )
        if (
            stored := settings.chains * (settings.draws or _FEWEST_FIRST_DRAWS) * self.width
        ) > MOST_STORED:
            raise ModelError(
                None,
                f"This run would store {stored:,} numbers, and the limit is {MOST_STORED:,}.",
                "Monitor less, or keep fewer draws with --draws and --thin.",
            )
        self.notes: list[str] = []
        self.chains = Chains(self.engine, settings.chains)
        starts = Starts(self.chains, settings.seed, self.notes).find(settings.inits)
        retune = Retuning(self.chains, settings.seed) if self.engine.plan.effects else None
        target = self.chains.target(retune)
        self.sampler = Sampler(target, starts, settings.seed, acceptance, progress=self._advanced)
        progress.begin("Warming up", settings.warmup)
        self.sampler.warm_up(settings.warmup)
        self.chains.raise_faults()
        self.thin = settings.thin
        self.positions = np.empty((settings.chains, 0, self.engine.size))
        self.statistics: dict[str, Values] = {}
        self.verdict: Verdict | None = None
        self._values: dict[str, Values] = {}

    def _advanced(self, transitions: int) -> None:
        self.chains.raise_faults()
        self.progress.advance(transitions)

    @property
    def length(self) -> int:
        return int(self.positions.shape[1])

    @property
    def seconds(self) -> float:
        """An estimate of the processor time used so far."""
        sampler, engine = self.sampler, self.engine
        step = engine.gradient_cost + leapfrog_cost(engine.dimension)
        return 1e-9 * (
            sampler.gradient_evaluations * step + sampler.blanket_evaluations * engine.blanket_cost
        )

    @property
    def too_divergent(self) -> bool:
        return Posterior({}, stats=self.statistics, thin=self.thin).too_divergent

    def extend(self, draws: int) -> None:
        self.progress.begin("Sampling", (self.length + draws) * self.thin, self.length * self.thin)
        drawn = self.sampler.draw(draws, self.thin)
        self.chains.raise_faults()
        self.positions, self.verdict = _joined(self.positions, drawn.positions), None
        for name, field in _STATISTICS.items():
            self.statistics[name] = _joined(self.statistics.get(name), getattr(drawn, field))

    def halve(self) -> None:
        """Keep every second draw, and thin later ones to match."""
        start = self.length % 2
        for name, values in self.statistics.items():
            kept = values[:, start + 1 :: 2]
            self.statistics[name] = (
                kept + values[:, start::2] if name in ("diverging", "n_steps") else kept
            )
        self.positions, self._values = self.positions[:, start + 1 :: 2].copy(), {}
        self.thin *= 2

    def values(self, outputs: list[Output]) -> dict[str, Values]:
        """Computed once, when first asked for."""
        done: dict[int, list[Output]] = {}
        for output in outputs:
            known = self._values.get(output.name)
            if known is None or known.shape[2:] != output.shape:
                known = self._values[output.name] = np.empty(
                    (len(self.positions), 0, *output.shape)
                )
            done.setdefault(known.shape[1], []).append(output)
        for first, group in done.items():
            if first < self.length:
                new = self.outputs.compute(
                    group, self.chains, self.positions[:, first:], self.settings.seed, first
                )
                self._values |= {name: _joined(self._values[name], new[name]) for name in new}
        return {output.name: self._values[output.name] for output in outputs}

    def posterior(self) -> Posterior:
        stored = [*self.monitored, *self.others]
        values = self.values(stored)
        statistics: dict[str, Any] = self.statistics
        if not self.engine.dimension:
            statistics = {name: statistics[name] for name in ("lp", "diverging")}
        return Posterior(
            values,
            defined={output.name: self.outputs.shown(output) for output in stored},
            sampled={o.name: self.outputs.must_move(o, values[o.name]) for o in stored},
            monitored=[output.name for output in self.monitored],
            labels={output.name: output.labels for output in stored},
            stats=statistics,
            thin=self.thin,
            provenance=self.provenance,
        )

    def judge(self) -> Verdict:
        if self.verdict is None:
            self.verdict = assess(self.posterior(), self.settings.ess)
        return self.verdict

    def meets_walls(self) -> bool:
        """Whether impossible points lie just beyond the draws, as with p = a + b x."""
        draws = self.positions.reshape(-1, self.engine.size)
        pairs = draws[np.random.default_rng(0).integers(len(draws), size=(2, 300))]
        probes = pairs[0].copy()
        probes[:, : self.engine.dimension] += (
            0.5 * (pairs[0] - pairs[1])[:, : self.engine.dimension]
        )
        impossible = [not self.chains.log_density(probe)[0] > -np.inf for probe in probes]
        self.chains.frames[0].take_fault()
        return bool(np.mean(impossible) > _WALL_SHARE)


def _joined(old: Values | None, new: Values) -> Values:
    return new if old is None or not old.shape[1] else np.concatenate([old, new], axis=1)


def sample(
    outputs_for: Callable[[Passes], Outputs],
    passes: Passes,
    settings: Settings,
    progress: Progress,
    provenance: Provenance,
) -> Run:
    first = settings.target_accept or _ACCEPTANCE[0]
    acceptances = [first, *[each for each in _ACCEPTANCE if each > first + 0.01]]
    notes: list[str] = []
    no_start: NoStart | None = None
    while True:
        try:
            run = Run(outputs_for(passes), settings, acceptances[0], progress, provenance)
        except NoStart as error:
            if not passes.gradients:
                raise no_start or error from None
            # One unknown at a time, a search can work its way into the possible region.
            no_start, passes = error, dataclasses.replace(passes, gradients=False)
            continue
        for _ in _grow(run):
            if run.outputs.tail_chance(run.chains, run.positions, settings.seed) > _LARGEST_TAIL:
                passes = dataclasses.replace(passes, reach=3 * passes.reach)
                break
            if run.too_divergent and run.meets_walls():
                notes.append(
                    "The posterior reaches values that the model forbids, where gradients are no "
                    "guide, so the run was repeated with one unknown updated at a time."
                )
                passes = dataclasses.replace(passes, gradients=False)
                break
            if run.too_divergent and len(acceptances) > 1:
                acceptances = acceptances[1:]
                break
        else:
            if acceptances[0] != first:
                notes.append(
                    f"After divergences, the run was repeated with target_accept {acceptances[0]}."
                )
            run.notes += notes
            return run


def _grow(run: Run) -> Iterator[None]:
    """Lengthen the run in stages, pausing after each."""
    settings = run.settings
    if settings.draws is not None:
        for length in sorted({min(_FIRST_DRAWS, settings.draws), settings.draws}):
            run.extend(length - run.length)
            yield
        return
    pace = max(run.seconds, 1e-9) / max(run.sampler.iterations, 1)
    run.extend(int(np.clip(_FIRST_SECONDS / pace / run.thin, _FEWEST_FIRST_DRAWS, _FIRST_DRAWS)))
    budget = max(_BUDGET_SECONDS, _BUDGET_FIRST_RUNS * run.seconds) * max(1, settings.ess / 400)
    times_separated = 0
    while True:
        yield
        run.progress.begin("Checking", None)
        verdict = run.judge()
        times_separated = times_separated + 1 if verdict.separated else 0
        if verdict.converged or verdict.growth == 1 or times_separated > 3:
            return
        transitions = run.length * run.thin
        affordable = (budget - run.seconds) / (run.seconds / run.sampler.iterations)
        more = min(
            np.clip(1.3 * verdict.growth - 1, 0.5, 3) * transitions,
            affordable,
            _MOST_TRANSITIONS - transitions,
        )
        if more < 0.2 * transitions:
            return
        most = max(
            min(_MOST_KEPT_DRAWS, _MOST_KEPT_NUMBERS / (settings.chains * run.width)),
            4 * settings.ess / settings.chains,
            _FIRST_DRAWS,
        )
        while (transitions + more) / run.thin > most:
            run.halve()
        run.extend(math.ceil(more / run.thin))
