"""Numbers the distinct values of a column, as R's `factor` does."""

import unicodedata

import numpy as np

from lacewing.data.cells import Numbers
from lacewing.data.dataset import Data
from lacewing.errors import ModelError, did_you_mean


def number_levels(data: Data, name: str) -> tuple[Numbers, list[str]]:
    """Each value's level, counted from 1 (NaN where it is missing), and the levels' labels."""
    declared = data.levels.get(name)
    if name in data.text:
        text = data.text[name]
        found = set(text.ravel().tolist()) - {""}
        labels = [level for level in declared or [] if level in found]
        labels += sorted(found.difference(labels), key=dictionary_order)
        code_of = {label: code for code, label in enumerate(labels, 1)} | {"": np.nan}
        codes = np.array([code_of[cell] for cell in text.ravel().tolist()], np.float64)
        return codes.reshape(text.shape), labels
    if name not in data.arrays:
        advice = did_you_mean(name, [*data.arrays, *data.text])
        raise ModelError(None, f"The data have no column {name}.", advice)
    values = data.arrays[name]
    distinct = np.unique(values[~np.isnan(values)])
    codes = np.where(np.isnan(values), np.nan, np.searchsorted(distinct, values) + 1.0)
    if declared:
        return codes, [declared[int(code) - 1] for code in distinct]
    return codes, [number_label(value) for value in distinct.tolist()]


def number_label(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")


def dictionary_order(label: str) -> tuple[list[tuple[int, str]], str, str]:
    """R's order in an English locale: letters decide, then accents, then case (lower first)."""
    folded = unicodedata.normalize("NFD", label.casefold())
    letters = [(c.isalnum() + c.isalpha(), c) for c in folded if not unicodedata.combining(c)]
    return letters, folded, label.swapcase()
