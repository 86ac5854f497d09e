"""Turns scheduled steps into loops."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce

from lacewing.ir.expr import Array, Axis, Expr, apply, lift, table
from lacewing.ir.forms import Fold, rebuild, substitute, walk
from lacewing.ir.functions import where
from lacewing.ir.hoist import cost_of, hoist
from lacewing.ir.layout import Layout, loop_order
from lacewing.ir.ops import Op, Type
from lacewing.ir.plates import NODES, Memory, Step, count, is_node
from lacewing.ir.schedule import Stage, only_needed, schedule
from lacewing.ir.statements import (
    Accumulate,
    Apply,
    For,
    If,
    Statement,
    Store,
    While,
    add_to_target,
    assign,
    expressions_in,
    scalar,
)

At = Mapping[Axis, Expr]  # the run-time position along each axis
Ranges = Mapping[Axis, tuple[Expr, Expr, float]]  # start, stop and the usual number of rows

_FEWEST_LANES, _FEWEST_CHEAP_LANES, _CHEAP_ROW = 2.5, 4.5, 20
_TERMS_PER_PASS, _CHEAP_TERM = 8, 8


def plan(steps: Sequence[Step], memory: Memory) -> list[Stage]:
    """The work that the terms and outputs among the steps need, in order."""
    hoisted = hoist(only_needed(steps, memory.size), memory)
    return schedule(hoisted, memory.size)


def estimated_nanoseconds(stages: Sequence[Stage]) -> float:
    """Of a value with its gradient. It reads no clock and no processor, so it is repeatable."""
    instructions = 0.0
    for stage in stages:
        for step in stage.steps:
            value, rows = step.value, count(step.plate)
            if value.op is Op.MATRIX:
                instructions += rows * value.payload.kind.instructions(value.payload.axes[0].size)
                continue
            if value.op is Op.REDUCE:
                value, rows = value.args[0], rows * value.payload.axes[0].size
            passes = len(stage.bounds[0]) if stage.bounds else 1
            instructions += (cost_of(value) + 4) * (rows / 8 + passes)
    return 10 + 0.4 * instructions


def lower(stages: Sequence[Stage], memory: Memory) -> list[Statement]:
    loops = Loops(stages, memory)
    body = [statement for stage in stages for statement in loops.stage(stage)]
    loops.layout.close()
    return body


def _fills_lanes(rows: float, body: list[Statement]) -> bool:
    """A load waits long for a masked store, so a few rows share a vector only if they are dear."""
    if not _FEWEST_LANES <= rows < _FEWEST_CHEAP_LANES:
        return rows >= _FEWEST_CHEAP_LANES
    return sum(cost_of(expr) for each in body for expr in expressions_in(each)) >= _CHEAP_ROW


class Loops:
    def __init__(self, stages: Sequence[Stage], memory: Memory, lasting: bool = False) -> None:
        self.layout = Layout([step for stage in stages for step in stage.steps], memory, lasting)

    def stage(self, stage: Stage) -> list[Statement]:
        if stage.bounds is None:
            return self.step(stage.steps[0], {}, {})
        levels, level = Axis(len(stage.bounds[0]) - 1), Axis()
        body: list[Statement] = []
        for step, bounds in zip(stage.steps, stage.bounds, strict=True):
            start, stop = (
                self.layout.entry(table(ends, [levels]), {levels: level.counter})
                for ends in (bounds[:-1], bounds[1:])
            )
            usual = bounds[-1] / (bounds[1:] > bounds[:-1]).sum()
            rows = self.step(step, {}, {step.plate[0]: (start, stop, usual)})
            body += rows if count(step.plate) > 1 else [If(start < stop, rows)]
        return [For(level, lift(0), self.layout.integer(levels.size), body)]

    def step(self, step: Step, at: At, ranges: Ranges) -> list[Statement]:
        """Loops over every axis of the plate that `at` does not fix."""
        value = step.value
        axes = [axis for axis in step.plate if axis not in at]

        def nest(
            axes: Sequence[Axis], body: Callable[[At], list[Statement]], lanes: bool = True
        ) -> list[Statement]:
            return self.nest(axes, at, ranges, body, lanes)

        if value.op is Op.MATRIX:
            return nest(axes, lambda at: [self.routine(step, at)], lanes=False)
        if value.op is Op.SEARCH:
            return nest(axes, lambda at: self.search(step, at), lanes=False)
        if value.op is not Op.REDUCE:
            return nest(axes, lambda at: [self.write(step, at, self.expression(value, at))])
        kind, body = value.payload.kind, value.args[0]
        if kind is not Fold.SUM and body.op is not Op.FIXED:
            return nest(axes, lambda at: self.running_fold(step, at), lanes=False)
        start = nest(axes, lambda at: [self.write(step, at, lift(kind.identity))])
        return [*start, *self.accumulation(step, axes, at, ranges)]

    def accumulation(self, step: Step, axes: list[Axis], at: At, ranges: Ranges) -> list[Statement]:
        """Where rows fill the lanes, each pass over them takes several terms of their sums."""
        kind, (axis,), body = step.value.payload.kind, step.value.payload.axes, step.value.args[0]

        def take(terms: Callable[[At], list[Expr]], outer: list[Axis]) -> list[Statement]:
            def accumulate(at: At) -> list[Statement]:
                values = [self.expression(body, {**at, axis: k}) for k in terms(at)]
                return [
                    Accumulate(
                        *self.place(step, at), reduce(partial(apply, kind.op), values), kind.op
                    )
                ]

            return self.nest([*axes, *outer], at, ranges, accumulate, True)

        rows = max([ranges[a][2] if a in ranges else a.size for a in axes], default=0)
        if rows < axis.size or axis.size < _TERMS_PER_PASS or cost_of(body) > _CHEAP_TERM:
            return take(lambda at: [at[axis]], [axis])
        passes, spare = Axis(axis.size // _TERMS_PER_PASS), axis.size % _TERMS_PER_PASS
        first = self.layout.integer(axis.size - spare)
        whole = take(
            lambda at: [
                at.get(passes, lift(0)) * _TERMS_PER_PASS + k for k in range(_TERMS_PER_PASS)
            ],
            [passes],
        )
        return whole + (take(lambda at: [first + k for k in range(spare)], []) if spare else [])

    def nest(
        self,
        axes: Sequence[Axis],
        at: At,
        ranges: Ranges,
        body: Callable[[At], list[Statement]],
        lanes: bool,
    ) -> list[Statement]:
        spans = {
            axis: ranges.get(axis) or (lift(0), self.layout.integer(axis.size), axis.size)
            for axis in loop_order(axes)
        }
        order = sorted(spans, key=lambda axis: spans[axis][2])
        statements = body({**at, **{axis: axis.counter for axis in order}})
        for axis in reversed(order):
            start, stop, usual = spans[axis]
            across = lanes and axis is order[-1] and _fills_lanes(usual, statements)
            statements = [For(axis, start, stop, statements, across)]
        return statements

    def place(self, step: Step, at: At) -> tuple[Array, Expr]:
        assert step.target is not None
        if step.array is NODES:
            return self.layout.place(step.target, at)
        return step.array, self.layout.entry(step.target, at)

    def write(self, step: Step, at: At, value: Expr) -> Statement:
        if step.target is None:
            return add_to_target(value, step.span)
        return Store(*self.place(step, at), value, span=step.span)

    def expression(self, root: Expr, at: At) -> Expr:
        done: dict[Expr, Expr] = {}
        for expr in walk([root], lambda expr: expr.op is not Op.PICK and not is_node(expr)):
            if expr.op is Op.TABLE:
                done[expr] = self.layout.entry(expr, at)
            elif is_node(expr):
                array, index = self.layout.place(expr.args[0], at)
                done[expr] = array[index]
            elif expr.op is Op.PICK:
                picked = {expr.payload.axes[0]: self.expression(expr.args[1], at)}
                done[expr] = self.expression(expr.args[0], {**at, **picked})
            elif expr.op is Op.TRIAL:
                done[expr] = at[expr.payload]
            else:
                done[expr] = rebuild(expr, [done[arg] for arg in expr.args])
        return done[root]

    def running_fold(self, step: Step, at: At) -> list[Statement]:
        """A product, or a maximum with a gradient, whose partial results go on the tape."""
        kind, (axis,) = step.value.payload.kind, step.value.payload.axes
        running = scalar("running")
        term = self.expression(step.value.args[0], {**at, axis: axis.counter})
        update = assign(running, apply(kind.op, running[0], term))
        return [
            assign(running, kind.identity),
            For(axis, lift(0), self.layout.integer(axis.size), [update]),
            self.write(step, at, running[0]),
        ]

    def search(self, step: Step, at: At) -> list[Statement]:
        """Bisection on the bits of a real, which ends exactly within 64 steps."""
        condition, lower, upper = step.value.args
        low, high, middle = (scalar(name, Type.INT) for name in ("low", "high", "middle"))

        def flipped(bits: Expr) -> Expr:
            """Maps bits to integers in the order of their reals, and back."""
            return where(bits < 0, apply(Op.XOR, bits, lift(2**63 - 1)), bits)

        trial = {step.value.payload.axes[0]: apply(Op.FROM_BITS, flipped(middle[0]))}
        halve = [
            assign(middle, low[0] + apply(Op.SHIFT_RIGHT, high[0] - low[0], lift(1))),
            If(
                self.expression(condition, {**at, **trial}),
                [assign(high, middle[0])],
                [assign(low, middle[0] + 1)],
            ),
        ]
        return [
            assign(low, flipped(apply(Op.BITS, self.expression(lower, at)))),
            assign(high, flipped(apply(Op.BITS, self.expression(upper, at)))),
            While(low[0] < high[0], halve),
            self.write(step, at, apply(Op.FROM_BITS, flipped(low[0]))),
        ]

    def routine(self, step: Step, at: At) -> Statement:
        def start_of(elements: Expr) -> Expr:
            first = {axis: lift(0) for axis in elements.axes if axis not in step.plate}
            return self.layout.place(substitute(elements, first), at)[1]

        assert step.target is not None
        binder, source = step.value.payload, step.value.args[0].args[0]
        order, work = binder.axes[0].size, self.layout.work
        return Apply(binder.kind, order, work, start_of(source), start_of(step.target))
