"""Finds elements that are used but never defined, defined in two ways, or not numbers."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lacewing.bugs.gaps import reached_gap
from lacewing.bugs.impossible import NOT_A_NUMBER
from lacewing.bugs.known import is_spoilt, with_gaps
from lacewing.bugs.scope import Scope, first_value
from lacewing.bugs.syntax import Logical
from lacewing.bugs.translation import Reading
from lacewing.distributions.base import Scalar
from lacewing.errors import ModelError, show_result
from lacewing.ir.expr import Expr, lift, table
from lacewing.ir.functions import equal
from lacewing.ir.ops import Values
from lacewing.ir.plates import any_within, is_node, lookup

if TYPE_CHECKING:
    from lacewing.bugs.builder import Builder


class Mistakes:
    def __init__(self, builder: Builder) -> None:
        self.builder, self.graph, self.variables = builder, builder.graph, builder.variables
        self.memory, self.evidence = builder.graph.memory, builder.evidence

    def verify_readings(self) -> None:
        doubtful = []
        for reading in self.builder.translator.readings:
            name, elements = reading.name, reading.elements
            defined = table(self.variables.is_defined(name.name, elements.payload), elements.axes)
            if defined.is_constant(True):
                continue
            anywhere = any_within(defined, [a for a in defined.axes if a not in reading.choices])
            if not (wrong := ~anywhere | (~defined & self._may_be_picked(reading))).is_constant(
                False
            ):
                raise self._undefined(reading, int(first_value(elements, wrong)), wrong)
            doubtful.append((reading, defined))
        if doubtful and (gap := reached_gap(self.graph, doubtful)):
            reading, element = gap
            raise self._undefined(reading, element, equal(reading.elements, element))

    def _undefined(self, reading: Reading, element: int, mask: Expr) -> ModelError:
        name, shown, row = reading.name, self.graph.name_of(element), reading.scope.row_where(mask)
        if name.name in self.variables.data.arrays:
            return ModelError(
                name.span,
                f"{shown} is missing in the data, and the model gives it no distribution.",
                f"Fill it in, leave out that row, or give {name.name} a distribution with ~.",
            )
        return ModelError(
            name.span,
            f"{shown} is used here{row.describe()}, but no statement defines it"
            f"{self.evidence.clause(filter(None, name.subscripts), row)}.",
            f"Other elements of {name.name} are defined on {self.variables.lines(name.name)}. "
            "Check the ranges of the loops.",
        )

    def _may_be_picked(self, reading: Reading) -> Expr:
        """The choices that are sure to be in reach, since each subscript is a discrete node."""
        lower, upper = self._discrete_supports
        reached = lift(True)
        for axis, position in reading.choices.items():
            if position.is_data or not is_node(node := position.args[0]):
                return lift(False)
            least, most = (lookup(ends, node.args[0]) for ends in (lower, upper))
            reached = reached & (least <= axis.index + 1) & (axis.index + 1 <= most)
        return reached

    @cached_property
    def _discrete_supports(self) -> tuple[Values, Values]:
        """For each element, the ends of its support if it is discrete and takes all between."""
        lower, upper = np.full((2, self.memory.size), np.nan)
        for draw in self.graph.draws:
            family = draw.distribution
            if draw.given is None and isinstance(family, Scalar) and family.discrete:
                ends = zip(
                    (lower, upper), (family.support.lower, family.support.upper), strict=True
                )
                for values, end in ends:
                    if end is not None and end.is_data:
                        values[draw.target.body.over(draw.plate)] = end.over(draw.plate)
                for part in family.expressions():  # a weight of zero leaves a hole in it
                    if (given := with_gaps(self.memory, part)).is_data:
                        is_zero = any_within(equal(given, 0), draw.plate)
                        lower[draw.target.body.over(draw.plate)[is_zero.over(draw.plate)]] = np.nan
        return lower, upper

    def verify_not_data(self, statement: Logical, elements: Expr, value: Expr) -> None:
        clash = table(self.memory.known(elements.payload), elements.axes)
        if clash.is_constant(False):
            return
        given = table(self.memory.values(elements.payload), elements.axes)
        if value.is_data:
            clash = clash & ~equal(given, value)
        if not clash.is_constant(False):
            origin = self.variables.data.origins.get(statement.target.name, "the data")
            raise ModelError(
                statement.target.span,
                f"{self.graph.name_of(int(first_value(elements, clash)))} is defined here, "
                f"but it also has the value {show_result(first_value(given, clash))} in {origin}.",
                "Rename one of the two, or take it out of the data. "
                "If it is an observation, give it a distribution with ~ in place of <-.",
            )

    def verify_definition(
        self, statement: Logical, scope: Scope, target: Expr, value: Expr
    ) -> None:
        """A constant may be NaN if nothing needs it, but not a part of something unknown."""
        if not value.is_data and not (spoilt := is_spoilt(value)).is_constant(False):
            raise ModelError(
                statement.span,
                f"{self.graph.name_of(int(first_value(target, spoilt)))} is not a number"
                f"{self.evidence.clause([statement.value], scope.row_where(spoilt))}.",
                NOT_A_NUMBER,
            )

    def verify_logical_targets(self) -> None:
        """An element may have both `<-` and `~` only as transformed data."""
        for name in [name for name in self.variables.defining if name in self.graph.variables]:
            logical, stochastic = (self.variables.definers(name, kind) for kind in (True, False))
            elements = self.graph.variables[name].elements.ravel()
            both = np.flatnonzero((logical >= 0) & (stochastic >= 0))
            for offset in both[~self.memory.known(elements[both])][:1]:
                first, second = (self.variables.relations[k[offset]] for k in (logical, stochastic))
                raise ModelError(
                    second.statement.span,
                    f"{self.graph.name_of(int(elements[offset]))} has a distribution here, and is "
                    f"also defined on line {first.statement.span.line} from something unknown.",
                    "A node may have both only where the definition uses data alone.",
                )

    def verify_numbers(self) -> None:
        """NaN from a data block would pass for a missing value, and so drop an observation."""
        for name in [name for name in self.variables.defining if name in self.graph.variables]:
            elements = self.graph.variables[name].elements.ravel()
            wrong = self.memory.known(elements) & np.isnan(self.memory.values(elements))
            for element in elements[wrong][:1].tolist():
                span = self.variables.definer_of(name, element).statement.span
                raise ModelError(
                    span,
                    f"{self.graph.name_of(element)} is not a number"
                    f"{self.evidence.behind(span, element)}.",
                    "Check that row of the data.",
                )
