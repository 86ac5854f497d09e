"""Whether a run has converged; if not, how much more it needs and why."""

import math
from dataclasses import dataclass

import numpy as np

from lacewing.posterior.causes import describe_divergences, find_causes
from lacewing.posterior.diagnostics import Diagnostics
from lacewing.posterior.draws import Floats, Posterior
from lacewing.posterior.quantities import LOG_DENSITY, Quantities
from lacewing.posterior.summary import Summary
from lacewing.posterior.wording import agreeing, listed

MONITORED_R_HAT = 1.01
UNMONITORED_R_HAT = 1.05
UNMONITORED_ESS = 100

_MOST_GROWTH = 1000.0
_LEAST_GROWTH = 1.01
_QUANTITIES_SHOWN = 5
_LARGEST_SD_ERROR = 0.1


@dataclass(frozen=True)
class Shortfall:
    """A quantity that misses its R-hat or ESS, with what was asked of it."""

    name: str
    r_hat: float
    ess_bulk: float
    ess_tail: float
    r_hat_limit: float
    ess_needed: float

    def __str__(self) -> str:
        if math.isnan(self.r_hat):
            return f"{self.name}: R-hat and ESS cannot be estimated"
        r_hat = f"R-hat {self.r_hat:.3f}"
        if self.r_hat >= self.r_hat_limit:
            r_hat += f" (should be below {self.r_hat_limit})"
        ess = f"bulk ESS {int(self.ess_bulk):,}, tail ESS {int(self.ess_tail):,}"
        if min(self.ess_bulk, self.ess_tail) < self.ess_needed:
            ess += f" (should be at least {self.ess_needed:,g})"
        return f"{self.name}: {r_hat}, {ess}"


@dataclass(frozen=True, eq=False)
class Verdict:
    """The judgement on a run.

    Attributes:
        growth: The factor by which the run must grow to meet the rules on R-hat and ESS, by a
            point estimate with no margin: 1 if they are met, and never above 1,000.
        separated: More draws will not help: the chains sit in different modes, or do not move.
        long_tailed: The sd of some monitored, sampled unknown rests on a few extreme draws.
        shortfalls: The quantities that miss a rule, worst first.
        causes: The likely reasons for not converging, a paragraph each.
        notes: What the user should know, but does not count against the run.
    """

    converged: bool
    summary: Summary
    divergences: int
    too_divergent: bool
    growth: float
    separated: bool
    long_tailed: bool
    shortfalls: tuple[Shortfall, ...]
    causes: tuple[str, ...]
    notes: tuple[str, ...]

    def explain(self) -> str:
        """The verdict in plain words."""
        lines = ["Converged." if self.converged else "Not converged: do not rely on these results."]
        lines += [f"  {shortfall}" for shortfall in self.shortfalls[:_QUANTITIES_SHOWN]]
        if (more := len(self.shortfalls) - _QUANTITIES_SHOWN) > 0:
            lines.append(f"  and {more:,} more {agreeing(more, 'quantity', 'quantities')}")
        return "\n".join([*lines, *self.causes, *self.notes])


def assess(posterior: Posterior, ess: float = 400) -> Verdict:
    """Judge a run, asking for a bulk and tail ESS of `ess` in every monitored quantity."""
    variables = [*posterior.monitored, *posterior.variables]
    quantities = Quantities(posterior, variables, with_log_density=True)
    figures = quantities.diagnose()
    count = sum(int(posterior.defined_elements(name).sum()) for name in set(posterior.monitored))
    monitored = np.arange(len(quantities)) < count
    r_hat_limit = np.where(monitored, MONITORED_R_HAT, UNMONITORED_R_HAT)
    ess_needed = np.where(monitored, ess, UNMONITORED_ESS)

    essential = quantities.sampled | np.array([n == LOG_DENSITY for n in quantities.names], bool)
    broken = essential & (figures.nan_draws + figures.infinite_draws > 0)
    exempt = (figures.constant & ~quantities.sampled) | (figures.nan_draws > 0)
    least_ess = np.minimum(figures.ess_bulk, figures.ess_tail)
    met = exempt | ((figures.r_hat < r_hat_limit) & (least_ess >= ess_needed))
    growth = _growth(figures.r_hat, r_hat_limit, least_ess, ess_needed)
    failing = np.flatnonzero(~met)
    failing = failing[np.lexsort((least_ess[failing], -growth[failing]))]

    found = find_causes(posterior, quantities, figures, failing) if len(failing) else []
    causes = [cause.text for cause in found]
    notes = _notes(quantities, figures, np.flatnonzero(~broken).tolist())
    is_spread = (figures.q97_5 > figures.q2_5) & ~figures.constant  # a rare event is not a tail
    long_tailed = monitored & met & is_spread & (figures.sd_error > _LARGEST_SD_ERROR)
    if long_tailed.any():
        names = [quantities.names[row] for row in np.flatnonzero(long_tailed)]
        notes.append(
            f"A few extreme draws decide the sd, and perhaps the mean, of {listed(names)}. "
            "Report the median and quantiles."
        )
    if broken.any():
        names = [quantities.names[row] for row in np.flatnonzero(broken)]
        causes.append(
            f"Some draws of {listed(names)} are infinite or not a number, so the sampler has left "
            "the posterior. Look for an improper prior, or an expression that overflows."
        )
    if posterior.divergences:
        (causes if posterior.too_divergent else notes).append(describe_divergences(posterior))

    judged = np.column_stack(
        [figures.r_hat, figures.ess_bulk, figures.ess_tail, r_hat_limit, ess_needed]
    )
    return Verdict(
        converged=not (len(failing) or broken.any() or posterior.too_divergent),
        summary=Summary(quantities.names[:count], figures.select(slice(count))),
        divergences=posterior.divergences,
        too_divergent=posterior.too_divergent,
        growth=float(np.clip(growth[failing[0]], _LEAST_GROWTH, _MOST_GROWTH)) if found else 1.0,
        separated=any(cause.lasting for cause in found),
        long_tailed=bool((long_tailed & quantities.sampled).any()),
        shortfalls=tuple(Shortfall(quantities.names[i], *judged[i].tolist()) for i in failing),
        causes=tuple(causes),
        notes=tuple(notes),
    )


def _growth(r_hat: Floats, r_hat_limit: Floats, ess: Floats, ess_needed: Floats) -> Floats:
    """ESS grows in proportion to the run, and R-hat squared minus 1 shrinks in proportion."""
    growth = np.maximum((r_hat**2 - 1) / (r_hat_limit**2 - 1), ess_needed / ess)
    return np.where(np.isnan(growth), np.inf, growth)


def _notes(quantities: Quantities, figures: Diagnostics, rows: list[int]) -> list[str]:
    total = quantities.chains * quantities.length

    def tally(counts: list[int]) -> str:
        return listed(
            [f"{quantities.names[i]} ({counts[i]:,} of {total:,} draws)" for i in rows if counts[i]]
        )

    notes = []
    if undefined := tally(figures.nan_draws.tolist()):
        notes.append(
            f"Not a number in some draws, and so left empty in the summary: {undefined}. Look for "
            "0/0, or the log or square root of a negative number."
        )
    if infinite := tally(figures.infinite_draws.tolist()):
        notes.append(
            f"Infinite in some draws, so that only the quantiles have meaning: {infinite}. Look "
            "for a division by zero, or an overflow."
        )
    return notes
