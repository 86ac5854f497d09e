"""Code for other processors and systems: what it needs from outside, and whether it is right."""

import functools
import itertools
import platform
import struct

import llvmlite.binding as llvm
import numpy as np
import pytest
from random_programs import SIZE, RandomProgram, random_inputs
from scipy.special import gammainc

from lacewing.gradient.reverse import differentiate
from lacewing.ir import functions as f
from lacewing.ir.evaluator import interpret
from lacewing.ir.expr import Axis, lift
from lacewing.ir.ops import Op
from lacewing.ir.statements import INPUT, OUTPUT, Accumulate, For, Store
from lacewing.native import objects, special, through_numba
from lacewing.native.compiled import Compiled, Options, Reals
from lacewing.native.equations.quadrature import quadrature
from lacewing.native.lanes import LANES, load, square_root, total
from lacewing.native.linkage import Linkage, Processor
from lacewing.native.module import Module, machine_code, module_text

# A triple, a processor, and how its object files start. llvmlite asks for ELF on Windows too.
TARGETS = {
    "arm-linux": ("aarch64-unknown-linux-gnu", "generic", b"\x7fELF"),
    "arm-macos": ("arm64-apple-darwin23", "apple-m1", b"\xcf\xfa\xed\xfe"),
    "x86-windows": ("x86_64-pc-windows-msvc-elf", "x86-64", b"\x7fELF"),
    "x86-linux": ("x86_64-unknown-linux-gnu", "x86-64", b"\x7fELF"),
}
C99 = (
    "acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor fmod "
    "frexp hypot ldexp lgamma log log10 log1p log2 memcpy memmove memset pow sin sinh sqrt tan tanh"
)
EXPORTED = {
    "linux": "sincos",
    "macos": "bzero memset_pattern16 __sincos_stret",
    "windows": "__chkstk",
}

_i = Axis()
_x = INPUT[_i.counter]
ELEMENTARY = [f.exp, f.expm1, f.log, f.log1p, f.softplus, f.logistic, f.floor, f.sin, f.cos]
POINTS = np.r_[0, 5e-324, 709.78, 745, np.inf, np.nan, np.geomspace(1e-300, 1e300, 194)]
POINTS = np.r_[POINTS, -POINTS, np.linspace(-700, 700, 800), np.linspace(-3, 3, 800)]
_writes = [Store(OUTPUT, _i.counter + k * len(POINTS), g(_x)) for k, g in enumerate(ELEMENTARY)]
_largest = Accumulate(OUTPUT, lift(len(ELEMENTARY) * len(POINTS)), _x, Op.MAXIMUM)
PROGRAM = RandomProgram(1).body
KERNELS = {
    "elementary": [For(_i, lift(0), lift(len(POINTS)), [*_writes, _largest], lanes=True)],
    "value": PROGRAM,
    "gradient": differentiate(PROGRAM, lift(SIZE)),
}


def sum_of_roots(x: Reals) -> float:
    return total(square_root(load(x, 0) * 2.0 + 1.0))


numba_text = functools.cache(through_numba.numba_text)
ROUTINES = [Compiled(sum_of_roots, Options()), special.log_gamma_cdf, quadrature]


def undefined_symbols(code):
    """From the symbol table of a 64-bit ELF or Mach-O file."""
    if code.startswith(b"\x7fELF"):
        start, count = struct.unpack_from("<Q12xH", code, 40)
        headers = [struct.unpack_from("<4xI16xQQI", code, start + 64 * k) for k in range(count)]
        _, table, size, link = next(header for header in headers if header[0] == 2)
        entries = struct.iter_unpack("<I2xH16x", code[table : table + size])
        places = [headers[link][1] + name for name, section in entries if name and not section]
    else:
        command = 32
        while (header := struct.unpack_from("<6I", code, command))[0] != 2:
            command += header[1]
        _, _, table, count, names, _ = header
        entries = struct.iter_unpack("<IB11x", code[table : table + 16 * count])
        places = [names + name + 1 for name, kind in entries if kind == 1]  # past the underscore
    return {code[place : code.index(0, place)].decode() for place in places}


@pytest.mark.parametrize("target", TARGETS)
def test_objects_need_only_what_the_system_exports(target):
    """A function of the compiler's own run-time library would end the process when loaded."""
    triple, cpu, magic = TARGETS[target]
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        machine = objects.target_machine(triple, cpu, "")
    except RuntimeError:
        pytest.skip(f"this build of LLVM cannot target {triple}")
    linkage = Linkage(Processor(2, masks=False))
    codes = [machine_code(module_text(KERNELS, linkage), machine)]
    codes += [through_numba.emit_object(each, *numba_text(each), machine) for each in ROUTINES]
    assert all(code.startswith(magic) for code in codes)
    needed = set(itertools.chain(*map(undefined_symbols, codes))) - set(linkage.symbols)
    assert {"exp", "log"} <= needed <= {*C99.split(), *EXPORTED[target.split("-")[1]].split()}


@pytest.fixture
def plain_x86(monkeypatch):
    """The first 64-bit processors, which have no AVX, no fused multiply and no floor."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        pytest.skip("this processor cannot run x86 code")
    triple = objects._host()[0]
    monkeypatch.setattr(objects, "_host", lambda: (triple, "x86-64", ""))


def test_kernels_are_right_on_a_plain_x86(plain_x86):
    frame = Module(KERNELS, Processor(2, masks=False)).frame()
    found = np.zeros(len(ELEMENTARY) * len(POINTS) + 1)
    frame.run("elementary", POINTS, found)
    with np.errstate(all="ignore"):
        x = POINTS
        logistic = np.exp(np.minimum(x, 0)) / (1 + np.exp(-abs(x)))
        expected = [np.exp(x), np.expm1(x), np.log(x), np.log1p(x), np.logaddexp(0, x), logistic]
        expected += [np.floor(x), np.sin(x), np.cos(x), [x.max()]]
    np.testing.assert_allclose(found, np.concatenate(expected), rtol=4 * 2**-52, atol=5e-324)

    inputs = random_inputs(np.random.default_rng(0), 11)
    found, expected = np.zeros((2, SIZE))
    target = interpret(KERNELS["gradient"], inputs, expected)
    assert frame.run("gradient", inputs, found) == pytest.approx(target, rel=1e-12)
    np.testing.assert_allclose(found, expected, rtol=1e-11)


def test_routines_are_right_on_a_plain_x86(plain_x86, monkeypatch):
    monkeypatch.setattr(through_numba, "numba_text", numba_text)
    roots, log_cdf = (Compiled(each.function, each.options) for each in ROUTINES[:2])
    x = np.arange(LANES, dtype=float)
    assert roots(x) == pytest.approx(np.sqrt(2 * x + 1).sum(), rel=1e-15)
    for shape, at in itertools.product([0.3, 4.0, 250.0], repeat=2):
        assert np.exp(log_cdf(shape, at)) == pytest.approx(gammainc(shape, at), rel=1e-11)
