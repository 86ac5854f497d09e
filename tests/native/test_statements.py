"""Native code against the plain evaluator."""

import numpy as np
import pytest
from random_programs import MOST_TRIPS, SIZE, RandomProgram, random_inputs
from support import PROCESSORS, frame_of

from lacewing.ir import functions as f
from lacewing.ir.evaluator import interpret
from lacewing.ir.expr import Array, Axis, Storage, lift, real
from lacewing.ir.linalg import SORT
from lacewing.ir.ops import Op, Type
from lacewing.ir.statements import (
    INPUT,
    OUTPUT,
    Accumulate,
    Apply,
    For,
    If,
    Store,
    add_to_target,
    assign,
    scalar,
)

NOTHING = np.empty(0)


@pytest.mark.parametrize("seed", range(12))
def test_random_programs(seed):
    body, rng = RandomProgram(seed).body, np.random.default_rng(seed)
    frames = [frame_of(body, processor) for processor in PROCESSORS]
    for trips in range(seed % 3, MOST_TRIPS + 1, 3):
        inputs = random_inputs(rng, trips)
        expected = interpret(body, inputs, NOTHING)
        assert np.isfinite(expected)
        for frame in frames:
            assert frame.run("kernel", inputs, NOTHING) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("processor", PROCESSORS, ids=str)
def test_lanes_touch_only_their_own_elements_at_every_trip_count(processor):
    rng, axis = np.random.default_rng(0), Axis()
    i, count = axis.counter, scalar("count", Type.INT)
    groups = Array("groups", Storage.SHARED, Type.INT, np.r_[[2] * 9, rng.integers(4, size=15)])
    writes = [
        Store(OUTPUT, i, f.exp(INPUT[groups[i]])),
        Store(OUTPUT, 30 + 2 * i, f.cos(INPUT[i])),
        Accumulate(OUTPUT, 80 + groups[i], INPUT[i]),
        Accumulate(OUTPUT, 85 + groups[i], INPUT[i] - 3, Op.MAXIMUM),
        Accumulate(OUTPUT, lift(90), INPUT[i] - 3, Op.MAXIMUM),
        Accumulate(OUTPUT, 91 + i, INPUT[0]),
        add_to_target(1 / abs(INPUT[i])),
    ]
    stop = f.integer(INPUT[SIZE]) + 1
    body = [
        For(axis, lift(1), stop, writes, lanes=True),
        For(axis, lift(1), stop, [Accumulate(count, lift(0), groups[i])], lanes=True),
        add_to_target(real(count[0])),
    ]
    frame = frame_of(body, processor)
    for trips in range(-2, MOST_TRIPS + 1):
        inputs = random_inputs(rng, trips)
        found, expected = np.full((2, 125), -9.0)
        target = interpret(body, inputs, expected)
        assert frame.run("kernel", inputs, found) == pytest.approx(target)
        np.testing.assert_allclose(found, expected, rtol=1e-13)


def test_a_value_recomputed_in_a_branch_is_not_used_after_it():
    x = scalar("x")
    term = add_to_target(f.square(x[0]))
    body = [assign(x, INPUT[0]), term, If(INPUT[0] > 0, [assign(x, 5), term]), term]
    frame = frame_of(body)
    assert frame.run("kernel", np.array([2.0]), NOTHING) == 4 + 25 + 25
    assert frame.run("kernel", np.array([-2.0]), NOTHING) == 4 + 4


def test_a_routine_may_overwrite_what_has_been_read():
    work = Array("work", Storage.WORK, values=np.array([3.0, 2.0, 10.0, 10.0]), overwritten=True)
    body = [add_to_target(work[2]), Apply(SORT, 2, work, lift(0), lift(2)), add_to_target(work[2])]
    assert frame_of(body).run("kernel", NOTHING, NOTHING) == interpret(body, NOTHING, NOTHING) == 12
