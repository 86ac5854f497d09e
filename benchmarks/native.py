"""Times Lacewing on a case."""

import ctypes
import functools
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


@functools.cache
def _repeater():
    import numba

    @numba.njit
    def repeat(function, a, b, c, d, times):
        for _ in range(times):
            function(a, b, c, d)

    return repeat


def call_seconds(address, pointers):
    """Of a C function of up to four pointers, called from a compiled loop."""
    function = ctypes.CFUNCTYPE(None, *[ctypes.c_size_t] * 4)(address)

    def each(times):
        started = time.perf_counter()
        _repeater()(function, *[*pointers, 0][:4], times)
        return (time.perf_counter() - started) / times

    each(1)
    times = 1 + int(0.01 / each(3))
    return min(each(times) for _ in range(5))


def gradient_seconds(case):
    """Of the log density with its gradient."""
    chains, starts = ready(case.program, case.data)
    gradient = np.zeros(chains.engine.size)
    pointers = [chains.frames[0].address, starts.ctypes.data, gradient.ctypes.data]
    return call_seconds(chains.engine.module.addresses["density"], pointers)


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
