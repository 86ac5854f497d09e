"""Both answers about a cluster, in closed form. Gamma priors are (shape, rate)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from lacewing.posterior.draws import Floats

ALPHA = 0.05
_LOG_SHAPES = (math.log(1e-3), math.log(1e12))


def gamma_quantile(shape: ArrayLike, rate: ArrayLike, p: float) -> Floats:
    return np.asarray(special.gammaincinv(np.asarray(shape, float), p) / np.asarray(rate, float))


@dataclass(frozen=True)
class Cluster:
    observed: int
    expected: float

    @property
    def p(self) -> float:
        """P(X >= observed): the count itself is in the tail."""
        return float(special.gammainc(self.observed, self.expected)) if self.observed else 1.0

    def adjusted_p(self, comparisons: Floats) -> Floats:
        """The chance that at least one of so many populations is as extreme."""
        return np.asarray(-np.expm1(special.xlog1py(comparisons, -self.p)))

    def adjusted_interval(self, comparisons: Floats) -> tuple[Floats, Floats]:
        tail = -np.expm1(math.log1p(-ALPHA) / comparisons) / 2
        lower = special.gammaincinv(self.observed, tail) if self.observed else 0 * tail
        return lower / self.expected, special.gammainccinv(self.observed + 1, tail) / self.expected

    def comparisons_to_tip(self, sides: int) -> float:
        """The fewest at which p exceeds 0.05 (one side), or the interval includes 1 (two)."""
        if (p := sides * self.p) >= ALPHA:
            return 1
        ratio = math.log1p(-ALPHA) / math.log1p(-p) if p else math.inf
        return math.floor(ratio) + 1 if math.isfinite(ratio) else math.inf

    def posterior(self, shape: ArrayLike, rate: ArrayLike) -> dict[str, Floats]:
        a, b = np.add(shape, self.observed), np.add(rate, self.expected)
        quantiles = {f"q{100 * p:g}": gamma_quantile(a, b, p) for p in (0.025, 0.5, 0.975)}
        return {"mean": a / b, "sd": a**0.5 / b, **quantiles, "p_raised": special.gammaincc(a, b)}

    def strength_to_tip(self) -> float | None:
        """The k at which a Gamma(k, k) prior brings the lower limit down to 1, if it is above."""

        def excess(log_strength: float) -> float:
            strength = math.exp(log_strength)
            return float(self.posterior(strength, strength)["q2.5"]) - 1

        if excess(_LOG_SHAPES[0]) <= 0:
            return None
        most = 2 * math.log(self.observed + 1)  # the sd of the prior then dwarfs the excess count
        return math.exp(optimize.brentq(excess, _LOG_SHAPES[0], most))


def gamma_with_range(lower: float, upper: float) -> tuple[float, float] | None:
    """The prior whose central 95% interval this is."""

    def miss(log_shape: float) -> float:
        low, high = special.gammaincinv(math.exp(log_shape), [0.025, 0.975])
        return float(low / high - lower / upper)

    if not miss(_LOG_SHAPES[0]) < 0 < miss(_LOG_SHAPES[1]):
        return None
    shape = math.exp(optimize.brentq(miss, *_LOG_SHAPES))
    return shape, float(gamma_quantile(shape, upper, 0.975))


def gamma_of_areas(observed: Floats, expected: Floats) -> tuple[float, float] | None:
    """The most likely distribution of true ratios, or None if chance explains all their spread."""
    pooled = observed.sum() / expected.sum()
    by_chance = np.sum(pooled * expected - observed * np.log(pooled * expected))

    def deviance(logs: Any) -> float:
        shape, means = math.exp(logs[0]), math.exp(logs[1]) * expected
        ways = special.gammaln(observed + shape) - special.gammaln(shape)
        return -float(
            np.sum(ways - shape * np.log1p(means / shape) - observed * np.log1p(shape / means))
        )

    # Beyond a shape of a million the ratios are alike, and rounding would pass for a gain.
    start, bounds = np.array([1, math.log(pooled)]), [(None, math.log(1e6)), (None, None)]
    best = optimize.minimize(deviance, start, method="Nelder-Mead", tol=1e-7, bounds=bounds)
    shape, mean = np.exp(best.x)
    return (float(shape), float(shape / mean)) if best.fun < by_chance - 1e-3 else None
