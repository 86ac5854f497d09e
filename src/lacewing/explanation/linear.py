"""Small linear programs over named, non-negative coordinates."""

from collections.abc import Hashable

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import coo_array


class LinearProgram:
    def __init__(self) -> None:
        self._costs: dict[Hashable, float] = {}
        self._rows: list[tuple[dict[Hashable, float], float]] = []  # sum of terms <= limit

    def cost(self, name: Hashable, weight: float) -> None:
        self._costs[name] = self._costs.get(name, 0) + weight

    def shorten(self, low: Hashable, high: Hashable, weight: float) -> None:
        self.cost(high, weight)
        self.cost(low, -weight)

    def separate(self, low: Hashable, high: Hashable, gap: float) -> None:
        self._rows.append(({low: 1, high: -1}, -gap))

    def attract(self, a: Hashable, b: Hashable, weight: float, slack: float = 0) -> None:
        """Charge for the distance between two coordinates, beyond the slack."""
        excess = object()
        self.cost(excess, weight)
        self._rows += [({a: sign, b: -sign, excess: -1}, slack) for sign in (1, -1)]

    def solve(self) -> dict[Hashable, float]:
        names = dict.fromkeys([*self._costs, *(name for terms, _ in self._rows for name in terms)])
        if not self._rows:
            return dict.fromkeys(names, 0.0)
        column = {name: k for k, name in enumerate(names)}
        entries = [
            (row, column[name], value)
            for row, (terms, _) in enumerate(self._rows)
            for name, value in terms.items()
        ]
        rows, columns, values = np.array(entries).T
        shape = len(self._rows), len(names)
        result = linprog(  # type: ignore[call-overload]  # its stub omits sparse arrays
            [self._costs.get(name, 0) for name in names],
            coo_array((values, (rows.astype(int), columns.astype(int))), shape=shape),
            [limit for _, limit in self._rows],
            method="highs-ds",
        )
        assert result.x is not None, result.message
        return dict(zip(names, result.x.tolist(), strict=True))
