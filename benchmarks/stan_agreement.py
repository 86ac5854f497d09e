"""Log densities and gradients of Stan programs beside stanli's: agreement, readiness and speed.

CORPUS holds a folder for each case, with `model.stan` and one JSON file of data named by its
`case.json`. Exits 1 if a target is missed.
"""

import argparse
import ctypes
import fnmatch
import json
import os
import statistics
import sys
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import stanli
from native import call_seconds

import lacewing as lw
from lacewing.model.density import AS_WRITTEN, Density

TOLERANCE = 1e-8
LOOSE_TOLERANCE, LOOSE = 1e-3, ("ode_", "eigenvectors_sym")  # the loosest that a solver is given
TARGETS = {"share": 140 / 146, "median": 0.5, "longest": 10.0, "ratio": 3.0}


def oracle_points(oracle, count=3):
    """Seeded points at which the oracle is finite, nearer to zero if they must be."""
    random, found = np.random.default_rng(0), []
    for attempt in range(200):
        point = random.uniform(-1, 1, oracle.n_unconstrained) * 0.5 ** (attempt // 40)
        try:
            value, gradient = oracle.log_prob_grad(point)
        except RuntimeError:
            continue
        if np.isfinite(value) and np.isfinite(gradient).all():
            found.append((point, value, gradient))
        if len(found) == count:
            break
    return found


def disagreement(model, found):
    """The largest relative error in a gradient, or in a difference of log densities."""
    ours, errors = [model.log_density_gradient(point) for point, _, _ in found], []
    for (value, gradient), (_, their_value, theirs) in zip(ours, found, strict=True):
        errors.append(np.abs(gradient - theirs).max() / max(1, np.abs(theirs).max()))
        difference = their_value - found[0][1]
        errors.append(abs(value - ours[0][0] - difference) / max(1, abs(difference)))
    return np.max(errors)


def gradient_times(model, oracle, point):
    density, gradient, value = (
        Density(model.compiled(AS_WRITTEN)),
        np.zeros(len(point)),
        np.zeros(1),
    )
    position = np.empty(len(point))
    position[density.order] = point
    ours = call_seconds(
        density.engine.module.addresses["density"],
        [density.chains.frames[0].address, position.ctypes.data, gradient.ctypes.data],
    )
    handle = ctypes.cast(oracle._m, ctypes.c_void_p).value
    theirs = call_seconds(
        ctypes.cast(stanli._lib.stanli_grad, ctypes.c_void_p).value,
        [handle, point.ctypes.data, value.ctypes.data, gradient.ctypes.data],
    )
    return ours, theirs


def compare(folder):
    """Whether it agrees, seconds until ready to sample, and our speed over stanli's."""
    program = folder / "model.stan"
    files = {"stan_file": str(program)}
    files["data"] = str(folder / json.loads((folder / "case.json").read_text())["data"][0])
    found, started = oracle_points(stanli.Model(**files)), time.perf_counter()
    try:
        model = lw.load(program, files["data"])
        model.compiled(AS_WRITTEN)
    except lw.ModelError as refusal:
        print(f"{folder.name:56} refused: {refusal.problem}", flush=True)
        return False, None, None
    ready, error = time.perf_counter() - started, disagreement(model, found)
    agrees = error <= (
        LOOSE_TOLERANCE if any(w in program.read_text() for w in LOOSE) else TOLERANCE
    )
    ours, theirs = gradient_times(model, stanli.Model(**files, fast_math=True), found[0][0])
    print(
        f"{folder.name:56} {'agrees' if agrees else 'DIFFERS':7} {error:8.1e} ready {ready:5.2f} s"
        f" gradient {1e6 * ours:9.2f} µs, stanli {1e6 * theirs:9.2f}: {theirs / ours:7.2f}x",
        flush=True,
    )
    return agrees, ready, theirs / ours


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("names", nargs="*", default=["*"], help="patterns of case names")
    options = parser.parse_args()
    lw.Model("parameters { real x; } model { x ~ std_normal(); }").sample(draws=10, progress=False)
    folders = [
        folder
        for folder in sorted(options.corpus.iterdir())
        if any(fnmatch.fnmatch(folder.name, name) for name in options.names)
    ]
    agreements, ready, ratios = zip(*map(compare, folders), strict=True)
    ready, ratios = list(filter(None, ready)), list(filter(None, ratios))
    median, ratio = statistics.median(ready), statistics.geometric_mean(ratios)
    print(
        f"{sum(agreements)} of {len(folders)} agree; ready in {median:.2f} s at the median and "
        f"{max(ready):.2f} s at most; gradients {ratio:.1f}x stanli's fast mode (geometric mean)"
    )
    is_quick = median < TARGETS["median"] and max(ready) < TARGETS["longest"]
    return int(np.mean(agreements) < TARGETS["share"] or not is_quick or ratio < TARGETS["ratio"])


if __name__ == "__main__":
    sys.exit(main())
