"""Unpacks compressed files, and explains a library's failure to read a file."""

import bz2
import gzip
import lzma
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase, BytesIO
from zipfile import ZipFile

from lacewing.data.limits import MOST_BYTES, verify_bytes
from lacewing.errors import ModelError, listed

_OPENERS: dict[bytes, Callable[[BytesIO], BufferedIOBase]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}


@contextmanager
def reading_as(name: str, kind: str) -> Iterator[None]:
    """Libraries meet a damaged file with every sort of exception, Rust's panics among them."""
    try:
        yield
    except (ModelError, KeyboardInterrupt, SystemExit):
        raise
    except ModuleNotFoundError as error:
        problem = f"Reading {kind} needs the package {error.name}."
        raise ModelError(name, problem, "Install it with pip, or save the table as CSV.") from None
    except BaseException as error:
        reason = str(error).partition("\n")[0].rstrip(".")[:200] or "it is damaged or cut short"
        problem = f"This looks like {kind}, but cannot be read: {reason}."
        raise ModelError(name, problem, "Save the table as CSV, or copy the file again.") from None


def unpacked(name: str, content: bytes) -> bytes:
    """What a gzip, bzip2 or xz file or a zip of one file holds. Anything else is left as it is."""
    for signature, opener in _OPENERS.items():
        if re.match(signature, content):
            with reading_as(name, "a compressed file"), opener(BytesIO(content)) as file:
                content = file.read(MOST_BYTES + 1)
            verify_bytes(name, len(content))
            return content
    if not content.startswith(b"PK\x03\x04"):
        return content
    with reading_as(name, "a workbook or a zip archive"), open_zip(name, content) as archive:
        files = [f for f in archive.namelist() if not re.search("/$|^__MACOSX/", f)]
        if {"[Content_Types].xml", "mimetype"}.intersection(files):
            return content
        if len(files) != 1:
            problem = f"This archive holds {len(files)} files, such as {listed(files[:3])}."
            raise ModelError(name, problem, "Unpack it, and name the one to read.")
        return member(archive, files[0])


def open_zip(name: str, content: bytes) -> ZipFile:
    archive = ZipFile(BytesIO(content))
    verify_bytes(name, sum(each.file_size for each in archive.infolist()))
    return archive


def member(archive: ZipFile, path: str) -> bytes:
    """Reads no more than the archive declares, and fails on the checksum if there was more."""
    with archive.open(path) as file:
        return file.read(archive.getinfo(path).file_size + 1)
