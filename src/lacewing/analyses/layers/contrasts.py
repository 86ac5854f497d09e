"""Weighted sums of treatments' curves, and their bands."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lacewing.data.cells import Numbers
from lacewing.errors import ModelError, listed

_NUMBER = re.compile(r"\d+\.?\d*(?:e-?\d+)?|\.\d+")
_FORMS = "Write, for example, 'A - B' or 'fallow=(A + B) / 2 - C'."


@dataclass(frozen=True)
class Contrast:
    name: str
    weights: Numbers


def read_contrasts(texts: Sequence[str], treatments: list[str]) -> list[Contrast]:
    """By default, each treatment less the first."""
    if not texts:
        units = np.eye(len(treatments))
        return [
            Contrast(f"{name} - {treatments[0]}", units[k] - units[0])
            for k, name in enumerate(treatments)
            if k
        ]
    found: dict[str, Contrast] = {}
    for text in texts:
        name, equals, sum_ = text.partition("=")
        if not equals or any("=" in each and each in text for each in treatments):
            name = sum_ = text
        if (name := name.strip()) in found:
            raise ModelError("--contrast", f"{name} is given twice.")
        found[name] = Contrast(name, _Parser(sum_.strip(), treatments).weights())
    return list(found.values())


class _Parser:
    """Sums of terms, each `number * part / number`. Names are matched whole, longest first, so
    they may hold spaces and signs, or be numbers: a number is a weight only beside * or /."""

    def __init__(self, text: str, treatments: list[str]) -> None:
        self.text, self.rest, self.treatments = text, text, treatments

    def weights(self) -> Numbers:
        if self.text.count("(") > 50:
            raise ModelError("--contrast", "this has more than 50 brackets.")
        found = self._sum()
        if self.rest:
            raise self._error()
        if not (np.isfinite(found).all() and found.any()):
            raise ModelError("--contrast", f'"{self.text}" gives no treatment a usable weight.')
        return found

    def _error(self) -> ModelError:
        place = f'at "{self.rest}"' if self.rest else "at its end"
        advice = f"The treatments are {listed(self.treatments)}. {_FORMS}"
        return ModelError("--contrast", f'"{self.text}" cannot be read {place}.', advice)

    def _take(self, pattern: str) -> re.Match[str] | None:
        if found := re.match(pattern, self.rest, re.IGNORECASE):
            self.rest = self.rest[found.end() :].lstrip()
        return found

    def _sum(self) -> Numbers:
        total, sign = np.zeros(len(self.treatments)), self._take("[-+\u2212\u2013]?")
        while sign:
            total += (1 if sign[0] in ("", "+") else -1) * self._term()
            sign = self._take("[-+\u2212\u2013]")
        return total

    def _term(self) -> Numbers:
        number, weight = f"({_NUMBER.pattern})", 1.0
        if found := self._take(rf"{number}\s*(?:/\s*{number}\s*)?\*"):
            weight = float(found[1]) / (float(found[2] or 1) or np.nan)
        part = self._part()
        while found := self._take(rf"([*/])\s*{number}"):
            weight *= float(found[2]) if found[1] == "*" else 1 / (float(found[2]) or np.nan)
        return weight * part

    def _part(self) -> Numbers:
        for name in sorted(self.treatments, key=len, reverse=True):
            if self._take(re.escape(name) + r"(?!\w)"):
                return np.asarray(np.eye(len(self.treatments))[self.treatments.index(name)])
        if self._take(r"\("):
            inner = self._sum()
            if self._take(r"\)"):
                return inner
        raise self._error()


def range_weights(depths: Numbers, ends: Sequence[float]) -> tuple[str, Numbers]:
    """A name for the range, and weights for the mean over it of a curve joined by lines."""
    low, high = (depths[0], depths[-1]) if not ends else (ends[0], ends[-1])
    if ends and (len(ends) != 2 or not depths[0] <= low < high <= depths[-1]):
        problem = f"give two depths, in order, from {depths[0]:g} to {depths[-1]:g}."
        raise ModelError("--depth-range", problem)
    nodes = np.unique(np.clip(depths, low, high))
    if len(nodes) == 1:
        return f"{low:g} to {high:g}", np.ones(1)
    hats = np.array([np.interp(nodes, depths, unit) for unit in np.eye(len(depths))])
    return f"{low:g} to {high:g}", (hats[:, 1:] + hats[:, :-1]) @ np.diff(nodes) / (
        2 * (high - low)
    )


def bands(draws: Numbers) -> dict[str, Numbers]:
    """For (draw, point). The simultaneous band holds the whole curve in 95% of the draws.

    A point whose draws are NaN is not known, and is left out.
    """
    mean, sd = draws.mean(axis=0), draws.std(axis=0)
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    # The pointwise band is stretched, so that the wider one keeps its skew.
    with np.errstate(invalid="ignore", divide="ignore"):
        strays = (draws - mean) / (np.where(draws > mean, high, low) - mean)
    stretch = max(1.0, float(np.quantile(np.fmax.reduce(strays, axis=1, initial=0), 0.95)))
    return {
        "mean": mean,
        "sd": sd,
        "low": low,
        "high": high,
        "band_low": mean + stretch * (low - mean),
        "band_high": mean + stretch * (high - mean),
        "p_positive": np.where(np.isnan(mean), np.nan, (draws > 0).mean(axis=0)),
    }
