"""Random effects of areas, as the macros of effects.stan write them into a program."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lacewing.analyses.areas.anchors import anchors_of
from lacewing.analyses.areas.graph import AreaGraph
from lacewing.analyses.priors import Prior, chosen_priors
from lacewing.errors import ModelError
from lacewing.ir.ops import Values

MODELS = ("bym2", "bym", "leroux", "lognormal", "icar")
PRIOR_SETS = ("normal", "pc", "geobugs")
NAMES = {
    "bym2": "BYM2",
    "bym": "BYM",
    "leroux": "Leroux",
    "lognormal": "lognormal",
    "icar": "intrinsic CAR",
}
COEFFICIENT = Prior("normal", (0, 1))
SD = Prior("normal", (0, 1), lower=0)

_FEWEST_FOR_ANCHORS = 1_000  # on a smaller map, the sampler's own metric finds the long waves
_FAINT_SIGNAL = 0.5  # an effect's variance over that of a typical area's raw estimate
_PC_SD = Prior("exponential", (-math.log(0.01),), lower=0)  # P(sd > 1) = 0.01
_VAGUE_PRECISION = Prior("gamma", (0.5, 0.0005), lower=0)
_VAGUE_COEFFICIENT = Prior("normal", (0, 300))


class MixingPrior(Prior):
    """BYM2's penalised-complexity prior on rho, with P(rho < 0.5) = 0.5 (Riebler et al. 2016).

    As in R-INLA it stops at a logit of 12, beyond which the model is an intrinsic CAR in all but
    name, and the tail too long for any sampler.
    """

    def __init__(self) -> None:
        super().__init__("beta", (1, 1), 0, 1 / (1 + math.exp(-12)))

    @property
    def stan(self) -> str:
        return "penalised_mixing(mode_variance, mode_count)"

    def __str__(self) -> str:
        return "penalised complexity, with P(rho < 0.5) = 0.5"


@dataclass(frozen=True)
class AreaEffect:
    """The vector `name` of a program, with parameters `sigma`, `rho` or `sigma_v` and the suffix.

    `information` is about the number of cases in a typical area. It changes only the sampler's
    coordinates: the field is non-centred where it is small, and centred where it is large.
    `rough_sd`, a guess at the effect's size, likewise changes only the coordinates.
    """

    name: str
    kind: str
    information: float
    suffix: str = ""
    rough_sd: float = 0.2

    @property
    def priors(self) -> dict[str, Prior]:
        own = {
            "bym2": {"rho": Prior("beta", (0.5, 0.5), 0, 1)},
            "leroux": {"rho": Prior("beta", (1, 1), 0, 1)},
            "bym": {"sigma_v": SD},
        }.get(self.kind, {})
        return {name + self.suffix: prior for name, prior in {"sigma": SD, **own}.items()}

    @property
    def field_sd(self) -> str:
        """Of its spatial part, as Stan's text."""
        return f"sigma{self.suffix}" + f" * sqrt(rho{self.suffix})" * (self.kind == "bym2")

    @property
    def noise_sd(self) -> str:
        """Of its unstructured part."""
        if self.kind == "bym":
            return f"sigma_v{self.suffix}"
        return f"sigma{self.suffix}" + f" * sqrt(1 - rho{self.suffix})" * (self.kind == "bym2")


def area_priors(
    defaults: Mapping[str, Prior], given: Mapping[str, str], prior_set: str = "normal"
) -> dict[str, Prior]:
    """The defaults of a set, and `--prior` over them. `tau` stands for 1 / sigma^2, and so on."""
    chosen = {}
    for name, prior in defaults.items():
        if name.startswith("sigma"):
            precision = name.replace("sigma", "tau", 1)
            if precision in given and name in given:
                raise ModelError("--prior", f"give a prior for {name} or {precision}, not both.")
            if precision in given or (prior_set == "geobugs" and name not in given):
                name, prior = precision, _VAGUE_PRECISION
            elif prior_set == "pc":
                prior = _PC_SD
        elif prior_set == "pc" and name not in given and prior.arguments == (0.5, 0.5):
            prior = MixingPrior()
        elif prior_set == "geobugs" and prior == COEFFICIENT:
            prior = _VAGUE_COEFFICIENT
        chosen[name] = prior
    return chosen_priors(chosen, given)


@dataclass(frozen=True)
class SpatialTerms:
    """What the macros take as `terms`: a program's area effects, on one map, and all its priors.

    `shapes` gives the length of each prior's parameter that is a vector, as Stan's text.
    `has_intrinsic` is for a program with intrinsic fields of its own, beside the effects.
    """

    graph: AreaGraph
    effects: Sequence[AreaEffect]
    priors: Mapping[str, Prior]
    shapes: Mapping[str, str]
    has_intrinsic: bool = False

    def __post_init__(self) -> None:
        if self.needs_edges and not len(self.graph.edges):
            raise ModelError(
                "--areas",
                "no two areas are neighbours, so there is nothing to smooth over.",
                "Boundaries must touch. Give a list of pairs with --neighbours, "
                "or use --model lognormal, which needs none.",
            )

    def _has(self, *kinds: str) -> bool:
        return any(effect.kind in kinds for effect in self.effects)

    @property
    def needs_scales(self) -> bool:
        return self.has_intrinsic or self._has("bym2", "icar")

    @property
    def needs_intrinsic(self) -> bool:
        return self.needs_scales or self._has("bym")

    @property
    def needs_components(self) -> bool:
        return self.needs_intrinsic and len(self.graph.components) > 1

    @property
    def needs_edges(self) -> bool:
        return self.needs_intrinsic or self._has("leroux")

    @property
    def needs_anchors(self) -> bool:
        """They cost time, which is repaid only where the data leave long waves loose."""
        return len(self.graph) >= _FEWEST_FOR_ANCHORS and any(
            effect.kind != "lognormal" and effect.information * effect.rough_sd**2 < _FAINT_SIGNAL
            for effect in self.effects
        )

    def coordinates(self, name: str) -> str:
        """The vector that has the density of an effect's field."""
        return name + ("_free" if self.needs_anchors else "_raw")

    @property
    def needs_eigenvalues(self) -> bool:
        return self._has("leroux")

    @property
    def needs_modes(self) -> bool:
        return any(isinstance(prior, MixingPrior) for prior in self.priors.values())

    @property
    def monitored(self) -> list[str]:
        """Every parameter that has a prior, and the sd beside each precision."""
        precisions = [name for name in self.priors if name.startswith("tau")]
        return [*self.priors, *(name.replace("tau", "sigma", 1) for name in precisions)]

    def step(self, effect: AreaEffect, field_sd: str) -> str:
        """The text of a factor that is 1, for non-centred, while the data say little of a field,
        and tends to 1 / sd, for centred, as they say more."""
        is_scaled = effect.kind in ("bym2", "icar")
        stiffness = self.graph.degrees.mean() * (self.graph.scales[0] if is_scaled else 1)
        # Unstructured noise hides the field. Its real sd would tie a well-known field to rho.
        noise = 0.1 * effect.rough_sd**2 * (effect.kind in ("bym", "bym2"))
        information = effect.information / (1 + effect.information * noise)
        return f"inv_sqrt(1 + {0.7 * information / max(stiffness, 1):.2g} * square({field_sd}))"

    @cached_property
    def data(self) -> dict[str, Any]:
        graph = self.graph
        data: dict[str, Any] = {"N": len(graph)}
        linked = [piece for piece in graph.components if len(piece) > 1]
        if self.needs_edges:
            first, second = graph.edges.T
            data |= {"M": len(first), "node1": first + 1, "node2": second + 1}
        if self.needs_scales:
            data["edge_scale"] = graph.scales[graph.component_of[first]]
        if self.needs_components:
            sizes = np.array([len(piece) for piece in linked])
            data |= {
                "C": len(linked),
                "component": np.minimum(graph.component_of, len(linked)) + 1,
                "component_size": sizes,
                "member": np.concatenate(graph.components) + 1,
            }
        if self.needs_anchors:
            anchors, weights = anchors_of(graph)
            data |= {"anchor": anchors + 1, "pull": weights}
        if self.needs_eigenvalues:
            spectra = [*graph.spectra, (np.zeros(1), np.array([len(graph.components) - 1.0]))]
            data |= _joined("L", "eigenvalue", "multiplicity", spectra)
        if self.needs_modes:
            scaled = zip(graph.scales, graph.spectra, strict=False)  # islands add nothing
            modes = [(1 / (scale * values), counts) for scale, (values, counts) in scaled]
            modes.append((np.zeros(1), np.array([float(len(linked))])))
            data |= _joined("G", "mode_variance", "mode_count", modes)
        return data


def _joined(
    size: str, values: str, counts: str, parts: list[tuple[Values, Values]]
) -> dict[str, Any]:
    first, second = map(np.concatenate, zip(*parts, strict=True))
    return {size: len(first), values: first, counts: second}
