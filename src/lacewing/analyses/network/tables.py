"""The answers, the comparisons between scenarios, and the rows worth eliciting, as tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from lacewing.analyses.estimates import interval_columns
from lacewing.analyses.network.nodes import Network
from lacewing.analyses.network.questions import BASE_CASE, Question
from lacewing.analyses.network.uncertainty import beta_quantiles, row_variances, total_sd
from lacewing.errors import ModelError
from lacewing.posterior import COLUMNS, Summary
from lacewing.posterior.diagnostics import diagnose
from lacewing.posterior.draws import Floats

_MOST_ROWS_LISTED = 1000
_NEGLIGIBLE = 1e-12
_SCORES = special.ndtri(np.array([0.5, 0.025, 0.975]))
_ENDS = ("", "_q2.5", "_q97.5")


@dataclass(frozen=True)
class Answers:
    """`log_draws` is (question, draw), or None under the delta method alone."""

    network: Network
    questions: Sequence[Question]
    sizes: Mapping[str, Floats]
    log_draws: Floats | None

    @cached_property
    def _sensitivities(self) -> list[dict[str, Floats]]:
        return [each.plan.sensitivities() for each in self.questions]

    @cached_property
    def _parts(self) -> list[dict[str, Floats]]:
        return [row_variances(self.network, each, self.sizes) for each in self._sensitivities]

    @cached_property
    def _delta(self) -> pd.DataFrame:
        moments = [(q.point, total_sd(p)) for q, p in zip(self.questions, self._parts, strict=True)]
        rows = [(*each, *beta_quantiles(*each)) for each in moments]
        return pd.DataFrame(rows, columns=["mean", "sd", "q2.5", "q50", "q97.5"])

    @cached_property
    def summary(self) -> pd.DataFrame:
        is_plain = [each.name == BASE_CASE or len(self.questions) == 1 for each in self.questions]
        names = [
            "probability" if plain else f"probability[{each.name}]"
            for each, plain in zip(self.questions, is_plain, strict=True)
        ]
        if self.log_draws is not None:
            figures = diagnose(np.exp(self.log_draws).T[None])
            return Summary(names, figures).to_frame().reset_index(drop=True)
        if (refused := self._delta["q50"].isna()).any():
            words = self.questions[int(refused.argmax())].words
            problem = f"{words} is too uncertain for the delta method: no beta has its variance."
            raise ModelError("--method", problem, "Use simulation.")
        return self._delta.assign(name=names).reindex(columns=COLUMNS)

    def answers(self) -> pd.DataFrame:
        table = pd.DataFrame(
            {"scenario": each.name, "query": each.words, "point": each.point}
            for each in self.questions
        ).join(self.summary[["mean", "sd", "q2.5", "q97.5"]])
        if self.log_draws is None:
            return table
        return table.join(self._delta[["sd", "q2.5", "q97.5"]].add_prefix("delta_"))

    def comparisons(self, baseline: int) -> pd.DataFrame:
        rows = [
            {"scenario": each.name, "baseline": self.questions[baseline].name}
            | (
                self._linearised(k, baseline)
                if self.log_draws is None
                else _compared(self.log_draws[k], self.log_draws[baseline])
            )
            for k, each in enumerate(self.questions)
            if k != baseline
        ]
        return pd.DataFrame(rows)

    def _linearised(self, k: int, baseline: int) -> dict[str, float]:
        """Normal approximations to the difference and to the log of the ratio."""

        def sd(weight: float, base_weight: float) -> float:
            own, base = self._sensitivities[k], self._sensitivities[baseline]
            combined = {
                name: weight * own.get(name, np.zeros(1)) - base_weight * base.get(name, 0)
                for name in own | base
            }
            return total_sd(row_variances(self.network, combined, self.sizes))

        point, base_point = self.questions[k].point, self.questions[baseline].point
        gap, spread, ratio = point - base_point, sd(1, 1), np.full(3, np.nan)
        if point and base_point:
            ratio = point / base_point * np.exp(_SCORES * sd(1 / point, 1 / base_point))
        is_certain = spread < _NEGLIGIBLE * point or not spread
        higher = gap > _NEGLIGIBLE * point if is_certain else special.ndtr(gap / spread)
        values = [*np.clip(gap + _SCORES * spread, -1, 1), *ratio, float(higher)]
        names = [name + end for name in ("difference", "ratio") for end in _ENDS]
        return dict(zip([*names, "p_higher"], values, strict=True))

    def elicitation(self) -> pd.DataFrame:
        """For each scenario, the rows with the largest shares of the delta variance."""
        rows = []
        for question, parts in zip(self.questions, self._parts, strict=True):
            sd = total_sd(parts)
            if not sd > _NEGLIGIBLE * question.point:
                continue
            shares = np.concatenate([part.ravel() for part in parts.values()]) / sd**2
            names, starts = list(parts), np.cumsum([0, *(part.size for part in parts.values())])
            largest = np.argsort(-shares, kind="stable")[:_MOST_ROWS_LISTED]
            for k in largest[shares[largest] > _NEGLIGIBLE]:
                owner = int(np.searchsorted(starts, k, "right")) - 1
                node, row = self.network[names[owner]], int(k - starts[owner])
                size, rest = self.sizes[node.name].flat[row], np.sqrt(max(1 - shares[k], 0))
                given = self.network.row_words(node, row)
                rows.append((question.name, node.name, given, size, shares[k], sd * rest))
        columns = ["scenario", "node", "given", "sample_size", "share", "sd_if_known"]
        return pd.DataFrame(rows, columns=columns)


def _compared(own: Floats, base: Floats) -> dict[str, float]:
    with np.errstate(invalid="ignore", over="ignore"):
        log_ratio = np.where(abs(own - base) < _NEGLIGIBLE, 0, own - base)
        columns = interval_columns(np.where(log_ratio, np.exp(own) - np.exp(base), 0), "difference")
        columns |= interval_columns(np.exp(log_ratio), "ratio")
    ends = {name: value.item() for name, value in columns.items()}
    return ends | {"p_higher": float((log_ratio > 0).mean())}
