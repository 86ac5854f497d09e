"""Chains that each mix well but settle in different places, and mirror images among them."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lacewing.posterior.diagnostics import Diagnostics, diagnose
from lacewing.posterior.draws import Flags, Floats, Indices, Posterior
from lacewing.posterior.quantities import LOG_DENSITY, Quantities
from lacewing.posterior.wording import chains_named, listed

_SETTLED_ESS = 30
_SETTLED_R_HAT = 1.1
_QUANTITIES_SHOWN = 3

Relation = Callable[[Floats], Floats]


@dataclass(frozen=True)
class ChainView:
    """Some quantities as each chain sees them on its own. Figures are (chain, quantity)."""

    rows: Indices
    mean: Floats
    sd: Floats
    mcse: Floats
    ess: Floats
    r_hat: Floats
    constant: Flags
    low: Floats  # the ends of the central 95%
    high: Floats

    @classmethod
    def of(cls, rows: Indices, chains: Sequence[Diagnostics]) -> "ChainView":
        figures = ("mean", "sd", "mcse", "ess_bulk", "r_hat", "constant", "q2_5", "q97_5")
        return cls(rows, *(np.stack([getattr(c, figure) for c in chains]) for figure in figures))

    def apart(self, one: int, other: int) -> Flags:
        """Where two chains' means differ by more than their spread, and far more than chance.

        Long tails inflate both, so a gap between the chains' ranges counts too.
        """
        spread = (self.sd[one] + self.sd[other]) / 2
        chance = 8 * np.hypot(self.mcse[one], self.mcse[other])
        apart: Flags = np.abs(self.mean[one] - self.mean[other]) > np.maximum(spread, chance)
        apart |= (self.low[one] > self.high[other]) | (self.low[other] > self.high[one])
        return apart

    def tolerance(self, chain: int) -> Floats:
        """How far a mean may be from its counterpart in a mirror image."""
        tolerance: Floats = 0.25 * self.sd[chain] + 5 * self.mcse[chain]
        return tolerance


def describe_modes(
    posterior: Posterior, quantities: Quantities, view: ChainView, chains: Sequence[int]
) -> str:
    """An account of the modes in which `chains` sit, or "" if they do not sit apart."""
    frozen = view.constant & quantities.sampled[view.rows]
    mixes = (view.ess >= _SETTLED_ESS) & (view.r_hat < _SETTLED_R_HAT) & ~frozen
    unsettled = _unsettled(view, mixes, chains)
    chains = [chain for chain in chains if chain not in unsettled]
    settled = np.asarray(mixes[chains].all(axis=0))
    groups: list[list[int]] = []
    for chain in chains:
        for group in groups:
            if not np.any(view.apart(group[0], chain) & settled):
                group.append(chain)
                break
        else:
            groups.append([chain])
    if len(groups) < 2:
        return ""

    leaders = [group[0] for group in groups]
    differing = settled & np.any([view.apart(a, b) for a in leaders for b in leaders], axis=0)
    named = {
        int(column): name
        for column in np.flatnonzero(differing)
        if (name := quantities.names[view.rows[column]]) != LOG_DENSITY
    }
    table = [_describe_group(posterior, view, group, named) for group in groups]
    if unsettled:
        table.append(f"  {chains_named(unsettled)} did not stay in any one of them")
    mirrors = {
        (one, other): phrases
        for one, other in itertools.combinations(leaders, 2)
        if _same_density(posterior, one, other)
        and (phrases := _mirrors(quantities, view, one, other))
    }
    how = list(dict.fromkeys(itertools.chain(*mirrors.values())))
    if all((leaders[0], other) in mirrors for other in leaders[1:]):
        opening = (
            "The chains found mirror images of one solution (label switching): they fit equally "
            f"well, but between them {listed(how)}."
        )
        advice = (
            "More draws will not help, and means taken across the chains are meaningless. Fix the "
            "labels with a constraint: order the components, fix a sign, or bound a probability "
            "on one side of 0.5. Or start every chain in the same labelling."
        )
    else:
        if mirrors:
            table.append(
                f"Some of these, as in {chains_named(next(iter(mirrors)))}, are mirror images "
                f"(label switching): {listed(how)}."
            )
        opening = (
            "The chains settled in different modes, which disagree about "
            f"{listed([*named.values()] or [LOG_DENSITY])}."
        )
        advice = (
            "More draws will not help. If one mode's log density is far lower, it is probably a "
            "local trap: give starting values near the better one. Otherwise the data support "
            "several answers, and the share of chains in each says nothing of its probability."
        )
    return "\n".join([opening, *table, advice])


def _unsettled(view: ChainView, mixes: Flags, chains: Sequence[int]) -> list[int]:
    """A chain that hops between modes must not hide the fact that others sit in them."""
    telling = np.zeros(len(view.rows), bool)
    for one, other in itertools.combinations(chains, 2):
        telling |= view.apart(one, other) & mixes[one] & mixes[other]
    return [chain for chain in chains if 2 * (mixes[chain] & telling).sum() < telling.sum()]


def _describe_group(
    posterior: Posterior, view: ChainView, group: list[int], named: dict[int, str]
) -> str:
    parts = [
        f"{named[column]} = {view.mean[group, column].mean():.4g}"
        for column in sorted(list(named)[:_QUANTITIES_SHOWN], key=lambda c: int(view.rows[c]))
    ]
    if "lp" in posterior.stats:
        parts.append(f"log density {posterior.stats['lp'][group].mean():.1f}")
    return f"  means in {chains_named(group)}: {', '.join(parts)}"


def _same_density(posterior: Posterior, one: int, other: int) -> bool:
    if "lp" not in posterior.stats:
        return True
    density = diagnose(posterior.stats["lp"][[one, other]].T[np.newaxis])
    allowed = 0.5 * density.sd.mean() + 4 * np.hypot(*density.mcse)
    return bool(abs(density.mean[0] - density.mean[1]) <= allowed)


def _mirrors(quantities: Quantities, view: ChainView, one: int, other: int) -> list[str]:
    """Phrases that say how the means in one chain are a rearrangement of those in another."""
    here, there = view.mean[one], view.mean[other]
    slack_here, slack_there = view.tolerance(one), view.tolerance(other)

    def matches(columns: list[int], targets: list[int], relation: Relation) -> Flags:
        """(column, target): whether the column's mean here reappears in the target's there."""
        gap = np.abs(relation(here[columns])[:, np.newaxis] - there[targets])
        close: Flags = gap <= slack_here[columns][:, np.newaxis] + slack_there[targets]
        return close

    variables: defaultdict[str, list[int]] = defaultdict(list)
    for column in sorted(np.flatnonzero(view.apart(one, other)).tolist(), key=view.rows.item):
        variables[quantities.variable_of(view.rows[column])].append(column)
    variables.pop(LOG_DENSITY, None)

    phrases, unexplained = [], []
    for variable, columns in variables.items():
        permuted = matches(columns, columns, np.positive)
        is_permuted = permuted.any(axis=0).all() and permuted.any(axis=1).all()
        is_negated = matches(columns, columns, np.negative).diagonal().all()
        # A pair of opposites that swap are a mixture's; in a long array, matches come by chance.
        if is_permuted and len(columns) > 1 and not (is_negated and len(columns) > 3):
            phrases.append(f"the elements of {variable} trade places")
        elif is_negated:
            phrases.append(f"{variable} changes sign")
        elif matches(columns, columns, _complement).diagonal().all():
            phrases.append(f"{variable} becomes 1 - {variable}")
        else:
            unexplained.append(variable)

    # Components may have names of their own, as do the sensitivity and specificity of a test.
    for place, first in enumerate(unexplained):
        for second in unexplained[place:]:
            for relation, prefix in ((np.positive, ""), (_complement, "1 - ")):
                forth = matches(variables[first], variables[second], relation)
                back = matches(variables[second], variables[first], relation)
                if forth.any(axis=1).all() and back.any(axis=1).all():
                    phrases.append(f"{first} trades places with {prefix}{second}")
                    break
    return phrases


def _complement(probability: Floats) -> Floats:
    return np.where((probability >= 0) & (probability <= 1), 1 - probability, np.nan)
