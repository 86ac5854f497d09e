"""What uncertain tables do to an answer: by simulation, and by the delta method.

Each row is Dirichlet(m p), independently. Evidence is a condition within each set of tables, and
not data about them, so no set is reweighted by how likely it makes the evidence.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import special

from lacewing.analyses.network.elimination import stated_tables
from lacewing.analyses.network.nodes import Network, Node
from lacewing.analyses.network.questions import Question
from lacewing.errors import ModelError
from lacewing.model.progress import Progress
from lacewing.posterior.draws import Floats

_USUAL_WORK, _MOST_WORK = 1e8, 1e10  # in cells, over all draws
_COST_OF_A_DRAWN_CELL = 6
_FEWEST_DRAWS, _MOST_DRAWS = 4_000, 100_000
_MOST_KEPT = 20_000_000
_CELLS_IN_A_BATCH = 2_000_000


class _Dirichlets:
    """Draws of one node's table. They depend on neither the batches nor the other nodes."""

    def __init__(self, node: Node, sizes: Floats, seed: int) -> None:
        self._stated = stated_tables([node])[node.name]
        self._is_drawn = np.isfinite(sizes)[..., None] & (node.table > 0)
        shapes = np.where(np.isfinite(sizes), sizes, 0)[..., None] * node.table
        self._shapes = np.maximum(shapes[self._is_drawn], 1e-200)
        self._gammas, self._powers = np.random.default_rng([seed, *node.name.encode()]).spawn(2)

    def logarithms(self, count: int) -> Floats:
        """Gamma(a) = Gamma(a + 1) U^(1/a), whose logarithm is finite however small a is."""
        shapes, is_small = self._shapes, self._shapes < 1
        logs = np.log(self._gammas.standard_gamma(shapes + is_small, (count, len(shapes)))).T
        powers = self._powers.standard_exponential((count, int(is_small.sum())))
        logs[is_small] -= (powers / shapes[is_small]).T
        table = np.repeat(self._stated, count, -1)
        table[self._is_drawn] = logs
        table -= table.max(-2, keepdims=True)
        table -= np.log(np.exp(table).sum(-2, keepdims=True))
        return table


def simulate(
    network: Network,
    questions: Sequence[Question],
    sizes: Mapping[str, Floats],
    draws: int | None,
    seed: int,
    progress: Progress,
) -> Floats:
    """Log probabilities, (question, draw). Every question sees the same tables."""
    drawn = sum(network[name].table.size for name in sizes)
    work = _COST_OF_A_DRAWN_CELL * drawn + sum(each.plan.cells for each in questions)
    draws = draws or int(np.clip(round(_USUAL_WORK / work, -3), _FEWEST_DRAWS, _MOST_DRAWS))
    if draws > (most := int(min(_MOST_WORK / work, _MOST_KEPT / len(questions)))):
        problem = f"these questions allow at most {most:,} draws, not {draws:,}."
        raise ModelError("--draws", problem, "Ask for fewer, or use --method delta.")
    tables = {name: _Dirichlets(network[name], size, seed) for name, size in sizes.items()}
    room = _CELLS_IN_A_BATCH * min(1 + len(tables) // 500, 10)  # each table costs some Python
    batch = max(1, room // (drawn + max(each.plan.cells for each in questions)))
    answers = np.empty((len(questions), draws))
    progress.begin("Drawing tables", draws)
    for start in range(0, draws, batch):
        count = min(batch, draws - start)
        logs = {name: table.logarithms(count) for name, table in tables.items()}
        for row, question in zip(answers, questions, strict=True):
            row[start : start + count] = question.plan.log_probability(logs)
        progress.advance(count)
    return answers


def row_variances(
    network: Network, sensitivities: Mapping[str, Floats], sizes: Mapping[str, Floats]
) -> dict[str, Floats]:
    """Each row's part of the delta variance: Σ θ (g - Σ θ g)² / (m + 1), given each θ g."""
    parts = {}
    for name, weighted in sensitivities.items():
        table = network[name].table
        slopes = np.divide(weighted, table, out=np.zeros_like(table), where=table > 0)
        spread = (table * (slopes - weighted.sum(-1, keepdims=True)) ** 2).sum(-1)
        parts[name] = spread / (sizes[name] + 1)
    return parts


def total_sd(parts: Mapping[str, Floats]) -> float:
    return math.sqrt(sum(float(part.sum()) for part in parts.values()))


def beta_quantiles(mean: float, sd: float) -> Floats:
    """The 2.5%, 50% and 97.5% points of the beta with these moments, or NaN if there is none."""
    if sd <= 1e-9 * mean or mean in (0, 1):
        return np.full(3, mean)
    size = mean / sd * (1 - mean) / sd - 1
    if size <= 0:
        return np.full(3, np.nan)
    return np.asarray(special.betaincinv(mean * size, (1 - mean) * size, [0.025, 0.5, 0.975]))
