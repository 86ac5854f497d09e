"""What we assume of the BLAS and LAPACK inside SciPy."""

import ctypes

import numpy as np
import pytest
from scipy.linalg import cython_lapack
from support import frame_of
from threadpoolctl import threadpool_info, threadpool_limits

from lacewing import ModelError
from lacewing.native import lapack, rectangular, routines
from lacewing.native.batches import _each_row


@pytest.mark.parametrize("other", ["dpotrf", "sgetrf", None])
def test_a_routine_with_another_signature_is_refused(other, monkeypatch):
    capsules = cython_lapack.__pyx_capi__
    monkeypatch.setitem(capsules, "dgetrf", capsules.get(other))
    with pytest.raises(ModelError, match="cannot call dgetrf in this version of SciPy"):
        lapack.addresses.__wrapped__()


def test_integers_may_have_64_bits():
    """SciPy can be built that way, as the LAPACK in NumPy's wheels is."""
    wide = getattr(ctypes.CDLL(np.linalg._umath_linalg.__file__), "scipy_dgetrf_64_", None)
    if wide is None:
        pytest.skip("NumPy has another LAPACK")
    a, found = np.random.default_rng(0).normal(size=(21, 21)), np.empty(2)
    length, table = routines.workspace("determinant", 21, [21])
    table[2 + lapack.DGETRF] = ctypes.cast(wide, ctypes.c_void_p).value
    for swap in range(4):
        a[[0, swap]] = a[[swap, 0]]
        rectangular.determinant(21, a, found, np.zeros(length), table)
        assert found[0] == pytest.approx(np.linalg.det(a))


def test_blas_has_one_thread_in_kernels_and_the_users_number_outside():
    def counts():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    @ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_void_p] * 3)
    def kernel(*_):
        seen.append(counts())
        return 0.0

    seen, nothing, words = [], np.empty(0), np.zeros(2, np.int64)
    with threadpool_limits(2, "blas"):
        if counts() != {2}:
            pytest.skip("this BLAS has no threads to set")
        lapack.addresses.__wrapped__()
        frame = frame_of([])
        frame.module.entries["kernel"] = kernel
        frame.run("kernel", nothing, nothing)
        address = ctypes.cast(kernel, ctypes.c_void_p).value
        _each_row(address, 0, 1, nothing, nothing, words, words)
        assert seen == [{1}, {1}]
        assert counts() == {2}
