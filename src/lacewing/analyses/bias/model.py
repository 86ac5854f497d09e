"""The program for one table and its beliefs, and a check that the two can both be true."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lacewing.analyses.beta_statements import Belief
from lacewing.analyses.bias.corrections import CELLS, SOURCES, Study, accuracy_names
from lacewing.analyses.bias.inputs import Beliefs, RatioBelief, flag
from lacewing.analyses.programs import Specification, render
from lacewing.errors import ModelError, listed
from lacewing.posterior.draws import Floats

_TRIALS = 20_000
_LEAST_POSSIBLE = 0.001
_APPARENT = ("apparent", "comparison_apparent")


@dataclass(frozen=True)
class Trials:
    """Draws from the priors and the table alone: the share that is possible, and some of those."""

    possible: float
    starts: list[dict[str, float]]


def sources_of(beliefs: Beliefs) -> list[str]:
    return [
        source for source, names in SOURCES.items() if names[0] in beliefs or names[-1] in beliefs
    ]


def uncorrected_draws(counts: Floats, size: int, random: np.random.Generator) -> Floats:
    """The cells' posterior under Jeffreys's prior, up to a common factor."""
    return random.standard_gamma(counts[..., None] + 0.5, (2, 2, size))


def central_values(beliefs: Beliefs) -> dict[str, Floats]:
    return {name: belief.quantile(0.5) for name, belief in beliefs.items()}


def try_priors(study: Study, counts: Floats, beliefs: Beliefs, seed: int) -> Trials:
    """Refuses beliefs that the table contradicts, naming the first source that does."""
    random, sources = np.random.default_rng(seed), sources_of(beliefs)
    cells = uncorrected_draws(counts, _TRIALS, random)
    values = {name: each.quantile(random.random(_TRIALS)) for name, each in beliefs.items()}
    possible = np.ones(_TRIALS, bool)
    for last, source in enumerate(sources, start=1):
        possible = study.is_possible(cells, values, sources[:last])
        is_fixed = all(
            belief.fixed is not None
            for name, belief in beliefs.items()
            if any(name.removeprefix("comparison_") in SOURCES[each] for each in sources[:last])
        )
        is_negative = not study.is_possible(counts, central_values(beliefs), sources[:last])
        if possible.mean() < _LEAST_POSSIBLE or (is_fixed and is_negative):
            raise _contradiction(study, counts, beliefs, source)
    groups = study.by_group(cells)
    values |= dict(zip(_APPARENT, groups[:, 0] / groups.sum(axis=1), strict=True))
    values["first_group"] = groups[0].sum(axis=0) / groups.sum(axis=(0, 1))
    free = [name for name in values if name not in beliefs or beliefs[name].fixed is None]
    starts = [
        {name: float(values[name][k]) for name in free} for k in np.flatnonzero(possible)[:20]
    ]
    return Trials(float(possible.mean()), starts)


def _contradiction(study: Study, counts: Floats, beliefs: Beliefs, source: str) -> ModelError:
    names = [name for name in beliefs if name.removeprefix("comparison_") in SOURCES[source]]
    where = listed([flag(name) for name in names])
    if source == "confounding":
        return ModelError(
            where,
            "the table contradicts these: one stratum of the confounder would have a risk above 1, "
            "and so a negative count of non-cases.",
            "Move the confounder's ratio towards 1, or check its prevalences.",
        )
    corrected = study.reclassified(counts, central_values(beliefs)).ravel()
    groups = study.by_group(counts)
    shares = groups[:, 0] / groups.sum(axis=1)
    cell = CELLS[corrected.argmin()].replace("_", " ").replace("noncases", "non-cases")
    return ModelError(
        where,
        f"the table contradicts these: the corrected count of {cell} would be negative "
        f"({corrected.min():.4g}).",
        f"The {study.misclassified} is recorded in {shares[0]:.3g} and {shares[1]:.3g} of the two "
        "groups. A group's sensitivity must be above that share, and its specificity above one "
        "minus that share. Change the values, or give priors that reach further.",
    )


def specify(
    study: Study, counts: Floats, beliefs: Beliefs, starts: list[dict[str, float]]
) -> Specification:
    groups = study.by_group(counts)
    accuracy = {
        quantity: accuracy_names(beliefs, quantity)
        for quantity in SOURCES["misclassification"]
        if quantity in beliefs
    }
    fixed = {name: each.fixed for name, each in beliefs.items() if each.fixed is not None}
    free = {name: each for name, each in beliefs.items() if name not in fixed}
    declarations = _nested_declarations(groups, beliefs, accuracy)
    for name, each in free.items():
        declarations.setdefault(name, "lower=0" + ", upper=1" * isinstance(each, Belief))
    program = render(
        "bias/model.stan.jinja",
        study=study,
        sources=sources_of(beliefs),
        accuracy=accuracy,
        given=list(beliefs),
        fixed=list(fixed),
        declarations=declarations,
        priors={name: _prior(each) for name, each in free.items()},
    )
    data = {"positive": groups[:, 0], "negative": groups[:, 1], **fixed}
    ratio = f"{study.measure}_ratio"
    return Specification(program, data, [ratio, f"log_{ratio}", *free], inits=starts)


def _prior(belief: Belief | RatioBelief) -> str:
    if isinstance(belief, Belief):
        return f"beta({float(belief.a)!r}, {float(belief.b)!r})"
    return f"lognormal({math.log(belief.median)!r}, {belief.log_sd!r})"


def _nested_declarations(
    groups: Floats, beliefs: Beliefs, accuracy: dict[str, tuple[str, str]]
) -> dict[str, str]:
    """Bounds that keep 1 - specificity < apparent share < sensitivity, so no cell is negative.

    Each is bounded by those declared before it. The most precisely known come first: bounding a
    precise one by a vague one would leave a thin curved ridge.
    """
    apparent = [Belief(*(group + 0.5)) for group in groups]
    known: Beliefs = {name: beliefs[name] for pair in accuracy.values() for name in pair}
    known = {**known, **dict(zip(_APPARENT, apparent, strict=True))}
    chains = (
        list(zip(accuracy["specificity"], _APPARENT, accuracy["sensitivity"], strict=True))
        if accuracy
        else []
    )
    ordered = sorted(
        known,
        key=lambda name: (known[name].fixed is None, np.ptp(known[name].quantile([0.025, 0.975]))),
    )
    declarations = {}
    for place, name in enumerate(ordered):
        if known[name].fixed is not None:
            continue
        earlier, own = ordered[:place], [chain for chain in chains if name in chain]
        below = [each for chain in own for each in chain[: chain.index(name)] if each in earlier]
        above = [
            each for chain in own for each in chain[chain.index(name) + 1 :] if each in earlier
        ]
        if name.endswith("specificity"):
            lower, upper = _extreme("fmax", (f"1 - {each}" for each in above), "0"), "1"
        else:
            ends = (f"1 - {each}" if each.endswith("specificity") else each for each in below)
            lower, upper = _extreme("fmax", ends, "0"), _extreme("fmin", above, "1")
        declarations[name] = f"lower={lower}, upper={upper}"
    return declarations


def _extreme(function: str, terms: Iterable[str], otherwise: str) -> str:
    first, *rest = dict.fromkeys(terms) or [otherwise]
    return f"{function}({first}, {_extreme(function, rest, '')})" if rest else first
