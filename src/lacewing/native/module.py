"""Kernels compiled together, and the frames in which each chain runs them."""

from __future__ import annotations

import ctypes
import threading
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from lacewing.errors import ModelError, Span
from lacewing.ir.expr import Array, Storage
from lacewing.ir.ops import Values
from lacewing.ir.statements import Block, Status
from lacewing.native.blas import around_kernels
from lacewing.native.emit import kernel_text
from lacewing.native.linkage import FAULT_VALUE_WORD, FAULT_WORD, Linkage, Processor
from lacewing.native.objects import LLVM_LOCK, cached_object, host_machine, load_object

_KERNEL = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_void_p] * 3)
_FREE = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyMem_RawFree", ctypes.pythonapi))
_CACHE_LINE = 64
_BUILDING = threading.Lock()


@dataclass(frozen=True)
class Fault:
    status: Status
    span: Span | None
    value: float


def module_text(kernels: Mapping[str, Block], linkage: Linkage) -> str:
    bodies = [kernel_text(name, body, linkage) for name, body in kernels.items()]
    bits = 64 * linkage.processor.width
    attributes = f'attributes #0 = {{ nounwind "min-legal-vector-width"="{bits}" }}'
    return "\n".join([*linkage.declarations.values(), *bodies, attributes])


def machine_code(text: str, machine: Any) -> bytes:
    """The text arrives vectorised and free of repeats, so a few quick passes are enough."""
    with LLVM_LOCK:
        module = llvm.parse_assembly(text)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
        return bytes(machine.emit_object(module))


def aligned_copy(values: Values) -> Values:
    """A copy that starts on a cache line and shares none with another thread's data."""
    raw = np.empty(values.nbytes + 2 * _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    copy = raw[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


class Module:
    def __init__(self, kernels: Mapping[str, Block], processor: Processor | None = None) -> None:
        self.linkage = Linkage(processor or Processor.host())
        text = module_text(kernels, self.linkage)
        with _BUILDING:  # threads that want the same code wait for the first to cache it
            code = cached_object(text, lambda: machine_code(text, host_machine(optimisation=2)))
        self._library = load_object(code, self.linkage.symbols)
        self.addresses = {name: self._library.address(name) for name in kernels}
        self.entries = {name: _KERNEL(address) for name, address in self.addresses.items()}

    def frame(self) -> Frame:
        return Frame(self)


class Frame:
    """One chain's arrays. Only one thread may use it at a time."""

    def __init__(self, module: Module) -> None:
        self.module = module
        layout = module.linkage.words
        self._words = aligned_copy(np.zeros(2 + 2 * len(layout), np.int64))
        self.address: int = self._words.ctypes.data
        self.arrays: dict[Array, Values] = {}
        for array, word in layout.items():
            if array.values is not None:
                own = array.storage is Storage.WORK
                self.arrays[array] = aligned_copy(array.values) if own else array.values
                self._words[word] = self.arrays[array].ctypes.data
        growing = [word for array, word in layout.items() if array.storage is Storage.GROWING]
        weakref.finalize(self, _release, self._words, growing)

    def run(self, kernel: str, inputs: Values, outputs: Values) -> float:
        """Both arrays must be contiguous reals, as long as the kernel takes them to be."""
        assert all(a.dtype == np.float64 and a.flags.c_contiguous for a in (inputs, outputs))
        entry = self.module.entries[kernel]
        with around_kernels():
            return float(entry(self.address, inputs.ctypes.data, outputs.ctypes.data))

    def raise_fault(self) -> None:
        """Explain a bad subscript or a full arena, if there has been one."""
        fault = self.take_fault()
        if fault and fault.status is Status.BAD_SUBSCRIPT:
            what = fault.span.text if fault.span else "an array"
            raise ModelError(
                fault.span,
                f"a subscript of {what} took the value {fault.value:g}, which is not one of its "
                "positions.",
                "Make sure that no possible value of the unknowns leads outside the array.",
            )
        if fault and fault.status is Status.ARENA_FULL:
            raise ModelError(fault.span, "one chain needs more than 2 GiB of working memory.")

    def take_fault(self) -> Fault | None:
        """The latest fault since this was last called. A rejection displaces no other fault."""
        place, self._words[FAULT_WORD] = int(self._words[FAULT_WORD]), 0
        value = float(self._words.view(np.float64)[FAULT_VALUE_WORD])
        return Fault(*self.module.linkage.faults[place], value) if place else None


def _release(words: Values, growing: list[int]) -> None:
    for word in growing:
        _FREE(int(words[word]))
