"""Intervals of follow-up that are short enough for a hazard to be constant in each."""

import itertools

import numpy as np

from lacewing.analyses.survival.patients import Patients
from lacewing.data.cells import Numbers

_EARLY = np.array([0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15])  # years; then every quarter
_FEWEST_DEATHS = 10
_MOST_BIAS = 0.1  # of the cumulative hazard's standard error


def refined(ends: Numbers, patients: Patients, year: float) -> Numbers:
    """Intervals are split wherever one rate misses Kaplan and Meier's estimate.

    Where many die in the first weeks, a year's deaths over its person-years overstate its hazard.
    """
    grid = np.union1d(ends, np.append(_EARLY, np.arange(0.25, ends[-1], 0.25)))
    grid = grid[grid <= ends[-1]]
    times, deaths, at_risk = patients.risk_sets()
    passed = np.searchsorted(times, grid * year, "right")
    steps = [deaths, -np.log1p(-deaths / (at_risk + 0.5)), deaths / at_risk**2]
    dead, hazard, variance = (np.append(0, np.cumsum(each))[passed] for each in steps)
    lived = np.array([np.clip(t * year, patients.entry, patients.exit).sum() for t in grid]) / year

    def bias(first: int, last: int) -> float:
        rate = (dead[last] - dead[first]) / (lived[last] - lived[first])
        return float(abs(rate * (grid[last] - grid[first]) - hazard[last] + hazard[first]))

    def cuts(first: int, last: int) -> list[int]:
        inner = [
            k
            for k in range(first + 1, last)
            if min(dead[k] - dead[first], dead[last] - dead[k]) >= _FEWEST_DEATHS
        ]
        if not inner or bias(first, last) < _MOST_BIAS * np.sqrt(variance[last]):
            return []
        best = min(inner, key=lambda k: bias(first, k) + bias(k, last))
        return [*cuts(first, best), best, *cuts(best, last)]

    spans = itertools.pairwise(np.searchsorted(grid, ends).tolist())
    return np.union1d(ends, grid[[k for span in spans for k in cuts(*span)]])
