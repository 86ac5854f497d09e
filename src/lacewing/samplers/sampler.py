"""The sampler that a model drives."""

from collections.abc import Callable, Mapping

import numpy as np

from lacewing.native.blas import one_blas_thread
from lacewing.native.compiled import Reals
from lacewing.samplers import chain
from lacewing.samplers.ensemble import Ensemble, Journal
from lacewing.samplers.metric import Metric
from lacewing.samplers.nuts import DEEPEST
from lacewing.samplers.target import Draws, Target
from lacewing.samplers.warmup import WarmUp


class Sampler:
    """NUTS on a target's first coordinates, after a sweep of its sites, for every chain.

    `progress` is called on the caller's thread with the number of transitions that every chain
    has made since the previous call, which may be none. It comes before `journal` hears of them.
    """

    def __init__(
        self,
        target: Target,
        starts: Reals,
        seed: int,
        target_accept: float = 0.8,
        max_depth: int = 10,
        progress: Callable[[int], None] | None = None,
        journal: Journal | None = None,
    ) -> None:
        sites = 0 if target.sites is None else len(target.sites.kind)
        self._shape = len(target.frames), target.dimension + sites
        if not target.frames:
            raise ValueError("A target needs a frame for at least one chain.")
        if not 0 < target_accept < 1:
            raise ValueError(f"target_accept must be between 0 and 1, not {target_accept}.")
        if not 1 <= max_depth <= DEEPEST:
            raise ValueError(f"max_depth must be from 1 to {DEEPEST}, not {max_depth}.")
        self.seed, self._target_accept, self._max_depth = seed, target_accept, max_depth
        self._ensemble = Ensemble(target, self._checked(starts), seed, max_depth, progress, journal)

    def _checked(self, positions: Reals) -> Reals:
        if np.shape(positions) != self._shape:
            raise ValueError(f"Expected positions {self._shape}, found {np.shape(positions)}.")
        return positions

    @property
    def positions(self) -> Reals:
        """A copy of the current positions (chain, size). They and the frames may be changed."""
        return self._ensemble.positions

    @positions.setter
    def positions(self, positions: Reals) -> None:
        self._ensemble.positions = self._checked(positions)

    @property
    def state(self) -> dict[str, Reals]:
        """Given this, a sampler with the same target and seed makes the same later draws."""
        chains = self._ensemble.chains
        metrics = list(dict.fromkeys(each.metric for each in chains))
        rows = [np.append([self.iterations, metrics.index(c.metric)], c.state) for c in chains]
        return {"chains": np.array(rows)} | {f"metric_{k}": m.table for k, m in enumerate(metrics)}

    @state.setter
    def state(self, arrays: Mapping[str, Reals]) -> None:
        rows, ensemble = arrays["chains"], self._ensemble
        metrics = {k: Metric.from_table(arrays[f"metric_{k:.0f}"]) for k in set(rows[:, 1])}
        if any(len(metric.scale) != ensemble.target.dimension for metric in metrics.values()):
            raise ValueError(f"Expected metrics in {ensemble.target.dimension} dimensions.")
        for each, row in zip(ensemble.chains, rows, strict=True):
            ensemble.iterations, each.metric, each.state = int(row[0]), metrics[row[1]], row[2:]

    @property
    def description(self) -> str:
        """The form of the metric, such as "diagonal plus rank 8"."""
        return (
            self._ensemble.chains[0].metric.description if self._ensemble.target.dimension else ""
        )

    @property
    def iterations(self) -> int:
        """Transitions of each chain so far, warm-up included."""
        return self._ensemble.iterations

    @property
    def gradient_evaluations(self) -> int:
        return sum(each.gradient_evaluations for each in self._ensemble.chains)

    @property
    def blanket_evaluations(self) -> int:
        return sum(each.blanket_evaluations for each in self._ensemble.chains)

    @property
    def evaluations(self) -> int:
        """Calls of either kernel by all chains so far."""
        return self.gradient_evaluations + self.blanket_evaluations

    def warm_up(self, iterations: int | None = None) -> None:
        """Adapt for exactly `iterations`, or by default until things have settled."""
        if iterations is not None and iterations < 0:
            raise ValueError(f"Expected at least 0 iterations, found {iterations}.")
        with one_blas_thread():
            WarmUp(self._ensemble, self._target_accept, self._max_depth).run(iterations)

    def draw(self, n: int, thin: int = 1, into: Reals | None = None, depth: int = DEEPEST) -> Draws:
        """The next `n` draws of each chain, `thin` transitions apart. `into` takes positions."""
        if n < 0 or thin < 1:
            raise ValueError(f"Expected n >= 0 and thin >= 1, found {n} and {thin}.")
        stretch = self._ensemble.run(n * thin, thin, min(depth, self._max_depth), into=into)
        records = stretch.statistics
        return Draws(
            positions=stretch.positions,
            log_density=records[:, :, chain.LOG_DENSITY].copy(),
            divergent=records[:, :, chain.DIVERGENT].astype(np.int64),
            tree_depth=records[:, :, chain.DEPTH].astype(np.int64),
            steps=records[:, :, chain.STEPS].astype(np.int64),
            energy=records[:, :, chain.ENERGY].copy(),
            accept=records[:, :, chain.ACCEPT].copy(),
            step_size=records[:, :, chain.STEP_SIZE].copy(),
        )
