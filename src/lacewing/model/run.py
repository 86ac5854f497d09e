"""One warm-up, and the draws that follow it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from lacewing.errors import ModelError
from lacewing.ir.ops import Values
from lacewing.model.engine import Chains
from lacewing.model.outputs import Output
from lacewing.model.program import Program
from lacewing.model.progress import Progress
from lacewing.model.retuning import Retuning
from lacewing.model.scouting import (
    MOST_SCOUTS,
    SCOUT_DRAWS,
    SCOUT_WARM_UP,
    is_negligible,
    spread_over,
)
from lacewing.model.settings import Settings
from lacewing.model.starts import NoStart, Starts
from lacewing.posterior import Posterior, Provenance, Verdict, assess
from lacewing.samplers import Journal, Sampler, Target
from lacewing.samplers.metric import leapfrog_cost
from lacewing.samplers.nuts import DEEPEST
from lacewing.structure import Passes

MOST_STORED = 2_000_000_000
FEWEST_DRAWS = 250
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
    """It has no draws until it warms up and extends, or adopts stored ones."""

    sampler: Sampler

    def __init__(
        self,
        program: Program,
        passes: Passes,
        settings: Settings,
        progress: Progress | None = None,
        journal: Journal | None = None,
    ) -> None:
        self.program, self.settings = program, settings
        self.progress, self.journal = progress or Progress(False), journal
        self.outputs = program.compiled(passes)
        self.engine = self.outputs.engine
        self.monitored, self.others = self.outputs.chosen(settings.monitor)
        self.notes: list[str] = []
        self.chains = Chains(self.engine, settings.chains)
        self.acceptance = settings.target_accept or 0.8
        self.thin = settings.thin * self.engine.period
        self.positions = np.empty((settings.chains, 0, self.engine.size))
        self._room: Values | None = None  # What the positions begin, while more are to come.
        self.statistics: dict[str, Values] = {}
        self.stages, self.is_warm = 0, False
        self.verdict: Verdict | None = None
        self._values: dict[tuple[str, tuple[int, ...]], Values] = {}

    @property
    def stored(self) -> list[Output]:
        return [*self.monitored, *self.others]

    @property
    def width(self) -> int:
        """The numbers that are kept for each draw."""
        return self.engine.size + sum(math.prod(output.shape) for output in self.stored)

    def require_room(self, draws: int) -> None:
        if (stored := self.settings.chains * draws * self.width) > MOST_STORED:
            raise ModelError(
                None,
                f"This run would store {stored:,} numbers, and the limit is {MOST_STORED:,}.",
                "Monitor less, or keep fewer draws with --draws and --thin.",
            )

    def start(self, acceptance: float, resumed: tuple[Run, Values] | None) -> None:
        """`resumed` is an earlier run of the same engine, and starts in that run's coordinates."""
        settings = self.settings
        self.require_room(settings.draws or FEWEST_DRAWS)
        if resumed:
            self.notes, starts = resumed[0].notes, resumed[1]
            self.chains.retune(resumed[0].chains.tuning)
        else:
            starts = Starts(self.chains, settings.seed, self.notes).find(settings.inits)
        self.acceptance = acceptance
        self.warm_up(starts, settings.seed)

    def warm_up(self, starts: Values, seed: int) -> None:
        retune = Retuning(self.chains, seed) if self.engine.plan.effects else None
        self.sampler = self.new_sampler(self.chains.target(retune), starts, seed, self.acceptance)
        self.progress.begin("Warming up", self.settings.warmup)
        self.sampler.warm_up(self.settings.warmup)
        self.chains.raise_faults()
        self._warm_up_seconds, self.is_warm = self.seconds, True
        self.sampler.draw(-self.sampler.iterations % self.engine.period)  # so a draw ends a period

    def new_sampler(self, target: Target, starts: Values, seed: int, acceptance: float) -> Sampler:
        return Sampler(
            target, starts, seed, acceptance, progress=self._advanced, journal=self.journal
        )

    def adopt(self, stored: Posterior, outputs: Mapping[str, Output]) -> None:
        """Take the draws of an earlier run as they are. Their positions are yet to be filled in."""
        self.monitored = [outputs[name] for name in stored.monitored]
        self.others = [output for name, output in outputs.items() if name not in stored.monitored]
        self._values = {(name, each.shape[2:]): each for name, each in stored.variables.items()}
        self.positions = np.empty((stored.chains, stored.draws, self.engine.size))
        blank = np.zeros((stored.chains, stored.draws), np.int64)
        self.statistics = {name: stored.stats.get(name, blank) for name in _STATISTICS}
        self.thin, self.stages = stored.thin, 1

    def restore_sampler(self, seed: int, state: dict[str, Values]) -> None:
        target, last = self.chains.target(None), self.positions[:, -1]
        self.sampler = self.new_sampler(target, last, seed, self.acceptance)
        self.sampler.state = state
        self.is_warm = True

    def needs_wider_windows(self) -> bool:
        return self.outputs.needs_wider_windows(self.chains, self.positions, self.settings.seed)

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

    def extend(self, draws: int, depth: int = DEEPEST) -> None:
        self.progress.begin("Sampling", (self.length + draws) * self.thin, self.length * self.thin)
        positions = self._lengthened(self.length + draws)
        drawn = self.sampler.draw(draws, self.thin, positions[:, self.length :], depth)
        self.chains.raise_faults()
        self.positions, self.verdict = positions, None
        self.outputs.raise_alarms(self.chains, self.positions, self.settings.seed)
        self.stages += 1
        for name, field in _STATISTICS.items():
            self.statistics[name] = _joined(self.statistics.get(name), getattr(drawn, field))

    def _lengthened(self, length: int) -> Values:
        """The positions, with blanks after them. A run of fixed length makes its room once."""
        room = self._room
        if room is None or self.positions.base is not room or room.shape[1] < length:
            most = max(length, self.settings.draws or 0)
            room = np.empty((len(self.positions), most, self.engine.size))
            room[:, : self.length] = self.positions
        self._room = room if length < room.shape[1] else None
        return room[:, :length]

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
            none = np.empty((len(self.positions), 0, *output.shape))
            known = self._values.setdefault((output.name, output.shape), none)
            done.setdefault(known.shape[1], []).append(output)
        for first, group in done.items():
            if first < self.length:
                new = self.outputs.compute(
                    group, self.chains, self.positions[:, first:], self.settings.seed, first
                )
                for name, values in new.items():
                    key = name, values.shape[2:]
                    self._values[key] = _joined(self._values[key], values)
        return {output.name: self._values[output.name, output.shape] for output in outputs}

    def posterior(self) -> Posterior:
        stored = self.stored
        values, titles = self.values(stored), self.program.titles or {}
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
            titles={name: own for name, own in titles.items() if name in values},
        )

    @property
    def provenance(self) -> Provenance:
        translation = self.program.translation
        return Provenance(
            self.program.source.text,
            translation.language,
            translation.dialect or "",
            {n: v for n, v in translation.data.arrays.items() if n in translation.used},
            int(self.settings.seed),
            self.settings.recorded(),
        )

    def judge(self) -> Verdict:
        if self.verdict is None:
            self.verdict = assess(self.posterior(), self.settings.ess)
        return self.verdict

    def negligible(self, positions: Values, log_densities: Values) -> Values:
        is_discrete = np.append(
            np.zeros(self.engine.dimension, bool), self.engine.plan.sites.is_discrete
        )
        return is_negligible(positions, log_densities, is_discrete)

    def has_lost_chains(self) -> bool:
        """Whether some chain is in a mode of negligible probability."""
        recent, levels = slice(-SCOUT_DRAWS, None), self.statistics["lp"].mean(axis=1)
        if np.ptp(levels) < 1 + math.sqrt(self.engine.size):
            return False
        return bool(
            self.negligible(self.positions[:, recent], self.statistics["lp"][:, recent]).any()
        )

    def began_too_soon(self) -> bool:
        """Whether a chain's first draws lie far from the rest. More draws would only hide them.

        Far above them is the neck of a funnel, which counts once the chain has left it.
        """
        lower, middle = np.percentile(levels := self.statistics["lp"], [16, 50])
        spread = max(middle - lower, math.sqrt(self.engine.size / 2), 1)
        first, last = (
            (part.mean(axis=1) - middle) / spread for part in (levels[:, :10], levels[:, -10:])
        )
        return bool(((first < -8) | ((first > 8) & (last < 3))).any())

    def scouted(
        self, acceptance: float, seconds: float, from_priors: bool = False
    ) -> tuple[Values, Values]:
        """The latest positions and log densities, followed by those of short new chains."""
        seed, chains = self.settings.seed + self.sampler.iterations, self.settings.chains
        positions = self.positions[:, -SCOUT_DRAWS:]
        levels = self.statistics["lp"][:, -SCOUT_DRAWS:]
        if count := int(min(MOST_SCOUTS, seconds * chains / (2 * self._warm_up_seconds + 1e-9))):
            scouts = Chains(self.engine, count, self.chains)
            try:
                starts = Starts(scouts, seed, []).find([], from_priors)
            except NoStart:  # only the given starting values were possible
                starts = self.positions[np.arange(count) % chains, -1]
            self.progress.begin("Looking for other modes", None)
            sampler = self.new_sampler(scouts.target(None), starts, seed, acceptance)
            sampler.warm_up(SCOUT_WARM_UP)
            found = sampler.draw(SCOUT_DRAWS)
            positions = np.concatenate([positions, found.positions])
            levels = np.concatenate([levels, found.log_density])
        return positions, levels

    def better_starts(self, acceptance: float, seconds: float) -> Values | None:
        """If short chains from new starts show that some of these are lost, where to start anew."""
        (positions, levels), chains = self.scouted(acceptance, seconds), self.settings.chains
        kept = ~self.negligible(positions, levels)
        return None if kept[:chains].all() else spread_over(positions[kept], levels[kept], chains)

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
