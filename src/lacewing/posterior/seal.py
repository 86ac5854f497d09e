"""A checksum at the end of a file.

HDF5 does not notice damage to most of a file, and can hang or crash on some. It ignores what
follows its own end, and drops that when another program edits the file.
"""

import zlib
from pathlib import Path

_MARK = b"\nlacewing crc32 "
_LENGTH, _BLOCK = len(_MARK) + 8, 1 << 22


def checksum(path: Path, length: int) -> int:
    """Of the file's first bytes."""
    total = 0
    with path.open("rb") as file:
        for start in range(0, length, _BLOCK):
            total = zlib.crc32(file.read(min(_BLOCK, length - start)), total)
    return total


def _seal_of(path: Path, length: int) -> bytes:
    return _MARK + b"%08x" % checksum(path, length)


def seal(path: Path) -> None:
    ending = _seal_of(path, path.stat().st_size)
    with path.open("ab") as file:
        file.write(ending)


def verify_seal(path: Path) -> bool:
    """Whether the file has a seal. Raises ValueError if it has changed since."""
    with path.open("rb") as file:
        length = file.seek(max(0, path.stat().st_size - _LENGTH))
        ending = file.read()
    if ending.startswith(_MARK) and ending != _seal_of(path, length):
        raise ValueError("The checksum does not match.")
    return ending.startswith(_MARK)
