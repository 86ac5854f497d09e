"""Which columns predict the label, and how they and the label become numbers."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lacewing.analyses.formulas.design import is_absent
from lacewing.data import Table
from lacewing.data.cells import cell_flag, cell_number, number_label
from lacewing.errors import ModelError, listed
from lacewing.posterior.draws import Floats

Mask = NDArray[np.bool_]

_MOST_CATEGORIES, _MOST_COLUMNS = 50, 1000
_LARGEST = 1e100  # its square must not overflow
_NAMED_ID = re.compile(
    r"(?i:(^|[\W_])(id|uuid|identifier)([\W_]|$))|[a-z]I[Dd]$"
    r"|(?i:^(patient|subject|participant|person|customer|sample|record)[\W_]?(id|no\.?|number)?$)"
)
_NAMED_ROW = re.compile(r"(?i)(unnamed: 0|index|row|obs|case|no\.?|number|#)")
_FIGURE = r"[-+]?[\d.,]*\d([eE][-+]?\d+)?"
_FIGURE_WITH_UNIT = rf"\W{{0,2}}{_FIGURE} ?[^\d\s]{{0,6}}"
_UNREMARKABLE = re.compile(r"controls?|healthy|normal|benign|none|well|(no|not|non)[\W_].+")


def spelling(table: Table, name: str) -> NDArray[np.object_]:
    """Its cells, so written that Yes is yes and 1.0 is 1. A missing one is ""."""
    codes, texts = pd.factorize(table.labels(name, missing=True))
    return np.array([_plain(text) for text in texts], object)[codes]


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    value = cell_number(text) if text else None
    return " ".join(text.casefold().split()) if value is None else number_label(value)


def _values(table: Table, name: str) -> dict[str, str]:
    """The different values in their order, by their plain spelling."""
    found: dict[str, str] = {}
    for level in table.take(spelling(table, name) != "").levels(name)[1]:
        found.setdefault(_plain(level), level)
    return found


@dataclass(frozen=True)
class Label:
    name: str
    negative: str
    positive: str

    @property
    def classes(self) -> list[str]:
        return [self.negative, self.positive]

    def of(self, table: Table) -> Mask:
        cells = spelling(table, self.name)
        if (is_other := ~np.isin(cells, [_plain(each) for each in self.classes])).any():
            row = int(is_other.argmax())
            problem = f'"{table.labels(self.name)[row]}" is neither {" nor ".join(self.classes)}.'
            raise table.error(row, self.name, problem, "Spell the classes as in the first table.")
        return np.asarray(cells == _plain(self.positive))


def read_label(table: Table, name: str, positive: str | None) -> Label:
    name, values = table.name(name), _values(table, name)
    if len(values) != 2:
        cells, counts = spelling(table, name), pd.Series(spelling(table, name)).value_counts()
        shown = [f"{values[key]} ({counts[key]:,})" for key in counts.index[:6]]
        shown += [f"{len(values) - 6:,} more"] * (len(values) > 6)
        problem = f"the label must have two values, but {name} has {listed(shown)}."
        raise table.error(int((cells == counts.index[-1]).argmax()), name, problem)
    first, second = values.values()
    if positive is None:
        is_first = (cell_flag(first), cell_flag(second)) == (1, 0)
        is_first |= bool(_UNREMARKABLE.fullmatch(_plain(second)))
    elif _plain(positive) in values:
        is_first = _plain(positive) == _plain(first)
    else:
        raise ModelError("--positive", f'{name} is {first} or {second}, never "{positive}".')
    return Label(name, second, first) if is_first else Label(name, first, second)


@dataclass(frozen=True)
class Predictor:
    """A number, or categories (by plain spelling) with a 0/1 column for each but the first."""

    name: str
    categories: dict[str, str] = field(default_factory=dict)

    @property
    def headings(self) -> list[str]:
        return [f"{self.name} = {each}" for each in self.categories.values()][1:] or [self.name]

    def of(self, table: Table) -> Floats:
        """NaN where the value is missing, or is a category that the training rows lack."""
        if not self.categories:
            return table.numbers(self.name, True, -_LARGEST, _LARGEST)[:, None]
        matches = spelling(table, self.name)[:, None] == np.array(list(self.categories), object)
        return np.where(matches.any(axis=1, keepdims=True), matches[:, 1:], np.nan)


def is_named_id(name: str) -> bool:
    return bool(_NAMED_ID.search(name))


def candidates(
    table: Table, label: Label, asked: Sequence[str], ignored: Sequence[str], notes: list[str]
) -> list[str]:
    """The columns asked for, or else all that are not identifiers or the label over again."""
    barred = {label.name, *map(table.name, ignored)}
    names = list(dict.fromkeys(map(table.name, asked)))
    if clash := barred.intersection(names):
        raise ModelError("--predictors", f"{min(clash)} is the label, the group or to be ignored.")
    if names:
        return names
    is_positive = label.of(table)
    for name in table.names:
        if name in barred:
            continue
        if reason := _unsuitable(table, name, is_positive):
            notes.append(f"Left out {name}, which {reason}. To use it, name it in --predictors.")
        else:
            names.append(name)
    return names


def _unsuitable(table: Table, name: str, is_positive: Mask) -> str:
    is_present = ~is_absent(table, name)
    kinds: NDArray[np.generic]
    if table.is_numeric(name):
        values = table.numbers(name, missing=True)[is_present]
        kinds, codes = np.unique(values, return_inverse=True)
        is_whole = bool((values == values.round()).all())
        is_dense = len(kinds) == len(table) and np.ptp(values) < 1.5 * len(table)
        if is_whole and (is_dense or (len(kinds) == len(table) and _NAMED_ROW.fullmatch(name))):
            return "seems to number the rows"
    else:
        kinds, codes = np.unique(spelling(table, name)[is_present], return_inverse=True)
        is_whole = True
    if is_whole and is_named_id(name) and len(kinds) > 2:
        return "looks like an identifier"
    if (
        len(kinds) == 2
        and is_present.mean() > 0.5
        and len(set(codes == is_positive[is_present])) == 1
    ):
        return "only repeats the label"
    return ""


def read_predictors(
    training: Table, names: Sequence[str], categorical: Sequence[str], notes: list[str]
) -> list[Predictor]:
    found = []
    for name in names:
        if training.is_numeric(name) and name not in categorical:
            predictor = Predictor(name)
            values = predictor.of(training)
            kinds = len(np.unique(values[~np.isnan(values)]))
        else:
            predictor = Predictor(name, _values(training, name))
            kinds = len(predictor.categories)
        if kinds < 2:
            notes.append(f"Left out {name}, which does not vary in the training rows.")
        elif len(predictor.categories) > min(_MOST_CATEGORIES, len(training) / 2):
            notes.append(
                f"Left out {name}, whose {kinds:,} different texts are too many categories."
            )
        else:
            found.append(predictor)
    if not found:
        raise ModelError(training.origin, "No column is left to predict from.", "\n".join(notes))
    if (width := sum(len(each.headings) for each in found)) > _MOST_COLUMNS:
        problem = f"The predictors make {width:,} columns, and the limit is {_MOST_COLUMNS:,}."
        raise ModelError(training.origin, problem, "Choose some with --predictors.")
    return found


def refuse_spoilt_numbers(table: Table, name: str) -> None:
    """A stray "?", or a unit after each figure, must not turn measurements into categories."""
    cells = pd.Series(table.labels(name, missing=True))
    cells = cells[cells != ""]
    # A few values such as 1st and 2nd are categories.
    pattern = _FIGURE_WITH_UNIT if cells.nunique() > 10 else _FIGURE
    if cells.str.fullmatch(pattern).mean() > 0.5:
        try:
            table.numbers(name, missing=True)
        except ModelError as error:
            advice = "Write bare numbers or empty cells, or name it in --categorical or --ignore."
            raise ModelError(error.where, error.problem, advice) from None
