"""Splits steps into simple ones, so that each value is computed on as few rows as it varies over.

Afterwards a sum, search or routine is the whole value of its step, and holds no other.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial, reduce

from lacewing.ir.expr import Axis, Expr, apply, lift
from lacewing.ir.forms import (
    Binder,
    Fold,
    fold,
    matrix,
    rebuild,
    replace,
    substitute,
    transform,
    walk,
)
from lacewing.ir.ops import Op, Type, Values
from lacewing.ir.plates import NODES, Memory, Plate, Step, count, is_node, written_by
from lacewing.ir.schedule import Dependencies

_COSTS = {
    Op.CONSTANT: 0,
    Op.DIVIDE: 4,
    Op.SQRT: 6,
    **dict.fromkeys([Op.EXP, Op.EXPM1, Op.LOG, Op.LOG1P, Op.LOGISTIC], 20),
    **dict.fromkeys([Op.SOFTPLUS, Op.DIGAMMA], 40),
    Op.LGAMMA: 60,
    **dict.fromkeys([Op.REDUCE, Op.ELEMENT, Op.SEARCH], 300),
}
WORTH_SAVING = 12  # above the cost of a store and a load, with their adjoints
_LONGEST_UNROLLED = 8
_MOST_UNROLLED_NODES = 400
_LARGE_SUM, _MOST_COMPARED = 1024, 8  # terms in all rows; earlier sums of one shape


def cost_of(root: Expr) -> int:
    """Roughly the vector instructions that one evaluation takes."""
    return sum(map(_own_cost, walk([root], lambda expr: expr.op is not Op.LOAD)))


def _own_cost(expr: Expr) -> int:
    if expr.op is Op.CALL:
        return int(expr.payload.cost)
    if expr.op is not Op.POWER:
        return _COSTS.get(expr.op, 1)
    exponent = expr.args[1]
    return 4 if exponent.op is Op.CONSTANT and 2 * exponent.payload % 1 == 0 else 300


def unrolled(form: Expr) -> Expr:
    (axis,), kind = form.payload.axes, form.payload.kind
    terms = [substitute(form.args[0], {axis: lift(k)}) for k in range(axis.size)]
    return reduce(lambda a, b: apply(kind.op, a, b), terms)


def _unroll_if_short(expr: Expr, in_recurrence: bool) -> Expr | None:
    if expr.op is not Op.REDUCE:
        return None
    size = expr.payload.axes[0].size
    if size > _LONGEST_UNROLLED or (size > max(3, count(expr.axes)) and not in_recurrence):
        return None
    return unrolled(expr) if size * len(walk([expr])) <= _MOST_UNROLLED_NODES else None


class SharedAxes:
    """Renames axes by their size, so that like plates become one and can share work."""

    def __init__(self) -> None:
        self._axes: dict[tuple[int, int], Axis] = {}

    def rename(self, step: Step) -> Step:
        seen: Counter[int] = Counter()
        renamed = {}
        for axis in sorted(step.plate, key=lambda axis: axis.serial):
            if axis.size > 1:
                seen[axis.size] += 1
                renamed[axis] = self._axes.setdefault((axis.size, seen[axis.size]), Axis(axis.size))
        positions = {old: new.index for old, new in renamed.items() if old is not new}
        return step.at(tuple(sorted(renamed.values(), key=lambda axis: axis.serial)), positions)


def hoist(steps: Sequence[Step], memory: Memory) -> list[Step]:
    hoisting = _Hoisting(memory)
    for group, knot in Dependencies(steps, memory.size).groups:
        recurrent = written_by(group, memory.size) if knot else None
        for step in group:
            value = transform(step.value, partial(_unroll_if_short, in_recurrence=bool(knot)))
            if recurrent is not None:
                value = hoisting.before_recurrence(value, recurrent)
            hoisting.steps.append(step.with_value(hoisting.within(value, count(step.plate))))
    return hoisting.steps


class _Hoisting:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.steps: list[Step] = []
        self.saved: dict[Expr, Expr] = {}
        self._sums: dict[tuple[object, ...], list[tuple[Plate, Expr, Expr]]] = {}

    def within(self, root: Expr, rows: int) -> Expr:
        """The expression for a step of so many rows, reading what is better computed apart."""
        done: dict[Expr, Expr] = {}
        trials = {expr.payload for expr in walk([root]) if expr.op is Op.TRIAL}

        def is_inner(expr: Expr) -> bool:
            if expr.op is Op.LOAD or expr in self.saved:
                return False
            return not trials.isdisjoint(expr.axes) or not self.stands_apart(expr, rows)

        for expr in walk([root], is_inner):
            if expr.op is Op.LOAD or not expr.args:
                done[expr] = expr
            elif is_inner(expr):
                done[expr] = rebuild(expr, [done[arg] for arg in expr.args])
            else:
                done[expr] = self.save(expr)
        return done[root]

    def before_recurrence(self, root: Expr, recurrent: Values) -> Expr:
        """Save what does not depend on the recurrence, since outside it that can fill the lanes."""
        inside: set[Expr] = set()
        for expr in walk([root]):
            is_recurrent = is_node(expr) and recurrent[expr.args[0].payload].any()
            if is_recurrent or expr.op is Op.TRIAL or not inside.isdisjoint(expr.args):
                inside.add(expr)
        outside = [
            e for e in walk([root], inside.__contains__) if e not in inside and e.type is Type.REAL
        ]
        costly = [e for e in outside if e.op is not Op.MATRIX and cost_of(e) >= WORTH_SAVING]
        return replace(root, {expr: self.save(expr) for expr in costly})

    @staticmethod
    def stands_apart(expr: Expr, rows: int) -> bool:
        if expr.op in (Op.REDUCE, Op.SEARCH, Op.ELEMENT, Op.GATHER):
            return True
        if expr.type is not Type.REAL or expr.op is Op.FIXED or count(expr.axes) >= rows:
            return False
        return not expr.axes or cost_of(expr) >= WORTH_SAVING

    def save(self, expr: Expr) -> Expr:
        """A load of the expression's value, after steps that compute it."""
        if expr.op is Op.LOAD or not expr.args:
            return expr
        if expr not in self.saved:
            self.saved[expr] = self._compute(expr)
        return self.saved[expr]

    def _compute(self, expr: Expr) -> Expr:
        rows = count(expr.axes)
        match expr.op:
            case Op.GATHER:
                return substitute(self.save(expr.args[0]), {expr.payload.axes[0]: expr.args[1]})
            case Op.ELEMENT:
                outputs = self.save(expr.args[0])
                along = [axis for axis in outputs.axes if axis not in expr.args[0].axes]
                return substitute(outputs, dict.fromkeys(along, expr.args[1]))
            case Op.MATRIX:
                return self._routine(expr.args[0], expr.payload, expr.axes)
            case Op.REDUCE:
                (axis,), body = expr.payload.axes, expr.args[0]
                # The shift of a log-sum-exp reads what its sum will, and that is its own slope.
                if body.op is Op.FIXED:
                    self.save(body.args[0])
                elif body.op is Op.EXP and expr.payload.kind is Fold.SUM:
                    self.save(body)
                return self._fold(expr, self.within(body, rows * axis.size))
            case Op.SEARCH:
                value = rebuild(expr, [self.within(arg, 64 * rows) for arg in expr.args])
            case _:
                value = self.within(expr, rows)
        return self._define(expr.axes, value)

    def _fold(self, form: Expr, body: Expr) -> Expr:
        """Inlining can leave one large sum on several sets of axes. It is computed once."""
        kind, (axis,) = form.payload.kind, form.payload.axes
        axes = (*form.axes, axis)
        if count(axes) < _LARGE_SUM:
            return self._define(form.axes, fold(kind, axis, body))
        alike = self._sums.setdefault((kind, len(walk([body])), *(a.size for a in axes)), [])
        for others, other_body, result in alike[-_MOST_COMPARED:]:
            renamed = {old: new.index for old, new in zip(others, axes, strict=True)}
            if substitute(other_body, renamed) is body:
                return substitute(result, renamed)
        alike.append((axes, body, self._define(form.axes, fold(kind, axis, body))))
        return alike[-1][-1]

    def _define(self, plate: Plate, value: Expr, in_order: bool = False) -> Expr:
        target = self.memory.allocate(plate)
        self.steps.append(Step(plate, value, target, in_order=in_order))
        return NODES[target]

    def _routine(self, body: Expr, binder: Binder, plate: Plate) -> Expr:
        axes = (*plate, *binder.axes)
        inputs = self._define(axes, self.within(body, count(axes)), in_order=True)
        target = self.memory.allocate((*plate, Axis(binder.kind.output_size(binder.axes[0].size))))
        value = matrix(binder.kind, binder.axes, inputs)
        self.steps.append(Step(plate, value, target, in_order=True))
        return NODES[target]
