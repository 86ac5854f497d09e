"""A user's table, whose columns are checked as they are asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lacewing.data.cells import Numbers, Text, cell_flag, first_non_number
from lacewing.data.columns import Column
from lacewing.data.headings import folded
from lacewing.data.levels import by_value, number_texts, respelling
from lacewing.errors import ModelError, Span, did_you_mean, listed, show_number

_NAMES_SHOWN = 20
# Not "ND", which is written both for not done and for not detected.
NO_RESULT = ("missing", "unknown", "not done", "not tested", "untested", "unverified", "?")


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Columns are found whatever their letter case and stray spaces. Rows count from 0.

    Attributes:
        notes: What was assumed or skipped in reading, for the user to see.
        row_names: A first column with no heading. It is found as `row.names`.
        place: Words for where a row is in the source, such as "line 12".
        kept: The rows of the source that remain after `take`.
    """

    origin: str
    columns: Sequence[Column]
    notes: list[str] = field(default_factory=list)
    row_names: Column | None = None
    place: Callable[[int], str] | None = None
    heading_place: Span | None = None
    kept: NDArray[np.intp] | None = None

    @property
    def names(self) -> list[str]:
        return [column.heading for column in self.columns]

    def __len__(self) -> int:
        return len(self.columns[0] if self.kept is None else self.kept)

    def __contains__(self, wanted: str) -> bool:
        return bool(self._matches(wanted))

    def __repr__(self) -> str:
        return f"<Table of {len(self):,} rows from {self.origin}: {', '.join(self.names)}>"

    def name(self, wanted: str) -> str:
        """The heading as the table has it."""
        return self._column(wanted).heading

    def is_numeric(self, name: str) -> bool:
        """False for text, a factor, and codes that all have value labels."""
        column = self._column(name)
        if column.order or column.numbers is None:
            return False
        if not column.value_labels:
            return True
        return not np.isin(column.values[~np.isnan(column.values)], [*column.value_labels]).all()

    def numbers(
        self,
        name: str,
        missing: bool = False,
        lower: float | None = None,
        upper: float | None = None,
        whole: bool = False,
    ) -> Numbers:
        """Finite numbers within the bounds, ends included, and NaN if `missing` allows it."""
        column = self._column(name)
        if column.numbers is None and self.kept is not None:
            cells = [column.written[row] for row in self.kept.tolist()]  # the text may be gone
            values = replace(column, cells=cells).values.copy()
        else:
            values = self._rows(column.values)
        if values.dtype.kind != "f":
            row, reason = first_non_number(values.tolist()) or (0, "which is not a number")
            raise self.error(row, name, f'{column.heading} is "{values[row]}", {reason}.')
        if not missing:
            self._refuse_missing(name, np.isnan(values))

        def refuse(wrong: NDArray[np.bool_], need: str) -> None:
            if wrong.any():
                row = int(wrong.argmax())
                found = f"{column.heading} is {show_number(values[row])}"
                raise self.error(row, name, f"{found}, but it {need}.")

        refuse(np.isinf(values), "must be finite")
        if lower is not None:
            need = f"must be at least {show_number(lower)}" if lower else "cannot be negative"
            refuse(values < lower, need)
        if upper is not None:
            refuse(values > upper, f"must be at most {show_number(upper)}")
        if whole:
            # A spreadsheet's formula may leave 28.999999999999996 where it shows 29.
            refuse(np.abs(values - np.round(values)) > 1e-9, "must be a whole number")
            return np.round(values)
        return values

    def counts(self, name: str, missing: bool = False) -> Numbers:
        """Whole numbers from 0, as floats so that a missing one can be NaN."""
        return self.numbers(name, missing, lower=0, whole=True)

    def labels(self, name: str, missing: bool = False) -> Text:
        """Text as it was written, with "" for a missing cell if `missing` allows it."""
        labels = self._rows(self._column(name).labels)
        if not missing:
            self._refuse_missing(name, labels == "")
        return labels

    def flags(self, name: str, missing: bool = False) -> Numbers:
        """1 for yes, positive, + and the like, 0 for their opposites, and NaN if allowed."""
        column = self._column(name)
        if isinstance(column.cells, np.ndarray):
            codes = self._rows(column.cells)
            used = set(np.unique(codes[~np.isnan(codes)]).tolist())
            # Labels that say yes and no outrank the codes, which may be 1 and 2, or reversed.
            words = [column.value_labels.get(code, "?") for code in used]
            if used <= {0, 1} and None in map(cell_flag, words):
                return self.numbers(name, missing)
        labels = self.labels(name, missing).tolist()
        flag_of = {label: cell_flag(label) for label in dict.fromkeys(labels)}
        if missing:
            flag_of |= {label: np.nan for label in flag_of if folded(label) in NO_RESULT}
        for label, flag in flag_of.items():
            if flag is None:
                raise self.error(
                    labels.index(label),
                    name,
                    f'{column.heading} is "{label}", which is neither positive nor negative.',
                    "Write 1 or 0, pos or neg, + or -, yes or no, or true or false."
                    + " Leave the cell empty where there is no result." * missing,
                )
        return np.array([flag_of[label] for label in labels], np.float64)

    def levels(self, name: str) -> tuple[NDArray[np.intp], list[str]]:
        """Codes from 0 and their labels: numbers by value, factors in their order, text A to Z."""
        column, labels = self._column(name), self.labels(name)
        order: Sequence[str] = column.order
        if not order and column.numbers is not None:
            order = by_value(labels, self._rows(column.numbers))
        codes, levels = number_texts(labels, order)
        return codes.astype(np.intp) - 1, levels

    def refuse_respelled(self, name: str, advice: str) -> None:
        """Male and male would otherwise be two levels."""
        labels = self.labels(name, missing=True).tolist()
        if pair := respelling(dict.fromkeys(labels)):
            problem = '"{}" and "{}" differ only in letter case, width or a full stop.'
            raise self.error(labels.index(pair[0]), name, problem.format(*pair), advice)

    def take(self, rows: ArrayLike) -> "Table":
        """Some rows, by positions or a mask. Messages still name their place in the source."""
        chosen = np.asarray(rows)
        kept = np.arange(len(self)) if self.kept is None else self.kept
        return replace(self, kept=kept[chosen if chosen.size else []])

    def error(self, row: int, name: str, problem: str, advice: str = "") -> ModelError:
        row = int(row if self.kept is None else self.kept[row])
        place = self.place(row) if self.place else f"row {row + 1}"
        return ModelError(f"{self.origin}, {place}, column {self.name(name)}", problem, advice)

    def _rows(self, values: NDArray[Any]) -> NDArray[Any]:
        return values.copy() if self.kept is None else values[self.kept]

    def _refuse_missing(self, name: str, absent: NDArray[np.bool_]) -> None:
        if not absent.any():
            return
        row, column = int(absent.argmax()), self._column(name)
        others = int(absent.sum()) - 1
        problem = f"{column.heading} is missing"
        problem += f", here and in {others:,} more row{'s' * (others > 1)}." if others else "."
        advice = "Fill in the value, or remove the row."
        if column.numbers is None and (
            cell := column.written[row if self.kept is None else self.kept[row]].strip()
        ):
            advice += f" If {cell} is a real label, give it another spelling, such as {cell}_."
        raise self.error(row, name, problem, advice)

    def _matches(self, wanted: str) -> list[Column]:
        exact = [column for column in self.columns if column.heading == wanted.strip()]
        key = folded(wanted)
        near = exact or [column for column in self.columns if folded(column.heading) == key]
        if not near and self.row_names is not None and key == folded(self.row_names.heading):
            return [self.row_names]
        return near

    def _column(self, wanted: str) -> Column:
        matches = self._matches(wanted)
        if len(matches) > 1:
            numbers = listed([str(self.columns.index(column) + 1) for column in matches])
            problem = f"Columns {numbers} could each be {wanted}."
            raise ModelError(self.origin, problem, "Rename or remove all but one of them.")
        if not matches:
            present = f"The columns are {listed(self.names, _NAMES_SHOWN + 1)}."
            advice = f"{did_you_mean(wanted, self.names)} {present}".strip()
            raise ModelError(self.origin, f"There is no column {wanted}.", advice)
        return matches[0]
