"""What a sampler is given and what it returns.

A kernel is the address of `double kernel(void *frame, double *x, double *y)`, where a frame is one
chain's private workspace. A result of -inf or NaN marks an impossible point.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lacewing.native.compiled import Ints, Reals

ENUMERATED = 0
"""An integer in a short range: every value is tried."""
INTEGER = 1
"""An integer in a range of any length: slice sampled."""
REAL = 2
"""A real number: slice sampled."""
NORMAL, GAMMA, BETA = 3, 4, 5
"""A smooth real number, logarithm or logit: drawn exactly for as long as its full conditional
proves to be of that family, and slice sampled from then on."""


@dataclass
class Sites:
    """Unknowns at `position[dimension:]`, updated one at a time between NUTS transitions.

    `blanket` is a kernel that takes the position and a site's number in `y[0]`, and returns the
    sum of the terms that depend on the site. It may cache in the frame: the last call for a site
    is at the value kept. Site -1 refreshes every cache and gives the whole log density.

    After warm-up, a site is updated only at every `period`-th transition.
    """

    kind: Ints
    lower: Reals
    upper: Reals
    blanket: int
    period: Ints | None = None

    def allow(self, values: Reals) -> bool:
        """Whether every value (..., site) is within its site's range."""
        return bool(((self.lower <= values) & (values <= self.upper)).all())


@dataclass
class Target:
    """A distribution to sample.

    `density` is a kernel that takes the position, writes the gradient (as long as the position;
    only the first `dimension` entries are read) and returns the log density. `gradient_cost`
    estimates its nanoseconds.

    `retune` takes recent warm-up draws (chain, draw, size) and the current positions. If it has
    changed the parameterisation, it returns those positions in the new coordinates.
    """

    dimension: int
    density: int
    frames: Sequence[int]
    gradient_cost: float
    sites: Sites | None = None
    retune: Callable[[Reals, Reals], Reals | None] | None = None
    owner: object = None  # Keeps the kernels and frames in memory.


@dataclass
class Draws:
    """Positions (chain, draw, size), and a record of each (chain, draw).

    With thinning, `divergent` and `steps` are totals over the transitions since the previous draw,
    and the other fields describe the last of them.
    """

    positions: Reals
    log_density: Reals
    divergent: Ints
    tree_depth: Ints
    steps: Ints
    energy: Reals
    accept: Reals
    step_size: Reals
