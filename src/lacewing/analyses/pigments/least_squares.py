"""Alternating non-negative least squares, with a prior on the ratios.

It minimises J = Σ w_j² (S - CF)_ij² + Σ ((F - F₀)_kj / sd_kj)² over amounts C and ratios F.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from lacewing.analyses.pigments.mixture import Mixture
from lacewing.posterior.draws import Floats

MOST_ROUNDS = 5_000
_TOLERANCE = 1e-10
_NNLS_STEPS = 2_000


class Solution(NamedTuple):
    amounts: Floats
    ratios: Floats
    objective: float

    @property
    def shares(self) -> Floats:
        return np.asarray(self.amounts / self.amounts.sum(axis=1, keepdims=True))


class Start(NamedTuple):
    solution: Solution
    rounds: int
    converged: bool


def from_several_starts(mixture: Mixture, count: int, seed: int) -> list[Start]:
    """The prior's means, and then draws from the prior. The best comes first."""
    prior, random, search = mixture.ratios, np.random.default_rng(seed), Alternation(mixture)
    draws = [abs(random.normal(prior.mean, prior.sd)) for _ in range(count - 1) if prior.sd.any()]
    starts = [search.settle(ratios) for ratios in (prior.mean, *draws)]
    return sorted(starts, key=lambda start: start.solution.objective)


class Alternation:
    def __init__(self, mixture: Mixture) -> None:
        self.prior, self.sums_to_one = mixture.ratios, mixture.is_per_biomass
        self.weights = mixture.weights
        self.targets = mixture.scaled * self.weights
        self.is_free = self.prior.sd > 0
        self.rounds = 0

    def settle(self, ratios: Floats) -> Start:
        self.rounds, before = 0, np.inf
        for solution in self.descent(ratios):
            is_settled = before - solution.objective <= _TOLERANCE * solution.objective
            if is_settled or self.rounds >= MOST_ROUNDS:
                break
            before = solution.objective
        return Start(solution, self.rounds, bool(is_settled))

    def descent(self, ratios: Floats) -> Iterator[Solution]:
        """J never rises. After two rounds, a leap along their path is kept if it lowers J.

        The leap is Varadhan and Roland's (2008) squared extrapolation.
        """
        here, reach = self._given(ratios), 4.0
        while True:
            yield here
            first = self._round(here)
            second = self._round(first)
            step = first.ratios - here.ratios
            bend = second.ratios - first.ratios - step
            if bend.any():
                length = np.clip(np.linalg.norm(step) / np.linalg.norm(bend), 1, reach)
                leap = (here.ratios + 2 * length * step + length**2 * bend).clip(min=0)
                landed = self._round(self._given(leap))
                is_lower = landed.objective < second.objective
                reach = max(reach, 4 * length) if is_lower else max(1.0, length / 4)
                second = landed if is_lower else second
            here = min(here, second, key=lambda each: each.objective)  # but for rounding, second

    def _round(self, solution: Solution) -> Solution:
        self.rounds += 1
        return self._given(self._best_ratios(solution.amounts))

    def _given(self, ratios: Floats) -> Solution:
        design = np.ascontiguousarray((ratios * self.weights).T)
        if self.sums_to_one:
            amounts = np.array([_on_simplex(design, row) for row in self.targets])
        else:
            amounts = np.array([nnls(design, row, maxiter=_NNLS_STEPS)[0] for row in self.targets])
        moves = (ratios - self.prior.mean)[self.is_free] / self.prior.sd[self.is_free]
        misfit = np.square(self.targets - amounts @ design.T).sum()
        return Solution(amounts, ratios, float(misfit + moves @ moves))

    def _best_ratios(self, amounts: Floats) -> Floats:
        ratios = np.where(self.is_free, 0, self.prior.mean)
        unexplained = self.targets - amounts @ ratios * self.weights
        for j in np.flatnonzero(self.is_free.any(axis=0)):
            free = self.is_free[:, j]
            mean, sd = self.prior.mean[free, j], self.prior.sd[free, j]
            design = np.vstack([amounts[:, free] * self.weights[j], np.diag(1 / sd)])
            target = np.append(unexplained[:, j], mean / sd)
            ratios[free, j] = nnls(design, target, maxiter=_NNLS_STEPS)[0]
        return ratios


def _on_simplex(design: Floats, target: Floats) -> Floats:
    """If c sums to 1, the residual is Mc with M = design - target, and |My|² + (Σy - 1)² is least
    at a multiple of the best c."""
    rows = np.vstack([design - target[:, None], np.ones(design.shape[1])])
    multiple = nnls(rows, np.append(0 * target, 1), maxiter=_NNLS_STEPS)[0]
    return np.asarray(multiple / multiple.sum())
