"""`lacewing meta`."""

from collections import Counter
from functools import partial
from typing import Annotated, Unpack

import numpy as np
import pandas as pd

from lacewing.analyses.definition import analysis
from lacewing.analyses.estimates import in_words
from lacewing.analyses.fields import Column, TableFile
from lacewing.analyses.meta import summary_roc
from lacewing.analyses.options import Sampling, TableInput
from lacewing.analyses.priors import chosen_priors
from lacewing.analyses.programs import Specification, render
from lacewing.analyses.result import Result
from lacewing.analyses.strata.spread import (
    DEFAULT_PRIORS,
    MEASURES,
    accuracy_columns,
    pooled_and_new,
)
from lacewing.data import Table, read_table
from lacewing.errors import ModelError
from lacewing.model import Fit

_MOST_STUDIES, _MOST_PEOPLE, _FEW_STUDIES = 5_000, 10**9, 5
_ESS = 2_000.0  # the prediction region rests on the tails
_REVERSED = "The test seems worse than chance. Check that no two columns are swapped."
_MONITORED = [
    *MEASURES,
    "false_positive_rate",
    "positive_likelihood_ratio",
    "negative_likelihood_ratio",
    "diagnostic_odds_ratio",
    *(f"new_{each}" for each in MEASURES),
    *DEFAULT_PRIORS,
    "correlation",
]


@analysis
def meta(
    table: Annotated[TableInput, TableFile("a row for each study")],
    *,
    tp: Annotated[str, Column("the true positives")] = "TP",
    fn: Annotated[str, Column("the false negatives")] = "FN",
    fp: Annotated[str, Column("the false positives")] = "FP",
    tn: Annotated[str, Column("the true negatives")] = "TN",
    study: Annotated[str | None, Column("the studies' names; by default study, if there")] = None,
    **options: Unpack[Sampling],
) -> Result:
    """Pool the 2x2 tables of studies that compared one test with a reference standard."""
    rows = read_table(table)
    studies = _read_studies(rows, {"TP": tp, "FN": fn, "FP": fp, "TN": tn}, study)
    priors = chosen_priors(DEFAULT_PRIORS, options.get("prior", {}))
    data = {
        "S": len(studies),
        "true_positives": studies["TP"].to_numpy(),
        "diseased": (studies["TP"] + studies["FN"]).to_numpy(),
        "true_negatives": studies["TN"].to_numpy(),
        "healthy": (studies["TN"] + studies["FP"]).to_numpy(),
    }
    labels = {
        f"{kind}_{m}": [list(studies["study"])] for kind in ("study", "logit") for m in MEASURES
    }
    monitor = [*_MONITORED, *(f"study_{each}" for each in MEASURES)]
    specification = Specification(render("meta/model.stan", priors=priors), data, monitor, labels)
    fit = specification.fit({"ess": _ESS, **options})
    curve, area = summary_roc.curve(fit)
    tables = {
        "pooled": pooled_and_new(fit, "study"),
        "studies": studies.assign(**accuracy_columns(fit, "study_")),
        "sroc": curve,
        "regions": summary_roc.regions(fit),
    }
    is_reversed = bool(np.mean(fit["diagnostic_odds_ratio"] < 1) > 0.975)
    return Result(
        "Meta-analysis of a test's accuracy",
        _findings(fit, len(studies)) + [_REVERSED] * is_reversed,
        tables,
        partial(summary_roc.sections, fit, tables, area, priors),
        fit=fit,
        specification=specification,
        cautioned=is_reversed,
    )


def _read_studies(table: Table, columns: dict[str, str], study: str | None) -> pd.DataFrame:
    if len({table.name(column) for column in columns.values()}) < len(columns):
        raise ModelError("--tp, --fn, --fp and --tn", "these must name four different columns.")
    if not 2 <= len(table) <= _MOST_STUDIES:
        problem = f"this takes from 2 to {_MOST_STUDIES:,} studies, not {len(table):,}."
        raise ModelError(table.origin, problem)
    counts = pd.DataFrame(
        {
            cell: table.numbers(column, lower=0, upper=_MOST_PEOPLE, whole=True).astype(int)
            for cell, column in columns.items()
        }
    )
    if (is_empty := counts.sum(axis=1).to_numpy() == 0).any():
        raise table.error(int(is_empty.argmax()), columns["TP"], "this study has nobody in it.")
    for group, cells in {"diseased": ["TP", "FN"], "healthy": ["FP", "TN"]}.items():
        if not counts[cells].to_numpy().any():
            raise ModelError(table.origin, f"no study has any {group} people.")
    study = study or ("study" if "study" in table else None)
    names = table.labels(study).tolist() if study else list(map(str, np.arange(len(table)) + 1))
    for row, name in enumerate(names):
        if study and name.casefold() in ("total", "totals", "overall", "pooled", "sum"):
            raise table.error(row, study, f'"{name}" is not a study.', "Remove the row.")
    times = Counter(names)
    names = [f"{name} (row {k})" if times[name] > 1 else name for k, name in enumerate(names, 1)]
    return pd.concat([pd.Series(names, name="study"), counts], axis=1)


def _findings(fit: Fit, count: int) -> list[str]:
    findings = [
        f"Over {count:,} studies, the summary sensitivity is {in_words(fit['sensitivity'])} and "
        f"the specificity {in_words(fit['specificity'])}, as medians and 95% intervals.",
        f"In a new study, expect a sensitivity of {in_words(fit['new_sensitivity'])} and a "
        f"specificity of {in_words(fit['new_specificity'])}.",
    ]
    if count < _FEW_STUDIES:
        findings.append("With so few studies, the spread between them rests largely on its prior.")
    return findings
