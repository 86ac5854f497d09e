"""Machine code for this processor: where it is kept between runs, and how it is loaded."""

import contextlib
import functools
import hashlib
import os
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

import llvmlite
import llvmlite.binding as llvm

CACHE_BYTES = 256 * 2**20
_CHECKSUM_BYTES = hashlib.sha256().digest_size

# LLVM has one context and one table of outside symbols per process, so uses must not interleave.
LLVM_LOCK = threading.RLock()


@functools.cache
def _host() -> tuple[str, str, str]:
    """The triple, name and features of this processor."""
    with LLVM_LOCK:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system; the name then implies them.
        features = ""
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def host_has(feature: str) -> bool:
    return f"+{feature}" in _host()[2].split(",")


def host_features() -> str:
    return _host()[2]


def host_machine(optimisation: int = 3) -> Any:
    """A new `TargetMachine` whose `emit_object` gives code that `load_object` accepts."""
    return target_machine(*_host(), optimisation)


def target_machine(triple: str, name: str, features: str, optimisation: int = 3) -> Any:
    return llvm.Target.from_triple(triple).create_target_machine(
        cpu=name,
        features=features,
        opt=optimisation,
        reloc="static" if triple.startswith("x86") else "default",
        codemodel="jitdefault",
        jit=True,
    )


class Library:
    """Loaded machine code. Its addresses are valid for as long as this object lives."""

    def __init__(self, engine: Any) -> None:
        self._engine = engine

    def address(self, name: str) -> int:
        with LLVM_LOCK:
            address = int(self._engine.get_function_address(name))
        if not address:
            raise KeyError(f"The library does not define {name}.")
        return address


def load_object(code: bytes, symbols: Mapping[str, int] = MappingProxyType({})) -> Library:
    """Link an object file against `symbols` and the C library."""
    with LLVM_LOCK:
        machine = host_machine()
        for name, address in symbols.items():
            llvm.add_symbol(name, address)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
    return Library(engine)


def cache_folder() -> Path | None:
    """None for a user who has no home."""
    if chosen := os.environ.get("LACEWING_CACHE"):
        return Path(chosen)
    import platformdirs

    with contextlib.suppress(RuntimeError):  # Older versions leave "~" in the path instead.
        if (folder := platformdirs.user_cache_path("lacewing", appauthor=False)).is_absolute():
            return folder
    return None


def cached_object(key: str, build: Callable[[], bytes]) -> bytes:
    """What `build` returns, read from disk if it has run with this key on this processor before."""
    if (folder := cache_folder()) is None:
        return build()
    identity = "\0".join([key, llvmlite.__version__, *_host()])
    path = folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:40]}.object"
    code = _read(path)
    if code is None:
        code = build()
        with contextlib.suppress(OSError):  # A full or read-only disk only costs time.
            _write(path, code)
            _evict(folder)
    return code


def _read(path: Path) -> bytes | None:
    try:
        entry = path.read_bytes()
    except OSError:
        return None
    checksum, code = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
    if hashlib.sha256(code).digest() != checksum:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # Eviction goes by last use.
    return code


def _write(path: Path, code: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.urandom(8).hex()}.object")
    try:
        draft.write_bytes(hashlib.sha256(code).digest() + code)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _evict(folder: Path) -> None:
    entries = []
    for path in folder.glob("*.object"):
        with contextlib.suppress(FileNotFoundError):  # Another process may be evicting too.
            status = path.stat()
            entries.append((status.st_mtime, status.st_size, path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        total += size
        if total > CACHE_BYTES:
            path.unlink(missing_ok=True)
