"""The answer as tables and sentences, from least squares alone or with the posterior."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lacewing.analyses.estimates import pooled
from lacewing.analyses.pigments import separation
from lacewing.analyses.pigments.least_squares import MOST_ROUNDS, Start
from lacewing.analyses.pigments.mixture import Mixture
from lacewing.errors import listed
from lacewing.model import Fit
from lacewing.posterior.draws import Floats
from lacewing.report.cells import number

_FAR = 3  # prior sds
_POOR = 0.1  # the RMSE of samples scaled to sum 1
_PRIOR_LED = 0.1  # between the two methods, in a mean share
_OTHER_ANSWER, _AS_GOOD = 0.02, 2  # in a mean share, and in J


@dataclass(frozen=True)
class Estimates:
    """Least squares counts as a single draw."""

    mixture: Mixture
    starts: list[Start]
    fit: Fit | None

    @cached_property
    def shares(self) -> Floats:
        """(draw, sample, taxon)."""
        return pooled(self.fit["share"]) if self.fit else self.starts[0].solution.shares[None]

    @cached_property
    def ratios(self) -> Floats:
        """(draw, taxon, pigment)."""
        prior = self.mixture.ratios
        if not self.fit:
            return self.starts[0].solution.ratios[None]
        draws = np.tile(prior.mean, (len(self.shares), 1, 1))
        if prior.sd.any():
            draws[:, prior.sd > 0] = pooled(self.fit["ratio"])
        return draws

    @cached_property
    def residuals(self) -> Floats:
        """Measured less fitted, on the scale that was fitted."""
        if not self.fit:
            fitted = self.starts[0].solution.amounts @ self.ratios[0]
            return np.asarray(self.mixture.scaled - fitted)
        amounts = self.shares * pooled(self.fit["total"])[..., None]
        fitted = np.tensordot(amounts, self.ratios, ([0, 2], [0, 1])) / len(amounts)
        return np.asarray(self.mixture.scaled - fitted)

    @property
    def rmse(self) -> float:
        columns = slice(-1) if self.mixture.is_per_biomass else slice(None)
        return float(np.sqrt(np.square(self.residuals[:, columns]).mean()))

    @cached_property
    def correlation(self) -> Floats | None:
        return separation.correlations(self.shares) if len(self.shares) > 1 else None

    @property
    def signatures(self) -> list[Floats]:
        """The weighted ratios, as stated and as fitted."""
        both = self.mixture.ratios.mean, self.ratios.mean(axis=0)
        return [ratios * self.mixture.weights for ratios in both]

    def tables(self) -> dict[str, pd.DataFrame]:
        mixture, prior, best = self.mixture, self.mixture.ratios, self.starts[0].solution
        held = np.nonzero(prior.mean[:, :-1] + prior.sd[:, :-1])
        taxa = {"taxon": prior.taxa} | self._columns(self.shares.mean(axis=1), "mean_share")
        shares = _crossed(sample=mixture.names, taxon=prior.taxa)
        shares = shares.assign(**self._columns(self.shares, "share"))
        if not mixture.is_per_biomass:
            measured = np.repeat(mixture.measured[:, -1], len(prior.taxa))
            for name in list(shares.columns[2:]):
                shares[name.replace("share", "chlorophyll")] = shares[name] * measured
        ratios = {
            "taxon": np.take(prior.taxa, held[0]),
            "pigment": np.take(prior.pigments, held[1]),
        }
        ratios |= {"prior": prior.mean[held], "prior_sd": prior.sd[held]}
        ratios |= self._columns(self.ratios[:, held[0], held[1]], "ratio")
        residuals = _crossed(sample=mixture.names, pigment=prior.pigments).assign(
            measured=mixture.measured.ravel(),
            fitted=(mixture.measured - self.residuals * mixture.totals).ravel(),
            scaled_residual=self.residuals.ravel(),
            weighted_residual=(self.residuals * mixture.weights).ravel(),
        )
        starts = {
            "objective": [each.solution.objective for each in self.starts],
            "rounds": [each.rounds for each in self.starts],
            "converged": [each.converged for each in self.starts],
            "largest_difference": [abs(s.solution.shares - best.shares).max() for s in self.starts],
        }
        tables = {
            "taxa": pd.DataFrame(taxa),
            "shares": shares,
            "ratios": pd.DataFrame(ratios),
            "residuals": residuals,
            "starts": pd.DataFrame(starts),
        }
        if self.fit:
            tables["taxa"]["least_squares"] = best.shares.mean(axis=0)
            tables["shares"]["least_squares"] = best.shares.ravel()
            tables["ratios"]["least_squares"] = best.ratios[held]
        return tables

    def findings(self) -> list[str]:
        means, taxa = self.shares.mean(axis=1), self.mixture.ratios.taxa
        largest = np.argsort(-means.mean(axis=0))[:3]
        of = "biomass" if self.mixture.is_per_biomass else self.mixture.ratios.pigments[-1]
        parts = listed([f"{taxa[k]} {self._in_words(means[:, k])}" for k in largest])
        count = len(self.mixture.names)
        fitted = f"The fit leaves a root mean square error of {number(self.rmse)}"
        return [
            f"Over {count:,} sample{'s' * (count > 1)}, the largest mean shares of {of} are {parts}"
            + (", with 95% intervals." if self.fit else "."),
            f"{fitted}{'' if self.mixture.is_per_biomass else ', in samples scaled to sum to 1'}.",
        ]

    def cautions(self) -> list[str]:
        prior, found = self.mixture.ratios, []
        for taxa in separation.confounded(self.signatures, self.correlation):
            together = self._in_words(self.shares[..., taxa].sum(axis=2).mean(axis=1))
            found.append(
                f"{listed([prior.taxa[k] for k in taxa])} cannot be told apart by these pigments, "
                f"so the split among them rests on the priors. Together their mean share is "
                f"{together}. Merge them, or add a pigment that differs between them."
            )
        if unseen := np.compress(~self.mixture.measured.any(axis=0), prior.pigments).tolist():
            found.append(
                f"Every sample has 0 for {listed(unseen)}, which counts against the taxa that "
                f"hold any. If 0 means not measured, give --omit {','.join(unseen)}."
            )
        is_far = abs(self.ratios.mean(axis=0) - prior.mean) > _FAR * prior.sd + 1e-9 * prior.mean
        if far := [f"{prior.pigments[j]} in {prior.taxa[k]}" for k, j in np.argwhere(is_far)]:
            found.append(
                f"The samples pull {listed(far)} over {_FAR} sds from the stated ratio. A taxon "
                "may be missing, or the ratios may not suit these waters."
            )
        if self.rmse > _POOR * self.mixture.scaled.sum(axis=1).mean():
            found.append("These taxa explain the samples poorly: see the residuals.")
        return found + self._rival_answers()

    def doubts(self) -> list[str]:
        if self.fit or self.starts[0].converged:
            return []
        return [f"Least squares had not settled after {MOST_ROUNDS:,} rounds."]

    def _rival_answers(self) -> list[str]:
        best, *others = (each.solution for each in self.starts)
        if self.fit:
            means, least = self.shares.mean(axis=1), best.shares.mean(axis=0)
            low, high = ends(means)
            is_far = (abs(least - means.mean(axis=0)) > _PRIOR_LED) & (
                (least < low) | (least > high)
            )
            parts = [
                f"{self.mixture.ratios.taxa[k]} {least[k]:.2f}" for k in np.flatnonzero(is_far)
            ]
            return [
                f"Least squares gives mean shares outside the intervals ({listed(parts)}), so the "
                "answer there depends on the prior for the shares as well as on the pigments."
            ] * bool(parts)
        rivals = [each for each in others if each.objective < best.objective + _AS_GOOD]
        gap = max(
            (abs((each.shares - best.shares).mean(axis=0)).max() for each in rivals), default=0
        )
        if gap < _OTHER_ANSWER:
            return []
        return [f"Another start fits about as well, with a mean share that differs by {gap:.2f}."]

    def _columns(self, draws: Floats, name: str) -> dict[str, Floats]:
        """Means, unlike medians, sum to 1 over the taxa."""
        columns = {name: draws.mean(0).ravel()}
        if self.fit:
            columns[f"{name}_lower"], columns[f"{name}_upper"] = ends(draws).reshape(2, -1)
        return columns

    def _in_words(self, draws: Floats) -> str:
        mean, (low, high) = number(float(draws.mean())), map(number, ends(draws))
        return f"{mean} ({low} to {high})" if self.fit else mean


def ends(draws: Floats) -> Floats:
    """A 95% interval: the central one, or the one from 0 if that is shorter.

    No central interval reaches 0, so it would miss every taxon that is absent.
    """
    low, top, high = np.quantile(draws, [0.025, 0.95, 0.975], axis=0)
    return np.where(top < high - low, [0 * top, top], [low, high])


def _crossed(**labels: list[str]) -> pd.DataFrame:
    return pd.MultiIndex.from_product(list(labels.values()), names=[*labels]).to_frame(index=False)
