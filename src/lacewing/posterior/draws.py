"""The draws of a run, and what produced them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lacewing.version import VERSION

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
AxisLabels = list[list[str] | None]


def stem(name: str) -> str:
    """`beta`, of `beta[2]`."""
    return name.partition("[")[0].strip()


@dataclass
class Provenance:
    """What it takes to repeat a run. `settings` and `record` must be expressible as JSON.

    `record` and `workings` are what the layer above needs to make a working fit again.
    """

    program: str = ""
    language: str = "bugs"
    dialect: str = ""
    data: dict[str, Floats] = field(default_factory=dict, repr=False)
    seed: int = 0
    settings: dict[str, Any] = field(default_factory=dict)
    version: str = VERSION
    record: dict[str, Any] = field(default_factory=dict, repr=False)
    workings: dict[str, Floats] = field(default_factory=dict, repr=False)


@dataclass(eq=False, repr=False)
class Posterior:
    """Draws on the user's scale.

    Attributes:
        variables: Each is (chain, draw, *shape).
        defined: The elements that exist; the rest are NaN. All do, where a name is absent.
        sampled: The elements that are continuous unknowns moved by a sampler, and so must vary.
            None are, where a name is absent.
        monitored: The variables to summarise, in order. The rest are held to a looser rule.
        labels: For each axis of a variable, the names of its levels or None.
        stats: The sampler's record under ArviZ's names, each (chain, draw). `diverging` counts
            the divergent transitions behind each draw.
        thin: The number of transitions behind each draw.
        titles: What a variable's elements are called, row by row, where not `variable[labels]`.
        known_converged: Whether these very draws were found to have converged before being stored.
    """

    variables: dict[str, Floats]
    defined: dict[str, Flags] = field(default_factory=dict)
    sampled: dict[str, Flags] = field(default_factory=dict)
    monitored: list[str] = field(default_factory=list)
    labels: dict[str, AxisLabels] = field(default_factory=dict)
    stats: dict[str, NDArray[Any]] = field(default_factory=dict)
    thin: int = 1
    provenance: Provenance = field(default_factory=Provenance)
    titles: dict[str, list[str]] = field(default_factory=dict)
    known_converged: bool = False

    @property
    def chains(self) -> int:
        return self._length(axis=0)

    @property
    def draws(self) -> int:
        """The number of draws in each chain."""
        return self._length(axis=1)

    @property
    def transitions(self) -> int:
        return self.chains * self.draws * self.thin

    @property
    def divergences(self) -> int:
        return int(np.sum(self.stats.get("diverging", 0)))

    @property
    def too_divergent(self) -> bool:
        """Whether more than one transition in 1,000 diverged."""
        return 1000 * self.divergences > self.transitions

    def defined_elements(self, name: str) -> Flags:
        return np.broadcast_to(self.defined.get(name, True), self.variables[name].shape[2:])

    def sampled_elements(self, name: str) -> Flags:
        return np.broadcast_to(self.sampled.get(name, False), self.variables[name].shape[2:])

    def axis_labels(self, name: str) -> AxisLabels:
        """One entry for each axis; labels that do not fit their axis are left out."""
        given = dict(enumerate(self.labels.get(name, [])))
        return [
            labels if (labels := given.get(axis)) and len(labels) == length else None
            for axis, length in enumerate(self.variables[name].shape[2:])
        ]

    def variables_behind(self, names: Iterable[str]) -> list[str]:
        """Those that hold what is named: variables, elements, or all elements of one stem."""
        owners: dict[str, list[str]] = {}
        for variable, titles in self.titles.items():
            for key in {variable, *titles, *map(stem, titles)}:
                owners.setdefault(key, []).append(variable)
        return list(dict.fromkeys(v for name in names for v in owners.get(name, [stem(name)])))

    def _length(self, axis: int) -> int:
        arrays = [*self.variables.values(), *self.stats.values()]
        return int(arrays[0].shape[axis]) if arrays else 0

    def __repr__(self) -> str:
        return f"<Posterior of {', '.join(self.variables)}: {self.chains} x {self.draws} draws>"
