"""Times Lacewing on a case."""

import ctypes
import os
import time
import warnings

import numpy as np

from lacewing import ConvergenceWarning, load
from lacewing.model.engine import Chains
from lacewing.model.starts import Starts
from lacewing.structure import Passes

CHAINS = 4


def ready(program, data):
    """Everything before the first transition: the front end, compilation and starting values."""
    chains = Chains(load(program, data).compiled(Passes()).engine, CHAINS)
    return chains, Starts(chains, 1, []).find([])


def build_seconds(case, cache):
    os.environ["LACEWING_CACHE"] = cache
    started = time.perf_counter()
    ready(case.program, case.data)
    return time.perf_counter() - started


def gradient_seconds(case):
    """Of the log density with its gradient, called from a compiled loop."""
    import numba

    @numba.njit
    def repeat(kernel, frame, position, gradient, times):
        for _ in range(times):
            kernel(frame, position, gradient)

    chains, starts = ready(case.program, case.data)
    signature = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_size_t] * 3)
    kernel = signature(chains.engine.module.addresses["density"])
    gradient = np.zeros(chains.engine.size)

    def each(times):
        started = time.perf_counter()
        repeat(kernel, chains.frames[0].address, starts.ctypes.data, gradient.ctypes.data, times)
        return (time.perf_counter() - started) / times

    each(1)
    times = 1 + int(0.05 / each(100))
    return min(each(times) for _ in range(5))


def fit(case, draws):
    """CPU seconds from text to draws, and the draws as (chain, draw, quantity) in R's order."""
    warnings.simplefilter("ignore", ConvergenceWarning)
    started = time.process_time()
    result = load(case.program, case.data).sample(
        chains=CHAINS, draws=draws, seed=1, monitor=case.monitor, progress=False
    )
    values = [result[name] for name in case.monitor]
    seconds = time.process_time() - started
    return seconds, np.dstack([each.reshape(CHAINS, draws, -1, order="F") for each in values])
