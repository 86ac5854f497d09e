"""Build time, gradient time and least bulk ESS per CPU second, beside JAGS.

Exits 1 if the engines disagree, or if a ratio to the better JAGS run is below its target.
"""

import argparse
import functools
import sys
import tempfile
from dataclasses import dataclass

import jags
import native
import numpy as np
from cases import CASES
from processes import in_fresh_process, print_heading, print_row

LENGTHS = (1_000, 4_000, 16_000, 64_000, 256_000)
ENOUGH_ESS = 200  # below this, neither an ESS nor a Monte Carlo error is reliable
LARGEST_GAP = 5  # between the engines' means, in Monte Carlo standard errors


@dataclass
class Result:
    seconds: float
    ess: float
    mean: np.ndarray
    mcse: np.ndarray

    @property
    def rate(self):
        return self.ess / self.seconds

    def gap(self, other):
        return np.max(np.abs(self.mean - other.mean) / np.hypot(self.mcse, other.mcse))


def measure(fit, seconds):
    """Ever longer fits, until one is long enough to time. ArviZ judges both engines."""
    from arviz_stats.base import array_stats

    for length in LENGTHS:
        used, draws = fit(length)
        ess = array_stats.ess(draws, chain_axis=0, draw_axis=1, method="bulk").min()
        if used >= seconds and (ess >= ENOUGH_ESS or used >= 20 * seconds):
            break
    mcse = array_stats.mcse(draws, chain_axis=0, draw_axis=1, method="mean")
    return Result(used, ess, draws.mean(axis=(0, 1)), mcse)


def report(name, seconds, with_jags):
    """Print the case's row, and return whether it met its target."""
    case = CASES[name]()
    with tempfile.TemporaryDirectory() as cache:
        builds = [in_fresh_process(native.build_seconds, case, cache) for _ in ("cold", "warm")]
    gradient = in_fresh_process(native.gradient_seconds, case)
    in_fresh_process(native.fit, case, 10)  # fills the code cache
    ours = measure(functools.partial(in_fresh_process, native.fit, case), seconds)
    cells = [name, *(f"{s:.2f}" for s in builds), f"{gradient * 1e6:.2f}", f"{ours.rate:,.0f}"]
    if not with_jags:
        print_row(*cells)
        return True
    theirs = [measure(functools.partial(jags.fit, case, glm=glm), seconds) for glm in (False, True)]
    best = max(theirs, key=lambda result: result.rate)
    ratio, gap = ours.rate / best.rate, ours.gap(best)
    outcome = "DISAGREE" if not gap < LARGEST_GAP else "met" if ratio >= case.target else "MISSED"
    rates = [f"{result.rate:,.1f}" for result in theirs]
    print_row(*cells, *rates, f"{gap:.1f}", f"{ratio:.1f}x", f"{case.target}x {outcome}")
    return outcome == "met"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--seconds", type=float, default=3, help="least CPU time of a timed fit")
    parser.add_argument("--no-jags", action="store_true", help="time Lacewing alone")
    options = parser.parse_args()
    if unknown := set(options.names) - set(CASES):
        parser.error(f"there is no case {min(unknown)}")
    heading = ["Program", "Cold build (s)", "Warm build (s)", "Gradient (µs)", "ESS/s"]
    if not options.no_jags:
        if not jags.is_installed():
            parser.error("this needs R with rjags (Debian: r-cran-rjags), or --no-jags")
        heading += ["JAGS", "JAGS with glm", "Largest gap (MCSE)", "Ratio", "Target"]
    print_heading(*heading)
    met = [report(name, options.seconds, not options.no_jags) for name in options.names or CASES]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
