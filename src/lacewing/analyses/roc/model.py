"""The program for a study of continuous tests, with its data and starting values."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lacewing.analyses.beta_statements import Belief
from lacewing.analyses.priors import Prior, parse_prior
from lacewing.analyses.programs import Specification, render
from lacewing.analyses.roc.identification import is_anchored
from lacewing.analyses.roc.people import People, mid_ranks
from lacewing.analyses.roc.scales import Scale, bin_starts, scale_of
from lacewing.posterior.draws import Floats, Indices

_NODES, _CURVE_POINTS = 15, 128
_KNOWN_PRIOR_PEOPLE = 0.5  # the weight of the Dirichlet prior in a class, over all of its bins
_LATENT_CONCENTRATION = 0.25  # in each bin; smaller ones leave spikes that no sampler crosses
_STARTING_PREVALENCES = (0.3, 0.5, 0.15, 0.7)


def default_priors(people: People, transform: str) -> dict[str, Prior]:
    """On the standardised marker. Verified people can show that a marker is no use, or reversed."""
    priors = {
        "healthy_mean": parse_prior("normal(0, 2)"),
        "shift": parse_prior("normal(0, 3)", lower=-np.inf if is_anchored(people) else 0),
        "sigma": parse_prior("lognormal(0, 1)", lower=0),
    }
    return priors | ({"power": parse_prior("normal(0, 1)")} if transform == "box-cox" else {})


@dataclass(frozen=True)
class Study:
    """`beliefs` are by the program's names: prevalence, sensitivity_1 and so on."""

    people: People
    beliefs: Mapping[str, Belief]
    priors: Mapping[str, Prior]
    is_parametric: bool
    transform: str
    is_correlated: bool
    is_panel: bool

    @property
    def names(self) -> list[str]:
        return [marker.name for marker in self.people.markers]

    @property
    def pairs(self) -> list[str]:
        return [" - ".join(pair) for pair in itertools.combinations(self.names, 2)]

    @property
    def has_correlations(self) -> bool:
        """Verified people identify them at no cost in assumptions, and comparisons need them."""
        is_free = is_anchored(self.people) and len(self.names) > 1
        return self.is_parametric and (self.is_correlated or is_free)

    @cached_property
    def scales(self) -> list[Scale]:
        return [scale_of(self.people, m, self.transform != "none") for m in self.people.markers]

    @cached_property
    def starts(self) -> list[Floats]:
        return [bin_starts(self.people, marker) for marker in self.people.markers]

    @cached_property
    def columns(self) -> dict[str, Any]:
        """The program's data that have a row for each person."""
        people, markers = self.people, self.people.markers
        found = {"status": np.nan_to_num(people.status + 1)}
        if people.tests:
            found["result"] = np.nan_to_num(2 * people.results - 1)
        is_present = ~np.isnan(np.column_stack([marker.values for marker in markers]))
        if not self.is_parametric:
            pairs = zip(self.starts, markers, strict=True)
            bins = [np.searchsorted(starts, each.ordinal, "right") + 1 for starts, each in pairs]
            return found | {"bin": np.column_stack(bins) * is_present}
        centred = [scale.centred(m.values) for scale, m in zip(self.scales, markers, strict=True)]
        sides = np.column_stack([marker.side * marker.sign for marker in markers])
        kinds = np.select([~is_present, sides < 0, sides > 0], [0, 2, 3], 1)
        return found | {"centred": np.nan_to_num(np.column_stack(centred)), "kind": kinds}

    @cached_property
    def groups(self) -> tuple[Indices, Indices]:
        """One person from each group with the same data, and each person's group."""
        keys = list(self.columns.values())
        if self.has_correlations:  # each imputed value is a person's own
            keys.append((self.columns["kind"] != 1).any(axis=1) * np.arange(1, len(keys[0]) + 1))
        _, first, group = np.unique(np.column_stack(keys), True, True, axis=0)
        return first, group.ravel()

    def specification(self, chains: int) -> Specification:
        people, (first, group) = self.people, self.groups
        data = {name: values[first] for name, values in self.columns.items()}
        data["people"] = np.bincount(group)
        is_normal = self.is_parametric and not (self.is_correlated and people.tests)
        if is_normal and self.transform != "box-cox":
            data = _with_stand_ins(data)
        data |= {"N": len(data["people"]), "M": len(self.names)}
        data |= {"J": len(people.tests)} if people.tests else {}
        data |= self._normal_data(data["kind"]) if self.is_parametric else self._bin_data()
        program = render(
            f"roc/{'' if self.is_parametric else 'non'}parametric.stan",
            markers=len(self.names),
            tests=len(people.tests),
            beliefs=self.beliefs,
            priors=self.priors,
            transform=self.transform,
            correlated=self.has_correlations,
            tests_join=self.is_correlated,
            unseen="U" in data,
            is_known=people.is_known,
            is_anchored=is_anchored(people),
            is_panel=self.is_panel,
        )
        guesses = itertools.islice(itertools.cycle(_STARTING_PREVALENCES), min(chains, 8))
        inits = [self._start(prevalence) for prevalence in guesses]
        return Specification(program, data, self._monitored(), self._labels(), inits)

    def _normal_data(self, kinds: Floats) -> dict[str, Any]:
        data: dict[str, Any] = {
            "slope": [scale.slope for scale in self.scales],
            "least_sd": [scale.least_sd for scale in self.scales],
        }
        if self.has_correlations and (is_unseen := kinds != 1).any():
            numbers = is_unseen.cumsum().reshape(kinds.shape) * is_unseen
            data |= {"U": numbers.max(), "unseen": numbers}
        if self.is_correlated and len(self.people.tests) > 1:
            nodes, weights = np.polynomial.hermite_e.hermegauss(_NODES)
            data |= {"Q": _NODES, "node": nodes, "node_weight": weights / weights.sum()}
        return data

    def _bin_data(self) -> dict[str, Any]:
        bins = np.array([len(starts) + 1 for starts in self.starts])
        latent = np.full(len(bins), _LATENT_CONCENTRATION)
        prior = _KNOWN_PRIOR_PEOPLE / bins if self.people.is_known else latent
        steps = max(2, _CURVE_POINTS // bins.max())
        step = np.sin(np.linspace(0, np.pi / 2, steps + 1)[1:]) ** 2  # closer where curves bend
        data = {"bins": bins, "concentration": prior, "S": steps, "step": step}
        for m, (starts, marker) in enumerate(zip(self.starts, self.people.markers, strict=True), 1):
            distinct = np.unique(marker.ordinal[~np.isnan(marker.values)])
            held = np.bincount(
                np.searchsorted(starts, distinct, "right"), minlength=len(starts) + 1
            )
            data[f"is_tied_{m}"] = 1.0 * (held <= 1)
        return data

    def _monitored(self) -> list[str]:
        several = len(self.names) > 1
        wanted = {
            "prevalence": not (self.is_panel and self.people.is_known),
            "auc": True,
            "auc_difference": several,
            "auc_combined": several and self.is_parametric,
            "sensitivity": bool(self.people.tests),
            "specificity": bool(self.people.tests),
            **dict.fromkeys(self.priors, self.is_parametric),
            "correlation": several and self.has_correlations,
        }
        return [name for name, is_wanted in wanted.items() if is_wanted]

    def _labels(self) -> dict[str, list[list[str]]]:
        names, classes = self.names, ["healthy", "diseased"]
        labels = {
            **{name: [names] for name in ("auc", *self.priors)},
            **{name: [self.people.tests] for name in ("sensitivity", "specificity")},
            "auc_difference": [self.pairs],
            "sigma": [classes, names],
            "correlation": [classes, names, names],
        }
        return {name: labels[name] for name in self._monitored() if name in labels}

    def _start(self, prevalence: float) -> dict[str, Any]:
        """From a split of the combined ranks: never mirrored, but differing by chain."""
        people = self.people
        guess = mid_ranks(np.nansum(people.scores, axis=1)) > 1 - prevalence
        diseased = np.where(np.isnan(people.status), 0.02 + 0.96 * guess, people.status)
        weights = np.array([1 - diseased, diseased]) + 1e-6
        start: dict[str, Any] = {"prevalence": (diseased.sum() + 1) / (len(diseased) + 2)}
        for j, results in enumerate(people.results.T, start=1):
            rates = (weights @ (results == 1) + 1) / (weights @ ~np.isnan(results) + 2)
            start |= {f"specificity_{j}": 1 - rates[0], f"sensitivity_{j}": rates[1]}
        start = {name: value for name, value in start.items() if self.beliefs[name].fixed is None}
        if self.is_parametric:
            return start | self._normal_start(weights)
        for m, bins in enumerate([] if people.is_known else self.columns["bin"].T):
            size = len(self.starts[m]) + 2
            counts = np.array([np.bincount(bins, each, size)[1:] + 1 for each in weights])
            start[f"share_{m + 1}"] = counts / counts.sum(axis=1, keepdims=True)
        return start

    def _normal_start(self, weights: Floats) -> dict[str, Any]:
        values = self.columns["centred"] * [scale.slope for scale in self.scales]
        sizes = weights @ (self.columns["kind"] > 0)
        means = weights @ values / sizes
        sds = np.sqrt(np.maximum(weights @ values**2 / sizes - means**2, 0))
        start = {
            "healthy_mean": means[0],
            "shift": np.maximum(means[1] - means[0], 0.05),
            "sigma": sds + [scale.least_sd + 0.02 for scale in self.scales],
        }
        if self.has_correlations:
            size = len(self.names) + (self.is_correlated and bool(self.people.tests))
            start["L"] = np.array([np.eye(size)] * 2)
        return start | ({"power": np.full(len(self.names), 0.01)} if "power" in self.priors else {})


def _with_stand_ins(rows: dict[str, Any]) -> dict[str, Any]:
    """Normal markers inform the fit only through their means and covariances.

    So verified people with the same binary results pass their weight to two new rows for each
    marker, which have those moments. Their own rows remain, for their probabilities.
    """
    people, markers = rows["people"].astype(float), rows["centred"].shape[1]
    complete = np.flatnonzero((rows["status"] > 0) & (rows["kind"] == 1).all(axis=1))
    keys = np.column_stack([rows[name] for name in ("status", "result") if name in rows])
    _, kinds, sizes = np.unique(keys[complete], return_inverse=True, return_counts=True, axis=0)
    parts = [rows | {"people": people}]
    for kind in np.flatnonzero(sizes > 4 * markers):
        own = complete[kinds.ravel() == kind]
        values, weights = rows["centred"][own], people[own]
        covariance = np.cov(values.T, aweights=weights, ddof=0).reshape(markers, markers)
        sds = np.sqrt(covariance.diagonal()) + 1e-100  # markers may differ vastly in scale
        variances, axes = np.linalg.eigh(covariance / sds / sds[:, None])
        steps = (axes * np.sqrt(markers * np.maximum(variances, 0))).T * sds
        part = {name: column[own[: 2 * markers]] for name, column in rows.items()}
        part["centred"] = np.average(values, axis=0, weights=weights) + np.vstack([steps, -steps])
        parts.append(part | {"people": np.full(2 * markers, weights.sum() / (2 * markers))})
        people[own] = 0
    return {name: np.concatenate([part[name] for part in parts]) for name in rows}
