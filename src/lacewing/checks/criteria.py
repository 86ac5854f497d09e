"""WAIC and DIC, and the form that every estimate of predictive accuracy takes."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np

from lacewing.checks.observed import Observations
from lacewing.checks.pointwise import COUNTS, Pointwise, cautions_of, pointwise
from lacewing.checks.replay import kernel_of
from lacewing.checks.smoothing import by_blocks
from lacewing.errors import ModelError
from lacewing.ir.ops import Values
from lacewing.ir.plates import written_by
from lacewing.model import Fit
from lacewing.model.fit import HasFit, fit_of

if TYPE_CHECKING:
    import pandas as pd

Penalty = Literal["pV", "pD"]
PENALTIES = {
    "pV": "half the variance of the deviance",
    "pD": "the mean deviance less the deviance at the posterior means",
}
_LARGEST_VARIANCE = 0.4  # beyond which WAIC is unreliable (Vehtari, Gelman and Gabry 2017)


def standard_error(terms: Values, counts: Values | None = None) -> float:
    """Of a sum, over other data sets of this size. Each term may stand for several."""
    size = len(terms) if counts is None else float(counts.sum())
    if size <= 1:
        return math.nan
    with np.errstate(all="ignore"):
        squares = (terms - np.average(terms, weights=counts)) ** 2
        return size * math.sqrt(np.average(squares, weights=counts) / (size - 1))


@dataclass(eq=False)
class Criterion:
    """An estimate of the expected log predictive density of new data. Higher is better."""

    name: str
    observations: Observations
    columns: dict[str, Values]  # for each observation: elpd and p, then the method's own
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)  # reasons not to trust it

    def _total(self, column: str) -> float:
        counts = self.observations.counts
        return float((self.columns[column] * (1 if counts is None else counts)).sum())

    @property
    def elpd(self) -> float:
        return self._total("elpd")

    @property
    def se(self) -> float:
        return standard_error(self.columns["elpd"], self.observations.counts)

    @property
    def p(self) -> float:
        """The effective number of parameters."""
        return self._total("p")

    @property
    def deviance(self) -> float:
        """On the deviance scale, where lower is better and the standard error is twice `se`."""
        return -2 * self.elpd

    @property
    def trusted(self) -> bool:
        return not self.cautions

    @property
    def pointwise(self) -> pd.DataFrame:
        import pandas as pd

        seen = {"name": self.observations.names, "observed": self.observations.values}
        counts = {} if self.observations.counts is None else {"count": self.observations.counts}
        return pd.DataFrame(seen | counts | self.columns)

    def __repr__(self) -> str:
        figures = (
            f"{self.name}: elpd {self.elpd:.2f} (SE {self.se:.2f}), p {self.p:.2f}; "
            f"on the deviance scale {self.deviance:.2f} (SE {2 * self.se:.2f})"
        )
        return "\n".join([figures, *self.cautions, *self.notes])


def notes_on(found: Pointwise) -> list[str]:
    """What a reader must know of the terms that were scored."""
    if not found.is_derived:
        repeated = "" if found.observations.counts is None else f", each counted {COUNTS} times"
        return [f"The terms are the program's own log_lik{repeated}."]
    return [
        f"The dummy observations on line {line} are scored as written"
        + (f", so each term includes the constant -{constant:g}." if constant else ".")
        for line, constant in dict.fromkeys(
            (draw.span.line, trick.constant)
            for draw, trick in found.terms.tricks.items()
            if draw.span
        )
    ]


def waic_terms(block: Values) -> Values:
    """The log mean likelihood, and the variance of the log likelihood."""
    rows = block.reshape(len(block), -1)
    top = rows.max(axis=1)
    return np.array([np.log(np.exp(rows - top[:, None]).mean(axis=1)) + top, variances_of(block)])


def variances_of(block: Values) -> Values:
    deviations = (block - block.mean(axis=(1, 2), keepdims=True)).reshape(len(block), -1)
    return np.asarray(np.einsum("ij,ij->i", deviations, deviations) / (block[0].size - 1))


def moments_of(found: Pointwise) -> Values:
    if found.moments is None:
        found.moments = np.hstack([by_blocks(waic_terms, values) for _, values in found.chunks()])
    return found.moments


def waic(fit: Fit | HasFit) -> Criterion:
    """The widely applicable information criterion (Watanabe 2010). `.deviance` is WAIC itself."""
    found = pointwise(fit := fit_of(fit))
    fitted, variances = moments_of(found)
    columns = {"elpd": fitted - variances, "p": variances.copy()}
    result = Criterion("WAIC", found.observations, columns, notes_on(found), cautions_of(fit))
    if wide := int((~(variances <= _LARGEST_VARIANCE)).sum()):
        result.notes.append(
            f"For {wide:,} of {len(variances):,} observations the log likelihood has a variance "
            f"over {_LARGEST_VARIANCE}, where WAIC flatters a model. Prefer LOO."
        )
    return result


@dataclass(frozen=True)
class Dic:
    """The mean deviance plus a penalty. Lower is better."""

    penalty_name: Penalty
    mean_deviance: float
    penalties: dict[str, float]  # pV, and pD where it exists
    notes: list[str]
    cautions: list[str]

    @property
    def penalty(self) -> float:
        return self.penalties[self.penalty_name]

    @property
    def deviance(self) -> float:
        """DIC itself."""
        return self.mean_deviance + self.penalty

    def __repr__(self) -> str:
        figures = (
            f"DIC: {self.deviance:.2f}, the mean deviance {self.mean_deviance:.2f} plus "
            f"{self.penalty_name} {self.penalty:.2f} ({PENALTIES[self.penalty_name]})"
        )
        return "\n".join([figures, *self.cautions, *self.notes])


def dic(fit: Fit | HasFit, penalty: Penalty = "pV") -> Dic:
    """The deviance information criterion.

    Args:
        penalty: "pV", as R2jags has it, is the same however the model is written. "pD", as WinBUGS
            has it, puts in the posterior mean of each unknown, so it needs continuous ones.
    """
    if penalty not in PENALTIES:
        raise ModelError("penalty", f'it must be "pV" or "pD", not {penalty!r}.')
    found = pointwise(fit := fit_of(fit))
    graph = found.graph
    kernel = kernel_of(graph, found.total_steps, 1)
    parts, sums = [], np.zeros(len(kernel.elements))
    for first, inputs in found.replay.stretches(kernel.elements):
        parts.append(-2 * kernel(inputs, first=first).ravel())
        sums += inputs.sum(axis=(0, 1))
    deviances = np.concatenate(parts)
    mean, penalties = float(deviances.mean()), {"pV": float(deviances.var(ddof=1)) / 2}
    discrete = [p for p in found.terms.priors if p.distribution.discrete]
    notes = notes_on(found)
    if written_by(discrete, graph.memory.size)[kernel.elements].any():
        notes.append(
            "WAIC and DIC are conditional on discrete unknowns, as the program is written, which "
            "makes DIC's penalty erratic. Prefer LOO."
        )
    else:
        at_means = -2 * kernel(sums[None, None] / len(deviances)).item()
        penalties |= {"pD": mean - at_means} if math.isfinite(at_means) else {}
    if penalty not in penalties:
        problem = "The deviance has no value at the posterior means, as with discrete unknowns."
        raise ModelError(None, problem, 'Use the penalty "pV".')
    return Dic(penalty, mean, penalties, notes, cautions_of(fit))
