"""Conditional autoregressions on a map of areas (Besag, York and Mollie 1991)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lacewing.distributions.areas import Neighbours
from lacewing.distributions.base import POSITIVE, REAL, Requirement, Vector, parameter
from lacewing.distributions.multivariate import ENTRY, LOG_2PI, positive_definite
from lacewing.distributions.sum_to_zero import DenseBasis
from lacewing.ir.expr import Expr, real
from lacewing.ir.forms import total
from lacewing.ir.functions import equal, log, log1m, sqrt, square
from lacewing.ir.linalg import log_determinant
from lacewing.ir.ops import Values
from lacewing.ir.random import Random
from lacewing.ir.tensor import Tensor


@dataclass(frozen=True, eq=False)
class Intrinsic(Vector):
    """A prior on differences between neighbours. Islands are 0, and the other areas sum to 0.

    As in BUGS, there is one constraint however many pieces the map has, and no constant factor.
    """

    neighbours: Neighbours

    @property
    def normalised(self) -> bool:
        return False

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.neighbours.size,)

    @property
    def free_size(self) -> int:
        return self.neighbours.contrasts[0].size

    def support_requirements(self, x: Tensor) -> list[Requirement]:
        connected = Tensor.of(self.neighbours.has_neighbours)
        strays = Tensor.build(x.shape, lambda *at: ~(connected[at[-1]] | equal(x[at], 0)))
        return [Requirement(strays.sum() < 0.5, "zero in each area that has no neighbours")]

    def constrain(self, free: Tensor) -> tuple[Tensor, Expr]:
        return self.neighbours.contrasts[0].expand(free), real(0)

    def unconstrain(self, x: Tensor) -> Tensor:
        return self.neighbours.contrasts[0].coordinates(x)

    def _spread(self, scale: Expr) -> tuple[Tensor, Tensor]:
        unit = Tensor.of(self.neighbours.scales)
        return Tensor(unit.axes, real(0)), unit.map(lambda value: value * scale)


@dataclass(frozen=True, eq=False)
class IntrinsicNormal(Intrinsic):
    precision: Expr = parameter(POSITIVE)

    def log_density(self, x: Tensor) -> Expr:
        return self._given(self.neighbours.over_pairs(lambda i, j: square(x[i] - x[j])))

    def log_density_of_free(self, free: Tensor) -> Expr | None:
        basis, stiffness = self.neighbours.contrasts
        if not isinstance(basis, DenseBasis) or not basis.size:
            return None
        return self._given(total(basis.size, lambda k: Tensor.of(stiffness)[k] * square(free[k])))

    def _given(self, roughness: Expr) -> Expr:
        return 0.5 * self.neighbours.rank * log(self.precision) - 0.5 * self.precision * roughness

    @property
    def location_and_scale(self) -> tuple[Tensor, Tensor]:
        return self._spread(1 / sqrt(self.precision))


@dataclass(frozen=True, eq=False)
class IntrinsicLaplace(Intrinsic):
    rate: Expr = parameter(POSITIVE)

    def log_density(self, x: Tensor) -> Expr:
        roughness = self.neighbours.over_pairs(lambda i, j: abs(x[i] - x[j]))
        return self.neighbours.rank * log(self.rate) - self.rate * roughness

    @property
    def location_and_scale(self) -> tuple[Tensor, Tensor]:
        return self._spread(1 / self.rate)


@dataclass(frozen=True, eq=False)
class IntrinsicMultiNormal(Intrinsic):
    """A matrix with a row for each variable, constrained as above, and a column for each area."""

    precision: Tensor = parameter(ENTRY)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.precision.shape[0], self.neighbours.size

    @property
    def free_size(self) -> int:
        return self.shape[0] * super().free_size

    def requirements(self) -> list[Requirement]:
        return super().requirements() + positive_definite(self.precision)

    def log_density(self, x: Tensor) -> Expr:
        def roughness(a: Expr, b: Expr) -> Expr:
            crossed = self.neighbours.over_pairs(
                lambda i, j: (x[a, i] - x[a, j]) * (x[b, i] - x[b, j])
            )
            return self.precision[a, b] * crossed

        quadratic = Tensor.build(self.precision.shape, roughness).sum()
        return 0.5 * (self.neighbours.rank * log_determinant(self.precision) - quadratic)

    def _by_coordinate(self, at: Callable[[Expr, Expr], Expr]) -> Tensor:
        """The flat vector of `at(variable, contrast)`."""
        by_variable = Tensor.build((self.shape[0], super().free_size), at)
        return Tensor.build((self.free_size,), by_variable.flat)

    def constrain(self, free: Tensor) -> tuple[Tensor, Expr]:
        basis = self.neighbours.contrasts[0]

        def element(a: Expr, i: Expr) -> Expr:
            return basis.expand(Tensor.build((basis.size,), lambda k: free[a * basis.size + k]))[i]

        return Tensor.build(self.shape, element), real(0)

    def unconstrain(self, x: Tensor) -> Tensor:
        basis = self.neighbours.contrasts[0]
        return self._by_coordinate(
            lambda a, k: basis.coordinates(Tensor.build(self.shape[1:], lambda i: x[a, i]))[k]
        )

    @property
    def location_and_scale(self) -> tuple[Tensor, Tensor]:
        stiffness = Tensor.of(self.neighbours.scales**-2)
        scale = self._by_coordinate(lambda a, k: 1 / sqrt(self.precision[a, a] * stiffness[k]))
        return Tensor(scale.axes, real(0)), scale


@dataclass(frozen=True, eq=False)
class ProperAutoregression(Vector):
    """Normal, where (x - mean) / sqrt(variances) has precision matrix precision (I - dependence W).

    W is the symmetric matrix of the weights of `neighbours`.
    """

    neighbours: Neighbours
    variances: Values
    mean: Tensor = parameter(REAL)
    precision: Expr = parameter(POSITIVE)
    dependence: Expr = parameter(REAL)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.neighbours.size,)

    def requirements(self) -> list[Requirement]:
        lowest, highest = map(float, self.neighbours.eigenvalues[[0, -1]])
        inside = (self.dependence * lowest < 1) & (self.dependence * highest < 1)
        bounds = Requirement(inside, "between min.bound and max.bound")
        return [*super().requirements(), bounds]

    def log_density(self, x: Tensor) -> Expr:
        weights, eigenvalues = map(Tensor.of, (self.variances**-0.5, self.neighbours.eigenvalues))

        def residual(i: Expr) -> Expr:
            return (x[i] - self.mean[i]) * weights[i]

        own = total(x.size, lambda i: square(residual(i)))
        shared = self.neighbours.over_pairs(lambda i, j: residual(i) * residual(j))
        log_determinant = (
            x.size * (log(self.precision) - LOG_2PI)
            + eigenvalues.map(lambda value: log1m(self.dependence * value)).sum()
            - float(np.log(self.variances).sum())
        )
        return 0.5 * (log_determinant - self.precision * (own - 2 * self.dependence * shared))

    @property
    def location_and_scale(self) -> tuple[Tensor, Tensor]:
        return self.mean, Tensor.of(self.variances**0.5).map(lambda sd: sd / sqrt(self.precision))

    def draw(self, random: Random) -> Tensor:
        eigenvalues = Tensor.of(self.neighbours.eigenvalues)
        independent = Tensor.build(
            self.shape, lambda k: random.at(k).normal() / sqrt(1 - self.dependence * eigenvalues[k])
        )
        noise = DenseBasis(self.neighbours.eigenvectors).expand(independent)
        mean, scale = self.location_and_scale
        return Tensor.build(self.shape, lambda i: mean[i] + scale[i] * noise[i])
