"""The likely reasons why a run has not converged."""

from typing import NamedTuple

import numpy as np

from lacewing.posterior.diagnostics import Diagnostics
from lacewing.posterior.draws import Floats, Indices, Posterior
from lacewing.posterior.modes import ChainView, describe_modes
from lacewing.posterior.quantities import Quantities
from lacewing.posterior.wording import agreeing, chains_named, listed

_DISAGREEING_R_HAT = 1.05
_MOST_EXAMINED = 200
_MOST_OF_ONE_VARIABLE = 50
_MOST_CORRELATED = 40
_FEWEST_DRAWS_TO_TELL = 50
_RUNAWAY = 1e7  # times the largest datum
_STUCK_SHARE = 0.9
_STUCK_SPREAD = 1e-3
_DRIFTING_ESS = 10
_STRONG_CORRELATION = 0.95
_DEFAULT_TREE_DEPTH = 10
_SATURATED_SHARE = 0.2


class Cause(NamedTuple):
    """`lasting` means that more draws will not cure it."""

    text: str
    lasting: bool = False


def find_causes(
    posterior: Posterior, quantities: Quantities, figures: Diagnostics, failing: Indices
) -> list[Cause]:
    """Why the `failing` quantities, worst first, miss their R-hat or ESS."""
    if posterior.draws < _FEWEST_DRAWS_TO_TELL:
        return [Cause("The run is too short to judge. Take more draws.")]
    with np.errstate(all="ignore"):
        if runaway := _runaway(posterior, quantities, figures, failing):
            return runaway + _correlations(quantities, failing)
        causes = _unmoved(quantities, figures)
        causes += _disagreements(posterior, quantities, figures, failing)
        if not any(cause.lasting for cause in causes):
            causes += _correlations(quantities, failing)
    causes += _saturation(posterior)
    slow = "The chains mix too slowly for a run of this length. Take more draws."
    return causes or [Cause(slow)]


def describe_divergences(posterior: Posterior) -> str:
    count = posterior.divergences
    tally = f"{count:,} of {posterior.transitions:,} transitions diverged"
    if not posterior.too_divergent:
        return f"{tally}, which is within the limit of 1 in 1,000."
    by_chain = posterior.stats["diverging"].sum(axis=1)
    if posterior.chains > 1 and by_chain.max() >= 0.9 * count:
        tally += f", mostly in {chains_named([int(by_chain.argmax())])}"
    return (
        f"{tally}; the limit is 1 in 1,000. The sampler cannot follow part of the posterior, so "
        "the results may be biased. The usual causes are a variance that can shrink to zero under "
        "a vague prior, and a sharp edge in the density. Try a more informative prior on scales, "
        "a non-centred form of the random effects, or a higher --target-accept."
    )


def _runaway(
    posterior: Posterior, quantities: Quantities, figures: Diagnostics, failing: Indices
) -> list[Cause]:
    """Unknowns far beyond the scale of the data. They soon look stuck, for want of precision."""
    rows = _spread_over_variables(quantities, failing[quantities.sampled[failing]])
    sizes = np.array(
        [np.median(np.abs(quantities.take(np.array([row]))[0]), 1).max() for row in rows]
    )
    data = posterior.provenance.data.values()
    scale = max((np.max(np.abs(x), initial=1, where=np.isfinite(x)) for x in data), default=1)
    far = (sizes > _RUNAWAY * scale) & ~(figures.r_hat[rows] < _DISAGREEING_R_HAT)
    if not (far := far | np.isinf(sizes)).any():
        return []
    reach = "infinity" if np.isinf(largest := sizes[far].max()) else f"about {largest:.0e}"
    text = (
        f"{listed([quantities.names[row] for row in rows[far]])} ran off to {reach}, so the "
        "posterior is probably improper: the data set no limit in that direction, and neither "
        "does the prior. More draws will not help. Replace a flat or very vague prior with a "
        "proper one on a plausible scale."
    )
    return [Cause(text, lasting=True)]


def _unmoved(quantities: Quantities, figures: Diagnostics) -> list[Cause]:
    names = [quantities.names[row] for row in np.flatnonzero(figures.constant & quantities.sampled)]
    if not names:
        return []
    text = (
        f"{listed(names)} never moved from {agreeing(len(names), 'its', 'their')} starting value. "
        "Check for a start on the edge of what the model allows, or a constraint that leaves no "
        "room to move."
    )
    return [Cause(text, lasting=True)]


def _disagreements(
    posterior: Posterior, quantities: Quantities, figures: Diagnostics, failing: Indices
) -> list[Cause]:
    rows = _spread_over_variables(quantities, failing[figures.r_hat[failing] > _DISAGREEING_R_HAT])
    if not len(rows):
        return []
    view = ChainView.of(rows, [quantities.diagnose_chain(rows, c) for c in range(posterior.chains)])
    stuck = _stuck_chains(quantities, view)
    causes = list(set(stuck.values()))
    moving = [chain for chain in range(posterior.chains) if chain not in stuck]
    if modes := describe_modes(posterior, quantities, view, moving):
        causes.append(Cause(modes, lasting=True))
    return causes + _drift(quantities, view, moving)


def _spread_over_variables(quantities: Quantities, rows: Indices) -> Indices:
    """The first rows, without letting one long array crowd out the other variables."""
    by_variable: dict[str, list[int]] = {}
    for row in rows.tolist():
        by_variable.setdefault(quantities.variable_of(row), []).append(row)
    chosen = [row for some in by_variable.values() for row in some[:_MOST_OF_ONE_VARIABLE]]
    # Unknowns come first: they explain the quantities derived from them.
    chosen.sort(key=lambda row: not quantities.sampled[row])
    return np.array(chosen[:_MOST_EXAMINED], np.intp)


def _stuck_chains(quantities: Quantities, view: ChainView) -> dict[int, Cause]:
    columns = np.flatnonzero(quantities.sampled[view.rows])
    repeats = np.zeros((quantities.chains, len(columns)))
    for place, column in enumerate(columns):
        draws = quantities.take(view.rows[[column]])[0]
        repeats[:, place] = np.mean(draws[:, 1:] == draws[:, :-1], axis=1)
    # Steps may also be accepted, but be too small to go anywhere.
    sd, ess = view.sd[:, columns], view.ess[:, columns]
    usual_sd = np.max(np.where(ess >= 10 * _DRIFTING_ESS, sd, 0), axis=0)
    still = (repeats > _STUCK_SHARE) | ((sd < _STUCK_SPREAD * usual_sd) & (ess < _DRIFTING_ESS))

    chains = np.flatnonzero(still.any(axis=1)).tolist()
    if not chains:
        return {}
    names = [quantities.names[row] for row in view.rows[columns[still.any(axis=0)]]]
    text = (
        f"{chains_named(chains).capitalize()} {agreeing(len(chains), 'is', 'are')} stuck: "
        f"{listed(names)} hardly moved there. Try other starting values, a longer warm-up, or "
        "priors that keep the unknowns away from extreme values."
    )
    return dict.fromkeys(chains, Cause(text, lasting=bool(view.constant[:, columns].any())))


def _drift(quantities: Quantities, view: ChainView, chains: list[int]) -> list[Cause]:
    wandering = (view.ess[chains] < _DRIFTING_ESS) & (view.r_hat[chains] > 1.1)
    rows = view.rows[2 * wandering.sum(axis=0) > len(chains)]
    if not len(rows):
        return []
    text = (
        f"{listed([quantities.names[row] for row in rows])} {agreeing(len(rows), 'is', 'are')} "
        "still drifting. If a longer run does not settle, the posterior may be improper or "
        "unidentified: look for a flat or very vague prior on something the data do not determine."
    )
    return [Cause(text)]


def _correlations(quantities: Quantities, failing: Indices) -> list[Cause]:
    # A derived quantity is bound to be correlated with the unknowns behind it.
    rows = _spread_over_variables(quantities, failing[quantities.sampled[failing]])
    rows = np.sort(rows[:_MOST_CORRELATED])
    if len(rows) < 2:
        return []
    draws = quantities.take(rows, every=max(1, quantities.length // 250))
    # A product that the data fix is a straight line only in logarithms.
    plain, logged = _step_correlation(draws), _step_correlation(np.log(np.abs(draws)))
    correlation = np.where(np.abs(plain) > _STRONG_CORRELATION, plain, logged)
    strong = np.argwhere(np.abs(correlation) > _STRONG_CORRELATION).tolist()
    pairs = [
        f"{quantities.names[rows[i]]} with {quantities.names[rows[j]]} ({correlation[i, j]:+.3f})"
        for i, j in sorted(strong, key=lambda pair: -abs(correlation[pair[0], pair[1]]))
    ]
    if not pairs:
        return []
    text = (
        f"Some unknowns are strongly correlated: {listed(pairs)}. The data may determine only a "
        "combination of them. Centre the covariates, drop a redundant term, or add a constraint."
    )
    return [Cause(text)]


def _step_correlation(draws: Floats) -> Floats:
    """Unrelated random walks are often correlated by chance, but their steps are not."""
    steps = np.diff(draws, axis=2).reshape(len(draws), -1)
    steps /= np.abs(steps).max(axis=1, keepdims=True)
    return np.triu(np.nan_to_num(np.corrcoef(steps)), k=1)


def _saturation(posterior: Posterior) -> list[Cause]:
    if "tree_depth" not in posterior.stats:
        return []
    limit = posterior.provenance.settings.get("max_tree_depth", _DEFAULT_TREE_DEPTH)
    share = np.mean(posterior.stats["tree_depth"] >= limit)
    if share < _SATURATED_SHARE:
        return []
    text = (
        f"{share:.0%} of draws reached the sampler's greatest tree depth ({limit}), so the "
        "posterior is far longer in some directions than in others. Centre and scale the "
        "covariates, or tighten very vague priors."
    )
    return [Cause(text)]
