"""Rejections, bad subscripts and a full arena."""

import numpy as np
import pytest
from support import PROCESSORS, Stack, frame_of

from lacewing.errors import ModelError, Source, Span
from lacewing.gradient.reverse import differentiate
from lacewing.ir import functions as f
from lacewing.ir.evaluator import interpret
from lacewing.ir.expr import Axis, lift, real
from lacewing.ir.forms import Subscript, subscript
from lacewing.ir.ops import Type
from lacewing.ir.statements import (
    INPUT,
    OUTPUT,
    Accumulate,
    For,
    If,
    Reject,
    Status,
    Store,
    While,
    add_to_target,
    assign,
    scalar,
)
from lacewing.native import emit
from lacewing.native.module import Fault

SOURCE = Source("model", "reject\nx[k]")
FIRST, SECOND = Span(SOURCE, 0, 6), Span(SOURCE, 7, 11)
BAD_POSITIONS = [0, 4, -1, 1.5, 2.0**32 + 1, 2.0**63, 1e300, np.inf, -np.inf, np.nan]


def run(frame, *inputs):
    return frame.run("kernel", np.array(inputs, float), np.empty(len(inputs)))


def test_a_rejection_is_reported_once_and_raises_nothing():
    body = [If(INPUT[0] < 0, [Reject(span=FIRST)]), add_to_target(INPUT[0])]
    frame = frame_of(body)
    assert run(frame, -1) == interpret(body, np.array([-1.0]), np.empty(0)) == -np.inf
    assert frame.take_fault() == Fault(Status.REJECTED, FIRST, 0)
    assert run(frame, 2) == 2
    assert frame.take_fault() is None
    run(frame, -1)
    frame.raise_fault()


def test_a_rejection_does_not_hide_an_earlier_bad_subscript():
    term = add_to_target(INPUT[subscript(INPUT[0], Subscript(SECOND, 1))])
    frame = frame_of([If(INPUT[0] < 0, [Reject(span=FIRST)]), term])
    run(frame, 7)
    run(frame, -1)
    with pytest.raises(ModelError, match=r"line 2: a subscript of x\[k\] took the value 7,"):
        frame.raise_fault()


@pytest.mark.parametrize("processor", PROCESSORS, ids=str)
@pytest.mark.parametrize("lanes", [False, True])
def test_a_bad_subscript_is_reported_and_stays_in_bounds(processor, lanes):
    axis = Axis()
    at = subscript(INPUT[axis.counter], Subscript(SECOND, 3))
    writes = [Accumulate(OUTPUT, 5 + at, real(1)), add_to_target(INPUT[16 + at])]
    frame = frame_of([For(axis, lift(0), lift(11), writes, lanes)], processor)
    good = np.r_[np.arange(11) % 3 + 1, [np.nan] * 5, 1, 10, 100, np.nan]
    assert frame.run("kernel", good, np.zeros(13)) == 344
    assert frame.take_fault() is None
    for row in (0, 5, 10):
        for position in BAD_POSITIONS:
            inputs, outputs = good.copy(), np.zeros(13)
            inputs[row] = position
            assert frame.run("kernel", inputs, outputs) == -np.inf
            assert outputs[5:8].sum() == outputs.sum() == 11
            fault = frame.take_fault()  # reading a neighbour would give NaN, and no report
            assert (fault.status, fault.span) == (Status.BAD_SUBSCRIPT, SECOND)
            np.testing.assert_equal(fault.value, position)


def test_a_bad_subscript_at_an_impossible_point_is_no_fault():
    term = add_to_target(INPUT[subscript(INPUT[0], Subscript(SECOND, 1))])
    frame = frame_of([term, add_to_target(f.guard(INPUT[0] < 2, 0))])
    assert run(frame, 5) == -np.inf
    assert frame.take_fault() is None


@pytest.mark.parametrize("gradient", [False, True])
def test_a_while_loop_that_runs_off_an_array_ends(gradient):
    k = scalar("k")
    positive = INPUT[subscript(k[0] + 1, Subscript(SECOND, 3))] > 0
    body = [While(positive, [assign(k, k[0] + 1)]), add_to_target(k[0])]
    frame = frame_of(differentiate(body, lift(3)) if gradient else body)
    assert run(frame, 1, 1, -1) == 2
    assert run(frame, 1, 1, 1) == -np.inf
    assert frame.take_fault() == Fault(Status.BAD_SUBSCRIPT, SECOND, 4)


@pytest.mark.parametrize("gradient", [False, True])
def test_a_local_of_any_size_is_checked(gradient):
    arena, start, size = Stack("arena"), scalar("start", Type.INT), f.integer(INPUT[0])
    at = start[0] + subscript(INPUT[1], Subscript(SECOND, 0), size=size)
    body = [
        *arena.allocate(start, size, FIRST),
        Store(arena.array, at, INPUT[2]),
        add_to_target(arena.array[at]),
    ]
    frame = frame_of(differentiate(body, lift(3)) if gradient else body)
    for length, position in [(0, 1), (-5, 1), (3, 4), (3, np.nan)]:
        assert run(frame, length, position, 7) == -np.inf
        assert frame.take_fault().status is Status.BAD_SUBSCRIPT
    assert run(frame, 1e12, 1, 7) == -np.inf
    with pytest.raises(ModelError, match="line 1: one chain needs more than"):
        frame.raise_fault()
    assert run(frame, 5000, 5000, 7) == 7


def test_a_full_tape_is_reported_at_its_statement(monkeypatch):
    monkeypatch.setattr(emit, "ARENA_LIMIT", 100)
    x = scalar("x")
    step = Store(x, lift(0), x[0] + INPUT[1], span=SECOND)
    body = [For(Axis(), lift(0), f.integer(INPUT[0]), [step]), add_to_target(x[0])]
    frame = frame_of(differentiate(body, lift(2)))
    assert run(frame, 51, 1) == -np.inf
    assert frame.take_fault() == Fault(Status.ARENA_FULL, SECOND, 0)
    assert run(frame, 50, 1) == 50
