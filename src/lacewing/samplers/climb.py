"""Brings a hopeless start within reach of NUTS.

Far up an exponential wall the energy's rounding error alone is a divergence. Rprop (Riedmiller and
Braun 1993) uses only the signs of the gradient, so no scale troubles it. It is no optimiser here:
it keeps only gains much larger than the neck of a funnel could offer.
"""

import math

from lacewing.native.compiled import Reals, call_kernel, compiled, offset

WORK_VECTORS = 5

_ROUND, _MOST_ROUNDS = 6, 50
_FIRST_STEP, _GROWTH, _SHRINKAGE = 0.1, 1.4, 0.5


@compiled
def climb(density: int, frame: int, dimension: int, size: int, position: Reals, work: Reals) -> int:
    """Move `position` uphill and leave its gradient at the start of `work`. Counts gradients."""
    gradient, trial, trial_gradient = work, offset(work, size), offset(work, 2 * size)
    best, steps = offset(work, 3 * size), offset(work, 4 * size)
    for j in range(size):
        best[j] = trial[j] = position[j]
        steps[j] = _FIRST_STEP
    kept_density = best_density = call_kernel(density, frame, position, gradient)
    calls = 2
    while calls < _ROUND * _MOST_ROUNDS:
        for _ in range(_ROUND):
            for j in range(dimension):
                trial[j] = best[j] + steps[j] * ((gradient[j] > 0) - (gradient[j] < 0))
            trial_density = call_kernel(density, frame, trial, trial_gradient)
            is_better = best_density < trial_density < math.inf
            for j in range(dimension):
                is_onward = is_better and gradient[j] * trial_gradient[j] > 0
                steps[j] *= _GROWTH if is_onward else _SHRINKAGE
                if is_better:
                    best[j], gradient[j] = trial[j], trial_gradient[j]
            best_density = trial_density if is_better else best_density
        calls += _ROUND
        if not best_density > kept_density + 1000 + 20 * dimension:
            break
        kept_density = best_density
        for j in range(dimension):
            position[j] = best[j]
    call_kernel(density, frame, position, gradient)
    return calls
