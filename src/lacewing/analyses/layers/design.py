"""Stage one: the program and data for a day."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lacewing.analyses.layers.curves import Curve
from lacewing.analyses.layers.neighbours import field_covariance
from lacewing.analyses.layers.readings import Day, Trial
from lacewing.analyses.priors import Prior, chosen_priors
from lacewing.analyses.programs import Specification, render
from lacewing.data.cells import Numbers
from lacewing.errors import ModelError


class Layer(NamedTuple):
    """The sites read at one depth, and the field's covariance there, decomposed."""

    sites: NDArray[np.intp]
    eigenvalues: Numbers
    eigenvectors: Numbers


def rounded(value: float) -> float:
    return float(f"{value:.2g}")


@dataclass(frozen=True)
class Design:
    """Default priors follow the scale of all the days together, so one program serves them all."""

    trial: Trial
    curve: Curve
    smooth_sds: bool
    depth_error: float | None
    given: Mapping[str, str]
    _last: dict[bytes, Layer] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.depth_error and self.curve.is_saturated:
            problem = "errors in depth mean nothing when each depth has its own mean."
            raise ModelError("--depth-error", problem, "Choose another --curve.")
        if (self.depth_error or self.smooth_sds) and len(self.trial.depths) < 3:
            option = "--depth-error" if self.depth_error else "--smooth-sds"
            raise ModelError(option, "this needs at least three depths.")

    @cached_property
    def _readings(self) -> Numbers:
        return np.concatenate([day.values[~np.isnan(day.values)] for day in self.trial.days])

    @cached_property
    def scale(self) -> float:
        return rounded(np.sort(self._readings).std())

    @cached_property
    def defaults(self) -> dict[str, Prior]:
        wide, sd = rounded(2.5 * self.scale), Prior("normal", (0, self.scale), lower=0)
        centre = round(float(np.median(self._readings)), 1 - int(np.floor(np.log10(self.scale))))
        priors = {"level": Prior("normal", (centre, 2 * wide))}
        if not self.curve.is_saturated:
            priors["shape"] = Prior("normal", (0, wide))
        priors |= {"difference": Prior("normal", (0, 2 * wide)), "tau": sd, "sigma": sd}
        if self.curve.is_spline:
            priors |= {"wiggle": sd, "difference_wiggle": sd}
        if self.smooth_sds:
            priors["drift"] = Prior("normal", (0, 2), lower=0)
        return priors

    @cached_property
    def priors(self) -> dict[str, Prior]:
        own = {name: text for name, text in self.given.items() if name in self.defaults}
        return chosen_priors(self.defaults, own)

    @property
    def is_polar(self) -> bool:
        """A prior with limits of its own would be a wall in those coordinates."""
        is_open = all(self.priors[name].limits == (0, np.inf) for name in ("tau", "sigma"))
        return is_open and not self.smooth_sds

    def _rough_priors(self) -> Numbers:
        """A normal prior's own mean and sd, or else the default's, for each free coefficient."""
        count = self.curve.free
        names = (
            ["level"] * count if self.curve.is_saturated else ["level", *["shape"] * (count - 1)]
        )
        normal = self.defaults | {k: v for k, v in self.priors.items() if v.family == "normal"}
        return np.array([normal[name].arguments for name in names]).T

    @cached_property
    def program(self) -> str:
        return render("layers/day.stan", design=self)

    @cached_property
    def _covariance(self) -> Numbers:
        return field_covariance(self.trial.graph)

    def layer(self, day: Day, depth: int) -> Layer:
        """Most layers have the same sites as the one before, so that one is kept."""
        sites = np.flatnonzero(~np.isnan(day.values[:, depth]))
        if sites.tobytes() not in self._last:
            values, vectors = np.linalg.eigh(self._covariance[np.ix_(sites, sites)])
            self._last.clear()
            self._last[sites.tobytes()] = Layer(sites, np.maximum(values, 0), vectors)
        return self._last[sites.tobytes()]

    def specification(self, day: Day) -> Specification:
        from scipy.linalg import helmert

        curve, depths, count = self.curve, self.trial.depths, len(self.trial.treatments)
        y, x, eigenvalues, field_sums = [], [], [], []
        for k in range(len(depths)):
            sites, values, vectors = self.layer(day, k)
            y.append(vectors.T @ day.values[sites, k])
            x.append(vectors.T @ np.eye(count)[day.treatment[sites]])
            eigenvalues.append(values)
            field_sums.append(vectors.sum(axis=0) ** 2 @ values)
        replicates = day.replicates(count)
        divisors = np.maximum(replicates.sum(axis=1), 1)
        before = np.cumsum([0, *map(len, y)])
        data: dict[str, Any] = {
            "K": len(depths),
            "T": count,
            "R": before[-1],
            "before": before,
            "y": np.concatenate(y),
            "x": np.concatenate(x),
            "eigenvalue": np.concatenate(eigenvalues),
            "helmert": helmert(count) / np.sqrt(2),
            "F": curve.free,
            "count": replicates.sum(axis=1),
            "layer_mean": np.nansum(day.values, axis=0) / divisors,
            "layer_mix": replicates / divisors[:, None],
            "field_share": field_sums / divisors,
        }
        data["rough_mean"], data["rough_sd"] = self._rough_priors()
        if not curve.is_saturated or curve.flat_below is not None:
            data["basis"] = curve.basis
        if curve.is_spline:
            data |= {"B": len(curve.bend_sds), "bend_sd": curve.bend_sds}
        if self.depth_error or self.smooth_sds:
            data["nominal"] = depths
        names = [f"{depth:.10g}" for depth in depths]
        labels = {"curve": [names, self.trial.treatments], "tau": [names], "sigma": [names]}
        inits = None
        if self.depth_error:
            data |= {
                "depth_error": self.depth_error,
                "bottom": curve.bottom,
                "weights": curve.weights,
            }
            if curve.is_spline:
                data |= {"C": len(curve.corners), "corners": curve.corners}
            labels["depth"], inits = [names], [{"gap": np.diff(depths) / np.ptp(depths)}]
        smoothing = [name for name in self.priors if name.endswith(("wiggle", "drift"))]
        return Specification(self.program, data, [*labels, *smoothing], labels, inits)
