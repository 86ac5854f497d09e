"""Reads the data block's variables from the user's data."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lacewing.data import Data
from lacewing.errors import ModelError, did_you_mean, element_name, show_number
from lacewing.ir.ops import Values
from lacewing.stan import syntax
from lacewing.stan.declarations import Declared
from lacewing.stan.values import Frame, Value, as_scalar, describe_shape


def _is_name(node: syntax.Expression | None, name: str) -> bool:
    return isinstance(node, syntax.Name) and node.name == name


def missing_size(
    name: str, declarations: Sequence[syntax.Declaration], data: Data
) -> Values | None:
    """A size that the data lack, from the first variable that it sizes, or else that it bounds."""
    given = [(each, data.arrays[each.name]) for each in declarations if each.name in data.arrays]
    for each, array in given:
        for size, written in zip(
            array.shape, (*each.sized.dimensions, *each.sized.sizes), strict=False
        ):
            if _is_name(written, name):
                data.notes.append(
                    f"{name} is not in the data, so it is {size}, the length of {each.name}."
                )
                return np.array(float(size))
    for each, array in given:
        if (
            each.sized.kind == "int"
            and _is_name(each.sized.upper, name)
            and np.isfinite(array).any()
        ):
            size = int(np.nanmax(array))
            data.notes.append(
                f"{name} is not in the data, so it is {size}, the largest value of {each.name}."
            )
            return np.array(float(size))
    return None


def read_variable(declared: Declared, frame: Frame, data: Data) -> Value:
    if declared.members:
        return [read_variable(member, frame, data) for member in declared.members]
    name, span, shape = declared.name, declared.span, declared.shape(frame)
    origin = data.origins.get(name, "the data")
    if name in data.text:
        advice = f"To number its levels from 1, use --set '{name}=index({name})'."
        raise ModelError(span, data.why_text(name), advice)
    if 0 in shape and not data.arrays.get(name, np.empty(0)).size:
        return np.empty(shape)
    if name not in data.arrays:
        advice = did_you_mean(name, data.arrays) or f"Add it, in a file or with --set {name}=VALUE."
        raise ModelError(span, f"{name} is declared as data, but is not in the data.", advice)
    array = data.arrays[name]
    if [n for n in array.shape if n != 1] != [n for n in shape if n != 1]:
        problem = f"{name} is declared with {describe_shape(shape)}"
        raise ModelError(span, f"{problem}, but in {origin} it has {describe_shape(array.shape)}.")
    array = array.reshape(shape)
    is_int = declared.type.base == "int"
    # NaN is a real number to Stan, and some programs test for it, but a table's gap is not that.
    wrong = array != np.floor(array) if is_int else np.isnan(array) & (name in data.columns)
    if (wrong := wrong | (is_int & np.isinf(array))).any():
        index = tuple(np.argwhere(wrong)[0].tolist())
        is_gap = np.isnan(array[index])
        raise ModelError(
            span,
            f"{element_name(name, index)} is {show_number(array[index])} in {origin}"
            + ("." if is_gap else ", but it is declared as int."),
            "Stan programs take no missing data. Fill it in, or leave out that row."
            if is_gap
            else "",
        )
    value = array.copy() if shape else as_scalar(float(array), is_int)
    declared.verify(frame, value, f" in {origin}")
    return value
