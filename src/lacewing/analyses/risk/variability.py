"""Quantities that vary from event to event, as tables of their quantiles.

A table has a column for each of `SCORES`, and one row or a row for each draw. The mean risk comes
from rare high doses, which a simulation of each draw would miss, so sums are convolved instead.
"""

import re
from collections.abc import Callable

import numpy as np
from scipy import special

from lacewing.analyses.priors import parse_prior
from lacewing.data.cells import cell_number
from lacewing.errors import ModelError, listed
from lacewing.posterior.draws import Floats

SCORES = np.arange(-70, 71) / 10  # of the standard normal
WEIGHTS = special.softmax(-(SCORES**2) / 2)
MEDIAN = len(SCORES) // 2
_BELOW = special.ndtr(SCORES)
_BINS = 600
_DECADES = 30  # an amount this far under the highest adds no risk
_TRIANGLE = re.compile(r"triang\w*\s*\((.*),(.*),(.*)\)", re.IGNORECASE)
_RANGE = re.compile(r"(.+?)\s+to\s+(.+)", re.IGNORECASE)


def gamma_quantiles(shape: Floats | float) -> Floats:
    shapes = np.reshape(shape, (-1, 1))
    lower = special.gammaincinv(shapes, _BELOW[:MEDIAN])
    return np.asarray(np.c_[lower, special.gammainccinv(shapes, _BELOW[MEDIAN::-1])])


_QUANTILES: dict[str, Callable[..., Floats]] = {
    "normal": lambda mean, sd: mean + sd * SCORES,
    "lognormal": lambda mean, sd: np.exp(np.minimum(mean + sd * SCORES, 700)),
    "uniform": lambda low, high: low + (high - low) * _BELOW,
    "gamma": lambda shape, rate: gamma_quantiles(shape) / rate,
    "exponential": lambda rate: -special.log_ndtr(-SCORES) / rate,
    "beta": lambda a, b: special.betaincinv(a, b, _BELOW),
}
_ADVICE = (
    "Write a number, a range such as 2 to 4, or a distribution such as normal(3, 0.5). "
    f"The distributions are {listed([*_QUANTILES, 'triangular'])}."
)


def parse_varying(text: str, is_positive: bool) -> Floats:
    """A normal is cut at 0 if the quantity `is_positive`. Errors have no place yet."""
    if (value := cell_number(text)) is not None:
        quantiles = np.full(len(SCORES), value)
    elif found := _RANGE.fullmatch(text):
        quantiles = _QUANTILES["uniform"](*_rising(found))
    elif found := _TRIANGLE.fullmatch(text):
        low, mode, high = _rising(found)
        left = low + np.sqrt(_BELOW * (high - low) * (mode - low))
        right = high - np.sqrt(_BELOW[::-1] * (high - low) * (high - mode))
        quantiles = np.where(left < mode, left, right)
    else:
        if "(" not in text:
            raise ModelError(None, f'"{text}" is not a number or a distribution.', _ADVICE)
        prior = parse_prior(text)
        if prior.family not in _QUANTILES or prior.lower == 0:
            raise ModelError(None, f'"{text}" cannot be used here.', _ADVICE)
        quantiles = _QUANTILES[prior.family](*prior.arguments)
        if is_positive and prior.family == "normal" and prior.arguments[0] > 0:
            mean, sd = prior.arguments
            above = special.ndtr(mean / sd) * _BELOW[::-1]
            quantiles = np.maximum(mean - sd * special.ndtri(above), 0)
    if not np.isfinite(quantiles).all() or (is_positive and quantiles.min() < 0):
        raise ModelError(None, f'"{text}" must be finite{" and not negative" * is_positive}.')
    return np.atleast_2d(quantiles)


def _rising(found: re.Match[str]) -> list[float]:
    numbers = [x for each in found.groups() if (x := cell_number(each.strip())) is not None]
    if len(numbers) < len(found.groups()) or not (np.diff(numbers) >= 0).all():
        raise ModelError(None, f'"{found[0]}" must have its numbers from lowest to highest.')
    return numbers


def log10_of(amounts: Floats) -> Floats:
    return np.asarray(np.log10(np.maximum(amounts, 1e-300)))


def total(terms: list[Floats]) -> Floats:
    """The quantiles of the sum of independent logarithms."""
    terms = [np.sort(each, axis=1) for each in terms]
    found = np.zeros((1, len(SCORES)))
    for each in sorted(terms, key=len):  # those that all draws share are combined once
        each = np.maximum(each, each[:, -1:] - _DECADES)
        if np.ptp(found, axis=1).any() and np.ptp(each, axis=1).any():
            found = np.array(list(map(_convolved, *np.broadcast_arrays(found, each))))
        else:
            found = found + each
    return found


def _convolved(first: Floats, second: Floats) -> Floats:
    width = (first[-1] - first[0] + second[-1] - second[0]) / _BINS
    (start, mass), (other_start, other_mass) = _binned(first, width), _binned(second, width)
    mass = np.convolve(mass, other_mass)
    edges = start + other_start + width * (np.arange(len(mass) - 1) + 0.5)
    scores = special.ndtri(np.clip(np.cumsum(mass[:-1]), 1e-16, 1 - 1e-16))
    return np.asarray(np.interp(SCORES, scores, edges))


def _binned(quantiles: Floats, width: float) -> tuple[float, Floats]:
    """The centre of the first bin and the mass of each. One is centred on the median."""
    median = quantiles[MEDIAN]
    below, above = int((median - quantiles[0]) / width), int((quantiles[-1] - median) / width)
    edges = median + width * (np.arange(-below - 2, above + 2) + 0.5)
    cumulative = special.ndtr(np.interp(edges, quantiles, SCORES, -np.inf, np.inf))
    return edges[0] + width / 2, cumulative[1:] - cumulative[:-1]
