"""Runs the chains side by side, in batches short enough for progress and Ctrl-C."""

import hashlib
import threading
import time
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from lacewing.cores import available_cores
from lacewing.native.compiled import Reals
from lacewing.samplers.chain import STATISTICS, Chain, Stretch
from lacewing.samplers.metric import leapfrog_cost
from lacewing.samplers.target import Target

BATCH_SECONDS = 0.1
_UNTHREADED_SECONDS = 0.002


class Journal(Protocol):
    """Remembers stretches, so that a run which asks for them again need not sample them."""

    def replay(self, stretch: Stretch, chains: Sequence[Chain]) -> list[int]: ...

    def record(self, stretch: Stretch, chains: Sequence[Chain], done: list[int]) -> None: ...


class Ensemble:
    """The clock only sizes batches, and no draw depends on where a batch ends."""

    def __init__(
        self,
        target: Target,
        starts: Reals,
        seed: int,
        max_depth: int,
        progress: Callable[[int], None] | None,
        journal: Journal | None,
    ) -> None:
        self.target, self._progress, self._journal = target, progress, journal
        self.chains = [
            Chain(target, number, start, _chain_key(seed, number), max_depth)
            for number, start in enumerate(starts)
        ]
        self.iterations = 0
        self.step_cost = target.gradient_cost + leapfrog_cost(target.dimension)
        self._per_second = 1e9 / self.step_cost  # Evaluations that each chain makes.

    @property
    def positions(self) -> Reals:
        return np.array([chain.position for chain in self.chains])

    @positions.setter
    def positions(self, positions: Reals) -> None:
        for chain, position in zip(self.chains, positions, strict=True):
            chain.position[:] = position

    def run(
        self,
        iterations: int,
        thin: int,
        max_depth: int,
        target_accept: float = 0,
        into: Reals | None = None,
    ) -> Stretch:
        """Advance every chain. Given `target_accept`, adapt and keep the gradients too."""
        shape = len(self.chains), -(-iterations // thin)
        size = len(self.chains[0].position)
        if into is not None and into.shape != (*shape, size):
            raise ValueError(f"Expected room for {(*shape, size)}, found {into.shape}.")
        stretch = Stretch(
            self.iterations,
            iterations,
            thin,
            max_depth,
            target_accept,
            positions=np.empty((*shape, size)) if into is None else into,
            gradients=np.empty((*shape, self.target.dimension)) if target_accept else None,
            statistics=np.zeros((*shape, STATISTICS)),
        )
        self.iterations += iterations
        journal, reported = self._journal if iterations else None, 0
        done = journal.replay(stretch, self.chains) if journal else [0] * len(self.chains)
        # A short stretch ends before threads would pay for themselves.
        self._batch(stretch, done, _UNTHREADED_SECONDS, workers=1)
        while True:
            if self._progress and iterations:
                self._progress(min(done) - reported)
                reported = min(done)
            if journal:
                journal.record(stretch, self.chains, done)
            if min(done) == iterations:
                return stretch
            start = time.perf_counter()
            self._batch(stretch, done, BATCH_SECONDS, available_cores())
            if max(done) < iterations:
                elapsed = max(time.perf_counter() - start, 1e-6)
                self._per_second *= min(BATCH_SECONDS / elapsed, 8)

    def _batch(self, stretch: Stretch, done: list[int], seconds: float, workers: int) -> None:
        budget = max(1, int(seconds * self._per_second / len(self.chains)))
        waiting = [number for number, count in enumerate(done) if count < stretch.iterations]
        failures: list[Exception] = []

        def work() -> None:
            try:
                while (number := _take(waiting)) is not None:
                    done[number] = self.chains[number].advance(stretch, done[number], budget)
            except Exception as failure:
                failures.append(failure)

        threads = [threading.Thread(target=work) for _ in range(min(workers, len(waiting)) - 1)]
        try:
            for thread in threads:
                thread.start()
            work()
        finally:
            waiting.clear()
            for thread in threads:  # Even after Ctrl-C: they are using the caller's frames.
                if thread.is_alive():
                    thread.join()
        if failures:
            raise failures[0]


def _take(waiting: list[int]) -> int | None:
    try:
        return waiting.pop()
    except IndexError:
        return None


def _chain_key(seed: int, number: int) -> int:
    digest = hashlib.blake2b(f"{seed} {number}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)
