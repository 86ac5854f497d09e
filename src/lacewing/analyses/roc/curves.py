"""A fitted marker's two distributions, and all that follows from them."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from lacewing.analyses.estimates import interval_columns, pooled
from lacewing.analyses.roc.model import Study
from lacewing.analyses.roc.people import mid_ranks
from lacewing.model import Fit
from lacewing.posterior.draws import Floats

_RATES = np.sin(np.linspace(0, np.pi / 2, 101)) ** 2  # closer where curves are steep
_CANDIDATES = 200
_MOST_DRAWS = 4_000
_SMALL_GAP = 0.03
_CHANCE_GAP = 1.05  # over the root of n: about the 1% point of Lilliefors's test


def _some(draws: Floats) -> Floats:
    return pooled(draws[:, :: -(-draws.shape[0] * draws.shape[1] // _MOST_DRAWS)])


class Curves(ABC):
    """A result is positive at or beyond a cut-off, on the side that points to disease."""

    def __init__(self, study: Study, fit: Fit, index: int) -> None:
        self.study, self.fit, self.index = study, fit, index
        self.marker = study.people.markers[index]
        self.prevalence = _some(fit["prevalence"])

    @property
    @abstractmethod
    def candidates(self) -> Floats:
        """The cut-offs that are tabulated, on the user's scale and in increasing order."""

    @abstractmethod
    def positive_rates(self, cutoffs: Floats) -> Floats:
        """As (draw, class, cut-off), with the healthy first."""

    @abstractmethod
    def sensitivity_at(self, false_positive_rates: Floats) -> Floats:
        """As (draw, rate)."""

    @cached_property
    def rates(self) -> Floats:
        return self.positive_rates(self.candidates)

    @cached_property
    def youden(self) -> tuple[float, Floats]:
        """The cut-off with the best expected sensitivity + specificity, and each draw's best."""
        gain = self.rates[:, 1] - self.rates[:, 0]
        return float(self.candidates[gain.mean(axis=0).argmax()]), self.candidates[gain.argmax(1)]

    def roc(self) -> pd.DataFrame:
        heights = interval_columns(self.sensitivity_at(_RATES), "sensitivity")
        return pd.DataFrame({"marker": self.marker.name, "false_positive_rate": _RATES, **heights})

    def at(self, cutoffs: Floats) -> pd.DataFrame:
        rates = self.positive_rates(cutoffs)
        return pd.DataFrame(
            {
                "marker": self.marker.name,
                "positive": "at or above" if self.marker.sign > 0 else "at or below",
                "cutoff": cutoffs,
                **interval_columns(rates[:, 1], "sensitivity"),
                **interval_columns(1 - rates[:, 0], "specificity"),
            }
        )

    def empirical_auc(self) -> float:
        """Mann and Whitney's, where everyone's status is known."""
        ranks, status = mid_ranks(self.marker.ordinal), self.study.people.status
        return float(0.5 + np.nanmean(ranks[status == 1]) - np.nanmean(ranks[status == 0]))

    def diseased_share(self) -> float:
        """Among all the people in the table."""
        status = self.study.people.status
        if self.study.is_panel or self.study.people.is_known:
            return float(np.nan_to_num(status, nan=self.prevalence.mean()).mean())
        return float(self.prevalence.mean())

    @cached_property
    def misfit(self) -> float:
        """The widest gap between a fitted and an observed CDF; 0 if small, or within chance."""
        people, marker = self.study.people, self.marker
        if not self.study.is_parametric:
            return 0.0
        fitted, share = self.rates.mean(axis=0), self.diseased_share()
        ordinal, is_present = marker.ordinal, ~np.isnan(marker.values)
        compared = [(is_present, (1 - share) * fitted[0] + share * fitted[1])]
        if people.is_known:
            compared = [(is_present & (people.status == d), fitted[d]) for d in (0, 1)]
        # A rounded value stands for a range, which reaches at most to its neighbours.
        distinct = np.unique(ordinal[is_present])
        place = np.searchsorted(distinct, marker.sign * self.candidates)
        ends = distinct[np.clip([place - 1, place], 0, len(distinct) - 1)]
        widest = 0.0
        for chosen, expected in compared:
            values = np.sort(ordinal[chosen])
            most = 1 - np.searchsorted(values, ends[0], "left") / len(values)
            least = 1 - np.searchsorted(values, ends[1], "right") / len(values)
            gap = float(np.maximum(expected - most, least - expected).max())
            if gap > max(_SMALL_GAP, _CHANCE_GAP / np.sqrt(len(values))):
                widest = max(widest, gap)
        return widest


class Binormal(Curves):
    def _own(self, name: str) -> Floats:
        return _some(self.fit[name])[..., self.index, None]

    @cached_property
    def candidates(self) -> Floats:
        measured = self.marker.values[self.marker.is_exact]
        spaced = np.linspace if self.study.transform == "none" else np.geomspace
        low, high = np.quantile(measured, [0.005, 0.995])
        even = spaced(low, high, _CANDIDATES)
        both = np.append(even, np.quantile(measured, np.linspace(0, 1, _CANDIDATES // 2)))
        decimals = 4 - np.floor(np.log10(np.minimum(np.ptp(measured), np.abs(both) + 1e-300)))
        return np.unique([round(float(x), int(d)) for x, d in zip(both, decimals, strict=True)])

    def positive_rates(self, cutoffs: Floats) -> Floats:
        power = self._own("power")[:, None] if "power" in self.study.priors else 0.0
        standard = self.study.scales[self.index].standard(cutoffs, power)
        return np.asarray(special.ndtr((self._own("mu") - standard) / self._own("sigma")))

    def sensitivity_at(self, false_positive_rates: Floats) -> Floats:
        sigma, normal = self._own("sigma"), special.ndtri(false_positive_rates)
        return np.asarray(special.ndtr((self._own("shift") + sigma[:, 0] * normal) / sigma[:, 1]))


class Binned(Curves):
    @cached_property
    def _beyond(self) -> Floats:
        """The share in each bin and those above it, from 1 down to 0."""
        shares = _some(self.fit[f"share_{self.index + 1}"])
        return np.pad(shares[..., ::-1].cumsum(axis=-1), ((0, 0), (0, 0), (1, 0)))[..., ::-1]

    @cached_property
    def candidates(self) -> Floats:
        return np.sort(self.marker.sign * self.study.starts[self.index])

    def positive_rates(self, cutoffs: Floats) -> Floats:
        starts = self.study.starts[self.index]
        return self._beyond[..., np.searchsorted(starts, self.marker.sign * cutoffs) + 1]

    def sensitivity_at(self, false_positive_rates: Floats) -> Floats:
        rising = 1 - _some(self.fit[f"negative_{self.index + 1}"])[:, ::-1]
        rising = np.maximum.accumulate(rising, axis=1)
        return np.array([np.interp(false_positive_rates, *draw.T) for draw in rising])
