"""Completes the data before a program reads them: `--set`, missing sizes and labels."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator, Sequence

import numpy as np

from lacewing.bugs.builder import Builder
from lacewing.bugs.parser import parse_expression
from lacewing.bugs.scope import Scope
from lacewing.bugs.syntax import Call, Name, Program
from lacewing.bugs.tree import Relation, names_in, relations
from lacewing.data import Data, number_levels
from lacewing.errors import ModelError, Source
from lacewing.ir.expr import lift, table
from lacewing.ir.functions import where
from lacewing.ir.ops import Values
from lacewing.ir.plates import any_within, reads
from lacewing.ir.tensor import Tensor

_SETTING = re.compile(r"\s*([A-Za-z][\w.]*)\s*=(?!=)(.*)", re.DOTALL)


def with_values(data: Data, values: dict[str, Values], origin: str) -> Data:
    """A copy of the data in which these names have these values."""
    return dataclasses.replace(
        data,
        arrays=data.arrays | values,
        text={name: text for name, text in data.text.items() if name not in values},
        origins=data.origins | dict.fromkeys(values, origin),
        labels={name: labels for name, labels in data.labels.items() if name not in values},
        levels={name: levels for name, levels in data.levels.items() if name not in values},
        notes=list(data.notes),
    )


def apply_setting(data: Data, setting: str) -> Data:
    """The data after `NAME=EXPRESSION`. A result that uses a missing value is missing."""
    if not (parts := _SETTING.fullmatch(setting)):
        raise ModelError(f"--set {setting}", "this is not of the form NAME=EXPRESSION.")
    name = parts[1]
    expression = parse_expression(Source(f"--set {name}", parts[2]), "jags")
    builder = Builder((), (), data, "jags")
    labels: dict[Call, list[str]] = {}

    def index(call: Call, scope: Scope) -> Tensor | None:
        if call.function != "index":
            return None
        if len(call.arguments) != 1 or not isinstance(column := call.arguments[0], Name):
            raise ModelError(call.span, "index takes the name of one column.")
        if column.name not in data.text:
            builder.variables(column)
        codes, labels[call] = number_levels(data, column.name)
        return Tensor.of(codes)

    builder.translator.special = index
    value = builder.translator.value(expression, Scope(()))
    memory = builder.graph.memory
    missing = lift(False)
    for elements in reads([value.body]):
        missing = missing | any_within(
            ~table(memory.known(elements.payload), elements.axes), value.axes
        )
    for variable in builder.graph.variables.values():
        memory.fix(variable.elements, memory.values(variable.elements))
    body = memory.fold_constants(value.body)
    if not body.is_data:
        raise ModelError(expression.span, "a subscript here is missing or out of range.")
    values = np.array(Tensor(value.axes, where(missing, np.nan, body)).values(), float)
    data = with_values(data, {name: values}, f"--set {name}")
    if isinstance(expression, Call) and expression in labels:
        data.labels[name] = labels[expression]
    return data


def _subscripted_by(relation: Relation) -> Iterator[tuple[str, int, Name]]:
    """Each variable, dimension and subscript where the subscript is a name and nothing more."""
    for name in names_in([relation.target, *relation.right]):
        for dimension, subscript in enumerate(name.subscripts):
            if isinstance(subscript, Name):
                yield name.name, dimension, subscript


def with_missing_sizes(program: Program, data: Data) -> Data:
    """Take a loop's bound, where nothing gives it, from the data that the loop indexes."""
    every = list(relations([*program.data, *program.model]))
    given = {*data.arrays, *data.text, *(relation.target.name for relation in every)}
    lengths: dict[str, dict[str, int]] = {}
    grouped: dict[str, set[tuple[str, int]]] = {}
    places: dict[str, Name] = {}
    for relation in every:
        for loop in relation.loops:
            last = loop.values.arguments[-1] if isinstance(loop.values, Call) else None
            counters = {each.counter for each in relation.loops}
            if not isinstance(last, Name) or last.subscripts or last.name in given | counters:
                continue
            places.setdefault(last.name, last)
            for name, dimension, subscript in _subscripted_by(relation):
                if subscript.name != loop.counter:
                    continue
                if name in data.arrays and dimension < data.arrays[name].ndim:
                    lengths.setdefault(last.name, {})[name] = data.arrays[name].shape[dimension]
                grouped.setdefault(last.name, set()).add((name, dimension))
    for bound, place in places.items():
        sizes, source = lengths.get(bound, {}), "the length of"
        if not sizes:
            sizes, source = (
                _largest_indices(every, grouped.get(bound, set()), data),
                "the largest value of",
            )
        elif len(set(sizes.values())) > 1:
            found = ", ".join(f"{name} has {size}" for name, size in sizes.items())
            problem = f"{bound} is not in the data, and what it indexes differs in length: {found}."
            raise ModelError(place.span, problem, f"Give it with --set {bound}=NUMBER.")
        if sizes:
            name = max(sizes, key=lambda name: sizes[name])
            data = with_values(data, {bound: np.array(float(sizes[name]))}, "the data")
            data.notes.append(
                f"{bound} is not in the data, so it is {sizes[name]}, {source} {name}."
            )
    return data


def _largest_indices(
    every: Sequence[Relation], dimensions: set[tuple[str, int]], data: Data
) -> dict[str, int]:
    columns = [
        subscript.name
        for relation in every
        for name, dimension, subscript in _subscripted_by(relation)
        if (name, dimension) in dimensions
        and subscript.subscripts
        and subscript.name in data.arrays
    ]
    finite = {name: data.arrays[name][np.isfinite(data.arrays[name])] for name in columns}
    return {name: int(values.max()) for name, values in finite.items() if values.size}


def labels_of(program: Program, data: Data) -> dict[str, dict[int, list[str]]]:
    """For each variable, the level names of the columns that subscript its dimensions."""
    labels: dict[str, dict[int, list[str]]] = {}
    for relation in relations(program.model):
        for name, dimension, subscript in _subscripted_by(relation):
            if subscript.name in data.labels:
                labels.setdefault(name, {})[dimension] = data.labels[subscript.name]
    return labels
