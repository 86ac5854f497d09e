"""Means, quantiles, rank-normalised split R-hat and effective sample sizes, column by column."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lacewing.cores import available_cores
from lacewing.posterior.autocorrelation import Series
from lacewing.posterior.draws import Flags, Floats, Indices
from lacewing.posterior.ranks import normal_scores

FEWEST_DRAWS = 4
TAIL_PROBABILITIES = (0.05, 0.95)

_VALUES_IN_A_CHUNK = 1 << 17  # a megabyte, so that a chunk's working arrays stay in cache
_MOST_THREADS = 8
_RELATIVE_ROUNDING = 256 * np.finfo(np.float64).eps
_LARGEST_RESIDUE = 1e-9
_LIGHT_KURTOSIS = 9  # an exponential distribution's


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """One entry for each column. Every figure is NaN for a column with NaN among its draws."""

    mean: Floats
    sd: Floats
    mcse: Floats
    q2_5: Floats
    q50: Floats
    q97_5: Floats
    ess_bulk: Floats
    ess_tail: Floats
    r_hat: Floats
    sd_error: Floats  # the MCSE of the sd, as a share of it; NaN where the tails are light
    constant: Flags  # up to rounding; such a column has R-hat 1 and an ESS of all its draws
    nan_draws: Indices
    infinite_draws: Indices

    def select(self, rows: slice | Indices) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


def diagnose(draws: NDArray[Any]) -> Diagnostics:
    """Summarise each column of a (chain, draw, column) array."""
    chains, length, count = draws.shape
    return diagnose_in_chunks(
        lambda start, stop: np.moveaxis(draws[:, :, start:stop], 2, 0), count, chains * length
    )


def diagnose_in_chunks(
    fetch: Callable[[int, int], NDArray[Any]], count: int, draws_in_all: int
) -> Diagnostics:
    """Summarise `count` columns, which `fetch(start, stop)` gives as (column, chain, draw)."""
    if not count or not draws_in_all:
        figures: list[Any] = [np.full(count, np.nan) for _ in range(10)]
        tallies: list[Any] = [np.zeros(count, kind) for kind in (bool, np.intp, np.intp)]
        return Diagnostics(*figures, *tallies)
    width = max(1, _VALUES_IN_A_CHUNK // draws_in_all)

    def work(start: int) -> Diagnostics:
        chunk = np.array(fetch(start, min(start + width, count)), np.float64, order="C")
        with np.errstate(all="ignore"):
            return _diagnose_chunk(chunk)

    parts = [work(0)]  # alone, so that the table of normal scores is built once
    rest = range(width, count, width)
    if len(rest) > 2 and (threads := min(available_cores(), _MOST_THREADS)) > 1:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(threads) as pool:
            parts += pool.map(work, rest)
    else:
        parts += map(work, rest)
    return Diagnostics(
        *(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Diagnostics))
    )


def _diagnose_chunk(values: Floats) -> Diagnostics:
    count, chains, length = values.shape
    rows = values.reshape(count, -1)
    nan_draws, infinite_draws = np.zeros((2, count), np.intp)
    if not np.isfinite(rows).all():
        nan_draws, infinite_draws = np.isnan(rows).sum(axis=1), np.isinf(rows).sum(axis=1)
        rows[nan_draws > 0] = 0
    ordered = np.sort(rows, axis=1)
    constant = _is_constant(ordered) & (nan_draws == 0) & (length >= FEWEST_DRAWS)

    # Scaling by a power of two is exact, and keeps the squares of 1e300 and 1e-300 in range.
    _, exponent = np.frexp(np.maximum(-ordered[:, 0], ordered[:, -1]))
    scale = np.ldexp(1.0, np.clip(exponent, -1022, 1022))
    scaled = rows * (1 / scale)[:, np.newaxis]
    centre = np.where(ordered[:, 0] == ordered[:, -1], scaled[:, 0], scaled.mean(axis=1))
    scaled -= centre[:, np.newaxis]
    squares = scaled * scaled
    sd = np.sqrt(squares.sum(axis=1) / (chains * length - 1)) * scale

    if length >= FEWEST_DRAWS:
        mcse = sd / np.sqrt(Series(_split(scaled.reshape(values.shape))).effective_size())
        ess_bulk, ess_tail, r_hat = _mixing(_split(values), ordered)
        sd_error = _sd_error(squares.reshape(values.shape))
    else:
        mcse, ess_bulk, ess_tail, r_hat, sd_error = np.full((5, count), np.nan)
    ess_bulk[constant] = ess_tail[constant] = chains * length
    r_hat[constant] = 1
    low, middle, high = (_quantile(ordered, p) for p in (0.025, 0.5, 0.975))
    figures = (centre * scale, sd, mcse, low, middle, high, ess_bulk, ess_tail, r_hat, sd_error)
    for figure in figures:
        figure[nan_draws > 0] = np.nan
    return Diagnostics(*figures, constant, nan_draws, infinite_draws)


def _mixing(halves: Floats, ordered: Floats) -> tuple[Floats, Floats, Floats]:
    """Bulk ESS, tail ESS and R-hat of split chains, given all their draws in order."""
    lower, upper = (
        Series((halves <= _quantile(ordered, p)[:, None, None]).astype(np.float64)).effective_size()
        for p in TAIL_PROBABILITIES
    )
    rows = halves.reshape(len(halves), -1)
    if rows.shape != ordered.shape:  # chains of odd length lost their middle draws
        ordered = np.sort(rows, axis=1)
    bulk, folded = (Series(z.reshape(halves.shape)) for z in normal_scores(rows, ordered))
    return bulk.effective_size(), np.minimum(lower, upper), np.maximum(bulk.r_hat(), folded.r_hat())


def _sd_error(squares: Floats) -> Floats:
    """From the ESS of the squared deviations, which visits to a tail can make very low."""
    total = squares.sum(axis=(1, 2))
    kurtosis = np.einsum("qcd,qcd->q", squares, squares) * squares[0].size / total**2
    error = np.full(len(squares), np.nan)
    if (heavy := kurtosis > _LIGHT_KURTOSIS).any():
        ess = Series(_split(squares[heavy])).effective_size()
        error[heavy] = np.sqrt((kurtosis[heavy] - 1) / (4 * ess))
    return error


def _split(values: Floats) -> Floats:
    count, chains, length = values.shape
    if length % 2:
        values = np.delete(values, length // 2, axis=2)
    return values.reshape(count, 2 * chains, length // 2)


def _quantile(ordered: Floats, probability: float) -> Floats:
    """Linear interpolation between order statistics (R's type 7), safe at infinities."""
    index, weight = divmod(probability * (ordered.shape[1] - 1), 1)
    below = ordered[:, int(index)]
    above = ordered[:, int(index) + (weight > 0)]
    return np.where(below == above, below, (1 - weight) * below + weight * above)


def _is_constant(ordered: Floats) -> Flags:
    """Whether each sorted row is one number, give or take rounding."""
    least, most = ordered[:, 0], ordered[:, -1]
    largest = np.maximum(-least, most)
    close = np.isfinite(largest) & (most - least <= _RELATIVE_ROUNDING * largest)
    constant: Flags = (least == most) | close
    # What is left when terms cancel is tiny, but so are some real quantities. A residue gives
    # itself away by lying on a coarse grid: it has few significant bits, or keeps repeating.
    for row in np.flatnonzero(
        ~constant & (largest < _LARGEST_RESIDUE) & (least <= 0) & (most >= 0)
    ):
        bits = np.frexp(ordered[row])[0] * 2.0**32
        signed = least[row] < 0 < most[row]
        repeats = np.mean(ordered[row, 1:] == ordered[row, :-1])
        constant[row] = np.all(bits == np.rint(bits)) or (signed and repeats > 0.5)
    return constant
