"""Numbers the distinct values of a column, as R's `factor` does."""

import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from lacewing.data.cells import Numbers, Text, number_label, text_label
from lacewing.data.dataset import Data
from lacewing.errors import ModelError, did_you_mean


def number_levels(data: Data, name: str) -> tuple[Numbers, list[str]]:
    """Each value's level, counted from 1 (NaN where it is missing), and the levels' labels."""
    declared = data.levels.get(name)
    if name in data.text:
        codes, labels = number_texts(data.text[name], declared or [])
        if pair := respelling(labels):  # not an error, as the genotypes Aa and aa show
            note = f'in {name}, "{pair[0]}" and "{pair[1]}" were numbered as different levels.'
            data.notes += [note] * (note not in data.notes)
        return codes, labels
    if name not in data.arrays:
        advice = did_you_mean(name, [*data.arrays, *data.text])
        raise ModelError(None, f"The data have no column {name}.", advice)
    values = data.arrays[name]
    if name in data.spellings:
        return number_texts(data.spellings[name], by_value(data.spellings[name], values))
    distinct = np.unique(values[~np.isnan(values)])
    codes = np.where(np.isnan(values), np.nan, np.searchsorted(distinct, values) + 1.0)
    if declared:
        return codes, [declared[int(code) - 1] for code in distinct]
    return codes, [number_label(value) for value in distinct.tolist()]


def respelling(labels: Iterable[str]) -> tuple[str, str] | None:
    """A label and an earlier one that differ only in letter case, width or a full stop."""
    first: dict[str, str] = {}
    for label in labels:
        key = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        if first.setdefault(key, label) != label:
            return label, first[key]
    return None


def by_value(labels: Text, values: Numbers) -> list[str]:
    """The distinct labels of numbers, from the smallest number up."""
    value_of = dict(zip(labels.ravel().tolist(), values.ravel().tolist(), strict=True))
    value_of.pop("", None)
    return sorted(value_of, key=lambda label: (value_of[label], label))


def number_texts(text: Text, order: Sequence[str]) -> tuple[Numbers, list[str]]:
    """The labels in `order` come first, and the rest follow alphabetically."""
    cells = text.ravel().tolist()
    found = set(cells) - {""}
    declared = dict.fromkeys(map(text_label, order))
    labels = [level for level in declared if level in found]
    labels += sorted(found.difference(labels), key=dictionary_order)
    code_of = {label: code for code, label in enumerate(labels, 1)} | {"": np.nan}
    return np.array([code_of[cell] for cell in cells], np.float64).reshape(text.shape), labels


def dictionary_order(label: str) -> tuple[list[tuple[int, str]], str, str]:
    """R's order in an English locale: letters decide, then accents, then case (lower first)."""
    folded = unicodedata.normalize("NFD", label.casefold())
    letters = [(c.isalnum() + c.isalpha(), c) for c in folded if not unicodedata.combining(c)]
    return letters, folded, label.swapcase()
