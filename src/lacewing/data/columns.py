"""One column of a table, which may be asked for as numbers or as labels."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lacewing.data.cells import (
    LARGEST_EXACT,
    LEADING_ZERO,
    Cells,
    Numbers,
    Text,
    as_text,
    interpret_cells,
    is_missing,
    number_label,
    text_label,
    with_decimal_comma,
    without_groups,
)

ROW_NAMES = "row.names"

_TWO_CAPITALS = re.compile("[A-Z]{2}")


@dataclass(frozen=True, eq=False)
class Column:
    """
    Attributes:
        cells: Numbers, or text as it was written.
        is_typed: The source has its own mark for a missing value, apart from the text NA.
        order: The levels of a factor.
        codes: Of an R factor, which are what a program gets.
        value_labels: What stored codes stand for, as in Stata and SPSS.
        reread: Gives the text of cells that were read straight into numbers.
    """

    heading: str
    cells: Cells
    decimal_comma: bool = False
    is_typed: bool = False
    order: tuple[str, ...] = ()
    codes: Numbers | None = None
    value_labels: Mapping[float, str] = field(default_factory=dict)
    reread: Callable[[], list[str]] | None = None

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def numbers(self) -> Numbers | None:
        """None unless every cell is a number or missing."""
        if isinstance(self.cells, np.ndarray):
            return self.cells
        numbers = (with_decimal_comma if self.decimal_comma else interpret_cells)(self.cells)
        return without_groups(self.cells, self.decimal_comma) if numbers is None else numbers

    @property
    def values(self) -> NDArray[Any]:
        return self.labels if self.numbers is None else self.numbers

    @property
    def is_empty(self) -> bool:
        return self.numbers is not None and bool(np.isnan(self.numbers).all())

    @property
    def is_spelt_out(self) -> bool:
        """Whether the labels say more than the numbers, as 007 and a long identifier do."""
        if isinstance(self.cells, np.ndarray) or self.numbers is None:
            return bool(self.value_labels)
        text = "\n".join(self.cells).replace(",", ".")
        return bool(LEADING_ZERO.search(text) or (np.abs(self.numbers) > LARGEST_EXACT).any())

    @cached_property
    def labels(self) -> Text:
        """The cells as text, with "" for a missing one."""
        written = self.written
        counts = Counter(written)
        label_of = {cell: "" if is_missing(cell) else text_label(cell) for cell in counts}
        if "NA" in counts and ("NA" in self.order or _na_is_a_code(counts, self.is_typed)):
            label_of["NA"] = "NA"
        # A column of whole numbers with a gap is written by pandas as 1001.0, 1002.0.
        if all(re.fullmatch(r"(-?\d+[.,]0)?", label) for label in label_of.values()):
            label_of = {cell: label[:-2] for cell, label in label_of.items()}
        return as_text([label_of[cell] for cell in written])

    @cached_property
    def written(self) -> list[str]:
        if isinstance(self.cells, list):
            return self.cells
        if self.reread:
            return self.reread()
        distinct, positions = np.unique(self.cells, return_inverse=True)
        values = distinct.tolist()
        labels = [self.value_labels.get(value) or number_label(value) for value in values]
        uses = Counter(labels)
        for k, (value, label) in enumerate(zip(values, labels, strict=True)):
            if value != value:
                labels[k] = ""
            elif self.value_labels and (uses[label] > 1 or is_missing(label)):
                labels[k] = f"{label} ({number_label(value)})"  # a code of its own all the same
        return [labels[position] for position in positions.tolist()]


def factor_column(heading: str, codes: Numbers, levels: Sequence[str]) -> Column:
    labels = ["", *levels]
    cells = [labels[code] for code in np.nan_to_num(codes).astype(int).tolist()]
    return Column(heading, cells, order=tuple(level.strip() for level in levels), codes=codes)


def _na_is_a_code(counts: Counter[str], is_typed: bool) -> bool:
    """NA is Namibia or Naples among other such codes, if nothing suggests a missing value."""
    if not all(_TWO_CAPITALS.fullmatch(cell) for cell in counts if cell):
        return False
    return is_typed or (len(counts) > 2 and len(set(counts.values())) == 1 and "" not in counts)
