"""Finds the data and parameters that a `~` statement can never accept."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lacewing.bugs.calls import invoke, meanings, parameter_for
from lacewing.bugs.known import fails_on_data, is_known, is_spoilt, with_gaps
from lacewing.bugs.registry import DISTRIBUTIONS
from lacewing.bugs.scope import Scope, first_value
from lacewing.bugs.subscript_errors import spelt_out
from lacewing.bugs.syntax import Stochastic
from lacewing.bugs.tree import Relation
from lacewing.distributions.base import Scalar, Vector
from lacewing.distributions.bounded import Bounded
from lacewing.distributions.counts import Binomial, Poisson
from lacewing.distributions.graph import Draw
from lacewing.errors import ModelError, show_result
from lacewing.ir.expr import Expr
from lacewing.ir.forms import walk
from lacewing.ir.functions import is_whole
from lacewing.ir.statements import INPUT
from lacewing.ir.tensor import Tensor

if TYPE_CHECKING:
    from lacewing.bugs.builder import Builder

NOT_A_NUMBER = "Look for 0 / 0, or for the logarithm or root of a negative number."
_CHECK_ROW = "Check that row of the data, and that the distribution suits it."


class DrawChecks:
    def __init__(self, builder: Builder) -> None:
        self.builder, self.graph = builder, builder.graph
        self.memory, self.evidence = builder.graph.memory, builder.evidence

    def _failure(self, condition: Expr) -> Expr | None:
        failed = fails_on_data(self.memory, condition)
        return None if failed.is_constant(False) else failed

    def _shown(self, value: Expr, mask: Expr) -> str:
        return show_result(first_value(with_gaps(self.memory, value), mask))

    def verify(self, statement: Stochastic, scope: Scope, draw: Draw) -> None:
        family, given = draw.distribution, draw.given
        for number, requirement in enumerate(family.requirements()):
            if (failed := self._failure(requirement.holds)) is not None:
                row = scope.row_where(failed)
                raise self._invalid(statement, row, number, requirement.description)
        for parameter in family.expressions():
            if not (spoilt := is_spoilt(parameter)).is_constant(False):
                raise self._not_valid(statement, scope.row_where(spoilt), NOT_A_NUMBER)
        if given is None:
            if isinstance(family, Vector) and family.discrete and type(family).draw is Vector.draw:
                raise ModelError(
                    statement.span,
                    f"{statement.target.span.text} is not all in the data, but "
                    f"{statement.distribution.function} is only for observed values.",
                    "Give every element a value.",
                )
            return
        self._verify_value(statement, scope, draw, given.body, abs(given.body) < np.inf, "finite")
        if isinstance(family, Vector):
            self._verify_vector(statement, scope, family, given)
        else:
            assert isinstance(family, Scalar)
            self._verify_scalar(statement, scope, draw, family, given.body)

    def _verify_vector(
        self, statement: Stochastic, scope: Scope, family: Vector, given: Tensor
    ) -> None:
        target, call = statement.target, statement.distribution
        for requirement in family.support_requirements(given):
            if (failed := self._failure(requirement.holds)) is not None:
                row = scope.row_where(failed)
                raise ModelError(
                    target.span,
                    f"{spelt_out(self.builder.translator, target, row)} is impossible"
                    f"{self.evidence.clause([target, call], row)}.",
                    f"For {call.function} it must be {requirement.description}.",
                )

    def _verify_scalar(
        self, statement: Stochastic, scope: Scope, draw: Draw, family: Scalar, value: Expr
    ) -> None:
        def verify(holds: Expr, needed: str, limit: Expr | None = None) -> None:
            self._verify_value(statement, scope, draw, value, holds, needed, limit)

        if (lower := family.support.lower) is not None:
            verify(value >= lower, "at least", lower)
        if (upper := family.support.upper) is not None:
            verify(value <= upper, "at most", upper)
        base = family.base if isinstance(family, Bounded) else family
        if isinstance(base, Binomial | Poisson) and self.builder.translator.dialect != "jags":
            self._note_fractions(statement, draw, value)
        elif family.discrete:
            verify(is_whole(value), "a whole number")
        if (
            settled := draw.take(is_known(self.memory, draw.expressions(), draw.plate))
        ) is not None:
            self._verify_possible(statement, settled.map(self.memory.fold_constants))

    def _note_fractions(self, statement: Stochastic, draw: Draw, value: Expr) -> None:
        if (failed := self._failure(is_whole(value))) is not None:
            name = self.graph.name_of(int(first_value(draw.target.body, failed)))
            self.builder.notes.append(
                f"{name} is {self._shown(value, failed)}, which is not a whole number. BUGS allows "
                f"that for {statement.distribution.function} (line {statement.span.line}), "
                "but check that these are counts."
            )

    def _verify_value(
        self,
        statement: Stochastic,
        scope: Scope,
        draw: Draw,
        value: Expr,
        holds: Expr,
        needed: str,
        limit: Expr | None = None,
    ) -> None:
        if (failed := self._failure(holds)) is None:
            return
        element, row = int(first_value(draw.target.body, failed)), scope.row_where(failed)
        needed += "" if limit is None else f" {self._shown(limit, failed)}"
        written = Relation(statement, ()).right
        sources = self.evidence.clause(written, row, behind=element)
        raise ModelError(
            statement.target.span,
            f"{self.evidence.name_with_line(element)} is {self._shown(value, failed)}, "
            f"but under {statement.law.text} it must be {needed}{sources}.",
            _CHECK_ROW,
        )

    def _verify_possible(self, statement: Stochastic, draw: Draw) -> None:
        """Rows in which nothing is unknown either always hold or never do."""
        if (failed := self._failure(draw.log_density(draw.value()) > -np.inf)) is not None:
            element = int(first_value(draw.target.body, failed))
            raise ModelError(
                statement.target.span,
                f"{self.evidence.name_with_line(element)} is "
                f"{self._shown(draw.value().body, failed)}, which is impossible under "
                f"{statement.law.text}{self.evidence.behind(statement.span, element)}.",
                _CHECK_ROW,
            )

    def _not_valid(self, statement: Stochastic, row: Scope, advice: str) -> ModelError:
        return ModelError(
            statement.law,
            f"{statement.law.text} is not a valid distribution for "
            f"{spelt_out(self.builder.translator, statement.target, row)}"
            f"{self.evidence.clause(Relation(statement, ()).right, row)}.",
            advice,
        )

    def _invalid(self, statement: Stochastic, row: Scope, number: int, needed: str) -> ModelError:
        call, translator = statement.distribution, self.builder.translator
        owner = spelt_out(translator, statement.target, row)
        if (blamed := self._argument_behind(statement, row, number)) is None:
            return self._not_valid(statement, row, f"It must be {needed}.")
        written, role = call.arguments[blamed[0]], blamed[1]
        value = translator.value(written, row)
        number_given = with_gaps(self.memory, value.body)
        single = number_given.is_data and not value.axes
        shown = show_result(float(number_given.payload)) if single else "not valid"
        return ModelError(
            written.span,
            f"for {owner}, the {role} argument of {call.function} is {shown}"
            f"{self.evidence.clause([written], row)}.",
            f"It must be {needed}.",
        )

    def _argument_behind(
        self, statement: Stochastic, row: Scope, number: int
    ) -> tuple[int, str] | None:
        """The position and role of the only argument that a requirement turns on, if there is one.

        It is found by putting an unknown in the place of each in turn.
        """
        call, translator = statement.distribution, self.builder.translator
        if call.function not in DISTRIBUTIONS:
            return None
        entry = meanings(DISTRIBUTIONS, call, translator.dialect)[0]
        arguments = [translator.value(argument, row) for argument in call.arguments]
        blamed = []
        for k, argument in enumerate(arguments):
            unknown = argument.map(lambda value: INPUT[0] + value)
            try:
                probe = invoke(entry, call, [*arguments[:k], unknown, *arguments[k + 1 :]], False)
            except ModelError:
                continue
            if INPUT[0] in walk(each.holds for each in probe.requirements()[number : number + 1]):
                blamed.append((k, parameter_for(entry, k).name.replace("_", " ")))
        return blamed[0] if len(blamed) == 1 else None
