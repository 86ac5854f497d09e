"""The textbook corrections of a 2x2 table, for one value of each bias parameter or for many draws.

Cells have the shape (outcome, exposure, ...): cases before non-cases, exposed before unexposed.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from lacewing.posterior.draws import Flags, Floats

CELLS = ("exposed_cases", "unexposed_cases", "exposed_noncases", "unexposed_noncases")
SELECTION = tuple(f"selection_{cell}" for cell in CELLS)
CONFOUNDER = ("confounder_exposed", "confounder_unexposed", "confounder_ratio")

# In the order of correction, which is the reverse of the order in which they arose.
SOURCES = {
    "misclassification": ("sensitivity", "specificity"),
    "selection": (*SELECTION, "selection_ratio"),
    "confounding": CONFOUNDER,
}
Parameters = Mapping[str, Floats]


def accuracy_names(given: Collection[str], quantity: str) -> tuple[str, str]:
    """The parameter that holds in the first group, and in the comparison group."""
    other = f"comparison_{quantity}"
    return quantity, other if other in given else quantity


@dataclass(frozen=True)
class Study:
    measure: str  # "odds" or "risk"
    misclassified: str  # "exposure" or "outcome"

    def by_group(self, cells: Floats) -> Floats:
        """To or from (group, reading), where groups are set by the variable that is read truly."""
        return cells if self.misclassified == "exposure" else cells.swapaxes(0, 1)

    def reclassified(self, cells: Floats, values: Parameters) -> Floats:
        corrected = []
        for group, (positive, negative) in enumerate(self.by_group(cells)):
            se, sp = (
                values[accuracy_names(values, q)[group]] for q in SOURCES["misclassification"]
            )
            true = (positive * sp - negative * (1 - sp)) / (se + sp - 1)
            corrected.append([true, (negative * se - positive * (1 - se)) / (se + sp - 1)])
        return self.by_group(np.array(corrected))

    def corrected_cells(
        self, cells: Floats, values: Parameters, sources: Collection[str]
    ) -> Floats:
        if "misclassification" in sources:
            cells = self.reclassified(cells, values)
        if "selection" in sources and "selection_ratio" not in values:
            cells = cells / np.reshape([values[name] for name in SELECTION], cells.shape)
        return cells

    def ratio(self, cells: Floats, values: Parameters, sources: Collection[str]) -> Floats:
        cases, others = self.corrected_cells(cells, values, sources)
        exposed, unexposed = cases / (others if self.measure == "odds" else cases + others)
        ratio = exposed / unexposed
        if "selection" in sources and "selection_ratio" in values:
            ratio = ratio / values["selection_ratio"]
        if "confounding" in sources:
            exposed, unexposed = _inflation(values)
            ratio = ratio * unexposed / exposed
        return np.asarray(ratio)

    def is_possible(self, cells: Floats, values: Parameters, sources: Collection[str]) -> Flags:
        """Whether no corrected cell is negative, in either stratum of the confounder."""
        corrected = self.corrected_cells(cells, values, sources)
        possible = (corrected >= -1e-12 * cells.sum(axis=(0, 1))).all(axis=(0, 1))
        if "misclassification" in sources:
            names = (accuracy_names(values, q) for q in SOURCES["misclassification"])
            for se, sp in zip(*names, strict=True):
                possible &= values[se] + values[sp] > 1
        if "confounding" in sources and self.measure == "risk":
            risks = corrected[0] / corrected.sum(axis=0)
            highest = risks * np.maximum(values["confounder_ratio"], 1) / _inflation(values)
            possible &= (highest <= 1).all(axis=0)
        return np.asarray(possible)

    def conventional(self, counts: Floats) -> tuple[float, float, float]:
        """The ratio with Woolf's or Katz's 95% interval. An empty cell can leave these infinite."""
        ratio, variance = self.ratio(counts, {}, ()), (1 / counts).sum()
        if self.measure == "risk":
            variance = (1 / counts[0] - 1 / counts.sum(axis=0)).sum()
        spread = np.exp(1.959964 * np.sqrt(variance))
        return float(ratio), float(ratio / spread), float(ratio * spread)


def _inflation(values: Parameters) -> Floats:
    """The factor by which the confounder raises the outcome, in the exposed and the unexposed."""
    *shares, ratio = (values[name] for name in CONFOUNDER)
    return np.asarray(1 + np.array(shares) * (ratio - 1))
