import math
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from lacewing.native import objects
from lacewing.native.compiled import (
    Ints,
    Reals,
    address_of,
    call_kernel,
    compiled,
    helper,
    ints_at,
    offset,
    reals_at,
)

WEIGHTS = np.array([1.0, 10.0, 100.0])


@helper
def extremes(values, count):
    least = most = values[0]
    for i in range(count):
        least, most = min(least, values[i]), max(most, values[i])
    return least, most


@compiled(reassociate=True, contract=True)
def weighted(frame: int, x: Reals, y: Reals) -> float:
    total = 0.0
    for i in range(ints_at(frame)[0]):
        total += WEIGHTS[i] * x[i]
    return total


@compiled
def everything(kernel: int, count: Ints, x: Reals, out: Reals) -> None:
    out[0], out[1] = extremes(offset(x, 1), 2)
    out[2] = call_kernel(kernel, address_of(count), x, out)
    out[3] = weighted(address_of(offset(count, 1)), x, out)
    reals_at(address_of(out))[4] = 1 / (x[0] - 1)


def test_helpers_pointers_and_kernels():
    out = np.zeros(5)
    everything(weighted.address, np.array([3, 2]), np.array([1.0, 3.0, 2.0]), out=out)
    assert out.tolist() == [2, 3, 231, 31, math.inf]


@pytest.mark.parametrize("x", [np.zeros(3, np.float32), np.zeros(6)[::2], [0.0, 0.0, 0.0]])
def test_arrays_are_checked(x):
    with pytest.raises(TypeError, match="x must be a C-contiguous array of float64"):
        weighted(0, x, np.zeros(1))


def test_an_enclosing_function_s_variables_are_part_of_the_code():
    def scaled_by(factor):
        @compiled
        def scaled(x: float) -> float:
            return factor * x

        return scaled

    assert [scaled_by(2.0)(5.0), scaled_by(3.0)(5.0)] == [10, 15]


def test_signature_must_be_annotated():
    with pytest.raises(TypeError, match="annotate x"):
        compiled(lambda x: x)


PROGRAM = """
import math, sys
from callee import shift
from lacewing.native.compiled import compiled

def special(x: float) -> float:
    return (math.lgamma(x) + math.gamma(x) + math.erf(x) + math.erfc(2 * x) + math.log1p(x)
        + math.expm1(x) + math.log2(x) + math.atan2(x, 2.0) + math.asinh(x) + x**x + x % 0.25
        + math.ldexp(x, 3) + math.frexp(x)[0] + math.hypot(x, 1.0) + math.floor(x) + shift())

print(abs(compiled(special)(0.3) - special(0.3)) < 1e-12, "numba" in sys.modules)
"""


def test_later_runs_do_without_numba_until_a_callee_changes(tmp_path):
    def run(shift):
        (tmp_path / "callee.py").write_text(
            "from lacewing.native.compiled import helper\n"
            f"SHIFT = {shift}\n@helper\ndef shift(): return SHIFT\n"
        )
        environment = os.environ | {
            "LACEWING_CACHE": str(tmp_path / "cache"),
            "NUMBA_DISABLE_JIT": "1",
        }
        command = [sys.executable, "-B", "-c", PROGRAM]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert run(1.0) == ["True", "True"]
    assert run(1.0) == ["True", "False"]
    assert run(2.0) == ["True", "True"]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LACEWING_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_corrupt_entry_is_rebuilt(cache):
    assert objects.cached_object("key", lambda: b"first") == b"first"
    assert objects.cached_object("key", lambda: b"second") == b"first"
    (entry,) = cache.iterdir()
    entry.write_bytes(entry.read_bytes()[:-1])
    assert objects.cached_object("key", lambda: b"third") == b"third"


def test_unwritable_cache_is_skipped(cache):
    cache.write_text("a file where the folder should be")

    @compiled
    def double(x: float) -> float:
        return 2 * x

    assert double(4.0) == 8
    assert cache.read_text() == "a file where the folder should be"


def test_a_user_with_no_home_has_no_cache(tmp_path, monkeypatch):
    pwd = pytest.importorskip("pwd")
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    for name in ("HOME", "XDG_CACHE_HOME", "LACEWING_CACHE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    assert objects.cached_object("key", lambda: b"code") == b"code"
    assert not list(tmp_path.iterdir())


def test_simultaneous_first_runs_leave_one_entry(cache):
    code = bytes(100_000)
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: objects.cached_object("k", lambda: code), range(8))) == {code}
    assert len(list(cache.iterdir())) == 1


RACE = """
import sys
from lacewing.native.objects import cached_object
print(flush=True)
sys.stdin.read()
for key in range(100):
    code = bytes([key]) * 50_000
    assert cached_object(str(key), lambda: code) == code
"""


def test_processes_can_fill_an_empty_cache_together(cache):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, "-c", RACE]
    with subprocess.Popen(command, **pipes) as one, subprocess.Popen(command, **pipes) as other:
        one.stdout.readline(), other.stdout.readline()
        one.stdin.close(), other.stdin.close()
    assert one.returncode == other.returncode == 0
    assert len(list(cache.iterdir())) == 100
    for key in range(100):
        assert objects.cached_object(str(key), pytest.fail) == bytes([key]) * 50_000


def test_oldest_entry_is_evicted(cache, monkeypatch):
    monkeypatch.setattr(objects, "CACHE_BYTES", 2500)
    objects.cached_object("old", lambda: bytes(1000))
    (oldest,) = cache.iterdir()
    os.utime(oldest, (0, 0))
    objects.cached_object("newer", lambda: bytes(1000))
    objects.cached_object("newest", lambda: bytes(1000))
    assert not oldest.exists()
    assert len(list(cache.iterdir())) == 2
