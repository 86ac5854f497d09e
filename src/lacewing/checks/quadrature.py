"""Many one-dimensional integrals at once, each with its own centre and scale."""

from collections.abc import Callable

import numpy as np

from lacewing.ir.ops import Values

_NEWTON_STEPS, _SETTLED = 20, 0.3
_SPACING, _REACH, _STRETCH = 0.5, 6.0, 2.0  # the last node is 20 scales from the mode


def log_integrals(log_f: Callable[[Values], Values], start: Values) -> tuple[Values, Values]:
    """Over the real line, with the relative error of each: the trapezoid rule after a sinh map.

    `log_f` works element by element. The error is that of a rule with half the nodes, or the share
    of the outermost two if that is more, so the result is far better than it says.
    """
    centre, scale, top = _modes(log_f, start)
    nodes = np.arange(-_REACH, _REACH + _SPACING / 2, _SPACING)
    halves, ends = np.zeros((2, *start.shape)), np.zeros(start.shape)
    for number, node in enumerate(nodes):
        height = np.exp(log_f(centre + scale * (_STRETCH * np.sinh(node / _STRETCH))) - top)
        height *= np.cosh(node / _STRETCH)
        halves[number % 2] += height
        if number in (0, len(nodes) - 1):
            ends += height
    total = halves.sum(axis=0)
    error = np.maximum(abs(halves[0] - halves[1]), 10 * ends) / total
    return top + np.log(total * scale * _SPACING), np.where(np.isfinite(error), error, 1)


def _modes(log_f: Callable[[Values], Values], start: Values) -> tuple[Values, Values, Values]:
    """Newton's method on differences that are one scale wide, so that small bumps do not count."""
    centre, middle, reach = start, log_f(start), np.full(start.shape, 4.0)
    scale = np.broadcast_to(np.maximum(start.std(axis=(0, 1)), 1e-6), start.shape)
    for _ in range(_NEWTON_STEPS):
        below, above = log_f(centre - scale), log_f(centre + scale)
        bend, slope = 2 * middle - below - above, (above - below) / 2
        is_peaked, is_walled = bend > 0, ~np.isfinite(bend)
        step = np.clip(np.where(is_peaked, slope / bend, 2 * np.sign(slope)), -reach, reach)
        growth = np.where(is_peaked, np.clip(bend**-0.5, 0.3, 2), 2)
        step, growth = np.where(is_walled, 0, step), np.where(is_walled, 0.3, growth)
        trial = log_f(proposal := centre + step * scale)
        is_up = trial >= middle
        centre, middle = np.where(is_up, proposal, centre), np.where(is_up, trial, middle)
        scale = scale * np.where(is_up, growth, np.minimum(growth, np.sqrt(growth)))
        reach = np.where(is_up, 4, abs(step) / 3)
        if ((abs(step) < _SETTLED) & (abs(growth - 1) < _SETTLED)).all():
            break
    return centre, scale, middle
