"""Writes a regression as a Stan program, with its data."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lacewing.analyses.formulas import INTERCEPT
from lacewing.analyses.priors import Prior
from lacewing.analyses.programs import Specification, render
from lacewing.analyses.regress.accuracy import Accuracy
from lacewing.analyses.regress.effects import Block, blocks_of
from lacewing.analyses.regress.exposure import exposure_model, slopes_if
from lacewing.analyses.regress.priors import Priors, level_and_unit, slope_names, slope_scales
from lacewing.analyses.regress.regression import Regression

_MOST_SEPARATE_PRIORS = 12


@dataclass
class Program:
    """`names` gives, for each monitored variable, what its elements are called in results."""

    data: dict[str, Any] = field(default_factory=dict)
    labels: dict[str, list[Sequence[str] | None]] = field(default_factory=dict)
    names: dict[str, list[str]] = field(default_factory=dict)
    groupings: dict[str, list[str]] = field(default_factory=dict)
    inits: dict[str, Any] = field(default_factory=dict)
    text: str = ""

    def monitor(self, variable: str, labels: Sequence[str] | None = None) -> None:
        self.names[variable] = [variable]
        if labels is not None:
            self.labels[variable] = [labels]
            self.names[variable] = [f"{variable}[{label}]" for label in labels]

    @property
    def specification(self) -> Specification:
        inits = [self.inits] if self.inits else None
        titles = self.names | self.groupings
        return Specification(self.text, self.data, list(self.names), self.labels, inits, titles)


def write_program(regression: Regression, priors: Priors, accuracy: Accuracy | None) -> Program:
    program, outcome, blocks = Program(), regression.outcome, blocks_of(regression.rows)
    program.data["N"] = len(regression.table)
    is_read_by_row = regression.has_hidden_outcome and outcome.trials is None
    columns = {"y": None if is_read_by_row else outcome.values, "trials": outcome.trials}
    columns["known"] = regression.rows.offset
    program.data |= {name: values for name, values in columns.items() if values is not None}
    family = regression.family
    law, arguments = family.law, family.arguments
    if family.name == "binomial" and outcome.trials is None:
        law, arguments = "bernoulli_logit", "{}"

    values = _fixed_part(program, regression, priors)
    extras = {name: priors.laws[name] for name in family.extras}
    for name in extras:
        program.monitor(name)
    if blocks:
        program.monitor("sd", [label for block in blocks for label in block.labels])
    if pairs := [label for block in blocks for label in block.pair_labels]:
        program.monitor("cor", pairs)
    if accuracy is not None:
        values |= _readings_part(program, regression, priors, accuracy)
    program.text = render(
        "regress/model.stan",
        **values,
        data=program.data,
        names=program.names,
        family=family,
        law=law,
        arguments=arguments,
        outcome=_comment(outcome.name),
        extras=extras,
        blocks=[_varying_part(program, regression, priors, block) for block in blocks],
        hidden=""
        if accuracy is None
        else "outcome"
        if regression.has_hidden_outcome
        else "exposure",
    )
    return program


def _comment(text: str) -> str:
    """Nothing that could end a comment or be read as a statement."""
    return re.sub(r"[^A-Za-z0-9_.:,|^()\[\]]+", "_", text)[:60]


def _real(value: float) -> str:
    return repr(float(value) + 0.0)


def _bounds(prior: Prior, factor: float = 1, shift: str = "") -> str:
    sides = zip(("lower", "upper"), prior.limits, strict=True)
    found = [f"{side}={_real(x * factor)}{shift}" for side, x in sides if math.isfinite(x)]
    return f"<{', '.join(found)}>" if found else ""


def _fixed_part(program: Program, regression: Regression, priors: Priors) -> dict[str, Any]:
    level, unit = level_and_unit(regression)
    names, spreads = slope_names(regression), regression.spreads
    shift = " + dot_product(centre, b)" if names else ""
    values: dict[str, Any] = {"shift": shift, "level": None, "slopes": [], "slope_range": ""}
    if regression.is_ordinal:
        levels = regression.outcome.levels
        program.data["C"] = len(levels)
        program.monitor("cutpoint", [f"{a}|{b}" for a, b in itertools.pairwise(levels)])
    elif regression.rows.fixed.has_intercept:
        program.monitor(INTERCEPT)
    for name in (INTERCEPT, "centred_intercept", "cutpoint", "centred_cutpoint"):
        if name in priors.laws:
            bounds = _bounds(priors[name], shift=shift if name == INTERCEPT else "")
            scaling = f"<offset={_real(level)}, multiplier={_real(unit)}>"
            values["level"] = (name, priors[name].stan, bounds or scaling)
    if not names:
        return values
    scale = unit / slope_scales(spreads)
    x = regression.rows.fixed.slopes.values
    program.data |= {"K": len(names), "X": x, "centre": spreads.centre, "scale": scale}
    program.monitor("b", names)
    program.names["b"] = names
    values["slopes"] = _vector_priors(program, "b", names, priors)
    limits = np.array([priors[name].limits for name in names])
    ends = [
        f"{side}=[{', '.join(_real(x) if math.isfinite(x) else end for x in column)}]'"
        for side, end, column in zip(
            ("lower", "upper"),
            ("negative_infinity()", "positive_infinity()"),
            limits.T,
            strict=True,
        )
        if np.isfinite(column).any()
    ]
    if ends:  # bounds take the place of the multiplier, which keeps starting values in scale
        margin = np.minimum(scale / 10, (limits[:, 1] - limits[:, 0]) / 4)
        program.inits["b"] = np.clip(0, limits[:, 0] + margin, limits[:, 1] - margin)
    return values | {"slope_range": f"<{', '.join(ends or ['multiplier=scale'])}>"}


def _vector_priors(program: Program, variable: str, names: list[str], priors: Priors) -> list[str]:
    if len(names) <= _MOST_SEPARATE_PRIORS:
        return [
            f"{variable}[{k}] ~ {priors[name].stan};  // {_comment(name)}"
            for k, name in enumerate(names, 1)
        ]
    alike: dict[str, list[int]] = {}
    for k, name in enumerate(names, 1):
        alike.setdefault(priors[name].stan if name in priors.stated else "", []).append(k)
    lines = []
    for law, positions in alike.items():
        part = "" if len(alike) == 1 else f"[{{{', '.join(map(str, positions))}}}]"
        if not law:
            program.data[f"{variable}_sd"] = [priors[name].arguments[-1] for name in names]
        lines.append(f"{variable}{part} ~ {law or f'normal(0, {variable}_sd{part})'};")
    return lines


def _varying_part(
    program: Program, regression: Regression, priors: Priors, block: Block
) -> dict[str, Any]:
    n, group = block.number, block.grouped.group
    to_user = block.to_user(priors.is_centred(block))
    program.data |= {f"J{n}": len(group.levels), f"group{n}": group.codes + 1}
    program.groupings[f"group{n}"] = [block.grouped.name]
    variable, taken = block.variable, {name for names in program.names.values() for name in names}
    if not block.is_plain:
        program.data |= {f"Z{n}": block.values(regression.rows) @ to_user, f"to_user{n}": to_user}
    names = [f"{label}[{level}]" for level in group.levels for label in block.labels]
    if taken & set(names):  # the grouping is a fixed factor too
        labels = [x if "|" in x else f"1|{x}" for x in block.labels]
        names = [f"{label}[{level}]" for level in group.levels for label in labels]
    program.names[variable] = names
    program.labels[variable] = [group.levels] if block.is_plain else [group.levels, block.names]
    parts = [
        {
            "suffix": f"{n}_{k}" if block.pairs else n,
            "bounds": _bounds(priors[name], 1 / factor),
            "factor": "" if factor == 1 else f"{factor:.15g} * ",
            "prior": priors[name].stan,
            "comment": _comment(name),
            "is_slope": block.names[k - 1] != INTERCEPT,
        }
        for k, (name, factor) in enumerate(zip(block.sd_names, np.diag(to_user), strict=True), 1)
    ]
    return {
        "n": n,
        "comment": _comment(block.grouped.name),
        "is_plain": block.is_plain,
        "parts": parts,
        "pairs": block.pairs,
        "lkj": priors.laws.get(block.cor_name),
    }


def _readings_part(
    program: Program, regression: Regression, priors: Priors, accuracy: Accuracy
) -> dict[str, Any]:
    readings, chances = accuracy.readings, accuracy.chances
    count = readings.values.shape[1]
    values: dict[str, Any] = {"exposure_priors": []}
    seen = np.column_stack([readings.values, accuracy.cells(), readings.truth])
    patterns, pattern = np.unique(seen, axis=0, return_inverse=True)
    if regression.outcome.trials is None or not regression.has_hidden_outcome:
        program.data |= {"P": len(patterns), "R": count, "pattern": pattern.ravel() + 1}
        program.data |= {"seen": patterns[:, :count], "truth": patterns[:, -1]}
        program.data["which"] = patterns[:, count:-1]
    else:
        program.data["stratum"] = readings.strata.codes + 1
    program.monitor("prevalence", readings.levels if readings.is_ordered else None)
    for kind in dict.fromkeys(each.kind for each in chances):
        program.monitor(kind, [each.label for each in chances if each.kind == kind])
    if exposure := exposure_model(regression):
        unexposed = slopes_if(regression, 0)
        program.data |= {"X": unexposed, "X_exposed": slopes_if(regression, 1)}
        program.data |= {"M": len(exposure.names), "W": exposure.values}
        program.data["W_scale"] = 1 / slope_scales(exposure.spreads)
        program.monitor("true_exposure", exposure.labels)
        values["exposure_priors"] = _vector_priors(program, "true_exposure", exposure.names, priors)
    lowers = _lower_bounds(accuracy)
    program.inits |= {f"right{k + 1}": chances[k].start for k in lowers}
    described = [
        {
            "name": f"right{k + 1}" if k in lowers else _real(each.belief.mean),
            "lower": lowers.get(k),
            "prior": f"beta({each.belief.a:.10g}, {each.belief.b:.10g})",
            "errors": ", ".join(map(_real, each.errors)),
            "comment": _comment(each.name),
        }
        for k, each in enumerate(chances)
    ]
    levels = len(readings.levels)
    shape = {"levels": levels, "tables": len(chances) // levels, "is_ordered": readings.is_ordered}
    return {**values, **shape, "chances": described}


def _lower_bounds(accuracy: Accuracy) -> dict[int, str]:
    """For each chance that is not fixed, what keeps the labels from being mirrored.

    Sensitivities and specificities must average over a half. Each is bounded below by what is
    still needed if all later ones are 1, which covers exactly that region.
    """
    readings, bounds = accuracy.readings, {}
    for stratum in range(len(readings.strata.levels)):
        own = {k: each for k, each in enumerate(accuracy.chances) if each.stratum == stratum}
        free = [k for k, each in own.items() if each.belief.fixed is None]
        needed = len(own) / 2 - sum(each.belief.fixed or 0 for each in own.values())
        for place, k in enumerate(free):
            rest = needed - (len(free) - 1 - place)
            earlier = "".join(f" - right{j + 1}" for j in free[:place])
            if accuracy.is_validated(stratum):
                bounds[k] = "0"
            elif readings.is_ordered:
                bounds[k] = f"1.0 / {len(readings.levels)}"
            else:
                bounds[k] = f"fmax(0, {rest:.12g}{earlier})" if rest > 0 else "0"
    return bounds
