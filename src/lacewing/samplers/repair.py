"""Moves sites until a start is possible, by minimising conflicts (Minton and others 1992)."""

import numpy as np

from lacewing.native.compiled import Reals, call_kernel, compiled, offset
from lacewing.samplers.variates import subkey, uniform

CONFLICT = -1e100
"""What the blanket kernel must give for each impossible term while this runs."""

_SWEEPS, _TRIALS, _PATIENCE = 300, 24, 30


@compiled
def repair(
    blanket: int, frame: int, position: Reals, first: int, count: int, limits: Reals, key: int
) -> int:
    """`limits` holds each site's least value, greatest value, and 1 if it is discrete; then a
    spare element. Returns the number of conflicts left."""
    argument = offset(limits, 3 * count)
    fewest, improved = 1e300, 0
    for sweep in range(_SWEEPS):
        argument[0] = -1
        conflicts = np.rint(call_kernel(blanket, frame, position, argument) / CONFLICT)
        if conflicts < fewest:
            fewest, improved = conflicts, sweep
        if not conflicts > 0 or sweep > improved + _PATIENCE:
            break
        for site in range(count):
            argument[0] = site
            kept, stream = position[first + site], subkey(key, sweep * count + site)
            least = np.rint(call_kernel(blanket, frame, position, argument) / CONFLICT)
            lower, upper = limits[3 * site], limits[3 * site + 1]
            for trial in range(_TRIALS if least > 0 else 0):
                draw = uniform(stream, 2 * trial)
                reach = 2.0 ** (14 * uniform(stream, 2 * trial + 1) ** 2 - 2)
                value = kept + (2 * draw - 1) * reach
                if limits[3 * site + 2]:
                    value = np.floor(value + (value > kept))
                if not lower <= value <= upper:
                    value = np.floor(lower + draw * (upper - lower + 1)) if upper < 1e9 else lower
                position[first + site] = value
                found = np.rint(call_kernel(blanket, frame, position, argument) / CONFLICT)
                # A level move is worth taking only if it is near, or the site would wander off.
                if found < least or (found == least and abs(value - kept) <= 1):
                    least, kept = found, value
                if least == 0:
                    break
            position[first + site] = kept
            call_kernel(blanket, frame, position, argument)
    return int(fewest)
