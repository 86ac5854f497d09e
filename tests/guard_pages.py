"""Puts the arrays of native code against unreadable memory, so that a stray access is a crash."""

import ctypes
import mmap
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np

from lacewing.native.module import Frame

_MOAT = 2**28  # bytes on each side


def guarded(values, at_end):
    """A copy whose last byte, or else its first, touches the unreadable memory."""
    size = values.nbytes + -values.nbytes % mmap.PAGESIZE
    memory = mmap.mmap(-1, size + 2 * _MOAT, flags=mmap.MAP_PRIVATE)
    raw = np.frombuffer(memory, np.uint8)
    for start in (0, _MOAT + size):
        moat = ctypes.c_void_p(raw.ctypes.data + start), ctypes.c_size_t(_MOAT)
        assert ctypes.CDLL(None).mprotect(*moat, 0) == 0
    start = _MOAT + (size - values.nbytes if at_end else 0)
    copy = raw[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


@contextmanager
def guard_pages(at_end):
    """Guards every array of each new frame, and the input and output of each call from Python."""
    create, run = Frame.__init__, Frame.run

    def create_guarded(frame, module):
        create(frame, module)
        for array, values in frame.arrays.items():
            frame.arrays[array] = guarded(values, at_end)
            frame._words[module.linkage.words[array]] = frame.arrays[array].ctypes.data

    def run_guarded(frame, kernel, inputs, outputs):
        copy = guarded(outputs, at_end)
        result = run(frame, kernel, guarded(inputs, at_end), copy)
        outputs[...] = copy
        return result

    with patch.object(Frame, "__init__", create_guarded), patch.object(Frame, "run", run_guarded):
        yield
