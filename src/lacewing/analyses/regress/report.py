"""The body of a regression's report."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from lacewing.analyses.formulas.variables import Factor, Variables
from lacewing.analyses.regress.accuracy import Accuracy
from lacewing.analyses.regress.effects import blocks_of
from lacewing.analyses.regress.estimates import QUANTILES, Estimates
from lacewing.analyses.regress.predictive import Replicates
from lacewing.analyses.regress.priors import Priors
from lacewing.analyses.regress.regression import Regression
from lacewing.data.cells import Numbers
from lacewing.report.document import Block, Grid, Plot, Section

_MOST_PANELS = 8
_MOST_NAMED_ROWS = 40
_MOST_GROUP_PLOTS = 6


def sections(
    regression: Regression,
    priors: Priors,
    accuracy: Accuracy | None,
    estimates: Estimates,
    naive: Estimates | None,
    tables: Mapping[str, pd.DataFrame],
    replicates: Replicates | None,
) -> list[Section]:
    parts = {
        "Estimates": _estimates(regression, estimates, naive, tables),
        "Adjusted prevalence": _table(
            tables, "prevalence", "The share read so, and the true share, among each group's rows."
        ),
        "Groups": _groups(regression, estimates),
        "Predictions": _table(tables, "predictions", "Means and 95% intervals for the new rows."),
        "The data": _data(regression),
        "Predictive checks": _checks(replicates) if replicates else [],
        "Priors": _priors(regression, priors, accuracy),
    }
    return [Section(title, blocks) for title, blocks in parts.items() if blocks]


def _table(tables: Mapping[str, pd.DataFrame], name: str, caption: str) -> list[Block]:
    if name not in tables:
        return []
    return [Grid(tables[name].reset_index(drop=True), f"{caption} See {name}.csv.", max_rows=100)]


def _estimates(
    regression: Regression,
    estimates: Estimates,
    naive: Estimates | None,
    tables: Mapping[str, pd.DataFrame],
) -> list[Block]:
    from lacewing.analyses.regress import plots

    ratio, slopes = regression.family.ratio, estimates.of("b")
    blocks: list[Block] = []
    if len(slopes):
        clearest = (slopes["mean"] / slopes["sd"]).abs().nlargest(_MOST_NAMED_ROWS).index
        fits = {"naive": naive, "adjusted": estimates}
        series = {
            name: (each.ratios() if ratio else each.of("b")[QUANTILES])[slopes.index.isin(clearest)]
            for name, each in fits.items()
            if each is not None
        }
        label = f"{ratio or 'change in ' + regression.outcome.name}, for one unit of the predictor"
        caption = "Medians and 95% intervals"
        caption += f" of the {len(clearest)} clearest." if len(clearest) < len(slopes) else "."
        blocks.append(Plot(partial(plots.intervals, series, label, bool(ratio)), caption))
    return [
        *blocks,
        *_table(tables, "ratios", f"{ratio.capitalize()}s, as medians with 95% intervals."),
        *_table(tables, "naive", "Coefficients that ignore misclassification, and adjusted ones."),
        Grid(estimates.main.reset_index(drop=True), "On the scale of the linear predictor."),
    ]


def _groups(regression: Regression, estimates: Estimates) -> list[Block]:
    from lacewing.analyses.regress import plots

    blocks: list[Block] = []
    for block in blocks_of(regression.rows):
        for k, label in enumerate(block.labels):
            frame = estimates.of(block.variable)[k :: len(block.labels)][QUANTILES]
            frame = frame.set_axis(block.grouped.group.levels).sort_values("q50")
            draw = partial(plots.ranked, frame, label)
            if len(frame) <= _MOST_NAMED_ROWS:
                draw = partial(plots.intervals, {label: frame}, f"effect of {label}")
            caption = f"How far {block.names[k]} departs from its average in each level of"
            blocks.append(Plot(draw, f"{caption} {block.grouped.name}, with 95% intervals."))
    return blocks[:_MOST_GROUP_PLOTS]


def _data(regression: Regression) -> list[Block]:
    from lacewing.analyses.regress import plots

    readings, outcome = regression.readings, regression.outcome
    variables = Variables(regression.table, given=readings.stand_ins if readings else {})
    predictors: dict[str, Numbers | Factor] = {}
    for node in [node for term in regression.design.terms.fixed for node in term]:
        node = node.operands[0] if node.is_call("poly", "ns") else node
        if len(predictors) < _MOST_PANELS:
            predictors[str(node)] = variables.value(node)
    predictors |= {each.name: each.group for each in regression.rows.varying}
    shown = dict(list(predictors.items())[:_MOST_PANELS])
    caption = (
        "The outcome against each predictor alone: its mean and quartiles in each bin or level "
        f"that has {plots.FEWEST_SHOWN} rows or more."
    )
    caption += " Ordered levels are numbered from 1." * bool(outcome.levels)
    caption += " Readings are taken at face value." * (readings is not None)
    return [Plot(partial(plots.exploration, outcome.name, outcome.shares, shown), caption)]


def _checks(replicates: Replicates) -> list[Block]:
    from lacewing.analyses.regress import plots

    caption = (
        f"{len(replicates.observed):,} rows beside {len(replicates.simulated):,} simulations of "
        "them from the fit, with 95% intervals. Left: the outcome's distribution, where bars are "
        "observed. Right: points far outside the band suggest a missing term or a curve."
    )
    checks = replicates.checks()
    grid = Grid(checks, "A mid p-value near 0 or 1 marks a feature that the model misses.")
    return [Plot(partial(plots.predictive, replicates), caption), *[grid] * (not checks.empty)]


def _priors(regression: Regression, priors: Priors, accuracy: Accuracy | None) -> list[Block]:
    rows = [
        (name, words, "stated" if name in priors.stated else "default")
        for name, words in priors.described().items()
    ]
    for each in accuracy.chances if accuracy else []:
        rows.append((each.name, each.belief.sentence, "stated" if each.is_stated else "open"))
    caption = "A centred intercept or cutpoint applies where each predictor is at its mean."
    if any(block.pairs and priors.is_centred(block) for block in blocks_of(regression.rows)):
        caption += " So do the default priors of correlated effects."
    return [Grid(pd.DataFrame(rows, columns=["quantity", "prior", "source"]), caption, 100)]
