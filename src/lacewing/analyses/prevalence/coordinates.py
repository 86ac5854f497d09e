"""Coordinates in which a huge study's posterior is a box, and not a thin curved sheet.

The data fix some proportions almost exactly and say nothing of the rest. So the sampler moves those
proportions themselves, and the accuracy of one test, the anchor; every other parameter follows
from a linear equation. A prevalence follows from the share positive on the anchor. The mean of any
other feature (a test's result, or two results both positive) is, in any stratum of people,

    mean = w * mean if diseased + (1 - w) * mean if healthy,

where w is the prevalence there. Two strata give both means. They are the positives and negatives of
an independent test, or else the populations of high and of low prevalence. With no such strata,
the whole sample gives one mean from the other. The change of variables is exact, whatever is
chosen here: the choices decide only how fast the chains mix.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lacewing.analyses.prevalence.cells import Values, values_at
from lacewing.analyses.prevalence.design import Design, Group
from lacewing.analyses.prevalence.optima import Surface
from lacewing.analyses.prevalence.splits import populations_differ
from lacewing.posterior.draws import Floats, Indices

_NUDGE = 1e-4


@dataclass(frozen=True)
class Feature:
    """One test, or the pair numbered `pair`. Its strata are a test's results, or populations."""

    tests: Group
    pair: int | None
    free_diseased: bool
    free_healthy: bool
    by_test: int | None
    by_population: bool

    @property
    def is_stratified(self) -> bool:
        has_strata = self.by_test is not None or self.by_population
        return has_strata and self.free_diseased and self.free_healthy


class Chart:
    """The coordinates around `peak`: a share for each free prevalence, then the others."""

    def __init__(self, design: Design, peak: Floats) -> None:
        self.design, self.peak, self.values = design, peak, values_at(design, peak)
        patterns = design.patterns
        positive, negative = (patterns.tally(sign).sum(axis=0) + 1 for sign in (1, -1))
        information = self.values.youden**2 * (positive + negative) ** 3 / (positive * negative)
        self.anchor = int(information.argmax())
        self.weights = patterns.sizes / patterns.sizes.sum()
        self.free_populations: Indices = design.free[design.free < len(design.prevalence)]

    @cached_property
    def known_population(self) -> int | None:
        """The largest with a fixed prevalence. Its share positive ties the anchor's accuracies."""
        design = self.design
        if any(
            each[self.anchor].fixed is not None for each in (design.sensitivity, design.specificity)
        ):
            return None
        known = [g for g, belief in enumerate(design.prevalence) if 0 < (belief.fixed or 0) < 1]
        return max(known, key=self.weights.item, default=None)

    @cached_property
    def strata(self) -> Floats | None:
        """The weights of the populations above the average prevalence, and of those below."""
        is_high = self.values.prevalence > self.weights @ self.values.prevalence
        both = np.stack([is_high, ~is_high]) * self.weights
        if not (both.any(axis=1).all() and populations_differ(self.design.splits)):
            return None
        return np.asarray(both / both.sum(axis=1, keepdims=True))

    @cached_property
    def features(self) -> list[Feature]:
        """In an order in which each can be solved for."""
        design = self.design
        (own,) = (block for block in design.blocks if self.anchor in block)
        outside = [j for j in range(len(design.tests)) if j not in own]
        partner = max(outside, key=np.abs(self.values.youden).item, default=None)
        is_free = np.isin(np.arange(len(design.beliefs)), design.free)
        _, sensitivity, specificity, diseased, healthy, _ = design.parts(is_free)  # type: ignore[arg-type]

        def feature(tests: Group, pair: int | None, *free: float) -> Feature:
            by_test = partner if tests[0] in own else self.anchor
            by_population = by_test is None and self.strata is not None
            return Feature(tests, pair, bool(free[0]), bool(free[1]), by_test, by_population)

        singles = [*outside, *(j for j in own if j != self.anchor)]
        return [
            *(feature((j,), None, sensitivity[j], specificity[j]) for j in singles),
            *(feature(pair, k, diseased[k], healthy[k]) for k, pair in enumerate(design.pairs)),
        ]

    def _coordinates(self, values: Values) -> tuple[list[Floats], list[bool]]:
        """In the order that the program reads them, and whether the data fix each."""
        design, anchor, prevalence = self.design, self.anchor, values.prevalence
        (true, _), (false, _) = classes = values.classes()
        overall = prevalence @ self.weights
        shares = prevalence * true[:, anchor, None] + (1 - prevalence) * false[:, anchor, None]
        found = [(shares[:, g], True) for g in self.free_populations]
        if design.sensitivity[anchor].fixed is None:
            found.append((true[:, anchor], False))
        if self.known_population is not None:
            found.append((shares[:, self.known_population], True))
        elif design.specificity[anchor].fixed is None:
            found.append((false[:, anchor], False))
        for feature in self.features:
            diseased, healthy = (
                positive[:, feature.tests].prod(axis=1)
                + (0 if feature.pair is None else covariance[:, feature.pair])
                for positive, covariance in classes
            )
            strata = [overall] if feature.free_diseased or feature.free_healthy else []
            if feature.is_stratified and (j := feature.by_test) is not None:
                share = overall * true[:, j] + (1 - overall) * false[:, j]
                strata = [overall * true[:, j] / share, overall * (1 - true[:, j]) / (1 - share)]
            elif feature.is_stratified and self.strata is not None:
                strata = list(self.strata @ prevalence.T)
            elif feature.free_diseased and feature.free_healthy:
                found.append((diseased, False))
            found += [(w * diseased + (1 - w) * healthy, True) for w in strata]
        return [coordinate for coordinate, _ in found], [is_fixed for _, is_fixed in found]

    @cached_property
    def centre_and_spread(self) -> tuple[Floats, Floats]:
        """Coordinates are `centre + spread * z`, with z near a standard normal.

        The spread is triangular, with the coordinates that the data fix first, so that no move of
        the others disturbs them.
        """
        surface = Surface(self.design, with_priors=True)
        logits, nudges = surface.logits(self.peak), _NUDGE * surface.spread(self.peak).T
        points = surface.point(np.vstack([logits, logits + nudges, logits - nudges]))
        columns, is_fixed = self._coordinates(values_at(self.design, points))
        coordinates = np.column_stack(columns)
        above, below = np.split(coordinates[1:], 2)
        order = np.argsort(np.logical_not(is_fixed), kind="stable")
        triangle = np.asarray(np.linalg.qr((above - below)[:, order] / (2 * _NUDGE), mode="r")).T
        spread = np.zeros_like(triangle)
        spread[np.ix_(order, order)] = triangle
        shares = len(self.free_populations)  # each moves alone, which keeps an update cheap
        spread[:shares, :shares] *= np.eye(shares)
        return coordinates[0], spread

    def standardised(self, points: Floats) -> Floats:
        """The z of each point, or of its mirror image if that is the one the program visits."""
        values = values_at(self.design, points)
        is_across = values.youden[:, [self.anchor]] * self.values.youden[self.anchor] < 0
        if self.design.can_mirror:
            both = zip(values.mirrored(), values, strict=True)
            values = Values(*(np.where(is_across, mirrored, own) for mirrored, own in both))
        centre, spread = self.centre_and_spread
        offsets = np.column_stack(self._coordinates(values)[0]) - centre
        return np.asarray(np.linalg.solve(spread, offsets.T).T, float)
