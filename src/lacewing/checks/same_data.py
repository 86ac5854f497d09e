"""Decides whether two fits are of the same observations, whatever their programs call them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter

import numpy as np

from lacewing.checks.observed import Observations
from lacewing.checks.pointwise import Pointwise, pointwise
from lacewing.distributions.location_scale import LogLikelihood
from lacewing.errors import ModelError, listed, show_number
from lacewing.ir.ops import Values
from lacewing.model import Fit

_ADVICE = "Criteria compare models only on the same observations, on the same scale."
_ROUNDING = 1e-6  # as when one file has fewer digits
_MOST_PERMUTED, _MOST_COLUMNS = 4, 40
_FEWEST_KINDS, _MOSTLY = 10, 0.9


def pairing(name: str, fit: Fit, other_name: str, other: Fit) -> Callable[[Values], Values]:
    """What puts the other fit's pointwise figures in the order of the first one's."""

    def refusal(reason: str) -> ModelError:
        problem = f"{name} and {other_name} are fits of different data: {reason}."
        return ModelError(None, problem, _ADVICE)

    ours, theirs = _scored(name, fit), _scored(other_name, other)
    a, b = ours.observations, theirs.observations
    if fit is other:
        return lambda figures: figures
    if len(a) != len(b):
        raise refusal(f"{name} has {_described(a)}, and {other_name} has {_described(b)}")
    if a.counts is not None or b.counts is not None:
        if a.counts is None or b.counts is None or not np.array_equal(a.counts, b.counts):
            raise refusal("their rows do not have the same counts")
        if np.ptp(a.counts):  # so the counts are the outcome
            return lambda figures: figures
    constants = [
        {trick.constant for trick in each.terms.tricks.values()} for each in (ours, theirs)
    ]
    if constants[0] != constants[1]:
        raise ModelError(
            None,
            f"{name} and {other_name} do not use the same zeros or ones trick, so their "
            "likelihoods differ by a constant that is no part of the model.",
            "Use the trick, with the same constant, in both programs or in neither.",
        )
    if constants[0] or not (ours.is_derived and theirs.is_derived):
        if not _share_outcome(fit, ours, other, theirs):
            raise refusal("no outcome of one is among the data of the other")
        return lambda figures: figures
    families = {_kind_of_family(each) for each in (ours, theirs)}
    if families == {"discrete", "continuous"} and _kinds([a.signatures]) < _FEWEST_KINDS:
        raise ModelError(
            None,
            f"One of {name} and {other_name} gives probabilities to the outcome's few values, and "
            "the other gives them a density. Those are not on one scale.",
            "Use a discrete distribution, such as a binomial or an ordinal one, in both.",
        )
    for order in _orders(b):
        if _agree(a, b.take(order)).all():
            # Rows that were sorted by their outcome may still be in another order.
            again = _reordered(fit, a, other, b.take(order), _FEWEST_KINDS)
            return itemgetter(order if again is None else order[again])
    order = np.empty(len(a), np.int64)
    order[np.lexsort([a.trials, a.signatures])] = np.lexsort([b.trials, b.signatures])
    if _agree(a, b.take(order)).all():
        if (found := _reordered(fit, a, other, b, 1)) is None:
            raise refusal("they have the same values, but in rows that cannot be matched")
        return itemgetter(found)
    k = int(_agree(a, b).argmin())
    first, second = (_shown(each, k) for each in (a, b))
    raise refusal(f"{first} in {name}, but {second} in {other_name}")


def _scored(name: str, fit: Fit) -> Pointwise:
    try:
        return pointwise(fit)
    except ModelError as error:
        raise ModelError(error.where, f"in the fit {name}: {error.problem}", error.advice) from None


def _kind_of_family(found: Pointwise) -> str:
    """Empty where it is mixed, or a bare term or a censored value's mass hides it."""
    kinds = {
        ""
        if draw.given is None or isinstance(draw.distribution, LogLikelihood)
        else "discrete"
        if draw.distribution.discrete
        else "continuous"
        for draw in found.terms.observed
    }
    return kinds.pop() if len(kinds) == 1 else ""


def _described(seen: Observations) -> str:
    return f"{len(seen):,} observations of {listed([v.name for v in seen.variables])}"


def _shown(seen: Observations, k: int) -> str:
    if np.isnan(seen.values[k]):
        return f"the observation is {seen.names[k]}"
    trials = f" of {show_number(seen.trials[k])}" if np.isfinite(seen.trials[k]) else ""
    return f"{seen.names[k]} is {show_number(seen.values[k])}{trials}"


def _close(a: Values, b: Values) -> Values:
    """Whole numbers must be equal."""
    is_whole = (a == np.round(a)) & (b == np.round(b))
    return np.asarray((a == b) | (~is_whole & np.isclose(a, b, _ROUNDING, 1e-12)))


def _agree(a: Observations, b: Observations) -> Values:
    return np.asarray(_close(a.signatures, b.signatures) & ~(abs(a.trials - b.trials) > 0))


def _orders(seen: Observations) -> Iterator[Values]:
    """As they are, then with the variables in other orders, or read column by column."""
    yield np.arange(len(seen))
    by_row = [seen.of_variable(variable) for variable in seen.variables]
    by_column = [
        own[np.lexsort(seen.subscripts(variable)[0])]
        for own, variable in zip(by_row, seen.variables, strict=True)
    ]
    for parts in (by_row, by_column) if len(by_row) <= _MOST_PERMUTED else ():
        yield from map(np.concatenate, itertools.permutations(parts))
        if len({len(part) for part in parts}) == 1:  # columns of a table, against its rows
            yield np.column_stack(parts).ravel()


def _reordered(fit: Fit, a: Observations, other: Fit, b: Observations, least: int) -> Values | None:
    """The order that pairs equal rows, if there are `least` kinds of them and it can be told.

    Columns that both fits have tell equal values apart.
    """
    ours, theirs = _columns(fit, a), _columns(other, b)
    pairs = [(a.signatures, b.signatures), *_shared(ours, theirs, a.signatures, b.signatures)]
    if np.isfinite(a.trials + b.trials).all():
        pairs.append((a.trials, b.trials))
    keys, order = np.array(pairs).swapaxes(0, 1), np.empty(len(a), np.int64)
    order[np.lexsort(keys[0][::-1])] = np.lexsort(keys[1][::-1])
    if not _close(keys[0], keys[1][:, order]).all():
        return None
    kinds, values = _kinds(keys[0]), _kinds(keys[0][:1])
    # Rows that are still alike may be paired in any way, if one model cannot tell them apart.
    finest = min(_kinds([*keys[0], *ours]), _kinds([*keys[1], *theirs]))
    # A few values, such as 0 and 1, could be other data that happen to have the same totals.
    is_telling = values > len(a) / 2 or (kinds > values and kinds >= _MOSTLY * finest)
    return order if is_telling and kinds >= least else None


def _kinds(columns: Sequence[Values] | Values) -> int:
    return len(np.unique(np.array(columns), axis=1).T)


def _shared(
    ours: list[Values], theirs: list[Values], a: Values, b: Values
) -> Iterator[tuple[Values, Values]]:
    """Columns that hold the same values beside the same outcomes, whatever they are called."""
    unpaired = [(y, y[np.lexsort([y, b])]) for y in theirs]
    for x in ours:
        ordered = x[np.lexsort([x, a])]
        alike = [k for k, (_, own) in enumerate(unpaired) if _close(ordered, own).all()]
        if alike:
            same = [k for k in alike if _close(x, unpaired[k][0]).all()]
            yield x, unpaired.pop((same or alike)[0])[0]


def _columns(fit: Fit, seen: Observations) -> list[Values]:
    """The data that run along the observations, with a design matrix taken apart."""
    if len(seen.variables) != 1 or len(shape := seen.variables[0].shape) != 1:
        return []
    rows = seen.subscripts(seen.variables[0])[0, 0]
    arrays = [each for each in fit.posterior.provenance.data.values() if each.shape[:1] == shape]
    columns = [column for each in arrays for column in each.reshape(len(each), -1).T]
    return [np.nan_to_num(column[rows]) for column in columns[:_MOST_COLUMNS]]


def _share_outcome(fit: Fit, ours: Pointwise, other: Fit, theirs: Pointwise) -> bool:
    """Where the terms do not show their data, what each program takes densities of must be among
    the other's data. If even that is unknown, one's arrays must all be among the other's."""
    arrays = [_used_arrays(each) for each in (fit, other)]
    outcomes = [_outcomes(each) for each in (ours, theirs)]

    def among(some: list[Values], others: list[Values]) -> bool:
        return all(any(x.size == y.size and _close(x, y).all() for y in others) for x in some)

    if outcomes[0] and outcomes[1]:
        return among(outcomes[0], outcomes[1]) and among(outcomes[1], outcomes[0])
    if outcomes[0] or outcomes[1]:
        return among(outcomes[0], arrays[1]) and among(outcomes[1], arrays[0])
    return among(arrays[0], arrays[1]) or among(arrays[1], arrays[0])


def _used_arrays(fit: Fit) -> list[Values]:
    translation = fit.run.program.translation
    arrays = translation.data.arrays
    return [
        np.nan_to_num(arrays[n]).ravel() for n in translation.used & set(arrays) if arrays[n].ndim
    ]


def _outcomes(found: Pointwise) -> list[Values]:
    if found.terms.tricks:
        return []
    variables = found.derived.variables if found.derived else []
    return [np.nan_to_num(found.graph.memory.values(v.elements)).ravel() for v in variables]
