"""A marker as the model sees it: standardised for normal classes, or cut into ordered bins."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from lacewing.analyses.roc.people import Marker, People
from lacewing.errors import ModelError
from lacewing.posterior.draws import Floats

_FEWEST_DISTINCT, _MOST_GRADES = 4, 10
_SLIGHT_SKEW = 0.2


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


def skewness(people: People, marker: Marker) -> float:
    """The larger of the two verified classes', in standard errors, or 0 if it is slight."""
    scores = [0.0]
    for status in (0, 1):
        values = marker.values[marker.is_exact & (people.status == status)]
        if len(values) > 2 and np.ptp(values):
            size = abs(np.mean(((values - values.mean()) / values.std()) ** 3))
            scores.append(size * np.sqrt(len(values) / 6) * (size > _SLIGHT_SKEW))
    return max(scores)


def can_transform(people: People) -> bool:
    """Whether every marker is a positive quantity, though some may be recorded as 0."""
    return all(
        not (marker.values < 0).any()
        and np.unique(marker.values[marker.values > 0]).size >= _FEWEST_DISTINCT
        and min(marker.cutoffs, default=1) > 0
        for marker in people.markers
    )


def with_zeros_censored(people: People) -> People:
    """A zero stands for anything that would be rounded to it."""

    def censored(marker: Marker) -> Marker:
        is_zero = marker.values == 0
        limit = marker.values[marker.values > 0].min(initial=np.inf) / 2
        values = np.where(is_zero, limit, marker.values)
        return replace(marker, values=values, side=np.where(is_zero, -1, marker.side))

    return replace(people, markers=[censored(marker) for marker in people.markers])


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

    Where the status is known, bins are equal once both classes weigh the same. Otherwise each
    bin's prior blurs the classes, so they are few, and finest at the ends, where a rare class lies.
    """
    is_present = ~np.isnan(marker.values)
    values, weights = marker.ordinal[is_present], None
    distinct = np.unique(values)
    if len(distinct) < 2:
        raise ModelError(f"{people.table.origin}, column {marker.name}", "its values do not vary.")
    root, starts = np.sqrt(len(values)), distinct[1:]
    if people.is_known:
        count = int(np.clip(2 * root, 5, 60))
        levels = np.arange(1, count) / count
        weights = 1 / np.array(people.verified)[people.status[is_present].astype(int)]
    else:
        count = int(np.clip(0.8 * np.cbrt(len(values)), 5, 15))
        reach = special.ndtri(1 - min(1 / count, 0.75 / root))
        levels = special.ndtr(np.linspace(-reach, reach, count - 1))
    if len(distinct) > max(count, _MOST_GRADES):
        tops = np.quantile(values, levels, weights=weights, method="inverted_cdf")
        starts = distinct[np.minimum(np.searchsorted(distinct, tops, "right"), len(distinct) - 1)]
    return np.union1d(starts, marker.sign * np.array(marker.cutoffs))
