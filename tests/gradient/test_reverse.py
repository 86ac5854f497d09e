"""Gradients of programs that overwrite, branch and repeat."""

import numpy as np
import pytest
from random_programs import SIZE, RandomProgram, random_inputs
from support import PROCESSORS, Stack, finite_differences, frame_of

from lacewing.gradient.reverse import differentiate
from lacewing.ir import functions as f
from lacewing.ir.evaluator import interpret
from lacewing.ir.expr import Array, Axis, Storage, lift, real
from lacewing.ir.forms import Subscript, subscript
from lacewing.ir.ops import Type
from lacewing.ir.statements import (
    INPUT,
    For,
    Reserve,
    Store,
    While,
    add_to_target,
    assign,
    scalar,
)


def value_and_gradient(frame, inputs):
    gradient = np.full(len(inputs), np.nan)
    return frame.run("kernel", np.array(inputs, float), gradient), gradient


@pytest.mark.parametrize("seed", range(100, 112))
def test_random_programs(seed):
    body, rng = RandomProgram(seed).body, np.random.default_rng(seed)
    plain = frame_of(body)
    frame = frame_of(differentiate(body, lift(SIZE)), PROCESSORS[seed % len(PROCESSORS)])
    for trips in range(21):
        inputs = random_inputs(rng, trips)

        def target(point, trips=trips):
            return plain.run("kernel", np.append(point, trips), np.empty(0))

        value, gradient = value_and_gradient(frame, inputs)
        assert value == pytest.approx(target(inputs[:SIZE]), abs=1e-9)
        expected = finite_differences(target, inputs[:SIZE], 1e-7)
        np.testing.assert_allclose(gradient[:SIZE], expected, rtol=1e-4, atol=1e-4)


def decay():
    """Multiplies `first` by `rate` while it exceeds `least`, keeping each value in a local.

    The local is then overwritten with its running sums, and the target is the sum of those.
    """
    first, rate, least = INPUT[0], INPUT[1], INPUT[2]
    arena, level, axis = Stack("arena"), scalar("level"), Axis()
    n, start, i = scalar("n", Type.INT), scalar("start", Type.INT), axis.counter
    local, shrink = arena.array, assign(level, level[0] * rate)

    def at(position):
        return start[0] + subscript(position, Subscript(None, 0), size=n[0])

    return [
        assign(level, first),
        While(level[0] > least, [shrink, assign(n, n[0] + 1)]),
        *arena.allocate(scalar("other", Type.INT), 3),
        *arena.allocate(start, n[0]),
        assign(level, first),
        For(axis, lift(0), n[0], [Store(local, at(i + 1), level[0]), shrink]),
        For(axis, lift(1), n[0], [Store(local, at(i + 1), local[at(i + 1)] + local[at(i)])]),
        For(axis, lift(0), n[0], [add_to_target(local[at(i + 1)])], lanes=True),
        arena.release(start),
    ]


@pytest.mark.parametrize("processor", PROCESSORS, ids=str)
def test_a_recurrence_in_a_local_sized_at_run_time(processor):
    body = differentiate(decay(), lift(3))
    frame = frame_of(body, processor)
    for first, rate in [(0.5, 0.5), (1.5, 0.5), (9, 0.8), (30, 0.999), (9, 0.7)]:
        n = max(0, int(np.ceil(-np.log(first) / np.log(rate))))
        k = np.arange(n)
        total = (n - k) @ rate**k
        slopes = [total, first * ((n - k) * k) @ rate ** (k - 1), 0]
        value, gradient = value_and_gradient(frame, [first, rate, 1])
        assert value == pytest.approx(first * total)
        np.testing.assert_allclose(gradient, slopes, rtol=1e-10)
        if n < 10:
            assert interpret(body, np.array([first, rate, 1.0]), gradient) == pytest.approx(value)
            np.testing.assert_allclose(gradient, slopes, rtol=1e-10)


def test_a_store_that_changes_its_own_index():
    cells = Array("cells", Storage.WORK, values=np.zeros(2), overwritten=True)
    body = [
        Store(cells, lift(0), real(0)),
        Store(cells, lift(1), INPUT[1]),
        Store(cells, f.integer(cells[0]), INPUT[0] * cells[1]),
        add_to_target(cells[0] + cells[1]),
    ]
    value, gradient = value_and_gradient(frame_of(differentiate(body, lift(2))), [0.5, 3])
    assert (value, *gradient) == (4.5, 3, 1.5)


def test_a_growing_array_keeps_no_adjoint_between_calls():
    cells = Array("cells", Storage.GROWING)
    body = [Reserve(cells, lift(1)), Store(cells, lift(0), INPUT[0]), add_to_target(cells[0] ** 2)]
    frame = frame_of(differentiate(body, lift(1)))
    assert [value_and_gradient(frame, [x])[1][0] for x in (3, 4)] == [6, 8]
