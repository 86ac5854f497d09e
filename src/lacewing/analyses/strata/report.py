"""The tables, findings and figures of a stratified study."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lacewing.analyses.beta_statements import FLAT
from lacewing.analyses.estimates import condensed, in_words, interval_columns, pooled
from lacewing.analyses.prevalence.design import Design
from lacewing.analyses.priors import Prior
from lacewing.analyses.strata.spread import (
    MEASURES,
    MOST_DRAWN,
    accuracy_columns,
    accuracy_forest,
    pooled_and_new,
)
from lacewing.model import Fit
from lacewing.posterior.draws import Floats
from lacewing.report.document import Block, Grid, Plot, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def tables(design: Design, fit: Fit, expected: Floats | None) -> dict[str, pd.DataFrame]:
    patterns, tests = design.patterns, design.tests
    overall = pooled_and_new(fit, "stratum")
    overall.insert(0, "test", tests * 2)
    cases = {"stratum": patterns.populations, "people": patterns.sizes.astype(np.int64)}
    for name in ("prevalence", "true_cases"):
        cases |= interval_columns(pooled(fit[name]), name)
    if expected is not None:
        cases["expected"] = expected
        for name in ("sir", "underlying_sir"):
            cases |= interval_columns(pooled(fit[name]), name)
    accuracy = {
        "stratum": np.repeat(patterns.populations, len(tests)),
        "test": tests * len(patterns.populations),
        "positives": patterns.tally(1).ravel().astype(np.int64),
        **accuracy_columns(fit, "stratum_"),
    }
    return {"pooled": overall, "strata": pd.DataFrame(cases), "accuracy": pd.DataFrame(accuracy)}


def findings(design: Design, fit: Fit) -> list[str]:
    found = [
        f"{test} has a pooled sensitivity of {in_words(fit['sensitivity'][..., j])} and "
        f"specificity of {in_words(fit['specificity'][..., j])}."
        for j, test in enumerate(design.tests)
    ]
    ratio = f", which is {in_words(fit['total_sir'])} times those expected" if "sir" in fit else ""
    total = in_words(fit["total_true_cases"])
    return [*found, f"Over all strata there are {total} true cases{ratio}."]


def sections(
    design: Design, fit: Fit, made: Mapping[str, pd.DataFrame], priors: Mapping[str, Prior]
) -> list[Section]:
    names = design.patterns.populations
    caption = "Medians and 95% intervals. Pooled accuracy is that of a typical stratum."
    accuracy: list[Block] = [Grid(condensed(made["pooled"]), caption)]
    accuracy += [accuracy_forest(fit, "stratum", names, *each) for each in enumerate(design.tests)]
    cases: list[Block] = [Grid(condensed(made["strata"]))]
    if "sir" in fit:
        meaning = (
            "The SIR (thick) is true cases over expected, uncertain only through the tests' "
            "errors. The underlying SIR (thin) also allows for chance in the number of cases."
        )
        cases.append(Plot(partial(_draw_ratios, made["strata"][:MOST_DRAWN]), meaning))
    stated = {name: str(prior) for name, prior in priors.items()}
    for measure, beliefs in zip(MEASURES, (design.sensitivity, design.specificity), strict=True):
        pairs = zip(design.tests, beliefs, strict=True)
        stated |= {f"{measure}[{test}]": each.sentence for test, each in pairs if not each.is_flat}
    shares = zip(names, design.prevalence, strict=True)
    stated |= {f"prevalence[{name}]": each.sentence for name, each in shares if each != FLAT}
    return [
        Section("Accuracy", accuracy),
        Section("True cases", cases),
        Section(
            "Priors", [Grid(pd.DataFrame({"quantity": [*stated], "prior": [*stated.values()]}))]
        ),
    ]


def _draw_ratios(strata: pd.DataFrame) -> Figure:
    from lacewing.report.figures import figure, forest, forest_height

    made, axes = figure(height=forest_height(len(strata)))
    outer = strata["underlying_sir_q2.5"], strata["underlying_sir_q97.5"]
    inner = strata["sir_q2.5"], strata["sir_q97.5"]
    forest(axes, list(strata["stratum"]), strata["sir"], *outer, inner=inner, reference=1)
    axes.set_xlabel("Standardised incidence ratio")
    return made
