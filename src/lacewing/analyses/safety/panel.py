"""The mean of a panel's ratings, where the same experts rate the same crashes."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from lacewing.data import Table
from lacewing.data.headings import folded
from lacewing.posterior.draws import Floats, Indices

_RESAMPLES, _WEIGHTS_IN_A_BATCH = 4_000, 1_000_000
_LARGEST_FACTOR = 10
_NOT_APPLICABLE = ("not applicable", "n/a", "n.a.", "na", "-")


@dataclass(frozen=True)
class Ratings:
    """Of one countermeasure. A factor is NaN where it does not apply to the crash."""

    experts: Indices
    crashes: Indices
    factors: Floats

    def applicable(self) -> "Ratings":
        kept = ~np.isnan(self.factors)
        return Ratings(self.experts[kept], self.crashes[kept], self.factors[kept])

    def whether_applicable(self) -> "Ratings":
        return Ratings(self.experts, self.crashes, np.isfinite(self.factors).astype(float))

    @property
    def sizes(self) -> tuple[int, int]:
        return len(np.unique(self.experts)), len(np.unique(self.crashes))

    def moments(self, random: np.random.Generator) -> tuple[float, float]:
        """The mean rating and its variance, from two or more experts and crashes."""
        if np.ptp(self.factors) == 0:
            return float(self.factors[0]), 0.0
        means = self.resampled_means(random)
        return float(means.mean()), max(float(means.var()), self._small_panel_variance())

    def resampled_means(self, random: np.random.Generator) -> Floats:
        """Experts and crashes are resampled independently, each with all of its ratings."""
        experts, crashes = (np.unique_inverse(each)[1] for each in (self.experts, self.crashes))
        values = sparse.csr_array((self.factors, (experts, crashes)))
        present = sparse.csr_array((np.ones(len(self.factors)), (experts, crashes)))
        batch, means = max(1, _WEIGHTS_IN_A_BATCH // sum(values.shape)), []
        for start in range(0, _RESAMPLES, batch):
            count = min(batch, _RESAMPLES - start)
            rows, columns = (_times_drawn(size, count, random) for size in values.shape)
            totals, counts = (
                np.sum(np.asarray(each @ columns) * rows, 0) for each in (values, present)
            )
            means.append(totals[counts > 0] / counts[counts > 0])
        return np.concatenate(means)

    def _small_panel_variance(self) -> float:
        """Resampling a few experts understates how far their mean can be from all experts'.

        This is the two-way clustered variance, stretched to Student's t on Satterthwaite's degrees
        of freedom.
        """
        residuals = (self.factors - self.factors.mean()) / len(self.factors)
        sizes = np.array(self.sizes)
        sums = [np.bincount(each, residuals) for each in (self.experts, self.crashes)]
        parts = np.array([each @ each for each in sums]) * sizes / (sizes - 1)
        variance = max(parts.sum() - residuals @ residuals, *parts)
        if not variance:
            return 0.0
        freedom = 1 / ((parts / variance) ** 2 / (sizes - 1)).sum()
        stretch = special.stdtrit(max(freedom, sizes.min() - 1), 0.975) / special.ndtri(0.975)
        return float(variance * stretch**2)


def _times_drawn(size: int, resamples: int, random: np.random.Generator) -> Floats:
    picks = random.integers(size, size=(size, resamples)) * resamples + np.arange(resamples)
    return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)


def read_ratings(table: Table) -> dict[str, Ratings]:
    table.refuse_respelled("expert", "Use one spelling.")
    (experts, _), (crashes, _) = table.levels("expert"), table.levels("crash")
    measures, names = table.levels("countermeasure")
    spellings: dict[str, str] = {}
    for code, name in enumerate(names):
        if (other := spellings.setdefault(folded(name), name)) != name:
            problem = f'"{name}" is also written "{other}".'
            raise table.error(int((measures == code).argmax()), "countermeasure", problem)
    column = "rating" if "rating" in table and "factor" not in table else "factor"
    is_number = np.array([x.casefold() not in _NOT_APPLICABLE for x in table.labels(column, True)])
    factors = np.full(len(table), np.nan)
    factors[is_number] = table.take(is_number).numbers(column, True, 0, _LARGEST_FACTOR)
    order = np.lexsort((crashes, experts, measures))
    if (repeats := ~np.diff([measures[order], experts[order], crashes[order]]).any(0)).any():
        problem = "this expert has already rated this countermeasure for this crash."
        raise table.error(
            int(order[1:][repeats].min()), "expert", problem, "Keep one of the ratings."
        )
    groups = np.split(order, np.flatnonzero(np.diff(measures[order])) + 1)
    return {
        names[measures[rows[0]]]: Ratings(experts[rows], crashes[rows], factors[rows])
        for rows in groups
    }
