"""A table's columns as a program's variables, and the other way round."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from lacewing.data.columns import ROW_NAMES, Column, factor_column
from lacewing.data.dataset import Contents, Data, Variable
from lacewing.data.headings import folded, model_names
from lacewing.data.table import Table
from lacewing.errors import ModelError, Span


def as_contents(table: Table) -> Contents:
    contents = Contents(table.origin, notes=list(table.notes))
    names = model_names(table.names, table.heading_place or table.origin, contents.notes)
    columns = dict(zip(names, table.columns, strict=True))
    if table.row_names is not None and table.row_names.numbers is None:
        columns.setdefault(ROW_NAMES, table.row_names)
    for name, column in columns.items():
        add_variable(contents, name, column, (len(column),), is_column=True)
    return contents


def add_variable(
    contents: Contents,
    name: str,
    column: Column,
    shape: tuple[int, ...],
    is_column: bool = False,
    span: Span | None = None,
) -> None:
    """`column` has the variable's values with the last index running fastest."""
    values, levels, spellings = column.values, column.order, None
    if column.codes is not None:
        values = column.codes
        meaning = f" (1 is {levels[0]})" if levels else ""
        contents.notes.append(
            f"{name} is a factor, so its values are the numbers of its levels{meaning}."
        )
    elif values.dtype.kind == "f":
        levels = ()
        spellings = column.labels.reshape(shape) if column.is_spelt_out else None
    contents.variables.append(
        Variable(name, values.reshape(shape), is_column, levels, span=span, spellings=spellings)
    )


def as_table(contents: Contents) -> Table:
    """The vectors of a file of variables. Single values beside them, such as N, are left out."""
    vectors = [variable for variable in contents.variables if variable.values.ndim == 1]
    vectors = [variable for variable in vectors if variable.is_column] or vectors
    if len({variable.values.size for variable in vectors}) != 1:
        raise ModelError(contents.origin, "This is not a table of equally long columns.")
    return Table(contents.origin, [_as_column(variable) for variable in vectors])


def _as_column(variable: Variable) -> Column:
    values = variable.values if variable.spellings is None else variable.spellings
    if values.dtype.kind != "f":
        return Column(variable.name, values.tolist(), order=variable.levels)
    if variable.levels:
        return factor_column(variable.name, np.asarray(values), variable.levels)
    return Column(variable.name, variable.values)


def with_namesakes(data: Data, wanted: Iterable[str], taken: Collection[str] = ()) -> Data:
    """Lets a column serve a name that differs from its heading only in case or word breaks.

    Args:
        taken: Names that mean something of their own, so that their columns serve no other.
    """
    spare: dict[str, list[str]] = {}
    for column in data.columns.difference(taken):
        spare.setdefault(folded(column), []).append(column)
    absent = sorted(set(wanted) - data.arrays.keys() - data.text.keys())
    keys = [folded(name) for name in absent]
    for name, key in zip(absent, keys, strict=True):
        if len(spare.get(key, [])) == 1 and keys.count(key) == 1:
            column = spare[key][0]
            copies = {
                part: {**held, name: held[column]}
                for part in ("arrays", "text", "origins", "labels", "levels", "spellings")
                if column in (held := getattr(data, part))
            }
            note = f"{data.origins[column]}: the column {column} was taken for {name}."
            data = replace(data, notes=[*data.notes, note], **copies)  # type: ignore[arg-type]
    return data
