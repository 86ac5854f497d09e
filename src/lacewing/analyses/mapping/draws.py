"""Draws of the largest arrays, within a bound on memory."""

import math
from weakref import WeakKeyDictionary

from lacewing.ir.ops import Values
from lacewing.model import Fit

_MOST_NUMBERS, _FEWEST_DRAWS = 30_000_000, 1_000

_THINNED: WeakKeyDictionary[Fit, dict[str, Values]] = WeakKeyDictionary()


def spacing(fit: Fit, name: str) -> int:
    """Between the draws that `thinned` gives."""
    run = fit.run
    draws, size = math.prod(run.positions.shape[:2]), math.prod(run.outputs.named(name).shape)
    is_stored = name in fit.keys()  # noqa: SIM118
    return 1 if is_stored else math.ceil(draws / max(_FEWEST_DRAWS, _MOST_NUMBERS / size))


def thinned(fit: Fit, name: str) -> Values:
    """`fit[name]`, or evenly spaced draws of it if it is large and was not stored."""
    if (step := spacing(fit, name)) == 1:
        return fit[name]
    known, run = _THINNED.setdefault(fit, {}), fit.run
    if name not in known:
        outputs = [run.outputs.named(name)]
        known |= run.outputs.compute(outputs, run.chains, run.positions[:, ::step], fit.seed)
    return known[name]
