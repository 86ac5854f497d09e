"""Sums of terms: drop the constants, add up what data allow, and weigh repeated rows."""

import dataclasses
from collections.abc import Iterable
from functools import reduce

import numpy as np

from lacewing.errors import Span
from lacewing.ir.expr import Axis, Expr, Storage, real, table
from lacewing.ir.forms import Fold, fold, replace, substitute, walk
from lacewing.ir.functions import guard, times
from lacewing.ir.hoist import SharedAxes
from lacewing.ir.ops import Op
from lacewing.ir.plates import (
    Plate,
    Step,
    columns_of,
    count,
    distinct,
    flat_rows,
    is_node,
    tables_in,
)
from lacewing.ir.ranges import range_of
from lacewing.structure.regression import compressed

_ONE = real(1)
_FEWEST_COLLAPSED = 16
_NEEDING = (Op.EXP, Op.SOFTPLUS)

Collapse = tuple[Span | None, int, int]  # a term's rows, and the most that any part of it keeps


def linear_pieces(
    root: Expr, weight: Expr = _ONE, opening: bool = True, sparing: bool = False
) -> list[tuple[Expr, Expr, Plate]]:
    """`weight * root` as data times other expressions; if `opening`, summed over further axes."""
    found: dict[tuple[Expr, Plate], Expr] = {}
    stack: list[tuple[Expr, Expr, Plate]] = [(root, weight, ())]
    # A sum that a function needs anyway, such as a linear predictor, is cheapest left whole.
    needed = (
        {arg for part in walk([root]) if part.op in _NEEDING for arg in part.args}
        if sparing
        else set()
    )
    while stack:
        expr, factor, axes = stack.pop()
        op, args = (None if expr in needed and expr.axes else expr.op), expr.args
        if op in (Op.MULTIPLY, Op.TIMES) and (args[0].is_data or args[1].op is Op.REDUCE):
            args = args[::-1]
        if op in (Op.ADD, Op.SUBTRACT):
            stack += [(args[1], factor if op is Op.ADD else -factor, axes), (args[0], factor, axes)]
        elif op is Op.NEGATE:
            stack.append((args[0], -factor, axes))
        elif op is Op.GUARD and not args[1].is_constant(0):
            stack += [(guard(args[0], 0), factor, axes), (args[1], factor, axes)]
        elif op in (Op.MULTIPLY, Op.TIMES) and args[1].is_data and range_of(args[1]).finite:
            stack.append((args[0], factor * args[1], axes))
        elif opening and op and (inner := _as_sum(expr, args, [*factor.axes, *root.axes, *axes])):
            stack.append((inner[1], factor, (*axes, inner[0])))
        else:
            factor, expr = (times(factor, expr), _ONE) if expr.is_data else (factor, expr)
            found[expr, axes] = found[expr, axes] + factor if (expr, axes) in found else factor
    return [(factor, expr, axes) for (expr, axes), factor in found.items()]


def _as_sum(expr: Expr, args: tuple[Expr, ...], taken: list[Axis]) -> tuple[Axis, Expr] | None:
    """The axis and term of a sum, or of a multiple of one."""
    form, multiple = (args[0], args[1]) if expr.op is Op.MULTIPLY else (expr, _ONE)
    if form.op is not Op.REDUCE or form.payload.kind is not Fold.SUM:
        return None
    (axis,) = form.payload.axes
    return None if axis in taken else (axis, form.args[0] * multiple)


def _scaled(factor: Expr, expr: Expr) -> Expr:
    return (
        factor * expr if range_of(factor).nonzero or range_of(expr).finite else times(factor, expr)
    )


def _added(terms: Iterable[Expr]) -> Expr:
    return reduce(Expr.__add__, terms, real(0))


def summed(axis: Axis, term: Expr, weight: Expr) -> Expr:
    """The weighted sum along an axis. Whatever does not vary along it stays outside the loop."""
    inside, outside = [], []
    for factor, expr, _ in linear_pieces(term, weight, opening=False):
        if axis in expr.axes:
            inside.append(_scaled(factor, expr))
        else:
            outside.append(_scaled(fold(Fold.SUM, axis, factor), expr))
    return _added([*outside, fold(Fold.SUM, axis, _added(inside))])


def total_of(terms: Iterable[Step]) -> Expr:
    """The sum of every row of the terms, constants and all."""
    totals = []
    for term in terms:
        totals.append(term.value)
        for axis in term.plate:
            totals[-1] = summed(axis, totals[-1], _ONE)
    return _added(totals)


def reduced(
    term: Step, collapsing: bool = True, record: list[Collapse] | None = None
) -> list[Step]:
    """Terms with the same sum, up to a constant, each on just the axes that it varies along."""
    if term.value.op is Op.TIMES and _is_switch(switch := term.value.args[0]):
        inner = reduced(term.with_value(term.value.args[1]), collapsing, record)
        return [step.with_value(times(switch, step.value)) for step in inner]
    by_plate: dict[Plate, list[tuple[Expr, Expr]]] = {}
    for factor, expr, axes in linear_pieces(term.value, sparing=True):
        for axis in (*term.plate, *axes):
            if axis not in expr.axes:
                factor = fold(Fold.SUM, axis, factor)
        if not factor.is_constant(0) and not (expr is _ONE and range_of(factor).finite):
            by_plate.setdefault(expr.axes, []).append((factor, expr))
    steps = []
    for plate, pieces in by_plate.items():
        regressions = [collapsing and _regression(plate, *piece) for piece in pieces]
        steps += [dataclasses.replace(step, span=term.span) for step in regressions if step]
        if pieces := [piece for piece, step in zip(pieces, regressions, strict=True) if not step]:
            step = Step(plate, _added(_scaled(*piece) for piece in pieces), span=term.span)
            steps.append((collapsing and _collapsed(step, pieces)) or step)
    if record is not None and steps:
        record.append((term.span, count(term.plate), max(count(step.plate) for step in steps)))
    return steps


def _is_switch(expr: Expr) -> bool:
    """One number that a run sets beforehand, as to leave out a fold."""
    is_set = expr.op is Op.LOAD and expr.payload.storage is Storage.WORK and not is_node(expr)
    return is_set and not expr.axes


def _regression(plate: Plate, factor: Expr, expr: Expr) -> Step | None:
    """A Gaussian likelihood with one scale, and a mean that is linear in a few unknowns."""
    if count(plate) < _FEWEST_COLLAPSED or (residual := _residual(expr)) is None:
        return None
    scale, parts = _ONE, [replace(expr, {residual: _ONE})]
    while parts:
        if (part := parts.pop()).op is Op.MULTIPLY:
            parts += part.args
        elif part.is_data:
            factor *= part
        else:
            scale *= part
    if scale.axes or not range_of(factor).nonzero:
        return None
    if (found := compressed(plate, abs(factor), linear_pieces(residual))) is None:
        return None
    sign = 1 if range_of(factor).lower > 0 else -1
    return Step(found[:1], sign * scale * found[1] ** 2)


def _collapsed(step: Step, pieces: list[tuple[Expr, Expr]]) -> Step | None:
    """Rows that differ only in their factors become one row, with the sum of the factors.

    So do rows that differ only in y within (y - mean)^2, through y's mean and sum of squares.
    """
    plate, rows = step.plate, count(step.plate)
    if rows < _FEWEST_COLLAPSED:
        return None
    residuals = [_residual(expr) if range_of(factor).nonzero else None for factor, expr in pieces]
    residuals = [
        each if each is not None and range_of(each.args[0]).finite else None for each in residuals
    ]
    keys = [
        expr if residual is None else replace(expr, {residual: residual.args[1]})
        for (_, expr), residual in zip(pieces, residuals, strict=True)
    ]
    first, kind = distinct([np.zeros(rows, bool), *columns_of(tables_in(keys), plate)])
    if 2 * len(first) > rows:
        return None
    new, positions = flat_rows(plate, first)
    terms = []
    for (factor, expr), residual in zip(pieces, residuals, strict=True):
        weights = factor.over(plate).ravel()
        weight = np.bincount(kind, weights)
        if residual is not None:
            y = residual.args[0].over(plate).ravel()
            centre = np.bincount(kind, weights * y) / weight
            squares = table(np.bincount(kind, weights * (y - centre[kind]) ** 2), new)
            terms.append(_scaled(squares, substitute(replace(expr, {residual: _ONE}), positions)))
            centres = table(centre[kind].reshape([axis.size for axis in plate]), plate)
            expr = replace(expr, {residual: centres - residual.args[1]})
        terms.append(_scaled(table(weight, new), substitute(expr, positions)))
    return Step(new, _added(terms), span=step.span)


def _residual(expr: Expr, is_squared: bool = False) -> Expr | None:
    """`y - mean`, where y is data and the expression is proportional to the square of that."""
    if expr.op is Op.SUBTRACT and is_squared:
        return expr if expr.args[0].op is Op.TABLE else None
    if expr.op is Op.POWER and expr.args[1].is_constant(2) and not is_squared:
        return _residual(expr.args[0], is_squared=True)
    for inner, other in (expr.args, expr.args[::-1]) if expr.op in (Op.MULTIPLY, Op.TIMES) else ():
        if (found := _residual(inner, is_squared)) is not None and found not in walk([other]):
            return found
    return None


def fused(steps: Iterable[Step]) -> list[Step]:
    """Terms on plates of one shape as one term, so that they share a loop and their work."""
    shared = SharedAxes()
    others: list[Step] = []
    terms: dict[Plate, list[Expr]] = {}
    for step in map(shared.rename, steps):
        if step.target is None:
            terms.setdefault(step.plate, []).append(step.value)
        else:
            others.append(step)
    return others + [Step(plate, _added(values)) for plate, values in terms.items()]
