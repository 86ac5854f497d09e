"""Curves of one predictor. Each is learnt from the fitted rows, and then applies to any."""

from dataclasses import dataclass

import numpy as np

from lacewing.data.cells import Numbers


@dataclass(frozen=True)
class Polynomial:
    """Orthonormal over the fitted rows, as R's `poly` is."""

    centre: float
    spread: float
    weights: Numbers

    @classmethod
    def learn(cls, x: Numbers, degree: int) -> "Polynomial":
        centre, spread = float(x.mean()), float(x.std())
        triangle = np.linalg.qr(np.vander((x - centre) / spread, degree + 1, True), mode="r")
        return cls(centre, spread, np.linalg.inv(triangle) * np.sign(np.diag(triangle)))

    def __call__(self, x: Numbers) -> Numbers:
        powers = np.vander((x - self.centre) / self.spread, len(self.weights), increasing=True)
        return np.asarray(powers @ self.weights[:, 1:])


@dataclass(frozen=True)
class NaturalSpline:
    """R's `ns` in another basis: a coefficient is the rise from the first knot to its own."""

    knots: Numbers

    @classmethod
    def learn(cls, x: Numbers, degrees: int) -> "NaturalSpline":
        return cls(np.unique(np.quantile(x, np.linspace(0, 1, degrees + 1))))

    def __call__(self, x: Numbers) -> Numbers:
        from scipy.interpolate import CubicSpline

        curves = CubicSpline(self.knots, np.eye(len(self.knots))[:, 1:], bc_type="natural")
        inside = np.clip(x, self.knots[0], self.knots[-1])
        return np.asarray(curves(inside) + (x - inside)[:, None] * curves(inside, 1))
