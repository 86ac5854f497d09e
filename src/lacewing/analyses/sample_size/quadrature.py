"""How precisely a survey of n people with one imperfect test will find the prevalence.

The count of positives is Binomial(n, q), with q = prevalence Se + (1 - prevalence)(1 - Sp). The
prior of (prevalence, q) is tabulated once, so each n costs one matrix product.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft, sparse, special

from lacewing.analyses.beta_statements import Belief
from lacewing.posterior.draws import Floats

MOST_WIDTHS = 1_000  # of the wanted interval, across the prior of the prevalence
_TAIL = 1e-8  # of each prior, left off the grids
_CELLS = 1_500
_CELLS_PER_WIDTH = 24
_OUTCOMES = 240
_TABLE_POINTS = 8_001
_MOST_NUMBERS = 6_000_000


@dataclass(frozen=True)
class Precision:
    """What the posterior of the prevalence will be like, over the results of a survey."""

    average_coverage: float
    average_length: float
    worst_coverage: float


def plausible(belief: Belief) -> tuple[float, float]:
    lowest, highest = belief.quantile([_TAIL, 1 - _TAIL])
    return float(lowest), float(highest)


class Survey:
    """Coverage is that of the best interval of `width`; length, of the shortest with `level`.

    The worst result is sought among the central share `outcomes` of the prior predictive.
    """

    def __init__(
        self,
        prevalence: Belief,
        sensitivity: Belief,
        specificity: Belief,
        width: float,
        level: float,
        outcomes: float,
    ) -> None:
        self.level, self.outcomes = level, outcomes
        lowest, highest = plausible(prevalence)
        span = max(highest - lowest, width / 100)
        self._per_width = max(_CELLS_PER_WIDTH, math.ceil(_CELLS * width / span))
        self._step = width / self._per_width
        edges = lowest + self._step * np.arange(span / self._step + 1)
        self._edges = np.unique(np.minimum(edges, 1))
        self._prior = np.diff(special.betainc(prevalence.a, prevalence.b, self._edges))
        self._is_exact = sensitivity.fixed is not None and specificity.fixed is not None
        middles = (self._edges[:-1] + self._edges[1:]) / 2
        if self._is_exact:
            self._apparent = middles * sensitivity.mean + (1 - middles) * (1 - specificity.mean)
            self._joint = sparse.diags_array(self._prior).tocsr()
        else:
            self._tabulate(middles, sensitivity, specificity)
        self._known: dict[int, Precision] = {}

    def _tabulate(self, middles: Floats, sensitivity: Belief, specificity: Belief) -> None:
        """True and false positives are independent given the prevalence, so q is a convolution."""
        misfires = Belief(specificity.b, specificity.a)
        if specificity.fixed is not None:
            misfires = Belief(fixed=1 - specificity.fixed)
        parts = ((middles, sensitivity), (1 - middles, misfires))
        spread = sum(scale.max() * np.ptp(plausible(belief)) for scale, belief in parts)
        step = max(
            self._step * (sensitivity.mean - misfires.mean),
            spread * len(middles) / _MOST_NUMBERS,
            spread / (2 * _CELLS),
        )
        (start, true), (other_start, false) = (_binned(*part, step) for part in parts)
        band = true.shape[1] + false.shape[1] - 1
        size = fft.next_fast_len(band, real=True)
        masses = fft.irfft(fft.rfft(true, size) * fft.rfft(false, size), size)[:, :band]
        masses = np.where(masses > 1e-14, masses, 0) * self._prior[:, None]
        nodes = np.minimum((start + other_start)[:, None] + np.arange(band), math.ceil(1 / step))
        rows = np.repeat(np.arange(len(middles)), band)
        self._apparent = np.minimum(step * np.arange(nodes.min(), nodes.max() + 1), 1)
        self._joint = sparse.csr_array((masses.ravel(), (rows, (nodes - nodes.min()).ravel())))

    @cached_property
    def _operator(self) -> "Floats | sparse.csr_array":
        is_full = self._joint.nnz > math.prod(self._joint.shape) / 12
        return self._joint.toarray() if is_full else self._joint

    @cached_property
    def limit(self) -> Precision:
        """With endless data, which reveal q and nothing more."""
        if self._is_exact:
            return Precision(1.0, 0.0, 1.0)
        nodes, weights = _nodes(0, len(self._apparent) - 1, len(self._apparent) - 1, 3 * _OUTCOMES)
        return self._judged(self._joint[:, nodes.astype(int)].toarray().T * weights[:, None])

    def at(self, size: int) -> Precision:
        if size not in self._known:
            self._known[size] = self._judged(self._with_results(size))
        return self._known[size]

    def _with_results(self, size: int) -> Floats:
        """The chance of each count of positives (or run of counts) with each cell of prevalence."""
        q = self._apparent
        margin = 6 * math.sqrt(size * min(q.max(), 0.25)) + 6
        fewest, most = max(0, size * q.min() - margin), min(size, size * q.max() + margin)
        counts, weights = _nodes(fewest, most, size, _OUTCOMES)
        x = counts[:, None]
        inside = np.clip(q, 1e-300, 1 - 1e-16)
        logs = x * np.log(inside) + (size - x) * np.log1p(-inside)
        logs -= special.betaln(x + 1, size - x + 1)
        # A binomial narrower than the grid would fall between its nodes, so it is scaled to
        # its known integral over q.
        spacing = abs(q[1] - q[0])
        share = (counts + 1) / (size + 2)
        is_narrow = np.sqrt(share * (1 - share) / (size + 3)) < spacing
        is_narrow &= (q.min() - spacing < share) & (share < q.max() + spacing)
        logs[is_narrow] -= special.logsumexp(logs[is_narrow], 1, spacing, keepdims=True)
        kernel = np.exp(logs, where=logs > -100, out=np.zeros_like(logs)) * weights[:, None]
        return np.asarray(self._operator @ kernel.T).T

    def _judged(self, joint: Floats) -> Precision:
        chances = joint.sum(axis=1)
        kept = chances > 1e-12 * chances.max()
        cumulative = np.pad(joint[kept].cumsum(axis=1) / chances[kept, None], ((0, 0), (1, 0)))
        chances = chances[kept] / chances[kept].sum()
        reach = min(self._per_width, len(self._edges) - 1)
        coverage = (cumulative[:, reach:] - cumulative[:, :-reach]).max(axis=1)
        lengths = [self._shortest(row) for row in cumulative]
        below, tail = chances.cumsum(), (1 - self.outcomes) / 2
        is_central = (below > tail) & (below - chances < 1 - tail)
        return Precision(
            float(chances @ coverage), float(chances @ lengths), float(coverage[is_central].min())
        )

    def _shortest(self, cumulative: Floats) -> float:
        """Intervals start, or end, at each edge: the best may lie against either bound."""
        edges, rest = self._edges, 1 - self.level
        first, low, high, last = np.searchsorted(cumulative, [1e-9, rest, self.level, 1 - 1e-9])
        starts, ends = slice(max(first - 1, 0), low), slice(high, last + 1)
        upwards = np.interp(cumulative[starts] + self.level, cumulative, edges) - edges[starts]
        downwards = edges[ends] - np.interp(cumulative[ends] - self.level, cumulative, edges)
        return float(min(upwards.min(initial=1), downwards.min(initial=1)))


def _binned(scales: Floats, belief: Belief, step: float) -> tuple[np.ndarray, Floats]:
    """Each scale times the belief, shared among multiples of `step` so that its mean is kept.

    The shares are second differences of the integrated CDF. Returns the first multiple too.
    """
    lowest, highest = plausible(belief)
    start = np.floor(scales * lowest / step).astype(np.intp)
    count = math.ceil(scales.max() * (highest - lowest) / step) + 2
    x = (start[:, None] + np.arange(-1, count + 1)) * step / scales[:, None]
    integral = np.maximum(x - highest, 0)
    if belief.fixed is None:
        grid = np.linspace(lowest, highest, _TABLE_POINTS)
        cdf = special.betainc(belief.a, belief.b, (grid[:-1] + grid[1:]) / 2)
        integral += np.interp(x, grid, np.append(0, np.cumsum(cdf * np.diff(grid))))
    return start, np.diff(integral, 2) * scales[:, None] / step


def _nodes(first: float, last: float, total: int, most: int) -> tuple[Floats, Floats]:
    """Whole numbers that stand for all from first to last, closer where a binomial is narrow."""
    if last - first < most:
        nodes = np.arange(math.floor(first), math.ceil(last) + 1, dtype=float)
    else:
        low, high = np.arcsin(np.sqrt([first / total, last / total]))
        angles = np.linspace(low, high, most)
        nodes = np.unique(np.round(total * np.sin(angles) ** 2))
    padded = np.concatenate([[nodes[0] - 1], nodes, [nodes[-1] + 1]])
    return nodes, (padded[2:] - padded[:-2]) / 2
