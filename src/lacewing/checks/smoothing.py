"""Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry 2024).

It gives ArviZ's figures, for many observations at once and with no array of weights.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from lacewing.cores import available_cores
from lacewing.ir.ops import Values
from lacewing.posterior.autocorrelation import Series

_BLOCK = 1 << 17  # numbers, so that a block's working arrays stay in cache
_SHORTEST_TAIL = 5
_LEVEL = 0.05  # a range of log ratios that is too small to matter


def most_trusted_k(draws: int) -> float:
    return min(1 - 1 / math.log10(max(draws, 11)), 0.7)


def by_blocks(figures: Callable[[Values], Values], values: Values) -> Values:
    """Rows of figures for (chain, draw, item), from a function of (item, chain, draw)."""
    width = max(1, _BLOCK // (values.shape[0] * values.shape[1]))

    def work(start: int) -> Values:
        block = np.ascontiguousarray(np.moveaxis(values[..., start : start + width], 2, 0))
        with np.errstate(all="ignore"):
            return figures(block)

    with ThreadPoolExecutor(available_cores()) as threads:
        return np.concatenate(list(threads.map(work, range(0, values.shape[2], width))), axis=1)


def means_and_errors(block: Values) -> Values:
    """The mean, its Monte Carlo error and the relative efficiency. Overwrites the block."""
    items, chains, length = block.shape
    mean = block.mean(axis=(1, 2))
    if length < 4:
        return np.array([mean, np.full(items, np.nan), np.ones(items)])
    series = Series(block[..., : length - length % 2].reshape(items, 2 * chains, -1))
    size = series.effective_size()
    return np.array([mean, np.sqrt(series.pooled / size), size / (chains * length)])


def log_means(block: Values) -> Values:
    """The log of the mean likelihood, and its Monte Carlo error."""
    top = block.max(axis=(1, 2))
    mean, error, _ = means_and_errors(np.exp(block - np.nan_to_num(top)[:, None, None]))
    return np.array([np.log(mean) + top, error / mean])


def bridged(with_it: Values, without: Values) -> tuple[float, float]:
    """One observation's held-out log density and its error, from its log likelihood at the
    (chain, draw) of both fits, by the optimal bridge (Meng and Wong 1996).

    The mean over the refit alone rests on a few draws whenever the observation is a surprise.
    """
    from scipy.optimize import brentq
    from scipy.special import expit

    odds = math.log(with_it.size / without.size)

    def shares(elpd: float) -> tuple[Values, Values]:
        return expit(elpd - odds - with_it), expit(without + odds - elpd)

    def imbalance(elpd: float) -> float:
        ours, theirs = shares(elpd)
        return float(ours.sum() - theirs.sum())

    low, high = with_it.min() - 700, max(with_it.max(), without.max()) + 50
    if not imbalance(low) < 0 < imbalance(high):
        return math.nan, math.inf
    elpd = brentq(imbalance, low, high)
    figures = [means_and_errors(share[None].copy())[:2, 0] for share in shares(elpd)]
    overlap = sum(float((share * (1 - share)).sum()) for share in shares(elpd))
    errors = [e * s.size for (_, e), s in zip(figures, (with_it, without), strict=True)]
    # Where the two sets of draws do not meet, their own spread says nothing of the error.
    return elpd, math.hypot(*errors) / overlap if overlap > 1 else math.inf


def leave_one_out(block: Values) -> Values:
    """From log likelihoods: elpd, its Monte Carlo error, Pareto k, and the log mean likelihood."""
    rows = block.reshape(len(block), -1)
    draws, top, bottom = rows.shape[1], rows.max(axis=1), rows.min(axis=1)
    work = block - top[:, None, None]
    mean, _, efficiency = means_and_errors(np.exp(work, out=work))
    efficiency = np.where(efficiency > 0, efficiency, 1.0)
    lengths = np.where(draws * efficiency > 225, 3 * np.sqrt(draws / efficiency), draws / 5)
    lengths = np.minimum(lengths, draws - 1).astype(np.int64)
    longest = int(lengths.max())
    ratios = np.subtract(bottom[:, None], rows, out=work.reshape(rows.shape))
    np.exp(ratios, out=ratios)  # the largest is 1
    ratios.partition(draws - longest - 1, axis=1)
    body, ends = ratios[:, : draws - longest - 1], np.sort(ratios[:, -longest - 1 :])[:, ::-1]
    smoothed, k = _smoothed(ends, lengths)
    total = (bulk := body.sum(axis=1)) + smoothed.sum(axis=1)
    gains = np.where(ends > 0, smoothed / ends, 1.0)  # a weight times its likelihood
    explained = body.shape[1] + gains.sum(axis=1)
    # The variance of the sum of weight (likelihood / estimate - 1), each weight a share of 1.
    inside = (
        np.einsum("ij,ij->i", body, body) / total**2
        - 2 * bulk / (total * explained)
        + body.shape[1] / explained**2
    )
    outside = ((gains / explained[:, None] - smoothed / total[:, None]) ** 2).sum(axis=1)
    error = np.sqrt(np.log1p(np.maximum(inside + outside, 0) / efficiency))
    elpd = np.where(bottom > -np.inf, bottom + np.log(explained / total), -np.inf)
    is_level = (top - bottom < _LEVEL) & ~(k < 0.5)  # so that k would only describe rounding
    k = np.where(is_level, 0, np.where(bottom > -np.inf, k, np.inf))
    return np.array([elpd, error, k, np.log(mean) + top])


def _smoothed(ends: Values, lengths: Values) -> tuple[Values, Values]:
    """The largest ratios, in falling order, with the first `lengths` of each row smoothed."""
    rows, ranks, size = np.arange(len(ends)), np.arange(ends.shape[1]), lengths[:, None]
    cutoff = ends[rows, lengths][:, None]
    excess = np.maximum(ends - cutoff, 0)
    k, scale = _generalised_pareto(excess, lengths)
    quantiles = scale[:, None] * np.expm1(-k[:, None] * np.log((ranks + 0.5) / size)) / k[:, None]
    is_fitted = np.isfinite(k) & (lengths >= _SHORTEST_TAIL)
    smoothed = np.where(
        (ranks < size) & is_fitted[:, None], np.minimum(cutoff + quantiles, 1), ends
    )
    # Ratios with a few values, as discrete unknowns give, are bounded if the top one is common.
    is_bounded = (excess[:, 0] <= 0) & (lengths >= _SHORTEST_TAIL)
    return smoothed, np.where(is_fitted, k, np.where(is_bounded, 0, np.inf))


def _generalised_pareto(excess: Values, lengths: Values) -> tuple[Values, Values]:
    """Shape and scale by Zhang and Stephens (2009), with the shape drawn a little towards 0.5."""
    rows, size = np.arange(len(excess)), lengths[:, None]
    points = 30 + np.sqrt(size).astype(np.int64)
    steps = np.arange(points.max()) + 0.5
    quartile = excess[rows, lengths - (lengths / 4 + 0.5).astype(np.int64)][:, None]
    grid = 1 / excess[:, :1] + (1 - np.sqrt(points / np.minimum(steps, points - 0.5))) / (
        3 * quartile
    )
    products = grid[:, :, None] * -excess[:, None, :]
    shapes = np.log1p(products, out=products).sum(axis=2) / size
    profile = np.where(steps < points, size * (np.log(-grid / shapes) - shapes - 1), -np.inf)
    weights = np.exp(profile - profile.max(axis=1, keepdims=True))
    rate = (grid * weights).sum(axis=1) / weights.sum(axis=1)
    k = np.log1p(-rate[:, None] * excess).sum(axis=1) / lengths
    return (lengths * k + 5) / (lengths + 10), -k / rate
