"""How the posterior moves as the prior or the likelihood is raised to a power.

After Kallioinen, Paananen, Bürkner and Vehtari (2024). Their measure is a derivative at power 1,
which is a covariance with the log density, so no refit and no importance weights are needed.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lacewing.checks.log_densities import log_densities
from lacewing.checks.pointwise import cautions_of
from lacewing.checks.prior_roles import is_located
from lacewing.errors import Span, listed
from lacewing.ir.ops import Values
from lacewing.model import Fit
from lacewing.model.fit import HasFit, fit_of
from lacewing.posterior import diagnose
from lacewing.posterior.quantities import Quantities

if TYPE_CHECKING:
    import pandas as pd

THRESHOLD = 0.05
BOTH, PRIOR_ALONE, PULLED = "prior and data", "prior alone", "pulled by effects"
_NOISE = 0.5  # about 3.5 errors of the measure, for each sd of a log density over the root of ESS
_NOTABLE_CORRELATION, _NOTABLE_SLOPE = 0.3, 0.35  # the slope that gives a sensitivity of 0.05
_CHUNK, _MOST_NAMED = 1 << 18, 5


@dataclass(frozen=True, repr=False)
class PowerScaling:
    """`table` has a row for each quantity.

    Its `prior` and `likelihood` are sensitivities, notable from 0.05. `shift` is how far the mean
    moves, in sds, each time the prior's power doubles. `diagnosis` is empty if all is well, and
    `line` is that of the statement behind it.
    """

    table: pd.DataFrame
    findings: list[str]

    def explain(self) -> str:
        return "\n".join(self.findings)

    def __repr__(self) -> str:
        table = self.table.to_string(index=False, max_rows=40, float_format="{:.3f}".format)
        return f"{table}\n{self.explain()}"


def power_scaling(fit: Fit | HasFit, names: Sequence[str] | None = None) -> PowerScaling:
    """The sensitivity of some variables, by default those that are monitored."""
    import pandas as pd

    fit = fit_of(fit)
    found, quantities = log_densities(fit), fit.quantities(names)
    statements, roles = found.statements, found.roles
    beliefs = [each for each in statements if each.is_belief]
    prior = sum((each.log_density for each in beliefs), np.zeros(found.likelihood.shape))
    totals = np.stack([prior, found.likelihood, *[s.log_density for s in statements]], axis=-1)
    spread = diagnose(totals)
    centred = (totals - spread.mean).reshape(-1, totals.shape[-1])
    sensitivity, slopes = _derivatives(quantities, centred)
    noise = spread.sd / np.sqrt(spread.ess_bulk)
    on_prior = sensitivity[:, 0] >= np.fmax(THRESHOLD, _NOISE * noise[0])
    on_data = sensitivity[:, 1] >= THRESHOLD

    diagnosis = np.where(on_prior, np.where(on_data, BOTH, PRIOR_ALONE), "").astype(object)
    spans, by_statement = [each.span for each in statements], slopes[:, 2:]
    cause = np.where([each.is_belief for each in statements], abs(by_statement), -1)
    behind = cause.argmax(axis=1) if beliefs else np.zeros(len(quantities), int)
    coefficients = roles.subjects([d for s in beliefs for d in s.rows if is_located(d)])
    effects = [k for k, s in enumerate(statements) if not s.is_belief and spread.sd[2 + k] > 0]
    for k in effects:
        rows = statements[k].rows
        if any(draw.distribution.discrete for draw in rows):
            continue
        others = coefficients & ~roles.governors(rows) & ~roles.subjects(rows)
        free = {name for name, v in roles.graph.variables.items() if others[v.elements].any()}
        least = max(_NOTABLE_CORRELATION * spread.sd[2 + k], 3.5 * noise[2 + k], _NOTABLE_SLOPE)
        pulled = abs(by_statement[:, k]) > least
        for row in np.flatnonzero(pulled & ~on_prior):
            if quantities.variable_of(int(row)) in free:
                diagnosis[row], behind[row] = PULLED, k
    table = pd.DataFrame(
        {
            "name": quantities.names,
            "prior": sensitivity[:, 0],
            "likelihood": sensitivity[:, 1],
            "shift": math.log(2) * slopes[:, 0],
            "diagnosis": diagnosis,
            "line": pd.array(
                [spans[k].line if d else None for k, d in zip(behind, diagnosis, strict=True)],
                "Int64",
            ),
        },
        index=quantities.names,
    )
    findings = [
        _finding(kind, span, table[(diagnosis == kind) & (behind == k)])
        for kind in (BOTH, PRIOR_ALONE, PULLED)
        for k, span in enumerate(spans)
        if ((diagnosis == kind) & (behind == k)).any()
    ] or ["No quantity is sensitive to a change in the strength of the priors."]
    if not beliefs or any(np.ptp(each.log_density) < 1e-9 for each in beliefs):
        findings.append(
            "A power leaves a flat or uniform prior as it is, so its limits are untested."
        )
    if lines := list(dict.fromkeys(f"line {spans[k].line}" for k in effects)):
        findings.append(f"Taken for distributions of effects, and not scaled: {listed(lines, 8)}.")
    return PowerScaling(table, [*cautions_of(fit), *findings])


def _derivatives(quantities: Quantities, centred: Values) -> tuple[Values, Values]:
    """For each quantity, its sensitivity to the first two log densities, and its slope on all.

    The sensitivity is the slope of the cumulative Jensen-Shannon distance in the power's log2.
    """
    draws = len(centred)
    below = np.arange(1, draws) / draws
    sensitivity = np.zeros((len(quantities), 2))
    slopes = np.zeros((len(quantities), centred.shape[1]))
    width = max(1, _CHUNK // draws)
    for start in range(0, len(quantities), width):
        rows = np.arange(start, min(start + width, len(quantities)))
        values = quantities.take(rows).reshape(len(rows), draws)
        order = np.argsort(values, axis=1)
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            gaps = np.diff(np.take_along_axis(values, order, axis=1), axis=1)
            slopes[rows] = values @ centred / (draws * values.std(axis=1, keepdims=True))
            for k in range(2):
                moved = gaps * (np.cumsum(centred[:, k][order], axis=1)[:, :-1] / draws) ** 2
                sides = [moved @ (1 / mass) / (gaps @ mass) for mass in (below, below[::-1])]
                sensitivity[rows, k] = np.sqrt(math.log(2) / 8 * np.maximum(*sides))
        slopes[rows[~gaps.any(axis=1)]] = 0
    return np.nan_to_num(sensitivity), np.nan_to_num(slopes)


def _finding(kind: str, statement: Span, rows: pd.DataFrame) -> str:
    names = listed(list(rows.sort_values("prior", ascending=False)["name"]), _MOST_NAMED)
    prior = f"{statement.text.rstrip(';')} (line {statement.line})"
    if kind == BOTH:
        return (
            f"The prior {prior} and the data both bear on {names}. Unless it is meant to "
            "be informative, it conflicts with the data."
        )
    if kind == PRIOR_ALONE:
        return f"The prior {prior} has more say in {names} than the data do."
    return (
        f"The distribution {prior} pulls on {names}: the more tightly it holds its "
        "effects, the more that moves. Check their centre, and that there is an intercept."
    )
