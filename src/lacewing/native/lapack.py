"""Calls to the BLAS and LAPACK inside SciPy, from compiled code.

Fortran takes every argument by address. A call is put together in `CALL_WORDS` words of scratch
space: a count, the addresses, and the values that they point to.
"""

import ctypes
import functools
import re

import numpy as np

from lacewing.errors import ModelError
from lacewing.native.blas import link_to_kernels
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

# What each routine's arguments point to: a character, an integer or a double.
_SIGNATURES = {
    "dgemm": "cciiiddididdi",
    "dtrmm": "cccciiddidi",
    "dpotrf": "cidii",
    "dtrtri": "ccidii",
    "dgesv": "iidiidii",
    "dsyev": "ccididdii",
    "dtrsm": "cccciiddidi",
    "dgetrf": "iidiii",
}
DGEMM, DTRMM, DPOTRF, DTRTRI, DGESV, DSYEV, DTRSM, DGETRF = range(len(_SIGNATURES))
_SPELLINGS = {
    "c": "char",
    "i": r"(int|long|long long|\w*int64(_t)?|\w*blas_int)",
    "d": r"(double|\w+_d)",
}

_ADDRESSES, _VALUES = 1, 1 + FORTRAN_ARGUMENTS
CALL_WORDS = _VALUES + FORTRAN_ARGUMENTS


@functools.cache
def addresses() -> Ints:
    from scipy.linalg import cython_blas, cython_lapack

    link_to_kernels(cython_blas.__name__)
    capsules = vars(cython_blas)["__pyx_capi__"] | vars(cython_lapack)["__pyx_capi__"]
    return np.array([_address(name, capsules.get(name)) for name in _SIGNATURES], np.int64)


def _address(name: str, capsule: object) -> int:
    """Cython names each capsule by its function's C type, which must be the one that we call."""
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
        ("PyCapsule_GetName", ctypes.pythonapi)
    )
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    found = name_of(capsule).decode() if capsule else "missing"
    parameters = ", ".join(rf"{_SPELLINGS[kind]}( const)? \*" for kind in _SIGNATURES[name])
    if not re.fullmatch(rf"void \({parameters}\)", found):
        raise ModelError(
            None,
            f"Lacewing cannot call {name} in this version of SciPy, where it is: {found}.",
            "Install a version from 1.14 to 1.18.",
        )
    return int(pointer_of(capsule, name_of(capsule)))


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
    """For either width of integer, or a character: a word's low bytes come first."""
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
