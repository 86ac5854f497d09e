"""Calls to the BLAS and LAPACK inside SciPy, from compiled code.

Fortran takes every argument by address. A call is put together in `CALL_WORDS` words of scratch
space: a count, the addresses, and the values that they point to.
"""

import contextlib
import ctypes
import functools
from pathlib import Path

import numpy as np

from lacewing.native.compiled import (
    FORTRAN_ARGUMENTS,
    Ints,
    Reals,
    address_of,
    call_fortran,
    helper,
    ints_at,
    offset,
    reals_at,
)

_NAMES = ("dgemm", "dtrmm", "dpotrf", "dtrtri", "dgesv", "dsyev", "dtrsm", "dgetrf")
DGEMM, DTRMM, DPOTRF, DTRTRI, DGESV, DSYEV, DTRSM, DGETRF = range(len(_NAMES))

_ADDRESSES, _VALUES = 1, 1 + FORTRAN_ARGUMENTS
CALL_WORDS = _VALUES + FORTRAN_ARGUMENTS


@functools.cache
def addresses() -> Ints:
    from scipy.linalg import cython_blas, cython_lapack

    _use_one_thread(Path(cython_blas.__file__))
    capsules = vars(cython_blas)["__pyx_capi__"] | vars(cython_lapack)["__pyx_capi__"]
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
        ("PyCapsule_GetName", ctypes.pythonapi)
    )
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    return np.array([pointer_of(capsules[name], name_of(capsules[name])) for name in _NAMES])


def _use_one_thread(extension: Path) -> None:
    """For the rest of the process: chains are threads already, and more would change rounding."""
    # A look-up in the extension searches what it links to, except on Windows.
    for path in (extension, *extension.parents[2].glob("scipy.libs/*blas*")):
        for name in ("scipy_openblas_set_num_threads", "openblas_set_num_threads"):
            with contextlib.suppress(OSError, AttributeError):
                ctypes.CDLL(str(path))[name](1)
                return


@helper
def begin(scratch: Reals) -> Ints:
    call = ints_at(address_of(scratch))
    call[0] = 0
    return call


@helper
def pass_array(call: Ints, array: Reals) -> None:
    call[_ADDRESSES + call[0]] = address_of(array)
    call[0] += 1


@helper
def pass_real(call: Ints, value: float) -> None:
    place = reals_at(address_of(offset(call, _VALUES + call[0])))
    place[0] = value
    pass_array(call, place)


@helper
def pass_integer(call: Ints, value: int) -> None:
    """Also for a character. On a little-endian machine the low bytes of the word come first."""
    place = offset(call, _VALUES + call[0])
    place[0] = value
    pass_array(call, reals_at(address_of(place)))


@helper
def pass_matrix(call: Ints, matrix: Reals, n: int) -> None:
    pass_array(call, matrix)
    pass_integer(call, n)


@helper
def run(call: Ints, address: int) -> None:
    call_fortran(address, offset(call, _ADDRESSES))


@helper
def succeeds(call: Ints, address: int) -> bool:
    """Run a LAPACK routine, whose last argument is its status."""
    pass_integer(call, 0)
    run(call, address)
    return bool(call[_VALUES + call[0] - 1] == 0)
