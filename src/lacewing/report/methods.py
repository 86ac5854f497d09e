"""The paragraph that says, for a paper, how a fit was computed."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from lacewing.explanation.text import counted
from lacewing.ir.ops import Values
from lacewing.posterior import Posterior
from lacewing.posterior.verdict import MONITORED_R_HAT
from lacewing.posterior.wording import agreeing, listed
from lacewing.structure import Plan
from lacewing.structure.discrete import MOST_ENUMERATED

if TYPE_CHECKING:
    from lacewing.model import Fit
    from lacewing.model.run import Run


def methods_paragraph(fit: Fit) -> str:
    posterior = fit.posterior
    provenance = posterior.provenance
    language = "Stan" if provenance.language == "stan" else "BUGS"
    dialect = " (JAGS dialect)" if provenance.dialect == "jags" else ""
    sentences = [
        f"The model was written in the {language} language{dialect} and fitted with Lacewing "
        f"{provenance.version}, with random seed {provenance.seed}.",
        *(_samplers(fit.run.engine.plan) if fit.has_model else ()),
        *_lengths(posterior, fit.run if fit.has_model else None),
        *_diagnostics(fit, posterior),
    ]
    return " ".join(sentences)


def _variables(plan: Plan, elements: Values) -> str:
    """The names of the variables that hold any of these elements."""
    marked = np.zeros(plan.memory.size, bool)
    marked[elements] = True
    names = [name for name, each in plan.graph.variables.items() if marked[each.elements].any()]
    return f" ({listed(names, 6)})" if names else ""


def _sampler_elements(plan: Plan) -> dict[str, Values]:
    found: dict[str, list[Values]] = {}
    for block in plan.blocks:
        elements = block.prior.target.body.payload.ravel()
        if not block.is_site:
            parts = {"the No-U-Turn Sampler (Hoffman and Gelman 2014)": elements}
        elif block.prior.distribution.discrete:
            own = plan.discretes.number[elements]
            few = plan.discretes.upper[own] - plan.discretes.lower[own] < MOST_ENUMERATED
            parts = {
                "Gibbs updates that enumerate the possible values": elements[few],
                "slice sampling on the whole numbers (Neal 2003)": elements[~few],
            }
        elif block.support is not None and not plan.jumps[elements].any():
            parts = {"conjugate updates or, failing those, slice sampling": elements}
        else:
            parts = {"slice sampling (Neal 2003)": elements}
        for sampler, part in parts.items():
            if part.size:
                found.setdefault(sampler, []).append(part)
    return {sampler: np.concatenate(parts) for sampler, parts in found.items()}


def _samplers(plan: Plan) -> Iterator[str]:
    uses = [
        f"{sampler} for {counted(elements.size, 'unknown')}{_variables(plan, elements)}"
        for sampler, elements in _sampler_elements(plan).items()
    ]
    if uses:
        yield f"It used {'; '.join(uses)}."
    if (elimination := plan.elimination) and elimination.summed_out.any():
        elements = np.concatenate([prior.target.body.payload.ravel() for prior in plan.discrete])
        elements = elements[elimination.summed_out[elimination.discretes.number[elements]]]
        manner = "exactly"
        if (elimination.is_cut_short & elimination.summed_out).any():
            manner = "(unbounded counts over a finite range, checked to be wide enough)"
        yield (
            f"The density was summed over {counted(elements.size, 'discrete unknown')}"
            f"{_variables(plan, elements)} {manner}; any that are reported were then drawn from "
            "their conditional distribution."
        )
    if plan.roles.integrated:
        yield "Censored values were integrated out through their distribution function."
    if plan.roles.simulated:
        elements = np.concatenate([d.target.body.payload.ravel() for d in plan.roles.simulated])
        yield (
            f"Random quantities on which no data depend{_variables(plan, elements)} were "
            "simulated directly."
        )
    if plan.before_cut.any():
        yield "Feedback was cut where the program asks, so the draws are not of a joint posterior."


def _lengths(posterior: Posterior, run: Run | None) -> Iterator[str]:
    chains, settings = posterior.chains, posterior.provenance.settings
    text = f"The reported run had {counted(chains, 'chain')} of {counted(posterior.draws, 'draw')}"
    if chains > 1:
        text += f" ({chains * posterior.draws:,} in all)"
    if posterior.thin > 1:
        text += f", keeping one iteration in {posterior.thin:,}"
    kept = posterior.draws * posterior.thin
    if run and run.is_warm and (discarded := run.sampler.iterations - kept) > 0:
        text += f", after {counted(discarded, 'discarded warm-up iteration')} per chain"
        if run.engine.dimension:
            text += f" with a target acceptance rate of {run.acceptance:g}"
    yield f"{text}."
    if settings.get("draws") is None and "ess" in settings:
        yield (
            f"That length was chosen automatically, aiming at R-hat below {MONITORED_R_HAT} and "
            f"effective sample sizes of at least {settings['ess']:,g}."
        )


def _diagnostics(fit: Fit, posterior: Posterior) -> Iterator[str]:
    figures = fit.verdict.summary.figures
    known = ~figures.constant & np.isfinite(figures.ess_bulk + figures.ess_tail)
    if count := int(known.sum()):
        largest = float(figures.r_hat[known].max())
        r_hat = f"at most {math.ceil(largest * 1000) / 1000:.3f}" if largest < 1e6 else "unbounded"
        scope = f"{count:,} monitored {agreeing(count, 'quantity', 'quantities')}"
        if count < len(known):
            scope += f" (leaving out {len(known) - count:,} constant or not assessable)"
        yield (
            f"Over {scope}, rank-normalised split R-hat (Vehtari et al. 2021) was {r_hat}, and "
            f"the bulk and tail effective sample sizes were at least "
            f"{int(figures.ess_bulk[known].min()):,} and {int(figures.ess_tail[known].min()):,}."
        )
    if "tree_depth" in posterior.stats:
        diverged = f"{posterior.divergences:,}" if posterior.divergences else "none"
        yield f"Of {posterior.transitions:,} transitions after warm-up, {diverged} diverged."
    if not fit.converged:
        yield "The run did not meet the criteria for convergence, so its results are unreliable."
