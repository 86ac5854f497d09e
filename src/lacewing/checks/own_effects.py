"""Integrates an observation's own unknown out of its likelihood.

An area's effect, or a subject's true state, is pinned by the very observation that is left out, so
importance sampling cannot undo that observation. With b the product of the other terms that hold
the unknown u, the ratio of the integrals of b(u) p(y | u) and b(u) is the density of y given the
rest. It has the same leave-one-out limit, and little variance (Li, Qiu, Zhang and Feng 2016).
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from lacewing.checks.pointwise import Part, Pointwise, added_up, by_item, only_items, prior_term
from lacewing.checks.quadrature import log_integrals
from lacewing.checks.replay import CHUNK, Replay, between, kernel_of, prepared
from lacewing.distributions.base import Scalar
from lacewing.ir.expr import Axis, Expr, table
from lacewing.ir.functions import equal, guard
from lacewing.ir.ops import Values
from lacewing.ir.plates import NODES, Plate, Step, reads
from lacewing.ir.schedule import Dependencies
from lacewing.structure.discrete import Discretes

_MOST_SHARERS = 32  # observations of one unknown; with more, one of them hardly moves it
_MOST_COLOURS = 3  # every third element of a chain has no neighbour among the others
_MOST_STATES = 400
_LARGEST_ERROR = 0.05  # of the coarser rule; the finer one then errs by about its square
_MOST_ROUGH = 0.005  # share of draws whose integral may fail, and give way to the median
_NONE = np.iinfo(np.int64).max


@dataclass(frozen=True, eq=False)
class OwnEffects:
    """Elements of one variable, no two of which are in one term."""

    name: str
    is_discrete: bool
    of_observation: Values  # its element, or -1
    of_rows: list[Expr]  # the same for each row of each prior, and then of each observed statement
    bounds: Values  # lower and upper, for each element of memory


def own_effects(found: Pointwise, discrete: bool) -> Iterator[OwnEffects]:
    """Those that have the fewest observations each come first."""
    graph, priors, parts = found.graph, found.terms.priors, found.parts()
    size, observations = graph.memory.size, len(found.observations)
    own = [
        prior
        for prior in priors
        if prior.given is None
        and isinstance(prior.distribution, Scalar)
        and prior.distribution.discrete == discrete
    ]
    if not (found.is_derived and own) or graph.cuts:
        return
    bounds = np.full((2, size), np.nan)
    for prior in own:
        assert isinstance(prior.distribution, Scalar)
        support, elements = prior.distribution.support, prior.target.body.over(prior.plate)
        for row, end, none in ((0, support.lower, -np.inf), (1, support.upper, np.inf)):
            bounds[row, elements] = (
                end.over(prior.plate) if end is not None and end.is_data else none
            )
    if discrete:
        ranges = Discretes.of(own, [], graph.memory)
        bounds[:, ranges.elements] = ranges.lower, ranges.upper
    terms = [*[(p.plate, prior_term(p)) for p in priors], *[part[:2] for part in parts]]
    dependencies = Dependencies(graph.definitions, size)
    for variable in sorted(graph.variables.values(), key=lambda variable: -variable.size):
        elements = variable.elements.ravel(order="F")
        elements = elements[~np.isnan(bounds[0, elements])]
        if len(elements) < 2 or len(elements) * _MOST_SHARERS < observations / 8:
            continue
        for colours in range(1, _MOST_COLOURS + 1):
            groups = [_labels(dependencies, terms, elements[k::colours]) for k in range(colours)]
            if all(group is not None for group in groups):
                for labels in filter(None, groups):
                    of_observation = _of_observations(parts, labels[len(priors) :], observations)
                    yield OwnEffects(variable.name, discrete, of_observation, labels, bounds)
                break


def _labels(
    dependencies: Dependencies[Step], terms: list[tuple[Plate, Expr]], elements: Values
) -> list[Expr] | None:
    """The one of the elements that each row depends on, or -1. None if some row has several."""
    least, most = np.full(dependencies.size, _NONE), np.full(dependencies.size, -1)
    least[elements] = most[elements] = elements

    def ends(plate: Plate, tables: list[Expr]) -> tuple[Values, Values]:
        shape = [axis.size for axis in plate]
        low, high = np.full(shape, _NONE), np.full(shape, -1)
        for read in tables:
            if (most[read.payload] >= 0).any():
                others = [axis for axis in read.axes if axis not in plate]
                at, extra = read.along([*others, *plate]), tuple(range(len(others)))
                low, high = (
                    np.minimum(low, least[at].min(extra)),
                    np.maximum(high, most[at].max(extra)),
                )
        return low, high

    for steps, knot in dependencies.groups:
        found = [ends(step.plate, dependencies.reads[step]) for step in steps]
        is_tangled = knot is not None and any((high >= 0).any() for _, high in found)
        for step, pair in zip(steps, found, strict=True):
            assert step.writes is not None
            written = step.writes.over(step.plate)
            least[written], most[written] = (0, 1) if is_tangled else pair
    labels = []
    for plate, value in terms:
        low, high = ends(plate, reads([value]))
        if (low < high).any():
            return None
        labels.append(table(high, plate))
    return labels


def _of_observations(parts: list[Part], labels: list[Expr], observations: int) -> Values:
    least, most = np.full(observations, _NONE), np.full(observations, -1)
    for (plate, _, number), label in zip(parts, labels, strict=True):
        numbers, elements = number.over(plate).ravel(), label.over(plate).ravel()
        np.maximum.at(most, numbers, elements)
        np.minimum.at(least, numbers[elements >= 0], elements[elements >= 0])
    _, which, sharers = np.unique(most, return_inverse=True, return_counts=True)
    return np.where((least == most) & (sharers[which] <= _MOST_SHARERS), most, -1)


def integrated(
    found: Pointwise, effects: OwnEffects, wanted: Values, replay: Replay, absent: Values
) -> Iterator[tuple[Values, Values]]:
    """Some of the wanted observations at a time, with their terms as (chain, draw, observation).

    Those whose integrals are not accurate are passed over. `absent` marks what the run never saw.
    """
    wanted = wanted[effects.of_observation[wanted] >= 0]
    while len(wanted):  # observations that share an unknown take turns
        first = np.unique(effects.of_observation[wanted], return_index=True)[1]
        yield from _in_one_turn(found, effects, wanted[first], replay, absent)
        wanted = np.delete(wanted, first)


def _in_one_turn(
    found: Pointwise, effects: OwnEffects, wanted: Values, replay: Replay, absent: Values
) -> Iterator[tuple[Values, Values]]:
    graph, elements, size = found.graph, effects.of_observation[wanted], len(wanted)
    place = np.full(graph.memory.size + 1, -1)  # of each unknown among the wanted; -1 gives -1
    place[elements] = np.arange(size)
    is_other = ~absent
    is_other[wanted] = False
    axis, observed = Axis(size), found.parts()
    unknown = NODES[table(elements, [axis])]
    rest: list[Part] = [((axis,), guard(equal(unknown, unknown), 0), axis.index)]
    labels = [table(place[label.payload], label.axes) for label in effects.of_rows]
    rest += [
        (p.plate, prior_term(p), at) for p, at in zip(found.terms.priors, labels, strict=False)
    ]
    for (plate, value, number), at in zip(observed, labels[-len(observed) :], strict=True):
        places = np.where(is_other[number.over(plate)], at.over(plate), -1)
        rest.append((plate, value, table(places, plate)))
    # Item 2k is the rest of unknown k's terms, and item 2k + 1 is its observation.
    parts = [(plate, value, 2 * at) for plate, value, at in only_items(rest, None, size)]
    parts += [(p, v, 2 * at + 1) for p, v, at in only_items(observed, wanted, len(absent))]
    steps, edges = by_item(parts, 2 * size)
    steps = prepared(graph, steps)
    width = max(1, CHUNK // 16 * size // (int(edges[-1]) * replay.shape[0] * replay.shape[1]))
    for first, stop in itertools.pairwise([*range(0, size, width), size]):
        own = edges[2 * first : 2 * stop + 1]
        kernel = kernel_of(graph, between(steps, int(own[0]), int(own[-1])), int(own[-1] - own[0]))
        inputs = replay.values(kernel.elements).copy()
        columns = np.searchsorted(kernel.elements, elements[first:stop])

        def terms_at(values: Values) -> tuple[Values, Values]:
            inputs[..., columns] = values  # noqa: B023
            both = added_up(kernel(inputs), own)  # noqa: B023
            return both[..., 0::2], both[..., 1::2]

        method = _summed if effects.is_discrete else _integrated
        with np.errstate(all="ignore"):
            values, errors = method(
                terms_at, inputs[..., columns], *effects.bounds[:, elements[first:stop]]
            )
        is_rough = ~(errors < _LARGEST_ERROR) | np.isnan(values)
        is_good = is_rough.mean(axis=(0, 1)) <= _MOST_ROUGH
        if is_rough[..., is_good].any():
            typical = np.median(np.where(is_rough, 0, values), axis=(0, 1))
            values = np.where(is_rough, typical, values)
        if (numbers := wanted[first:stop][is_good]).size:
            offsets = 0 if found.offsets is None else found.offsets[numbers]
            yield numbers, values[..., is_good] + offsets


_Terms = Callable[[Values], tuple[Values, Values]]


def _summed(terms_at: _Terms, drawn: Values, lower: Values, upper: Values) -> tuple[Values, Values]:
    """A long range is cut well beyond the draws; the error is then the share of its last state."""
    last = np.minimum(upper, 3 * drawn.max(axis=(0, 1)) + 64)
    if not (states := (last - lower).max() + 1) <= _MOST_STATES:
        return drawn, np.ones(drawn.shape)
    rest, whole, edge = np.full((3, *drawn.shape), -np.inf)
    for state in range(int(states)):
        others, own = terms_at(np.minimum(lower + state, last))
        others = np.where(lower + state <= last, others, -np.inf)
        rest, whole = np.logaddexp(rest, others), np.logaddexp(whole, others + own)
        if (is_end := (lower + state == last) & (last < upper)).any():
            edge = np.where(is_end, others, edge)
    return whole - rest, 100 * np.exp(edge - rest)


def _integrated(
    terms_at: _Terms, drawn: Values, lower: Values, upper: Values
) -> tuple[Values, Values]:
    has_lower, has_upper = np.isfinite(lower), np.isfinite(upper)
    is_bounded, has_both = has_lower | has_upper, has_lower & has_upper
    end, direction = np.where(has_lower, lower, upper), np.where(has_lower, 1, -1)

    def log_f(free: Values, with_own: bool) -> Values:
        value, jacobian = free, np.zeros(())
        if is_bounded.any():
            share = expit(free)
            value = np.where(is_bounded, end + direction * np.exp(free), free)
            value = np.where(has_both, lower + (upper - lower) * share, value)
            jacobian = np.where(has_both, np.log(share * expit(-free)), is_bounded * free)
        others, own = terms_at(value)
        return np.fmax(others + own + jacobian if with_own else others + jacobian, -np.inf)

    start = np.where(is_bounded, np.log(direction * (drawn - end)), drawn)
    start = np.where(has_both, logit((drawn - lower) / (upper - lower)), start)
    whole, error = log_integrals(lambda free: log_f(free, True), start)
    rest, other_error = log_integrals(lambda free: log_f(free, False), start)
    return whole - rest, np.maximum(error, other_error)
