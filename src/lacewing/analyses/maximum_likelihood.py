"""The peak of a program's own log density, which is the likelihood if it is written flat."""

import numpy as np
from numpy.typing import ArrayLike

from lacewing.model import Model
from lacewing.posterior.draws import Floats

_STEP = 1e-4


def highest_point(model: Model, start: ArrayLike, reach: ArrayLike) -> Floats:
    """Unconstrained, and within `reach` of the start, as a likelihood may rise without end."""
    from scipy import optimize

    def depth(point: Floats) -> tuple[float, Floats]:
        value, gradient = model.log_density_gradient(point)
        # asinh keeps the peak, and tames the walls that would stall the line search.
        drop = first - value if np.isfinite(value) else 1e300
        return float(np.arcsinh(drop)), -gradient / np.hypot(1, drop)

    centre = np.asarray(start, float)
    first = model.log_density_gradient(centre)[0]
    bounds = optimize.Bounds(centre - reach, centre + reach)
    for _ in range(4):  # each run measures the drop from where the last one ended
        settings = {"ftol": 1e-13, "gtol": 1e-7}
        found = optimize.minimize(
            depth, centre, jac=True, method="L-BFGS-B", bounds=bounds, options=settings
        )  # type: ignore[call-overload]
        centre, first = found.x, model.log_density_gradient(found.x)[0]
        if found.fun > -1e-6:
            break
    return np.asarray(centre)


def information(model: Model, point: Floats) -> Floats:
    """Minus the second derivatives, for parameters whose scale is near 1."""
    rows = [
        model.log_density_gradient(point - step)[1] - model.log_density_gradient(point + step)[1]
        for step in _STEP * np.eye(len(point))
    ]
    return np.asarray(np.add(rows, np.transpose(rows)) / (4 * _STEP))
