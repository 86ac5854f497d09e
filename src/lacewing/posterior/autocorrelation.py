"""Effective sample size and R-hat of many series at once.

Arrays are (series, chain, draw), with the chains already split in two. The estimators are those
of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), as ArviZ computes them.
"""

import math

import numpy as np

from lacewing.posterior.draws import Flags, Floats

# Most series lose their correlation within a few lags, which dot products find far sooner than a
# Fourier transform. Those that outlast each stage go on to the next, and in the end to the FFT.
_DIRECT_LAGS = (4, 8, 16, 32, 64)
_FAR_FROM_FORGETTING = 0.7


class Series:
    """Chains reduced to their deviations and their variances. Overwrites the array it is given."""

    def __init__(self, values: Floats) -> None:
        _, self.chains, self.length = values.shape
        means = values.mean(axis=2)
        values -= means[:, :, np.newaxis]
        self.deviations = values
        self.within = _autocovariance(values, 0) * self.length / (self.length - 1)
        self.pooled = self.within * (self.length - 1) / self.length + means.var(axis=1, ddof=1)

    def r_hat(self) -> Floats:
        """1 for a constant; infinite for chains that are each constant, but differ."""
        frozen = self.within <= 1e-24 * self.pooled
        ratio = np.where(frozen, np.inf, self.pooled / self.within)
        return np.where(self.pooled == 0, 1.0, np.sqrt(ratio))

    def effective_size(self) -> Floats:
        """A constant series counts in full."""
        size = self.chains * self.length
        times = np.ones(len(self.pooled))
        pending = np.flatnonzero(self.pooled > 0)
        needed = 2 * max(0, (self.length - 3) // 2) + 2
        covariances = np.zeros((len(pending), 1))  # lag 0 is never read
        for stage in (*_DIRECT_LAGS, needed):
            if not len(pending):
                break
            everything = len(pending) == len(times)
            deviations = self.deviations if everything else self.deviations[pending]
            within, pooled = self.within[pending, np.newaxis], self.pooled[pending, np.newaxis]
            slow = np.any(covariances[:, -1:] > _FAR_FROM_FORGETTING * within)
            if slow or stage > _DIRECT_LAGS[-1]:
                covariances = _all_autocovariances(deviations)[:, :needed]
            else:
                lags = range(covariances.shape[1], min(stage, needed))
                columns = [_autocovariance(deviations, lag) for lag in lags]
                covariances = np.column_stack([covariances, *columns])
            times[pending], ended = _correlation_time(1 - (within - covariances) / pooled)
            ended |= covariances.shape[1] == needed
            pending, covariances = pending[~ended], covariances[~ended]
        np.maximum(times, 1 / math.log10(size), out=times, where=self.pooled > 0)
        return np.asarray(size / times)


def _autocovariance(deviations: Floats, lag: int) -> Floats:
    _, chains, length = deviations.shape
    # Not BLAS, whose rounding depends on its number of threads.
    sums: Floats = np.einsum("scd,scd->s", deviations[:, :, : length - lag], deviations[:, :, lag:])
    sums /= chains * length
    return sums


def _all_autocovariances(deviations: Floats) -> Floats:
    _, chains, length = deviations.shape
    eighth = 1 << max(0, (2 * length).bit_length() - 3)
    padded = min(k * eighth for k in (4, 5, 6, 8) if k * eighth >= 2 * length)
    spectrum = np.fft.rfft(deviations, padded)
    power = (spectrum.real**2 + spectrum.imag**2).sum(axis=1)
    return np.fft.irfft(power / (chains * length), padded)[:, :length]


def _correlation_time(correlations: Floats) -> tuple[Floats, Flags]:
    """Geyer's initial monotone sequence, and whether it ended within the lags given."""
    correlations[:, 0] = 1
    pairs = correlations[:, 0::2] + correlations[:, 1::2]
    spent = pairs <= 0
    ended = np.asarray(spent.any(axis=1))
    last = np.where(ended, spent.argmax(axis=1), pairs.shape[1] - 1)
    counted = np.arange(pairs.shape[1]) < last[:, np.newaxis]
    total = np.sum(np.minimum.accumulate(pairs, axis=1), axis=1, where=counted)
    rows = np.arange(len(pairs))
    even = correlations[rows, 2 * last]  # steadies the estimate for antithetic chains
    return 2 * total - 1 + np.where((even > 0) | (pairs[rows, last] >= 0), even, 0), ended
