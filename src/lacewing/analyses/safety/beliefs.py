"""Ratings and studies as betas or gammas with their mean and variance, and the product of those."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from lacewing.posterior.draws import Floats


class Moments(NamedTuple):
    mean: float
    variance: float


@dataclass(frozen=True)
class Factor:
    """Beta(a, b), or a gamma with shape a and rate b."""

    is_gamma: bool
    a: float
    b: float

    @classmethod
    def matching(cls, moments: Moments, is_gamma: bool) -> "Factor":
        mean, variance = moments
        if is_gamma:
            return cls(True, mean**2 / variance, mean / variance)
        size = mean * (1 - mean) / variance - 1
        return cls(False, mean * size, (1 - mean) * size)

    @classmethod
    def product(cls, factors: Sequence["Factor"]) -> "Factor":
        is_gamma, extra = factors[0].is_gamma, len(factors) - 1
        a, b = sum(each.a for each in factors), sum(each.b for each in factors)
        return cls(is_gamma, a - extra, b if is_gamma else b - extra)

    @property
    def is_proper(self) -> bool:
        return self.a > 0 and self.b > 0

    @property
    def name(self) -> str:
        return f"{'Gamma' if self.is_gamma else 'Beta'}({self.a:.4g}, {self.b:.4g})"

    @property
    def mean(self) -> float:
        return self.a / (self.b if self.is_gamma else self.a + self.b)

    @property
    def interval(self) -> Floats:
        if self.is_gamma:
            return np.asarray(special.gammaincinv(self.a, [0.025, 0.975]) / self.b)
        return np.asarray(special.betaincinv(self.a, self.b, [0.025, 0.975]))

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        if self.is_gamma:
            return random.gamma(self.a, 1 / self.b, count)
        return random.beta(self.a, self.b, count)
