"""Calls into NumPy's C distributions, from a bit generator that a key seeds on the stack."""

import ctypes
import functools
import importlib

# `bitgen_t` of numpy/random/bitgen.h is a state and four functions. The generator is SplitMix64.
_GENERATOR = """
define internal i64 @next_uint64(ptr %state) #0 {
  %old = load i64, ptr %state
  %a = add i64 %old, u0x9E3779B97F4A7C15
  store i64 %a, ptr %state
  %a30 = lshr i64 %a, 30
  %b = xor i64 %a, %a30
  %c = mul i64 %b, u0xBF58476D1CE4E5B9
  %c27 = lshr i64 %c, 27
  %d = xor i64 %c, %c27
  %e = mul i64 %d, u0x94D049BB133111EB
  %e31 = lshr i64 %e, 31
  %bits = xor i64 %e, %e31
  ret i64 %bits
}
define internal i32 @next_uint32(ptr %state) #0 {
  %bits = call i64 @next_uint64(ptr %state)
  %low = trunc i64 %bits to i32
  ret i32 %low
}
define internal double @next_double(ptr %state) #0 {
  %bits = call i64 @next_uint64(ptr %state)
  %high = lshr i64 %bits, 11
  %whole = sitofp i64 %high to double
  %fraction = fmul double %whole, 0x3CA0000000000000
  ret double %fraction
}
"""

_SEEDING = """
  %state = alloca double
  store double %key, ptr %state
  %generator = alloca [5 x ptr]
  store [5 x ptr] [ptr null, ptr @next_uint64, ptr @next_uint32, ptr @next_double,
                   ptr @next_uint64], ptr %generator
  store ptr %state, ptr %generator
"""

# NumPy's functions trust their parameters, and may never return on bad ones, so those give NaN.
_CHECKED = """
  %enough = fcmp oge double %a, 0.0
  %within = fcmp ole double %a, {largest}
  %counted = fcmp oge double {count}, 0.0
  %few = fcmp ole double {count}, 1.0e18
  %first = and i1 %enough, %within
  %second = and i1 %counted, %few
  %valid = and i1 %first, %second
  br i1 %valid, label %draw, label %invalid
invalid:
  ret double 0x7FF8000000000000
draw:
"""

_VARIATES = {
    "variate_standard_normal": f"""
declare double @random_standard_normal(ptr)
define internal double @variate_standard_normal(double %key) #0 {{ {_SEEDING}
  %x = call double @random_standard_normal(ptr %generator)
  ret double %x
}}""",
    "variate_standard_gamma": f"""
declare double @random_standard_gamma(ptr, double)
define internal double @variate_standard_gamma(double %key, double %a) #0 {{ {_SEEDING}
  {_CHECKED.format(largest="1.0e300", count="0.0")}
  %x = call double @random_standard_gamma(ptr %generator, double %a)
  ret double %x
}}""",
    "variate_poisson": f"""
declare i64 @random_poisson(ptr, double)
define internal double @variate_poisson(double %key, double %a) #0 {{ {_SEEDING}
  %huge = fcmp ogt double %a, 1.0e18
  br i1 %huge, label %mean, label %ordinary
mean:
  ret double %a
ordinary:
  {_CHECKED.format(largest="1.0e18", count="0.0")}
  %count = call i64 @random_poisson(ptr %generator, double %a)
  %x = sitofp i64 %count to double
  ret double %x
}}""",
    # `binomial_t` is a cache of under 256 bytes, which is empty while its first field is zero.
    "variate_binomial": f"""
declare i64 @random_binomial(ptr, double, i64, ptr)
define internal double @variate_binomial(double %key, double %a, double %n) #0 {{ {_SEEDING}
  %cache = alloca [32 x i64]
  store i64 0, ptr %cache
  {_CHECKED.format(largest="1.0", count="%n")}
  %trials = fptosi double %n to i64
  %count = call i64 @random_binomial(ptr %generator, double %a, i64 %trials, ptr %cache)
  %x = sitofp i64 %count to double
  ret double %x
}}""",
}


def definitions(name: str) -> dict[str, str]:
    """The LLVM text that a call to a variate needs, by name."""
    return {"next_uint64": _GENERATOR, name: _VARIATES[name]}


@functools.cache
def symbols() -> dict[str, int]:
    """NumPy exports its distributions from this module; see its guide to extending via CFFI."""
    library = ctypes.CDLL(importlib.import_module("numpy.random._generator").__file__)
    names = [name.replace("variate_", "random_") for name in _VARIATES]
    return {name: ctypes.cast(library[name], ctypes.c_void_p).value or 0 for name in names}
