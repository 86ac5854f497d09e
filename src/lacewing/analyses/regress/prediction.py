"""The outcome that a fitted regression expects, and that it would see, for any rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from lacewing.analyses.formulas import INTERCEPT, Rows, complete_rows
from lacewing.analyses.formulas.design import is_absent
from lacewing.analyses.formulas.variables import Variables
from lacewing.analyses.regress.effects import Block, blocks_of
from lacewing.analyses.regress.regression import Regression, some_of
from lacewing.data import Table
from lacewing.data.cells import Numbers
from lacewing.model import Fit

_NUMBERS_AT_ONCE = 2_000_000
_LARGEST_MEAN = 1e15


@dataclass(frozen=True)
class Cases:
    """Rows to predict. `numbers` are their positions in `size` rows, of which others had gaps."""

    rows: Rows
    trials: Numbers | None
    numbers: NDArray[np.intp]
    size: int

    @classmethod
    def fitted(cls, regression: Regression) -> "Cases":
        size = len(regression.table)
        return cls(regression.rows, regression.outcome.trials, np.arange(size), size)

    @classmethod
    def of(cls, regression: Regression, table: Table) -> "Cases":
        """Without the columns that give its trials, a row is one trial."""
        response, design = regression.response, regression.design
        totals = [response.trials] if response.trials else [response.node, response.failures]
        counted = [
            c.text for node in totals if node and response.is_grouped for c in node.columns()
        ]
        has_trials = all(column in table for column in counted)
        needed = [*design.terms.columns, *counted * has_trials]
        usable, _ = complete_rows(table, needed)
        gaps = np.any([np.zeros(len(table), bool), *(is_absent(table, c) for c in needed)], axis=0)
        given = {}
        if regression.readings and not regression.has_hidden_outcome:
            subject = regression.readings.about.subject
            given[table.name(subject)] = usable.flags(subject)
        trials = response.totals(Variables(usable)) if has_trials else None
        return cls(design.rows(usable, given), trials, np.flatnonzero(~gaps), len(table))

    def notes(self, regression: Regression) -> list[str]:
        notes = []
        if gaps := self.size - len(self.numbers):
            notes.append(f"{gaps:,} of the new rows lack a predictor, and so have no prediction.")
        if regression.response.is_grouped and self.trials is None:
            notes.append("The new rows give no trials, so each is predicted as one trial.")
        for own, fitted in zip(self.rows.varying, regression.rows.varying, strict=True):
            known = set(fitted.group.levels)
            if new := [level for level in own.group.levels if level not in known]:
                notes.append(f"Predicted as new levels of {own.name}: {some_of(new)}.")
        return list(dict.fromkeys(notes))


class Predictor:
    """Uses at most `most_draws` draws, evenly spaced. A new group gets one effect in each draw."""

    def __init__(self, regression: Regression, fit: Fit, seed: int, most_draws: int) -> None:
        self.regression, self.fit, self.seed = regression, fit, seed
        self._total = fit.posterior.chains * fit.posterior.draws
        self._step = -(-self._total // most_draws)
        self.count = len(range(0, self._total, self._step))

    def _draws(self, variable: str) -> Numbers:
        return self.fit[variable].reshape(self._total, -1)[:: self._step]

    @cached_property
    def _blocks(self) -> list[Block]:
        return blocks_of(self.regression.rows)

    def _effects(self, block: Block) -> tuple[Numbers, Numbers]:
        """Those of the fitted levels, and the root of their covariance, for each draw."""
        size, earlier = len(block.columns), self._blocks[: block.number - 1]
        sd = self._draws("sd")[:, sum(len(each.columns) for each in earlier) :][:, :size]
        correlation = np.tile(np.eye(size), (self.count, 1, 1))
        for k, (a, b) in enumerate(block.pairs, sum(len(each.pairs) for each in earlier)):
            correlation[:, a, b] = correlation[:, b, a] = self._draws("cor")[:, k]
        lengths, axes = np.linalg.eigh(correlation)  # Cholesky's would fail at a correlation of 1
        root = sd[:, :, None] * axes * np.sqrt(np.maximum(lengths, 0))[:, None, :]
        return self._draws(block.variable).reshape(self.count, -1, size), root

    def _linear(self, rows: Rows, size: int) -> Iterator[tuple[slice, Numbers]]:
        fixed, levels = rows.fixed.slopes, max(1, len(self.regression.outcome.levels))
        varying = [
            (block, block.values(rows), group, group.recoded(fitted), *self._effects(block))
            for block in self._blocks
            for group, fitted in [(rows.varying[block.term].group, block.grouped.group.levels)]
        ]
        has_intercept = rows.fixed.has_intercept and not self.regression.is_ordinal
        width = max(1, _NUMBERS_AT_ONCE // (self.count * levels))
        for start in range(0, size, width):
            part = slice(start, min(start + width, size))
            eta = np.zeros((self.count, part.stop - start))
            eta += self._draws(INTERCEPT) if has_intercept else 0
            eta += self._draws("b") @ fixed.values[part].T if fixed.names else 0
            eta += 0 if rows.offset is None else rows.offset[part]
            for block, z, group, known, effects, root in varying:
                own, is_new = effects[:, known[part]], known[part] < 0
                for level in np.unique(group.codes[part][is_new]):
                    random = np.random.default_rng([self.seed, block.number, level])
                    fresh = root @ random.standard_normal((self.count, z.shape[1], 1))
                    own[:, group.codes[part] == level] = fresh.transpose(0, 2, 1)
                eta += np.einsum("drk,rk->dr", own, z[part])
            yield part, eta

    def expectations(self, cases: Cases) -> Iterator[tuple[slice, Numbers]]:
        """Some rows at a time, as (draw, row), with a last axis of levels if they are ordered."""
        link = self.regression.family.link
        for part, eta in self._linear(cases.rows, len(cases.numbers)):
            if self.regression.is_ordinal:
                below = special.expit(self._draws("cutpoint")[:, None] - eta[:, :, None])
                yield part, np.diff(below, prepend=0, append=1)
            elif link == "logit":
                yield part, special.expit(eta)
            else:
                yield part, np.exp(np.minimum(eta, 700)) if link == "log" else eta

    def simulations(self, cases: Cases) -> Iterator[tuple[slice, Numbers, Numbers]]:
        """The same, with an outcome for each draw and row."""
        random = np.random.default_rng(self.seed)
        for part, mean in self.expectations(cases):
            trials = 1 if cases.trials is None else cases.trials[part].astype(np.int64)
            yield part, mean, np.asarray(self._outcome(random, mean, trials), float)

    def _outcome(self, random: np.random.Generator, mean: Numbers, trials: Any) -> Any:
        match self.regression.family.name:
            case "gaussian":
                return random.normal(mean, self._draws("sigma"))
            case "student":
                errors = random.standard_t(self._draws("nu"), mean.shape)
                return mean + self._draws("sigma") * errors
            case "binomial":
                return random.binomial(trials, mean)
            case "ordinal":
                below = mean.cumsum(axis=2)[:, :, :-1]
                return 1 + (random.random((*mean.shape[:2], 1)) > below).sum(axis=2)
            case "negative-binomial":
                mean = random.gamma(self._draws("shape"), mean / self._draws("shape"))
        return random.poisson(np.minimum(mean, _LARGEST_MEAN))

    def outcomes(self, cases: Cases) -> Numbers:
        found = np.full((self.count, cases.size), np.nan)
        for part, _, outcome in self.simulations(cases):
            found[:, cases.numbers[part]] = outcome
        return found

    def table(self, cases: Cases) -> pd.DataFrame:
        """A row for each of the cases, which is empty if one of its predictors was missing."""
        parts = [pd.DataFrame(self._columns(*draws)) for _, *draws in self.simulations(cases)]
        frame = pd.concat(parts).set_axis(cases.numbers).reindex(range(cases.size))
        frame.insert(0, "row", frame.index + 1)
        return frame

    def _columns(self, expected: Numbers, outcome: Numbers) -> dict[str, Numbers]:
        def interval(name: str, draws: Numbers) -> dict[str, Numbers]:
            ordered = np.sort(np.ascontiguousarray(draws.T))  # several times quicker than quantile
            tail = int(0.025 * len(draws))
            return {
                f"{name}_q2.5": ordered[:, tail].copy(),
                f"{name}_q97.5": ordered[:, ~tail].copy(),
            }

        levels = self.regression.outcome.levels
        found: dict[str, Numbers] = {}
        means = {f"p[{level}]": expected[:, :, k] for k, level in enumerate(levels)}
        for name, draws in (means or {"expected": expected}).items():
            found |= {name: draws.mean(axis=0), **interval(name, draws)}
        return found if levels else found | interval("outcome", outcome)
