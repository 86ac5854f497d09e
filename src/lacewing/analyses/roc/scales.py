"""A marker as the model sees it: standardised for normal classes, or cut into ordered bins."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from lacewing.analyses.roc.people import Marker, People
from lacewing.errors import ModelError
from lacewing.posterior.draws import Floats

_FEWEST_DISTINCT = 4


@dataclass(frozen=True)
class Scale:
    """After any transform, the marker has a mean of 0 and an sd of 1, and rises towards disease.

    Attributes:
        least_sd: Half the gap beside the commonest value. Without such a floor, a class could
            shrink onto values that rounding has tied, where its density has no bound.
    """

    is_log: bool
    centre: float
    slope: float
    least_sd: float

    def centred(self, values: Floats) -> Floats:
        return (np.log(values) if self.is_log else values) - self.centre

    def standard(self, values: Floats, power: Floats | float = 0.0) -> Floats:
        """`power` is that of a Box-Cox transform, of which the log is the case 0."""
        centred = self.centred(values)
        return np.asarray(self.slope * centred * special.exprel(power * centred))


def scale_of(people: People, marker: Marker, is_log: bool) -> Scale:
    if is_log and (is_wrong := marker.values <= 0).any():
        row = int(is_wrong.argmax())
        raise people.table.error(
            row,
            marker.name,
            f"{marker.name} is {marker.values[row]:g}, but this transform needs values above 0.",
            "If it stands for a value too low to measure, give --lower-limit.",
        )
    values = np.log(marker.values) if is_log else marker.values
    distinct, ties = np.unique(values[marker.is_exact], return_counts=True)
    if len(distinct) < _FEWEST_DISTINCT:
        raise ModelError(
            f"{people.table.origin}, column {marker.name}",
            f"it has only {len(distinct)} different measured values, too few for normal classes.",
            "Use --method nonparametric, or name a binary test under --tests.",
        )
    sd = float(np.nanstd(values))
    gap = np.gradient(distinct)[ties.argmax()] if ties.max() > 1 else 0.0
    centre = float(values[marker.is_exact].mean())
    return Scale(is_log, centre, marker.sign / sd, min(float(gap) / sd / 2, 0.25))


def bin_starts(people: People, marker: Marker) -> Floats:
    """The least `ordinal` value of each bin but the first. A cut-off starts one.

    Bins hold equal numbers of people; where the status is known, both classes weigh the same.
    """
    is_present = ~np.isnan(marker.values)
    values, weights = marker.ordinal[is_present], None
    distinct = np.unique(values)
    if len(distinct) < 2:
        raise ModelError(f"{people.table.origin}, column {marker.name}", "its values do not vary.")
    root = np.sqrt(len(values))
    latent = np.clip(max(root / 2, np.sqrt(sum(people.verified))), 4, 15)
    count = int(np.clip(2 * root, 5, 60) if people.is_known else latent)
    starts = distinct[1:]
    if len(distinct) > count:
        if people.is_known:
            weights = 1 / np.array(people.verified)[people.status[is_present].astype(int)]
        levels = np.arange(1, count) / count
        tops = np.quantile(values, levels, weights=weights, method="inverted_cdf")
        starts = distinct[np.minimum(np.searchsorted(distinct, tops, "right"), len(distinct) - 1)]
    return np.union1d(starts, marker.sign * np.array(marker.cutoffs))
