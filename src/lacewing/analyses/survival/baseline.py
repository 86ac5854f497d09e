"""The flexible model's baseline: a restricted cubic spline that can only rise."""

from dataclasses import dataclass

import numpy as np

from lacewing.data.cells import Numbers
from lacewing.errors import ModelError


@dataclass(frozen=True)
class RisingSpline:
    """Of log time, and 0 at `end`. Its slope is a weighted mean of the coefficients.

    That slope is a quadratic B-spline whose two outer coefficients at each end are equal, which
    makes the curve straight beyond the knots. So positive coefficients give H' > 0 at all times.
    """

    knots: Numbers
    end: float

    @classmethod
    def learn(cls, death_times: Numbers, degrees: int, end: float) -> "RisingSpline":
        knots = np.unique(np.quantile(np.log(death_times), np.linspace(0, 1, degrees + 1)))
        if len(knots) < 2:
            problem = "the flexible model needs deaths at several different times."
            raise ModelError("--baseline", problem, "Use the piecewise model.")
        return cls(knots, end)

    def __len__(self) -> int:
        return len(self.knots) - 1

    def bases(self, times: Numbers) -> tuple[Numbers, Numbers]:
        """For the curve, and for its slope in log time."""
        from scipy.interpolate import BSpline

        tied = np.eye(len(self))[np.clip(np.arange(-1, len(self) + 1), 0, len(self) - 1)]
        slope = BSpline(np.pad(self.knots, 2, "edge"), tied, 2)
        x = np.log(np.append(times, self.end))
        inside = np.clip(x, self.knots[0], self.knots[-1])
        curve = slope.antiderivative()(inside) + (x - inside)[:, None] * slope(inside)
        return curve[:-1] - curve[-1], slope(inside[:-1])
