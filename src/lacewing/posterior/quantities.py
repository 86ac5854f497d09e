"""The defined elements of a posterior's variables, as one list of named scalars."""

import dataclasses
import itertools
import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lacewing.errors import ModelError, did_you_mean
from lacewing.posterior.diagnostics import Diagnostics, diagnose_in_chunks
from lacewing.posterior.draws import Floats, Indices, Posterior, stem

LOG_DENSITY = "the log density"

_FEWEST_SEARCHED = 2_000  # elements of an array in which copies are worth looking for
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


class _Block(NamedTuple):
    variable: str
    draws: Floats  # (chain, draw, element)
    elements: Indices


class Quantities:
    """Scalars in the order of their variables, and row by row within each. Copies no draws."""

    def __init__(
        self, posterior: Posterior, variables: Iterable[str], with_log_density: bool = False
    ) -> None:
        self.chains, self.length = posterior.chains, posterior.draws
        self.names: list[str] = []
        self._blocks: list[_Block] = []
        sampled: list[bool] = []
        for variable in dict.fromkeys(variables):
            draws = posterior.variables[variable]
            defined = posterior.defined_elements(variable).ravel()
            flat = draws.reshape(self.chains, self.length, math.prod(draws.shape[2:]))
            self._blocks.append(_Block(variable, flat, np.flatnonzero(defined)))
            self.names += itertools.compress(_element_names(posterior, variable), defined)
            sampled += posterior.sampled_elements(variable).ravel()[defined].tolist()
        if with_log_density and "lp" in posterior.stats:
            flat = posterior.stats["lp"][:, :, np.newaxis]
            self._blocks.append(_Block(LOG_DENSITY, flat, np.arange(1)))
            self.names.append(LOG_DENSITY)
            sampled.append(False)
        self.sampled = np.array(sampled, bool)
        sizes = [len(block.elements) for block in self._blocks]
        self._block_of = np.repeat(np.arange(len(sizes)), sizes)
        self._starts = np.cumsum([0, *sizes])

    @classmethod
    def named(cls, posterior: Posterior, names: Sequence[str]) -> "Quantities":
        """Whole variables, or single elements of them."""
        variables = posterior.variables_behind(names)
        whole = cls(posterior, variables)
        if set(variables) <= set(names):
            return whole
        kept = {name: np.zeros(posterior.variables[name].shape[2:], bool) for name in variables}
        for row in whole.rows_of(names):
            block = whole._blocks[owner := whole._block_of[row]]
            kept[block.variable].flat[block.elements[row - whole._starts[owner]]] = True
        return cls(dataclasses.replace(posterior, defined=kept), variables)

    def __len__(self) -> int:
        return len(self.names)

    def variable_of(self, row: int) -> str:
        return self._blocks[int(self._block_of[row])].variable

    def rows_of(self, names: Iterable[str]) -> Indices:
        """Where some variables or elements are."""
        return places_of(names, self.names, map(self.variable_of, range(len(self))))

    def take(self, rows: Indices, every: int = 1) -> Floats:
        """A copy of some quantities' draws, as (quantity, chain, draw)."""
        taken = np.empty((len(rows), self.chains, len(range(0, self.length, every))))
        owners = self._block_of[rows]
        for owner in set(owners.tolist()):
            _, draws, elements = self._blocks[owner]
            wanted = owners == owner
            columns = elements[rows[wanted] - self._starts[owner]]
            taken[wanted] = np.moveaxis(draws[:, ::every, columns], 2, 0)
        return taken

    def diagnose(self) -> Diagnostics:
        originals = np.arange(len(self))
        for block, first in zip(self._blocks, self._starts, strict=False):
            if len(block.elements) >= _FEWEST_SEARCHED:
                originals[first : first + len(block.elements)] = first + _originals(block)
        rows, places = np.unique(originals, return_inverse=True)
        found = diagnose_in_chunks(
            lambda start, stop: self.take(rows[start:stop]), len(rows), self.chains * self.length
        ).select(places)
        # A constant is known exactly; of an unknown that never moved, nothing is known.
        for figure in (found.mcse, found.ess_bulk, found.ess_tail, found.r_hat):
            figure[found.constant & self.sampled] = np.nan
        return found

    def diagnose_chain(self, rows: Indices, chain: int) -> Diagnostics:
        """Diagnostics of some quantities within one chain."""

        def fetch(start: int, stop: int) -> Floats:
            series = [self.series(row)[chain] for row in rows[start:stop]]
            return np.stack(series)[:, np.newaxis]

        return diagnose_in_chunks(fetch, len(rows), self.length)

    def series(self, row: int) -> Floats:
        """A view of one quantity's draws, as (chain, draw)."""
        owner = int(self._block_of[row])
        _, draws, elements = self._blocks[owner]
        return draws[:, :, elements[row - self._starts[owner]]]


def _originals(block: _Block) -> Indices:
    """For each element, the first that has the same draws, as fitted values often do."""
    _, draws, elements = block
    some = draws[:, :: max(1, len(draws[0]) // 8)][..., elements].reshape(-1, len(elements))
    with np.errstate(all="ignore"):
        keys = np.einsum("de,d->e", some, np.sqrt(np.arange(2, len(some) + 2)))
    _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
    own = np.arange(len(elements))
    originals: Indices = firsts[kinds]
    for row in itertools.chain(*draws) if len(firsts) < len(elements) else ():
        values = row if len(row) == len(elements) else row[elements]
        if (differs := values.take(originals) != values).any():
            originals[differs] = own[differs]
    return originals


def places_of(names: Iterable[str], among: Sequence[str], owners: Iterable[str] = ()) -> Indices:
    """Where some whole variables (`theta`) or elements (`theta[2]`) are in a list of elements."""
    places: dict[str, list[int]] = {}
    for place, (name, owner) in enumerate(itertools.zip_longest(among, owners)):
        for key in {name, stem(name), owner or name}:
            places.setdefault(key, []).append(place)
    chosen: list[int] = []
    for name in names:
        if not (found := places.get(name) or places.get(name.strip().replace(", ", ","))):
            raise ModelError(None, f"The fit has no {name}.", did_you_mean(name, among[:2000]))
        chosen += found
    return np.array(list(dict.fromkeys(chosen)), np.intp)


def on_one_line(name: str) -> str:
    return _CONTROL_CHARACTERS.sub(" ", name)


def _element_names(posterior: Posterior, variable: str) -> Iterable[str]:
    if variable in posterior.titles:
        return posterior.titles[variable]
    shape = posterior.variables[variable].shape[2:]
    if not shape:
        return [variable]
    axes = [
        list(map(on_one_line, labels)) if labels else [str(i + 1) for i in range(length)]
        for labels, length in zip(posterior.axis_labels(variable), shape, strict=True)
    ]
    return (f"{variable}[{','.join(index)}]" for index in itertools.product(*axes))
