"""A fit's title and verdict, as a report words them."""

from __future__ import annotations

import re
from pathlib import PurePath
from typing import TYPE_CHECKING

from lacewing.explanation.text import counted
from lacewing.posterior.wording import agreeing

if TYPE_CHECKING:
    from lacewing.model import Fit


def title_of(fit: Fit) -> str:
    name = PurePath(fit.model.program.source.name).name if fit.has_model else "the model"
    return f"Fit of {name}"


def verdict_of(fit: Fit) -> list[str]:
    """Whether the draws can be trusted, in paragraphs."""
    verdict, posterior = fit.verdict, fit.posterior
    if not verdict.converged:
        paragraphs = re.split(r"\n(?!  )", verdict.explain())
        return [paragraph.replace("\n  ", "\n• ") for paragraph in paragraphs]
    chains = posterior.chains
    agreement = agreeing(chains, "The two halves of the one chain", f"The {chains:,} chains")
    return [
        f"The sampling converged. {agreement} agree, and the "
        f"{counted(chains * posterior.draws, 'draw')} are enough to rely on the estimates, "
        "provided that the model suits the data.",
        *verdict.notes,
    ]
