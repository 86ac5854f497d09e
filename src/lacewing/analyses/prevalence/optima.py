"""The peaks of the likelihood or the posterior, by Fisher scoring from many starts at once."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from lacewing.analyses.prevalence import cells
from lacewing.analyses.prevalence.design import Design
from lacewing.errors import ModelError
from lacewing.posterior.draws import Floats

_FEWEST_STARTS, _MOST_STARTS, _CANDIDATES = 3, 24, 20
_WORK = 1_000_000  # numbers in one step of all starts
_MOST_STEPS, _SETTLED = 200, 1e-5
_FURTHEST_LOGIT, _NEARLY_PERFECT = 30.0, 10.0
_STRIDES = np.array([1, 0.3, 0.05, 0.003])
_SAME_HEIGHT = 0.05
_PROBES = 40


@dataclass(frozen=True, eq=False)
class Optima:
    """Where each start ended, highest first. A height is a log density, up to a constant."""

    points: Floats
    heights: Floats

    def distinct(self) -> Floats:
        """One point of each height."""
        return self.points[np.diff(self.heights, prepend=np.inf) < -_SAME_HEIGHT]


class Surface:
    """Over the logits of the free parameters: the posterior, or else the likelihood alone.

    The posterior is tilted away from useless tests. It can peak there, at a point that is singular
    and says nothing of its shape.
    """

    def __init__(self, design: Design, with_priors: bool) -> None:
        self.design, self.with_priors = design, with_priors
        beliefs = [design.beliefs[place] for place in design.free]
        self.a = np.array([belief.a for belief in beliefs]) * with_priors
        self.b = np.array([belief.b for belief in beliefs]) * with_priors
        accuracies = len(design.prevalence) + np.arange(2 * len(design.tests))
        self.is_accuracy = np.isin(design.free, accuracies)
        self.tilted = self.is_accuracy * (with_priors and design.is_halved)

    def point(self, logits: Floats) -> Floats:
        means = [belief.mean for belief in self.design.beliefs]
        point = np.tile(np.array(means, float), (*logits.shape[:-1], 1))
        point[..., self.design.free] = special.expit(logits)
        return point

    def logits(self, point: Floats) -> Floats:
        return np.clip(
            special.logit(point[..., self.design.free]), -_FURTHEST_LOGIT, _FURTHEST_LOGIT
        )

    def height(self, logits: Floats) -> Floats:
        design = self.design
        values = cells.values_at(design, self.point(logits))
        prior = special.log_expit(logits) @ self.a + special.log_expit(-logits) @ self.b
        height = prior - design.splits.deviance(cells.split_chances(design, values)) / 2
        is_allowed = cells.is_possible(design, values)
        is_allowed &= (values.loading < cells.LARGEST_LOADING).all(axis=-1)
        youden = values.youden.sum(axis=-1)
        if design.is_halved:
            is_allowed &= youden > 0
        if self.tilted.any():
            height += np.log(np.maximum(youden, 1e-300))
        return np.where(is_allowed, height, -np.inf)

    def slope_and_information(self, logits: Floats) -> tuple[Floats, Floats]:
        design, splits, point = self.design, self.design.splits, self.point(logits)
        values = cells.values_at(design, point)
        chance = cells.split_chances(design, values)
        free = special.expit(logits)
        stretch, variance = free * (1 - free), np.maximum(chance * (1 - chance), 1e-14)
        jacobian = cells.jacobian(design, point) * stretch[..., None, :]
        residual = (splits.positive - splits.people * chance) / variance
        slope = (residual[..., None, :] @ jacobian)[..., 0, :] + self.a - (self.a + self.b) * free
        information = (
            np.swapaxes(jacobian * (splits.people / variance)[..., None], -1, -2) @ jacobian
        )
        if self.tilted.any():
            tilt = self.tilted * stretch / values.youden.sum(axis=-1, keepdims=True)
            slope, information = slope + tilt, information + tilt[..., None] * tilt[..., None, :]
        return slope, information + _diagonal((self.a + self.b) * stretch)

    def spread(self, point: Floats) -> Floats:
        """A square root of the logits' covariance, in the normal approximation at a peak."""
        precisions, axes = np.linalg.eigh(self.slope_and_information(self.logits(point))[1])
        return np.asarray(axes / np.sqrt(np.maximum(precisions, 0.25)))

    def bend(self, peak: Floats) -> float:
        """How much more log likelihood the normal approximation's draws lose than they should."""
        design, size = self.design, len(self.design.free)
        noise = np.random.default_rng(0).normal(size=(_PROBES, size)) @ self.spread(peak).T
        points = self.point(self.logits(peak) + np.vstack([np.zeros(size), noise]))
        deviances = design.splits.deviance(
            cells.split_chances(design, cells.values_at(design, points))
        )
        return float(np.quantile(deviances[1:], 0.75, method="lower") - deviances[0]) / 2 - size

    def optima(self) -> Optima:
        found = self.climb(self._starts())
        if self.with_priors or not self.design.groups:
            return found
        # With a random effect, the likelihood often has another peak where a test is perfect.
        places = np.flatnonzero(self.is_accuracy)
        pushed = np.tile(self.logits(found.points[0]), (len(places), 1))
        pushed[np.arange(len(places)), places] = _NEARLY_PERFECT
        return self.climb(np.vstack([self.logits(found.points), pushed]))

    def climb(self, logits: Floats) -> Optima:
        heights, active = self.height(logits), np.arange(len(logits))
        for _ in range(_MOST_STEPS if logits.size else 0):
            slope, information = self.slope_and_information(logits[active])
            # The slope's size is the curvature that the logit adds on the way to a boundary.
            ridge = 1e-9 + 1e-12 * np.einsum("...ii->...i", information)
            steps = [
                np.linalg.solve(
                    information + _diagonal(ridge + share * abs(slope)), slope[..., None]
                )
                for share in (1, 0.01)
            ]
            moves = np.concatenate([_STRIDES[:, None, None] * step[..., 0] for step in steps])
            tried = np.clip(logits[active] + moves.clip(-3, 3), -_FURTHEST_LOGIT, _FURTHEST_LOGIT)
            reached = self.height(tried)
            best = reached.argmax(axis=0), np.arange(len(active))
            is_rising = reached[best] > heights[active] + _SETTLED
            if not (active := active[is_rising]).size:
                break
            logits[active], heights[active] = tried[best][is_rising], reached[best][is_rising]
        order = np.argsort(-heights, kind="stable")
        return Optima(self.point(logits[order]), heights[order])

    def _starts(self) -> Floats:
        """Spread over the priors and over tests that beat chance, whatever the seed."""
        design, random = self.design, np.random.default_rng(0)
        nodes = len(cells.quadrature()[0]) if design.groups else 1
        work = len(design.splits) * len(design.beliefs) * (len(design.tests) * nodes) ** 0.5
        count = int(
            np.clip(_WORK / (work + len(design.beliefs) ** 2), _FEWEST_STARTS, _MOST_STARTS)
        )
        found = np.empty((0, len(design.free)))
        for attempt in range(_CANDIDATES):
            point = random.uniform(0.02, 0.98, (count, len(design.beliefs)))
            _, sensitivity, specificity, diseased, healthy, _ = design.parts(point)
            for accuracy in (sensitivity, specificity):
                accuracy[:] = accuracy ** (1 / (2 + attempt))
            for share in (diseased, healthy):
                share /= 1 + attempt**2
            for place, belief in enumerate(design.beliefs if attempt % 2 == 0 else ()):
                if not belief.is_flat:
                    point[::2, place] = belief.quantile(point[::2, place])
            logits = self.logits(point).clip(-12, 12)
            found = np.vstack([found, logits[np.isfinite(self.height(logits))]])
            if len(found) >= count:
                break
        if not len(found):
            problem = "No values of the parameters meet the priors, the label rule and the data."
            raise ModelError(None, problem, "Check the fixed values, and how results are coded.")
        return found[:count]


def _diagonal(entries: Floats) -> Floats:
    return entries[..., None] * np.eye(entries.shape[-1])
