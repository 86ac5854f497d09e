"""Completes the data before a program reads them: `--set`, missing sizes and labels."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from lacewing.bugs.builder import Builder
from lacewing.bugs.known import is_known, with_gaps
from lacewing.bugs.parser import parse_expression
from lacewing.bugs.scope import Scope, first_value
from lacewing.bugs.syntax import Call, Expression, Loop, Name, Program, Stochastic
from lacewing.bugs.tree import Relation, names_in, names_of, relations
from lacewing.data import Data, number_levels
from lacewing.data.variables import with_namesakes
from lacewing.distributions.graph import Graph
from lacewing.errors import ModelError, Source, element_name, listed, show_number, show_result
from lacewing.ir.expr import Expr
from lacewing.ir.forms import subscript, transform, walk
from lacewing.ir.functions import equal, where
from lacewing.ir.limits import within_limits
from lacewing.ir.ops import Op, Values
from lacewing.ir.plates import Memory, reads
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
        spellings={name: text for name, text in data.spellings.items() if name not in values},
        notes=list(data.notes),
    )


def apply_setting(data: Data, setting: str) -> Data:
    """The data after `NAME=EXPRESSION`. A result that uses a missing value is missing."""
    if not (parts := _SETTING.fullmatch(setting)):
        raise ModelError(f"--set {setting}", "this is not of the form NAME=EXPRESSION.")
    name = parts[1]
    expression = parse_expression(Source(f"--set {name}", parts[2]), "jags")
    mentioned = {part.name for part in names_in([expression])}
    data = with_namesakes(data, mentioned, taken=mentioned)
    builder = Builder((), (), data, "jags")
    memory = builder.graph.memory
    labels: dict[Call, list[str]] = {}

    def index(call: Call, scope: Scope) -> Tensor | None:
        if call.function != "index":
            return None
        if len(call.arguments) != 1 or not isinstance(column := call.arguments[0], Name):
            raise ModelError(call.span, "index takes the name of one column.")
        if column.name not in data.text:
            builder.variables(column)
        codes, labels[call] = number_levels(data, column.name)
        # Through memory, so that a missing level stays missing in any arithmetic on it.
        result = Tensor.of(codes)
        elements = memory.allocate(result.axes)
        memory.fix(elements.over(result.axes)[~np.isnan(codes)], codes[~np.isnan(codes)])
        return Tensor(result.axes, memory.load(elements))

    builder.translator.special = index
    with within_limits(expression.span):
        value = builder.translator.value(expression, Scope(()))
    subscripts = [part for part in walk([value.body]) if part.op is Op.SUBSCRIPT]
    resolved = transform(value.body, partial(_any_position, memory))
    body, present = (
        with_gaps(memory, resolved),
        is_known(memory, [resolved, *subscripts], value.axes),
    )
    if present.is_constant(False):  # as after mean(x), where one gap leaves nothing
        elements = np.concatenate([read.payload.ravel() for read in reads([value.body])])
        gap = builder.graph.name_of(int(elements[~memory.known(elements)][0]))
        problem = f"{gap} is missing, so {name} would have no values at all."
        raise ModelError(expression.span, problem, "Fill it in, or leave out that row.")
    if not (wrong := present & ~(abs(body) < np.inf)).is_constant(False):
        raise _not_finite(name, expression, data, Tensor(value.axes, body), wrong)
    values = np.array(Tensor(value.axes, where(present, body, np.nan)).values(), float)
    data = with_values(data, {name: values}, f"--set {name}")
    if isinstance(expression, Call) and expression in labels:
        data.labels[name] = labels[expression]
    return data


def _any_position(memory: Memory, expr: Expr) -> Expr | None:
    """A missing subscript makes its result missing, so meanwhile it may point anywhere."""
    if expr.op is not Op.SUBSCRIPT:
        return None
    position = with_gaps(memory, expr.args[0])
    found = subscript(where(equal(position, position), position, 1), expr.payload)
    if not found.is_data:
        raise ModelError(expr.payload.span, "a subscript here is not a whole number.")
    return found


def _not_finite(
    name: str, expression: Expression, data: Data, result: Tensor, wrong: Expr
) -> ModelError:
    index = tuple(np.argwhere(wrong.over(result.axes))[0].tolist())
    facts = [
        f"{element_name(column, index)} is {show_number(data.arrays[column][index])}"
        for column in dict.fromkeys(part.name for part in names_in([expression]))
        if column in data.arrays and data.arrays[column].shape == result.shape
    ]
    return ModelError(
        expression.span,
        f"{element_name(name, index)} is {show_result(first_value(result.body, wrong))}"
        f"{f', where {listed(facts)}' if facts else ''}.",
        "Check that row of the data.",
    )


def _subscripted_by(relation: Relation) -> Iterator[tuple[str, int, Name]]:
    """Each variable, dimension and subscript where the subscript is a name and nothing more."""
    for name in names_in([relation.target, *relation.right]):
        for dimension, index in enumerate(name.subscripts):
            if isinstance(index, Name):
                yield name.name, dimension, index


def with_columns_in_any_case(program: Program, data: Data) -> Data:
    """Columns serve vectors and responses, but never the unknowns behind data that are given."""
    if not data.columns:
        return data
    every = list(relations([*program.data, *program.model]))
    drawn = {each.target.name for each in every if isinstance(each.statement, Stochastic)}
    own = {each.target.name for each in every} - drawn
    if not drawn.isdisjoint(data.arrays):
        own |= drawn & {name.name for each in every for name in each.variables_in(each.right)}
    used = [name for each in every for name in each.variables_in([each.target, *each.right])]
    wanted = {name.name for name in used if len(name.subscripts) == 1 or data.has_one_row}
    return with_namesakes(data, wanted - own, taken=names_of(program))


def _ends(loop: Loop) -> Sequence[Expression]:
    written = loop.values
    return written.arguments if isinstance(written, Call) and written.function == ":" else ()


def with_missing_sizes(program: Program, data: Data) -> Data:
    """Take a loop's bound, where nothing gives it, from the data that the loop indexes."""
    every = list(relations([*program.data, *program.model]))
    given = {*data.arrays, *data.text, *(relation.target.name for relation in every)}
    for ends in [_ends(loop) for relation in every for loop in relation.loops]:
        starting, ending = ({each.name for each in names_in(part)} for part in (ends[:1], ends[1:]))
        given |= starting - ending  # such a name divides the rows, so it is not their count
    lengths: dict[str, dict[str, int]] = {}
    grouped: dict[str, set[tuple[str, int]]] = {}
    places: dict[str, Name] = {}
    for relation in every:
        for loop in relation.loops:
            last = next(iter(_ends(loop)[1:]), None)
            counters = {each.counter for each in relation.loops}
            if not isinstance(last, Name) or last.subscripts or last.name in given | counters:
                continue
            places.setdefault(last.name, last)
            for name, dimension, index in _subscripted_by(relation):
                if index.name != loop.counter:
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
        index.name
        for relation in every
        for name, dimension, index in _subscripted_by(relation)
        if (name, dimension) in dimensions and index.subscripts and index.name in data.arrays
    ]
    finite = {name: data.arrays[name][np.isfinite(data.arrays[name])] for name in columns}
    return {name: int(values.max()) for name, values in finite.items() if values.size}


def labels_of(program: Program, data: Data) -> dict[str, dict[int, list[str]]]:
    """For each variable, the level names of the columns that subscript its dimensions."""
    labels: dict[str, dict[int, list[str]]] = {}
    for relation in relations(program.model):
        for name, dimension, index in _subscripted_by(relation):
            if index.name in data.labels:
                labels.setdefault(name, {})[dimension] = data.labels[index.name]
    return labels


def unobserved_namesakes(program: Program, data: Data, graph: Graph) -> list[str]:
    """Notes on data that may have been meant for a node. It is an error if they clearly were."""
    unused = {name.casefold(): name for name in data.arrays.keys() - names_of(program)}
    every = list(relations(program.model))
    nodes = {
        relation.target.name: relation.target.span
        for relation in every
        if isinstance(relation.statement, Stochastic) and relation.target.name not in data.arrays
    }
    is_fitted, notes = any(draw.given for draw in graph.draws), []
    for name, span in nodes.items():
        if (other := unused.get(name.casefold())) is None or name not in graph.variables:
            continue
        fact = f"The data hold {other}, which is not used."
        is_response = all(each.name != name for r in every for each in r.variables_in(r.right))
        size = graph.variables[name].size
        if size == data.arrays[other].size and (is_response or not is_fitted):
            advice = (
                f"To fit those values, spell both alike. If {name} is something else, rename it."
            )
            raise ModelError(span, f"{name} has no data. {fact}", advice)
        notes.append(f"{name} (line {span.line}) has no data, so it is treated as unknown. {fact}")
    return notes
