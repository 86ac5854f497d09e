"""The models that are fitted beside the chosen one."""

import dataclasses
from collections.abc import Sequence

from lacewing.analyses.areas.effects import MODELS
from lacewing.analyses.areas.periods import INTERACTION_ALIASES, INTERACTIONS
from lacewing.analyses.fields import Choice
from lacewing.analyses.mapping.design import Design
from lacewing.errors import ModelError

_MOST_CELLS_UNASKED = 4_000  # beyond this, another fit would noticeably slow the command
_WORDS = Choice("", (*MODELS, *INTERACTIONS, "all", "none"), INTERACTION_ALIASES)


def rivals(design: Design, asked: Sequence[str]) -> dict[str, Design]:
    """By their names. `asked` are the words of `--compare`."""
    try:
        words = [_WORDS.clean(word) for word in asked]
    except ValueError as error:
        raise ModelError("--compare", str(error)) from None
    if "all" in words:
        kinds = [each for each in INTERACTIONS if not (design.is_shared and each == "linear")]
        words += kinds if design.interaction else MODELS
    if not design.interaction and set(words) & set(INTERACTIONS):
        raise ModelError("--compare", "interactions need --time.")
    others = [design.varied(model=word) for word in words if word in MODELS]
    others += [design.varied(interaction=word) for word in words if word in INTERACTIONS]
    found = {each.name: each for each in (others if words else _unasked(design))}
    found.pop(design.name, None)
    return found


def _unasked(design: Design) -> list[Design]:
    """Those that say most for least: is the spatial term, the interaction or a field needed?"""
    counts, others = design.counts, []
    is_small = counts.observed.size <= _MOST_CELLS_UNASKED
    if design.is_shared:
        if is_small and not design.interaction:
            others.append(
                design.varied(shared_only=None if design.shared_only else counts.outcomes[0])
            )
        if is_small and counts.covariates:
            bare = dataclasses.replace(counts, covariates=None)
            others.append(design.varied(counts=bare, remark=", without covariates"))
        return others
    if design.interaction and is_small:
        others.append(
            design.varied(interaction="additive" if design.interaction != "additive" else "I")
        )
    if not design.interaction or (is_small and counts.covariates):
        if design.model != "lognormal":
            others.append(design.varied(model="lognormal"))
        elif is_small and len(counts.graph.edges):
            others.append(design.varied(model="bym2"))
    return others
