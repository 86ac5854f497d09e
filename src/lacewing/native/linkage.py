"""What the kernels of one module need from outside: arrays, functions and a processor."""

from __future__ import annotations

import ctypes
import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from lacewing.errors import Span
from lacewing.ir.expr import Array, Function, Storage
from lacewing.ir.ops import Type
from lacewing.ir.random import VARIATES
from lacewing.ir.statements import Apply, Status
from lacewing.native import variates
from lacewing.native.compiled import Compiled
from lacewing.native.objects import host_features

# A frame is an array of 64-bit words: these two, then a pointer and a capacity for each array.
FAULT_WORD, FAULT_VALUE_WORD = 0, 1


@dataclass(frozen=True)
class Processor:
    width: int  # reals in a vector
    masks: bool  # whether lanes can be switched off at no cost

    @staticmethod
    @functools.cache
    def host() -> Processor:
        features = host_features().split(",")
        if "+avx512dq" in features:
            return Processor(8, masks=True)
        return Processor(4 if "+avx2" in features else 2, masks=False)


class Linkage:
    def __init__(self, processor: Processor) -> None:
        self.processor = processor
        self.declarations: dict[str, str] = {}
        self.symbols: dict[str, int] = {}
        self.words: dict[Array, int] = {}
        self.faults: list[tuple[Status, Span | None]] = [(Status.OK, None)]

    def word(self, array: Array) -> int:
        return self.words.setdefault(array, 2 + 2 * len(self.words))

    def fault(self, status: Status, span: Span | None) -> int:
        """The number that native code leaves in its frame to report this."""
        self.faults.append((status, span))
        return len(self.faults) - 1

    def function(self, function: Function) -> str:
        if function in VARIATES.values():
            self.declarations |= variates.definitions(function.name)
            self.symbols |= variates.symbols()
            return function.name
        if function.libm:
            return function.name
        from lacewing.native import special

        return self.link(getattr(special, function.name))

    def routine(self, statement: Apply) -> tuple[str, list[Array]]:
        """The name to call, its scratch space, and its table of LAPACK addresses."""
        from lacewing.native import routines

        name = statement.routine.name
        scratch, lapack = routines.workspace(name, statement.order, statement.routine.sizes)
        return self.link(routines.find(name + ("_adjoint" if statement.adjoints else ""))), [
            Array("scratch", Storage.WORK, values=np.broadcast_to(0.0, scratch)),
            Array("lapack", Storage.SHARED, Type.INT, lapack),
        ]

    def reallocator(self) -> str:
        address = ctypes.cast(ctypes.pythonapi.PyMem_RawRealloc, ctypes.c_void_p).value
        self.symbols["lacewing_reallocate"] = address or 0
        return "lacewing_reallocate"

    def link(self, compiled: Compiled[..., Any]) -> str:
        self.symbols[compiled.name] = compiled.address
        return compiled.name
