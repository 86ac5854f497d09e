"""Turns a `@compiled` function into an object file that needs only the C library.

This is the one module that imports Numba, and it is imported only when the cache misses.
"""

import functools
import operator
from collections.abc import Callable
from types import CellType, FunctionType
from typing import Any

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model

from lacewing.native import compiled, lanes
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
    return emit_object(function, *numba_text(function), host_machine())


def numba_text(function: Compiled[..., Any]) -> tuple[str, str]:
    """Numba's LLVM text for the function and all that it calls, and the function's name there."""
    parameters = tuple(_NUMBA_TYPES[kind] for kind in function.parameters.values())
    disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0  # meant for the user's code
    try:
        # A dispatcher of its own, so that the declared result type binds this entry point alone.
        dispatcher = _dispatcher.__wrapped__(function)
        dispatcher.compile(_NUMBA_TYPES[function.result](*parameters))
    finally:
        numba.config.DISABLE_JIT = disabled
    result = dispatcher.overloads[parameters]
    return result.library.get_llvm_str(), result.fndesc.mangled_name


def emit_object(function: Compiled[..., Any], text: str, inner: str, machine: Any) -> bytes:
    module = llvm.parse_assembly(text)
    found = [str(argument.type) for argument in module.get_function(inner).arguments]
    if found != ["ptr", "ptr", *(_LLVM_TYPES[kind] for kind in function.parameters.values())]:
        raise TypeError(f"Numba {numba.__version__} gave {function.name} the parameters {found}.")
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    for extra in (_entry_point(function, inner), _libm_aliases()):
        addition = llvm.parse_assembly(extra)
        addition.triple, addition.data_layout = module.triple, module.data_layout
        module.link_in(addition)
    for value in (*module.functions, *module.global_variables):
        if not (value.is_declaration or value.name == function.name or "llvm." in value.name):
            value.linkage = "internal"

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
    cells = {name: CellType() for name in source.__code__.co_freevars}
    flags = {"reassoc": options.reassociate, "contract": options.contract}
    dispatcher = numba.njit(
        FunctionType(
            source.__code__, scope, source.__name__, source.__defaults__, (*cells.values(),)
        ),
        fastmath={flag for flag, allowed in flags.items() if allowed},
        forceinline=options.inline,
        inline="always" if options.merge else "never",
        error_model="numpy",
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )
    # Otherwise Numba compiles the function again for each constant that it is called with.
    template_for = dispatcher.get_call_template
    dispatcher.get_call_template = lambda arguments, keywords: template_for(
        tuple(map(types.unliteral, arguments)), keywords
    )
    for name, value in function.references().items():
        if value is function:
            scope[name] = dispatcher
        else:
            scope[name] = _dispatcher(value) if isinstance(value, Helper) else value
    for name, cell in cells.items():
        cell.cell_contents = scope[name]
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


@_intrinsic(compiled.call_fortran, types.none, types.int64, _INTS)
def _call_fortran(builder: Any, address: Any, arguments: Any) -> None:
    places = (builder.gep(arguments, [_WORD(k)]) for k in range(compiled.FORTRAN_ARGUMENTS))
    pointers = [builder.inttoptr(builder.load(place), arguments.type) for place in places]
    subroutine = ir.FunctionType(ir.VoidType(), [arguments.type] * len(pointers))
    builder.call(builder.inttoptr(address, subroutine.as_pointer()), pointers)


@_intrinsic(compiled.call_kernel, types.float64, types.int64, types.int64, _REALS, _REALS)
def _call_kernel(builder: Any, address: Any, frame: Any, x: Any, y: Any) -> Any:
    kernel = ir.FunctionType(_DOUBLE, [x.type] * 3)
    arguments = [builder.inttoptr(frame, x.type), x, y]
    return builder.call(builder.inttoptr(address, kernel.as_pointer()), arguments)


@_intrinsic(lanes.trailing_zeros, types.int64, types.int64)
def _trailing_zeros(builder: Any, value: Any) -> Any:
    return builder.cttz(value, ir.IntType(1)(0))


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, element: Any) -> None:
        super().__init__(name)
        self.register = ir.VectorType(element, lanes.LANES)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, kind.register)


_LANES, _WORDS = _Vector("Lanes", _DOUBLE), _Vector("Words", _WORD)


@_intrinsic(lanes.spread, _LANES, types.float64)
def _spread(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.VectorType(value.type, lanes.LANES)(None)
    first = builder.insert_element(empty, value, _WORD(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), lanes.LANES)(None))


def _lane_by_lane(name: str, instruction: str, vector: _Vector, scalar: Any, *flags: str) -> None:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        operands = _spread(builder, left), _spread(builder, right)
        return getattr(builder, instruction)(*operands, flags=flags)

    for function in (getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")):
        for operands in ((vector, vector), (vector, scalar), (scalar, vector)):
            _intrinsic(function, vector, *operands)(emit)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _lane_by_lane(_name, _instruction, _LANES, types.float64, "contract")
for _name in ("add", "mul", "xor", "and", "or", "rshift"):
    _instruction = {"and": "and_", "or": "or_", "rshift": "lshr"}.get(_name, _name)
    _lane_by_lane(_name, _instruction, _WORDS, types.uint64)


def _lanes_at(builder: Any, pointer: Any, start: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [start]), _LANES.register.as_pointer())


@_intrinsic(lanes.load, _LANES, _REALS, types.int64)
def _load(builder: Any, pointer: Any, start: Any) -> Any:
    return builder.load(_lanes_at(builder, pointer, start), align=8, typ=_LANES.register)


@_intrinsic(lanes.store, types.none, _REALS, types.int64, _LANES)
def _store(builder: Any, pointer: Any, start: Any, value: Any) -> None:
    builder.store(value, _lanes_at(builder, pointer, start), align=8)


@_intrinsic(lanes.lane_numbers, _WORDS)
def _lane_numbers(builder: Any) -> Any:
    return _WORDS.register(list(range(lanes.LANES)))


@_intrinsic(lanes.keep_first, _LANES, _LANES, types.int64)
def _keep_first(builder: Any, value: Any, count: Any) -> Any:
    kept = builder.icmp_signed("<", _lane_numbers(builder), _spread(builder, count))
    return builder.select(kept, value, _LANES.register(None))


def _call_llvm(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    name = f"llvm.{name}.v{lanes.LANES}f64"
    function = numba.core.cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, **options)


@_intrinsic(lanes.total, types.float64, _LANES)
def _total(builder: Any, value: Any) -> Any:
    start = _DOUBLE(-0.0)
    return _call_llvm(builder, "vector.reduce.fadd", _DOUBLE, start, value, fastmath=["reassoc"])


@_intrinsic(lanes.square_root, _LANES, _LANES)
def _square_root(builder: Any, value: Any) -> Any:
    return _call_llvm(builder, "sqrt", value.type, value)


@_intrinsic(lanes.bits_of, _WORDS, _LANES)
def _bits_of(builder: Any, value: Any) -> Any:
    return builder.bitcast(value, _WORDS.register)


@_intrinsic(lanes.from_bits, _LANES, _WORDS)
def _from_bits(builder: Any, value: Any) -> Any:
    return builder.bitcast(value, _LANES.register)
