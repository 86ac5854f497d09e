"""Runs branches and loops, under masks where an unknown decides.

A step returns True when no path goes on from it. The paths that left are in `tracer.exits`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from lacewing.distributions.graph import UnrollMore
from lacewing.errors import ModelError, Span
from lacewing.stan.indexing import Forbidden
from lacewing.stan.tracer import Mask, Tracer
from lacewing.stan.values import Frame, Getter, Value, is_unknown

Step = Callable[[Frame], bool | None]

_MOST_UNCERTAIN, _MOST_NESTED = 700_000, 70_000  # passes in all, and within one such loop


def sequence(steps: Sequence[Step]) -> Step:
    if len(steps) == 1:
        return steps[0]

    def run(frame: Frame) -> bool:
        for step in steps:  # noqa: SIM110 (a generator would double the cost of tracing)
            if step(frame):
                return True
        return False

    return run


def attempt(tracer: Tracer, step: Step, frame: Frame) -> bool | None:
    """What is forbidden is an error only if its path is taken."""
    try:
        return step(frame)
    except Forbidden as error:
        if tracer.mask is None:
            raise
        tracer.forbid(error, tracer.mask)
        tracer.exits.append(("stop", tracer.mask, None))
        return True


def branch(tracer: Tracer, span: Span, test: Getter, then: Step, otherwise: Step) -> Step:
    def run(frame: Frame) -> bool | None:
        condition = test(frame)
        if condition == condition or not is_unknown(condition):
            return (then if condition else otherwise)(frame)
        outer, exits, surviving = tracer.mask, len(tracer.exits), []
        for holds, step in ((True, then), (False, otherwise)):
            tracer.mask = tracer.narrowed(span, outer, condition, holds)
            if not attempt(tracer, step, frame):
                surviving.append(tracer.mask)
        # A path that is forbidden has no result, so the others need not be told apart from it.
        tracer.exits[exits:] = [each for each in tracer.exits[exits:] if each[0] != "stop"]
        if surviving:
            _go_on(tracer, span, frame, outer, surviving, exits)
        return not surviving

    return run


def _go_on(
    tracer: Tracer, span: Span, frame: Frame, outer: Mask, masks: Sequence[Mask], first: int
) -> None:
    """After a statement that began under `outer`, when there were `first` exits."""
    kinds = {kind for kind, _, _ in tracer.exits[first:]}
    tracer.mask = tracer.either(span, masks) if kinds else outer
    if kinds == {"return"}:  # paths that returned need no variables, so counters can stay known
        frame[1::2] = [tracer.mask if mask is outer else mask for mask in frame[1::2]]


def _count_uncertain(tracer: Tracer, span: Span, earlier: int) -> None:
    tracer.uncertain_passes += 1
    if tracer.uncertain_passes > min(_MOST_UNCERTAIN, earlier + _MOST_NESTED):
        raise ModelError(
            span,
            "the unknowns decide when this loop ends, and it may make too many passes in all.",
            "Check that it ends. A draw by inverting the CDF needs no loop.",
        )


def loop(
    tracer: Tracer,
    span: Span,
    frame: Frame,
    passes: Iterable[Value],
    body: Step,
    bounded: bool,
) -> bool:
    """`passes` readies each pass, and yields the condition for making it.

    Unless the loop is `bounded` by data, one that an unknown ends is cut off at `tracer.unrolled`
    passes, and an alarm asks for more if any draw needs half as many.
    """
    outer, exits, first = tracer.mask, tracer.exits, len(tracer.exits)
    leaving: list[Mask] = []
    uncertain, goes_on, earlier = 0, True, tracer.uncertain_passes
    for condition in passes:
        if condition != condition and is_unknown(condition):
            leaving.append(tracer.narrowed(span, tracer.mask, condition, holds=False))
            tracer.mask = tracer.narrowed(span, tracer.mask, condition)
        elif not condition:
            break
        if tracer.mask is not outer and not (bounded and condition == 1):
            uncertain += 1
            _count_uncertain(tracer, span, earlier)
            if uncertain == tracer.unrolled // 2:
                tracer.alarm(tracer.mask, UnrollMore(span))
            if uncertain > tracer.unrolled:
                tracer.forbid(UnrollMore(span), tracer.mask)
                goes_on = False
                break
        entry, before = tracer.mask, len(exits)
        ended = body(frame) if entry is None else attempt(tracer, body, frame)
        if ended or len(exits) > before:
            own = exits[before:]
            exits[before:] = [each for each in own if each[0] == "return"]
            leaving += [mask for kind, mask, _ in own if kind == "break"]
            masks = [mask for kind, mask, _ in own if kind == "continue"]
            masks += [] if ended else [tracer.mask]
            if not (goes_on := bool(masks)):
                break
            unchanged = all(kind == "continue" for kind, _, _ in own)
            tracer.mask = entry if unchanged else tracer.either(span, masks)
    leaving += [tracer.mask] * goes_on
    if leaving:
        _go_on(tracer, span, frame, outer, leaving, first)
    return not leaving
