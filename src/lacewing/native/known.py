"""Which expressions already have a value at the point where code is being emitted."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from lacewing.ir.expr import Array, Expr
from lacewing.ir.forms import walk
from lacewing.ir.ops import Op
from lacewing.native.assembly import Value


class Known:
    """Leaving a scope, or forgetting an array, costs only as much as it removes."""

    def __init__(self) -> None:
        self._values: dict[Expr, Value] = {}
        self._added: list[Expr] = []
        self._reads: dict[Expr, frozenset[Array]] = {}
        self._readers: defaultdict[Array, list[Expr]] = defaultdict(list)

    def __contains__(self, expr: Expr) -> bool:
        return expr in self._values

    def __getitem__(self, expr: Expr) -> Value:
        return self._values[expr]

    def __setitem__(self, expr: Expr, value: Value) -> None:
        self._values[expr] = value
        self._added.append(expr)
        for array in self._overwritten_arrays(expr):
            self._readers[array].append(expr)

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Values computed inside a branch or loop cannot be used after it."""
        before = len(self._added)
        yield
        while len(self._added) > before:
            self._values.pop(self._added.pop(), None)

    def forget(self, array: Array) -> None:
        """Drop whatever a write to the array may have changed."""
        for expr in self._readers.pop(array, ()):
            self._values.pop(expr, None)

    def _overwritten_arrays(self, root: Expr) -> frozenset[Array]:
        reads = self._reads
        for expr in walk([root], lambda expr: expr not in reads):
            if expr not in reads:
                own = [expr.payload] if expr.op is Op.LOAD and expr.payload.overwritten else []
                reads[expr] = frozenset(own).union(*[reads[arg] for arg in expr.args])
        return reads[root]
