"""`lacewing check`."""

from __future__ import annotations

import re
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass, field

import pandas as pd

from lacewing.checks import Criterion, dic, kfold, loo, mid_p, observations, waic
from lacewing.checks.exceedance import exceedance
from lacewing.checks.folds import along_observations, chosen_folds
from lacewing.checks.pointwise import UNCONVERGED
from lacewing.cli.arguments import add_folder, add_fresh, open_named, result_folder
from lacewing.cli.compare import add_refitting
from lacewing.data import read_table
from lacewing.data.writing import write_results
from lacewing.errors import ModelError, listed
from lacewing.ir.ops import Values
from lacewing.model import Fit
from lacewing.model.executors import connect
from lacewing.text.terminal import show, tell

CRITERIA, POINTWISE, MID_P, EXCEEDANCE = FILES = (
    "criteria.csv",
    "pointwise.csv",
    "mid_p.csv",
    "exceedance.csv",
)
_THRESHOLD = re.compile(r"\s*([^<>=\s]+)\s*([<>])\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")
_EXTREME, _MOST_NAMED = 0.025, 12


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("fit", metavar="FIT", help="the folder of a run")
    add_fresh(parser, "add mid p-values with these unknowns drawn afresh")
    add("--kfold", type=int, metavar="K", help="cross-validate with this many folds")
    add("--by", metavar="COLUMN", help="cross-validate, keeping these groups together")
    add("--folds", metavar="COLUMN", help="cross-validate with these folds")
    add("--table", metavar="FILE", help="where that column is, if the program does not read it")
    add("--seed", type=int, default=0, help="decides the folds")
    add("--exceed", action="append", default=[], metavar="'RR>1'", help="probabilities of this")
    add("--level", type=float, default=0.95, help="the probability that counts as passing it")
    add_refitting(parser)
    add_folder(parser)


@dataclass
class _Findings:
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)


def execute(options: Namespace) -> bool:
    ((name, fit),) = open_named([options.fit]).items()
    found = _Findings(cautions=[] if fit.converged else [UNCONVERGED])
    wants_folds = (options.kfold, options.by, options.folds) != (None, None, None)
    with result_folder(options, f"{name}-checked", FILES) as folder:
        _exceedance(fit, options, found)
        try:
            observations(fit)
        except ModelError as error:
            if not options.exceed or options.fresh or wants_folds:
                raise
            found.lines.append(f"The fit cannot be scored. {error}")
        else:
            folds = _folds(fit, options) if wants_folds else None
            _mid_p(fit, options, found)
            _criteria(fit, options, folds, found)
        for file in FILES:
            if file in found.tables:
                write_results(found.tables[file], folder / file)
            else:
                (folder / file).unlink(missing_ok=True)  # that of the result which this replaces
    show("\n\n".join(reversed(found.lines)))
    tell(*dict.fromkeys(found.cautions), f"Results are in {folder}.")
    return not found.cautions


def _named(names: list[str]) -> str:
    return listed(names, _MOST_NAMED + 1) or "none"


def _exceedance(fit: Fit, options: Namespace, found: _Findings) -> None:
    tables = []
    for text in options.exceed:
        if not (parts := _THRESHOLD.fullmatch(text)):
            raise ModelError("--exceed", f'"{text}" should be like "RR>1" or "beta<0", in quotes.')
        side = {"above" if parts[2] == ">" else "below": float(parts[3])}
        table = exceedance(fit, parts[1], level=options.level, **side)
        table.insert(1, "event", event := "".join(parts.groups()))
        tables.append(table)
        reached, close = (list(table["name"][table[flag]]) for flag in ("reaches", "too_close"))
        found.lines.append(
            f"P({event}) is at least {options.level:g} for {len(reached):,} of {len(table):,}: "
            f"{_named(reached)}.\nToo close to call: {_named(close)}."
        )
    if tables:
        found.tables[EXCEEDANCE] = pd.concat(tables)


def _mid_p(fit: Fit, options: Namespace, found: _Findings) -> None:
    try:
        table = mid_p(fit)
    except ModelError as error:
        if options.fresh:
            raise
        found.lines.append(f"There are no mid p-values. {error}")
        return
    kinds, lines = {"mid_p": "Mid p-values"}, []
    if options.fresh:
        fresh = mid_p(fit, fresh=options.fresh)
        table["mid_p_fresh"], table["mcse_fresh"] = fresh["mid_p"], fresh["mcse"]
        kinds["mid_p_fresh"], lines = "With fresh effects, those", fresh.attrs["notes"]
    for column, title in reversed(kinds.items()):
        tails = table[column].where(table[column] < 0.5, 1 - table[column])
        odd = table.loc[tails[tails < _EXTREME].sort_values().index, column]
        named = _named([f"{name} ({value:.3f})" for name, value in odd.items()])
        lines.insert(
            0, f"{title} outside {_EXTREME} to {1 - _EXTREME}, of {len(table):,}: {named}."
        )
    found.tables[MID_P] = table
    found.lines.append("\n".join(lines))


def _folds(fit: Fit, options: Namespace) -> Values:
    """Chosen before any long work, so that a mistake in them shows at once."""
    seen, program = observations(fit), fit.run.program
    by, folds = options.by, options.folds
    if options.table:
        table = read_table(options.table)
        by, folds = (
            column and along_observations(seen, column, table.levels(column)[0])
            for column in (by, folds)
        )
    return chosen_folds(seen, program, options.kfold, by, folds, options.seed)


def _criteria(fit: Fit, options: Namespace, folds: Values | None, found: _Findings) -> None:
    with connect(options.scheduler) as executor:
        scores = {"loo": loo(fit, refit=options.refit, executor=executor), "waic": waic(fit)}
        if folds is not None:
            scores["kfold"] = kfold(fit, folds=folds, executor=executor)
    rows = [_row(score) for score in scores.values()]
    information = dic(fit)
    for penalty, size in information.penalties.items():
        deviance = information.mean_deviance + size
        rows.append({"criterion": f"DIC ({penalty})", "deviance": deviance, "p": size})
    found.tables[CRITERIA] = criteria = pd.DataFrame(rows)
    table = scores["loo"].pointwise.filter(["name", "observed", "count"])
    for suffix, score in scores.items():
        for column, values in score.columns.items():
            table[f"{column}_{suffix}" if column in ("elpd", "p", "mcse") else column] = values
    found.tables[POINTWISE] = table
    notes = [*[note for score in scores.values() for note in score.notes], *information.notes]
    text = criteria.to_string(index=False, float_format="%.2f", na_rep="")
    found.lines.append("\n".join([text, *dict.fromkeys(notes)]))
    found.cautions += [caution for score in scores.values() for caution in score.cautions]


def _row(score: Criterion) -> dict[str, object]:
    figures = {"elpd": score.elpd, "se": score.se, "p": score.p, "deviance": score.deviance}
    return {"criterion": score.name, **figures}
