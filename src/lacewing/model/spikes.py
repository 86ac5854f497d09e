"""Finds the spike of a spike-and-slab prior that is too narrow for any chain to have met."""

from collections.abc import Iterator

import numpy as np

from lacewing.distributions.base import Scalar
from lacewing.ir.ops import Values
from lacewing.model.run import Run
from lacewing.structure import Plan

_NEAREST_SHARE = 0.002  # of the draws
_LARGEST_ODDS = 0.05  # of the region that holds those draws
_RATIO, _POINTS, _MOST_EXAMINED = 4.0, 16, 200


def _centres(plan: Plan) -> Iterator[tuple[int, float]]:
    """The place and fixed location of each unbounded unknown whose scale a discrete one sets."""
    for block in plan.blocks:
        family, support = block.prior.distribution, block.support
        spread = getattr(family, "location_and_scale", None)
        if spread is None or support is None or not isinstance(family, Scalar):
            continue
        is_unbounded = support.lower is None and support.upper is None
        if is_unbounded and spread[0].is_data and plan.reads_discrete([spread[1]]):
            columns = [each.over(block.plate).ravel() for each in (block.positions, spread[0])]
            yield from zip(*[column.tolist() for column in columns], strict=True)


def starts_in_spike(run: Run) -> Values | None:
    """If far more probability lies at such a place than the draws show, starts with one there."""
    starts = run.sampler.positions
    for place, centre in list(_centres(run.engine.plan))[:_MOST_EXAMINED]:
        drawn = run.positions[:, :, place]
        gaps = np.quantile(np.abs(drawn - centre), _NEAREST_SHARE) * _RATIO ** -np.arange(_POINTS)
        moved = np.repeat(starts[-1:], _POINTS, axis=0)
        moved[:, place] = centre + gaps
        levels = np.array([run.chains.log_density(point)[0] for point in [*moved, starts[-1]]])
        with np.errstate(all="ignore"):  # against a normal of the draws' width
            odds = np.exp(levels[:-1] - levels[-1]) * gaps * np.log(_RATIO) / (2 * drawn.std())
        if odds.sum() > _LARGEST_ODDS and (best := np.argmax(odds)) > 0:
            starts[-1] = moved[best]
            return starts
    return None
