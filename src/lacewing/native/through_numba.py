"""Turns a `@compiled` function into an object file that needs only the C library.

This is the one module that imports Numba, and it is imported only when the cache misses.
"""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin

from lacewing.native import compiled
from lacewing.native.compiled import Compiled, Helper, Ints, Reals
from lacewing.native.objects import host_machine

_REALS, _INTS = types.CPointer(types.float64), types.CPointer(types.int64)
_NUMBA_TYPES = {
    int: types.int64,
    float: types.float64,
    Reals: _REALS,
    Ints: _INTS,
    None: types.none,
}
_LLVM_TYPES = {int: "i64", float: "double", Reals: "ptr", Ints: "ptr", None: "void"}

# Numba sends these through its own extension module: the C library's name, and the parameters.
_LIBM = {
    "numba_gamma": ("tgamma", "double %x"),
    "numba_lgamma": ("lgamma", "double %x"),
    "numba_erf": ("erf", "double %x"),
    "numba_erfc": ("erfc", "double %x"),
    "numba_exp2": ("exp2", "double %x"),
    "numba_log2": ("log2", "double %x"),
    "numba_ldexp": ("ldexp", "double %x, i32 %n"),
    "numba_frexp": ("frexp", "double %x, ptr %n"),
    "numba_nextafter": ("nextafter", "double %x, double %y"),
}
_RUNTIME_PREFIXES = ("numba_", "NRT_", "Py", "_Py", "npy_")

_Emit = Callable[..., Any]


def build_object(function: Compiled[..., Any]) -> bytes:
    parameters = tuple(_NUMBA_TYPES[kind] for kind in function.parameters.values())
    # A dispatcher of its own, so that the declared result type binds this entry point alone.
    dispatcher = _dispatcher.__wrapped__(function)
    dispatcher.compile(_NUMBA_TYPES[function.result](*parameters))
    result = dispatcher.overloads[parameters]

    module = llvm.parse_assembly(result.library.get_llvm_str())
    for text in (_entry_point(function, result.fndesc.mangled_name), _libm_aliases()):
        addition = llvm.parse_assembly(text)
        addition.triple, addition.data_layout = module.triple, module.data_layout
        module.link_in(addition)
    for value in (*module.functions, *module.global_variables):
        if not (value.is_declaration or value.name == function.name or "llvm." in value.name):
            value.linkage = "internal"

    machine = host_machine()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_unrolling = tuning.loop_vectorization = False  # Numba has done both.
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)

    # LLVM would end the process on meeting one of these in a run without Numba.
    outside = (value.name for value in (*module.functions, *module.global_variables))
    if missing := [name for name in outside if name.startswith(_RUNTIME_PREFIXES)]:
        raise TypeError(f"{function.name} needs Numba at run time, for {', '.join(missing)}.")
    return bytes(machine.emit_object(module))


@functools.cache
def _dispatcher(function: Helper[..., Any]) -> Any:
    """Numba's version of a function, in a scope where the helpers it calls are Numba's too."""
    source, options = function.function, function.options
    scope: dict[str, Any] = {"__name__": source.__module__}
    flags = {"reassoc": options.reassociate, "contract": options.contract}
    dispatcher = numba.njit(
        FunctionType(source.__code__, scope, source.__name__, source.__defaults__),
        fastmath={flag for flag, allowed in flags.items() if allowed},
        forceinline=options.inline,
        error_model="numpy",
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )
    for name, value in function.references().items():
        if value is function:
            scope[name] = dispatcher
        else:
            scope[name] = _dispatcher(value) if isinstance(value, Helper) else value
    return dispatcher


def _entry_point(function: Compiled[..., Any], inner: str) -> str:
    """A C function around Numba's, which returns a status and writes its result via a pointer."""
    kinds = enumerate(function.parameters.values())
    parameters = [f"{_LLVM_TYPES[kind]} %argument{i}" for i, kind in kinds]
    passed = ", ".join(["ptr %result", "ptr %exception", *parameters])
    result = _LLVM_TYPES[function.result]
    leave = f"%value = load {result}, ptr %result\n ret {result} %value"
    return f"""
        declare i32 @"{inner}"({passed})
        define {result} @"{function.name}"({", ".join(parameters)}) {{
            %result = alloca i64
            %exception = alloca ptr
            call i32 @"{inner}"({passed})
            {"ret void" if function.result is None else leave}
        }}"""


def _libm_aliases() -> str:
    return "".join(
        f"""
        declare double @{name}({parameters})
        define double @{alias}({parameters}) {{
            %value = call double @{name}({parameters})
            ret double %value
        }}"""
        for alias, (name, parameters) in _LIBM.items()
    )


def _intrinsic(function: object, result: Any, *parameters: Any) -> Callable[[_Emit], _Emit]:
    """Give `function` one signature in compiled code, emitted by `emit(builder, *arguments)`."""

    def register(emit: _Emit) -> _Emit:
        class Template(numba.core.typing.templates.ConcreteTemplate):  # type: ignore[misc]
            key = function
            cases = (result(*parameters),)

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            value = emit(builder, *arguments)
            return context.get_dummy_value() if result is types.none else value

        numba.core.typing.templates.infer_global(function)(Template)
        lower_builtin(function, *parameters)(lower)
        return emit

    return register


_DOUBLE, _WORD = ir.DoubleType(), ir.IntType(64)


@_intrinsic(compiled.offset, _REALS, _REALS, types.int64)
@_intrinsic(compiled.offset, _INTS, _INTS, types.int64)
def _offset(builder: Any, pointer: Any, count: Any) -> Any:
    return builder.gep(pointer, [count])


@_intrinsic(compiled.address_of, types.int64, _REALS)
@_intrinsic(compiled.address_of, types.int64, _INTS)
def _address_of(builder: Any, pointer: Any) -> Any:
    return builder.ptrtoint(pointer, _WORD)


@_intrinsic(compiled.reals_at, _REALS, types.int64)
def _reals_at(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, _DOUBLE.as_pointer())


@_intrinsic(compiled.ints_at, _INTS, types.int64)
def _ints_at(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, _WORD.as_pointer())


@_intrinsic(compiled.call_kernel, types.float64, types.int64, types.int64, _REALS, _REALS)
def _call_kernel(builder: Any, address: Any, frame: Any, x: Any, y: Any) -> Any:
    kernel = ir.FunctionType(_DOUBLE, [x.type] * 3)
    arguments = [builder.inttoptr(frame, x.type), x, y]
    return builder.call(builder.inttoptr(address, kernel.as_pointer()), arguments)
