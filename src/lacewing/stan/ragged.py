"""Takes apart a formula that meets many sizes, so that its code does not grow with the data."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

import numpy as np

from lacewing.errors import ModelError
from lacewing.ir.expr import Expr
from lacewing.ir.tensor import Tensor
from lacewing.stan.columns import Column
from lacewing.stan.formulas import Formula, Leaf
from lacewing.stan.registry import FUNCTIONS, result_type
from lacewing.stan.types import INT, MATRIX, REAL, VECTOR, VOID
from lacewing.stan.values import Value, shape_of

if TYPE_CHECKING:
    from lacewing.stan.recorder import Recorder

_SUMMED = ("_lpdf", "_lpmf", "_lupdf", "_lupmf", "_lcdf", "_lccdf")


class Parts:
    """Each operation on its own. Products, densities and draws then go row by row."""

    def __init__(self, whole: Formula) -> None:
        self.whole = whole
        self._alone = {part: _with_leaves(part) for part in whole.parts}
        self._by_row = {part: _for_one_row(alone) for part, alone in self._alone.items()}
        self._sum = Formula(whole.span, REAL, "sum", Tensor.sum, [Tensor], [_leaf(whole)])

    def record(self, recorder: Recorder, values: list[Value]) -> Value:
        found: dict[Leaf | Formula, Value] = dict(zip(self.whole.leaves, values, strict=True))
        for part, alone in self._alone.items():
            given = [found[argument] for argument in part.arguments]
            lengths = {shape_of(value)[0] for value in given if shape_of(value)}
            by_row = self._by_row[part]
            if self.whole in recorder.conditional:
                recorder.conditional |= {alone, by_row or alone}
            if by_row is None or not lengths or not all(map(np.size, given)):
                found[part] = recorder.record(alone, given, may_part=False)
            elif part.name == "*":
                found[part] = _product(recorder, by_row, *given)
            elif len(lengths) > 1:
                found[part] = recorder.record(alone, given, may_part=False)  # which will object
            else:
                columns = [Column(value) if shape_of(value) else value for value in given]
                rows = recorder.record_rows(by_row, columns, lengths.pop()).values
                is_sum = part.type.is_scalar
                found[part] = recorder.record(self._sum, [rows], may_part=False) if is_sum else rows
        return found[self.whole]


def _leaf(like: Leaf | Formula) -> Leaf:
    return Leaf(like.span, like.type, list)


def _with_leaves(part: Formula) -> Formula:
    return dataclasses.replace(part, arguments=list(map(_leaf, part.arguments)))


def _for_one_row(part: Formula) -> Formula | None:
    types = [argument.type for argument in part.arguments]
    if part.name == "*" and types == [MATRIX, VECTOR]:
        return dataclasses.replace(part, type=REAL, function=_dot, kinds=[Tensor])
    if part.type == VOID or not part.name.endswith((*_SUMMED, "_rng")):
        return None
    scalars = [INT if kind.base == "int" else REAL for kind in types]
    for builtin in FUNCTIONS[part.name]:
        if builtin.build is part.function and all(kind.rank <= 1 for kind in types):
            results = [result_type(signature, scalars) for signature in builtin.signatures]
            if any(result and result.is_scalar for result in results):
                return dataclasses.replace(part, type=REAL)
    return None


def _dot(row: Tensor, vector: Tensor) -> Expr:
    return Tensor.build(row.shape, lambda k: row[k] * vector[k]).sum()


def _product(recorder: Recorder, dot: Formula, matrix: Value, vector: Value) -> Value:
    if matrix.shape[1] != len(vector):
        problem = f"a matrix with {matrix.shape[1]} columns cannot multiply a vector of size"
        raise ModelError(dot.span, f"{problem} {len(vector)}.")
    return recorder.record_rows(dot, [Column(matrix), vector], len(matrix)).values
