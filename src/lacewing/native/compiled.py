"""Python functions that Numba compiles once, and that later runs load without importing Numba.

    @compiled(reassociate=True)
    def total(values: Reals, count: int) -> float:
        result = 0.0
        for i in range(count):
            result += values[i]
        return result

Inside, arrays are bare pointers: no length, slices, negative subscripts or bounds checks. Nothing
may allocate or raise. Global numbers, tuples, arrays and `NamedTuple` classes are frozen into the
code. Other compiled functions and helpers must be called by a bare name, not through their module.
"""

import ctypes
import functools
import hashlib
import importlib.util
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Generic, NoReturn, ParamSpec, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from lacewing.native.blas import around_kernels
from lacewing.native.objects import Library, cached_object, load_object

Reals: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]

_P = ParamSpec("_P")
_R = TypeVar("_R")
_Pointer = TypeVar("_Pointer", Reals, Ints)

_C_TYPES: dict[object, Any] = {
    None: None,
    int: ctypes.c_int64,
    float: ctypes.c_double,
    Reals: ctypes.c_void_p,
    Ints: ctypes.c_void_p,
}
_ELEMENTS: dict[object, np.dtype[Any]] = {Reals: np.dtype(np.float64), Ints: np.dtype(np.int64)}

_loading = threading.RLock()


@dataclass(frozen=True)
class Options:
    """Liberties the compiler may take in one function. It never assumes that values are finite."""

    reassociate: bool = False
    contract: bool = False
    inline: bool = False
    merge: bool = False  # into its caller before either is compiled, so it is optimised only once


class Helper(Generic[_P, _R]):
    """A function that compiled code can call. Called from Python, it runs as plain Python."""

    def __init__(self, function: Callable[_P, _R], options: Options) -> None:
        self.function: Any = function
        self.options = options
        self.__doc__ = function.__doc__

    def __call__(self, *arguments: _P.args, **keywords: _P.kwargs) -> _R:
        result: _R = self.function(*arguments, **keywords)
        return result

    def references(self) -> dict[str, object]:
        """The globals, and variables of an enclosing function, that the function reads."""
        scope, own = self.function.__globals__, self.function.__code__
        names = (name for code in _nested(own) for name in code.co_names)
        enclosed = [cell.cell_contents for cell in self.function.__closure__ or ()]
        found = {name: scope[name] for name in names if name in scope}
        return found | dict(zip(own.co_freevars, enclosed, strict=True))


class Compiled(Helper[_P, _R]):
    """A function with a C signature. A call from Python runs native code without the GIL."""

    def __init__(self, function: Callable[_P, _R], options: Options) -> None:
        super().__init__(function, options)
        self.name = f"{function.__module__}.{function.__name__}".replace(".", "_")
        annotations = inspect.get_annotations(function, eval_str=True)
        code = function.__code__
        names = code.co_varnames[: code.co_argcount]
        for name in (*names, "return"):
            if annotations.get(name, ...) not in _C_TYPES:
                raise TypeError(f"{self.name}: annotate {name} as int, float, Reals or Ints.")
        self.parameters = {name: annotations[name] for name in names}
        self.result = annotations["return"]
        self._elements = [_ELEMENTS.get(kind) for kind in self.parameters.values()]
        self._library: Library | None = None

    @functools.cached_property
    def address(self) -> int:
        """The C function pointer, valid for as long as this object lives."""
        with _loading:
            if self._library is None:
                key = f"{self.name} {_toolchain()} {_fingerprint(self, {})}"
                self._library = load_object(cached_object(key, self._build))
            return self._library.address(self.name)

    def _build(self) -> bytes:
        from lacewing.native.through_numba import build_object

        return build_object(self)

    @functools.cached_property
    def _entry(self) -> Any:
        kinds = (self.result, *self.parameters.values())
        return ctypes.CFUNCTYPE(*(_C_TYPES[kind] for kind in kinds))(self.address)

    def __call__(self, *arguments: _P.args, **keywords: _P.kwargs) -> _R:
        given: tuple[object, ...] = arguments
        if keywords or len(given) != len(self.parameters):
            bound = inspect.signature(self.function).bind(*arguments, **keywords)
            bound.apply_defaults()
            given = bound.args
        values = [
            value if element is None else self._pointer(name, value, element)
            for name, value, element in zip(self.parameters, given, self._elements, strict=True)
        ]
        entry = self._entry
        with around_kernels():
            result: _R = entry(*values)
        return result

    def _pointer(self, name: str, array: object, element: np.dtype[Any]) -> int:
        if isinstance(array, np.ndarray) and array.dtype == element and array.flags.c_contiguous:
            return array.ctypes.data
        raise TypeError(f"{self.name}: {name} must be a C-contiguous array of {element}.")


@dataclass(frozen=True)
class _CompiledWith:
    options: Options

    def __call__(self, function: Callable[_P, _R]) -> Compiled[_P, _R]:
        return Compiled(function, self.options)


@dataclass(frozen=True)
class _HelperWith:
    options: Options

    def __call__(self, function: Callable[_P, _R]) -> Helper[_P, _R]:
        return Helper(function, self.options)


@overload
def compiled(function: Callable[_P, _R], /) -> Compiled[_P, _R]: ...
@overload
def compiled(*, reassociate: bool = False, contract: bool = False) -> _CompiledWith: ...
def compiled(function: Any = None, /, **options: bool) -> Any:
    """Compile a module-level function on first use. Its annotations give the C signature."""
    decorate = _CompiledWith(Options(**options))
    return decorate if function is None else decorate(function)


@overload
def helper(function: Callable[_P, _R], /) -> Helper[_P, _R]: ...
@overload
def helper(
    *, reassociate: bool = False, contract: bool = False, inline: bool = False
) -> _HelperWith: ...
def helper(function: Any = None, /, **options: bool) -> Any:
    """Let compiled code call a function, with any arguments that Numba can type."""
    decorate = _HelperWith(Options(**options))
    return decorate if function is None else decorate(function)


def offset(pointer: _Pointer, count: int) -> _Pointer:
    """The pointer `count` elements further on."""
    return pointer[count:]


def address_of(pointer: Reals | Ints) -> int:
    return pointer.ctypes.data


def reals_at(address: int) -> Reals:
    only_compiled()


def ints_at(address: int) -> Ints:
    only_compiled()


def call_kernel(address: int, frame: int, x: Reals, y: Reals) -> float:
    """Call `double kernel(void *frame, double *x, double *y)`."""
    pointer = ctypes.c_void_p
    kernel = ctypes.CFUNCTYPE(ctypes.c_double, pointer, pointer, pointer)(address)
    return float(kernel(frame, address_of(x), address_of(y)))


FORTRAN_ARGUMENTS = 13


def call_fortran(address: int, arguments: Ints) -> None:
    """Call a subroutine on `FORTRAN_ARGUMENTS` addresses. It ignores any that it does not take."""
    only_compiled()


def only_compiled() -> NoReturn:
    raise TypeError("This operation exists only inside compiled functions.")


@functools.cache
def _toolchain() -> str:
    """Identifies Python, Numba and our use of it. Asking for Numba's version would import it."""
    numba = importlib.util.find_spec("numba")
    files = [Path(__file__).with_name("through_numba.py")]
    if numba and numba.origin:
        files.append(Path(numba.origin).with_name("_version.py"))
    sources = b"".join(file.read_bytes() for file in files if file.exists())
    return f"{sys.version} {hashlib.sha256(sources).hexdigest()}"


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _fingerprint(value: object, seen: dict[object, str]) -> str:
    """Text that changes whenever the machine code made from `value` could."""
    match value:
        case Helper():
            if value not in seen:
                seen[value] = value.function.__name__  # Stands in for it if it calls itself.
                function = value.function
                parts = (
                    value.options,
                    function.__code__,
                    function.__defaults__,
                    (*value.parameters.values(), value.result) if type(value) is Compiled else (),
                    tuple(value.references().items()),
                )
                seen[value] = hashlib.sha256(_fingerprint(parts, seen).encode()).hexdigest()
            return seen[value]
        case CodeType():
            parts_of_code = (value.co_code, value.co_consts, value.co_names, value.co_argcount)
            return _fingerprint(parts_of_code, seen)
        case tuple():
            items = ",".join(_fingerprint(item, seen) for item in value)
            return f"{getattr(value, '_fields', '')}({items})"
        case np.ndarray():
            return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
        case ModuleType():
            return value.__name__
        case type():
            return f"{value!r}{getattr(value, '_fields', '')}"
        case _ if inspect.isfunction(value):
            return f"{value.__module__}.{value.__name__}"
    return repr(value)
