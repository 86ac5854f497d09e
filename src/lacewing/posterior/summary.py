"""The table of results, as a file, a data frame and text."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lacewing.data.writing import write_table
from lacewing.errors import did_you_mean
from lacewing.posterior.diagnostics import Diagnostics
from lacewing.posterior.draws import Floats, Posterior
from lacewing.posterior.quantities import Quantities

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("name", "mean", "sd", "mcse", "q2.5", "q50", "q97.5", "ess_bulk", "ess_tail", "r_hat")


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """One row for each monitored quantity."""

    names: list[str]
    figures: Diagnostics

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return self.to_text()

    def row(self, name: str) -> dict[str, float]:
        """The figures of one quantity, by column."""
        if name not in self.names:
            raise KeyError(f"{name} is not monitored. {did_you_mean(name, self.names)}".strip())
        row = self.names.index(name)
        return {column: float(values[row]) for column, values in self._columns().items()}

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        """Write UTF-8, with an empty cell for a figure that does not exist."""
        rows = [[name, *_cells(row, digits=6, r_hat_decimals=5)] for name, row in self._rows()]
        write_table({column: [row[k] for row in rows] for k, column in enumerate(COLUMNS)}, path)

    def to_frame(self) -> "pd.DataFrame":
        """The names are both a column and the index, so `frame.loc["beta[1]"]` works."""
        import pandas as pd

        # The index has no name of its own, or `sort_values("name")` would be ambiguous.
        return pd.DataFrame({"name": self.names, **self._columns()}, index=self.names)

    def to_text(self, max_rows: int | None = 40) -> str:
        """An aligned table. When rows must go, long arrays give up theirs first."""
        shown = _share_rows(self.names, len(self) if max_rows is None else max_rows)
        part = Summary(
            [self.names[i] for i in shown], self.figures.select(np.array(shown, np.intp))
        )
        table = [list(COLUMNS)]
        table += [[name, *_cells(row, digits=3, r_hat_decimals=3)] for name, row in part._rows()]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
            for name, *cells in table
        ]
        if hidden := len(self) - len(shown):
            lines.append(f"... and {hidden:,} more row{'s' if hidden > 1 else ''}")
        return "\n".join(lines)

    def _columns(self) -> dict[str, Floats]:
        return {column: getattr(self.figures, column.replace(".", "_")) for column in COLUMNS[1:]}

    def _rows(self) -> Iterator[tuple[str, list[float]]]:
        return zip(self.names, np.column_stack([*self._columns().values()]).tolist(), strict=True)


def summarise(posterior: Posterior) -> Summary:
    quantities = Quantities(posterior, posterior.monitored)
    return Summary(quantities.names, quantities.diagnose())


def _cells(row: list[float], digits: int, r_hat_decimals: int) -> list[str]:
    mean, sd, mcse, low, middle, high, ess_bulk, ess_tail, r_hat = row
    # A location gets more digits the further it is from zero, so its rounding is small beside sd.
    if sd == 0:
        precise = min(2 * digits + 3, 15)
    elif math.isfinite(sd) and math.isfinite(mean) and abs(mean) > sd:
        precise = min(digits + int(math.log10(abs(mean) / sd)), 17)
    else:
        precise = digits
    return [
        _number(mean, precise),
        _number(sd, digits),
        _number(mcse, digits - 1),
        *(_number(quantile, precise) for quantile in (low, middle, high)),
        *(_rounded_down(ess, 0) for ess in (ess_bulk, ess_tail)),
        _rounded_down(r_hat, r_hat_decimals),
    ]


def _number(value: float, digits: int) -> str:
    if math.isnan(value):
        return ""
    return f"{value:.0f}" if 10**digits - 0.5 <= abs(value) < 1e7 else f"{value + 0.0:.{digits}g}"


def _rounded_down(value: float, decimals: int) -> str:
    """Rounding down never carries a figure across the threshold that it is judged by."""
    if not math.isfinite(value):
        return _number(value, 1)
    return f"{math.floor(value * 10**decimals) / 10**decimals:.{decimals}f}"


def _share_rows(names: list[str], most: int) -> list[int]:
    """At most `most` rows: the first of every variable, then the second, and so on."""
    seen: dict[str, int] = {}
    places = []
    for name in names:
        variable = name.partition("[")[0]
        seen[variable] = seen.get(variable, 0) + 1
        places.append(seen[variable])
    return sorted(sorted(range(len(names)), key=places.__getitem__)[: max(most, 0)])
