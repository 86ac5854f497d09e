"""What is believed beforehand about each taxon's pigments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lacewing.analyses.names import position
from lacewing.data import Table
from lacewing.data.headings import folded
from lacewing.errors import ModelError
from lacewing.posterior.draws import Floats

BIOMASS = "(biomass)"
LARGEST = 1e12
_MOST_TAXA, _MOST_PIGMENTS = 30, 60
_CHLOROPHYLL = re.compile(r"(t|tot|total)?\W*_?chl(orophyll)?[\W_]*a", re.IGNORECASE)


@dataclass(frozen=True)
class Ratios:
    """Taxa by pigments. The last pigment is the reference, at 1, and an sd of 0 fixes a ratio."""

    taxa: list[str]
    pigments: list[str]
    mean: Floats
    sd: Floats


def read_beliefs(
    ratios: Table | None, bounds: Table | None, sds: Table | None, error: float | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Means and sds, for all the taxa and pigments in the tables. NaN is for a missing range."""
    if sum(each is not None for each in (bounds, sds, error)) > 1:
        raise ModelError(None, "Give only one of --bounds, --sds and --ratio-error.")
    if bounds is not None:
        low, high = _ranges(bounds)
        if ratios is not None:
            pattern = _matrix(ratios)
            low, high = (_laid_out(each, pattern).where(pattern > 0, 0) for each in (low, high))
        else:
            low, high = low.fillna(0), high.fillna(0)
        return (low + high) / 2, (high - low) / 4
    if ratios is None:
        raise ModelError("--ratios", "give each taxon's pigment ratios here, or in --bounds.")
    mean = _matrix(ratios)
    if np.isin(mean, (0, 1)).all():
        problem = "these are all 0 or 1, so they say only which taxa hold which pigments."
        raise ModelError(ratios.origin, problem, "Give the range of each ratio with --bounds.")
    if sds is None:
        return mean, mean * (0.3 if error is None else error)
    return mean, _laid_out(_matrix(sds, blank=np.nan), mean).where(mean > 0, 0)


def reference_of(mean: pd.DataFrame, samples: Table, named: str | None) -> str:
    """The pigment that the ratios are relative to."""
    if named:
        own = (each for each in mean.columns if folded(each) == folded(named))
        return next(own, None) or samples.name(named)
    for candidates in (
        [each for each in mean.columns if _CHLOROPHYLL.fullmatch(each)],
        list(mean.columns[(mean == 1).all()]),
        [each for each in samples.names if _CHLOROPHYLL.fullmatch(each)],
    ):
        if len(candidates) == 1:
            return str(candidates[0])
    advice = "If ratios and samples are both per unit of biomass instead, give --per-biomass."
    raise ModelError("--chlorophyll", "name the column of total chlorophyll a.", advice)


def chosen_ratios(
    mean: pd.DataFrame,
    sd: pd.DataFrame,
    reference: str,
    taxa: Sequence[str],
    omit: Sequence[str],
    origin: str,
) -> Ratios:
    rows = _chosen(taxa, list(mean.index), "taxon", "--taxa") or list(mean.index)
    omitted = _chosen(omit, list(mean.columns), "pigment", "--omit")
    if reference in omitted:
        raise ModelError("--omit", f"{reference} is needed: the ratios are relative to it.")
    mean, sd = mean.loc[rows], sd.loc[rows]
    unit = mean[reference].fillna(1) if reference in mean else pd.Series(1.0, rows)
    if not unit.all():
        problem = f"{unit.idxmin()} has no {reference}, which its ratios must be relative to."
        raise ModelError(origin, problem, "Give it a ratio of 1, or leave it out with --taxa.")
    markers = [j for j in mean.columns if j not in (reference, *omitted) and (mean[j] != 0).any()]
    if not (2 <= len(rows) <= _MOST_TAXA and 1 <= len(markers) <= _MOST_PIGMENTS):
        problem = f"this takes 2 to {_MOST_TAXA} taxa and 1 to {_MOST_PIGMENTS} marker pigments, "
        problem += f"not {len(rows):,} and {len(markers):,}."
        raise ModelError(origin, problem, "Each row of ratios is a taxon, each column a pigment.")
    means, sds = (each[markers].div(unit, axis=0).to_numpy(float) for each in (mean, sd))
    for k, j in np.argwhere(np.isnan(sds))[:1]:
        problem = f"there is no entry for {markers[j]} in {rows[k]}."
        raise ModelError(origin, problem, "Add one, or leave out that pigment with --omit.")
    ones = np.ones(len(rows))
    sds = np.where(sds > 1e-9 * means, sds, 0)
    return Ratios(rows, [*markers, reference], np.c_[means, ones], np.c_[sds, 0 * ones])


def _matrix(table: Table, blank: float = 0) -> pd.DataFrame:
    """A row for each taxon, named first. A blank is a pigment that the taxon lacks."""
    if all(name in table for name in ("taxon", "pigment")):
        problem = "this has a row for each taxon and pigment, not a column for each pigment."
        raise ModelError(table.origin, problem, "Give a table of ranges with --bounds.")
    texts = [name for name in table.names if not table.is_numeric(name)]
    column = "row.names" if table.row_names is not None else next(iter(texts), None)
    if column is None:
        raise ModelError(table.origin, "no column holds the names of the taxa.")
    taxa = table.labels(column).tolist()
    _refuse_repeats(table, column, [folded(each) for each in taxa], taxa)
    values = {
        name: table.numbers(name, missing=True, lower=0, upper=LARGEST)
        for name in table.names
        if name != column and not (name in texts and _is_remarks(table, name))
    }
    frame = pd.DataFrame(values, taxa)
    if blank == 0 and (frame == 0).any(axis=None):
        for name in frame.columns:
            table.numbers(name)  # beside zeros, a blank may be a ratio that was forgotten
    return frame.fillna(blank)


def _is_remarks(table: Table, name: str) -> bool:
    return not any(re.match(r"[\d.,]", cell) for cell in table.labels(name, missing=True).tolist())


def _ranges(table: Table) -> tuple[pd.DataFrame, pd.DataFrame]:
    """phytoclass's own headings are Class and Pig_Abbrev."""
    taxon = "Class" if "taxon" not in table and "Class" in table else "taxon"
    pigment = "Pig_Abbrev" if "pigment" not in table and "Pig_Abbrev" in table else "pigment"
    taxa, pigments = (_one_spelling(table.labels(name).tolist()) for name in (taxon, pigment))
    pairs = [f"{j} in {k}" for k, j in zip(taxa, pigments, strict=True)]
    _refuse_repeats(table, pigment, pairs, pairs)
    low, high = (table.numbers(name, lower=0, upper=LARGEST) for name in ("min", "max"))
    if (low > high).any():
        raise table.error(int((low > high).argmax()), "min", "min is above max.")
    rows, columns = list(dict.fromkeys(taxa)), list(dict.fromkeys(pigments))
    lows, highs = (pd.Series(end, [taxa, pigments]).unstack() for end in (low, high))
    return lows.loc[rows, columns], highs.loc[rows, columns]


def _one_spelling(labels: list[str]) -> list[str]:
    first: dict[str, str] = {}
    return [first.setdefault(folded(label), label) for label in labels]


def _refuse_repeats(table: Table, column: str, keys: list[str], names: list[str]) -> None:
    if (is_repeat := pd.Index(keys).duplicated()).any():
        row = int(is_repeat.argmax())
        raise table.error(row, column, f"{names[row]} is listed twice.")


def _laid_out(frame: pd.DataFrame, like: pd.DataFrame) -> pd.DataFrame:
    found = frame.rename(index=folded, columns=folded).reindex(
        index=like.index.map(folded), columns=like.columns.map(folded)
    )
    return pd.DataFrame(found.to_numpy(), like.index, like.columns)


def _chosen(wanted: Sequence[str], names: list[str], kind: str, option: str) -> list[str]:
    return [names[k] for k in sorted({position(each, names, kind, option) for each in wanted})]
