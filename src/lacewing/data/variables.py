"""A table's columns as a program's variables, and the other way round."""

from lacewing.data.columns import Column
from lacewing.data.dataset import Contents, Variable
from lacewing.data.headings import model_names
from lacewing.data.table import Table
from lacewing.errors import ModelError


def as_contents(table: Table) -> Contents:
    contents = Contents(table.origin, notes=list(table.notes))
    names = model_names(table.names, table.heading_place or table.origin, contents.notes)
    for name, column in zip(names, table.columns, strict=True):
        contents.variables.append(as_variable(name, column, (len(column),), is_column=True))
    return contents


def as_variable(
    name: str, column: Column, shape: tuple[int, ...], is_column: bool = False
) -> Variable:
    values = column.values
    levels = column.order if values.dtype.kind != "f" else ()
    return Variable(name, values.reshape(shape), is_column, levels)


def as_table(contents: Contents) -> Table:
    """The vectors of a file of variables. Single values beside them, such as N, are left out."""
    columns = []
    for variable in contents.variables:
        values = variable.values
        if values.ndim == 1:
            cells = values if values.dtype.kind == "f" else values.tolist()
            columns.append(Column(variable.name, cells))
    if len({len(column) for column in columns}) != 1:
        raise ModelError(contents.origin, "This is not a table of equally long columns.")
    return Table(contents.origin, columns, contents.notes)
