"""Maps and totals. Each draw is a whole map, transformed and summed before any summary."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from lacewing.analyses.geostat.covariates import Covariates
from lacewing.analyses.geostat.landscape import Landscape
from lacewing.analyses.geostat.lattice import Lattice
from lacewing.analyses.geostat.model import Draws, chances, odds_of
from lacewing.cores import available_cores
from lacewing.ir.ops import Values
from lacewing.model.progress import Listener, Progress

STATISTICS = ("mean", "sd", "lower", "upper")
_CHUNK = 16_384  # pixels that a thread takes at once
_BLOCK = 128  # pixels whose draws fit in the processor's cache


@dataclass(frozen=True, eq=False)
class Prediction:
    """With no population, "people" are units of area.

    Attributes:
        maps: (outcome, each of `STATISTICS` and then each threshold's exceedance, pixel).
        people: (region, group).
        infected: (region, group, class, draw).
        above: (region, threshold, draw): those who live where any infection passes the threshold.
    """

    maps: Values
    people: Values
    infected: Values
    above: Values


@dataclass(frozen=True, eq=False)
class Predictor:
    landscape: Landscape
    lattice: Lattice
    covariates: Covariates
    draws: Draws
    thresholds: tuple[float, ...]
    adds_nugget: bool
    seed: int

    def predict(self, progress: bool | Listener = False) -> Prediction:
        size, classes = len(self.landscape.pixels), len(self.draws.fields)
        layers = len(STATISTICS) + len(self.thresholds)
        maps = np.empty((classes + (classes > 1), layers, size), np.float32)
        whole = self._empty(max(len(self.landscape.regions), 1), maps)
        bar, threads = Progress(progress), ThreadPoolExecutor(available_cores())
        try:
            bar.begin("Drawing the fields", classes)
            fields = []
            for field in threads.map(self._field, range(classes)):
                fields.append(field)
                bar.advance(1)
            starts = range(0, size, _CHUNK)
            bar.begin("Mapping", len(starts))
            for regions, part in threads.map(partial(self._chunk, fields, maps), starts):
                whole.people[regions] += part.people
                whole.infected[regions] += part.infected
                whole.above[regions] += part.above
                bar.advance(1)
        finally:
            threads.shutdown(cancel_futures=True)
            bar.close()
        return whole

    def _empty(self, regions: int, maps: Values) -> Prediction:
        by_group, draws = (regions, len(self.landscape.groups)), len(self.draws)
        infected = np.zeros((*by_group, len(self.draws.fields), draws))
        above = np.zeros((regions, len(self.thresholds), draws))
        return Prediction(maps, np.zeros(by_group), infected, above)

    def _field(self, number: int) -> Values:
        random = np.random.default_rng([self.seed, 0, number])
        return self.draws.fields[number].simulate(self.lattice.points, random)

    def _chunk(self, fields: list[Values], maps: Values, start: int) -> tuple[Values, Prediction]:
        land, chunk = self.landscape, slice(start, start + _CHUNK)
        random = np.random.default_rng([self.seed, 1, start])
        regions, region = np.unique(land.region[chunk], return_inverse=True)
        found = self._empty(len(regions), maps[..., chunk])
        weights = land.weights(chunk)
        np.add.at(found.people, region, weights.T)
        people = weights.sum(axis=0)
        # Where nobody lives, the groups are mixed as they are in the pixels nearby.
        usual = weights.sum(axis=1, keepdims=True) + 1e-30
        mixes = np.where(people > 0, weights, usual)
        mixes = (mixes / mixes.sum(axis=0)).astype(np.float32)
        x, additions = land.designs(self.covariates, chunk)
        fixed = self.draws.fixed.astype(np.float32)
        for first in range(0, len(region), _BLOCK):
            block = slice(first, first + _BLOCK)
            effects = self._effects(fields, slice(start + first, start + first + _BLOCK), random)
            effects += _rows(x, block) @ fixed
            odds, mixed, chance = odds_of(effects), np.zeros_like(effects), np.empty_like(effects)
            present = np.unique(region[block])
            is_in = region[block] == present[:, None]
            for group, added in enumerate(additions):
                chances(np.multiply(odds, odds_of(_rows(added, block) @ fixed), out=chance))
                adder = (is_in * weights[group, block]).astype(np.float32)
                found.infected[present, group] += (adder @ chance).transpose(1, 0, 2)
                chance *= mixes[group, block, None]
                mixed += chance
            overall = mixed.sum(axis=0)
            adder = (is_in * people[block]).astype(np.float32)
            for number, threshold in enumerate(self.thresholds):
                found.above[present, number] += adder @ (overall > threshold).astype(np.float32)
            for layers, each in zip(found.maps, [overall, *mixed], strict=False):
                layers[:, block] = self._summaries(each)
        return regions, found

    def _effects(self, fields: list[Values], block: slice, random: np.random.Generator) -> Values:
        """(class, pixel, draw)."""
        interpolator = self.lattice.interpolator(block)
        effects = random.standard_normal(
            (len(fields), interpolator.shape[0], len(self.draws)), np.float32
        )
        for k, drawn in enumerate(fields):
            variance = self.lattice.lost_variance(self.draws.fields[k], block)
            variance += (self.adds_nugget * self.draws.tau[k] ** 2).astype(np.float32)
            effects[k] *= np.sqrt(variance, out=variance)
            effects[k] += interpolator @ drawn
        return effects

    def _summaries(self, chance: Values) -> list[Values]:
        """Sorts each pixel's draws in place."""
        chance.sort(axis=1)
        count, mean = chance.shape[1], chance.mean(axis=1)
        centred = chance - mean[:, None]
        sd = np.sqrt(np.einsum("ij,ij->i", centred, centred) / max(count - 1, 1))
        tail = max(round(0.025 * (count + 1)) - 1, 0)
        exceeding = [np.count_nonzero(chance > each, axis=1) / count for each in self.thresholds]
        return [mean, sd, chance[:, tail], chance[:, -1 - tail], *exceeding]


def _rows(x: Values, block: slice) -> Values:
    return x[block] if len(x) > 1 else x
