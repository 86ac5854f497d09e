"""The kinds of curve over depth, each as columns that are orthogonal at the nominal depths."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lacewing.data.cells import Numbers
from lacewing.errors import ModelError

KINDS = ("saturated", "polynomial", "linear-spline", "cubic-spline")
_MOST_KNOTS = 12


@dataclass(frozen=True)
class Curve:
    """A curve is `terms(z) @ weights @ coefficients`. The first `free` are not penalised."""

    kind: str
    depths: Numbers
    degree: int | None = None
    knot_count: int | None = None
    flat_below: float | None = None

    def __post_init__(self) -> None:
        if self.flat_below is not None and not self.depths[0] < self.flat_below < self.depths[-1]:
            span = f"{self.depths[0]:g} and {self.depths[-1]:g}"
            raise ModelError("--flat-below", f"this must lie between the depths {span}.")
        count = len(self._distinct)
        needed = max(self.free, 2) + len(self.knots) + (self.is_spline and not len(self.knots))
        if not self.is_saturated and count < needed:
            problem = f"this {self.kind} needs {needed} depths, and there are {count}."
            raise ModelError("--curve", problem, "Lower --degree or --knots, or use saturated.")

    @property
    def is_saturated(self) -> bool:
        return self.kind == "saturated"

    @property
    def is_spline(self) -> bool:
        return self.kind.endswith("spline")

    @property
    def bottom(self) -> float:
        """Where the curve stops changing."""
        return float(self.depths[-1] if self.flat_below is None else self.flat_below)

    @cached_property
    def _distinct(self) -> Numbers:
        return np.unique(np.minimum(self.depths, self.bottom))

    @property
    def free(self) -> int:
        count = len(self._distinct)
        if self.kind == "polynomial":
            return 1 + (self.degree or min(3, count - 1))
        return count if self.is_saturated else 2

    def _position(self, depths: Numbers) -> Numbers:
        """From -1 at the top to 1 at the bottom."""
        top = self.depths[0]
        return np.asarray(2 * (np.minimum(depths, self.bottom) - top) / (self.bottom - top) - 1)

    @cached_property
    def knots(self) -> Numbers:
        """The inner ones, as positions."""
        if not self.is_spline:
            return np.zeros(0)
        count = self.knot_count or min(len(self._distinct) - 2, _MOST_KNOTS)
        return np.quantile(self._position(self._distinct), np.linspace(0, 1, count + 2))[1:-1]

    @property
    def corners(self) -> Numbers:
        """A cubic spline is natural, so it has knots at its ends too."""
        return np.r_[-1, self.knots, 1] if self.kind == "cubic-spline" else self.knots

    def terms(self, depths: Numbers) -> Numbers:
        """As the program's own function of that name."""
        if self.is_saturated:
            return np.asarray(np.minimum(depths, self.bottom)[:, None] == self._distinct, float)
        x = self._position(depths)[:, None]
        bends = abs(x - self.corners) ** (3 if self.kind == "cubic-spline" else 1)
        return np.hstack([x ** np.arange(self.free), bends])

    @cached_property
    def _decomposed(self) -> tuple[Numbers, Numbers]:
        terms = self.terms(self.depths)
        if self.is_saturated:
            return np.eye(self.free), np.zeros(0)
        root = np.sqrt(len(terms))
        triangle = np.linalg.qr(terms[:, : self.free], mode="r")
        fixed = np.linalg.inv(triangle) * np.sign(np.diag(triangle)) * root
        if not self.is_spline:
            return fixed, np.zeros(0)
        bends = np.eye(len(self.corners))  # independent changes of slope
        if self.kind == "cubic-spline":
            # Natural splines, scaled so that the integral of f''^2 is the sum of squares.
            bends = np.linalg.svd(np.vander(self.corners, 2).T)[2][2:].T
            roughness = bends.T @ abs(self.corners[:, None] - self.corners) ** 3 @ bends
            bends = bends @ np.linalg.inv(np.linalg.cholesky(roughness)).T
        trend = np.linalg.lstsq(terms[:, :2], terms[:, 2:] @ bends, rcond=None)[0]
        penalised = np.vstack([-trend, bends])
        _, sds, turn = np.linalg.svd(terms @ penalised, full_matrices=False)
        fixed = np.pad(fixed, [(0, len(self.corners)), (0, 0)])
        return np.hstack([fixed, penalised @ turn.T / sds * root]), sds / np.linalg.norm(sds)

    @property
    def weights(self) -> Numbers:
        return self._decomposed[0]

    @property
    def bend_sds(self) -> Numbers:
        """Of the penalised coefficients, for a curve that strays from a line by 1 on average."""
        return self._decomposed[1]

    @property
    def basis(self) -> Numbers:
        return self.terms(self.depths) @ self.weights
