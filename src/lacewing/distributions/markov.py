"""Hidden Markov models. Their states are found from products of matrices taken in pairs.

Expressions have no recurrences, but about log2(times) rounds of pairwise products do the same work.
Each round reads the last through one gather, so that no round is worked out twice.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lacewing.distributions.base import Distribution, Requirement
from lacewing.distributions.categories import Categorical
from lacewing.distributions.spaces import as_given, columns_on_simplex, on_simplex
from lacewing.ir.expr import Axis, Expr, real, table
from lacewing.ir.forms import Fold, fold, gather, substitute, total
from lacewing.ir.functions import equal, exp, fixed, maximum, minimum, shift_for_exp, where
from lacewing.ir.linalg import as_rows, forward_algorithm, stacked, transpose
from lacewing.ir.ops import Values
from lacewing.ir.random import Random
from lacewing.ir.tensor import Tensor


@dataclass(frozen=True)
class _Stack:
    """Square matrices, end to end along one axis."""

    order: int
    axis: Axis
    body: Expr

    @classmethod
    def of(cls, matrices: Tensor) -> _Stack:
        axis = Axis(matrices.size)
        return cls(matrices.shape[1], axis, matrices.flat(axis.index))

    @property
    def count(self) -> int:
        return self.axis.size // self.order**2

    def _position(self, t: Expr, i: Expr | int, j: Expr) -> Expr:
        return (minimum(maximum(t, 0), self.count - 1) * self.order + i) * self.order + j

    def entry(self, t: Expr, i: Expr | int, j: Expr) -> Expr:
        return gather(self.axis, self.body, self._position(t, i, j))

    def products(self, pairs: Values) -> _Stack:
        """The product of each pair, scaled to a sum of 1.

        A number that is out of range stands for the identity.
        """
        flat, which = Axis(len(pairs) * self.order**2), Axis(len(pairs))
        inner, side = Axis(self.order), Axis(2)
        shape = len(pairs), self.order, self.order
        p, i, j = (table(x, (flat,)) for x in np.unravel_index(np.arange(flat.size), shape))
        t, left = Tensor.of(pairs)[p, side.index], side.index < 1
        row, column = where(left, i, inner.index), where(left, inner.index, j)
        factor = where((t >= 0) & (t < self.count), self.entry(t, row, column), equal(row, column))
        product = fold(Fold.SUM, inner, fold(Fold.PRODUCT, side, factor))
        area = self.order**2
        scale = total(area, lambda k: substitute(product, {flat: which.index * area + k}))
        scale = maximum(fixed(scale), 1e-300)
        return _Stack(self.order, flat, product / gather(which, scale, p))

    def running_products(self, backwards: bool = False) -> _Stack:
        """Up to each matrix or, if backwards, from it on. Each is right up to a factor."""
        stack, times = self, np.arange(self.count)
        for level in range((self.count - 1).bit_length()):
            pairs = (times, times + 2**level) if backwards else (times - 2**level, times)
            stack = stack.products(np.column_stack(pairs))
        return stack


@dataclass(frozen=True, eq=False)
class HiddenMarkov(Distribution):
    log_emissions: Tensor  # by state and time
    transitions: Tensor
    initial: Tensor

    def requirements(self) -> list[Requirement]:
        rows = as_given(columns_on_simplex(transpose(self.transitions), "row"), "a matrix")
        return rows + as_given(on_simplex(self.initial), "initial probabilities")

    @property
    def _shifts(self) -> Tensor:
        states, times = self.log_emissions.shape

        def shift(t: Expr) -> Expr:
            logs = Tensor.build((states,), lambda j: fixed(self.log_emissions[j, t]))
            return shift_for_exp(logs.fold(Fold.MAXIMUM))

        return Tensor.build((times,), shift)

    @property
    def _steps(self) -> Tensor:
        """By time, the weight of each move and what is seen after it. The first has equal rows."""
        (states, times), shifts = self.log_emissions.shape, self._shifts

        def weight(t: Expr, i: Expr, j: Expr) -> Expr:
            move = where(t > 0, self.transitions[i, j], self.initial[j])
            return move * exp(self.log_emissions[j, t] - shifts[t])

        return Tensor.build((times, states, states), weight)

    def _futures(self) -> Tensor:
        """By time and state, in proportion to the chance of what is seen later."""
        (states, times), rest = self.log_emissions.shape, _Stack.of(self._steps)
        rest = rest.running_products(backwards=True)
        return Tensor.build(
            (times, states),
            lambda t, i: where(t < times - 1, total(states, lambda j: rest.entry(t + 1, i, j)), 1),
        )

    def log_marginal(self) -> Expr:
        (states, times), shifts = self.log_emissions.shape, self._shifts
        if states == 1:
            return self.log_emissions.sum()
        seen = Tensor.build((times, states), lambda t, j: exp(self.log_emissions[j, t] - shifts[t]))
        rows = stacked(stacked(as_rows(self.initial), self.transitions), seen)
        return shifts.sum() + rows.through(forward_algorithm(states), ()).body

    def state_probabilities(self) -> Tensor:
        """By state and time, given all that is seen."""
        shape, states = self.log_emissions.shape, self.initial.size
        if states == 1:
            return Tensor.build(shape, lambda j, t: 1.0)
        pasts, futures = _Stack.of(self._steps).running_products(), self._futures()
        joint = Tensor.build(shape, lambda j, t: pasts.entry(t, 0, j) * futures[t, j])
        return Tensor.build(shape, lambda j, t: joint[j, t] / total(states, lambda k: joint[k, t]))

    def draw_states(self, random: Random) -> Tensor:
        """Draw the next state from every state at every time, then follow those moves."""
        states, times = self.log_emissions.shape
        if states == 1:
            return Tensor.build((times,), lambda t: 1.0)
        steps, futures = self._steps, self._futures()

        def is_next(t: Expr, i: Expr, j: Expr) -> Expr:
            weights = Tensor.build((states,), lambda k: steps[t, i, k] * futures[t, k])
            return real(equal(Categorical(weights).draw(random.at(t)), j + 1))

        paths = _Stack.of(Tensor.build(steps.shape, is_next)).running_products()
        return Tensor.build(
            (times,), lambda t: total(states, lambda j: where(paths.entry(t, 0, j) > 0, j + 1, 0))
        )
