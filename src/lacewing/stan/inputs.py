"""Reads the data block's variables from the user's data."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lacewing.data import Data
from lacewing.data.variables import with_namesakes
from lacewing.errors import ModelError, Span, did_you_mean, element_name, show_number
from lacewing.ir.ops import Values
from lacewing.stan import syntax
from lacewing.stan.declarations import Declared
from lacewing.stan.values import Frame, Value, as_scalar, describe_shape


def missing_size(name: str, program: syntax.Program, data: Data) -> Values | None:
    """A size that the data lack, from the first variable that it sizes, or else that it bounds."""

    def sizes(declaration: syntax.Declaration) -> list[bool]:
        sized = declaration.sized
        return [syntax.is_name(size, name) for size in (*sized.dimensions, *sized.sizes)]

    def assumed(size: int, reason: str) -> Values:
        data.notes.append(f"{name} is not in the data, so it is {size}, the {reason}.")
        return np.array(float(size))

    supplied: dict[str, Value] = {**data.text, **data.arrays}
    given = [(each, supplied[each.name]) for each in program.data if each.name in supplied]
    for each, array in given:
        for size, is_this in zip(array.shape, sizes(each), strict=False):
            if is_this:
                return assumed(size, f"length of {each.name}")
    # Only a count of groups: the trials of a binomial are not the most successes that were seen.
    sizes_parameter = any(any(sizes(each)) for each in program.parameters)
    for each, array in given:
        sized = each.sized
        from_one = isinstance(sized.lower, syntax.Literal) and sized.lower.value == 1
        is_index = sized.kind == "int" and sized.dimensions and (from_one or sizes_parameter)
        if is_index and syntax.is_name(sized.upper, name):
            _verify_numbers(each.span, each.name, data)
            if np.isfinite(array).any():
                return assumed(
                    int(array[np.isfinite(array)].max()), f"largest value of {each.name}"
                )
    return None


def with_columns_in_any_case(program: syntax.Program, data: Data) -> Data:
    """A column n is not the size N."""
    vectors = [each.name for each in program.data if each.sized.dimensions or each.sized.sizes]
    names = [each.name for each in program.data]
    return with_namesakes(data, names if data.has_one_row else vectors, taken=names)


def first_gap(program: syntax.Program, data: Data) -> str:
    """A clause that names the first missing value in the data, which is legal until it is used."""
    blocks = program.transformed_data, program.transformed_parameters, program.model
    read = {node.name for node in syntax.walk(blocks) if isinstance(node, syntax.Name)}
    for name in [each.name for each in program.data if each.name in read & data.arrays.keys()]:
        if (is_gap := np.isnan(data.arrays[name])).any():
            element = element_name(name, np.argwhere(is_gap)[0].tolist())
            return f"; {element} is missing in {data.origins.get(name, 'the data')}"
    return ""


def _verify_numbers(span: Span, name: str, data: Data) -> None:
    if name in data.text:
        advice = f"To number its levels from 1, use --set '{name}=index({name})'."
        raise ModelError(span, data.why_text(name), advice)


def read_variable(
    declared: Declared, frame: Frame, data: Data, wanted: Sequence[str] = ()
) -> Value:
    """`wanted` names all of the program's data."""
    if declared.members:
        return [read_variable(member, frame, data) for member in declared.members]
    name, span, shape = declared.name, declared.span, declared.shape(frame)
    origin = data.origins.get(name, "the data")
    _verify_numbers(span, name, data)
    if 0 in shape and not data.arrays.get(name, np.empty(0)).size:
        return np.empty(shape)
    if name not in data.arrays:
        hints = filter(None, [did_you_mean(name, data.arrays), data.hint_on_case(wanted)])
        advice = " ".join(hints) or f"Add it, in a file or with --set {name}=VALUE."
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
